//! Divides by constants with shifts and multiplications, after Granlund and Montgomery, "Division
//! by Invariant Integers using Multiplication" (1994).

use std::ops::RangeInclusive;

use tuco_ssa::{Cond, Op, Type, Value};

use super::Simplifier;

/// The first shift in `shifts`, with its multiplier, for which `x * multiplier >> shift` is
/// `x / divisor` for every `x` up to `max`. The divisor is not a power of two.
fn magic(divisor: u64, max: u64, mut shifts: RangeInclusive<u32>) -> Option<(u64, i64)> {
    shifts.find_map(|shift| {
        let multiplier = (1u128 << shift) / u128::from(divisor) + 1;
        let excess = multiplier * u128::from(divisor) - (1 << shift);
        (excess * u128::from(max) < 1 << shift)
            .then_some((u64::try_from(multiplier).ok()?, shift.into()))
    })
}

impl Simplifier<'_> {
    fn multiply(&mut self, op: Op, x: Value, multiplier: u64) -> Value {
        let multiplier = self.constant(Type::I64, multiplier as i64);
        self.make(op, Type::I64, &[x, multiplier])
    }

    /// `x / divisor`, unsigned, for a divisor that is neither zero nor a power of two.
    pub(super) fn divide_unsigned(&mut self, x: Value, divisor: u64) -> Value {
        let (ty, max) = (self.func[x].ty, self.range(x).umax);
        if divisor > max / 2 {
            let divisor = self.constant(ty, divisor as i64);
            let fits = self.make(Op::Compare(Cond::LeU), Type::BOOL, &[divisor, x]);
            return self.resize(Op::ZeroExtend, fits, ty);
        }
        let x = self.resize(Op::ZeroExtend, x, Type::I64);
        let least_shift = max.ilog2();
        let narrow = magic(divisor, max, least_shift..=63)
            .filter(|(multiplier, _)| multiplier.checked_mul(max).is_some());
        let quotient = if let Some((multiplier, shift)) = narrow {
            let product = self.multiply(Op::Mul, x, multiplier);
            self.shift(Op::ShrU, product, shift)
        } else if let Some((multiplier, shift)) = magic(divisor, max, 64..=64 + divisor.ilog2()) {
            let high = self.multiply(Op::MulHighU, x, multiplier);
            self.shift(Op::ShrU, high, shift - 64)
        } else if divisor.is_multiple_of(2) {
            let half = self.shift(Op::ShrU, x, 1);
            self.divide_unsigned(half, divisor / 2)
        } else {
            self.divide_by_wide_magic(x, divisor)
        };
        self.resize(Op::ZeroExtend, quotient, ty)
    }

    /// The multiplier needs 65 bits, so `x` is added for the top one, in a way that cannot
    /// overflow.
    fn divide_by_wide_magic(&mut self, x: Value, divisor: u64) -> Value {
        let multiplier = (1u128 << (65 + divisor.ilog2())) / u128::from(divisor) + 1;
        let high = self.multiply(Op::MulHighU, x, multiplier as u64);
        let rest = self.make(Op::Sub, Type::I64, &[x, high]);
        let half = self.shift(Op::ShrU, rest, 1);
        let average = self.make(Op::Add, Type::I64, &[half, high]);
        self.shift(Op::ShrU, average, divisor.ilog2().into())
    }

    /// `x / divisor`, signed, for a divisor other than -1, 0 and 1.
    pub(super) fn divide_signed(&mut self, x: Value, divisor: i64) -> Value {
        let (ty, size) = (self.func[x].ty, divisor.unsigned_abs());
        let bits = i64::from(ty.bits());
        let sign = self.shift(Op::Shr, x, bits - 1);
        let quotient = if size.is_power_of_two() {
            let bias = self.shift(Op::ShrU, sign, bits - i64::from(size.ilog2()));
            let biased = self.make(Op::Add, ty, &[x, bias]);
            self.shift(Op::Shr, biased, size.ilog2().into())
        } else {
            let floor = self.signed_magic_product(x, size);
            self.make(Op::Sub, ty, &[floor, sign])
        };
        if divisor < 0 { self.make(Op::Neg, ty, &[quotient]) } else { quotient }
    }

    /// The quotient, less one if `x` is negative.
    fn signed_magic_product(&mut self, x: Value, divisor: u64) -> Value {
        let ty = self.func[x].ty;
        let shifts = ty.bits()..=ty.bits() + divisor.ilog2();
        let (multiplier, shift) =
            magic(divisor, 1 << (ty.bits() - 1), shifts).expect("the last shift always works");
        if ty.bits() < 64 {
            let wide = self.resize(Op::SignExtend, x, Type::I64);
            let product = self.multiply(Op::Mul, wide, multiplier);
            let floor = self.shift(Op::Shr, product, shift);
            return self.resize(Op::SignExtend, floor, ty);
        }
        let mut high = self.multiply(Op::MulHigh, x, multiplier);
        if (multiplier as i64) < 0 {
            high = self.make(Op::Add, ty, &[high, x]);
        }
        self.shift(Op::Shr, high, shift - 64)
    }
}
