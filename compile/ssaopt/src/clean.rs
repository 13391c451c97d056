//! Tidies the control-flow graph: removes unreachable blocks, trivial phis, copies and empty
//! blocks, and joins a block to its only successor.

use tuco_ssa::{Block, Dominators, Func, Op, Value};

use crate::{Optimizer, Options, Work, edit};

/// Edits that take time in step with a block's edges are left undone beyond this many.
pub(crate) const MAX_EDGES: usize = 64;

/// Folds constant branches and removes the blocks that nothing reaches.
pub(crate) fn run_required(func: &mut Func, optimizer: &mut Optimizer, _: &Options) -> Work {
    for block in func.blocks.ids() {
        if let [yes, no] = func[block].succs[..]
            && let branch = func.terminator(block)
            && let Op::Branch(_) = func[branch].op
            && let Some(condition) = func.as_const(edit::resolve(func, func.arg(branch, 0)))
        {
            func.keep_only_edge(block, if condition != 0 { yes } else { no });
        }
    }
    remove_unreachable(func, &mut optimizer.dom);
    Work::empty()
}

pub(crate) fn run(func: &mut Func, optimizer: &mut Optimizer, _: &Options) -> Work {
    if func[Block::ENTRY].succs.is_empty() && func.deferred_exit.is_none() {
        return Work::empty();
    }
    let dom = &mut optimizer.dom;
    remove_unreachable(func, dom);
    let mut aliased = edit::alias_trivial_phis(func, dom);
    let mut dropped_branch = false;
    for &block in dom.rpo().iter().rev() {
        dropped_branch |= bypass_if_empty(func, block);
    }
    for &block in dom.rpo() {
        while let Some(succ) = sole_successor(func, block) {
            aliased |= absorb(func, block, succ);
        }
    }
    redirect_absorbed(func, dom.rpo());
    if aliased {
        edit::resolve_all(func);
    }
    Work::DEAD_CODE.when(dropped_branch) | Work::SIMPLIFY.when(aliased)
}

/// Leaves the block order in `dom`.
pub(crate) fn remove_unreachable(func: &mut Func, dom: &mut Dominators) {
    dom.compute_order(func);
    for block in func.blocks.ids() {
        if !dom.is_reachable(block) && !func[block].is_removed() {
            remove_block(func, block);
        }
    }
}

/// Empties a block that nothing reaches. Its predecessors are unreachable too, and go in their own
/// time.
pub(crate) fn remove_block(func: &mut Func, block: Block) {
    func[block].insts.clear();
    func[block].preds.clear();
    for succ in std::mem::take(&mut func[block].succs) {
        if let Some(index) = func[succ].preds.iter().rposition(|&pred| pred == block) {
            func.remove_pred(succ, index);
        }
    }
}

/// Adds an edge into `target` that gives its phis what the edge from `model` gives them.
pub(crate) fn add_pred_like(func: &mut Func, target: Block, pred: Block, model: Block) {
    let index = func.pred_index(target, model);
    for at in 0..func.phis(target).len() {
        let phi = func[target].insts[at];
        func.push_arg(phi, func.arg(phi, index));
    }
    func[target].preds.push(pred);
}

/// Sends the predecessors of a block that only jumps straight to its target. Says whether a branch
/// became needless.
fn bypass_if_empty(func: &mut Func, block: Block) -> bool {
    let [target] = func[block].succs[..] else { return false };
    // A hint tells a merge nothing.
    let is_idle = |&value: &Value| match func[value].op {
        Op::AssumeLength => func[target].preds.len() > 1,
        op => matches!(op, Op::Jump),
    };
    if target == block || func[block].preds.is_empty() || !func[block].insts.iter().all(is_idle) {
        return false;
    }
    if func[block].preds.len().max(func[target].preds.len()) > MAX_EDGES {
        return false;
    }
    let mut dropped_branch = false;
    for index in (0..func[block].preds.len()).rev() {
        let pred = func[block].preds[index];
        if !func[pred].succs.contains(&target) {
            func.replace_succ(pred, block, target);
            add_pred_like(func, target, pred, block);
            func.remove_pred(block, index);
        } else if func[pred].succs.len() == 2 && phis_agree(func, target, pred, block) {
            func.keep_only_edge(pred, target);
            dropped_branch = true;
        }
    }
    if func[block].preds.is_empty() {
        remove_block(func, block);
    }
    dropped_branch
}

/// Whether the edges from two predecessors bring the same values.
pub(crate) fn phis_agree(func: &Func, block: Block, first: Block, second: Block) -> bool {
    let (first, second) = (func.pred_index(block, first), func.pred_index(block, second));
    func.phis(block).iter().all(|&phi| func.arg(phi, first) == func.arg(phi, second))
}

fn sole_successor(func: &Func, block: Block) -> Option<Block> {
    match func[block].succs[..] {
        [succ] if succ != block && func[succ].preds.len() == 1 => Some(succ),
        _ => None,
    }
}

/// Moves `succ` onto the end of `block`, and says whether it had phis.
fn absorb(func: &mut Func, block: Block, succ: Block) -> bool {
    let phis = func.phis(succ).len();
    let mut insts = std::mem::take(&mut func[succ].insts);
    for &phi in &insts[..phis] {
        func[phi].op = Op::Copy;
    }
    func[block].insts.pop();
    func[block].insts.append(&mut insts);
    func[succ].insts = insts;
    func[succ].preds[0] = block;
    func[block].succs = std::mem::take(&mut func[succ].succs);
    phis > 0
}

/// Replaces each absorbed predecessor by the block that took it, which it has kept as its own
/// predecessor. Doing so for one at a time would search a large merge once for each of its edges.
fn redirect_absorbed(func: &mut Func, blocks: &[Block]) {
    for &block in blocks {
        for index in 0..func[block].preds.len() {
            let pred = &func[func[block].preds[index]];
            if let (true, &[taker]) = (pred.insts.is_empty(), &pred.preds[..]) {
                func[block].preds[index] = taker;
            }
        }
    }
    for &block in blocks {
        if func[block].insts.is_empty() {
            func[block].preds.clear();
        }
    }
}
