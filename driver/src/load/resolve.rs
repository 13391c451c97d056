//! Maps import paths to folders and folders to import paths, in GOROOT, in modules and in GOPATH.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tuco_tool::clean_path;

use super::graph::command_name;
use super::modfile::{ModFile, Strictness};
use super::modules::{Module, ModuleError, Modules};
use super::pattern::is_folder;
use super::workspace::{Workspace, real};
use crate::cgo;
use crate::driver::Driver;
use crate::files::{ancestors, base_name, below, join, parent};

/// The import path of a package that is made of the files on the command line.
pub(crate) const COMMAND_LINE: &str = "command-line-arguments";

/// Where a package is.
#[derive(Clone, Debug, Default)]
pub(crate) struct Location {
    pub path: String,
    pub dir: String,
    /// Whether it is in GOROOT.
    pub is_standard: bool,
    pub module: Option<Arc<Module>>,
}

impl Location {
    /// What the code that cgo writes for this package imports.
    pub fn cgo_imports(&self) -> &'static [&'static str] {
        match self.path.as_str() {
            cgo::RUNTIME => &["unsafe"],
            // Package syscall depends on these.
            "runtime/race" | "runtime/msan" | "runtime/asan" => &["unsafe", cgo::RUNTIME],
            _ => &["unsafe", cgo::RUNTIME, "syscall"],
        }
    }
}

pub(crate) type Located = Result<Arc<Location>, ResolveError>;

/// Why an import path or a folder names no package that may be used.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum ResolveError {
    #[error("malformed import path {0:?}: invalid char {1:?}")]
    InvalidChar(String, char),
    #[error("malformed import path {0:?}: leading dash")]
    LeadingDash(String),
    #[error("malformed import path {0:?}: invalid path element")]
    InvalidElement(String),
    #[error("{0}: can only use path@version syntax with get, install and run")]
    HasVersion(String),
    #[error("disallowed import path {0:?}")]
    Disallowed(String),
    #[error("local import {0:?} in non-local package")]
    LocalInNonLocal(String),
    #[error("{0:?} is relative, but relative import paths are not supported in module mode")]
    RelativeInModule(String),
    #[error("{written} must be imported as {inside}")]
    NamesVendor { written: String, inside: String },
    #[error("use of internal package {0} not allowed")]
    Internal(String),
    #[error("ambiguous import: found package {path} in a module and in std ({standard})")]
    AlsoInStd { path: String, standard: String },
    #[error("package {path} is not in std ({standard})")]
    NotInStd { path: String, standard: String },
    #[error(
        "cannot find package {path:?} in any of:\n\t{standard} (from $GOROOT){}",
        from_gopath(.tried)
    )]
    NotInGopath { path: String, standard: String, tried: Vec<String> },
    #[error("stat {0}: directory not found")]
    NoFolder(String),
    #[error(
        "go.mod file not found in current directory or any parent directory; \
         to make one: tuco mod init"
    )]
    NoGoMod,
    #[error("directory {0} is outside modules listed in go.work or their selected dependencies")]
    OutsideWorkspace(String),
    #[error("directory {0} is outside main module or its selected dependencies")]
    OutsideModule(String),
    #[error(transparent)]
    Module(#[from] ModuleError),
}

impl ResolveError {
    /// Whether the package was found more than once.
    pub fn is_ambiguity(&self) -> bool {
        matches!(self, Self::AlsoInStd { .. } | Self::Module(ModuleError::Ambiguous { .. }))
    }
}

fn from_gopath(dirs: &[String]) -> String {
    dirs.iter().map(|dir| format!("\n\t{dir} (from $GOPATH)")).collect()
}

/// The `vendor` folders that a package in GOPATH sees, innermost first, each after its `src` folder.
type Vendors = Arc<[(String, String)]>;

pub(crate) struct Resolver<'a> {
    pub driver: &'a Driver,
    pub workspace: &'a Workspace,
    pub modules: Modules<'a>,
    /// `$GOROOT/src`.
    pub standard: String,
    /// The `src` folders of GOPATH, if modules are off.
    pub gopath: Vec<String>,
    /// The same with links followed.
    real_gopath: Vec<String>,
    known: Mutex<FxHashMap<String, Located>>,
    /// By the importer's folder.
    vendors: Mutex<FxHashMap<String, Vendors>>,
}

