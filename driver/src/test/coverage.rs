//! The coverage of tests: what each executable is told, and the profile of them all.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use rayon::prelude::*;
use serde_json::json;
use tuco_text::quote;
use tuco_tool::{ToolError, ToolResult};

use super::runner::{Subject, Task};
use super::settings::Settings;
use crate::Result;
use crate::build::script::{Step, args};
use crate::build::{Builder, Description};
use crate::coverage::{self, Coverage};
use crate::disk;
use crate::files::join;
use crate::key::Hasher;
use crate::load::{Graph, Package, PackageId};

/// The file from which a test learns of the covered packages that it does not link.
const OTHER_PACKAGES: &str = "metafiles.txt";
const PROFILE: &str = "cover.out";

/// The statements with which a test's main function starts.
pub(super) fn main_prologue(coverage: &Coverage, graph: &Graph, tested: &Package) -> String {
    let covered = graph.packages.iter().filter(|package| package.for_test.is_none());
    let covered = covered.filter(|package| package.cover.is_some());
    let (mut selected, scope): (Vec<_>, _) = if coverage.is_local() {
        (vec![tested.path()], String::new())
    } else {
        (covered.map(Package::path).collect(), format!(" in {}", coverage.patterns.join(", ")))
    };
    // The graph's order depends on what else is being tested.
    selected.sort_unstable();

    let selected: Vec<_> = selected.iter().map(|path| quote(path.as_bytes())).collect();
    let (selected, scope) = (selected.join(", "), quote(scope.as_bytes()));
    format!(
        "\tcfile.InitHook(true)\n\
         \ttestdeps.CoverMode = \"{}\"\n\
         \ttestdeps.Covered = {scope}\n\
         \ttestdeps.CoverSelectedPackages = []string{{{selected}}}\n\
         \ttestdeps.CoverSnapshotFunc = cfile.Snapshot\n\
         \ttestdeps.CoverProcessTestDirFunc = cfile.ProcessCoverTestDir\n\
         \ttestdeps.CoverMarkProfileEmittedFunc = cfile.MarkProfileEmitted\n",
        coverage.mode.name()
    )
}

/// What follows the time in the line of a test that passed.
pub(super) fn remark(output: &[u8]) -> String {
    let is_summary = |line: &&[u8]| line.starts_with(b"coverage: ");
    let lines =
        output.split(|&byte| byte == b'\n').map(|line| line.strip_prefix(b"\x16").unwrap_or(line));
    let summary = lines.rev().find(is_summary);
    summary.map_or(String::new(), |line| format!("\t{}", String::from_utf8_lossy(line)))
}

/// Gathers the profiles of one run of `tuco test`.
pub(super) struct Profiles<'a> {
    builder: &'a Builder<'a>,
    coverage: &'a Coverage,
    /// `-coverprofile`.
    output: Option<&'a str>,
    /// The packages on the command line whose statements count, even where they are not linked.
    described: BTreeMap<PackageId, Description>,
    /// The lines of each subject's profile, by its place on the command line.
    parts: Mutex<BTreeMap<usize, Vec<u8>>>,
}

impl<'a> Profiles<'a> {
    /// `None` unless tests run with coverage.
    pub fn new(
        builder: &'a Builder<'a>,
        settings: &'a Settings,
        subjects: &[Subject],
    ) -> Result<Option<Self>> {
        let driver = builder.driver;
        let coverage = driver.options.coverage.as_ref().filter(|_| !settings.flags.compile_only);
        let Some(coverage) = coverage else { return Ok(None) };
        let output = settings.profile.as_deref();
        let mut profiles =
            Self { builder, coverage, output, described: BTreeMap::new(), parts: Mutex::default() };
        // An old profile must not outlive a failure, and a bad path should show at once.
        profiles.write()?;

        let is_described = |subject: &&Subject| {
            let package = &builder.graph[subject.package];
            match subject.task {
                Task::Refuse(_) => false,
                Task::Compile if coverage.is_local() => coverage::is_coverable(driver, package),
                _ => package.cover.is_some(),
            }
        };
        if subjects.iter().any(|subject| is_described(&subject)) {
            builder.prepare_cover()?;
        }
        let describe = |&Subject { package, .. }: &Subject| {
            let mode = builder.graph[package].cover.unwrap_or(coverage.mode);
            Ok(builder.describe_statements(package, mode)?.map(|file| (package, file)))
        };
        let files = subjects.par_iter().filter(is_described).map(describe);
        let files: Vec<_> = driver.pool.install(|| files.collect::<Result<_>>())?;
        profiles.described = files.into_iter().flatten().collect();
        Ok(Some(profiles))
    }

