//! Functions that have no source: equality and hashing of composite types, and wrappers between the
//! two ABIs.

use smallvec::smallvec;
use tuco_ir::FuncId;
use tuco_obj::Abi;
use tuco_platform::runtime::Entry;
use tuco_ssa::{Block, Cond, FuncFlags, Op, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::abi::CallLayout;
use crate::call::Destination;
use crate::memory::{Address, Operand};
use crate::repr::Class;

/// What equality and hashing look at in a struct.
enum Span {
    /// Neighbouring fields of plain memory, without padding between them.
    Bytes {
        offset: u64,
        size: u64,
    },
    Field {
        offset: u64,
        ty: TypeId,
    },
}

impl Lower<'_> {
    pub(crate) fn abi_wrapper(&mut self, func: FuncId, abi: Abi) {
        let types = self.cx.program.types;
        let signature = types.signature(self.cx.program.signature(func));
        let other = if abi == Abi::Abi0 { Abi::Internal } else { Abi::Abi0 };
        let target = self.with_abi(self.sym, other);
        self.b.func.flags = FuncFlags::NOSPLIT | FuncFlags::NO_PREEMPT;
        self.b.func.flags.set(FuncFlags::ABI0, abi == Abi::Abi0);
        // There the two are the same but for their names.
        if self.passes_on_stack() {
            return self.b.terminate(Op::TailCall(target), &[], &[]);
        }

        let args = self.enter(abi, &signature.params, &signature.results);
        // Assembly that jumps to such a function counts on no frame being added.
        if abi == Abi::Abi0 && signature.params.is_empty() && signature.results.is_empty() {
            return self.b.terminate(Op::TailCall(target), &[], &[]);
        }
        let (params, results) =
            (signature.params.iter().copied(), signature.results.iter().copied());
        let layout = CallLayout::new(self.cx, self.reprs, other, params, results);
        let results = self.call(Destination::Symbol(target), &layout, args, |_| true);
        self.leave(results);
    }

    /// Starts a function of two words, and gives them.
    fn enter_with_words(&mut self, params: [TypeId; 2], result: TypeId) -> [Value; 2] {
        let operands = self.enter(Abi::Internal, &params, &[result]);
        [0, 1].map(|index| self.part(params[index], &operands[index], 0))
    }

    fn spans(&mut self, ty: TypeId) -> Vec<Span> {
        let repr = self.repr(ty);
        let mut spans = Vec::new();
        for index in 0..repr.field_count() {
            let field = self.reprs.fields(&repr)[index];
            let field_size = self.repr(field.ty).size;
            match spans.last_mut() {
                _ if field.is_blank || field_size == 0 => {}
                _ if !self.is_plain_memory(field.ty) => {
                    spans.push(Span::Field { offset: field.offset, ty: field.ty })
                }
                Some(Span::Bytes { offset, size }) if *offset + *size == field.offset => {
                    *size += field_size
                }
                _ => spans.push(Span::Bytes { offset: field.offset, size: field_size }),
            }
        }
        spans
    }

    pub(crate) fn equal_function(&mut self, ty: TypeId) {
        let [x, y] =
            self.enter_with_words([TypeId::UNSAFE_POINTER; 2], TypeId::BOOL).map(Address::at);
        let equal = self.outcome(|this, yes, no| {
            this.require_equal_components(ty, x, y, no);
            this.b.jump(yes);
        });
        self.leave(smallvec![equal.into()]);
    }

    fn require_equal_components(&mut self, ty: TypeId, x: Address, y: Address, no: Block) {
        let repr = self.repr(ty);
        match repr.class {
            Class::Array => {
                let (len, size) = (self.int(repr.len as i64), self.repr(repr.elem).size);
                self.count_up(len, Cond::Lt, |this, index| {
                    let [x, y] =
                        [x, y].map(|start| Operand::Memory(this.element(start, index, size)));
                    this.require_equal(repr.elem, x, y, no);
                });
            }
            Class::Struct => {
                // Cheap tests go first, but never past a field whose comparison may panic.
                let mut spans = self.spans(ty);
                let is_string = |span: &Span| matches!(span, Span::Field { ty, .. } if self.cx.program.types.underlying(*ty) == TypeId::STRING);
                let safe = spans
                    .iter()
                    .take_while(|span| matches!(span, Span::Bytes { .. }) || is_string(span))
                    .count();
                spans[..safe].sort_by_key(is_string);
                self.require_alike(ty, &Operand::Memory(x), &Operand::Memory(y), no);
                for span in spans {
                    match span {
                        Span::Bytes { offset, size } => {
                            self.require_same_bytes(x.plus(offset), y.plus(offset), size, no)
                        }
                        Span::Field { offset, ty } => {
                            self.require_equal(
                                ty,
                                Operand::Memory(x.plus(offset)),
                                Operand::Memory(y.plus(offset)),
                                no,
                            );
                        }
                    }
                }
            }
            _ => self.require_equal(ty, Operand::Memory(x), Operand::Memory(y), no),
        }
    }

    pub(crate) fn hash_function(&mut self, ty: TypeId) {
        let [value, seed] =
            self.enter_with_words([TypeId::UNSAFE_POINTER, TypeId::UINTPTR], TypeId::UINTPTR);
        let hash = self.hash(ty, Address::at(value), seed);
        self.leave(smallvec![hash.into()]);
    }

    fn hash(&mut self, ty: TypeId, value: Address, seed: Value) -> Value {
        let repr = self.repr(ty);
        let function = match (repr.class, repr.size) {
            _ if self.is_plain_memory(ty) => return self.hash_bytes(value, repr.size, seed),
            (Class::Array, _) => {
                let (len, size, hash) = (
                    self.int(repr.len as i64),
                    self.repr(repr.elem).size,
                    self.b.variable(Type::I64),
                );
                self.b.assign(hash, seed);
                self.count_up(len, Cond::Lt, |this, index| {
                    let (element, seed) = (this.element(value, index, size), this.b.read(hash));
                    let next = this.hash(repr.elem, element, seed);
                    this.b.assign(hash, next);
                });
                return self.b.read(hash);
            }
            (Class::Struct, _) => {
                return self.spans(ty).into_iter().fold(seed, |seed, span| match span {
                    Span::Bytes { offset, size } => self.hash_bytes(value.plus(offset), size, seed),
                    Span::Field { offset, ty } => self.hash_field(ty, value.plus(offset), seed),
                });
            }
            (Class::String, _) => Entry::strhash,
            (Class::Float, 4) => Entry::f32hash,
            (Class::Float, _) => Entry::f64hash,
            (Class::Complex, 8) => Entry::c64hash,
            (Class::Complex, _) => Entry::c128hash,
            (Class::Interface, _) => Entry::interhash,
            (Class::Any, _) => Entry::nilinterhash,
            (class, _) => panic!("{class:?} values cannot be hashed"),
        };
        let pointer = self.pointer_to(value);
        self.runtime_value(function, &[pointer, seed])
    }

    /// An aggregate has a function of its own, since nested ones written out could be exponential.
    fn hash_field(&mut self, ty: TypeId, value: Address, seed: Value) -> Value {
        if !matches!(self.repr(ty).class, Class::Struct | Class::Array) {
            return self.hash(ty, value, seed);
        }
        let pointer = self.pointer_to(value);
        self.call_symbol(self.cx.catalog.hash_symbol(ty), &[pointer, seed], &[Type::I64])[0]
    }

    fn hash_bytes(&mut self, value: Address, size: u64, seed: Value) -> Value {
        let pointer = self.pointer_to(value);
        match size {
            4 => self.runtime_value(Entry::memhash32, &[pointer, seed]),
            8 => self.runtime_value(Entry::memhash64, &[pointer, seed]),
            _ => {
                let size = self.int(size as i64);
                self.runtime_value(Entry::memhash, &[pointer, seed, size])
            }
        }
    }
}
