//! Refuses types that the language allows but the runtime cannot have.

use tuco_check::{Mode, TopDecl};
use tuco_syntax::{Diagnostic, ExprId, ExprKind, File};
use tuco_types::{TypeId, TypeKind, Types};

use crate::Input;

/// No amd64 process can address this many bytes.
const ADDRESS_SPACE: u64 = 1 << 50;
/// The runtime keeps the size of a channel's element in 16 bits.
const MAX_CHANNEL_ELEMENT: u64 = u16::MAX as u64;

/// Checks the types that one declaration writes out.
pub(crate) fn check(input: Input<'_>, decl: &TopDecl) -> Vec<Diagnostic> {
    let (types, file) = (input.types, input.file(decl));
    let check_expr = |expr: ExprId| {
        let facts = decl.facts[expr];
        let message = match (facts.mode, file[expr].kind) {
            (Mode::Type, ExprKind::Name(_) | ExprKind::Selector { .. } | ExprKind::Paren(_)) => None,
            (Mode::Type, _) => type_fault(types, facts.ty),
            (_, ExprKind::Composite { elements, .. }) => literal_fault(types, file, decl, facts.ty, &file[elements]),
            _ => decl.facts.instance(expr).and_then(|instance| argument_fault(types, &instance.args)),
        };
        Some(Diagnostic::new(decl.file, file[expr].span, message?))
    };
    // The innermost fault is the one to report: the types around it only inherit it.
    file[decl.decl].exprs.clone().map(ExprId::new).find_map(check_expr).into_iter().collect()
}

fn type_fault(types: &Types, ty: TypeId) -> Option<String> {
    if types.has_type_params(ty) {
        return None;
    }
    let message = match *types.kind(ty) {
        TypeKind::Array { .. } if types.size_of(ty) >= ADDRESS_SPACE => {
            return Some(format!("type {} larger than address space", types.display(ty)));
        }
        TypeKind::Struct(_) if types.size_of(ty) >= ADDRESS_SPACE => {
            return Some(format!("type {} too large", types.display(ty)));
        }
        TypeKind::Chan { elem, .. } if types.size_of(elem) > MAX_CHANNEL_ELEMENT => {
            "channel element type too large (>64kB)"
        }
        TypeKind::Chan { elem, .. } if types.is_not_in_heap(elem) => {
            "chan of incomplete (or unallocatable) type not allowed"
        }
        TypeKind::Map { key, .. } if types.is_not_in_heap(key) => "incomplete (or unallocatable) map key not allowed",
        TypeKind::Map { elem, .. } if types.is_not_in_heap(elem) => {
            "incomplete (or unallocatable) map value not allowed"
        }
        TypeKind::Named(ref declared) => return argument_fault(types, declared.args()),
        _ => return None,
    };
    Some(message.into())
}

fn argument_fault(types: &Types, args: &[TypeId]) -> Option<String> {
    let &arg = args.iter().find(|&&arg| !types.has_type_params(arg) && types.is_not_in_heap(arg))?;
    Some(format!("cannot use incomplete (or unallocatable) type as a type argument: {}", types.display(arg)))
}

fn literal_fault(types: &Types, file: &File, decl: &TopDecl, ty: TypeId, elements: &[ExprId]) -> Option<String> {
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
