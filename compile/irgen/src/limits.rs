//! Refuses types that the language allows but the runtime cannot have.

use tuco_check::{Builtin, Meaning, Mode, TopDecl};
use tuco_syntax::{Diagnostic, ExprId, ExprKind, File};
use tuco_types::{TypeId, TypeKind, Types};

use crate::Input;

/// Checks the types that one declaration writes out.
pub(crate) fn check(input: Input<'_>, decl: &TopDecl) -> Vec<Diagnostic> {
    let (types, file) = (input.types, input.file(decl));
    let check_expr = |expr: ExprId| {
        let facts = decl.facts[expr];
        let message = match (facts.mode, file[expr].kind) {
            (Mode::Type, ExprKind::Name(_) | ExprKind::Selector { .. } | ExprKind::Paren(_)) => {
                None
            }
            (Mode::Type, _) => types.fault(facts.ty),
            (_, ExprKind::Composite { elements, .. }) => {
                literal_fault(types, file, decl, facts.ty, &file[elements])
            }
            (_, ExprKind::Call { callee, .. }) if decl.facts[callee].mode == Mode::Builtin => {
                allocation_fault(types, decl.facts[callee].meaning, facts.ty)
            }
            _ => {
                decl.facts.instance(expr).and_then(|instance| types.argument_fault(&instance.args))
            }
        };
        Some(Diagnostic::new(decl.file, file[expr].span, message?))
    };
    let check_local = |local: &tuco_check::Local| {
        let is_unallocatable = !types.has_type_params(local.ty) && types.is_not_in_heap(local.ty);
        is_unallocatable.then(|| {
            let ty = types.display(local.ty);
            let message =
                format!("{ty} is incomplete (or unallocatable); stack allocation disallowed");
            Diagnostic::new(decl.file, file[local.ident].span, message)
        })
    };

    // The innermost fault is the one to report: the types around it only inherit it.
    let mut faults: Vec<Diagnostic> = Vec::new();
    for fault in file[decl.decl].exprs.clone().map(ExprId::new).filter_map(check_expr) {
        if faults.last().is_none_or(|last| last.span.end <= fault.span.start) {
            faults.push(fault);
        }
    }
    faults.extend(decl.facts.locals.values().iter().filter_map(check_local));
    faults
}

/// Go does not know the size of an incomplete C type. `result` is the type of the call.
fn allocation_fault(types: &Types, callee: Meaning, result: TypeId) -> Option<String> {
    let Meaning::Builtin(Builtin::New | Builtin::Make | Builtin::Append) = callee else {
        return None;
    };
    let &(TypeKind::Pointer(elem) | TypeKind::Slice(elem)) = types.core_kind(result) else {
        return None;
    };
    (!types.has_type_params(elem) && types.is_not_in_heap(elem)).then(|| {
        let elem = types.display(elem);
        format!("{elem} can't be allocated in Go; it is incomplete (or unallocatable)")
    })
}

fn literal_fault(
    types: &Types,
    file: &File,
    decl: &TopDecl,
    ty: TypeId,
    elements: &[ExprId],
) -> Option<String> {
    let TypeKind::Slice(_) = types.core_kind(ty) else { return None };
    let index = |&element: &ExprId| match file[element].kind {
        ExprKind::KeyValue { key, .. } => decl.facts.constant(key)?.to_u64(),
        _ => None,
    };
    let ends = elements.iter().scan(0, |end: &mut u64, element| {
        *end = index(element).unwrap_or(*end) + 1;
        Some(*end)
    });
    let len = ends.max()?;
    (len > u32::MAX.into()).then(|| format!("slice literal too large ({len} elements)"))
}