/// Whether a path could be in the standard library: its first element has no dot.
pub(crate) fn looks_standard(path: &str) -> bool {
    !path.split('/').next().unwrap_or_default().contains('.')
}

impl<'a> Resolver<'a> {
    pub fn new(driver: &'a Driver, workspace: &'a Workspace, modules: Modules<'a>) -> Self {
        let gopath: Vec<_> = driver
            .env
            .gopath()
            .iter()
            .filter(|_| workspace.uses_gopath)
            .map(|dir| join(dir, "src"))
            .collect();
        Self {
            driver,
            workspace,
            modules,
            standard: join(&driver.env.goroot, "src"),
            real_gopath: gopath.iter().map(|root| real(root)).collect(),
            gopath,
            known: Mutex::default(),
            vendors: Mutex::default(),
        }
    }

    /// What `import "written"` means in `importer`.
    pub fn import(&self, importer: &Location, written: &str) -> Located {
        if is_folder(written) && !written.starts_with('/') {
            return match self.workspace.uses_gopath {
                true if importer.path.starts_with("_/") || importer.path == COMMAND_LINE => {
                    self.folder(&clean_path(&join(&importer.dir, written)))
                }
                true => Err(ResolveError::LocalInNonLocal(written.into())),
                false => Err(ResolveError::RelativeInModule(written.into())),
            };
        }
        if let Some((_, inside)) = format!("/{written}").rsplit_once("/vendor/") {
            return Err(ResolveError::NamesVendor {
                written: written.into(),
                inside: inside.into(),
            });
        }
        let direct = || {
            self.path(written).or_else(|problem| self.without_major_version(written).ok_or(problem))
        };
        let found = self.vendored(importer, written).map_or_else(direct, Ok).inspect_err(|_| {
            if importer.module.as_ref().is_some_and(|module| !module.is_main) {
                self.modules.note_missing_import();
            }
        })?;
        if self.may_import(importer, &found) {
            Ok(found)
        } else {
            Err(ResolveError::Internal(found.path.clone()))
        }
    }

    /// Looks in the `vendor` folders above the importer. Modules have one list instead.
    fn vendored(&self, importer: &Location, written: &str) -> Option<Arc<Location>> {
        if !looks_standard(written)
            && let Some(inside) = below(&importer.dir, &self.standard)
        {
            let vendor = if below(inside, "cmd").is_some() { "cmd/vendor" } else { "vendor" };
            return self.path(&join(vendor, written)).ok();
        }
        if self.gopath.is_empty() {
            return None;
        }
        self.vendor_folders(&importer.dir).iter().find_map(|(root, vendor)| {
            let dir = format!("{vendor}/{written}");
            let path = below(&dir, root).filter(|_| self.driver.files.has_go_files(&dir))?.into();
            Some(Arc::new(Location { path, dir, ..Location::default() }))
        })
    }

    /// Finding them takes dozens of system calls, and a package has many imports.
    fn vendor_folders(&self, dir: &str) -> Vendors {
        if let Some(known) = self.vendors.lock().get(dir) {
            return known.clone();
        }

        let mut found = Vec::new();
        if let Some((root, path)) = self.in_gopath(dir) {
            let own = join(root, &path);
            let above = ancestors(&own).take_while(|dir| dir.len() >= root.len());
            let vendors = above.map(|dir| format!("{dir}/vendor"));
            let vendors = vendors.filter(|vendor| self.driver.files.is_dir(vendor));
            found.extend(vendors.map(|vendor| (root.to_owned(), vendor)));
        }
        self.vendors.lock().entry(dir.into()).or_insert(found.into()).clone()
    }

    /// In GOPATH, `a/v2/b` may be kept at `a/b`, if `a/go.mod` says that it is the module `a/v2`.
    fn without_major_version(&self, written: &str) -> Option<Arc<Location>> {
        let module = ancestors(written).find(|&path| command_name(path) != base_name(path))?;
        let mut texts = self.gopath.iter().filter_map(|root| {
            self.driver.files.read(&format!("{root}/{}/go.mod", parent(module))).ok()
        });
        ModFile::parse(&texts.next()?, Strictness::Lax)
            .ok()
            .filter(|file| file.module == module)?;
        self.path(&join(parent(module), below(written, module)?)).ok()
    }

