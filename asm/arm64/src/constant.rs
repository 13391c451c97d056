//! The numbers that an instruction can hold, and how the others are made in a register.
//!
//! Where there is a choice of instructions, it is that of Go's assembler.

use crate::Reg;

const WIDE: u32 = 1 << 31;
const MOVN: u32 = 0x1280_0000;
const MOVZ: u32 = 0x5280_0000;
const MOVK: u32 = 0x7280_0000;
/// `ORR $mask, ZR, Rd`.
const MOVE_MASK: u32 = 0x3200_03e0;

/// The field of `ADD` and its like: twelve bits, perhaps shifted by twelve.
pub fn addend(value: u64) -> Option<u32> {
    const IS_SHIFTED: u32 = 1 << 22;
    match value {
        ..=0xfff => Some((value as u32) << 10),
        _ if value & !0xff_f000 == 0 => Some(IS_SHIFTED | (value as u32 >> 12) << 10),
        _ => None,
    }
}

/// The fields of `AND` and its like: one run of ones, rotated, and repeated with some period.
pub fn mask(value: u64, is_wide: bool) -> Option<u32> {
    let value = if is_wide { value } else { value << 32 | value & 0xffff_ffff };
    if value == 0 || value == u64::MAX {
        return None;
    }

    let period =
        [2, 4, 8, 16, 32, 64].into_iter().find(|&bits| value.rotate_left(bits) == value)?;
    let start = (value & !value.rotate_left(1)).trailing_zeros();
    let length = value.rotate_right(start).trailing_ones();
    if value.count_ones() != length * (64 / period) {
        return None;
    }

    // The leading ones of the length's field tell the period.
    let length = !(2 * period - 1) & 0x3f | (length - 1);
    let rotation = (period - start) % period;
    Some(u32::from(period == 64) << 22 | rotation << 16 | length << 10)
}

/// The fields of `MOVZ` and its like: one halfword, and which it is.
pub(crate) fn halfword(value: u64) -> Option<u32> {
    let nth = value.trailing_zeros() / 16 % 4;
    (value >> (16 * nth) <= 0xffff).then(|| nth_halfword(value, nth))
}

fn nth_halfword(value: u64, nth: u32) -> u32 {
    (nth << 21) | (((value >> (16 * nth) & 0xffff) as u32) << 5)
}

/// The field of `FMOVD`: a sign, three bits of exponent and four of fraction.
pub fn float(value: f64) -> Option<u32> {
    let bits = value.to_bits();
    let exponent = (bits >> 52 & 0x7ff) as i32 - 1023;
    let fits = (-3..=4).contains(&exponent) && bits << 16 == 0;
    fits.then_some((bits >> 63 << 7 | bits >> 48 & 0x7f) as u32)
}

/// The one instruction, but for its destination, that makes `value`.
pub(crate) fn in_one(value: u64, is_wide: bool, to: Reg) -> Option<u32> {
    let all = if is_wide { u64::MAX } else { u32::MAX.into() };
    let by_halfword = halfword(value).map(|fields| MOVZ | fields);
    let by_halfword = by_halfword.or_else(|| Some(MOVN | halfword(value ^ all)?));
    let by_mask = mask(value, is_wide).map(|fields| MOVE_MASK | fields);

    // Register 31 is RSP to the one, and ZR to the others.
    let word = match to {
        Reg::ZR => by_halfword,
        Reg::RSP => by_mask,
        _ if addend(value).is_some() => by_mask.or(by_halfword),
        _ => by_halfword.or(by_mask),
    };
    word.map(|word| if is_wide { word | WIDE } else { word })
}

/// Gives `put` the words that make `value` in a general register. Unless it is wide, it has 32 bits.
pub(crate) fn load(value: u64, is_wide: bool, to: Reg, mut put: impl FnMut(u32)) {
    let common = u32::from(to.number()) | if is_wide { WIDE } else { 0 };
    if let Some(word) = in_one(value, is_wide, to) {
        return put(word | common);
    }

    let halfwords = 0..if is_wide { 4 } else { 2 };
    let differing =
        |from: u16| halfwords.clone().filter(move |nth| (value >> (16 * nth)) as u16 != from);
    let is_inverted = differing(u16::MAX).count() < differing(0).count();
    let background = if is_inverted { u16::MAX } else { 0 };

    if differing(background).count() > 2
        && to != Reg::ZR
        && let Some((fields, odd_one)) = nearly_a_mask(value)
    {
        put(MOVE_MASK | fields | common);
        return put(MOVK | nth_halfword(value, odd_one) | common);
    }

    for (count, nth) in differing(background).enumerate() {
        put(common
            | match count {
                0 if is_inverted => MOVN | nth_halfword(!value, nth),
                0 => MOVZ | nth_halfword(value, nth),
                _ => MOVK | nth_halfword(value, nth),
            });
    }
}

/// A mask that differs from `value` in one halfword, and that halfword. The reciprocals by which
/// compilers divide are often such numbers.
fn nearly_a_mask(value: u64) -> Option<(u32, u32)> {
    let mut tries = (0..4).flat_map(|nth| [(nth, 16), (nth, 32)]);
    tries.find_map(|(nth, distance)| {
        let hole = 0xffff << (16 * nth);
        let repaired = value & !hole | value.rotate_left(distance) & hole;
        Some((mask(repaired, true)?, nth))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the fields of a mask stand for, as Arm's manual decodes them.
    fn unmask(fields: u32) -> u64 {
        let length = fields >> 10 & 0x3f;
        let period = 1 << (fields >> 22 << 6 & 0x40 | !length & 0x3f).ilog2();
        let run = (1u64 << (length % period + 1)) - 1;
        let repeated = (0..64).step_by(period as usize).fold(0, |all, at| all | run << at);
        repeated.rotate_right(fields >> 16 & 0x3f)
    }

    fn run(value: u64, is_wide: bool) -> u64 {
        let mut register = 0x1234_5678_9abc_def0;
        load(value, is_wide, Reg::general(0), |word| {
            let shift = 16 * (word >> 21 & 3);
            let halfword = u64::from(word >> 5 & 0xffff) << shift;
            register = match word & 0x7f80_0000 {
                MOVN => !halfword,
                MOVZ => halfword,
                MOVK => register & !(0xffff << shift) | halfword,
                _ => unmask(word & 0x7f_fc00),
            };
            register &= if word & WIDE == 0 { u32::MAX.into() } else { u64::MAX };
        });
        register
    }

    #[test]
    fn every_mix_of_halfwords_is_made() {
        const HALFWORDS: [u64; 8] = [0, 0xffff, 1, 0x8000, 0x5555, 0x00ff, 0xfff0, 0x1234];
        for choice in 0..HALFWORDS.len().pow(4) {
            let value = (0..4).map(|nth| HALFWORDS[choice >> (3 * nth) & 7] << (16 * nth)).sum();
            assert_eq!(run(value, true), value, "{value:#x}");
            assert_eq!(run(value >> 32, false), value >> 32, "{value:#x}");
        }
    }
}
