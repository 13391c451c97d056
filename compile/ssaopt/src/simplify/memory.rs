//! What memory is known to hold at one point of the walk, and the loads and writes that this makes
//! needless.
//!
//! Knowledge is a short list of regions. It flows along edges, meets at merges, enters only the
//! loops that write nothing, and survives a call or an atomic operation only for slots whose
//! address never leaks.
//!
//! The memory model lets no read see two values. So a read of a copy goes to the original only if
//! no other goroutine can change that, or if it is the one read that those bytes of the copy ever
//! get.

use tuco_base::IdVec;
use tuco_obj::Symbols;
use tuco_ssa::{Block, CallTarget, Cond, Op, Shape, ShapeId, Slot, Type, Value};

use super::Simplifier;
use crate::address::{Leaks, MAX_OFFSET, Object, Region};

const MAX_ENTRIES: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Value(Value),
    Zero,
    /// The same bytes as in `object` at `base`, each `distance` further on.
    Copy {
        object: Object,
        base: Value,
        distance: i64,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Entry {
    region: Region,
    content: Content,
}

impl Entry {
    /// Where the bytes of `part` were copied from.
    fn source(&self, part: &Region) -> Option<Region> {
        let Content::Copy { object, base, distance } = self.content else { return None };
        Some(Region { object, base, start: part.start + distance, end: part.end + distance })
    }
}

/// Whether another goroutine may write to the object at any moment.
fn is_open_to_races(object: Object, symbols: &Symbols) -> bool {
    match object {
        Object::Global(sym) => symbols.content_of(sym).is_none(),
        _ => !object.is_stack(),
    }
}

#[derive(Clone, Default)]
struct Saved {
    entries: std::ops::Range<usize>,
    epoch: u32,
}

#[derive(Default)]
pub(super) struct Memory {
    entries: Vec<Entry>,
    /// Stays the same as long as no call can have moved the stack, and no slot has begun a new
    /// life.
    pub epoch: u32,
    last_epoch: u32,
    at_end: IdVec<Block, Saved>,
    saved_entries: Vec<Entry>,
}

impl Memory {
    pub fn reset(&mut self, blocks: usize) {
        self.at_end.reset(blocks, Saved::default());
        self.saved_entries.clear();
        self.last_epoch = 0;
    }

    /// Starts a block with what holds at the end of all of `preds`, or with nothing if there are
    /// none.
    pub fn enter(&mut self, mut preds: impl Iterator<Item = Block>) {
        self.entries.clear();
        let Some(first) = preds.next() else { return self.next_epoch() };
        self.entries.extend_from_slice(&self.saved_entries[self.at_end[first].entries.clone()]);
        self.epoch = self.at_end[first].epoch;
        for pred in preds {
            let saved = &self.saved_entries[self.at_end[pred].entries.clone()];
            self.entries.retain(|entry| saved.contains(entry));
            if self.at_end[pred].epoch != self.epoch {
                self.next_epoch();
            }
        }
    }

    /// On entry to a loop, where one instruction reads again and again.
    pub fn forget_racing_copies(&mut self, symbols: &Symbols) {
        self.entries.retain(|entry| {
            entry.source(&entry.region).is_none_or(|s| !is_open_to_races(s.object, symbols))
        });
    }

    pub fn leave(&mut self, block: Block) {
        let start = self.saved_entries.len();
        self.saved_entries.extend_from_slice(&self.entries);
        self.at_end[block] = Saved { entries: start..self.saved_entries.len(), epoch: self.epoch };
    }

    fn next_epoch(&mut self) {
        self.last_epoch += 1;
        self.epoch = self.last_epoch;
    }

    /// Forgets the regions, and the copies of regions, that `changes` accepts.
    fn forget(&mut self, changes: impl Fn(&Region) -> bool) {
        self.entries.retain(|entry| {
            !changes(&entry.region) && !entry.source(&entry.region).is_some_and(|s| changes(&s))
        });
    }

    /// After a call or an atomic operation.
    pub fn forget_shared(&mut self, leaks: &Leaks) {
        self.forget(|region| !leaks.is_private(region.object));
        self.next_epoch();
    }

    pub fn forget_slot(&mut self, slot: Slot, leaks: &Leaks) {
        let is_shared = !leaks.is_private(Object::Slot(slot));
        self.forget(|region| {
            region.object == Object::Slot(slot) || is_shared && region.object == Object::Unknown
        });
        self.next_epoch();
    }

    pub fn add_zeroed_object(&mut self, base: Value) {
        self.add(
            Region { object: Object::Fresh(base), base, start: 0, end: MAX_OFFSET },
            Content::Zero,
        );
    }

    fn add(&mut self, region: Region, content: Content) {
        // Each call overwrites the argument area, and must find its own stores there.
        if region.object == Object::Args || region.start >= region.end {
            return;
        }
        if self.entries.len() == MAX_ENTRIES {
            self.entries.remove(0);
        }
        self.entries.push(Entry { region, content });
    }

    /// Forgets what a write changes. Of a zeroed or copied region around it, the two ends stay.
    fn overwrite(&mut self, written: &Region, leaks: &Leaks) {
        let is_split = |entry: &&Entry| {
            !matches!(entry.content, Content::Value(_)) && entry.region.covers(written)
        };
        if let Some(&Entry { region, content }) = self.entries.iter().find(is_split) {
            self.entries.retain(|entry| entry.region != region);
            self.add(Region { end: written.start, ..region }, content);
            self.add(Region { start: written.end, ..region }, content);
        }
        self.forget(|region| region.may_overlap(written, leaks));
    }

    fn find(&self, region: &Region) -> Option<Entry> {
        self.entries.iter().rfind(|entry| entry.region.covers(region)).copied()
    }
}

impl Simplifier<'_> {
    /// Moves a constant offset from the address of a load or store into the instruction.
    fn fold_offset(&mut self, value: Value) {
        let address = self.func.arg(value, 0);
        if let (Op::AddPtr, &[base, step]) = (self.func[address].op, self.func.args(address))
            && let Some(step) = self.func.as_const(step)
            && let Op::Load { offset } | Op::Store { offset, .. } = &mut self.func[value].op
            && let sum = step.saturating_add((*offset).into())
            && (-MAX_OFFSET..MAX_OFFSET).contains(&sum)
        {
            *offset = sum as i32;
            self.func.args_mut(value)[0] = base;
        }
    }

    /// Slicing masks its offset in case nothing is left. Where something is known to be, an access
    /// need not wait for the mask.
    fn unmask(&mut self, access: Value) {
        let address = self.func.arg(access, 0);
        let (Op::AddPtr, &[start, index]) = (self.func[address].op, self.func.args(address)) else {
            return;
        };
        let ty = self.func[address].ty;
        let plain = match self.unmasked(address) {
            Some(plain) => Some(plain),
            None => self.unmasked(start).map(|start| self.make(Op::AddPtr, ty, &[start, index])),
        };
        self.func.args_mut(access)[0] = plain.unwrap_or(address);
    }

    fn unmasked(&mut self, pointer: Value) -> Option<Value> {
        let func = &*self.func;
        let operands = |value: Value, op: Op| match *func.args(value) {
            [x, y] if func[value].op == op => Some((x, y)),
            _ => None,
        };
        let (base, masked) = operands(pointer, Op::AddPtr)?;
        let (x, y) = operands(masked, Op::And)?;
        let (offset, mask) = if func.as_const(y).is_some() { (y, x) } else { (x, y) };
        let (negated, count) = operands(mask, Op::Shr)?;
        if func.as_const(count) != Some(63) || func[negated].ty != Type::I64 {
            return None;
        }

        let left = self.make(Op::Neg, Type::I64, &[negated]);
        let zero = self.constant(Type::I64, 0);
        let has_elements = self.facts.proves(self.func, Cond::Lt, zero, left);
        has_elements.then(|| self.make(Op::AddPtr, self.func[pointer].ty, &[base, offset]))
    }

    /// The value that `load` gives, if it need not run.
    pub(super) fn load(&mut self, load: Value) -> Option<Value> {
        self.unmask(load);
        self.fold_offset(load);
        let ty = self.func[load].ty;
        let mut region =
            Region::read_by(self.func, self.options.symbols, load).filter(|_| !ty.is_vector())?;
        let mut known = self.memory.find(&region);
        if let Some(source) =
            known.and_then(|entry| entry.source(&region)).filter(|s| s.start.abs() < MAX_OFFSET)
        {
            self.func.redefine(load, Op::Load { offset: source.start as i32 }, &[source.base]);
            (region, known) = (source, self.memory.find(&source));
        }
        let found = match known {
            Some(Entry { content: Content::Zero, .. }) => Some(self.constant(ty, 0)),
            Some(Entry { content: Content::Value(whole), region: around }) => {
                self.extract(whole, region.start - around.start, ty)
            }
            _ => self
                .read_only_bits(&region)
                .filter(|_| ty != Type::Ptr)
                .map(|bits| self.constant(ty, bits)),
        };
        match found {
            None => self.memory.add(region, Content::Value(load)),
            Some(_) => self.single_reads.note_removed_read(region.object),
        }
        found
    }

    /// The bytes of `whole` from `offset` on, as a `ty`. Pointers and integers are kept apart,
    /// since only one moves.
    fn extract(&mut self, whole: Value, offset: i64, ty: Type) -> Option<Value> {
        let from = self.func[whole].ty;
        if from == ty {
            Some(whole)
        } else if from == Type::Ptr || ty == Type::Ptr {
            None
        } else if from.size() == ty.size() {
            Some(self.make(Op::Bitcast, ty, &[whole]))
        } else if !from.is_integer() || !ty.is_integer() {
            None
        } else {
            let shifted = self.shift(Op::ShrU, whole, 8 * offset);
            Some(self.make(Op::Truncate, ty, &[shifted]))
        }
    }

    fn read_only_bits(&self, region: &Region) -> Option<i64> {
        let Op::SymAddr(sym) = self.func[region.base].op else { return None };
        let (_, bytes, []) = self.options.symbols.content_of(sym)? else { return None };
        let bytes = bytes.get(usize::try_from(region.start).ok()?..region.end as usize)?;
        Some(bytes.iter().rfold(0, |bits, &byte| bits << 8 | i64::from(byte)))
    }

    /// Turns a call of `memmove` for a few bytes into a `Move`.
    pub(super) fn inline_small_copy(&mut self, call: Value) {
        if let (Op::Call(id), &[to, from, size]) = (self.func[call].op, self.func.args(call))
            && let Some(size) = self.func.as_const(size)
            && Shape::may_overlap(size as u64, false)
            && let CallTarget::Static(callee) = self.func.calls[id].target
            && self.options.symbols.name(callee) == tuco_platform::runtime::Entry::memmove.symbol()
        {
            let shape =
                self.func.shapes.push(Shape { size: size as u64, descriptor: None, pointers: 0 });
            self.func.redefine(call, Op::Move(shape), &[to, from]);
        }
    }

    /// Notes a `Store`, `Zero` or `Move`, and says whether it changes memory.
    pub(super) fn write(&mut self, write: Value) -> bool {
        if let Op::Store { .. } = self.func[write].op {
            self.unmask(write);
            self.fold_offset(write);
        }
        let region =
            Region::written_by(self.func, self.options.symbols, write).expect("it is a write");
        let content = match self.func[write].op {
            Op::Store { .. } => Content::Value(self.func.arg(write, 1)),
            Op::Move(shape) => self.moved_content(write, shape, &region),
            _ => Content::Zero,
        };
        let is_needless =
            match (content, self.memory.find(&region).map(|entry| (entry.content, entry.region))) {
                (Content::Copy { base, distance: 0, .. }, _) => base == region.base,
                (Content::Zero, Some((Content::Zero, _))) => true,
                (Content::Value(new), Some((Content::Zero, _))) => {
                    self.func.as_const(new) == Some(0)
                }
                (Content::Value(_), Some(old)) => old == (content, region),
                _ => false,
            };
        if is_needless || region.start == region.end {
            return false;
        }
        self.memory.overwrite(&region, self.leaks);
        let source = Entry { region, content }.source(&region);
        if source.is_none_or(|source| self.can_stand_for(&source, &region)) {
            self.memory.add(region, content);
        }
        true
    }

    /// Whether reads of `copy` may go to `original`, as long as this goroutine writes to neither.
    fn can_stand_for(&self, original: &Region, copy: &Region) -> bool {
        if original.object == Object::Args || original.may_overlap(copy, self.leaks) {
            return false;
        }
        !is_open_to_races(original.object, self.options.symbols)
            || self.single_reads.holds_for(copy.object)
    }

    /// What a move writes. A move of zeros becomes a `Zero`, and a move of a copy reads the
    /// original.
    fn moved_content(&mut self, write: Value, shape: ShapeId, to: &Region) -> Content {
        let mut from =
            Region::read_by(self.func, self.options.symbols, write).expect("it is a move");
        let known = self.memory.find(&from);
        if known.is_some_and(|entry| entry.content == Content::Zero) {
            self.func.redefine(write, Op::Zero(shape), &[self.func.arg(write, 0)]);
            return Content::Zero;
        }
        let Shape { size, descriptor, .. } = self.func.shapes[shape];
        if let Some(original) = known.and_then(|entry| entry.source(&from))
            && (Shape::may_overlap(size, descriptor.is_some())
                || !original.may_overlap(to, self.leaks))
        {
            let offset = self.constant(Type::I64, original.start);
            self.func.args_mut(write)[1] =
                self.make(Op::AddPtr, self.func[original.base].ty, &[original.base, offset]);
            from = original;
        }
        Content::Copy { object: from.object, base: from.base, distance: from.start - to.start }
    }
}
