//! Reads and edits the control-flow graph, keeping phi operands in step with predecessors.

use smallvec::SmallVec;

use crate::{Block, BlockData, Func, Op, Type, Value};

impl Func {
    /// Makes it an empty function, without even an entry block.
    pub fn clear(&mut self) {
        for block in self.blocks.values_mut() {
            block.insts.clear();
            self.spare_lists.push(std::mem::take(&mut block.insts));
        }
        self.insts.clear();
        self.blocks.clear();
        self.operands.clear();
        self.slots.clear();
        self.calls.clear();
        self.shapes.clear();
        self.tables.clear();
        self.params.clear();
        self.homes.clear();
        self.watches.clear();
        self.args_size = 0;
        self.flags = Default::default();
        self.deferred_exit = None;
        self.open_defers = None;
        self.pos = Default::default();
    }

    pub fn add_block(&mut self) -> Block {
        let insts = self.spare_lists.pop().unwrap_or_default();
        self.blocks.push(BlockData { insts, ..BlockData::default() })
    }

    /// The blocks where execution can start.
    pub fn roots(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        std::iter::once(Block::ENTRY).chain(self.deferred_exit)
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        *self[block].insts.last().expect("a block ends in a terminator")
    }

    #[inline]
    pub fn phis(&self, block: Block) -> &[Value] {
        let insts = &self[block].insts;
        &insts[..insts.iter().take_while(|&&value| matches!(self[value].op, Op::Phi)).count()]
    }

    /// Which operand of the phis of `block` comes from `pred`.
    pub fn pred_index(&self, block: Block, pred: Block) -> usize {
        self[block].preds.iter().position(|&other| other == pred).expect("the edge exists")
    }

    /// Adds a last successor to `from`. The caller extends the phis of `to`.
    pub fn add_edge(&mut self, from: Block, to: Block) {
        self[from].succs.push(to);
        self[to].preds.push(from);
    }

    pub fn push_arg(&mut self, value: Value, arg: Value) {
        let args: SmallVec<[Value; 8]> = self.args(value).iter().copied().chain([arg]).collect();
        self[value].args = self.operands.add(args);
    }

    /// Removes a predecessor and its phi operands; the last one takes its place. Leaves its
    /// successors alone.
    pub fn remove_pred(&mut self, block: Block, index: usize) {
        self[block].preds.swap_remove(index);
        let last = self[block].preds.len();
        for at in 0..self.phis(block).len() {
            let phi = self[block].insts[at];
            self.args_mut(phi).swap(index, last);
            self[phi].args = self[phi].args.slice(0, last);
        }
    }

    /// The caller mends the terminator of `from`.
    pub fn remove_edge(&mut self, from: Block, to: Block) {
        self[from].succs.retain(|succ| *succ != to);
        self.remove_pred(to, self.pred_index(to, from));
    }

    /// Turns the terminator of `block` into a jump to `target`, one of its successors.
    pub fn keep_only_edge(&mut self, block: Block, target: Block) {
        for succ in std::mem::take(&mut self[block].succs) {
            if succ != target {
                self.remove_pred(succ, self.pred_index(succ, block));
            }
        }
        self[block].succs.push(target);
        self.redefine(self.terminator(block), Op::Jump, &[]);
    }

    /// Changes one successor of `block`, and nothing else.
    pub fn replace_succ(&mut self, block: Block, old: Block, new: Block) {
        *self[block].succs.iter_mut().find(|succ| **succ == old).expect("the edge exists") = new;
    }

    /// Changes one predecessor of `block`, and nothing else.
    pub fn replace_pred(&mut self, block: Block, old: Block, new: Block) {
        let index = self.pred_index(block, old);
        self[block].preds[index] = new;
    }

    /// Puts a block that only jumps on an edge, and returns it. Both ends keep their order of
    /// edges.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let middle = self.add_block();
        let jump = self.add_inst(Op::Jump, Type::Void, &[], self[self.terminator(from)].pos);
        self[middle].insts.push(jump);
        self[middle].preds.push(from);
        self[middle].succs.push(to);
        self.replace_succ(from, to, middle);
        self.replace_pred(to, from, middle);
        middle
    }
}
