//! The tokens of assembly text.

use std::fmt;

use tuco_text::unquote;

use super::Parsed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Int,
    Float,
    String,
    Char,
    /// Any other character, or `<<` or `>>`.
    Punct,
    Newline,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Tells `#define f(x)` from `#define f (x)`.
    pub follows_space: bool,
}

impl Token<'_> {
    pub const END: Token<'static> = Token { kind: Kind::End, text: "EOF", follows_space: false };

    pub fn is(self, punctuation: &str) -> bool {
        self.kind == Kind::Punct && self.text == punctuation
    }

    pub fn ends_line(self) -> bool {
        matches!(self.kind, Kind::Newline | Kind::End)
    }

    /// The bytes that a quoted string stands for.
    pub fn unquote(self) -> Parsed<Vec<u8>> {
        unquote(self.text).map(Into::into).ok_or_else(|| format!("malformed string {self}"))
    }
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            Kind::Newline => f.write_str("newline"),
            Kind::Punct => write!(f, "{:?}", self.text),
            _ => f.write_str(self.text),
        }
    }
}
