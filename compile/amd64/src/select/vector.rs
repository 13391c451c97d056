//! Operations on vectors: SSE for `V128`, and AVX2 for `V256`.
//!
//! No operand is read from memory, where SSE would want it aligned.

use tuco_asm_amd64::Mnemonic as Asm;
use tuco_ssa::{Cond, LaneOp, Type, Value, VectorUnit};

use super::Selector;
use super::build::*;

pub const AVX2_LEVEL: u8 = 3;

/// The vectors that a `GOAMD64` level has, and that survive preemption.
pub fn vector_unit(level: u8, keeps_wide_vectors: bool) -> VectorUnit {
    fn has<const LEVEL: u8>(op: LaneOp, lane: Type) -> bool {
        is_composed(op, lane) || form(op, lane).is_some_and(|form| form.level <= LEVEL)
    }
    match level {
        ..=1 => VectorUnit { ty: Type::V128, has: has::<1> },
        AVX2_LEVEL.. if keeps_wide_vectors => VectorUnit { ty: Type::V256, has: has::<3> },
        _ => VectorUnit { ty: Type::V128, has: has::<2> },
    }
}

/// Whether a few instructions do it, at a level where no single one does.
fn is_composed(op: LaneOp, lane: Type) -> bool {
    matches!(
        (op, lane),
        (LaneOp::Mul | LaneOp::Total, Type::I32) | (LaneOp::Compare(Cond::Eq), Type::I64)
    )
}

/// The one instruction for an operation.
#[derive(Clone, Copy)]
struct Form {
    /// The `GOAMD64` that has `sse`.
    level: u8,
    sse: Asm,
    avx: Asm,
}

#[rustfmt::skip]
fn form(op: LaneOp, lane: Type) -> Option<Form> {
    use {Asm::*, LaneOp::*, Type::*};
    let (level, sse, avx) = match (op, lane) {
        (And, _) => (1, PAND, VPAND),
        (AndNot, _) => (1, PANDN, VPANDN),
        (Or, _) => (1, POR, VPOR),
        (Xor, _) => (1, PXOR, VPXOR),
        (Add, I8) => (1, PADDB, VPADDB), (Add, I16) => (1, PADDW, VPADDW),
        (Add, I32) => (1, PADDL, VPADDD), (Add, I64) => (1, PADDQ, VPADDQ),
        (Add, F32) => (1, ADDPS, VADDPS), (Add, F64) => (1, ADDPD, VADDPD),
        (Sub, I8) => (1, PSUBB, VPSUBB), (Sub, I16) => (1, PSUBW, VPSUBW),
        (Sub, I32) => (1, PSUBL, VPSUBD), (Sub, I64) => (1, PSUBQ, VPSUBQ),
        (Sub, F32) => (1, SUBPS, VSUBPS), (Sub, F64) => (1, SUBPD, VSUBPD),
        (Mul, I16) => (1, PMULLW, VPMULLW), (Mul, I32) => (2, PMULLD, VPMULLD),
        (Mul, F32) => (1, MULPS, VMULPS), (Mul, F64) => (1, MULPD, VMULPD),
        (Div, F32) => (1, DIVPS, VDIVPS), (Div, F64) => (1, DIVPD, VDIVPD),
        (Sqrt, F32) => (1, SQRTPS, VSQRTPS), (Sqrt, F64) => (1, SQRTPD, VSQRTPD),
        (Fma, F32) => (3, VFMADD231PS, VFMADD231PS), (Fma, F64) => (3, VFMADD231PD, VFMADD231PD),
        (Min, I8) => (2, PMINSB, VPMINSB), (Min, I16) => (1, PMINSW, VPMINSW), (Min, I32) => (2, PMINSD, VPMINSD),
        (Max, I8) => (2, PMAXSB, VPMAXSB), (Max, I16) => (1, PMAXSW, VPMAXSW), (Max, I32) => (2, PMAXSD, VPMAXSD),
        (MinU, I8) => (1, PMINUB, VPMINUB), (MinU, I16) => (2, PMINUW, VPMINUW), (MinU, I32) => (2, PMINUD, VPMINUD),
        (MaxU, I8) => (1, PMAXUB, VPMAXUB), (MaxU, I16) => (2, PMAXUW, VPMAXUW), (MaxU, I32) => (2, PMAXUD, VPMAXUD),
        (Shl(_), I16) => (1, PSLLW, VPSLLW), (Shl(_), I32) => (1, PSLLL, VPSLLD), (Shl(_), I64) => (1, PSLLQ, VPSLLQ),
        (ShrU(_), I16) => (1, PSRLW, VPSRLW), (ShrU(_), I32) => (1, PSRLL, VPSRLD), (ShrU(_), I64) => (1, PSRLQ, VPSRLQ),
        (Shr(_), I16) => (1, PSRAW, VPSRAW), (Shr(_), I32) => (1, PSRAL, VPSRAD),
        (Compare(_), F32) => (1, CMPPS, VCMPPS), (Compare(_), F64) => (1, CMPPD, VCMPPD),
        (Compare(Cond::Eq), I8) => (1, PCMPEQB, VPCMPEQB), (Compare(Cond::Eq), I16) => (1, PCMPEQW, VPCMPEQW),
        (Compare(Cond::Eq), I32) => (1, PCMPEQL, VPCMPEQD), (Compare(Cond::Eq), I64) => (2, PCMPEQQ, VPCMPEQQ),
        (Compare(Cond::Lt), I8) => (1, PCMPGTB, VPCMPGTB), (Compare(Cond::Lt), I16) => (1, PCMPGTW, VPCMPGTW),
        (Compare(Cond::Lt), I32) => (1, PCMPGTL, VPCMPGTD), (Compare(Cond::Lt), I64) => (2, PCMPGTQ, VPCMPGTQ),
        (IntToFloat, F32) => (1, CVTPL2PS, VCVTDQ2PS),
        (Total, I8) => (1, PSADBW, VPSADBW),
        _ => return None,
    };
    Some(Form { level, sse, avx })
}

