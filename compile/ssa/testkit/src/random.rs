//! A small seeded source of numbers, so that a failure can be repeated.

use tuco_ssa::Type;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.bits() as usize % limit
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Mostly small, or near a power of two.
    pub fn number(&mut self, ty: Type) -> i64 {
        let nudge = self.below(5) as i64 - 2;
        ty.wrap(match self.below(8) {
            0 => self.bits() as i64 >> self.below(64),
            1 => (1i64 << self.below(ty.bits() as usize)).wrapping_add(nudge),
            2 => (1i64 << (ty.bits() - 1)).wrapping_add(nudge),
            3 | 4 => nudge,
            _ => self.below(12) as i64,
        })
    }
}
