//! Evaluates operations on constants.

use tuco_ssa::{Cond, Func, Op, Type, Value};

/// The bits of `value`, if its operands are constants and its result is the same on every machine.
pub(super) fn fold(func: &Func, value: Value) -> Option<i64> {
    let (op, ty) = (func[value].op, func[value].ty);
    let (first, x, y) = match *func.args(value) {
        [x] => (x, func.as_const(x)?, 0),
        [x, y] => (x, func.as_const(x)?, func.as_const(y)?),
        _ => return None,
    };
    let from = func[first].ty;
    match op {
        Op::Bitcast => Some(x),
        Op::PtrCast | Op::AddPtr => {
            (ty != Type::Ptr || x == 0 && y == 0).then_some(x.wrapping_add(y))
        }
        Op::IntToFloat if ty == Type::F32 => Some((x as f32).to_bits().into()),
        Op::IntToFloat => float_bits(ty, x as f64),
        Op::UnsignedToFloat if ty == Type::F32 => Some((x as u64 as f32).to_bits().into()),
        Op::UnsignedToFloat => float_bits(ty, x as u64 as f64),
        _ if from.is_float() => fold_float(op, ty, float_value(from, x), float_value(from, y)),
        _ => fold_integer(op, from, x, y),
    }
}

pub(super) fn fold_integer(op: Op, ty: Type, x: i64, y: i64) -> Option<i64> {
    let (ux, uy, bits) = (ty.unsigned(x), ty.unsigned(y), ty.bits());
    let count = y as u32 % bits;
    Some(match op {
        Op::Add => x.wrapping_add(y),
        Op::Sub => x.wrapping_sub(y),
        Op::Mul => x.wrapping_mul(y),
        Op::Div if y != 0 => x.wrapping_div(y),
        Op::Rem if y != 0 => x.wrapping_rem(y),
        Op::DivU => ux.checked_div(uy)? as i64,
        Op::RemU => ux.checked_rem(uy)? as i64,
        Op::MulHigh => ((i128::from(x) * i128::from(y)) >> bits) as i64,
        Op::MulHighU => ((u128::from(ux) * u128::from(uy)) >> bits) as i64,
        Op::Neg => x.wrapping_neg(),
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Complement => !x,
        Op::Shl => x << count,
        Op::Shr => x >> count,
        Op::ShrU => (ux >> count) as i64,
        Op::RotateLeft => (ux << count | ux >> ((bits - count) % bits)) as i64,
        Op::Compare(cond) => cond.holds(x, y).into(),
        Op::Not => (x == 0).into(),
        Op::SignExtend | Op::Truncate => x,
        Op::ZeroExtend => ux as i64,
        Op::TrailingZeros => ux.trailing_zeros().min(bits).into(),
        Op::BitLen => (64 - ux.leading_zeros()).into(),
        Op::PopCount => ux.count_ones().into(),
        Op::ByteSwap => x.swap_bytes() >> (64 - bits),
        _ => return None,
    })
}

/// Rounding one of these results twice, to 64 bits and then to 32, is the same as rounding it once.
fn fold_float(op: Op, ty: Type, x: f64, y: f64) -> Option<i64> {
    match op {
        Op::Add => float_bits(ty, x + y),
        Op::Sub => float_bits(ty, x - y),
        Op::Mul => float_bits(ty, x * y),
        Op::Div => float_bits(ty, x / y),
        Op::Neg => float_bits(ty, -x),
        Op::Sqrt => float_bits(ty, x.sqrt()),
        Op::FloatToFloat => float_bits(ty, x),
        Op::FloatToInt => (x.abs() < (1u64 << (ty.bits() - 1)) as f64).then_some(x as i64),
        Op::Compare(Cond::Eq) => Some((x == y).into()),
        Op::Compare(Cond::Ne) => Some((x != y).into()),
        Op::Compare(Cond::Lt) => Some((x < y).into()),
        Op::Compare(Cond::Le) => Some((x <= y).into()),
        _ => None,
    }
}

pub(super) fn float_value(ty: Type, bits: i64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// `None` for a NaN, whose sign and payload are the machine's to choose.
fn float_bits(ty: Type, value: f64) -> Option<i64> {
    (!value.is_nan()).then(|| {
        if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
    })
}

/// The bits of `1 / x`, if `x` is a power of two far from the ends of the type's range.
pub(super) fn exact_reciprocal(ty: Type, bits: i64) -> Option<i64> {
    let x = float_value(ty, bits);
    (x.to_bits() << 12 == 0 && (1e-30..1e30).contains(&x.abs())).then(|| float_bits(ty, 1.0 / x))?
}
