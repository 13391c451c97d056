//! Turns the graph into nested blocks and loops.
//!
//! The function and each loop is a *region*. It opens a block for every label that lies directly in
//! it, so all of them are in reach of its start. A resumed function branches from there to its
//! site, or to the start of the loop that holds the site, which does the same. A loop without calls
//! has none of this. An edge that no branch can take goes by way of a site too.

use std::ops::Range;

use smallvec::SmallVec;
use tuco_asm_wasm::Mnemonic::{self, *};
use tuco_asm_wasm::{Operand, RETURN_PC, Writer};
use tuco_backend::mir::{Block as BlockId, Edge, Loop as LoopId};
use tuco_base::IdVec;
use tuco_ssa::TableId;

use super::Emitter;
use super::locals::SITE as WANTED_SITE;
use super::plan::is_irregular;
use crate::{Kind, Test};

/// A block or loop that is open, as the number of those around it.
pub type Level = u32;

#[derive(Default)]
pub struct Nesting {
    open: u32,
    /// The block that ends before each block of the graph, and the loop that starts with it.
    before: IdVec<BlockId, Level>,
    around: IdVec<BlockId, Level>,
    /// The block that ends at each site.
    sites: Vec<Level>,
    /// The loop around all of an irreducible function.
    whole: Level,
    pub unwind: Level,
    pub bounds: Level,
    pub first_panic: Level,
}

impl Nesting {
    pub fn reset(&mut self, blocks: usize, sites: u32) {
        self.open = 0;
        self.before.reset(blocks, 0);
        self.around.reset(blocks, 0);
        self.sites.clear();
        self.sites.resize(sites as usize, 0);
    }
}

/// What lies directly in a region and has sites.
#[derive(Default)]
pub struct Region {
    own_sites: SmallVec<[u32; 16]>,
    loops: SmallVec<[(BlockId, Range<u32>); 4]>,
}

