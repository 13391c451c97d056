//! Loads, stores, block moves and write barriers. There is one thread, so atomics are plain.

use smallvec::SmallVec;
use tuco_asm_wasm::Mnemonic::{self, *};
use tuco_backend::emit::chunks;
use tuco_backend::mir::Base;
use tuco_backend::select::add_offset;
use tuco_backend::select::build::*;
use tuco_ssa::{Op, ShapeId, Type, Value};

use super::Selector;
use crate::routines::Routine;
use crate::types::{self, typed};

/// Larger blocks are left to a routine, which takes fewer bytes.
const MAX_INLINE_COPY: u64 = 32;
const MAX_INLINE_ZERO: u64 = 48;

/// How often an instruction pushes an address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pushed {
    Once,
    Repeatedly,
}

/// The offsets and types of the accesses that cover `size` bytes.
fn pieces(size: u64) -> SmallVec<[(i32, Type); 8]> {
    let words = |(start, size): (i32, u32)| {
        (0..size as i32).step_by(8).map(move |offset| (start + offset, Type::int(size.into())))
    };
    chunks(size).flat_map(words).collect()
}

impl Selector<'_> {
    /// Pushes an `I32`, and gives the immediate by which an access gets from there to `offset` in
    /// what `pointer` points to. Such an immediate has no sign.
    fn address(&mut self, mut pointer: Value, mut offset: i32, mut pushed: Pushed) -> Part {
        while let (Op::AddPtr, &[base, step]) = (self.func[pointer].op, self.func.args(pointer))
            && let Some(step @ 0..) = self.func.as_const(step)
            && let Some(sum @ 0..) = add_offset(offset, step)
            && (self.can_sink(pointer) || self.constant_base(base).is_some())
        {
            if !self.folds(pointer) {
                pushed = Pushed::Repeatedly;
            }
            (pointer, offset) = (base, sum);
        }

        let indexed = self.folded(pointer, Op::AddPtr).filter(|_| pushed == Pushed::Once);
        let indexed = indexed.and_then(|[base, index]| Some((self.constant_base(base)?, index)));
        match (self.constant_base(pointer), indexed) {
            _ if offset < 0 => {}
            (Some(Base::Sym(sym)), _) => {
                self.with_part(I32Const, Part::Sym(sym, offset));
                return Part::Imm(0);
            }
            (Some(base), _) => {
                self.sp();
                return Part::Mem(Place::at(base, offset));
            }
            (_, Some((base @ Base::Slot(_), index))) => {
                self.sp();
                self.push_i32(index);
                self.apply(I32Add);
                return Part::Mem(Place::at(base, offset));
            }
            _ => {}
        }

        match pushed {
            Pushed::Once => self.push(pointer),
            Pushed::Repeatedly => self.leaf(pointer),
        }
        self.apply(I32WrapI64);
        if offset < 0 {
            self.with(I32Const, offset);
            self.apply(I32Add);
        }
        Part::Imm(offset.max(0).into())
    }

    /// Pushes a pointer as an `I32`, for a routine that will not keep it.
    pub fn push_address(&mut self, pointer: Value) {
        let offset = self.address(pointer, 0, Pushed::Once);
        if !matches!(offset, Part::Imm(0)) {
            self.with_part(I32Const, offset);
            self.apply(I32Add);
        }
    }

    /// `value` is a load, or a result that a call has left in memory.
    pub fn load(&mut self, value: Value, op: Mnemonic) {
        let offset = match (self.func[value].op, self.home_of_result(value)) {
            (Op::Load { offset }, _) => self.address(self.func.arg(value, 0), offset, Pushed::Once),
            (_, home) => {
                self.sp();
                Part::Mem(Place::at(Base::Outgoing, home.expect("it is in memory") as i32))
            }
        };
        self.with_part(op, offset);
    }

    /// Pushes a value, and gives the instruction that stores it.
    pub fn push_for_store(&mut self, ty: Type, value: Value) -> Mnemonic {
        if let Some([word]) = self.folded(value, Op::Truncate)
            && self.func[word].ty.size() == 8
        {
            self.push(word);
            return sized(ty, [I64Store8, I64Store16, I64Store32, I64Store]);
        }
        self.push_low(value);
        types::store(ty)
    }

    pub fn store(&mut self, ty: Type, pointer: Value, offset: i32, value: Value) {
        let offset = self.address(pointer, offset, Pushed::Once);
        let store = self.push_for_store(ty, value);
        self.with_part(store, offset);
        self.finish();
    }

    fn load_again(&mut self, ty: Type, pointer: Value, offset: i32) {
        let offset = self.address(pointer, offset, Pushed::Repeatedly);
        self.with_part(types::load(ty), offset);
    }

    /// The two may overlap, so everything is read before anything is written.
    pub fn copy_block(&mut self, to: Value, from: Value, size: u64) {
        if size > MAX_INLINE_COPY {
            return self.block_by_routine(Routine::Move, &[to, from], size);
        }

        let mut stores = SmallVec::<[_; 8]>::new();
        for (offset, ty) in pieces(size) {
            stores.push((types::store(ty), self.address(to, offset, Pushed::Repeatedly)));
            self.load_again(ty, from, offset);
        }
        stores.into_iter().rev().for_each(|(store, offset)| self.with_part(store, offset));
        self.finish();
    }

    pub fn zero_block(&mut self, to: Value, size: u64) {
        if size > MAX_INLINE_ZERO {
            return self.block_by_routine(Routine::Clear, &[to], size);
        }

        for (offset, ty) in pieces(size) {
            let offset = self.address(to, offset, Pushed::Repeatedly);
            self.number(ty, 0);
            self.with_part(types::store(ty), offset);
        }
        self.finish();
    }

    /// No object has more bytes than 32 bits can count, so a larger block is never reached.
    fn block_by_routine(&mut self, routine: Routine, pointers: &[Value], size: u64) {
        pointers.iter().for_each(|&pointer| self.push_address(pointer));
        self.with(I32Const, u32::try_from(size).unwrap_or(u32::MAX));
        self.call_routine(routine);
        self.finish();
    }

    pub fn atomic(&mut self, value: Value) {
        let (op, args) = (self.func[value].op, self.func.args(value));
        let ty = args.get(1).map_or(self.func[value].ty, |&operand| self.func[operand].ty);
        if self.facts[value].needed {
            self.load_again(ty, args[0], 0);
            if op == Op::AtomicCompareSwap {
                self.leaf(args[1]);
                self.apply(typed(ty, [I32Eq, I64Eq]));
            }
            self.finish_into(value);
        }

        let combine = match op {
            Op::AtomicLoad => return,
            Op::AtomicSwap => return self.store_leaf(ty, args[0], args[1]),
            Op::AtomicCompareSwap => {
                self.load_again(ty, args[0], 0);
                self.leaf(args[1]);
                self.apply_all(&[typed(ty, [I32Eq, I64Eq]), If]);
                let offset = self.address(args[0], 0, Pushed::Repeatedly);
                self.leaf(args[2]);
                self.with_part(types::store(ty), offset);
                self.apply(End);
                return self.finish();
            }
            Op::AtomicAdd => [I32Add, I64Add],
            Op::AtomicAnd => [I32And, I64And],
            _ => [I32Or, I64Or],
        };
        let offset = self.address(args[0], 0, Pushed::Repeatedly);
        self.load_again(ty, args[0], 0);
        self.leaf(args[1]);
        self.apply(typed(ty, combine));
        self.with_part(types::store(ty), offset);
        self.finish();
    }

    fn store_leaf(&mut self, ty: Type, pointer: Value, value: Value) {
        let offset = self.address(pointer, 0, Pushed::Repeatedly);
        self.leaf(value);
        self.with_part(types::store(ty), offset);
        self.finish();
    }

    fn while_marking(&mut self, record: impl FnOnce(&mut Self)) {
        self.with_part(I32Const, Part::Sym(self.symbols.data("runtime.writeBarrier"), 0));
        self.with(I32Load8U, 0);
        self.apply(If);
        record(self);
        self.apply(End);
        self.finish();
    }

    /// Nothing else runs between the calls and the stores, so the pointers may go two by two.
    pub fn barrier(&mut self, (new, addresses): (&[Value], &[Value])) {
        let pointers = new.iter().map(|&value| (value, false));
        let pointers: SmallVec<[_; 8]> =
            pointers.chain(addresses.iter().map(|&address| (address, true))).collect();
        self.while_marking(|this| {
            for pair in pointers.chunks(2) {
                this.sp();
                for &(value, is_address) in pair {
                    if is_address {
                        let offset = this.address(value, 0, Pushed::Once);
                        this.with_part(I64Load, offset);
                    } else {
                        this.push(value);
                    }
                }
                if pair.len() == 1 {
                    this.with(I64Const, 0);
                }
                this.call_routine(Routine::Record);
            }
        });
    }

    pub fn bulk_barrier(&mut self, shape: ShapeId, args: &[Value]) {
        let descriptor = self.func.shapes[shape].descriptor.expect("it has pointers");
        self.while_marking(|this| {
            this.sp();
            this.with_part(I64Const, Part::Sym(descriptor, 0));
            for &pointer in args {
                this.push_address(pointer);
                this.apply(I64ExtendI32U);
            }
            let moves = args.len() == 2;
            this.call_routine(if moves { Routine::RecordMove } else { Routine::RecordZero });
        });
    }
}
