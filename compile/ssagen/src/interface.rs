//! Putting values in interfaces and taking them out again.

use smallvec::smallvec;
use tuco_ir::ExprId;
use tuco_obj::{Reloc, RelocKind};
use tuco_platform::layout::descriptor;
use tuco_platform::runtime::{self, Entry};
use tuco_ssa::{Cond, Likely, Op, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::emit::Scalars;
use crate::memory::{Address, Operand};
use crate::repr::Class;

/// Where a type descriptor has its hash. The copy in an itab is no use: it is zero in those that
/// the runtime builds.
pub(crate) const HASH_OFFSET: u64 = descriptor::common::HASH as u64;
const MAX_BOXED_IN_FRAME: u64 = 1024;

impl Lower<'_> {
    /// The first word of an `interface` that holds a `ty`.
    pub(crate) fn type_word(&mut self, ty: TypeId, interface: TypeId) -> Value {
        self.push(Op::SymAddr(self.cx.catalog.interface_tag(ty, interface)), Type::I64, &[])
    }

    /// Whether the interface's second word is the value itself, and not a pointer to it.
    fn is_direct(&mut self, ty: TypeId) -> bool {
        let repr = self.repr(ty);
        repr.size == 8 && repr.has_pointers
    }

    pub(crate) fn make_interface(&mut self, site: ExprId, operand: ExprId) -> Scalars {
        let ty = self.body[operand].ty;
        self.mark(Reloc::marker(RelocKind::UseIface, self.cx.catalog.type_symbol(ty), 0));
        let data = self.boxed(site, operand);
        smallvec![self.type_word(ty, self.body[site].ty), data]
    }

    fn boxed(&mut self, site: ExprId, operand: ExprId) -> Value {
        let ty = self.body[operand].ty;
        let repr = self.repr(ty);
        if self.is_direct(ty) {
            return match self.value(operand) {
                Operand::Scalars(values) => values[0],
                other => {
                    let address = self.in_memory(ty, other);
                    self.load(Type::Ptr, address)
                }
            };
        }
        if repr.size == 0 {
            self.locate(operand);
            return self.runtime_variable(runtime::ZERO_BASE);
        }
        if repr.size == 1 && repr.is_scalar() {
            let (byte, table) =
                (self.scalar(operand), self.runtime_variable(runtime::SMALL_NUMBERS));
            let index = self.resize(byte, Type::I64, false);
            let address = self.element(Address::at(table), index, 8);
            return self.pointer_to(address);
        }
        if let Some(image) = self.cx.catalog.constant_data(self.body, operand) {
            return self.symbol(image);
        }
        let value = self.value(operand);
        if self.body.is_on_stack(site) && repr.size <= MAX_BOXED_IN_FRAME {
            let slot = self.temporary(ty, value);
            return self.slot_address(slot).base;
        }
        // These spare the allocation for small numbers and empty values.
        let is_number =
            repr.part_count() == 1 && u64::from(self.scalar_type(ty).size()) == repr.size;
        let function = match (repr.class, repr.size) {
            (Class::String, _) => Entry::convTstring,
            (Class::Slice, _) if repr.has_pointers => Entry::convTslice,
            (_, 2) if is_number => Entry::convT16,
            (_, 4) if is_number => Entry::convT32,
            (_, 8) if is_number => Entry::convT64,
            _ => {
                let address = self.allocate(ty, false);
                self.write(ty, address, value);
                return address.base;
            }
        };
        let mut args = self.parts(ty, value);
        if is_number {
            args[0] = self.reinterpret(args[0], Type::int(repr.size));
        }
        self.runtime_value(function, &args)
    }

    /// The value that an interface with this second word holds.
    pub(crate) fn unbox(&mut self, ty: TypeId, data: Value) -> Operand {
        // Behind a test of the type that always fails, it points to an object of another.
        self.exempt_from_audit(data);
        if !self.is_direct(ty) {
            return Operand::Memory(Address::at(data));
        }
        if self.repr(ty).is_scalar() {
            return data.into();
        }
        Operand::Temporary(self.temporary(TypeId::UNSAFE_POINTER, data.into()))
    }

    pub(crate) fn unbox_expr(&mut self, operand: ExprId, ty: TypeId) -> Operand {
        let words = self.scalars(operand);
        if self.repr(ty).class.is_interface() {
            Operand::Scalars(self.change_interface(self.body[operand].ty, ty, &words))
        } else {
            self.unbox(ty, words[1])
        }
    }

    /// The descriptor of the dynamic type, given the first word of an `interface` that is not nil.
    pub(crate) fn dynamic_type(&mut self, interface: TypeId, word: Value) -> Value {
        match self.repr(interface).class {
            Class::Any => word,
            _ => self.load(Type::I64, Address::at(word).plus(descriptor::ITAB_TYPE.into())),
        }
    }

    /// Converts between interface types. The first word of the result is nil if the value lacks a
    /// method.
    pub(crate) fn change_interface(
        &mut self,
        from: TypeId,
        to: TypeId,
        words: &[Value],
    ) -> Scalars {
        let to_any = self.repr(to).class == Class::Any;
        if from == to || (to_any && self.repr(from).class == Class::Any) {
            return words.into();
        }
        let is_set = self.compare_with(Cond::Ne, words[0], 0);
        let convert = |this: &mut Self| {
            let ty = this.dynamic_type(from, words[0]);
            if to_any { ty } else { this.find_itab(ty, to, true) }
        };
        smallvec![self.choose_one(is_set, Likely::True, convert, |_| words[0]), words[1]]
    }

    /// The itab of a type for an interface. Probes this site's cache, an open-addressed table of
    /// (type, itab) that the runtime replaces as it fills, and asks the runtime on a miss.
    pub(crate) fn find_itab(&mut self, ty: Value, interface: TypeId, may_fail: bool) -> Value {
        self.frame.caches += 1;
        let record =
            self.cx.catalog.type_assert_record(self.sym, self.frame.caches, interface, may_fail);
        let record = self.symbol(record);
        let (head, hit, miss, done) =
            (self.b.block(), self.b.block(), self.b.block(), self.b.block());
        let (position, itab) = (self.b.variable(Type::I64), self.b.variable(Type::I64));
        let cache = Address::at(self.push(Op::AtomicLoad, Type::Ptr, &[record]));
        let (mask, hash) =
            (self.load(Type::I64, cache), self.load(Type::I32, Address::at(ty).plus(HASH_OFFSET)));
        let hash = self.resize(hash, Type::I64, false);
        self.b.assign(position, hash);

        self.b.enter_open(head);
        let probe = self.b.read(position);
        let index = self.binary(Op::And, probe, mask);
        let entry = self.element(cache, index, 16).plus(8);
        let cached = self.load(Type::I64, entry);
        let is_hit = self.compare(Cond::Eq, cached, ty);
        self.jump_if(is_hit, Likely::True, hit);
        let (next, is_taken) =
            (self.with_constant(Op::Add, probe, 1), self.compare_with(Cond::Ne, cached, 0));
        self.b.assign(position, next);
        self.b.branch(is_taken, Likely::True, head, miss);

        self.b.enter(miss);
        let found = self.runtime_value(Entry::typeAssert, &[record, ty]);
        self.b.assign(itab, found);
        self.b.jump(done);
        self.b.enter(hit);
        let found = self.load(Type::I64, entry.plus(8));
        self.b.assign(itab, found);
        self.b.enter(done);
        self.b.read(itab)
    }

    /// Whether an `interface` with this first word holds the concrete type `ty`.
    fn holds(&mut self, interface: TypeId, word: Value, ty: TypeId) -> Value {
        // An instantiated assertion may name a type that lacks the interface's methods, and so has
        // no itab.
        if !self.cx.program.types.implements(ty, interface) {
            return self.boolean(false);
        }
        let expected = self.type_word(ty, interface);
        self.compare(Cond::Eq, word, expected)
    }

    pub(crate) fn assert(&mut self, operand: ExprId, ty: TypeId) -> Operand {
        let (from, words) = (self.body[operand].ty, self.scalars(operand));
        let class = self.repr(ty).class;
        if class.is_interface() {
            let is_nil = self.compare_with(Cond::Eq, words[0], 0);
            self.when(is_nil, Likely::False, |this| {
                let wanted = this.descriptor(ty);
                this.call_runtime_to_panic(Entry::panicnildottype, &[wanted]);
            });
            let dynamic = self.dynamic_type(from, words[0]);
            let word =
                if class == Class::Any { dynamic } else { self.find_itab(dynamic, ty, false) };
            return Operand::Scalars(smallvec![word, words[1]]);
        }
        let holds = self.holds(from, words[0], ty);
        let fails = self.unary(Op::Not, holds);
        self.when(fails, Likely::False, |this| {
            let function = if this.repr(from).class == Class::Any {
                Entry::panicdottypeE
            } else {
                Entry::panicdottypeI
            };
            let args = [words[0], this.descriptor(ty), this.descriptor(from)];
            this.call_runtime_to_panic(function, &args);
        });
        self.unbox(ty, words[1])
    }

    pub(crate) fn try_assert(
        &mut self,
        operand: ExprId,
        ty: TypeId,
        wants_value: bool,
    ) -> (Operand, Value) {
        let (from, words) = (self.body[operand].ty, self.scalars(operand));
        if self.repr(ty).class.is_interface() {
            let word = self.change_interface(from, ty, &words)[0];
            let (ok, nil) = (self.compare_with(Cond::Ne, word, 0), self.nil());
            return (Operand::Scalars(smallvec![word, self.select(ok, words[1], nil)]), ok);
        }
        let ok = self.holds(from, words[0], ty);
        (
            if wants_value {
                self.value_or_zero(ty, ok, |this| this.unbox(ty, words[1]))
            } else {
                Operand::Zero
            },
            ok,
        )
    }

    /// The value that `get` finds if `ok` holds, and zero if not.
    pub(crate) fn value_or_zero(
        &mut self,
        ty: TypeId,
        ok: Value,
        get: impl FnOnce(&mut Self) -> Operand,
    ) -> Operand {
        if self.repr(ty).is_scalar() {
            let found = |this: &mut Self| {
                let value = get(this);
                this.parts(ty, value)
            };
            return Operand::Scalars(
                self.choose(ok, Likely::Unknown, found, |this| this.parts(ty, Operand::Zero)),
            );
        }
        let (result, address) = self.zeroed_temporary(ty);
        self.when(ok, Likely::Unknown, |this| {
            let value = get(this);
            this.write(ty, address, value);
        });
        result
    }
}
