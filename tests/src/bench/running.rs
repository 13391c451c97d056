//! How fast the generated code is.

use std::path::Path;

use super::{Bench, geometric_mean, go, median, write};
use crate::{Finished, Outcome, Toolchain};

const ROUNDS: usize = 7;

/// The standard library's own benchmarks, as listed in `benchmarks/std.tsv`.
pub(super) fn library(bench: &Bench<'_>) -> Outcome {
    let rows =
        include_str!("../../benchmarks/std.tsv").lines().filter(|line| !line.starts_with('#'));
    let mut ratios = Vec::new();
    for (package, pattern) in rows.filter_map(|line| line.split_once('\t')) {
        let folder = bench.toolchains[0].goroot.join("src").join(package);
        ratios.extend(compare(bench, package, package, &folder, pattern)?);
    }
    // One row gains so much that it would lift a mean.
    bench.summary_row("Library, median", median(ratios));
    Ok(())
}

pub(super) fn generics(bench: &Bench<'_>) -> Outcome {
    our_own(bench, "Generics", include_str!("../../benchmarks/generics_test.go"))
}

pub(super) fn loops(bench: &Bench<'_>) -> Outcome {
    our_own(bench, "Loops", include_str!("../../benchmarks/loops_test.go"))
}

/// Calls between Go and C.
pub(super) fn cgo(bench: &Bench<'_>) -> Outcome {
    let files = [
        ("go.mod", "module calls\ngo 1.26\n"),
        ("calls.go", include_str!("../../benchmarks/cgo/calls.go")),
        ("calls.c", include_str!("../../benchmarks/cgo/calls.c")),
        ("calls_test.go", include_str!("../../benchmarks/cgo/calls_test.go")),
    ];
    bench.each(|toolchain| {
        let folder = toolchain.scratch().join("calls");
        files.iter().try_for_each(|(name, text)| write(&folder.join(name), text))?;
        let mut build = go(toolchain, &["test", "-C", "calls", "-c", "-o", "../bench.test"]);
        Finished::expect(build.env("CGO_ENABLED", "1"))
    })?;
    compare_built(bench, "cgo:", bench.toolchains[0].scratch(), ".").map(drop)
}

fn our_own(bench: &Bench<'_>, title: &str, source: &str) -> Outcome {
    bench.each(|toolchain| write(&toolchain.scratch().join("own_test.go"), source))?;
    let ratios =
        compare(bench, &format!("{title}:"), "own_test.go", bench.toolchains[0].scratch(), ".")?;
    bench.summary_row(&format!("{title}, geometric mean"), geometric_mean(&ratios));
    bench.summary_row(&format!("{title}, median"), median(ratios));
    Ok(())
}

/// Prints a row for each of a package's benchmarks that matches, and gives the ratios.
fn compare(
    bench: &Bench<'_>,
    title: &str,
    package: &str,
    folder: &Path,
    pattern: &str,
) -> Outcome<Vec<f64>> {
    let build = ["test", "-c", "-vet=off", "-ldflags=-w", "-o", "bench.test", package];
    bench.each(|toolchain| Finished::expect(&mut go(toolchain, &build)))?;
    compare_built(bench, title, folder, pattern)
}

fn compare_built(
    bench: &Bench<'_>,
    title: &str,
    folder: &Path,
    pattern: &str,
) -> Outcome<Vec<f64>> {
    let rounds = bench
        .rounds(ROUNDS)
        .map(|_| bench.each(|toolchain| nanoseconds(toolchain, folder, pattern)));
    let rounds = rounds.collect::<Outcome<Vec<_>>>()?;
    let ratios = rounds[0][0].iter().enumerate().map(|(index, (name, _))| {
        let best = [0, 1].map(|side| {
            rounds.iter().map(|round| round[side][index].1).fold(f64::INFINITY, f64::min)
        });
        bench.row(
            &format!("{title} {name}"),
            best.map(|time| format!("{time:.*} ns", usize::from(time < 100.0))),
            best[0] / best[1],
        );
        best[0] / best[1]
    });
    Ok(ratios.collect())
}

/// The name and the time of each benchmark that matches.
fn nanoseconds(toolchain: &Toolchain, folder: &Path, pattern: &str) -> Outcome<Vec<(String, f64)>> {
    let mut command = toolchain.command(toolchain.scratch().join("bench.test"), folder);
    command.args(["-test.run=^$", "-test.cpu=1", "-test.benchtime=100ms", "-test.bench", pattern]);
    let output = String::from_utf8_lossy(&Finished::expect(&mut command)?).into_owned();
    let result = |line: &str| {
        let mut words = line.strip_prefix("Benchmark")?.split_once(" ns/op")?.0.split_whitespace();
        Some((words.next()?.to_owned(), words.last()?.parse().ok()?))
    };
    let times: Vec<_> = output.lines().filter_map(result).collect();
    if times.is_empty() {
        Err(format!("{pattern}: no time in the output\n{output}"))
    } else {
        Ok(times)
    }
}

/// Go's compiler, built by each toolchain, compiles `net/http`.
pub(super) fn real_work(bench: &Bench<'_>) -> Outcome {
    let gc = bench.toolchains[0];
    let list =
        |args: &[&str]| Finished::expect(&mut go(gc, &[&["list"], args, &["net/http"]].concat()));
    let mut imports = list(&[
        "-export",
        "-deps",
        "-f",
        "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}",
    ])?;
    imports.extend(list(&[
        "-f",
        "{{range $from, $to := .ImportMap}}importmap {{$from}}={{$to}}\n{{end}}",
    ])?);
    let files = String::from_utf8_lossy(&list(&["-f", "{{join .GoFiles \" \"}}"])?).into_owned();
    let config = gc.scratch().join("http.importcfg");
    std::fs::write(&config, imports).map_err(|error| error.to_string())?;
    bench.each(|toolchain| {
        Finished::expect(&mut go(toolchain, &["build", "-o", "compiler", "cmd/compile"]))
    })?;
    bench.time("Go's compiler, built by each, compiles net/http", ROUNDS, |toolchain| {
        let mut command = toolchain.unlimited_command(
            toolchain.scratch().join("compiler"),
            &gc.goroot.join("src/net/http"),
        );
        command
            .args(["-std", "-p=net/http", "-importcfg"])
            .arg(&config)
            .arg("-o")
            .arg(toolchain.scratch().join("http.a"));
        command.args(files.split_whitespace());
        Ok(command)
    })
}
