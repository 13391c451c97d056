//! Splits source text into tokens, one at a time, inserting semicolons as the spec says.

mod comment;
mod number;
mod quoted;
mod unicode;

use tuco_base::Names;
use tuco_platform::Release;

use crate::source::LineDirective;
use crate::token::{Kind, KindSet, Token};
use crate::{BinaryOp, Diagnostic, Directive, LiteralKind, Source, Span};

/// What reading a file depends on, beside its text.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub release: &'static Release,
    /// Turns the file name in a line directive into the one that messages show.
    pub locate: &'a (dyn Fn(&str) -> String + Sync),
    /// Turns that into the name that the binary records.
    pub trim: &'a (dyn Fn(&str) -> String + Sync),
}

impl Options<'_> {
    /// Names in line directives stay as they are written.
    pub fn new(release: &'static Release) -> Self {
        Self { release, locate: &str::to_owned, trim: &str::to_owned }
    }
}

/// A newline after one of these ends the statement.
const ENDS_STATEMENT: KindSet = {
    use Kind::*;
    KindSet::of(&[
        Name,
        Literal,
        Break,
        Continue,
        Fallthrough,
        Return,
        IncDec,
        RParen,
        RBracket,
        RBrace,
    ])
};

const IS_WORD_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

pub(crate) struct Scanner<'a> {
    pub source: &'a Source,
    pub names: &'a Names,
    pub options: Options<'a>,
    text: &'a str,
    offset: usize,
    pub token: Token,
    pub errors: Vec<Diagnostic>,
    /// The directives that the parser has not yet taken.
    pub directives: Vec<Directive>,
    pub line_directives: Vec<LineDirective>,
}

impl<'a> Scanner<'a> {
    /// Starts before the first token.
    pub fn new(source: &'a Source, names: &'a Names, options: Options<'a>) -> Self {
        let text = source.text.as_str();
        Self {
            source,
            names,
            options,
            text,
            offset: text.len() - text.strip_prefix(unicode::BOM).unwrap_or(text).len(),
            token: Token {
                kind: Kind::Semi,
                op: BinaryOp::Add,
                literal: LiteralKind::Int,
                malformed: false,
                start: 0,
                end: 0,
            },
            errors: Vec::new(),
            directives: Vec::new(),
            line_directives: Vec::new(),
        }
    }