impl Selector<'_> {
    pub fn lanes(&mut self, value: Value, op: LaneOp, lane: Type) {
        let (args, is_wide) = (self.func.args(value), self.func[value].ty == Type::V256);
        let (x, y) = (args[0], args[args.len() - 1]);
        // An operation that the level lacks comes only behind a test for it, and is best done whole.
        let is_best = |form: &Form| form.level <= self.level || is_wide || !is_composed(op, lane);
        let Some(form) = form(op, lane).filter(is_best) else {
            return self.composed(value, op, lane, x, y);
        };
        let asm = if is_wide { form.avx } else { form.sse };
        match op {
            LaneOp::Sqrt | LaneOp::IntToFloat => self.emit_move(asm, &[read(x), write(value)]),
            LaneOp::Fma => self.emit_move(asm, &[read(x), read(args[1]), modify(y, value)]),
            LaneOp::Shl(count) | LaneOp::Shr(count) | LaneOp::ShrU(count) => {
                self.lanewise(asm, x, Part::Imm(count.into()), value);
            }
            LaneOp::Compare(cond) if lane.is_float() => {
                let predicate = Part::Imm(match cond {
                    Cond::Eq => 0,
                    Cond::Lt | Cond::LtU => 1,
                    Cond::Le | Cond::LeU => 2,
                    Cond::Ne => 4,
                });
                match is_wide {
                    true => self.emit_move(asm, &[predicate, read(y), read(x), write(value)]),
                    false => self.emit_move(asm, &[read(y), modify(x, value), predicate]),
                }
            }
            LaneOp::Compare(Cond::Lt) => self.lanewise(asm, y, read(x), value),
            LaneOp::Add | LaneOp::Mul | LaneOp::And | LaneOp::Or | LaneOp::Xor if !is_wide => {
                self.two_address(asm, true, x, read(y), value);
            }
            _ => self.lanewise(asm, x, read(y), value),
        }
    }

    /// `result = x op operand`, in the two-address form of SSE or the three-address form of AVX.
    fn lanewise(&mut self, asm: Asm, x: impl Into<Var>, operand: Part, result: impl Into<Var>) {
        let result = result.into();
        let ty = match result {
            Var::Temp(vreg) => self.code.vregs[vreg].ty,
            Var::Value(value) | Var::Derived(value) => self.func[value].ty,
        };
        match ty {
            Type::V256 => self.emit_move(asm, &[operand, read(x), write(result)]),
            _ => self.emit_move(asm, &[operand, modify(x, result)]),
        }
    }

    /// Picks the 32-bit lanes that the pairs of bits in `order` number.
    fn shuffle(&mut self, order: i64, x: impl Into<Var>, result: impl Into<Var>) {
        self.emit_move(Asm::PSHUFD, &[Part::Imm(order), read(x), write(result)]);
    }

    fn composed(&mut self, value: Value, op: LaneOp, lane: Type, x: Value, y: Value) {
        let ty = self.func[value].ty;
        match op {
            LaneOp::Splat => self.splat(value, lane, x),
            LaneOp::Half(nth) => {
                self.emit_move(Asm::VEXTRACTI128, &[Part::Imm(nth.into()), read(x), write(value)])
            }
            LaneOp::Down(bytes) => self.lanewise(Asm::PSRLO, x, Part::Imm(bytes.into()), value),
            LaneOp::First => self.emit_move(Asm::MOVQ, &[read(x), write(value)]),
            LaneOp::Total => {
                let [low, high, add] = match ty {
                    Type::V256 => [Asm::VPUNPCKLDQ, Asm::VPUNPCKHDQ, Asm::VPADDQ],
                    _ => [Asm::PUNPCKLLQ, Asm::PUNPCKHLQ, Asm::PADDQ],
                };
                let (first, second) = (self.temp(ty), self.temp(ty));
                self.lanewise(low, x, read(y), first);
                self.lanewise(high, x, read(y), second);
                self.lanewise(add, first, read(second), value);
            }
            LaneOp::Mul => {
                let [odd_x, odd_y, even, odd, low_even, low_odd] = [(); 6].map(|()| self.temp(ty));
                self.shuffle(0b11_11_01_01, x, odd_x);
                self.shuffle(0b11_11_01_01, y, odd_y);
                self.lanewise(Asm::PMULULQ, x, read(y), even);
                self.lanewise(Asm::PMULULQ, odd_x, read(odd_y), odd);
                self.shuffle(0b10_00, even, low_even);
                self.shuffle(0b10_00, odd, low_odd);
                self.lanewise(Asm::PUNPCKLLQ, low_even, read(low_odd), value);
            }
            LaneOp::Compare(Cond::Eq) => {
                let (halves, swapped) = (self.temp(ty), self.temp(ty));
                self.lanewise(Asm::PCMPEQL, x, read(y), halves);
                self.shuffle(0b10_11_00_01, halves, swapped);
                self.lanewise(Asm::PAND, halves, read(swapped), value);
            }
            _ => panic!("GOAMD64=v{} has no {op:?} on lanes of {lane:?}", self.level),
        }
    }

    fn splat(&mut self, value: Value, lane: Type, scalar: Value) {
        let (is_wide, mut first) = (self.func[value].ty == Type::V256, Var::from(scalar));
        let mut step = |this: &mut Self, asm, parts: &dyn Fn(Var, Var) -> Vec<Part>| {
            let next = this.temp(Type::V128).into();
            this.emit_move(asm, &parts(std::mem::replace(&mut first, next), next));
        };
        if !lane.is_float() {
            step(self, if is_wide { Asm::VMOVQ } else { Asm::MOVQ }, &|from, to| {
                vec![read(from), write(to)]
            });
        }
        if !is_wide && lane == Type::I8 {
            step(self, Asm::PUNPCKLBW, &|from, to| vec![read(from), modify(from, to)]);
        }
        if !is_wide && lane.size() < 4 {
            step(self, Asm::PSHUFLW, &|from, to| vec![Part::Imm(0), read(from), write(to)]);
        }
        if is_wide {
            let broadcast = sized(
                lane,
                [Asm::VPBROADCASTB, Asm::VPBROADCASTW, Asm::VPBROADCASTD, Asm::VPBROADCASTQ],
            );
            self.emit_move(broadcast, &[read(first), write(value)]);
        } else {
            self.shuffle(if lane.size() == 8 { 0b01_00_01_00 } else { 0 }, first, value);
        }
    }
}
