//! What each pure operation computes. It shares no code with the optimizer or the back end.
//!
//! Integers are held zero-extended, and floats as their bits.

use tuco_ssa::{Cond, Op, Rounding, Type};

/// The result has type `ty`, but may have rubbish above it. The first operand has type `from`.
pub(crate) fn compute(op: Op, ty: Type, from: Type, args: &[u64]) -> u64 {
    let ux = args[0];
    let uy = args.get(1).copied().unwrap_or(0);
    let x = i128::from(from.wrap(ux as i64));
    let y = i128::from(from.wrap(uy as i64));
    let bits = from.bits();
    let exact = match op {
        Op::Copy | Op::PtrCast | Op::Bitcast | Op::Truncate | Op::ZeroExtend => return ux,
        Op::Select => return args[2 - ux as usize],
        Op::IntToFloat if ty == Type::F32 => return (x as f32).to_bits().into(),
        Op::IntToFloat => return (x as f64).to_bits(),
        _ if from.is_float() => return compute_float(op, ty, from, args),
        Op::Add | Op::AddPtr => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Div => x / y,
        Op::Rem => x % y,
        Op::DivU => (ux / uy).into(),
        Op::RemU => (ux % uy).into(),
        Op::MulHigh => (x * y) >> bits,
        Op::MulHighU => ((u128::from(ux) * u128::from(uy)) >> bits) as i128,
        Op::Neg => -x,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Complement => !x,
        Op::Not => 1 - x,
        // The result is unspecified, so it must not be zero by luck.
        Op::Shl | Op::Shr | Op::ShrU if uy >= bits.into() => 0x5a5a_5a5a_5a5a_5ad5,
        Op::Shl => x << uy,
        Op::Shr => x >> uy,
        Op::ShrU => (ux >> uy).into(),
        Op::RotateLeft => (0..uy % u64::from(bits)).fold(x, |x, _| x << 1 | x >> (bits - 1) & 1),
        Op::ByteSwap => (0..bits / 8).fold(0, |swapped, byte| swapped << 8 | x >> (8 * byte) & 255),
        Op::SignExtend => x,
        Op::TrailingZeros => (0..bits).take_while(|bit| ux >> bit & 1 == 0).count() as i128,
        Op::BitLen => (0..bits).take_while(|bit| ux >> bit != 0).count() as i128,
        Op::PopCount => ux.count_ones().into(),
        Op::Compare(Cond::LtU) => (ux < uy).into(),
        Op::Compare(Cond::LeU) => (ux <= uy).into(),
        Op::Compare(cond) => compare(cond, x, y).into(),
        _ => panic!("cannot run {op:?}"),
    };
    exact as u64
}

fn compare<T: PartialOrd>(cond: Cond, x: T, y: T) -> bool {
    match cond {
        Cond::Eq => x == y,
        Cond::Ne => x != y,
        Cond::Lt | Cond::LtU => x < y,
        Cond::Le | Cond::LeU => x <= y,
    }
}

/// Rounding twice, from 64 bits to 32, changes nothing for any of these but `Fma`.
fn compute_float(op: Op, ty: Type, from: Type, args: &[u64]) -> u64 {
    let read = |bits: u64| {
        if from == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    };
    let [x, y, z] = [0, 1, 2].map(|nth| args.get(nth).copied().map_or(0.0, read));

    let result = match op {
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Div => x / y,
        Op::FloatToFloat => x,
        Op::Sqrt => x.sqrt(),
        Op::Round(Rounding::Even) => x.round_ties_even(),
        Op::Round(Rounding::Down) => x.floor(),
        Op::Round(Rounding::Up) => x.ceil(),
        Op::Round(Rounding::TowardZero) => x.trunc(),
        Op::Fma if ty == Type::F32 => (x as f32).mul_add(y as f32, z as f32).into(),
        Op::Fma => x.mul_add(y, z),
        Op::Neg => return args[0] ^ 1 << (ty.bits() - 1),
        Op::Compare(cond) => return compare(cond, x, y).into(),
        Op::FloatToInt if x.abs() < 2f64.powi(ty.bits() as i32 - 1) => return x as i64 as u64,
        Op::FloatToInt => return 1 << (ty.bits() - 1),
        _ => panic!("cannot run {op:?}"),
    };

    // The payload of a NaN depends on the order of operands, which an optimizer may change.
    let result = if result.is_nan() { f64::NAN } else { result };
    if ty == Type::F32 { (result as f32).to_bits().into() } else { result.to_bits() }
}

/// The two results of an operation on double words.
pub(crate) fn compute_wide(op: Op, args: &[u64]) -> [u64; 2] {
    let [x, y, z] = [0, 1, 2].map(|nth| args.get(nth).map_or(0, |&bits| u128::from(bits)));
    let results = match op {
        Op::MulWide => [(x * y) >> 64, x * y],
        Op::DivWide => [(x << 64 | y) / z, (x << 64 | y) % z],
        Op::AddCarry => [x + y + z, (x + y + z) >> 64],
        Op::SubBorrow => [x.wrapping_sub(y + z), (x < y + z).into()],
        _ => panic!("cannot run {op:?}"),
    };
    results.map(|bits| bits as u64)
}
