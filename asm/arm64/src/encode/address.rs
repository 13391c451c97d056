//! The fields that hold addresses.

use super::register::{UNPREDICTABLE, transfers};
use super::{Context, Encoded, Refusal};
use crate::{Bank, Extension, Mem, Mnemonic, Operand, Reg, Suffix};

const IS_FLOAT: u32 = 1 << 26;
const IS_SCALED: u32 = 1 << 24;
const OUT_OF_RANGE: Refusal = Refusal::Invalid("offset out of range");

#[derive(Clone, Copy)]
pub(super) enum AddressField {
    /// Of one register.
    Single,
    /// Of a pair.
    Double,
    /// Of a list of vectors, or of an element.
    Structures,
    /// Nothing but a register.
    Base,
}

/// Whether a load or store of registers moves two.
pub(crate) fn is_pair(word: u32) -> bool {
    word >> 28 & 1 == 0
}

/// The logarithm of the bytes that a load or store moves, for each register.
pub(crate) fn log_size(word: u32) -> u32 {
    const IS_QUADWORD: u32 = IS_FLOAT | 1 << 23;
    let top = word >> 30;
    match is_pair(word) {
        true if word & IS_FLOAT != 0 => 2 + top,
        true => 2 + top / 2,
        false if word & IS_QUADWORD == IS_QUADWORD => 4,
        false => top,
    }
}

impl AddressField {
    #[inline]
    pub fn encode(self, mem: Mem, context: Context) -> Encoded {
        let suffix = context.inst.suffix;
        if !mem.base.is_base() || mem.has_index() && mem.offset != 0 {
            let is_global = mem.sym.is_some() && !mem.has_index() && suffix == Suffix::None;
            let is_far = is_global && matches!(self, Self::Single | Self::Double);
            return Err(if is_far { Refusal::FarAddress } else { Refusal::Mismatch });
        }
        if suffix != Suffix::None && transfers(context.inst, mem.base) {
            return Err(UNPREDICTABLE);
        }

        let rest = match self {
            Self::Single if mem.has_index() && suffix == Suffix::None => indexed(mem, context)?,
            Self::Structures => structures(mem, context)?,
            _ if mem.has_index() => return Err(Refusal::Mismatch),
            Self::Single => single(mem.offset, context)?,
            Self::Double => double(mem.offset, context)?,
            Self::Base if mem.offset == 0 => 0,
            Self::Base => return Err(Refusal::Mismatch),
        };
        Ok(rest | u32::from(mem.base.number()) << 5)
    }
}

/// `offset` in units of `1 << log_size`, if it is a whole number of them.
fn scaled(offset: i32, log_size: u32) -> Option<i32> {
    (offset.trailing_zeros() >= log_size).then_some(offset >> log_size)
}

fn single(offset: i32, context: Context) -> Encoded {
    let unscaled = (-256..256).contains(&offset).then_some((offset as u32 & 0x1ff) << 12);
    match (context.inst.suffix, scaled(offset, log_size(context.bits))) {
        (Suffix::None, Some(units @ 0..4096)) => Ok(IS_SCALED | (units as u32) << 10),
        (Suffix::None, _) => unscaled.ok_or(Refusal::FarAddress),
        _ if context.inst.op == Mnemonic::PRFM => Err(Refusal::Mismatch),
        (Suffix::After, _) => Ok(unscaled.ok_or(OUT_OF_RANGE)? | 1 << 10),
        (Suffix::Before, _) => Ok(unscaled.ok_or(OUT_OF_RANGE)? | 3 << 10),
    }
}

fn index_number(mem: Mem) -> Encoded {
    match mem.index.bank() {
        Bank::General => Ok(u32::from(mem.index.number()) << 16),
        _ => Err(Refusal::Mismatch),
    }
}

fn indexed(mem: Mem, context: Context) -> Encoded {
    use Extension::*;
    const HAS_INDEX: u32 = 1 << 21 | 1 << 11;
    if !matches!(mem.extension, UXTW | UXTX | SXTW | SXTX) {
        return Err(Refusal::Invalid("an index has 32 or 64 bits"));
    }
    let is_shifted = mem.shift != 0;
    if is_shifted && u32::from(mem.shift) != log_size(context.bits) {
        return Err(Refusal::Invalid("invalid index shift amount"));
    }
    Ok(HAS_INDEX | index_number(mem)? | (mem.extension as u32) << 13 | u32::from(is_shifted) << 12)
}

fn double(offset: i32, context: Context) -> Encoded {
    const WRITES_BACK: u32 = 1 << 23;
    let units = scaled(offset, log_size(context.bits)).filter(|units| (-64..64).contains(units));
    let field = units.map(|units| (units as u32 & 0x7f) << 15);
    match context.inst.suffix {
        Suffix::None => Ok(field.ok_or(Refusal::FarAddress)? | IS_SCALED),
        Suffix::Before => Ok(field.ok_or(OUT_OF_RANGE)? | IS_SCALED | WRITES_BACK),
        Suffix::After => Ok(field.ok_or(OUT_OF_RANGE)? | WRITES_BACK),
    }
}

/// With `.P`, the base moves on by a register, or else by the bytes that are moved.
fn structures(mem: Mem, context: Context) -> Encoded {
    const WRITES_BACK: u32 = 1 << 23;
    const HAS_ONE_LANE: u32 = 1 << 24;
    let moved = context.inst.operands().iter().find_map(|&operand| match operand {
        Operand::Element { lane, .. } => Some(1 << lane),
        Operand::List { count, shape, .. } if context.bits & HAS_ONE_LANE != 0 => {
            Some(i32::from(count) << shape.lane())
        }
        Operand::List { count, shape, .. } => {
            Some(i32::from(count) * (8 << u8::from(shape.is_full())))
        }
        _ => None,
    });

    match context.inst.suffix {
        Suffix::None if mem.offset == 0 && !mem.has_index() => Ok(0),
        Suffix::None | Suffix::Before => Err(Refusal::Mismatch),
        Suffix::After if !mem.has_index() => match mem.offset {
            offset if offset == 0 || Some(offset) == moved => Ok(WRITES_BACK | 31 << 16),
            _ => Err(Refusal::Invalid("invalid post-increment offset")),
        },
        Suffix::After if mem == Mem::indexed(mem.base, mem.index, 0) && mem.index != Reg::ZR => {
            Ok(WRITES_BACK | index_number(mem)?)
        }
        Suffix::After => Err(Refusal::Invalid("invalid extended register")),
    }
}
