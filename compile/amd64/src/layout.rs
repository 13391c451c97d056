//! Chooses the final order of the code.
//!
//! Blocks that only jump are skipped, an edge with moves of its own becomes a piece of code, cold pieces go to the
//! end, and loops are rotated so that each trip takes one jump.

use std::cmp::Reverse;

use tuco_base::IdVec;

use crate::alloc::Allocation;
use crate::mir::{Block, Code, Edge, Kind, Loop};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// A block, followed by the moves of its edge if it has only one.
    Block(Block),
    /// The moves of one of several edges that leave a block.
    Edge(Block, Edge),
}

#[derive(Default)]
pub struct Layout {
    pub pieces: Vec<Piece>,
    /// The piece that runs first when an edge is taken.
    pub targets: IdVec<Edge, Piece>,
    /// The first block with any code, from each block on.
    pub skipped_to: IdVec<Block, Block>,
    /// For each block, how many hot pieces come before the edges that lead into it, and before itself.
    places: IdVec<Block, (usize, usize)>,
    cold: Vec<Piece>,
    /// The less likely edges forward, which go just before their target if that costs nothing.
    detours: Vec<(Block, Block, Edge)>,
}

impl Piece {
    /// A dense number.
    pub fn number(self, code: &Code) -> usize {
        match self {
            Piece::Block(block) => block.index(),
            Piece::Edge(_, edge) => code.blocks.len() + edge.index(),
        }
    }
}

impl Layout {
    pub fn arrange(&mut self, code: &Code, allocation: &Allocation, optimize: bool) {
        self.find_targets(code, allocation, optimize);
        self.pieces.clear();
        self.places.clear();
        self.detours.sort_unstable_by_key(|&(to, from, edge)| (Reverse(to), from, edge));
        for (block, data) in code.blocks.iter() {
            let before = self.pieces.len();
            let falls_in = self
                .pieces
                .last()
                .is_some_and(|&last| self.successors(code, last).take(2).any(|next| next == Piece::Block(block)));
            while let Some((_, from, edge)) = self.detours.pop_if(|detour| detour.0 == block) {
                let is_cold = falls_in || data.cold || code.edges[edge].cold;
                if is_cold { &mut self.cold } else { &mut self.pieces }.push(Piece::Edge(from, edge));
            }
            self.places.push((before, self.pieces.len()));
            if self.skipped_to[block] == block {
                let section = if data.cold { &mut self.cold } else { &mut self.pieces };
                section.push(Piece::Block(block));
                let own = data.edges().filter(|&edge| matches!(self.targets[edge], Piece::Edge(..)));
                for edge in own.filter(|&edge| !is_detour(code, block, edge)) {
                    if code.edges[edge].cold { &mut self.cold } else { &mut self.pieces }
                        .push(Piece::Edge(block, edge));
                }
            }
        }
        if optimize {
            code.loops.ids().rev().for_each(|id| self.rotate(code, id));
        }
        self.pieces.append(&mut self.cold);
    }

    /// The pieces that can run after this one.
    pub fn successors(&self, code: &Code, piece: Piece) -> impl Iterator<Item = Piece> {
        let (edges, after_edge) = match piece {
            Piece::Block(block) => (Some(code.blocks[block].edges()), None),
            Piece::Edge(_, edge) => (None, Some(Piece::Block(self.skipped_to[code.edges[edge].to]))),
        };
        edges.into_iter().flatten().map(|edge| self.targets[edge]).chain(after_edge)
    }

    fn find_targets(&mut self, code: &Code, allocation: &Allocation, optimize: bool) {
        let only_jumps_to = |block: Block| {
            let data = &code.blocks[block];
            let is_bare = allocation.blocks[block].len() == 1 && code.insts[data.insts().start].kind == Kind::Jump;
            (optimize && is_bare && allocation.edges[data.edge(0)].is_empty()).then(|| code.edges[data.edge(0)].to)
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
        for (block, data) in code.blocks.iter() {
            for edge in data.edges() {
                let to = self.skipped_to[code.edges[edge].to];
                let has_code =
                    !allocation.edges[edge].is_empty() && code.insts[data.insts().end - 1].kind != Kind::Jump;
                self.targets.push(if has_code { Piece::Edge(block, edge) } else { Piece::Block(to) });
                if has_code && is_detour(code, block, edge) {
                    self.detours.push((code.edges[edge].to, block, edge));
                }
            }
        }
    }

    /// If the loop ends by jumping to its top, moves its exit test to the end.
    fn rotate(&mut self, code: &Code, id: Loop) {
        let data = &code.loops[id];
        let start = self.places[data.header()].1;
        let end = self.places.get(Block::new(data.blocks.end)).map_or(self.pieces.len(), |place| place.0);
        if end < start + 2 || !self.successors(code, self.pieces[end - 1]).eq([self.pieces[start]]) {
            return;
        }
        let merit = |index: usize| {
            let Piece::Block(block) = self.pieces[index] else { return None };
            let source = &code.blocks[block];
            if source.innermost != Some(id) || source.edges.len() != 2 {
                return None;
            }
            let exit = source.edges().find(|&edge| !data.contains(code.edges[edge].to) && !code.edges[edge].cold)?;
            let falls_out = self.pieces.get(end) == Some(&self.targets[exit]);
            let goes_on = source.edges().any(|edge| self.targets[edge] == self.pieces[index + 1]);
            goes_on.then_some((falls_out, Reverse(index)))
        };
        if let Some((_, Reverse(test))) = (start..end - 1).filter_map(merit).max() {
            self.pieces[start..end].rotate_left(test + 1 - start);
        }
    }
}

fn is_detour(code: &Code, from: Block, edge: Edge) -> bool {
    let data = &code.edges[edge];
    data.to > from && data.frequency < 0.45 * code.blocks[from].frequency
}
