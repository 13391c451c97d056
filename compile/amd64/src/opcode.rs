//! The operations of the machine IR that only amd64 has.

use std::fmt;

use tuco_asm_amd64::Mnemonic as Asm;

use crate::Kind;
use crate::cc::Cc;

/// All but the first two take their final form once registers are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    /// One machine instruction.
    Plain(Asm),
    /// The same, with a `LOCK` prefix.
    Locked(Asm),
    /// Its result register is zeroed first, so that it does not wait for the old contents.
    Cleared(Asm),
    /// `(y, x, sum)`: becomes ADD or LEA.
    Add { wide: bool },
    /// `(if true, if false → result)`.
    Select { cc: Cc, wide: bool },
    /// `(divisor)`: signed division of AX, which does not trap on -1.
    Divide { wide: bool },
    /// `(mask, address, scratch)`: applies the operation atomically, and leaves the old value in
    /// AX.
    AtomicUpdate { op: Asm, wide: bool },
}

impl tuco_backend::Opcode for Opcode {
    fn is_plain(self) -> bool {
        matches!(self, Opcode::Plain(_) | Opcode::Locked(_))
    }

    #[inline]
    fn may_update_operand(self) -> bool {
        matches!(self, Opcode::Add { .. })
    }

    fn commuted(self) -> Self {
        match self {
            Opcode::Select { cc, wide } => Opcode::Select { cc: cc.negated(), wide },
            symmetric => symmetric,
        }
    }
}

impl From<Opcode> for Kind {
    #[inline]
    fn from(opcode: Opcode) -> Kind {
        Kind::Own(opcode)
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Opcode::Plain(op) | Opcode::Locked(op) | Opcode::Cleared(op) => write!(f, "{op}"),
            composed => write!(f, "{composed:?}"),
        }
    }
}
