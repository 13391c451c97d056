//! Shorthand for appending instructions and small pieces of control flow.

use smallvec::{SmallVec, smallvec};
use tuco_obj::Sym;
use tuco_platform::runtime::Entry;
use tuco_ssa::{Block, Cond, Likely, Op, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::repr::MAX_SCALARS;

/// The parts of a value, in memory order.
pub(crate) type Scalars = SmallVec<[Value; MAX_SCALARS]>;

impl Lower<'_> {
    #[inline]
    pub(crate) fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.b.push(op, ty, args)
    }

    pub(crate) fn effect(&mut self, op: Op, args: &[Value]) {
        self.b.push(op, Type::Void, args);
    }

    #[inline]
    pub(crate) fn type_of(&self, value: Value) -> Type {
        self.b.func[value].ty
    }

    pub(crate) fn known(&self, value: Value) -> Option<i64> {
        self.b.func.as_const(value)
    }

    pub(crate) fn constant(&mut self, ty: Type, value: i64) -> Value {
        self.push(Op::Const(if ty.is_float() { value } else { ty.wrap(value) }), ty, &[])
    }

    pub(crate) fn int(&mut self, value: i64) -> Value {
        self.constant(Type::I64, value)
    }

    pub(crate) fn boolean(&mut self, value: bool) -> Value {
        self.constant(Type::BOOL, value.into())
    }

    pub(crate) fn nil(&mut self) -> Value {
        self.constant(Type::Ptr, 0)
    }

    pub(crate) fn float(&mut self, ty: Type, value: f64) -> Value {
        let bits = if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() };
        self.constant(ty, bits as i64)
    }

    pub(crate) fn symbol(&mut self, sym: Sym) -> Value {
        self.push(Op::SymAddr(sym), Type::Ptr, &[])
    }

    /// The address of a variable in package runtime.
    pub(crate) fn runtime_variable(&mut self, name: &str) -> Value {
        self.symbol(self.cx.symbols.data(name))
    }

    /// The address of a type's descriptor, which the collector need not see.
    pub(crate) fn descriptor(&mut self, ty: TypeId) -> Value {
        self.push(Op::SymAddr(self.cx.catalog.type_symbol(ty)), Type::I64, &[])
    }

    /// A descriptor that serves only to allocate and copy values, and that all types of one layout
    /// share.
    pub(crate) fn layout_descriptor(&mut self, ty: TypeId) -> Value {
        self.push(Op::SymAddr(self.cx.catalog.layout_symbol(ty)), Type::I64, &[])
    }

    pub(crate) fn unary(&mut self, op: Op, x: Value) -> Value {
        self.push(op, self.type_of(x), &[x])
    }

    pub(crate) fn binary(&mut self, op: Op, x: Value, y: Value) -> Value {
        self.push(op, self.type_of(x), &[x, y])
    }

    pub(crate) fn with_constant(&mut self, op: Op, x: Value, y: i64) -> Value {
        let y = self.constant(self.type_of(x), y);
        self.binary(op, x, y)
    }

    /// `count * size`, for an `I64` count.
    pub(crate) fn scale(&mut self, count: Value, size: u64) -> Value {
        match self.known(count) {
            Some(count) => self.int(count.wrapping_mul(size as i64)),
            None if size == 1 => count,
            None => self.with_constant(Op::Mul, count, size as i64),
        }
    }

    pub(crate) fn compare(&mut self, cond: Cond, x: Value, y: Value) -> Value {
        self.push(Op::Compare(cond), Type::BOOL, &[x, y])
    }

    pub(crate) fn compare_with(&mut self, cond: Cond, x: Value, y: i64) -> Value {
        let y = self.constant(self.type_of(x), y);
        self.compare(cond, x, y)
    }

    pub(crate) fn select(&mut self, cond: Value, yes: Value, no: Value) -> Value {
        self.push(Op::Select, self.type_of(yes), &[cond, yes, no])
    }

    /// Changes the width of an integer.
    pub(crate) fn resize(&mut self, value: Value, to: Type, signed: bool) -> Value {
        let from = self.type_of(value);
        if from.size() == to.size() {
            return value;
        }
        match self.known(value) {
            Some(bits) if signed || to.size() < from.size() => self.constant(to, bits),
            Some(bits) => self.constant(to, bits & ((1 << from.bits()) - 1)),
            None if to.size() < from.size() => self.push(Op::Truncate, to, &[value]),
            None => self.push(if signed { Op::SignExtend } else { Op::ZeroExtend }, to, &[value]),
        }
    }

    /// Reads the same bits as another type of the same size.
    pub(crate) fn reinterpret(&mut self, value: Value, to: Type) -> Value {
        let from = self.type_of(value);
        if from == to {
            value
        } else {
            self.push(
                if from.is_float() || to.is_float() { Op::Bitcast } else { Op::PtrCast },
                to,
                &[value],
            )
        }
    }

    /// Tells the optimizer that a length is not negative, nor above the capacity if one is given.
    pub(crate) fn assume_length(&mut self, len_and_cap: &[Value]) {
        if self.cx.options.optimize && len_and_cap.iter().any(|&value| self.known(value).is_none())
        {
            self.effect(Op::AssumeLength, len_and_cap);
        }
    }

    pub(crate) fn nil_check(&mut self, pointer: Value) {
        if !matches!(self.b.func[pointer].op, Op::SlotAddr(_) | Op::SymAddr(_)) {
            self.effect(Op::NilCheck, &[pointer]);
        }
    }

    /// Calls the runtime's `panic` function unless `ok` holds.
    pub(crate) fn check(&mut self, ok: Value, panic: Entry) {
        let panic = self.runtime_function(panic);
        self.effect(Op::Check(panic), &[ok]);
    }

    /// Goes on in a new block if `cond` holds, and at `otherwise` if not.
    pub(crate) fn require(&mut self, cond: Value, likely: Likely, otherwise: Block) {
        let next = self.b.block();
        self.b.branch(cond, likely, next, otherwise);
        self.b.enter(next);
    }

    /// Goes to `target` if `cond` holds, and on in a new block if not.
    pub(crate) fn jump_if(&mut self, cond: Value, likely: Likely, target: Block) {
        let next = self.b.block();
        self.b.branch(cond, likely, target, next);
        self.b.enter(next);
    }

    pub(crate) fn when(&mut self, cond: Value, likely: Likely, then: impl FnOnce(&mut Self)) {
        let done = self.b.block();
        self.require(cond, likely, done);
        if self.b.is_reachable() {
            then(self);
        }
        self.b.enter(done);
    }

    /// `if cond { then } else { otherwise }`, where both arms give the same kinds of scalars.
    pub(crate) fn choose(
        &mut self,
        cond: Value,
        likely: Likely,
        then: impl FnOnce(&mut Self) -> Scalars,
        otherwise: impl FnOnce(&mut Self) -> Scalars,
    ) -> Scalars {
        let (no, done) = (self.b.block(), self.b.block());
        self.require(cond, likely, no);
        let values = then(self);
        let variables: SmallVec<[_; MAX_SCALARS]> =
            values.iter().map(|&value| self.b.variable(self.b.func[value].ty)).collect();
        variables.iter().zip(values).for_each(|(&variable, value)| self.b.assign(variable, value));
        self.b.jump(done);
        self.b.enter(no);
        let values = otherwise(self);
        variables.iter().zip(values).for_each(|(&variable, value)| self.b.assign(variable, value));
        self.b.enter(done);
        variables.into_iter().map(|variable| self.b.read(variable)).collect()
    }

    /// [`choose`](Self::choose) for one value.
    pub(crate) fn choose_one(
        &mut self,
        cond: Value,
        likely: Likely,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        self.choose(cond, likely, |this| smallvec![then(this)], |this| smallvec![otherwise(this)])
            [0]
    }

    /// The boolean that says which of two blocks `decide` goes to.
    pub(crate) fn outcome(&mut self, decide: impl FnOnce(&mut Self, Block, Block)) -> Value {
        let (yes, no, done) = (self.b.block(), self.b.block(), self.b.block());
        let result = self.b.variable(Type::BOOL);
        decide(self, yes, no);
        for (block, value) in [(yes, true), (no, false)] {
            self.b.enter(block);
            let value = self.boolean(value);
            self.b.assign(result, value);
            self.b.jump(done);
        }
        self.b.enter(done);
        self.b.read(result)
    }

    /// Runs `turn` with each number from 0 up to `count`, in the type of `count`.
    pub(crate) fn count_up(
        &mut self,
        count: Value,
        below: Cond,
        turn: impl FnOnce(&mut Self, Value),
    ) {
        let pos = self.b.pos;
        let (head, done) = (self.b.block(), self.b.block());
        let counter = self.b.variable(self.type_of(count));
        let zero = self.constant(self.type_of(count), 0);
        self.b.assign(counter, zero);
        self.b.enter_open(head);
        let index = self.b.read(counter);
        let more = self.compare(below, index, count);
        self.require(more, Likely::True, done);
        turn(self, index);
        self.b.pos = pos;
        let next = self.with_constant(Op::Add, index, 1);
        self.b.assign(counter, next);
        self.b.jump(head);
        self.b.enter(done);
    }
}
