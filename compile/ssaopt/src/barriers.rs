//! Inserts write barriers, and drops the hints that no back end needs.
//!
//! A barrier records the pointer that a store overwrites and the one that it writes. The first is
//! left out where memory is still zero from the allocator, the second where it cannot point into
//! the heap, and both on the stack. Stores with only pure instructions between them share a
//! barrier. The runtime's `nowritebarrier` functions rely on there being none wherever gc has none.
//!
//! tuco's collector marks a snapshot, so it never needs the second: filling in a new object then
//! takes no barrier at all.

use smallvec::SmallVec;
use tuco_base::{IdVec, Pos};
use tuco_obj::Symbols;
use tuco_ssa::{Block, Func, Op, Shape, ShapeId, Type, Value};

use crate::address::{self, Allocation, Object, Region};
use crate::edit::Emitter;
use crate::{Optimizer, Options, Work};

const MAX_OPERANDS: usize = 8;
/// With more pointers than this, a `Move` or `Zero` leaves the work to the runtime.
const MAX_INLINE_POINTERS: u32 = 4;

#[derive(Default)]
pub(crate) struct Scratch {
    zeroed_at_end: IdVec<Block, Option<Zeroed>>,
    out: Vec<Value>,
    group: Group,
}

/// The words at the start of a new object that are still zero.
#[derive(Clone, Copy)]
struct Zeroed {
    base: Value,
    words: u64,
}

/// Writes that are held back until the barrier that they share is complete.
#[derive(Default)]
struct Group {
    writes: Vec<Value>,
    /// How many of the writes must come before `BarrierEnd`.
    guarded: usize,
    new: SmallVec<[Value; MAX_OPERANDS]>,
    old: SmallVec<[(Value, i64); MAX_OPERANDS]>,
}

pub(crate) fn run(func: &mut Func, optimizer: &mut Optimizer, options: &Options) -> Work {
    let Optimizer { dom, barriers: scratch, report, .. } = optimizer;
    dom.compute_order(func);
    scratch.zeroed_at_end.reset(func.blocks.len(), None);
    for &block in dom.rpo() {
        let at_preds = func[block].preds.iter().map(|&pred| scratch.zeroed_at_end[pred]);
        let zeroed = at_preds.reduce(|a, b| a?.meet(b?)).flatten();
        let insts = std::mem::take(&mut func[block].insts);
        let mut inserter = Inserter {
            emitter: Emitter { func, out: &mut scratch.out, pos: Pos::NONE },
            symbols: options.symbols,
            records_new_pointers: options.records_new_pointers,
            group: &mut scratch.group,
            positions: &mut report.write_barriers,
            zeroed,
        };
        insts.iter().for_each(|&value| inserter.visit(value));
        scratch.zeroed_at_end[block] = inserter.zeroed;
        func[block].insts = std::mem::replace(&mut scratch.out, insts);
        scratch.out.clear();
    }
    Work::empty()
}

impl Zeroed {
    fn meet(self, other: Zeroed) -> Option<Zeroed> {
        (self.base == other.base).then_some(Zeroed { words: self.words & other.words, ..self })
    }

    /// The words that `region` touches, among the first 64.
    fn words_of(region: &Region) -> u64 {
        let below = |word: i64| ((1u128 << word.clamp(0, 64)) - 1) as u64;
        below((region.end + 7) / 8) & !below(region.start / 8)
    }

    fn covers(self, region: &Region) -> bool {
        self.base == region.base
            && region.start >= 0
            && region.end <= 64 * 8
            && Self::words_of(region) & !self.words == 0
    }
}

struct Inserter<'a> {
    emitter: Emitter<'a>,
    symbols: &'a Symbols,
    records_new_pointers: bool,
    group: &'a mut Group,
    positions: &'a mut Vec<Pos>,
    zeroed: Option<Zeroed>,
}

