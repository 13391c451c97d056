//! Orders package initialization as the spec does: among the packages whose imports are done, the
//! first by name.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use tuco_obj::{Abi, RelocKind};

use crate::error::{LinkError, Result};
use crate::options::Options;
use crate::program::{Program, SymId};

/// The size of an `initTask` with no functions.
const EMPTY_TASK_SIZE: u32 = 8;

/// The tasks that have something to run.
pub(crate) struct InitOrder {
    /// Those that the runtime runs before it enables the collector.
    pub runtime: Vec<SymId>,
    pub main: Vec<SymId>,
}

pub(crate) fn schedule(program: &Program<'_>, options: &Options) -> Result<InitOrder> {
    Ok(InitOrder {
        runtime: schedule_from(program, "runtime..inittask")?,
        main: schedule_from(program, &format!("{}..inittask", options.main_prefix))?,
    })
}

#[derive(Default)]
struct Task {
    waiting_for: usize,
    dependents: Vec<SymId>,
}

fn schedule_from(program: &Program<'_>, root_name: &str) -> Result<Vec<SymId>> {
    let Some(root) = program.lookup(root_name, Abi::Abi0) else { return Ok(Vec::new()) };
    let by_name = |id| Reverse((program.symbol(id).name(), id));
    let mut tasks = FxHashMap::from_iter([(root, Task::default())]);
    let mut ready = BinaryHeap::new();
    let mut unvisited = vec![root];
    while let Some(id) = unvisited.pop() {
        let symbol = program.symbol(id);
        let mut waiting_for = 0;
        for reloc in
            symbol.relocs().iter().filter(|reloc| reloc.kind() == Some(RelocKind::InitOrder))
        {
            let earlier = program.target(symbol.object, reloc.target())?.id();
            let task = tasks.entry(earlier).or_insert_with(|| {
                unvisited.push(earlier);
                Task::default()
            });
            task.dependents.push(id);
            waiting_for += 1;
        }
        tasks.entry(id).or_default().waiting_for = waiting_for;
        ready.extend((waiting_for == 0).then(|| by_name(id)));
    }

    let mut order = Vec::new();
    while let Some(Reverse((_, id))) = ready.pop() {
        for dependent in tasks.remove(&id).unwrap_or_default().dependents {
            let task = tasks.entry(dependent).or_default();
            task.waiting_for -= 1;
            ready.extend((task.waiting_for == 0).then(|| by_name(dependent)));
        }
        let symbol = program.symbol(id);
        order.extend(
            (symbol.is_defined() && symbol.record().size() > EMPTY_TASK_SIZE).then_some(id),
        );
    }
    match tasks.keys().min() {
        Some(&stuck) => Err(LinkError::new(format_args!(
            "initialization cycle through {}",
            program.symbol(stuck)
        ))),
        None => Ok(order),
    }
}
