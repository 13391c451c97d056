//! Expressions: finding where a value is, and computing those that are nowhere yet.

use smallvec::smallvec;
use tuco_ir::{BinaryOp, ExprId, ExprKind, UnaryOp};
use tuco_platform::runtime;
use tuco_ssa::{Block, Bounds, Likely, Op, Type, Value, Variable};
use tuco_types::TypeId;

use crate::Lower;
use crate::emit::Scalars;
use crate::memory::{Address, Operand};
use crate::repr::Class;

impl Lower<'_> {
    /// The value of an expression with a single part.
    pub(crate) fn scalar(&mut self, expr: ExprId) -> Value {
        self.part_of(expr, 0)
    }

    pub(crate) fn part_of(&mut self, expr: ExprId, index: usize) -> Value {
        let operand = self.locate_to_read(expr);
        self.part(self.body[expr].ty, &operand, index)
    }

    pub(crate) fn scalars(&mut self, expr: ExprId) -> Scalars {
        let operand = self.locate_to_read(expr);
        self.parts(self.body[expr].ty, operand)
    }

    /// The value of an expression; a large one is not copied.
    pub(crate) fn value(&mut self, expr: ExprId) -> Operand {
        match self.locate_to_read(expr) {
            Operand::Zero => Operand::Zero,
            operand => self.read(self.body[expr].ty, operand),
        }
    }

    /// An integer of any type, widened to `I64`.
    pub(crate) fn word(&mut self, expr: ExprId) -> Value {
        let (value, signed) = (self.scalar(expr), self.is_signed(expr));
        self.resize(value, Type::I64, signed)
    }

    pub(crate) fn is_signed(&mut self, expr: ExprId) -> bool {
        self.class_of(expr) == Class::Signed
    }

    pub(crate) fn class_of(&mut self, expr: ExprId) -> Class {
        self.repr(self.body[expr].ty).class
    }

    /// Evaluates an expression as far as finding where its value is.
    pub(crate) fn locate(&mut self, expr: ExprId) -> Operand {
        self.at(expr, |this| this.evaluate(expr))
    }

    /// Gives the instructions that `work` emits the position of `expr`.
    #[inline]
    pub(crate) fn at<T>(&mut self, expr: ExprId, work: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, pos) = (self.b.pos, self.body[expr].pos);
        if pos.is_known() {
            self.b.pos = pos;
        }
        let result = work(self);
        self.b.pos = outer;
        result
    }

    fn evaluate(&mut self, expr: ExprId) -> Operand {
        let ty = self.body[expr].ty;
        match self.body[expr].kind {
            ExprKind::Zero => Operand::Zero,
            ExprKind::Bool(value) => self.boolean(value).into(),
            ExprKind::Int(value) => {
                let ty = self.scalar_type(ty);
                self.constant(ty, value).into()
            }
            ExprKind::Float(value) => {
                let ty = self.scalar_type(ty);
                self.float(ty, value).into()
            }
            ExprKind::String(bytes) => Operand::Scalars(self.string_constant(&self.body[bytes])),
            ExprKind::Exact(_) => panic!("a constant of a type parameter survived instantiation"),
            ExprKind::Local(local) => self.locate_local(local),
            ExprKind::Global(object) => Operand::Memory(self.global(object)),
            ExprKind::Func(func) => self.func_value(func).into(),
            ExprKind::Closure(proc) => self.closure(expr, proc).into(),
            ExprKind::Unary(op, operand) => self.unary_expr(op, operand),
            ExprKind::Binary(op, left, right) => self.binary_expr(expr, op, left, right),
            ExprKind::Concat(operands) => Operand::Scalars(self.concat(expr, operands)),
            ExprKind::Deref(pointer) => {
                let pointer = self.scalar(pointer);
                self.nil_check(pointer);
                Operand::Memory(self.shared(Address::at(pointer)))
            }
            ExprKind::AddressOf(place) => {
                let address = self.address_of(place);
                let (pointer, ty) = (self.pointer_to(address), self.scalar_type(ty));
                if ty == Type::Ptr { self.reinterpret(pointer, ty) } else { pointer }.into()
            }
            ExprKind::Field(record, index) => {
                let operand = self.locate(record);
                self.field(self.body[record].ty, operand, index as usize)
            }
            ExprKind::Index(sequence, index) => {
                let operand = self.locate(sequence);
                self.index(self.body[sequence].ty, operand, index)
            }
            ExprKind::MapIndex(map, key) => self.map_read(map, key),
            ExprKind::Slice { operand, low, high, max } => {
                Operand::Scalars(self.slice(operand, low, high, max))
            }
            ExprKind::Convert(operand) => self.convert(expr, operand),
            ExprKind::Assert(operand) => self.assert(operand, ty),
            ExprKind::Unbox(operand) => self.unbox_expr(operand, ty),
            ExprKind::Composite(elements) => self.composite(expr, elements),
            ExprKind::SliceLiteral { len, elements, .. } => {
                Operand::Scalars(self.slice_literal(expr, len, elements))
            }
            ExprKind::MapLiteral(entries) => self.map_literal(expr, entries).into(),
            ExprKind::New(value) => {
                let address = self.allocate(self.body[value].ty, self.body.is_on_stack(expr));
                self.initialize(address, value);
                address.base.into()
            }
            ExprKind::Builtin(builtin, args) => self.builtin(expr, builtin, &self.body[args]),
        }
    }

    /// Evaluates a place: the result is `Variables` or `Memory`, unless the place has no size.
    pub(crate) fn locate_place(&mut self, place: ExprId) -> Operand {
        self.at(place, |this| match this.body[place].kind {
            ExprKind::Local(local) => this.locate_local_place(local),
            ExprKind::Field(record, index) => {
                let operand = this.locate_place(record);
                this.field(this.body[record].ty, operand, index as usize)
            }
            ExprKind::Index(array, index) if this.class_of(array) == Class::Array => {
                let operand = this.locate_place(array);
                this.index(this.body[array].ty, operand, index)
            }
            _ => this.evaluate(place),
        })
    }

    pub(crate) fn address_of(&mut self, place: ExprId) -> Address {
        match self.locate_place(place) {
            Operand::Memory(address) => address,
            _ => panic!("the address of a variable that is not in memory is taken"),
        }
    }

    pub(crate) fn field(&mut self, ty: TypeId, record: Operand, index: usize) -> Operand {
        let repr = self.repr(ty);
        let field = self.reprs.fields(&repr)[index];
        self.component(record, field.ty, field.offset, field.first_part as usize)
    }

    /// The piece of type `ty` that starts at this offset and part of a larger value.
    fn component(&mut self, whole: Operand, ty: TypeId, offset: u64, first_part: usize) -> Operand {
        match whole {
            Operand::Zero => Operand::Zero,
            Operand::Scalars(values) => {
                Operand::Scalars(values[first_part..][..self.repr(ty).part_count()].into())
            }
            Operand::Variables(first) => {
                Operand::Variables(Variable::new(first.index() + first_part))
            }
            Operand::Memory(address) => Operand::Memory(address.plus(offset)),
            Operand::Temporary(slot) => Operand::Memory(self.slot_address(slot).plus(offset)),
        }
    }

    fn index(&mut self, ty: TypeId, sequence: Operand, index: ExprId) -> Operand {
        let repr = self.repr(ty);
        let (start, len) = match repr.class {
            Class::Array => (None, self.int(repr.len as i64)),
            _ => (Some(self.part(ty, &sequence, 0)), self.part(ty, &sequence, 1)),
        };
        let (signed, index) = (self.is_signed(index), self.word(index));
        self.bounds_check(Bounds::Index, signed, index, len);
        let start = match (start, sequence) {
            (Some(pointer), _) if repr.class == Class::String => Address::at(pointer),
            (Some(pointer), _) => self.shared(Address::at(pointer)),
            (None, sequence @ (Operand::Memory(_) | Operand::Temporary(_))) => {
                self.in_memory(ty, sequence)
            }
            (None, Operand::Zero) => return Operand::Zero,
            // The check has failed. Code that follows still needs a place to name.
            (None, _) if repr.len == 0 => Address::at(self.runtime_variable(runtime::ZERO_BASE)),
            // Its one element, or one of several without a size.
            (None, sequence) => return sequence,
        };
        let size = self.repr(repr.elem).size;
        Operand::Memory(self.element(start, index, size))
    }

    pub(crate) fn bounds_check(&mut self, kind: Bounds, signed: bool, x: Value, y: Value) {
        let holds = match (self.known(x), self.known(y)) {
            (Some(x), Some(y)) => (x as u64) < y as u64 || (x == y && kind != Bounds::Index),
            (Some(0), None) => kind != Bounds::Index,
            _ => x == y && kind != Bounds::Index,
        };
        if !holds && self.cx.options.check_bounds {
            self.effect(Op::BoundsCheck { kind, signed }, &[x, y]);
        }
    }

    fn unary_expr(&mut self, op: UnaryOp, operand: ExprId) -> Operand {
        let op = match op {
            UnaryOp::Neg => Op::Neg,
            UnaryOp::Not => Op::Not,
            UnaryOp::Complement => Op::Complement,
        };
        let values = self.scalars(operand);
        Operand::Scalars(values.into_iter().map(|value| self.unary(op, value)).collect())
    }

    fn binary_expr(&mut self, expr: ExprId, op: BinaryOp, left: ExprId, right: ExprId) -> Operand {
        if matches!(op, BinaryOp::AndAlso | BinaryOp::OrElse) {
            return self.short_circuit(op, left, right).into();
        }
        if op.is_comparison() {
            return self.comparison(op, left, right).into();
        }
        let left = self.scalars(left);
        Operand::Scalars(self.arithmetic(op, self.body[expr].ty, &left, right))
    }

    fn short_circuit(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Value {
        let (more, done) = (self.b.block(), self.b.block());
        let result = self.b.variable(Type::BOOL);
        let shortcut = self.boolean(op == BinaryOp::OrElse);
        self.b.assign(result, shortcut);
        match op {
            BinaryOp::AndAlso => self.condition(left, more, done),
            _ => self.condition(left, done, more),
        }
        self.b.enter(more);
        self.count_edge();
        let value = self.scalar(right);
        self.b.assign(result, value);
        self.b.enter(done);
        self.b.read(result)
    }

    /// Goes to `yes` or `no` by a boolean expression.
    pub(crate) fn condition(&mut self, expr: ExprId, yes: Block, no: Block) {
        if !self.b.is_reachable() {
            return;
        }
        self.at(expr, |this| match this.body[expr].kind {
            ExprKind::Unary(UnaryOp::Not, operand) => this.condition(operand, no, yes),
            ExprKind::Binary(op @ (BinaryOp::AndAlso | BinaryOp::OrElse), left, right) => {
                let more = this.b.block();
                match op {
                    BinaryOp::AndAlso => this.condition(left, more, no),
                    _ => this.condition(left, yes, more),
                }
                this.b.enter(more);
                this.count_edge();
                this.condition(right, yes, no);
            }
            ExprKind::Binary(BinaryOp::Eq, left, right) => {
                this.branch_on_equal(left, right, yes, no)
            }
            ExprKind::Binary(BinaryOp::Ne, left, right) => {
                this.branch_on_equal(left, right, no, yes)
            }
            _ => {
                let value = this.scalar(expr);
                this.b.branch(value, Likely::Unknown, yes, no);
            }
        });
    }

    pub(crate) fn string_constant(&mut self, bytes: &[u8]) -> Scalars {
        let pointer =
            if bytes.is_empty() { self.nil() } else { self.symbol(self.cx.symbols.string(bytes)) };
        smallvec![pointer, self.int(bytes.len() as i64)]
    }

    /// The value of an integer constant.
    pub(crate) fn int_constant(&self, expr: ExprId) -> Option<i64> {
        match self.body[expr].kind {
            ExprKind::Int(value) => Some(value),
            ExprKind::Zero => Some(0),
            _ => None,
        }
    }
}
