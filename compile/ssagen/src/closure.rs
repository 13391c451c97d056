//! Function values. A closure is a code address followed by its captures, each a copy or a pointer.

use smallvec::SmallVec;
use tuco_ir::{ExprId, FuncId, LocalFlags, LocalId, ProcId};
use tuco_ssa::{Op, SlotHome, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::local::Storage;
use crate::memory::{Address, Operand};

pub(crate) struct Capture {
    pub local: LocalId,
    /// The local's own type, or `None` if the closure holds a pointer to it.
    pub copied: Option<TypeId>,
    pub offset: u64,
}

impl Lower<'_> {
    pub(crate) fn func_value(&mut self, func: FuncId) -> Value {
        self.symbol(self.cx.catalog.func_value(self.cx.catalog.func_symbol(func)))
    }

    /// The captures of a procedure, and the struct that its closure is.
    pub(crate) fn closure_layout(&mut self, proc: ProcId) -> (SmallVec<[Capture; 8]>, TypeId) {
        let (body, types) = (self.body, self.cx.program.types);
        let copied = |local: LocalId| {
            (!body[local].flags.contains(LocalFlags::BY_REFERENCE)).then_some(body[local].ty)
        };
        let locals = &body[proc].captures;

        let held = locals.iter().map(|&local| copied(local).unwrap_or(TypeId::UNSAFE_POINTER));
        let record = self.record_type(std::iter::once(TypeId::UINTPTR).chain(held));

        let offsets = &types.field_offsets(record)[1..];
        let captures = locals.iter().zip(offsets).map(|(&local, &offset)| Capture {
            local,
            copied: copied(local),
            offset,
        });
        (captures.collect(), record)
    }

    pub(crate) fn closure(&mut self, site: ExprId, proc: ProcId) -> Value {
        let code = self.proc_symbol(proc);
        if self.body[proc].captures.is_empty() {
            return self.symbol(self.cx.catalog.func_value(code));
        }

        let (captures, record) = self.closure_layout(proc);
        let closure = if self.body.is_on_stack(site) {
            let slot = self.typed_slot(record, SlotHome::Frame);
            self.init_slot(slot)
        } else {
            self.allocate(record, false)
        };
        let code = self.push(Op::SymAddr(code), Type::I64, &[]);
        self.store(Type::I64, closure, code);
        for capture in captures {
            let to = closure.plus(capture.offset);
            match capture.copied {
                Some(ty) => {
                    let value = self.locate_local(capture.local);
                    self.write(ty, to, value);
                }
                None => {
                    let Operand::Memory(variable) = self.locate_local_place(capture.local) else {
                        panic!("a variable that is captured by reference is not in memory")
                    };
                    let pointer = self.pointer_to(variable);
                    self.store(Type::Ptr, to, pointer);
                }
            }
        }
        self.show_closure(proc, self.body[site].ty, closure.base);
        closure.base
    }

    pub(crate) fn proc_symbol(&self, proc: ProcId) -> tuco_obj::Sym {
        self.cx
            .catalog
            .proc_symbol(self.func.expect("generated code has no closures"), &self.body[proc])
    }

    /// The only capture of a method value.
    pub(crate) fn bound_receiver(&mut self, ty: TypeId) -> Operand {
        let record = self.record_type([TypeId::UINTPTR, ty].into_iter());
        let context = self.frame.context.expect("a method value is a closure");
        Operand::Memory(Address::at(context).plus(self.cx.program.types.field_offsets(record)[1]))
    }

    /// On entry to a closure, makes its captures available.
    pub(crate) fn bind_captures(&mut self) {
        let Some(context) = self.frame.context else { return };
        for capture in self.closure_layout(self.proc).0 {
            let address = Address::at(context).plus(capture.offset);
            let storage = match capture.copied {
                Some(ty) if self.repr(ty).is_scalar() => {
                    let values = self.parts(ty, Operand::Memory(address));
                    self.fixed(values)
                }
                Some(_) => Storage::Behind(address),
                None => Storage::Behind(Address::at(self.load(Type::Ptr, address))),
            };
            self.bind_local(capture.local, storage);
        }
    }
}
