//! Local variables: which live in SSA values, which in the frame and which on the heap.

use tuco_base::{IdVec, List, ListPool};
use tuco_ir::{ExprId, LocalFlags, LocalId};
use tuco_ssa::{Moment, Slot, SlotHome, Value, Variable};
use tuco_types::TypeId;

use crate::Lower;
use crate::emit::Scalars;
use crate::memory::{Address, Operand};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Storage {
    /// Never defined on a path that can run, so it reads as zero.
    Unset,
    /// Never written again, so its first values serve throughout.
    Fixed(List<Value>),
    Variables(Variable),
    Slot(Slot),
    /// On the heap, in the closure, or in an enclosing procedure's frame.
    Behind(Address),
}

#[derive(Default)]
pub(crate) struct Locals {
    storage: IdVec<LocalId, Storage>,
    /// When each got its storage.
    born: IdVec<LocalId, Moment>,
    /// The entries to reset. A body may have thousands of small procedures, and each touches few of
    /// its locals.
    touched: Vec<LocalId>,
    pub values: ListPool<Value>,
}

impl Locals {
    pub fn start(&mut self, count: usize) {
        for local in self.touched.drain(..) {
            self.storage[local] = Storage::Unset;
            self.born[local] = 0;
        }
        self.storage.resize(count.max(self.storage.len()), Storage::Unset);
        self.born.resize(self.storage.len(), 0);
        self.values.clear();
    }

    pub fn get(&self, local: LocalId) -> Storage {
        self.storage[local]
    }

    /// The locals that have storage, some perhaps twice.
    pub fn defined(&self) -> impl Iterator<Item = LocalId> {
        self.touched.iter().copied()
    }

    pub fn born(&self, local: LocalId) -> Moment {
        self.born[local]
    }

    /// Counts the locals so far as having been there from the start.
    pub fn end_prologue(&mut self) {
        for &local in &self.touched {
            self.born[local] = 0;
        }
    }

    pub fn set(&mut self, local: LocalId, storage: Storage, moment: Moment) {
        self.born[local] = moment;
        self.touched.push(local);
        self.storage[local] = storage;
    }
}

impl Lower<'_> {
    pub(crate) fn locate_local(&mut self, local: LocalId) -> Operand {
        match self.locals.get(local) {
            Storage::Unset => Operand::Zero,
            Storage::Fixed(values) => Operand::Scalars(self.locals.values[values].into()),
            Storage::Variables(first) => Operand::Variables(first),
            Storage::Slot(slot) => Operand::Memory(self.slot_address(slot)),
            Storage::Behind(address) if self.body[local].flags.contains(LocalFlags::HEAP) => {
                Operand::Memory(self.shared(address))
            }
            Storage::Behind(address) => Operand::Memory(address),
        }
    }

    /// Like `locate_local`, for code that writes the local or takes its address.
    pub(crate) fn locate_local_place(&mut self, local: LocalId) -> Operand {
        if matches!(self.locals.get(local), Storage::Unset) {
            self.define(local, Operand::Zero);
        }
        self.locate_local(local)
    }

    pub(crate) fn lives_in_values(&mut self, local: LocalId) -> bool {
        let data = self.body[local];
        !data.flags.intersects(LocalFlags::ADDRESS_TAKEN | LocalFlags::HEAP)
            && self.repr(data.ty).is_scalar()
            && !self.is_shown(local)
    }

    /// Defines a local as the value of an expression, building a literal in place.
    pub(crate) fn define_as(&mut self, local: LocalId, value: ExprId) {
        if self.body[local].flags.contains(LocalFlags::HEAP) {
            let address = self.allocate(self.body[local].ty, false);
            self.initialize(address, value);
            self.bind_local(local, Storage::Behind(address));
        } else {
            let operand = self.locate_to_read(value);
            self.define(local, operand);
        }
    }

    pub(crate) fn define(&mut self, local: LocalId, operand: Operand) {
        let data = self.body[local];
        let storage = if self.lives_in_values(local) {
            let values = self.parts(data.ty, operand);
            if data.flags.contains(LocalFlags::REASSIGNED) {
                Storage::Variables(self.variables_for(data.ty, &values))
            } else {
                self.fixed(values)
            }
        } else if data.flags.contains(LocalFlags::HEAP) {
            let is_zero = matches!(operand, Operand::Zero);
            let operand = if is_zero { operand } else { self.read(data.ty, operand) };
            let address = self.allocate(data.ty, false);
            if !is_zero {
                self.write(data.ty, address, operand);
            }
            Storage::Behind(address)
        } else {
            Storage::Slot(match operand {
                _ if self.is_shown(local) => self.window(data.ty, operand),
                Operand::Temporary(slot) => self.take_over(local, slot),
                _ => self.temporary(data.ty, operand),
            })
        };
        self.bind_local(local, storage);
    }

    pub(crate) fn fixed(&mut self, values: Scalars) -> Storage {
        Storage::Fixed(self.locals.values.add(values))
    }

    pub(crate) fn define_if_wanted(&mut self, local: Option<LocalId>, operand: Operand) {
        if let Some(local) = local {
            self.define(local, operand);
        }
    }

    /// A zeroed slot that is live throughout.
    pub(crate) fn pinned_slot(&mut self, ty: TypeId) -> Slot {
        let slot = self.typed_slot(ty, SlotHome::Frame);
        self.pin(slot)
    }

    pub(crate) fn pin(&mut self, slot: Slot) -> Slot {
        self.b.func.slots[slot].pinned = true;
        self.clear_slot(slot);
        slot
    }

    /// Consecutive variables for the parts of a type, which start as `values`.
    fn variables_for(&mut self, ty: TypeId, values: &[Value]) -> Variable {
        let repr = self.repr(ty);
        let mut first = None;
        for (index, &value) in values.iter().enumerate() {
            let variable = self.b.variable(self.reprs.parts(&repr)[index].ty);
            self.b.assign(variable, value);
            first.get_or_insert(variable);
        }
        first.unwrap_or(Variable::new(0))
    }
}
