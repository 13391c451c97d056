//! Turns a branch whose arms only compute a value or two into `Select`.
//!
//! A branch stays if it is known to go one way, or if the value feeds the address of a load, which
//! would then have to wait for the condition instead of being predicted. An address in a later trip
//! round a loop counts only for a test of equality, which mostly goes one way, or of a call's
//! result; that of a binary search on numbers does not. Nor does any address count if the test
//! orders two elements of one array, as a heap's does: no prediction is better than a guess there.

use tuco_base::BitSet;
use tuco_ssa::{Block, Cond, Func, Likely, Op, Type, Value};

use crate::edit::Emitter;
use crate::{Optimizer, Options, Work, clean};

const MAX_SELECTS: usize = 2;
/// Other edges may lead to the join too, as that of `a` does in `if a && b`.
const MAX_WAYS_IN: usize = 4;
/// The instructions of both arms together.
const MAX_SPECULATED: usize = 3;

#[derive(Default)]
pub(crate) struct Scratch {
    feeds_address: BitSet,
    /// The same, looking through phis as well.
    feeds_later_address: BitSet,
    work: Vec<Value>,
}

/// A branch at the end of `head` whose two ways meet at `join`.
struct Diamond {
    head: Block,
    /// The predecessors of `join` when the condition is true and false. One may be `head`.
    arms: [Block; 2],
    join: Block,
}

pub(crate) fn run(func: &mut Func, optimizer: &mut Optimizer, _: &Options) -> Work {
    let scratch = &mut optimizer.select;
    let (mut surveyed, mut changed) = (false, false);
    for head in func.blocks.ids() {
        let Some(diamond) =
            Diamond::starting_at(func, head).filter(|diamond| diamond.is_cheap(func))
        else {
            continue;
        };
        if !std::mem::replace(&mut surveyed, true) {
            scratch.find_address_inputs(func);
        }
        let condition = func.arg(func.terminator(head), 0);
        let feeds = if is_lopsided(func, condition) || awaits_call(func, condition) {
            &scratch.feeds_later_address
        } else {
            &scratch.feeds_address
        };
        if orders_elements(func, condition)
            || diamond.choices(func).all(|phi| !feeds.contains(phi.index()))
        {
            diamond.flatten(func);
            changed = true;
        }
    }
    (Work::CLEAN | Work::SIMPLIFY | Work::SELECTS).when(changed)
}

/// Turns `c ? sum + x : sum` into `sum + (c ? x : 0)`, so that a loop's next trip waits only for
/// the addition.
pub(crate) fn shorten_sums(func: &mut Func, _: &mut Optimizer, _: &Options) -> Work {
    let mut changed = false;
    for block in func.blocks.ids() {
        if !func[block].insts.iter().any(|&value| conditional_sum(func, value).is_some()) {
            continue;
        }
        let mut out = Vec::new();
        for value in std::mem::take(&mut func[block].insts) {
            if let Some((sum, term)) = conditional_sum(func, value) {
                let (ty, condition) = (func[value].ty, func.arg(value, 0));
                let mut emitter = Emitter { pos: func[value].pos, func, out: &mut out };
                let zero = emitter.emit(Op::Const(0), ty, &[]);
                let term = emitter.emit(Op::Select, ty, &[condition, term, zero]);
                func.redefine(value, Op::Add, &[sum, term]);
            }
            out.push(value);
        }
        (func[block].insts, changed) = (out, true);
    }
    Work::DEAD_CODE.when(changed)
}

/// The running total that a `Select` adds to if its condition holds, and what it adds. The total is
/// a phi, or in a repeated body what earlier copies have made of one.
fn conditional_sum(func: &Func, value: Value) -> Option<(Value, Value)> {
    const MAX_COPIES: usize = 4;
    let (Op::Select, &[_, more, sum]) = (func[value].op, func.args(value)) else { return None };
    let (Op::Add, &[x, y]) = (func[more].op, func.args(more)) else { return None };
    let term = if x == sum { y } else { Some(x).filter(|_| y == sum)? };

    let earlier = |&total: &Value| match func[total].op {
        Op::Add => Some(func.arg(total, 0)),
        Op::Select => Some(func.arg(total, 2)),
        _ => None,
    };
    let chain = |last: Value| std::iter::successors(Some(last), earlier).take(MAX_COPIES);
    let phi = chain(sum).find(|&total| func[total].op == Op::Phi)?;
    let goes_back = func.args(phi).iter().any(|&next| chain(next).any(|total| total == value));
    (goes_back && func[term].ty == func[value].ty).then_some((sum, term))
}

/// Whether a condition is likely to go one way most of the time: a test of equality, unless of the
/// lowest bit.
fn is_lopsided(func: &Func, condition: Value) -> bool {
    let is_bit =
        |value: Value| func[value].op == Op::And && func.as_const(func.arg(value, 1)) == Some(1);
    let is_merged_bit =
        |value: Value| func[value].op == Op::Phi && func.args(value).iter().any(|&arg| is_bit(arg));
    matches!(func[condition].op, Op::Compare(Cond::Eq | Cond::Ne))
        && !func.args(condition).iter().any(|&arg| is_bit(arg) || is_merged_bit(arg))
}

/// Whether a condition is, or tests, what a call returned. Waiting for that costs more than a wrong
/// guess.
fn awaits_call(func: &Func, condition: Value) -> bool {
    let is_returned = |&value: &Value| {
        matches!(func[value].op, Op::Result(_))
            && matches!(func[func.arg(value, 0)].op, Op::Call(_))
    };
    is_returned(&condition) || func.args(condition).iter().any(is_returned)
}

