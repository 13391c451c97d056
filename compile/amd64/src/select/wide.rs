//! Arithmetic with two results: full products, long division, and additions that pass on a carry.

use tuco_asm_amd64::Mnemonic as Asm;
use tuco_backend::Reg;
use tuco_backend::mir::Props;
use tuco_ssa::{Op, Type, Value};

use super::Selector;
use super::build::*;
use crate::reg::Amd64Reg;

impl Selector<'_> {
    pub fn multiply_high(&mut self, value: Value) {
        let (ty, x, y) = self.operands_of(value);
        let signed = matches!(self.func[value].op, Op::MulHigh);
        if ty.size() < 4 {
            let (x, y, product) =
                (self.widened(x, signed), self.widened(y, signed), self.temp(Type::I32));
            self.emit_with(Asm::IMULL, Props::COMMUTES, &[read_any(y), modify(x, product)]);
            return self.emit(Asm::SHRL, &[Part::Imm(ty.bits().into()), modify(product, value)]);
        }
        let op = if signed {
            either(ty, Asm::IMULL, Asm::IMULQ)
        } else {
            either(ty, Asm::MULL, Asm::MULQ)
        };
        let low = self.temp(ty);
        self.full_product(op, x, y, [value.into(), low.into()]);
    }

    fn full_product(&mut self, op: Asm, x: Value, y: Value, [high, low]: [Var; 2]) {
        // A constant costs nothing to put in AX, and a load nothing to leave in memory.
        let (x, y) = self.commuted(x, y);
        let (x, y) = if self.func.as_const(y).is_some() { (y, x) } else { (x, y) };
        let operand = self.register_or_memory(y);
        let props =
            if matches!(operand, Part::Operand(..)) { Props::COMMUTES } else { Props::empty() };
        self.emit_with(
            op,
            props,
            &[operand, reads_in(Reg::AX, x), writes_in(Reg::DX, high), writes_in(Reg::AX, low)],
        );
    }

    pub fn wide(&mut self, value: Value, rest: &[Value]) {
        let Some(needed) = self.wanted_results(value, rest) else { return };
        let results =
            needed.map(|result| result.map_or_else(|| self.temp(Type::I64).into(), Var::from));
        match (self.func[value].op, self.func.args(value)) {
            (Op::MulWide, &[x, y]) if self.level >= 3 => {
                let (x, y) = self.commuted(x, y);
                let parts = [
                    self.register_or_memory(y),
                    write(results[1]),
                    write(results[0]),
                    reads_in(Reg::DX, x),
                ];
                self.emit_move(Asm::MULXQ, &parts);
            }
            (Op::MulWide, &[x, y]) => self.full_product(Asm::MULQ, x, y, results),
            (Op::DivWide, &[high, low, divisor]) => {
                let (quotient, remainder) =
                    (writes_in(Reg::AX, results[0]), writes_in(Reg::DX, results[1]));
                let parts = [
                    read_any(divisor),
                    reads_in(Reg::DX, high),
                    reads_in(Reg::AX, low),
                    quotient,
                    remainder,
                ];
                self.emit(Asm::DIVQ, &parts);
            }
            _ => self.with_carry(value, results[0], needed[1]),
        }
    }

    fn with_carry(&mut self, value: Value, sum: Var, carry_out: Option<Value>) {
        let (adds, args) = (matches!(self.func[value].op, Op::AddCarry), self.func.args(value));
        let (x, y) = if adds { self.commuted(args[0], args[1]) } else { (args[0], args[1]) };
        let operand = self.immediate(y).map_or_else(|| self.register_or_memory(y), Part::Imm);
        let mut props = if adds && matches!(operand, Part::Operand(..)) {
            Props::COMMUTES
        } else {
            Props::empty()
        };
        let start = self.code.insts.len();
        let (saves, chained) = self.settle_carries(value);
        let mut pending = None;
        let op = if self.func.as_const(args[2]) == Some(0) {
            if adds { Asm::ADDQ } else { Asm::SUBQ }
        } else {
            pending = self.carry_producer(args[2]).map(|producer| (producer, self.temp(Type::I64)));
            self.emit(
                Asm::BTL,
                &[Part::Imm(0), pending.map_or(read(args[2]), |(_, vreg)| read(vreg))],
            );
            props |= Props::FLAGS_LIVE;
            if adds { Asm::ADCQ } else { Asm::SBBQ }
        };
        self.emit_with(op, props, &[operand, modify(x, sum)]);
        for carry in saves.into_iter().map(Var::from).chain(carry_out.map(Var::from)) {
            let (byte, props) = (self.temp(Type::I8), Props::KEEPS_FLAGS | Props::FLAGS_LIVE);
            self.emit_with(Asm::SETCS, props, &[write(byte)]);
            self.emit_with(Asm::MOVBLZX, props, &[read(byte), write(carry)]);
        }
        for inst in &mut self.code.insts[chained..start] {
            inst.props |= Props::FLAGS_LIVE;
        }
        if let Some((producer, vreg)) = pending {
            self.await_carry(producer, vreg);
        }
    }
}
