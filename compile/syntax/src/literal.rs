//! The values of string and rune literals. Numbers are left to the package that has big arithmetic.

use std::borrow::Cow;

/// What one character or escape sequence stands for.
enum Unit {
    Byte(u8),
    Char(char),
}

/// The bytes of a string literal that the scanner accepted, given with its quotes.
pub fn string_value(literal: &str) -> Cow<'_, [u8]> {
    unquote(literal).unwrap_or_default()
}

/// The bytes of a string literal, or `None` if `literal` is not exactly one.
pub fn unquote(literal: &str) -> Option<Cow<'_, [u8]>> {
    if let Some(raw) = literal.strip_prefix('`') {
        let raw = raw.strip_suffix('`').filter(|raw| !raw.contains('`'))?;
        return Some(if raw.contains('\r') {
            raw.replace('\r', "").into_bytes().into()
        } else {
            raw.as_bytes().into()
        });
    }
    let mut rest = literal.strip_prefix('"')?.strip_suffix('"')?;
    if memchr::memchr3(b'\\', b'"', b'\n', rest.as_bytes()).is_none() {
        return Some(rest.as_bytes().into());
    }
    let mut bytes = Vec::with_capacity(rest.len());
    while !rest.is_empty() {
        match take_unit(&mut rest, '"')? {
            Unit::Byte(byte) => bytes.push(byte),
            Unit::Char(char) => bytes.extend_from_slice(char.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    Some(bytes.into())
}

/// The code point of a rune literal that the scanner accepted, given with its quotes.
pub fn rune_value(literal: &str) -> u32 {
    match take_unit(&mut &literal[1..], '\'') {
        Some(Unit::Byte(byte)) => byte.into(),
        Some(Unit::Char(char)) => char.into(),
        None => char::REPLACEMENT_CHARACTER.into(),
    }
}

fn take_unit(rest: &mut &str, quote: char) -> Option<Unit> {
    let mut chars = rest.chars();
    let first = chars.next().filter(|&first| first != quote && first != '\n')?;
    if first != '\\' {
        *rest = chars.as_str();
        return Some(Unit::Char(first));
    }
    let escape = chars.next()?;
    let (digits_start, digit_count, radix) = match escape {
        '0'..='7' => (1, 3, 8),
        'x' => (2, 2, 16),
        'u' => (2, 4, 16),
        'U' => (2, 8, 16),
        _ => {
            *rest = chars.as_str();
            let named = "abfnrtv\\".find(escape).map(|index| b"\x07\x08\x0c\n\r\t\x0b\\"[index]);
            return named.or((escape == quote).then_some(quote as u8)).map(Unit::Byte);
        }
    };
    let (digits, after) = rest[digits_start..].split_at_checked(digit_count)?;
    let value = digits.chars().try_fold(0, |value, digit| Some(value * radix + digit.to_digit(radix)?))?;
    *rest = after;
    if digit_count > 3 { char::from_u32(value).map(Unit::Char) } else { u8::try_from(value).ok().map(Unit::Byte) }
}
