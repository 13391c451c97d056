//! amd64, where a call pushes its return address and an instruction's fields are whole bytes.

use gimli::write::{CallFrameInstruction, CommonInformationEntry, FrameDescriptionEntry};
use gimli::{Encoding, X86_64};
use tuco_obj::RelocKind;

use super::Arch;
use crate::relocate::{Reading, Refusal, Site, store};

const RETURN_ADDRESS_SIZE: i32 = 8;
/// Where `g` is, relative to the thread pointer.
const TLS_OFFSET: i64 = -8;
const INT3: u8 = 0xcc;

pub(crate) static ARCH: Arch = Arch {
    call_size: RETURN_ADDRESS_SIZE as i64,
    direct_call: RelocKind::Call,
    // The opcode is one byte long.
    direct_call_offset: 1,
    pc_quantum: 1,
    code_padding: INT3,
    // Compiled code holds addresses in 32 signed bits.
    address_limit: 1 << 31,
    has_signed_addresses: true,
    relocate,
    describe_entry,
    describe_depth,
};

fn relocate(site: Site, field: &mut [u8]) -> Result<(), Refusal> {
    let base = match site.kind {
        // The processor counts from the end of the instruction. The addend allows for what follows
        // the field.
        RelocKind::Call | RelocKind::PcRel => {
            site.target as i64 - (site.address + field.len() as u64) as i64
        }
        RelocKind::TlsLe => TLS_OFFSET,
        _ => return Err(Refusal::Unsupported),
    };
    store(field, base.wrapping_add(site.addend), Reading::Signed)
}

fn describe_entry(encoding: Encoding) -> CommonInformationEntry {
    let code_unit = 1;
    let stack_unit = -RETURN_ADDRESS_SIZE as i8;
    let mut entry = CommonInformationEntry::new(encoding, code_unit, stack_unit, X86_64::RA);

    // The caller's SP is just above the return address.
    entry.add_instruction(CallFrameInstruction::Cfa(X86_64::RSP, RETURN_ADDRESS_SIZE));
    entry.add_instruction(CallFrameInstruction::Offset(X86_64::RA, -RETURN_ADDRESS_SIZE));
    entry
}

fn describe_depth(frame: &mut FrameDescriptionEntry, pc: u32, depth: i32) {
    frame.add_instruction(
        pc,
        CallFrameInstruction::CfaOffset(depth.saturating_add(RETURN_ADDRESS_SIZE)),
    );
}
