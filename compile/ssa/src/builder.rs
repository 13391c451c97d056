//! Builds SSA from code that assigns variables, after Braun et al., "Simple and Efficient
//! Construction of Static Single Assignment Form". A read that its block cannot answer becomes a
//! phi whose operands are found at the end, when every edge is known, so nothing recurses and
//! blocks need no sealing.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tuco_base::{BitSet, IdVec, Pos, define_id};

use crate::history::History;
use crate::{Block, Func, Likely, Moment, Op, Type, Value};

define_id! {
    /// A scalar that may be assigned many times. It is zero until it is first assigned.
    pub struct Variable = "var"
}

#[derive(Default)]
pub struct Builder {
    pub func: Func,
    /// The position given to new instructions.
    pub pos: Pos,
    /// `None` after a terminator, where code is unreachable.
    current: Option<Block>,
    variables: IdVec<Variable, Type>,
    /// A variable's value at the end of a block, or so far in the current one.
    definitions: FxHashMap<(Block, Variable), Value>,
    /// Blocks that get more predecessors after they are started.
    loop_heads: BitSet,
    phis: Vec<(Block, Variable, Value)>,
    /// What each trivial phi stands for.
    aliases: IdVec<Value, Option<Value>>,
    operands: Vec<Value>,
    /// The zeros that reads of unassigned variables found.
    entry_zeros: Vec<Value>,
    history: History,
}

impl Builder {
    /// Starts a new function at its entry block.
    pub fn start(&mut self, pos: Pos) {
        self.func.clear();
        self.func.pos = pos;
        self.pos = pos;
        self.variables.clear();
        self.definitions.clear();
        self.loop_heads.clear();
        self.phis.clear();
        self.history.clear();
        let entry = self.block();
        self.go_on_in(entry);
    }

    fn go_on_in(&mut self, block: Block) {
        self.current = Some(block);
        self.history.starts.push((self.moment(), block));
    }

    /// The moment of the next instruction.
    pub fn moment(&self) -> Moment {
        self.func.insts.len() as Moment
    }

    /// Once the function is finished, adds the spells that a variable has within `scope`.
    pub fn add_spells(&mut self, variable: Variable, scope: Range<Moment>) {
        self.history.add_spells(&mut self.func, variable, scope);
    }

    pub fn block(&mut self) -> Block {
        self.func.add_block()
    }

    pub fn is_reachable(&self) -> bool {
        self.current.is_some()
    }

    /// Goes on in `block`, whose predecessors are all known. Without any, what follows is
    /// unreachable.
    pub fn enter(&mut self, block: Block) {
        self.jump(block);
        if !self.func[block].preds.is_empty() {
            self.go_on_in(block);
        }
    }

    /// Goes on in `block`, which may get predecessors later, or have none.
    pub fn enter_open(&mut self, block: Block) {
        self.jump(block);
        self.loop_heads.insert(block.index());
        self.go_on_in(block);
    }

