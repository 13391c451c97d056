//! Integer arithmetic. Values of less than 32 bits are worked on as 32.

use tuco_asm_arm64::Mnemonic::{self as Asm, *};
use tuco_asm_arm64::{Condition, Shift, constant};
use tuco_backend::mir::Props;
use tuco_backend::select::build::*;
use tuco_ssa::{Op, Type, Value};

use super::Selector;
use crate::opcode::Opcode;
use crate::reg::{ZERO, access};

impl Selector<'_> {
    /// A register whose low 32 bits or more are the number `value`.
    pub fn widened(&mut self, value: Value, is_signed: bool) -> Var {
        let ty = self.func[value].ty;
        match self.func.as_const(value) {
            _ if ty.size() >= 4 || !is_signed && self.is_zero_extended(value) => value.into(),
            Some(bits) if is_signed => self.literal(Type::I32, bits).into(),
            _ if is_signed => {
                self.compute(if ty == Type::I8 { SXTBW } else { SXTHW }, Type::I32, &[read(value)])
            }
            _ => self.compute(access(false, ty.size()), Type::I32, &[read(value)]),
        }
    }

    /// The operand, kind and count of a shift that can become part of the current instruction.
    pub fn shifted(&self, value: Value) -> Option<(Value, Shift, u8)> {
        let (op, ty) = (self.func[value].op, self.func[value].ty);
        let shift = match op {
            Op::Shl => Shift::Left,
            Op::ShrU if ty.size() >= 4 => Shift::Right,
            Op::Shr if ty.size() >= 4 => Shift::SignedRight,
            _ => return None,
        };
        let [x, count] = self.absorb(value, op)?;
        let count = self.func.as_const(count).filter(|&count| (count as u64) < ty.bits().into())?;
        Some((x, shift, count as u8))
    }

    /// The operands of a commutative operation, with second the one that best folds into it.
    fn commuted(&self, x: Value, y: Value) -> (Value, Value) {
        let rank = |value: Value| match self.func[value].op {
            Op::Const(_) => 3,
            op @ (Op::Mul | Op::Complement) if self.facts[value].uses == 1 => {
                1 + u8::from(op == Op::Mul)
            }
            _ => u8::from(self.shifted(value).is_some()),
        };
        if rank(x) > rank(y) { (y, x) } else { (x, y) }
    }

    /// `result = x op y`, where `op` can shift `y`.
    fn with_shift(&mut self, op: Asm, x: Value, y: Value, result: Value) {
        let (opcode, y) = match self.shifted(y) {
            Some((y, shift, count)) => (Opcode::Shifted(op, shift, count), y),
            None => (Opcode::Plain(op), y),
        };
        self.emit_own(opcode, &[read(y), read(x), write(result)]);
    }

    pub fn add(&mut self, value: Value) {
        let (ty, x, y) = self.operands_of(value);
        let adds = self.func[value].op != Op::Sub;
        let (x, y) = if adds { self.commuted(x, y) } else { (x, y) };
        let op = |adds| if adds { either(ty, ADDW, ADD) } else { either(ty, SUBW, SUB) };

        let addend = self.func.as_const(y).filter(|y| constant::addend(y.unsigned_abs()).is_some());
        if let Some(y) = addend {
            self.emit(op(adds == (y >= 0)), &[Part::Imm(y.abs()), read(x), write(value)]);
        } else if let Some([a, b]) = self.absorb(y, Op::Mul) {
            let op = if adds { either(ty, MADDW, MADD) } else { either(ty, MSUBW, MSUB) };
            self.emit(op, &[read(a), read(x), read(b), write(value)]);
        } else {
            self.with_shift(op(adds), x, y, value);
        }
    }

    pub fn multiply(&mut self, value: Value) {
        let (ty, x, y) = self.operands_of(value);
        let (x, y) = self.commuted(x, y);
        match self.func.as_const(y) {
            Some(factor @ 3..=0x4000_0001) if (factor as u64 - 1).is_power_of_two() => {
                let op = Opcode::Shifted(either(ty, ADDW, ADD), Shift::Left, factor.ilog2() as u8);
                self.emit_own(op, &[read(x), read(x), write(value)]);
            }
            _ => self.emit(either(ty, MULW, MUL), &[read(y), read(x), write(value)]),
        }
    }

    pub fn multiply_high(&mut self, value: Value) {
        let (ty, x, y) = self.operands_of(value);
        let is_signed = self.func[value].op == Op::MulHigh;
        let [x, y] = [x, y].map(|factor| read(self.widened(factor, is_signed)));
        if ty.size() == 8 {
            return self.emit(if is_signed { SMULH } else { UMULH }, &[y, x, write(value)]);
        }

        let product = self.compute(if is_signed { SMULL } else { UMULL }, Type::I64, &[y, x]);
        self.emit(LSR, &[Part::Imm(ty.bits().into()), read(product), write(value)]);
    }

    pub fn divide(&mut self, value: Value) {
        let (ty, x, y) = self.operands_of(value);
        let op = self.func[value].op;
        let is_signed = matches!(op, Op::Div | Op::Rem);
        let [x, y] = [x, y].map(|operand| read(self.widened(operand, is_signed)));
        let divide = if is_signed { either(ty, SDIVW, SDIV) } else { either(ty, UDIVW, UDIV) };
        if matches!(op, Op::Div | Op::DivU) {
            return self.emit(divide, &[y, x, write(value)]);
        }

        let quotient = self.compute(divide, either(ty, Type::I32, Type::I64), &[y, x]);
        self.emit(either(ty, MSUBW, MSUB), &[y, x, read(quotient), write(value)]);
    }

    /// The constant `value`, if a logical instruction can hold it.
    pub fn mask(&self, value: Value) -> Option<u64> {
        let ty = self.func[value].ty;
        let bits = ty.unsigned(self.func.as_const(value)?);
        constant::mask(bits, ty.size() == 8).map(|_| bits)
    }

    pub fn bitwise(&mut self, value: Value) {
        let (ty, x, y) = self.operands_of(value);
        let (x, y) = self.commuted(x, y);
        let (op, with_complement) = match self.func[value].op {
            Op::And => (either(ty, ANDW, AND), either(ty, BICW, BIC)),
            Op::Or => (either(ty, ORRW, ORR), either(ty, ORNW, ORN)),
            _ => (either(ty, EORW, EOR), either(ty, EONW, EON)),
        };

        match (self.mask(y), self.shifted(x), self.absorb(y, Op::Complement)) {
            (Some(mask), Some((x, Shift::Right, count)), _)
                if matches!(op, AND | ANDW) && mask & mask.wrapping_add(1) == 0 =>
            {
                let width = mask.count_ones().min(ty.bits() - u32::from(count));
                let [start, width] = [count.into(), width.into()].map(Part::Imm);
                self.emit(either(ty, UBFXW, UBFX), &[start, read(x), width, write(value)]);
            }
            (Some(mask), ..) => self.emit(op, &[Part::Imm(mask as i64), read(x), write(value)]),
            (_, _, Some([y])) => self.with_shift(with_complement, x, y, value),
            _ => self.with_shift(op, x, y, value),
        }
    }

    pub fn unary(&mut self, value: Value) {
        let ty = self.func[value].ty;
        let op = match self.func[value].op {
            Op::Neg => either(ty, NEGW, NEG),
            Op::Complement => either(ty, MVNW, MVN),
            _ => sized(ty, [MOVD, REV16W, REVW, REV]),
        };
        self.emit(op, &[read(self.func.arg(value, 0)), write(value)]);
    }

    pub fn shift(&mut self, value: Value) {
        let (ty, x, count) = self.operands_of(value);
        let kind = self.func[value].op;
        let op = match kind {
            Op::Shl => either(ty, LSLW, LSL),
            Op::Shr => either(ty, ASRW, ASR),
            _ => either(ty, LSRW, LSR),
        };

        let bits = i64::from(ty.bits());
        let count = match self.func.as_const(count).map(|count| count & (bits - 1)) {
            Some(count) if bits < 32 && kind != Op::Shl => {
                let parts = [Part::Imm(count), read(x), Part::Imm(bits - count), write(value)];
                return self.emit(if kind == Op::Shr { SBFXW } else { UBFXW }, &parts);
            }
            Some(count) => Part::Imm(count),
            None => read(self.unmasked(count, ty)),
        };
        let x = if kind == Op::Shl { x.into() } else { self.widened(x, kind == Op::Shr) };
        self.emit(op, &[count, read(x), write(value)]);
    }

    /// The machine rotates only to the right, and no less than 32 bits.
    pub fn rotate(&mut self, value: Value) {
        let (ty, x, count) = self.operands_of(value);
        let mut filled = self.widened(x, false);
        for width in [8, 16].into_iter().filter(|&width| u32::from(width) >= ty.bits()) {
            let doubled = self.temp(Type::I32);
            let parts = [read(filled), read(filled), write(doubled)];
            self.emit_own(Opcode::Shifted(ORRW, Shift::Left, width), &parts);
            filled = doubled.into();
        }

        let count = match self.func.as_const(count) {
            Some(count) => Part::Imm(count.wrapping_neg() & i64::from(ty.bits() - 1)),
            None => read(self.compute(NEGW, Type::I32, &[read(count)])),
        };
        self.emit(either(ty, RORW, ROR), &[count, read(filled), write(value)]);
    }

    pub fn extend(&mut self, value: Value) {
        let x = self.func.arg(value, 0);
        let from = self.func[x].ty;
        if self.func[value].op == Op::ZeroExtend {
            return self.emit(access(false, from.size()), &[read(x), write(value)]);
        }
        if self.func[value].ty.size() < 8 {
            return self
                .emit(if from == Type::I8 { SXTBW } else { SXTHW }, &[read(x), write(value)]);
        }

        let source = self
            .foldable_load(x)
            .map_or(read(x), |(pointer, offset)| Part::Mem(self.place(pointer, offset, from)));
        self.emit(sized(from, [MOVB, MOVH, MOVW, MOVD]), &[source, write(value)]);
    }

    pub fn count_bits(&mut self, value: Value) {
        let x = self.func.arg(value, 0);
        let ty = self.func[x].ty;
        let leading_zeros = either(ty, CLZW, CLZ);
        match self.func[value].op {
            Op::TrailingZeros => {
                let reversed = self.compute(either(ty, RBITW, RBIT), ty, &[read(x)]);
                self.emit(leading_zeros, &[read(reversed), write(value)]);
            }
            Op::BitLen => {
                let zeros = self.compute(leading_zeros, Type::I64, &[read(x)]);
                let width = self.literal(Type::I64, ty.bits().into());
                self.emit(SUB, &[read(zeros), read(width), write(value)]);
            }
            _ => self.emit_own(Opcode::PopCount(ty), &[read(x), write(value)]),
        }
    }

    pub fn wide(&mut self, value: Value, rest: &[Value]) {
        let Some(results) = self.wanted_results(value, rest) else { return };
        let (_, x, y) = self.operands_of(value);
        if self.func[value].op != Op::MulWide {
            return self.with_carry(value, results);
        }

        for (op, result) in [UMULH, MUL].into_iter().zip(results) {
            if let Some(result) = result {
                self.emit(op, &[read(y), read(x), write(result)]);
            }
        }
    }

    /// The carry flag is set by a carry, but cleared by a borrow.
    fn with_carry(&mut self, value: Value, [sum, carry_out]: [Option<Value>; 2]) {
        let (kind, args) = (self.func[value].op, self.func.args(value));
        let adds = kind == Op::AddCarry;
        let start = self.code.insts.len();
        let (saves, chained) = self.settle_carries(value);

        let mut pending = None;
        let (op, props) = if self.func.as_const(args[2]) == Some(0) {
            (if adds { ADDS } else { SUBS }, Props::empty())
        } else {
            let producer = self.carry_producer(args[2]).filter(|&from| self.func[from].op == kind);
            pending = producer.map(|producer| (producer, self.temp(Type::I64)));
            let carry = pending.map_or(read(args[2]), |(_, vreg)| read(vreg));
            let parts = if adds { [Part::Imm(1), carry] } else { [carry, Part::Reserved(ZERO)] };
            self.emit_with(Opcode::Plain(CMP), Props::empty(), &parts);
            (if adds { ADCS } else { SBCS }, Props::FLAGS_LIVE)
        };

        let sum = sum.map_or(Part::Reserved(ZERO), write);
        let parts = [self.read_or_zero(args[1]), self.read_or_zero(args[0]), sum];
        self.emit_with(Opcode::Plain(op), props, &parts);
        for carry in saves.into_iter().map(Var::from).chain(carry_out.map(Var::from)) {
            self.set(if adds { Condition::HS } else { Condition::LO }, carry);
        }

        for inst in &mut self.code.insts[chained..start] {
            inst.props |= Props::FLAGS_LIVE;
        }
        if let Some((producer, vreg)) = pending {
            self.await_carry(producer, vreg);
        }
    }
}
