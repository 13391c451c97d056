//! Describes functions that are too costly to inline everywhere, for the calls where it would pay:
//! those in loops, those whose arguments tell the callee what it calls, and those that a profile
//! shows to be hot.

use tuco_base::Name;
use tuco_ir::{Body, Builtin, Callee, ExprKind, Extent, FuncId, LocalId, ProcId, StmtKind};

use super::{Estimate, MAX_SIZE};
use crate::Middle;
use crate::prune::is_unchanged;
use crate::source::Origin;

/// Larger locals would swell the caller's frame on every call, whether or not it reaches the
/// callee.
const MAX_LOCAL_BYTES: u64 = 128;

/// The largest function that a hot one takes in, and the largest at a call that is itself hot.
pub(crate) const WARM_SIZE: u32 = 240;
const HOT_SIZE: u32 = 800;

/// The largest function that takes in a copy of itself at each recursive call.
const RECURSIVE_SIZE: u32 = 100;

/// A function that is fit to be inlined beyond gc's budget.
struct Fit {
    /// With its direct calls.
    size: u32,
    callees: usize,
    is_recursive: bool,
}

fn size_within(middle: &Middle<'_>, func: FuncId, body: &Body, limit: u32) -> Option<Fit> {
    let types = middle.program.types;
    let Estimate { own: size, callees, obstacle } =
        Estimate::without_calls(middle, body, ProcId::ROOT, limit);
    let is_fit = size <= limit
        && body.locals.values().iter().all(|local| types.size_of(local.ty) <= MAX_LOCAL_BYTES)
        && obstacle.is_none()
        && body.procs.len() == 1
        && !appends_to_local(body);
    is_fit.then(|| Fit {
        size: size + CALL_SIZE * callees.len() as u32,
        callees: callees.len(),
        is_recursive: callees.contains(&func),
    })
}

/// How large a function may be for any call of it to be inlined.
pub(crate) fn size_limit(middle: &Middle<'_>, func: FuncId) -> u32 {
    match middle.guide.map(|guide| guide.function(func, Name::EMPTY)) {
        Some(Some(function)) if function.is_hot_callee => HOT_SIZE,
        Some(_) => WARM_SIZE,
        None => MAX_SIZE,
    }
}

pub(crate) fn measure_for_profile(middle: &Middle<'_>, func: FuncId, body: &Body) -> Option<u32> {
    middle.guide?;
    let fit = size_within(middle, func, body, size_limit(middle, func))?;
    (!fit.is_recursive).then_some(fit.size)
}

/// The extent of a function, and whether it is to be inlined into itself.
pub(crate) fn measure(middle: &Middle<'_>, func: FuncId, body: &Body) -> (Option<Extent>, bool) {
    match size_within(middle, func, body, MAX_SIZE) {
        None => (None, false),
        Some(fit) if fit.is_recursive => (None, fit.size <= RECURSIVE_SIZE),
        Some(fit) => (extent_of(body, fit), false),
    }
}

fn extent_of(body: &Body, Fit { size, callees, .. }: Fit) -> Option<Extent> {
    let root = body.root();
    let (mut has_loop, mut called_params, mut param_calls) = (false, 0, 0);
    body.walk_stmts(root.body, &mut |stmt| match body[stmt].kind {
        StmtKind::Loop(_) | StmtKind::Range { .. } | StmtKind::Label { loops: true, .. } => has_loop = true,
        StmtKind::Call { callee: Callee::Value(value) | Callee::Interface(value, _), .. } => {
            let is_called = |&param: &LocalId| matches!(body[value].kind, ExprKind::Local(local) if local == param);
            if let Some(index @ ..32) =
                root.params.iter().position(|param| is_called(param) && is_unchanged(body, *param))
            {
                called_params |= 1 << index;
                param_calls += 1;
            }
        }
        _ => {}
    });
    // One that mostly calls other things, as `fmt.Fprintf` does, gains little from knowing its
    // arguments.
    let gains = has_loop || param_calls >= callees;
    (gains && called_params != 0 || !has_loop).then_some(Extent {
        size,
        has_loop,
        called_params: if gains { called_params } else { 0 },
    })
}

/// What a direct call adds to the size, since it may be inlined in turn.
const CALL_SIZE: u32 = 15;

/// Such an `append` has a buffer in the frame that serves once in each call of the function that it
/// ends up in.
fn appends_to_local(body: &Body) -> bool {
    body.exprs.values().iter().any(|expr| match expr.kind {
        ExprKind::Builtin(Builtin::Append, args) => {
            !matches!(body[body[args][0]].kind, ExprKind::Field(..) | ExprKind::Deref(_))
                && !matches!(body[body[args][0]].kind, ExprKind::Local(local) if body.root().params.contains(&local))
        }
        _ => false,
    })
}

impl Middle<'_> {
    pub(crate) fn extent(&self, func: FuncId) -> Option<Extent> {
        match self.facts(func).origin {
            Origin::Imported(_) => self.summary(func).extent,
            Origin::Generic(_) => None,
            Origin::Own | Origin::Shared => self.source(func).extent,
        }
    }

    /// The extent as other packages see it. An edit to such a body recompiles them, so few are
    /// shown outside the standard library.
    pub(crate) fn public_extent(&self, func: FuncId) -> Option<Extent> {
        let is_shown = self.options.is_standard || self.facts(func).origin != Origin::Own;
        self.extent(func).filter(|extent| extent.called_params != 0 || is_shown)
    }

    pub(crate) fn hot_size(&self, func: FuncId) -> Option<u32> {
        match self.facts(func).origin {
            Origin::Imported(_) => self.summary(func).hot_size,
            Origin::Generic(_) => None,
            Origin::Own | Origin::Shared => self.source(func).hot_size,
        }
    }
}
