//! Exact constant values and their arithmetic.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::{Basic, Real};

/// The value of a constant. Once a constant has a type, its variant fits the type: an integer is
/// `Int` or `BigInt`, a float is `Float` and a complex number `Complex`, both rounded to the type.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Constant {
    /// The result of an error that has been reported.
    Unknown,
    Bool(bool),
    String(Arc<Vec<u8>>),
    Int(i64),
    /// An integer that does not fit in an `i64`.
    BigInt(Arc<BigInt>),
    Float(Arc<Real>),
    Complex(Arc<(Real, Real)>),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    /// Exact division.
    Div,
    /// Division of integers that rounds toward zero.
    IntDiv,
    Rem,
    And,
    Or,
    Xor,
    AndNot,
}

impl From<BigInt> for Constant {
    fn from(value: BigInt) -> Self {
        value.to_i64().map_or_else(|| Constant::BigInt(Arc::new(value)), Constant::Int)
    }
}

impl From<u64> for Constant {
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or_else(|_| BigInt::from(value).into(), Constant::Int)
    }
}

impl From<Real> for Constant {
    fn from(value: Real) -> Self {
        // Past the exponent range of gc's constants, a number overflows or becomes zero.
        match i32::try_from(value.magnitude()) {
            Ok(_) => Constant::Float(Arc::new(value)),
            Err(_) if value.magnitude() < 0 => Real::from_f64(0.0).into(),
            Err(_) => Constant::Unknown,
        }
    }
}

impl Constant {
    pub fn string(bytes: impl Into<Vec<u8>>) -> Self {
        Constant::String(Arc::new(bytes.into()))
    }

    pub fn complex(real: Real, imaginary: Real) -> Self {
        match [&real, &imaginary].iter().all(|part| i32::try_from(part.magnitude()).is_ok()) {
            true => Constant::Complex(Arc::new((real, imaginary))),
            false => Constant::Unknown,
        }
    }

