//! Jump threading: an edge into a block that only merges values and branches on one of them goes
//! straight to the successor that its value picks. Inlined `&&`, `||`, `v, ok` and `err != nil` all
//! leave such blocks.
//!
//! Each threaded edge gets a block that defines the merged values anew, and their uses are then put
//! back into SSA form. Loop headers are never bypassed, so no loop gains a second entry.

use std::ops::Range;

use smallvec::SmallVec;
use tuco_base::IdVec;
use tuco_ssa::{Block, Bypass, Cond, Dominators, Func, Held, Moment, Op, Spell, Type, Value};

use crate::clean::{self, MAX_EDGES};
use crate::variables::{Variable, Variables};
use crate::{Optimizer, Options, Work};

const MAX_PHIS: usize = 8;

#[derive(Default)]
pub(crate) struct Scratch {
    /// For the values of bypassed blocks.
    variable_of: IdVec<Value, Option<Variable>>,
    merges: Vec<Block>,
}

pub(crate) fn run(func: &mut Func, optimizer: &mut Optimizer, _: &Options) -> Work {
    if !func.blocks.ids().any(|block| tested_phi(func, block).is_some()) {
        return Work::empty();
    }
    let Optimizer { dom, variables, thread: scratch, .. } = optimizer;
    clean::remove_unreachable(func, dom);
    scratch.merges.clear();
    scratch.merges.extend(dom.rpo().iter().filter(|&&block| is_forward_merge(func, dom, block)));
    scratch.variable_of.reset(func.insts.len(), None);
    variables.clear();
    let mut changed = false;
    for &block in &scratch.merges {
        let feeds_test = feeds_tested_phi(func, block);
        for index in (0..func[block].preds.len()).rev() {
            let taken = if feeds_test { Some(0) } else { successor_taken(func, block, index) };
            if let Some(taken) =
                taken.filter(|&taken| func[func[block].succs[taken]].preds.len() < MAX_EDGES)
            {
                bypass(func, &mut scratch.variable_of, variables, block, index, taken);
                changed = true;
            }
        }
    }
    if changed {
        clean::remove_unreachable(func, dom);
        repair_uses(func, dom, &scratch.variable_of, variables);
        report_bypasses(func, &scratch.variable_of, variables);
    }
    (Work::CLEAN | Work::SIMPLIFY | Work::DEAD_CODE).when(changed)
}

fn is_forward_merge(func: &Func, dom: &Dominators, block: Block) -> bool {
    let preds = &func[block].preds;
    (2..=MAX_EDGES).contains(&preds.len())
        && preds.iter().all(|&pred| dom.rpo_index(pred) < dom.rpo_index(block))
}

/// The phi that `block` branches on, directly or by comparing it with a constant, if that is all it
/// does.
fn tested_phi(func: &Func, block: Block) -> Option<Value> {
    let phis = func.phis(block);
    if !(1..=MAX_PHIS).contains(&phis.len())
        || !matches!(func[func.terminator(block)].op, Op::Branch(_))
    {
        return None;
    }
    let condition = func.arg(func.terminator(block), 0);
    let tested = match (&func[block].insts[phis.len()..], func[condition].op, func.args(condition))
    {
        ([_], ..) => condition,
        (&[first, _], Op::Compare(_), &[x, y]) if first == condition && !func[x].ty.is_float() => {
            if func[y].op.is_constant() {
                x
            } else {
                func.as_const(x).map(|_| y)?
            }
        }
        _ => return None,
    };
    phis.contains(&tested).then_some(tested)
}

/// Whether `block` only merges values, one of which its successor merges again and tests.
fn feeds_tested_phi(func: &Func, block: Block) -> bool {
    let (phis, &[succ]) = (func.phis(block), &func[block].succs[..]) else { return false };
    phis.len() <= MAX_PHIS
        && phis.len() + 1 == func[block].insts.len()
        && func[succ].preds.len() < MAX_EDGES
        && tested_phi(func, succ)
            .is_some_and(|tested| phis.contains(&func.arg(tested, func.pred_index(succ, block))))
}

/// The number of the successor that `block` goes to when it is entered by its predecessor `index`.
fn successor_taken(func: &Func, block: Block, index: usize) -> Option<usize> {
    let phi = tested_phi(func, block)?;
    let (incoming, pred) = (func.arg(phi, index), func[block].preds[index]);
    let condition = func.arg(func.terminator(block), 0);
    let truth = if let Op::Compare(cond) = func[condition].op {
        let [x, y] = [0, 1]
            .map(|at| func.arg(condition, at))
            .map(|arg| if arg == phi { incoming } else { arg });
        match (func[x].op, func[y].op, cond) {
            (Op::Const(x), Op::Const(y), _) => cond.holds(x, y),
            (Op::SymAddr(_), Op::Const(0), Cond::Eq | Cond::Ne) => cond == Cond::Ne,
            _ => conditions_before(func, pred, block).find_map(|(earlier, truth)| {
                let Op::Compare(other) = func[earlier].op else { return None };
                let opposite = matches!((cond, other), (Cond::Eq, Cond::Ne) | (Cond::Ne, Cond::Eq));
                (func.args(earlier) == [x, y] && (cond == other || opposite))
                    .then_some(truth != opposite)
            })?,
        }
    } else if let Some(constant) = func.as_const(incoming) {
        constant != 0
    } else {
        conditions_before(func, pred, block).find(|&(earlier, _)| earlier == incoming)?.1
    };
    Some(usize::from(!truth))
}

