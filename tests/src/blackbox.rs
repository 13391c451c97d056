//! Runs, on our runtime, the files of Go's own runtime tests that treat it as a black box.
//!
//! An overlay puts our sources in the place of Go's. A file of tests that needs the insides of Go's
//! runtime is excluded, and must fail to build when it is added to the others.

use std::fs;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use serde_json::Value;

use crate::{Finished, Outcome, Selection, Tally, Toolchain, go_test};

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The selection's names choose among the tests and the excluded files.
pub fn run(toolchain: &Toolchain, selection: &Selection<'_>) -> Outcome<Tally> {
    let exclusions = toolchain.exclusions(include_str!("../exclusions/blackbox.tsv"))?;
    let is_excluded = |file: &&str| exclusions.names().any(|name| name == *file);
    let mut list = toolchain
        .go(toolchain.scratch(), ["list", "-f", "{{.TestGoFiles}} {{.XTestGoFiles}}", "runtime"]);
    let files = String::from_utf8_lossy(&Finished::expect(list.env("TUCORUNTIME", "go"))?)
        .replace(['[', ']'], "");
    let (excluded, kept): (Vec<_>, Vec<_>) = files.split_whitespace().partition(is_excluded);

    let ours = our_runtime(toolchain)?;
    let flag = overlay_flag(toolchain, &ours, "kept", &kept)?;
    let names = selection.names.join("|");
    let prepare = |go: &mut Command| {
        _ = go.env("TUCORUNTIME", "go").env("GOFLAGS", &flag).args(["-run", &names])
    };
    let mut tally = go_test::run_packages(toolchain, &["runtime"], &exclusions, &prepare)?;

    let build_with = |file: &&str| {
        let flag = overlay_flag(toolchain, &ours, file, &[&kept[..], &[file]].concat())?;
        let mut build = toolchain
            .go(toolchain.scratch(), ["test", "-c", "-vet=off", "-o", file, &flag, "runtime"]);
        Finished::expect(build.env("TUCORUNTIME", "go")).map(drop)
    };
    let excluded = selection.pick(excluded, |file| file);
    let outcomes: Vec<_> = excluded.par_iter().map(build_with).collect();
    excluded
        .iter()
        .zip(outcomes)
        .for_each(|(file, outcome)| tally.record(file, outcome, &exclusions));
    if selection.is_all() {
        tally.expect_all(&exclusions);
    }
    Ok(tally)
}

/// An overlay with our runtime and our helpers for the tests, and none of Go's files.
fn our_runtime(toolchain: &Toolchain) -> Outcome<Value> {
    let project = Path::new(PROJECT);
    let mut script = toolchain.command(project.join("scripts/runtime-overlay"), project);
    let json = Finished::expect(
        script.args(tuco_testkit::inputs(project.join("tests/runtime/testdata"), ".go")),
    )?;
    serde_json::from_slice(&json).map_err(|error| format!("scripts/runtime-overlay: {error}"))
}

/// Writes an overlay that lets `files` of Go's tests show through `ours`, and gives the flag that
/// names it.
fn overlay_flag(
    toolchain: &Toolchain,
    ours: &Value,
    name: &str,
    files: &[&str],
) -> Outcome<String> {
    let mut overlay = ours.clone();
    let replaced = overlay["Replace"].as_object_mut().ok_or("the overlay replaces nothing")?;
    replaced
        .retain(|path, by| by != "" || !files.iter().any(|file| Path::new(path).ends_with(file)));

    let path = toolchain.scratch().join(format!("{name}.json"));
    fs::write(&path, overlay.to_string())
        .map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(format!("-overlay={}", path.display()))
}
