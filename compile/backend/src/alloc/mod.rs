//! Register allocation.
//!
//! Input: machine IR in SSA form, with live ranges. Output: a register or the spill slot for every
//! operand, and the moves between instructions and on edges.
//!
//! Go has no callee-saved registers, so every call starts afresh, and one forward walk does well.
//! It carries the contents of the registers along; when they run out it evicts the value whose next
//! use is furthest (Belady). Where paths join, it weighs a reload on the edges that lack a value
//! against one at its next use.
//!
//! Invariant: a live value that is in no register is in its spill slot. Stores are planned where
//! values leave their registers, and replaced at the end by one store at the definition if that
//! would run less often.

mod choose;
mod edges;
mod inst;
mod join;
mod moves;
mod state;
mod webs;

use std::ops::Range;

use tuco_base::IdVec;
use tuco_ssa::{Func, Op};

use self::join::{Candidate, LoopFacts};
use self::moves::ParallelMove;
use self::state::State;
use self::webs::Webs;
use crate::Machine;
use crate::live::Liveness;
use crate::mir::{Block, Code, Edge, Kind, Loop, Operand, Point, VReg, read_point};
use crate::reg::{Reg, RegSet};

/// What a store costs in code size, in units of one execution per call of the function.
const STORE_SIZE_COST: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Reg(Reg),
    /// The spill slot of the web that this register stands for.
    Stack(VReg),
    /// A word of the frame that holds a value while a cycle of moves goes round.
    Parking,
    /// Only as a source: the value is a constant.
    Constant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Inst(u32),
    /// `via` is a free register, if there is one, for a move from memory to memory.
    Move {
        vreg: VReg,
        from: Location,
        to: Location,
        via: Option<Reg>,
    },
    Swap(Reg, Reg),
    /// A planned store. None is left in the output.
    Spill(VReg, Reg),
    /// The registers that the barrier which follows must preserve.
    Preserve(RegSet),
    /// These two are added later, by `wrap.rs`.
    EnterFrame,
    LeaveFrame,
}

#[derive(Default)]
pub struct Allocation<M: Machine> {
    pub steps: Vec<Step>,
    pub blocks: IdVec<Block, Range<usize>>,
    pub edges: IdVec<Edge, Range<usize>>,
    /// Values joined by phis share a spill slot where they can. Each such web is named after one of
    /// its members.
    pub web: IdVec<VReg, VReg>,
    /// The web's spill slot is used.
    pub spilled: IdVec<VReg, bool>,
    pub uses_parking: bool,
    /// What the registers hold at the start of each block.
    entries: IdVec<Block, State<M>>,
    /// The value is in its spill slot wherever it is live.
    pub stored_at_def: IdVec<VReg, bool>,
}

impl<M: Machine> Allocation<M> {
    /// Whether, from the start of a block where the value is live, it may be loaded without being
    /// stored again.
    pub fn relies_on_slot(&self, vreg: VReg, block: Block) -> bool {
        self.stored_at_def[vreg] || self.is_stored_on_entry(vreg, block)
    }

    /// Whether every edge into a block where the value is live has put it in its spill slot.
    pub fn is_stored_on_entry(&self, vreg: VReg, block: Block) -> bool {
        !self.entries[block].is_dirty(vreg)
    }

    pub fn registers_on_entry(&self, block: Block) -> impl Iterator<Item = (Reg, VReg)> {
        let entry = &self.entries[block];
        entry.used.iter().map(|reg| (reg, entry.holder(reg)))
    }
}

#[derive(Clone, Copy, Default)]
struct VRegFacts {
    /// The cost of the stores planned for it.
    spill_cost: f32,
    /// For a phi: its register, or until that is chosen, the register of one of its operands.
    phi_reg: Option<Reg>,
    /// Scratch: how much the loop being entered uses it.
    weight: f32,
    /// A narrow parameter, whose home is too small to be read as a word or shared with other
    /// values.
    narrow_home: bool,
}

