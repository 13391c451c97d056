//! Block orders and the dominator tree, by Semi-NCA (Georgiadis, "Linear-Time Algorithms for
//! Dominators", 2005).
//!
//! The entry and `Func::deferred_exit` are separate roots. The buffers are reused from one
//! `compute` to the next.

use tuco_base::IdVec;

use crate::{Block, Func};

#[derive(Clone, Copy, Default)]
struct Node {
    /// The place in `Dominators::visits`; 0 if unreachable.
    visit: u32,
    rpo: u32,
    idom: Option<Block>,
    depth: u32,
    /// The block's subtree is `preorder[first..first + size]`.
    first: u32,
    size: u32,
    /// Where the next child's subtree goes, while `preorder` is laid out.
    cursor: u32,
}

/// A block in depth-first order. Fields refer to other visits, and visit 0 is the parent of the
/// roots.
#[derive(Clone, Copy)]
struct Visit {
    block: Block,
    idom: u32,
    ancestor: u32,
    semi: u32,
    least_semi: u32,
}

#[derive(Default)]
pub struct Dominators {
    nodes: IdVec<Block, Node>,
    rpo: Vec<Block>,
    preorder: Vec<Block>,
    visits: Vec<Visit>,
    stack: Vec<(Block, usize)>,
    path: Vec<u32>,
}

impl Dominators {
    pub fn compute(&mut self, func: &Func) {
        self.compute_order(func);
        self.compute_tree(func);
    }

    /// What `compute` adds to `compute_order`.
    pub(crate) fn compute_tree(&mut self, func: &Func) {
        self.find_idoms(func);
        self.lay_out_tree();
    }

    /// Computes only what `rpo`, `rpo_index` and `is_reachable` need.
    pub fn compute_order(&mut self, func: &Func) {
        self.nodes.reset(func.blocks.len(), Node::default());
        self.rpo.clear();
        self.visits.clear();
        self.visits.push(Visit {
            block: Block::ENTRY,
            idom: 0,
            ancestor: 0,
            semi: 0,
            least_semi: 0,
        });
        for root in func.roots().rev() {
            self.enter(func, root, 0);
            while let Some((block, left)) = self.stack.last_mut() {
                let block = *block;
                if *left == 0 {
                    self.rpo.push(block);
                    self.stack.pop();
                    continue;
                }
                *left -= 1;
                let succ = func[block].succs[*left];
                if self.nodes[succ].visit == 0 {
                    self.enter(func, succ, self.nodes[block].visit);
                }
            }
        }
        self.rpo.reverse();
        for (index, &block) in self.rpo.iter().enumerate() {
            self.nodes[block].rpo = index as u32;
        }
    }

    /// The reachable blocks in reverse postorder. First successors come first, and the deferred
    /// exit last.
    #[inline]
    pub fn rpo(&self) -> &[Block] {
        &self.rpo
    }

    #[inline]
    pub fn rpo_index(&self, block: Block) -> usize {
        self.nodes[block].rpo as usize
    }

    /// The dominator tree in preorder. As in `rpo`, a block follows each predecessor but those that
    /// close a cycle.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].visit != 0
    }

    /// The immediate dominator; `None` for a root.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        self.nodes[block].idom
    }

    /// The number of strict dominators.
    #[inline]
    pub fn depth(&self, block: Block) -> usize {
        self.nodes[block].depth as usize
    }

    /// A reachable block dominates itself. False if either is unreachable.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (above, below) = (&self.nodes[above], &self.nodes[below]);
        below.visit != 0 && below.first.wrapping_sub(above.first) < above.size
    }

    fn enter(&mut self, func: &Func, block: Block, parent: u32) {
        let visit = self.visits.len() as u32;
        self.nodes[block].visit = visit;
        self.visits.push(Visit {
            block,
            idom: parent,
            ancestor: parent,
            semi: visit,
            least_semi: visit,
        });
        self.stack.push((block, func[block].succs.len()));
    }

    fn find_idoms(&mut self, func: &Func) {
        for index in (1..self.visits.len()).rev() {
            let Visit { block, idom: mut semi, .. } = self.visits[index];
            if func[block].preds.len() > 1 {
                for &pred in &func[block].preds {
                    if self.is_reachable(pred) {
                        semi =
                            semi.min(self.least_semi_above(self.nodes[pred].visit, index as u32));
                    }
                }
            }
            self.visits[index].semi = semi;
            self.visits[index].least_semi = semi;
        }
        for index in 1..self.visits.len() {
            let Visit { block, mut idom, semi, .. } = self.visits[index];
            while idom > semi {
                idom = self.visits[idom as usize].idom;
            }
            self.visits[index].idom = idom;
            self.nodes[block].idom = (idom != 0).then(|| self.visits[idom as usize].block);
        }
    }

    /// The least semidominator among `visit` and its ancestors later than `limit`. Compresses the
    /// path.
    fn least_semi_above(&mut self, visit: u32, limit: u32) -> u32 {
        if visit <= limit {
            return visit;
        }
        let mut top = visit;
        while self.visits[top as usize].ancestor > limit {
            self.path.push(top);
            top = self.visits[top as usize].ancestor;
        }
        let Visit { ancestor, mut least_semi, .. } = self.visits[top as usize];
        while let Some(below) = self.path.pop() {
            let below = &mut self.visits[below as usize];
            least_semi = least_semi.min(below.least_semi);
            (below.ancestor, below.least_semi) = (ancestor, least_semi);
        }
        least_semi
    }

    fn lay_out_tree(&mut self) {
        for &block in self.rpo.iter().rev() {
            self.nodes[block].size += 1;
            if let Some(idom) = self.nodes[block].idom {
                self.nodes[idom].size += self.nodes[block].size;
            }
        }
        self.preorder.clear();
        self.preorder.resize(self.rpo.len(), Block::ENTRY);
        let mut next_root = 0;
        for &block in &self.rpo {
            let Node { size, idom, .. } = self.nodes[block];
            let depth = idom.map_or(0, |idom| self.nodes[idom].depth + 1);
            let cursor = idom.map_or(&mut next_root, |idom| &mut self.nodes[idom].cursor);
            let first = std::mem::replace(cursor, *cursor + size);
            self.nodes[block] = Node { depth, first, cursor: first + 1, ..self.nodes[block] };
            self.preorder[first as usize] = block;
        }
    }
}
