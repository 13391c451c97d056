//! Makes the registers at the end of each block agree with those at the start of its successors.

use super::{Allocator, Location};
use crate::Machine;
use crate::mir::{Block, Edge};

impl<M: Machine> Allocator<'_, M> {
    pub fn connect_edges(&mut self, block: Block) {
        for edge in self.code.blocks[block].edges() {
            let start = self.out.steps.len();
            if !self.inherits(self.code.edges[edge].to) {
                self.connect(block, edge);
            }
            self.out.edges.push(start..self.out.steps.len());
        }
    }

    /// Whether the block simply goes on with the registers of its one predecessor.
    pub fn inherits(&self, block: Block) -> bool {
        self.code.blocks[block].preds.len() == 1 && self.code.blocks[block].phis.is_empty()
    }

    fn connect(&mut self, block: Block, edge: Edge) {
        let data = self.code.edges[edge];
        let mut from = self.tables.exits[block];
        let to = self.out.entries[data.to];
        let start = self.code.blocks[data.to].start();

        // Store what the successor takes to be in its spill slot.
        for reg in from.dirty.iter() {
            let vreg = from.holder(reg);
            if from.dirty.contains(reg) && !to.is_dirty(vreg) && self.live.is_live_in(vreg, start) {
                self.plan_store(vreg, reg, data.frequency);
                from.dirty -= from.regs_of(vreg);
            }
        }

        // Give each phi its operand: in its register, its spill slot, or both.
        for nth in 0..self.code.blocks[data.to].phis.len() {
            let phi = self.code.phis_of(data.to)[nth];
            let arg = self.code.phi_args[phi.args][data.pred_index as usize];
            let phi = phi.result;
            let reg = self.tables.facts[phi].phi_reg;
            let source = self.locate(&from, arg, reg);
            if let Some(reg) = reg {
                self.tables.moves.add(arg, source, Location::Reg(reg));
            }
            if reg.is_some_and(|reg| to.dirty.contains(reg)) {
                continue;
            }
            if self.out.web[arg] != self.out.web[phi] {
                self.tables.moves.add(arg, source, Location::Stack(self.out.web[phi]));
            } else if let Some(reg) = (from.regs_of(arg) & from.dirty).first() {
                self.plan_store(arg, reg, data.frequency);
            }
        }

        // Bring the other values to where the successor expects them.
        for reg in to.used.iter() {
            let vreg = to.holder(reg);
            if !from.holds(reg, vreg) && !self.is_phi_of(vreg, start) {
                let source = self.locate(&from, vreg, None);
                self.tables.moves.add(vreg, source, Location::Reg(reg));
            }
        }

        self.tables.moves.resolve(to.used | self.code.withheld, &mut self.out.steps);
    }
}
