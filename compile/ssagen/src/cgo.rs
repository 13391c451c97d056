//! What cgo asks of lowering: arguments that C can find, and checks of writes to C's memory.

use tuco_base::Diagnostic;
use tuco_ir::LocalFlags;
use tuco_platform::runtime::Entry;
use tuco_ssa::{Op, Type, Value};
use tuco_types::{Field, TypeId};

use crate::Lower;
use crate::call::Operands;
use crate::local::Storage;
use crate::memory::Address;

impl Lower<'_> {
    /// Defines the parameters and the results under `//go:cgo_unsafe_args`. C is given the address
    /// of the first, and expects the others where ABI0 would put them.
    ///
    /// gc compiles such a function with ABI0. Here it keeps the register ABI, and they live in one
    /// slot with that layout, so callers need no wrapper.
    pub(crate) fn define_argument_block(&mut self, params: Operands) {
        let body = self.body;
        let proc = &body[self.proc];
        let mut locals = proc.params.iter().chain(&proc.results);
        if locals.any(|&local| body[local].flags.contains(LocalFlags::HEAP))
            || self.frame.defers.any()
        {
            let message = "go:cgo_unsafe_args is not supported by tuco in a function that defers, \
                           or whose parameters or results move to the heap";
            self.notes.errors.push(Diagnostic::new(proc.pos, message));
        }

        // The results start at a word.
        let types = self.cx.program.types;
        let gap = types.array(0, TypeId::UINTPTR);
        let param_types = proc.params.iter().map(|&local| body[local].ty);
        let result_types = proc.results.iter().map(|&local| body[local].ty);
        let parts = param_types.chain([gap]).chain(result_types).chain([TypeId::UINTPTR]);
        let block = types.struct_of(parts.enumerate().map(|(index, ty)| Field {
            name: types.names.intern(&format!("F{index}")),
            package: None,
            ty,
            embedded: false,
            tag: Box::default(),
        }));
        let (param_offsets, rest) = types.field_offsets(block).split_at(proc.params.len());

        // C may call back into Go, and the collector must then see every pointer in the slot.
        let slot = self.pinned_slot(block);
        let start = self.slot_address(slot);
        for ((&local, &offset), value) in proc.params.iter().zip(param_offsets).zip(params) {
            self.write(body[local].ty, start.plus(offset), value);
            self.bind_local(local, Storage::Behind(start.plus(offset)));
        }
        for (&local, &offset) in proc.results.iter().zip(&rest[1..]) {
            self.bind_local(local, Storage::Behind(start.plus(offset)));
        }
    }

    /// Has the runtime refuse a Go pointer among `values` if `to` is C's memory.
    pub(crate) fn check_parts_for_c(&mut self, ty: TypeId, to: Address, values: &[Value]) {
        if !self.is_checked_for_c(ty, to) {
            return;
        }
        let repr = self.repr(ty);
        for (index, &value) in values.iter().enumerate() {
            let part = self.reprs.parts(&repr)[index];
            if part.ty == Type::Ptr {
                let place = self.pointer_to(to.plus(part.offset.into()));
                self.call_runtime(Entry::cgoCheckPtrWrite, &[place, value]);
            }
        }
    }

    /// The same for a value that is copied from memory.
    pub(crate) fn check_copy_for_c(&mut self, ty: TypeId, to: Address, from: Address) {
        if self.is_checked_for_c(ty, to) {
            let args = [self.layout_descriptor(ty), self.pointer_to(to), self.pointer_to(from)];
            self.call_runtime(Entry::cgoCheckMemmove, &args);
        }
    }

    /// No call may come between the start of a slot's life and the writes that fill it.
    fn is_checked_for_c(&mut self, ty: TypeId, to: Address) -> bool {
        self.cx.options.check_cgo_writes
            && self.repr(ty).has_pointers
            && !matches!(self.b.func[to.base].op, Op::SlotAddr(_) | Op::SymAddr(_))
    }
}
