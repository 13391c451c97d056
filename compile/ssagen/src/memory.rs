//! Where values are, and how they are loaded, stored and allocated.

use smallvec::smallvec;
use tuco_base::BitSet;
use tuco_ir::MAX_FRAME_TEMPORARY;
use tuco_platform::layout::heap::SmallClass;
use tuco_platform::runtime::{self, Entry};
use tuco_ssa::{Op, Shape, ShapeId, Slot, SlotData, SlotHome, Type, Value, Variable};
use tuco_types::TypeId;

use crate::Lower;
use crate::emit::Scalars;
use crate::race::Access;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    pub base: Value,
    pub offset: i64,
    /// Whether the race detector must hear of accesses. See `race.rs`.
    pub is_shared: bool,
}

impl Address {
    pub fn at(base: Value) -> Self {
        Self { base, offset: 0, is_shared: false }
    }

    pub fn plus(self, offset: u64) -> Self {
        Self { offset: self.offset + offset as i64, ..self }
    }
}

/// A Go value of some type. `Variables` and `Memory` are read when used, so they last only for
/// their statement.
#[derive(Clone, Debug)]
pub(crate) enum Operand {
    Zero,
    Scalars(Scalars),
    /// Consecutive builder variables, one for each part.
    Variables(Variable),
    Memory(Address),
    /// A slot that nothing else refers to, which a new variable may take over.
    Temporary(Slot),
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Operand::Scalars(smallvec![value])
    }
}