    fn may_import(&self, importer: &Location, target: &Location) -> bool {
        let elements = ancestors(&target.path).find_map(|path| {
            path.strip_suffix("internal").filter(|owner| owner.is_empty() || owner.ends_with('/'))
        });
        let Some(owner) = elements.filter(|_| importer.path != "runtime") else { return true };
        // Go's bootstrap builds copies of the toolchain under this prefix.
        if importer.path.starts_with("bootstrap/") {
            return true;
        }
        if target.module.is_some() {
            let by_folder = (importer.path == COMMAND_LINE)
                .then(|| self.in_main_module(&importer.dir))
                .flatten();
            return owner.is_empty()
                || below(by_folder.as_ref().map_or(&importer.path, |(_, path)| path), owner)
                    .is_some();
        }
        let owner = &target.dir[..target.dir.len().saturating_sub(target.path.len() - owner.len())];
        below(&importer.dir, owner).is_some() || below(&real(&importer.dir), &real(owner)).is_some()
    }

    /// The package with this import path.
    pub fn path(&self, path: &str) -> Located {
        if let Some(known) = self.known.lock().get(path) {
            return known.clone();
        }
        let found = check_path(path).and_then(|()| self.search(path)).map(Arc::new);
        self.known.lock().entry(path.into()).or_insert(found).clone()
    }

    fn search(&self, path: &str) -> Result<Location, ResolveError> {
        let (files, standard) = (&self.driver.files, join(&self.standard, path));
        if looks_standard(path) && files.has_go_files(&standard) {
            if self.modules.shadows(path) {
                return Err(ResolveError::AlsoInStd { path: path.into(), standard });
            }
            return Ok(self.in_standard(path));
        }
        if self.workspace.uses_gopath {
            let dirs = || self.gopath.iter().map(|root| join(root, path));
            let dir = dirs().find(|dir| files.is_dir(dir)).ok_or_else(|| {
                ResolveError::NotInGopath { path: path.into(), standard, tried: dirs().collect() }
            })?;
            return Ok(Location { path: path.into(), dir, ..Location::default() });
        }
        match self.modules.find(path) {
            Ok((module, dir)) => {
                Ok(Location { path: path.into(), dir, is_standard: false, module: Some(module) })
            }
            Err(problem)
                if looks_standard(path) && !matches!(problem, ModuleError::Ambiguous { .. }) =>
            {
                Err(ResolveError::NotInStd { path: path.into(), standard })
            }
            Err(problem) => Err(problem.into()),
        }
    }

    pub fn in_standard(&self, path: &str) -> Location {
        let dir = if path == "runtime" {
            self.driver.runtime_dir.clone()
        } else {
            join(&self.standard, path)
        };
        Location { path: path.into(), dir, is_standard: true, module: None }
    }

    /// The innermost main module that holds `dir`, and the import path that `dir` has in it.
    pub fn in_main_module(&self, dir: &str) -> Option<(Arc<Module>, String)> {
        let holders =
            self.workspace.modules.iter().filter_map(|main| Some((main, below(dir, &main.dir)?)));
        let (main, inside) = holders.min_by_key(|(_, inside)| inside.len())?;
        Some((self.modules.get(&main.file.module)?.ok()?, join(&main.file.module, inside)))
    }

