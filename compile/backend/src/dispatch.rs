//! Threaded dispatch: where a loop is one large `switch`, as an interpreter's is, each case ends
//! with its own copy of the way to the next. That saves a jump, and lets the processor learn which
//! case follows which.

use smallvec::SmallVec;

use crate::Machine;
use crate::alloc::Allocation;
use crate::layout::{Layout, Piece};
use crate::mir::{Block, Code, Kind};

/// A smaller `switch` is seldom an interpreter. Each copy costs time in step with the cases.
const CASES: std::ops::RangeInclusive<usize> = 12..=300;
const MAX_BLOCKS: usize = 4;
const MAX_STEPS: usize = 16;

type Way = SmallVec<[Block; MAX_BLOCKS]>;

impl Layout {
    /// The blocks to copy in place of a jump from `from` back to `to`, if they soon come to the
    /// table that led to `from`.
    pub(crate) fn way_to_table<M: Machine>(
        &self,
        code: &Code<M>,
        allocation: &Allocation<M>,
        from: Block,
        mut to: Block,
    ) -> Option<Way> {
        let around = code.blocks[from].innermost?;
        let (mut way, mut steps) = (Way::new(), 0);
        loop {
            let data = &code.blocks[to];
            steps += allocation.blocks[to].len();
            let may_copy = data.innermost == Some(around)
                && way.len() < MAX_BLOCKS
                && steps <= MAX_STEPS
                && code.insts[data.insts()].iter().all(|inst| is_small(inst.kind));
            way.push(may_copy.then_some(to)?);
            if let Kind::JumpTable(_) = code.terminator(to) {
                return (to < from && CASES.contains(&data.edges.len())).then_some(way);
            }

            let frequency = |&edge: &_| code.edges[edge].frequency;
            let edge = data.edges().max_by(|a, b| frequency(a).total_cmp(&frequency(b)))?;
            let Piece::Block(next) = self.targets[edge] else { return None };
            steps += allocation.edges[edge].len();
            to = next;
        }
    }
}

fn is_small<M: Machine>(kind: Kind<M>) -> bool {
    use Kind::*;
    matches!(kind, Own(_) | Nop | Bounds { .. } | Trap(..) | Jump | Branch(_) | JumpTable(_))
}
