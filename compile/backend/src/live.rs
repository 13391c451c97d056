//! Live ranges of virtual registers and of frame slots.
//!
//! Each is traced on its own, backwards from its uses, so the work is in step with the size of the
//! answer. There are no per-block sets.

use std::ops::Range;

use tuco_base::{IdVec, List, ListPool};
use tuco_ssa::{Func, Slot, SlotHome};

use crate::mir::{
    Arg, Base, Block, Code, Constant, Kind, Point, Props, Role, VReg, read_point, write_point,
};
use crate::reg::Reg;
use crate::{Machine, Opcode};

/// The points from `start` up to `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: Point,
    pub end: Point,
}

#[inline]
pub fn covers(spans: &[Span], point: Point) -> bool {
    match spans {
        [only] => only.start <= point && point < only.end,
        _ => spans
            .get(spans.partition_point(|span| span.end <= point))
            .is_some_and(|span| span.start <= point),
    }
}

/// Whether two sorted lists share a point.
pub fn overlap(a: &[Span], b: &[Span]) -> bool {
    let (few, many) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    few.iter().any(|span| {
        many.get(many.partition_point(|other| other.end <= span.start))
            .is_some_and(|other| other.start < span.end)
    })
}

/// Adds spans to a sorted list that they do not overlap.
pub fn merge_into(spans: &mut Vec<Span>, more: &[Span]) {
    let mut old = spans.len();
    let mut end = spans.len() + more.len();
    spans.extend_from_slice(more);
    for &span in more.iter().rev() {
        let later = spans[..old].partition_point(|other| other.start < span.start);
        end -= old - later + 1;
        spans.copy_within(later..old, end + 1);
        spans[end] = span;
        old = later;
    }
}

#[derive(Clone, Copy)]
pub struct Use {
    pub at: Point,
    pub wish: Wish,
}

/// Where a use would like its value to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wish {
    AnyRegister,
    In(Reg),
    /// In the register of the result that is made from it.
    Becomes(VReg),
    Phi(VReg),
    /// It is only kept alive.
    Nowhere,
}

/// A read of a value or slot, or the start of a new life.
#[derive(Clone, Copy)]
struct Event {
    at: Point,
    defines: bool,
}

#[derive(Default)]
pub struct Liveness {
    spans: ListPool<Span>,
    vreg_spans: IdVec<VReg, List<Span>>,
    slot_spans: IdVec<Slot, List<Span>>,
    /// Where each register is written.
    pub def: IdVec<VReg, Point>,
    /// Sorted by register and then by point; `first_use` says where each register's run starts.
    uses: Vec<Use>,
    first_use: Vec<u32>,
    found: Vec<(VReg, Use)>,
    /// The slot's address is put in a register or in memory.
    pub escapes: IdVec<Slot, bool>,
    slot_events: Vec<(Slot, Event)>,
    /// The instructions that are calls.
    pub calls: Vec<u32>,
    block_of: Vec<Block>,
    tracer: Tracer,
}

impl Liveness {
    /// Whether the collector may reach a slot through a pointer, and then has to scan it.
    pub fn is_stack_object(&self, func: &Func, slot: Slot) -> bool {
        self.escapes[slot] && !func.slots[slot].pointers.is_empty()
    }

    /// Whether every map lists a slot. Go's record of a panic points to the first argument of
    /// frames, so the collector may reach a stack object there at any time.
    pub fn is_always_scanned(&self, func: &Func, slot: Slot) -> bool {
        let data = &func.slots[slot];
        let is_first_argument = matches!(data.home, SlotHome::Param(0) | SlotHome::Result(0));
        data.pinned || is_first_argument && self.is_stack_object(func, slot)
    }

    pub fn compute(&mut self, func: &Func, code: &Code<impl Machine>) {
        self.spans.clear();
        self.calls.clear();
        self.block_of.clear();
        self.def.reset(code.vregs.len(), 0);
        self.escapes.reset(func.slots.len(), false);
        self.tracer.reset(code);
        for block in code.blocks.ids() {
            self.scan_block(func, code, block);
        }
        self.sort_uses(code.vregs.len());
        self.trace_vregs(code);
        self.trace_slots(func, code);
    }

    #[inline]
    pub fn spans(&self, vreg: VReg) -> &[Span] {
        &self.spans[self.vreg_spans[vreg]]
    }

    /// Empty for a slot that nothing mentions.
    pub fn slot_spans(&self, slot: Slot) -> &[Span] {
        &self.spans[self.slot_spans[slot]]
    }

    #[inline]
    pub fn is_live_at(&self, vreg: VReg, point: Point) -> bool {
        covers(self.spans(vreg), point)
    }

