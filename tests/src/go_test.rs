//! Suites that `go test` runs: the standard library's, and those of third-party libraries.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::{Exclusions, Finished, Outcome, Selection, Tally, Toolchain};

/// Where Debian installs Go libraries.
const DEBIAN_GOPATH: &str = "/usr/share/gocode";

/// How a package's tests went.
#[derive(Default)]
struct Package {
    has_passed: bool,
    output: String,
    /// Top-level tests that were not skipped. One that never ended has failed.
    tests: BTreeMap<String, Test>,
}

#[derive(Default)]
struct Test {
    has_passed: bool,
    output: String,
}

/// The `-short` tests of the standard library. Each top-level test counts as one.
pub fn standard_library(toolchain: &Toolchain, selection: &Selection<'_>) -> Outcome<Tally> {
    let listed = Finished::expect(&mut toolchain.go(toolchain.scratch(), ["list", "std"]))?;
    let listed = String::from_utf8_lossy(&listed);
    let exclusions = Exclusions::parse(include_str!("../exclusions/std.tsv")).for_runtime_of(toolchain)?;
    let mut paths = selection.pick(listed.lines().collect(), |path| path);
    paths.retain(|path| !exclusions.not_to_run().any(|name| name == *path));
    let skipped: Vec<_> = exclusions.not_to_run().filter_map(|name| Some(name.rsplit_once('.')?.1)).collect();
    let skip = format!("-skip=^({})$", skipped.join("|"));
    let mut tally = Tally::default();
    for (path, package) in run_tests(toolchain, toolchain.scratch(), &paths, |go| _ = go.arg(skip))? {
        if !package.has_passed && package.tests.values().all(|test| test.has_passed) {
            tally.record(&path, Err(package.output), &exclusions);
        }
        for (name, test) in package.tests {
            tally.record(
                &format!("{path}.{name}"),
                if test.has_passed { Ok(()) } else { Err(test.output) },
                &exclusions,
            );
        }
    }
    Ok(tally)
}

/// The libraries in `corpus.tsv`. An import path passes if as many of its tests do as with gc.
pub fn corpus(toolchain: &Toolchain, selection: &Selection<'_>) -> Outcome<Tally> {
    let rows = include_str!("../corpus.tsv").lines().filter(|line| !line.starts_with('#'));
    let rows: Vec<Vec<&str>> = rows.map(|line| line.split('\t').collect()).collect();
    let wanted = rows.iter().flat_map(|row| row[1].split(' ').zip(row[3].split(' ')));
    let wanted = selection.pick(wanted.collect(), |(path, _)| path);
    if !wanted.iter().all(|(path, _)| Path::new(DEBIAN_GOPATH).join("src").join(path).exists()) {
        let packages: Vec<_> = rows.iter().map(|row| row[0]).collect();
        return Err(format!("first run: apt-get install --no-install-recommends {}", packages.join(" ")));
    }
    // Tests may write into their folders.
    let gopath = toolchain.scratch().join("gopath");
    Finished::expect(Command::new("cp").args(["-a", DEBIAN_GOPATH]).arg(&gopath))?;
    let paths: Vec<_> = wanted.iter().map(|&(path, _)| path).collect();
    let mut packages =
        run_tests(toolchain, &gopath, &paths, |go| _ = go.env("GOPATH", &gopath).env("GO111MODULE", "off"))?;
    let mut tally = Tally::default();
    for (path, count) in wanted {
        let package = packages.remove(path).unwrap_or_default();
        let (passed, failed): (Vec<_>, Vec<_>) = package.tests.values().partition(|test| test.has_passed);
        let outcome = if package.has_passed && passed.len().to_string() == count {
            Ok(())
        } else {
            let failures: String = failed.iter().map(|test| test.output.as_str()).collect();
            Err(format!("{} of {count} tests passed\n{failures}{}", passed.len(), package.output))
        };
        tally.record(path, outcome, &Exclusions::parse(""));
    }
    Ok(tally)
}

fn run_tests(
    toolchain: &Toolchain,
    dir: &Path,
    paths: &[&str],
    prepare: impl FnOnce(&mut Command),
) -> Outcome<BTreeMap<String, Package>> {
    let mut go = toolchain.unlimited_command(&toolchain.go, dir);
    go.args(["test", "-short", "-vet=off", "-count=1", "-json"]);
    if !toolchain.gcflags.is_empty() {
        go.arg(format!("-gcflags=all={}", toolchain.gcflags.join(" ")));
    }
    prepare(go.args(paths));
    let finished = Finished::run(&mut go)?;
    let mut packages: BTreeMap<String, Package> = BTreeMap::new();
    for event in
        finished.output.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok())
    {
        let text = |key: &str| event[key].as_str().unwrap_or_default();
        if !text("Package").is_empty() {
            packages.entry(text("Package").into()).or_default().note(text("Test"), text("Action"), text("Output"));
        } else if let Some(package) = text("ImportPath").split(' ').next().filter(|path| paths.contains(path)) {
            packages.entry(package.into()).or_default().output += text("Output");
        }
    }
    if packages.len() < paths.len() { Err(finished.failure()) } else { Ok(packages) }
}

impl Package {
    /// Takes in one event of `go test -json`.
    fn note(&mut self, test: &str, action: &str, output: &str) {
        let top = test.split('/').next().unwrap_or_default();
        match action {
            "pass" | "skip" if test.is_empty() => self.has_passed = true,
            _ if test.is_empty() => self.output += output,
            "skip" if test == top => _ = self.tests.remove(top),
            "run" | "pass" if test == top => self.tests.entry(top.into()).or_default().has_passed = action == "pass",
            _ if output.trim_start().starts_with("=== ") || output.trim_start().starts_with("--- PASS") => {}
            _ => self.tests.get_mut(top).into_iter().for_each(|test| test.output += output),
        }
    }
}
