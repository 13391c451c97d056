//! What passes may assume about each operation and comparison.

use crate::{CallTarget, Cond, Func, Likely, Op, Type, Value};

impl Op {
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(
            self,
            Jump | Branch(_) | JumpTable(_) | Return | TailCall(_) | IndirectTailCall | Unreachable
        )
    }

    /// Has no operands, and gives the same value wherever it is computed.
    #[inline]
    pub fn is_constant(self) -> bool {
        matches!(self, Op::Const(_) | Op::SymAddr(_) | Op::SlotAddr(_) | Op::ArgsAddr)
    }

    /// Has no effect, and its value depends only on its operands. `Lanes` does not count, or a wide
    /// vector could be shared across `EndWideVectors`.
    #[inline]
    pub fn is_pure(self) -> bool {
        use Op::*;
        self.is_speculable()
            || matches!(self, Div | DivU | Rem | RemU | AddPtr | PopCount | Round(_) | Fma)
    }

    /// Is pure, and harmless where the source would not have run it.
    #[inline]
    pub fn is_speculable(self) -> bool {
        use Op::*;
        self.is_constant()
            || matches!(
                self,
                Copy | Add | Sub | Mul | Neg | MulHigh | MulHighU | And | Or | Xor | Complement
            )
            || matches!(self, Shl | Shr | ShrU | RotateLeft | Compare(_) | Not | Select)
            || matches!(
                self,
                SignExtend
                    | ZeroExtend
                    | Truncate
                    | IntToFloat
                    | FloatToInt
                    | UnsignedToFloat
                    | FloatToUnsigned
                    | FloatToFloat
                    | Bitcast
            )
            || matches!(self, TrailingZeros | BitLen | ByteSwap | Sqrt)
    }

    /// Its values are read with `Result`.
    #[inline]
    pub fn has_results(self) -> bool {
        matches!(self, Op::Call(_) | Op::MulWide | Op::DivWide | Op::AddCarry | Op::SubBorrow)
    }

    #[inline]
    pub fn is_commutative(self) -> bool {
        use Op::*;
        matches!(
            self,
            Add | Mul
                | MulHigh
                | MulHighU
                | And
                | Or
                | Xor
                | MulWide
                | Compare(Cond::Eq | Cond::Ne)
        )
    }

    #[inline]
    pub fn is_atomic(self) -> bool {
        use Op::*;
        matches!(
            self,
            AtomicLoad | AtomicSwap | AtomicAdd | AtomicCompareSwap | AtomicAnd | AtomicOr
        )
    }

    /// May panic, without being a call.
    #[inline]
    pub fn is_check(self) -> bool {
        matches!(self, Op::NilCheck | Op::BoundsCheck { .. } | Op::Check(_))
    }

    #[inline]
    pub fn reads_memory(self) -> bool {
        use Op::*;
        self.is_atomic()
            || self.is_check()
            || matches!(self, Load { .. } | Move(_) | Barrier { .. } | BulkBarrier(_) | Call(_))
            || matches!(self, Return | TailCall(_) | IndirectTailCall)
    }

    /// An atomic load counts, since other threads' writes become visible there.
    #[inline]
    pub fn writes_memory(self) -> bool {
        self.is_atomic()
            || matches!(
                self,
                Op::Store { .. } | Op::Move(_) | Op::Zero(_) | Op::SlotInit(_) | Op::Call(_)
            )
    }

    /// Must run even if nothing uses its value.
    #[inline]
    pub fn has_effect(self) -> bool {
        use Op::*;
        self.writes_memory()
            || self.is_check()
            || self.is_terminator()
            || matches!(self, Barrier { .. } | BulkBarrier(_) | BarrierEnd | RaceCheck { .. })
            || matches!(self, KeepAlive | SlotReady(_) | Mark { .. })
            || matches!(self, Prefetch { .. } | EndWideVectors)
    }
}

impl Cond {
    /// The opposite comparison of integers, which takes the operands in the opposite order.
    pub fn negated_and_swapped(self) -> Cond {
        match self {
            Cond::Eq => Cond::Ne,
            Cond::Ne => Cond::Eq,
            Cond::Lt => Cond::Le,
            Cond::Le => Cond::Lt,
            Cond::LtU => Cond::LeU,
            Cond::LeU => Cond::LtU,
        }
    }

    /// Compares integers in the form of `Type::wrap`, which keeps both the signed and the unsigned
    /// order.
    pub fn holds(self, x: i64, y: i64) -> bool {
        match self {
            Cond::Eq => x == y,
            Cond::Ne => x != y,
            Cond::Lt => x < y,
            Cond::Le => x <= y,
            Cond::LtU => (x as u64) < y as u64,
            Cond::LeU => x as u64 <= y as u64,
        }
    }
}

impl Likely {
    pub fn negated(self) -> Likely {
        match self {
            Likely::Unknown => Likely::Unknown,
            Likely::True => Likely::False,
            Likely::False => Likely::True,
        }
    }
}

impl Type {
    /// `value` cut to this width and zero-extended.
    pub fn unsigned(self, value: i64) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits())
    }

    /// Whether values of the two types may stand for each other as operands.
    pub fn is_like(self, other: Type) -> bool {
        self == other || matches!((self, other), (Type::I64, Type::Ptr) | (Type::Ptr, Type::I64))
    }
}

impl CallTarget {
    /// How many operands come before the register arguments.
    pub fn leading_operands(self) -> usize {
        match self {
            CallTarget::Static(_) => 0,
            CallTarget::Indirect => 1,
            CallTarget::Closure => 2,
        }
    }
}

impl Func {
    #[inline]
    pub fn arg(&self, value: Value, index: usize) -> Value {
        self.args(value)[index]
    }

    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        &mut self.operands[self.insts[value].args]
    }

    /// Changes what `value` computes, keeping its type, position and place.
    pub fn redefine(&mut self, value: Value, op: Op, args: &[Value]) {
        let old = self.insts[value].args;
        self.insts[value].op = op;
        if args.len() <= old.len() {
            self.insts[value].args = old.slice(0, args.len());
            self.args_mut(value).copy_from_slice(args);
        } else {
            self.insts[value].args = self.operands.add(args.iter().copied());
        }
    }
}
