//! Range loops over integers, arrays, slices, strings and maps.

use smallvec::smallvec;
use tuco_ir::{Block, Builtin, ExprId, ExprKind, LocalFlags, LocalId, StmtKind};
use tuco_platform::layout::map::{ITERATOR_POINTER_WORDS, ITERATOR_SIZE};
use tuco_platform::runtime::Entry;
use tuco_ssa::{Cond, Likely, Op, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::memory::{Address, Operand};
use crate::repr::Class;

#[derive(Clone, Copy)]
struct Turn {
    key: Option<LocalId>,
    value: Option<LocalId>,
    body: Block,
}

impl Lower<'_> {
    pub(crate) fn range(
        &mut self,
        subject: ExprId,
        key: Option<LocalId>,
        value: Option<LocalId>,
        body: Block,
    ) {
        let turn = Turn { key, value, body };
        match self.class_of(subject) {
            Class::String => self.range_over_string(subject, turn),
            Class::Map => self.range_over_map(subject, turn),
            class @ (Class::Signed | Class::Unsigned) => {
                let count = self.scalar(subject);
                self.count_up(
                    count,
                    if class == Class::Signed { Cond::Lt } else { Cond::LtU },
                    |this, index| {
                        this.take_turn(turn, index.into(), Operand::Zero);
                    },
                );
            }
            _ => self.range_over_elements(subject, turn),
        }
    }

    fn take_turn(&mut self, turn: Turn, key: Operand, value: Operand) {
        self.count_edge();
        self.define_if_wanted(turn.key, key);
        self.define_if_wanted(turn.value, value);
        self.loop_body(turn.body);
    }

    fn range_over_elements(&mut self, subject: ExprId, turn: Turn) {
        let (elem, start, len) = self.sequence(subject, turn.value.is_some());
        if let Some(start) = start
            && self.class_of(subject) == Class::Slice
            && self.only_clears(subject, turn)
        {
            let zero = self.int(0);
            return self.clear_elements(elem, start.base, zero, len);
        }
        let size = self.repr(elem).size;
        self.assume_length(&[len]);
        self.count_up(len, Cond::Lt, |this, index| {
            let value = match start.filter(|_| turn.value.is_some()) {
                Some(start) => Operand::Memory(this.element(start, index, size)),
                None => Operand::Zero,
            };
            this.take_turn(turn, index.into(), value);
        });
    }

    /// The element type, the first element and the length of an array, pointer to array or slice.
    fn sequence(
        &mut self,
        subject: ExprId,
        wants_values: bool,
    ) -> (TypeId, Option<Address>, Value) {
        let ty = self.body[subject].ty;
        let repr = self.repr(ty);
        if repr.class == Class::Slice {
            let slice = self.source_elements(subject);
            return (repr.elem, Some(self.shared(Address::at(slice[0]))), slice[1]);
        }
        let array = if repr.class == Class::Pointer { self.repr(repr.elem) } else { repr };
        let operand = self.locate(subject);
        let start = wants_values.then(|| {
            if repr.class == Class::Pointer {
                let pointer = self.part(ty, &operand, 0);
                if array.len > 0 {
                    self.nil_check(pointer);
                }
                return self.shared(Address::at(pointer));
            }
            let operand =
                if self.never_changes(subject) { operand } else { self.snapshot(ty, operand) };
            self.in_memory(ty, operand)
        });
        (array.elem, start, self.int(array.len as i64))
    }

    fn never_changes(&self, expr: ExprId) -> bool {
        let changes = LocalFlags::REASSIGNED | LocalFlags::ADDRESS_TAKEN;
        match self.body[expr].kind {
            ExprKind::Local(local) => !self.body[local].flags.intersects(changes),
            ExprKind::Field(record, _) => self.never_changes(record),
            ExprKind::Composite(_) => true,
            _ => false,
        }
    }

    /// The loop's one statement, apart from labels, if it has a key and no value.
    fn sole_statement(&self, turn: Turn) -> Option<(LocalId, StmtKind)> {
        let kinds = self.body[turn.body].iter().map(|&stmt| self.body[stmt].kind);
        let mut kinds = kinds.filter(|kind| !matches!(kind, StmtKind::Label { .. }));
        let found = (turn.key?, kinds.next()?);
        // The report of a race names the statement's own line.
        let may_replace = self.cx.options.optimize && !self.notes.is_raced;
        (kinds.next().is_none() && turn.value.is_none() && may_replace).then_some(found)
    }

    pub(crate) fn is_local(&self, expr: ExprId, local: LocalId) -> bool {
        matches!(self.body[expr].kind, ExprKind::Local(other) if other == local)
    }

    /// Whether the loop is `for i := range s { s[i] = zero }`, and `s` is the same on every trip.
    fn only_clears(&mut self, subject: ExprId, turn: Turn) -> bool {
        let Some((key, StmtKind::Assign(place, value))) = self.sole_statement(turn) else {
            return false;
        };
        let ExprKind::Index(slice, index) = self.body[place].kind else { return false };
        let is_zero = match self.body[value].kind {
            ExprKind::Zero | ExprKind::Int(0) | ExprKind::Bool(false) => true,
            ExprKind::Float(value) => value.to_bits() == 0,
            ExprKind::String(bytes) => bytes.is_empty(),
            ExprKind::Composite(elements) => elements.is_empty(),
            _ => false,
        };
        if !(is_zero && self.body.is_same(slice, subject) && self.is_local(index, key)) {
            return false;
        }

        let ty = self.body[subject].ty;
        let elem = self.repr(ty).elem;
        self.is_private_local(subject)
            || !self.may_lie_in_own_elements(ty) && self.place_survives(subject, elem)
    }

    fn is_private_local(&self, expr: ExprId) -> bool {
        matches!(self.body[expr].kind, ExprKind::Local(local) if !self.body[local].flags.contains(LocalFlags::ADDRESS_TAKEN))
    }

    /// Whether `place` is still the same variable after writes to elements of the type `elem`.
    fn place_survives(&mut self, place: ExprId, elem: TypeId) -> bool {
        match self.body[place].kind {
            ExprKind::Local(_) | ExprKind::Global(_) => true,
            ExprKind::Field(outer, _) => self.place_survives(outer, elem),
            ExprKind::Deref(pointer) => self.value_survives(pointer, elem),
            ExprKind::Index(array, index) if self.class_of(array) == Class::Array => {
                self.place_survives(array, elem) && self.value_survives(index, elem)
            }
            ExprKind::Index(base, index) | ExprKind::MapIndex(base, index) => {
                self.value_survives(base, elem) && self.value_survives(index, elem)
            }
            _ => false,
        }
    }

    /// Whether `expr` still has the same value after such writes.
    fn value_survives(&mut self, expr: ExprId, elem: TypeId) -> bool {
        match self.body[expr].kind {
            ExprKind::Int(_) | ExprKind::String(_) => true,
            ExprKind::Binary(_, left, right) => {
                self.value_survives(left, elem) && self.value_survives(right, elem)
            }
            _ if self.is_private_local(expr) => true,
            // A pointer is no part of an element that has none.
            _ => {
                let is_pointer =
                    matches!(self.class_of(expr), Class::Pointer | Class::Slice | Class::Map);
                is_pointer && !self.repr(elem).has_pointers && self.place_survives(expr, elem)
            }
        }
    }

    /// Whether the loop is `for k := range m { delete(m, k) }`, with keys that equal themselves.
    fn only_deletes(&mut self, subject: ExprId, turn: Turn) -> bool {
        let Some((key, StmtKind::Eval(expr))) = self.sole_statement(turn) else { return false };
        let ExprKind::Builtin(Builtin::Delete, args) = self.body[expr].kind else { return false };
        let key_type = self.body[key].ty;
        self.body.is_same(self.body[args][0], subject)
            && self.is_local(self.body[args][1], key)
            && (self.repr(key_type).class == Class::String || self.is_plain_memory(key_type))
            && !self.may_be_found_in_itself(subject)
    }

    /// Whether the expression for a map looks something up in a map of that type, which may be
    /// itself.
    fn may_be_found_in_itself(&self, map: ExprId) -> bool {
        let underlying = |expr: ExprId| self.cx.program.types.underlying(self.body[expr].ty);
        let mut found = false;
        self.body.walk_expr(map, &mut |part| {
            found |= matches!(self.body[part].kind, ExprKind::MapIndex(holder, _) if underlying(holder) == underlying(map));
        });
        found
    }

    fn range_over_string(&mut self, subject: ExprId, turn: Turn) {
        let (pos, string) = (self.b.pos, self.scalars(subject));
        self.assume_length(&string[1..]);
        let (head, done, position) = (self.b.block(), self.b.block(), self.b.variable(Type::I64));
        let zero = self.int(0);
        self.b.assign(position, zero);
        self.b.enter_open(head);
        let index = self.b.read(position);
        let more = self.compare(Cond::LtU, index, string[1]);
        self.require(more, Likely::True, done);
        let address = self.element(Address::at(string[0]), index, 1);
        let byte = self.load(Type::I8, address);
        let is_ascii = self.compare_with(Cond::LeU, byte, 0x7f);
        let decoded = self.choose(
            is_ascii,
            Likely::True,
            |this| {
                smallvec![
                    this.resize(byte, Type::I32, false),
                    this.with_constant(Op::Add, index, 1)
                ]
            },
            |this| this.call_runtime(Entry::decoderune, &[string[0], string[1], index]),
        );
        self.b.assign(position, decoded[1]);
        self.take_turn(turn, index.into(), decoded[0].into());
        self.b.pos = pos;
        self.b.jump(head);
        self.b.enter(done);
    }

    fn range_over_map(&mut self, subject: ExprId, turn: Turn) {
        let (pos, map, descriptor) =
            (self.b.pos, self.scalar(subject), self.descriptor(self.body[subject].ty));
        if self.only_deletes(subject, turn) {
            self.call_runtime(Entry::mapclear, &[descriptor, map]);
            return;
        }
        let (head, done, iterator) =
            (self.b.block(), self.b.block(), self.raw_slot(ITERATOR_SIZE, ITERATOR_POINTER_WORDS));
        let iterator = self.clear_slot(iterator);
        self.call_runtime(Entry::mapIterStart, &[descriptor, map, iterator.base]);
        self.b.enter_open(head);
        let key = self.load(Type::Ptr, iterator);
        let more = self.compare_with(Cond::Ne, key, 0);
        self.require(more, Likely::True, done);
        let value = self.load(Type::Ptr, iterator.plus(8));
        self.take_turn(
            turn,
            Operand::Memory(Address::at(key)),
            Operand::Memory(Address::at(value)),
        );
        self.b.pos = pos;
        self.call_runtime(Entry::mapIterNext, &[iterator.base]);
        self.b.jump(head);
        self.b.enter(done);
    }
}
