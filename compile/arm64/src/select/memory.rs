//! Addresses, loads, stores, atomic operations, block moves and write barriers.

use smallvec::SmallVec;
use tuco_asm_arm64::{Condition, Mnemonic as Asm};
use tuco_backend::mir::{Base, Props};
use tuco_backend::select::add_offset;
use tuco_backend::select::build::*;
use tuco_ssa::{Op, ShapeId, Type, Value};

use super::Selector;
use crate::Kind;
use crate::emit::MAX_UNROLLED;
use crate::opcode::{Opcode, Update};
use crate::reg::{BUFFER, ZERO, access};

/// How far to follow a chain of additions.
const MAX_STEPS: usize = 6;
const STORE: Props = Props::EFFECT.union(Props::KEEPS_FLAGS);

impl Selector<'_> {
    /// Moves the constants that are added to `pointer` into `offset`.
    fn without_constants(&self, mut pointer: Value, mut offset: i32) -> (Value, i32) {
        for _ in 0..MAX_STEPS {
            let (Op::AddPtr, &[base, step]) = (self.func[pointer].op, self.func.args(pointer))
            else {
                break;
            };
            let Some(sum) = self.func.as_const(step).and_then(|step| add_offset(offset, step))
            else {
                break;
            };
            pointer = base;
            offset = sum;
        }
        (pointer, offset)
    }

    /// A place to which any offset may be added.
    fn plain_place(&self, pointer: Value, offset: i32) -> Place {
        let (pointer, offset) = self.without_constants(pointer, offset);
        match self.constant_base(pointer) {
            None if self.is_current_g(pointer) => Place::at(Base::G, offset),
            None | Some(Base::Sym(_)) => Place::based_on(pointer, offset),
            Some(base) => Place::at(base, offset),
        }
    }

    /// The place for one access of a `ty`.
    pub fn place(&self, pointer: Value, offset: i32, ty: Type) -> Place {
        let (pointer, offset) = self.without_constants(pointer, offset);
        match (self.func[pointer].op, self.func.args(pointer)) {
            // An instruction can hold only an aligned address, and other types may be parts of bytes.
            (Op::SymAddr(sym), _) if matches!(ty, Type::Ptr | Type::I8) => {
                Place::at(Base::Sym(sym), offset)
            }
            (Op::AddPtr, &[base, step]) if offset == 0 && self.can_sink(pointer) => {
                let (index, scale) = match (self.func[step].op, self.func.args(step)) {
                    (Op::Shl, &[index, count])
                        if self.func.as_const(count) == Some(ty.size().ilog2().into())
                            && self.can_sink(step) =>
                    {
                        (index, ty.size() as u8)
                    }
                    _ => (step, 1),
                };
                Place::based_on(base, 0).indexed(index, scale)
            }
            _ => self.plain_place(pointer, offset),
        }
    }

    pub fn load(&mut self, value: Value, offset: i32) {
        let ty = self.func[value].ty;
        let place = self.place(self.func.arg(value, 0), offset, ty);
        self.emit(access(!ty.is_integer(), ty.size()), &[Part::Mem(place), write(value)]);
    }

    pub fn store(&mut self, ty: Type, pointer: Value, offset: i32, value: Value) {
        let source = self.read_or_zero(value);
        let is_float = !ty.is_integer() && !matches!(source, Part::Reserved(_));
        let parts = [source, Part::Mem(self.place(pointer, offset, ty))];
        self.emit_with(Opcode::Plain(access(is_float, ty.size())), STORE, &parts);
    }

    pub fn nil_check(&mut self, pointer: Value) {
        if !self.leave_nil_check_to_access(pointer) {
            let parts = [Part::Mem(Place::based_on(pointer, 0)), Part::Reserved(ZERO)];
            self.emit_with(Opcode::Plain(Asm::MOVBU), Props::CHECKS_NIL, &parts);
        }
    }

    fn places(&self, pointers: &[Value]) -> SmallVec<[Part; 8]> {
        pointers.iter().map(|&pointer| Part::Mem(self.plain_place(pointer, 0))).collect()
    }

    pub fn block(&mut self, kind: Kind, pointers: &[Value]) {
        let mut parts = self.places(pointers);
        if matches!(kind, Kind::Move(size) if size > MAX_UNROLLED) {
            parts.push(self.scratch(Type::I64, None));
        }
        self.push_inst(kind, Props::EFFECT, &parts);
    }

    pub fn prefetch(&mut self, pointer: Value, is_temporal: bool) {
        // These stand for PLDL1KEEP and PLDL1STRM.
        let parts = [Part::Mem(Place::based_on(pointer, 0)), Part::Imm((!is_temporal).into())];
        self.emit_with(Opcode::Plain(Asm::PRFM), Props::KEEPS_FLAGS | Props::ADDRESS_ONLY, &parts);
    }

    /// Loads acquire, stores release and updates do both, which makes them sequentially consistent.
    pub fn atomic(&mut self, value: Value) {
        let (inst, args) = (&self.func[value], self.func.args(value));
        let ty = args.get(1).map_or(inst.ty, |&operand| self.func[operand].ty);
        let address = read(args[0]);
        let is_used = self.facts[value].needed;
        let update = match inst.op {
            Op::AtomicLoad => {
                return self.emit_with(Opcode::LoadAcquire(ty), STORE, &[address, write(value)]);
            }
            Op::AtomicSwap if inst.ty == Type::Void => {
                let parts = [self.read_or_zero(args[1]), address];
                return self.emit_with(Opcode::StoreRelease(ty), STORE, &parts);
            }
            Op::AtomicSwap => Update::Swap,
            Op::AtomicAdd => Update::Add,
            Op::AtomicAnd => Update::And,
            Op::AtomicOr => Update::Or,
            _ => Update::CompareSwap,
        };

        // An update whose result goes to the zero register does not acquire.
        let last = match update {
            Update::CompareSwap => read(args[2]),
            _ if is_used => Part::Operand(tuco_backend::mir::Role::WriteEarly, value.into(), None),
            _ => self.scratch(Type::I64, None),
        };
        self.emit_with(Opcode::Atomic(update, ty), Props::EFFECT, &[address, read(args[1]), last]);
        if update == Update::CompareSwap && is_used {
            self.set(Condition::EQ, value.into());
        }
    }

    pub fn barrier(&mut self, (new, addresses): (&[Value], &[Value])) {
        let mut parts = self.recorded_pointers(new);
        let new = parts.len() as u8;
        parts.extend(self.places(addresses));
        parts.push(self.scratch(Type::I64, Some(BUFFER)));
        self.push_inst(Kind::Barrier { new }, Props::EFFECT, &parts);
    }

    pub fn bulk_barrier(&mut self, shape: ShapeId, pointers: &[Value]) {
        let descriptor =
            self.func.shapes[shape].descriptor.expect("memory with pointers has a descriptor");
        let parts = self.places(pointers);
        self.push_inst(Kind::BulkBarrier(descriptor), Props::EFFECT, &parts);
    }
}
