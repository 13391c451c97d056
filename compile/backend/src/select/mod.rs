//! The part of instruction selection that every machine shares.
//!
//! Input: SSA, and the ordered blocks of the machine IR. Output: their instructions and phis.
//!
//! The function is walked backwards. An instruction is selected only if it has an effect or
//! something already selected asked for its value, so whatever was folded into all of its users
//! simply never comes up.

pub mod build;
mod carry;
mod control;
mod facts;

use std::ops::DerefMut;

use tuco_base::{IdVec, Pos};
use tuco_obj::Symbols;
use tuco_ssa::{Func, Value};

use self::carry::PendingCarry;
pub use self::facts::{Facts, add_offset};
use crate::mir::{Block, Code, Phi, VReg};
use crate::{Machine, Options};

/// A machine's part in selecting the instructions of one function.
pub trait Select<'a, M: Machine>: DerefMut<Target = Selector<'a, M>> {
    /// Emits the instructions for `value`, in the order in which they run. `rest` is what follows it
    /// in its block.
    fn select(&mut self, value: Value, rest: &[Value]);

    /// Fills the register that a [`Var::Derived`](build::Var::Derived) of `value` stands for.
    fn derive(&mut self, _value: Value, _vreg: VReg) {
        unreachable!("this machine derives nothing")
    }
}

#[derive(Default)]
pub struct Scratch {
    facts: IdVec<Value, Facts>,
    carries: Vec<PendingCarry>,
    phis: Vec<Phi>,
    vregs: Vec<VReg>,
}

impl Scratch {
    /// The register that the last function keeps `value` in.
    pub fn vreg_of(&self, value: Value) -> Option<VReg> {
        self.facts[value].vreg
    }
}

pub struct Selector<'a, M: Machine> {
    pub func: &'a Func,
    /// Its instructions are in reverse order until selection is over.
    pub code: &'a mut Code<M>,
    pub symbols: &'a Symbols,
    /// See [`Options::cpu_level`].
    pub level: u8,
    pub is_movable: bool,
    pub optimizes: bool,
    pub facts: &'a mut IdVec<Value, Facts>,
    carries: &'a mut Vec<PendingCarry>,
    /// The facts and position of the instruction being selected.
    pub here: Facts,
    pub pos: Pos,
    source: Option<Value>,
    /// The instruction just before it.
    pub previous: Option<Value>,
    /// Where in `code.insts` the current block's terminator is.
    pub block_end: usize,
    /// A pattern has looked through a value with other users, so a load folded into it could run
    /// twice.
    pub shared: bool,
}

impl<'a, M: Machine> Selector<'a, M> {
    /// Gathers the facts, and selects the phis.
    pub fn new(
        func: &'a Func,
        options: &Options<'a>,
        code: &'a mut Code<M>,
        scratch: &'a mut Scratch,
    ) -> Self {
        facts::gather(func, code, &mut scratch.facts);
        let mut selector = Selector {
            func,
            code,
            symbols: options.symbols,
            level: options.cpu_level,
            is_movable: options.addressing.is_movable(),
            optimizes: options.optimize,
            facts: &mut scratch.facts,
            carries: &mut scratch.carries,
            here: Facts::default(),
            pos: func.pos,
            source: None,
            previous: None,
            block_end: 0,
            shared: false,
        };
        for block in selector.code.blocks.ids() {
            selector.select_phis(block, &mut scratch.phis, &mut scratch.vregs);
        }
        selector
    }

    fn select_phis(&mut self, block: Block, phis: &mut Vec<Phi>, args: &mut Vec<VReg>) {
        let func = self.func;
        for &phi in func.phis(self.code.blocks[block].source) {
            if self.facts[phi].uses > 0 {
                args.extend(func.args(phi).iter().map(|&arg| self.vreg(arg)));
                phis.push(Phi {
                    result: self.vreg(phi),
                    args: self.code.phi_args.add(args.drain(..)),
                });
            }
        }
        self.code.blocks[block].phis = self.code.phis.add(phis.drain(..));
    }
}

pub fn run<'a, M: Machine>(selector: &mut impl Select<'a, M>) {
    for block in selector.code.blocks.ids().rev() {
        select_block(selector, block);
    }

    let code = &mut *selector.code;
    code.insts.reverse();
    let count = code.insts.len() as u32;
    for block in code.blocks.values_mut() {
        block.insts = count - block.insts.end..count - block.insts.start;
    }
}

fn select_block<'a, M: Machine>(selector: &mut impl Select<'a, M>, block: Block) {
    let func = selector.func;
    let insts = &func[selector.code.blocks[block].source].insts;
    let block_end = selector.code.insts.len();
    selector.block_end = block_end;

    for (index, &value) in insts.iter().enumerate().rev() {
        let inst = &func[value];
        let facts = selector.facts[value];
        let is_selected = facts.needed || inst.op.has_effect() || inst.op.has_results();
        if !is_selected && facts.derived.is_none() {
            continue;
        }

        selector.here = facts;
        selector.pos = inst.pos;
        selector.source = Some(value);
        selector.shared = false;
        selector.previous = insts[..index].last().copied();

        let start = selector.code.insts.len();
        if let Some(derived) = facts.derived {
            selector.derive(value, derived);
        }
        if is_selected {
            selector.select(value, &insts[index + 1..]);
        }
        selector.code.insts[start..].reverse();
    }

    if block.index() == 0 {
        selector.entry(insts);
    }
    selector.code.blocks[block].insts = block_end as u32..selector.code.insts.len() as u32;
}
