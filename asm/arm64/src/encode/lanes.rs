//! The fields that hold vectors with their shapes, lists of them, and single lanes.

use super::{Context, Encoded, FULL, Refusal};
use crate::{Operand, Shape};

const MISMATCH: Refusal = Refusal::Invalid("operand mismatch");

/// A number is multiplied by its *places*, which may put it in two fields.
#[derive(Clone, Copy)]
pub(super) enum LaneField {
    Whole(u32),
    /// Its lanes are twice as wide as the form's.
    Widened(u32),
    /// The register goes at bit `shift`. A lane of 64 bits may have to set [`FULL`].
    Element {
        shift: u32,
        sets_length: bool,
    },
    /// The source of a move between lanes.
    SecondElement,
    TransferredElement,
    /// Of so many registers, or else of a number that the field tells.
    List(Option<u8>),
    /// The table of `VTBL`.
    Lookup,
}

impl LaneField {
    pub fn encode(self, operand: Operand, context: Context) -> Encoded {
        use LaneField::*;
        match (self, operand) {
            (Whole(places), Operand::Vector(number, shape)) => {
                if Some(shape) == context.shape {
                    Ok(u32::from(number) * places)
                } else {
                    Err(MISMATCH)
                }
            }
            (Widened(places), Operand::Vector(number, shape)) => {
                let wanted = context.shape.map(|narrow| Shape::full(2 << narrow.lane()));
                if Some(shape) == wanted { Ok(u32::from(number) * places) } else { Err(MISMATCH) }
            }
            (_, Operand::Element { number, lane, index }) => {
                self.element(number.into(), lane.into(), index.into(), context)
            }

            (List(None), Operand::List { first, count, .. }) => {
                const BY_COUNT: [u32; 4] = [0x7, 0xa, 0x6, 0x2];
                Ok(BY_COUNT[usize::from(count) - 1] << 12 | u32::from(first))
            }
            (List(Some(wanted)), Operand::List { first, count, .. }) if count == wanted => {
                Ok(first.into())
            }
            (List(_), Operand::List { .. }) => Err(Refusal::Invalid("wrong number of registers")),
            (Lookup, Operand::List { first, count, .. }) => {
                Ok(u32::from(count - 1) << 13 | u32::from(first) << 5)
            }
            _ => Err(Refusal::Mismatch),
        }
    }

    fn element(self, number: u32, lane: u32, index: u32, context: Context) -> Encoded {
        const DOUBLEWORD: u32 = 3;
        let byte = index << lane;
        if byte >= 16 {
            return Err(Refusal::Invalid("register element index out of range"));
        }
        let has_other_lane = |&operand: &Operand| match operand {
            Operand::Element { lane: other, .. } => u32::from(other) != lane,
            Operand::Vector(_, shape) => shape.lane() != lane,
            _ => false,
        };
        if context.inst.operands().iter().any(has_other_lane) {
            return Err(MISMATCH);
        }

        match self {
            // The lowest bit that is set tells the lane's size.
            Self::Element { shift, sets_length } => {
                let length = if sets_length && lane == DOUBLEWORD { FULL } else { 0 };
                Ok(length | (byte << 1 | 1 << lane) << 16 | number << shift)
            }
            Self::SecondElement => Ok(byte << 11 | number << 5),
            Self::TransferredElement => {
                let size = lane.min(2) << 14 | u32::from(lane == DOUBLEWORD) << 10;
                Ok(((byte >> 3) * FULL) | size | (byte & 7) << 10 | number)
            }
            _ => Err(Refusal::Mismatch),
        }
    }
}
