//! The build list: which version of each module is used, and where its files are.
//!
//! A tidy `go.mod` of Go 1.17 or later, or `vendor/modules.txt`, states the list outright. Whenever
//! that is in doubt, or a module has yet to be downloaded, `cmd/go` is asked (see `solver`): there
//! is no second version solver here.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use base64::Engine;
use rustc_hash::{FxHashMap, FxHashSet};
use sha2::{Digest, Sha256};
use tuco_tool::ToolError;

use super::modfile::{ModFile, Replace, Strictness, SyntaxError};
use super::workspace::{Manifest, NeedsLaterGo, Workspace, check_go_version};
use super::{tidy, vendor, version};
use crate::disk;
use crate::driver::Driver;
use crate::files::{ancestors, below, is_absent, join};

#[derive(Debug, Default)]
pub(crate) struct Module {
    pub path: String,
    /// Empty for a main module.
    pub version: String,
    pub replacement: Option<Replace>,
    pub dir: String,
    /// The N of its `go 1.N`.
    pub language: u32,
    /// The checksum of its files, if they are in the module cache.
    pub sum: String,
    pub is_main: bool,
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({})", self.path, self.version, self.dir)
    }
}

/// Why a module on the list cannot be opened, or none provides a package.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum ModuleError {
    #[error("neither GOMODCACHE nor GOPATH is set")]
    NoModuleCache,
    #[error("module {path}@{version} has not been downloaded")]
    NotDownloaded { path: String, version: String },
    #[error("missing go.sum entry for {path}@{version}; to add it:\n\ttuco mod download {path}")]
    MissingSum { path: String, version: String },
    #[error(
        "verifying {path}@{version}: checksum mismatch\n\
         \tdownloaded: {actual}\n\tgo.sum:     {expected}"
    )]
    WrongSum { path: String, version: String, actual: String, expected: String },
    #[error("{path}@{version}: reading {dir}/go.mod: {cause}")]
    UnreadableReplacement { path: String, version: String, dir: String, cause: Arc<io::Error> },
    #[error("{dir}/go.mod:{line}: {cause}")]
    Syntax { dir: String, line: usize, cause: SyntaxError },
    #[error(transparent)]
    NeedsLaterGo(#[from] NeedsLaterGo),
    #[error(
        "ambiguous import: found package {package} in multiple modules:\n\
         \t{first}\n\t{second}"
    )]
    Ambiguous { package: String, first: Arc<Module>, second: Arc<Module> },
    #[error("cannot find module providing package {0}: import lookup disabled by -mod=vendor")]
    NotVendored(String),
    #[error(
        "no required module provides package {0}: \
         go.mod file not found in current directory or any parent directory"
    )]
    NoGoMod(String),
    #[error("no required module provides package {0}; to add it:\n\ttuco get {0}")]
    NotRequired(String),
}

/// Versions by module path.
pub(crate) type Versions = BTreeMap<String, String>;

/// A module on the list, which is opened when a package is first sought in it.
struct Listed {
    version: String,
    opened: OnceLock<Result<Arc<Module>, ModuleError>>,
}

pub(crate) struct Modules<'a> {
    driver: &'a Driver,
    workspace: &'a Workspace,
    listed: BTreeMap<String, Listed>,
    /// With a vendor folder, the module of each package in it.
    vendored: Option<FxHashMap<String, String>>,
    sums: OnceLock<FxHashMap<String, String>>,
    /// Whether the list came from `cmd/go`. It then has only the modules that provide a package.
    pub is_solved: bool,
    doubted: AtomicBool,
}

