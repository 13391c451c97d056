//! arm64, where a call leaves its return address in a register, and two instructions share an
//! address: one has its page, and the other its offset in the page.

use gimli::write::{CallFrameInstruction, CommonInformationEntry, FrameDescriptionEntry};
use gimli::{AArch64, Encoding};
use tuco_obj::RelocKind;

use super::{Arch, Deferred, FarCalls};
use crate::fixup::FixupKind;
use crate::group::Place;
use crate::layout::{Encoding as FieldEncoding, Generated};
use crate::relocate::{Refusal, Site};

const PAGE_BITS: u32 = 12;
/// Of the signed distance that a call can hold.
const CALL_BITS: u32 = 28;
const MOVZ: u32 = 0xd280_0000;
const NOP: u32 = 0xd503_201f;
const REGISTER_MASK: u32 = 0x1f;

pub(crate) static ARCH: Arch = Arch {
    call_size: 0,
    has_one_abi: false,
    // The frame pointer is saved there.
    red_zone: 8,
    direct_call: RelocKind::CallArm64,
    direct_call_offset: 0,
    far_calls: Some(FarCalls { reach: 1 << (CALL_BITS - 1), trampoline }),
    pc_quantum: 4,
    arguments_offset: 8,
    code_padding: 0,
    address_limit: 1 << 32,
    has_signed_addresses: false,
    takes_native_objects: false,
    relocate,
    defer,
    fix_thread_offset,
    drop_slot: |_| false,
    use_slot,
    stub,
    pass_address: None,
    describe_entry,
    variable_registers: &[0..28, 64..96], // not g, the frame pointer, the link register or SP
    describe_depth,
};

/// For a relocation of a page and an offset, the logarithm of the unit in which the offset counts.
fn offset_scale(kind: RelocKind) -> Option<u32> {
    Some(match kind {
        RelocKind::AddrArm64 | RelocKind::Arm64Access8 => 0,
        RelocKind::Arm64Access16 => 1,
        RelocKind::Arm64Access32 => 2,
        RelocKind::Arm64Access64 => 3,
        _ => return None,
    })
}

/// The low `bits` of a signed `value`, if they are all of it.
fn narrowed(value: i64, bits: u32) -> Result<u32, Refusal> {
    let fits = matches!(value >> (bits - 1), -1 | 0);
    fits.then_some(value as u32 & ((1 << bits) - 1)).ok_or(Refusal::Overflow(value))
}

fn set_bits(word: &mut [u8; 4], bits: u32) {
    *word = (u32::from_le_bytes(*word) | bits).to_le_bytes();
}

fn relocate(site: Site, field: &mut [u8]) -> Result<(), Refusal> {
    let target = site.addend.wrapping_add_unsigned(site.target);
    let address = site.address as i64;
    match (site.kind, offset_scale(site.kind), field.as_chunks_mut().0) {
        (RelocKind::CallArm64, _, [call]) => {
            set_bits(call, narrowed(target.wrapping_sub(address), CALL_BITS)? >> 2)
        }
        (RelocKind::Arm64TlsLe, _, [constant]) => set_bits(constant, (site.target as u32) << 5),
        (_, Some(scale), _) if target.trailing_zeros() < scale => return Err(Refusal::Misaligned),
        (_, Some(scale), [page, offset]) => {
            let pages = narrowed((target >> PAGE_BITS) - (address >> PAGE_BITS), 21)?;
            set_bits(page, (pages & 3) << 29 | pages >> 2 << 5);
            set_bits(offset, (target as u32 % (1 << PAGE_BITS)) >> scale << 10);
        }
        _ => return Err(Refusal::Unsupported),
    }
    Ok(())
}

fn defer(site: Site, size: usize) -> Result<Deferred, Refusal> {
    use FixupKind::*;
    let (kind, next) = match (site.kind, offset_scale(site.kind), size) {
        (RelocKind::CallArm64, _, 4) => (Call, None),
        (RelocKind::Arm64TlsLe, _, 4) => (ThreadOffset, None),
        (RelocKind::Arm64TlsIe, _, 8) => (ThreadSlotPage, Some(ThreadSlotPageOffset)),
        (RelocKind::AddrArm64, _, 8) => (Page, Some(PageOffset)),
        (_, Some(scale), 8) => (Page, Some(ScaledPageOffset(scale as u8))),
        _ => return Err(Refusal::Unsupported),
    };
    Ok(Deferred { kind, next, addend: site.addend })
}

/// Turns the two instructions that load the offset from a slot into `MOVD $offset, reg`.
fn fix_thread_offset(code: &mut [u8], offset: i64) -> Result<(), Refusal> {
    let [.., page, load] = code.as_rchunks_mut().1 else { return Err(Refusal::BadSize) };
    let register = u32::from_le_bytes(*load) & REGISTER_MASK;
    *page = (MOVZ | (offset as u32) << 5 | register).to_le_bytes();
    *load = NOP.to_le_bytes();
    Ok(())
}

/// Turns the addition of the offset in the page into a load from that offset.
fn use_slot(kind: RelocKind, code: &mut [u8]) -> Option<RelocKind> {
    const LOAD_WORD: u32 = 0xf940_0000;
    const BOTH_REGISTERS: u32 = REGISTER_MASK << 5 | REGISTER_MASK;
    let add = code.last_chunk_mut().filter(|_| kind == RelocKind::AddrArm64)?;
    *add = (LOAD_WORD | u32::from_le_bytes(*add) & BOTH_REGISTERS).to_le_bytes();
    Some(RelocKind::Arm64Access64)
}

fn stub(slot: Place) -> Generated {
    const LOAD: u32 = 0xf870_6a31; // MOVD (R17)(R16), R17
    let mut stub = jump_by(LOAD, slot, 0);
    stub.bytes.resize(stub.bytes.len().next_power_of_two(), 0);
    stub
}

fn trampoline(callee: Place, addend: i64) -> Generated {
    const ADD: u32 = 0x8b10_0231; // ADD R16, R17
    jump_by(ADD, callee, addend)
}

/// Jumps to what `step` makes of R17 and R16, whose sum is the address of `place`. The distance
/// follows the code, so that its field is whole bytes.
fn jump_by(step: u32, place: Place, addend: i64) -> Generated {
    let words = [
        0x1000_0091, // ADR distance, R17
        0xb980_0230, // MOVW (R17), R16
        step,
        0xd61f_0220, // JMP (R17)
        0,
    ];
    let mut code = Generated::new("", words.map(u32::to_le_bytes).concat());
    code.fields.push((16, FieldEncoding::Native(FixupKind::Distance32, addend), place));
    code
}

fn describe_entry(encoding: Encoding) -> CommonInformationEntry {
    let code_unit = 1;
    let stack_unit = -8;
    let mut entry = CommonInformationEntry::new(encoding, code_unit, stack_unit, AArch64::X30);
    entry.add_instruction(CallFrameInstruction::Cfa(AArch64::SP, 0));
    entry.add_instruction(CallFrameInstruction::SameValue(AArch64::X30));
    entry.add_instruction(CallFrameInstruction::ValOffset(AArch64::SP, 0));
    entry
}

/// Whatever moves SP leaves the return address at the new bottom.
fn describe_depth(frame: &mut FrameDescriptionEntry, pc: u32, depth: i32) {
    let return_address = match depth {
        0 => CallFrameInstruction::SameValue(AArch64::X30),
        _ => CallFrameInstruction::Offset(AArch64::X30, -(depth & !7)),
    };
    frame.add_instruction(pc, CallFrameInstruction::CfaOffset(depth));
    frame.add_instruction(pc, return_address);
}
