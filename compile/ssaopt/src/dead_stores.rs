//! Removes writes that later writes in the same block cover before anything can read them.
//!
//! Every call and check counts as a read, so the collector and deferred calls see memory as the
//! source left it.

use smallvec::SmallVec;
use tuco_ssa::{Func, Op};

use crate::address::Region;
use crate::{Optimizer, Options, Work};

const MAX_REGIONS: usize = 12;

type Regions = SmallVec<[Region; MAX_REGIONS]>;

pub(crate) fn run(func: &mut Func, optimizer: &mut Optimizer, options: &Options) -> Work {
    optimizer.leaks.compute(func);
    let mut overwritten = Regions::new();
    let mut changed = false;
    for block in func.blocks.ids() {
        let mut insts = std::mem::take(&mut func[block].insts);
        let mut first_kept = insts.len();
        overwritten.clear();
        for index in (0..insts.len()).rev() {
            let value = insts[index];
            if let Some(region) = Region::written_by(func, options.symbols, value) {
                if overwritten.iter().any(|later| later.covers(&region)) {
                    changed = true;
                    continue;
                }
                add(&mut overwritten, region);
            }
            let op = func[value].op;
            if !overwritten.is_empty() && (op.reads_memory() || matches!(op, Op::SlotInit(_))) {
                let read = Region::read_by(func, options.symbols, value);
                overwritten.retain(|later| {
                    read.is_some_and(|read| !read.may_overlap(later, &optimizer.leaks))
                });
            }
            first_kept -= 1;
            insts[first_kept] = value;
        }
        insts.drain(..first_kept);
        func[block].insts = insts;
    }
    Work::DEAD_CODE.when(changed)
}

/// Adds `region`, joined to those that it touches.
fn add(regions: &mut Regions, mut region: Region) {
    regions.retain(|other| {
        let touches =
            other.base == region.base && other.start <= region.end && region.start <= other.end;
        if touches {
            (region.start, region.end) = (region.start.min(other.start), region.end.max(other.end));
        }
        !touches
    });
    if regions.len() == MAX_REGIONS {
        regions.remove(0);
    }
    regions.push(region);
}
