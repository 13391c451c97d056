//! Optimizes simple loops: those with one test at the top, one straight body and no call.
//!
//! A short loop with a constant count is unrolled. Any other may get a *fast loop* in front of it,
//! which has no checks and may work on vectors. Guards work out how many trips are sure to pass
//! their checks, and the fast loop takes those. The original then takes what is left, so it alone
//! panics, and it alone gives values to later code.

mod guards;
pub(crate) mod hoist;
mod lanes;
mod reduce;
mod scalar;
mod survey;
mod unroll;
mod vector;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tuco_ssa::{Block, Cond, Func, FuncFlags, Op, Type, Value};

use self::survey::Survey;
pub(crate) use self::unroll::run as unroll;
use crate::{Optimizer, Options, Work};

/// A longer body gains little, and would cost much to have twice.
const MAX_TRIP_SIZE: usize = 120;

pub(crate) fn accelerate(func: &mut Func, _: &mut Optimizer, options: &Options) -> Work {
    // The runtime's code must stay small, and may run where vector registers are not saved.
    if func.flags.contains(FuncFlags::NO_PREEMPT) {
        return Work::empty();
    }
    let mut changed = false;
    let mut merged = false;
    for header in func.blocks.ids() {
        merged |= merge_entries(func, header);
        let Some(simple) = SimpleLoop::headed_by(func, header) else { continue };
        let Some(survey) = Survey::of(func, &simple) else { continue };
        // It leaves the last trips, and all of them on an older processor, to the next.
        if let Some((unit, flag)) = options.optional_vectors
            && let Some(wide) = vector::build(func, &simple, &survey, unit)
        {
            let wide = FastLoop { flag: Some(flag), ..wide };
            guards::install(func, options.symbols, &simple, &survey, wide);
            changed = true;
        }

        let vectorized =
            options.vectors.and_then(|unit| vector::build(func, &simple, &survey, unit));
        if let Some(fast) = vectorized.or_else(|| scalar::build(func, &simple, &survey)) {
            guards::install(func, options.symbols, &simple, &survey, fast);
            changed = true;
        }
    }
    Work::NEW_LOOPS.when(changed) | Work::CLEAN.when(changed || merged)
}

/// Leads all the ways into a loop of one straight body through one new block, and says whether
/// there were several.
fn merge_entries(func: &mut Func, header: Block) -> bool {
    let is_body = |&block: &Block| {
        func[block].preds[..] == [header]
            && func[block].succs[..] == [header]
            && !func[block].insts.iter().any(|&value| matches!(func[value].op, Op::Call(_)))
    };
    let Some(back) = Some(&func[header].preds)
        .filter(|preds| preds.len() > 2)
        .and_then(|preds| preds.iter().position(is_body))
    else {
        return false;
    };
    let (entry, pos) = (func.add_block(), func[func.terminator(header)].pos);
    for phi in func.phis(header).to_vec() {
        let mut firsts = func.args(phi).to_vec();
        let next = firsts.remove(back);
        if firsts.iter().any(|&first| first != firsts[0]) {
            firsts[0] = func.add_inst(Op::Phi, func[phi].ty, &firsts, pos);
            func[entry].insts.push(firsts[0]);
        }
        func.redefine(phi, Op::Phi, &[firsts[0], next]);
    }
    let mut outside = std::mem::take(&mut func[header].preds);
    let body = outside.remove(back);
    for &pred in &outside {
        func[pred].succs.iter_mut().filter(|succ| **succ == header).for_each(|succ| *succ = entry);
    }
    let jump = func.add_inst(Op::Jump, Type::Void, &[], pos);
    func[entry].insts.push(jump);
    func[entry].preds = outside;
    func.add_edge(entry, header);
    func[header].preds.push(body);
    true
}

struct SimpleLoop {
    header: Block,
    body: Block,
    /// The place of the edge from outside among the header's predecessors.
    entry: usize,
    phis: SmallVec<[Value; 8]>,
    /// What one trip runs, in order: the header without its phis, and the body without its jump.
    trip: Vec<Value>,
    /// The comparison that holds if the trip goes past the header.
    test: (Cond, Value, Value),
}

