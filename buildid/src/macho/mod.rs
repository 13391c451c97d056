//! What follows from the build id in an executable for macOS: the UUID, and the signature.

pub mod signature;

use std::ops::Range;

use object::LittleEndian as LE;
use object::macho::{self, MachHeader64, UuidCommand};
use object::read::macho::MachHeader;

use crate::Result;

pub const UUID_SIZE: usize = 16;

pub(crate) fn recognizes(file: &[u8]) -> bool {
    file.starts_with(&macho::MH_MAGIC_64.to_le_bytes())
}

pub fn uuid_range(file: &[u8]) -> Result<Option<Range<usize>>> {
    let found = command::<UuidCommand<LE>>(file, macho::LC_UUID)?;
    let end = found.map(|(offset, command)| offset + size_of_val(command));
    Ok(end.map(|end| end - UUID_SIZE..end))
}

/// The first load command of a kind, and its offset.
fn command<Command: object::Pod>(file: &[u8], kind: u32) -> Result<Option<(usize, &Command)>> {
    let header = MachHeader64::<LE>::parse(file, 0)?;
    let mut offset = size_of_val(header);
    let mut commands = header.load_commands(LE, file, 0)?;
    while let Some(command) = commands.next()? {
        if command.cmd() == kind {
            return Ok(Some((offset, command.data()?)));
        }
        offset += command.cmdsize() as usize;
    }
    Ok(None)
}
