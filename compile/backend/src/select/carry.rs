//! Keeps a carry in the flags from one addition to the next, if nothing between changes them.

use smallvec::SmallVec;
use tuco_ssa::{Op, Value};

use super::Selector;
use crate::Machine;
use crate::mir::{Kind, Props, VReg};

/// An instruction that puts a carry back in the flags, selected before the addition that makes the
/// carry.
pub(super) struct PendingCarry {
    producer: Value,
    /// Where in the reversed instructions it is.
    restore: usize,
    vreg: VReg,
}

impl<M: Machine> Selector<'_, M> {
    /// Those of an operation's two results that something needs, or `None` if it can be left out.
    pub fn wanted_results(&self, value: Value, rest: &[Value]) -> Option<[Option<Value>; 2]> {
        let mut needed = [None; 2];
        for (nth, result) in self.needed_results(rest) {
            needed[usize::from(nth)] = Some(result);
        }
        let is_awaited = || self.carries.iter().any(|carry| carry.producer == value);
        (needed != [None; 2] || is_awaited()).then_some(needed)
    }

    /// Notes that the first instruction selected for the current value puts `vreg` in the flags,
    /// and that `producer` is to fill it. That value's other instructions must all be selected.
    pub fn await_carry(&mut self, producer: Value, vreg: VReg) {
        // These instructions are about to be reversed, which puts the first one last.
        self.carries.push(PendingCarry { producer, restore: self.code.insts.len() - 1, vreg });
    }

    /// The addition in this block whose carry `value` is.
    pub fn carry_producer(&self, value: Value) -> Option<Value> {
        let (Op::Result(1), &[producer]) = (self.func[value].op, self.func.args(value)) else {
            return None;
        };
        let carries = matches!(self.func[producer].op, Op::AddCarry | Op::SubBorrow);
        (carries
            && self.facts[producer].call_epoch == self.here.call_epoch
            && self.carries.len() < 8)
            .then_some(producer)
    }

    /// Drops the restore of this producer's carry if the flags last until then. Gives the registers
    /// that the other restores read, and the instruction as far as which the flags are now live.
    pub fn settle_carries(&mut self, producer: Value) -> (SmallVec<[VReg; 2]>, usize) {
        let (mut saves, mut chained) = (SmallVec::new(), self.code.insts.len());
        for carry in self.carries.extract_if(.., |carry| carry.producer == producer) {
            let between = &self.code.insts[carry.restore + 1..];
            if between.iter().all(|inst| inst.props.contains(Props::KEEPS_FLAGS)) {
                let restore = &mut self.code.insts[carry.restore];
                (restore.kind, restore.args, restore.operands) =
                    (Kind::Nop, Default::default(), Default::default());
                chained = carry.restore;
            } else {
                saves.push(carry.vreg);
            }
        }
        (saves, chained)
    }
}
