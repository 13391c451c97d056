//! Merges narrow accesses to neighbouring bytes into wide ones: loads that are shifted and or-ed
//! together, stores of the pieces of one value, in either byte order, and stores of constants.
//! Assumes a little-endian machine that allows unaligned access.
//!
//! The wide access takes the place of the last narrow one, by when every address has passed its
//! checks.

use smallvec::SmallVec;
use tuco_base::IdVec;
use tuco_ssa::{Block, Func, FuncFlags, Op, Type, Value};

use crate::address::{MAX_OFFSET, split_offset};
use crate::edit::{self, Emitter};
use crate::{Optimizer, Options, Work};

const MAX_RUN: usize = 32;

#[derive(Default)]
pub(crate) struct Scratch {
    /// Empty until a tree of loads needs it.
    uses: IdVec<Value, u32>,
    /// For each load: its place in its block, and a number that it shares with the loads that see
    /// the same memory.
    loads: IdVec<Value, (u32, u32)>,
    /// Places in the block, and the part of `new` that replaces the instruction there.
    edits: Vec<(usize, std::ops::Range<usize>)>,
    new: Vec<Value>,
    out: Vec<Value>,
}

/// One narrow load or store.
#[derive(Clone, Copy)]
struct Access {
    value: Value,
    place: usize,
    /// The address is `base + index + offset`.
    base: (Value, Option<Value>),
    offset: i64,
    size: i64,
    /// Where its bits lie in the wide value.
    shift: i64,
}

pub(crate) fn run(func: &mut Func, optimizer: &mut Optimizer, options: &Options) -> Work {
    let has_vectors = options.vectors.is_some() && !func.flags.contains(FuncFlags::NO_PREEMPT);
    let scratch = &mut optimizer.combine;
    scratch.uses.clear();
    let mut changed = false;
    for block in func.blocks.ids() {
        let (mut ors, mut stores) = (0, 0);
        for &value in &func[block].insts {
            ors += u32::from(matches!(func[value].op, Op::Or));
            stores += u32::from(matches!(func[value].op, Op::Store { .. }));
        }

        if ors > 0 {
            scratch.merge_loads(func, block);
        }
        if stores > 1 {
            scratch.merge_stores(func, block);
            if has_vectors {
                scratch.merge_copies(func, block);
            }
        }
        changed |= scratch.apply_edits(func, block);
    }
    if changed {
        edit::resolve_all(func);
    }
    Work::DEAD_CODE.when(changed)
}

impl Access {
    fn new(func: &Func, value: Value, place: usize) -> Option<Access> {
        let (ty, offset) = match func[value].op {
            Op::Load { offset } => (func[value].ty, offset),
            Op::Store { ty, offset } => (ty, offset),
            _ => return None,
        };
        if !matches!(ty, Type::I8 | Type::I16 | Type::I32) {
            return None;
        }
        let (address, outer) = split_offset(func, func.arg(value, 0));
        let (base, inner) = match (func[address].op, func.args(address)) {
            (Op::AddPtr, &[pointer, index]) => {
                let (index, step) = with_constant(func, index, Op::Add, -MAX_OFFSET..MAX_OFFSET);
                ((pointer, Some(index)), step)
            }
            _ => ((address, None), 0),
        };
        Some(Access {
            value,
            place,
            base,
            offset: i64::from(offset) + outer + inner,
            size: ty.size().into(),
            shift: 0,
        })
    }
}

