//! Numeric literals. One pass finds the parts of anything number-like; a second says what is wrong
//! with them.

use super::{Fault, Scanner};
use crate::LiteralKind;
use crate::token::Kind;

/// The offsets of a literal's parts.
struct Number {
    start: usize,
    /// The radix that a `0x`, `0o` or `0b` announces, else 10.
    radix: u32,
    mantissa: usize,
    point: Option<usize>,
    mantissa_end: usize,
    has_exponent: bool,
    /// Before any `i`.
    end: usize,
}

pub(super) fn radix_name(radix: u32) -> &'static str {
    match radix {
        2 => "binary",
        8 => "octal",
        10 => "decimal",
        _ => "hexadecimal",
    }
}

impl Scanner<'_> {
    pub(super) fn number(&mut self, start: usize) -> Kind {
        let radix = match self.text.as_bytes()[start..] {
            [b'0', b'x' | b'X', ..] => 16,
            [b'0', b'o' | b'O', ..] => 8,
            [b'0', b'b' | b'B', ..] => 2,
            _ => 10,
        };
        let mantissa = if radix == 10 { start } else { start + 2 };
        self.offset = mantissa;
        self.skip_digits(radix);
        let point = self.eat(b'.').then(|| self.offset - 1);
        self.skip_digits(radix);
        let mantissa_end = self.offset;
        let has_exponent = matches!(self.peek(), b'e' | b'E' | b'p' | b'P');
        if has_exponent {
            self.offset += 1;
            self.offset += usize::from(matches!(self.peek(), b'+' | b'-'));
            self.skip_digits(10);
        }
        let number =
            Number { start, radix, mantissa, point, mantissa_end, has_exponent, end: self.offset };
        let kind = match self.eat(b'i') {
            true => LiteralKind::Imaginary,
            false if point.is_some() || has_exponent => LiteralKind::Float,
            false => LiteralKind::Int,
        };
        let bytes = self.text.as_bytes();
        let fault = number.shape_fault(bytes).or_else(|| number.digit_fault(bytes, kind));
        self.literal(kind, fault.or_else(|| number.separator_fault(bytes)))
    }

    /// Takes decimal digits even in a smaller radix, so that they can be named in an error.
    fn skip_digits(&mut self, radix: u32) {
        while is_digit(self.peek(), radix.max(10)) || self.peek() == b'_' {
            self.offset += 1;
        }
    }
}

fn is_digit(byte: u8, radix: u32) -> bool {
    char::from(byte).is_digit(radix)
}

impl Number {
    fn shape_fault(&self, bytes: &[u8]) -> Option<Fault> {
        let name = radix_name(self.radix);
        if let Some(point) = self.point.filter(|_| self.radix < 10) {
            return Some((point, format!("invalid radix point in {name} literal")));
        }
        if !bytes[self.mantissa..self.mantissa_end].iter().any(u8::is_ascii_hexdigit) {
            return Some((self.mantissa_end, format!("{name} literal has no digits")));
        }
        if !self.has_exponent {
            let needs_one = self.radix == 16 && self.point.is_some();
            return needs_one
                .then(|| (self.end, "hexadecimal mantissa requires a 'p' exponent".into()));
        }
        let letter = char::from(bytes[self.mantissa_end]);
        let wanted = if letter.eq_ignore_ascii_case(&'e') { 10 } else { 16 };
        if self.radix != wanted {
            return Some((
                self.mantissa_end,
                format!("'{letter}' exponent requires {} mantissa", radix_name(wanted)),
            ));
        }
        let has_digits = bytes[self.mantissa_end..self.end].iter().any(u8::is_ascii_digit);
        (!has_digits).then(|| (self.end, "exponent has no digits".into()))
    }

    fn digit_fault(&self, bytes: &[u8], kind: LiteralKind) -> Option<Fault> {
        let is_old_octal =
            self.radix == 10 && bytes[self.start] == b'0' && kind == LiteralKind::Int;
        let radix = if is_old_octal { 8 } else { self.radix };
        let is_wrong = |byte: u8| byte.is_ascii_digit() && !is_digit(byte, radix);
        let offset = (self.mantissa..self.mantissa_end).find(|&offset| is_wrong(bytes[offset]))?;
        Some((
            offset,
            format!(
                "invalid digit '{}' in {} literal",
                char::from(bytes[offset]),
                radix_name(radix)
            ),
        ))
    }

    fn separator_fault(&self, bytes: &[u8]) -> Option<Fault> {
        let digit_at =
            |offset: usize| offset < self.end && is_digit(bytes[offset], self.radix.max(10));
        let offset =
            (self.mantissa..self.end).filter(|&offset| bytes[offset] == b'_').find(|&offset| {
                let follows_digit = offset == self.mantissa || digit_at(offset - 1);
                // Of two underscores in a row, the second is blamed.
                !follows_digit || !(digit_at(offset + 1) || bytes.get(offset + 1) == Some(&b'_'))
            })?;
        Some((offset, "'_' must separate successive digits".into()))
    }
}