    /// Adds what a test's result depends on beyond its executable.
    pub fn hash(&self, hasher: &mut Hasher) {
        hasher.flag(self.output.is_some());
        self.others().for_each(|(_, file)| _ = hasher.key(file.content));
    }

    fn others(&self) -> impl Iterator<Item = (&PackageId, &Description)> {
        self.described.iter().filter(|_| !self.coverage.is_local())
    }

    /// Where the counters and the profile of a package's test go.
    pub fn dir(&self, id: PackageId) -> String {
        join(&self.builder.work_dir(id), "gocoverdir")
    }

    /// Makes a test's folder, and returns the flags for its executable.
    pub fn prepare(&self, id: PackageId) -> Result<Vec<String>> {
        let dir = self.dir(id);
        let mut steps = vec![Step::MakeDir(dir.clone())];
        let (paths, files): (Vec<_>, Vec<_>) =
            self.others().map(|(&id, file)| (self.builder.graph[id].path(), &file.path)).unzip();
        if !paths.is_empty() {
            let list = json!({ "ImportPaths": paths, "MetaFileFragments": files });
            steps.push(Step::write_json(join(&dir, OTHER_PACKAGES), &list));
        }
        self.perform(&steps)?;

        let profile = self.output.map(|_| format!("-test.coverprofile={}", join(&dir, PROFILE)));
        Ok([format!("-test.gocoverdir={dir}")].into_iter().chain(profile).collect())
    }

    /// What a package's test has left, without the line that gives the mode. A test that crashed
    /// leaves nothing.
    pub fn read(&self, id: PackageId) -> Vec<u8> {
        let profile = disk::read(join(&self.dir(id), PROFILE)).unwrap_or_default();
        profile.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default().to_vec()
    }

    pub fn add(&self, index: usize, lines: Vec<u8>) {
        self.parts.lock().insert(index, lines);
    }

    /// Counts the statements of a package without tests as not run. Returns the line that says so,
    /// or `None` if it has none.
    pub fn add_untested(&self, index: usize, id: PackageId) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.described.get(&id) else { return Ok(None) };
        let mut steps = vec![Step::Run("covdata", args!["percent", "-i", &file.dir])];
        if self.output.is_some() {
            let profile = join(&self.dir(id), PROFILE);
            steps.push(Step::MakeDir(self.dir(id)));
            steps.push(Step::Run("covdata", args!["textfmt", "-i", &file.dir, "-o", profile]));
        }
        let line = self.perform(&steps)?;
        self.add(index, self.read(id));
        Ok(Some(line))
    }

    /// Returns what the steps print.
    fn perform(&self, steps: &[Step]) -> Result<Vec<u8>> {
        let builder = self.builder;
        if builder.driver.options.print_commands {
            builder.print(builder.shell().steps(steps, &[]));
        }
        if builder.driver.options.dry_run {
            return Ok(Vec::new());
        }
        let context = builder.driver.tools.clone().captured();
        let result = steps.iter().try_for_each(|step| builder.perform(step, &context));
        let output = context.stdout.take();
        match result {
            Ok(()) => Ok(output),
            Err(_) => Err(ToolError::failed(String::from_utf8_lossy(&output).trim_end())),
        }
    }

    /// Writes the profile, in the order of the command line.
    pub fn write(&self) -> ToolResult {
        let Some(path) = self.output.filter(|_| !self.builder.driver.options.dry_run) else {
            return Ok(());
        };
        let mut profile = format!("mode: {}\n", self.coverage.mode.name()).into_bytes();
        profile.extend(self.parts.lock().values().flatten());
        // It may be a device, such as /dev/stdout.
        disk::write(path, profile).map_err(|error| ToolError::file(path, error))
    }
}
