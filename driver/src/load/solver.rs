//! Asks `cmd/go` for the build list. It also downloads what is missing and, under `-mod=mod`,
//! updates `go.mod`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use tuco_tool::ToolError;
use tuco_tool::bytes;

use super::modules::Versions;
use super::workspace::Workspace;
use super::{Tests, vendor};
use crate::cache::Record;
use crate::driver::Driver;
use crate::files::join;
use crate::key::{Hasher, Key};
use crate::{Result, go_command, process};

/// The versions that `cmd/go` has chosen before, for the very same manifests.
pub(crate) fn remembered(driver: &Driver, workspace: &Workspace) -> Option<Versions> {
    driver.cache.get(key(driver, workspace)).map(|record| parse(&record.output))
}

/// The versions of the modules that `patterns` need. Tests go on in spite of errors in some
/// packages, so for them the errors come too.
pub(crate) fn solve(
    driver: &Driver,
    patterns: &[String],
    tests: Tests,
) -> Result<(Workspace, Versions, Option<String>)> {
    if driver.options.never_solves {
        return Err(ToolError::failed("the build list is in doubt"));
    }
    let (listed, complaint) = match list(driver, patterns, tests, "-e=false") {
        Err(ToolError::Failed(complaint)) if tests == Tests::With => {
            (list(driver, patterns, tests, "-e=true")?, Some(complaint))
        }
        listed => (listed?, None),
    };

    let workspace = Workspace::find(driver)?;
    let mut versions = remembered(driver, &workspace).unwrap_or_default();
    versions.extend(listed);
    if complaint.is_none() {
        let lines = versions.iter().map(|(path, version)| format!("{path} {version}\n"));
        let record = Record { output: lines.collect::<String>().into(), ..Record::default() };
        driver.cache.put(key(driver, &workspace), &record)?;
    }
    Ok((workspace, versions, complaint))
}

fn list(driver: &Driver, patterns: &[String], tests: Tests, on_errors: &str) -> Result<Versions> {
    let Driver { env, options, .. } = driver;
    let mut go = go_command::command(env)?;
    go.args([
        "list",
        "-deps",
        "-buildvcs=false",
        "-f={{with .Module}}{{.Path}} {{.Version}}{{end}}",
    ]);
    // GOFLAGS may have other values for these.
    go.args([on_errors, "-json=false"]);
    let tags = Some(options.tags.join(","));
    let values = [
        ("tags", &tags),
        ("mod", &options.module_mode),
        ("modfile", &Some(options.modfile.clone().unwrap_or_default())),
        ("overlay", &options.overlay),
    ];
    go.args(
        values
            .iter()
            .filter_map(|(name, value)| Some(bytes::word(format!("-{name}={}", value.as_ref()?)))),
    );
    go.args((tests == Tests::With).then_some("-test"))
        .args(options.writable_module_cache.then_some("-modcacherw"));
    go.arg("--").args(patterns.iter().map(bytes::word)).stdin(Stdio::null()).stdout(Stdio::piped());
    let mut child = process::spawn(go.stderr(Stdio::piped()))?;
    let stderr = BufReader::new(child.stderr.take().expect("it is piped"));
    let (output, remarks) = std::thread::scope(|scope| {
        let remarks = scope.spawn(|| show_progress(stderr, driver));
        (child.wait_with_output(), remarks.join().unwrap_or_default())
    });

    let output = output.map_err(ToolError::failed)?;
    if !output.status.success() {
        return Err(ToolError::failed(remarks.trim_start_matches("go: ").trim_end()));
    }
    driver.warn(remarks);
    Ok(parse(&output.stdout))
}

/// Passes on the news of downloads as it comes, and returns the rest.
fn show_progress(stderr: impl BufRead, driver: &Driver) -> String {
    let mut rest = String::new();
    for line in stderr.split(b'\n').map_while(std::io::Result::ok) {
        let line = format!("{}\n", bytes::escape(&line));
        match ["go: downloading ", "go: finding ", "go: found "]
            .iter()
            .any(|news| line.starts_with(news))
        {
            true => driver.warn(line),
            false => rest += &line,
        }
    }
    rest
}

/// Covers all that can change and that decides the versions, or whether `cmd/go` accepts the
/// manifests.
fn key(driver: &Driver, workspace: &Workspace) -> Key {
    let mut hasher = Hasher::new("build list");
    hasher.key(driver.tools_key).list(&driver.options.module_mode).list(&driver.options.modfile);
    let mut add =
        |path: String| _ = hasher.text(&path).text(driver.files.read(&path).unwrap_or_default());
    for manifest in workspace.manifests() {
        let folders =
            manifest.file.replaces.iter().filter(|replace| replace.new_version.is_empty());
        folders.for_each(|replace| add(manifest.resolve(&replace.new_path) + "/go.mod"));
        add(manifest.path.clone());
        add(manifest.sum_path());
    }
    if let Some(top) = workspace.top().filter(|top| vendor::is_used(top, driver)) {
        add(join(&top.dir, vendor::LIST));
    }
    hasher.finish()
}

fn parse(text: &[u8]) -> Versions {
    let text = String::from_utf8_lossy(text);
    let pairs = text
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter(|(_, version)| !version.is_empty());
    pairs.map(|(path, version)| (path.to_owned(), version.to_owned())).collect()
}
