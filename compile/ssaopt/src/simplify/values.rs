//! Simplifies and numbers pure values, and gives the rules their vocabulary.

use tuco_obj::Sym;
use tuco_ssa::{Op, Type, Value};

use super::numbering::Key;
use super::range::Range;
use super::{Simplifier, fold, rules};

impl Simplifier<'_> {
    /// The one value for an operation without operands. `spare` serves as it if there is none yet.
    pub(super) fn intern(&mut self, op: Op, ty: Type, spare: Option<Value>) -> Value {
        let key = Key { op, ty, args: &[], scope: 0 };
        self.constants.find(self.func, self.dom, self.root, key).unwrap_or_else(|vacancy| {
            let value = spare.unwrap_or_else(|| self.func.add_inst(op, ty, &[], self.pos));
            self.func[value].pos = self.func.pos;
            self.constants.insert(vacancy, value, self.root);
            self.hoisted.push(value);
            self.define(value);
            value
        })
    }

    pub(super) fn constant(&mut self, ty: Type, bits: i64) -> Value {
        let bits = if ty == Type::F32 { ty.unsigned(bits) as i64 } else { ty.wrap(bits) };
        self.intern(Op::Const(bits), ty, None)
    }

    /// A value for a pure operation: an existing one, a simpler one, or a new one in the current
    /// block.
    pub(super) fn make(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.func.add_inst(op, ty, args, self.pos);
        self.pure(value)
    }

    pub(super) fn shift(&mut self, op: Op, x: Value, count: i64) -> Value {
        let count = self.constant(Type::I64, count);
        self.make(op, self.func[x].ty, &[x, count])
    }

    /// `x` as a `ty`, through `extension` if that is wider.
    pub(super) fn resize(&mut self, extension: Op, x: Value, ty: Type) -> Value {
        match self.func[x].ty.size().cmp(&ty.size()) {
            std::cmp::Ordering::Less => self.make(extension, ty, &[x]),
            std::cmp::Ordering::Equal => x,
            std::cmp::Ordering::Greater => self.make(Op::Truncate, ty, &[x]),
        }
    }

    /// The opposite of a boolean, as 0 or 1 of type `ty`.
    pub(super) fn negation(&mut self, condition: Value, ty: Type) -> Value {
        let not = self.make(Op::Not, Type::BOOL, &[condition]);
        self.resize(Op::ZeroExtend, not, ty)
    }

    /// What stands for `value`, whose operands are resolved. If that is itself, it is now in the
    /// current block.
    pub(super) fn pure(&mut self, value: Value) -> Value {
        let (op, ty) = (self.func[value].op, self.func[value].ty);
        if let Some(bits) = fold::fold(self.func, value) {
            return self.constant(ty, bits);
        }
        if op.is_commutative() && self.func[self.func.arg(value, 0)].op.is_constant() {
            let second = self.func.arg(value, 1);
            if self.func.as_const(second).is_none() {
                self.func.args_mut(value).swap(0, 1);
            }
        }
        let range = if ty.is_float() { Range::ANY } else { self.facts.infer(self.func, value) };
        if let Some(bits) = range.constant().filter(|&bits| bits == 0 || ty != Type::Ptr) {
            return self.constant(ty, bits);
        }
        let Some(simpler) = self.rewrite(value) else { return self.number(value, range) };
        if matches!(op, Op::Div | Op::DivU | Op::Rem | Op::RemU) {
            // The expansion of a division hides its bounds.
            self.facts.narrow(self.func, simpler, range);
            let dividend = self.func.arg(value, 0);
            if matches!(op, Op::DivU) && self.is_natural(dividend) {
                self.facts.order(self.func, simpler, dividend, 0);
            }
        }
        if self.func[simpler].ty == ty { simpler } else { self.make(Op::PtrCast, ty, &[simpler]) }
    }

    fn rewrite(&mut self, value: Value) -> Option<Value> {
        match (self.func[value].op, self.func.args(value)) {
            (Op::Compare(_), &[x, _]) if self.func[x].ty.is_float() => None,
            (Op::Compare(cond), &[x, y]) => match self.facts.decide(self.func, cond, x, y) {
                Some(truth) => Some(self.constant(Type::BOOL, truth.into())),
                None => rules::comparison(self, value),
            },
            _ if self.func[value].ty.is_float() => rules::float(self, value),
            _ => rules::integer(self, value),
        }
    }

    /// An earlier value that computes the same, or else `value`.
    fn number(&mut self, value: Value, range: Range) -> Value {
        let (func, op) = (&*self.func, self.func[value].op);
        let scope = match op {
            // Comparing again is cheaper than keeping the flags.
            Op::Compare(_) => self.block.index() as u32,
            // Saved across a call, an `AddPtr` might point past an object or into a dead slot; the
            // others go stale.
            Op::AddPtr | Op::PtrCast | Op::GetG => self.memory.epoch,
            _ => 0,
        };
        let key = Key { op, ty: func[value].ty, args: func.args(value), scope };
        match self.numbering.find(func, self.dom, self.block, key) {
            Ok(earlier) => {
                self.facts.narrow(func, earlier, range);
                earlier
            }
            Err(vacancy) => {
                self.numbering.insert(vacancy, value, self.block);
                self.facts.define(value, range);
                self.out.push(value);
                if matches!(op, Op::Div | Op::DivU) {
                    self.share_division(value);
                }
                value
            }
        }
    }

    /// Gives `value` the range that its operation and type imply.
    pub(super) fn define(&mut self, value: Value) {
        let is_integer = self.func[value].ty.is_integer();
        self.facts.define(
            value,
            if is_integer { self.facts.infer(self.func, value) } else { Range::ANY },
        );
    }

    /// Whether the rule of this name, which applies, may be used.
    #[inline]
    pub(super) fn fires(&self, rule: &'static str) -> bool {
        let enabled = !self.options.disables(rule);
        if enabled && let Some(on_rule) = self.options.on_rule {
            on_rule(rule);
        }
        enabled
    }

    pub(super) fn range(&self, value: Value) -> Range {
        self.facts.range(self.func, value)
    }

    pub(super) fn operand_type(&self, value: Value) -> Type {
        self.func[self.func.arg(value, 0)].ty
    }

    pub(super) fn is_natural(&self, value: Value) -> bool {
        self.range(value).min >= 0
    }

    pub(super) fn is_boolean(&self, value: Value) -> bool {
        self.func[value].ty == Type::BOOL && self.range(value).umax <= 1
    }

    /// Whether `value` is a boolean wherever it is computed, and not only by what is known here.
    pub(super) fn is_test(&self, value: Value) -> bool {
        matches!(self.func[value].op, Op::Compare(_) | Op::Not)
    }

    pub(super) fn fits_signed(&self, value: Value, ty: Type) -> bool {
        let (range, full) = (self.range(value), Range::full(ty));
        full.min <= range.min && range.max <= full.max
    }

    pub(super) fn fits_unsigned(&self, value: Value, ty: Type) -> bool {
        self.range(value).umax <= Range::full(ty).umax
    }

    /// Whether `value` is a cast from a `from`, and the stack cannot have moved since.
    pub(super) fn is_current_cast(&self, value: Value, from: Type) -> bool {
        let func = &*self.func;
        let key = Key {
            op: Op::PtrCast,
            ty: func[value].ty,
            args: func.args(value),
            scope: self.memory.epoch,
        };
        matches!(func[value].op, Op::PtrCast)
            && self.operand_type(value) == from
            && self.numbering.find(func, self.dom, self.block, key).ok() == Some(value)
    }

    /// Other symbols may share an address if they are empty.
    pub(super) fn are_distinct_types(&self, a: Sym, b: Sym) -> bool {
        let is_type = |sym| {
            ["type:", "go:itab."]
                .iter()
                .any(|&prefix| self.options.symbols.name(sym).starts_with(prefix))
        };
        a != b && is_type(a) && is_type(b)
    }
}
