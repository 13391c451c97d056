//! A build id as text near the start of the file, which is how all formats but ELF keep it.

use memchr::memmem;

use crate::{BuildIdError, Result};

/// Go's tools look no further.
const SEARCHED: usize = 32 << 10;
/// A quoted string stands between these.
const OPENING: &[u8] = b"\xff Go build ID: ";
const CLOSING: &[u8] = b"\n \xff";

/// What a linker writes for `id`. An empty one is left out.
pub fn spell(id: &str) -> Vec<u8> {
    if id.is_empty() {
        return Vec::new();
    }
    [OPENING, tuco_text::quote(id.as_bytes()).as_bytes(), CLOSING].concat()
}

pub(crate) fn read(file: &[u8]) -> Result<Vec<u8>> {
    let front = &file[..file.len().min(SEARCHED)];
    let Some(start) = memmem::find(front, OPENING) else { return Ok(Vec::new()) };
    let rest = &file[start + OPENING.len()..];
    let literal = memmem::find(rest, CLOSING).map(|end| &rest[..end]);
    literal.and_then(tuco_text::unquote).map(Into::into).ok_or(BuildIdError::Malformed)
}
