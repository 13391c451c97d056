//! Copies of instances in which a parameter is a known function, so that `slices.SortFunc` inlines
//! its comparison.
//!
//! Such a copy takes the same arguments as the instance, and is local to its object.

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_base::Name;
use tuco_ir::{
    Body, Callee, ExprId, ExprKind, FuncId, FuncKey, Local, Pragmas, ProcId, Program, StmtKind,
};

use crate::source::Origin;
use crate::{Inlined, Middle};

/// How many copies of one generic function a package's own functions may call. A copy of
/// `slices.SortFunc` takes over 10 KB, and the linker cannot fold it as it can the instance.
const MAX_COPIES: usize = 16;

/// Makes the calls past [`MAX_COPIES`], in the order of the source, call the instance after all. A
/// function that the profile has seen keeps its copies.
pub(crate) fn ration(middle: &Middle<'_>, funcs: &mut [Inlined]) {
    let key = |func| middle.program.funcs.key(func);
    let mut granted = FxHashMap::<_, FxHashSet<FuncId>>::default();
    for Inlined { func, body, callees, .. } in funcs {
        if middle.facts(*func).origin != Origin::Own {
            continue;
        }
        let is_profiled =
            || middle.guide.is_some_and(|guide| guide.function(*func, Name::EMPTY).is_some());

        let mut refused = FxHashMap::default();
        for callee in callees {
            let FuncKey::Specialized { instance, .. } = *key(*callee) else { continue };
            let FuncKey::Declared(generic, _) = *key(instance) else { continue };
            let copies = granted.entry(generic).or_default();
            if copies.len() < MAX_COPIES || copies.contains(callee) || is_profiled() {
                copies.insert(*callee);
            } else {
                refused.insert(std::mem::replace(callee, instance), instance);
            }
        }
        if refused.is_empty() {
            continue;
        }

        for stmt in body.stmts.values_mut() {
            if let StmtKind::Call { callee: Callee::Func(callee), .. } = &mut stmt.kind {
                *callee = refused.get(callee).copied().unwrap_or(*callee);
            }
        }
    }
}

/// Whether `func` is an instance that calls its parameter, or hands it to another generic function.
pub(crate) fn gains_from(middle: &Middle<'_>, func: FuncId, param: usize) -> bool {
    if middle.facts(func).pragmas.intersects(Pragmas::UNOPTIMIZED | Pragmas::WITHOUT_INLINING) {
        return false;
    }

    let generic_of = |func| match middle.program.funcs.key(func) {
        FuncKey::Declared(generic, type_args) if !type_args.is_empty() => Some(*generic),
        _ => None,
    };
    let Some(body) = generic_of(func).and_then(|generic| middle.template(generic)) else {
        return false;
    };
    let is_param = |&expr: &ExprId| matches!(body[expr].kind, ExprKind::Local(local) if local == body.root().params[param]);
    let mut gains = false;
    body.walk_stmts(body.root().body, &mut |stmt| {
        gains |= match body[stmt].kind {
            StmtKind::Call { callee: Callee::Value(value), .. } => is_param(&value),
            StmtKind::Call { callee: Callee::Func(next), args, .. } => {
                body[args].iter().any(is_param) && generic_of(next).is_some()
            }
            _ => false,
        };
    });
    gains
}

/// Makes the body of an instance use `callee` in place of its parameter.
pub(crate) fn bind(program: &Program<'_>, mut body: Body, param: usize, callee: FuncId) -> Body {
    let (local, pos) = (body.root().params[param], body.root().pos);
    let declared: Local = body[local];
    body.procs[ProcId::ROOT].params[param] = body.locals.push(declared);
    body.locals[local].name = Name::EMPTY;
    let mut value = body.add_expr(ExprKind::Func(callee), program.signature(callee), pos);
    if body[value].ty != declared.ty {
        value = body.add_expr(ExprKind::Convert(value), declared.ty, pos);
    }
    let stmts = [StmtKind::Define(local, value), StmtKind::Block(body.root().body)]
        .map(|kind| body.add_stmt(kind, pos));
    body.procs[ProcId::ROOT].body = body.stmt_lists.add(stmts);
    body
}

/// Whether a function literal could stand alone: it captures nothing, and holds no closure or
/// inlined code.
pub(crate) fn is_self_contained(body: &Body, proc: ProcId) -> bool {
    let mut contained = true;
    body.walk_stmts(body[proc].body, &mut |stmt| contained &= body[stmt].pos.site.is_none());
    body.walk_exprs(body[proc].body, &mut |expr| {
        contained &= body[expr].pos.site.is_none()
            && match body[expr].kind {
                ExprKind::Local(local) => {
                    body[local].owner == proc && body[local].pos.site.is_none()
                }
                kind => !matches!(kind, ExprKind::Closure(_)),
            };
    });
    contained
}
