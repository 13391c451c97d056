//! Chooses the final order of the code.
//!
//! Blocks that only jump are skipped, an edge with moves of its own becomes a piece of code, cold
//! pieces and early returns go to the end, and loops are rotated so that each trip takes one jump.
//! A jump to a lone test or return becomes a copy of it.

use std::cmp::Reverse;
use std::ops::Range;

use tuco_base::IdVec;

use crate::alloc::{Allocation, Location, Step};
use crate::mir::{Block, Code, Edge, Kind, Loop};
use crate::{Machine, Opcode};

/// A loop of more instructions gains too little from starting on a fetch boundary.
const MAX_ALIGNED_LOOP: usize = 24;
/// A rarer jump is not worth the bytes of a copy.
const MIN_COPIED_FREQUENCY: f32 = 0.25;
/// An edge forward that takes less of its block's flow than this is a detour.
const DETOUR_SHARE: f32 = 0.45;
/// An arm of more blocks is as likely as the rest to be the function's main path.
const MAX_EARLY_RETURN: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// A block, followed by the moves of its edge if it has only one.
    Block(Block),
    /// The moves of one of several edges that leave a block.
    Edge(Block, Edge),
    /// A small block again, in place of a jump to it.
    Copy(Block),
}

#[derive(Default)]
pub struct Layout {
    pub pieces: Vec<Piece>,
    /// The piece that runs first when an edge is taken.
    pub targets: IdVec<Edge, Piece>,
    /// The first block with any code, from each block on.
    pub skipped_to: IdVec<Block, Block>,
    /// For each block, how many hot pieces come before the edges that lead into it, and before
    /// itself.
    places: IdVec<Block, (usize, usize)>,
    cold: Vec<Piece>,
    /// The less likely edges forward, which go just before their target if that costs nothing.
    detours: Vec<(Block, Block, Edge)>,
    /// For each block, the last piece of moves that leads to it.
    last_moves: IdVec<Block, Option<(Block, Edge)>>,
    uncopied: Vec<Piece>,
    /// The first pieces of the small, busy loops.
    pub aligned: IdVec<Block, bool>,
}

impl Piece {
    /// A dense number.
    pub fn number(self, code: &Code<impl Machine>) -> usize {
        match self {
            Piece::Block(block) | Piece::Copy(block) => block.index(),
            Piece::Edge(_, edge) => code.blocks.len() + edge.index(),
        }
    }
}

impl Layout {
    pub fn arrange<M: Machine>(
        &mut self,
        code: &Code<M>,
        allocation: &Allocation<M>,
        optimize: bool,
    ) {
        self.find_targets(code, allocation);
        self.pieces.clear();
        self.places.clear();
        self.detours.sort_unstable_by_key(|&(to, from, edge)| (Reverse(to), from, edge));
        let mut aside_until = Block::new(0);
        for (block, data) in code.blocks.iter() {
            let before = self.pieces.len();
            let falls_in = self.pieces.last().is_some_and(|&last| {
                self.successors(code, last).take(2).any(|next| next == Piece::Block(block))
            });
            while let Some((_, from, edge)) = self.detours.pop_if(|detour| detour.0 == block) {
                let is_cold = falls_in || data.cold || code.edges[edge].cold;
                if is_cold { &mut self.cold } else { &mut self.pieces }
                    .push(Piece::Edge(from, edge));
            }
            self.places.push((before, self.pieces.len()));
            if optimize && block >= aside_until {
                aside_until = end_of_early_return(code, block).unwrap_or(block);
            }

            let is_aside = data.cold || block < aside_until;
            if self.skipped_to[block] == block {
                let section = if is_aside { &mut self.cold } else { &mut self.pieces };
                section.push(Piece::Block(block));
                let own =
                    data.edges().filter(|&edge| self.targets[edge] == Piece::Edge(block, edge));
                for edge in own.filter(|&edge| !is_detour(code, block, edge)) {
                    if is_aside || code.edges[edge].cold {
                        &mut self.cold
                    } else {
                        &mut self.pieces
                    }
                    .push(Piece::Edge(block, edge));
                }
            }
        }

        self.aligned.reset(code.blocks.len(), false);
        if optimize {
            for id in code.loops.ids().rev() {
                self.rotate(code, id);
                self.align(code, id);
            }
            self.copy_small_blocks(code, allocation);
        }
        self.pieces.append(&mut self.cold);
    }

