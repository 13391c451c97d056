//! Refuses types that the language allows but the runtime cannot have.

use tuco_check::{Mode, TopDecl};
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
            _ => {
                decl.facts.instance(expr).and_then(|instance| types.argument_fault(&instance.args))
            }
        };
        Some(Diagnostic::new(decl.file, file[expr].span, message?))
    };
    // The innermost fault is the one to report: the types around it only inherit it.
    file[decl.decl].exprs.clone().map(ExprId::new).find_map(check_expr).into_iter().collect()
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
