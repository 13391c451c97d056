//! Finds where each slot of optimized code holds what the source has put there, for debuggers.
//!
//! That is where it is live, with two kinds of gap. One lasts while a declaration fills it. The
//! other leads up to each write from the call before it: between calls, writes are dropped, merged
//! and made in parts.

use tuco_base::{IdVec, List, ListPool};
use tuco_ssa::{Func, Slot};

use crate::Machine;
use crate::live::{Liveness, Span};
use crate::mir::{Arg, Base, Code, Inst, Kind, Point, Props, read_point, write_point};

#[derive(Default)]
pub struct Settled {
    pool: ListPool<Span>,
    lists: IdVec<Slot, List<Span>>,
    gaps: Vec<(Slot, Span)>,
    last_init: IdVec<Slot, Point>,
    found: Vec<Span>,
}

impl Settled {
    pub fn spans(&self, slot: Slot) -> &[Span] {
        &self.pool[self.lists[slot]]
    }

    pub fn compute(&mut self, func: &Func, code: &Code<impl Machine>, live: &Liveness) {
        self.pool.clear();
        self.lists.clear();
        self.find_gaps(func, code);
        let mut all_gaps = &self.gaps[..];
        for (slot, data) in func.slots.iter() {
            let gaps = all_gaps
                .split_off(..all_gaps.partition_point(|gap| gap.0 == slot))
                .unwrap_or_default();
            let mut gaps = gaps.iter().map(|gap| gap.1).peekable();
            let mut start = 0;
            for span in live.slot_spans(slot) {
                // It outlasts a call that gets its address, but what it points to may be collected
                // in that call.
                let is_passed =
                    matches!(code.insts[(span.end as usize - 1) / 2].kind, Kind::Call(_));
                let end = span.end + Point::from(is_passed && data.pointers.is_empty());
                start = start.max(span.start);
                while let Some(gap) = gaps.next_if(|gap| gap.start < end) {
                    self.found.push(Span { start, end: gap.start });
                    start = start.max(gap.end);
                }
                self.found.push(Span { start, end });
            }
            self.lists
                .push(self.pool.add(self.found.drain(..).filter(|span| span.start < span.end)));
        }
    }

    /// Blocks come before those that they lead to, so one span covers every way through a
    /// declaration.
    fn find_gaps(&mut self, func: &Func, code: &Code<impl Machine>) {
        self.gaps.clear();
        self.last_init.reset(func.slots.len(), 0);
        for block in code.blocks.values() {
            let mut after_call = block.start();
            for index in block.insts() {
                let inst = &code.insts[index];
                let end = write_point(index);
                match inst.kind {
                    Kind::Call(_) => after_call = read_point(index + 1),
                    Kind::SlotInit(slot) => self.last_init[slot] = end,
                    Kind::SlotReady(slot) => {
                        self.gaps.push((slot, Span { start: self.last_init[slot], end }))
                    }
                    _ => self.gaps.extend(
                        written_by(code, inst).map(|slot| (slot, Span { start: after_call, end })),
                    ),
                }
            }
        }
        self.gaps.sort_unstable();
    }
}

/// An instruction that writes memory names that place before any other.
fn written_by<M: Machine>(code: &Code<M>, inst: &Inst<M>) -> Option<Slot> {
    let args = if inst.props.contains(Props::EFFECT) { &code.args[inst.args] } else { &[] };
    match args
        .iter()
        .find_map(|arg| if let Arg::Mem(address) = arg { Some(address.base) } else { None })?
    {
        Base::Slot(slot) => Some(slot),
        _ => None,
    }
}