    /// Whether it comes into the block that starts at `start` from outside, rather than by a phi.
    #[inline]
    pub fn is_live_in(&self, vreg: VReg, start: Point) -> bool {
        self.def[vreg] != start && self.is_live_at(vreg, start)
    }

    #[inline]
    pub fn uses(&self, vreg: VReg) -> &[Use] {
        &self.uses[self.first_use[vreg.index()] as usize..self.first_use[vreg.index() + 1] as usize]
    }

    /// The uses at `point` or later in the order of blocks.
    #[inline]
    pub fn uses_from(&self, vreg: VReg, point: Point) -> &[Use] {
        let uses = self.uses(vreg);
        &uses[uses.partition_point(|earlier| earlier.at < point)..]
    }

    #[inline]
    pub fn block_at(&self, point: Point) -> Block {
        self.block_of[point as usize / 2]
    }

    /// How many of `calls` come before an instruction.
    pub fn calls_before(&self, inst: usize) -> usize {
        self.calls.partition_point(|&call| (call as usize) < inst)
    }

    /// Which of `calls` the span is live across.
    pub fn calls_within(&self, span: Span) -> Range<usize> {
        let first = self.calls.partition_point(|&call| read_point(call as usize) < span.start);
        first
            ..first
                + self.calls[first..].partition_point(|&call| write_point(call as usize) < span.end)
    }

    fn scan_block(&mut self, func: &Func, code: &Code<impl Machine>, block: Block) {
        let data = &code.blocks[block];
        for phi in code.phis_of(block) {
            self.def[phi.result] = data.start();
        }

        for index in data.insts() {
            self.block_of.push(block);
            self.scan_operands(code, index);
            if !func.slots.is_empty() {
                self.scan_slots(func, code, index);
            }
            if let Kind::Call(_) = code.insts[index].kind {
                self.calls.push(index as u32);
            }
        }

        for (phi, arg) in data.edges().flat_map(|edge| code.phi_moves(edge)) {
            self.add_use(code, arg, data.end() - 1, Wish::Phi(phi));
        }
    }

    fn scan_operands(&mut self, code: &Code<impl Machine>, index: usize) {
        let inst = &code.insts[index];
        let operands = code.operands_of(index);
        let updates = inst.props.contains(Props::COMMUTES)
            || matches!(inst.kind, Kind::Own(op) if op.may_update_operand());
        for (nth, operand) in operands.iter().enumerate() {
            let wish = match (operand.role, operand.fixed) {
                (Role::Write | Role::WriteEarly, _) => {
                    self.def[operand.vreg] = write_point(index);
                    continue;
                }
                (_, Some(reg)) => Wish::In(reg),
                (Role::Keep, _) => Wish::Nowhere,
                (Role::Source, _) => Wish::Becomes(operands[nth + 1].vreg),
                _ if updates => Wish::Becomes(operands[operands.len() - 1].vreg),
                _ => Wish::AnyRegister,
            };
            self.add_use(code, operand.vreg, read_point(index), wish);
        }
    }

    #[inline]
    fn add_use(&mut self, code: &Code<impl Machine>, vreg: VReg, at: Point, wish: Wish) {
        self.found.push((vreg, Use { at, wish }));
        if let Some(Constant::Address(Base::Slot(slot), _)) = code.vregs[vreg].constant {
            self.escapes[slot] |= wish != Wish::Nowhere;
            self.slot_events.push((slot, Event { at, defines: false }));
        }
    }

    fn scan_slots(&mut self, func: &Func, code: &Code<impl Machine>, index: usize) {
        let inst = &code.insts[index];
        let read = Event { at: read_point(index), defines: false };
        for arg in &code.args[inst.args] {
            if let Arg::Mem(address) = arg
                && let Base::Slot(slot) = address.base
            {
                self.escapes[slot] |= inst.props.contains(Props::ADDRESS_ONLY);
                self.slot_events.push((slot, read));
            }
        }

        let is_passed_on = |home| match inst.kind {
            Kind::Return => matches!(home, SlotHome::Result(_)),
            _ => matches!(home, SlotHome::Param(_)),
        };
        match inst.kind {
            Kind::SlotInit(slot) => {
                self.slot_events.push((slot, Event { at: write_point(index), defines: true }))
            }
            Kind::Return | Kind::TailCall(_) if func.args_size > 0 => {
                self.slot_events.extend(
                    func.slots
                        .iter()
                        .filter(|(_, data)| is_passed_on(data.home))
                        .map(|(slot, _)| (slot, read)),
                );
            }
            _ => {}
        }
    }

