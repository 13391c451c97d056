//! Comparisons of every comparable type.

use tuco_ir::{BinaryOp, ExprId, ExprKind};
use tuco_platform::runtime::Entry;
use tuco_ssa::{Block, Cond, Likely, Op, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::memory::{Address, Operand};
use crate::repr::Class;

/// Plain memory up to this size is compared word by word, not by a call.
const MAX_INLINE_BYTES: u64 = 48;

impl Lower<'_> {
    pub(crate) fn comparison(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Value {
        let class = self.class_of(left);
        let (mut x, mut y) = match (op, class) {
            (BinaryOp::Eq | BinaryOp::Ne, _) => return self.equality(op, left, right),
            (_, Class::String) => {
                let (x, y) = (self.borrowed_string(left), self.borrowed_string(right));
                (self.runtime_value(Entry::cmpstring, &[x[0], x[1], y[0], y[1]]), self.int(0))
            }
            _ => (self.scalar(left), self.scalar(right)),
        };
        if matches!(op, BinaryOp::Gt | BinaryOp::Ge) {
            (x, y) = (y, x);
        }
        let cond = match (op, class) {
            (BinaryOp::Lt | BinaryOp::Gt, Class::Unsigned) => Cond::LtU,
            (BinaryOp::Lt | BinaryOp::Gt, _) => Cond::Lt,
            (_, Class::Unsigned) => Cond::LeU,
            _ => Cond::Le,
        };
        self.compare(cond, x, y)
    }

    fn equality(&mut self, op: BinaryOp, left: ExprId, right: ExprId) -> Value {
        match self.deciding_part(left, right) {
            Some(part) => {
                let (x, y) = (self.part_of(left, part), self.part_of(right, part));
                self.compare(if op == BinaryOp::Eq { Cond::Eq } else { Cond::Ne }, x, y)
            }
            None if op == BinaryOp::Eq => {
                self.outcome(|this, yes, no| this.branch_on_equal(left, right, yes, no))
            }
            None => self.outcome(|this, yes, no| this.branch_on_equal(left, right, no, yes)),
        }
    }

    /// The one part that says whether the operands are equal, if one does.
    fn deciding_part(&mut self, left: ExprId, right: ExprId) -> Option<usize> {
        let body = self.body;
        let either = |test: &dyn Fn(ExprId) -> bool| test(left) || test(right);
        match self.class_of(left) {
            Class::String => {
                either(&|side| self.string_bytes(side).is_some_and(<[u8]>::is_empty)).then_some(1)
            }
            Class::Interface | Class::Any => {
                either(&|side| matches!(body[side].kind, ExprKind::Zero)).then_some(0)
            }
            Class::Complex | Class::Struct | Class::Array => None,
            _ => Some(0),
        }
    }

    pub(crate) fn branch_on_equal(&mut self, left: ExprId, right: ExprId, yes: Block, no: Block) {
        if self.deciding_part(left, right).is_some() {
            let equal = self.equality(BinaryOp::Eq, left, right);
            return self.b.branch(equal, Likely::Unknown, yes, no);
        }
        let ty = self.body[left].ty;
        match self.repr(ty).class {
            Class::String => match (self.string_bytes(left), self.string_bytes(right)) {
                (_, Some(bytes)) => self.require_string(left, bytes, no),
                (Some(bytes), _) => self.require_string(right, bytes, no),
                _ => {
                    let (x, y) = (self.borrowed_string(left), self.borrowed_string(right));
                    self.require_equal(ty, Operand::Scalars(x), Operand::Scalars(y), no);
                }
            },
            Class::Interface | Class::Any
                if self.boxed_operand(left).or(self.boxed_operand(right)).is_some() =>
            {
                self.require_equal_to_concrete(left, right, no);
            }
            _ => {
                let (x, y) = (self.value(left), self.value(right));
                self.require_equal(ty, x, y, no);
            }
        }
        self.b.jump(yes);
    }

    /// The concrete value that `expr` converts to an interface, if it can be compared without a
    /// panic.
    fn boxed_operand(&mut self, expr: ExprId) -> Option<ExprId> {
        let ExprKind::Convert(operand) = self.body[expr].kind else { return None };
        let ty = self.body[operand].ty;
        (!self.repr(ty).class.is_interface() && self.is_comparable(ty)).then_some(operand)
    }

    /// Compares an interface with a concrete value without boxing that value.
    fn require_equal_to_concrete(&mut self, left: ExprId, right: ExprId, no: Block) {
        let (concrete, value, boxed) = match (self.boxed_operand(left), self.boxed_operand(right)) {
            (_, Some(concrete)) => {
                let boxed = self.scalars(left);
                (concrete, self.value(concrete), boxed)
            }
            (Some(concrete), None) => (concrete, self.value(concrete), self.scalars(right)),
            (None, None) => unreachable!(),
        };
        let ty = self.body[concrete].ty;
        let expected = self.type_word(ty, self.body[left].ty);
        self.require_same(boxed[0], expected, no);
        let held = self.unbox(ty, boxed[1]);
        self.require_equal(ty, held, value, no);
    }

    fn require_same(&mut self, x: Value, y: Value, no: Block) {
        let same = self.compare(Cond::Eq, x, y);
        self.require(same, Likely::Unknown, no);
    }

    /// Goes to `no` unless two values are equal.
    pub(crate) fn require_equal(&mut self, ty: TypeId, x: Operand, y: Operand, no: Block) {
        let repr = self.repr(ty);
        match repr.class {
            _ if repr.size == 0 => {}
            Class::Struct | Class::Array if !repr.is_scalar() => {
                let (x, y) = (self.in_memory(ty, x), self.in_memory(ty, y));
                if self.is_plain_memory(ty) {
                    return self.require_same_bytes(x, y, repr.size, no);
                }
                let args = [self.pointer_to(x), self.pointer_to(y)];
                let equal =
                    self.call_symbol(self.cx.catalog.equal_symbol(ty), &args, &[Type::BOOL])[0];
                self.require(equal, Likely::Unknown, no);
            }
            Class::Struct => {
                self.require_alike(ty, &x, &y, no);
                for index in 0..repr.field_count() {
                    let field = self.reprs.fields(&repr)[index];
                    if !field.is_blank {
                        let (x, y) =
                            (self.field(ty, x.clone(), index), self.field(ty, y.clone(), index));
                        self.require_equal(field.ty, x, y, no);
                    }
                }
            }
            Class::Array => self.require_equal(repr.elem, x, y, no),
            Class::String | Class::Interface | Class::Any => {
                let (x, y) = (self.parts(ty, x), self.parts(ty, y));
                let (first, function, args) = match repr.class {
                    // Generic code looks for a NaN so.
                    Class::String if x == y => return,
                    Class::String => (1, Entry::memequal, [x[0], y[0], x[1]]),
                    Class::Any => (0, Entry::efaceeq, [x[0], x[1], y[1]]),
                    _ => (0, Entry::ifaceeq, [x[0], x[1], y[1]]),
                };
                self.require_same(x[first], y[first], no);
                let equal = self.runtime_value(function, &args);
                self.require(equal, Likely::Unknown, no);
            }
            _ => {
                for index in 0..repr.part_count() {
                    let (x, y) = (self.part(ty, &x, index), self.part(ty, &y, index));
                    self.require_same(x, y, no);
                }
            }
        }
    }

    /// Before two structs' strings are read, compares their lengths and the numbers beside them. It
    /// stops at a field whose comparison may panic, since that must happen in order.
    pub(crate) fn require_alike(&mut self, ty: TypeId, x: &Operand, y: &Operand, no: Block) {
        let repr = self.repr(ty);
        let mut follows_string = false;
        for index in 0..repr.field_count() {
            let field = self.reprs.fields(&repr)[index];
            let part = match self.repr(field.ty).class {
                _ if field.is_blank => continue,
                Class::String => 1,
                Class::Bool | Class::Signed | Class::Unsigned | Class::Pointer
                    if follows_string =>
                {
                    0
                }
                Class::Interface | Class::Any => return,
                Class::Struct | Class::Array if !self.is_plain_memory(field.ty) => return,
                _ => continue,
            };
            follows_string = true;
            let [x, y] = [x, y].map(|record| {
                let field_value = self.field(ty, record.clone(), index);
                self.part(field.ty, &field_value, part)
            });
            self.require_same(x, y, no);
        }
    }

    pub(crate) fn require_same_bytes(&mut self, x: Address, y: Address, size: u64, no: Block) {
        if size > MAX_INLINE_BYTES {
            let args = [self.pointer_to(x), self.pointer_to(y), self.int(size as i64)];
            let equal = self.runtime_value(Entry::memequal, &args);
            return self.require(equal, Likely::Unknown, no);
        }
        for (offset, ty) in chunks(size) {
            let (x, y) = (self.load(ty, x.plus(offset)), self.load(ty, y.plus(offset)));
            self.require_same(x, y, no);
        }
    }

    fn require_string(&mut self, string: ExprId, bytes: &[u8], no: Block) {
        let (string, len) = (self.borrowed_string(string), self.int(bytes.len() as i64));
        self.require_same(string[1], len, no);
        self.require_bytes(string[0], bytes, no);
    }

    /// Goes to `no` unless the memory at `pointer` holds `bytes`.
    pub(crate) fn require_bytes(&mut self, pointer: Value, bytes: &[u8], no: Block) {
        if bytes.len() as u64 > MAX_INLINE_BYTES / 2 {
            let args =
                [pointer, self.symbol(self.cx.symbols.string(bytes)), self.int(bytes.len() as i64)];
            let equal = self.runtime_value(Entry::memequal, &args);
            return self.require(equal, Likely::Unknown, no);
        }
        for (offset, ty) in chunks(bytes.len() as u64) {
            let chunk = &bytes[offset as usize..][..ty.size() as usize];
            let expected = self.constant(
                ty,
                chunk.iter().rev().fold(0, |word, &byte| word << 8 | i64::from(byte)),
            );
            let actual = self.load(ty, Address::at(pointer).plus(offset));
            self.require_same(actual, expected, no);
        }
    }

    /// `min` or `max` of two ordered values.
    pub(crate) fn extreme(
        &mut self,
        ty: TypeId,
        is_max: bool,
        x: &[Value],
        y: &[Value],
    ) -> crate::emit::Scalars {
        let function = match (self.repr(ty).class, self.type_of(x[0]), is_max) {
            (Class::String, _, false) => Entry::strmin,
            (Class::String, _, true) => Entry::strmax,
            (_, Type::F32, false) => Entry::fmin32,
            (_, Type::F32, true) => Entry::fmax32,
            (_, Type::F64, false) => Entry::fmin64,
            (_, Type::F64, true) => Entry::fmax64,
            (class, ..) => {
                let (low, high) = if is_max { (x[0], y[0]) } else { (y[0], x[0]) };
                let replace = self.compare(
                    if class == Class::Signed { Cond::Lt } else { Cond::LtU },
                    low,
                    high,
                );
                return smallvec::smallvec![self.push(
                    Op::Select,
                    self.type_of(x[0]),
                    &[replace, y[0], x[0]]
                )];
            }
        };
        let call = |this: &mut Self| this.call_runtime(function, &[x, y].concat());
        if !self.type_of(x[0]).is_float() {
            return call(self);
        }
        // Only NaNs and equal values, which may be zeros of two signs, need the runtime.
        let (low, high) = if is_max { (y, x) } else { (x, y) };
        let [x_wins, y_wins] =
            [(low, high), (high, low)].map(|(a, b)| self.compare(Cond::Lt, a[0], b[0]));
        let otherwise = |this: &mut Self| this.choose(y_wins, Likely::True, |_| y.into(), call);
        self.choose(x_wins, Likely::Unknown, |_| x.into(), otherwise)
    }
}

/// The fewest loads that cover `size` bytes. The last may overlap the one before.
fn chunks(size: u64) -> impl Iterator<Item = (u64, Type)> {
    let width = if size == 0 { 1 } else { 1 << size.ilog2().min(3) };
    (0..size).step_by(width as usize).map(move |offset| {
        let width = (size - offset).next_power_of_two().min(width);
        (offset.min(size - width), Type::int(width))
    })
}
