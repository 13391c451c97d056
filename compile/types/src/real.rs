//! Real numbers for constant arithmetic: exact fractions while they stay small, and 512-bit floats
//! beyond.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};
use num_integer::Integer;
use num_traits::{One, Pow, Signed, ToPrimitive, Zero};

/// Fractions stay exact while their parts, written out, have fewer bits than this.
const EXACT_BITS: i64 = 4096;
/// The mantissa of any other number.
const PRECISION: u64 = 512;

/// `numerator / denominator * 2^exponent`, where both parts are odd and coprime, so equal numbers
/// are equal structs. Keeping the power of two apart makes binary fractions cheap, and huge
/// magnitudes small.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Real {
    numerator: BigInt,
    denominator: BigInt,
    exponent: i64,
}

impl Real {
    /// `numerator / denominator * 2^exponent`. The denominator must not be zero.
    pub fn new(mut numerator: BigInt, mut denominator: BigInt, exponent: i64) -> Self {
        let Some(above) = numerator.trailing_zeros() else {
            return Self { numerator, denominator: BigInt::one(), exponent: 0 };
        };
        let below = denominator.trailing_zeros().expect("the denominator is not zero");
        numerator >>= above;
        denominator >>= below;
        if !denominator.is_one() {
            let common = numerator.gcd(&denominator) * denominator.signum();
            numerator /= &common;
            denominator /= common;
        }
        Self { numerator, denominator, exponent: exponent + above as i64 - below as i64 }
    }

    /// The arguments that `new` rebuilds the number from.
    pub fn parts(&self) -> (&BigInt, &BigInt, i64) {
        (&self.numerator, &self.denominator, self.exponent)
    }

    pub fn from_integer(value: BigInt) -> Self {
        Self::new(value, BigInt::one(), 0)
    }

    /// `value` must be finite.
    pub fn from_f64(value: f64) -> Self {
        let (mantissa, exponent, sign) = num_traits::Float::integer_decode(value);
        Self::new(BigInt::from(mantissa as i64 * i64::from(sign)), BigInt::one(), exponent.into())
    }

    /// `mantissa * 10^exponent`.
    pub(crate) fn from_decimal(mantissa: BigInt, exponent: i64) -> Self {
        let fives = Self::power_of_five(exponent.unsigned_abs());
        let exact = match exponent < 0 {
            true => Self::new(mantissa, fives.numerator, exponent - fives.exponent),
            false => {
                Self::new(mantissa * fives.numerator, BigInt::one(), exponent + fives.exponent)
            }
        };
        exact.limited(true)
    }

    /// Exact for the exponents that fractions can hold, and otherwise far more precise than the
    /// result needs.
    fn power_of_five(power: u64) -> Self {
        if power <= EXACT_BITS as u64 {
            return Self::from_integer(BigInt::from(5).pow(power));
        }
        let root = Self::power_of_five(power / 2);
        let odd = if power % 2 == 1 { 5 } else { 1 };
        Self::new(&root.numerator * &root.numerator * odd, BigInt::one(), 2 * root.exponent)
            .rounded(2 * PRECISION)
    }

    pub fn sign(&self) -> Ordering {
        self.numerator.sign().cmp(&Sign::NoSign)
    }

    /// The base 2 logarithm of the absolute value, to within one.
    pub fn magnitude(&self) -> i64 {
        self.numerator.bits() as i64 - self.denominator.bits() as i64 + self.exponent
    }

    fn is_small(&self) -> bool {
        self.numerator.bits() as i64 + self.exponent.max(0) < EXACT_BITS
            && self.denominator.bits() as i64 - self.exponent.min(0) < EXACT_BITS
    }

    fn limited(self, operands_are_small: bool) -> Self {
        if operands_are_small && self.is_small() { self } else { self.rounded(PRECISION) }
    }

    /// The nearest multiple of `2^unit`, in those units. Ties go to even.
    fn in_units(&self, unit: i64) -> BigInt {
        if self.magnitude() < unit - 2 {
            return BigInt::zero();
        }
        let shift = self.exponent - unit;
        let (top, bottom) =
            (self.numerator.abs() << shift.max(0), &self.denominator << (-shift).max(0));
        let (quotient, remainder) = top.div_rem(&bottom);
        let up = match (remainder << 1u8).cmp(&bottom) {
            Ordering::Equal => quotient.is_odd(),
            order => order.is_gt(),
        };
        (quotient + u8::from(up)) * self.numerator.signum()
    }

