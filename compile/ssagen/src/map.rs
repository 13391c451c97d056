//! Maps, which are calls into the runtime.

use tuco_base::List;
use tuco_ir::{BinaryOp, Builtin, ExprId, ExprKind};
use tuco_platform::layout::map::{
    EMPTY_GROUP, GROUP_SLOTS, HEADER_DIRECTORY, HEADER_SEED, HEADER_SIZE, MAX_INLINE_BYTES,
    ZERO_VALUE_SIZE,
};
use tuco_platform::runtime::Entry;
use tuco_ssa::{Cond, Likely, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::memory::{Address, Operand};
use crate::repr::Class;

/// A map for this many entries has a single group.
const SMALL_MAP: i64 = GROUP_SLOTS as i64;
/// From this many constant entries, a literal is a loop over static data.
const MIN_LOOPED_ENTRIES: usize = 8;

/// The kinds of key that the runtime has functions for, in the order of the tables below.
#[derive(Clone, Copy)]
enum KeyKind {
    General,
    Bits32,
    Bits64,
    Pointer,
    String,
}

type Functions = [Entry; 5];

const READ: Functions = {
    use Entry::*;
    [mapaccess1, mapaccess1_fast32, mapaccess1_fast64, mapaccess1_fast64, mapaccess1_faststr]
};
const LOOKUP: Functions = {
    use Entry::*;
    [mapaccess2, mapaccess2_fast32, mapaccess2_fast64, mapaccess2_fast64, mapaccess2_faststr]
};
/// Only a key that is stored needs a write barrier, and so a function of its own for pointers.
const ASSIGN: Functions = {
    use Entry::*;
    [mapassign, mapassign_fast32, mapassign_fast64, mapassign_fast64ptr, mapassign_faststr]
};
const DELETE: Functions = {
    use Entry::*;
    [mapdelete, mapdelete_fast32, mapdelete_fast64, mapdelete_fast64, mapdelete_faststr]
};

/// A map and a key, both evaluated.
#[derive(Clone)]
struct Access {
    ty: TypeId,
    map: Value,
    key: Operand,
}

impl Lower<'_> {
    fn entry(&mut self, map: ExprId, key: ExprId) -> Access {
        Access { ty: self.body[map].ty, map: self.scalar(map), key: self.value(key) }
    }

    /// An entry whose key is not kept.
    fn sought_entry(&mut self, map: ExprId, key: ExprId) -> Access {
        if self.class_of(key) != Class::String {
            return self.entry(map, key);
        }
        Access {
            ty: self.body[map].ty,
            map: self.scalar(map),
            key: Operand::Scalars(self.borrowed_string(key)),
        }
    }

    fn key_kind(&mut self, map: TypeId) -> KeyKind {
        let map = self.repr(map);
        let key = self.repr(map.key);
        let is_one_word = key.part_count() == 1 && self.is_plain_memory(map.key);
        match key.size {
            // The functions for special keys do not handle elements that are stored indirectly.
            _ if self.repr(map.elem).size > MAX_INLINE_BYTES => KeyKind::General,
            _ if key.class == Class::String => KeyKind::String,
            4 if is_one_word => KeyKind::Bits32,
            8 if is_one_word && key.has_pointers => KeyKind::Pointer,
            8 if is_one_word => KeyKind::Bits64,
            _ => KeyKind::General,
        }
    }

    fn map_call(&mut self, functions: Functions, entry: Access) -> crate::emit::Scalars {
        let (kind, key_type) = (self.key_kind(entry.ty), self.repr(entry.ty).key);
        let mut args: crate::emit::Scalars =
            smallvec::smallvec![self.descriptor(entry.ty), entry.map];
        match kind {
            KeyKind::General => args.push(self.pointer_to_value(key_type, entry.key)),
            _ => args.extend(self.parts(key_type, entry.key)),
        }
        self.call_runtime(functions[kind as usize], &args)
    }

    /// Where the element for a key is, which is added if it is new.
    fn map_slot(&mut self, entry: Access) -> Address {
        Address::at(self.map_call(ASSIGN, entry)[0])
    }

    pub(crate) fn map_read(&mut self, map: ExprId, key: ExprId) -> Operand {
        let elem = self.repr(self.body[map].ty).elem;
        if self.repr(elem).size > ZERO_VALUE_SIZE {
            return self.map_lookup(map, key, true).0;
        }
        let entry = self.sought_entry(map, key);
        Operand::Memory(Address::at(self.map_call(READ, entry)[0]))
    }

    pub(crate) fn map_lookup(
        &mut self,
        map: ExprId,
        key: ExprId,
        wants_value: bool,
    ) -> (Operand, Value) {
        let (elem, entry) = (self.repr(self.body[map].ty).elem, self.sought_entry(map, key));
        let found = self.map_call(LOOKUP, entry);
        let value = Operand::Memory(Address::at(found[0]));
        if self.repr(elem).size <= ZERO_VALUE_SIZE || !wants_value {
            return (value, found[1]);
        }
        (self.value_or_zero(elem, found[1], |_| value), found[1])
    }

    pub(crate) fn map_assign(&mut self, map: ExprId, key: ExprId, value: ExprId) {
        let (ty, entry) = (self.body[value].ty, self.entry(map, key));
        if self.appends_to_entry(map, key, value) {
            let home = self.map_slot(entry);
            let slice = self.parts(ty, Operand::Memory(home));
            self.append(value, slice, Some(home));
            return;
        }
        // The value may be in the map, and adding a key may move it.
        let value = self.value(value);
        let value = self.snapshot(ty, value);
        let slot = self.map_slot(entry);
        self.write(ty, slot, value);
    }

    /// Whether `value` is `append(map[key], ...)` of values that can be read after the key is
    /// added.
    fn appends_to_entry(&self, map: ExprId, key: ExprId, value: ExprId) -> bool {
        use ExprKind::*;
        let Builtin(self::Builtin::Append, args) = self.body[value].kind else { return false };
        let (&first, rest) = self.body[args].split_first().expect("append has a slice");
        matches!(self.body[first].kind, MapIndex(m, k) if self.body.is_same(map, m) && self.body.is_same(key, k))
            && !rest.is_empty()
            && rest
                .iter()
                .all(|&arg| matches!(self.body[arg].kind, Local(_) | Int(_) | String(_) | Zero))
    }

    pub(crate) fn map_update(&mut self, op: BinaryOp, map: ExprId, key: ExprId, value: ExprId) {
        let (ty, entry) = (self.repr(self.body[map].ty).elem, self.entry(map, key));
        let (signed, right) = (self.is_signed(value), self.scalars(value));
        // An operation that can panic must do so before the key is added.
        if matches!(op, BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr) {
            let zero = self.parts(ty, Operand::Zero);
            self.apply(op, ty, &zero, &right, signed);
        }
        let slot = self.map_slot(entry);
        let left = self.parts(ty, Operand::Memory(slot));
        let result = self.apply(op, ty, &left, &right, signed);
        self.write(ty, slot, Operand::Scalars(result));
    }

    pub(crate) fn map_delete(&mut self, map: ExprId, key: ExprId) {
        let entry = self.sought_entry(map, key);
        self.map_call(DELETE, entry);
    }

    pub(crate) fn make_map(&mut self, site: ExprId, hint: Value) -> Value {
        let ty = self.body[site].ty;
        let is_small = self.known(hint).is_some_and(|hint| (0..=SMALL_MAP).contains(&hint));
        let header = if self.body.is_on_stack(site) {
            self.map_in_frame(ty, hint)
        } else if is_small {
            return self.runtime_value(Entry::makemap_small, &[]);
        } else {
            self.nil()
        };
        if is_small {
            let seed = self.runtime_value(Entry::rand, &[]);
            self.store(Type::I64, Address::at(header).plus(HEADER_SEED), seed);
            return header;
        }
        let descriptor = self.descriptor(ty);
        self.runtime_value(Entry::makemap, &[descriptor, hint, header])
    }

    /// The header of a map that does not escape, with its first group beside it if the hint is
    /// small.
    fn map_in_frame(&mut self, ty: TypeId, hint: Value) -> Value {
        let header = self.raw_slot(HEADER_SIZE, [HEADER_DIRECTORY as usize / 8]);
        let header = self.clear_slot(header);
        let fits = match self.known(hint) {
            Some(hint) => self.boolean(hint <= SMALL_MAP),
            None => self.compare_with(Cond::Le, hint, SMALL_MAP),
        };
        self.when(fits, Likely::True, |this| {
            let (group, empty) = (
                this.allocate(this.cx.catalog.map_group_type(ty), true),
                this.int(EMPTY_GROUP as i64),
            );
            this.store(Type::I64, group, empty);
            this.store(Type::Ptr, header.plus(HEADER_DIRECTORY), group.base);
        });
        header.base
    }

    pub(crate) fn map_literal(&mut self, site: ExprId, entries: List<ExprId>) -> Value {
        let (ty, entries) = (self.body[site].ty, &self.body[entries]);
        let (repr, count) = (self.repr(ty), self.int(entries.len() as i64 / 2));
        let map = self.make_map(site, count);
        let column = |first: usize| entries.iter().skip(first).step_by(2).copied();
        if entries.len() / 2 >= MIN_LOOPED_ENTRIES
            && let Some(keys) = self.constant_array(column(0))
            && let Some(values) = self.constant_array(column(1))
        {
            let (key_size, value_size) = (self.repr(repr.key).size, self.repr(repr.elem).size);
            self.count_up(count, Cond::Lt, |this, index| {
                let key = Operand::Memory(this.element(keys, index, key_size));
                let slot = this.map_slot(Access { ty, map, key });
                let value = this.element(values, index, value_size);
                this.write(repr.elem, slot, Operand::Memory(value));
            });
            return map;
        }
        for (key, value) in column(0).zip(column(1)) {
            let (operand, value) = (self.value(key), self.value(value));
            let slot = self.at(key, |this| this.map_slot(Access { ty, map, key: operand }));
            self.write(repr.elem, slot, value);
        }
        map
    }
}
