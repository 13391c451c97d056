//! Puts blocks in the order that later passes walk them, and guesses how often each runs.
//!
//! Input: the SSA control-flow graph. Output: the blocks, edges and loops of the machine IR,
//! without instructions.
//! Invariant: a block follows its forward predecessors, and the blocks of a loop are contiguous.

use smallvec::SmallVec;
use tuco_base::{IdVec, List};
use tuco_ssa::{self as ssa, Cond, Dominators, Func, Likely, Loops, Op, Type};

use crate::Machine;
use crate::mir::{Block, BlockData, Code, EdgeData, Loop, LoopData};

/// How many times a loop is taken to go round.
pub const TRIPS: f32 = 8.0;
/// The odds of a branch marked unlikely, and of one that ends in a panic.
const UNLIKELY: f32 = 1.0 / 32.0;
const DOOMED: f32 = 1.0 / 1024.0;
/// The odds of a branch that returns an error, and of one that leads to a call.
const ERROR: f32 = 1.0 / 8.0;
const CALL: f32 = 0.6;

#[derive(Default)]
pub struct Orderer {
    dominators: Dominators,
    loops: Loops,
    /// Every path from the block ends in a panic.
    doomed: IdVec<ssa::Block, bool>,
    places: IdVec<ssa::Block, Block>,
    /// Each loop's number of blocks, its id in the machine IR, and the next free place in it.
    nests: IdVec<ssa::Loop, (usize, Option<Loop>, usize)>,
    order: Vec<ssa::Block>,
}

impl Orderer {
    pub fn run(&mut self, func: &Func, code: &mut Code<impl Machine>) {
        self.loops.find(func, &mut self.dominators);
        self.find_doomed(func);
        self.place_blocks(func, code);
        self.add_edges(func, code);
        self.guess_frequencies(func, code);
    }

    fn find_doomed(&mut self, func: &Func) {
        self.doomed.reset(func.blocks.len(), false);
        for &block in self.dominators.rpo().iter().rev() {
            let succs = &func[block].succs;
            self.doomed[block] = match func[func.terminator(block)].op {
                Op::Unreachable => true,
                _ => !succs.is_empty() && succs.iter().all(|&succ| self.doomed[succ]),
            };
        }
    }

    /// Sorts the reverse postorder by loop: each loop reserves room for all its blocks when its
    /// header comes up.
    fn place_blocks(&mut self, func: &Func, code: &mut Code<impl Machine>) {
        let rpo = self.dominators.rpo();
        self.nests.reset(self.loops.loops.len(), (0, None, 0));
        for id in rpo.iter().filter_map(|&block| self.loops.of(block)) {
            self.nests[id].0 += 1;
        }

        for (id, data) in self.loops.loops.iter() {
            if let Some(parent) = data.parent {
                self.nests[parent].0 += self.nests[id].0;
            }
        }

        self.places.reset(func.blocks.len(), Block::new(0));
        self.order.clear();
        self.order.resize(rpo.len(), ssa::Block::ENTRY);
        let mut outside = 0;
        let mut reserve =
            |nests: &mut IdVec<_, (usize, _, usize)>, within: Option<ssa::Loop>, count| {
                let next = within.map_or(&mut outside, |id| &mut nests[id].2);
                *next += count;
                *next - count
            };
        for &block in rpo {
            let innermost = self.loops.of(block);
            if let Some(id) = innermost.filter(|_| self.loops.is_header(block)) {
                let size = self.nests[id].0;
                let parent = self.loops.loops[id].parent;
                let start = reserve(&mut self.nests, parent, size);
                let parent = parent.and_then(|parent| self.nests[parent].1);
                let placed =
                    code.loops.push(LoopData { blocks: start..start + size, parent, height: 0 });
                self.nests[id] = (size, Some(placed), start);
            }

            let place = reserve(&mut self.nests, innermost, 1);
            self.places[block] = Block::new(place);
            self.order[place] = block;
        }

        for id in code.loops.ids().rev() {
            if let Some(parent) = code.loops[id].parent {
                code.loops[parent].height =
                    code.loops[parent].height.max(code.loops[id].height + 1);
            }
        }
    }