    /// The `n` for which `2^(n-1) <= |self| < 2^n`.
    fn bit_length(&self) -> i64 {
        let shift = self.numerator.bits() as i64 - self.denominator.bits() as i64;
        let reaches = self.numerator.abs() << (-shift).max(0) >= &self.denominator << shift.max(0);
        self.magnitude() + i64::from(reaches)
    }

    fn rounded(&self, bits: u64) -> Self {
        let unit = self.bit_length() - bits as i64;
        Self::new(self.in_units(unit), BigInt::one(), unit)
    }

    /// Rounds to `bits` of mantissa with no unit below `2^least`. The result is exact in an `f64`,
    /// or infinite.
    fn to_binary(&self, bits: i64, least: i64) -> f64 {
        let unit = (self.bit_length() - bits).max(least);
        let mantissa =
            self.in_units(unit).to_i64().expect("the mantissa has at most 54 bits") as f64;
        let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
        let unit = unit.min(2000);
        mantissa * power(unit / 2) * power(unit - unit / 2)
    }

    /// The nearest `f64`: infinite on overflow, and never a negative zero.
    pub fn to_f64(&self) -> f64 {
        self.to_binary(53, -1074)
    }

    pub fn to_f32(&self) -> f32 {
        self.to_binary(24, -149) as f32
    }

    /// The number, if it is an integer of a manageable size.
    pub fn to_integer(&self) -> Option<BigInt> {
        let whole = self.denominator.is_one() && self.exponent >= 0;
        (whole && self.magnitude() < EXACT_BITS).then(|| &self.numerator << self.exponent)
    }

    pub fn negated(&self) -> Self {
        Self { numerator: -&self.numerator, ..self.clone() }
    }

    fn exact_sum(&self, other: &Self) -> Self {
        if self.numerator.is_zero() || other.numerator.is_zero() {
            return if self.numerator.is_zero() { other } else { self }.clone();
        }
        let gap = self.magnitude() - other.magnitude();
        if gap.abs() > 4 * EXACT_BITS {
            return if gap > 0 { self } else { other }.clone();
        }
        let exponent = self.exponent.min(other.exponent);
        let scaled =
            |a: &Self, b: &Self| (&a.numerator * &b.denominator) << (a.exponent - exponent);
        Self::new(
            scaled(self, other) + scaled(other, self),
            &self.denominator * &other.denominator,
            exponent,
        )
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.exact_sum(other).limited(self.is_small() && other.is_small())
    }

    pub fn times(&self, other: &Self) -> Self {
        let (numerator, denominator) =
            (&self.numerator * &other.numerator, &self.denominator * &other.denominator);
        Self::new(numerator, denominator, self.exponent + other.exponent)
            .limited(self.is_small() && other.is_small())
    }

    /// `other` must not be zero.
    pub fn over(&self, other: &Self) -> Self {
        let (numerator, denominator) =
            (&self.numerator * &other.denominator, &self.denominator * &other.numerator);
        Self::new(numerator, denominator, self.exponent - other.exponent)
            .limited(self.is_small() && other.is_small())
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        self.exact_sum(&other.negated()).sign()
    }
}

/// Six significant digits, or more where six would make a fraction look whole.
impl std::fmt::Display for Real {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (mut value, mut tens) = (self.to_f64(), 0);
        if value.is_infinite() || value == 0.0 && self.sign().is_ne() {
            tens = (self.magnitude() as f64 * std::f64::consts::LOG10_2) as i64;
            value = self.over(&Self::from_decimal(BigInt::one(), tens)).to_f64();
        }
        let short = general_format(&format!("{value:.5e}"), tens, 6);
        match tens == 0 && !short.contains('.') && self.to_integer().is_none() {
            true => f.write_str(&general_format(&format!("{value:e}"), 0, 21)),
            false => f.write_str(&short),
        }
    }
}

/// Rewrites Rust's `1.50e3`, times `10^tens`, as C's `%g` would print it.
fn general_format(scientific: &str, tens: i64, plain_digits: i64) -> String {
    let (mantissa, exponent) = scientific.split_once('e').expect("the number is finite");
    let exponent = exponent.parse::<i64>().expect("Rust prints a decimal exponent") + tens;
    if (-4..plain_digits).contains(&exponent) {
        return scientific.parse::<f64>().expect("Rust reads what it prints").to_string();
    }
    let mantissa = if mantissa.contains('.') {
        mantissa.trim_end_matches('0').trim_end_matches('.')
    } else {
        mantissa
    };
    format!("{mantissa}e{exponent:+03}")
}
