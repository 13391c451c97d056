//! Orders moves that must seem to happen at once.

use std::marker::PhantomData;

use tuco_base::IdVec;

use super::{Location, Step};
use crate::Machine;
use crate::mir::VReg;
use crate::reg::{Reg, RegSet};

#[derive(Clone, Copy)]
struct Move {
    vreg: VReg,
    from: Location,
    to: Location,
}

pub struct ParallelMove<M> {
    pending: Vec<Move>,
    /// How many pending moves read each register and spill slot.
    reg_readers: [u32; Reg::LIMIT],
    stack_readers: IdVec<VReg, u32>,
    machine: PhantomData<M>,
}

impl<M> Default for ParallelMove<M> {
    fn default() -> Self {
        Self {
            pending: Vec::new(),
            reg_readers: [0; Reg::LIMIT],
            stack_readers: IdVec::default(),
            machine: PhantomData,
        }
    }
}

impl<M: Machine> ParallelMove<M> {
    #[inline]
    pub fn add(&mut self, vreg: VReg, from: Location, to: Location) {
        if from != to {
            self.pending.push(Move { vreg, from, to });
            self.count(from, 1);
        }
    }

    fn count(&mut self, from: Location, change: i32) {
        let readers = match from {
            Location::Reg(reg) => &mut self.reg_readers[reg.index()],
            Location::Stack(web) => {
                self.stack_readers.resize(self.stack_readers.len().max(web.index() + 1), 0);
                &mut self.stack_readers[web]
            }
            Location::Parking | Location::Constant => return,
        };
        *readers = readers.wrapping_add_signed(change);
    }

    fn is_read(&self, location: Location) -> bool {
        match location {
            Location::Reg(reg) => self.reg_readers[reg.index()] > 0,
            Location::Stack(web) => self.stack_readers.get(web).is_some_and(|&readers| readers > 0),
            Location::Parking | Location::Constant => false,
        }
    }

    fn spare(&self, regs: RegSet) -> Option<Reg> {
        regs.iter().find(|reg| self.reg_readers[reg.index()] == 0)
    }

    /// `busy` are the registers that must hold something afterwards.
    pub fn resolve(&mut self, busy: RegSet, steps: &mut Vec<Step>) {
        while !self.pending.is_empty() {
            let mut waiting = 0;
            for index in 0..self.pending.len() {
                let next = self.pending[index];
                if next.from == next.to {
                    self.count(next.from, -1);
                } else if self.is_read(next.to) {
                    self.pending[waiting] = next;
                    waiting += 1;
                } else {
                    self.perform(next, busy, steps);
                    self.count(next.from, -1);
                }
            }

            if waiting == self.pending.len() {
                self.break_cycle(busy, steps);
            }
            self.pending.truncate(waiting);
        }
    }

    fn perform(&self, Move { vreg, from, to }: Move, busy: RegSet, steps: &mut Vec<Step>) {
        let direct = matches!(from, Location::Reg(_)) || matches!(to, Location::Reg(_));
        steps.push(Step::Move {
            vreg,
            from,
            to,
            via: if direct { None } else { self.spare(M::INTEGER - busy) },
        });
    }

    /// Only cycles are left, so every source is read once. Copies one of them out of the way.
    fn break_cycle(&mut self, busy: RegSet, steps: &mut Vec<Step>) {
        let index =
            self.pending.iter().position(|next| matches!(next.from, Location::Reg(_))).unwrap_or(0);
        let Move { vreg, from, to } = self.pending[index];
        let spare =
            if let Location::Reg(reg) = from { self.spare(M::class_of(reg) - busy) } else { None };
        if let (None, Location::Reg(a), Location::Reg(b)) = (spare, from, to)
            && M::SWAPPABLE.contains(a)
        {
            steps.push(Step::Swap(a, b));
            let reader =
                self.pending.iter_mut().find(|next| next.from == to).expect("the cycle goes on");
            reader.from = from;
            self.pending[index].from = to;
            return;
        }

        let aside = spare.map_or(Location::Parking, Location::Reg);
        self.perform(Move { vreg, from, to: aside }, busy, steps);
        self.count(from, -1);
        self.count(aside, 1);
        self.pending[index].from = aside;
    }
}
