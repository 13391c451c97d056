//! The registers that values can live in, and their roles in Go's calling convention.
//!
//! The general registers have their hardware numbers, so those with the shortest encodings are
//! allocated first. The vector registers follow.

use tuco_asm_amd64::Operand;
use tuco_backend::{Reg, RegSet};
use tuco_ssa::Type;

const FIRST_VECTOR: u8 = 16;
pub const COUNT: u8 = 32;

pub const INTEGER: RegSet =
    RegSet::range(0, FIRST_VECTOR).without(Reg::SP).without(Reg::BP).without(Reg::G);
pub const FLOAT: RegSet = RegSet::range(FIRST_VECTOR, COUNT).without(Reg::ZERO);

/// What the back end's register numbers mean on amd64.
pub trait Amd64Reg: Into<Reg> + Copy {
    const AX: Reg = Reg::new(0);
    const CX: Reg = Reg::new(1);
    const DX: Reg = Reg::new(2);
    const BX: Reg = Reg::new(3);
    const SP: Reg = Reg::new(4);
    const BP: Reg = Reg::new(5);
    const SI: Reg = Reg::new(6);
    const DI: Reg = Reg::new(7);
    const R11: Reg = Reg::new(11);
    /// Holds the closure on entry to its code.
    const CONTEXT: Reg = Self::DX;
    /// R14 holds the running goroutine.
    const G: Reg = Reg::new(14);
    /// With `-dynlink`, the assembler loads the addresses of globals into R15.
    const SLOT_SCRATCH: Reg = Reg::new(15);
    /// X15 holds sixteen zero bytes.
    const ZERO: Reg = Reg::new(FIRST_VECTOR + 15);

    /// The nth register for arguments and results of this type.
    fn argument(ty: Type, nth: u8) -> Reg {
        const GENERAL: [u8; 9] = [0, 3, 1, 7, 6, 8, 9, 10, 11];
        Reg::new(if ty.is_float() { FIRST_VECTOR + nth } else { GENERAL[usize::from(nth)] })
    }

    #[inline]
    fn is_float(self) -> bool {
        self.into().number() >= FIRST_VECTOR
    }

    /// The assembler's name for it.
    #[inline]
    fn machine(self) -> tuco_asm_amd64::Reg {
        let number = self.into().number();
        if self.is_float() {
            tuco_asm_amd64::Reg::xmm(number - FIRST_VECTOR)
        } else {
            tuco_asm_amd64::Reg::general(number)
        }
    }

    #[inline]
    fn operand(self) -> Operand {
        Operand::Reg(self.machine())
    }

    /// Its name in an instruction that works on a `ty`.
    #[inline]
    fn holding(self, ty: Type) -> tuco_asm_amd64::Reg {
        if ty == Type::V256 {
            tuco_asm_amd64::Reg::ymm(self.into().number() - FIRST_VECTOR)
        } else {
            self.machine()
        }
    }
}

impl Amd64Reg for Reg {}

/// DWARF has the first eight in another order, and the return address before the vector registers.
pub fn dwarf_number(reg: Reg) -> u8 {
    const FIRST_EIGHT: [u8; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
    FIRST_EIGHT.get(reg.index()).copied().unwrap_or(reg.number() + u8::from(reg.is_float()))
}