    /// A counting sort, which keeps each register's uses in order.
    fn sort_uses(&mut self, vregs: usize) {
        self.first_use.clear();
        self.first_use.resize(vregs + 2, 0);
        for (vreg, _) in &self.found {
            self.first_use[vreg.index() + 2] += 1;
        }
        for index in 2..vregs + 2 {
            self.first_use[index] += self.first_use[index - 1];
        }
        self.uses.resize(self.found.len(), Use { at: 0, wish: Wish::Nowhere });
        for (vreg, found) in self.found.drain(..) {
            let next = &mut self.first_use[vreg.index() + 1];
            self.uses[*next as usize] = found;
            *next += 1;
        }
    }

    fn trace_vregs(&mut self, code: &Code<impl Machine>) {
        self.vreg_spans.clear();
        for (vreg, data) in code.vregs.iter() {
            let def = self.def[vreg];
            let uses = &self.uses
                [self.first_use[vreg.index()] as usize..self.first_use[vreg.index() + 1] as usize];
            let last = uses.last().map_or(def, |last| last.at);
            let spans = if data.constant.is_some() || last == 0 && uses.is_empty() {
                List::EMPTY
            } else if self.block_of[def as usize / 2] == self.block_of[last as usize / 2] {
                self.spans.add([Span { start: def, end: last + 1 }])
            } else {
                self.tracer.events.push(Event { at: def, defines: true });
                self.tracer
                    .events
                    .extend(uses.iter().map(|found| Event { at: found.at, defines: false }));
                self.spans.add(self.tracer.trace(code, &self.block_of).iter().copied())
            };
            self.vreg_spans.push(spans);
        }
    }

    fn trace_slots(&mut self, func: &Func, code: &Code<impl Machine>) {
        self.slot_spans.reset(func.slots.len(), List::EMPTY);
        self.slot_events.sort_unstable_by_key(|(slot, event)| (*slot, event.at));
        for events in self.slot_events.chunk_by(|a, b| a.0 == b.0) {
            if events.iter().any(|(_, event)| !event.defines) {
                self.tracer.events.extend(events.iter().map(|&(_, event)| event));
                self.slot_spans[events[0].0] =
                    self.spans.add(self.tracer.trace(code, &self.block_of).iter().copied());
            }
        }
        self.slot_events.clear();
    }
}

#[derive(Clone, Copy, Default)]
struct Marks {
    listed: bool,
    live_in: bool,
    live_out: bool,
}

/// Turns the events of one value or slot into spans.
#[derive(Default)]
struct Tracer {
    events: Vec<Event>,
    marks: IdVec<Block, Marks>,
    listed: Vec<Block>,
    work: Vec<Block>,
    spans: Vec<Span>,
}

impl Tracer {
    fn reset(&mut self, code: &Code<impl Machine>) {
        self.marks.reset(code.blocks.len(), Marks::default());
    }

    fn trace(&mut self, code: &Code<impl Machine>, block_of: &[Block]) -> &[Span] {
        for event in &self.events {
            let block = block_of[event.at as usize / 2];
            let marks = &mut self.marks[block];
            if !std::mem::replace(&mut marks.listed, true) {
                self.listed.push(block);
                marks.live_in = !event.defines;
                self.work.extend(marks.live_in.then_some(block));
            }
        }

        while let Some(block) = self.work.pop() {
            for &pred in &code.blocks[block].preds {
                let marks = &mut self.marks[pred];
                marks.live_out = true;
                if !std::mem::replace(&mut marks.listed, true) {
                    marks.live_in = true;
                    self.listed.push(pred);
                    self.work.push(pred);
                }
            }
        }
        self.collect_spans(code);
        &self.spans
    }

    fn collect_spans(&mut self, code: &Code<impl Machine>) {
        self.spans.clear();
        self.listed.sort_unstable();
        let mut events = self.events.drain(..).peekable();
        for block in self.listed.drain(..) {
            let data = &code.blocks[block];
            let marks = std::mem::take(&mut self.marks[block]);
            if marks.live_in && self.spans.last().is_none_or(|last| last.end != data.start()) {
                self.spans.push(Span { start: data.start(), end: data.start() });
            }

            let extend = |spans: &mut Vec<Span>, end| {
                spans.last_mut().expect("it is live-in or defined").end = end
            };
            while let Some(event) = events.next_if(|event| event.at < data.end()) {
                if event.defines {
                    self.spans.push(Span { start: event.at, end: event.at });
                }
                extend(&mut self.spans, event.at + 1);
            }
            if marks.live_out {
                extend(&mut self.spans, data.end());
            }
        }
    }
}
