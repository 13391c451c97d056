//! String and rune literals.

use super::number::radix_name;
use super::unicode::describe;
use super::{Fault, Scanner};
use crate::LiteralKind;
use crate::token::Kind;

impl Scanner<'_> {
    pub(super) fn raw_string(&mut self) -> Kind {
        let close = memchr::memchr(b'`', &self.text.as_bytes()[self.offset..]);
        self.offset = close.map_or(self.text.len(), |close| self.offset + close + 1);
        let fault = close.is_none().then(|| self.at_start("string not terminated"));
        self.literal(LiteralKind::String, fault)
    }

    pub(super) fn interpreted_string(&mut self) -> Kind {
        let mut fault = None;
        let end_fault = loop {
            let rest = &self.text.as_bytes()[self.offset..];
            self.offset += memchr::memchr3(b'"', b'\\', b'\n', rest).unwrap_or(rest.len());
            if self.eat(b'"') {
                break None;
            } else if self.eat(b'\\') {
                fault = fault.or(self.escape(b'"').err());
            } else if self.peek() == b'\n' {
                break Some((self.offset, "newline in string".into()));
            } else {
                break Some(self.at_start("string not terminated"));
            }
        };
        self.literal(LiteralKind::String, fault.or(end_fault))
    }

    pub(super) fn rune(&mut self) -> Kind {
        let (mut fault, mut count) = (None, 0);
        let end_fault = loop {
            match self.text[self.offset..].chars().next() {
                None => break Some(self.at_start("rune literal not terminated")),
                Some('\n') => break Some((self.offset, "newline in rune literal".into())),
                Some(char) => {
                    self.offset += char.len_utf8();
                    match char {
                        '\'' if count == 0 => {
                            break Some((
                                self.offset - 1,
                                "empty rune literal or unescaped '".into(),
                            ));
                        }
                        '\'' => {
                            break (count > 1)
                                .then(|| self.at_start("more than one character in rune literal"));
                        }
                        '\\' => fault = fault.or(self.escape(b'\'').err()),
                        _ => {}
                    }
                }
            }
            count += 1;
        };
        self.literal(LiteralKind::Rune, fault.or(end_fault))
    }

    fn at_start(&self, message: &str) -> Fault {
        (self.token.start as usize, message.into())
    }

    /// Scans what follows a backslash. The end of the file is left for the caller to report.
    fn escape(&mut self, quote: u8) -> Result<(), Fault> {
        let letter = self.peek();
        let (digit_count, radix) = match letter {
            b'0'..=b'7' => (3, 8),
            b'x' => (2, 16),
            b'u' => (4, 16),
            b'U' => (8, 16),
            _ if letter == quote || b"abfnrtv\\".contains(&letter) => (0, 16),
            _ if self.offset == self.text.len() => return Ok(()),
            _ => return Err((self.offset, "unknown escape".into())),
        };
        self.offset += usize::from(radix != 8);
        let mut value = 0;
        for char in self.text[self.offset..].chars().take(digit_count) {
            let Some(digit) = char.to_digit(radix) else {
                let shown = if char == '"' { "'\"'".into() } else { format!("{char:?}") };
                return Err((
                    self.offset,
                    format!("invalid character {shown} in {} escape", radix_name(radix)),
                ));
            };
            value = value * radix + digit;
            self.offset += 1;
        }
        if radix == 8 && value > 255 {
            return Err((self.offset, format!("octal escape value {value} > 255")));
        }
        if char::from_u32(value).is_none() {
            return Err((
                self.offset,
                format!("escape is invalid Unicode code point {}", describe(value)),
            ));
        }
        Ok(())
    }
}
