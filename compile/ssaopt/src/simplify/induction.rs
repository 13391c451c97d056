//! Bounds loop variables that only rise, or only fall, by their first value. The proof needs them
//! not to wrap, which holds in two cases: a test in the loop stops them short of the end of their
//! type, or they are 64 bits wide, start near zero and take small steps, so that wrapping would
//! take 2^60 iterations.

use tuco_ssa::{Block, Cond, Func, Op, Type, Value};

use super::Simplifier;
use super::range::{Range, wide};
use crate::edit::resolve;

const SMALL_STEP: i64 = 8;
const NEAR_ZERO: i64 = 1 << 32;

/// A phi that is `first` on entry to its loop, and then changes by `least` to `most` on each
/// iteration.
struct Induction {
    phi: Value,
    first: Value,
    least: i64,
    most: i64,
}

/// The least and the most by which `value`, which the walk may not have reached, is ahead of `phi`.
fn steps(func: &Func, value: Value, phi: Value, fuel: &mut u32) -> Option<(i64, i64)> {
    let value = resolve(func, value);
    if value == phi {
        return Some((0, 0));
    }
    *fuel = fuel.checked_sub(1)?;
    let choices = match (func[value].op, func.args(value)) {
        (op @ (Op::Add | Op::Sub), &[x, y]) => {
            let step = func
                .as_const(resolve(func, y))
                .filter(|step| (-NEAR_ZERO..NEAR_ZERO).contains(step))?;
            let step = if op == Op::Add { step } else { -step };
            return steps(func, x, phi, fuel).map(|(least, most)| (least + step, most + step));
        }
        (Op::Phi, choices) | (Op::Select, [_, choices @ ..]) => choices,
        _ => return None,
    };
    widest_steps(func, choices.iter().copied(), phi, fuel)
}

fn widest_steps(
    func: &Func,
    values: impl Iterator<Item = Value>,
    phi: Value,
    fuel: &mut u32,
) -> Option<(i64, i64)> {
    let mut widest = None;
    for value in values {
        let (least, most) = steps(func, value, phi, fuel)?;
        widest = Some(
            widest
                .map_or((least, most), |(low, high): (i64, i64)| (low.min(least), high.max(most))),
        );
    }
    widest
}

impl Simplifier<'_> {
    fn induction(&self, header: Block, phi: Value) -> Option<Induction> {
        let func = &*self.func;
        if func[header].preds.len() > 16 || func[phi].ty == Type::Ptr || !func[phi].ty.is_integer()
        {
            return None;
        }
        let edges = || func[header].preds.iter().zip(func.args(phi));
        let mut entries = edges().filter(|&(&pred, _)| !self.dom.dominates(header, pred));
        let (&entry, &first) = entries.next()?;
        if entries.next().is_some() || !self.is_done(entry) {
            return None;
        }
        let next = edges().filter(|&(&pred, _)| pred != entry).map(|(_, &next)| next);
        let (least, most) = widest_steps(func, next, phi, &mut 16)?;
        Some(Induction { phi, first, least, most })
    }

    fn learn_direction(&mut self, variable: &Induction) {
        let Induction { phi, first, least, .. } = *variable;
        let (low, high) = if least >= 0 { (first, phi) } else { (phi, first) };
        self.facts.learn(self.func, Cond::Le, low, high);
    }

    /// Bounds a phi of the current block if it is a counter that has no time to wrap.
    pub(super) fn bound_counter(&mut self, phi: Value) {
        let Some(variable) =
            self.induction(self.block, phi).filter(|_| self.func[phi].ty == Type::I64)
        else {
            return;
        };
        let first = self.range(variable.first);
        let range = if variable.least >= 0 && variable.most <= SMALL_STEP && first.max <= NEAR_ZERO
        {
            Range::wrapped(Type::I64, first.min, i64::MAX - NEAR_ZERO)
        } else if variable.most <= 0 && variable.least >= -SMALL_STEP && first.min >= -NEAR_ZERO {
            Range::wrapped(Type::I64, i64::MIN + NEAR_ZERO, first.max)
        } else {
            return;
        };
        self.facts.define(phi, range);
        self.learn_direction(&variable);
    }

    /// Bounds a phi that the branch ending the current block compares, if every iteration has to
    /// pass that test.
    pub(super) fn bound_by_test(&mut self, condition: Value) {
        let (Op::Compare(cond @ (Cond::Lt | Cond::Le)), &[x, y]) =
            (self.func[condition].op, self.func.args(condition))
        else {
            return;
        };
        for (phi, limit) in [(x, y), (y, x)] {
            let Some(header) = self.header_of(phi) else { continue };
            let Some(variable) = self.induction(header, phi) else { continue };
            let Some(way) =
                (0..2).find(|&way| self.guards_loop(self.func[self.block].succs[way], header))
            else {
                continue;
            };
            let (is_below, gap) =
                ((phi == x) == (way == 0), i128::from((cond == Cond::Lt) == (way == 0)));
            let (limit, full) = (self.range(limit), Range::full(self.func[phi].ty));
            let cannot_wrap = if is_below {
                variable.least >= 0 && wide(limit.max) - gap + wide(variable.most) <= wide(full.max)
            } else {
                variable.most <= 0 && wide(limit.min) + gap + wide(variable.least) >= wide(full.min)
            };
            if cannot_wrap {
                self.learn_direction(&variable);
            }
        }
    }

    /// Whether each way back to `header` takes the edge from the current block to `succ`.
    fn guards_loop(&self, succ: Block, header: Block) -> bool {
        let mut latches =
            self.func[header].preds.iter().filter(|&&pred| self.dom.dominates(header, pred));
        self.func[succ].preds.len() == 1 && latches.all(|&latch| self.dom.dominates(succ, latch))
    }
}