    fn add_edges(&self, func: &Func, code: &mut Code<impl Machine>) {
        for &source in &self.order {
            let first_edge = code.edges.len() as u32;
            for &succ in &func[source].succs {
                code.edges.push(EdgeData {
                    to: self.places[succ],
                    pred_index: 0,
                    frequency: 0.0,
                    cold: false,
                });
            }
            code.blocks.push(BlockData {
                source,
                preds: func[source].preds.iter().map(|&pred| self.places[pred]).collect(),
                edges: first_edge..code.edges.len() as u32,
                phis: List::EMPTY,
                insts: 0..0,
                innermost: self.loops.of(source).and_then(|id| self.nests[id].1),
                frequency: 0.0,
                cold: !func[source].preds.is_empty(),
            });
        }

        for (block, data) in code.blocks.iter() {
            for (index, &pred) in data.preds.iter().enumerate().skip(1) {
                let edge = code.blocks[pred].edges().find(|&edge| code.edges[edge].to == block);
                code.edges[edge.expect("a predecessor has an edge to its block")].pred_index =
                    index as u32;
            }
        }
    }

    fn guess_frequencies(&self, func: &Func, code: &mut Code<impl Machine>) {
        for block in code.blocks.ids() {
            let data = &code.blocks[block];
            let mut frequency = if data.preds.is_empty() { 1.0 } else { data.frequency };
            let around =
                code.loop_headed_by(block).map_or(data.innermost, |id| code.loops[id].parent);
            // The exits of a loop are guessed one by one, so they may add up to more than went in.
            frequency = frequency
                .min(around.map_or(1.0, |id| code.blocks[code.loops[id].header()].frequency));
            if around != data.innermost {
                frequency *= TRIPS;
            }

            let frequency = frequency.clamp(1e-12, 1e12);
            let odds: SmallVec<[_; 4]> =
                (0..data.edges.len()).map(|nth| self.odds(func, code, block, nth)).collect();
            let total: f32 = odds.iter().map(|odds| odds.0).sum();
            let cold = data.cold;
            code.blocks[block].frequency = frequency;
            for (edge, &(odds, unlikely)) in code.blocks[block].edges().zip(&odds) {
                let edge = &mut code.edges[edge];
                edge.frequency = frequency * odds / total;
                edge.cold = cold || unlikely;
                if edge.to > block {
                    code.blocks[edge.to].frequency += edge.frequency;
                    code.blocks[edge.to].cold &= edge.cold;
                }
            }
        }
    }

    /// The weight of a block's nth edge against its others, and whether its code belongs out of
    /// line.
    fn odds(
        &self,
        func: &Func,
        code: &Code<impl Machine>,
        block: Block,
        nth: usize,
    ) -> (f32, bool) {
        let data = &code.blocks[block];
        if data.edges.len() == 1 {
            return (1.0, false);
        }

        let to = code.edges[data.edge(nth)].to;
        let innermost = data.innermost.map(|id| &code.loops[id]);
        if self.doomed[code.blocks[to].source] && !self.doomed[data.source] {
            return (DOOMED, true);
        }

        let leaves_loop = innermost.is_some_and(|around| !around.contains(to));
        match (func[func.terminator(data.source)].op, nth) {
            _ if leaves_loop => (1.0 / (TRIPS - 1.0), false),
            (Op::Branch(Likely::True), 1) | (Op::Branch(Likely::False), 0) => (UNLIKELY, true),
            (Op::Branch(_), _) if returns_error(func, data.source, nth) => (ERROR, true),
            _ if func[code.blocks[to].source].preds.len() == 1
                && calls(func, code.blocks[to].source) =>
            {
                // Beside the call, two more jumps cost little; to a loop's other path one matters.
                let is_arm = data.edges.len() == 2 && code.blocks[to].edges.len() == 1;
                (
                    CALL,
                    is_arm
                        && innermost.is_some_and(|around| around.height == 0)
                        && only_arm_calls(func, data.source, nth),
                )
            }
            _ => (1.0, false),
        }
    }
}

fn calls(func: &Func, block: ssa::Block) -> bool {
    func[block].insts.iter().any(|&value| matches!(func[value].op, Op::Call(_)))
}

fn only_arm_calls(func: &Func, block: ssa::Block, nth: usize) -> bool {
    !calls(func, block) && !calls(func, func[block].succs[1 - nth])
}

/// Whether the nth edge is that of `if err != nil { return ..., err }`, where `err` is known by its
/// first word.
fn returns_error(func: &Func, block: ssa::Block, nth: usize) -> bool {
    let condition = func.arg(func.terminator(block), 0);
    let last = func.terminator(func[block].succs[nth]);
    match (func[condition].op, nth, func.args(condition), func[last].op, func.args(last)) {
        (Op::Compare(Cond::Ne), 0, &[x, zero], Op::Return, &[.., word, data])
        | (Op::Compare(Cond::Eq), 1, &[x, zero], Op::Return, &[.., word, data]) => {
            x == word && func.as_const(zero) == Some(0) && func[data].ty == Type::Ptr
        }
        _ => false,
    }
}
