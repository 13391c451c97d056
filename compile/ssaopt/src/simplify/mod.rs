//! One walk of the dominator tree that folds constants, applies the rewrite rules, shares common
//! subexpressions, forwards stores to loads, and removes the checks and branches that facts decide.
//! Each of these sees the others' results at once, so there is no iteration.
//!
//! Output: each constant exists once, in the entry block. Edges are removed but never added, so the
//! dominator tree stays true, if not exact, throughout.
//! Invariant: no instruction moves but constants, and a check that can fail stays where it was.

#[macro_use]
mod pattern;

mod divide;
mod facts;
mod fold;
mod induction;
mod memory;
mod numbering;
mod pairs;
mod range;
mod rules;
mod single_reads;
mod steady;
mod values;

use tuco_base::{BitSet, IdVec, Pos};
use tuco_ssa::{Block, Bounds, Cond, Dominators, Func, FuncFlags, Loops, Op, Value};

use self::facts::{Checkpoint, Facts};
use self::memory::Memory;
use self::numbering::Numbering;
use self::range::Range;
use self::single_reads::SingleReads;
use crate::address::{self, Allocation, Leaks};
use crate::{Optimizer, Options, Work, clean, edit, races};

/// Knowledge is carried into a merge of at most this many edges.
const MAX_MERGED: usize = 8;

pub(crate) fn rule_names() -> impl Iterator<Item = &'static str> {
    [rules::INTEGER, rules::COMPARISON, rules::FLOAT].into_iter().flatten().copied()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    /// So many predecessors have added to the ranges of its phis.
    Waiting {
        bounded_edges: u8,
    },
    Done,
    Removed,
}

#[derive(Default)]
pub(crate) struct Scratch {
    facts: Facts,
    memory: Memory,
    single_reads: SingleReads,
    numbering: Numbering,
    constants: Numbering,
    loops: Loops,
    writing_loops: BitSet,
    progress: IdVec<Block, Progress>,
    headers: IdVec<Value, Option<Block>>,
    /// What was known before each dominator of the current block.
    scopes: Vec<Checkpoint>,
    hoisted: Vec<Value>,
    out: Vec<Value>,
}

struct Simplifier<'a> {
    func: &'a mut Func,
    options: &'a Options<'a>,
    dom: &'a Dominators,
    leaks: &'a Leaks,
    loops: &'a Loops,
    /// The loops that write to memory.
    writing_loops: &'a BitSet,
    facts: &'a mut Facts,
    memory: &'a mut Memory,
    single_reads: &'a mut SingleReads,
    numbering: &'a mut Numbering,
    constants: &'a mut Numbering,
    progress: &'a mut IdVec<Block, Progress>,
    /// The block of each phi that a cycle leads back to.
    headers: &'a mut IdVec<Value, Option<Block>>,
    /// The constants for `root`.
    hoisted: &'a mut Vec<Value>,
    /// The new instructions of `block`.
    out: &'a mut Vec<Value>,
    root: Block,
    block: Block,
    pos: Pos,
}

pub(crate) fn run(func: &mut Func, optimizer: &mut Optimizer, options: &Options) -> Work {
    let Optimizer { dom, leaks, simplify: scratch, .. } = optimizer;
    dom.compute(func);
    leaks.compute(func);
    scratch.prepare(func, dom);
    scratch.single_reads.compute(func, options.symbols, leaks);
    #[rustfmt::skip]
    let Scratch {
        facts, memory, single_reads, numbering, constants, loops, writing_loops, progress, headers, scopes,
        hoisted, out,
    } = scratch;
    let (root, block, pos) = (Block::ENTRY, Block::ENTRY, func.pos);
    #[rustfmt::skip]
    let mut simplifier = Simplifier {
        func, options, dom, leaks, loops, writing_loops, facts, memory, single_reads, numbering, constants,
        progress, headers, hoisted, out, root, block, pos,
    };
    for &block in dom.preorder() {
        if let Some(&scope) = scopes.get(dom.depth(block)) {
            simplifier.facts.rewind(scope);
            scopes.truncate(dom.depth(block));
        }
        scopes.push(simplifier.facts.checkpoint());
        simplifier.visit_block(block);
    }
    simplifier.finish();
    let again = Work::SIMPLIFY.when(single_reads.may_improve);
    Work::DEAD_CODE | Work::PROMOTE | Work::THREAD | Work::CLEAN.when(dom.rpo().len() > 1) | again
}

impl Scratch {
    fn prepare(&mut self, func: &Func, dom: &Dominators) {
        self.loops.compute(func, dom);
        self.writing_loops.clear();
        let (mut values, mut constants) = (0, 0);
        for &block in dom.rpo() {
            let ops = || func[block].insts.iter().map(|&value| func[value].op);
            values += func[block].insts.len();
            constants += ops().filter(|op| op.is_constant()).count();
            let mut writing = self.loops.of(block).filter(|_| ops().any(Op::writes_memory));
            while let Some(id) = writing.filter(|id| self.writing_loops.insert(id.index())) {
                writing = self.loops.loops[id].parent;
            }
        }
        self.facts.reset(func);
        self.memory.reset(func.blocks.len());
        self.numbering.reset(values - constants);
        self.constants.reset(constants + values / 8);
        self.progress.reset(func.blocks.len(), Progress::Waiting { bounded_edges: 0 });
        self.headers.reset(func.insts.len(), None);
        self.scopes.clear();
    }
}

