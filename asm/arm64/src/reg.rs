//! Registers, and their names in Go's assembly language.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Bank {
    /// R0 to R30, and ZR.
    General,
    /// F0 to F31, and V0 to V31, are two names for the same registers.
    Float,
    Vector,
    /// RSP, and what stands for a base in an address.
    Other,
}

/// Its bank, and in the low five bits its number.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Reg(u8);

impl Reg {
    /// The assembler's expansions overwrite it, and so does preemption.
    pub const SCRATCH: Reg = Reg(27);
    pub const G: Reg = Reg(28);
    pub const FRAME: Reg = Reg(29);
    pub const LINK: Reg = Reg(30);
    pub const ZR: Reg = Reg(31);
    pub const RSP: Reg = Reg(127);

    pub const NONE: Reg = Reg(96);
    /// `FP`, from which the arguments count.
    pub(crate) const ARGS: Reg = Reg(97);
    /// `SP`, the top of the locals.
    pub(crate) const LOCALS: Reg = Reg(98);
    /// `SB`, the base of a global.
    pub const STATIC: Reg = Reg(99);
    /// The same for one whose address may be no multiple of the size of an access.
    pub(crate) const UNALIGNED: Reg = Reg(100);
    /// The same for one in thread-local storage, which is read as its own offset there.
    pub(crate) const THREAD: Reg = Reg(101);

    /// The system may use it, so its name is one that nobody writes by accident.
    const PLATFORM: Reg = Reg(18);

    pub const fn general(number: u8) -> Reg {
        Reg(number & 31)
    }

    pub const fn float(number: u8) -> Reg {
        Reg(32 | number & 31)
    }

    pub const fn vector(number: u8) -> Reg {
        Reg(64 | number & 31)
    }

    #[inline]
    pub fn bank(self) -> Bank {
        [Bank::General, Bank::Float, Bank::Vector, Bank::Other][usize::from(self.0 >> 5 & 3)]
    }

    #[inline]
    pub fn number(self) -> u8 {
        self.0 & 31
    }

    /// Whether it may stand where 31 means RSP.
    #[inline]
    pub(crate) fn is_base(self) -> bool {
        self.0 < Self::ZR.0 || self == Self::RSP
    }

    pub(crate) fn parse(name: &str) -> Option<Reg> {
        Some(match name {
            "g" => Self::G,
            "LR" => Self::LINK,
            "ZR" => Self::ZR,
            "RSP" => Self::RSP,
            "R18_PLATFORM" => Self::PLATFORM,
            _ => {
                let (letter, digits) = name.split_at_checked(1)?;
                let is_plain =
                    digits == "0" || digits.starts_with(|digit| matches!(digit, '1'..='9'));
                let reg = Self::numbered(letter, digits.parse().ok().filter(|_| is_plain)?)?;
                Some(reg).filter(|reg| ![Self::G, Self::PLATFORM].contains(reg))?
            }
        })
    }

    /// `R(n)`, `F(n)` or `V(n)`.
    pub(crate) fn numbered(letter: &str, number: u64) -> Option<Reg> {
        match (letter, u8::try_from(number).ok()?) {
            ("R", number @ ..31) => Some(Self::general(number)),
            ("F", number @ ..32) => Some(Self::float(number)),
            ("V", number @ ..32) => Some(Self::vector(number)),
            _ => None,
        }
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (*self, self.bank()) {
            (Self::G, _) => f.write_str("g"),
            (Self::ZR, _) => f.write_str("ZR"),
            (Self::PLATFORM, _) => f.write_str("R18_PLATFORM"),
            (_, Bank::General) => write!(f, "R{}", self.number()),
            (_, Bank::Float) => write!(f, "F{}", self.number()),
            (_, Bank::Vector) => write!(f, "V{}", self.number()),
            (Self::RSP, _) => f.write_str("RSP"),
            (Self::ARGS, _) => f.write_str("FP"),
            (Self::LOCALS, _) => f.write_str("SP"),
            _ => f.write_str("SB"),
        }
    }
}
