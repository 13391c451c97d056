//! Refuses generic code that would need endlessly many instances, such as an `f[T]` that calls
//! `f[*T]`.
//!
//! Type parameters are the nodes of a graph, with an edge wherever one is used in an argument for
//! another. An edge *grows* if the argument is more than the bare parameter. The instances are
//! finite unless a cycle has such an edge.

use rustc_hash::FxHashMap;
use tuco_syntax::{DeclKind, Diagnostic, FileId, Span};
use tuco_types::{ObjectId, ObjectKind, TypeId, TypeKind, Types};

use crate::checker::{Checker, Findings};
use crate::graph::Graph;
use crate::index::Index;

/// `arg`, which mentions type parameters, was given for `param`.
pub(crate) struct Flow {
    place: (FileId, Span),
    param: TypeId,
    arg: TypeId,
}

impl Checker<'_> {
    pub fn note_type_argument(&mut self, at: Span, param: TypeId, arg: TypeId) {
        let is_own = |(owner, _)| self.types.object(owner).package == Some(self.index.package);
        if self.types.has_type_params(arg) && node_of(self.types, param).is_some_and(is_own) {
            self.findings.flows.push(Flow { place: (self.env.file.source.id, at), param, arg });
        }
    }
}

/// A type parameter's owner, and its index in the list that follows the owner's name. Those of a
/// receiver count as its type's.
fn node_of(types: &Types, ty: TypeId) -> Option<(ObjectId, u32)> {
    let TypeKind::TypeParam(param) = types.kind(ty) else { return None };
    let ObjectKind::Method { receiver, .. } = types.object(param.owner).kind else {
        return Some((param.owner, param.index));
    };
    match param.index.checked_sub(types.type_params(receiver).len() as u32) {
        Some(index) => Some((param.owner, index)),
        None => Some((receiver, param.index)),
    }
}

fn for_each_param(types: &Types, ty: TypeId, visit: &mut impl FnMut(TypeId)) {
    match types.kind(ty) {
        TypeKind::TypeParam(_) => visit(ty),
        kind if types.has_type_params(ty) => {
            kind.for_each_part(|part| for_each_param(types, part, visit))
        }
        _ => {}
    }
}

struct Edge<'a> {
    from: usize,
    to: usize,
    grows: bool,
    flow: &'a Flow,
}

pub(crate) fn check(index: &Index, findings: &mut Findings) {
    let types = index.types;
    findings
        .flows
        .sort_by_key(|flow| (flow.place, node_of(types, flow.param).map(|(_, position)| position)));
    let (mut nodes, mut edges) = (FxHashMap::default(), Vec::new());
    let mut number = |param| {
        let next = nodes.len();
        *nodes.entry(node_of(types, param)).or_insert(next)
    };
    for flow in &findings.flows {
        let (to, arg) = (number(flow.param), types.canonical(flow.arg));
        for_each_param(types, arg, &mut |source| {
            edges.push(Edge { from: number(source), to, grows: source != arg, flow })
        });
    }
    let graph = Graph::new(
        nodes.len(),
        edges.iter().map(|edge| (edge.from as u32, edge.to as u32)).collect(),
    );
    let components = graph.components();
    let Some(growing) =
        edges.iter().find(|edge| edge.grows && components[edge.from] == components[edge.to])
    else {
        return;
    };
    let back = if growing.from == growing.to {
        Vec::new()
    } else {
        graph.path(growing.to, growing.from, |_| true).unwrap_or_default()
    };
    let steps = std::iter::once(&growing.to).chain(&back).zip(&back);
    let rest = steps
        .filter_map(|(&from, &to)| edges.iter().find(|edge| (edge.from, edge.to) == (from, to)));
    let (file, span) = declaration_of(index, growing.flow.param).unwrap_or(growing.flow.place);
    let show = |ty| {
        types.display_with(ty, &|package| {
            if package == index.package {
                String::new()
            } else {
                types.package_path(package).into()
            }
        })
    };
    let error = std::iter::once(growing).chain(rest).fold(
        Diagnostic::new(file, span, "instantiation cycle:"),
        |error, edge| {
            error.with_note(
                Some(edge.flow.place),
                format!("{} instantiated as {}", show(edge.flow.param), show(edge.flow.arg)),
            )
        },
    );
    findings.diagnostics.push(error);
}

fn declaration_of(index: &Index, param: TypeId) -> Option<(FileId, Span)> {
    let (owner, position) = node_of(index.types, param)?;
    let origin = index.origin(owner)?;
    let file = index.file(origin.file);
    let params = match file[origin.decl].kind {
        DeclKind::Type { type_params, .. } => type_params,
        DeclKind::Func(function) => function.type_params,
        _ => return None,
    };
    Some((origin.file, file[file[params].get(position as usize)?.name?].span))
}
