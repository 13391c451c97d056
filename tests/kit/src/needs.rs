//! Checks that need something which a machine may lack.
//!
//! With `CI` set, the lack fails the test. Otherwise it is noted in the file that `TUCO_NOT_RUN`
//! names, which `scripts/test` prints at its end, or else on standard error.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

/// A file of the official toolchain, such as `bin/go`, which Go's source archive does not have.
/// `check` says what cannot be done without it.
#[track_caller]
pub fn official(file: &str, check: &str) -> Option<PathBuf> {
    let path = tuco_tool::goroot::find().unwrap().join(file);
    if !path.exists() {
        report_missing(&format!("$GOROOT/{file}"), check);
        return None;
    }
    Some(path)
}

/// Whether `program` is on the `PATH`. `check` says what cannot be done without it.
#[track_caller]
pub fn has_program(program: &str, check: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_found = std::env::split_paths(&path).any(|folder| folder.join(program).is_file());
    if !is_found {
        report_missing(program, check);
    }
    is_found
}

/// Says that `check` was not made, since this machine lacks `need`.
#[track_caller]
pub fn report_missing(need: &str, check: &str) {
    let line = format!("not run, for want of {need}: {check}\n");
    let is_ci =
        std::env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()));
    assert!(!is_ci, "{line}With CI set, every check must run.");

    // One write keeps the line whole beside other tests' lines. Unlike `eprint!`, it is not
    // captured.
    let written = match std::env::var_os("TUCO_NOT_RUN") {
        Some(log) => OpenOptions::new()
            .append(true)
            .create(true)
            .open(log)
            .unwrap()
            .write_all(line.as_bytes()),
        None => std::io::stderr().write_all(line.as_bytes()),
    };
    written.unwrap();
}
