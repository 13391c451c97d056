//! The shared vocabulary of instructions, with amd64's mnemonics.

use tuco_asm_amd64::Mnemonic as Asm;
use tuco_backend::mir::Props;
pub use tuco_backend::select::build::*;
use tuco_ssa::Value;

use super::Selector;
use crate::Kind;
use crate::opcode::Opcode;

impl Selector<'_> {
    pub fn emit(&mut self, op: Asm, parts: &[Part]) {
        self.emit_kind(Opcode::Plain(op), Props::empty(), parts);
    }

    pub fn emit_with(&mut self, op: Asm, props: Props, parts: &[Part]) {
        self.emit_kind(Opcode::Plain(op), props, parts);
    }

    /// Emits an instruction that leaves the flags alone.
    pub fn emit_move(&mut self, op: Asm, parts: &[Part]) {
        self.emit_with(op, Props::KEEPS_FLAGS, parts);
    }

    #[inline]
    pub fn emit_kind(&mut self, kind: impl Into<Kind>, props: Props, parts: &[Part]) {
        self.push_inst(kind.into(), props, parts);
    }

    /// The value as an instruction's 32-bit immediate.
    pub fn immediate(&self, value: Value) -> Option<i64> {
        self.func.as_const(value).filter(|&bits| i32::try_from(bits).is_ok())
    }
}