    /// The package in a folder.
    pub fn folder(&self, dir: &str) -> Located {
        let files = &self.driver.files;
        if !files.is_dir(dir) {
            return Err(ResolveError::NoFolder(dir.into()));
        }
        if let Some((module, path)) = self.in_main_module(dir) {
            if let Some(vendored) =
                below(dir, &join(&module.dir, "vendor")).filter(|path| !path.is_empty())
            {
                return match self.modules.is_left_out_of_vendor(vendored) {
                    true => Err(ModuleError::NotVendored(vendored.into()).into()),
                    false => self.path(vendored),
                };
            }
            if !ancestors(dir)
                .take_while(|&up| up != module.dir)
                .any(|up| files.is_file(&join(up, "go.mod")))
            {
                if path.contains('@') {
                    return Err(ResolveError::InvalidChar(path, '@'));
                }
                // A path must mean one folder, whether it is reached from here or by an import.
                let has_rival =
                    ancestors(&path).filter(|&prefix| self.modules.get(prefix).is_some()).count()
                        > 1
                        || looks_standard(&path) && files.is_dir(&join(&self.standard, &path));
                if has_rival && files.has_go_files(dir) {
                    return self.path(&path);
                }
                return Ok(Arc::new(Location {
                    path,
                    dir: dir.into(),
                    is_standard: false,
                    module: Some(module),
                }));
            }
        }
        if let Some(path) = below(dir, &self.standard)
            .map(str::to_owned)
            .or_else(|| below(&real(dir), &real(&self.standard)).map(Into::into))
        {
            return Ok(Arc::new(self.in_standard(&path)));
        }
        if self.workspace.uses_gopath {
            // As with go, test data has no import path, nor has what another folder hides.
            let inside = self.in_gopath(dir).map(|(_, path)| path).filter(|path| {
                let is_data = path.split('/').any(|element| element == "testdata");
                !path.is_empty() && !is_data && self.hider(dir).is_none()
            });
            let made_up =
                || format!("_{}", dir.replace(|c: char| c != '/' && !is_path_character(c), "_"));
            return Ok(Arc::new(Location {
                path: inside.unwrap_or_else(made_up),
                dir: dir.into(),
                ..Location::default()
            }));
        }
        let dependencies = self.modules.paths().filter_map(|path| self.modules.get(path)?.ok());
        let paths =
            dependencies.filter_map(|module| Some(join(&module.path, below(dir, &module.dir)?)));
        paths
            .filter_map(|path| self.path(&path).ok())
            .find(|found| found.dir == dir)
            .ok_or_else(|| self.outside(dir))
    }

    /// The `src` folder of GOPATH that holds `dir`, perhaps by a link, and the path below it.
    fn in_gopath(&self, dir: &str) -> Option<(&str, String)> {
        let roots = || self.gopath.iter().map(String::as_str);
        let plain = roots().find_map(|root| Some((root, below(dir, root)?.to_owned())));
        plain.or_else(|| {
            let dir = real(dir);
            let mut roots = roots().zip(&self.real_gopath);
            roots.find_map(|(root, real)| Some((root, below(&dir, real)?.into())))
        })
    }

    /// The folder of GOROOT, or earlier in GOPATH, that has the import path which `dir` would have.
    fn hider(&self, dir: &str) -> Option<String> {
        let (own, path) = self.in_gopath(dir)?;
        let earlier =
            [&self.standard].into_iter().chain(&self.gopath).take_while(|root| *root != own);
        let mut dirs = earlier.map(|root| join(root, &path));
        dirs.find(|other| self.driver.files.is_dir(other) && real(other) != real(dir))
    }

    /// Why a folder holds no package of this build.
    pub fn outside(&self, dir: &str) -> ResolveError {
        let dir = crate::files::shorten(dir, &self.driver.env.dir());
        match self.workspace.top() {
            None => ResolveError::NoGoMod,
            Some(_) if self.workspace.work.is_some() => ResolveError::OutsideWorkspace(dir),
            Some(_) => ResolveError::OutsideModule(dir),
        }
    }
}

fn is_path_character(c: char) -> bool {
    !c.is_whitespace() && !c.is_control() && !"!\"#$%&'()*,:;<=>?[\\]^`{|}\u{fffd}".contains(c)
}

fn check_path(path: &str) -> Result<(), ResolveError> {
    Err(match path.chars().find(|&c| !is_path_character(c)) {
        Some(c) => ResolveError::InvalidChar(path.into(), c),
        None if path.contains('@') => ResolveError::HasVersion(path.into()),
        None if path.starts_with("mod/") => ResolveError::Disallowed(path.into()),
        None if path.starts_with('-') => ResolveError::LeadingDash(path.into()),
        None if path.split('/').any(|element| matches!(element, "" | "." | "..")) => {
            ResolveError::InvalidElement(path.into())
        }
        None => return Ok(()),
    })
}