fn orders_elements(func: &Func, condition: Value) -> bool {
    let array_of = |value: Value| {
        let address = matches!(func[value].op, Op::Load { .. }).then(|| func.arg(value, 0))?;
        (func[address].op == Op::AddPtr).then(|| func.arg(address, 0))
    };
    match (func[condition].op, func.args(condition)) {
        (Op::Compare(cond), &[x, y]) if !matches!(cond, Cond::Eq | Cond::Ne) => {
            array_of(x).is_some() && array_of(x) == array_of(y)
        }
        _ => false,
    }
}

impl Diamond {
    fn starting_at(func: &Func, head: Block) -> Option<Diamond> {
        let [yes, no] = func[head].succs[..] else { return None };
        let [(yes, join), (no, other)] =
            [yes, no].map(|succ| match (&func[succ].preds[..], &func[succ].succs[..]) {
                ([_], &[join]) => (succ, join),
                _ => (head, succ),
            });
        let is_diamond =
            join == other && yes != no && join != head && func[join].preds.len() <= MAX_WAYS_IN;
        (is_diamond && func[func.terminator(head)].op == Op::Branch(Likely::Unknown))
            .then_some(Diamond { head, arms: [yes, no], join })
    }

    /// The phis to which the two ways bring different values.
    fn choices<'a>(&self, func: &'a Func) -> impl Iterator<Item = Value> + use<'a> {
        let [yes, no] = self.arms.map(|arm| func.pred_index(self.join, arm));
        func.phis(self.join)
            .iter()
            .copied()
            .filter(move |&phi| func.arg(phi, yes) != func.arg(phi, no))
    }

    fn speculated<'a>(&self, func: &'a Func) -> impl Iterator<Item = Value> + use<'a> {
        let head = self.head;
        let insts =
            self.arms.into_iter().filter(move |&arm| arm != head).flat_map(|arm| &func[arm].insts);
        insts.copied().filter(|&value| !matches!(func[value].op, Op::Jump | Op::AssumeLength))
    }

    fn is_cheap(&self, func: &Func) -> bool {
        let is_harmless = |value: Value| {
            let inst = &func[value];
            inst.op.is_speculable()
                && !inst.ty.is_float()
                && (inst.ty != Type::Ptr || inst.op.is_constant())
        };
        (1..=MAX_SELECTS).contains(&self.choices(func).count())
            && self.choices(func).all(|phi| !func[phi].ty.is_float())
            && !self.decides_a_branch(func)
            && self.speculated(func).all(is_harmless)
            && self.speculated(func).filter(|&value| !func[value].op.is_constant()).count()
                <= MAX_SPECULATED
    }

    /// Whether a way brings a constant that the join branches on, as in `cmp.Compare(a, b) < 0`.
    /// `thread` does better.
    fn decides_a_branch(&self, func: &Func) -> bool {
        let branch = func.terminator(self.join);
        let Some(&condition) =
            func.args(branch).first().filter(|_| matches!(func[branch].op, Op::Branch(_)))
        else {
            return false;
        };
        let tested = match (func[condition].op, func.args(condition)) {
            (Op::Compare(_), &[x, y] | &[y, x]) if func.as_const(y).is_some() => x,
            _ => condition,
        };
        self.choices(func).any(|phi| phi == tested)
            && func.args(tested).iter().all(|&arg| func.as_const(arg).is_some())
    }

    fn flatten(&self, func: &mut Func) {
        let Diamond { head, arms, join } = *self;
        let mut moved: smallvec::SmallVec<[Value; 8]> = self.speculated(func).collect();
        let branch = func.terminator(head);
        let [yes, no] = arms.map(|arm| func.pred_index(join, arm));
        for phi in func.phis(join).to_vec() {
            let mut args: smallvec::SmallVec<[Value; 4]> = func.args(phi).into();
            if args[yes] != args[no] {
                let operands = [func.arg(branch, 0), args[yes], args[no]];
                args[yes] = func.add_inst(Op::Select, func[phi].ty, &operands, func[branch].pos);
                moved.push(args[yes]);
            }
            args.remove(no);
            func.redefine(phi, Op::Phi, &args);
        }
        func[join].preds[yes] = head;
        func[join].preds.remove(no);
        arms.into_iter().filter(|&arm| arm != head).for_each(|arm| clean::remove_block(func, arm));
        func.redefine(branch, Op::Jump, &[]);
        func.move_to_end(head, &moved);
        func[head].succs.clear();
        func[head].succs.push(join);
    }
}

impl Scratch {
    fn find_address_inputs(&mut self, func: &Func) {
        use Op::*;
        self.feeds_address.clear();
        for &value in func.blocks.values().iter().flat_map(|block| &block.insts) {
            match func[value].op {
                Load { .. } | AtomicLoad => self.work.push(func.arg(value, 0)),
                Move(_) => self.work.push(func.arg(value, 1)),
                _ => {}
            }
        }
        while let Some(value) = self.work.pop() {
            let passes_on = matches!(func[value].op, AddPtr | Add | Sub | Mul | Shl | Shr | ShrU)
                || matches!(func[value].op, SignExtend | ZeroExtend | PtrCast);
            if self.feeds_address.insert(value.index()) && passes_on {
                self.work.extend(func.args(value));
            }
        }
        self.feeds_later_address.clear();
        self.work.extend(self.feeds_address.iter().map(Value::new));
        while let Some(value) = self.work.pop() {
            if self.feeds_later_address.insert(value.index())
                && matches!(func[value].op, Phi | AddPtr | Add | Sub)
            {
                self.work.extend(func.args(value));
            }
        }
    }
}
