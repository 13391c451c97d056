//! Floating-point arithmetic and conversions.

use tuco_asm_amd64::Mnemonic as Asm;
use tuco_backend::mir::Props;
use tuco_ssa::{Op, Rounding, Type, Value};

use super::Selector;
use super::build::*;
use crate::opcode::Opcode;

impl Selector<'_> {
    pub fn float_binary(&mut self, value: Value) {
        let (ty, x, y) = self.operands_of(value);
        let (op, commutes) = match self.func[value].op {
            Op::Add => (either(ty, Asm::ADDSS, Asm::ADDSD), true),
            Op::Sub => (either(ty, Asm::SUBSS, Asm::SUBSD), false),
            Op::Mul => (either(ty, Asm::MULSS, Asm::MULSD), true),
            _ => (either(ty, Asm::DIVSS, Asm::DIVSD), false),
        };
        let (x, y) = if commutes { self.commuted(x, y) } else { (x, y) };
        self.two_address(op, commutes, x, self.register_or_memory(y), value);
    }

    pub fn float_negate(&mut self, value: Value) {
        let ty = self.func[value].ty;
        let sign = self.literal(ty, 1 << (ty.bits() - 1));
        self.emit_move(Asm::XORPS, &[read(sign), modify(self.func.arg(value, 0), value)]);
    }

    pub fn convert(&mut self, value: Value) {
        let x = self.func.arg(value, 0);
        let (from, to) = (self.func[x].ty, self.func[value].ty);
        let parts = [self.register_or_memory(x), write(value)];
        match self.func[value].op {
            Op::IntToFloat => {
                let op = either(
                    to,
                    either(from, Asm::CVTSL2SS, Asm::CVTSQ2SS),
                    either(from, Asm::CVTSL2SD, Asm::CVTSQ2SD),
                );
                self.emit_kind(Opcode::Cleared(op), Props::KEEPS_FLAGS, &parts);
            }
            Op::FloatToInt => {
                let op = either(
                    from,
                    either(to, Asm::CVTTSS2SL, Asm::CVTTSS2SQ),
                    either(to, Asm::CVTTSD2SL, Asm::CVTTSD2SQ),
                );
                self.emit_move(op, &parts);
            }
            Op::FloatToFloat if from == to => self.copy(value, x),
            Op::FloatToFloat => {
                self.emit_kind(
                    Opcode::Cleared(either(to, Asm::CVTSD2SS, Asm::CVTSS2SD)),
                    Props::KEEPS_FLAGS,
                    &parts,
                );
            }
            _ if to.is_float() && matches!(parts[0], Part::Mem(_)) => {
                self.emit_move(either(to, Asm::MOVSS, Asm::MOVSD), &parts)
            }
            _ => self.emit_move(either(to, Asm::MOVL, Asm::MOVQ), &parts),
        }
    }

    pub fn float_intrinsic(&mut self, value: Value) {
        let (ty, args): (Type, _) = (self.func[value].ty, self.func.args(value));
        let operand = self.register_or_memory(args[0]);
        match self.func[value].op {
            Op::Sqrt => {
                self.emit_kind(
                    Opcode::Cleared(either(ty, Asm::SQRTSS, Asm::SQRTSD)),
                    Props::KEEPS_FLAGS,
                    &[operand, write(value)],
                );
            }
            Op::Round(rounding) => {
                let mode = match rounding {
                    Rounding::Even => 0,
                    Rounding::Down => 1,
                    Rounding::Up => 2,
                    Rounding::TowardZero => 3,
                };
                let op = either(ty, Asm::ROUNDSS, Asm::ROUNDSD);
                self.emit_kind(
                    Opcode::Cleared(op),
                    Props::KEEPS_FLAGS,
                    &[Part::Imm(mode), operand, write(value)],
                );
            }
            _ => {
                let op = either(ty, Asm::VFMADD231SS, Asm::VFMADD231SD);
                self.emit_move(op, &[operand, read(args[1]), modify(args[2], value)]);
            }
        }
    }
}
