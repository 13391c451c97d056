//! The rewrite rules, in the notation of `pattern`.
//!
//! When a table is consulted the operands are simplified, not all of them are constants, and a
//! constant operand of a commutative operation is the second. Whatever ranges can decide, such as
//! `x * 0` or `x < x`, needs no rule.

use tuco_ssa::Cond::*;
use tuco_ssa::Type::I64;
use tuco_ssa::{Op, Type, Value};

use super::Simplifier;
use super::fold::{exact_reciprocal, float_value};

fn is_power_of_two(ty: Type, constant: i64) -> bool {
    ty.unsigned(constant).is_power_of_two()
}

fn log2(constant: i64) -> i64 {
    constant.trailing_zeros().into()
}

/// Whether each is a shift count below the width of `ty`.
fn are_counts<const N: usize>(ty: Type, counts: [i64; N]) -> bool {
    counts.iter().all(|count| (0..ty.bits().into()).contains(count))
}

/// Whether shifts by `left` and by `right` make a rotation.
fn are_halves(ty: Type, left: i64, right: i64) -> bool {
    are_counts(ty, [left, right]) && left + right == ty.bits().into()
}

/// Whether `mask` keeps every bit that a number up to `max` can have.
fn keeps_all(mask: i64, max: u64) -> bool {
    (mask as u64).trailing_ones() >= 64 - max.leading_zeros()
}

