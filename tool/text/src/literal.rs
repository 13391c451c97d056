//! Go's string and rune literals, as source, configuration files and symbol names use them.

use std::borrow::Cow;
use std::fmt::Write;

/// Escape letters, and the bytes that they stand for. The literal's own quote is one more.
const ESCAPES: [(u8, u8); 8] = [
    (b'a', 7),
    (b'b', 8),
    (b't', 9),
    (b'n', 10),
    (b'v', 11),
    (b'f', 12),
    (b'r', 13),
    (b'\\', b'\\'),
];

/// Spells `bytes` as a literal, the way that `strconv.Quote` does.
pub fn quote(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len() + 2);
    text.push('"');
    for chunk in bytes.utf8_chunks() {
        chunk.valid().chars().for_each(|letter| push_quoted(&mut text, letter));
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02x}"));
    }
    text.push('"');
    text
}

fn push_quoted(text: &mut String, letter: char) {
    let code = u32::from(letter);
    if let Some(&(escape, _)) = ESCAPES.iter().find(|&&(_, byte)| u32::from(byte) == code) {
        return text.extend(['\\', escape.into()]);
    }

    // Rust escapes what cannot be printed. Combining marks count as printable after a letter.
    let is_printable = || format!("a{letter}").escape_debug().count() == 2;
    match letter {
        '"' => text.push_str("\\\""),
        ' '..='~' => text.push(letter),
        _ if letter.is_ascii() => _ = write!(text, "\\x{code:02x}"),
        _ if is_printable() => text.push(letter),
        '\0'..='\u{ffff}' => _ = write!(text, "\\u{code:04x}"),
        _ => _ = write!(text, "\\U{code:08x}"),
    }
}

/// The bytes that a string literal stands for, or `None` if `literal` is not exactly one.
pub fn unquote(literal: &(impl AsRef<[u8]> + ?Sized)) -> Option<Cow<'_, [u8]>> {
    let literal = literal.as_ref();
    if let Some(raw) = literal.strip_prefix(b"`") {
        let raw = raw.strip_suffix(b"`").filter(|raw| !raw.contains(&b'`'))?;
        let without_returns = || raw.iter().copied().filter(|&byte| byte != b'\r').collect();
        return Some(if raw.contains(&b'\r') { without_returns() } else { raw.into() });
    }

    let mut rest = literal.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    if memchr::memchr3(b'\\', b'"', b'\n', rest).is_none() {
        return Some(rest.into());
    }
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&byte) = rest.split_off_first() {
        match byte {
            b'"' | b'\n' => return None,
            b'\\' => match take_escape(&mut rest, b'"')? {
                Escaped::Byte(byte) => bytes.push(byte),
                Escaped::Char(letter) => {
                    bytes.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes())
                }
            },
            _ => bytes.push(byte),
        }
    }
    Some(bytes.into())
}

/// The code point of a rune literal that the scanner accepted, given with its quotes.
pub fn rune_value(literal: &str) -> u32 {
    let value = match literal.strip_prefix("'\\") {
        Some(escape) => take_escape(&mut escape.as_bytes(), b'\''),
        None => {
            literal.chars().nth(1).filter(|first| !matches!(first, '\'' | '\n')).map(Escaped::Char)
        }
    };
    match value {
        Some(Escaped::Byte(byte)) => byte.into(),
        Some(Escaped::Char(letter)) => letter.into(),
        None => char::REPLACEMENT_CHARACTER.into(),
    }
}

enum Escaped {
    Byte(u8),
    Char(char),
}

/// Reads what follows a backslash.
fn take_escape(rest: &mut &[u8], quote: u8) -> Option<Escaped> {
    if rest.first()?.is_ascii_digit() {
        return take_digits(rest, 3, 8)?.try_into().ok().map(Escaped::Byte);
    }
    match *rest.split_off_first()? {
        b'x' => take_digits(rest, 2, 16)?.try_into().ok().map(Escaped::Byte),
        b'u' => char::from_u32(take_digits(rest, 4, 16)?).map(Escaped::Char),
        b'U' => char::from_u32(take_digits(rest, 8, 16)?).map(Escaped::Char),
        letter if letter == quote => Some(Escaped::Byte(quote)),
        letter => ESCAPES
            .iter()
            .find(|&&(known, _)| known == letter)
            .map(|&(_, byte)| Escaped::Byte(byte)),
    }
}

fn take_digits(rest: &mut &[u8], count: usize, radix: u32) -> Option<u32> {
    let mut digits = rest.split_off(..count)?.iter();
    digits.try_fold(0, |value, &digit| Some(value * radix + char::from(digit).to_digit(radix)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_trips() {
        let bytes = b"a\"\\\n\x00\xff\xc3\xa9\xc2\xa0\xef\xbb\xbf";
        assert_eq!(quote(bytes), r#""a\"\\\n\x00\xffé\u00a0\ufeff""#);
        assert_eq!(*unquote(&quote(bytes)).unwrap(), *bytes);
        assert_eq!(unquote(r#""\101\U0001F600""#).unwrap(), "A😀".as_bytes());
        assert_eq!(*unquote("`a\r\n\\`").unwrap(), *b"a\n\\");
    }

    #[test]
    fn refuses_malformed_literals() {
        for literal in [
            r#"""#,
            r#""a"b""#,
            r#""\""#,
            r#""\x1""#,
            r#""\400""#,
            r#""\ud800""#,
            r#""\q""#,
            "`a`b`",
        ] {
            assert_eq!(unquote(literal), None, "{literal}");
        }
    }
}
