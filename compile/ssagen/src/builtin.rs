//! Built-in operations: each is named here, and the larger ones are lowered with their data
//! structure.

use smallvec::smallvec;
use tuco_ir::{Builtin, ExprId};
use tuco_platform::runtime::Entry;
use tuco_ssa::{Cond, Likely, Op, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::memory::{Address, Operand};
use crate::repr::Class;

impl Lower<'_> {
    pub(crate) fn builtin(&mut self, expr: ExprId, builtin: Builtin, args: &[ExprId]) -> Operand {
        let ty = self.body[expr].ty;
        match builtin {
            Builtin::Append if args.len() == 1 => self.locate(args[0]),
            Builtin::Append | Builtin::AppendSlice => {
                let slice = self.scalars(args[0]);
                Operand::Scalars(self.append(expr, slice, None))
            }
            Builtin::Cap | Builtin::Len => {
                let length = self.length(builtin, args[0]);
                self.assume_length(&[length]);
                length.into()
            }
            Builtin::Complex => {
                Operand::Scalars(smallvec![self.scalar(args[0]), self.scalar(args[1])])
            }
            Builtin::Copy => self.copy(args[0], args[1]).into(),
            Builtin::Real => self.part_of(args[0], 0).into(),
            Builtin::Imag => self.part_of(args[0], 1).into(),
            Builtin::MakeChan => self.make_chan(ty, args.first().copied()).into(),
            Builtin::MakeMap => {
                let hint = match args.first() {
                    Some(&hint) => self.word(hint),
                    None => self.int(0),
                };
                self.make_map(expr, hint).into()
            }
            Builtin::MakeSlice => Operand::Scalars(self.make_slice(expr, args)),
            Builtin::Max | Builtin::Min => {
                let first = self.scalars(args[0]);
                Operand::Scalars(args[1..].iter().fold(first, |best, &next| {
                    let next = self.scalars(next);
                    self.extreme(ty, builtin == Builtin::Max, &best, &next)
                }))
            }
            Builtin::Receive => self.receive(args[0]),
            Builtin::Recover => Operand::Scalars(self.call_runtime(Entry::gorecover, &[])),
            Builtin::DeferFrame => Operand::Scalars(self.call_runtime(Entry::deferrangefunc, &[])),
            Builtin::UnsafeAdd => {
                let (pointer, offset) = (self.scalar(args[0]), self.word(args[1]));
                self.binary(Op::AddPtr, pointer, offset).into()
            }
            Builtin::UnsafeSlice | Builtin::UnsafeString => {
                Operand::Scalars(self.unsafe_sequence(ty, args[0], args[1]))
            }
            Builtin::UnsafeSliceData | Builtin::UnsafeStringData => self.part_of(args[0], 0).into(),
            Builtin::SizeOf | Builtin::AlignOf | Builtin::OffsetOf | Builtin::ElementHolder => {
                panic!("{builtin:?} survived instantiation")
            }
            _ => {
                self.builtin_statement(builtin, args);
                Operand::Zero
            }
        }
    }

    fn builtin_statement(&mut self, builtin: Builtin, args: &[ExprId]) {
        match builtin {
            Builtin::Clear => self.clear(args[0]),
            Builtin::Close => {
                let channel = self.scalar(args[0]);
                self.call_runtime(Entry::closechan, &[channel]);
            }
            Builtin::Delete => self.map_delete(args[0], args[1]),
            Builtin::Panic => {
                let value = self.scalars(args[0]);
                self.call_runtime_to_panic(Entry::gopanic, &value);
            }
            Builtin::PanicRangeState => {
                let state = self.word(args[0]);
                self.call_runtime_to_panic(Entry::panicrangestate, &[state]);
            }
            Builtin::Print | Builtin::Println => self.print(args, builtin == Builtin::Println),
            Builtin::Send => self.send(args[0], args[1]),
            Builtin::CheckWrapperReceiver => {
                let receiver = self.scalar(args[0]);
                let ok = self.compare_with(Cond::Ne, receiver, 0);
                self.check(ok, Entry::panicwrap);
            }
            Builtin::CheckNil => {
                let pointer = self.scalar(args[0]);
                self.nil_check(pointer);
            }
            Builtin::KeepAlive => self.keep_alive(args[0]),
            _ => unreachable!("{builtin:?} has a value"),
        }
    }

    pub(crate) fn keep_alive(&mut self, expr: ExprId) {
        let values = match self.value(expr) {
            Operand::Zero => return,
            Operand::Scalars(values) => values,
            large => smallvec![self.pointer_to_value(self.body[expr].ty, large)],
        };
        for value in values {
            self.effect(Op::KeepAlive, &[value]);
        }
    }

    fn length(&mut self, builtin: Builtin, operand: ExprId) -> Value {
        let repr = self.repr(self.body[operand].ty);
        match (repr.class, builtin) {
            (Class::Array | Class::Pointer, _) => {
                self.locate(operand);
                let len =
                    if repr.class == Class::Array { repr.len } else { self.repr(repr.elem).len };
                self.int(len as i64)
            }
            (Class::Map, _) => {
                let map = self.scalar(operand);
                let is_nil = self.compare_with(Cond::Eq, map, 0);
                self.choose_one(
                    is_nil,
                    Likely::False,
                    |this| this.int(0),
                    |this| {
                        this.part(TypeId::INT, &Operand::Memory(this.shared(Address::at(map))), 0)
                    },
                )
            }
            (Class::Chan, _) => {
                let function =
                    if builtin == Builtin::Len { Entry::chanlen } else { Entry::chancap };
                let channel = self.scalar(operand);
                self.runtime_value(function, &[channel])
            }
            (Class::String, _) if self.converted_from(operand, Class::Slice).is_some() => {
                self.borrowed_string(operand)[1]
            }
            (Class::Slice, Builtin::Cap) => self.part_of(operand, 2),
            _ => match self
                .converted_from(operand, Class::String)
                .filter(|_| repr.class == Class::Slice)
            {
                Some(string) if self.holds_bytes(operand) => self.part_of(string, 1),
                Some(string) => {
                    let string = self.scalars(string);
                    self.runtime_value(Entry::countrunes, &string)
                }
                None => self.part_of(operand, 1),
            },
        }
    }

    fn clear(&mut self, operand: ExprId) {
        let ty = self.body[operand].ty;
        let (repr, values) = (self.repr(ty), self.scalars(operand));
        if repr.class == Class::Map {
            let descriptor = self.descriptor(ty);
            self.call_runtime(Entry::mapclear, &[descriptor, values[0]]);
        } else {
            let zero = self.int(0);
            self.clear_elements(repr.elem, values[0], zero, values[1]);
        }
    }
}
