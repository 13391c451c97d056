//! Finds the export data that an import path names.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use tuco_export::{ExportData, Importer};
use tuco_obj::Import;
use tuco_tool::clean_path;
use tuco_tool::importcfg::ImportCfg;
use tuco_tool::{Context, ToolError};
use tuco_types::{PackageId, Types};

use crate::Host;
use crate::settings::Settings;

pub(crate) struct Imports<'a> {
    pub importer: Arc<Importer>,
    config: Option<ImportCfg>,
    types: &'a Types,
    settings: &'a Settings,
    context: &'a Context,
    host: &'a dyn Host,
}

impl<'a> Imports<'a> {
    pub fn new(
        types: &'a Types,
        settings: &'a Settings,
        context: &'a Context,
        host: &'a dyn Host,
    ) -> Result<Self, ToolError> {
        let config = settings
            .flags
            .importcfg
            .as_deref()
            .map(|file| ImportCfg::read(file, context))
            .transpose()?;
        Ok(Self { importer: Importer::install(types), config, types, settings, context, host })
    }

    /// The error says why the package cannot be imported.
    pub fn import(&self, written: &str) -> Result<PackageId, String> {
        let path = self.resolve(written)?;
        if path == "main" {
            return Err("cannot import \"main\"".into());
        }
        if path == self.settings.package {
            return Err(format!("import {path:?} while compiling that package (import cycle)"));
        }
        let data = self.open(&path)?;
        if !self.importer.has(&path) {
            self.open_homes(&data)?.into_iter().for_each(|home| self.importer.add_home(home));
        }
        let package = self.importer.add(self.types, data);
        match self.types.package_path(package) {
            actual
                if actual == path
                    || path.starts_with('/')
                    || actual == tuco_obj::UNLINKABLE_PACKAGE =>
            {
                Ok(package)
            }
            actual => Err(format!("its archive was compiled as package {actual:?}")),
        }
    }

    fn open(&self, path: &str) -> Result<Arc<ExportData>, String> {
        self.host.open_import(&self.locate(path)?).map_err(|error| error.to_string())
    }

    /// The packages that shallow export data leaves declarations to, directly or not, unless the
    /// importer has them.
    fn open_homes(&self, data: &Arc<ExportData>) -> Result<Vec<Arc<ExportData>>, String> {
        let mut opened = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = vec![data.clone()];
        while let Some(data) = pending.pop() {
            for path in data.homes().filter(|&path| !self.importer.has(path)) {
                if !seen.insert(path.to_owned()) {
                    continue;
                }
                if path == self.settings.package {
                    return Err(format!("it depends on {path:?} (import cycle)"));
                }
                let refuse = |cause: &str| format!("its export data needs that of {path}: {cause}");
                let home = self.open(path).map_err(|cause| refuse(&cause))?;
                if home.package_path() != path {
                    return Err(refuse("that archive was compiled as another package"));
                }
                pending.push(home.clone());
                opened.push(home);
            }
        }
        Ok(opened)
    }

    fn resolve(&self, written: &str) -> Result<String, String> {
        let flags = &self.settings.flags;
        let path = self.config.as_ref().map_or(written, |config| config.resolve(written));
        if path.starts_with('/') {
            return Err("import path cannot be absolute path".into());
        }
        if !matches!(path.split('/').next(), Some("." | "..")) {
            return match clean_path(path) {
                clean if clean == path => Ok(clean),
                clean => Err(format!("non-canonical import path {path:?} (should be {clean:?})")),
            };
        }
        if flags.nolocalimports {
            return Err("local imports disallowed".into());
        }
        let base = flags
            .local_prefix
            .as_deref()
            .map_or_else(|| tuco_tool::bytes::text(self.context.dir()), Into::into);
        Ok(clean_path(&format!("{base}/{path}")))
    }

    fn locate(&self, path: &str) -> Result<PathBuf, String> {
        let found = match &self.config {
            Some(config) if !path.starts_with('/') || config.package_files.contains_key(path) => {
                config.package_files.get(path).cloned().map(Ok)
            }
            _ => {
                let dirs = self
                    .settings
                    .flags
                    .import_dirs
                    .iter()
                    .map(String::as_str)
                    .chain(path.starts_with('/').then_some(""));
                let mut files = dirs.flat_map(|dir| {
                    ["a", "o"]
                        .map(|extension| self.context.path(format!("{dir}/{path}.{extension}")))
                });
                files.find(|file| file.is_file()).map(Ok).or_else(|| self.host.find_package(path))
            }
        };
        found.ok_or("file not found")?.map_err(|error| error.to_string())
    }

    /// The entries that make the linker load the packages.
    pub fn for_linker(&self, packages: &[PackageId]) -> Vec<Import> {
        let entry = |&package: &PackageId| {
            let fingerprint = match self.settings.flags.fingerprints {
                Some(false) => self.importer.is_direct(package).then(Default::default)?,
                _ => self.importer.fingerprint(package)?,
            };
            Some(Import { path: self.types.package_path(package).into(), fingerprint })
        };
        packages.iter().filter_map(entry).collect()
    }

    pub fn with_init_tasks(&self, packages: &[PackageId]) -> Vec<PackageId> {
        packages.iter().copied().filter(|&package| self.importer.has_init_task(package)).collect()
    }
}
