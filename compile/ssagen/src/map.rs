//! Maps, which are calls into the runtime.

use tuco_base::List;
use tuco_ir::{BinaryOp, Builtin, ExprId, ExprKind};
use tuco_platform::layout::map::{
    EMPTY_GROUP, GROUP_SLOTS, HEADER_DIRECTORY, HEADER_SEED, HEADER_SIZE, MAX_INLINE_BYTES,
    MAX_SHORT_KEY, ZERO_VALUE_SIZE,
};
use tuco_platform::runtime::Entry;
use tuco_ssa::{Cond, Likely, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::emit::Scalars;
use crate::memory::{Address, Operand};
use crate::repr::Class;

/// A map for this many entries has a single group.
const SMALL_MAP: i64 = GROUP_SLOTS as i64;
/// From this many constant entries, a literal is a loop over static data.
const MIN_LOOPED_ENTRIES: usize = 8;

/// The kinds of key that a runtime has functions for.
#[derive(Clone, Copy)]
enum KeyKind {
    General,
    Bits32,
    Bits64,
    /// Differs from `Bits64` only when it is stored, as the collector must then see it.
    Pointer,
    String,
    /// Other plain memory of a few bytes.
    Short,
    Interface,
}

#[derive(Clone, Copy)]
enum Operation {
    Read,
    /// A read that also says whether the key was found.
    Lookup,
    Assign,
    Delete,
}

impl KeyKind {
    /// The function that both runtimes have, for each [`Operation`].
    fn common_functions(self) -> [Entry; 4] {
        use Entry::*;
        match self {
            Self::General | Self::Short | Self::Interface => {
                [mapaccess1, mapaccess2, mapassign, mapdelete]
            }
            Self::Bits32 => {
                [mapaccess1_fast32, mapaccess2_fast32, mapassign_fast32, mapdelete_fast32]
            }
            Self::Bits64 => {
                [mapaccess1_fast64, mapaccess2_fast64, mapassign_fast64, mapdelete_fast64]
            }
            Self::Pointer => {
                [mapaccess1_fast64, mapaccess2_fast64, mapassign_fast64ptr, mapdelete_fast64]
            }
            Self::String => {
                [mapaccess1_faststr, mapaccess2_faststr, mapassign_faststr, mapdelete_faststr]
            }
        }
    }

    /// Those of tuco's runtime.
    fn own_functions(self) -> [Entry; 4] {
        use Entry::*;
        match self {
            Self::General => [mapaccess2, mapaccess2, mapassign, mapdelete],
            Self::Bits32 => [mapFind32, mapFind32, mapPut32, mapRemove32],
            Self::Bits64 => [mapFind64, mapFind64, mapPut64, mapRemove64],
            Self::Pointer => [mapFind64, mapFind64, mapPutPointer, mapRemove64],
            Self::String => [mapFindString, mapFindString, mapPutString, mapRemoveString],
            Self::Short => [mapFindShort, mapFindShort, mapPutShort, mapRemoveShort],
            Self::Interface => [mapFindBoxed, mapFindBoxed, mapPutBoxed, mapRemoveBoxed],
        }
    }
}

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
        let is_plain = self.is_plain_memory(map.key);
        match key.size {
            // The functions for special keys do not handle elements that are stored indirectly.
            _ if self.repr(map.elem).size > MAX_INLINE_BYTES => KeyKind::General,
            _ if key.class == Class::String => KeyKind::String,
            4 if is_plain => KeyKind::Bits32,
            8 if is_plain && key.has_pointers => KeyKind::Pointer,
            8 if is_plain => KeyKind::Bits64,
            _ if !self.cx.options.tuco_runtime => KeyKind::General,
            1..=MAX_SHORT_KEY if is_plain => KeyKind::Short,
            _ if key.class.is_interface() => KeyKind::Interface,
            _ if self.is_one_string(map.key) => KeyKind::String,
            _ => KeyKind::General,
        }
    }

    /// Whether a type holds a string and nothing else, and so is hashed and compared as that.
    fn is_one_string(&mut self, ty: TypeId) -> bool {
        let repr = self.repr(ty);
        match repr.class {
            Class::Array => repr.len == 1 && self.is_one_string(repr.elem),
            Class::Struct if let &[only] = self.reprs.fields(&repr) => {
                !only.is_blank && self.is_one_string(only.ty)
            }
            class => class == Class::String,
        }
    }

    fn map_call(&mut self, operation: Operation, entry: Access) -> Scalars {
        let (kind, key_type) = (self.key_kind(entry.ty), self.repr(entry.ty).key);
        let mut args: Scalars = smallvec::smallvec![self.descriptor(entry.ty), entry.map];
        match kind {
            KeyKind::General | KeyKind::Short => {
                args.push(self.pointer_to_value(key_type, entry.key))
            }
            KeyKind::String | KeyKind::Interface => args.extend(self.parts(key_type, entry.key)),
            _ => args.push(self.key_word(key_type, entry.key)),
        }

        let [ours, common] =
            [kind.own_functions(), kind.common_functions()].map(|all| all[operation as usize]);
        self.call_runtime(self.either_runtime(ours, common), &args)
    }

    /// A key of 4 or 8 bytes of plain memory, as one value.
    fn key_word(&mut self, ty: TypeId, key: Operand) -> Value {
        let repr = self.repr(ty);
        if repr.is_scalar() && repr.part_count() == 1 {
            return self.parts(ty, key)[0];
        }
        let key = self.check_read(ty, key);
        let address = self.in_memory(ty, key);
        self.load(if repr.has_pointers { Type::Ptr } else { Type::int(repr.size) }, address)
    }

    /// Where the element for a key is, which is added if it is new.
    fn map_slot(&mut self, entry: Access) -> Address {
        Address::at(self.map_call(Operation::Assign, entry)[0])
    }

    pub(crate) fn map_read(&mut self, map: ExprId, key: ExprId) -> Operand {
        let elem = self.repr(self.body[map].ty).elem;
        if self.repr(elem).size > ZERO_VALUE_SIZE {
            return self.map_lookup(map, key, true).0;
        }
        let entry = self.sought_entry(map, key);
        Operand::Memory(Address::at(self.map_call(Operation::Read, entry)[0]))
    }

    pub(crate) fn map_lookup(
        &mut self,
        map: ExprId,
        key: ExprId,
        wants_value: bool,
    ) -> (Operand, Value) {
        let (elem, entry) = (self.repr(self.body[map].ty).elem, self.sought_entry(map, key));
        let found = self.map_call(Operation::Lookup, entry);
        let value = Operand::Memory(Address::at(found[0]));
        if self.repr(elem).size <= ZERO_VALUE_SIZE || !wants_value {
            return (value, found[1]);
        }
        (self.value_or_zero(elem, found[1], |_| value), found[1])
    }

    pub(crate) fn map_assign(&mut self, map: ExprId, key: ExprId, value: ExprId) {
        if let ExprKind::Binary(op, old, operand) = self.body[value].kind
            && self.is_entry(old, map, key)
            && self.is_settled(operand)
            && is_arithmetic(op)
            // With a nil map, such a key must panic in the read.
            && !self.cx.catalog.holds_interface(self.body[key].ty)
        {
            return self.map_update(op, map, key, operand);
        }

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
        let ExprKind::Builtin(Builtin::Append, args) = self.body[value].kind else { return false };
        let (&first, rest) = self.body[args].split_first().expect("append has a slice");
        self.is_entry(first, map, key)
            && !rest.is_empty()
            && rest.iter().all(|&arg| self.is_settled(arg))
    }

    fn is_entry(&self, expr: ExprId, map: ExprId, key: ExprId) -> bool {
        matches!(self.body[expr].kind, ExprKind::MapIndex(m, k) if self.body.is_same(map, m) && self.body.is_same(key, k))
    }

    /// Whether a value is the same, and cannot panic, before and after a key is added.
    fn is_settled(&self, expr: ExprId) -> bool {
        use ExprKind::*;
        matches!(self.body[expr].kind, Local(_) | Int(_) | String(_) | Zero)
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
        self.map_call(Operation::Delete, entry);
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
            let seed =
                self.runtime_value(self.either_runtime(Entry::cheaprand64, Entry::rand), &[]);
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

/// Whether `x = x op y` can be written `x op= y`, and cannot panic.
fn is_arithmetic(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Add | Sub | Mul | And | Or | Xor)
}
