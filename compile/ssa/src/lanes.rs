//! Operations on vectors.

use crate::{Cond, Type};

/// What [`Op::Lanes`](crate::Op::Lanes) does to each lane. A *mask* has lanes of all ones or all
/// zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LaneOp {
    /// `(scalar)`, in every lane.
    Splat,
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    /// `(x, y, z)`: x * y + z.
    Fma,
    And,
    /// `(x, y)`: the bits of y that x lacks.
    AndNot,
    Or,
    Xor,
    Min,
    MinU,
    Max,
    MaxU,
    Shl(u8),
    Shr(u8),
    ShrU(u8),
    /// Gives a mask.
    Compare(Cond),
    /// From signed integers of the same width.
    IntToFloat,
    /// `(x, high)`: 64-bit lanes that add up to the sum of the lanes of x, each with that of `high`
    /// as its upper half. For bytes, `high` is zero.
    Total,
    /// The `V128` that is the first or second half of a `V256`.
    Half(u8),
    /// Moves the lanes of a `V128` towards the first, by so many bytes.
    Down(u8),
    /// The first lane of a `V128`, as a scalar.
    First,
}

impl LaneOp {
    /// Whether it can give a `ty` from these operands, with lanes of type `lane`.
    pub(crate) fn is_well_typed(self, lane: Type, ty: Type, args: &[Type]) -> bool {
        use LaneOp::*;
        let count = match self {
            Splat => return ty.is_vector() && args == [lane],
            Half(_) => return ty == Type::V128 && args == [Type::V256],
            First => return ty == lane && args == [Type::V128],
            Sqrt | Shl(_) | Shr(_) | ShrU(_) | IntToFloat | Down(_) => 1,
            Fma => 3,
            _ => 2,
        };
        ty.is_vector() && args.len() == count && args.iter().all(|&arg| arg == ty)
    }
}

/// The vectors of a machine.
#[derive(Clone, Copy)]
pub struct VectorUnit {
    pub ty: Type,
    /// Whether it has an operation on lanes of a type. What `Total` and the bitwise operations
    /// need, it must have.
    pub has: fn(LaneOp, Type) -> bool,
}