    fn pieces_of(&self, code: &Code<impl Machine>, id: Loop) -> Range<usize> {
        let data = &code.loops[id];
        let end =
            self.places.get(Block::new(data.blocks.end)).map_or(self.pieces.len(), |place| place.0);
        self.places[data.header()].1..end
    }

    fn align(&mut self, code: &Code<impl Machine>, id: Loop) {
        let points = code.loop_points(id);
        let insts = &code.insts[points.start as usize / 2..points.end as usize / 2];
        if insts.len() <= MAX_ALIGNED_LOOP
            && code.loops[id].height == 0
            && !insts.iter().any(|inst| matches!(inst.kind, Kind::Call(_)))
            && let Some(&[Piece::Block(top), ..]) = self.pieces.get(self.pieces_of(code, id))
        {
            self.aligned[top] = true;
        }
    }

    fn copy_small_blocks<M: Machine>(&mut self, code: &Code<M>, allocation: &Allocation<M>) {
        let mut pieces = std::mem::replace(&mut self.pieces, std::mem::take(&mut self.uncopied));
        for (index, &piece) in pieces.iter().enumerate() {
            self.pieces.push(piece);
            let (from, frequency) = match piece {
                Piece::Block(block) if code.terminator(block) == Kind::Jump => {
                    (block, code.blocks[block].frequency)
                }
                Piece::Edge(block, edge) => (block, code.edges[edge].frequency),
                _ => continue,
            };
            let (target, next) = (self.successors(code, piece).next(), pieces.get(index + 1));
            let Some(target @ Piece::Block(to)) = target.filter(|target| Some(target) != next)
            else {
                continue;
            };
            if let Some(way) = self.way_to_table(code, allocation, from, to) {
                self.pieces.extend(way.into_iter().map(Piece::Copy));
                continue;
            }

            let is_worth_it = match (code.terminator(to), &code.insts[code.blocks[to].insts()]) {
                _ if allocation.blocks[to].len() > 2 || frequency < MIN_COPIED_FREQUENCY => false,
                (Kind::Return, [_]) => true,
                // Some machines have branches that test a register themselves.
                (Kind::Branch(_), [test @ .., branch]) => {
                    let is_short = match test {
                        [] => !branch.operands.is_empty(),
                        [test] => matches!(test.kind, Kind::Own(op) if op.is_plain()),
                        _ => false,
                    };
                    is_short && self.successors(code, target).any(|after| Some(&after) == next)
                }
                _ => false,
            };
            self.pieces.extend(is_worth_it.then_some(Piece::Copy(to)));
        }
        pieces.clear();
        self.uncopied = pieces;
    }

    /// The pieces that can run after this one.
    pub fn successors(
        &self,
        code: &Code<impl Machine>,
        piece: Piece,
    ) -> impl Iterator<Item = Piece> {
        let (edges, after_edge) = match piece {
            Piece::Block(block) | Piece::Copy(block) => (Some(code.blocks[block].edges()), None),
            Piece::Edge(_, edge) => {
                (None, Some(Piece::Block(self.skipped_to[code.edges[edge].to])))
            }
        };
        edges.into_iter().flatten().map(|edge| self.targets[edge]).chain(after_edge)
    }