rules! {
    fn integer(s, value, ty), INTEGER;
    Op::Add => {
        add_zero(x, [0]) => x;
        add_constants((Add x [c]), [d]) => (Add x [c.wrapping_add(d)]);
        add_to_constant_minus((Sub [c] x), [d]) => (Sub [c.wrapping_add(d)] x);
        add_negation(x, (Neg y)) => (Sub x y);
        add_back((Sub x y), z) if y == z => x;
        add_back_first(z, (Sub x y)) if y == z => x;
    }
    Op::Sub => {
        sub_self(x, y) if x == y => [0];
        sub_constant(x, [c]) => (Add x [c.wrapping_neg()]);
        sub_from_zero([0], x) => (Neg x);
        sub_negation(x, (Neg y)) => (Add x y);
        sub_first_addend((Add x y), z) if x == z => y;
        sub_second_addend((Add x y), z) if y == z => x;
        sub_own_sum(x, (Add y z)) if x == y => (Neg z);
        sub_own_difference(x, (Sub y z)) if x == y => z;
        sub_common_addend((Add x y), (Add z w)) if x == z => (Sub y w);
    }
    Op::Neg => {
        neg_neg((Neg x)) => x;
        neg_sub((Sub x y)) => (Sub y x);
    }
    Op::Mul => {
        mul_minus_one(x, [-1]) => (Neg x);
        mul_power_of_two(x, [c]) if is_power_of_two(ty, c) => (Shl x [log2(c); I64]);
        mul_constants((Mul x [c]), [d]) => (Mul x [c.wrapping_mul(d)]);
    }
    Op::Div => {
        div_one(x, [1]) => x;
        div_minus_one(x, [-1]) => (Neg x);
        div_naturals(x, y) if s.is_natural(x) && s.is_natural(y) => (DivU x y);
        div_constant(x, [c]) if c != 0 && c != 1 && c != -1 => { s.divide_signed(x, c) };
    }
    Op::DivU => {
        divu_power_of_two(x, [c]) if is_power_of_two(ty, c) => (ShrU x [log2(c); I64]);
        divu_constant(x, [c]) if c != 0 && !is_power_of_two(ty, c) => { s.divide_unsigned(x, ty.unsigned(c)) };
    }
    Op::Rem => {
        rem_naturals(x, y) if s.is_natural(x) && s.is_natural(y) => (RemU x y);
        rem_of_quotient(x, y) if s.earlier(Op::Div, x, y).is_some() => (Sub x (Mul (Div x y) y));
        rem_constant(x, [c]) if c != 0 => (Sub x (Mul (Div x [c]) [c]));
    }
    Op::RemU => {
        remu_power_of_two(x, [c]) if is_power_of_two(ty, c) => (And x [c.wrapping_sub(1)]);
        remu_of_quotient(x, y) if s.earlier(Op::DivU, x, y).is_some() => (Sub x (Mul (DivU x y) y));
        remu_constant(x, [c]) if c != 0 => (Sub x (Mul (DivU x [c]) [c]));
    }
    Op::And => {
        and_self(x, y) if x == y => x;
        and_needless(x, [c]) if keeps_all(c, s.range(x).umax) => x;
        and_constants((And x [c]), [d]) => (And x [c & d]);
    }
    Op::Or => {
        or_self(x, y) if x == y => x;
        or_zero(x, [0]) => x;
        or_constants((Or x [c]), [d]) => (Or x [c | d]);
        or_rotate((Shl x [c]), (ShrU y [d])) if x == y && are_halves(ty, c, d) => (RotateLeft x [c; I64]);
        or_rotate_right((ShrU y [d]), (Shl x [c])) if x == y && are_halves(ty, c, d) => (RotateLeft x [c; I64]);
        or_rotate_by(x, y) if s.rotation(x, y).is_some() => { s.make(Op::RotateLeft, ty, &s.rotation(x, y)?) };
    }
    Op::Xor => {
        xor_self(x, y) if x == y => [0];
        xor_zero(x, [0]) => x;
        xor_ones(x, [-1]) => (Complement x);
        xor_constants((Xor x [c]), [d]) => (Xor x [c ^ d]);
        xor_rotate((Shl x [c]), (ShrU y [d])) if x == y && are_halves(ty, c, d) => (RotateLeft x [c; I64]);
        xor_rotate_right((ShrU y [d]), (Shl x [c])) if x == y && are_halves(ty, c, d) => (RotateLeft x [c; I64]);
    }
    Op::Complement => {
        complement_twice((Complement x)) => x;
    }
    Op::Shl => {
        shl_zero(x, [0]) => x;
        shl_twice((Shl x [c]), [d]) if are_counts(ty, [c, d, c.wrapping_add(d)]) => (Shl x [c + d; I64]);
        shl_back((ShrU x [c]), [d]) if c == d && are_counts(ty, [c]) => (And x [-1 << c]);
        shl_back_signed((Shr x [c]), [d]) if c == d && are_counts(ty, [c]) => (And x [-1 << c]);
    }
    Op::Shr => {
        shr_zero(x, [0]) => x;
        shr_natural(x, count) if s.is_natural(x) => (ShrU x count);
        shr_twice((Shr x [c]), [d]) if are_counts(ty, [c, d]) => (Shr x [(c + d).min(i64::from(ty.bits()) - 1); I64]);
    }
    Op::ShrU => {
        shru_zero(x, [0]) => x;
        shru_twice((ShrU x [c]), [d]) if are_counts(ty, [c, d, c.wrapping_add(d)]) => (ShrU x [c + d; I64]);
        shru_sign((Shr x [c]), [d]) if are_counts(ty, [c]) && are_halves(ty, d, 1) => (ShrU x [d; I64]);
    }
    Op::RotateLeft => {
        rotate_whole(x, [c]) if c % i64::from(ty.bits()) == 0 => x;
    }
    Op::ByteSwap => {
        swap_twice((ByteSwap x)) => x;
    }
    Op::AddPtr => {
        offset_zero(p, [0]) => p;
        offset_constants((AddPtr p [c]), [d]) if s.func[p].ty == ty => (AddPtr p [c.wrapping_add(d); I64]);
    }
    Op::PtrCast => {
        cast_to_same(x) if s.func[x].ty == ty => x;
        cast_back((PtrCast p)) if s.is_current_cast(s.func.arg(value, 0), ty) => p;
        cast_sum((Add x offset)) if ty == Type::Ptr && s.is_current_cast(x, ty) => (AddPtr {s.func.arg(x, 0)} offset);
    }
    Op::SignExtend => {
        sign_extend_twice((SignExtend x)) => (SignExtend x);
        sign_extend_back((Truncate x)) if s.fits_signed(x, s.operand_type(value)) => { s.resize(Op::SignExtend, x, ty) };
        sign_extend_natural(x) if s.is_natural(x) => (ZeroExtend x);
    }
    Op::ZeroExtend => {
        zero_extend_twice((ZeroExtend x)) => (ZeroExtend x);
        zero_extend_back((Truncate x)) if s.fits_unsigned(x, s.operand_type(value)) => { s.resize(Op::ZeroExtend, x, ty) };
    }
    Op::Truncate => {
        truncate_twice((Truncate x)) => (Truncate x);
        truncate_zero_extended((ZeroExtend x)) => { s.resize(Op::ZeroExtend, x, ty) };
        truncate_sign_extended((SignExtend x)) => { s.resize(Op::SignExtend, x, ty) };
        truncate_masked((And x [c])) if ty.wrap(c) == -1 => (Truncate x);
    }
    Op::Bitcast => {
        bitcast_back((Bitcast x)) if s.func[x].ty == ty => x;
    }
    Op::Not => {
        not_not((Not x)) => x;
        not_compare((Compare{c} x y)) if !s.func[x].ty.is_float() => (Compare{c.negated_and_swapped()} y x);
    }
    Op::Select => {
        select_same(_, x, y) if x == y => x;
        select_true(c, x, _) if s.facts.truth(s.func, c) == Some(true) => x;
        select_false(c, _, y) if s.facts.truth(s.func, c) == Some(false) => y;
        select_not((Not c), x, y) => (Select c y x);
        select_one_zero(c, [1], [0]) if ty != Type::Ptr => { s.resize(Op::ZeroExtend, c, ty) };
        select_zero_one(c, [0], [1]) if ty != Type::Ptr => { s.negation(c, ty) };
        select_and(c, x, [0]) if s.is_boolean(x) => (And c x);
        select_or(c, [1], y) if s.is_boolean(y) => (Or c y);
    }
}

