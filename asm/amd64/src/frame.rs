//! The code that surrounds a function's body: the stack check, the frame and the call of
//! `morestack`.
//!
//! In the body, the locals are `0(SP)` to `frame_size(SP)`. Above them lie the saved frame pointer,
//! if the function has locals or a call, then the return address, then `0(FP)`.

use tuco_asm_core::Addressing;
use tuco_obj::Abi;
use tuco_platform::frame::{
    PCDATA_UNSAFE_POINT, STACK_BIG, STACK_GUARD_OFFSET, STACK_SMALL, SYSTEM_STACK_GUARD_OFFSET,
    UNSAFE_POINT_SAFE, UNSAFE_POINT_UNSAFE,
};

use crate::Mnemonic::*;
use crate::machine::{Assembler, encode};
use crate::{Function, Inst, Instruction, Label, Loc, Mem, Operand, Reg, TextFlags, growth};

pub(crate) const RETURN_ADDRESS_SIZE: i32 = 8;
const FRAME_POINTER_SIZE: i32 = 8;

pub(crate) fn saved_size(function: &Function, has_call: bool) -> i32 {
    let needs_frame = function.frame_size > 0 || has_call;
    if needs_frame && !function.flags.contains(TextFlags::NOFRAME) { FRAME_POINTER_SIZE } else { 0 }
}

pub(crate) fn enter(asm: &mut Assembler, loc: Loc) {
    if asm.frame.saved > 0 {
        asm.add(PUSHQ, &[Reg::BP.into()], loc);
        asm.add(MOVQ, &[Reg::SP.into(), Reg::BP.into()], loc);
    }
    adjust_sp(asm, asm.frame.locals, loc);
}

pub(crate) fn leave(asm: &mut Assembler, loc: Loc) {
    adjust_sp(asm, -asm.frame.locals, loc);
    if asm.frame.saved > 0 {
        asm.add(POPQ, &[Reg::BP.into()], loc);
    }
}

/// Moves SP down by `amount`, in a way that tracebacks can follow.
pub(crate) fn adjust_sp(asm: &mut Assembler, amount: i32, loc: Loc) {
    if amount == 0 {
        return;
    }

    // -128 fits in a byte and 128 does not.
    let adds = amount == 128 || amount < 0 && amount != -128;
    let (op, operand) = if adds { (ADDQ, -i64::from(amount)) } else { (SUBQ, amount.into()) };
    encode(asm, &Inst::new(op, &[operand.into(), Reg::SP.into()], loc));
    asm.depth = asm.depth.wrapping_add(amount);
}

pub(crate) fn check_stack(asm: &mut Assembler, grow: Label) {
    const SCRATCH: Operand = Operand::Reg(Reg::R12);
    let Function { sym, flags, loc, .. } = *asm.function;
    let is_system = flags.contains(TextFlags::SYSTEMSTACK);
    let guard =
        Mem::at(Reg::R14, if is_system { SYSTEM_STACK_GUARD_OFFSET } else { STACK_GUARD_OFFSET })
            .into();
    let excess = asm.frame.size() - STACK_SMALL;
    // Once the guard has been read, preemption would clear the request that it carries and leave
    // the function to double its stack for nothing.
    let forbid_preemption = Inst::pcdata(PCDATA_UNSAFE_POINT, UNSAFE_POINT_UNSAFE, loc);

    if asm.symbols.abi(sym) == Abi::Abi0 {
        // That load goes through this thread's storage, so the goroutine must not change threads.
        if asm.function.addressing == Addressing::AllottedSlot {
            asm.emit(&forbid_preemption);
        }
        asm.add(MOVQ, &[Mem::at(Reg::TLS, 0).into(), Reg::R14.into()], loc);
    }
    if excess <= 0 {
        asm.add(CMPQ, &[Reg::SP.into(), guard], loc);
        asm.emit(&forbid_preemption);
    } else if asm.frame.size() <= STACK_BIG {
        asm.add(LEAQ, &[Mem::at(Reg::SP, -excess).into(), SCRATCH], loc);
        asm.add(CMPQ, &[SCRATCH, guard], loc);
        asm.emit(&forbid_preemption);
    } else {
        // The subtraction may wrap around.
        asm.add(MOVQ, &[Reg::SP.into(), SCRATCH], loc);
        asm.emit(&forbid_preemption);
        asm.add(SUBQ, &[excess.into(), SCRATCH], loc);
        asm.add(JCS, &[grow.into()], loc);
        asm.add(CMPQ, &[SCRATCH, guard], loc);
    }

    asm.add(JLS, &[grow.into()], loc);
    asm.emit(&Inst::pcdata(PCDATA_UNSAFE_POINT, UNSAFE_POINT_SAFE, loc));
}

pub(crate) fn grow_stack(asm: &mut Assembler, morestack: &str, entry: Label) {
    let Function { loc, ref spills, .. } = *asm.function;
    let shared = growth::entry_points(asm.function, asm.symbols);
    let spills = if shared.is_some() { &[][..] } else { spills };
    let home = |offset| Mem::at(Reg::SP, RETURN_ADDRESS_SIZE + offset).into();

    for spill in spills {
        asm.add(spill.op, &[spill.reg.into(), home(spill.offset)], loc);
    }
    match shared {
        Some(routines) => routines.into_iter().for_each(|routine| asm.add(CALL, &[routine], loc)),
        None => asm.add(CALL, &[asm.symbols.named(morestack, Abi::Abi0).into()], loc),
    }

    asm.emit(&Inst::pcdata(PCDATA_UNSAFE_POINT, UNSAFE_POINT_SAFE, loc));
    for spill in spills {
        asm.add(spill.op, &[home(spill.offset), spill.reg.into()], loc);
    }
    asm.add(JMP, &[entry.into()], loc);
}

/// Rewrites `FP` and the virtual `SP` in terms of the hardware's.
#[inline]
pub(crate) fn resolve(asm: &Assembler, mem: Mem) -> Option<Mem> {
    let above_sp = match mem.base {
        Reg::ARGS => asm.depth.checked_add(RETURN_ADDRESS_SIZE)?,
        Reg::LOCALS => asm.depth.checked_sub(asm.frame.saved)?,
        _ => return Some(mem),
    };
    Some(Mem { base: Reg::SP, offset: mem.offset.checked_add(above_sp)?, sym: None, ..mem })
}
