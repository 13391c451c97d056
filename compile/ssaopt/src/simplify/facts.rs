//! What is known about integers and pointers at one point of the dominator walk: a range for each
//! value, and relations between pairs of them. What is learnt in a block is undone when the walk
//! leaves its subtree.
//!
//! Relations speak of mathematical integers, read as signed. An addition counts as one only where
//! ranges show that it cannot wrap.

use tuco_base::IdVec;
use tuco_ssa::{Cond, Func, Op, Type, Value};

use super::range::{Range, wide};

/// How many relations one question may look at.
const FUEL: u32 = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// `from <= to + slack`.
    AtMost { slack: i64 },
    /// The comparison holds, and implies nothing about the signed order.
    Holds(Cond),
}

#[derive(Clone, Copy)]
struct Relation {
    from: Value,
    to: Value,
    kind: Kind,
    /// The relation before it with the same `from`.
    previous: Option<u32>,
}

#[derive(Clone, Copy)]
struct Known {
    range: Range,
    last_relation: Option<u32>,
}

const UNKNOWN: Known = Known { range: Range::ANY, last_relation: None };

#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    narrowed: usize,
    relations: usize,
}

#[derive(Default)]
pub(super) struct Facts {
    known: IdVec<Value, Known>,
    /// The ranges that values had before they were narrowed.
    narrowed: Vec<(Value, Range)>,
    relations: Vec<Relation>,
}

impl Facts {
    pub fn reset(&mut self, func: &Func) {
        self.known.reset(func.insts.len(), UNKNOWN);
        self.narrowed.clear();
        self.relations.clear();
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { narrowed: self.narrowed.len(), relations: self.relations.len() }
    }

    pub fn rewind(&mut self, to: Checkpoint) {
        for (value, range) in self.narrowed.drain(to.narrowed..).rev() {
            self.known[value].range = range;
        }
        for relation in self.relations.drain(to.relations..).rev() {
            self.known[relation.from].last_relation = relation.previous;
        }
    }

    /// Sets the range that `value` has wherever it can be used.
    #[inline]
    pub fn define(&mut self, value: Value, range: Range) {
        if value.index() >= self.known.len() {
            self.known.resize(value.index() + 16, UNKNOWN);
        }
        self.known[value].range = range;
    }

    /// The range of a value that is about to be defined.
    pub fn infer(&self, func: &Func, value: Value) -> Range {
        let range = Range::of(func, value, |arg| self.range(func, arg));
        if matches!(func[value].op, Op::Sub)
            && let &[x, y] = func.args(value)
            && self.stored(y).min >= 0
            && let least = -self.difference(func, y, x, i128::MIN)
            && least >= 0
        {
            let ty = func[value].ty;
            return range.meet(
                Range::wrapped(ty, least, wide(self.stored(x).max) - wide(self.stored(y).min)),
                ty,
            );
        }
        range
    }

    #[inline]
    pub fn stored(&self, value: Value) -> Range {
        self.known[value].range
    }

    /// The range of `value`, with what has been learnt about its operand since it was defined.
    #[inline]
    pub fn range(&self, func: &Func, value: Value) -> Range {
        let stored = self.stored(value);
        match func[value].op {
            Op::Add | Op::ZeroExtend | Op::SignExtend | Op::Truncate => {
                stored.meet(Range::of(func, value, |arg| self.stored(arg)), func[value].ty)
            }
            _ => stored,
        }
    }

    /// Learns that `value` is in `range`, and what that says of its operand.
    pub fn narrow(&mut self, func: &Func, mut value: Value, mut range: Range) {
        for _ in 0..3 {
            let (old, ty) = (self.stored(value), func[value].ty);
            range = old.meet(range, ty);
            if range == old {
                return;
            }
            self.narrowed.push((value, old));
            self.known[value].range = range;
            (value, range) = match (func[value].op, func.args(value)) {
                (Op::Add, &[x, y]) if func.as_const(y).is_some() => {
                    (x, range.minus(self.stored(y), ty))
                }
                (Op::ZeroExtend, &[x]) => (x, Range::wrapped(func[x].ty, range.umin, range.umax)),
                (Op::SignExtend, &[x]) => (x, Range::wrapped(func[x].ty, range.min, range.max)),
                _ => return,
            };
        }
    }

    /// Learns the value of a boolean.
    pub fn assume(&mut self, func: &Func, condition: Value, truth: bool) {
        self.narrow(func, condition, Range::exactly(Type::BOOL, truth.into()));
        match (func[condition].op, func.args(condition)) {
            (Op::Compare(_), &[x, _]) if func[x].ty.is_float() => {}
            (Op::Compare(cond), &[x, y]) if truth => self.learn(func, cond, x, y),
            (Op::Compare(cond), &[x, y]) => self.learn(func, cond.negated_and_swapped(), y, x),
            (op @ (Op::And | Op::Or), args) if truth == (matches!(op, Op::And)) => {
                for &arg in args.iter().filter(|&&arg| matches!(func[arg].op, Op::Compare(_))) {
                    self.assume(func, arg, truth);
                }
            }
            _ => {}
        }
    }

