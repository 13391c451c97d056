//! Puts values with several definitions back into SSA form, for the passes that make them.
//!
//! After Braun et al., "Simple and Efficient Construction of Static Single Assignment Form". All
//! definitions are given first; reads then make phis on demand. Every block must be reachable.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tuco_base::{IdVec, define_id};
use tuco_ssa::{Block, Dominators, Func, Op, Type, Value};

use crate::edit;

define_id!(pub(crate) struct Variable = "var");

#[derive(Default)]
pub(crate) struct Variables {
    types: IdVec<Variable, Type>,
    at_end: FxHashMap<(Block, Variable), Value>,
    /// The phis, and the zeros in roots, that reads have made.
    merges: FxHashMap<(Block, Variable), Value>,
    made: Vec<(Block, Variable, Value)>,
    path: Vec<Block>,
}

impl Variables {
    pub fn clear(&mut self) {
        /// Clearing takes time in step with capacity, so one huge function must not tax all that
        /// follow.
        const KEPT: usize = 1024;
        self.types.clear();
        for table in [&mut self.at_end, &mut self.merges] {
            table.clear();
            table.shrink_to(KEPT);
        }
    }

    pub fn add(&mut self, ty: Type) -> Variable {
        self.types.push(ty)
    }

    /// Sets the value that `variable` has at the end of `block`.
    pub fn define(&mut self, block: Block, variable: Variable, value: Value) {
        self.at_end.insert((block, variable), value);
    }

    pub fn defined(&self, block: Block, variable: Variable) -> Option<Value> {
        self.at_end.get(&(block, variable)).copied()
    }

    /// The values that variables have been given or found to have in blocks, in no order.
    pub fn known(&self) -> impl Iterator<Item = (Variable, Block, Value)> {
        let entries = self.at_end.iter().chain(&self.merges);
        entries.map(|(&(block, variable), &value)| (variable, block, value))
    }

    pub fn read_at_end(&mut self, func: &mut Func, block: Block, variable: Variable) -> Value {
        self.defined(block, variable).unwrap_or_else(|| self.read_at_start(func, block, variable))
    }

    pub fn read_at_start(
        &mut self,
        func: &mut Func,
        mut block: Block,
        variable: Variable,
    ) -> Value {
        let value = loop {
            let [pred] = func[block].preds[..] else { break self.merge(func, block, variable) };
            if let Some(value) = self.defined(pred, variable) {
                break value;
            }
            self.path.push(pred);
            block = pred;
        };
        self.at_end.extend(self.path.drain(..).map(|block| ((block, variable), value)));
        value
    }

    fn merge(&mut self, func: &mut Func, block: Block, variable: Variable) -> Value {
        *self.merges.entry((block, variable)).or_insert_with(|| {
            let op = if func[block].preds.is_empty() { Op::Const(0) } else { Op::Phi };
            let value =
                func.add_inst(op, self.types[variable], &[], func[func[block].insts[0]].pos);
            self.made.push((block, variable, value));
            value
        })
    }

    /// Completes the phis, and resolves all aliases. `dom` holds the present block order.
    pub fn finish(&mut self, func: &mut Func, dom: &Dominators) {
        let mut next = 0;
        while let Some(&(block, variable, phi)) = self.made.get(next) {
            next += 1;
            let preds = 0..func[block].preds.len();
            let operands: SmallVec<[Value; 8]> = preds
                .map(|index| self.read_at_end(func, func[block].preds[index], variable))
                .collect();
            func[phi].args = func.operands.add(operands);
        }
        self.made.sort_unstable_by_key(|&(block, _, value)| (block, value));
        for group in self.made.chunk_by(|a, b| a.0 == b.0) {
            let (block, values) = (group[0].0, group.iter().map(|&(_, _, value)| value));
            if func[block].preds.is_empty() {
                edit::insert_in_root(func, block, values);
            } else {
                func[block].insts.splice(..0, values);
            }
        }
        self.made.clear();
        edit::alias_trivial_phis(func, dom);
        edit::resolve_all(func);
    }
}
