//! Natural loops and their nesting. A cycle with more than one entry is not a loop.

use tuco_base::{IdVec, define_id};

use crate::{Block, Dominators, Func};

define_id! {
    /// Inner loops have lower ids than the loops around them.
    pub struct Loop = "loop"
}

#[derive(Clone, Copy, Debug)]
pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// An enclosing loop, or itself: a shortcut while loops are found.
    outer: Loop,
}

#[derive(Default)]
pub struct Loops {
    pub loops: IdVec<Loop, LoopData>,
    /// Whether some cycle has more than one entry, which takes a `goto`.
    pub irreducible: bool,
    innermost: IdVec<Block, Option<Loop>>,
    work: Vec<Block>,
}

impl Loops {
    /// Like [`compute`](Self::compute), and fills in `dom` too. Most functions have no cycle, and
    /// then that gets only the order of the blocks.
    pub fn find(&mut self, func: &Func, dom: &mut Dominators) {
        dom.compute_order(func);
        let closes_cycle = |&block: &Block| {
            func[block].succs.iter().any(|&succ| dom.rpo_index(succ) <= dom.rpo_index(block))
        };
        if !dom.rpo().iter().any(closes_cycle) {
            return self.clear(func);
        }
        dom.compute_tree(func);
        self.compute(func, dom);
    }

    fn clear(&mut self, func: &Func) {
        self.loops.clear();
        self.irreducible = false;
        self.innermost.reset(func.blocks.len(), None);
    }

    pub fn compute(&mut self, func: &Func, dom: &Dominators) {
        self.clear(func);
        for &header in dom.rpo().iter().rev() {
            for &pred in &func[header].preds {
                if dom.dominates(header, pred) {
                    self.work.push(pred);
                } else if dom.is_reachable(pred) && dom.rpo_index(pred) > dom.rpo_index(header) {
                    self.irreducible = true;
                }
            }
            if !self.work.is_empty() {
                self.collect_body(func, dom, header);
            }
        }
        for id in self.loops.ids().rev() {
            self.loops[id].depth =
                1 + self.loops[id].parent.map_or(0, |parent| self.loops[parent].depth);
        }
    }

    /// The innermost loop that holds `block`.
    #[inline]
    pub fn of(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// How many loops hold `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.of(block).map_or(0, |id| self.loops[id].depth)
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.of(block).is_some_and(|id| self.loops[id].header == block)
    }

    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        std::iter::successors(self.of(block), |&id| self.loops[id].parent).find(|&id| id >= outer)
            == Some(outer)
    }

    /// Walks backwards from the blocks in `work` to `header`.
    fn collect_body(&mut self, func: &Func, dom: &Dominators, header: Block) {
        let id = self.loops.next_id();
        self.loops.push(LoopData { header, parent: None, depth: 0, outer: id });
        self.innermost[header] = Some(id);
        while let Some(mut block) = self.work.pop() {
            if let Some(inner) = self.innermost[block] {
                let inner = self.outermost(inner);
                if inner == id {
                    continue;
                }
                (self.loops[inner].parent, self.loops[inner].outer) = (Some(id), id);
                block = self.loops[inner].header;
            } else {
                self.innermost[block] = Some(id);
            }
            self.work.extend(func[block].preds.iter().filter(|&&pred| dom.is_reachable(pred)));
        }
    }

    fn outermost(&mut self, mut id: Loop) -> Loop {
        while self.loops[id].outer != id {
            self.loops[id].outer = self.loops[self.loops[id].outer].outer;
            id = self.loops[id].outer;
        }
        id
    }
}
