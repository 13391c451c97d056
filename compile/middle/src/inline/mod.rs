//! Decides what may be inlined. The simplifier does the inlining.
//!
//! The budgets are gc's, and no construct costs more than it does there, because real code is tuned
//! to what gc inlines.

mod copy;
mod estimate;
mod extent;

use std::fmt;

use rustc_hash::FxHashMap;
use tuco_ir::{Body, FuncId, FuncKey, Pragmas, ProcId};
use tuco_types::{ObjectId, ObjectKind, Types};

pub(crate) use self::copy::{Copied, copy_out, copy_proc};
pub(crate) use self::estimate::Estimate;
pub(crate) use self::extent::{WARM_SIZE, measure, measure_for_profile};
use crate::source::Origin;
use crate::{Middle, Options, components, describe};

pub(crate) const BUDGET: u32 = 80;
pub(crate) const CLOSURE_BUDGET: u32 = 2 * BUDGET;
/// Inlining the only call of a closure moves its code and copies nothing.
pub(crate) const CALLED_ONCE_BUDGET: u32 = 10 * BUDGET;
/// A caller that costs more than `BIG_CALLER` takes in only the smallest callees.
pub(crate) const BIG_CALLER_BUDGET: u32 = 20;
const BIG_CALLER: u32 = 5000;
/// Without a profile, no call is worth inlining a function of more nodes than this.
const MAX_SIZE: u32 = 2 * BUDGET;
/// What a call that stays a call costs.
const CALL: u32 = 57;

/// The directives that need a function to keep its own frame.
const FRAME_PRAGMAS: [(Pragmas, &str); 6] = [
    (Pragmas::NOINLINE, "marked go:noinline"),
    (Pragmas::SYSTEMSTACK, "marked go:systemstack"),
    (Pragmas::CGO_UNSAFE_ARGS, "marked go:cgo_unsafe_args"),
    (Pragmas::UINTPTRESCAPES, "marked as having an escaping uintptr argument"),
    (Pragmas::UINTPTRKEEPALIVE, "marked as having a keep-alive uintptr argument"),
    (Pragmas::YESWRITEBARRIERREC, "marked go:yeswritebarrierrec"),
];

/// Why a function is not inlined.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Obstacle {
    NoBody,
    Forbidden(&'static str),
    /// It costs at least this much.
    TooCostly(u32),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoBody => f.write_str("no function body"),
            Self::Forbidden(reason) => f.write_str(reason),
            Self::TooCostly(cost) => {
                write!(f, "function too complex: cost {cost} exceeds budget {BUDGET}")
            }
        }
    }
}

/// What a call of `func` costs whatever its body is.
pub(crate) fn fixed_charge(types: &Types, func: ObjectId) -> Option<u32> {
    let (object, name) = (types.object(func), types.object_name(func));
    let receiver = match object.kind {
        ObjectKind::Method { receiver, .. } => types.object_name(receiver),
        _ => "",
    };
    let moves_integer =
        name.ends_with("Uint16") || name.ends_with("Uint32") || name.ends_with("Uint64");
    match (types.package_path(object.package?), receiver, name) {
        ("internal/abi", "", "NoEscape") => Some(0),
        // These become one load or store.
        ("encoding/binary", "littleEndian" | "bigEndian", _) | ("internal/byteorder", "", _)
            if moves_integer =>
        {
            Some(0)
        }
        _ => None,
    }
}

/// Whether it is one of `reflect`'s ways to find a method. The linker learns of those by their calls.
fn is_method_lookup(types: &Types, func: ObjectId) -> bool {
    matches!(types.object_name(func), "Method" | "MethodByName")
        && types.object(func).package.is_some_and(|home| types.package_path(home) == "reflect")
}

