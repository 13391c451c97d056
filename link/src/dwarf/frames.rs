//! `.debug_frame`: how to find each function's caller, from the table of how far SP has moved.
//!
//! The outermost frame is not marked as having no caller, since Delve takes that for an error.

use gimli::Encoding;
use gimli::write::{Address, DebugFrame, FrameDescriptionEntry, FrameTable};
use tuco_obj::format::AuxKind;

use super::fields::{Fields, Recorder};
use super::{ENCODING, Linked, unwritable};
use crate::error::Result;
use crate::group::Group;

pub(super) fn section(Linked { program, image, .. }: Linked<'_, '_>) -> Result<(Vec<u8>, Fields)> {
    let arch = program.port.arch;
    let mut table = FrameTable::default();
    // This section has versions of its own, and Delve reads up to 3.
    let entry = table.add_cie((arch.describe_entry)(Encoding { version: 3, ..ENCODING }));

    for &group in Group::Text.section().groups {
        for piece in &image[group].pieces {
            let function = program.symbol(piece.id);
            let address = Address::Constant(image.start(group) + u64::from(piece.offset));
            let mut frame = FrameDescriptionEntry::new(address, piece.size);
            let depths = program.pc_table(function, AuxKind::PcSp)?;
            for (pcs, depth) in depths.filter(|(pcs, depth)| pcs.start > 0 || *depth != 0) {
                (arch.describe_depth)(&mut frame, pcs.start, depth.max(0));
            }
            table.add_fde(entry, frame);
        }
    }

    let mut section = DebugFrame(Recorder::new());
    table.write_debug_frame(&mut section).map_err(unwritable)?;
    Ok(section.0.finish())
}
