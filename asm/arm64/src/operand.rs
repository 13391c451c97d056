//! The operands of instructions.

use std::fmt;

use tuco_asm_core::Label;
use tuco_obj::Sym;

use crate::names::Name;
use crate::{Mnemonic, Reg};

/// Declares an enum whose variants are spelled as they are named, and numbered as the hardware does.
macro_rules! spelled {
    ($(#[$meta:meta])* $name:ident: $($variant:ident)*) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum $name { $($variant),* }

        impl $name {
            const ALL: &[(Self, &str)] = &[$((Self::$variant, stringify!($variant))),*];

            pub(crate) fn parse(text: &str) -> Option<Self> {
                Self::ALL.iter().find(|row| row.1 == text).map(|row| row.0)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(Self::ALL[*self as usize].1)
            }
        }
    };
}

spelled! {
    /// A test of the flags. After `CMP b, a`, `LT` means `a < b`. Opposites are neighbours.
    Condition: EQ NE HS LO MI PL VS VC HI LS GE LT GT LE AL NV
}

spelled! {
    /// How the low part of a register is made a whole word.
    Extension: UXTB UXTH UXTW UXTX SXTB SXTH SXTW SXTX
}

spelled! {
    /// The size of a vector's lanes, and their number. The second of each two fills 128 bits.
    Shape: B8 B16 H4 H8 S2 S4 D1 D2 Q1
}

impl Condition {
    #[must_use]
    pub fn negated(self) -> Self {
        Self::ALL[self as usize ^ 1].0
    }

    /// # Panics
    /// For `AL` and `NV`.
    pub fn branch(self) -> Mnemonic {
        use Mnemonic::*;
        [BEQ, BNE, BCS, BCC, BMI, BPL, BVS, BVC, BHI, BLS, BGE, BLT, BGT, BLE][self as usize]
    }
}

impl Shape {
    /// The shape of 128 bits whose lanes have `size` bytes.
    pub fn full(size: u32) -> Shape {
        Self::ALL[(2 * size.ilog2() as usize + 1).min(Shape::Q1 as usize)].0
    }

    /// The logarithm of the bytes in a lane.
    pub(crate) fn lane(self) -> u32 {
        self as u32 >> 1
    }

    pub(crate) fn is_full(self) -> bool {
        self as u32 & 1 != 0
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Shift {
    Left,
    Right,
    SignedRight,
    Rotate,
}

impl Shift {
    pub(crate) const ALL: [(Shift, &str); 4] = [
        (Shift::Left, "<<"),
        (Shift::Right, ">>"),
        (Shift::SignedRight, "->"),
        (Shift::Rotate, "@>"),
    ];
}

/// The address `base + offset`, or `base + (index << shift)`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Mem {
    pub base: Reg,
    pub index: Reg,
    /// `UXTX` leaves the index as it is.
    pub extension: Extension,
    pub shift: u8,
    pub offset: i32,
    /// A global. In the frame, it only names the slot in listings.
    pub sym: Option<Sym>,
}

impl Mem {
    /// `offset(base)`.
    pub const fn at(base: Reg, offset: i32) -> Mem {
        Mem { base, index: Reg::NONE, extension: Extension::UXTX, shift: 0, offset, sym: None }
    }

    /// `(base)(index<<shift)`.
    pub const fn indexed(base: Reg, index: Reg, shift: u8) -> Mem {
        Mem { index, shift, ..Mem::at(base, 0) }
    }

    /// `sym+offset(SB)`. If the offset is a multiple of the size of an access, the address of `sym`
    /// must be too.
    pub const fn symbol(sym: Sym, offset: i32) -> Mem {
        Mem { sym: Some(sym), ..Mem::at(Reg::STATIC, offset) }
    }

    #[must_use]
    pub fn plus(self, bytes: i32) -> Mem {
        Mem { offset: self.offset.wrapping_add(bytes), ..self }
    }

    #[inline]
    pub fn has_index(self) -> bool {
        self.index != Reg::NONE
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Operand {
    Reg(Reg),
    Shifted(Reg, Shift, u8),
    /// It is shifted left after it is extended.
    Extended(Reg, Extension, u8),
    Pair(Reg, Reg),
    /// A V register's number, and its shape.
    Vector(u8, Shape),
    /// One lane of a V register. `lane` is the logarithm of its size in bytes.
    Element {
        number: u8,
        lane: u8,
        index: u8,
    },
    /// V registers in a row, where V0 follows V31.
    List {
        first: u8,
        count: u8,
        shape: Shape,
    },
    Imm(i64),
    /// The bits of a `float64`.
    Float(u64),
    Mem(Mem),
    /// `$address`, which only `MOVD` and `DWORD` take.
    Addr(Mem),
    Label(Label),
    /// A function and an offset into it: the direct target of `CALL` or `JMP`. With `RET`, a tail
    /// call.
    Callee(Sym, i32),
    Condition(Condition),
    /// A system register or operation.
    Name(Name),
}

macro_rules! operand_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Operand {
            #[inline]
            fn from(value: $source) -> Self {
                Operand::$variant(value.into())
            }
        }
    )*};
}

operand_from!(Reg => Reg, i64 => Imm, i32 => Imm, Mem => Mem, Label => Label, Condition => Condition);

impl From<Sym> for Operand {
    #[inline]
    fn from(callee: Sym) -> Self {
        Operand::Callee(callee, 0)
    }
}
