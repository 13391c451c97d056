//! Go's double-quoted string syntax, as configuration files and symbol names use it.

use std::fmt::Write;

/// Escape letters and the bytes that they stand for.
const ESCAPES: [(u8, u8); 9] =
    [(b'a', 7), (b'b', 8), (b't', 9), (b'n', 10), (b'v', 11), (b'f', 12), (b'r', 13), (b'"', b'"'), (b'\\', b'\\')];

/// Spells `bytes` as a Go string literal.
pub fn quote(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len() + 2);
    text.push('"');
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match ESCAPES.iter().find(|&&(_, byte)| char::from(byte) == c) {
                Some(&(letter, _)) => text.extend(['\\', letter.into()]),
                None if c.is_ascii_control() => _ = write!(text, "\\x{:02x}", u32::from(c)),
                None if c.is_control() || (c.is_whitespace() && c != ' ') => {
                    _ = write!(text, "\\u{:04x}", u32::from(c))
                }
                None => text.push(c),
            }
        }
        for byte in chunk.invalid() {
            _ = write!(text, "\\x{byte:02x}");
        }
    }
    text.push('"');
    text
}

/// The bytes that a double-quoted Go string literal stands for, or `None` if it is malformed.
pub fn unquote(literal: &[u8]) -> Option<Vec<u8>> {
    let mut rest = literal.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some(&byte) = rest.split_off_first() {
        match byte {
            b'"' | b'\n' => return None,
            b'\\' if rest.first()?.is_ascii_digit() => bytes.push(digits(&mut rest, 3, 8)?.try_into().ok()?),
            b'\\' => match *rest.split_off_first()? {
                b'x' => bytes.push(digits(&mut rest, 2, 16)? as u8),
                letter @ (b'u' | b'U') => {
                    let c = char::from_u32(digits(&mut rest, if letter == b'u' { 4 } else { 8 }, 16)?)?;
                    bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
                }
                letter => bytes.push(ESCAPES.iter().find(|&&(other, _)| other == letter)?.1),
            },
            _ => bytes.push(byte),
        }
    }
    Some(bytes)
}

fn digits(rest: &mut &[u8], count: usize, radix: u32) -> Option<u32> {
    rest.split_off(..count)?
        .iter()
        .try_fold(0, |value, &digit| Some(value * radix + char::from(digit).to_digit(radix)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_trips() {
        let bytes = b"a\"\\\n\x00\xff\xc3\xa9\xc2\xa0";
        assert_eq!(quote(bytes), r#""a\"\\\n\x00\xffé\u00a0""#);
        assert_eq!(unquote(quote(bytes).as_bytes()).unwrap(), bytes);
        assert_eq!(unquote(br#""\101\U0001F600""#).unwrap(), "A😀".as_bytes());
    }

    #[test]
    fn refuses_malformed_literals() {
        for literal in [r#"""#, r#""a"b""#, r#""\""#, r#""\x1""#, r#""\400""#, r#""\ud800""#, r#""\q""#] {
            assert_eq!(unquote(literal.as_bytes()), None, "{literal}");
        }
    }
}
