//! Moves arithmetic that does not change out of innermost loops. A loop that calls is left alone:
//! reloading the result would cost as much as computing it.

use tuco_base::IdVec;
use tuco_ssa::{Func, FuncFlags, Loop, Loops, Op, Type, Value};

use crate::{Optimizer, Options, Work, edit};

/// Each value that leaves a loop takes a register throughout it.
const MAX_HOISTED: u8 = 4;

#[derive(Default)]
pub(crate) struct Scratch {
    loops: Loops,
    /// How many more values may leave each loop.
    room: IdVec<Loop, u8>,
    /// The innermost loop around each instruction.
    homes: IdVec<Value, Option<Loop>>,
    moved: Vec<Value>,
}

pub(crate) fn run(func: &mut Func, optimizer: &mut Optimizer, _: &Options) -> Work {
    if func.flags.contains(FuncFlags::NO_PREEMPT)
        || func.blocks.ids().all(|block| func.phis(block).is_empty())
    {
        return Work::empty();
    }
    let (dom, Scratch { loops, room, homes, moved }) = (&mut optimizer.dom, &mut optimizer.hoist);
    loops.find(func, dom);
    let blocks = || dom.rpo().iter().filter_map(|&block| Some((block, loops.of(block)?)));
    room.reset(loops.loops.len(), MAX_HOISTED);
    loops.loops.values().iter().filter_map(|data| data.parent).for_each(|outer| room[outer] = 0);
    homes.reset(if loops.loops.is_empty() { 0 } else { func.insts.len() }, None);
    for (block, id) in blocks() {
        for &value in &func[block].insts {
            homes[value] = Some(id);
            room[id] *= u8::from(!matches!(func[value].op, Op::Call(_)));
        }
    }
    for (block, id) in blocks() {
        let Some(outside) = dom.idom(loops.loops[id].header).filter(|_| room[id] > 0) else {
            continue;
        };
        edit::retain(func, block, |func, value| {
            let leaves = room[id] > 0
                && is_worth_moving(func, value)
                && func.args(value).iter().all(|&arg| homes[arg] != Some(id));
            if leaves {
                (homes[value], room[id]) = (None, room[id] - 1);
                moved.push(value);
            }
            !leaves
        });
        func.move_to_end(outside, moved);
        moved.clear();
    }
    Work::empty()
}

/// Not what other instructions take in for nothing, nor what is worked out from a pointer, which a
/// call may move.
fn is_worth_moving(func: &Func, value: Value) -> bool {
    let (op, args) = (func[value].op, func.args(value));
    let is_free = op.is_constant()
        || matches!(op, Op::Copy | Op::Truncate | Op::Compare(_) | Op::Not)
        || matches!(op, Op::Add | Op::Sub) && func.as_const(args[1]).is_some();
    op.is_speculable()
        && !is_free
        && args.iter().chain([&value]).all(|&value| func[value].ty != Type::Ptr)
}
