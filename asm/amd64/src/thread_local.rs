//! How code reaches `g` where its distance from the thread pointer is not a constant.
//!
//! `MOVQ TLS, reg` loads a base, `(reg)(TLS*1)` counts from it, and `MOVQ (TLS), reg` does both.

use tuco_asm_core::Addressing;
use tuco_obj::Abi;

use crate::Mnemonic::MOVQ;
use crate::machine::{Assembler, encode};
use crate::{Bank, Inst, Mem, Operand, Reg};

/// Holds the offset from GS of the slot that Windows allotted. The slot points to the storage.
const SLOT_OFFSET: &str = "runtime.tls_g";

#[inline]
pub(crate) fn is_used(inst: &Inst) -> bool {
    inst.mem.base == Reg::TLS || inst.slots[0] == Reg::TLS.0
}

/// Emits an instruction that names `TLS`.
pub(crate) fn emit(asm: &mut Assembler, inst: &Inst) {
    let addressing = asm.function.addressing;
    let is_allotted = addressing == Addressing::AllottedSlot;
    let to = match (inst.op, inst.operand(1)) {
        (MOVQ, Some(Operand::Reg(to))) if to.bank() == Bank::General => to,
        _ if is_allotted => return asm.refuse(inst, "on this system only MOVQ can load from TLS"),
        _ => return encode(asm, inst),
    };

    let slot_offset = is_allotted.then(|| asm.symbols.named(SLOT_OFFSET, Abi::Abi0));
    let mut load = |from: Operand| encode(asm, &Inst::new(MOVQ, &[from, to.into()], inst.loc));
    if let Some(sym) = slot_offset {
        load(Mem::symbol(sym, 0).into());
        load(Mem::indexed(to, Reg::GS, 1, 0).into());
    } else {
        load(Reg::TLS.into());
    }
    if inst.mem.base == Reg::TLS {
        load(field(Mem::at(to, inst.mem.offset), addressing).into());
    }
}

/// The segment that starts at the thread pointer.
pub(crate) fn segment(addressing: Addressing) -> Reg {
    match addressing {
        Addressing::AllottedSlot | Addressing::ReservedSlot => Reg::GS,
        Addressing::Fixed | Addressing::Relative | Addressing::Indirect => Reg::FS,
    }
}

/// What `mem` with the index `TLS` comes to.
pub(crate) fn field(mem: Mem, addressing: Addressing) -> Mem {
    match addressing {
        Addressing::AllottedSlot => Mem::at(mem.base, mem.offset),
        _ => Mem { index: Reg::FS, scale: 1, ..mem },
    }
}
