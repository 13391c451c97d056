//! Splits one file into tokens, dropping comments.

use tuco_asm_core::text::{Kind, Parsed, Token};

pub struct Lexer<'a> {
    rest: &'a str,
    /// The line of the token last returned.
    pub line: u32,
    after_newline: bool,
    has_code: bool,
}

/// `·` and `∕` stand for the `.` and `/` of symbol names.
fn is_name_start(c: char) -> bool {
    c.is_alphabetic() || matches!(c, '_' | '·' | '∕')
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            rest: text.strip_prefix('\u{feff}').unwrap_or(text),
            line: 0,
            after_newline: true,
            has_code: false,
        }
    }

    /// The last line ends with a `Newline` whether or not the file does.
    pub fn next(&mut self) -> Parsed<Token<'a>> {
        if self.rest.is_empty() && self.after_newline {
            return Ok(Token::END);
        }
        self.line = self.line.saturating_add(self.after_newline.into());
        let before = self.rest.len();
        self.skip_blanks()?;
        let follows_space = self.rest.len() < before;
        let (kind, length) = self.measure()?;
        let (text, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.after_newline = kind == Kind::Newline;
        self.has_code |= !self.after_newline;
        Ok(Token { kind, text, follows_space })
    }

    fn skip_blanks(&mut self) -> Parsed<()> {
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\r']);
            if let Some(comment) = self.rest.strip_prefix("//") {
                let is_constraint = comment
                    .strip_prefix("go:build")
                    .is_some_and(|rest| rest.starts_with([' ', '\t']));
                if is_constraint && self.has_code {
                    return Err("misplaced //go:build comment".into());
                }
                self.rest = &comment[comment.find('\n').unwrap_or(comment.len())..];
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                let (inside, rest) = comment.split_once("*/").ok_or("comment not terminated")?;
                self.line = self.line.saturating_add(inside.matches('\n').count() as u32);
                self.rest = rest;
            } else {
                return Ok(());
            }
        }
    }

    /// The kind and length of the token that starts the rest of the text.
    fn measure(&self) -> Parsed<(Kind, usize)> {
        let text = self.rest;
        let Some(first) = text.chars().next() else { return Ok((Kind::Newline, 0)) };
        Ok(match text.as_bytes() {
            [b'\n', ..] => (Kind::Newline, 1),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => measure_number(text.as_bytes()),
            [b'"', ..] => (Kind::String, measure_quoted(text.as_bytes())?),
            [b'\'', ..] => (Kind::Char, measure_quoted(text.as_bytes())?),
            [b'<', b'<', ..] | [b'>', b'>', ..] => (Kind::Punct, 2),
            _ if is_name_start(first) => (
                Kind::Name,
                text.find(|c: char| !is_name_start(c) && !c.is_numeric()).unwrap_or(text.len()),
            ),
            _ => (Kind::Punct, first.len_utf8()),
        })
    }
}

fn measure_number(text: &[u8]) -> (Kind, usize) {
    let is_hex = matches!(text, [b'0', b'x' | b'X', ..]);
    let exponent = if is_hex { b'p' } else { b'e' };
    let mut kind = Kind::Int;
    let mut length = 0;
    while let Some(byte) = text.get(length).map(u8::to_ascii_lowercase) {
        match byte {
            b'.' if kind == Kind::Int => kind = Kind::Float,
            _ if byte == exponent => kind = Kind::Float,
            b'+' | b'-' if text[length - 1].to_ascii_lowercase() == exponent => {}
            _ if byte.is_ascii_alphanumeric() || byte == b'_' => {}
            _ => break,
        }
        length += 1;
    }
    (kind, length)
}

fn measure_quoted(text: &[u8]) -> Parsed<usize> {
    let mut length = 1;
    loop {
        match &text[length..] {
            [] | [b'\n', ..] => return Err("literal not terminated".into()),
            [b'\\', b' '..=b'~', ..] => length += 2,
            [byte, ..] if *byte == text[0] => return Ok(length + 1),
            _ => length += 1,
        }
    }
}