    /// The value of a well-formed integer literal.
    pub fn parse_int(literal: &str) -> Self {
        let text = without_separators(literal);
        let (radix, digits) = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => (16, &text[2..]),
            [b'0', b'b' | b'B', ..] => (2, &text[2..]),
            [b'0', b'o' | b'O', ..] => (8, &text[2..]),
            [b'0', _, ..] => (8, &text[1..]),
            _ => (10, &text[..]),
        };
        let big = || {
            BigInt::parse_bytes(digits.as_bytes(), radix).map_or(Constant::Unknown, Constant::from)
        };
        i64::from_str_radix(digits, radix).map_or_else(|_| big(), Constant::Int)
    }

    /// The value of a well-formed floating-point literal, or of an imaginary one without its `i`.
    pub fn parse_float(literal: &str) -> Self {
        let text = without_separators(literal).to_ascii_lowercase();
        if text.starts_with("0b") || text.starts_with("0o") {
            return Self::parse_int(&text)
                .to_real()
                .map_or(Constant::Unknown, |real| real.into_owned().into());
        }
        let (radix, marker, text) =
            text.strip_prefix("0x").map_or((10, 'e', &*text), |rest| (16, 'p', rest));
        let (mantissa, exponent) = text.split_once(marker).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = BigInt::parse_bytes([whole, fraction].concat().as_bytes(), radix);
        let (Some(digits), Ok(exponent)) = (digits, exponent.parse::<i64>()) else {
            return Constant::Unknown;
        };
        let (exponent, places) = (exponent.clamp(-1 << 40, 1 << 40), fraction.len() as i64);
        match radix {
            16 => Real::new(digits, 1.into(), exponent - 4 * places).into(),
            _ => Real::from_decimal(digits, exponent - places).into(),
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match *self {
            Constant::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Constant::String(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Constant::Int(_) | Constant::BigInt(_))
    }

    /// The same number as `Int` or `BigInt`, if it is whole.
    pub fn to_integer(&self) -> Option<Constant> {
        if self.is_integer() {
            Some(self.clone())
        } else {
            self.to_real()?.to_integer().map(Constant::from)
        }
    }

    pub fn to_big_int(&self) -> Option<BigInt> {
        match self {
            &Constant::Int(value) => Some(value.into()),
            Constant::BigInt(value) => Some((**value).clone()),
            _ => self.to_real()?.to_integer(),
        }
    }

    /// The number, if it is whole and fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match *self {
            Constant::Int(value) => Some(value),
            _ => self.to_big_int()?.to_i64(),
        }
    }

    pub fn to_u64(&self) -> Option<u64> {
        match *self {
            Constant::Int(value) => value.try_into().ok(),
            _ => self.to_big_int()?.to_u64(),
        }
    }

    /// The two's complement bits of a constant of any integer type, sign-extended to 64.
    pub fn to_bits(&self) -> Option<u64> {
        self.to_i64().map(|value| value as u64).or_else(|| self.to_u64())
    }

    /// The number, if it has no imaginary part.
    pub fn to_real(&self) -> Option<Cow<'_, Real>> {
        match self {
            Constant::Int(_) | Constant::BigInt(_) => {
                Some(Cow::Owned(Real::from_integer(self.to_big_int()?)))
            }
            Constant::Float(value) => Some(Cow::Borrowed(value)),
            Constant::Complex(parts) if parts.1.sign().is_eq() => Some(Cow::Borrowed(&parts.0)),
            _ => None,
        }
    }

    /// The real and imaginary parts of any number.
    pub fn to_complex(&self) -> Option<(Real, Real)> {
        match self {
            Constant::Complex(parts) => Some((**parts).clone()),
            _ => Some((self.to_real()?.into_owned(), Real::from_f64(0.0))),
        }
    }

    pub fn to_f64(&self) -> Option<f64> {
        self.to_real().map(|real| real.to_f64())
    }

    pub fn to_f32(&self) -> Option<f32> {
        self.to_real().map(|real| real.to_f32())
    }

    /// How a real number compares with zero.
    pub fn sign(&self) -> Option<Ordering> {
        match self {
            Constant::Int(value) => Some(value.cmp(&0)),
            _ => self.to_real().map(|real| real.sign()),
        }
    }

    /// The number of bits in the absolute value of an integer.
    pub fn bit_length(&self) -> u64 {
        match self {
            Constant::Int(value) => (64 - value.unsigned_abs().leading_zeros()).into(),
            Constant::BigInt(value) => value.bits(),
            _ => 0,
        }
    }

    /// The value as a constant of the type `basic`, rounded if that is a float, or `None` if the
    /// type cannot hold it.
    pub fn represent(&self, basic: Basic) -> Option<Constant> {
        let round = |real: &Real| match basic {
            Basic::Float32 | Basic::Complex64 => {
                Some(real.to_f32().into()).filter(|x: &f64| x.is_finite()).map(Real::from_f64)
            }
            Basic::Float64 | Basic::Complex128 => {
                Some(real.to_f64()).filter(|x| x.is_finite()).map(Real::from_f64)
            }
            _ => Some(real.clone()),
        };
        match self {
            Constant::Unknown => Some(Constant::Unknown),
            Constant::Bool(_) => basic.is_boolean().then(|| self.clone()),
            Constant::String(_) => basic.is_string().then(|| self.clone()),
            _ if basic.is_integer() => self.to_integer().filter(|integer| integer.fits(basic)),
            _ if basic.is_float() => round(&*self.to_real()?).map(Constant::from),
            _ if basic.is_complex() => {
                let (real, imaginary) = self.to_complex()?;
                Some(Constant::complex(round(&real)?, round(&imaginary)?))
            }
            _ => None,
        }
    }

    fn fits(&self, basic: Basic) -> bool {
        let unused = 64 - 8 * basic.size() as u32;
        match *self {
            _ if basic.is_untyped() => true,
            Constant::Int(value) if basic.is_signed() => value << unused >> unused == value,
            _ => {
                basic.is_unsigned()
                    && self.to_u64().is_some_and(|value| value.leading_zeros() >= unused)
            }
        }
    }

    pub fn negated(&self) -> Constant {
        Constant::Int(0).apply(Arithmetic::Sub, self)
    }

    /// `self op other`. A divisor must not be zero. Operands that do not suit the operator give
    /// `Unknown`.
    pub fn apply(self, op: Arithmetic, other: &Constant) -> Constant {
        match (self, other) {
            (Constant::String(mut text), Constant::String(more)) if op == Arithmetic::Add => {
                // A long chain of `+` owns its left operand, and so takes linear time.
                Arc::make_mut(&mut text).extend_from_slice(more);
                Some(Constant::String(text))
            }
            (Constant::Bool(a), &Constant::Bool(b)) => {
                small_arithmetic(op, a.into(), b.into()).map(|result| Constant::Bool(result != 0))
            }
            (Constant::Int(a), &Constant::Int(b))
                if let Some(result) = small_arithmetic(op, a, b) =>
            {
                Some(Constant::Int(result))
            }
            (a, b) if a.is_integer() && b.is_integer() && op != Arithmetic::Div => {
                a.to_big_int().zip(b.to_big_int()).map(|(a, b)| big_arithmetic(op, a, b).into())
            }
            (a @ Constant::Complex(_), b) | (a, b @ Constant::Complex(_)) => {
                a.to_complex().zip(b.to_complex()).and_then(|(a, b)| complex_arithmetic(op, a, b))
            }
            (a, b) => a
                .to_real()
                .zip(b.to_real())
                .and_then(|(a, b)| real_arithmetic(op, &a, &b))
                .map(Constant::from),
        }
        .unwrap_or(Constant::Unknown)
    }

    pub fn shifted_left(&self, count: u64) -> Constant {
        match *self {
            Constant::Int(value) if self.bit_length() + count < 63 => Constant::Int(value << count),
            _ => self.to_big_int().map_or(Constant::Unknown, |value| (value << count).into()),
        }
    }

    pub fn shifted_right(&self, count: u64) -> Constant {
        match *self {
            Constant::Int(value) => Constant::Int(value >> count.min(63)),
            _ => self.to_big_int().map_or(Constant::Unknown, |value| (value >> count).into()),
        }
    }

    /// Orders two constants of like kinds. Unequal booleans and complex numbers get some order
    /// other than `Equal`.
    pub fn compare(&self, other: &Constant) -> Option<Ordering> {
        Some(match (self, other) {
            (Constant::Bool(a), Constant::Bool(b)) => a.cmp(b),
            (Constant::String(a), Constant::String(b)) => a.cmp(b),
            (Constant::Int(a), Constant::Int(b)) => a.cmp(b),
            _ => {
                let (a, b) = (self.to_complex()?, other.to_complex()?);
                a.0.compare(&b.0).then_with(|| a.1.compare(&b.1))
            }
        })
    }
}