impl<'a> Modules<'a> {
    /// The list is `solved` if there is one, and otherwise what the workspace's files state.
    pub fn new(
        driver: &'a Driver,
        workspace: &'a Workspace,
        solved: Option<&Versions>,
    ) -> crate::Result<Self> {
        let (listed, sums, doubted) = Default::default();
        let mut modules = Self {
            driver,
            workspace,
            listed,
            vendored: None,
            sums,
            is_solved: solved.is_some(),
            doubted,
        };
        modules.doubt_unless(tidy::is_plain(workspace, driver));
        if let Some(top) = workspace.top().filter(|top| vendor::is_used(top, driver)) {
            modules.read_vendor(top)?;
        } else {
            for (path, version) in solved.cloned().unwrap_or_else(|| modules.stated()) {
                modules.listed.insert(path, Listed { version, opened: OnceLock::new() });
            }
        }
        for main in &workspace.modules {
            let (path, dir) = (main.file.module.clone(), main.dir.clone());
            modules.add(Module {
                path,
                dir,
                language: main.language(),
                is_main: true,
                ..Module::default()
            });
        }
        Ok(modules)
    }

    /// Whether `cmd/go` might know better than what was found.
    pub fn is_in_doubt(&self) -> bool {
        self.doubted.load(Ordering::Relaxed)
    }

    fn doubt(&self) {
        self.doubted.store(true, Ordering::Relaxed);
    }

    /// Has `cmd/go` look at the manifests if they are not plainly right, unless it has accepted
    /// them already.
    fn doubt_unless(&self, is_plain: bool) {
        if !is_plain && !self.is_solved {
            self.doubt();
        }
    }

    fn add(&mut self, module: Module) {
        let (path, version) = (module.path.clone(), module.version.clone());
        self.listed.insert(path, Listed { version, opened: Ok(Arc::new(module)).into() });
    }

    fn requirements(&self) -> impl Iterator<Item = &'a (String, String)> + use<'a> {
        let mains = &self.workspace.modules;
        let all = mains.iter().flat_map(|main| &main.file.requires);
        all.filter(|(path, _)| !mains.iter().any(|main| main.file.module == *path))
    }

    /// The requirements, which are the whole list only in a lone module that is recent enough to
    /// state indirect ones. In a workspace, even a module that provides no package can raise the
    /// version of another.
    fn stated(&self) -> Versions {
        let versions: Versions = self.requirements().cloned().collect();
        let is_whole = matches!(&self.workspace.modules[..], [main] if main.language() >= 17
            && self.workspace.work.is_none()
            && versions.len() == main.file.requires.len()
            && !main.file.excludes.iter().any(|(path, version)| versions.get(path) == Some(version)));

        let mut targets = FxHashSet::default();
        let are_distinct = versions.iter().all(|(path, version)| {
            let replaced = self
                .workspace
                .replacement(path, version)
                .map(|(manifest, replace)| manifest.target(replace));
            targets.insert(replaced.unwrap_or_else(|| (path.clone(), version.clone())))
        });
        let requires_itself = self.workspace.work.is_none()
            && self.workspace.modules.iter().any(|main| main.file.requires.len() != versions.len());
        self.doubt_unless(versions.is_empty() && !requires_itself || is_whole && are_distinct);
        versions
    }

    fn read_vendor(&mut self, top: &Manifest) -> crate::Result<()> {
        let list = join(&top.dir, vendor::LIST);
        let entries = match self.driver.files.read(&list) {
            Ok(text) => vendor::parse(&String::from_utf8_lossy(&text)),
            Err(error) if is_absent(&error) => Vec::new(),
            Err(error) => return Err(ToolError::file(list, error)),
        };
        self.doubt_unless(vendor::is_current(&entries, top, self.workspace));

        // An entry without packages may only record a `replace` line, for a version that is not
        // used.
        let mut owners = FxHashMap::default();
        for entry in entries.into_iter().filter(|entry| !entry.packages.is_empty()) {
            let vendor::Entry { path, version, replacement, go, packages, .. } = entry;
            check_go_version(&path, go.as_deref(), &self.driver.env).map_err(ToolError::failed)?;
            owners.extend(packages.into_iter().map(|package| (package, path.clone())));

            let dir = format!("{}/vendor/{path}", top.dir);
            let language = version::language(go.as_deref());
            self.add(Module { path, version, replacement, dir, language, ..Module::default() });
        }
        self.vendored = Some(owners);
        Ok(())
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.listed.keys().map(String::as_str)
    }