    fn find_targets<M: Machine>(&mut self, code: &Code<M>, allocation: &Allocation<M>) {
        let only_jumps_to = |block: Block| {
            let data = &code.blocks[block];
            let is_bare = allocation.blocks[block].len() == 1
                && code.insts[data.insts().start].kind == Kind::Jump;
            (is_bare && allocation.edges[data.edge(0)].is_empty())
                .then(|| code.edges[data.edge(0)].to)
        };
        self.skipped_to.reset(code.blocks.len(), Block::new(0));
        for block in code.blocks.ids().rev() {
            self.skipped_to[block] = match only_jumps_to(block) {
                Some(to) if to > block => self.skipped_to[to],
                Some(to) if only_jumps_to(to).is_none() => to,
                _ => block,
            };
        }

        self.targets.clear();
        self.last_moves.reset(code.blocks.len(), None);
        for (block, data) in code.blocks.iter() {
            for edge in data.edges() {
                let target = match allocation.edges[edge].is_empty()
                    || code.terminator(block) == Kind::Jump
                {
                    true => Piece::Block(self.skipped_to[code.edges[edge].to]),
                    false => self.piece_for_moves(code, allocation, block, edge),
                };
                self.targets.push(target);
            }
        }
    }

    /// An edge that would be out of the way in any case shares the moves of the one before it, if
    /// they are the same.
    fn piece_for_moves<M: Machine>(
        &mut self,
        code: &Code<M>,
        allocation: &Allocation<M>,
        from: Block,
        edge: Edge,
    ) -> Piece {
        let to = code.edges[edge].to;
        let moves = |edge: Edge| {
            allocation.steps[allocation.edges[edge].clone()].iter().map(|&step| match step {
                // What a reload does depends only on its slot.
                Step::Move { from: from @ Location::Stack(web), to, via, .. } => {
                    Step::Move { vreg: web, from, to, via }
                }
                step => step,
            })
        };
        if is_detour(code, from, edge) {
            if let Some((other_from, other)) =
                self.last_moves[to].filter(|&(_, other)| moves(other).eq(moves(edge)))
            {
                return Piece::Edge(other_from, other);
            }
            self.detours.push((to, from, edge));
        }

        if !code.edges[edge].cold {
            self.last_moves[to] = Some((from, edge));
        }
        Piece::Edge(from, edge)
    }

    /// If the loop ends by jumping to its top, moves its exit test to the end.
    fn rotate(&mut self, code: &Code<impl Machine>, id: Loop) {
        let data = &code.loops[id];
        let Range { start, end } = self.pieces_of(code, id);
        if end < start + 2 || !self.successors(code, self.pieces[end - 1]).eq([self.pieces[start]])
        {
            return;
        }

        let merit = |index: usize| {
            let Piece::Block(block) = self.pieces[index] else { return None };
            let source = &code.blocks[block];
            if source.innermost != Some(id) || source.edges.len() != 2 {
                return None;
            }
            let exit = source
                .edges()
                .find(|&edge| !data.contains(code.edges[edge].to) && !code.edges[edge].cold)?;
            let falls_out = self.pieces.get(end) == Some(&self.targets[exit]);
            let goes_on = source.edges().any(|edge| self.targets[edge] == self.pieces[index + 1]);
            goes_on.then_some((falls_out, Reverse(index)))
        };
        if let Some((_, Reverse(test))) = (start..end - 1).filter_map(merit).max() {
            self.pieces[start..end].rotate_left(test + 1 - start);
        }
    }
}

/// If a few blocks from `first` on return from the middle of a function, outside any loop, the block
/// after them. The rest of the function would have to jump over them.
fn end_of_early_return(code: &Code<impl Machine>, first: Block) -> Option<Block> {
    let [pred] = code.blocks[first].preds[..] else { return None };
    if !matches!(code.terminator(pred), Kind::Branch(_)) || code.blocks[pred].innermost.is_some() {
        return None;
    }

    let end = code.blocks[pred].edges().map(|edge| code.edges[edge].to).max()?;
    let mut blocks = (first.index()..end.index()).map(Block::new);
    let stays_within = |block: Block| {
        code.blocks[block].edges().map(|edge| code.edges[edge].to).all(|to| block < to && to < end)
    };
    let goes_on = !code.blocks[end].cold && code.terminator(end) != Kind::Return;
    (goes_on && (1..=MAX_EARLY_RETURN).contains(&blocks.len()) && blocks.all(stays_within))
        .then_some(end)
}

fn is_detour(code: &Code<impl Machine>, from: Block, edge: Edge) -> bool {
    let data = &code.edges[edge];
    data.to > from && data.frequency < DETOUR_SHARE * code.blocks[from].frequency
}