fn without_separators(literal: &str) -> Cow<'_, str> {
    if literal.contains('_') { literal.replace('_', "").into() } else { literal.into() }
}

fn small_arithmetic(op: Arithmetic, a: i64, b: i64) -> Option<i64> {
    match op {
        Arithmetic::Add => a.checked_add(b),
        Arithmetic::Sub => a.checked_sub(b),
        Arithmetic::Mul => a.checked_mul(b),
        Arithmetic::Div => None,
        Arithmetic::IntDiv => a.checked_div(b),
        Arithmetic::Rem => a.checked_rem(b),
        Arithmetic::And => Some(a & b),
        Arithmetic::Or => Some(a | b),
        Arithmetic::Xor => Some(a ^ b),
        Arithmetic::AndNot => Some(a & !b),
    }
}

fn big_arithmetic(op: Arithmetic, a: BigInt, b: BigInt) -> BigInt {
    match op {
        Arithmetic::Add => a + b,
        Arithmetic::Sub => a - b,
        Arithmetic::Mul => a * b,
        Arithmetic::Div | Arithmetic::IntDiv => a / b,
        Arithmetic::Rem => a % b,
        Arithmetic::And => a & b,
        Arithmetic::Or => a | b,
        Arithmetic::Xor => a ^ b,
        Arithmetic::AndNot => a & !b,
    }
}

