//! Removes the values that no effect depends on, cycles of phis included.

use tuco_base::IdVec;
use tuco_ssa::{Func, Op, Value};

use crate::{Optimizer, Options, Work, edit};

#[derive(Default)]
pub(crate) struct Scratch {
    live: IdVec<Value, bool>,
    work: Vec<Value>,
}

pub(crate) fn run(func: &mut Func, optimizer: &mut Optimizer, _: &Options) -> Work {
    let Scratch { live, work } = &mut optimizer.dead_code;
    live.reset(func.insts.len(), false);
    for &value in func.blocks.values().iter().flat_map(|block| &block.insts) {
        if func[value].op.has_effect() {
            live[value] = true;
            work.push(value);
        }
    }
    while let Some(value) = work.pop() {
        for &arg in func.args(value) {
            if !std::mem::replace(&mut live[arg], true) {
                work.push(arg);
            }
        }
    }
    let mut emptied = false;
    for block in func.blocks.ids() {
        let before = func[block].insts.len();
        edit::retain(func, block, |func, value| live[value] || keeps_hint(func, value, live));
        emptied |= before > 1 && func[block].insts.len() == 1;
    }
    Work::CLEAN.when(emptied)
}

/// Whether `value` is a hint about a live length. Cuts a dead capacity from it.
fn keeps_hint(func: &mut Func, value: Value, live: &IdVec<Value, bool>) -> bool {
    if func[value].op != Op::AssumeLength {
        return false;
    }
    let length = func.arg(value, 0);
    if func.args(value).get(1).is_some_and(|&capacity| !live[capacity]) {
        func.redefine(value, Op::AssumeLength, &[length]);
    }
    live[length]
}
