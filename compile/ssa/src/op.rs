//! Value types and operations.

use tuco_obj::Sym;

use crate::{CallId, LaneOp, ShapeId, Slot, TableId};

/// A boolean is an `I8` that is 0 or 1. The register bits above a narrow integer are unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// The type of an instruction that has no value, or whose values are read with `Result`.
    Void,
    I8,
    I16,
    I32,
    I64,
    /// A word that the garbage collector must see.
    Ptr,
    F32,
    F64,
    /// Vectors, which never hold pointers and never live across a call. Their operations say what
    /// the lanes are.
    V128,
    V256,
}

impl Type {
    pub const BOOL: Type = Type::I8;

    pub fn size(self) -> u32 {
        match self {
            Type::Void => 0,
            Type::I8 => 1,
            Type::I16 => 2,
            Type::I32 | Type::F32 => 4,
            Type::I64 | Type::Ptr | Type::F64 => 8,
            Type::V128 => 16,
            Type::V256 => 32,
        }
    }

    pub fn bits(self) -> u32 {
        self.size() * 8
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Type::V128 | Type::V256)
    }

    /// Pointers and booleans count.
    pub fn is_integer(self) -> bool {
        matches!(self, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::Ptr)
    }

    /// The integer type of `size` bytes.
    pub fn int(size: u64) -> Type {
        match size {
            1 => Type::I8,
            2 => Type::I16,
            4 => Type::I32,
            _ => Type::I64,
        }
    }

    /// `value` cut to this width and sign-extended: the form in which `Const` holds integers.
    pub fn wrap(self, value: i64) -> i64 {
        let unused = 64 - self.bits();
        value << unused >> unused
    }
}

/// A comparison. On floats the signed forms are used, and all but `Ne` are false for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cond {
    Eq,
    Ne,
    Lt,
    Le,
    LtU,
    LeU,
}

/// Which bounds check failed; the order is that of `internal/abi.BoundsErrorCode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bounds {
    /// The only check that needs `x < y`; the others need `x <= y`.
    Index,
    SliceLen,
    SliceCap,
    SliceLow,
    Slice3Len,
    Slice3Cap,
    Slice3High,
    Slice3Low,
    Convert,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Even,
    Down,
    Up,
    TowardZero,
}

