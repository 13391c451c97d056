//! amd64, where a call pushes its return address and an instruction's fields are whole bytes.

use gimli::write::{CallFrameInstruction, CommonInformationEntry, FrameDescriptionEntry};
use gimli::{Encoding, X86_64};
use tuco_obj::RelocKind;

use super::{Arch, Deferred};
use crate::fixup::FixupKind;
use crate::group::Place;
use crate::layout::{Encoding as FieldEncoding, Generated};
use crate::relocate::{Reading, Refusal, Site, store};

const RETURN_ADDRESS_SIZE: i32 = 8;
const INT3: u8 = 0xcc;
const MOV_FROM_MEMORY: u8 = 0x8b;
const MOV_IMMEDIATE: u8 = 0xc7;
const LEA: u8 = 0x8d;
/// A distance that ends its instruction.
const DISPLACEMENT: FieldEncoding = FieldEncoding::Native(FixupKind::Distance32, -4);

pub(crate) static ARCH: Arch = Arch {
    call_size: RETURN_ADDRESS_SIZE as i64,
    has_one_abi: false,
    red_zone: 0,
    direct_call: RelocKind::Call,
    // The opcode is one byte long.
    direct_call_offset: 1,
    far_calls: None,
    pc_quantum: 1,
    arguments_offset: 0,
    code_padding: INT3,
    // Compiled code holds addresses in 32 signed bits.
    address_limit: 1 << 31,
    has_signed_addresses: true,
    takes_native_objects: true,
    relocate,
    defer,
    fix_thread_offset,
    drop_slot,
    use_slot,
    stub,
    pass_address: Some(pass_address),
    describe_entry,
    variable_registers: &[0..6, 8..16, 17..33], // not BP, SP or the return address
    describe_depth,
};

fn relocate(site: Site, field: &mut [u8]) -> Result<(), Refusal> {
    let base = match site.kind {
        // The processor counts from the end of the instruction. The addend allows for what follows
        // the field.
        RelocKind::Call | RelocKind::PcRel => {
            site.target as i64 - (site.address + field.len() as u64) as i64
        }
        RelocKind::TlsLe => site.target as i64,
        _ => return Err(Refusal::Unsupported),
    };
    store(field, base.wrapping_add(site.addend), Reading::Signed)
}

fn defer(site: Site, size: usize) -> Result<Deferred, Refusal> {
    let from_field = site.addend.wrapping_sub(size as i64);
    let (kind, addend) = match site.kind {
        _ if size != 4 => return Err(Refusal::BadSize),
        RelocKind::Call => (FixupKind::Call, from_field),
        RelocKind::PcRel => (FixupKind::Distance32, from_field),
        RelocKind::GotPcRel => (FixupKind::SlotDistance, from_field),
        RelocKind::TlsLe => (FixupKind::ThreadOffset, site.addend),
        // Here the assembler's addend counts from the field already.
        RelocKind::TlsIe => (FixupKind::ThreadSlotDistance, site.addend),
        _ => return Err(Refusal::Unsupported),
    };
    Ok(Deferred { kind, next: None, addend })
}

/// Turns `MOVQ slot(IP), reg` into `MOVQ $offset, reg`.
fn fix_thread_offset(code: &mut [u8], offset: i64) -> Result<(), Refusal> {
    const REX_R: u8 = 0b100;
    const REGISTER_OPERAND: u8 = 0xc0;
    let Some([rex, opcode @ MOV_FROM_MEMORY, modrm, field @ ..]) = code.last_chunk_mut::<7>()
    else {
        return Err(Refusal::Unsupported);
    };

    // The register moves to the other operand, and so its fourth bit from REX.R to REX.B.
    *rex = *rex & !REX_R | (*rex & REX_R) >> 2;
    *opcode = MOV_IMMEDIATE;
    *modrm = REGISTER_OPERAND | *modrm >> 3 & 7;
    store(field, offset, Reading::Signed)
}

fn drop_slot(code: &mut [u8]) -> bool {
    let [.., opcode @ MOV_FROM_MEMORY, _modrm] = code else { return false };
    *opcode = LEA;
    true
}

fn use_slot(kind: RelocKind, code: &mut [u8]) -> Option<RelocKind> {
    match (kind, code) {
        (RelocKind::PcRel, [.., opcode @ LEA, _modrm, _, _, _, _]) => *opcode = MOV_FROM_MEMORY,
        (RelocKind::GotPcRel, _) => {}
        _ => return None,
    }
    Some(RelocKind::PcRel)
}

/// `JMP *slot(IP)` and a two-byte `NOP`, which disassemblers know as a stub.
fn stub(slot: Place) -> Generated {
    let mut stub = Generated::new("", vec![0xff, 0x25, 0, 0, 0, 0, 0x66, 0x90]);
    stub.fields.push((2, DISPLACEMENT, slot));
    stub
}

/// `LEAQ argument(IP), DI` and `JMP function`.
fn pass_address(argument: Place, function: Place) -> Generated {
    let mut code = Generated::new("", vec![0x48, LEA, 0x3d, 0, 0, 0, 0, 0xe9, 0, 0, 0, 0]);
    code.fields.extend([(3, DISPLACEMENT, argument), (8, DISPLACEMENT, function)]);
    code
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
