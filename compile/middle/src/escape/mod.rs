//! Escape analysis: decides which variables and allocations can live on the stack.
//!
//! Input: functions after inlining, with their captures known.
//! Output: `LocalFlags::HEAP`, `Body::on_stack`, `Body::borrows_string` and each function's
//! summary.
//! Invariant: no pointer to the stack is stored in the heap, or outlives what it points to.
//!
//! A function is analyzed alone, against its callees' summaries. Those that call each other start
//! from "nothing leaks" and are repeated until their summaries stop growing. The least fixed point
//! does not depend on the order, nor on whether some of the functions were settled in another
//! package.

mod build;
mod expr;
mod graph;
mod leaks;
mod report;

use std::collections::BTreeSet;

use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tuco_ir::{Body, ExprId, ExprKind, FuncId, LocalFlags, Pragmas, Summary};
use tuco_types::{Basic, TypeKind, Types};

use self::graph::{Graph, Solution, Subject};
use self::leaks::{Leaks, Sink};
use crate::{Inlined, Middle, components};

/// The summaries of the functions in a cycle, while they may still grow.
type Assumed = FxHashMap<FuncId, Box<[u64]>>;

pub(crate) fn run(middle: &Middle<'_>, funcs: Vec<Inlined>) {
    let numbers: FxHashMap<FuncId, usize> =
        funcs.iter().map(|inlined| inlined.func).zip(0..).collect();
    let calls = |inlined: &Inlined| {
        inlined.callees.iter().filter_map(|callee| numbers.get(callee).copied()).collect()
    };
    let edges: Vec<Vec<usize>> = funcs.iter().map(calls).collect();
    let components = components::bottom_up(&edges);
    let mut component_of = vec![0; funcs.len()];
    let mut funcs: Vec<Option<Inlined>> = funcs.into_iter().map(Some).collect();
    let mut tasks: Vec<Task> = Vec::with_capacity(components.len());
    for (index, members) in components.iter().enumerate() {
        members.iter().for_each(|&member| component_of[member] = index);
        let mut awaited = 0;
        for &callee in members.iter().flat_map(|&member| &edges[member]) {
            if let Some(task) = tasks
                .get_mut(component_of[callee])
                .filter(|task| task.callers.last() != Some(&index))
            {
                task.callers.push(index);
                awaited += 1;
            }
        }
        let funcs = members.iter().filter_map(|&member| funcs[member].take()).collect();
        tasks.push(Task { state: Mutex::new((awaited, funcs)), callers: Vec::new() });
    }
    let ready: Vec<usize> =
        (0..tasks.len()).filter(|&index| tasks[index].state.lock().0 == 0).collect();
    rayon::scope(|scope| {
        ready.into_par_iter().for_each(|index| run_task(middle, &tasks, index, scope))
    });
}

/// One strongly connected component of the call graph.
struct Task {
    /// How many other components it still waits for, and its functions.
    state: Mutex<(usize, Vec<Inlined>)>,
    callers: Vec<usize>,
}

fn run_task<'s>(middle: &'s Middle<'_>, tasks: &'s [Task], index: usize, scope: &rayon::Scope<'s>) {
    let funcs = std::mem::take(&mut tasks[index].state.lock().1);
    analyze_component(middle, funcs);
    for &caller in &tasks[index].callers {
        let awaited = &mut tasks[caller].state.lock().0;
        *awaited -= 1;
        if *awaited == 0 {
            scope.spawn(move |scope| run_task(middle, tasks, caller, scope));
        }
    }
}

fn analyze_component(middle: &Middle<'_>, mut funcs: Vec<Inlined>) {
    if let [only] = &funcs[..]
        && !only.callees.contains(&only.func)
    {
        let (graph, solution) = analyze(middle, only, &Assumed::default());
        return finish(middle, funcs.remove(0), &graph, solution);
    }
    let mut assumed: Assumed =
        funcs.iter().map(|f| (f.func, vec![0; f.body.root().params.len()].into())).collect();
    let mut callers: FxHashMap<FuncId, Vec<usize>> = FxHashMap::default();
    for (index, inlined) in funcs.iter().enumerate() {
        for callee in inlined.callees.iter().filter(|callee| assumed.contains_key(callee)) {
            callers.entry(*callee).or_default().push(index);
        }
    }
    let mut latest: Vec<Option<(Graph, Solution)>> = funcs.iter().map(|_| None).collect();
    let mut stale: BTreeSet<usize> = (0..funcs.len()).collect();
    let mut next = 0;
    // Sweeping round and round lets many changes gather before a function is repeated.
    while let Some(&index) = stale.range(next..).next().or(stale.first()) {
        stale.remove(&index);
        next = index + 1;
        let (func, (graph, solution)) =
            (funcs[index].func, analyze(middle, &funcs[index], &assumed));
        if assumed[&func] != solution.leaks {
            assumed.insert(func, solution.leaks.clone());
            stale.extend(&callers[&func]);
        }
        latest[index] = Some((graph, solution));
    }
    for (inlined, (graph, solution)) in funcs.into_iter().zip(latest.into_iter().flatten()) {
        finish(middle, inlined, &graph, solution);
    }
}

fn analyze(middle: &Middle<'_>, inlined: &Inlined, assumed: &Assumed) -> (Graph, Solution) {
    let graph = build::run(middle, inlined, assumed);
    let solution = graph.solve(inlined.body.root());
    (graph, solution)
}

fn finish(
    middle: &Middle<'_>,
    Inlined { func, mut body, .. }: Inlined,
    graph: &Graph,
    solution: Solution,
) {
    report::run(middle, func, &body, graph, &solution);
    for (id, location) in graph.locations.iter() {
        match (location.subject, solution.causes[id].is_some()) {
            (Subject::Local(local), true) => body.locals[local].flags |= LocalFlags::HEAP,
            (Subject::Site(site), false) => {
                body.on_stack.insert(site.index());
                if !solution.mutated.contains(id.index())
                    && is_string_to_bytes(middle.program.types, &body, site)
                {
                    body.borrows_string.insert(site.index());
                }
            }
            _ => {}
        }
    }
    let slot = middle.slot(func);
    let (inline_cost, extent) = (middle.inline_cost(func).ok(), middle.public_extent(func));
    let hot_size = middle.hot_size(func);
    _ = slot.summary.set(Summary {
        inline_cost,
        extent,
        hot_size,
        is_abi0: false,
        leaks: solution.leaks,
    });
    _ = slot.finished.set(body);
}

fn is_string_to_bytes(types: &Types, body: &Body, site: ExprId) -> bool {
    matches!(body[site].kind, ExprKind::Convert(_))
        && matches!(*types.underlying_kind(body[site].ty), TypeKind::Slice(elem) if types.basic(elem) == Some(Basic::Uint8))
}

/// What to assume of a function that is written in assembly or linked by name.
pub(crate) fn leaks_without_body(middle: &Middle<'_>, func: FuncId) -> Box<[u64]> {
    let sink = if middle.facts(func).pragmas.contains(Pragmas::NOESCAPE) {
        Sink::Mutator
    } else {
        Sink::Heap
    };
    let params = &middle.program.types.signature(middle.program.signature(func)).params;
    params.iter().map(|_| Leaks::NONE.with(sink, 0).bits()).collect()
}
