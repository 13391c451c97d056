//! Conditions on the flags.

use tuco_asm_amd64::Mnemonic as Asm;
use tuco_ssa::Cond;

/// Opposites are neighbours, as in the hardware's numbering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cc {
    Below,
    AboveEq,
    Eq,
    Ne,
    BelowEq,
    Above,
    Less,
    GreaterEq,
    LessEq,
    Greater,
    Unordered,
    Ordered,
    Minus,
    Plus,
    /// `Eq` and `Ordered`, which takes two instructions to test.
    FloatEq,
    FloatNe,
}

/// Each condition with its jump, its set, and its 32-bit and 64-bit conditional moves.
const TABLE: [(Cc, [Asm; 4]); 14] = [
    (Cc::Below, [Asm::JCS, Asm::SETCS, Asm::CMOVLCS, Asm::CMOVQCS]),
    (Cc::AboveEq, [Asm::JCC, Asm::SETCC, Asm::CMOVLCC, Asm::CMOVQCC]),
    (Cc::Eq, [Asm::JEQ, Asm::SETEQ, Asm::CMOVLEQ, Asm::CMOVQEQ]),
    (Cc::Ne, [Asm::JNE, Asm::SETNE, Asm::CMOVLNE, Asm::CMOVQNE]),
    (Cc::BelowEq, [Asm::JLS, Asm::SETLS, Asm::CMOVLLS, Asm::CMOVQLS]),
    (Cc::Above, [Asm::JHI, Asm::SETHI, Asm::CMOVLHI, Asm::CMOVQHI]),
    (Cc::Less, [Asm::JLT, Asm::SETLT, Asm::CMOVLLT, Asm::CMOVQLT]),
    (Cc::GreaterEq, [Asm::JGE, Asm::SETGE, Asm::CMOVLGE, Asm::CMOVQGE]),
    (Cc::LessEq, [Asm::JLE, Asm::SETLE, Asm::CMOVLLE, Asm::CMOVQLE]),
    (Cc::Greater, [Asm::JGT, Asm::SETGT, Asm::CMOVLGT, Asm::CMOVQGT]),
    (Cc::Unordered, [Asm::JPS, Asm::SETPS, Asm::CMOVLPS, Asm::CMOVQPS]),
    (Cc::Ordered, [Asm::JPC, Asm::SETPC, Asm::CMOVLPC, Asm::CMOVQPC]),
    (Cc::Minus, [Asm::JMI, Asm::SETMI, Asm::CMOVLMI, Asm::CMOVQMI]),
    (Cc::Plus, [Asm::JPL, Asm::SETPL, Asm::CMOVLPL, Asm::CMOVQPL]),
];

impl Cc {
    /// What holds after `CMP x, y` of integers if `x cond y`.
    pub fn of(cond: Cond) -> Cc {
        match cond {
            Cond::Eq => Cc::Eq,
            Cond::Ne => Cc::Ne,
            Cond::Lt => Cc::Less,
            Cond::Le => Cc::LessEq,
            Cond::LtU => Cc::Below,
            Cond::LeU => Cc::BelowEq,
        }
    }

    pub fn negated(self) -> Cc {
        match self {
            Cc::FloatEq => Cc::FloatNe,
            Cc::FloatNe => Cc::FloatEq,
            _ => TABLE[self as usize ^ 1].0,
        }
    }

    /// The same test when the compared operands change places.
    pub fn swapped(self) -> Cc {
        match self {
            Cc::Below => Cc::Above,
            Cc::Above => Cc::Below,
            Cc::BelowEq => Cc::AboveEq,
            Cc::AboveEq => Cc::BelowEq,
            Cc::Less => Cc::Greater,
            Cc::Greater => Cc::Less,
            Cc::LessEq => Cc::GreaterEq,
            Cc::GreaterEq => Cc::LessEq,
            symmetric => symmetric,
        }
    }

    pub fn jump(self) -> Asm {
        TABLE[self as usize].1[0]
    }

    pub fn set(self) -> Asm {
        TABLE[self as usize].1[1]
    }

    pub fn is_conditional_move(op: Asm) -> bool {
        TABLE.iter().any(|(_, forms)| forms[2..].contains(&op))
    }

    pub fn conditional_move(self, wide: bool) -> Asm {
        TABLE[self as usize].1[2 + usize::from(wide)]
    }
}
