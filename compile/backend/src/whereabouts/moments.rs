//! Finds the [`Moment`] of the source that each stretch of the output belongs to.
//!
//! Code that a pass made up takes the moment of a neighbour on its line, or has none.

use std::ops::Range;

use tuco_base::{IdVec, Pos};
use tuco_ssa::{Func, Moment, Op, Value};

use super::sources::Lead;
use crate::Machine;
use crate::emit::Emitted;
use crate::mir::{Code, Inst};

const NO_MOMENT: Moment = Moment::MAX;
/// `first_runs` has an entry for every so many bytes of code.
const STRIDE: u32 = 16;

#[derive(Clone, Copy)]
pub struct Run {
    pub start: u32,
    pub end: u32,
    pub moment: Moment,
}

#[derive(Default)]
pub struct Moments {
    /// In order of pc. Those without a moment are left out.
    by_pc: Vec<Run>,
    /// The first of those that ends after each multiple of `STRIDE`.
    first_runs: Vec<u32>,
    /// The same in order of moment, once it has been needed.
    by_moment: Vec<Run>,
    of_value: IdVec<Value, Moment>,
    of_inst: Vec<Moment>,
}

impl Moments {
    pub fn run_count(&self) -> usize {
        self.by_pc.len()
    }

    /// The runs that end after `pc`, and perhaps a few before them.
    pub fn runs_from(&self, pc: u32) -> &[Run] {
        let first = self.first_runs.get((pc / STRIDE) as usize);
        first.map_or(&[], |&first| &self.by_pc[first as usize..])
    }

    /// In no order of pc.
    pub fn runs_during(&mut self, moments: &Range<Moment>) -> &[Run] {
        if self.by_moment.is_empty() {
            self.by_moment.clone_from(&self.by_pc);
            self.by_moment.sort_by_key(|run| run.moment);
        }
        let runs =
            &self.by_moment[self.by_moment.partition_point(|run| run.moment < moments.start)..];
        &runs[..runs.iter().take_while(|run| run.moment < moments.end).count()]
    }

    pub fn compute<M: Machine>(
        &mut self,
        func: &Func,
        code: &Code<M>,
        emitted: &Emitted,
        leads: &[Lead],
        pc: impl Fn(u32) -> u32,
    ) {
        self.date_values(func, leads);
        self.date_insts(code);
        self.by_pc.clear();
        self.by_moment.clear();
        self.first_runs.clear();

        let mut start = 0;
        let mut current = NO_MOMENT;
        for step in &emitted.steps {
            let moment = self.of_inst[step.inst as usize];
            if moment != current {
                let end = pc(step.items.start);
                self.add(Run { start, end, moment: current });
                start = end;
                current = moment;
            }
        }
        let end = emitted.pieces.last().map_or(0, |last| pc(last.items.end));
        self.add(Run { start, end, moment: current });
    }

    fn add(&mut self, run: Run) {
        if run.start < run.end && run.moment != NO_MOMENT {
            let index = self.by_pc.len() as u32;
            while (self.first_runs.len() as u32) * STRIDE < run.end {
                self.first_runs.push(index);
            }
            self.by_pc.push(run);
        }
    }

    /// Moments between which no variable changes count as the first of them, so runs are long.
    fn date_values(&mut self, func: &Func, leads: &[Lead]) {
        let watches = &func.watches;
        self.of_value.reset(func.insts.len(), NO_MOMENT);
        let (originals, made) = self.of_value.values_mut().split_at_mut(watches.end as usize);
        for lead in leads {
            for change in [lead.moments.start, lead.moments.end] {
                if let Some(moment) = originals.get_mut(change as usize) {
                    *moment = change;
                }
            }
        }

        let mut latest = 0;
        for (moment, inst) in originals.iter_mut().zip(func.insts.values()) {
            if *moment != NO_MOMENT {
                latest = *moment;
            }
            *moment = latest;

            // A rewrite leaves the old instruction as a copy of the new.
            if matches!(inst.op, Op::Copy) {
                let new = func.operands[inst.args][0];
                if let Some(moment) = made.get_mut(new.index().wrapping_sub(watches.end as usize))
                    && *moment == NO_MOMENT
                    && inst.pos.inlined_at(None) == func[new].pos.inlined_at(None)
                {
                    *moment = latest;
                }
            }
        }

        for &(value, before) in &watches.moved {
            self.of_value[value] = self.of_value[before];

            // So has what a later rewrite made of it.
            if let (Op::Copy, &[new]) = (func[value].op, func.args(value))
                && new.index() >= watches.end as usize
                && func[new].pos == func[value].pos
            {
                self.of_value[new] = self.of_value[before];
            }
        }
    }

    fn date_insts<M: Machine>(&mut self, code: &Code<M>) {
        let moment_of =
            |inst: &Inst<M>| inst.source.map_or(NO_MOMENT, |value| self.of_value[value]);
        self.of_inst.clear();
        self.of_inst.extend(code.insts.iter().map(moment_of));

        for block in code.blocks.values() {
            let insts = &code.insts[block.insts()];
            let moments = &mut self.of_inst[block.insts()];
            if !moments.contains(&NO_MOMENT) {
                continue;
            }

            let mut borrow = |from: usize, to: usize| {
                if moments[to] == NO_MOMENT && share_line(insts[from].pos, insts[to].pos) {
                    moments[to] = moments[from];
                }
            };
            (1..insts.len()).rev().for_each(|at| borrow(at, at - 1));
            (1..insts.len()).for_each(|at| borrow(at - 1, at));
        }
    }
}

fn share_line(a: Pos, b: Pos) -> bool {
    a.line() == b.line() && a.site == b.site
}
