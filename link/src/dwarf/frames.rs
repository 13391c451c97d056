//! `.debug_frame`: how to find each function's caller, from the table of how far SP has moved.
//!
//! The outermost frame is not marked as having no caller, since Delve takes that for an error.

use gimli::write::{Address, CallFrameInstruction, DebugFrame, FrameDescriptionEntry, FrameTable};
use gimli::{Encoding, Register};
use tuco_obj::Abi;
use tuco_obj::format::AuxKind;

use super::fields::{Fields, Recorder};
use super::unit::Code;
use super::{ENCODING, Linked, unwritable};
use crate::error::Result;
use crate::program::Symbol;

/// What the section starts with, and the entry of every function refers to.
pub(super) fn common_entry(linked: Linked<'_, '_>) -> Result<Vec<u8>> {
    // It is written only if a function needs it.
    let (mut bytes, _) = write(linked, [Ok(FrameDescriptionEntry::new(Address::Constant(0), 0))])?;
    bytes.truncate(first_entry_size(&bytes));
    Ok(bytes)
}

/// The entries of a unit's functions.
pub(super) fn entries(linked: Linked<'_, '_>, code: Code<'_>) -> Result<(Vec<u8>, Fields)> {
    let program = linked.program;
    let described = code.pieces.iter().filter(|piece| !is_on_c_stack(program.symbol(piece.id)));
    let frames = described.map(|piece| {
        let address = Address::Constant(code.group_start + u64::from(piece.offset));
        let mut frame = FrameDescriptionEntry::new(address, piece.size);
        let depths = program.pc_table(program.symbol(piece.id), AuxKind::PcSp)?;
        for (pcs, depth) in depths.filter(|(pcs, depth)| pcs.start > 0 || *depth != 0) {
            (program.port.arch.describe_depth)(&mut frame, pcs.start, depth.max(0));
        }
        Ok(frame)
    });
    let (mut bytes, in_table) = write(linked, frames)?;

    let common_size = first_entry_size(&bytes);
    bytes.drain(..common_size);
    let mut fields = Fields::default();
    fields.append(&in_table, (common_size as u32).wrapping_neg());
    Ok((bytes, fields))
}

/// Our runtime's way into C leaves nothing on the stack that leads back. Without an entry for it,
/// Delve follows the frame pointer to the goroutine's frames.
fn is_on_c_stack(function: Symbol<'_, '_>) -> bool {
    function.object.is_assembly()
        && function.name() == b"runtime.asmcgocall"
        && function.record().abi() == Abi::Internal as u16
}

/// A whole table: the common entry, and then `frames`.
fn write(
    linked: Linked<'_, '_>,
    frames: impl IntoIterator<Item = Result<FrameDescriptionEntry>>,
) -> Result<(Vec<u8>, Fields)> {
    let mut table = FrameTable::default();
    // This section has versions of its own, and Delve reads up to 3.
    let encoding = Encoding { version: 3, ..ENCODING };
    let arch = linked.program.port.arch;
    let mut entry = (arch.describe_entry)(encoding);
    // Else gdb would read a caller's variables from what its callee has left in the registers. The
    // frame of a fault still has variables there.
    for number in arch.variable_registers.iter().cloned().flatten() {
        entry.add_instruction(CallFrameInstruction::Undefined(Register(number)));
    }

    let entry = table.add_cie(entry);
    for frame in frames {
        table.add_fde(entry, frame?);
    }

    let mut section = DebugFrame(Recorder::new());
    table.write_debug_frame(&mut section).map_err(unwritable)?;
    Ok(section.0.finish())
}

/// An entry starts with the size of its rest.
fn first_entry_size(table: &[u8]) -> usize {
    table.first_chunk().map_or(0, |&rest| size_of::<u32>() + u32::from_le_bytes(rest) as usize)
}