    /// Learns that a comparison holds.
    pub fn learn(&mut self, func: &Func, cond: Cond, x: Value, y: Value) {
        let (ty, a, b) = (func[x].ty, self.range(func, x), self.range(func, y));
        let strict = matches!(cond, Cond::Lt | Cond::LtU);
        let (gap, ugap) = (i64::from(strict), u64::from(strict));
        let (for_x, for_y) = match cond {
            Cond::Eq => (b, a),
            Cond::Ne => (
                b.constant().map_or(a, |c| a.without(c, ty)),
                a.constant().map_or(b, |c| b.without(c, ty)),
            ),
            Cond::Lt | Cond::Le => (
                Range { max: b.max.saturating_sub(gap), ..a },
                Range { min: a.min.saturating_add(gap), ..b },
            ),
            Cond::LtU | Cond::LeU => (
                Range { umax: b.umax.saturating_sub(ugap), ..a },
                Range { umin: a.umin.saturating_add(ugap), ..b },
            ),
        };
        self.narrow(func, x, for_x);
        self.narrow(func, y, for_y);
        if a.constant().is_some() || b.constant().is_some() {
            return;
        }
        match cond {
            Cond::Lt | Cond::Le => self.order(func, x, y, -gap),
            Cond::LtU | Cond::LeU if b.min >= 0 => self.order(func, x, y, -gap),
            Cond::Eq if ty != Type::Ptr => {
                self.order(func, x, y, 0);
                self.order(func, y, x, 0);
            }
            Cond::Ne if self.at_most(func, x, y, 0) => self.learn(func, Cond::Lt, x, y),
            Cond::Ne if self.at_most(func, y, x, 0) => self.learn(func, Cond::Lt, y, x),
            _ => self.relate(x, y, Kind::Holds(cond)),
        }
    }

    /// The value of a boolean, if it is known.
    pub fn truth(&self, func: &Func, condition: Value) -> Option<bool> {
        match (self.stored(condition).constant(), func[condition].op, func.args(condition)) {
            (Some(constant), ..) => Some(constant != 0),
            (None, Op::Compare(cond), &[x, y]) if !func[x].ty.is_float() => {
                self.decide(func, cond, x, y)
            }
            _ => None,
        }
    }

    pub fn decide(&self, func: &Func, cond: Cond, x: Value, y: Value) -> Option<bool> {
        // The commonest question needs no search.
        if matches!(cond, Cond::Eq | Cond::Ne)
            && func[y].op.is_constant()
            && self.is_unknown(func, x)
        {
            return None;
        }
        if self.proves(func, cond, x, y) {
            return Some(true);
        }
        self.proves(func, cond.negated_and_swapped(), y, x).then_some(false)
    }

    /// Whether `value` comes from elsewhere, and nothing has been learnt about it.
    fn is_unknown(&self, func: &Func, value: Value) -> bool {
        let known = &self.known[value];
        matches!(func[value].op, Op::Load { .. } | Op::Result(_) | Op::Param(_))
            && known.last_relation.is_none()
            && known.range == Range::full(func[value].ty)
    }

    pub fn proves(&self, func: &Func, cond: Cond, x: Value, y: Value) -> bool {
        let (a, b) = (self.range(func, x), self.range(func, y));
        let slack = -i64::from(matches!(cond, Cond::Lt | Cond::LtU));
        let noted = |cond| self.is_noted(cond, x, y);
        let noted_either_way = |cond| noted(cond) || self.is_noted(cond, y, x);
        match cond {
            Cond::Lt | Cond::Le => self.at_most(func, x, y, slack),
            Cond::LtU | Cond::LeU => {
                wide(a.umax) <= wide(b.umin) + wide(slack)
                    || (a.min >= 0 || x == y) && self.at_most(func, x, y, slack)
                    || noted(Cond::LtU)
                    || cond == Cond::LeU && noted(cond)
            }
            Cond::Eq => {
                self.at_most(func, x, y, 0) && self.at_most(func, y, x, 0) || noted_either_way(cond)
            }
            Cond::Ne => {
                a.is_disjoint(b)
                    || noted_either_way(cond)
                    || self.at_most(func, x, y, -1)
                    || self.at_most(func, y, x, -1)
            }
        }
    }

    fn relations_from(&self, value: Value) -> impl Iterator<Item = &Relation> {
        let get = |index: Option<u32>| index.map(|index| &self.relations[index as usize]);
        std::iter::successors(get(self.known[value].last_relation), move |relation| {
            get(relation.previous)
        })
    }

    fn is_noted(&self, cond: Cond, x: Value, y: Value) -> bool {
        self.relations_from(x)
            .take(FUEL as usize)
            .any(|known| known.to == y && known.kind == Kind::Holds(cond))
    }

    fn relate(&mut self, from: Value, to: Value, kind: Kind) {
        let previous = self.known[from].last_relation.replace(self.relations.len() as u32);
        self.relations.push(Relation { from, to, kind, previous });
    }

