//! Reads the C before `import "C"`, and the `#cgo` lines in it.

use std::collections::BTreeMap;

use tuco_tool::clean_path;

use super::constraint::Tags;
use super::lexer::{Kind, Lexer, Token};
use crate::files::join_unless_absolute;

const VERBS: [&str; 6] = ["CFLAGS", "CPPFLAGS", "CXXFLAGS", "FFLAGS", "LDFLAGS", "pkg-config"];
/// Beside letters, digits and what is not ASCII. None has a meaning that a tool might act on.
const SAFE_MARKS: &str = "+-.,/=_:$@%! ~^";

/// The arguments of a package's `#cgo` lines, by verb.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lines(BTreeMap<&'static str, Vec<String>>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum LineError {
    #[error("invalid #cgo line: {0}")]
    Syntax(String),
    #[error("invalid #cgo verb: {0}")]
    Verb(String),
    #[error("malformed #cgo argument: {0}")]
    Argument(String),
}

impl Lines {
    pub fn get(&self, verb: &str) -> &[String] {
        self.0.get(verb).map_or(&[], Vec::as_slice)
    }

    /// Adds the lines whose conditions hold. `dir` is the package's folder.
    pub fn read(&mut self, preamble: &str, dir: &str, tags: &Tags) -> Result<(), LineError> {
        for line in preamble.lines().map(str::trim) {
            let Some(rest) = after_cgo(line) else { continue };
            // These two are for cmd/cgo.
            if matches!(
                rest.split_whitespace().collect::<Vec<_>>()[..],
                ["noescape" | "nocallback", _]
            ) {
                continue;
            }

            let malformed = || LineError::Syntax(line.into());
            let (head, text) = rest.split_once(':').ok_or_else(malformed)?;
            let head: Vec<_> = head.split_whitespace().collect();
            let (verb, conditions) = head.split_last().ok_or_else(malformed)?;
            if !conditions.is_empty() && !conditions.iter().any(|term| tags.allow_term(term)) {
                continue;
            }

            let verb = VERBS.into_iter().find(|known| known == verb);
            let verb = verb.ok_or_else(|| LineError::Verb(line.into()))?;
            let arguments = split_arguments(text).ok_or_else(malformed)?;
            self.0.entry(verb).or_default().extend(resolve(arguments, dir)?);
        }
        Ok(())
    }
}

/// The rest of a `#cgo` line.
fn after_cgo(line: &str) -> Option<&str> {
    line.trim_start().strip_prefix("#cgo").filter(|rest| rest.starts_with([' ', '\t']))
}