fn real_arithmetic(op: Arithmetic, a: &Real, b: &Real) -> Option<Real> {
    match op {
        Arithmetic::Add => Some(a.plus(b)),
        Arithmetic::Sub => Some(a.plus(&b.negated())),
        Arithmetic::Mul => Some(a.times(b)),
        Arithmetic::Div if b.sign().is_ne() => Some(a.over(b)),
        _ => None,
    }
}

fn complex_arithmetic(
    op: Arithmetic,
    (a, b): (Real, Real),
    (c, d): (Real, Real),
) -> Option<Constant> {
    let product =
        |d: &Real| (a.times(&c).plus(&b.times(d).negated()), b.times(&c).plus(&a.times(d)));
    let (real, imaginary) = match op {
        Arithmetic::Mul => product(&d),
        Arithmetic::Div => {
            let (norm, (real, imaginary)) = (c.times(&c).plus(&d.times(&d)), product(&d.negated()));
            (real_arithmetic(op, &real, &norm)?, real_arithmetic(op, &imaginary, &norm)?)
        }
        _ => (real_arithmetic(op, &a, &c)?, real_arithmetic(op, &b, &d)?),
    };
    Some(Constant::complex(real, imaginary))
}

/// The short form that messages use.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST: usize = 72;
        match self {
            Constant::Unknown => f.write_str("unknown"),
            Constant::Bool(value) => write!(f, "{value}"),
            Constant::String(bytes) => {
                match tuco_text::quote(&bytes[..bytes.len().min(8 * LONGEST)]) {
                    text if text.chars().count() <= LONGEST => f.write_str(&text),
                    text => write!(f, "{}...", text.chars().take(LONGEST - 3).collect::<String>()),
                }
            }
            Constant::Int(value) => write!(f, "{value}"),
            Constant::BigInt(value) => write!(f, "{value}"),
            Constant::Float(value) => write!(f, "{value}"),
            Constant::Complex(parts) => write!(f, "({} + {}i)", parts.0, parts.1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rust's own parser rounds correctly, so it is the oracle, from below the subnormals to beyond
    /// the largest value.
    #[test]
    fn decimal_literals_round_to_the_nearest_float() {
        let mut state = 0x9e37_79b9_7f4a_7c15_u64;
        for _ in 0..3000 {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            let range = if state & 1 << 40 == 0 { 700 } else { 120 };
            let literal = format!(
                "{}.{}e{}",
                state >> 61,
                state >> 8,
                (state >> 20) as i64 % range - range / 2
            );
            let value = Constant::parse_float(&literal);
            assert_eq!(
                (value.to_f64(), value.to_f32()),
                (literal.parse().ok(), literal.parse().ok()),
                "{literal}"
            );
        }
    }

    #[test]
    fn integers_fit_exactly_their_types_range() {
        let fits =
            |value: i128, basic| Constant::from(BigInt::from(value)).represent(basic).is_some();
        for &basic in Basic::ALL.iter().filter(|basic| basic.is_signed() || basic.is_unsigned()) {
            let count = 1i128 << (8 * basic.size());
            let least = if basic.is_signed() { -count / 2 } else { 0 };
            let edges = [least - 1, least, least + count - 1, least + count];
            assert_eq!(
                edges.map(|value| fits(value, basic)),
                [false, true, true, false],
                "{basic:?}"
            );
        }
    }

    #[test]
    fn messages_show_values_as_gc_does() {
        let shown = ["0.5", "1e21", "3.14159265", "1234567.5", "1e-7", "1e1000"]
            .map(|it| Constant::parse_float(it).to_string());
        assert_eq!(shown, ["0.5", "1e+21", "3.14159", "1.23457e+06", "1e-07", "1e+1000"]);
    }
}
