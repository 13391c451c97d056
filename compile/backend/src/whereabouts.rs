//! Tells debuggers where the last function keeps its variables. Only the frame is described: a
//! value in a register is gone at the next call, and tracing it would cost more than it shows.

use smallvec::{SmallVec, smallvec};
use tuco_debuginfo::{Home, Part};
use tuco_ssa::{Func, Op, Slot, SlotHome, Type, Value, Watch};

use crate::frame::Position;
use crate::live::Span;
use crate::mir::{Block, VReg, write_point};
use crate::{Machine, Pipeline};

/// A variable is described in at most this many stretches of code.
const MAX_STRETCHES: usize = 32;

type Spans = SmallVec<[Span; 4]>;
type Stretches = SmallVec<[(u32, u32); 3]>;

/// Offsets in the frame count from the start of the caller's argument area.
pub trait Whereabouts {
    /// Where the prologue ends, if the function's heading asked.
    fn body_pc(&self) -> Option<u32>;

    /// Where a slot lies, if it has a room. Only a pinned one is there throughout.
    fn slot_offset(&self, slot: Slot) -> Option<i32>;

    /// The rising offsets of the arguments' pointers that nothing reads. They go stale if the stack
    /// moves on entry.
    fn stale_arguments(&self, func: &Func) -> SmallVec<[u32; 4]>;

    /// The home of a variable that optimized code keeps in a slot.
    fn trace_slot(&self, slot: Slot) -> Option<Home>;

    /// The home of a variable of `size` bytes that is made of `values`, each at its offset.
    fn trace_values(&self, func: &Func, values: &[(Watch, u32)], size: u32) -> Option<Home>;

    /// DWARF's number for the nth register that passes arguments of this type.
    fn argument_register(&self, ty: Type, nth: u8) -> u8;
}

fn frame_offset<M: Machine>(position: Position) -> i32 {
    match position {
        Position::Local(offset) => offset - M::LINKAGE_SIZE,
        Position::Arg(offset) => offset,
    }
}

impl<M: Machine> Whereabouts for Pipeline<M> {
    fn body_pc(&self) -> Option<u32> {
        self.assembler.label_pc(self.body_start?)
    }

    fn slot_offset(&self, slot: Slot) -> Option<i32> {
        self.frame.slot_rooms[slot].map(|room| frame_offset::<M>(self.frame.rooms[room].position))
    }

    fn stale_arguments(&self, func: &Func) -> SmallVec<[u32; 4]> {
        let in_registers =
            func.params.iter().filter(|param| param.ty == Type::Ptr).map(|param| param.home);
        let on_stack = func.slots.values().iter().filter_map(|slot| match slot.home {
            SlotHome::Param(offset) => Some(offset + 8 * slot.pointers.iter().next()? as u32),
            _ => None,
        });
        let is_stale =
            |&offset: &u32| self.emitted.may_grow_stack && !self.maps.has_pointer_on_entry(offset);
        let mut offsets: SmallVec<_> = in_registers.chain(on_stack).filter(is_stale).collect();
        offsets.sort_unstable();
        offsets
    }

    fn trace_slot(&self, slot: Slot) -> Option<Home> {
        // A part that stands alone needs no size.
        let whole = (Part::Frame(self.slot_offset(slot)?), 0);
        let stretches = self.stretches(self.settled.spans(slot), &[]);
        (!stretches.is_empty()).then(|| Home::Parts(smallvec![whole], stretches))
    }

