//! The code that surrounds a function's body: the stack check, the frame and the call of
//! `morestack`.
//!
//! A frame is a multiple of 16 bytes. `0(RSP)` holds the return address, and the arguments of calls
//! and the locals follow. The frame pointer is saved just below it, at `-8(RSP)`, so the top word of
//! a frame belongs to the caller.

use tuco_asm_core::{Frame, Preemption};
use tuco_obj::{Abi, SymFlags};
use tuco_platform::frame::{
    PCDATA_UNSAFE_POINT, STACK_BIG, STACK_GUARD_OFFSET, STACK_SMALL, SYSTEM_STACK_GUARD_OFFSET,
    UNSAFE_POINT_SAFE, UNSAFE_POINT_UNSAFE,
};

use crate::Mnemonic::{self, *};
use crate::machine::{Assembler, encode, pushed_by};
use crate::{Function, Inst, Instruction, Label, Loc, Mem, Operand, Reg, Spill, Suffix, TextFlags};

/// The size of a saved return address or frame pointer.
pub const LINK_SIZE: i32 = 8;
/// The largest frame that one store can push.
const MAX_PUSHED: i32 = 240;
const MAX_ADDEND: i32 = 0xfff;

const RSP: Operand = Operand::Reg(Reg::RSP);
const SAVED_FRAME_POINTER: Mem = Mem::at(Reg::RSP, -LINK_SIZE);
const LINKS: Operand = Operand::Pair(Reg::FRAME, Reg::LINK);
/// Neither carries an argument, and the compiler keeps nothing in them.
const R16: Reg = Reg::general(16);
const R17: Reg = Reg::general(17);

/// The size of a frame that has so many bytes of locals and outgoing arguments.
pub fn frame_size(locals: i32) -> i32 {
    (locals + 2 * LINK_SIZE + 15) & !15
}

pub(crate) fn saved_size(function: &Function, has_call: bool) -> i32 {
    // A size of -8 is the old way to say NOFRAME.
    let locals = function.frame_size;
    let is_wanted = locals > 0 || locals == 0 && has_call;
    if is_wanted && !function.flags.contains(TextFlags::NOFRAME) {
        frame_size(locals) - locals
    } else {
        0
    }
}

pub(crate) fn revise(function: &Function, has_call: bool, frame: &mut Frame) {
    frame.uncounted = if frame.saved > 0 { LINK_SIZE } else { function.frame_size.min(0) };
    if !function.flags.contains(TextFlags::ASM) {
        return;
    }

    // In Go's language a function without a frame has no check, yet does not count as NOSPLIT.
    let has_frame = frame.size() > 0;
    let is_small_leaf = has_frame && !has_call && frame.size() < STACK_SMALL;
    let is_nosplit = is_small_leaf || function.flags.contains(TextFlags::NOSPLIT);
    frame.has_check = has_frame && !is_nosplit;
    frame.flags.set(SymFlags::NOSPLIT, is_nosplit);
    frame.flags.set(SymFlags::LEAF, !has_call || !has_frame);
}

/// Rewrites `FP` and the virtual `SP` in terms of RSP, which is taken to be where the prologue left
/// it.
pub(crate) fn resolve(frame: Frame, mem: Mem) -> Option<Mem> {
    let start = match mem.base {
        Reg::ARGS => frame.size() + LINK_SIZE,
        _ if frame.size() == 0 => 0,
        _ => frame.locals + LINK_SIZE,
    };
    Some(Mem { base: Reg::RSP, offset: mem.offset.checked_add(start)?, sym: None, ..mem })
}

fn put(asm: &mut Assembler, op: Mnemonic, operands: &[Operand], loc: Loc) {
    encode(asm, &Inst::new(op, operands, loc));
}

/// A signal must never find SP moved and the return address not yet saved.
pub(crate) fn enter(asm: &mut Assembler, loc: Loc) {
    let size = asm.frame.size();
    if asm.frame.saved == 0 {
        if !matches!(asm.function.frame_size, 0 | -8) {
            asm.fail(loc, "a frame's size cannot be negative, and with NOFRAME must be 0".into());
        }
        return;
    }

    if size <= MAX_PUSHED {
        let push = Inst::new(MOVD, &[Reg::LINK.into(), Mem::at(Reg::RSP, -size).into()], loc);
        encode(asm, &push.with_suffix(Suffix::Before));
        asm.depth += size;
        put(asm, MOVD, &[Reg::FRAME.into(), SAVED_FRAME_POINTER.into()], loc);
    } else {
        // Compiled code may set up its frame late, when Go's choice holds a value.
        let is_assembly = asm.function.flags.contains(TextFlags::ASM);
        let bottom = if is_assembly { Reg::general(20) } else { R17 };
        put(asm, SUB, &[size.into(), RSP, bottom.into()], loc);
        put(asm, STP, &[LINKS, Mem::at(bottom, -LINK_SIZE).into()], loc);

        // Preemption here would put a frame of its own over those two words.
        put(asm, MOVD, &[bottom.into(), RSP], loc);
        asm.limit_preemption(Preemption::Never);
        asm.depth += size;
    }
    put(asm, SUB, &[LINK_SIZE.into(), RSP, Reg::FRAME.into()], loc);
}

/// Whether it is the step of [`enter`] that compiled code may not be preempted at. Exact assembly
/// spells the prologue out, so this must be told from the instruction.
pub(crate) fn finishes_large_frame(inst: &Inst) -> bool {
    inst.op == MOVD && inst.operands() == [R17.into(), RSP]
}