rules! {
    /// For comparisons of integers and pointers.
    fn comparison(s, value, ty), COMPARISON;
    Op::Compare(cond @ (Eq | Ne)) => {
        equal_boolean(x, [c @ (0 | 1)]) if s.is_test(x) && (c == 1) == (cond == Eq) => x;
        unequal_boolean(x, [c @ (0 | 1)]) if s.is_test(x) && (c == 1) != (cond == Eq) => (Not x);
        equal_sum((Add x [c]), [d]) => (Compare{cond} x [d.wrapping_sub(c); s.func[x].ty]);
        equal_difference((Sub x y), [0]) => (Compare{cond} x y);
        equal_xor((Xor x y), [0]) => (Compare{cond} x y);
        equal_extended((ZeroExtend x), [c]) if s.func[x].ty.unsigned(c) == c as u64 => (Compare{cond} x [c; s.func[x].ty]);
        equal_both_extended((ZeroExtend x), (ZeroExtend y)) if s.func[x].ty == s.func[y].ty => (Compare{cond} x y);
        equal_types((SymAddr{a}), (SymAddr{b})) if s.are_distinct_types(a, b) => [i64::from(cond == Ne)];
    }
    Op::Compare(LtU) => {
        above_zero([0], x) => (Compare{Ne} x [0; s.func[x].ty]);
        below_one(x, [1]) => (Compare{Eq} x [0; s.func[x].ty]);
    }
    Op::Compare(LeU) => {
        at_most_zero(x, [0]) => (Compare{Eq} x [0; s.func[x].ty]);
        at_least_one([1], x) => (Compare{Ne} x [0; s.func[x].ty]);
    }
}

rules! {
    /// Each gives exactly the same bits, for zeros of either sign, infinities and NaNs too.
    fn float(s, value, ty), FLOAT;
    Op::Mul => {
        float_double(x, [c]) if float_value(ty, c) == 2.0 => (Add x x);
    }
    Op::Div => {
        float_reciprocal(x, [c]) if exact_reciprocal(ty, c).is_some() => (Mul x [exact_reciprocal(ty, c)?]);
    }
    Op::Neg => {
        float_neg_neg((Neg x)) => x;
    }
    Op::Bitcast => {
        // Taking a float's bits rounds it, so it must stay out of a fused multiplication.
        float_bitcast_back((Bitcast x)) => {if s.options.has_fma { s.make(Op::FloatToFloat, ty, &[x]) } else { x }};
    }
}
