//! Comparisons, which are made again beside each instruction that reads their flags.

use tuco_asm_arm64::Condition::{self, *};
use tuco_asm_arm64::Mnemonic::*;
use tuco_asm_arm64::constant;
use tuco_backend::mir::Props;
use tuco_backend::select::build::*;
use tuco_ssa::{Bounds, Cond, Op, Value};

use super::Selector;
use crate::Kind;
use crate::opcode::{Opcode, Test};

const READS_FLAGS: Props = Props::FLAGS_LIVE.union(Props::KEEPS_FLAGS);

/// What tests `cond` on integers, as they stand and with their places changed.
fn conditions(cond: Cond) -> [Condition; 2] {
    match cond {
        Cond::Eq => [EQ, EQ],
        Cond::Ne => [NE, NE],
        Cond::Lt => [LT, GT],
        Cond::Le => [LE, GE],
        Cond::LtU => [LO, HI],
        Cond::LeU => [LS, HS],
    }
}

impl Selector<'_> {
    /// Looks through the negations of a boolean. Gives what is left, whether it is negated, and its
    /// comparison if that is worth making here.
    fn unwrapped(&mut self, mut value: Value) -> (Value, bool, Option<Cond>) {
        let mut is_negated = false;
        while self.func[value].op == Op::Not {
            value = self.func.arg(value, 0);
            is_negated = !is_negated;
        }

        let Op::Compare(cond) = self.func[value].op else { return (value, is_negated, None) };
        let has_constant = self.func.args(value).iter().any(|&x| self.func.as_const(x).is_some());
        let is_nearby = self.facts[value].innermost == self.here.innermost;
        (value, is_negated, (self.can_sink(value) || is_nearby && has_constant).then_some(cond))
    }

    /// Emits the branch or trap that `kind` makes of the test under which `value` is true.
    pub fn test(&mut self, value: Value, kind: impl FnOnce(Test) -> Kind) {
        let (value, is_negated, cond) = self.unwrapped(value);
        let (test, operand) = match (cond, self.func.args(value)) {
            (Some(cond), &[x, y]) => match self.register_test(cond, x, y) {
                Some((test, x)) => (test, Some(read(x))),
                None => (Test::Flags(self.compare(cond, x, y)), None),
            },
            _ => (Test::Bit { bit: 0, is_set: true }, Some(read(value))),
        };

        let test = if is_negated { test.negated() } else { test };
        self.push_inst(kind(test), Props::EFFECT | Props::FLAGS_LIVE, operand.as_slice());
    }

    /// A comparison with zero that a branch can make by itself, and what it looks at.
    fn register_test(&mut self, cond: Cond, x: Value, y: Value) -> Option<(Test, Var)> {
        let ty = Some(self.func[x].ty).filter(|ty| ty.is_integer())?;
        let sign = ty.bits() as u8 - 1;
        let (x, is_zero) = match (cond, self.func.as_const(x), self.func.as_const(y)) {
            (Cond::Lt, _, Some(0)) => {
                return Some((Test::Bit { bit: sign, is_set: true }, x.into()));
            }
            (Cond::Le, Some(0), _) => {
                return Some((Test::Bit { bit: sign, is_set: false }, y.into()));
            }
            (Cond::Eq | Cond::Ne, _, Some(0)) => (x, cond == Cond::Eq),
            (Cond::LtU, Some(0), _) => (y, false),
            _ => return None,
        };

        if let Some([x, mask]) = self.absorb(x, Op::And)
            && let Some(mask) = self.mask(mask).filter(|mask| mask.is_power_of_two())
        {
            return Some((Test::Bit { bit: mask.ilog2() as u8, is_set: !is_zero }, x.into()));
        }
        Some((Test::Zero { is_wide: ty.size() == 8, is_zero }, self.widened(x, false)))
    }

    /// Sets the flags from a boolean, and gives the condition under which it is true.
    fn condition(&mut self, value: Value) -> Condition {
        let (value, is_negated, cond) = self.unwrapped(value);
        let condition = match (cond, self.func.args(value)) {
            (Some(cond), &[x, y]) => self.compare(cond, x, y),
            _ => {
                self.emit_with(Opcode::Plain(TSTW), Props::empty(), &[Part::Imm(1), read(value)]);
                NE
            }
        };
        if is_negated { condition.negated() } else { condition }
    }

    fn compare(&mut self, cond: Cond, x: Value, y: Value) -> Condition {
        let ty = self.func[x].ty;
        if ty.is_float() {
            let op = Opcode::Plain(either(ty, FCMPS, FCMPD));
            self.emit_with(op, Props::empty(), &[read(y), read(x)]);
            // A NaN sets the carry and overflow flags, which would pass for "less".
            return match cond {
                Cond::Lt | Cond::LtU => MI,
                Cond::Le | Cond::LeU => LS,
                _ => conditions(cond)[0],
            };
        }

        let is_swapped = self.func.as_const(x).is_some();
        let (x, y) = if is_swapped { (y, x) } else { (x, y) };
        let is_signed = matches!(cond, Cond::Lt | Cond::Le);
        let number =
            |bits| if is_signed || ty.size() >= 4 { bits } else { ty.unsigned(bits) as i64 };
        let addend = self.func.as_const(y).map(number);

        let (op, y) = match addend.filter(|y| constant::addend(y.unsigned_abs()).is_some()) {
            Some(y @ ..0) => (either(ty, CMNW, CMN), Part::Imm(-y)),
            Some(y) => (either(ty, CMPW, CMP), Part::Imm(y)),
            None => (either(ty, CMPW, CMP), read(self.widened(y, is_signed))),
        };
        let x = self.widened(x, is_signed);
        self.emit_with(Opcode::Plain(op), Props::empty(), &[y, read(x)]);
        conditions(cond)[usize::from(is_swapped)]
    }

    pub fn boolean(&mut self, value: Value) {
        let condition = match (self.func[value].op, self.func.args(value)) {
            (Op::Compare(cond), &[x, y]) => self.compare(cond, x, y),
            (_, &[x]) if matches!(self.func[x].op, Op::Compare(_)) && self.facts[x].uses == 1 => {
                self.condition(x).negated()
            }
            (_, args) => return self.emit(EORW, &[Part::Imm(1), read(args[0]), write(value)]),
        };
        self.set(condition, value.into());
    }

    pub fn set(&mut self, condition: Condition, result: Var) {
        self.emit_with(Opcode::Conditional(CSET, condition), READS_FLAGS, &[write(result)]);
    }

    pub fn choose(&mut self, value: Value) {
        let args = self.func.args(value);
        let op = either(self.func[value].ty, CSELW, CSEL);
        let opcode = Opcode::Conditional(op, self.condition(args[0]));
        let parts = [self.read_or_zero(args[1]), self.read_or_zero(args[2]), write(value)];
        self.emit_with(opcode, READS_FLAGS, &parts);
    }

    pub fn bounds_check(&mut self, kind: Bounds, signed: bool, x: Value, y: Value) {
        let addend = |value| {
            self.func.as_const(value).filter(|&bits| constant::addend(bits as u64).is_some())
        };
        let parts = match (addend(x), addend(y)) {
            (_, Some(y)) => [read(x), Part::Imm(y)],
            (Some(x), None) => [Part::Imm(x), read(y)],
            (None, None) => [read(x), read(y)],
        };
        self.push_inst(Kind::Bounds { kind, signed }, Props::EFFECT, &parts);
    }
}
