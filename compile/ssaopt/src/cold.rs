//! Marks a branch as unlikely to go where a profile never saw the program.
//!
//! The back end then moves that way out of line, and spills there rather than on the other.

use tuco_base::Pos;
use tuco_ssa::{Block, Func, Likely, Op};

use crate::{Optimizer, Options, Work};

/// With this many samples at the branch, a way that is taken one time in four would have some too.
const LEAST_SAMPLES: u64 = 16;
/// A shorter arm may have been a conditional move in the program that was profiled.
const LEAST_WORK: usize = 4;

/// What a profile saw of a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seen {
    /// It does not know the function, which may be new.
    Unknown,
    Never,
    /// In some stack, and at the top of this many.
    Samples(u64),
}

pub type Sampler<'a> = &'a dyn Fn(Pos) -> Seen;

pub(crate) fn run(func: &mut Func, _: &mut Optimizer, options: &Options) -> Work {
    let Some(seen) = options.sampler else { return Work::empty() };
    for block in func.blocks.ids() {
        let [yes, no] = func[block].succs[..] else { continue };
        let branch = func.terminator(block);
        let is_busy = || matches!(seen(func[branch].pos), Seen::Samples(LEAST_SAMPLES..));
        if func[branch].op != Op::Branch(Likely::Unknown) || !is_busy() {
            continue;
        }

        func[branch].op = match [yes, no].map(|way| is_unseen(func, way, seen)) {
            [false, true] => Op::Branch(Likely::True),
            [true, false] => Op::Branch(Likely::False),
            _ => continue,
        };
    }
    Work::empty()
}

fn is_unseen(func: &Func, way: Block, seen: Sampler<'_>) -> bool {
    let insts = || func[way].insts.iter().map(|&value| &func[value]);
    let work = || insts().filter(|inst| !inst.op.is_constant() && inst.op != Op::Jump);
    let is_large =
        work().count() >= LEAST_WORK || work().any(|inst| matches!(inst.op, Op::Call(_)));
    func[way].preds.len() == 1
        && is_large
        && work().any(|inst| seen(inst.pos) == Seen::Never)
        && work().all(|inst| !matches!(seen(inst.pos), Seen::Samples(_)))
}