    /// The module at `path`, if it is on the list.
    pub fn get(&self, path: &str) -> Option<Result<Arc<Module>, ModuleError>> {
        let listed = self.listed.get(path)?;
        Some(listed.opened.get_or_init(|| self.open(path, &listed.version).map(Arc::new)).clone())
    }

    /// The module that provides a package, and the package's folder.
    pub fn find(&self, package: &str) -> Result<(Arc<Module>, String), ModuleError> {
        let has_package = |(path, dir): (&str, String)| {
            below(package, path)
                .is_some_and(|inside| self.driver.files.has_go_files(&join(&dir, inside)))
        };
        if self.unlisted_folders(|path| below(package, path).is_some()).any(has_package) {
            self.doubt();
        }

        let (mut found, mut failure) = (Vec::new(), None);
        for module in ancestors(package).filter_map(|prefix| self.get(prefix)) {
            match module {
                Ok(module) => {
                    found.extend(self.folder_in(&module, package).map(|dir| (module, dir)))
                }
                Err(problem) => _ = failure.get_or_insert(problem),
            }
        }
        match (found.pop(), found.pop()) {
            (Some((first, _)), Some((second, _))) => {
                Err(ModuleError::Ambiguous { package: package.into(), first, second })
            }
            (Some(only), None) => {
                // A module that could not be opened may have the package too.
                self.doubt_unless(failure.is_none());
                Ok(only)
            }
            (None, _) if let Some(found) = self.unlisted_in_vendor(package) => Ok(found),
            (None, _) => {
                let may_grow = self.driver.options.module_mode.as_deref() == Some("mod");
                if failure.is_some() || self.is_solved || may_grow {
                    self.doubt();
                }
                Err(failure.unwrap_or_else(|| self.not_provided(package)))
            }
        }
    }

    /// Notes a pattern that reaches into every module whose path `may_match`. That takes in the
    /// whole module graph, of which `go.mod` lists only a part. `is_private` says that no such
    /// module can be downloaded, so that only a `replace` line could bring one in.
    pub fn note_wildcard(&self, may_match: impl Fn(&str) -> bool, is_private: bool) {
        let has_graph = self.vendored.is_none() && self.requirements().next().is_some();
        let mut replaces = self.workspace.manifests().flat_map(|manifest| &manifest.file.replaces);
        let may_reach = !is_private || replaces.any(|replace| may_match(&replace.path));
        self.doubt_unless(!(has_graph && may_reach));

        if self.unlisted_folders(may_match).next().is_some() {
            self.doubt();
        }
    }

