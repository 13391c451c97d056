//! WebAssembly modules, as Node runs them.

use std::path::Path;
use std::process::Command;

use tuco_testkit::{inputs, report_missing};
use tuco_tests::{Finished, Toolchain};

use crate::{output, project_file, toolchain};

/// Between them they stop goroutines, move stacks, recover from panics and use `reflect`.
const PROGRAMS: [&str; 6] =
    ["block_sizes", "closures", "features", "range_func", "resumed_loops", "return_addresses"];

/// `None` if there is nothing to run modules with.
fn with_node() -> Option<Toolchain> {
    let is_there = Command::new("node").args(["--no-warnings", "-e", "require('wasi')"]).output();
    if !is_there.is_ok_and(|ended| ended.status.success()) {
        report_missing("Node 20 (scripts/setup-node)", "WebAssembly programs");
        return None;
    }
    Some(toolchain())
}

/// `go` with a verb, for one of the two systems.
fn go(toolchain: &Toolchain, dir: &Path, system: &str, verb: &str) -> Command {
    let mut go = toolchain.go(dir, [verb, "-gcflags=all=-d=check"]);
    go.envs([("GOOS", system), ("GOARCH", "wasm")]).env_remove("TUCORUNTIME");
    go
}

fn run(toolchain: &Toolchain, dir: &Path, system: &str, source: &Path) -> Result<Vec<u8>, String> {
    let mut go = go(toolchain, dir, system, "run");
    Finished::expect(go.arg("-exec").arg(project_file("../scripts/run-wasm")).arg(source))
}

#[test]
fn programs_run_in_node() {
    let Some(toolchain) = with_node() else { return };
    let sources = inputs(project_file("programs"), ".go");
    for (name, system) in PROGRAMS.into_iter().zip(["js", "wasip1"].into_iter().cycle()) {
        let source = sources.iter().find(|source| source.ends_with(format!("{name}.go"))).unwrap();
        let printed = run(&toolchain, toolchain.scratch(), system, source);
        assert_eq!(printed.map(String::from_utf8), Ok(Ok(String::new())), "{name} on {system}");
    }

    let printed = run(&toolchain, &project_file("wasm"), "wasip1", Path::new("./dialect"));
    assert_eq!(printed.map(String::from_utf8), Ok(Ok(String::new())));
}

#[test]
fn a_library_and_its_host_call_each_other() {
    let Some(toolchain) = with_node() else { return };
    let (dir, library) = (project_file("wasm"), toolchain.scratch().join("library.wasm"));
    let mut build = go(&toolchain, &dir, "wasip1", "build");
    output(
        build.args(["-buildvcs=false", "-buildmode=c-shared", "-o"]).arg(&library).arg("./reactor"),
    );

    let mut host = toolchain.command("node", &dir);
    host.args(["--no-warnings", "--wasm-max-mem-pages=2048", "reactor/host.js"]);
    assert_eq!(output(host.arg(&library)), "112.25\n212\n5050 6\ntrue true true\n");
}

#[test]
fn a_switch_may_span_more_than_an_engines_longest_table() {
    let Some(toolchain) = with_node() else { return };
    // These are just dense enough for a table.
    let cases = (0..2).map(|parity| {
        let values: Vec<_> = (0..5000).map(|nth| (7 * (2 * nth + parity)).to_string()).collect();
        format!("case {}: sum += {}\n", values.join(","), 1 + parity)
    });
    let cases: String = cases.collect();
    let main = format!("sum := 0\nfor i := range 80000 {{ switch i {{\n{cases}}} }}\nprint(sum)");

    let source = toolchain.scratch().join("switch.go");
    std::fs::write(&source, format!("package main\nfunc main() {{\n{main}\n}}\n")).unwrap();
    let printed = run(&toolchain, toolchain.scratch(), "wasip1", &source);
    assert_eq!(printed.map(String::from_utf8), Ok(Ok("15000".into())));
}