pub(crate) fn leave(asm: &mut Assembler, loc: Loc) {
    let size = asm.frame.size();
    if size == 0 {
        return;
    }

    if asm.frame.flags.contains(SymFlags::LEAF) {
        put(asm, ADD, &[(size - LINK_SIZE).into(), RSP, Reg::FRAME.into()], loc);
        put(asm, ADD, &[size.into(), RSP], loc);
    } else if size <= MAX_PUSHED {
        put(asm, MOVD, &[SAVED_FRAME_POINTER.into(), Reg::FRAME.into()], loc);
        let pop = Inst::new(MOVD, &[Mem::at(Reg::RSP, size).into(), Reg::LINK.into()], loc);
        encode(asm, &pop.with_suffix(Suffix::After));
    } else {
        // SP moves in one step, so that no signal finds half a frame.
        put(asm, LDP, &[SAVED_FRAME_POINTER.into(), LINKS], loc);
        if size <= MAX_ADDEND {
            put(asm, ADD, &[size.into(), RSP], loc);
        } else {
            put(asm, MOVD, &[size.into(), Reg::SCRATCH.into()], loc);
            put(asm, ADD, &[Reg::SCRATCH.into(), RSP], loc);
        }
    }
    asm.depth = asm.depth.wrapping_sub(size);
}

/// Takes the frame down and returns. With a callee, `RET` is a tail call.
pub(crate) fn exit(asm: &mut Assembler, ret: &Inst) {
    let is_assembly = asm.function.flags.contains(TextFlags::ASM);
    let mut exit = *ret;
    match ret.operands() {
        [Operand::Callee(..)] => exit.op = JMP,
        // A return to anywhere but the caller would mislead the processor's predictions.
        [_] if !is_assembly => exit.op = JMP,
        _ => {}
    }
    if !is_assembly {
        return asm.epilogue(&exit);
    }

    // Assembly need not move SP in a way that can be followed.
    let depth = asm.depth;
    leave(asm, ret.loc);
    encode(asm, &exit);
    asm.depth = depth;
}

/// The most that compiled code pushes below its frame, which it does in one run of instructions.
fn headroom(function: &Function) -> i32 {
    if function.flags.contains(TextFlags::ASM) {
        return 0;
    }

    let runs = function.body.split(|inst| inst.suffix != Suffix::Before);
    runs.map(|run| run.iter().map(|inst| pushed_by(inst, function)).sum()).max().unwrap_or(0)
}

pub(crate) fn check_stack(asm: &mut Assembler, grow: Label) {
    let Function { flags, loc, .. } = *asm.function;
    let is_system = flags.contains(TextFlags::SYSTEMSTACK);
    let guard = if is_system { SYSTEM_STACK_GUARD_OFFSET } else { STACK_GUARD_OFFSET };
    let size = asm.frame.size() + headroom(asm.function);
    let excess = (size - STACK_SMALL).into();

    // Once the guard has been read, preemption would clear the request that it carries.
    asm.add(MOVD, &[Mem::at(Reg::G, guard).into(), R16.into()], loc);
    asm.emit(&Inst::pcdata(PCDATA_UNSAFE_POINT, UNSAFE_POINT_UNSAFE, loc));
    if size > STACK_BIG {
        // The subtraction may wrap around.
        asm.add(SUBS, &[excess, RSP, R17.into()], loc);
        asm.add(BCC, &[grow.into()], loc);
    } else if size > STACK_SMALL {
        asm.add(SUB, &[excess, RSP, R17.into()], loc);
    }

    asm.add(CMP, &[R16.into(), if size > STACK_SMALL { R17.into() } else { RSP }], loc);
    asm.add(BLS, &[grow.into()], loc);
    asm.emit(&Inst::pcdata(PCDATA_UNSAFE_POINT, UNSAFE_POINT_SAFE, loc));
}

pub(crate) fn grow_stack(asm: &mut Assembler, morestack: &str, entry: Label) {
    let loc = asm.function.loc;
    move_spills(asm, |reg, home| [reg, home]);
    // That is where `morestack` looks for this function's return address.
    asm.add(MOVD, &[Reg::LINK.into(), Reg::general(3).into()], loc);
    asm.add(CALL, &[asm.symbols.named(morestack, Abi::Abi0).into()], loc);

    asm.emit(&Inst::pcdata(PCDATA_UNSAFE_POINT, UNSAFE_POINT_SAFE, loc));
    move_spills(asm, |reg, home| [home, reg]);
    asm.add(JMP, &[entry.into()], loc);
    asm.depth = asm.depth.wrapping_add(asm.frame.size());
}

/// Stores or loads the register arguments, two at a time where it can.
fn move_spills(asm: &mut Assembler, order: impl Fn(Operand, Operand) -> [Operand; 2]) {
    let function = asm.function;
    let as_move = |spill: &Spill| {
        let home = Mem::at(Reg::RSP, LINK_SIZE + spill.offset);
        Inst::new(spill.op, &order(spill.reg.into(), home.into()), function.loc)
    };

    let mut moves = function.spills.iter().map(as_move).peekable();
    while let Some(first) = moves.next() {
        let pair = moves.peek().and_then(|second| first.paired_with(second));
        moves.next_if(|_| pair.is_some());
        asm.emit(&pair.unwrap_or(first));
    }
}
