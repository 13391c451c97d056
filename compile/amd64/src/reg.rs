//! The registers that values can live in, and their roles in Go's calling convention.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

use tuco_ssa::Type;

/// A general register by its hardware number, or 16 plus the number of a vector register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reg(u8);

impl Reg {
    pub const COUNT: usize = 32;

    pub const AX: Reg = Reg(0);
    pub const CX: Reg = Reg(1);
    pub const DX: Reg = Reg(2);
    pub const BX: Reg = Reg(3);
    pub const SI: Reg = Reg(6);
    pub const DI: Reg = Reg(7);
    pub const R11: Reg = Reg(11);
    /// Holds the closure on entry to its code.
    pub const CONTEXT: Reg = Reg::DX;
    /// Holds the running goroutine.
    pub const G: Reg = Reg(14);
    /// Holds sixteen zero bytes.
    pub const ZERO: Reg = Reg(31);

    /// The nth register for arguments and results of this type.
    pub fn argument(ty: Type, nth: u8) -> Reg {
        const INTEGER: [u8; 9] = [0, 3, 1, 7, 6, 8, 9, 10, 11];
        Reg(if ty.is_float() { 16 + nth } else { INTEGER[usize::from(nth)] })
    }

    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }

    #[inline]
    pub fn is_float(self) -> bool {
        self.0 >= 16
    }

    /// All the registers that could stand in for this one.
    #[inline]
    pub fn class(self) -> RegSet {
        if self.is_float() { RegSet::FLOAT } else { RegSet::INTEGER }
    }

    #[inline]
    pub fn machine(self) -> tuco_asm_amd64::Reg {
        if self.is_float() { tuco_asm_amd64::Reg::xmm(self.0 - 16) } else { tuco_asm_amd64::Reg::general(self.0) }
    }

    /// Its name in an instruction that works on a `ty`.
    #[inline]
    pub fn holding(self, ty: Type) -> tuco_asm_amd64::Reg {
        if ty == Type::V256 { tuco_asm_amd64::Reg::ymm(self.0 - 16) } else { self.machine() }
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.machine())
    }
}

/// Hands out argument registers in turn.
#[derive(Default)]
pub struct Arguments {
    taken: [u8; 2],
}

impl Arguments {
    pub fn next(&mut self, ty: Type) -> Reg {
        let taken = &mut self.taken[usize::from(ty.is_float())];
        *taken += 1;
        Reg::argument(ty, *taken - 1)
    }
}

/// A set of registers. It iterates from those with the shortest encodings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(u32);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);
    /// All but SP, BP and R14.
    pub const INTEGER: RegSet = RegSet(0xbfcf);
    /// All but X15.
    pub const FLOAT: RegSet = RegSet(0x7fff_0000);

    /// The registers that can hold a value of this type.
    #[inline]
    pub fn of(ty: Type) -> RegSet {
        if ty.is_integer() { Self::INTEGER } else { Self::FLOAT }
    }

    #[inline]
    pub fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.0 & 1 != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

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
