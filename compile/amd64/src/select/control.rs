//! Calls, run-time checks and terminators.

use tuco_asm_amd64::Mnemonic as Asm;
use tuco_backend::Reg;
use tuco_backend::mir::{Base, Props};
use tuco_obj::Sym;
use tuco_ssa::{Bounds, CallId, Op, Type, Value};

use super::Selector;
use super::build::*;
use crate::Kind;
use crate::cc::Cc;
use crate::reg::Amd64Reg;

impl Selector<'_> {
    pub fn get_g(&mut self, value: Value) {
        self.emit_move(Asm::MOVQ, &[Part::Reserved(Reg::G), write(value)]);
    }

    pub fn caller_pc(&mut self, value: Value) {
        self.emit_move(Asm::MOVQ, &[Part::Mem(Place::at(Base::Incoming, -8)), write(value)]);
    }

    pub fn call(&mut self, call: CallId, args: &[Value], rest: &[Value]) {
        let leading = &args[..self.func.calls[call].target.leading_operands()];
        // Delve cannot step into a call whose target is in memory.
        let code = leading.first().map(|&code| read(code));
        self.call_through(code, call, args, rest);
    }

    pub fn jump(&mut self, op: Op, args: &[Value]) {
        match op {
            Op::Branch(_) => {
                let has_flags = self.previous == Some(args[0])
                    && self.func[args[0]].op == Op::AtomicCompareSwap;
                let cc = if has_flags { Cc::Eq } else { self.condition(args[0]) };
                self.emit_kind(Kind::Branch(cc), Props::EFFECT | Props::FLAGS_LIVE, &[]);
            }
            Op::JumpTable(table) if self.is_movable => {
                let table_address = self.scratch(Type::I64, None);
                self.emit_kind(
                    Kind::JumpTable(table),
                    Props::EFFECT,
                    &[read(args[0]), table_address],
                )
            }
            Op::JumpTable(table) => {
                self.emit_kind(Kind::JumpTable(table), Props::EFFECT, &[read(args[0])])
            }
            Op::Jump => self.emit_kind(Kind::Jump, Props::EFFECT, &[]),
            _ => self.emit_kind(Kind::Unreachable, Props::EFFECT, &[]),
        }
    }

    pub fn check(&mut self, holds: Value, panic: Sym) {
        let cc = self.condition(holds).negated();
        self.emit_kind(Kind::Trap(cc, panic), Props::EFFECT | Props::FLAGS_LIVE, &[]);
    }

    pub fn bounds_check(&mut self, kind: Bounds, signed: bool, x: Value, y: Value) {
        let parts = match (self.immediate(x), self.immediate(y)) {
            (_, Some(y)) => [read(x), Part::Imm(y)],
            (Some(x), None) => [Part::Imm(x), self.register_or_memory(y)],
            (None, None) => [read(x), self.register_or_memory(y)],
        };
        self.emit_kind(Kind::Bounds { kind, signed }, Props::EFFECT, &parts);
    }

    pub fn nil_check(&mut self, pointer: Value) {
        let is_settled = self.leave_nil_check_to_access(pointer);
        if !is_settled {
            let parts = [Part::Reserved(Reg::AX), Part::Mem(Place::based_on(pointer, 0))];
            self.emit_with(Asm::TESTB, Props::CHECKS_NIL, &parts);
        }
    }
}
