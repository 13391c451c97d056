//! `-pgo`: which CPU profile guides the compiler. All of a program's packages get the same one.
//!
//! The cache keeps its summary, so a build that compiles nothing does not parse it.

use std::sync::Arc;

use tuco_compile::Profile;
use tuco_tool::{ToolError, ToolResult};

use super::Builder;
use super::script::{Step, args};
use crate::Result;
use crate::cache::Record;
use crate::driver::Driver;
use crate::files::{base_name, join};
use crate::key::{Hasher, Key};
use crate::load::{Graph, Package, PackageId};

/// The profile that a command has by default, in its folder.
const DEFAULT: &str = "default.pgo";

pub(super) struct Chosen {
    path: String,
    /// What the compiler is told to read.
    pub summary_name: String,
    pub key: Key,
    /// It is parsed once for all compilations.
    pub profile: Arc<Profile>,
    is_new: bool,
}

/// The file that a package gets without being told, if it is a command and has one.
fn default_for(driver: &Driver, package: &Package) -> Option<String> {
    let is_wanted = package.is_command && matches!(driver.options.pgo.as_str(), "" | "auto");
    is_wanted.then(|| join(package.dir(), DEFAULT)).filter(|path| driver.files.is_file(path))
}

/// Cuts a list of packages into the runs that can be built together. A command with a default
/// profile is alone in its run.
pub(crate) fn runs<'a>(
    driver: &Driver,
    graph: &Graph,
    roots: &'a [PackageId],
) -> Vec<&'a [PackageId]> {
    let is_plain = |&root: &PackageId| default_for(driver, &graph[root]).is_none();
    let runs: Vec<_> =
        roots.chunk_by(|first, second| is_plain(first) && is_plain(second)).collect();
    if runs.is_empty() { vec![roots] } else { runs }
}

impl Chosen {
    /// `work` is the build's temporary folder.
    pub fn new(
        driver: &Driver,
        graph: &Graph,
        roots: &[PackageId],
        work: &str,
    ) -> Result<Option<Self>> {
        let path = match (driver.options.pgo.as_str(), roots) {
            ("" | "auto", &[root]) => default_for(driver, &graph[root]),
            ("" | "auto" | "off", _) => None,
            (name, _) => Some(driver.env.absolute(name)),
        };
        let Some(path) = path else { return Ok(None) };

        let read =
            |bytes: &[u8]| Profile::read(bytes).map_err(|error| ToolError::file(&path, error));
        let bytes = driver.files.read(&path).map_err(|error| ToolError::file(&path, error))?;
        let key = Hasher::new("profile").key(driver.tools_key).key(Key::of(&bytes)).finish();
        let record = driver.cache.get(key).filter(|_| !driver.options.rebuild);
        let cached = record
            .and_then(|record| Some((record.content, driver.cache.open_file(record.content)?)));

        let (profile, summary_name) = match &cached {
            Some((content, summary)) => (read(summary)?, driver.cache.file_path(*content)),
            None => (read(&bytes)?, join(work, &format!("profile-{key}"))),
        };
        let (profile, is_new) = (Arc::new(profile), cached.is_none());
        Ok(Some(Self { path, summary_name, key, profile, is_new }))
    }

    /// How the build information names it.
    pub fn recorded_name(&self, driver: &Driver) -> &str {
        if driver.options.trimpath { base_name(&self.path) } else { &self.path }
    }
}

impl Builder<'_> {
    /// Does what `preprofile` would, unless the cache has its result.
    pub(super) fn summarize_profile(&self) -> ToolResult {
        let Some(chosen) = self.profile.as_ref().filter(|chosen| chosen.is_new) else {
            return Ok(());
        };
        let Driver { options, cache, files, tools, .. } = self.driver;
        if options.print_commands {
            let args = args!["-i", files.actual(&chosen.path), "-o", &chosen.summary_name];
            let steps = [Step::MakeDir(self.work.clone()), Step::Run("preprofile", args)];
            self.print(self.shell().steps(&steps, &[]));
        }
        if options.dry_run {
            return Ok(());
        }

        let summary = chosen.profile.summary();
        tools.write(&chosen.summary_name, &summary)?;
        cache.put(chosen.key, &Record { content: cache.put_file(&summary)?, ..Record::default() })
    }
}