/// The operands of `value` if it is `op` with a constant in `range`; otherwise itself and 0.
fn with_constant(func: &Func, value: Value, op: Op, range: std::ops::Range<i64>) -> (Value, i64) {
    let constant = (func[value].op == op).then(|| func.as_const(func.arg(value, 1))).flatten();
    constant
        .filter(|constant| range.contains(constant))
        .map_or((value, 0), |constant| (func.arg(value, 0), constant))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ByteOrder {
    Little,
    Big,
}

/// The type that accesses, sorted by offset, fill without a gap.
fn wide_type(parts: &[Access]) -> Option<Type> {
    let size: i64 = parts.iter().map(|part| part.size).sum();
    let touch = parts
        .windows(2)
        .all(|two| two[0].base == two[1].base && two[0].offset + two[0].size == two[1].offset);
    (parts.len() > 1 && touch && matches!(size, 2 | 4 | 8)).then(|| Type::int(size as u64))
}

/// The order of touching accesses within the wide value, and the least of their shifts.
fn byte_order(parts: &[Access]) -> Option<(ByteOrder, i64)> {
    let (first, last) = (parts[0], parts[parts.len() - 1]);
    if parts.iter().all(|part| part.shift - first.shift == 8 * (part.offset - first.offset)) {
        return Some((ByteOrder::Little, first.shift));
    }
    let is_big = parts
        .iter()
        .all(|part| part.size == 1 && part.shift - last.shift == 8 * (last.offset - part.offset));
    is_big.then_some((ByteOrder::Big, last.shift))
}

/// The widest value that holds the bits of `value` unchanged, and where they lie in it.
fn bit_source(func: &Func, mut value: Value) -> (Value, i64) {
    let (bits, mut shift) = (i64::from(func[value].ty.bits()), 0);
    for _ in 0..8 {
        let (inner, more) = match func[value].op {
            Op::Truncate | Op::ZeroExtend | Op::SignExtend => (func.arg(value, 0), 0),
            op @ (Op::Shr | Op::ShrU) => with_constant(func, value, op, 0..64),
            _ => break,
        };
        if shift + more + bits > func[inner].ty.bits().into() || func[inner].ty == Type::Ptr {
            break;
        }
        (value, shift) = (inner, shift + more);
    }
    (value, shift)
}

fn in_order(emitter: &mut Emitter, value: Value, order: ByteOrder) -> Value {
    match (order, emitter.func[value].ty) {
        (ByteOrder::Little, _) => value,
        (ByteOrder::Big, Type::I16) => emitter.with_constant(Op::RotateLeft, value, 8),
        (ByteOrder::Big, ty) => emitter.emit(Op::ByteSwap, ty, &[value]),
    }
}

impl Scratch {
    fn merge_loads(&mut self, func: &mut Func, block: Block) {
        for place in (0..func[block].insts.len()).rev() {
            let root = func[block].insts[place];
            let is_part = |&arg: &Value| matches!(func[arg].op, Op::Or | Op::Shl | Op::ZeroExtend);
            if matches!(func[root].op, Op::Or) && func.args(root).iter().all(is_part) {
                if self.uses.is_empty() {
                    self.survey(func);
                }
                self.merge_tree(func, block, root);
            }
        }
    }

    fn survey(&mut self, func: &Func) {
        self.uses.reset(func.insts.len(), 0);
        self.loads.reset(func.insts.len(), (0, 0));
        let mut memory = 0;
        for block in func.blocks.values() {
            memory += 1;
            for (place, &value) in block.insts.iter().enumerate() {
                func.args(value).iter().for_each(|&arg| self.uses[arg] += 1);
                memory += u32::from(func[value].op.writes_memory());
                self.loads[value] = (place as u32, memory);
            }
        }
    }

    /// Each load must have no other use: racing code may not see two values from one read.
    fn merge_tree(&mut self, func: &mut Func, block: Block, root: Value) -> Option<()> {
        let is_single = |value: Value| self.uses.get(value) == Some(&1);
        let mut nodes = SmallVec::<[Value; 16]>::from_slice(func.args(root));
        let mut parts = SmallVec::<[Access; 8]>::new();
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            next += 1;
            if !is_single(node) || nodes.len() > 14 {
                return None;
            } else if matches!(func[node].op, Op::Or) {
                nodes.extend_from_slice(func.args(node));
                continue;
            }
            let (extended, shift) = with_constant(func, node, Op::Shl, 0..64);
            let load = (matches!(func[extended].op, Op::ZeroExtend) && is_single(extended))
                .then(|| func.arg(extended, 0))?;
            let place = self.loads.get(load).filter(|_| is_single(load))?.0 as usize;
            func[block].insts.get(place).filter(|&&listed| listed == load)?;
            parts.push(Access { shift, ..Access::new(func, load, place)? });
        }
        parts.sort_unstable_by_key(|part| part.offset);
        let (ty, (order, shift)) = (wide_type(&parts)?, byte_order(&parts)?);
        let (first, root_ty) = (parts[0].value, func[root].ty);
        let one_memory = parts.iter().all(|part| self.loads[part.value].1 == self.loads[first].1);
        if !one_memory
            || shift + i64::from(ty.bits()) > root_ty.bits().into()
            || root_ty == Type::Ptr
        {
            return None;
        }

        let (last, start) = (parts.iter().max_by_key(|part| part.place)?, self.new.len());
        let (op, address) = (func[first].op, func.arg(first, 0));
        self.new.push(last.value);
        let mut emitter = Emitter { pos: func[first].pos, func, out: &mut self.new };
        let loaded = emitter.emit(op, ty, &[address]);
        let mut wide = in_order(&mut emitter, loaded, order);
        if ty != root_ty {
            wide = emitter.emit(Op::ZeroExtend, root_ty, &[wide]);
        }
        let wide = emitter.with_constant(Op::Shl, wide, shift);
        edit::alias(func, root, wide);
        self.edits.push((last.place, start..self.new.len()));
        nodes.iter().for_each(|&node| self.uses[node] = 0);
        Some(())
    }

    /// Finds the runs of stores, to distinct bytes off one base, that nothing observes halfway.
    fn merge_stores(&mut self, func: &mut Func, block: Block) {
        let mut run = SmallVec::<[Access; MAX_RUN]>::new();
        for place in 0..func[block].insts.len() {
            let value = func[block].insts[place];
            let op = func[value].op;
            let store =
                matches!(op, Op::Store { .. }).then(|| Access::new(func, value, place)).flatten();
            let joins = |new: Access| {
                let apart = |old: &Access| {
                    old.offset + old.size <= new.offset || new.offset + new.size <= old.offset
                };
                run.len() < MAX_RUN && run.iter().all(|old| old.base == new.base && apart(old))
            };
            if !run.is_empty()
                && (op.has_effect() || op.reads_memory())
                && !store.is_some_and(joins)
            {
                self.merge_run(func, &mut run);
                run.clear();
            }
            if let Some(store) = store {
                run.push(store);
            }
        }
    }

    fn merge_run(&mut self, func: &mut Func, mut run: &mut [Access]) {
        run.sort_unstable_by_key(|store| store.offset);
        while run.len() > 1 {
            let merged = (2..=run.len().min(8))
                .rfind(|&count| self.merge_parts(func, &mut run[..count]).is_some());
            run = &mut run[merged.unwrap_or(1)..];
        }
    }

    fn merge_parts(&mut self, func: &mut Func, parts: &mut [Access]) -> Option<()> {
        let (ty, first, start) = (wide_type(parts)?, parts[0], self.new.len());
        let Op::Store { offset, .. } = func[first.value].op else { return None };
        let constant = parts.iter().try_fold(0, |bits, part| {
            let piece =
                Type::int(part.size as u64).unsigned(func.as_const(func.arg(part.value, 1))?);
            Some(bits | piece << (8 * (part.offset - first.offset)))
        });
        let (address, source) =
            (func.arg(first.value, 0), bit_source(func, func.arg(first.value, 1)).0);
        let mut emitter = Emitter { pos: func[first.value].pos, func, out: &mut self.new };
        let wide = if let Some(bits) = constant {
            emitter.emit(Op::Const(ty.wrap(bits as i64)), ty, &[])
        } else {
            for part in parts.iter_mut() {
                let (own_source, shift) = bit_source(emitter.func, emitter.func.arg(part.value, 1));
                part.shift = (own_source == source).then_some(shift)?;
            }
            let (order, shift) = byte_order(parts)?;
            let mut wide = emitter.with_constant(Op::ShrU, source, shift);
            if emitter.func[wide].ty != ty {
                wide = emitter.emit(Op::Truncate, ty, &[wide]);
            }
            in_order(&mut emitter, wide, order)
        };
        emitter.emit(Op::Store { ty, offset }, Type::Void, &[address, wide]);
        let (last, end) = (parts.iter().map(|part| part.place).max()?, self.new.len());
        self.edits.extend(
            parts
                .iter()
                .map(|part| (part.place, if part.place == last { start..end } else { 0..0 })),
        );
        Some(())
    }

    fn merge_copies(&mut self, func: &mut Func, block: Block) {
        for place in 1..func[block].insts.len() {
            if matches!(func[func[block].insts[place]].op, Op::Store { ty: Type::I64, .. }) {
                self.merge_copy(func, block, place);
            }
        }
    }

    /// Makes one vector of two words that go from an element to another, if the second is stored at
    /// `place`. Other pairs have often just been written, and a wide load would wait for both
    /// stores.
    fn merge_copy(&mut self, func: &mut Func, block: Block, place: usize) -> Option<()> {
        let words_of_element = |func: &Func, pair: [Value; 2]| {
            let [low, high] = pair.map(|access| match (func[access].op, func[access].ty) {
                (Op::Store { ty: Type::I64, offset }, _) | (Op::Load { offset }, Type::I64) => {
                    Some((func.arg(access, 0), offset))
                }
                _ => None,
            });
            let (address, offset) = low?;
            (high? == (address, offset + 8) && matches!(func[address].op, Op::AddPtr))
                .then_some((address, offset))
        };
        let stores = [place - 1, place].map(|place| func[block].insts[place]);
        let (to, to_offset) =
            words_of_element(func, stores).filter(|_| func[stores[0]].ty == Type::Void)?;
        let loads = stores.map(|store| func.arg(store, 1));
        let (from, from_offset) = words_of_element(func, loads)?;
        if self.uses.is_empty() {
            self.survey(func);
        }
        let [low, high] = loads.map(|load| self.loads.get(load).filter(|_| self.uses[load] == 1));
        let (&(low_place, memory), &(high_place, same_memory)) = low.zip(high)?;
        let last = low_place.max(high_place) as usize;
        let last_load = *func[block]
            .insts
            .get(last)
            .filter(|listed| loads.contains(listed) && memory == same_memory)?;
        loads.iter().for_each(|&load| self.uses[load] = 0);

        let start = self.new.len();
        self.new.push(last_load);
        let mut emitter = Emitter { pos: func[last_load].pos, func, out: &mut self.new };
        let vector = emitter.emit(Op::Load { offset: from_offset }, Type::V128, &[from]);
        emitter.pos = emitter.func[stores[0]].pos;
        emitter.emit(Op::Store { ty: Type::V128, offset: to_offset }, Type::Void, &[to, vector]);
        self.edits.extend([
            (last, start..start + 2),
            (place - 1, 0..0),
            (place, start + 2..start + 3),
        ]);
        Some(())
    }

    fn apply_edits(&mut self, func: &mut Func, block: Block) -> bool {
        if self.edits.is_empty() {
            return false;
        }
        self.edits.sort_unstable_by_key(|edit| edit.0);
        let mut copied = 0;
        for (place, replacement) in self.edits.drain(..) {
            self.out.extend(&func[block].insts[copied..place]);
            self.out.extend(&self.new[replacement]);
            copied = place + 1;
        }
        self.out.extend(&func[block].insts[copied..]);
        std::mem::swap(&mut func[block].insts, &mut self.out);
        self.out.clear();
        self.new.clear();
        true
    }
}
