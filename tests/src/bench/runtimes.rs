//! Our runtime beside Go's, with our compiler on both sides.

use std::path::PathBuf;
use std::process::Command;

use super::{Bench, HELLO, Pair, file_size, go, measure, write};
use crate::{Finished, Outcome};

const ROUNDS: usize = 3;
const STARTS: usize = 300;
const PRINTLN: &str = "package main\nfunc main() { println(\"hello\") }\n";
const WORKLOADS: [(&str, &str); 10] = [
    ("trees", "Binary trees"),
    ("records", "Records of mixed sizes"),
    ("pingpong", "Unbuffered channels"),
    ("pipeline", "Buffered channels"),
    ("select", "Select"),
    ("spawn", "Goroutine creation"),
    ("million", "A million goroutines"),
    ("mutex", "A contended mutex"),
    ("http", "HTTP on loopback"),
    ("largeheap", "Churn in a 1 GB live heap"),
];

pub(super) fn compare(bench: &Bench<'_>) -> Outcome {
    (bench.print)(
        "\n| Job | Go's runtime | tuco's | Go's / tuco's |\n| --- | --- | --- | --- |\n".into(),
    );
    let programs = build(bench, include_str!("../../runtime/bench/main.go"))?;
    for (workload, job) in WORKLOADS {
        let rounds = if workload == "largeheap" { 1 } else { ROUNDS };
        let best = fastest(&programs, bench.rounds(rounds), |command| {
            let output = String::from_utf8_lossy(&Finished::expect(command.arg(workload))?)
                .trim()
                .to_owned();
            let time = output.split(' ').next().and_then(|time| time.parse().ok());
            Ok((time.ok_or_else(|| format!("{workload}: no time in {output:?}"))?, output))
        })?;
        bench.row(job, best.clone().map(|(_, shown)| shown), best[0].0 / best[1].0);
    }

    let programs = build(bench, HELLO)?;
    let best = fastest(&programs, bench.rounds(STARTS), |command| {
        measure(command).map(|cost| (cost.seconds, format!("{:.0} µs", cost.seconds * 1e6)))
    })?;
    bench.row("Run hello", best.clone().map(|(_, shown)| shown), best[0].0 / best[1].0);
    for (job, source) in [("Size of hello, stripped", HELLO), ("The same with `println`", PRINTLN)]
    {
        let programs = build(bench, source)?;
        bench.size_row(job, [file_size(&programs[0])?, file_size(&programs[1])?]);
    }
    Ok(())
}

fn build(bench: &Bench<'_>, source: &str) -> Outcome<Pair<PathBuf>> {
    let tuco = bench.toolchains[1];
    write(&tuco.scratch().join("program.go"), source)?;
    let [first, second] = ["go", "tuco"].map(|runtime| {
        let name = format!("on-{runtime}");
        Finished::expect(&mut go(
            tuco,
            &["build", "-runtime", runtime, "-ldflags=-s -w", "-o", &name, "program.go"],
        ))
        .map(|_| tuco.scratch().join(name))
    });
    Ok([first?, second?])
}

/// Runs the programs in turn, and gives each one's least time with what `run` said of it.
fn fastest(
    programs: &Pair<PathBuf>,
    rounds: std::ops::Range<usize>,
    run: impl Fn(&mut Command) -> Outcome<(f64, String)>,
) -> Outcome<Pair<(f64, String)>> {
    let mut best = [0, 1].map(|_| (f64::INFINITY, String::new()));
    for side in rounds.flat_map(|_| [0, 1]) {
        let result = run(&mut Command::new(&programs[side]))?;
        if result.0 < best[side].0 {
            best[side] = result;
        }
    }
    Ok(best)
}
