//! Under `-d=check`, compares the pointer masks that lowering uses with their types, and each write
//! with the mask of the slot or new object that it goes to. The second part also covers closures
//! and the runtime's records, whose masks come from no type of the program's.

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_ssa::{Op, Shape, Slot, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::memory::Address;

/// What the check remembers about one procedure.
#[derive(Default)]
pub(crate) struct Audit {
    /// The type that each new object on the heap was allocated as.
    objects: FxHashMap<Value, TypeId>,
    /// The addresses through which memory may be written as another type than it has.
    exempt: FxHashSet<Value>,
}

impl Lower<'_> {
    fn audits(&self) -> bool {
        self.cx.catalog.checks_masks
    }

    pub(crate) fn audit_allocation(&mut self, object: Value, ty: TypeId) {
        if self.audits() {
            self.frame.audit.objects.insert(object, ty);
        }
    }

    pub(crate) fn exempt_from_audit(&mut self, address: Value) {
        if self.audits() {
            self.frame.audit.exempt.insert(address);
        }
    }

    pub(crate) fn audit_slot(&self, slot: Slot, ty: TypeId) {
        if self.audits() {
            self.cx.program.types.check_mask("slot", ty, self.b.func.slots[slot].pointers.iter());
        }
    }

    /// Checks the masks and the scalar parts of the types that have been met since the last time.
    pub(crate) fn audit_reprs(&mut self) {
        if !self.audits() {
            return;
        }
        let types = self.cx.program.types;
        for repr in self.reprs.take_unchecked() {
            assert_eq!(
                repr.has_pointers,
                types.next_pointer(repr.ty, 0).is_some(),
                "{}",
                types.display(repr.ty)
            );
            if repr.size <= Shape::MAX_MASKED_SIZE {
                types.check_mask(
                    "small mask",
                    repr.ty,
                    (0..64).filter(|word| repr.small_mask >> word & 1 != 0),
                );
            }
            if repr.has_parts() {
                let pointers = self.reprs.parts(&repr).iter().filter(|part| part.ty == Type::Ptr);
                types.check_mask(
                    "scalar parts",
                    repr.ty,
                    pointers.map(|part| part.offset as usize / 8),
                );
            }
        }
    }

    pub(crate) fn audit_store(&self, ty: Type, to: Address) {
        if self.audits() {
            self.audit_word(to, ty == Type::Ptr);
        }
    }

    /// Looks at each pointer that a `Move` writes.
    pub(crate) fn audit_move(&self, ty: TypeId, to: Address) {
        if self.audits() && self.holds_pointer(to).is_some() {
            let next = |from| self.cx.program.types.next_pointer(ty, from);
            for offset in std::iter::successors(next(0), |offset| next(offset + 8)) {
                self.audit_word(to.plus(offset), true);
            }
        }
    }

    fn audit_word(&self, to: Address, is_pointer: bool) {
        if self.holds_pointer(to).is_some_and(|in_mask| in_mask != is_pointer) {
            let (written, mask) = if is_pointer { ("pointer", "lacks") } else { ("number", "has") };
            panic!(
                "a {written} is written at offset {}, where the mask of {} {mask} a pointer",
                to.offset, to.base
            );
        }
    }

    /// What the mask of the memory at `address` says of that word, if the memory is known.
    fn holds_pointer(&self, address: Address) -> Option<bool> {
        let Audit { objects, exempt } = &self.frame.audit;
        let word =
            u64::try_from(address.offset).ok().filter(|_| !exempt.contains(&address.base))? / 8;
        if let Op::SlotAddr(slot) = self.b.func[address.base].op {
            let slot = &self.b.func.slots[slot];
            // A write past the end follows a check that always fails.
            return (word * 8 < slot.size.into()).then(|| slot.pointers.contains(word as usize));
        }
        let (types, &ty) = (self.cx.program.types, objects.get(&address.base)?);
        (word * 8 < types.size_of(ty)).then(|| types.next_pointer(ty, word * 8) == Some(word * 8))
    }
}
