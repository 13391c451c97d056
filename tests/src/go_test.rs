//! Suites that `go test` runs: the standard library's, and those of third-party libraries.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use serde_json::Value;

use crate::{Exclusions, Finished, Outcome, Selection, Tally, Toolchain};

/// Where Debian installs Go libraries.
pub(crate) const DEBIAN_GOPATH: &str = "/usr/share/gocode";

pub(crate) const CORPUS: &str = include_str!("../corpus.tsv");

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
    let listed = list_standard(toolchain)?;
    let paths = selection.pick(listed.lines().collect(), |path| path);
    let exclusions = toolchain.exclusions(include_str!("../exclusions/std.tsv"))?;

    // This one needs Go's runtime, and would give that to all that are tested with it.
    let (plugin, paths): (Vec<_>, Vec<_>) = paths.into_iter().partition(|&path| path == "plugin");
    let mut tally = run_packages(toolchain, &paths, &exclusions, &|_| {})?;
    tally.add(run_packages(toolchain, &plugin, &exclusions, &|go| {
        go.env_remove("TUCORUNTIME");
    })?);
    if selection.is_all() {
        tally.expect_all(&exclusions);
    }
    Ok(tally)
}

/// The same under `-race`, where any report fails a test. `runtime/race` has the cases that must
/// be reported.
pub fn with_race_detector(toolchain: &Toolchain, selection: &Selection<'_>) -> Outcome<Tally> {
    let listed = list_standard(toolchain)?;
    let paths = selection.pick(listed.lines().collect(), |path| path);
    let exclusions = Exclusions::for_race_detector(include_str!("../exclusions/std.tsv"));
    // The runtime's tests build programs, and expect those to have the same runtime.
    run_packages(toolchain, &paths, &exclusions, &|go| _ = go.arg("-race").env("TUCORUNTIME", "go"))
}

pub(crate) fn list_standard(toolchain: &Toolchain) -> Outcome<String> {
    let listed = Finished::expect(&mut toolchain.go(toolchain.scratch(), ["list", "std"]))?;
    Ok(String::from_utf8_lossy(&listed).into())
}

/// Runs the tests of packages of the standard library. A test is called `path.TestName`, or
/// `path.TestName/subtest`.
///
/// An excluded test runs in a process of its own, where a crash takes no other test with it.
pub(crate) fn run_packages(
    toolchain: &Toolchain,
    paths: &[&str],
    exclusions: &Exclusions,
    prepare: &(dyn Fn(&mut Command) + Sync),
) -> Outcome<Tally> {
    let mut excluded: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (path, test) in exclusions.names().filter_map(|name| name.split_once('.')) {
        if paths.contains(&path) {
            excluded.entry(path).or_default().push(test);
        }
    }

    // `-skip` knows no packages, so one with exclusions needs its own command.
    let plain: Vec<_> = paths.iter().copied().filter(|path| !excluded.contains_key(path)).collect();
    let mut packages = run_tests(toolchain, toolchain.scratch(), &plain, prepare)?;
    for (path, tests) in &excluded {
        let patterns: Vec<_> = tests.iter().map(|test| exact_pattern(test)).collect();
        let skip = |go: &mut Command| prepare(go.args(["-skip", &patterns.join("|")]));
        packages.extend(run_tests(toolchain, toolchain.scratch(), &[path], skip)?);
    }

    let mut tally = Tally::default();
    for (path, package) in packages {
        if !package.has_passed && package.tests.values().all(|test| test.has_passed) {
            tally.record(&path, Err(package.output), exclusions);
        }
        for (name, test) in package.tests {
            let outcome = if test.has_passed { Ok(()) } else { Err(test.output) };
            tally.record(&format!("{path}.{name}"), outcome, exclusions);
        }
    }

    let alone: Vec<_> = excluded
        .iter()
        .flat_map(|(path, tests)| tests.iter().map(move |test| (path, test)))
        .collect();
    let run = |(path, test): &(&&str, &&str)| {
        // A test that hangs gets the time that its row states, and not ten minutes.
        let expected = exclusions.expected(&format!("{path}.{test}"));
        let limit = expected.iter().find_map(|text| text.strip_prefix("test timed out after "));
        let timeout = limit.map(|limit| format!("-timeout={limit}"));
        run_alone(toolchain, path, test, |go| prepare(go.args(timeout)))
    };
    let outcomes: Vec<_> = alone.par_iter().map(run).collect();
    for ((path, test), outcome) in alone.iter().zip(outcomes) {
        let name = format!("{path}.{test}");
        if outcome.as_ref().is_err_and(|output| output.contains(&format!("--- SKIP: {test} "))) {
            tally.record_skipped(&name);
        } else {
            tally.record(&name, outcome, exclusions);
        }
    }
    Ok(tally)
}

