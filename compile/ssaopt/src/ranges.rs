//! Merges a chain of branches that compare one value with constants, and all lead to one block.
//!
//! `'0' <= c && c <= '9'` becomes one test of a range, and `c == ' ' || c == '\t' || c == '\n'` a
//! test of a range and then of a bit. It runs late, since the plain tests tell `simplify` more.

use smallvec::{SmallVec, smallvec};
use tuco_ssa::{Block, Cond, Func, Likely, Op, Type, Value};

use crate::clean::{self, MAX_EDGES};
use crate::edit::Emitter;
use crate::{Optimizer, Options, Work};

const MAX_CHAIN: usize = 16;
/// A test of a bit takes two branches.
const MIN_CHAIN_FOR_BITS: usize = 3;
/// What a later block of a chain may compute: a comparison, and its operand.
const MAX_SPECULATED: usize = 2;

pub(crate) fn run(func: &mut Func, _: &mut Optimizer, _: &Options) -> Work {
    let mut changed = false;
    for head in func.blocks.ids() {
        if let [yes, no] = func[head].succs[..] {
            changed |= merge(func, head, yes) || merge(func, head, no);
        }
    }
    (Work::DEAD_CODE | Work::CLEAN | Work::RANGES).when(changed)
}

/// Values of one type, as sorted and separate stretches of unsigned numbers.
#[derive(Clone)]
struct Set {
    ty: Type,
    stretches: SmallVec<[(u64, u64); 4]>,
}

impl Set {
    /// Adds the values from `first` up to `last`, which may wrap round.
    fn add(&mut self, (first, last): (i64, i64)) {
        let (first, last) = (self.ty.unsigned(first), self.ty.unsigned(last));
        if first <= last {
            self.stretches.push((first, last));
        } else {
            self.stretches.extend([(0, last), (first, self.ty.unsigned(-1))]);
        }

        self.stretches.sort_unstable();
        self.stretches.dedup_by(|later, earlier| {
            let touches = later.0 <= earlier.1.saturating_add(1);
            if touches {
                earlier.1 = earlier.1.max(later.1);
            }
            touches
        });
    }

    /// Its first and last value, if it has all those between.
    fn as_range(&self) -> Option<(u64, u64)> {
        match self.stretches[..] {
            [only] => Some(only),
            [(0, last), (first, top)] if top == self.ty.unsigned(-1) => Some((first, last)),
            _ => None,
        }
    }

    fn hull(&self) -> (u64, u64) {
        (self.stretches[0].0, self.stretches[self.stretches.len() - 1].1)
    }

    /// A bit for each value, from the least, if a word has enough.
    fn as_bits(&self) -> Option<u64> {
        let (least, most) = self.hull();
        let values = self.stretches.iter().flat_map(|&(first, last)| first..=last);
        (most - least < 64).then(|| values.fold(0, |bits, value| bits | 1 << (value - least)))
    }
}

/// The value that `block` compares with a constant, and the range of it that leads to `target`.
fn test_of(func: &Func, block: Block, target: Block) -> Option<(Value, (i64, i64))> {
    let branch = func.terminator(block);
    let condition =
        (func[branch].op == Op::Branch(Likely::Unknown)).then(|| func.arg(branch, 0))?;
    let (Op::Compare(cond), &[x, y]) = (func[condition].op, func.args(condition)) else {
        return None;
    };
    let holds = func[block].succs.iter().position(|&succ| succ == target)? == 0;
    let (cond, tested, constant, holds) = match func.as_const(y) {
        Some(constant) => (cond, x, constant, holds),
        None => (cond.negated_and_swapped(), y, func.as_const(x)?, !holds),
    };
    let ty = func[tested].ty;
    if !ty.is_integer() || ty == Type::Ptr {
        return None;
    }

    let least = if matches!(cond, Cond::Lt | Cond::Le) { ty.wrap(1 << (ty.bits() - 1)) } else { 0 };
    let (first, end) = match cond {
        Cond::Eq => (constant, constant.wrapping_add(1)),
        Cond::Ne => (constant.wrapping_add(1), constant),
        Cond::Lt | Cond::LtU => (least, constant),
        Cond::Le | Cond::LeU => (least, constant.wrapping_add(1)),
    };
    // The range would be empty or whole.
    if ty.wrap(first) == ty.wrap(end) {
        return None;
    }

    let (first, end) = if holds { (first, end) } else { (end, first) };
    let (tested, added) = match (func[tested].op, func.args(tested)) {
        (Op::Add, &[x, y]) if let Some(added) = func.as_const(y) => (x, added),
        _ => (tested, 0),
    };
    Some((tested, (first.wrapping_sub(added), end.wrapping_sub(added).wrapping_sub(1))))
}