/// The conditions of the last few branches on the only way to the edge `from` to `to`, and how they
/// came out.
fn conditions_before(func: &Func, from: Block, to: Block) -> impl Iterator<Item = (Value, bool)> {
    let edge_before = |&(from, _): &(Block, Block)| match func[from].preds[..] {
        [pred] => Some((pred, from)),
        _ => None,
    };
    std::iter::successors(Some((from, to)), edge_before).take(4).filter_map(|(from, to)| {
        let branch = func.terminator(from);
        matches!(func[branch].op, Op::Branch(_))
            .then(|| (func.arg(branch, 0), func[from].succs[0] == to))
    })
}

/// Leads predecessor `index` of `block` through a new block to successor `taken`.
fn bypass(
    func: &mut Func,
    variable_of: &mut IdVec<Value, Option<Variable>>,
    variables: &mut Variables,
    block: Block,
    index: usize,
    taken: usize,
) {
    let target = func[block].succs[taken];
    let detour = func.split_edge(func[block].preds[index], block);
    func.replace_succ(detour, block, target);
    clean::add_pred_like(func, target, detour, block);

    let mut twins = SmallVec::<[Value; MAX_PHIS + 1]>::new();
    for at in 0..func[block].insts.len() - 1 {
        let value = func[block].insts[at];
        let (ty, pos) = (func[value].ty, func[value].pos);
        let incoming = (matches!(func[value].op, Op::Phi)).then(|| func.arg(value, index));
        let twin = match incoming {
            Some(incoming) => func.add_inst(Op::Copy, ty, &[incoming], pos),
            None => func.add_inst(Op::Const(i64::from(taken == 0)), Type::BOOL, &[], pos),
        };
        let variable = *variable_of[value].get_or_insert_with(|| variables.add(ty));
        variables.define(block, variable, value);
        variables.define(detour, variable, twin);
        twins.push(twin);
        // Constants show in the target's phis at once, so that it can be threaded in its turn.
        let shown =
            incoming.filter(|&incoming| func[incoming].op.is_constant() && func[incoming].ty == ty);
        for at in 0..func.phis(target).len() {
            let operand = func
                .args_mut(func[target].insts[at])
                .last_mut()
                .expect("an operand was just added");
            if *operand == value {
                *operand = shown.unwrap_or(twin);
            }
        }
    }
    func[detour].insts.splice(..0, twins);
    func.remove_pred(block, index);
}

fn repair_uses(
    func: &mut Func,
    dom: &Dominators,
    variable_of: &IdVec<Value, Option<Variable>>,
    variables: &mut Variables,
) {
    for &block in dom.rpo() {
        for at in 0..func[block].insts.len() {
            let user = func[block].insts[at];
            for index in 0..func[user].args.len() {
                if let Some(&Some(variable)) = variable_of.get(func.arg(user, index)) {
                    let place = if matches!(func[user].op, Op::Phi) {
                        func[block].preds[index]
                    } else {
                        block
                    };
                    func.args_mut(user)[index] = variables.read_at_end(func, place, variable);
                }
            }
        }
    }
    variables.finish(func, dom);
}

/// Tells debuggers what stands for each bypassed value, in the blocks that the repair went through.
fn report_bypasses(
    func: &mut Func,
    variable_of: &IdVec<Value, Option<Variable>>,
    variables: &Variables,
) {
    if func.watches.spells.is_empty() {
        return;
    }
    let stretches = moments_by_block(func);
    let mut known: Vec<_> = variables.known().collect();
    known.sort_unstable();
    known.dedup_by_key(|&mut (variable, block, _)| (variable, block));

    let watches = &mut func.watches;
    for (value, variable) in variable_of.iter() {
        let Some(variable) = *variable else { continue };
        let start = watches.stand_ins.len();
        let own = known[known.partition_point(|entry| entry.0 < variable)..].iter();
        for &(_, block, stand_in) in own.take_while(|entry| entry.0 == variable) {
            let within = stretches[stretches.partition_point(|entry| entry.0 < block)..].iter();
            let spells = within.take_while(|entry| entry.0 == block).map(|(_, moments)| Spell {
                moments: moments.clone(),
                held: Held::Value(stand_in),
            });
            watches.stand_ins.extend(spells);
        }
        watches.bypasses.push(Bypass { value, stand_ins: start..watches.stand_ins.len() });
    }
}

/// The stretches of moments whose remaining code is all in one block, sorted by block.
fn moments_by_block(func: &Func) -> Vec<(Block, Range<Moment>)> {
    let mut homes = vec![None; func.watches.end as usize];
    for (block, data) in func.blocks.iter() {
        for &value in &data.insts {
            let is_dated = !func[value].op.is_constant() && !matches!(func[value].op, Op::Phi);
            if let Some(home) = homes.get_mut(value.index()).filter(|_| is_dated) {
                *home = Some(block);
            }
        }
    }

    let mut stretches = Vec::<(Block, Range<Moment>)>::new();
    for (moment, block) in (0..).zip(homes).filter_map(|(moment, home)| Some((moment, home?))) {
        match stretches.last_mut() {
            Some(last) if last.0 == block => last.1.end = moment + 1,
            _ => stretches.push((block, moment..moment + 1)),
        }
    }
    stretches.sort_by_key(|entry| entry.0);
    stretches
}
