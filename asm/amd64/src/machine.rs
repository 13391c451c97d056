//! Answers the assembler: follows SP through each instruction, and hands it to the encoder.

use tuco_asm_core::{Addressing, MAX_FRAME_SIZE, Machine};

use crate::Mnemonic::*;
use crate::encode::{Encoder, check_gather};
use crate::form::{Form, flag};
use crate::inst::slot;
use crate::jump::{self, Jump};
use crate::{Bank, Function, Inst, Label, Loc, Operand, Reg, frame, indirect, thread_local};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amd64;

pub(crate) type Assembler<'a> = tuco_asm_core::Assembler<'a, Amd64>;

impl Machine for Amd64 {
    type Inst = Inst;
    type Reg = Reg;
    type Jump = Jump;
    type Notes = ();

    const CALL_SIZE: i32 = frame::RETURN_ADDRESS_SIZE;
    const PC_QUANTUM: u32 = 1;
    const SIZE_UNIT: usize = 1;
    const LIMITS_PREEMPTION: bool = false;

    fn saved_size(function: &Function, has_call: bool) -> i32 {
        frame::saved_size(function, has_call)
    }

    #[inline]
    fn emit(asm: &mut Assembler, inst: &Inst) {
        let pushed = match inst.op {
            ADJSP => return adjust_sp(asm, inst),
            RET => return asm.epilogue(&exit(inst)),
            _ if thread_local::is_used(inst)
                && !asm.function.addressing.has_constant_thread_offset() =>
            {
                return thread_local::emit(asm, inst);
            }
            PUSHQ | PUSHFQ => 8,
            PUSHW | PUSHFW => 2,
            POPQ | POPFQ => -8,
            POPW | POPFW => -2,
            // These only read their last operand.
            CMPL | CMPQ => 0,
            _ => {
                asm.writes_sp |= inst.slots.contains(&Reg::SP.0)
                    && inst.operands().last() == Some(Reg::SP.into());
                0
            }
        };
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

    fn no_op(loc: Loc) -> Inst {
        Inst::new(XCHGL, &[Reg::AX.into(), Reg::AX.into()], loc)
    }

    fn trap(loc: Loc) -> Inst {
        Inst::new(UD2, &[], loc)
    }

    fn pad(bytes: &mut Vec<u8>, size: usize) {
        jump::pad(bytes, size);
    }
}

/// What ends the epilogue of a `RET`. With a callee or a register, that is a tail call.
fn exit(ret: &Inst) -> Inst {
    match ret.operand(0) {
        Some(Operand::Callee(..) | Operand::Reg(_)) => Inst { op: JMP, ..*ret },
        _ => *ret,
    }
}

fn adjust_sp(asm: &mut Assembler, inst: &Inst) {
    // The register may be spelled out.
    let is_of_sp =
        [slot::EMPTY, Reg::SP.0].contains(&inst.slots[1]) && inst.slots[2] == slot::EMPTY;
    let is_valid =
        inst.slots[0] == slot::IMM && is_of_sp && inst.imm.unsigned_abs() <= MAX_FRAME_SIZE as u64;
    if is_valid {
        frame::adjust_sp(asm, inst.imm as i32, inst.loc);
    } else {
        asm.refuse_invalid(inst);
    }
}

/// Emits a machine instruction as it stands.
pub(crate) fn encode(asm: &mut Assembler, inst: &Inst) {
    asm.record(inst);
    let Some(form) = Form::find(inst) else { return encode_formless(asm, inst) };
    let Some(mut mem) = frame::resolve(asm, inst.mem) else {
        return asm.refuse(inst, "offset too large");
    };
    if form.has(flag::JUMP) {
        return asm.add_jump(Jump(form), Label(mem.offset as u32));
    }
    if asm.function.addressing == Addressing::Indirect && !form.has(flag::CALLEE) {
        let Some(through_register) = indirect::load_address(asm, inst, mem) else { return };
        mem = through_register;
    }

    let encoded = encoder(asm).encode(inst, form, mem);
    if let Err(reason) = encoded {
        asm.refuse(inst, reason);
    }
}

#[inline]
pub(crate) fn encoder<'a>(asm: &'a mut Assembler) -> Encoder<'a> {
    Encoder { addressing: asm.function.addressing, code: asm.code() }
}

#[cold]
fn encode_formless(asm: &mut Assembler, inst: &Inst) {
    if let (MOVQ, Some(Operand::Reg(Reg::TLS)), Some(Operand::Reg(to)), None) =
        (inst.op, inst.operand(0), inst.operand(1), inst.operand(2))
        && to.bank() == Bank::General
    {
        return encoder(asm).load_thread_offset(to);
    }

    let is_gather = Form::all(inst.op).iter().any(|form| form.has(flag::GATHER));
    match check_gather(inst) {
        Err(reason) if is_gather => asm.refuse(inst, reason),
        _ => asm.refuse_invalid(inst),
    }
}