impl SimpleLoop {
    fn headed_by(func: &Func, header: Block) -> Option<Self> {
        let (&[first_pred, _], &[yes, no]) = (&func[header].preds[..], &func[header].succs[..])
        else {
            return None;
        };
        let is_body =
            |&block: &Block| func[block].preds[..] == [header] && func[block].succs[..] == [header];
        let (body, branch) = ([yes, no].into_iter().find(is_body)?, func.terminator(header));
        let condition = matches!(func[branch].op, Op::Branch(_)).then(|| func.arg(branch, 0))?;
        let (Op::Compare(cond), &[x, y]) = (func[condition].op, func.args(condition)) else {
            return None;
        };
        let phis = func.phis(header);
        let trip = func[header].insts[phis.len()..]
            .iter()
            .chain(func[body].insts.split_last()?.1)
            .copied();
        let is_simple = |value: Value| {
            !func[value].op.is_atomic()
                && !matches!(
                    func[value].op,
                    Op::Call(_) | Op::SlotInit(_) | Op::KeepAlive | Op::Phi
                )
        };
        if func[x].ty.is_float()
            || trip.clone().nth(MAX_TRIP_SIZE).is_some()
            || !trip.clone().all(is_simple)
        {
            return None;
        }
        Some(Self {
            header,
            body,
            entry: usize::from(first_pred == body),
            phis: phis.into(),
            trip: trip.filter(|&value| !matches!(func[value].op, Op::AssumeLength)).collect(),
            test: if body == yes { (cond, x, y) } else { (cond.negated_and_swapped(), y, x) },
        })
    }

    fn first(&self, func: &Func, phi: Value) -> Value {
        func.arg(phi, self.entry)
    }

    fn next(&self, func: &Func, phi: Value) -> Value {
        func.arg(phi, 1 - self.entry)
    }

    /// The constant that each trip adds to `phi`, if that is what it does.
    fn step(&self, func: &Func, phi: Value) -> Option<i64> {
        match (func[self.next(func, phi)].op, func.args(self.next(func, phi))) {
            (Op::Add, &[x, step]) if x == phi && !func[phi].ty.is_float() => func.as_const(step),
            _ => None,
        }
    }
}

/// Code that no block lists yet. In it, a value of the original loop stands for what that is on the
/// first trip.
struct FastLoop {
    setup: Vec<Value>,
    /// Each has the operands `(first, next)`.
    phis: Vec<Value>,
    body: Vec<Value>,
    finish: Vec<Value>,
    /// The original phis that it advances, with their new values. The others grow by their strides.
    results: Vec<(Value, Value)>,
    /// One of `phis`, and how much it grows for each trip of the original.
    counter: (Value, i64),
    /// How many trips of the original one turn does: a power of two.
    width: i64,
    /// With fewer trips, the original takes them all. It is at least `width`.
    least_trips: i64,
    /// The size of its vectors, if it has any.
    vector_bytes: Option<i64>,
    /// The runtime's variable that says whether the processor can run it.
    flag: Option<&'static str>,
}

/// Which values stand for which in a copy of a trip.
#[derive(Default)]
struct Copies(FxHashMap<Value, Value>);

impl Copies {
    fn get(&self, value: Value) -> Value {
        self.0.get(&value).copied().unwrap_or(value)
    }

    fn set(&mut self, value: Value, copy: Value) {
        self.0.insert(value, copy);
    }

    /// Copies an instruction, for the caller to list.
    fn copy(&mut self, func: &mut Func, value: Value) -> Value {
        let args: SmallVec<[Value; 4]> =
            func.args(value).iter().map(|&arg| self.get(arg)).collect();
        let copy = func.add_inst(func[value].op, func[value].ty, &args, func[value].pos);
        self.set(value, copy);
        copy
    }
}
