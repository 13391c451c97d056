//! Registers and sets of them. A [`Machine`] says what each number means.

use std::marker::PhantomData;
use std::ops::{BitAnd, BitOr, BitOrAssign, Index, IndexMut, Sub, SubAssign};

use tuco_ssa::Type;

use crate::Machine;
use crate::mir::VReg;

/// A register, as its machine numbers it. Other things being equal, a lower one is allocated first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reg(u8);

impl Reg {
    /// No machine has more registers.
    pub const LIMIT: usize = u64::BITS as usize;

    #[inline]
    pub const fn new(number: u8) -> Reg {
        assert!((number as usize) < Self::LIMIT);
        Reg(number)
    }

    #[inline]
    pub const fn number(self) -> u8 {
        self.0
    }

    #[inline]
    pub fn index(self) -> usize {
        // The remainder changes nothing, but spares a table of `LIMIT` entries its bounds check.
        usize::from(self.0) % Self::LIMIT
    }
}

/// Hands out argument registers in turn.
#[derive(Default)]
pub struct Arguments<M> {
    /// How many integers, and how many floats.
    taken: [u8; 2],
    machine: PhantomData<M>,
}

impl<M: Machine> Arguments<M> {
    pub fn next(&mut self, ty: Type) -> Reg {
        let taken = &mut self.taken[usize::from(ty.is_float())];
        *taken += 1;
        M::argument(ty, *taken - 1)
    }
}

/// A value for each register of a machine that has `COUNT`. The allocator copies it several times
/// for each block, so it is no larger than its machine needs.
#[derive(Clone, Copy)]
pub struct Holders<const COUNT: usize>([VReg; COUNT]);

impl<const COUNT: usize> Default for Holders<COUNT> {
    fn default() -> Self {
        Self([VReg::new(0); COUNT])
    }
}

impl<const COUNT: usize> Index<Reg> for Holders<COUNT> {
    type Output = VReg;

    #[inline]
    fn index(&self, reg: Reg) -> &VReg {
        &self.0[usize::from(reg.0) % COUNT]
    }
}

impl<const COUNT: usize> IndexMut<Reg> for Holders<COUNT> {
    #[inline]
    fn index_mut(&mut self, reg: Reg) -> &mut VReg {
        &mut self.0[usize::from(reg.0) % COUNT]
    }
}

/// A set of registers. It iterates from the lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(u64);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);

    /// The registers numbered from `start` up to `end`.
    pub const fn range(start: u8, end: u8) -> RegSet {
        RegSet(((1u128 << end) - (1u128 << start)) as u64)
    }

    /// Like `-`, but for constants.
    pub const fn without(self, reg: Reg) -> RegSet {
        RegSet(self.0 & !(1 << reg.0))
    }

    #[inline]
    pub fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.0 & 1 != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    /// The set without `others`, unless that would leave nothing.
    #[inline]
    pub fn preferably_without(self, others: RegSet) -> RegSet {
        if (self - others).is_empty() { self } else { self - others }
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        std::iter::from_fn(move || {
            let reg = self.first()?;
            self.0 &= self.0 - 1;
            Some(reg)
        })
    }
}

impl From<Reg> for RegSet {
    #[inline]
    fn from(reg: Reg) -> Self {
        RegSet(1 << reg.0)
    }
}

impl From<Option<Reg>> for RegSet {
    #[inline]
    fn from(reg: Option<Reg>) -> Self {
        reg.map_or(Self::EMPTY, Self::from)
    }
}

impl<T: Into<RegSet>> BitOr<T> for RegSet {
    type Output = RegSet;

    #[inline]
    fn bitor(self, other: T) -> RegSet {
        RegSet(self.0 | other.into().0)
    }
}

impl<T: Into<RegSet>> BitOrAssign<T> for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<RegSet>> Sub<T> for RegSet {
    type Output = RegSet;

    #[inline]
    fn sub(self, other: T) -> RegSet {
        RegSet(self.0 & !other.into().0)
    }
}

impl<T: Into<RegSet>> SubAssign<T> for RegSet {
    #[inline]
    fn sub_assign(&mut self, other: T) {
        *self = *self - other;
    }
}

impl BitAnd for RegSet {
    type Output = RegSet;

    #[inline]
    fn bitand(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_holds_sixty_four_registers() {
        let all = RegSet::range(0, 64);
        assert!(all.iter().map(Reg::number).eq(0..64));

        let upper = (all - RegSet::range(0, 32)).without(Reg::new(32));
        assert_eq!(upper.first(), Some(Reg::new(33)));
        assert_eq!(upper.len(), 31);
        assert!(upper.contains(Reg::new(63)) && !upper.contains(Reg::new(31)));
    }
}