    pub fn token_text(&self) -> &'a str {
        &self.text[self.token.start as usize..self.token.end as usize]
    }

    /// Gives up on the rest of the file.
    pub fn abandon(&mut self) {
        self.offset = self.text.len();
        self.token.kind = Kind::Eof;
    }

    pub fn advance(&mut self) {
        let ends_statement = ENDS_STATEMENT.contains(self.token.kind);
        let bytes = self.text.as_bytes();
        let mut start;
        self.token.kind = loop {
            start = self.offset;
            while bytes.get(start).is_some_and(|&b| {
                matches!(b, b' ' | b'\t' | b'\r') || b == b'\n' && !ends_statement
            }) {
                start += 1;
            }
            self.token.start = start as u32;
            let Some(&first) = bytes.get(start) else {
                self.offset = start;
                break if ends_statement { Kind::Semi } else { Kind::Eof };
            };
            self.offset = start + 1;
            match first {
                b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.. => {
                    if let Some(kind) = self.word(start) {
                        break kind;
                    }
                }
                b'/' if self.eat(b'/') => self.line_comment(start),
                b'/' if self.eat(b'*') => {
                    if self.general_comment(start).contains('\n') && ends_statement {
                        break Kind::Semi;
                    }
                }
                _ => {
                    if let Some(kind) = self.symbol(first, start) {
                        break kind;
                    }
                }
            }
        };
        self.token.end = self.offset as u32;
    }

    /// Scans an identifier or keyword. There is none if its characters are all ignored ones.
    #[inline]
    fn word(&mut self, start: usize) -> Option<Kind> {
        let rest = &self.text.as_bytes()[start..];
        self.offset = start
            + rest.iter().position(|&byte| !IS_WORD_BYTE[byte as usize]).unwrap_or(rest.len());
        if !self.peek().is_ascii() {
            return self.finish_unicode_word(start);
        }
        Some(Kind::of_word(&self.text[start..self.offset]))
    }

    /// Scans the token that starts with `first`, which has been consumed.
    #[inline]
    fn symbol(&mut self, first: u8, start: usize) -> Option<Kind> {
        use BinaryOp::*;
        Some(match first {
            b'\n' | b';' => Kind::Semi,
            b'(' => Kind::LParen,
            b')' => Kind::RParen,
            b'[' => Kind::LBracket,
            b']' => Kind::RBracket,
            b'{' => Kind::LBrace,
            b'}' => Kind::RBrace,
            b',' => Kind::Comma,
            b'~' => Kind::Tilde,
            b':' if self.eat(b'=') => Kind::Define,
            b':' => Kind::Colon,
            b'0'..=b'9' => self.number(start),
            b'.' if self.peek().is_ascii_digit() => self.number(start),
            b'.' if self.text.as_bytes()[self.offset..].starts_with(b"..") => {
                self.offset += 2;
                Kind::Dots
            }
            b'.' => Kind::Dot,
            b'"' => self.interpreted_string(),
            b'`' => self.raw_string(),
            b'\'' => self.rune(),
            b'+' if self.eat(b'+') => self.with_op(Kind::IncDec, Add),
            b'-' if self.eat(b'-') => self.with_op(Kind::IncDec, Sub),
            b'&' if self.eat(b'&') => self.with_op(Kind::Operator, AndAnd),
            b'|' if self.eat(b'|') => self.with_op(Kind::Operator, OrOr),
            b'=' if self.eat(b'=') => self.with_op(Kind::Operator, Eq),
            b'!' if self.eat(b'=') => self.with_op(Kind::Operator, Ne),
            b'<' if self.eat(b'=') => self.with_op(Kind::Operator, Le),
            b'>' if self.eat(b'=') => self.with_op(Kind::Operator, Ge),
            b'<' if self.eat(b'-') => Kind::Arrow,
            b'<' if self.eat(b'<') => self.arithmetic(Shl),
            b'>' if self.eat(b'>') => self.arithmetic(Shr),
            b'&' if self.eat(b'^') => self.arithmetic(AndNot),
            b'<' => self.with_op(Kind::Operator, Lt),
            b'>' => self.with_op(Kind::Operator, Gt),
            b'=' => Kind::Assign,
            b'!' => Kind::Not,
            b'+' => self.arithmetic(Add),
            b'-' => self.arithmetic(Sub),
            b'*' => self.arithmetic(Mul),
            b'/' => self.arithmetic(Div),
            b'%' => self.arithmetic(Rem),
            b'&' => self.arithmetic(And),
            b'|' => self.arithmetic(Or),
            b'^' => self.arithmetic(Xor),
            // Reported when the text was decoded.
            0 => return None,
            _ => {
                self.error(start, format!("invalid character {}", unicode::describe(first.into())));
                return None;
            }
        })
    }

    fn arithmetic(&mut self, op: BinaryOp) -> Kind {
        let kind = if self.eat(b'=') { Kind::OpAssign } else { Kind::Operator };
        self.with_op(kind, op)
    }

    fn with_op(&mut self, kind: Kind, op: BinaryOp) -> Kind {
        self.token.op = op;
        kind
    }

    /// The next byte, or 0 at the end.
    #[inline]
    fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.offset).copied().unwrap_or(0)
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.offset += usize::from(found);
        found
    }

    #[cold]
    fn error(&mut self, offset: usize, message: impl Into<String>) {
        self.errors.push(Diagnostic::new(self.source.id, Span::at(offset as u32), message));
    }

    /// Finishes a literal, reporting its fault if it has one.
    fn literal(&mut self, kind: LiteralKind, fault: Option<Fault>) -> Kind {
        (self.token.literal, self.token.malformed) = (kind, fault.is_some());
        if let Some((offset, message)) = fault {
            self.error(offset, message);
        }
        Kind::Literal
    }
}

/// The offset and text of a literal's first error.
type Fault = (usize, String);
