//! What coverage and the race detector cost, and how fast the fuzzer runs.

use std::fs;
use std::process::Command;

use super::building::empty_cache;
use super::{Bench, Cost, apps, go, measure, with_cache, write};
use crate::{Finished, Outcome, Toolchain};

const PACKAGE: &str = "encoding/json";
const FUZZ_TARGET: &str = include_str!("../../benchmarks/fuzz/json_test.go");
const TIMED_GCC: &str =
    "#!/bin/bash\ngcc \"$@\"\nstatus=$?\nLC_ALL=C times >>\"$0.log\"\nexit $status\n";
const FUZZ_RUNS: u32 = 200_000;

pub(super) fn coverage(bench: &Bench<'_>) -> Outcome {
    cold_test_build(bench, &["-cover"])?;

    let modes = ["set", "count", "atomic"];
    let run = |toolchain: &Toolchain, name: &str| {
        let dir = toolchain.goroot.join("src").join(PACKAGE);
        let mut command = toolchain.unlimited_command(toolchain.scratch().join(name), &dir);
        command.args(["-test.run=^$", "-test.bench=^BenchmarkCode(De|En)coder$"]);
        command.args(["-test.benchtime=30x", "-test.cpu=1"]);
        command
    };
    let build = |toolchain: &Toolchain, name: &str, flag: &str| {
        Finished::expect(&mut go(toolchain, &["test", "-c", "-o", name, flag, PACKAGE]))
    };

    bench.each(|toolchain| build(toolchain, "plain", "-cover=false"))?;
    bench.time("Encode and decode JSON", 5, |toolchain| Ok(run(toolchain, "plain")))?;
    for mode in modes {
        bench.each(|toolchain| build(toolchain, mode, &format!("-covermode={mode}")))?;
        let job = format!("The same with `-covermode={mode}`");
        bench.time(&job, 5, |toolchain| Ok(run(toolchain, mode)))?;
    }
    Ok(())
}

pub(super) fn race(bench: &Bench<'_>) -> Outcome {
    cold_test_build(bench, &["-race", "-cover"])?;
    apps::compare(bench, apps::Mode::Race)
}

/// For tuco, this includes compiling `cmd/cover` and `cmd/cgo`. A second row leaves out the C
/// compiler, as if its CPU time had been spread over all cores.
fn cold_test_build(bench: &Bench<'_>, flags: &[&str]) -> Outcome {
    let uses_cgo = flags.contains(&"-race");
    let costs = bench.each(|toolchain| {
        let script = toolchain.scratch().join("timed-gcc");
        let log = script.with_extension("log");
        write(&script, TIMED_GCC)?;
        write(&log, "")?;
        _ = fs::remove_file(toolchain.scratch().join("json.test"));

        let args = [&["test", "-c", "-vet=off"], flags, &[PACKAGE]].concat();
        let mut command = with_cache(go(toolchain, &args), &empty_cache(toolchain));
        if uses_cgo {
            Finished::expect(Command::new("chmod").arg("+x").arg(&script))?;
            command.env("CGO_ENABLED", "1").env("CC", &script);
        }
        let cost = measure(&mut command)?;
        Ok((cost, seconds_in(&fs::read_to_string(log).map_err(|error| error.to_string())?)))
    })?;

    let job = format!("`test -c {} {PACKAGE}`, empty cache", flags.join(" "));
    bench.cost_row(&job, costs.map(|(cost, _)| cost));
    if uses_cgo {
        let cores = rayon::current_num_threads() as f64;
        let without = |(cost, in_c): (Cost, f64)| Cost {
            seconds: cost.seconds - in_c / cores,
            cpu_seconds: cost.cpu_seconds - in_c,
            ..cost
        };
        bench.cost_row("The same without the C compiler's time", costs.map(without));
    }
    Ok(())
}

/// The sum of what the shell's `times` printed, in words such as `0m0.012s`.
fn seconds_in(log: &str) -> f64 {
    let seconds = |word: &str| {
        let (minutes, seconds) = word.strip_suffix('s')?.split_once('m')?;
        Some(60.0 * minutes.parse::<f64>().ok()? + seconds.parse::<f64>().ok()?)
    };
    log.split_whitespace().filter_map(seconds).sum()
}

pub(super) fn fuzzing(bench: &Bench<'_>) -> Outcome {
    bench.each(|toolchain| {
        write(&toolchain.scratch().join("json_test.go"), FUZZ_TARGET)?;
        let args = ["test", "-c", "-fuzz=.", "-o", "fuzzer", "json_test.go"];
        Finished::expect(&mut go(toolchain, &args))
    })?;

    let mut best = [0.0_f64; 2];
    for _ in bench.rounds(3) {
        let costs = bench.each(|toolchain| measure(&mut fuzzer(toolchain)))?;
        for (best, cost) in best.iter_mut().zip(costs) {
            *best = best.max(f64::from(FUZZ_RUNS) / cost.seconds);
        }
    }
    let shown = best.map(|rate| format!("{rate:.0} runs/s"));
    bench.row("Fuzz a JSON decoder, one worker", shown, best[1] / best[0]);
    Ok(())
}

/// Each run starts without the inputs that earlier ones have found.
fn fuzzer(toolchain: &Toolchain) -> Command {
    let dir = toolchain.scratch();
    _ = fs::remove_dir_all(dir.join("inputs"));
    let mut command = toolchain.unlimited_command(dir.join("fuzzer"), dir);
    command.args(["-test.fuzz=.", "-test.fuzzcachedir=inputs", "-test.parallel=1"]);
    command.arg(format!("-test.fuzztime={FUZZ_RUNS}x"));
    command
}