    fn trace_values(&self, func: &Func, values: &[(Watch, u32)], size: u32) -> Option<Home> {
        let (mut parts, mut spilled, mut end) = (SmallVec::new(), SmallVec::<[VReg; 3]>::new(), 0);
        let mut spans =
            Spans::from_slice(&[Span { start: 0, end: 2 * self.code.insts.len() as u32 }]);
        for &(watch, offset) in values {
            let value = self.stand_in(func, func.watches[watch]?);
            let (part, life) = match func[value].op {
                Op::Const(bits) => (Part::Constant(func[value].ty.unsigned(bits)), None),
                Op::SlotAddr(slot) => {
                    (Part::Address(self.slot_offset(slot)?), Some(self.settled.spans(slot)))
                }
                _ => {
                    let vreg = M::vreg_of(&self.selector, value)?;
                    spilled.push(vreg);
                    (Part::Frame(self.spill_offset(vreg)?), Some(self.live.spans(vreg)))
                }
            };
            if let Some(life) = life {
                spans = intersect(&spans, life);
            }
            parts.extend((offset > end).then(|| (Part::Padding, (offset - end) as u8)));
            parts.push((part, func[value].ty.size() as u8));
            end = offset + func[value].ty.size();
        }

        parts.extend((size > end).then(|| (Part::Padding, (size - end) as u8)));
        let stretches = self.stretches(&spans, &spilled);
        (!stretches.is_empty()).then_some(Home::Parts(parts, stretches))
    }

    fn argument_register(&self, ty: Type, nth: u8) -> u8 {
        M::dwarf_number(M::argument(ty, nth))
    }
}

impl<M: Machine> Pipeline<M> {
    /// Looks through the copies that made no code.
    fn stand_in(&self, func: &Func, mut value: Value) -> Value {
        while func[value].op == Op::Copy && M::vreg_of(&self.selector, value).is_none() {
            value = func.arg(value, 0);
        }
        value
    }

    /// Where the frame holds a value for all its life.
    fn spill_offset(&self, vreg: VReg) -> Option<i32> {
        let position = self.allocation.stored_at_def[vreg]
            .then(|| self.frame.web(self.allocation.web[vreg]).position)?;
        (!self.emitted.has_late_frame || matches!(position, Position::Arg(_)))
            .then(|| frame_offset::<M>(position))
    }

    /// The code for `spans`: from after each of `spilled` is stored, up to the first byte of the
    /// last use.
    fn stretches(&self, spans: &[Span], spilled: &[VReg]) -> Stretches {
        let insts = &self.emitted.inst_items;
        let pc = |item| self.assembler.body_pc(item);

        let mut stretches = Stretches::new();
        for span in spans {
            let blocks =
                self.live.block_at(span.start).index()..=self.live.block_at(span.end - 1).index();
            for block in blocks.map(Block::new) {
                let data = &self.code.blocks[block];
                let items = &self.emitted.block_items[block];
                if stretches.len() == MAX_STRETCHES {
                    return stretches;
                } else if items.is_empty() {
                    continue;
                }
                let start = span.start.max(data.start());
                let is_defined_here = spilled.iter().any(|&vreg| self.live.def[vreg] == start);
                let from = pc(if is_defined_here || start > data.start() {
                    insts[start as usize / 2].end
                } else {
                    items.start
                });
                let last = span.end.min(data.end()) - 1;
                let last_items = &insts[last as usize / 2];
                let to = match last + 1 == data.end() {
                    true if !self.ends_in_phi(block, spilled) => pc(items.end),
                    false if last == write_point(last as usize / 2) => pc(last_items.end),
                    _ => pc(items.end).min(pc(last_items.start) + 1),
                };
                match stretches.last_mut() {
                    _ if from >= to => {}
                    Some(last) if last.1 == from => last.1 = to,
                    _ => stretches.push((from, to)),
                }
            }
        }
        stretches
    }

    /// Whether one of `spilled` lives only for the moves that end `block`, which may overwrite it.
    fn ends_in_phi(&self, block: Block, spilled: &[VReg]) -> bool {
        let data = &self.code.blocks[block];
        let next = || self.code.blocks[self.code.edges[data.edge(0)].to].start();
        data.edges.len() == 1 && spilled.iter().any(|&vreg| !self.live.is_live_in(vreg, next()))
    }
}

fn intersect(mut a: &[Span], mut b: &[Span]) -> Spans {
    let mut common = Spans::new();
    while let (Some(x), Some(y)) = (a.first(), b.first()) {
        let span = Span { start: x.start.max(y.start), end: x.end.min(y.end) };
        common.extend((span.start < span.end).then_some(span));
        if x.end <= y.end { a = &a[1..] } else { b = &b[1..] }
    }
    common
}
