//! Measures tuco beside gc. Both sides of a row run in turn, and each side's best time counts.

mod apps;
mod building;
mod instrumented;
mod rebuilding;
mod running;
mod runtimes;
mod service;
mod wasm;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

use crate::{Outcome, Selection, Toolchain};

const HELLO: &str = include_str!("../../../examples/hello/main.go");

/// Something that is measured for each toolchain: gc first, then tuco.
type Pair<T> = [T; 2];

/// Measures one or more rows, and prints them as it goes.
type Group = fn(&Bench<'_>) -> Outcome;

const GROUPS: [(&str, Group); 21] = [
    ("hello", building::hello),
    ("std", building::standard_library),
    ("targets", building::other_targets),
    ("compiler", building::compiler),
    ("link", building::link),
    ("edit", building::edit),
    ("rebuild", rebuilding::edits),
    ("size", building::sizes),
    ("apps", |bench| apps::compare(bench, apps::Mode::Default)),
    ("library", running::library),
    ("generics", running::generics),
    ("loops", running::loops),
    ("work", running::real_work),
    ("coverage", instrumented::coverage),
    ("fuzz", instrumented::fuzzing),
    ("race", instrumented::race),
    ("cgo", running::cgo),
    ("pie", |bench| apps::compare(bench, apps::Mode::Pie)),
    ("wasm", wasm::compare),
    ("runtime", runtimes::compare),
    ("service", service::compare),
];

struct Bench<'a> {
    toolchains: Pair<&'a Toolchain>,
    /// How often each side runs, if not as often as each group sees fit.
    rounds: Option<usize>,
    print: &'a dyn Fn(String),
}

#[derive(Clone, Copy)]
pub(crate) struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    pub user_seconds: f64,
    /// Of the largest single process.
    pub peak_bytes: u64,
}

pub fn run(
    tuco: &Toolchain,
    selection: &Selection<'_>,
    rounds: Option<usize>,
    print: &dyn Fn(String),
) -> Outcome {
    let gc = tuco.official()?;
    let bench = Bench { toolchains: [&gc, tuco], rounds, print };
    let groups = selection.pick(GROUPS.to_vec(), |(name, _)| name);
    if groups.is_empty() {
        return Err(format!(
            "no such group; there are {}",
            GROUPS.map(|(name, _)| name).join(", ")
        ));
    }

    print("| Job | gc | tuco | gc / tuco |\n| --- | --- | --- | --- |\n".into());
    groups.into_iter().try_for_each(|(_, group)| group(&bench))
}

impl Bench<'_> {
    fn rounds(&self, usual: usize) -> std::ops::Range<usize> {
        0..self.rounds.unwrap_or(usual).max(1)
    }

    fn row(&self, job: &str, shown: Pair<String>, ratio: f64) {
        (self.print)(format!("| {job} | {} | {} | {ratio:.2}x |\n", shown[0], shown[1]));
    }

    fn size_row(&self, job: &str, sizes: Pair<u64>) {
        self.row(
            job,
            sizes.map(|size| format!("{} KB", size / 1000)),
            sizes[0] as f64 / sizes[1] as f64,
        );
    }

    fn each<T>(&self, mut work: impl FnMut(&Toolchain) -> Outcome<T>) -> Outcome<Pair<T>> {
        Ok([work(self.toolchains[0])?, work(self.toolchains[1])?])
    }

    /// Times the command that `prepare` gives for each toolchain, `rounds` times over.
    fn time(
        &self,
        job: &str,
        rounds: usize,
        mut prepare: impl FnMut(&Toolchain) -> Outcome<Command>,
    ) -> Outcome {
        let costs = self
            .rounds(rounds)
            .map(|_| self.each(|toolchain| measure(&mut prepare(toolchain)?)))
            .collect::<Outcome<Vec<_>>>()?;
        let best = [0, 1].map(|side| {
            costs.iter().map(|pair| pair[side]).min_by(|a, b| a.seconds.total_cmp(&b.seconds))
        });
        let best = best.map(|cost| cost.expect("there is a round"));
        self.cost_row(job, best);
        Ok(())
    }

    fn cost_row(&self, job: &str, costs: Pair<Cost>) {
        let shown = costs.map(|cost| {
            format!(
                "{:.3} s ({:.2} s CPU, {} MB)",
                cost.seconds,
                cost.cpu_seconds,
                cost.peak_bytes >> 20
            )
        });
        self.row(job, shown, costs[0].seconds / costs[1].seconds);
    }

    fn summary_row(&self, title: &str, ratio: f64) {
        self.row(&format!("**{title}**"), Default::default(), ratio);
    }
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

pub(crate) fn measure(command: &mut Command) -> Outcome<Cost> {
    measure_into(command, Stdio::null())
}

fn measure_into(command: &mut Command, stdout: Stdio) -> Outcome<Cost> {
    let start = Instant::now();
    let used = command
        .stdout(stdout)
        .spawn()
        .and_then(|mut child| child.wait4())
        .map_err(|error| error.to_string())?;
    let seconds = start.elapsed().as_secs_f64();
    if !used.status.success() {
        return Err(format!("{:?}: {}", command.get_args(), used.status));
    }
    Ok(Cost {
        seconds,
        cpu_seconds: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
        user_seconds: used.rusage.utime.as_secs_f64(),
        peak_bytes: used.rusage.maxrss,
    })
}

/// `go` with the user's cache, in the toolchain's scratch folder.
fn go(toolchain: &Toolchain, args: &[&str]) -> Command {
    let mut command = toolchain.unlimited_command(&toolchain.go, toolchain.scratch());
    command.args(args);
    command
}

pub(crate) fn write(path: &Path, text: impl AsRef<[u8]>) -> Outcome {
    let written =
        fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, text));
    written.map_err(|error| format!("{}: {error}", path.display()))
}

fn file_size(path: &Path) -> Outcome<u64> {
    Ok(fs::metadata(path).map_err(|error| format!("{}: {error}", path.display()))?.len())
}

fn with_cache(mut command: Command, cache: &Path) -> Command {
    command.env("GOCACHE", cache.join("gc")).env("TUCOCACHE", cache.join("tuco"));
    command
}
