//! The bounds of an integer, read as signed and as unsigned, and how operations carry them.

use tuco_ssa::{Func, Op, Type, Value};

/// Inclusive, and never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub min: i64,
    pub max: i64,
    pub umin: u64,
    pub umax: u64,
}

impl Range {
    pub const ANY: Range = Range { min: i64::MIN, max: i64::MAX, umin: 0, umax: u64::MAX };
    pub const BOOL: Range = Range { min: 0, max: 1, umin: 0, umax: 1 };
    pub const NON_NIL: Range = Range { umin: 1, ..Range::ANY };
    pub const LENGTH: Range = Range { min: 0, umax: i64::MAX as u64, ..Range::ANY };

    #[inline]
    pub fn full(ty: Type) -> Range {
        let unused = (64 - ty.bits()) % 64;
        Range {
            min: i64::MIN >> unused,
            max: i64::MAX >> unused,
            umin: 0,
            umax: u64::MAX >> unused,
        }
    }

    pub fn exactly(ty: Type, value: i64) -> Range {
        Range { min: value, max: value, umin: ty.unsigned(value), umax: ty.unsigned(value) }
    }

    /// What the mathematical integers from `low` to `high` become when they wrap to `ty`.
    pub fn wrapped(ty: Type, low: impl Into<i128>, high: impl Into<i128>) -> Range {
        let (low, high, mut range) = (low.into(), high.into(), Range::full(ty));
        if !(0..=range.umax.into()).contains(&(high - low)) {
            return range;
        }
        let (low, high) = (low as i64, high as i64);
        if ty.wrap(low) <= ty.wrap(high) {
            (range.min, range.max) = (ty.wrap(low), ty.wrap(high));
        }
        if ty.unsigned(low) <= ty.unsigned(high) {
            (range.umin, range.umax) = (ty.unsigned(low), ty.unsigned(high));
        }
        range
    }

