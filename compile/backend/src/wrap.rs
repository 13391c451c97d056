//! Finds the blocks that can run before the frame is set up, or after it is taken down
//! ("shrink-wrapping").
//!
//! Many small functions call only on a rare path: to grow a buffer, or to make an error. Their
//! common path then costs what a leaf's does, but for the stack check, which stays at the entry.
//! Parameters that spill to their homes need no frame. The result is a step on each edge that
//! enters or leaves the blocks that do.

use std::ops::Range;

use tuco_ssa::{Func, FuncFlags};

use crate::Machine;
use crate::alloc::{Allocation, Location, Step};
use crate::frame::{Frame, Position};
use crate::live::{Liveness, Span};
use crate::mir::{Arg, Base, Block, Code, Kind};

/// Larger functions seldom have a path that is short enough to matter.
const MAX_BLOCKS: usize = 64;
/// Past these, the extra code is not repaid.
const MAX_ENTRANCES: u32 = 3;
const MAX_ENTRANCES_PER_CALL: f32 = 0.55;

/// A set of blocks.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Blocks(u64);

impl Blocks {
    fn contains(self, block: Block) -> bool {
        self.0 >> block.index() & 1 != 0
    }

    fn insert(&mut self, block: Block) {
        self.0 |= 1 << block.index();
    }
}

/// Where a function has its frame.
#[derive(Clone, Copy, Default)]
pub struct Wrapping {
    /// The blocks that start without one. There are none unless the function sets up its frame
    /// itself.
    frameless: Blocks,
}

impl Wrapping {
    pub fn is_late(self) -> bool {
        self.frameless != Blocks::default()
    }

    pub fn starts_with_frame(self, block: Block) -> bool {
        !self.is_late() || !self.frameless.contains(block)
    }

    pub fn ends_with_frame(self, block: Block, allocation: &Allocation<impl Machine>) -> bool {
        self.starts_with_frame(block)
            || allocation.steps[allocation.blocks[block].start] == Step::EnterFrame
    }
}

pub fn run<M: Machine>(
    func: &Func,
    code: &mut Code<M>,
    live: &Liveness,
    frame: &Frame,
    allocation: &mut Allocation<M>,
) -> Wrapping {
    let is_eligible = (2..=MAX_BLOCKS).contains(&code.blocks.len())
        && live.calls.first().is_some_and(|&call| call >= code.blocks[Block::new(0)].insts.end)
        && !func.flags.intersects(FuncFlags::NOSPLIT | FuncFlags::SYSTEMSTACK | FuncFlags::ABI0)
        && func.deferred_exit.is_none()
        && !allocation.uses_parking
        && !func.slots.values().iter().any(|slot| slot.pinned);
    if !is_eligible {
        return Wrapping::default();
    }

    let mut framed = needing_slots(func, code, live, frame);
    add_needing_spills(code, live, frame, allocation, &mut framed);
    smooth(code, &mut framed);
    let mut entrances = 0;
    let mut frequency = 0.0;
    for data in
        code.blocks.iter().filter(|&(block, _)| !framed.contains(block)).map(|(_, data)| data)
    {
        for edge in
            data.edges().map(|edge| &code.edges[edge]).filter(|edge| framed.contains(edge.to))
        {
            entrances += 1;
            frequency += edge.frequency;
        }
    }

    if framed.contains(Block::new(0))
        || entrances > MAX_ENTRANCES
        || frequency > MAX_ENTRANCES_PER_CALL
    {
        return Wrapping::default();
    }

    // A detour that sets up the frame only to take it down again is best out of the way.
    for block in code.blocks.ids().filter(|&block| framed.contains(block)) {
        let data = &code.blocks[block];
        let rejoins = data.edges.len() == 1 && !framed.contains(code.edges[data.edge(0)].to);
        code.blocks[block].cold |= rejoins && data.preds.iter().all(|&pred| !framed.contains(pred));
    }
    add_steps(code, framed, allocation)
}

fn is_local(position: Position) -> bool {
    matches!(position, Position::Local(_))
}

fn blocks_of(live: &Liveness, span: &Span) -> impl Iterator<Item = Block> + use<> {
    (live.block_at(span.start).index()..=live.block_at(span.end - 1).index()).map(Block::new)
}