    /// Appends an instruction. In unreachable code no block lists it.
    #[inline]
    pub fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.func.add_inst(op, ty, args, self.pos);
        if let Some(block) = self.current {
            self.func[block].insts.push(value);
        }
        value
    }

    /// Ends the current block, if there is one.
    pub fn terminate(&mut self, op: Op, args: &[Value], successors: &[Block]) {
        let Some(block) = self.current else { return };
        self.push(op, Type::Void, args);
        for &successor in successors {
            self.func[block].succs.push(successor);
            self.func[successor].preds.push(block);
        }
        self.current = None;
    }

    pub fn jump(&mut self, target: Block) {
        self.terminate(Op::Jump, &[], &[target]);
    }

    pub fn branch(&mut self, cond: Value, likely: Likely, yes: Block, no: Block) {
        match self.func.as_const(cond) {
            Some(0) => self.jump(no),
            Some(_) => self.jump(yes),
            None if yes == no => self.jump(yes),
            None => self.terminate(Op::Branch(likely), &[cond], &[yes, no]),
        }
    }

    pub fn variable(&mut self, ty: Type) -> Variable {
        self.variables.push(ty)
    }

    pub fn assign(&mut self, variable: Variable, value: Value) {
        if let Some(block) = self.current {
            self.definitions.insert((block, variable), value);
            self.history.assignments.push((variable, self.moment(), value));
        }
    }

    pub fn read(&mut self, variable: Variable) -> Value {
        match self.current {
            Some(block) => self.value_in(block, variable),
            None => self.push(Op::Const(0), self.variables[variable], &[]),
        }
    }

    fn value_in(&mut self, start: Block, variable: Variable) -> Value {
        let mut block = start;
        let value = loop {
            if let Some(&value) = self.definitions.get(&(block, variable)) {
                break value;
            }
            match self.func[block].preds[..] {
                [pred] if !self.loop_heads.contains(block.index()) => block = pred,
                _ => break self.merge(block, variable),
            }
        };
        if block != start {
            self.definitions.insert((start, variable), value);
        }
        value
    }

    fn merge(&mut self, block: Block, variable: Variable) -> Value {
        let ty = self.variables[variable];
        let value = if block == Block::ENTRY {
            self.entry_zero(ty)
        } else {
            let pos =
                self.func[block].insts.first().map_or(self.pos, |&first| self.func[first].pos);
            let phi = self.func.add_inst(Op::Phi, ty, &[], pos);
            self.phis.push((block, variable, phi));
            self.history.phis.push((variable, block, phi));
            phi
        };
        self.definitions.insert((block, variable), value);
        value
    }

    fn entry_zero(&mut self, ty: Type) -> Value {
        let zero = self.func.add_inst(Op::Const(0), ty, &[], self.func.pos);
        self.entry_zeros.push(zero);
        zero
    }

    /// Completes the phis. The function may still hold unreachable blocks.
    pub fn finish(&mut self) {
        self.func.watches.end = self.moment();
        let mut next = 0;
        while let Some(&(block, variable, phi)) = self.phis.get(next) {
            next += 1;
            self.operands.clear();
            for index in 0..self.func[block].preds.len() {
                let operand = self.value_in(self.func[block].preds[index], variable);
                self.operands.push(operand);
            }
            self.func[phi].args = self.func.operands.add(self.operands.iter().copied());
        }
        if self.find_trivial_phis() {
            self.replace_aliases();
        }
        self.place_phis();
        let entry = &self.func[Block::ENTRY].insts;
        let inputs = entry
            .iter()
            .take_while(|&&value| matches!(self.func[value].op, Op::Param(_) | Op::Context));
        let at = inputs.count();
        self.func[Block::ENTRY].insts.splice(at..at, self.entry_zeros.drain(..));
    }

    fn resolve(&mut self, start: Value) -> Value {
        let mut value = start;
        while let Some(alias) = self.aliases[value] {
            value = alias;
        }
        if value != start {
            self.aliases[start] = Some(value);
        }
        value
    }

    /// Finds the phis that merge one value with themselves. A phi is made after those that use it,
    /// so a backward sweep settles most; the optimizer finds any that the last sweep leaves.
    fn find_trivial_phis(&mut self) -> bool {
        const SWEEPS: usize = 3;
        if self.phis.is_empty() {
            return false;
        }
        self.aliases.reset(self.func.insts.len(), None);
        let count = self.phis.len();
        for _ in 0..SWEEPS {
            for index in (0..self.phis.len()).rev() {
                let phi = self.phis[index].2;
                self.aliases[phi] = self.sole_operand(phi);
            }
            let before = self.phis.len();
            self.phis.retain(|&(_, _, phi)| self.aliases[phi].is_none());
            if self.phis.len() == before {
                break;
            }
        }
        self.phis.len() != count
    }

    fn sole_operand(&mut self, phi: Value) -> Option<Value> {
        let mut sole = None;
        for index in 0..self.func.args(phi).len() {
            let operand = self.resolve(self.func.args(phi)[index]);
            if operand != phi && *sole.get_or_insert(operand) != operand {
                return None;
            }
        }
        sole
    }

    fn replace_aliases(&mut self) {
        for value in self.func.insts.ids() {
            let args = self.func[value].args;
            for index in 0..args.len() {
                self.func.operands[args][index] = self.resolve(self.func.operands[args][index]);
            }
        }
        for index in 0..self.history.phis.len() {
            let phi = self.history.phis[index].2;
            let value = self.resolve(phi);
            if value != phi {
                self.func.redefine(phi, Op::Copy, &[value]);
            }
        }
    }

    fn place_phis(&mut self) {
        self.phis.sort_by_key(|&(block, ..)| block);
        for group in self.phis.chunk_by(|a, b| a.0 == b.0) {
            self.func[group[0].0].insts.splice(0..0, group.iter().map(|&(_, _, phi)| phi));
        }
    }
}
