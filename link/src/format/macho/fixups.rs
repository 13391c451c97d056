//! What dyld fills in. Each table is a little program that moves a cursor through the segments.

use gimli::leb128::write::Leb128;
use object::macho::*;
use tuco_platform::layout::WORD;

use super::segments::Segments;
use crate::fixup::{Fixup, Target};
use crate::linkage::Linkage;

/// The most that fits in an opcode's own byte.
const MAX_IMMEDIATE: u64 = REBASE_IMMEDIATE_MASK as u64;

/// The pointers that move with the program.
pub(super) fn rebases(segments: &Segments, fixups: &[Fixup]) -> Vec<u8> {
    let inward = fixups.iter().filter(|fixup| matches!(fixup.target, Target::Address(_)));
    let mut places: Vec<_> = inward.map(|fixup| segments.locate(fixup.address)).collect();
    places.sort_unstable();

    let mut table = vec![REBASE_OPCODE_SET_TYPE_IMM | REBASE_TYPE_POINTER];
    let mut cursor = (0, 0);
    for row in places.chunk_by(|a, b| *b == (a.0, a.1 + WORD)) {
        let (segment, offset) = row[0];
        let gap = offset.checked_sub(cursor.1).filter(|_| segment == cursor.0);
        match gap {
            Some(gap) if gap % WORD == 0 && gap / WORD <= MAX_IMMEDIATE => {
                table.push(REBASE_OPCODE_ADD_ADDR_IMM_SCALED | (gap / WORD) as u8)
            }
            Some(gap) => put(&mut table, REBASE_OPCODE_ADD_ADDR_ULEB, gap),
            None => put(&mut table, REBASE_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB | segment, offset),
        }

        let count = row.len() as u64;
        if count <= MAX_IMMEDIATE {
            table.push(REBASE_OPCODE_DO_REBASE_IMM_TIMES | count as u8);
        } else {
            put(&mut table, REBASE_OPCODE_DO_REBASE_ULEB_TIMES, count);
        }
        cursor = (segment, offset + count * WORD);
    }
    table.push(REBASE_OPCODE_DONE);
    table
}

/// The pointers to imports.
pub(super) fn bindings(segments: &Segments, linkage: &Linkage, fixups: &[Fixup]) -> Vec<u8> {
    let mut table = vec![BIND_OPCODE_SET_TYPE_IMM | BIND_TYPE_POINTER];
    let mut addend = 0;
    for fixup in fixups {
        let Target::Import(index) = fixup.target else { continue };
        let import = &linkage.imports[index as usize].symbol;

        // Libraries count from 1.
        let position = linkage.libraries.iter().position(|library| *library == import.library);
        match position.map(|position| position as u64 + 1) {
            Some(number @ ..=MAX_IMMEDIATE) => {
                table.push(BIND_OPCODE_SET_DYLIB_ORDINAL_IMM | number as u8)
            }
            Some(number) => put(&mut table, BIND_OPCODE_SET_DYLIB_ORDINAL_ULEB, number),
            None => {
                let anywhere = BIND_SPECIAL_DYLIB_FLAT_LOOKUP as u8 & BIND_IMMEDIATE_MASK;
                table.push(BIND_OPCODE_SET_DYLIB_SPECIAL_IMM | anywhere)
            }
        }

        table.extend([BIND_OPCODE_SET_SYMBOL_TRAILING_FLAGS_IMM, b'_']);
        table.extend(import.name.bytes().chain([0]));
        if fixup.addend != addend {
            addend = fixup.addend;
            table.push(BIND_OPCODE_SET_ADDEND_SLEB);
            table.extend(Leb128::signed(addend).bytes());
        }

        let (segment, offset) = segments.locate(fixup.address);
        put(&mut table, BIND_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB | segment, offset);
        table.push(BIND_OPCODE_DO_BIND);
    }
    table.push(BIND_OPCODE_DONE);
    table
}

fn put(table: &mut Vec<u8>, opcode: u8, operand: u64) {
    table.push(opcode);
    table.extend(Leb128::unsigned(operand).bytes());
}
