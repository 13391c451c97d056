//! Turns the goals of a build into jobs, and says which to run first.

use std::cmp::Reverse;

use super::schedule::Scheduler;
use super::{Builder, Program};
use crate::load::{Package, PackageId};

/// What compiling a package costs beyond the size of its sources, in bytes of source.
const FIXED_COST: u64 = 4096;
/// The same for the C tools: once for a package that uses cgo, and again for each of its files in C.
const C_COST: u64 = 100_000;

#[derive(Clone, Copy)]
pub(crate) enum Goal<'p> {
    Package(PackageId),
    Program(&'p Program),
}

impl Goal<'_> {
    /// It needs these and what they import.
    pub(super) fn packages(&self) -> &[PackageId] {
        match self {
            Goal::Package(id) => std::slice::from_ref(id),
            Goal::Program(program) => &program.packages,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    /// Whatever ends the whole build soonest. Only programs are settled.
    Together,
    InTurn,
}

#[derive(Clone, Copy)]
pub(super) enum Job {
    Compile(PackageId),
    /// Ends a goal, and links it if it is a program. It is sound if all its packages could be
    /// loaded.
    Settle {
        goal: usize,
        is_sound: bool,
    },
}

/// The jobs of a build and what each releases.
pub(super) struct Plan {
    pub scheduler: Scheduler,
    pub jobs: Vec<Job>,
    /// For each package, the jobs that wait for its export data.
    pub importers: Vec<Vec<usize>>,
    /// For each package, the jobs that wait for its archive.
    pub goals: Vec<Vec<usize>>,
}

impl Plan {
    pub fn new(
        builder: &Builder<'_>,
        wanted: &[PackageId],
        goals: &[Goal<'_>],
        order: Order,
    ) -> Self {
        let graph = builder.graph;
        let mut is_broken = vec![false; graph.packages.len()];
        for &id in wanted {
            is_broken[id.0] = !graph[id].errors.is_empty()
                || graph[id].imports.iter().any(|import| is_broken[import.package.0]);
        }
        let lists = vec![Vec::new(); graph.packages.len()];
        let mut plan = Self {
            scheduler: Scheduler::default(),
            jobs: Vec::new(),
            importers: lists.clone(),
            goals: lists,
        };

        // For each package, the turn of the first goal that needs it. `None` is less than any turn.
        let mut turns = vec![None; graph.packages.len()];
        for (index, goal) in goals.iter().enumerate() {
            let turn = Reverse(if order == Order::InTurn { index } else { 0 });
            let is_sound = !goal.packages().iter().any(|id| is_broken[id.0]);
            let needed = if is_sound { goal.packages() } else { &[] };
            needed.iter().for_each(|id| turns[id.0] = turns[id.0].max(Some(turn)));
            let awaited = match goal {
                Goal::Program(_) => needed.to_vec(),
                Goal::Package(_) if order == Order::Together => continue,
                Goal::Package(_) => graph.closure(needed.iter().copied()),
            };
            let awaited = awaited.iter().filter(|&&id| graph[id].has_code());
            let job = plan.scheduler.add((turn, u64::MAX), awaited.clone().count());
            plan.jobs.push(Job::Settle { goal: index, is_sound });
            awaited.for_each(|id| plan.goals[id.0].push(job));
        }

        // Within a turn, a package is as urgent as the longest chain of work that starts with it.
        let mut after = vec![0; graph.packages.len()];
        for &id in wanted.iter().rev() {
            let Some(turn) = turns[id.0] else { continue };
            for import in graph[id].imports.iter().map(|import| import.package) {
                turns[import.0] = turns[import.0].max(Some(turn));
            }
            if !graph[id].has_code() {
                continue;
            }
            let chain = after[id.0] + cost(&graph[id]);
            let job = plan.scheduler.add((turn, chain), builder.imports(id).count());
            plan.jobs.push(Job::Compile(id));
            for (_, import) in builder.imports(id) {
                after[import.0] = chain.max(after[import.0]);
                plan.importers[import.0].push(job);
            }
        }
        plan
    }
}

/// A guess at the work of compiling a package, in bytes of source.
fn cost(package: &Package) -> u64 {
    let folder = &package.folder;
    let runs_of_c = if folder.uses_cgo() { 1 + folder.foreign.len() as u64 } else { 0 };
    FIXED_COST + runs_of_c * C_COST + package.go.iter().map(|source| source.stamp.size).sum::<u64>()
}
