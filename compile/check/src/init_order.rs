//! The order of package-level initialization: always the earliest variable that depends on no
//! uninitialized one.
//!
//! Functions that call one another collapse into one node, which is ready as soon as all that it
//! refers to is. That keeps the work linear in the number of references.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tuco_base::BitSet;
use tuco_syntax::{DeclKind, Diagnostic};
use tuco_types::ObjectKind;

use crate::Initializer;
use crate::checker::Findings;
use crate::graph::Graph;
use crate::index::{Global, Index};

pub(crate) fn compute(index: &Index, findings: &mut Findings) -> Vec<Initializer> {
    let globals = index.globals.values();
    let mut edges = Vec::with_capacity(findings.references.len());
    for &(from, to) in &findings.references {
        let sharers = sharers(index, from.index()).len();
        edges
            .extend((0..sharers).map(|offset| ((from.index() + offset) as u32, to.index() as u32)));
    }
    let graph = Graph::new(globals.len(), edges);
    let components = graph.components();
    if report_cycles(index, &graph, &components, &mut findings.diagnostics) {
        return Vec::new();
    }
    let mut done = BitSet::default();
    let initializer = |variable: usize| {
        let Global { origin, number, position, .. } = globals[variable];
        let file = index.file(origin.file);
        let DeclKind::Var { values, .. } = file[origin.decl].kind else { return None };
        let offset = if index.shares_initializer(&globals[variable]) { position } else { 0 };
        let value =
            *file[values].get(position - offset).filter(|_| done.insert(variable - offset))?;
        let variables =
            sharers(index, variable - offset).iter().map(|global| global.object).collect();
        Some(Initializer { decl: number, variables, value })
    };
    schedule(index, &graph, &components).into_iter().filter_map(initializer).collect()
}

/// The global and the variables after it that its expression also initializes.
fn sharers<'a>(index: &'a Index, first: usize) -> &'a [Global] {
    let rest = &index.globals.values()[first..];
    let same_spec = rest.iter().take_while(|global| global.number == rest[0].number);
    &rest[..if index.shares_initializer(&rest[0]) { same_spec.count() } else { 1 }]
}

fn kind(index: &Index, global: usize) -> ObjectKind {
    index.types.object(index.globals.values()[global].object).kind
}

/// All globals that stand for their components, each after those that it refers to.
fn schedule(index: &Index, graph: &Graph, components: &[usize]) -> Vec<usize> {
    let nodes = components.len();
    let edges = (0..nodes).flat_map(|from| {
        graph.successors(from).map(move |to| (components[to] as u32, components[from] as u32))
    });
    let dependents = Graph::new(nodes, edges.filter(|(to, from)| to != from).collect());
    let mut waiting_for = vec![0u32; nodes];
    (0..nodes)
        .flat_map(|node| dependents.successors(node))
        .for_each(|dependent| waiting_for[dependent] += 1);
    // Anything but a variable goes as soon as it can.
    let priority = |node| Reverse((kind(index, node) == ObjectKind::Var, node));
    let mut ready: BinaryHeap<_> =
        (0..nodes).filter(|&node| waiting_for[node] == 0).map(priority).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, node))) = ready.pop() {
        order.push(node);
        for dependent in dependents.successors(node) {
            waiting_for[dependent] -= 1;
            if waiting_for[dependent] == 0 {
                ready.push(priority(dependent));
            }
        }
    }
    order
}

/// Reports the cycles that a constant or variable is in, each at its first, and says whether there
/// was any.
fn report_cycles(
    index: &Index,
    graph: &Graph,
    components: &[usize],
    errors: &mut Vec<Diagnostic>,
) -> bool {
    /// Each search may cover a whole component, so their number is limited.
    const MOST_SEARCHES: usize = 100;
    let (globals, mut reported, mut searches) = (index.globals.values(), BitSet::default(), 0);
    let name = |node: usize| index.types.object_name(globals[node].object);
    let place = |node: usize| (globals[node].origin.file, globals[node].origin.name);
    for start in (0..globals.len())
        .filter(|&node| matches!(kind(index, node), ObjectKind::Const | ObjectKind::Var))
    {
        let inside = |node| components[node] == components[start] && !reported.contains(node);
        if searches == MOST_SEARCHES || !graph.successors(start).any(inside) {
            continue;
        }
        searches += 1;
        let Some(path) = graph.path(start, start, inside) else { continue };
        let (file, span) = place(start);
        reported.insert(start);
        if path.len() == 1 {
            errors.push(Diagnostic::new(
                file,
                span,
                format!("initialization cycle: {} refers to itself", name(start)),
            ));
            continue;
        }
        let error =
            Diagnostic::new(file, span, format!("initialization cycle for {}", name(start)));
        errors.push(std::iter::once(&start).chain(&path).zip(&path).fold(
            error,
            |error, (&from, &to)| {
                error.with_note(Some(place(from)), format!("{} refers to {}", name(from), name(to)))
            },
        ));
    }
    !reported.is_empty()
}
