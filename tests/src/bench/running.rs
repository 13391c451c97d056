//! How fast the generated code is.

use super::{Bench, go};
use crate::{Finished, Outcome, Toolchain};

const ROUNDS: usize = 3;

/// The standard library's own benchmarks, as listed in `benchmarks/std.tsv`.
pub(super) fn library(bench: &Bench<'_>) -> Outcome {
    let rows = include_str!("../../benchmarks/std.tsv").lines().filter(|line| !line.starts_with('#'));
    let mut ratios = Vec::new();
    for (package, pattern) in rows.filter_map(|line| line.split_once('\t')) {
        bench.each(|toolchain| {
            Finished::expect(&mut go(toolchain, &["test", "-c", "-vet=off", "-o", "bench.test", package]))
        })?;
        let mut best = [f64::INFINITY; 2];
        for _ in 0..ROUNDS {
            let times = bench.each(|toolchain| nanoseconds(toolchain, package, pattern))?;
            best = [best[0].min(times[0]), best[1].min(times[1])];
        }
        let name = pattern.replace("Benchmark", "").replace(['^', '$'], "");
        bench.row(&format!("{package} {name}"), best.map(|time| format!("{time:.0} ns")), best[0] / best[1]);
        ratios.push(best[0] / best[1]);
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    bench.row("Library benchmarks, geometric mean", Default::default(), mean);
    Ok(())
}

fn nanoseconds(toolchain: &Toolchain, package: &str, pattern: &str) -> Outcome<f64> {
    let mut command =
        toolchain.command(toolchain.scratch().join("bench.test"), &toolchain.goroot.join("src").join(package));
    command.args(["-test.run=^$", "-test.cpu=1", "-test.benchtime=150ms", "-test.bench", pattern]);
    let output = String::from_utf8_lossy(&Finished::expect(&mut command)?).into_owned();
    let time = output.split_once(" ns/op").and_then(|(before, _)| before.split_whitespace().last()?.parse().ok());
    time.ok_or_else(|| format!("{package}: no time in the output\n{output}"))
}

/// Go's compiler, built by each toolchain, compiles `net/http`.
pub(super) fn real_work(bench: &Bench<'_>) -> Outcome {
    let gc = bench.toolchains[0];
    let list = |args: &[&str]| Finished::expect(&mut go(gc, &[&["list"], args, &["net/http"]].concat()));
    let mut imports =
        list(&["-export", "-deps", "-f", "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}"])?;
    imports.extend(list(&["-f", "{{range $from, $to := .ImportMap}}importmap {{$from}}={{$to}}\n{{end}}"])?);
    let files = String::from_utf8_lossy(&list(&["-f", "{{join .GoFiles \" \"}}"])?).into_owned();
    let config = gc.scratch().join("http.importcfg");
    std::fs::write(&config, imports).map_err(|error| error.to_string())?;
    bench.each(|toolchain| Finished::expect(&mut go(toolchain, &["build", "-o", "compiler", "cmd/compile"])))?;
    bench.time("Go's compiler, built by each, compiles net/http", ROUNDS, |toolchain| {
        let mut command =
            toolchain.unlimited_command(toolchain.scratch().join("compiler"), &gc.goroot.join("src/net/http"));
        command
            .args(["-std", "-p=net/http", "-importcfg"])
            .arg(&config)
            .arg("-o")
            .arg(toolchain.scratch().join("http.a"));
        command.args(files.split_whitespace());
        Ok(command)
    })
}
