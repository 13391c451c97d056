//! The operations and conditions of the machine IR that only arm64 has.

use std::fmt;

use tuco_asm_arm64::{Condition, Mnemonic as Asm, Shape, Shift};
use tuco_ssa::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    /// One instruction.
    Plain(Asm),
    /// The same, with its first operand shifted.
    Shifted(Asm, Shift, u8),
    /// The same, with a condition before its operands.
    Conditional(Asm, Condition),
    /// The same, on the vectors that its floating-point registers are part of.
    Lanes(Asm, Shape),
    /// `(address, result)` and `(value, address)`.
    LoadAcquire(Type),
    StoreRelease(Type),
    /// `(address, operand, old)`, or `(address, old, new)` to compare and swap, which sets the
    /// flags.
    Atomic(Update, Type),
    CallerPc,
    /// `(x, count)`.
    PopCount(Type),
    /// `(bytes, sums)`: the first 64-bit lane is the sum of all the bytes, and the other is zero.
    ByteTotal,
    /// `(scalar, vector)`.
    Splat(Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Swap,
    Add,
    And,
    Or,
    CompareSwap,
}

/// What a branch tests. All but `Flags` look at the instruction's one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Flags(Condition),
    Zero { is_wide: bool, is_zero: bool },
    Bit { bit: u8, is_set: bool },
}

impl Test {
    pub fn negated(self) -> Test {
        match self {
            Test::Flags(condition) => Test::Flags(condition.negated()),
            Test::Zero { is_wide, is_zero } => Test::Zero { is_wide, is_zero: !is_zero },
            Test::Bit { bit, is_set } => Test::Bit { bit, is_set: !is_set },
        }
    }
}

impl tuco_backend::Opcode for Opcode {
    fn is_plain(self) -> bool {
        matches!(self, Opcode::Plain(_) | Opcode::Shifted(..) | Opcode::Conditional(..))
    }

    fn may_update_operand(self) -> bool {
        false
    }

    fn commuted(self) -> Self {
        self
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Opcode::Plain(op) => write!(f, "{op}"),
            composed => write!(f, "{composed:?}"),
        }
    }
}
