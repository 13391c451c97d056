//! Operations on NEON's vectors of 128 bits.

use tuco_asm_arm64::Mnemonic::{self as Asm, *};
use tuco_asm_arm64::Shape;
use tuco_backend::select::build::*;
use tuco_ssa::{Cond, LaneOp, Type, Value, VectorUnit};

use super::Selector;
use crate::opcode::Opcode;

pub const VECTOR_UNIT: VectorUnit = VectorUnit {
    ty: Type::V128,
    has: |op, lane| {
        form(op, lane).is_some() || op == LaneOp::Total && matches!(lane, Type::I8 | Type::I32)
    },
};

/// The one instruction for an operation.
fn form(op: LaneOp, lane: Type) -> Option<Asm> {
    use LaneOp::*;
    let is_float = lane.is_float();
    let pick = |integer, float| if is_float { float } else { integer };
    Some(match op {
        And => VAND,
        AndNot => VBIC,
        Or => VORR,
        Xor => VEOR,
        Add => pick(VADD, VFADD),
        Sub => pick(VSUB, VFSUB),
        Compare(Cond::Eq) => pick(VCMEQ, VFCMEQ),
        Compare(Cond::Lt) => pick(VCMGT, VFCMGT),
        Compare(Cond::Le) => pick(VCMGE, VFCMGE),
        Mul if is_float => VFMUL,
        Div if is_float => VFDIV,
        Sqrt if is_float => VFSQRT,
        Fma if is_float => VFMLA,
        IntToFloat if is_float => VSCVTF,
        _ if is_float => return None,

        Compare(Cond::LtU) => VCMHI,
        Compare(Cond::LeU) => VCMHS,
        Shl(_) => VSHL,
        Shr(_) => VSSHR,
        ShrU(_) => VUSHR,
        _ if lane.size() == 8 => return None,

        Mul => VMUL,
        Min => VSMIN,
        MinU => VUMIN,
        Max => VSMAX,
        MaxU => VUMAX,
        _ => return None,
    })
}

impl Selector<'_> {
    pub fn lanes(&mut self, value: Value, op: LaneOp, lane: Type) {
        use LaneOp::*;
        let args = self.func.args(value);
        let x = read(args[0]);
        let y = read(args[args.len() - 1]);
        let result = write(value);
        let Some(asm) = form(op, lane) else { return self.across_lanes(value, op, lane, x, y) };

        let is_bitwise = matches!(op, And | AndNot | Or | Xor);
        let opcode = Opcode::Lanes(asm, Shape::full(if is_bitwise { 1 } else { lane.size() }));
        match op {
            Sqrt | IntToFloat => self.emit_own(opcode, &[x, result]),
            Fma => self.emit_own(opcode, &[x, read(args[1]), modify(args[2], value)]),
            Shr(0) | ShrU(0) => self.copy(value, args[0]),
            Shl(count) | Shr(count) | ShrU(count) => {
                self.emit_own(opcode, &[Part::Imm(count.into()), x, result])
            }
            // The machine asks whether y is greater, and clears bits of y.
            Compare(_) | AndNot => self.emit_own(opcode, &[x, y, result]),
            _ => self.emit_own(opcode, &[y, x, result]),
        }
    }

    fn across_lanes(&mut self, value: Value, op: LaneOp, lane: Type, x: Part, y: Part) {
        let result = write(value);
        match op {
            LaneOp::Splat => self.emit_own(Opcode::Splat(lane), &[x, result]),
            LaneOp::First => self.emit(FMOVD, &[x, result]),
            LaneOp::Down(bytes) => {
                let parts = [Part::Imm(bytes.into()), x, x, result];
                self.emit_own(Opcode::Lanes(VEXT, Shape::B16), &parts);
            }
            LaneOp::Total if lane == Type::I8 => self.emit_own(Opcode::ByteTotal, &[x, result]),
            LaneOp::Total => {
                let [low, high] = [VZIP1, VZIP2].map(|zip| {
                    let half = self.temp(Type::V128);
                    self.emit_own(Opcode::Lanes(zip, Shape::S4), &[y, x, write(half)]);
                    read(half)
                });
                self.emit_own(Opcode::Lanes(VADD, Shape::D2), &[low, high, result]);
            }
            _ => panic!("arm64 has no {op:?} on lanes of {lane:?}"),
        }
    }
}