#[derive(Default)]
pub struct Scratch<M: Machine> {
    facts: IdVec<VReg, VRegFacts>,
    exits: IdVec<Block, State<M>>,
    /// For each instruction, the registers that are demanded between it and the next call.
    demanded: Vec<RegSet>,
    /// For each block, where its first call reads its arguments; otherwise `Point::MAX`.
    first_call: IdVec<Block, Point>,
    loops: IdVec<Loop, LoopFacts>,
    /// For each block, the most integers and floats that are live at once, and how many are at its
    /// start.
    pressure: IdVec<Block, [[i32; 2]; 2]>,
    pressure_changes: Vec<[i32; 2]>,
    candidates: Vec<Candidate>,
    moves: ParallelMove<M>,
    webs: Webs,
    planned: Vec<Step>,
    operands: Vec<Operand>,
}

struct Allocator<'a, M: Machine> {
    code: &'a mut Code<M>,
    live: &'a Liveness,
    out: &'a mut Allocation<M>,
    tables: &'a mut Scratch<M>,
    state: State<M>,
    block: Block,
    /// Where the current instruction reads its operands.
    point: Point,
    /// Where the block's next call does; otherwise `Point::MAX`.
    next_call: Point,
    frequency: f32,
}

pub fn run<M: Machine>(
    func: &Func,
    code: &mut Code<M>,
    live: &Liveness,
    out: &mut Allocation<M>,
    tables: &mut Scratch<M>,
) {
    tables.facts.reset(code.vregs.len(), VRegFacts::default());
    for param in code.operands_of(0) {
        let data = code.vregs[param.vreg];
        tables.facts[param.vreg].narrow_home = data.ty.size() < 8
            && data.source.is_some_and(|value| !matches!(func[value].op, Op::Context));
    }
    tables.webs.build(code, live, |vreg| tables.facts[vreg].narrow_home, &mut out.web);

    out.entries.clear();
    tables.exits.clear();
    out.steps.clear();
    out.blocks.clear();
    out.edges.clear();

    let block = Block::new(0);
    let mut allocator = Allocator {
        code,
        live,
        out,
        tables,
        state: State::default(),
        block,
        point: 0,
        next_call: 0,
        frequency: 0.0,
    };
    allocator.survey();
    for block in allocator.code.blocks.ids() {
        allocator.allocate_block(block);
    }
    for block in allocator.code.blocks.ids() {
        allocator.connect_edges(block);
    }
    allocator.choose_stores_at_defs();
    allocator.place_stores();
}

