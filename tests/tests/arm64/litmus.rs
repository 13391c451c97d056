//! The runtime's protocols that take no lock, against Arm's memory model.
//!
//! Each file in `runtime/litmus/` models one, and asks for the outcome that would break it. Updates
//! are written as exclusive loads and stores, which order less than single instructions do.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use tuco_testkit::{inputs, report_missing};
use tuco_tests::Finished;

use crate::{output, project_file, toolchain};

/// Each instruction that orders others, and the same without that.
const WEAKENINGS: &[(&str, &str)] = &[
    ("STLR", "STR"),
    ("LDAR", "LDR"),
    ("STLXR", "STXR"),
    ("LDAXR", "LDXR"),
    ("DMB ISHST", "NOP"),
    ("DMB ISHLD", "NOP"),
];

fn models() -> impl Iterator<Item = (PathBuf, String)> {
    inputs(project_file("runtime/litmus"), ".litmus").into_iter().map(|path| {
        let text = fs::read_to_string(&path).unwrap();
        (path, text)
    })
}

/// A model must also fail without its ordering, or it would show nothing.
#[test]
fn the_memory_model_allows_no_protocol_to_fail() {
    let toolchain = toolchain();
    let herd = || toolchain.command(project_file("../scripts/herd"), toolchain.scratch());
    if Finished::expect(herd().arg("-version")).is_err() {
        return report_missing("herd7", "the litmus tests");
    }

    let check = |text: &str, verdict: &str| {
        fs::write(toolchain.scratch().join("model.litmus"), text).unwrap();
        let report = output(herd().arg("model.litmus"));
        let observation = report.lines().find(|line| line.starts_with("Observation "));
        assert_eq!(observation.and_then(|line| line.split(' ').nth(2)), Some(verdict), "{report}");
    };
    for (_, text) in models() {
        check(&text, "Never");

        let weakened =
            WEAKENINGS.iter().fold(text.clone(), |text, (strong, weak)| text.replace(strong, weak));
        if weakened != text {
            check(&weakened, "Sometimes");
        }
    }
}

/// A line `code FUNCTION WORD...` in a model names instructions or callees that the function must
/// have, in that order.
#[test]
fn the_runtime_has_the_instructions_of_its_models() {
    let toolchain = toolchain();
    let arguments = ["build", "-runtime=tuco", "-gcflags=runtime=-S", "runtime"];
    let listing = output(toolchain.go(toolchain.scratch(), arguments).env("GOARCH", "arm64"));
    let functions = words_by_function(&listing);

    for (path, text) in models() {
        for claim in text.lines().filter_map(|line| line.strip_prefix("code ")) {
            let mut wanted = claim.split(' ');
            let function = wanted.next().and_then(|name| functions.get(name));
            let mut found = function.into_iter().flatten();
            let holds = wanted.all(|word| found.any(|it| it == word));
            assert!(holds, "{}: the runtime lacks {claim}", path.display());
        }
    }
}

/// Each function's mnemonics, with the callee in place of a call. A wrapper counts as part of it.
fn words_by_function(listing: &str) -> HashMap<String, Vec<String>> {
    let short = |name: &str| {
        name.trim_start_matches("runtime.").trim_end_matches("(SB)").replace(['(', '*', ')'], "")
    };

    let mut functions = HashMap::<_, Vec<_>>::new();
    let mut function = String::new();
    for line in listing.lines() {
        if let Some((name, _)) = line.split_once(" STEXT") {
            function = short(name);
        }
        let word = match line.split('\t').collect::<Vec<_>>()[..] {
            ["", _, "CALL", callee] => short(callee),
            ["", _, mnemonic, ..] => mnemonic.into(),
            _ => continue,
        };
        functions.entry(function.clone()).or_default().push(word);
    }
    functions
}
