//! Makes one Go file of any number of programs, the harness that runs them and the helpers that
//! they use.

use std::collections::BTreeSet;

use super::outline::{Outline, words};

/// In these, a declaration uses only those before it.
const LIBRARY: [&str; 4] = [
    include_str!("go/harness.go"),
    include_str!("go/values.go"),
    include_str!("go/kernels.go"),
    include_str!("go/methods.go"),
];

const PACKAGES: [&str; 6] = ["runtime", "sync", "sync/atomic", "syscall", "time", "unsafe"];

/// The harness's one line that only Linux can compile. It saves time, and nothing needs it.
const YIELD: &str = "\t\tsyscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0)\n";

/// A main package that prints `seed N` and then runs that program, for each in turn or for the one
/// in `$SEED`.
pub fn source(programs: &[Outline]) -> String {
    let mut declarations = String::new();
    let mut calls = String::new();
    for program in programs {
        let suffix = if programs.len() > 1 { format!("_{}", program.seed) } else { String::new() };
        declarations += &program.declarations(&suffix);
        calls += &format!("\tlaunch(\"{}\", run{suffix})\n", program.seed);
    }
    declarations += &format!("\nfunc main() {{\n{calls}}}\n");

    let mut helpers = helpers_for(&declarations);
    if tuco_testkit::target().os != "linux" {
        helpers = helpers.replace(YIELD, "");
    }

    let used: BTreeSet<_> = words(&declarations).chain(code_words(&helpers)).collect();
    let is_used = |path: &&str| path.rsplit('/').next().is_some_and(|name| used.contains(name));
    let imports: String =
        PACKAGES.into_iter().filter(is_used).map(|path| format!("\t\"{path}\"\n")).collect();

    format!("package main\n\nimport (\n{imports})\n{declarations}{helpers}")
}

/// The declarations of the library that `code` needs.
fn helpers_for(code: &str) -> String {
    let mut used: BTreeSet<_> = words(code).collect();
    let mut helpers = String::new();

    for declaration in LIBRARY.into_iter().flat_map(declarations).rev() {
        // After `func`, `type` or `var` comes the name. A method goes with its receiver's type, one
        // word further.
        let position = if declaration.trim_start().starts_with("func (") { 2 } else { 1 };
        if code_words(declaration).nth(position).is_some_and(|name| used.contains(name)) {
            used.extend(code_words(declaration));
            helpers = format!("\n{}\n{helpers}", declaration.trim());
        }
    }
    helpers
}

/// Splits a file at each blank line that is outside all braces.
fn declarations(file: &str) -> Vec<&str> {
    let breaks = file
        .match_indices("\n\n")
        .map(|(at, _)| at)
        .filter(|&at| !file[at..].starts_with("\n\n\t"));
    let bounds: Vec<_> = [0].into_iter().chain(breaks).chain([file.len()]).collect();
    bounds.windows(2).map(|pair| &file[pair[0]..pair[1]]).collect()
}

fn code_words(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim_start().starts_with("//")).flat_map(words)
}