/// A preamble as the C compiler gets it, which would refuse the `#cgo` lines.
pub(crate) fn plain_c(preamble: &str) -> String {
    let lines = preamble.lines().filter(|line| after_cgo(line).is_none());
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// Expands `${SRCDIR}`, and makes the folders of `-I` and `-L` absolute.
fn resolve(mut arguments: Vec<String>, dir: &str) -> Result<Vec<String>, LineError> {
    let is_safe = |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || SAFE_MARKS.contains(c);
    let absolute = |path: &str| match path.starts_with('/') {
        true => path.to_owned(),
        false => clean_path(&join_unless_absolute(dir, path)),
    };
    let mut is_folder = false;
    for argument in &mut arguments {
        *argument = argument.replace("${SRCDIR}", dir);
        if argument.is_empty() || !argument.chars().all(is_safe) {
            return Err(LineError::Argument(argument.clone()));
        }

        match argument.split_at_checked(2) {
            _ if is_folder => *argument = absolute(argument),
            Some((flag @ ("-I" | "-L"), path)) if !path.is_empty() => {
                *argument = [flag, &absolute(path)].concat();
            }
            _ => {}
        }
        is_folder = matches!(argument.as_str(), "-I" | "-L");
    }
    Ok(arguments)
}

/// Splits at spaces that no quote or backslash protects. `None` if one of those is left open.
pub(crate) fn split_arguments(text: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word = None::<String>;
    let mut quote = None;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (c, quote) {
            ('\\', _) => word.get_or_insert_default().push(chars.next()?),
            ('"' | '\'', _) if quote.is_none_or(|open| open == c) => {
                quote = quote.xor(Some(c));
                word.get_or_insert_default();
            }
            (_, None) if c.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

/// The text of the comments right before each `import "C"` of a Go file.
pub(super) fn preamble(source: &[u8]) -> String {
    let is_declaration =
        |token: &Token<'_>| ["const", "func", "type", "var"].iter().any(|word| token.is(word));
    let tokens: Vec<_> = Lexer::new(source).take_while(|token| !is_declaration(token)).collect();
    let is_code = |at: &usize| tokens[*at].kind != Kind::Comment && !tokens[*at].is(";");
    let code: Vec<_> = (0..tokens.len()).filter(is_code).collect();
    let has = |index: usize, text| code.get(index).is_some_and(|&at| tokens[at].is(text));

    let mut text = String::new();
    for index in (2..code.len()).filter(|&index| has(index, "\"C\"") || has(index, "`C`")) {
        // The comment of a declaration belongs to its import if there is only one.
        let is_alone = has(index - 1, "(") && has(index + 1, ")");
        let keyword =
            if has(index - 1, "import") { Some(index - 1) } else { is_alone.then_some(index - 2) };
        let mut groups = [index]
            .into_iter()
            .chain(keyword)
            .map(|index| comments_before(source, &tokens, code[index]));
        for comment in groups.find(|group| !group.is_empty()).unwrap_or_default() {
            let body = &comment.text[2..];
            let body = body.strip_suffix(b"*/").filter(|_| comment.text[1] == b'*').unwrap_or(body);
            text += &String::from_utf8_lossy(body);
            text.push('\n');
        }
    }
    text
}

/// The comments that lead up to a token with no blank line among them.
fn comments_before<'t, 's>(source: &[u8], tokens: &'t [Token<'s>], at: usize) -> &'t [Token<'s>] {
    let lines_before = |at: usize| {
        let gap = &source[tokens[at - 1].end()..tokens[at].offset];
        gap.iter().filter(|&&byte| byte == b'\n').count()
    };
    let mut start = at;
    while start > 1 && tokens[start - 1].kind == Kind::Comment && lines_before(start) <= 1 {
        start -= 1;
    }
    // A comment on the line of earlier code is about that code.
    while start < at && lines_before(start) == 0 {
        start += 1;
    }
    &tokens[start..at]
}

#[cfg(test)]
mod tests {
    use tuco_platform::Configuration;

    use super::*;

    #[test]
    fn finds_the_preamble() {
        for (imports, expected) in [
            ("// no\n\n// a\n/* b */\nimport \"C\"", " a\n b \n"),
            ("// a\n\nimport \"C\"", ""),
            ("// a\nimport (\n\"C\"\n)", " a\n"),
            ("// no\nimport (\n\"os\" // no\n//a\n\"C\"\n)\n//b\nimport \"C\"", "a\nb\n"),
        ] {
            assert_eq!(preamble(format!("package p\n{imports}").as_bytes()), expected, "{imports}");
        }
    }

    #[test]
    fn reads_lines() {
        let tags = Tags::new(&[], &Configuration::default());
        let read = |text| {
            let mut lines = Lines::default();
            lines.read(text, "/p", &tags).map(|()| lines.get("CFLAGS").join("|"))
        };
        let text = " #cgo plan9 linux,!arm CFLAGS: -Ia -I ../b '-DX=${SRCDIR} y'\n\
                    #cgo plan9 CFLAGS: -no\n#cgo noescape f\n#cgofoo";
        assert_eq!(read(text).unwrap(), "-I/p/a|-I|/b|-DX=/p y");
        assert_eq!(read("#cgo CFLAGS: a;b"), Err(LineError::Argument("a;b".into())));
        assert_eq!(read("#cgo FLAGS: a"), Err(LineError::Verb("#cgo FLAGS: a".into())));
        assert!(read("#cgo CFLAGS: 'a").is_err() && read("#cgo CFLAGS").is_err());
    }
}
