//! Asks `cmd/go` for the build list. It also downloads what is missing and, under `-mod=mod`,
//! updates `go.mod`.

use std::process::Stdio;

use tuco_tool::ToolError;

use super::modules::Versions;
use super::workspace::Workspace;
use super::{Tests, vendor};
use crate::cache::Record;
use crate::driver::Driver;
use crate::files::join;
use crate::key::{Hasher, Key};
use crate::{Result, process, programs};

/// The versions that `cmd/go` has chosen before, for the very same manifests.
pub(crate) fn remembered(driver: &Driver, workspace: &Workspace) -> Option<Versions> {
    driver.cache.get(key(driver, workspace)).map(|record| parse(&record.output))
}

/// The versions of the modules that `patterns` need. `cmd/go` prints its own errors.
pub(crate) fn solve(
    driver: &Driver,
    patterns: &[String],
    tests: Tests,
) -> Result<(Workspace, Versions)> {
    let Driver { env, options, .. } = driver;
    let mut go = programs::command("go", env)?;
    go.args([
        "list",
        "-deps",
        "-buildvcs=false",
        "-f={{with .Module}}{{.Path}} {{.Version}}{{end}}",
    ]);
    // In GOFLAGS, these would hide the errors or change the format.
    go.args(["-e=false", "-json=false"]);
    let tags = Some(options.tags.join(","));
    let values = [
        ("tags", &tags),
        ("mod", &options.module_mode),
        ("modfile", &options.modfile),
        ("overlay", &options.overlay),
    ];
    go.args(values.iter().filter_map(|(name, value)| Some(format!("-{name}={}", value.as_ref()?))));
    go.args((tests == Tests::With).then_some("-test"))
        .args(options.writable_module_cache.then_some("-modcacherw"));
    go.arg("--").args(patterns).stdin(Stdio::null()).stdout(Stdio::piped());
    let output = process::spawn(&mut go)?.wait_with_output().map_err(ToolError::failed)?;
    if !output.status.success() {
        return Err(ToolError::Reported);
    }
    let workspace = Workspace::find(driver)?;
    let mut versions = remembered(driver, &workspace).unwrap_or_default();
    versions.extend(parse(&output.stdout));
    let text: String =
        versions.iter().map(|(path, version)| format!("{path} {version}\n")).collect();
    driver
        .cache
        .put(key(driver, &workspace), &Record { output: text.into(), ..Record::default() })?;
    Ok((workspace, versions))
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
