//! Go's own tests of cgo and the build modes, and those of third-party libraries that use cgo.

use std::process::Command;

use crate::go_test::{libraries, run_packages};
use crate::{Outcome, Selection, Tally, Toolchain};

/// The folders of `cmd/cgo/internal`, but for those that need shared Go libraries, a sanitizer,
/// SWIG or Fortran.
const SUITES: [&str; 11] = [
    "test",
    "testcarchive",
    "testcshared",
    "testerrors",
    "testgodefs",
    "testlife",
    "testnocgo",
    "testout",
    "testso",
    "teststdio",
    "testtls",
];
/// Only Go's runtime loads plugins, so `TUCORUNTIME` does not apply to this one.
const PLUGINS: &str = "testplugin";

pub fn run(toolchain: &Toolchain, selection: &Selection<'_>) -> Outcome<Tally> {
    let exclusions = toolchain.exclusions(include_str!("../exclusions/cgo.tsv"))?;
    let run_suites = |names: &[&str], prepare: &(dyn Fn(&mut Command) + Sync)| {
        let paths: Vec<_> = names.iter().map(|name| format!("cmd/cgo/internal/{name}")).collect();
        let paths = selection.pick(paths.iter().map(String::as_str).collect(), |path| path);
        // Whole suites skip themselves under `-short`.
        run_packages(toolchain, &paths, &exclusions, &|go| prepare(go.arg("-short=false")))
    };

    let mut tally = run_suites(&SUITES, &|_| {})?;
    tally.add(run_suites(&[PLUGINS], &|go| _ = go.env_remove("TUCORUNTIME"))?);
    tally.add(libraries(toolchain, include_str!("../cgo.tsv"), selection)?);
    if selection.is_all() {
        tally.expect_all(&exclusions);
    }
    Ok(tally)
}
