//! The fields that hold integers.

use std::ops::Range;

use super::{Context, Encoded, Refusal};
use crate::{Shape, constant};

#[derive(Clone, Copy)]
pub(super) enum NumberField {
    Unsigned {
        bits: u32,
        shift: u32,
    },
    Addend,
    Mask,
    InvertedMask,
    Halfword,

    // Shifts and bit fields are all a rotation, in `immr`, and a top bit, in `imms`.
    Left,
    Right,
    /// One of the two, by where it lies.
    BitNumber(u32),
    InsertedAt,
    InsertedWidth,
    ExtractedWidth,
    TestedBit,

    /// op1, CRn, CRm and op2, each in its place already.
    SystemOperation,
    RangeOperation,
    Byte,
    /// Of a byte in a vector.
    ByteIndex,
    LanesLeft,
    LanesRight,
}

const IMMR: u32 = 16;
const IMMS: u32 = 10;

impl NumberField {
    pub fn encode(self, value: i64, context: Context) -> Encoded {
        use NumberField::*;
        let within = |range: Range<u32>| {
            let number = u32::try_from(value).ok().filter(|number| range.contains(number));
            number.ok_or(Refusal::Invalid("immediate out of range"))
        };
        let width = context.width();
        let rotation = context.bits >> IMMR & 0x3f;
        let lane_bits = 8 << context.shape.map_or(0, Shape::lane);
        // An instruction of 32 bits takes only those from its constant.
        let cut = value as u64 & u64::MAX >> (64 - width);

        Ok(match self {
            Unsigned { bits, shift } => within(0..1 << bits)? << shift,
            Addend => constant::addend(cut).ok_or(Refusal::WideConstant)?,
            Mask => constant::mask(cut, context.is_wide()).ok_or(Refusal::WideConstant)?,
            InvertedMask => constant::mask(!cut, context.is_wide()).ok_or(Refusal::WideConstant)?,
            // A zero would not say which halfword it is.
            Halfword => constant::halfword(cut)
                .filter(|_| value != 0 && value as u64 == cut)
                .ok_or(Refusal::Invalid("the constant must be one halfword that is not zero"))?,

            Left => {
                let amount = within(0..width)?;
                ((width - amount) % width) << IMMR | (width - 1 - amount) << IMMS
            }
            Right => within(0..width)? << IMMR | (width - 1) << IMMS,
            BitNumber(shift) => within(0..width)? << shift,
            InsertedAt => ((width - within(0..width)?) % width) << IMMR,
            InsertedWidth => (within(1..width + 1)? - 1) << IMMS,
            ExtractedWidth => (rotation + within(1..width - rotation + 1)? - 1) << IMMS,
            TestedBit => scatter(within(0..64)?, &[(5, 19), (1, 31)]),

            SystemOperation if value & !0x7_ffe0 == 0 => value as u32,
            SystemOperation => return Err(Refusal::Invalid("illegal SYS argument")),
            RangeOperation => scatter(within(0..64)?, &[(3, 0), (2, 12), (1, 15)]),
            Byte => scatter(within(0..256)?, &[(5, 5), (3, 16)]),
            ByteIndex => within(0..if context.shape == Some(Shape::B16) { 16 } else { 8 })? << 11,
            LanesLeft => (lane_bits + within(0..lane_bits)?) << 16,
            LanesRight => (2 * lane_bits - within(1..lane_bits + 1)?) << 16,
        })
    }
}

/// Deals out a number, from its lowest bits on, to fields of a width and a place each.
fn scatter(mut number: u32, fields: &[(u32, u32)]) -> u32 {
    let mut word = 0;
    for &(width, place) in fields {
        word |= (number & ((1 << width) - 1)) << place;
        number >>= width;
    }
    word
}