    /// The paths and folders of the replacements that `cmd/go` left off its list. Unlike a download,
    /// such a module may have gained a package since.
    fn unlisted_folders(
        &self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = (&'a str, String)> {
        let manifests = self.workspace.manifests();
        let manifests = manifests.filter(|_| self.is_solved && self.vendored.is_none());
        let replaces = manifests
            .flat_map(|manifest| manifest.file.replaces.iter().map(move |line| (manifest, line)));
        replaces
            .filter(move |(_, line)| line.new_version.is_empty() && is_wanted(&line.path))
            .filter(|(_, line)| !self.listed.contains_key(&line.path))
            .map(|(manifest, line)| (line.path.as_str(), manifest.resolve(&line.new_path)))
    }

    pub fn is_left_out_of_vendor(&self, package: &str) -> bool {
        self.vendored.as_ref().is_some_and(|packages| !packages.contains_key(package))
    }

    /// Before Go 1.23, a package in `vendor` counts even if `modules.txt` leaves it out.
    fn unlisted_in_vendor(&self, package: &str) -> Option<(Arc<Module>, String)> {
        let top =
            self.workspace.top().filter(|top| self.vendored.is_some() && top.language() < 23)?;
        let dir = format!("{}/vendor/{package}", top.dir);
        self.driver.files.has_go_files(&dir).then(|| {
            let listed = ancestors(package).find_map(|prefix| self.get(prefix)?.ok());
            let made_up = || {
                let language = version::language(None);
                Arc::new(Module {
                    path: package.into(),
                    dir: dir.clone(),
                    language,
                    ..Module::default()
                })
            };
            (listed.unwrap_or_else(made_up), dir)
        })
    }

    /// Whether a module on the list has a package at a path that the standard library has too.
    pub fn shadows(&self, package: &str) -> bool {
        let mut modules = ancestors(package).filter_map(|prefix| self.get(prefix)?.ok());
        self.unlisted_in_vendor(package).is_some()
            || modules.any(|module| self.folder_in(&module, package).is_some())
    }

    /// Notes that a dependency has an import that the list does not provide. `go.mod` need not list
    /// what the tests of its dependencies import, so the whole module graph may still have it.
    pub fn note_missing_import(&self) {
        self.doubt_unless(self.vendored.is_some());
    }

    fn not_provided(&self, package: &str) -> ModuleError {
        if self.vendored.is_some() {
            ModuleError::NotVendored(package.into())
        } else if self.workspace.modules.is_empty() {
            ModuleError::NoGoMod(package.into())
        } else {
            ModuleError::NotRequired(package.into())
        }
    }

    fn folder_in(&self, module: &Module, package: &str) -> Option<String> {
        let (files, relative) = (&self.driver.files, below(package, &module.path)?);
        let dir = join(&module.dir, relative);
        let belongs = match &self.vendored {
            Some(packages) if !module.is_main => packages.get(package) == Some(&module.path),
            // A download never holds another module.
            _ => {
                !module.sum.is_empty()
                    || !ancestors(&dir)
                        .take_while(|&up| up != module.dir)
                        .any(|up| files.is_file(&join(up, "go.mod")))
            }
        };
        (belongs && files.has_go_files(&dir)).then_some(dir)
    }

    fn open(&self, path: &str, version: &str) -> Result<Module, ModuleError> {
        let replacement = self.workspace.replacement(path, version);
        let (dir, go_mod, sum) = match replacement {
            Some((manifest, replace)) if replace.new_version.is_empty() => {
                let dir = manifest.resolve(&replace.new_path);
                let unreadable = |error| ModuleError::UnreadableReplacement {
                    path: path.into(),
                    version: version.into(),
                    dir: replace.new_path.clone(),
                    cause: Arc::new(error),
                };
                let go_mod = self.driver.files.read(&join(&dir, "go.mod")).map_err(unreadable)?;
                (dir, go_mod, String::new())
            }
            Some((_, replace)) => self.open_download(&replace.new_path, &replace.new_version)?,
            None => self.open_download(path, version)?,
        };
        let file = ModFile::parse(&go_mod, Strictness::Lax)
            .map_err(|(line, cause)| ModuleError::Syntax { dir: dir.clone(), line, cause })?;
        check_go_version(&format!("{path}@{version}"), file.go.as_deref(), &self.driver.env)?;

        // A folder may call its module anything, but a download may not.
        let is_well_named = sum.is_empty()
            || file.module == path
            || replacement.is_some_and(|(_, replace)| replace.new_path == file.module);
        // Nobody has looked at a folder's manifest before publishing it.
        let is_plain = !file.is_irregular && (!sum.is_empty() || tidy::has_plain_versions(&file));
        self.doubt_unless(is_well_named && is_plain && self.satisfies(&file));

        let (replacement, language) = (
            replacement.map(|(_, replace)| replace.clone()),
            version::language(file.go.as_deref()),
        );
        Ok(Module {
            path: path.into(),
            version: version.into(),
            replacement,
            dir,
            language,
            sum,
            is_main: false,
        })
    }

    /// Whether the list has at least the versions that a dependency asks for, as it does if
    /// `go.mod` is tidy.
    fn satisfies(&self, dependency: &ModFile) -> bool {
        let is_met = |(path, wanted): &(String, String)| match self.listed.get(path) {
            Some(listed) if !listed.version.is_empty() => {
                version::module_order(&listed.version) >= version::module_order(wanted)
            }
            _ => true,
        };
        let is_behind =
            self.workspace.top().is_some_and(|top| dependency.needs_later_go_than(&top.file));
        !is_behind && dependency.requires.iter().all(is_met)
    }

    /// The folder, `go.mod` and checksum of a module in the module cache, which must agree with
    /// `go.sum`.
    fn open_download(
        &self,
        path: &str,
        version: &str,
    ) -> Result<(String, Vec<u8>, String), ModuleError> {
        let cache = self.driver.env.module_cache().ok_or(ModuleError::NoModuleCache)?;
        let dir = format!("{cache}/{}@{}", escape(path), escape(version));
        let read = |suffix| {
            disk::read(format!(
                "{cache}/cache/download/{}/@v/{}.{suffix}",
                escape(path),
                escape(version)
            ))
        };
        let (Ok(go_mod), Ok(sum), Err(_), true) =
            (read("mod"), read("ziphash"), read("partial"), self.driver.files.is_dir(&dir))
        else {
            return Err(ModuleError::NotDownloaded { path: path.into(), version: version.into() });
        };
        let sum = String::from_utf8_lossy(sum.trim_ascii()).into_owned();
        self.check_sum(path, version, &sum)?;
        let listing = format!("{:x}  go.mod\n", Sha256::digest(&go_mod));
        let go_mod_sum = format!(
            "h1:{}",
            base64::engine::general_purpose::STANDARD.encode(Sha256::digest(listing))
        );
        self.check_sum(path, &format!("{version}/go.mod"), &go_mod_sum)?;
        Ok((dir, go_mod, sum))
    }

    fn check_sum(&self, path: &str, version: &str, actual: &str) -> Result<(), ModuleError> {
        match self.sums.get_or_init(|| self.read_sums()).get(&format!("{path} {version}")) {
            Some(expected) if expected == actual => Ok(()),
            Some(expected) => Err(ModuleError::WrongSum {
                path: path.into(),
                version: version.into(),
                actual: actual.into(),
                expected: expected.clone(),
            }),
            // Outside a module there is no go.sum, and `cmd/go` has asked the database.
            None if self.is_solved && self.workspace.modules.is_empty() => Ok(()),
            None => Err(ModuleError::MissingSum { path: path.into(), version: version.into() }),
        }
    }

    fn read_sums(&self) -> FxHashMap<String, String> {
        let mut sums = FxHashMap::default();
        for text in self
            .workspace
            .manifests()
            .filter_map(|manifest| self.driver.files.read(&manifest.sum_path()).ok())
        {
            for line in String::from_utf8_lossy(&text).lines() {
                match line.split_ascii_whitespace().collect::<Vec<_>>()[..] {
                    [path, version, sum] if sum.starts_with("h1:") => {
                        let first = sums
                            .entry(format!("{path} {version}"))
                            .or_insert_with(|| sum.to_owned());
                        self.doubt_unless(first == sum);
                    }
                    ref words => self.doubt_unless(words.is_empty()),
                }
            }
        }
        sums
    }
}

/// The module cache spells `A` as `!a`, for file systems that ignore case.
pub(crate) fn escape(text: &str) -> String {
    text.chars()
        .flat_map(|c| {
            c.is_ascii_uppercase().then_some('!').into_iter().chain([c.to_ascii_lowercase()])
        })
        .collect()
}
