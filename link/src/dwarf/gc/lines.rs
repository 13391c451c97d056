//! Reads gc's line program for a function. Unlike the pc tables, it says where statements begin.

use gimli::constants::*;
use tuco_obj::format::AuxKind;

use super::Reader;
use crate::dwarf::lines::{Lines, Row};
use crate::error::Result;
use crate::program::{Program, Symbol};

// How gc packs the steps of the line and the pc into one byte.
const FIRST_SPECIAL: u8 = 11;
const LINE_BASE: i32 = -4;
const LINE_RANGE: u8 = 10;

/// Adds the rows of the function that is `entry` bytes into the unit.
pub(in crate::dwarf) fn add_rows<'a>(
    program: &Program<'a>,
    function: Symbol<'_, 'a>,
    entry: u32,
    lines: &mut Lines<'_, '_>,
) -> Result<()> {
    let Some(symbol) = program.aux(function, AuxKind::DwarfLines)? else { return Ok(()) };
    let mut reader = Reader::new(program, symbol);
    let (mut pc, mut row) = (0u32, Row { offset: 0, file: 0, line: 1, is_statement: true, ends_prologue: false });
    while !reader.rest.is_empty() {
        let code = reader.byte()?;
        #[allow(non_upper_case_globals)]
        match DwLns(code) {
            // An extended operation, which gives the function's address or ends it.
            DwLns(0) => _ = reader.number().and_then(|length| reader.bytes(length as usize))?,
            DW_LNS_advance_pc => pc = pc.saturating_add(reader.number()?),
            DW_LNS_advance_line => row.line = row.line.wrapping_add(reader.signed()? as u32),
            DW_LNS_set_file => row.file = reader.number()?.saturating_sub(1),
            DW_LNS_negate_stmt => row.is_statement ^= true,
            DW_LNS_const_add_pc => pc = pc.saturating_add(((u8::MAX - FIRST_SPECIAL) / LINE_RANGE).into()),
            DW_LNS_fixed_advance_pc => {
                pc = pc.saturating_add(u16::from_le_bytes([reader.byte()?, reader.byte()?]).into());
            }
            DW_LNS_set_prologue_end => row.ends_prologue = true,
            DW_LNS_copy | DwLns(FIRST_SPECIAL..) => {
                if let Some(step) = code.checked_sub(FIRST_SPECIAL) {
                    pc = pc.saturating_add((step / LINE_RANGE).into());
                    row.line = row.line.wrapping_add_signed(LINE_BASE + i32::from(step % LINE_RANGE));
                }
                if pc < function.record().size() {
                    lines.add_row(Row { offset: entry + pc, ..row })?;
                }
                row.ends_prologue = false;
            }
            _ => return Err(reader.malformed()),
        }
    }
    Ok(())
}
