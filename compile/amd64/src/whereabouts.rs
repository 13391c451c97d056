//! Tells debuggers where the last function keeps its variables. Only the frame is described: a value in a register
//! is gone at the next call, and tracing it would cost more than it shows.

use smallvec::SmallVec;
use tuco_debuginfo::{Home, Part};
use tuco_ssa::{Func, Op, Slot, Value};

use crate::Backend;
use crate::frame::Position;
use crate::live::Span;
use crate::mir::{Block, VReg};

/// A variable is described in at most this many stretches of code.
const MAX_STRETCHES: usize = 32;

type Spans = SmallVec<[Span; 4]>;
type Stretches = SmallVec<[(u32, u32); 3]>;

/// The offset from the start of the caller's argument area.
fn frame_offset(position: Position) -> i32 {
    match position {
        // Below the return address and the saved frame pointer.
        Position::Local(offset) => offset - 16,
        Position::Arg(offset) => offset,
    }
}

impl Backend {
    /// Where a slot lies, if it is there throughout and shares its room with nothing.
    pub fn lasting_offset(&self, func: &Func, slot: Slot) -> Option<i32> {
        let lasts = func.slots[slot].pinned || self.live.escapes[slot] && !self.emitter.has_late_frame;
        self.frame.slot_rooms[slot].filter(|_| lasts).map(|room| frame_offset(self.frame.rooms[room].position))
    }

    /// The home of a variable of `size` bytes that is made of `values`, each at its offset.
    pub fn trace(
        &self,
        func: &Func,
        values: &[(Value, u32)],
        size: u32,
        assembler: &tuco_x86::Scratch,
    ) -> Option<Home> {
        let (mut parts, mut spilled, mut end) = (SmallVec::new(), SmallVec::<[VReg; 3]>::new(), 0);
        for &(value, offset) in values {
            let (part, vreg) = self.part(func, value)?;
            parts.extend((offset > end).then(|| (Part::Padding, (offset - end) as u8)));
            parts.push((part, func[value].ty.size() as u8));
            spilled.extend(vreg);
            end = offset + func[value].ty.size();
        }
        parts.extend((size > end).then(|| (Part::Padding, (size - end) as u8)));
        let mut spans = Spans::from_slice(&[Span { start: 0, end: 2 * self.code.insts.len() as u32 }]);
        for &vreg in &spilled {
            spans = intersect(&spans, self.live.spans(vreg));
        }
        let stretches = self.stretches(&spans, &spilled, assembler);
        (!stretches.is_empty()).then_some(Home::Parts(parts, stretches))
    }

    /// Where a value is, and the register whose life limits that.
    fn part(&self, func: &Func, mut value: Value) -> Option<(Part, Option<VReg>)> {
        while func[value].op == Op::Copy && self.selector.vreg_of(value).is_none() {
            value = func.arg(value, 0);
        }
        match func[value].op {
            Op::Const(bits) => Some((Part::Constant(func[value].ty.unsigned(bits)), None)),
            Op::SlotAddr(slot) => Some((Part::Address(self.lasting_offset(func, slot)?), None)),
            _ => {
                let vreg = self.selector.vreg_of(value).filter(|&vreg| self.allocation.stored_at_def[vreg])?;
                let position = self.frame.web(self.allocation.web[vreg]).position;
                let lasts = !self.emitter.has_late_frame || matches!(position, Position::Arg(_));
                lasts.then_some((Part::Frame(frame_offset(position)), Some(vreg)))
            }
        }
    }

    /// The code for `spans`: from after each of `spilled` is stored, up to the first byte of the last use.
    fn stretches(&self, spans: &[Span], spilled: &[VReg], assembler: &tuco_x86::Scratch) -> Stretches {
        let (insts, pc) = (&self.emitter.inst_items, |item| assembler.body_pc(item));
        let mut stretches = Stretches::new();
        for span in spans {
            let blocks = self.live.block_at(span.start).index()..=self.live.block_at(span.end - 1).index();
            for block in blocks.map(Block::new) {
                let (data, items) = (&self.code.blocks[block], &self.emitter.block_items[block]);
                if items.is_empty() || stretches.len() == MAX_STRETCHES {
                    continue;
                }
                let start = span.start.max(data.start());
                let is_defined_here = spilled.iter().any(|&vreg| self.live.def[vreg] == start);
                let from = pc(if is_defined_here || start > data.start() {
                    insts[start as usize / 2].end
                } else {
                    items.start
                });
                let last_use = (span.end < data.end()).then(|| pc(insts[(span.end as usize - 1) / 2].start) + 1);
                let to = last_use.unwrap_or(u32::MAX).min(pc(items.end));
                match stretches.last_mut() {
                    _ if from >= to => {}
                    Some(last) if last.1 == from => last.1 = to,
                    _ => stretches.push((from, to)),
                }
            }
        }
        stretches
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
