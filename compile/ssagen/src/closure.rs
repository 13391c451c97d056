//! Function values. A closure is a code address followed by its captures, each a copy or a pointer.

use smallvec::SmallVec;
use tuco_ir::{ExprId, FuncId, LocalFlags, LocalId, ProcId};
use tuco_ssa::{Op, Type, Value};
use tuco_types::{PackageId, TypeId};

use crate::Lower;
use crate::local::Storage;
use crate::memory::{Address, Operand};

struct Capture {
    local: LocalId,
    /// The local's own type, or `None` if the closure holds a pointer to it.
    copied: Option<TypeId>,
    offset: u64,
}

impl Lower<'_> {
    pub(crate) fn func_value(&mut self, func: FuncId) -> Value {
        self.note_reflection(func, None);
        self.symbol(self.cx.catalog.func_value(self.cx.catalog.func_symbol(func)))
    }

    /// The captures of a procedure, and the size of its closure.
    fn closure_layout(&mut self, proc: ProcId) -> (SmallVec<[Capture; 8]>, u64) {
        let mut end = 8u64;
        let captures = self.body[proc].captures.iter().map(|&local| {
            let data = self.body[local];
            let copied = (!data.flags.contains(LocalFlags::BY_REFERENCE)).then_some(data.ty);
            let repr = self.repr(copied.unwrap_or(TypeId::UNSAFE_POINTER));
            let offset = end.next_multiple_of(repr.align.into());
            end = offset + repr.size;
            Capture { local, copied, offset }
        });
        (captures.collect(), end.next_multiple_of(8))
    }

    pub(crate) fn closure(&mut self, site: ExprId, proc: ProcId) -> Value {
        let code = self.proc_symbol(proc);
        if self.body[proc].captures.is_empty() {
            return self.symbol(self.cx.catalog.func_value(code));
        }
        let (captures, size) = self.closure_layout(proc);
        let mut words: SmallVec<[bool; 16]> = smallvec::smallvec![false; size as usize / 8];
        for capture in &captures {
            let mask = self.repr(capture.copied.unwrap_or(TypeId::UNSAFE_POINTER)).small_mask;
            (0..64)
                .filter(|word| mask >> word & 1 != 0)
                .for_each(|word| words[capture.offset as usize / 8 + word] = true);
        }
        let closure = if self.body.is_on_stack(site) {
            let slot = self.raw_slot(size, (0..words.len()).filter(|&word| words[word]));
            self.init_slot(slot)
        } else {
            self.allocate(self.record_type(&words), false)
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
        self.cx.catalog.proc_symbol(self.func.expect("generated code has no closures"), &self.body[proc])
    }

    /// A type with pointers in just these words.
    fn record_type(&self, is_pointer: &[bool]) -> TypeId {
        let types = self.cx.program.types;
        types.struct_of(is_pointer.chunk_by(|a, b| a == b).enumerate().map(|(index, run)| {
            let word = if run[0] { TypeId::UNSAFE_POINTER } else { TypeId::UINTPTR };
            let ty = if run.len() == 1 { word } else { types.array(run.len() as u64, word) };
            types.new_field(PackageId::UNSAFE, &format!("X{index}"), ty)
        }))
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
