//! Where an ELF executable keeps its build ids: in notes.

use std::ops::Range;

use object::{Object, ObjectSection};

use crate::{BuildIdError, Result};

/// The size of a note's header with a name of four bytes.
const NOTE_HEADER_SIZE: usize = 16;

pub(crate) fn recognizes(file: &[u8]) -> bool {
    file.starts_with(&object::elf::ELFMAG)
}

pub(crate) fn read(file: &[u8]) -> Result<Vec<u8>> {
    let Some(note) = section_range(file, ".note.go.buildid")? else { return Ok(Vec::new()) };
    let note = &file[note];
    let size =
        note.get(4..).and_then(<[u8]>::first_chunk).map(|&size| u32::from_le_bytes(size) as usize);
    let id = size.and_then(|size| note.get(NOTE_HEADER_SIZE..)?.get(..size));
    id.map(<[u8]>::to_vec).ok_or(BuildIdError::Malformed)
}

/// The GNU build id, which the linker derives from Go's.
pub(crate) fn derived_id(file: &[u8]) -> Result<Option<Range<usize>>> {
    let note = section_range(file, ".note.gnu.build-id")?;
    Ok(note.map(|note| note.end.min(note.start + NOTE_HEADER_SIZE)..note.end))
}

fn section_range(file: &[u8], name: &str) -> Result<Option<Range<usize>>> {
    let executable = object::File::parse(file)?;
    let Some(section) = executable.section_by_name(name) else { return Ok(None) };
    let size = section.data()?.len();
    let range = section.file_range().filter(|_| size > 0);
    Ok(range.map(|(start, _)| start as usize..start as usize + size))
}