impl Emitter<'_> {
    pub fn open(&mut self, op: Mnemonic, yields: &[Operand]) -> Level {
        self.put(op, yields);
        self.nesting.open += 1;
        self.nesting.open - 1
    }

    pub fn close(&mut self) {
        self.op(End);
        self.nesting.open -= 1;
    }

    fn depth(&self, level: Level) -> u32 {
        self.nesting.open - 1 - level
    }

    pub fn branch(&mut self, op: Mnemonic, level: Level) {
        self.with(op, self.depth(level));
    }

    /// Everything between the blocks of the panics.
    pub fn body(&mut self) {
        let code = self.compiled.code;
        let all = 0..code.blocks.len();
        if self.plan.is_irreducible {
            let entered = self.open(Block, &[]);
            self.prologue(|this| {
                this.take_wanted_site();
                this.branch(Br, entered);
            });
            self.close();
            self.nesting.whole = self.open(Loop, &[]);
            self.start_loop(all, None);
        } else {
            let region = self.open_labels(all, None);
            self.prologue(|this| this.resume_function(&region));
        }

        for block in code.blocks.ids() {
            self.block(block);
        }
        if self.plan.is_irreducible {
            self.close();
        }
        if !matches!(self.out.function.body.last(), Some(last) if matches!(last.op, Return | Br)) {
            self.op(Unreachable);
        }
    }

    fn block(&mut self, block: BlockId) {
        let code = self.compiled.code;
        let (data, plan) = (&code.blocks[block], self.plan.blocks[block]);
        if plan.has_label {
            self.close();
        }
        if plan.has_site {
            self.out.locate_at(data.insts.start);
            self.site(self.compiled.maps.at_panic());
        }
        if let Some(id) = code.loop_headed_by(block) {
            self.nesting.around[block] = self.open(Loop, &[]);
            self.start_loop(code.loops[id].blocks.clone(), Some(id));
        }

        self.steps(self.compiled.allocation.blocks[block].clone());
        match code.terminator(block) {
            Kind::Jump => self.follow(block, data.edge(0), true),
            Kind::Branch(test) => self.two_ways(block, test),
            Kind::JumpTable(table) => self.many_ways(block, table),
            _ => {}
        }

        let loops = std::iter::successors(data.innermost, |&id| code.loops[id].parent);
        let ends_here = |&id: &LoopId| code.loops[id].blocks.end == block.index() + 1;
        loops.take_while(ends_here).for_each(|_| self.close());
    }

    /// The last label gets the outermost block.
    fn open_labels(&mut self, blocks: Range<usize>, id: Option<LoopId>) -> Region {
        let code = self.compiled.code;
        let mut region = Region::default();
        let mut end = blocks.end;
        while end > blocks.start {
            let mut block = BlockId::new(end - 1);
            let around =
                std::iter::successors(code.blocks[block].innermost, |&id| code.loops[id].parent);
            if let Some(inner) = around.take_while(|&other| Some(other) != id).last() {
                block = code.loops[inner].header();
                let sites = self.plan.sites_of_loop(code, inner);
                region.loops.extend((!sites.is_empty()).then_some((block, sites)));
            } else {
                let plan = self.plan.blocks[block];
                for site in (plan.first_call_site..plan.end_site).rev() {
                    self.nesting.sites[site as usize] = self.open(Block, &[]);
                    region.own_sites.push(site);
                }
            }

            // The label of a header lies before its loop.
            end = block.index();
            let plan = self.plan.blocks[block];
            if plan.has_label && end > blocks.start {
                self.nesting.before[block] = self.open(Block, &[]);
                if plan.has_site {
                    let site = self.plan.site_of(block);
                    self.nesting.sites[site as usize] = self.nesting.before[block];
                    region.own_sites.push(site);
                }
            }
        }
        region.own_sites.reverse();
        region
    }

    fn take_wanted_site(&mut self) {
        self.get(RETURN_PC);
        self.op(I32WrapI64);
        self.set(WANTED_SITE);
    }

    fn resume_function(&mut self, region: &Region) {
        if !region.loops.is_empty() {
            self.take_wanted_site();
            return self.resume_in(region);
        }

        if region.own_sites.len() > 1 {
            self.get(RETURN_PC);
            self.op(I32WrapI64);
        }
        self.go_to_site(0, &region.own_sites);
    }

    fn start_loop(&mut self, blocks: Range<usize>, id: Option<LoopId>) {
        let region = self.open_labels(blocks, id);
        if region.own_sites.is_empty() && region.loops.is_empty() {
            return;
        }

        self.get(WANTED_SITE);
        self.open(If, &[]);
        self.resume_in(&region);
        self.close();
        // It is 0 already. An engine that is told so need not keep it across calls.
        self.forget_wanted_site();
    }

    fn forget_wanted_site(&mut self) {
        self.with(I32Const, 0);
        self.set(WANTED_SITE);
    }

    /// The region's loops are listed last first.
    fn resume_in(&mut self, region: &Region) {
        for (nth, (header, sites)) in region.loops.iter().enumerate() {
            if region.own_sites.is_empty() && nth + 1 == region.loops.len() {
                return self.branch(Br, self.nesting.before[*header]);
            }
            self.get(WANTED_SITE);
            self.add_constant(-(sites.start as i32));
            self.with(I32Const, sites.end - sites.start);
            self.op(I32LtU);
            self.branch(BrIf, self.nesting.before[*header]);
        }

        let first = region.own_sites[0];
        if region.own_sites.len() > 1 {
            self.get(WANTED_SITE);
            self.add_constant(-(first as i32));
        }
        self.forget_wanted_site();
        self.go_to_site(first, &region.own_sites);
    }

    /// If there is a choice, the stack has the site's distance from `first`.
    fn go_to_site(&mut self, first: u32, sites: &[u32]) {
        if let [only] = *sites {
            return self.branch(Br, self.nesting.sites[only as usize]);
        }

        let mut depths = SmallVec::<[u32; 32]>::new();
        for &site in sites {
            let depth = self.depth(self.nesting.sites[site as usize]);
            depths.resize((site - first) as usize + 1, depth);
        }
        self.branch_table(&depths);
    }

    /// Where a branch takes an edge, if the edge needs no code.
    fn plain_target(&self, from: BlockId, edge: Edge) -> Option<Level> {
        let to = self.compiled.code.edges[edge].to;
        let has_moves = !self.compiled.allocation.edges[edge].is_empty();
        (!has_moves && !is_irregular(self.compiled.code, from, to)).then(|| self.target(from, to))
    }

    fn target(&self, from: BlockId, to: BlockId) -> Level {
        if to > from { self.nesting.before[to] } else { self.nesting.around[to] }
    }

    fn leads_on(&self, from: BlockId, edge: Edge) -> bool {
        self.compiled.code.edges[edge].to.index() == from.index() + 1
    }

    fn follow(&mut self, from: BlockId, edge: Edge, may_run_on: bool) {
        let to = self.compiled.code.edges[edge].to;
        self.steps(self.compiled.allocation.edges[edge].clone());
        if is_irregular(self.compiled.code, from, to) {
            self.with(I32Const, self.plan.site_of(to));
            self.set(WANTED_SITE);
            self.branch(Br, self.nesting.whole);
        } else if !(may_run_on && self.leads_on(from, edge)) {
            self.branch(Br, self.target(from, to));
        }
    }

    /// The condition is on the stack.
    fn two_ways(&mut self, block: BlockId, test: Test) {
        let [yes, no] = [0, 1].map(|nth| self.compiled.code.blocks[block].edge(nth));
        let prefers_no = self.plain_target(block, yes).is_none() && !self.leads_on(block, no);
        let inverts = self.leads_on(block, yes) || prefers_no;
        let (taken, other) = if inverts { (no, yes) } else { (yes, no) };
        if inverts == (test == Test::Set) {
            self.op(I32Eqz);
        }

        match self.plain_target(block, taken) {
            Some(level) => self.branch(BrIf, level),
            None => {
                self.open(If, &[]);
                self.follow(block, taken, false);
                self.close();
            }
        }
        self.follow(block, other, true);
    }

    /// An edge that needs code gets a block, which opens before the index is computed.
    fn many_ways(&mut self, block: BlockId, table: TableId) {
        let data = &self.compiled.code.blocks[block];
        let levels: SmallVec<[Level; 16]> = (data.edges())
            .map(|edge| self.plain_target(block, edge).unwrap_or_else(|| self.open(Block, &[])))
            .collect();

        self.evaluate(data.insts().end - 1);
        let entries = self.compiled.func.tables[table].iter();
        let depths: Vec<_> = entries.map(|&nth| self.depth(levels[nth as usize])).collect();
        self.branch_table(&depths);

        for edge in data.edges().rev() {
            if self.plain_target(block, edge).is_none() {
                self.close();
                self.follow(block, edge, false);
            }
        }
    }
}
