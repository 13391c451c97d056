//! Files whose comments mark the errors in them: `/* ERROR "part of the message" */`, or `ERRORx` for a pattern.
//! A first line such as `// -lang=go1.20` sets the language version. A folder is one package.

use std::path::{Path, PathBuf};

use regex_lite::Regex;
use tuco_syntax::{ExprId, ExprKind, unquote};
use tuco_types::Constant;

use crate::library::{GOROOT, Library, Outcome};

/// Files of Go's suite that we do not pass, one a line with the reason.
const EXCLUSIONS: &str = include_str!("exclusions.txt");

/// The suite calls a built-in `assert`. This conversion is constant too, and just as long.
const ASSERT: &str = "(bool)(";

#[test]
fn own_files() {
    crate::with_large_stacks(|| run_suite(&Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata"), &["errors"], ""));
}

#[test]
fn go_type_checker_suite() {
    let folders = ["check", "examples", "fixedbugs", "spec"];
    crate::with_large_stacks(|| run_suite(&GOROOT.join("src/internal/types/testdata"), &folders, EXCLUSIONS));
}

fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn run_suite(root: &Path, folders: &[&str], exclusions: &str) {
    let library = Library::new();
    let (mut passed, mut failed, mut excluded) = (0, 0, 0);
    for path in folders.iter().flat_map(|folder| sorted_entries(&root.join(folder))) {
        let name = path.strip_prefix(root).unwrap().display().to_string();
        let run = std::panic::AssertUnwindSafe(|| mismatches(&library, &name, &path));
        let mismatches = std::panic::catch_unwind(run).unwrap_or_else(|_| vec!["the checker panicked".into()]);
        match (mismatches.is_empty(), exclusions.lines().any(|line| line.split(' ').next() == Some(&name))) {
            (true, false) => passed += 1,
            (false, true) => excluded += 1,
            (passes, _) => {
                println!(
                    "FAIL {name}{}\n  {}",
                    if passes { ": it is excluded, but passes" } else { "" },
                    mismatches.join("\n  ")
                );
                failed += 1;
            }
        }
    }
    println!("{passed} passed, {failed} failed, {excluded} excluded");
    assert!(passed > 0 && failed == 0);
}

struct Mark {
    file: usize,
    line: u32,
    pattern: Regex,
}

fn marks(file: usize, text: &str) -> Vec<Mark> {
    let comment = Regex::new(r#"(?:/\*|//) ERROR(x?) ("(?:[^"\\]|\\.)*"|`[^`]*`)"#).unwrap();
    let mut marks = Vec::new();
    for (line, text) in (1..).zip(text.lines()).filter(|(_, text)| text.contains("ERROR")) {
        // A mark inside another comment does not count.
        let is_live = |found: &regex_lite::Captures| !text[..found.get(0).unwrap().start()].contains("//");
        for found in comment.captures_iter(text).filter(is_live) {
            let wanted = String::from_utf8(unquote(&found[2]).unwrap().into()).unwrap();
            // Go takes a brace literally unless it starts a count.
            let pattern = if found[1].is_empty() {
                regex_lite::escape(&wanted)
            } else {
                wanted.replace("\\{", "{").replace('{', "\\{")
            };
            marks.push(Mark { file, line, pattern: Regex::new(&pattern).unwrap() });
        }
    }
    marks
}

fn mismatches(library: &Library, name: &str, path: &Path) -> Vec<String> {
    let paths = if path.is_dir() { sorted_entries(path) } else { vec![path.to_owned()] };
    let texts: Vec<_> = paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let version =
        Regex::new(r"^//.* -lang=go1\.(\d+)").unwrap().captures(&texts[0]).map(|found| found[1].parse().unwrap());
    let assert = Regex::new(r"\bassert( ?)\(").unwrap();
    let source = |(path, text): (&PathBuf, &String)| {
        let text =
            if text.contains("func assert") { text.into() } else { assert.replace_all(text, format!("$1{ASSERT}")) };
        (path.file_name().unwrap().display().to_string(), text.as_bytes().to_vec())
    };
    let outcome = library.check(name, paths.iter().zip(&texts).map(source).collect(), version);
    let mut marks: Vec<_> = texts.iter().enumerate().flat_map(|(file, text)| marks(file, text)).collect();
    let mut mismatches = false_assertions(&outcome);
    for error in &outcome.errors {
        let (text, line) = (
            library.show(&outcome.files, error),
            outcome.files[error.file.index()].source.physical_location(error.span.start).line,
        );
        let message = text.split_once(": ").unwrap().1;
        match marks
            .iter()
            .position(|mark| (mark.file, mark.line) == (error.file.index(), line) && mark.pattern.is_match(message))
        {
            Some(index) => _ = marks.remove(index),
            None => mismatches.push(format!("unexpected {text}")),
        }
    }
    mismatches.extend(marks.iter().map(|mark| format!("line {} lacks the error {}", mark.line, mark.pattern)));
    mismatches
}

fn false_assertions(outcome: &Outcome) -> Vec<String> {
    let mut failures = Vec::new();
    for decl in &outcome.checked.decls {
        let file = &outcome.files[decl.file.index()];
        let is_assertion =
            |&expr: &ExprId| matches!(file[expr].kind, ExprKind::Call { .. }) && file.text(expr).starts_with(ASSERT);
        let assertions = file[decl.decl].exprs.clone().map(ExprId::new).filter(is_assertion);
        let untrue = assertions.filter(|&expr| decl.facts.constant(expr) == Some(&Constant::Bool(false)));
        failures.extend(untrue.map(|expr| format!("{} is false", file.text(expr))));
    }
    failures
}
