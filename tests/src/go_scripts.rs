//! Go's script tests of the `go` command, run by Go's own harness.
//!
//! The harness is the test of package `cmd/go`. An overlay makes it run the command under test,
//! where it would run a copy of itself.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::{Exclusions, Finished, Outcome, Selection, Tally, Toolchain};

/// A file of the harness, some text in it, and what takes its place.
const EDITS: [(&str, &str, &str); 6] = [
    ("go_test.go", "os.Symlink(testExe, testGo)", "os.Symlink(gotool, testGo)"),
    // Scripts have no HOME, and would otherwise compile Go's programs anew with each GOCACHE.
    (
        "script_test.go",
        "extraEnvKeys = []string{",
        r#"extraEnvKeys = []string{"TUCOTOOLCACHE", "TUCOTOOLOVERLAY","#,
    ),
    // Run by root, a script would otherwise make the missing HOME that all of them share.
    ("script_test.go", "gopath := ", r#"must(s.Setenv("HOME", work+"/no-home")); gopath := "#),
    // The harness insists on telemetry, of which tuco has none. No script does.
    ("script_test.go", "checkCounters(t, telemetryDir)", "_ = telemetryDir"),
    // A failure shows only its own section of the script.
    ("script_test.go", "!testing.Verbose()", "true"),
    // Scripts that need the network skip themselves.
    (
        "../../internal/testenv/testenv.go",
        "func HasExternalNetwork() bool {",
        "func HasExternalNetwork() bool { return false",
    ),
];

/// These enclose the statements by which the harness, when it plays `cmd/go`, turns to its own
/// servers and takes the version that a script names.
const HOOKS: [&str; 2] = [r#"if os.Getenv("CMDGO_TEST_RUN_MAIN") != "" {"#, "cmdgo.Main()"];

/// `progress` gets a line for each script, and all that a failed one printed.
pub fn run(
    toolchain: &Toolchain,
    selection: &Selection<'_>,
    progress: &dyn Fn(&str),
) -> Outcome<Tally> {
    let dir = toolchain.goroot.join("src/cmd/go");
    let scripts = tuco_testkit::inputs(dir.join("testdata/script"), ".txt");
    let names = scripts.iter().filter_map(|path| path.file_name()?.to_str()).collect();
    let names = selection.pick(names, |name| name);
    let patterns: Vec<_> =
        names.iter().map(|name| regex_lite::escape(name.trim_end_matches(".txt"))).collect();

    let harness = toolchain.scratch().join("harness");
    let mut build = toolchain.go(&dir, ["test", "-c", "-vet=off", "-ldflags=-w", "-overlay"]);
    build.arg(harness_overlay(toolchain, &dir)?).arg("-o").arg(&harness);
    Finished::expect(&mut build)?;

    let mut tools = toolchain.go(&dir, ["env", "TUCOTOOLCACHE"]);
    let tools = String::from_utf8_lossy(&Finished::expect(&mut tools)?).trim().to_owned();
    let mut go = toolchain.unlimited_command(&toolchain.go, &dir);
    go.args(["tool", "test2json", "-t", "env"]);
    // test2json would pass on the shadow as GOROOT, with its `go` first on the PATH.
    let path = go.get_envs().find_map(|(name, value)| value.filter(|_| name == "PATH"));
    // A script that clears GOROOT leaves tuco to find the tree as on any machine with Go.
    let path =
        format!("PATH={}:{}/bin", path.unwrap_or_default().display(), toolchain.goroot.display());
    go.args(["-u", "CGO_ENABLED", "-u", "CC", "-u", "CXX", "-u", "TUCOCACHE", &path]);
    go.arg(format!("GOROOT={}", toolchain.goroot.display()));
    go.arg(format!("TUCOTOOLCACHE={tools}"));
    go.arg(format!("TUCOTOOLOVERLAY={}", hooks_overlay(toolchain, &dir)?.display()));
    go.arg(&harness).args(["-test.v=test2json", "-test.timeout=2h"]);
    go.arg(format!("-test.run=^TestScript$/^({})$", patterns.join("|")));
    let mut child = go.stdout(Stdio::piped()).spawn().map_err(|error| error.to_string())?;

    let exclusions = Exclusions::parse(include_str!("../exclusions/scripts.tsv"));
    let mut tally = Tally::default();
    let mut outputs = BTreeMap::<String, String>::new();
    let mut ended = 0;
    for line in BufReader::new(child.stdout.take().expect("it is piped")).lines() {
        let event: Value = serde_json::from_str(&line.unwrap_or_default()).unwrap_or_default();
        let text = |key: &str| event[key].as_str().unwrap_or_default();
        let name = text("Test").strip_prefix("TestScript/").unwrap_or_default();
        let output = outputs.entry(name.into()).or_default();
        *output += text("Output");
        if name.is_empty() || !matches!(text("Action"), "pass" | "fail" | "skip") {
            continue;
        }

        ended += 1;
        progress(&format!("{} {name} {}s\n", text("Action"), event["Elapsed"]));
        match text("Action") {
            "pass" => tally.record(name, Ok(()), &exclusions),
            "fail" => {
                progress(output);
                tally.record(name, Err(cause_first(output)), &exclusions);
            }
            _ if exclusions.names().any(|excluded| excluded == name) => tally.record_skipped(name),
            _ => {}
        }
    }
    child.wait().map_err(|error| error.to_string())?;

    if ended < names.len() {
        let rest = outputs.remove("").unwrap_or_default();
        return Err(format!("only {ended} of {} scripts ended\n{rest}", names.len()));
    }
    if selection.is_all() {
        tally.expect_all(&exclusions);
    }
    Ok(tally)
}

/// A short report shows the first lines of a failure, and the harness gives the cause last.
fn cause_first(output: &str) -> String {
    let cause = output.lines().find_map(|line| line.split_once("FAIL: testdata/script/"));
    format!("{}\n{output}", cause.map_or("", |(_, cause)| cause))
}

fn harness_overlay(toolchain: &Toolchain, dir: &Path) -> Outcome<PathBuf> {
    let mut files = BTreeMap::new();
    for (name, old, new) in EDITS {
        let text = files.remove(name).map_or_else(|| read(&dir.join(name)), Ok)?;
        if !text.contains(old) {
            return Err(format!("the harness has changed: {name} lacks {old}"));
        }
        files.insert(name, text.replacen(old, new, 1));
    }
    // A packager may have named a C compiler that the machine lacks.
    let tools = "package cfg\nconst DefaultPkgConfig = `pkg-config`\n\
                 func DefaultCC(_, _ string) string { return `gcc` }\n\
                 func DefaultCXX(_, _ string) string { return `g++` }\n";
    files.insert("internal/cfg/zdefaultcc.go", tools.into());
    write_overlay(toolchain, "harness.json", dir, &files)
}

/// Gives the `cmd/go` that tuco compiles for its own use the harness's [`HOOKS`].
fn hooks_overlay(toolchain: &Toolchain, dir: &Path) -> Outcome<PathBuf> {
    let source = read(&dir.join("go_test.go"))?;
    let between = |start, end| Some(source.split_once(start)?.1.split_once(end)?.0);
    let (imports, hooks) = between("import (", ")")
        .zip(between(HOOKS[0], HOOKS[1]))
        .ok_or("the harness has changed: its hooks are not in go_test.go")?;

    let is_used = |line: &&str| {
        let name = line.trim().trim_matches('"').rsplit('/').next().unwrap_or_default();
        let uses = regex_lite::Regex::new(&format!(r"\b{}\.[A-Z]", regex_lite::escape(name)));
        !name.is_empty() && uses.is_ok_and(|uses| uses.is_match(hooks))
    };
    let imports: Vec<_> = imports.lines().filter(is_used).collect();
    let text =
        format!("package main\nimport (\n{}\n)\nfunc init() {{{hooks}}}\n", imports.join("\n"));
    write_overlay(toolchain, "hooks.json", dir, &BTreeMap::from([("hooks.go", text)]))
}

/// Writes `files`, and the overlay called `name` that puts them in `dir`.
fn write_overlay(
    toolchain: &Toolchain,
    name: &str,
    dir: &Path,
    files: &BTreeMap<&str, String>,
) -> Outcome<PathBuf> {
    let write = |name: &str, text: &str| {
        let path = toolchain.scratch().join(name.replace('/', "_"));
        fs::write(&path, text).map_err(|error| format!("{}: {error}", path.display()))?;
        Outcome::Ok(path)
    };
    let replaced = files.iter().map(|(name, text)| Ok((dir.join(name), write(name, text)?)));
    let replaced: BTreeMap<_, _> = replaced.collect::<Outcome<_>>()?;
    write(name, &json!({ "Replace": replaced }).to_string())
}

fn read(path: &Path) -> Outcome<String> {
    fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))
}