    /// Learns that `x <= y + slack`.
    pub fn order(&mut self, func: &Func, x: Value, y: Value, slack: i64) {
        let (base, offset) = self.base_and_offset(func, x);
        if let Ok(slack) = i64::try_from(wide(slack) - offset) {
            self.relate(base, y, Kind::AtMost { slack });
        }
    }

    /// An operand that differs from `value` by a known amount, and that amount.
    #[inline]
    fn exact_operand(&self, func: &Func, value: Value) -> Option<(Value, i128)> {
        let (x, offset) = match (func[value].op, func.args(value)) {
            (Op::Add, &[x, y]) => (x, wide(func.as_const(y)?)),
            (Op::SignExtend | Op::Truncate, &[x]) => (x, 0),
            (Op::ZeroExtend, &[x]) if self.stored(x).min >= 0 => (x, 0),
            _ => return None,
        };
        let (range, full) = (self.stored(x), Range::full(func[value].ty));
        (wide(range.min) + offset >= wide(full.min) && wide(range.max) + offset <= wide(full.max))
            .then_some((x, offset))
    }

    fn base_and_offset(&self, func: &Func, mut value: Value) -> (Value, i128) {
        let mut total = 0;
        for _ in 0..3 {
            let Some((operand, offset)) = self.exact_operand(func, value) else { break };
            (value, total) = (operand, total + offset);
        }
        (value, total)
    }

    fn at_most(&self, func: &Func, x: Value, y: Value, slack: i64) -> bool {
        self.difference(func, x, y, slack.into()) <= slack.into()
    }

    /// An upper bound on `x - y`. The search stops once it reaches `goal`.
    fn difference(&self, func: &Func, x: Value, y: Value, goal: i128) -> i128 {
        if x == y {
            return 0;
        }
        let (target, target_offset) = self.base_and_offset(func, y);
        let least = self.range(func, y).min.into();
        let mut search = Search {
            facts: self,
            func,
            target,
            target_offset,
            least,
            goal,
            best: i128::MAX,
            fuel: FUEL,
        };
        search.climb(x, 0, 0);
        search.best
    }
}

/// Looks upwards from `x` for bounds on `x - y`, where `y` is `target + target_offset` and at least
/// `least`.
struct Search<'a> {
    facts: &'a Facts,
    func: &'a Func,
    target: Value,
    target_offset: i128,
    least: i128,
    goal: i128,
    best: i128,
    fuel: u32,
}

impl Search<'_> {
    const MAX_DEPTH: u32 = 6;

    /// Goes on from knowing that `x <= value + slack`.
    fn climb(&mut self, value: Value, slack: i128, depth: u32) {
        let facts = self.facts;
        self.best = self.best.min(wide(facts.stored(value).max) + slack - self.least);
        if value == self.target {
            self.best = self.best.min(slack - self.target_offset);
            return;
        }
        if depth == Self::MAX_DEPTH || self.is_over() {
            return;
        }

        let [first, second] = self.defined_bounds(value);
        if let Some((above, more)) = first {
            self.step(above, slack + more, depth);
        }
        if let Some((above, more)) = second {
            self.step(above, slack + more, depth);
        }
        for relation in facts.relations_from(value) {
            match relation.kind {
                _ if self.is_over() => return,
                Kind::AtMost { slack: more } => self.step(relation.to, slack + wide(more), depth),
                Kind::Holds(_) => self.fuel -= 1,
            }
        }
    }

    fn step(&mut self, above: Value, slack: i128, depth: u32) {
        if !self.is_over() {
            self.fuel -= 1;
            self.climb(above, slack, depth + 1);
        }
    }

    fn is_over(&self) -> bool {
        self.best <= self.goal || self.fuel == 0
    }

    /// The operands that `value` cannot exceed by more than an amount, because of what it computes.
    fn defined_bounds(&self, value: Value) -> [Option<(Value, i128)>; 2] {
        let (func, range) = (self.func, |value| self.facts.stored(value));
        let if_natural = |bound: Value, slack| (range(bound).min >= 0).then_some((bound, slack));
        match (func[value].op, func.args(value)) {
            (Op::And, &[x, y]) => [if_natural(x, 0), if_natural(y, 0)],
            (Op::ShrU, &[x, y]) if range(y).umax < func[value].ty.bits().into() => {
                [if_natural(x, -i128::from(range(x).min > 0 && range(y).umin > 0)), None]
            }
            (Op::DivU, &[x, _]) => [if_natural(x, 0), None],
            (Op::RemU, &[x, y]) => [if_natural(x, 0), if_natural(y, -1)],
            (Op::Rem, &[_, y]) => [if_natural(y, -1), None],
            (Op::Sub, &[x, y]) if range(y).min >= 0 => [if_natural(x, -wide(range(y).min)), None],
            (Op::Select, &[test, x, y]) => {
                let is_minimum = matches!(func[test].op, Op::Compare(Cond::Lt | Cond::Le))
                    && func.args(test) == [x, y];
                [x, y].map(|bound| is_minimum.then_some((bound, 0)))
            }
            _ => [self.facts.exact_operand(func, value), None],
        }
    }
}
