//! Files whose comments mark the errors in them: `/* ERROR "part of the message" */`, or `ERRORx`
//! for a pattern. A first line such as `// -lang=go1.20` sets the language version. A folder is one
//! package.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex_lite::Regex;
use tuco_syntax::{ExprId, ExprKind};
use tuco_testkit::{Exclusions, Tally, inputs};
use tuco_text::unquote;
use tuco_types::Constant;

use crate::library::{GOROOT, Library, Outcome};

/// Where we differ from Go's suite, by `file:line`. The rest of such a file must still match.
const EXCLUSIONS: &str = include_str!("../../../../tests/exclusions/type-checker.tsv");

/// The suite calls a built-in `assert`. This conversion is constant too, and just as long.
const ASSERT: &str = "(bool)(";

#[test]
fn own_files() {
    crate::with_large_stacks(|| {
        run_suite(&Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata"), &["errors"], "")
    });
}

#[test]
fn go_type_checker_suite() {
    let folders = ["check", "examples", "fixedbugs", "spec"];
    crate::with_large_stacks(|| {
        run_suite(&GOROOT.join("src/internal/types/testdata"), &folders, EXCLUSIONS)
    });
}

/// A file that matches counts as one test, and so does each line that does not.
fn run_suite(root: &Path, folders: &[&str], exclusions: &'static str) {
    let library = Library::new();
    let exclusions = Exclusions::parse(exclusions);
    let mut tally = Tally::default();
    for path in folders.iter().flat_map(|folder| inputs(root.join(folder), "")) {
        let name = path.strip_prefix(root).unwrap().display().to_string();
        let mut lines: BTreeMap<u32, String> = BTreeMap::new();
        for (line, text) in mismatches(&library, &name, &path) {
            *lines.entry(line).or_default() += &(text + "\n");
        }

        if lines.is_empty() {
            tally.record(&name, Ok(()), &exclusions);
        }
        for (line, text) in lines {
            tally.record(&format!("{name}:{line}"), Err(text), &exclusions);
        }
    }
    tally.expect_all(&exclusions);
    print!("{}", tally.report(true));
    assert!(tally.is_success());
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
        let is_live =
            |found: &regex_lite::Captures| !text[..found.get(0).unwrap().start()].contains("//");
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

/// The text with the suite's own built-in functions taken out, and the tests of those functions cut
/// off.
fn without_test_builtins(text: &str) -> String {
    let text = text.split("func assert1(").next().unwrap();
    Regex::new(r"\bassert( ?)\(").unwrap().replace_all(text, format!("$1{ASSERT}")).into()
}

/// The lines whose errors differ from their marks, and how.
fn mismatches(library: &Library, name: &str, path: &Path) -> Vec<(u32, String)> {
    let paths = if path.is_dir() { inputs(path, "") } else { vec![path.to_owned()] };
    let texts: Vec<_> = paths
        .iter()
        .map(|path| without_test_builtins(&std::fs::read_to_string(path).unwrap()))
        .collect();
    let version = Regex::new(r"^//.* -lang=go1\.(\d+)")
        .unwrap()
        .captures(&texts[0])
        .map(|found| found[1].parse().unwrap());
    let source = |(path, text): (&PathBuf, &String)| {
        (path.file_name().unwrap().display().to_string(), text.clone().into())
    };
    let outcome = library.check(name, paths.iter().zip(&texts).map(source).collect(), version);
    let marks: Vec<_> =
        texts.iter().enumerate().flat_map(|(file, text)| marks(file, text)).collect();
    let (mut mismatches, mut met) = (false_assertions(&outcome), BTreeSet::new());
    for error in outcome.errors.iter().filter(|error| {
        !(error.message.starts_with(ASSERT) && error.message.ends_with("is not used"))
    }) {
        let line =
            outcome.files[error.file.index()].source.physical_location(error.span.start).line;
        let text = library.show(&outcome.files, error);
        // About branches the suite has another parser's wording, where we have gc's.
        let is_parsers = !outcome.checked.diagnostics.contains(error);
        let meets = |mark: &Mark| {
            (mark.file, mark.line) == (error.file.index(), line)
                && (is_parsers || mark.pattern.is_match(text.split_once(": ").unwrap().1))
        };
        met.extend((0..marks.len()).filter(|&index| meets(&marks[index])));
        if !marks.iter().any(meets) {
            mismatches.push((line, format!("unexpected {text}")));
        }
    }
    let unmet = marks.iter().enumerate().filter(|(index, _)| !met.contains(index));
    mismatches
        .extend(unmet.map(|(_, mark)| (mark.line, format!("no error matches {}", mark.pattern))));
    mismatches
}

fn false_assertions(outcome: &Outcome) -> Vec<(u32, String)> {
    let mut failures = Vec::new();
    for decl in &outcome.checked.decls {
        let file = &outcome.files[decl.file.index()];
        let is_assertion = |&expr: &ExprId| {
            matches!(file[expr].kind, ExprKind::Call { .. }) && file.text(expr).starts_with(ASSERT)
        };
        let assertions = file[decl.decl].exprs.clone().map(ExprId::new).filter(is_assertion);
        let untrue =
            assertions.filter(|&expr| decl.facts.constant(expr) == Some(&Constant::Bool(false)));
        failures.extend(untrue.map(|expr| {
            (file.source.location(file[expr].pos).line, format!("{} is false", file.text(expr)))
        }));
    }
    failures
}
