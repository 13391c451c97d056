//! Asks `cmd/go` for the build list. It also downloads what is missing and, under `-mod=mod`,
//! updates `go.mod`.
//!
//! It names only the modules that some packages need, and vouches only for their imports. So its
//! answer is kept for the same question, and used again only while the imports are the same.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use tuco_tool::ToolError;
use tuco_tool::bytes;

use super::modules::Versions;
use super::workspace::Workspace;
use super::{Request, Tests, vendor};
use crate::cache::Record;
use crate::driver::Driver;
use crate::files::join;
use crate::key::{Hasher, Key};
use crate::{Result, go_command, process};

/// What `cmd/go` has said before to the same request, with the very same manifests.
pub(super) struct Answer {
    pub versions: Versions,
    /// A hash of the imports that it accepted.
    pub imports: Key,
}

pub(super) fn remembered(request: &Request<'_>, workspace: &Workspace) -> Option<Answer> {
    let record = request.driver.cache.get(key(request, workspace))?;
    Some(Answer { versions: parse(&record.output), imports: record.interface })
}

pub(super) fn remember(
    request: &Request<'_>,
    workspace: &Workspace,
    answer: &Answer,
) -> Result<()> {
    let lines = answer.versions.iter().map(|(path, version)| format!("{path} {version}\n"));
    let output = lines.collect::<String>().into();
    let record = Record { output, interface: answer.imports, ..Record::default() };
    request.driver.cache.put(key(request, workspace), &record)
}

/// The versions of the modules that a request needs. Tests go on in spite of errors in some
/// packages, so for them the errors come too.
pub(super) fn solve(request: &Request<'_>) -> Result<(Versions, Option<String>)> {
    let Request { driver, patterns, tests } = *request;
    if driver.options.never_solves {
        return Err(ToolError::failed("the build list is in doubt"));
    }
    match list(driver, patterns, tests, "-e=false") {
        Err(ToolError::Failed(complaint)) if tests == Tests::With => {
            Ok((list(driver, patterns, tests, "-e=true")?, Some(complaint)))
        }
        listed => Ok((listed?, None)),
    }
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
    go.args([on_errors, "-json=false", "-find=false"]);
    // Like `-tags`, these choose among the files.
    go.arg(format!("-race={}", options.race)).env("CGO_ENABLED", env.cgo_setting());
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
    go.arg(format!("-test={}", tests == Tests::With))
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

    // Loading gives this warning by itself.
    let news =
        remarks.split_inclusive('\n').filter(|line| !line.ends_with("matched no packages\n"));
    driver.warn(news.collect::<String>());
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

/// Covers the question, and all but the sources that decides the versions, or whether `cmd/go`
/// accepts the manifests.
fn key(request: &Request<'_>, workspace: &Workspace) -> Key {
    let Request { driver, patterns, tests } = *request;
    let Driver { env, options, .. } = driver;
    let mut hasher = Hasher::new("build list");
    hasher.key(driver.tools_key).list(&options.module_mode).list(&options.modfile);
    hasher.text(env.dir()).list(patterns).flag(tests == Tests::With);
    hasher.list(&options.tags).flag(options.race).flag(env.uses_cgo());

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
