//! A large package is compiled into several objects, its *parts*. A line in the text header of each
//! has a hash of the part, by which the linker knows it again, and a note for the compiler.

use std::fmt::Write;

use xxhash_rust::xxh3::xxh3_128;

use crate::read::header_lines;

const PREFIX: &str = "part ";

/// Appends `object` to `out`, with that line added.
pub fn append_labeled(object: &[u8], note: &[u64], out: &mut Vec<u8>) {
    let mut line = format!("{PREFIX}{:x}", xxh3_128(object));
    note.iter().for_each(|word| _ = write!(line, " {word:x}"));

    let first_line = header_lines(object).next().unwrap_or_default();
    let (front, rest) = object.split_at(first_line.len() + 1);
    out.reserve(object.len() + line.len() + 1);
    [front, line.as_bytes(), b"\n", rest].iter().for_each(|piece| out.extend_from_slice(piece));
}

/// The hash and the note, if the object that starts with `text` is a part.
pub fn label(text: &[u8]) -> Option<(u128, Vec<u64>)> {
    let line = str::from_utf8(header_lines(text).nth(1)?).ok()?;
    let mut words = line.strip_prefix(PREFIX)?.split(' ');
    let hash = u128::from_str_radix(words.next()?, 16).ok()?;
    Some((hash, words.map(|word| u64::from_str_radix(word, 16).ok()).collect::<Option<_>>()?))
}
