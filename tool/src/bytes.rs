//! Paths, arguments and variables are bytes, which need not be UTF-8.
//!
//! The tools hold them as text, in which a stray byte is spelled as one of 128 private-use
//! characters of plane 16. They turn back into bytes on their way to the system. The idea is that
//! of Python's `surrogateescape` (PEP 383).

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// A stray byte, which is at least 0x80, is added to this.
const STAND_INS: u32 = 0x10FE00;
/// The first byte of every stand-in, and of hardly anything else.
const LEAD: u8 = 0xF4;

/// Any bytes as text.
pub fn escape(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        let stand_in = |&byte: &u8| char::from_u32(STAND_INS + u32::from(byte));
        text.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    text.into()
}

/// Undoes [`escape`]. Other bytes stay as they are.
pub fn unescape(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&LEAD) {
        return text.into();
    }
    let mut bytes = Vec::new();
    for chunk in text.utf8_chunks() {
        for c in chunk.valid().chars() {
            match u8::try_from(u32::from(c).wrapping_sub(STAND_INS)) {
                Ok(byte @ 0x80..) => bytes.push(byte),
                _ => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        bytes.extend(chunk.invalid());
    }
    bytes.into()
}

/// A name from the system as text.
pub fn text(name: impl AsRef<OsStr>) -> String {
    escape(name.as_ref().as_bytes()).into_owned()
}

/// A name as the system knows it.
pub fn raw(name: &(impl AsRef<OsStr> + ?Sized)) -> Cow<'_, Path> {
    match unescape(name.as_ref().as_bytes()) {
        Cow::Borrowed(_) => Path::new(name).into(),
        Cow::Owned(bytes) => Cow::Owned(OsString::from_vec(bytes).into()),
    }
}

/// An argument or a variable's value as the system knows it.
pub fn word(text: impl AsRef<OsStr>) -> OsString {
    raw(&text).into_owned().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_come_back() {
        for bytes in [&b"m\xfcller"[..], b"\xf4\x8f", b"\x80\xff", "é\u{10ffff}".as_bytes()] {
            assert_eq!(unescape(escape(bytes).as_bytes()), bytes);
            assert_eq!(unescape(bytes), bytes);
        }
    }
}