    pub fn constant(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    pub fn join(self, other: Range) -> Range {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        Range { min, max, umin: self.umin.min(other.umin), umax: self.umax.max(other.umax) }
    }

    pub fn is_disjoint(self, other: Range) -> bool {
        self.max < other.min
            || other.max < self.min
            || self.umax < other.umin
            || other.umax < self.umin
    }

    /// Both bounds at once. A contradiction, which only unreachable code has, leaves `self`.
    pub fn meet(self, other: Range, ty: Type) -> Range {
        let (mut min, mut max) = (self.min.max(other.min), self.max.min(other.max));
        let (mut umin, mut umax) = (self.umin.max(other.umin), self.umax.min(other.umax));
        if min > max || umin > umax {
            return self;
        }
        // Where the sign is known, each reading bounds the other.
        if ty.wrap(umin as i64) <= ty.wrap(umax as i64) {
            (min, max) = (min.max(ty.wrap(umin as i64)), max.min(ty.wrap(umax as i64)));
        }
        if min >= 0 || max < 0 {
            (umin, umax) = (umin.max(ty.unsigned(min)), umax.min(ty.unsigned(max)));
            (min, max) = (ty.wrap(umin as i64).max(min), ty.wrap(umax as i64).min(max));
        }
        if min > max || umin > umax { self } else { Range { min, max, umin, umax } }
    }

    /// Leaves out `value` if it is at an end.
    pub fn without(self, value: i64, ty: Type) -> Range {
        if self.constant().is_some() || self.umin == self.umax {
            return self;
        }
        let unsigned = ty.unsigned(value);
        let (min, max) =
            (self.min + i64::from(self.min == value), self.max - i64::from(self.max == value));
        let (umin, umax) = (
            self.umin + u64::from(self.umin == unsigned),
            self.umax - u64::from(self.umax == unsigned),
        );
        Range { min, max, umin, umax }
    }

    /// The range of `self + other`.
    pub fn plus(self, other: Range, ty: Type) -> Range {
        let signed =
            Range::wrapped(ty, wide(self.min) + wide(other.min), wide(self.max) + wide(other.max));
        signed.meet(
            Range::wrapped(
                ty,
                wide(self.umin) + wide(other.umin),
                wide(self.umax) + wide(other.umax),
            ),
            ty,
        )
    }

    pub fn minus(self, other: Range, ty: Type) -> Range {
        let signed =
            Range::wrapped(ty, wide(self.min) - wide(other.max), wide(self.max) - wide(other.min));
        signed.meet(
            Range::wrapped(
                ty,
                wide(self.umin) - wide(other.umax),
                wide(self.umax) - wide(other.umin),
            ),
            ty,
        )
    }

    fn times(self, other: Range, ty: Type) -> Range {
        let ([a, b], [c, d]) = ([self.min, self.max].map(wide), [other.min, other.max].map(wide));
        let products = [a * c, a * d, b * c, b * d];
        Range::wrapped(
            ty,
            products.into_iter().fold(i128::MAX, i128::min),
            products.into_iter().fold(i128::MIN, i128::max),
        )
    }

    /// The same numbers, cut or extended to `ty`. To be extended with zeros, they go through
    /// `wrapped` instead.
    fn truncated(self, ty: Type) -> Range {
        Range::wrapped(ty, self.min, self.max).meet(Range::wrapped(ty, self.umin, self.umax), ty)
    }

    /// The range of the integer `value`, given those of its operands.
    pub fn of(func: &Func, value: Value, range_of: impl Fn(Value) -> Range) -> Range {
        let (op, ty) = (func[value].op, func[value].ty);
        match (op, func.args(value)) {
            (Op::Const(bits), _) => Range::exactly(ty, bits),
            (Op::SymAddr(_) | Op::SlotAddr(_) | Op::ArgsAddr, _) => Range::NON_NIL,
            (Op::Compare(_) | Op::Not | Op::AtomicCompareSwap, _) => Range::BOOL,
            (Op::Select, &[_, yes, no]) => range_of(yes).join(range_of(no)),
            (Op::AddPtr, &[base, _])
                if func[base].op.is_constant() && func.as_const(base).is_none() =>
            {
                Range::NON_NIL
            }
            _ if ty == Type::Ptr || !op.is_pure() => Range::full(ty),
            (_, &[x]) => Range::unary(op, ty, range_of(x), func[x].ty),
            (_, &[x, y]) => Range::binary(op, ty, range_of(x), range_of(y)),
            _ => Range::full(ty),
        }
    }

    fn unary(op: Op, ty: Type, x: Range, from: Type) -> Range {
        match op {
            Op::Neg => Range::exactly(ty, 0).minus(x, ty),
            Op::Complement => Range::exactly(ty, -1).minus(x, ty),
            Op::SignExtend => Range::wrapped(ty, x.min, x.max),
            Op::ZeroExtend => Range::wrapped(ty, x.umin, x.umax),
            Op::Truncate => x.truncated(ty),
            Op::TrailingZeros if x.umin > 0 => Range::wrapped(ty, 0, bit_length(x.umax) - 1),
            Op::TrailingZeros => Range::wrapped(ty, 0, from.bits()),
            Op::BitLen => Range::wrapped(ty, bit_length(x.umin), bit_length(x.umax)),
            Op::PopCount => Range::wrapped(ty, 0, bit_length(x.umax)),
            _ => Range::full(ty),
        }
    }

    fn binary(op: Op, ty: Type, x: Range, y: Range) -> Range {
        // A shift by too much has no set value, so it is bounded only if the count is.
        let is_count = y.umax < ty.bits().into();
        match op {
            Op::Add => x.plus(y, ty),
            Op::Sub => x.minus(y, ty),
            Op::Mul => x.times(y, ty),
            Op::And => Range::wrapped(ty, 0, x.umax.min(y.umax)),
            Op::Or | Op::Xor => {
                let least = if matches!(op, Op::Or) { x.umin.max(y.umin) } else { 0 };
                Range::wrapped(ty, least, (1i128 << bit_length(x.umax | y.umax)) - 1)
            }
            Op::Shl if is_count && y.umax < 63 => {
                x.times(Range::wrapped(Type::I64, 1i64 << y.umin, 1i64 << y.umax), ty)
            }
            Op::ShrU if is_count => Range::wrapped(ty, x.umin >> y.umax, x.umax >> y.umin),
            Op::Shr if is_count => Range::wrapped(
                ty,
                (x.min >> y.umin).min(x.min >> y.umax),
                (x.max >> y.umin).max(x.max >> y.umax),
            ),
            Op::DivU => Range::wrapped(ty, x.umin / y.umax.max(1), x.umax / y.umin.max(1)),
            Op::RemU => Range::wrapped(ty, 0, x.umax.min(y.umax.saturating_sub(1))),
            Op::Div if y.min >= 0 => {
                Range::wrapped(ty, (x.min / y.min.max(1)).min(0), (x.max / y.min.max(1)).max(0))
            }
            Op::Rem => {
                let limit = (wide(y.min).abs().max(wide(y.max).abs()) - 1).max(0);
                Range::wrapped(ty, wide(x.min).clamp(-limit, 0), wide(x.max).clamp(0, limit))
            }
            _ => Range::full(ty),
        }
    }
}

pub(super) fn wide(number: impl Into<i128>) -> i128 {
    number.into()
}

fn bit_length(number: u64) -> u32 {
    64 - number.leading_zeros()
}