impl<M: Machine> Allocator<'_, M> {
    /// Finds the calls in each block, and the registers that instructions insist on.
    fn survey(&mut self) {
        let code = &*self.code;
        let tables = &mut *self.tables;
        tables.demanded.resize(code.insts.len(), RegSet::EMPTY);
        tables.first_call.reset(code.blocks.len(), Point::MAX);
        for (block, data) in code.blocks.iter().rev() {
            let forward = data
                .edges()
                .map(|edge| code.edges[edge])
                .filter(|edge| edge.to > block && !edge.cold);
            let mut demanded = forward.fold(RegSet::EMPTY, |all, edge| {
                all | tables.demanded[code.blocks[edge.to].insts().start]
            });
            for index in data.insts().rev() {
                let is_call = matches!(code.insts[index].kind, Kind::Call(_));
                if is_call {
                    demanded = RegSet::EMPTY;
                    tables.first_call[block] = read_point(index);
                }
                for operand in code
                    .operands_of(index)
                    .iter()
                    .filter(|operand| !(is_call && operand.role.writes()))
                {
                    demanded |= operand.fixed;
                }
                tables.demanded[index] = demanded;
            }
        }

        tables.loops.reset(code.loops.len(), LoopFacts::default());
        if !code.loops.is_empty() {
            self.measure_pressure();
        }
    }

    fn allocate_block(&mut self, block: Block) {
        let data = &self.code.blocks[block];
        self.block = block;
        self.point = data.start();
        self.frequency = data.frequency;
        self.next_call = self.tables.first_call[block];
        let insts = data.insts();
        let start = self.out.steps.len();
        self.enter_block();
        self.out.entries.push(self.state);
        for index in insts {
            self.point = read_point(index);
            if self.code.insts[index].kind.passes_arguments() {
                self.allocate_call(index);
            } else {
                self.allocate_inst(index);
            }
        }
        self.tables.exits.push(self.state);
        self.out.blocks.push(start..self.out.steps.len());
    }

    /// Plans a store of a value that is about to leave its registers.
    fn plan_store(&mut self, vreg: VReg, reg: Reg, frequency: f32) {
        self.tables.facts[vreg].spill_cost += frequency + STORE_SIZE_COST;
        self.out.steps.push(Step::Spill(vreg, reg));
    }

    fn choose_stores_at_defs(&mut self) {
        self.out.stored_at_def.clear();
        for (vreg, facts) in self.tables.facts.iter() {
            let def = || self.code.blocks[self.live.block_at(self.live.def[vreg])].frequency;
            self.out
                .stored_at_def
                .push(facts.spill_cost > 0.0 && def() + STORE_SIZE_COST <= facts.spill_cost);
        }
    }

    /// Rewrites the steps with each value's stores in their final places.
    fn place_stores(&mut self) {
        let planned =
            std::mem::replace(&mut self.out.steps, std::mem::take(&mut self.tables.planned));
        self.out.steps.clear();
        for block in self.code.blocks.ids() {
            let start = self.out.steps.len();
            let entry = &self.out.entries[block];
            for reg in entry.dirty.iter().filter(|_| !self.code.blocks[block].phis.is_empty()) {
                let vreg = entry.holder(reg);
                if self.live.def[vreg] == self.code.blocks[block].start()
                    && self.out.stored_at_def[vreg]
                {
                    self.out.steps.push(self.store(vreg, reg));
                }
            }
            self.copy_steps(&planned[self.out.blocks[block].clone()]);
            self.out.blocks[block] = start..self.out.steps.len();
        }

        for edge in self.code.edges.ids() {
            let start = self.out.steps.len();
            self.copy_steps(&planned[self.out.edges[edge].clone()]);
            self.out.edges[edge] = start..self.out.steps.len();
        }

        self.tables.planned = planned;
        self.out.spilled.reset(self.code.vregs.len(), false);
        self.out.uses_parking = false;
        for step in &self.out.steps {
            match *step {
                Step::Move { to: Location::Stack(web), .. } => self.out.spilled[web] = true,
                Step::Move { to: Location::Parking, .. } => self.out.uses_parking = true,
                _ => {}
            }
        }
    }

    fn copy_steps(&mut self, steps: &[Step]) {
        for &step in steps {
            match step {
                Step::Spill(vreg, _) if self.out.stored_at_def[vreg] => {}
                Step::Spill(vreg, reg) => self.out.steps.push(self.store(vreg, reg)),
                Step::Inst(index) => {
                    self.out.steps.push(step);
                    for operand in self.code.operands_of(index as usize) {
                        if operand.role.writes() && self.out.stored_at_def[operand.vreg] {
                            self.out.steps.push(
                                self.store(
                                    operand.vreg,
                                    operand.reg.expect("results have registers"),
                                ),
                            );
                        }
                    }
                }
                _ => self.out.steps.push(step),
            }
        }
    }

    fn store(&self, vreg: VReg, reg: Reg) -> Step {
        Step::Move {
            vreg,
            from: Location::Reg(reg),
            to: Location::Stack(self.out.web[vreg]),
            via: None,
        }
    }

    /// Where to fetch a live value from, best of all from `preferred`.
    fn locate(&self, state: &State<M>, vreg: VReg, preferred: Option<Reg>) -> Location {
        let regs = state.regs_of(vreg);
        match preferred.filter(|&reg| regs.contains(reg)).or(regs.first()) {
            Some(reg) => Location::Reg(reg),
            None if self.code.is_constant(vreg) => Location::Constant,
            None => Location::Stack(self.out.web[vreg]),
        }
    }
}