/// Operands are listed in parentheses. Unless stated, they have the instruction's own type.
///
/// Passes test for a variant with `matches!`, since `==` on so large an enum is never inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // Values that need no operands, and can be recomputed anywhere.
    /// An integer in the form of `Type::wrap`, or the bits of a float of the instruction's width.
    Const(i64),
    SymAddr(Sym),
    SlotAddr(Slot),
    /// The start of the area where stack arguments are passed and stack results come back. No call
    /// comes between a store here and the call that it is for, nor between a call and the loads of
    /// its results.
    ArgsAddr,

    // Inputs. `Param` and `Context` lead the entry block.
    /// The nth integer or float argument register, by the instruction's type.
    Param(u8),
    /// The closure that was called.
    Context,
    /// The running goroutine. A call may change it.
    GetG,
    CallerPc,
    CallerSp,
    /// `(one per predecessor)`. Phis lead their block.
    Phi,
    /// `(x)`.
    Copy,
    /// `(instruction)`: the nth integer or float result, by type. Results directly follow their
    /// instruction.
    Result(u8),

    // Arithmetic. The first five are for floats too.
    Add,
    Sub,
    Mul,
    /// On integers, signed: the divisor is not zero, and the most negative number over -1 wraps.
    Div,
    Neg,
    DivU,
    Rem,
    RemU,
    /// The high half of the product.
    MulHigh,
    MulHighU,
    And,
    Or,
    Xor,
    Complement,
    /// `(x, count of any width)`. If the count is not below the width, the value is unspecified.
    Shl,
    Shr,
    ShrU,
    /// `(x, count of any width)`, with the count taken modulo the width.
    RotateLeft,
    /// `(base, I64 offset)`; has the type of the base.
    AddPtr,
    /// `(x, y)` of one type; gives a boolean.
    Compare(Cond),
    /// `(boolean)`.
    Not,
    /// `(boolean, if true, if false)`, of integers or pointers.
    Select,

    // Conversions, from the operand's type to the instruction's.
    SignExtend,
    ZeroExtend,
    Truncate,
    /// From `I32` or `I64`, signed.
    IntToFloat,
    /// To `I32` or `I64`, signed. Out of range, the machine decides.
    FloatToInt,
    /// The same two for an unsigned `I64`, on machines that have them.
    UnsignedToFloat,
    FloatToUnsigned,
    FloatToFloat,
    /// Between an integer and a float of one width.
    Bitcast,
    /// Between `Ptr` and `I64`. Stacks move, so it is never shared with or moved across a call.
    PtrCast,

    // Intrinsics. The counts are `I64`, of an `I32` or `I64` operand that may be zero.
    TrailingZeros,
    BitLen,
    /// Like `Round` and `Fma`, needs a CPU feature: it stays below the branch that tests for it.
    PopCount,
    ByteSwap,
    Sqrt,
    Round(Rounding),
    /// `(x, y, z)`: x * y + z.
    Fma,
    /// `(x, y)`; results: high, low. This and the next three are unsigned and 64 bits wide.
    MulWide,
    /// `(high, low, divisor)` with high < divisor; results: quotient, remainder.
    DivWide,
    /// `(x, y, carry)`; results: sum, carry.
    AddCarry,
    SubBorrow,

    // Vectors, which only the last loop pass makes.
    /// The type is that of the lanes.
    Lanes(LaneOp, Type),
    /// Follows the last use of any `V256`.
    EndWideVectors,

    // Memory. The first operand is an address, which is known not to be nil.
    Load {
        offset: i32,
    },
    /// `(address, value)`. A `Ptr` store gets a write barrier unless it goes to the stack.
    Store {
        ty: Type,
        offset: i32,
    },
    /// `(to, from)`, which are equal or disjoint, unless `Shape::may_overlap`. Never becomes a
    /// call.
    Move(ShapeId),
    /// `(address)`. Never becomes a call.
    Zero(ShapeId),
    /// Starts a new life of a slot; what it held is dead.
    SlotInit(Slot),
    /// For debuggers: a variable takes over a slot that has been filled since its `SlotInit`.
    SlotReady(Slot),
    /// Without optimization: a place for debuggers to stop, on a line that may have no other code.
    Mark {
        ends_prologue: bool,
    },
    /// `(value)`: a use that keeps a pointer, or the slot that it addresses, alive until here.
    KeepAlive,
    Prefetch {
        temporal: bool,
    },
    /// Atomic operations never have write barriers, and no memory access moves across one.
    AtomicLoad,
    /// `(address, value)`; gives the old value. If its type is `Void`, it is an atomic store.
    AtomicSwap,
    /// `(address, delta)`; gives the old value.
    AtomicAdd,
    /// `(address, old, new)`; gives a boolean.
    AtomicCompareSwap,
    /// `(address, mask)`; gives the old value, or nothing if its type is `Void`.
    AtomicAnd,
    AtomicOr,

    /// `(address, size?)`: tells the race detector of an access, which without a size is known by
    /// its first byte. It stays even if the access goes, and no back end sees it.
    RaceCheck {
        writes: bool,
    },

    // Write barriers, which the last pass inserts.
    /// `(new pointers..., addresses...)`, eight at most: if the collector is marking, records the
    /// first `new` operands, and the words that the others point to. Nothing may preempt from here
    /// until `BarrierEnd`.
    Barrier {
        new: u8,
    },
    /// `(to, from?)`: the same for a `Move` or, without `from`, a `Zero` of many pointers. If the
    /// collector is marking it calls `wbMove` or `wbZero`, which neither move the stack nor stop
    /// for the collector.
    BulkBarrier(ShapeId),
    BarrierEnd,

    // Checks, which panic. Deferred calls may then read any memory but unpinned slots whose address
    // is not taken.
    /// `(pointer)`.
    NilCheck,
    /// `(x, y)`, both `I64` and compared unsigned. `signed` says how the panic prints x.
    BoundsCheck {
        kind: Bounds,
        signed: bool,
    },
    /// `(boolean)`: if it is false, calls a function without arguments that never returns.
    Check(Sym),
    /// `(length, capacity?)`: a promise that 0 <= length <= capacity, which no back end sees. It
    /// keeps nothing alive.
    AssumeLength,

    /// `(code address?, closure?, register arguments...)`: the leading operands are as `CallTarget`
    /// says. Arguments take the integer or the float registers in turn, by type.
    Call(CallId),

    // Terminators. Exactly one ends each block.
    Jump,
    /// `(boolean)`: to the first successor if true.
    Branch(Likely),
    /// `(I64 index)`, which is in range: to the successor that the table's entry numbers.
    JumpTable(TableId),
    /// `(register results...)`.
    Return,
    /// `(register arguments...)`: leaves the frame, and jumps to a function with the same stack
    /// arguments.
    TailCall(Sym),
    /// `(I64 code, register arguments...)`: the same, to the function at an address.
    IndirectTailCall,
    /// Follows a call that never returns.
    Unreachable,
}

/// Which way a branch usually goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Likely {
    Unknown,
    True,
    False,
}
