//! Splits Go source just finely enough to find imports, directives and test functions. Errors are
//! left to the compiler.

use memchr::{memchr, memchr3, memmem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A name, keyword or number.
    Word,
    String,
    Comment,
    /// Any other character, or a rune literal.
    Mark,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    pub offset: usize,
}

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    pub fn owned_text(&self) -> String {
        String::from_utf8_lossy(self.text).into_owned()
    }
}

#[derive(Clone)]
pub(crate) struct Lexer<'a> {
    source: &'a [u8],
    offset: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        Self { source, offset: if source.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 } }
    }

    /// The next token that is not a comment.
    pub fn code(&mut self) -> Option<Token<'a>> {
        self.find(|token| token.kind != Kind::Comment)
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        let rest = self.source[self.offset..].trim_ascii_start();
        let (kind, length) = match rest {
            [] => return None,
            [b'/', b'/', ..] => (Kind::Comment, memchr(b'\n', rest)),
            [b'/', b'*', body @ ..] => {
                (Kind::Comment, memmem::find(body, b"*/").map(|end| end + 4))
            }
            [b'`', body @ ..] => (Kind::String, memchr(b'`', body).map(|end| end + 2)),
            [b'"', ..] => (Kind::String, quoted_length(rest)),
            [b'\'', ..] => (Kind::Mark, quoted_length(rest)),
            [first, ..] if is_word(first) => {
                (Kind::Word, rest.iter().position(|byte| !is_word(byte)))
            }
            _ => (Kind::Mark, Some(1)),
        };
        let token = Token {
            kind,
            text: &rest[..length.unwrap_or(rest.len())],
            offset: self.source.len() - rest.len(),
        };
        self.offset = token.end();
        Some(token)
    }
}

fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr3(text[0], b'\\', b'\n', text.get(at..)?)?;
        if text[at] != b'\\' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// The value of a string literal.
pub(crate) fn string_value(literal: &[u8]) -> Option<String> {
    String::from_utf8(tuco_text::unquote(literal)?.into_owned()).ok()
}

/// A line and a column, counted from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position(pub u32, pub u32);

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.0, self.1)
    }
}

/// Finds the positions of offsets that never decrease, in one pass.
pub(crate) struct Positions<'a> {
    source: &'a [u8],
    offset: usize,
    line: u32,
    line_start: usize,
}

impl<'a> Positions<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        Self { source, offset: 0, line: 1, line_start: 0 }
    }

    pub fn at(&mut self, offset: usize) -> Position {
        for newline in memchr::memchr_iter(b'\n', &self.source[self.offset..offset]) {
            (self.line, self.line_start) = (self.line + 1, self.offset + newline + 1);
        }
        self.offset = offset;
        Position(self.line, (offset - self.line_start + 1) as u32)
    }
}
