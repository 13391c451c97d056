//! Answers the assembler: follows SP through each instruction, and hands it to the expander.

use tuco_asm_core::{Frame, Machine, Preemption};

use crate::Mnemonic::*;
use crate::encode::Refusal;
use crate::expand::{Expander, Pooled};
use crate::jump::Jump;
use crate::{Function, Inst, Instruction, Label, Loc, Operand, Reg, Suffix, TextFlags, frame};

const NOOP_WORD: u32 = 0xd503_201f;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Arm64;

pub(crate) type Assembler<'a> = tuco_asm_core::Assembler<'a, Arm64>;

#[derive(Default)]
pub struct Notes {
    pub(crate) pool: Vec<Pooled>,
}

impl Machine for Arm64 {
    type Inst = Inst;
    type Reg = Reg;
    type Jump = Jump;
    type Notes = Notes;

    const CALL_SIZE: i32 = 0;
    const PC_QUANTUM: u32 = 4;
    const SIZE_UNIT: usize = 16;
    const LIMITS_PREEMPTION: bool = true;

    fn saved_size(function: &Function, has_call: bool) -> i32 {
        frame::saved_size(function, has_call)
    }

    fn revise_frame(function: &Function, has_call: bool, frame: &mut Frame) {
        frame::revise(function, has_call, frame);
    }

    #[inline]
    fn emit(asm: &mut Assembler, inst: &Inst) {
        if inst.op == RET {
            return frame::exit(asm, inst);
        }

        let pushed = pushed_by(inst, asm.function);
        let is_comparison = matches!(inst.op, CMP | CMPW | CMN | CMNW | NOP);
        let sets_sp = inst.operands().last() == Some(&Reg::RSP.into()) && !is_comparison;
        asm.writes_sp |= sets_sp && pushed == 0;
        encode(asm, inst);
        asm.depth = asm.depth.wrapping_add(pushed);
    }

    #[inline]
    fn encode(asm: &mut Assembler, inst: &Inst) {
        encode(asm, inst);
    }

    fn check_stack(asm: &mut Assembler, grow: Label) {
        frame::check_stack(asm, grow);
    }

    fn grow_stack(asm: &mut Assembler, morestack: &str, entry: Label) {
        frame::grow_stack(asm, morestack, entry);
    }

    fn enter_frame(asm: &mut Assembler, loc: Loc) {
        frame::enter(asm, loc);
    }

    fn leave_frame(asm: &mut Assembler, loc: Loc) {
        frame::leave(asm, loc);
    }

    fn end_function(asm: &mut Assembler) {
        let pool = std::mem::take(&mut asm.notes.pool);
        let Some(&last) = asm.last().filter(|_| !pool.is_empty()) else { return };
        if !matches!(last.op, JMP | RET | ERET) {
            asm.emit(&Self::trap(last.loc));
        }

        for Pooled { value, is_wide, label } in pool {
            asm.emit(&Inst::label(label, last.loc));
            asm.add(if is_wide { DWORD } else { WORD }, &[value.into()], last.loc);
        }
    }

    fn no_op(loc: Loc) -> Inst {
        Inst::new(NOOP, &[], loc)
    }

    fn trap(loc: Loc) -> Inst {
        Inst::new(UNDEF, &[], loc)
    }

    fn pad(bytes: &mut Vec<u8>, size: usize) {
        bytes.extend(NOOP_WORD.to_le_bytes().into_iter().cycle().take(size));
    }
}

/// How far tracebacks are to take `inst` to move SP down. In Go's language, a suffix does not count.
pub(crate) fn pushed_by(inst: &Inst, function: &Function) -> i32 {
    match (inst.op, inst.operands()) {
        (SUB, &[Operand::Imm(amount), .., Operand::Reg(Reg::RSP)]) => amount as i32,
        (ADD, &[Operand::Imm(amount), .., Operand::Reg(Reg::RSP)]) => {
            (amount as i32).wrapping_neg()
        }
        _ if inst.suffix == Suffix::None || function.flags.contains(TextFlags::ASM) => 0,
        _ => inst.address().filter(|mem| mem.base == Reg::RSP).map_or(0, |mem| -mem.offset),
    }
}

/// Emits a machine instruction as it stands.
pub(crate) fn encode(asm: &mut Assembler, inst: &Inst) {
    asm.record(inst);
    let in_frame = inst.address().filter(|mem| matches!(mem.base, Reg::ARGS | Reg::LOCALS));
    let resolved = match in_frame.map(|mem| frame::resolve(asm.frame, mem)) {
        None => inst,
        Some(Some(mem)) if inst.suffix == Suffix::None => &inst.with_address(mem),
        Some(_) => return asm.refuse_invalid(inst),
    };

    let mut expander = Expander { asm, inst: resolved, uses_scratch: false };
    match expander.run() {
        Ok(()) if names_scratch(inst) => asm.limit_preemption(Preemption::Never),
        Ok(()) if frame::finishes_large_frame(inst) => asm.limit_preemption(Preemption::Never),
        Ok(()) if expander.uses_scratch => asm.limit_preemption(Preemption::Restarts),
        Ok(()) => {}
        Err(Refusal::Invalid(reason)) => asm.refuse(inst, reason),
        Err(_) => asm.refuse_invalid(inst),
    }
}

/// Go's tables leave out an index, and the third operand of four or of an atomic instruction. No
/// signal preempts assembly, and the compiler puts the scratch register in none of those places.
fn names_scratch(inst: &Inst) -> bool {
    let operands = inst.operands();
    let is_ignored =
        |nth| nth == 2 && (operands.len() == 4 || matches!(operands[1], Operand::Mem(_)));
    operands.iter().enumerate().any(|(nth, &operand)| match operand {
        Operand::Reg(reg) => reg == Reg::SCRATCH && !is_ignored(nth),
        Operand::Pair(first, second) => first == Reg::SCRATCH || second == Reg::SCRATCH,
        Operand::Mem(mem) | Operand::Addr(mem) => mem.base == Reg::SCRATCH,
        _ => false,
    })
}
