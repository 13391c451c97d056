//! Finds the *steady* values of a loop, which change by a constant stride on each trip, and the
//! checks that guards can do ahead of time because they look only at such values.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tuco_ssa::{Bounds, Cond, Func, Op, Type, Value};

use super::SimpleLoop;

const MAX_STRIDE: i64 = 1 << 24;
/// Each pair of a load that leaves the loop and a store costs a guard.
const MAX_PAIRS: usize = 16;

/// What a check demands.
#[derive(Clone, Copy)]
pub(super) enum Demand {
    NotZero(Value),
    Holds(Cond, Value, Value),
}

pub(super) struct Survey {
    /// For each value of the loop, its stride if it is steady.
    strides: FxHashMap<Value, Option<i64>>,
    /// The header's branch and the checks that guards can do.
    pub demands: FxHashMap<Value, Demand>,
    /// The loads that give the same value on each trip, unless one of `stores` gets in the way.
    pub steady_loads: SmallVec<[Value; 8]>,
    pub stores: SmallVec<[Value; 8]>,
    /// Whether some check has to stay.
    pub keeps_checks: bool,
}

/// How long a comparison that holds on the first trip goes on holding: for `room / speed` more.
pub(super) enum Room {
    /// `high - low - gap`.
    Between { low: Value, high: Value, gap: i64 },
    /// Until a rising value would wrap.
    Above(Value),
    /// Until a falling one would.
    Below(Value),
}

impl Survey {
    /// `None` unless the number of trips is known on entry.
    pub fn of(func: &Func, simple: &SimpleLoop) -> Option<Survey> {
        let hopeful = Self::assuming(func, simple, true);
        let moves_steadily = |&store: &Value| {
            matches!(func[store].op, Op::Store { .. })
                && hopeful.stride(func.arg(store, 0)).is_some_and(|s| s != 0)
        };
        let is_sound = hopeful.steady_loads.is_empty()
            || hopeful.stores.iter().all(moves_steadily)
                && hopeful.steady_loads.len() * hopeful.stores.len() <= MAX_PAIRS;
        let survey = if is_sound { hopeful } else { Self::assuming(func, simple, false) };
        let (cond, x, y) = simple.test;
        let is_counted = matches!(survey.room(cond, x, y), Some((Room::Between { .. }, _)));
        (is_counted && survey.demands.contains_key(&func.terminator(simple.header)))
            .then_some(survey)
    }

    fn assuming(func: &Func, simple: &SimpleLoop, loads_are_steady: bool) -> Survey {
        let (strides, demands, steady_loads, stores) = Default::default();
        let mut survey = Survey { strides, demands, steady_loads, stores, keeps_checks: false };
        for &phi in &simple.phis {
            let step = simple.step(func, phi).filter(|_| func[phi].ty == Type::I64);
            survey.strides.insert(phi, step.filter(|&step| step != 0).and_then(bounded));
        }
        for &value in &simple.trip {
            let op = func[value].op;
            let stride = survey.find_stride(func, value, loads_are_steady);
            survey.strides.insert(value, stride);
            if op.is_check() || op.is_terminator() {
                match survey.demand(func, simple, value) {
                    Some(demand) => _ = survey.demands.insert(value, demand),
                    None => survey.keeps_checks = true,
                }
            } else if op.writes_memory() {
                survey.stores.push(value);
            } else if matches!(op, Op::Load { .. }) && stride.is_some() {
                survey.steady_loads.push(value);
            }
        }
        survey
    }

    /// What comes from outside the loop has a stride of zero.
    pub fn stride(&self, value: Value) -> Option<i64> {
        self.strides.get(&value).copied().unwrap_or(Some(0))
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        self.stride(value) == Some(0)
    }

    fn find_stride(&self, func: &Func, value: Value, loads_are_steady: bool) -> Option<i64> {
        let (op, args) = (func[value].op, func.args(value));
        if args.iter().all(|&arg| self.is_invariant(arg)) {
            // Past a check that stays, an operation may owe its safety to that check, so the guards
            // cannot do it.
            let may_be_early = op.is_pure() || loads_are_steady && matches!(op, Op::Load { .. });
            return (op.is_speculable()
                || matches!(op, Op::AddPtr)
                || may_be_early && !self.keeps_checks)
                .then_some(0);
        }
        let &[x, y] = args else { return None };
        let (x, constant, y) = (self.stride(x)?, func.as_const(y), self.stride(y)?);
        bounded(match (op, func[value].ty) {
            (Op::Add, Type::I64) | (Op::AddPtr, _) => x + y,
            (Op::Sub, Type::I64) => x - y,
            (Op::Mul, Type::I64) => x * bounded(constant?)?,
            (Op::Shl, Type::I64) => x << constant.filter(|count| (0..24).contains(count))?,
            _ => return None,
        })
    }

    fn demand(&self, func: &Func, simple: &SimpleLoop, check: Value) -> Option<Demand> {
        let (cond, x, y) = match (func[check].op, func.args(check)) {
            (Op::Branch(_), _) => simple.test,
            (Op::BoundsCheck { kind: Bounds::Index, .. }, &[x, y]) => (Cond::LtU, x, y),
            (Op::BoundsCheck { .. }, &[x, y]) => (Cond::LeU, x, y),
            (_, &[x]) if self.is_invariant(x) => return Some(Demand::NotZero(x)),
            (Op::Check(_), &[x]) if let Op::Compare(cond) = func[x].op => {
                (cond, func.arg(x, 0), func.arg(x, 1))
            }
            _ => return None,
        };
        let is_fixed = self.is_invariant(x) && self.is_invariant(y);
        let is_known = is_fixed
            || [x, y].map(|arg| func[arg].ty) == [Type::I64; 2] && self.room(cond, x, y).is_some();
        is_known.then_some(Demand::Holds(cond, x, y))
    }

    /// The room of a comparison of moving values, and the speed at which it is used up.
    pub fn room(&self, cond: Cond, x: Value, y: Value) -> Option<(Room, i64)> {
        let (sx, sy) = (self.stride(x)?, self.stride(y)?);
        let gap = i64::from(!matches!(cond, Cond::Le | Cond::LeU));
        Some(match cond {
            Cond::Eq => return None,
            _ if sx == 0 && sy == 0 => return None,
            _ if sx >= 0 && sy <= 0 => (Room::Between { low: x, high: y, gap }, sx - sy),
            Cond::Ne if sx <= 0 && sy >= 0 => (Room::Between { low: y, high: x, gap }, sy - sx),
            Cond::LtU | Cond::LeU if sy > 0 && (sx == 0 || sx == sy) => (Room::Above(y), sy),
            Cond::LtU | Cond::LeU if sx < 0 && (sy == 0 || sx == sy) => (Room::Below(x), -sx),
            _ => return None,
        })
    }
}

fn bounded(stride: i64) -> Option<i64> {
    (-MAX_STRIDE..=MAX_STRIDE).contains(&stride).then_some(stride)
}
