//! A unit's line table: gc's own program for each function, behind a header that lists the files as
//! it numbers them.

use gimli::constants::*;
use tuco_obj::format::AuxKind;

use crate::dwarf::entries::{Entries, up_to_nul};
use crate::dwarf::lines::{DIRECTORY, split};
use crate::dwarf::unit::Unit;
use crate::dwarf::{ENCODING, Linked};
use crate::error::Result;
use crate::program::{Object, Program, Symbol};

/// The least instruction length, the operations in one, whether rows start as statements, and then
/// how gc packs the steps of the line and the pc into one byte: the least step, the number of
/// steps, and the first such code.
const ENCODING_OF_ROWS: [u8; 6] = [1, 1, 1, -4i8 as u8, 10, 11];
/// The number of operands of each code below that.
const OPERAND_COUNTS: [u8; 10] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0];
const HEADER_LENGTH_AT: usize = 8;

/// Starts a table. [`set_length`] at 0 ends it.
pub(super) fn header(linked: Linked<'_, '_>, object: &Object<'_>) -> Result<Vec<u8>> {
    let paths = (0..object.file.file_count())
        .map(|index| object.file.file(index).map(|name| linked.options.source_path(name)));
    let paths =
        paths.collect::<std::result::Result<Vec<_>, _>>().map_err(|error| object.error(error))?;
    let mut directories = vec![DIRECTORY.as_bytes()];
    let mut files = Entries::default();
    // gc counts from 1, so the first file is there twice.
    for [directory, name] in paths.iter().take(1).chain(&paths).map(|path| split(up_to_nul(path))) {
        let known = directories.iter().position(|&known| known == directory);
        files.string(name).unsigned(known.unwrap_or(directories.len()) as u64);
        directories.extend(known.is_none().then_some(directory));
    }
    let (path, string) = (DW_LNCT_path.0 as u8, DW_FORM_string.0 as u8);
    let mut table = Entries::default();
    table
        .raw(&[0; 4])
        .raw(&ENCODING.version.to_le_bytes())
        .raw(&[ENCODING.address_size, 0])
        .raw(&[0; 4]);
    table
        .raw(&ENCODING_OF_ROWS)
        .raw(&OPERAND_COUNTS)
        .raw(&[1, path, string])
        .unsigned(directories.len() as u64);
    directories.iter().for_each(|directory| _ = table.string(directory));
    table.raw(&[2, path, string, DW_LNCT_directory_index.0 as u8, DW_FORM_udata.0 as u8]);
    table.unsigned((paths.len() + paths.len().min(1)) as u64).raw(&files.bytes);
    set_length(&mut table.bytes, HEADER_LENGTH_AT);
    Ok(table.bytes)
}

/// Makes the field at `at` say how many bytes follow it.
pub(super) fn set_length(table: &mut [u8], at: usize) {
    let length = (table.len() - at - 4) as u32;
    table[at..][..4].copy_from_slice(&length.to_le_bytes());
}

pub(super) fn add_function<'a>(
    program: &Program<'a>,
    function: Symbol<'_, 'a>,
    address: u64,
    Unit { lines: table, line_addresses, .. }: &mut Unit,
) -> Result<()> {
    let Some(rows) = program.aux(function, AuxKind::DwarfLines)? else { return Ok(()) };
    let start = table.len();
    table.extend_from_slice(rows.data());
    for reloc in rows.relocs().iter() {
        let field = table[start..]
            .get_mut(reloc.offset() as usize..)
            .and_then(|rest| rest.first_chunk_mut());
        *field.ok_or_else(|| rows.corrupt("malformed line program"))? =
            address.wrapping_add_signed(reloc.addend()).to_le_bytes();
        line_addresses.push(start as u32 + reloc.offset());
    }
    Ok(())
}
