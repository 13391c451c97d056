//! Finds the blocks that need labels, and numbers the sites where the function can be resumed.
//!
//! Input: machine IR whose loops are runs of blocks. Invariant: a loop's sites are a run too.

use std::ops::Range;

use tuco_backend::Compiled;
use tuco_backend::mir::{Block, Loop};
use tuco_base::IdVec;

use crate::{Code, Kind, Wasm};

#[derive(Clone, Copy, Default)]
pub struct BlockPlan {
    /// Something before it branches to it.
    pub has_label: bool,
    /// It is entered by way of a site, which comes before those of its calls.
    pub has_site: bool,
    pub first_call_site: u32,
    pub end_site: u32,
}

#[derive(Default)]
pub struct Plan {
    pub blocks: IdVec<Block, BlockPlan>,
    /// The entry is site 0.
    pub site_count: u32,
    /// Whether a `goto` makes a cycle with several entries.
    pub is_irreducible: bool,
}

/// Whether an edge leads backwards, and not to the start of a loop around it. No branch can.
pub fn is_irregular(code: &Code, from: Block, to: Block) -> bool {
    to <= from && !code.loop_headed_by(to).is_some_and(|id| code.loops[id].contains(from))
}

/// Whether instruction `index` is a call that may return.
pub fn is_resumed(code: &Code, index: usize) -> bool {
    matches!(code.insts[index].kind, Kind::Call(_))
        && code.insts[index + 1].kind != Kind::Unreachable
}

impl Plan {
    pub fn make(&mut self, Compiled { func, code, .. }: Compiled<Wasm>) {
        self.blocks.reset(code.blocks.len(), BlockPlan::default());
        self.is_irreducible = false;
        for (block, data) in code.blocks.iter() {
            self.blocks[block].has_site |= func.deferred_exit == Some(data.source);
            let can_run_on = !matches!(code.terminator(block), Kind::JumpTable(_));
            for to in data.edges().map(|edge| code.edges[edge].to) {
                let is_next = to.index() == block.index() + 1 && can_run_on;
                self.blocks[to].has_label |= to > block && !is_next;
                self.blocks[to].has_site |= is_irregular(code, block, to);
                self.is_irreducible |= is_irregular(code, block, to);
            }
        }

        self.site_count = 1;
        for (block, data) in code.blocks.iter() {
            let plan = &mut self.blocks[block];
            plan.has_label |= plan.has_site;
            plan.first_call_site = self.site_count + u32::from(plan.has_site);
            let calls = data.insts().filter(|&index| is_resumed(code, index)).count();
            plan.end_site = plan.first_call_site + calls as u32;
            self.site_count = plan.end_site;
        }

        for (id, data) in code.loops.iter() {
            self.blocks[data.header()].has_label |= !self.sites_of_loop(code, id).is_empty();
        }
    }

    pub fn site_of(&self, block: Block) -> u32 {
        self.blocks[block].first_call_site - 1
    }

    /// The site of a header itself lies before its loop.
    pub fn sites_of_loop(&self, code: &Code, id: Loop) -> Range<u32> {
        let data = &code.loops[id];
        let last = Block::new(data.blocks.end - 1);
        self.blocks[data.header()].first_call_site..self.blocks[last].end_site
    }

    pub fn is_resumable(&self) -> bool {
        self.site_count > 1
    }
}
