//! The registers that values can live in, and their roles in Go's calling convention.
//!
//! The general registers have their hardware numbers, and the floating-point registers follow.

use tuco_asm_arm64::{self as arm, Mnemonic as Asm};
use tuco_backend::{Reg, RegSet};

pub const FIRST_FLOAT: u8 = 32;

/// Expansions use R16 and R17, the system R18, and the assembler R27.
pub const INTEGER: RegSet =
    RegSet::range(0, 27).without(Reg::new(16)).without(Reg::new(17)).without(Reg::new(18));
/// Expansions use the last four.
pub const FLOAT: RegSet = RegSet::range(FIRST_FLOAT, FIRST_FLOAT + 28);

/// `gcWriteBarrier` points it at the collector's buffer.
pub const BUFFER: Reg = Reg::new(25);
/// Holds the closure on entry to its code.
pub const CONTEXT: Reg = Reg::new(26);
pub const G: Reg = Reg::new(28);
pub const ZERO: Reg = Reg::new(31);

/// The assembler's name for it.
#[inline]
pub fn machine(reg: Reg) -> arm::Reg {
    match reg.number().checked_sub(FIRST_FLOAT) {
        Some(number) => arm::Reg::float(number),
        None => arm::Reg::general(reg.number()),
    }
}

pub fn dwarf_number(reg: Reg) -> u8 {
    const DWARF_FIRST_FLOAT: u8 = 64;
    reg.number().checked_sub(FIRST_FLOAT).map_or(reg.number(), |number| DWARF_FIRST_FLOAT + number)
}

/// What stores so many bytes of a register, and loads them with zeros above.
pub fn access(is_float: bool, size: u32) -> Asm {
    match (is_float, size) {
        (true, 4) => Asm::FMOVS,
        (true, 8) => Asm::FMOVD,
        (true, _) => Asm::FMOVQ,
        (false, 1) => Asm::MOVBU,
        (false, 2) => Asm::MOVHU,
        (false, 4) => Asm::MOVWU,
        (false, _) => Asm::MOVD,
    }
}
