//! What the assembler asks of a machine.

use std::fmt::Debug;

use crate::{Assembler, Code, Frame, Function, Instruction, Label, Loc};

/// The mnemonics of a machine.
pub type Op<M> = <<M as Machine>::Inst as Instruction>::Op;
pub type Operand<M> = <<M as Machine>::Inst as Instruction>::Operand;

/// An instruction set and Go's frame layout on it. The type itself holds nothing.
pub trait Machine: Copy + Default + Debug + Eq + Send + Sync + 'static {
    type Inst: Instruction;
    type Reg: Copy + Eq + Debug + Send + Sync;
    type Jump: Jump;
    /// What it must remember from one instruction of a function to the next.
    type Notes: Default + Send;

    /// The bytes that a call instruction itself puts on the stack.
    const CALL_SIZE: i32;
    /// The size of the shortest instruction, in which pc tables count.
    const PC_QUANTUM: u32;
    /// A function's code is filled up with zeros to a multiple of this.
    const SIZE_UNIT: usize;
    /// Whether it ever calls [`Assembler::limit_preemption`].
    const LIMITS_PREEMPTION: bool;

    /// The bytes that the prologue puts on the stack besides the locals.
    fn saved_size(function: &Function<Self>, has_call: bool) -> i32;

    /// Changes a plan where the machine's rules differ from the usual ones.
    fn revise_frame(_function: &Function<Self>, _has_call: bool, _frame: &mut Frame) {}

    /// Emits an instruction of a body that is not final: expands it, and notes how it moves SP.
    fn emit(assembler: &mut Assembler<Self>, inst: &Self::Inst);

    /// Records an instruction as it stands, and adds its bytes or its jump.
    fn encode(assembler: &mut Assembler<Self>, inst: &Self::Inst);

    /// Emits a jump to `grow` that is taken if the frame would not fit on the stack.
    fn check_stack(assembler: &mut Assembler<Self>, grow: Label);

    /// Emits a call of `morestack` that keeps the register arguments, then a jump to `entry`.
    fn grow_stack(assembler: &mut Assembler<Self>, morestack: &str, entry: Label);

    fn enter_frame(assembler: &mut Assembler<Self>, loc: Loc);

    fn leave_frame(assembler: &mut Assembler<Self>, loc: Loc);

    /// Emits what follows all the rest, such as constants.
    fn end_function(_assembler: &mut Assembler<Self>) {}

    /// A machine whose pcs are not offsets in its code has only held their places so far. It gives
    /// the real bytes here, once the tables are made.
    fn replace_code(_notes: &mut Self::Notes, _code: &mut Code) {}

    /// The shortest instruction that does nothing.
    fn no_op(loc: Loc) -> Self::Inst;

    /// An instruction that faults, and is longer than a byte.
    fn trap(loc: Loc) -> Self::Inst;

    /// Appends `size` bytes of code that does nothing.
    fn pad(bytes: &mut Vec<u8>, size: usize);
}

/// A jump to a label, which has a short form and perhaps a long one.
///
/// A distance is in bytes, from the end of the jump to its label.
pub trait Jump: Copy + Send + Sync {
    fn size(self, is_long: bool) -> u32;

    /// Whether the short form goes that far.
    fn reaches(self, distance: i64) -> bool;

    /// Appends [`size`](Self::size) bytes to those of the function so far, or says why the label
    /// is out of reach.
    fn write(self, is_long: bool, distance: i32, bytes: &mut Vec<u8>) -> Result<(), &'static str>;
}
