//! The steps that run Go's `cmd/cover`, which rewrites a package's source to count its statements.

use serde_json::json;
use sha2::{Digest, Sha256};
use tuco_tool::{ToolError, ToolResult};

use super::Builder;
use super::script::{Step, args};
use crate::Result;
use crate::cache::Record;
use crate::coverage::Mode;
use crate::disk;
use crate::files::join;
use crate::key::{Hasher, Key};
use crate::load::{COMMAND_LINE, Package, PackageId};

/// What `cmd/cover` tells the compiler.
const COMPILER_CONFIG: &str = "coveragecfg";

/// A file that lists a package's statements, which makes them count even if no test links it.
pub(crate) struct Description {
    /// It is the only such file in this folder.
    pub dir: String,
    pub path: String,
    pub content: Key,
}

/// Whether a profile names the package's files by their folder, as it has no import path.
pub(super) fn is_named_by_folder(package: &Package) -> bool {
    package.path() == COMMAND_LINE || package.path().starts_with("_/")
}

impl Builder<'_> {
    /// Builds `cmd/cover` once, ahead of the threads that describe statements.
    pub fn prepare_cover(&self) -> ToolResult {
        if self.driver.options.dry_run { Ok(()) } else { self.go_tools.path("cover").map(drop) }
    }

    /// Adds the steps that rewrite a covered package. `sources` are its Go files, and become what
    /// is to be compiled. Returns the compiler's flags.
    pub(super) fn cover(
        &self,
        id: PackageId,
        sources: &mut Vec<String>,
        steps: &mut Vec<Step>,
    ) -> Vec<String> {
        let Some(mode) = self.graph[id].cover else { return Vec::new() };
        let dir = self.work_dir(id);
        let (rewriting, rewritten) = self.rewrite(id, mode, &dir, "");
        steps.extend(rewriting);

        // Test files come after the folder's own.
        sources.splice(..self.graph[id].folder.go.len(), rewritten);
        args!["-coveragecfg", join(&dir, COMPILER_CONFIG)]
    }

    /// The steps, and the Go files that they leave in `dir`.
    fn rewrite(
        &self,
        id: PackageId,
        mode: Mode,
        dir: &str,
        description: &str,
    ) -> (Vec<Step>, Vec<String>) {
        let package = &self.graph[id];
        let config = json!({
            "OutConfig": join(dir, COMPILER_CONFIG),
            "PkgPath": package.path(),
            "PkgName": package.folder.name,
            "Granularity": "perblock",
            "ModulePath": package.location.module.as_ref().map_or("", |module| &module.path),
            "Local": is_named_by_folder(package),
            "EmitMetaFile": description,
        });

        let sources = package.folder.go.iter();
        let inputs: Vec<_> = sources.clone().map(|source| self.actual(package, source)).collect();
        let mut outputs = vec![join(dir, "covervars.go")];
        outputs.extend(
            sources.map(|source| {
                join(dir, &format!("{}.cover.go", source.name.trim_end_matches(".go")))
            }),
        );

        let (config_file, list_file) = (join(dir, "pkgcfg.txt"), join(dir, "coveroutfiles.txt"));
        let prefix = variable_prefix(package);
        let flags = args![
            "-pkgcfg",
            &config_file,
            "-mode",
            mode.name(),
            "-var",
            prefix,
            "-outfilelist",
            &list_file
        ];
        let steps = vec![
            Step::write_json(config_file, &config),
            Step::Write { path: list_file, text: outputs.join("\n") + "\n" },
            Step::Run("cover", [flags, inputs].concat()),
        ];
        (steps, outputs)
    }

    /// `None` if the package has no functions, or a fault that compiling it will report.
    pub fn describe_statements(&self, id: PackageId, mode: Mode) -> Result<Option<Description>> {
        let (driver, package) = (self.driver, &self.graph[id]);
        let dir = join(&self.work_dir(id), "statements");
        let path = join(&dir, "covmeta.package");
        let mut steps = vec![Step::MakeDir(dir.clone())];
        steps.extend(self.rewrite(id, mode, &dir, &path).0);

        let mut hasher = Hasher::new("statements");
        let key = hasher.key(self.inputs(id)).text(mode.name()).text(package.dir()).finish();
        let cached = driver.cache.get(key).filter(|_| !driver.options.rebuild);
        if driver.options.print_commands && (driver.options.dry_run || cached.is_none()) {
            self.print(self.shell().steps(&steps, &[]));
        }
        if driver.options.dry_run {
            return Ok(Some(Description { dir, path, content: Key::default() }));
        }

        let bytes = if let Some(record) = cached {
            disk::create_dir_all(&dir).map_err(|error| ToolError::file(&dir, error))?;
            driver.tools.write(&path, &record.output)?;
            record.output
        } else {
            let context = driver.tools.clone().captured();
            if steps.iter().try_for_each(|step| self.perform(step, &context)).is_err() {
                return Ok(None);
            }
            let record = Record { output: context.read(&path)?, ..Record::default() };
            if self.is_as_loaded(id) {
                driver.cache.put(key, &record)?;
            }
            record.output
        };
        Ok((!bytes.is_empty()).then(|| Description { dir, path, content: Key::of(&bytes) }))
    }
}

/// The start of the added variables' names. The hash keeps them apart from the package's own.
fn variable_prefix(package: &Package) -> String {
    let hash = Sha256::digest(package.path());
    format!("goCover_{}_", &format!("{hash:x}")[..12])
}