impl Inserter<'_> {
    fn visit(&mut self, value: Value) {
        let func = &*self.emitter.func;
        let op = func[value].op;
        if let Some(region) = Region::written_by(func, self.symbols, value) {
            return self.write(value, region);
        }
        if op.writes_memory() && !matches!(op, Op::SlotInit(_)) {
            self.zeroed = None;
        } else if address::allocation(func, self.symbols, value) == Some(Allocation::Zeroed) {
            self.zeroed = Some(Zeroed { base: value, words: u64::MAX });
        } else if matches!(op, Op::AssumeLength) {
            return;
        }
        if !self.group.writes.is_empty() && !op.is_pure() {
            self.flush();
        }
        self.emitter.out.push(value);
    }

    fn write(&mut self, value: Value, region: Region) {
        let func = &*self.emitter.func;
        let on_stack = region.object.is_stack();
        match func[value].op {
            Op::Store { ty: Type::Ptr, offset } if !on_stack => self.store(value, offset, region),
            Op::Move(shape) | Op::Zero(shape) => {
                let needs_barrier = !on_stack && func.shapes[shape].descriptor.is_some();
                self.flush();
                if needs_barrier {
                    self.bulk(value, shape, region)
                } else {
                    self.hold(value, false)
                }
            }
            _ => self.hold(value, false),
        }
        self.zeroed = match self.zeroed {
            Some(Zeroed { base, words }) if base == region.base => {
                Some(Zeroed { base, words: words & !Zeroed::words_of(&region) })
            }
            zeroed => zeroed.filter(|_| on_stack),
        };
    }

    fn is_zero(&self, region: &Region) -> bool {
        self.zeroed.is_some_and(|zeroed| zeroed.covers(region))
    }

    fn store(&mut self, store: Value, offset: i32, region: Region) {
        let func = &*self.emitter.func;
        let (address, stored) = (func.arg(store, 0), func.arg(store, 1));
        let is_static = matches!(func[address::origin(func, stored)].op, Op::SymAddr(_))
            || func.as_const(crate::edit::resolve(func, stored)) == Some(0);
        let records_new = self.records_new_pointers && !is_static;
        let is_zero = self.is_zero(&region);
        if self.group.new.len() + self.group.old.len() + 2 > MAX_OPERANDS {
            self.flush();
        }
        if records_new && !self.group.new.contains(&stored) {
            self.group.new.push(stored);
        }
        if !is_zero {
            self.group.old.push((address, offset.into()));
        }
        self.hold(store, records_new || !is_zero);
    }

    fn bulk(&mut self, write: Value, shape: ShapeId, region: Region) {
        let func = &*self.emitter.func;
        let Shape { size, pointers, .. } = func.shapes[shape];
        let args = SmallVec::<[Value; 2]>::from_slice(func.args(write));
        let is_static = |from: Value| match Object::of(func, self.symbols, from) {
            Object::Global(sym) => self.symbols.content_of(sym).is_some(),
            _ => false,
        };
        let source =
            args.get(1).copied().filter(|&from| self.records_new_pointers && !is_static(from));
        self.emitter.pos = func[write].pos;
        if source.is_none() && self.is_zero(&region) {
            return self.hold(write, false);
        }
        if size > Shape::MAX_MASKED_SIZE || pointers.count_ones() > MAX_INLINE_POINTERS {
            let operands = if self.records_new_pointers { &args[..] } else { &args[..1] };
            self.emitter.emit(Op::BulkBarrier(shape), Type::Void, operands);
            self.emitter.out.push(write);
            self.emitter.emit(Op::BarrierEnd, Type::Void, &[]);
            return self.positions.push(self.emitter.pos);
        }
        for offset in (0..64).filter(|word| pointers >> word & 1 != 0).map(|word| word * 8) {
            if let Some(from) = source {
                self.group.new.push(self.emitter.emit(Op::Load { offset }, Type::Ptr, &[from]));
            }
            let start = region.start + i64::from(offset);
            if !self.is_zero(&Region { start, end: start + 8, ..region }) {
                self.group.old.push((args[0], offset.into()));
            }
        }
        self.hold(write, !self.group.new.is_empty() || !self.group.old.is_empty());
        self.flush();
    }

    fn hold(&mut self, write: Value, guarded: bool) {
        if !guarded && self.group.writes.is_empty() {
            return self.emitter.out.push(write);
        }
        self.group.writes.push(write);
        if guarded {
            self.group.guarded = self.group.writes.len();
            self.positions.push(self.emitter.func[write].pos);
        }
    }

    fn flush(&mut self) {
        let Some(&first) = self.group.writes.first() else { return };
        let Group { writes, guarded, new: operands, old } = self.group;
        self.emitter.pos = self.emitter.func[first].pos;
        let new = operands.len() as u8;
        operands.extend(
            old.drain(..)
                .map(|(base, offset)| self.emitter.with_constant(Op::AddPtr, base, offset)),
        );
        self.emitter.emit(Op::Barrier { new }, Type::Void, operands);
        operands.clear();
        self.emitter.out.extend(writes.drain(..*guarded));
        self.emitter.emit(Op::BarrierEnd, Type::Void, &[]);
        self.emitter.out.append(writes);
    }
}
