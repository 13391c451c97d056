//! Describes functions that are too costly to inline everywhere, for the calls where it would pay:
//! those in loops, and those whose arguments tell the callee what it calls.

use tuco_ir::{Body, Builtin, Callee, ExprKind, Extent, FuncId, LocalId, ProcId, StmtKind};

use super::{Estimate, MAX_SIZE};
use crate::Middle;
use crate::prune::is_unchanged;
use crate::source::Origin;

/// Larger locals would swell the caller's frame on every call, whether or not it reaches the
/// callee.
const MAX_LOCAL_BYTES: u64 = 128;

pub(crate) fn measure(middle: &Middle<'_>, func: FuncId, body: &Body) -> Option<Extent> {
    let (types, root) = (middle.program.types, body.root());
    let Estimate { own: size, callees, obstacle } =
        Estimate::without_calls(middle, body, ProcId::ROOT, MAX_SIZE);
    let is_small = size <= MAX_SIZE
        && body.locals.values().iter().all(|local| types.size_of(local.ty) <= MAX_LOCAL_BYTES);
    if !is_small
        || obstacle.is_some()
        || body.procs.len() > 1
        || callees.contains(&func)
        || appends_to_local(body)
    {
        return None;
    }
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
    let gains = has_loop || param_calls >= callees.len();
    (gains && called_params != 0 || !has_loop).then_some(Extent {
        size: size + CALL_SIZE * callees.len() as u32,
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

    /// The extent as other packages see it. Few are shown, since an edit to such a body recompiles
    /// them.
    pub(crate) fn public_extent(&self, func: FuncId) -> Option<Extent> {
        self.extent(func)
            .filter(|extent| extent.called_params != 0 || self.facts(func).origin == Origin::Shared)
    }
}
