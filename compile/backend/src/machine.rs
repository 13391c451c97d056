//! What the shared passes need to know about a machine, and the two passes that are its own.

use std::fmt::{Debug, Display};
use std::ops::IndexMut;

use tuco_asm_core::text::Dialect;
use tuco_asm_core::{Function, Loc};
use tuco_obj::Symbols;
use tuco_ssa::{Func, Type, Value, VectorUnit};

use crate::emit::Output;
use crate::mir::{Code, VReg};
use crate::{HostFunction, Options, Reg, RegSet, TooLarge};

/// A processor with 8-byte words and two classes of registers, none of which survives a call.
///
/// The implementing type has no data. Every pass is compiled once for each machine.
pub trait Machine: Copy + Debug + Default + Eq + Send + 'static {
    /// The same machine, as the assembler knows it.
    type Asm: Dialect;
    type Opcode: Opcode;
    /// What a branch can test.
    type Cond: Copy + Debug + Eq + Send;
    /// [`Holders`](crate::Holders), for its number of registers.
    type Holders: Copy + Default + IndexMut<Reg, Output = VReg> + Send;
    /// The buffers that a thread reuses for [`select`](Self::select) and [`emit`](Self::emit).
    type Selector: Default + Send;
    type Emitter: Default + Send;

    /// The registers that may be allocated to integers and pointers.
    const INTEGER: RegSet;
    /// Those for floats and vectors.
    const FLOAT: RegSet;
    /// Holds the closure on entry to its code.
    const CONTEXT: Reg;
    /// Whether a comparison clears the register's bits above its boolean.
    const EXTENDS_BOOLEANS: bool;
    /// Those that can be exchanged with another of their class, without a third.
    const SWAPPABLE: RegSet;
    /// Those that the runtime's `gcWriteBarrier` leaves alone.
    const KEPT_BY_BARRIER: RegSet;
    /// The bytes between the top of the locals and the first stack argument.
    const LINKAGE_SIZE: i32;
    /// A small, busy loop starts at a multiple of this.
    const LOOP_ALIGNMENT: u16;
    /// A loop that would need more bytes before it is not aligned.
    const MAX_LOOP_PADDING: u16;
    /// Whether instructions take their operands from a stack, and the registers are typed locals.
    /// Parameters then arrive in their homes, and every operand may come straight from the frame.
    const IS_STACK_MACHINE: bool = false;

    /// The nth register for arguments and results of this type.
    fn argument(ty: Type, nth: u8) -> Reg;

    fn register_name(reg: Reg) -> impl Display;

    /// For listings: see [`Arg::Apply`](crate::mir::Arg::Apply).
    fn operation_name(_number: u16) -> &'static str {
        unreachable!("this machine has no operand stack")
    }

    fn dwarf_number(reg: Reg) -> u8;

    /// Gives instructions and phis to the blocks of `code`, which are in order already.
    fn select(func: &Func, options: &Options, code: &mut Code<Self>, selector: &mut Self::Selector);

    /// The register that the last function selected keeps `value` in.
    fn vreg_of(selector: &Self::Selector, value: Value) -> Option<VReg>;

    /// Makes an [`Expander`](crate::emit::Expander), and calls [`emit::run`](crate::emit::run).
    fn emit<'a>(output: Output<'a, Self>, emitter: &'a mut Self::Emitter);

    fn negated(cond: Self::Cond) -> Self::Cond;

    /// See [`Backend::vector_unit`](crate::Backend::vector_unit).
    fn vector_unit(cpu_level: u8, keeps_wide_vectors: bool) -> Option<VectorUnit>;

    /// Wider vectors than a level is sure to have, with the variable in which tuco's runtime says
    /// whether the processor has them.
    fn optional_vector_unit(_cpu_level: u8) -> Option<(VectorUnit, &'static str)> {
        None
    }

    /// Routines that functions call when they run out of stack, beside the runtime's own.
    fn growth_routines(
        symbols: &Symbols,
        loc: Loc,
    ) -> impl IntoIterator<Item = Function<Self::Asm>>;

    /// Refuses the function that was emitted last, if the machine cannot number its pcs.
    fn check_length(_scratch: &Self::Emitter) -> Result<(), TooLarge> {
        Ok(())
    }

    /// The adapter for a function, if the machine's programs have a host.
    fn host_function(_host: &HostFunction, _symbols: &Symbols) -> Option<Function<Self::Asm>> {
        None
    }

    /// The registers that can hold a value of this type.
    #[inline]
    fn class_for(ty: Type) -> RegSet {
        if ty.is_integer() { Self::INTEGER } else { Self::FLOAT }
    }

    /// All the registers that could stand in for an allocated one.
    #[inline]
    fn class_of(reg: Reg) -> RegSet {
        if Self::FLOAT.contains(reg) { Self::FLOAT } else { Self::INTEGER }
    }
}

/// An operation that only one machine knows. It is displayed in listings of the machine IR.
pub trait Opcode: Copy + Debug + Display + Eq + Send {
    /// Whether it needs no expansion, and so is cheap to copy.
    fn is_plain(self) -> bool;

    /// Whether it is cheaper when its result takes the register of an operand, though it need not.
    fn may_update_operand(self) -> bool;

    /// What gives the same result once the operands of an instruction with
    /// [`COMMUTES`](crate::mir::Props::COMMUTES) have changed places.
    fn commuted(self) -> Self;
}