impl Lower<'_> {
    pub(crate) fn pointer_to(&mut self, address: Address) -> Value {
        if address.offset == 0 {
            return address.base;
        }
        let offset = self.int(address.offset);
        self.binary(Op::AddPtr, address.base, offset)
    }

    /// The address of element `index` of the array at `start`.
    pub(crate) fn element(&mut self, start: Address, index: Value, size: u64) -> Address {
        match self.known(index) {
            Some(index @ 0..=0xffff_ffff) if size <= 1 << 30 => start.plus(index as u64 * size),
            _ if size == 0 => start,
            _ => {
                let (base, offset) = (self.pointer_to(start), self.scale(index, size));
                Address { base: self.binary(Op::AddPtr, base, offset), offset: 0, ..start }
            }
        }
    }

    /// An address in the form that `Load` and `Store` take.
    fn split(&mut self, address: Address) -> (Value, i32) {
        match address.offset {
            offset @ -0x3fff_ffff..=0x3fff_ffff => (address.base, offset as i32),
            _ => (self.pointer_to(address), 0),
        }
    }

    pub(crate) fn load(&mut self, ty: Type, address: Address) -> Value {
        let (base, offset) = self.split(address);
        self.push(Op::Load { offset }, ty, &[base])
    }

    pub(crate) fn store(&mut self, ty: Type, address: Address, value: Value) {
        self.audit_store(ty, address);
        let (base, offset) = self.split(address);
        self.effect(Op::Store { ty, offset }, &[base, value]);
    }

    /// Part `index` of a value whose type has parts.
    pub(crate) fn part(&mut self, ty: TypeId, operand: &Operand, index: usize) -> Value {
        let repr = self.repr(ty);
        let part = self.reprs.parts(&repr)[index];
        match *operand {
            Operand::Zero => self.constant(part.ty, 0),
            Operand::Scalars(ref values) => values[index],
            Operand::Variables(first) => self.b.read(Variable::new(first.index() + index)),
            Operand::Memory(address) => {
                self.check_access(Access::Read, ty, address);
                self.load(part.ty, address.plus(part.offset.into()))
            }
            Operand::Temporary(slot) => {
                let address = self.slot_address(slot);
                self.load(part.ty, address.plus(part.offset.into()))
            }
        }
    }

    pub(crate) fn parts(&mut self, ty: TypeId, operand: Operand) -> Scalars {
        match self.check_read(ty, operand) {
            Operand::Scalars(values) => values,
            operand => (0..self.repr(ty).part_count())
                .map(|index| self.part(ty, &operand, index))
                .collect(),
        }
    }

    /// Reads a small value now. A large one stays where it is.
    pub(crate) fn read(&mut self, ty: TypeId, operand: Operand) -> Operand {
        if self.repr(ty).is_scalar() { Operand::Scalars(self.parts(ty, operand)) } else { operand }
    }

    /// Reads a value now, copying a large one, so that later writes do not change it.
    pub(crate) fn snapshot(&mut self, ty: TypeId, operand: Operand) -> Operand {
        match self.read(ty, operand) {
            operand @ Operand::Memory(_) => self.copy_of(ty, operand),
            operand => operand,
        }
    }

    pub(crate) fn write(&mut self, ty: TypeId, to: Address, operand: Operand) {
        let repr = self.repr(ty);
        let operand = self.check_read(ty, operand);
        self.check_access(Access::Write, ty, to);
        match operand {
            _ if repr.size == 0 => {}
            Operand::Zero if repr.size > 8 || !repr.is_scalar() => self.zero(ty, to),
            Operand::Memory(_) | Operand::Temporary(_) if !repr.is_scalar() => {
                self.audit_move(ty, to);
                let from = self.in_memory(ty, operand);
                let args = [self.pointer_to(to), self.pointer_to(from)];
                self.check_copy_for_c(ty, to, from);
                let shape = self.shape(ty);
                self.effect(Op::Move(shape), &args);
            }
            _ => {
                let values = self.parts(ty, operand);
                self.check_parts_for_c(ty, to, &values);
                // Pointers go last and together, so that they share a write barrier.
                for pointers in [false, true] {
                    for (index, &value) in values.iter().enumerate() {
                        let part = self.reprs.parts(&repr)[index];
                        if (part.ty == Type::Ptr) == pointers {
                            self.store(part.ty, to.plus(part.offset.into()), value);
                        }
                    }
                }
            }
        }
    }

    pub(crate) fn zero(&mut self, ty: TypeId, address: Address) {
        if self.repr(ty).size > 0 {
            let (pointer, shape) = (self.pointer_to(address), self.shape(ty));
            self.effect(Op::Zero(shape), &[pointer]);
        }
    }

    fn shape(&mut self, ty: TypeId) -> ShapeId {
        let repr = self.repr(ty);
        let descriptor = repr.has_pointers.then(|| self.cx.catalog.layout_symbol(ty));
        self.b.func.shapes.push(Shape { size: repr.size, descriptor, pointers: repr.small_mask })
    }

    /// The address of a value, which is copied to memory if it has none.
    pub(crate) fn in_memory(&mut self, ty: TypeId, operand: Operand) -> Address {
        match operand {
            Operand::Memory(address) => address,
            Operand::Temporary(slot) => self.slot_address(slot),
            _ => {
                let copy = self.copy_of(ty, operand);
                self.in_memory(ty, copy)
            }
        }
    }

    /// A hidden copy of a gigabyte is surely a mistake. It stays in the frame, to be refused as gc
    /// does.
    fn is_copied_to_heap(&mut self, ty: TypeId) -> bool {
        (MAX_FRAME_TEMPORARY + 1..1 << 30).contains(&self.repr(ty).size)
    }

    /// A copy in memory that nothing else refers to.
    fn copy_of(&mut self, ty: TypeId, operand: Operand) -> Operand {
        if !self.is_copied_to_heap(ty) {
            return Operand::Temporary(self.temporary(ty, operand));
        }
        let (copy, address) = self.zeroed_temporary(ty);
        if !matches!(operand, Operand::Zero) {
            self.write(ty, address, operand);
        }
        copy
    }

    /// A zero that nothing else refers to, and its address. A huge one is on the heap, which is
    /// safe because escape analysis lets no value of that size point into the stack.
    pub(crate) fn zeroed_temporary(&mut self, ty: TypeId) -> (Operand, Address) {
        if self.is_copied_to_heap(ty) {
            let address = self.allocate(ty, false);
            return (Operand::Memory(address), address);
        }
        let slot = self.typed_slot(ty, SlotHome::Frame);
        (Operand::Temporary(slot), self.clear_slot(slot))
    }

    /// A pointer to a value, for a runtime function that only reads it.
    pub(crate) fn pointer_to_value(&mut self, ty: TypeId, operand: Operand) -> Value {
        let address = self.in_memory(ty, operand);
        self.pointer_to(address)
    }

    /// A new slot that holds a copy of the value.
    pub(crate) fn temporary(&mut self, ty: TypeId, operand: Operand) -> Slot {
        let operand =
            if matches!(operand, Operand::Zero) { operand } else { self.read(ty, operand) };
        let slot = self.typed_slot(ty, SlotHome::Frame);
        let address = self.init_slot(slot);
        self.write(ty, address, operand);
        slot
    }

    /// A pointer to a new slot for a value, which the runtime will fill in.
    pub(crate) fn buffer_for(&mut self, ty: TypeId) -> (Slot, Value) {
        let slot = self.typed_slot(ty, SlotHome::Frame);
        let address = self.init_slot(slot);
        if self.repr(ty).has_pointers {
            self.zero(ty, address);
        }
        (slot, address.base)
    }

    pub(crate) fn typed_slot(&mut self, ty: TypeId, home: SlotHome) -> Slot {
        let repr = self.repr(ty);
        let pointers = match repr.has_pointers {
            true if repr.size > Shape::MAX_MASKED_SIZE => self.cx.catalog.pointer_mask(ty),
            _ => (0..64).filter(|word| repr.small_mask >> word & 1 != 0).collect(),
        };
        // A slot too large to count makes the frame too large, which the back end reports.
        let size = u32::try_from(repr.size).unwrap_or(u32::MAX).min(1 << 31);
        let slot = self.b.func.slots.push(SlotData {
            size,
            align: repr.align,
            pointers,
            home,
            pinned: false,
        });
        self.audit_slot(slot, ty);
        slot
    }

    /// A slot for a record that has no Go type here.
    pub(crate) fn raw_slot(
        &mut self,
        size: u64,
        pointer_words: impl IntoIterator<Item = usize>,
    ) -> Slot {
        let pointers: BitSet = pointer_words.into_iter().collect();
        self.b.func.slots.push(SlotData {
            size: size as u32,
            align: 8,
            pointers,
            home: SlotHome::Frame,
            pinned: false,
        })
    }

    pub(crate) fn slot_address(&mut self, slot: Slot) -> Address {
        Address::at(self.push(Op::SlotAddr(slot), Type::Ptr, &[]))
    }

    /// Starts a new life of the slot. The caller writes all its pointers before the next call.
    pub(crate) fn init_slot(&mut self, slot: Slot) -> Address {
        self.effect(Op::SlotInit(slot), &[]);
        self.slot_address(slot)
    }

    /// Starts a new life of the slot, as all zeros.
    pub(crate) fn clear_slot(&mut self, slot: Slot) -> Address {
        let address = self.init_slot(slot);
        let data = &self.b.func.slots[slot];
        let size = u64::from(data.size);
        let pointers = data
            .pointers
            .iter()
            .take_while(|&word| word < 64)
            .fold(0, |mask, word| mask | 1 << word);
        if size > 0 {
            let shape = self.b.func.shapes.push(Shape { size, descriptor: None, pointers });
            self.effect(Op::Zero(shape), &[address.base]);
        }
        address
    }

    /// A new zeroed variable, in the frame or on the heap.
    pub(crate) fn allocate(&mut self, ty: TypeId, on_stack: bool) -> Address {
        if on_stack && self.repr(ty).size > 0 {
            let slot = self.typed_slot(ty, SlotHome::Frame);
            return self.clear_slot(slot);
        }
        if self.repr(ty).size == 0 {
            return Address::at(self.runtime_variable(runtime::ZERO_BASE));
        }
        let object = self.new_object(ty);
        self.audit_allocation(object, ty);
        Address::at(object)
    }

    fn new_object(&mut self, ty: TypeId) -> Value {
        let repr = self.repr(ty);
        let Some(class) = self.small_class(repr.size, repr.small_mask) else {
            let descriptor = self.layout_descriptor(ty);
            return self.runtime_value(Entry::newobject, &[descriptor]);
        };

        let code = self.int(class.code as i64);
        if !class.needs_mask {
            return self.runtime_value(Entry::newSmall, &[code]);
        }
        let mask = self.int(repr.small_mask as i64);
        self.runtime_value(Entry::newMasked, &[code, mask])
    }

    /// The class of an object, if the runtime can be told that instead of its type.
    pub(crate) fn small_class(&self, size: u64, pointer_mask: u64) -> Option<SmallClass> {
        SmallClass::of(size, pointer_mask).filter(|_| self.cx.options.tuco_runtime)
    }
}