/// The blocks where a local slot is live, or where a pointer to one may be.
fn needing_slots(func: &Func, code: &Code<impl Machine>, live: &Liveness, frame: &Frame) -> Blocks {
    let mut framed = Blocks::default();
    let mut reached = Blocks::default();
    for slot in func
        .slots
        .ids()
        .filter(|&slot| frame.slot_rooms[slot].is_some() && is_local(frame.slot(slot)))
    {
        let set = if live.escapes[slot] { &mut reached } else { &mut framed };
        live.slot_spans(slot)
            .iter()
            .flat_map(|span| blocks_of(live, span))
            .for_each(|block| set.insert(block));
    }

    let mut known = Blocks::default();
    while std::mem::replace(&mut known, reached) != reached {
        for (block, data) in code.blocks.iter() {
            if data.preds.iter().any(|&pred| reached.contains(pred)) {
                reached.insert(block);
            }
        }
    }
    Blocks(framed.0 | reached.0)
}

/// Adds the blocks that call, pass arguments or touch a spill slot, and those that a spilled value
/// passes through.
fn add_needing_spills<M: Machine>(
    code: &Code<M>,
    live: &Liveness,
    frame: &Frame,
    allocation: &Allocation<M>,
    framed: &mut Blocks,
) {
    let spills_locally = |vreg| {
        frame.web_rooms[allocation.web[vreg]]
            .is_some_and(|room| is_local(frame.rooms[room].position))
    };
    for (vreg, data) in code.vregs.iter() {
        if matches!(data.constant, Some(crate::mir::Constant::Address(Base::Outgoing, _))) {
            live.uses(vreg).iter().for_each(|found| framed.insert(live.block_at(found.at)));
        }

        for block in live
            .spans(vreg)
            .iter()
            .filter(|_| spills_locally(vreg))
            .flat_map(|span| blocks_of(live, span))
        {
            if live.is_live_at(vreg, code.blocks[block].start())
                && allocation.relies_on_slot(vreg, block)
            {
                framed.insert(block);
            }
        }
    }

    let needs_frame = |step: &Step| match *step {
        Step::Move { to: Location::Stack(web), .. } => spills_locally(web),
        Step::Inst(index) => {
            let inst = &code.insts[index as usize];
            let passes =
                |arg: &Arg| matches!(arg, Arg::Mem(address) if address.base == Base::Outgoing);
            matches!(inst.kind, Kind::Call(_)) || code.args[inst.args].iter().any(passes)
        }
        _ => false,
    };
    for block in code.blocks.ids() {
        if allocation.steps[allocation.blocks[block].clone()].iter().any(needs_frame) {
            framed.insert(block);
        }
    }
}

/// Adds the blocks that mostly come from framed ones or only lead to them, to have fewer changes
/// between the two.
fn smooth(code: &Code<impl Machine>, framed: &mut Blocks) {
    let mut from_framed = [0.0; MAX_BLOCKS];
    for (block, data) in code.blocks.iter() {
        let entered = code
            .loop_headed_by(block)
            .map_or(data.frequency, |_| data.frequency / crate::order::TRIPS);
        if from_framed[block.index()] >= 0.5 * entered {
            framed.insert(block);
        }

        for edge in data.edges().map(|edge| &code.edges[edge]).filter(|_| framed.contains(block)) {
            from_framed[edge.to.index()] += edge.frequency;
        }
    }

    for (block, data) in code.blocks.iter().rev() {
        if !data.edges.is_empty() && data.edges().all(|edge| framed.contains(code.edges[edge].to)) {
            framed.insert(block);
        }
    }
}

fn add_steps<M: Machine>(
    code: &Code<M>,
    framed: Blocks,
    allocation: &mut Allocation<M>,
) -> Wrapping {
    let surround = |steps: &mut Vec<Step>,
                    range: &mut Range<usize>,
                    before: Option<Step>,
                    after: Option<Step>| {
        let start = steps.len();
        steps.extend(before);
        steps.extend_from_within(range.clone());
        steps.extend(after);
        *range = start..steps.len();
    };
    let Allocation { steps, blocks, edges, .. } = allocation;
    let mut frameless = Blocks(!framed.0);
    for (block, data) in code.blocks.iter() {
        for edge in data.edges() {
            let to = code.edges[edge].to;
            match (framed.contains(block), framed.contains(to)) {
                (false, true) if code.blocks[to].preds.len() == 1 && edges[edge].is_empty() => {
                    surround(steps, &mut blocks[to], Some(Step::EnterFrame), None);
                    frameless.insert(to);
                }
                (false, true) => surround(steps, &mut edges[edge], Some(Step::EnterFrame), None),
                (true, false) => surround(steps, &mut edges[edge], None, Some(Step::LeaveFrame)),
                _ => {}
            }
        }
    }
    Wrapping { frameless }
}
