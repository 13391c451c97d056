//! Loads shaped like a server's, on our runtime and on Go's, with our compiler on both sides.

use std::array;
use std::path::Path;
use std::process::Command;

use super::{Bench, go, median};
use crate::{Finished, Outcome};

const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/runtime/service");

/// Each line has a setting for the environment, and then the program's flags.
const LOADS: &str = include_str!("../../runtime/service/loads.txt");
const ROUNDS: usize = 3;
/// A load with this flag takes too long to repeat.
const LARGEST_HEAP: &str = "-live=4096";

/// What the program prints, in order: its title and unit, and the most that ours may be over Go's.
const MEASURES: [(&str, &str, f64); 4] = [
    ("CPU time", "ms", 1.1),
    ("Peak memory", "MB", 1.25),
    ("Idle memory", "MB", 1.25),
    ("99.9th percentile", "µs", 1.25),
];

type Figures = [f64; MEASURES.len()];

pub(super) fn compare(bench: &Bench<'_>) -> Outcome {
    let tuco = bench.toolchains[1];
    let [on_go, on_ours] = ["go", "tuco"].map(|runtime| {
        let path = tuco.scratch().join(format!("service-on-{runtime}"));
        let mut build = go(tuco, &["build", "-C", PROGRAM, "-runtime", runtime, "-o"]);
        Finished::expect(build.arg(&path)).map(|_| path)
    });
    let programs = [on_go?, on_ours?];

    let titles = MEASURES.map(|(title, ..)| title).join(" | ");
    (bench.print)(format!("\n| Load | {titles} |\n| --- | --- | --- | --- | --- |\n"));
    for load in LOADS.lines() {
        let mut runs = [Vec::new(), Vec::new()];
        let rounds = bench.rounds(if load.contains(LARGEST_HEAP) { 1 } else { ROUNDS });
        // In a virtual machine, memory that was lately in use is several times cheaper to fault in.
        // A median passes over the first run, which finds none. A single round must follow another.
        if rounds.len() == 1 {
            run(&programs[1], load)?;
        }
        for side in rounds.flat_map(|_| [0, 1]) {
            runs[side].push(run(&programs[side], load)?);
        }

        let cells: [_; MEASURES.len()] = array::from_fn(|index| {
            let [theirs, ours] =
                runs.each_ref().map(|runs| median(runs.iter().map(|run| run[index]).collect()));
            let (_, unit, bound) = MEASURES[index];
            let verdict = if ours > bound * theirs { ", **over**" } else { "" };
            format!("{ours:.0} / {theirs:.0} {unit} ({:.2}x{verdict})", ours / theirs)
        });
        (bench.print)(format!("| `{load}` | {} |\n", cells.join(" | ")));
    }
    Ok(())
}

fn run(program: &Path, load: &str) -> Outcome<Figures> {
    let mut words = load.split(' ');
    let setting = words.next().and_then(|setting| setting.split_once('='));
    let output = Finished::expect(Command::new(program).envs(setting).args(words))?;
    let output = String::from_utf8_lossy(&output);
    let numbers: Vec<_> = output.split(' ').filter_map(|word| word.parse().ok()).collect();
    numbers.try_into().map_err(|_| format!("{load}: cannot read {output:?}"))
}
