//! Comparisons, which are made again beside each instruction that reads their flags.

use tuco_asm_amd64::Mnemonic as Asm;
use tuco_backend::Reg;
use tuco_backend::mir::{Base, Constant, Props};
use tuco_ssa::{Cond, Op, Type, Value};

use super::Selector;
use super::build::*;
use crate::cc::Cc;
use crate::opcode::Opcode;
use crate::reg::Amd64Reg;

const COMPARE: [Asm; 4] = [Asm::CMPB, Asm::CMPW, Asm::CMPL, Asm::CMPQ];
const TEST: [Asm; 4] = [Asm::TESTB, Asm::TESTW, Asm::TESTL, Asm::TESTQ];

impl Selector<'_> {
    /// Sets the flags from a boolean, and gives the condition under which it is true.
    pub fn condition(&mut self, mut value: Value) -> Cc {
        let mut negated = false;
        let cc = loop {
            let (op, args) = (self.func[value].op, self.func.args(value));
            let against_constant = || args.iter().any(|&arg| self.func.as_const(arg).is_some());
            let nearby = self.facts[value].innermost == self.here.innermost;
            let fuses = match op {
                Op::Not => true,
                Op::Compare(_) => self.can_sink(value) || nearby && against_constant(),
                _ => false,
            };
            if !fuses {
                break self.test_against_zero(value, Cc::Ne);
            }
            self.shared |= self.facts[value].uses > 1;
            match op {
                Op::Compare(cond) => break self.compare(cond, args[0], args[1]),
                _ => (value, negated) = (args[0], !negated),
            }
        };
        if negated { cc.negated() } else { cc }
    }

    fn compare(&mut self, cond: Cond, x: Value, y: Value) -> Cc {
        let ty = self.func[x].ty;
        if ty.is_float() {
            return self.compare_floats(cond, x, y);
        }
        let (x, y, cc) = match self.encodable(x) {
            Some(_) if self.encodable(y).is_none() => (y, x, Cc::of(cond).swapped()),
            _ => (x, y, Cc::of(cond)),
        };
        let parts = match (self.encodable(y), self.folded_load(x)) {
            (Some(Part::Imm(0)), _) => return self.test_against_zero(x, cc),
            (Some(constant), _) => [self.register_or_memory(x), constant],
            (None, Some(place)) => [Part::Mem(place), read(y)],
            (None, None) => [read_any(x), self.register_or_memory(y)],
        };
        self.emit(sized(ty, COMPARE), &parts);
        cc
    }

    /// The value as an immediate, which may be a symbol's address: a program that cannot move is
    /// linked in the low 2 GB.
    pub fn encodable(&self, value: Value) -> Option<Part> {
        match self.constant(value)? {
            Constant::Address(Base::Sym(_), _) if self.is_movable => None,
            Constant::Address(Base::Sym(sym), offset) => Some(Part::Sym(sym, offset)),
            _ => self.immediate(value).map(Part::Imm),
        }
    }

    fn test_against_zero(&mut self, value: Value, cc: Cc) -> Cc {
        let ty = self.func[value].ty;
        if let (Some([x, y]), Cc::Eq | Cc::Ne) = (self.absorb(value, Op::And), cc) {
            return self.test_bits(ty, x, y, cc);
        }
        match self.folded_load(value) {
            Some(place) => self.emit(sized(ty, COMPARE), &[Part::Mem(place), Part::Imm(0)]),
            // It becomes a TEST if the value is in a register.
            None => self.emit(sized(ty, COMPARE), &[read_any(value), Part::Imm(0)]),
        }
        cc
    }

    /// Compares `x & y` with zero.
    fn test_bits(&mut self, ty: Type, x: Value, y: Value, cc: Cc) -> Cc {
        let (x, y) = self.commuted(x, y);
        let mask = self.func.as_const(y).map(|mask| ty.unsigned(mask));
        let bit = match mask {
            Some(1) => {
                self.absorb(x, Op::ShrU).filter(|&[_, count]| self.func.as_const(count).is_none())
            }
            _ => None,
        };
        let bit = bit.map(|[x, count]| (x, self.unmasked(count, ty)));
        let bit = bit.or_else(|| {
            [(x, y), (y, x)].into_iter().find_map(|(x, y)| Some((x, self.single_bit(y)?)))
        });
        let (op, parts) = match (bit.filter(|_| ty.size() >= 4), mask) {
            (Some((x, count)), _) => (either(ty, Asm::BTL, Asm::BTQ), [read(count), read(x)]),
            (_, Some(mask @ ..=0xff)) => {
                (Asm::TESTB, [Part::Imm((mask as i8).into()), self.register_or_memory(x)])
            }
            (_, Some(mask @ ..=0xffff_ffff)) => {
                (Asm::TESTL, [Part::Imm((mask as i32).into()), self.register_or_word(x)])
            }
            (_, Some(mask)) if mask.is_power_of_two() => {
                (Asm::BTQ, [Part::Imm(mask.trailing_zeros().into()), read(x)])
            }
            _ => match self.immediate(y) {
                Some(mask) => (Asm::TESTQ, [Part::Imm(mask), self.register_or_memory(x)]),
                None => (sized(ty, TEST), [read(x), self.register_or_memory(y)]),
            },
        };
        self.emit(op, &parts);
        match (op, cc) {
            (Asm::BTL | Asm::BTQ, Cc::Ne) => Cc::Below,
            (Asm::BTL | Asm::BTQ, _) => Cc::AboveEq,
            _ => cc,
        }
    }

    /// A NaN sets the carry, zero and parity flags, so `x < y` is asked as "y above x".
    fn compare_floats(&mut self, cond: Cond, x: Value, y: Value) -> Cc {
        let ((y, x), cc) = match cond {
            Cond::Eq if x == y => ((y, x), Cc::Ordered),
            Cond::Ne if x == y => ((y, x), Cc::Unordered),
            Cond::Eq => (self.commuted(y, x), Cc::FloatEq),
            Cond::Ne => (self.commuted(y, x), Cc::FloatNe),
            Cond::Lt | Cond::LtU => ((y, x), Cc::Above),
            Cond::Le | Cond::LeU => ((y, x), Cc::AboveEq),
        };
        let right =
            if self.func.as_const(y) == Some(0) { Part::Reserved(Reg::ZERO) } else { read(y) };
        self.emit(
            either(self.func[x].ty, Asm::UCOMISS, Asm::UCOMISD),
            &[self.register_or_memory(x), right],
        );
        cc
    }

    pub fn boolean(&mut self, value: Value) {
        let cc = match (self.func[value].op, self.func.args(value)) {
            (Op::Compare(cond), &[x, y]) => self.compare(cond, x, y),
            (_, &[x]) if matches!(self.func[x].op, Op::Compare(_)) && self.facts[x].uses == 1 => {
                self.condition(x).negated()
            }
            (_, args) => return self.emit(Asm::XORL, &[Part::Imm(1), modify(args[0], value)]),
        };
        self.set(cc, value.into());
    }

    pub fn set(&mut self, cc: Cc, result: Var) {
        let (first, second, join) = match cc {
            Cc::FloatEq => (Cc::Eq, Cc::Ordered, Asm::ANDL),
            Cc::FloatNe => (Cc::Ne, Cc::Unordered, Asm::ORL),
            _ => {
                return self.emit_with(
                    cc.set(),
                    Props::FLAGS_LIVE | Props::KEEPS_FLAGS,
                    &[write(result)],
                );
            }
        };
        let (x, y) = (self.temp(Type::BOOL), self.temp(Type::BOOL));
        self.set(first, x.into());
        self.set(second, y.into());
        self.emit_with(join, Props::COMMUTES, &[read(y), modify(x, result)]);
    }

    pub fn choose(&mut self, value: Value) {
        let &[condition, if_true, if_false] = self.func.args(value) else {
            unreachable!("Select has three operands")
        };
        let mut cc = self.condition(condition);
        if matches!(cc, Cc::FloatEq | Cc::FloatNe) {
            let boolean = self.temp(Type::BOOL);
            self.set(cc, boolean.into());
            self.emit(Asm::CMPB, &[read(boolean), Part::Imm(0)]);
            cc = Cc::Ne;
        }
        self.conditional_move(cc, if_true.into(), if_false.into(), value);
    }

    pub fn conditional_move(&mut self, cc: Cc, if_true: Var, if_false: Var, value: Value) {
        let kind = Opcode::Select { cc, wide: self.func[value].ty.size() == 8 };
        let props = Props::FLAGS_LIVE | Props::KEEPS_FLAGS | Props::COMMUTES;
        self.emit_kind(kind, props, &[read_any(if_true), modify(if_false, value)]);
    }
}