/// What `-run` and `-skip` need in order to match one test or subtest.
fn exact_pattern(test: &str) -> String {
    let levels: Vec<_> =
        test.split('/').map(|level| format!("^{}$", regex_lite::escape(level))).collect();
    levels.join("/")
}

/// A test that skips itself, or does not exist, has not passed.
fn run_alone(
    toolchain: &Toolchain,
    path: &str,
    test: &str,
    prepare: impl FnOnce(&mut Command),
) -> Outcome {
    let mut go = test_command(toolchain, toolchain.scratch());
    prepare(go.args(["-v", path]));
    let finished = Finished::run(go.args(["-run", &exact_pattern(test)]))?;
    let output = String::from_utf8_lossy(&finished.output);
    if finished.is_success && output.contains(&format!("--- PASS: {test} ")) {
        Ok(())
    } else {
        Err(output.into())
    }
}

/// The libraries in `corpus.tsv`.
pub fn corpus(toolchain: &Toolchain, selection: &Selection<'_>) -> Outcome<Tally> {
    libraries(toolchain, CORPUS, selection)
}

/// The import paths in a table of libraries, each with the number of its tests that pass with gc.
pub(crate) fn read_libraries<'a>(
    table: &'a str,
    selection: &Selection<'_>,
) -> Outcome<Vec<(&'a str, &'a str)>> {
    let rows = table.lines().filter(|line| !line.starts_with('#'));
    let rows: Vec<Vec<&str>> = rows.map(|line| line.split('\t').collect()).collect();
    let wanted = rows.iter().flat_map(|row| row[1].split(' ').zip(row[3].split(' ')));
    let wanted = selection.pick(wanted.collect(), |(path, _)| path);
    if wanted.iter().all(|(path, _)| Path::new(DEBIAN_GOPATH).join("src").join(path).exists()) {
        return Ok(wanted);
    }
    let packages: Vec<_> = rows.iter().map(|row| row[0]).collect();
    Err(format!("first run: apt-get install --no-install-recommends {}", packages.join(" ")))
}

/// Tests may write into their folders, so they run in a copy of Debian's libraries.
pub(crate) fn copy_libraries(toolchain: &Toolchain) -> Outcome<PathBuf> {
    let gopath = toolchain.scratch().join("gopath");
    Finished::expect(Command::new("cp").args(["-a", DEBIAN_GOPATH]).arg(&gopath))?;
    Ok(gopath)
}

/// An import path passes if as many of its tests do as with gc.
pub(crate) fn libraries(
    toolchain: &Toolchain,
    table: &str,
    selection: &Selection<'_>,
) -> Outcome<Tally> {
    let wanted = read_libraries(table, selection)?;
    let gopath = copy_libraries(toolchain)?;
    let paths: Vec<_> = wanted.iter().map(|&(path, _)| path).collect();
    let mut packages = run_tests(toolchain, &gopath, &paths, |go| {
        _ = go.env("GOPATH", &gopath).env("GO111MODULE", "off")
    })?;
    let mut tally = Tally::default();
    for (path, count) in wanted {
        let package = packages.remove(path).unwrap_or_default();
        let (passed, failed): (Vec<_>, Vec<_>) =
            package.tests.values().partition(|test| test.has_passed);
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

pub(crate) fn test_command(toolchain: &Toolchain, dir: &Path) -> Command {
    let mut go = toolchain.unlimited_command(&toolchain.go, dir);
    go.args(["test", "-short", "-vet=off", "-count=1"]);
    if !toolchain.gcflags.is_empty() {
        go.arg(format!("-gcflags=all={}", toolchain.gcflags.join(" ")));
    }
    go
}

fn run_tests(
    toolchain: &Toolchain,
    dir: &Path,
    paths: &[&str],
    prepare: impl FnOnce(&mut Command),
) -> Outcome<BTreeMap<String, Package>> {
    if paths.is_empty() {
        return Ok(BTreeMap::new());
    }
    let mut go = test_command(toolchain, dir);
    prepare(go.arg("-json").args(paths));
    let finished = Finished::run(&mut go)?;
    let mut packages: BTreeMap<String, Package> = BTreeMap::new();
    for event in finished
        .output
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Value>(line).ok())
    {
        let text = |key: &str| event[key].as_str().unwrap_or_default();
        if !text("Package").is_empty() {
            packages.entry(text("Package").into()).or_default().note(
                text("Test"),
                text("Action"),
                text("Output"),
            );
        } else if let Some(package) =
            text("ImportPath").split(' ').next().filter(|path| paths.contains(path))
        {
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
            "run" | "pass" if test == top => {
                self.tests.entry(top.into()).or_default().has_passed = action == "pass"
            }
            _ if output.trim_start().starts_with("=== ")
                || output.trim_start().starts_with("--- PASS") => {}
            _ => self.tests.get_mut(top).into_iter().for_each(|test| test.output += output),
        }
    }
}
