//! `.debug_frame`: how to find each function's caller, from the table of how far SP has moved.
//!
//! The outermost frame is not marked as having no caller, since Delve takes that for an error.

use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, DebugFrame, EndianVec, FrameDescriptionEntry, FrameTable,
};
use gimli::{Encoding, LittleEndian, X86_64};
use tuco_obj::PcTableRuns;
use tuco_obj::format::AuxKind;

use super::{ENCODING, Linked, unwritable};
use crate::error::Result;
use crate::group::Group;

/// The size of a return address.
const WORD: i32 = 8;

pub(super) fn section(Linked { program, image, .. }: Linked<'_, '_>) -> Result<Vec<u8>> {
    // This section has versions of its own, and Delve reads up to 3.
    let mut entry = CommonInformationEntry::new(Encoding { version: 3, ..ENCODING }, 1, -WORD as i8, X86_64::RA);
    entry.add_instruction(CallFrameInstruction::Cfa(X86_64::RSP, WORD));
    entry.add_instruction(CallFrameInstruction::Offset(X86_64::RA, -WORD));
    let mut table = FrameTable::default();
    let entry = table.add_cie(entry);
    for &group in Group::Text.section().groups {
        for piece in &image[group].pieces {
            let function = program.symbol(piece.id);
            let address = Address::Constant(image.start(group) + u64::from(piece.offset));
            let mut frame = FrameDescriptionEntry::new(address, piece.size);
            let depths = program.aux(function, AuxKind::PcSp)?.map_or(&[][..], |table| table.data());
            for (pcs, depth) in PcTableRuns::new(depths).filter(|(pcs, depth)| pcs.start > 0 || *depth != 0) {
                frame.add_instruction(pcs.start, CallFrameInstruction::CfaOffset(depth.max(0).saturating_add(WORD)));
            }
            table.add_fde(entry, frame);
        }
    }
    let mut section = DebugFrame(EndianVec::new(LittleEndian));
    table.write_debug_frame(&mut section).map_err(unwritable)?;
    Ok(section.0.into_vec())
}
