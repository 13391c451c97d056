//! Removes the values that no effect depends on, cycles of phis included.
//!
//! Whether a value is live is too irregular for the processor to guess, so the lists here grow
//! without a branch: each value is written past the end, which then moves on or does not.

use tuco_base::IdVec;
use tuco_ssa::{Func, Op, Value};

use crate::{Optimizer, Options, Work};

#[derive(Default)]
pub(crate) struct Scratch {
    live: IdVec<Value, bool>,
    /// The live values, in the order that they were found.
    found: Vec<Value>,
}

pub(crate) fn run(func: &mut Func, optimizer: &mut Optimizer, _: &Options) -> Work {
    let scratch = &mut optimizer.dead_code;
    scratch.mark(func);

    let mut emptied = false;
    for block in func.blocks.ids() {
        let mut insts = std::mem::take(&mut func[block].insts);
        let mut kept = 0;
        for index in 0..insts.len() {
            let value = insts[index];
            insts[kept] = value;
            kept += usize::from(scratch.live[value] | keeps_hint(func, value, &scratch.live));
        }
        emptied |= insts.len() > 1 && kept == 1;
        insts.truncate(kept);
        func[block].insts = insts;
    }
    Work::CLEAN.when(emptied)
}

impl Scratch {
    fn mark(&mut self, func: &Func) {
        let Self { live, found } = self;
        live.reset(func.insts.len(), false);
        found.resize(found.len().max(func.insts.len() + 1), Value::new(0));

        let mut count = 0;
        for block in func.blocks.values() {
            for &value in &block.insts {
                live[value] = func[value].op.has_effect();
                found[count] = value;
                count += usize::from(live[value]);
            }
        }

        let mut next = 0;
        while next < count {
            for &arg in func.args(found[next]) {
                found[count] = arg;
                count += usize::from(!std::mem::replace(&mut live[arg], true));
            }
            next += 1;
        }
    }
}

/// Whether `value` is a hint about a live length. Cuts a dead capacity from it.
#[inline]
fn keeps_hint(func: &mut Func, value: Value, live: &IdVec<Value, bool>) -> bool {
    if !matches!(func[value].op, Op::AssumeLength) {
        return false;
    }
    let length = func.arg(value, 0);
    if func.args(value).get(1).is_some_and(|&capacity| !live[capacity]) {
        func.redefine(value, Op::AssumeLength, &[length]);
    }
    live[length]
}