/// Looks for an obstacle outside the body.
pub(crate) fn check_declaration(
    middle: &Middle<'_>,
    func: FuncId,
    options: Options,
) -> Result<(), Obstacle> {
    let pragmas = middle.facts(func).pragmas;
    let reason = match middle.program.funcs.key(func) {
        _ if !options.inline => Some("inlining is disabled"),
        FuncKey::Init(_) | FuncKey::InitVariables => Some("it initializes the package"),
        &FuncKey::Declared(object, _) if is_method_lookup(middle.program.types, object) => {
            Some("it looks up a method")
        }
        _ if options.race.is_some()
            && !options.runtime_package
            && pragmas.intersects(Pragmas::NORACE | Pragmas::NOCHECKPTR) =>
        {
            Some("marked go:norace or go:nocheckptr, under -race")
        }
        _ => FRAME_PRAGMAS
            .iter()
            .find(|&&(pragma, _)| pragmas.contains(pragma))
            .map(|&(_, reason)| reason),
    };
    reason.map_or(Ok(()), |reason| Err(Obstacle::Forbidden(reason)))
}

/// Whether the runtime asks for a function to be inlined, whatever it costs.
fn is_demanded(body: &Body) -> bool {
    body.root().pragmas.contains(Pragmas::INLINE)
}

/// Rules out a function that is far over the budget as it was written.
pub(crate) fn check_size(middle: &Middle<'_>, func: FuncId, body: &Body) -> Result<(), Obstacle> {
    let most = extent::size_limit(middle, func);
    let limit = if middle.options.remark_level > 1 { u32::MAX } else { most };
    match Estimate::without_calls(middle, body, ProcId::ROOT, limit).own {
        cost if cost > most && !is_demanded(body) => Err(Obstacle::TooCostly(cost)),
        _ => Ok(()),
    }
}

/// Measures a function that may turn out to be within the budget.
pub(crate) fn estimate_function(middle: &Middle<'_>, body: &Body) -> Result<Estimate, Obstacle> {
    let measures_all = middle.options.remark_level > 1 || is_demanded(body);
    let limit = if measures_all { u32::MAX } else { BUDGET };
    let mut estimate = Estimate::of(middle, body, ProcId::ROOT, limit);
    if is_demanded(body) {
        estimate.own = BUDGET;
        estimate.callees.clear();
    }
    if body.root().kind.is_wrapper() {
        estimate.own = if estimate.callees.is_empty() { estimate.own.min(CALL) } else { 0 };
    }
    match estimate.obstacle {
        Some(reason) => Err(Obstacle::Forbidden(reason)),
        None if estimate.own > BUDGET => Err(Obstacle::TooCostly(estimate.own)),
        None => Ok(estimate),
    }
}

/// The cost of a closure, if it is within the largest budget.
pub(crate) fn closure_cost(middle: &Middle<'_>, body: &Body, proc: ProcId) -> Option<u32> {
    let estimate = Estimate::of(middle, body, proc, CALLED_ONCE_BUDGET);
    let possible = estimate.obstacle.is_none()
        && !FRAME_PRAGMAS.iter().any(|&(p, _)| body[proc].pragmas.contains(p));
    let charge = |callee| middle.inline_cost(callee).unwrap_or(CALL);
    possible
        .then(|| estimate.total(charge, CLOSURE_BUDGET))
        .filter(|&cost| cost <= CALLED_ONCE_BUDGET)
}

pub(crate) fn is_big_caller(middle: &Middle<'_>, body: &Body, proc: ProcId) -> bool {
    let nodes = body.exprs.len() + body.stmts.len();
    2 * nodes + body.locals.len() > BIG_CALLER as usize
        && Estimate::without_calls(middle, body, proc, BIG_CALLER).own > BIG_CALLER
}

pub(crate) fn remark_on_cost(middle: &Middle<'_>, func: FuncId, body: &Body, options: Options) {
    if options.remark_level == 0
        || !options.inline
        || !describe::is_declared_here(&middle.program, func)
    {
        return;
    }
    let name = describe::func(&middle.program, func);
    for proc in body.live_procs().into_iter().filter(|&proc| !body[proc].kind.is_wrapper()) {
        let name = format!("{name}{}", middle.program.types.names.text(body[proc].suffix));
        let cost = match proc {
            ProcId::ROOT => middle.inline_cost(func),
            _ => closure_cost(middle, body, proc).ok_or(Obstacle::Forbidden("closure too complex")),
        };
        let message = match (cost, options.remark_level) {
            (Ok(_), 1) => format!("can inline {name}"),
            (Ok(cost), _) => format!("can inline {name} with cost {cost}"),
            (Err(_), 1) => continue,
            (Err(obstacle), _) => format!("cannot inline {name}: {obstacle}"),
        };
        middle.remark(body, body[proc].pos, message);
    }
}