impl Simplifier<'_> {
    fn is_done(&self, block: Block) -> bool {
        self.progress[block] == Progress::Done
    }

    fn header_of(&self, value: Value) -> Option<Block> {
        self.headers.get(value).copied().flatten()
    }

    fn visit_block(&mut self, block: Block) {
        self.block = block;
        match self.dom.idom(block) {
            None => self.start_root(),
            Some(idom) => {
                let is_cut_off =
                    self.func[block].preds.iter().all(|&pred| self.dom.dominates(block, pred));
                if is_cut_off || self.progress[idom] == Progress::Removed {
                    self.progress[block] = Progress::Removed;
                    return clean::remove_block(self.func, block);
                }
            }
        }
        self.enter_block();
        let phis = self.func.phis(block).len();
        let insts = std::mem::take(&mut self.func[block].insts);
        insts[..phis].iter().for_each(|&phi| self.visit_phi(phi));
        insts[phis..].iter().for_each(|&value| self.visit(value));
        self.func[block].insts = std::mem::replace(self.out, insts);
        self.out.clear();
        self.visit_terminator();
        self.progress[block] = Progress::Done;
        if !self.func[block].succs.is_empty() {
            self.memory.leave(block);
            self.bound_successor_phis();
        }
    }

    fn start_root(&mut self) {
        if self.root != self.block {
            edit::insert_in_root(self.func, self.root, self.hoisted.drain(..));
            self.root = self.block;
        }
    }

    /// Takes in what the predecessors know.
    fn enter_block(&mut self) {
        let (block, preds) = (self.block, &self.func[self.block].preds);
        let is_done = |pred: &Block| self.progress[*pred] == Progress::Done;
        let is_quiet_loop = !self.loops.irreducible
            && self.loops.is_header(block)
            && self.loops.of(block).is_some_and(|id| !self.writing_loops.contains(id.index()));
        let is_known = preds.len() <= MAX_MERGED && (is_quiet_loop || preds.iter().all(is_done));
        self.memory.enter(preds.iter().copied().take_while(|_| is_known).filter(is_done));
        if is_quiet_loop {
            self.memory.forget_racing_copies(self.options.symbols);
        }
        if let [pred] = preds[..]
            && is_done(&pred)
        {
            self.assume_edge(pred, block);
        }
    }

    fn assume_edge(&mut self, from: Block, to: Block) {
        let branch = self.func.terminator(from);
        if let Op::Branch(_) = self.func[branch].op {
            self.facts.assume(self.func, self.func.arg(branch, 0), self.func[from].succs[0] == to);
        }
    }

    /// Widens the range of each phi that the current block feeds by what it gives along that edge.
    fn bound_successor_phis(&mut self) {
        for way in 0..self.func[self.block].succs.len() {
            let succ = self.func[self.block].succs[way];
            let Progress::Waiting { bounded_edges } = self.progress[succ] else { continue };
            if self.func[succ].preds.len() > MAX_MERGED || self.func.phis(succ).is_empty() {
                continue;
            }
            self.progress[succ] = Progress::Waiting { bounded_edges: bounded_edges + 1 };
            let (index, checkpoint) =
                (self.func.pred_index(succ, self.block), self.facts.checkpoint());
            self.assume_edge(self.block, succ);
            for &phi in self.func.phis(succ) {
                let range = self.range(edit::resolve(self.func, self.func.arg(phi, index)));
                self.facts.define(
                    phi,
                    if bounded_edges == 0 { range } else { range.join(self.facts.stored(phi)) },
                );
            }
            self.facts.rewind(checkpoint);
        }
    }

    fn visit_phi(&mut self, phi: Value) {
        edit::resolve_args(self.func, phi);
        let preds = &self.func[self.block].preds;
        let is_bounded = matches!(self.progress[self.block], Progress::Waiting { bounded_edges } if usize::from(bounded_edges) == preds.len());
        if let Some(operand) = edit::sole_operand(self.func, phi)
            && preds.iter().any(|&pred| self.is_done(pred))
        {
            return edit::alias(self.func, phi, operand);
        }
        let closes_cycle = preds.iter().any(|&pred| !self.is_done(pred));
        if closes_cycle && let Some(first) = steady::sole_constant(self.func, phi) {
            let constant = self.intern(self.func[first].op, self.func[first].ty, None);
            return edit::alias(self.func, phi, constant);
        }
        self.out.push(phi);
        if !is_bounded {
            self.define(phi);
            self.headers[phi] = Some(self.block);
            self.bound_counter(phi);
        }
    }

    fn visit(&mut self, value: Value) {
        edit::resolve_args(self.func, value);
        // The runtime's own calls may copy pointers, which must go whole and without barriers.
        if !self.func.flags.contains(FuncFlags::NO_PREEMPT) {
            self.inline_small_copy(value);
        }
        let (op, ty) = (self.func[value].op, self.func[value].ty);
        self.pos = self.func[value].pos;
        let replacement = match op {
            Op::Copy if edit::is_alias(self.func, value) => return,
            Op::Copy => Some(self.make(Op::PtrCast, ty, &[self.func.arg(value, 0)])),
            _ if op.is_constant() => Some(self.intern(op, ty, Some(value))),
            _ if op.is_pure() || matches!(op, Op::PtrCast | Op::GetG) => Some(self.pure(value)),
            Op::Load { .. } => self.load(value),
            _ if self.is_needless(value) => return,
            _ => None,
        };
        match replacement {
            Some(replacement) if replacement != value => edit::alias(self.func, value, replacement),
            Some(_) => {}
            None => self.keep(value),
        }
    }

    fn keep(&mut self, value: Value) {
        self.out.push(value);
        self.define(value);
        if let Some(allocation) = address::allocation(self.func, self.options.symbols, value) {
            self.facts.define(value, Range::NON_NIL);
            if allocation == Allocation::Zeroed {
                self.memory.add_zeroed_object(value);
            }
        }
    }

    /// Takes in the effect of an instruction, and says whether it has none.
    fn is_needless(&mut self, value: Value) -> bool {
        let func = &*self.func;
        match (func[value].op, func.args(value)) {
            (Op::Store { .. } | Op::Move(_) | Op::Zero(_), _) => return !self.write(value),
            (Op::RaceCheck { .. }, &[address, ..]) => {
                return races::is_safe(func, self.options.symbols, address);
            }
            (Op::SlotInit(slot), _) => self.memory.forget_slot(slot, self.leaks),
            (op, _) if op.writes_memory() => self.memory.forget_shared(self.leaks),
            (Op::NilCheck, &[pointer])
                if is_offset_from_checked(func, pointer) || self.range(pointer).umin > 0 =>
            {
                return true;
            }
            (Op::NilCheck, &[pointer]) => self.facts.narrow(func, pointer, Range::NON_NIL),
            (Op::Check(_), &[condition]) if self.facts.truth(func, condition) == Some(true) => {
                return true;
            }
            (Op::Check(_), &[condition]) => self.facts.assume(func, condition, true),
            (Op::BoundsCheck { kind, .. }, &[x, limit]) => {
                let cond = if kind == Bounds::Index { Cond::LtU } else { Cond::LeU };
                self.facts.narrow(func, limit, Range::LENGTH);
                if self.facts.proves(func, cond, x, limit) {
                    return true;
                }
                self.facts.learn(func, cond, x, limit);
            }
            (Op::AssumeLength, &[length]) if self.facts.stored(length).min >= 0 => return true,
            (Op::AssumeLength, &[length, ref capacity @ ..]) => {
                self.facts.narrow(func, length, Range::LENGTH);
                capacity
                    .iter()
                    .for_each(|&capacity| self.facts.learn(func, Cond::Le, length, capacity));
            }
            _ => {}
        }
        false
    }

    fn visit_terminator(&mut self) {
        let (block, terminator) = (self.block, self.func.terminator(self.block));
        let taken = match (self.func[terminator].op, self.func.args(terminator)) {
            (Op::Branch(likely), &[mut condition]) => {
                if matches!(self.func[condition].op, Op::Not) {
                    condition = self.func.arg(condition, 0);
                    self.func.redefine(terminator, Op::Branch(likely.negated()), &[condition]);
                    self.func[block].succs.swap(0, 1);
                }
                self.bound_by_test(condition);
                self.facts.truth(self.func, condition).map(|truth| u32::from(!truth))
            }
            (Op::JumpTable(table), &[index]) => self
                .range(index)
                .constant()
                .and_then(|index| self.func.tables[table].get(index as usize).copied()),
            _ => None,
        };
        if let Some(taken) = taken {
            self.func.keep_only_edge(block, self.func[block].succs[taken as usize]);
        }
    }

    fn finish(&mut self) {
        edit::insert_in_root(self.func, self.root, self.hoisted.drain(..));
        for &block in self.dom.rpo() {
            for index in 0..self.func.phis(block).len() {
                edit::resolve_args(self.func, self.func[block].insts[index]);
            }
        }
    }
}

/// The base of a field or an element has been checked, unless unsafe code made it; then the access
/// itself faults. Slicing checks no base: it masks its offset, so that a nil slice stays nil.
fn is_offset_from_checked(func: &Func, pointer: Value) -> bool {
    matches!(func[pointer].op, Op::AddPtr)
        && !matches!(func[func.arg(pointer, 1)].op, Op::And | Op::Select)
}