fn other_successor(func: &Func, block: Block, target: Block) -> Block {
    func[block].succs[usize::from(func[block].succs[0] == target)]
}

/// Whether a block has one way in, and could run even where an earlier test leads past it.
fn only_tests(func: &Func, block: Block) -> bool {
    let insts = &func[block].insts;
    let is_harmless = |&value: &Value| {
        let inst = &func[value];
        inst.op.is_speculable() && inst.ty.is_integer() && inst.ty != Type::Ptr
    };
    func[block].preds.len() == 1
        && func[block].succs.len() == 2
        && insts.len() <= MAX_SPECULATED + 1
        && insts[..insts.len() - 1].iter().all(is_harmless)
}

/// Merges as many tests from `head` on as it can, and says whether there were any.
fn merge(func: &mut Func, head: Block, target: Block) -> bool {
    let mut next = other_successor(func, head, target);
    if !(2..=MAX_EDGES).contains(&func[target].preds.len()) || !only_tests(func, next) {
        return false;
    }
    let Some((value, range)) = test_of(func, head, target) else { return false };
    let mut set = Set { ty: func[value].ty, stretches: SmallVec::new() };
    set.add(range);

    let (mut chain, mut best): (SmallVec<[Block; MAX_CHAIN]>, _) = (smallvec![head], None);
    while chain.len() < MAX_CHAIN
        && next != head
        && only_tests(func, next)
        && let Some((_, range)) = test_of(func, next, target).filter(|test| test.0 == value)
        && clean::phis_agree(func, target, head, next)
    {
        set.add(range);
        chain.push(next);
        next = other_successor(func, next, target);
        let has_bits = chain.len() >= MIN_CHAIN_FOR_BITS && set.as_bits().is_some();
        if set.as_range().is_some() || has_bits && func[next].preds.len() < MAX_EDGES {
            best = Some((chain.len(), set.clone()));
        }
    }

    let Some((length, set)) = best else { return false };
    replace(func, &chain[..length], target, value, &set);
    true
}

/// Lets the blocks of `chain` run into the last, which then makes the whole test.
fn replace(func: &mut Func, chain: &[Block], target: Block, value: Value, set: &Set) {
    let (last, pos) = (chain[chain.len() - 1], func[func.terminator(chain[0])].pos);
    let otherwise = other_successor(func, last, target);
    chain.windows(2).for_each(|pair| func.keep_only_edge(pair[0], pair[1]));

    let (first, end) = set.as_range().unwrap_or(set.hull());
    let mut out = Vec::new();
    let mut emitter = Emitter { func, out: &mut out, pos };
    let [shift, span] = [first.wrapping_neg(), end.wrapping_sub(first)]
        .map(|number| emitter.emit(Op::Const(set.ty.wrap(number as i64)), set.ty, &[]));
    let offset = if first == 0 { value } else { emitter.emit(Op::Add, set.ty, &[value, shift]) };
    emitter.emit(Op::Compare(Cond::LeU), Type::BOOL, &[offset, span]);
    branch_on_last(func, last, &mut out, [target, otherwise]);

    let Some(bits) = set.as_bits().filter(|_| set.as_range().is_none()) else { return };
    let within = func.split_edge(last, target);
    clean::add_pred_like(func, otherwise, within, last);
    let mut emitter = Emitter { func, out: &mut out, pos };
    let [bits, zero] = [bits as i64, 0].map(|word| emitter.emit(Op::Const(word), Type::I64, &[]));
    let shifted = emitter.emit(Op::ShrU, Type::I64, &[bits, offset]);
    let bit = emitter.with_constant(Op::And, shifted, 1);
    emitter.emit(Op::Compare(Cond::Ne), Type::BOOL, &[bit, zero]);
    branch_on_last(func, within, &mut out, [target, otherwise]);
}

/// Moves `insts` to the end of `block`, which then branches on the last of them.
fn branch_on_last(func: &mut Func, block: Block, insts: &mut Vec<Value>, succs: [Block; 2]) {
    let (branch, condition) = (func.terminator(block), insts[insts.len() - 1]);
    func.redefine(branch, Op::Branch(Likely::Unknown), &[condition]);
    func[branch].pos = func[condition].pos;
    func[block].succs = succs[..].into();
    func[block].insts.pop();
    func[block].insts.append(insts);
    func[block].insts.push(branch);
}
