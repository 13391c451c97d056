//! Prints the errors of one compilation: in source order, without repeats, and with excerpts on a
//! terminal.

use std::fmt::Write;

use tuco_base::{Names, Pos};
use unicode_width::UnicodeWidthChar;

use crate::{Diagnostic, File, FileId, Location, SourceName, Span};

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Show the source under each message, and any suggestion.
    pub excerpts: bool,
    pub color: bool,
    /// `-e`: do not stop after ten.
    pub unlimited: bool,
    /// `-C`.
    pub hide_columns: bool,
}

const MAX_ERRORS: usize = 10;
/// How many characters of a long line are shown on each side of the place.
const CONTEXT: usize = 100;

const BOLD: &str = "1";
const RED: &str = "1;31";
const BLUE: &str = "34";
const GREEN: &str = "32";

pub struct Report<'a> {
    files: &'a [File],
    names: &'a Names,
    entries: Vec<Entry>,
}

struct Entry {
    /// Absent for a message about the package as a whole.
    location: Option<Location>,
    /// Whether the diagnostic's file and span mean anything.
    in_source: bool,
    diagnostic: Diagnostic,
}

impl<'a> Report<'a> {
    /// A file's id is its index in `files`.
    pub fn new(files: &'a [File], names: &'a Names) -> Self {
        Self { files, names, entries: Vec::new() }
    }

    pub fn add(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for diagnostic in diagnostics {
            let location = Some(self.location(diagnostic.file, diagnostic.span));
            self.entries.push(Entry { location, in_source: true, diagnostic });
        }
    }

    /// Adds what the stages after the front end said. They know a place only as the binary records
    /// it.
    pub fn add_late(&mut self, diagnostics: impl IntoIterator<Item = tuco_base::Diagnostic>) {
        for tuco_base::Diagnostic { pos, message } in diagnostics {
            let place = self.find(pos);
            let (file, span) =
                place.unwrap_or((FileId::new(self.files.len()), Span::at(pos.line())));
            let location =
                Location { name: self.source_name(pos), line: pos.line(), column: pos.column() };
            let diagnostic = Diagnostic::new(file, span, message);
            self.entries.push(Entry {
                location: pos.is_known().then_some(location),
                in_source: place.is_some(),
                diagnostic,
            });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    fn location(&self, file: FileId, span: Span) -> Location {
        self.files[file.index()].source.location(span.start)
    }

    fn source_name(&self, pos: Pos) -> SourceName {
        let own = self.files.iter().map(|file| file.source.name);
        let directives = self.files.iter().flat_map(|file| &file.source.line_directives);
        let mut known = own.chain(directives.map(|directive| directive.location.name));
        known
            .find(|name| name.recorded == pos.file)
            .unwrap_or(SourceName { display: pos.file, recorded: pos.file })
    }

    fn find(&self, pos: Pos) -> Option<(FileId, Span)> {
        let source = &self.files.iter().find(|file| file.source.name.recorded == pos.file)?.source;
        let offset = source.line_starts.get(pos.line().checked_sub(1)? as usize)?
            + pos.column().saturating_sub(1);
        let fits = source.text.is_char_boundary(offset as usize)
            && source.location(offset).line == pos.line();
        fits.then_some((source.id, Span::at(offset)))
    }

    pub fn render(mut self, style: Style) -> String {
        let mut entries = std::mem::take(&mut self.entries);
        entries.sort_by_key(|entry| (entry.diagnostic.file, entry.diagnostic.span.start));
        entries.dedup_by(|entry, earlier| entry.repeats(earlier));
        let mut out = String::new();
        let shown = if style.unlimited { entries.len() } else { entries.len().min(MAX_ERRORS) };
        entries[..shown].iter().for_each(|entry| self.write_entry(&mut out, entry, style));
        if shown < entries.len() {
            out += &format!("{}too many errors\n", self.prefix(entries[shown - 1].location, style));
        }
        out
    }

    fn prefix(&self, location: Option<Location>, style: Style) -> String {
        let Some(location) = location else { return String::new() };
        let column = if style.hide_columns { 0 } else { location.column };
        paint(style, BOLD, &format!("{}:", Location { column, ..location }.display(self.names)))
            + " "
    }

    fn write_entry(
        &self,
        out: &mut String,
        Entry { location, in_source, diagnostic }: &Entry,
        style: Style,
    ) {
        let _ = writeln!(out, "{}{}", self.prefix(*location, style), diagnostic.message);
        if style.excerpts && *in_source {
            self.write_excerpt(out, diagnostic.file, diagnostic.span, RED, style);
        }
        for note in &diagnostic.notes {
            let location = note.place.map(|(file, span)| self.location(file, span));
            let _ = writeln!(out, "\t{}{}", self.prefix(location, style), note.message);
            if let Some((file, span)) = note.place.filter(|_| style.excerpts) {
                self.write_excerpt(out, file, span, BLUE, style);
            }
        }
        if let Some(help) = diagnostic.help.as_ref().filter(|_| style.excerpts) {
            let _ = writeln!(out, "{:>6} {help}", paint(style, GREEN, " help:"));
        }
    }

    /// Shows the line where `span` starts, and underlines the part of the span on that line.
    fn write_excerpt(&self, out: &mut String, file: FileId, span: Span, color: &str, style: Style) {
        let source = &self.files[file.index()].source;
        let Location { line, column, .. } = source.physical_location(span.start);
        let text = source.line_text(line);
        let (before, rest) = text.split_at(text.floor_char_boundary(column as usize - 1));
        let (marked, after) =
            rest.split_at(rest.floor_char_boundary(span.end.saturating_sub(span.start) as usize));
        let before = match before.char_indices().nth_back(CONTEXT) {
            Some((cut, _)) => format!("…{}", printable(&before[cut..])),
            None => printable(before),
        };
        let [marked, after] = [marked, after].map(|part| match part.char_indices().nth(CONTEXT) {
            Some((cut, _)) => printable(&part[..cut]) + "…",
            None => printable(part),
        });
        let underline = paint(style, color, &"^".repeat(width(&marked).max(1)));
        let _ = writeln!(
            out,
            "{} {before}{marked}{after}",
            paint(style, BLUE, &format!("{line:>5} |"))
        );
        let _ = writeln!(
            out,
            "{} {}{underline}",
            paint(style, BLUE, "      |"),
            " ".repeat(width(&before))
        );
    }
}

impl Entry {
    /// Like gc, a report says nothing twice in a row about one line.
    fn repeats(&self, other: &Entry) -> bool {
        let line = |entry: &Entry| entry.location.map(|location| (location.name, location.line));
        let (this, that) = (&self.diagnostic, &other.diagnostic);
        line(self) == line(other) && this.message == that.message && this.notes == that.notes
    }
}

/// Expands tabs, and replaces the characters that a terminal would act on.
fn printable(text: &str) -> String {
    text.replace('\t', "    ").replace(char::is_control, "\u{fffd}")
}

fn width(text: &str) -> usize {
    text.chars().filter_map(UnicodeWidthChar::width).sum()
}

fn paint(style: Style, code: &str, text: &str) -> String {
    if style.color { format!("\x1b[{code}m{text}\x1b[0m") } else { text.into() }
}