impl Middle<'_> {
    /// What inlining a function costs, with whatever it would inline in turn.
    pub(crate) fn inline_cost(&self, func: FuncId) -> Result<u32, Obstacle> {
        self.settled_cost(func).unwrap_or_else(|| {
            let _guard = self.costing.lock();
            self.settle_costs(func);
            self.settled_cost(func).expect("the cost was just settled")
        })
    }

    /// The cost, if it needs no look at callees.
    fn settled_cost(&self, func: FuncId) -> Option<Result<u32, Obstacle>> {
        if let Some(&cost) = self.slot(func).cost.get() {
            return Some(cost);
        }
        let cost = match self.facts(func).origin {
            Origin::Imported(_) => self.summary(func).inline_cost.ok_or(Obstacle::NoBody),
            Origin::Generic(_) => Err(Obstacle::NoBody),
            Origin::Own | Origin::Shared => match &self.source(func).estimate {
                Ok(estimate) if estimate.callees.is_empty() => Ok(estimate.own),
                Ok(_) => return None,
                &Err(obstacle) => Err(obstacle),
            },
        };
        Some(*self.slot(func).cost.get_or_init(|| cost))
    }

    /// Settles the cost of `root` and of all that it depends on.
    ///
    /// A call on a cycle is charged as a real call. An importer sees only the shared functions of a
    /// cycle, with the others' costs as given, so those others are settled first and the shared
    /// ones are then treated as it would.
    fn settle_costs(&self, root: FuncId) {
        for component in self.unsettled_components(&[root], |_| true) {
            let (shared, own): (Vec<_>, Vec<_>) =
                component.iter().partition(|&&func| self.program.is_shared(func));
            self.settle_together(&own);
            for cycle in self.unsettled_components(&shared, |func| self.program.is_shared(func)) {
                self.settle_together(&cycle);
            }
        }
    }

    fn unsettled_components(
        &self,
        roots: &[FuncId],
        follow: impl Fn(FuncId) -> bool,
    ) -> Vec<Vec<FuncId>> {
        let mut funcs: Vec<FuncId> =
            roots.iter().copied().filter(|&func| self.settled_cost(func).is_none()).collect();
        let mut numbers: FxHashMap<FuncId, usize> = funcs.iter().copied().zip(0..).collect();
        let mut edges = Vec::new();
        while let Some(&func) = funcs.get(edges.len()) {
            let callees = self.source(func).estimate.iter().flat_map(|estimate| &estimate.callees);
            let unsettled =
                callees.filter(|&&callee| follow(callee) && self.settled_cost(callee).is_none());
            let number = |&callee: &FuncId| {
                *numbers.entry(callee).or_insert_with(|| {
                    funcs.push(callee);
                    funcs.len() - 1
                })
            };
            edges.push(unsettled.map(number).collect());
        }
        let components = components::bottom_up(&edges).into_iter();
        components
            .map(|component| component.into_iter().map(|number| funcs[number]).collect())
            .collect()
    }

    fn settle_together(&self, funcs: &[FuncId]) {
        let cost_of = |&func: &FuncId| {
            let estimate = self.source(func).estimate.as_ref().map_err(|&obstacle| obstacle)?;
            let charge = |callee| self.settled_cost(callee).and_then(Result::ok).unwrap_or(CALL);
            let cost = estimate.total(charge, BUDGET);
            if cost <= BUDGET { Ok(cost) } else { Err(Obstacle::TooCostly(cost)) }
        };
        let costs: Vec<_> = funcs.iter().map(cost_of).collect();
        funcs.iter().zip(costs).for_each(|(&func, cost)| _ = self.slot(func).cost.set(cost));
    }
}
