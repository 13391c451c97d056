//! Writes `ssa.html`: one file, which loads nothing else.

use std::fmt::{self, Display, Formatter, Write, from_fn};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub(crate) struct Page {
    /// The symbol.
    pub function: String,
    pub(super) columns: Vec<Column>,
}

pub(super) struct Column {
    pub title: String,
    pub terms: Terms,
    pub rows: Vec<Row>,
    /// The control-flow graph, as markup.
    pub graph: String,
    pub is_open: bool,
}

pub(super) struct Row {
    /// The source line that it belongs to, or 0.
    pub line: u32,
    pub margin: String,
    pub text: String,
    /// Where it was written, which differs from `line` in inlined code.
    pub origin: String,
    /// The column before has no such row.
    pub is_changed: bool,
}

/// Which words of a column can be clicked. Equal words are the same thing only in columns of one
/// kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Terms {
    None,
    Locals,
    Values,
    Registers,
    Addresses,
}

impl Terms {
    fn includes(self, word: &str) -> bool {
        let prefix = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_numbered = prefix.len() < word.len();
        match self {
            Self::None => false,
            Self::Locals => {
                is_numbered
                    && word.starts_with(|c: char| !c.is_ascii_digit())
                    && (prefix.ends_with('.') || matches!(prefix, "v" | "L"))
            }
            Self::Values => is_numbered && matches!(prefix, "v" | "b" | "slot"),
            Self::Registers => is_numbered && matches!(prefix, "r" | "b" | "slot"),
            Self::Addresses => prefix.is_empty() && word.len() >= 5,
        }
    }
}

impl Column {
    pub fn new(title: &str, terms: Terms, rows: Vec<Row>) -> Self {
        Self { title: title.into(), terms, rows, graph: String::new(), is_open: false }
    }

    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let open = if self.is_open { " open" } else { "" };
        write!(
            f,
            "<details data-terms=\"{:?}\"{open}><summary>{}</summary>",
            self.terms,
            escaped(&self.title)
        )?;
        writeln!(f, "<div class=\"stage\"><div class=\"rows\">")?;
        for row in &self.rows {
            write!(
                f,
                "<p data-line=\"{}\"{}",
                row.line,
                if row.is_changed { " class=\"changed\"" } else { "" }
            )?;
            if !row.origin.is_empty() {
                write!(f, " title=\"{}\"", escaped(&row.origin))?;
            }
            write!(f, "><i>{}</i>", escaped(&row.margin))?;
            self.write_text(f, &row.text)?;
            writeln!(f, "</p>")?;
        }
        writeln!(f, "</div>{}</div></details>", self.graph)
    }

    fn write_text(&self, f: &mut Formatter<'_>, mut text: &str) -> fmt::Result {
        let is_in_word = |c: char| c.is_alphanumeric() || "_.$".contains(c);
        while let Some(first) = text.chars().next() {
            let length = match first {
                '"' => quoted_length(text),
                _ if is_in_word(first) => text.find(|c| !is_in_word(c)).unwrap_or(text.len()),
                _ => first.len_utf8(),
            };
            // A variable of the IR, such as `t.2`, may have a field selected after it.
            let field = text[..length].match_indices('.').nth(1).map(|(dot, _)| dot);
            let (word, rest) = text
                .split_at(field.filter(|&dot| self.terms.includes(&text[..dot])).unwrap_or(length));
            match self.terms.includes(word) {
                true => write!(f, "<b data-term=\"{0}\">{0}</b>", escaped(word))?,
                false => write!(f, "{}", escaped(word))?,
            }
            text = rest;
        }
        Ok(())
    }
}

impl Row {
    pub fn new(line: u32, margin: impl Into<String>, text: &str) -> Self {
        Self {
            line,
            margin: margin.into(),
            text: text.into(),
            origin: String::new(),
            is_changed: false,
        }
    }
}

impl Display for Page {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = escaped(&self.function);
        writeln!(
            f,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>{name}</title>"
        )?;
        writeln!(f, "<style>\n{STYLE}</style>\n<header><h1>{name}</h1>")?;
        writeln!(
            f,
            "<span>Click a title to open its stage, and a line, value or block to follow it.</span>"
        )?;
        for (id, label) in
            [("open", "Open all"), ("close", "Close all"), ("clear", "Clear highlights")]
        {
            writeln!(f, "<button id=\"{id}\">{label}</button>")?;
        }
        writeln!(f, "</header>\n<main>")?;
        self.columns.iter().try_for_each(|column| column.write(f))?;
        writeln!(f, "</main>\n<script>\n{SCRIPT}</script>")
    }
}

/// The length of the string literal that starts `text`, or all of it if the literal does not end.
fn quoted_length(text: &str) -> usize {
    let mut is_escaped = true;
    let end = text.find(|c| {
        !std::mem::take(&mut is_escaped) && {
            is_escaped = c == '\\';
            c == '"'
        }
    });
    end.map_or(text.len(), |end| end + 1)
}

fn escaped(text: &str) -> impl Display {
    from_fn(move |f| {
        text.chars().try_for_each(|c| match c {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '"' => f.write_str("&quot;"),
            _ => f.write_char(c),
        })
    })
}
