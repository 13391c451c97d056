//! Finds the main modules: that of the nearest `go.mod`, or those that a `go.work` uses.

use tuco_tool::ToolError;
use tuco_tool::bytes;
use tuco_tool::clean_path;

use super::modfile::{ModFile, Replace, Strictness};
use super::version;
use crate::Result;
use crate::disk;
use crate::driver::Driver;
use crate::env::Env;
use crate::files::{Files, ancestors, below, join, join_unless_absolute, parent, shorten};

/// A `go.mod` or `go.work`.
pub(crate) struct Manifest {
    /// The folder that relative paths start from.
    pub dir: String,
    pub path: String,
    pub file: ModFile,
}

#[derive(Default)]
pub(crate) struct Workspace {
    pub work: Option<Manifest>,
    /// Empty outside a module, and inside GOROOT, whose modules are built in.
    pub modules: Vec<Manifest>,
    /// Modules are off, and imports are looked up in GOPATH.
    pub uses_gopath: bool,
}

/// The `go.mod` that governs the working directory.
pub(crate) fn find_go_mod(env: &Env, files: &Files) -> Option<String> {
    // A stray file there would capture every temporary folder.
    let temp = clean_path(env.context.var("TMPDIR").unwrap_or("/tmp"));
    ancestors(&env.dir())
        .filter(|&dir| dir != temp)
        .map(|dir| join(dir, "go.mod"))
        .find(|path| files.is_file(path))
}

/// Whether there is a `go.mod` where go ignores it with a warning.
pub(crate) fn has_stray_go_mod(env: &Env) -> bool {
    let temp = clean_path(env.context.var("TMPDIR").unwrap_or("/tmp"));
    let mut dirs = env.gopath().into_iter().chain([temp]);
    dirs.any(|dir| {
        below(&env.dir(), &dir).is_some() && Files::default().is_file(&join(&dir, "go.mod"))
    })
}

pub(crate) fn find_go_work(env: &Env, files: &Files) -> Option<String> {
    match env.get("GOWORK") {
        Some("off") => None,
        None | Some("auto") => ancestors(&env.dir())
            .take_while(|&dir| dir != env.goroot)
            .map(|dir| join(dir, "go.work"))
            .find(|path| files.is_file(path)),
        Some(path) => Some(env.absolute(path)),
    }
}

impl Workspace {
    pub fn find(driver: &Driver) -> Result<Self> {
        let Driver { env, files, options, .. } = driver;
        let go_mod = find_go_mod(env, files);
        match (env.get("GO111MODULE").unwrap_or("on"), &go_mod) {
            ("off", _) | ("auto", None) => {
                return Ok(Self { uses_gopath: true, ..Self::default() });
            }
            ("on" | "auto", _) => {}
            (other, _) => {
                return Err(ToolError::failed(format!(
                    "unknown environment setting GO111MODULE={other}"
                )));
            }
        }
        let is_relative = |path: &&str| !matches!(*path, "off" | "auto") && !path.starts_with('/');
        if let Some(path) = env.get("GOWORK").filter(is_relative) {
            return Err(ToolError::failed(format!("GOWORK={path} is not an absolute path")));
        }
        let mut workspace = Self::default();
        if let Some(path) = find_go_work(env, files) {
            let work = Manifest::read(parent(&path), &path, driver)?;
            for dir in work.file.uses.iter().map(|dir| work.resolve(dir)) {
                workspace.modules.push(Manifest::read(&dir, &join(&dir, "go.mod"), driver)?);
            }
            workspace.work = Some(work);
        } else if let Some(path) = &go_mod {
            let actual = options.modfile.as_ref().map_or(path.clone(), |name| env.absolute(name));
            workspace.modules.push(Manifest::read(parent(path), &actual, driver)?);
        }
        let source = join(&env.goroot, "src");
        workspace.modules.retain(|main| {
            !matches!(main.file.module.as_str(), "std" | "cmd")
                || below(&real(&main.dir), &real(&source)).is_none()
        });
        match workspace.modules.iter().find(|main| main.file.module.is_empty()) {
            Some(main) => {
                Err(ToolError::file(shorten(&main.path, &env.dir()), "missing module declaration"))
            }
            None => Ok(workspace),
        }
    }

    /// The file whose `go` and `godebug` lines, and whose `vendor` folder, apply to the whole
    /// build.
    pub fn top(&self) -> Option<&Manifest> {
        self.work.as_ref().or(self.modules.first())
    }

    /// The `go.work` first, since its replacements win.
    pub fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.work.iter().chain(&self.modules)
    }

    /// The line that replaces a module, and the file that has it.
    pub fn replacement(&self, path: &str, version: &str) -> Option<(&Manifest, &Replace)> {
        self.manifests().find_map(|manifest| {
            let with = |version| {
                manifest
                    .file
                    .replaces
                    .iter()
                    .find(|replace| replace.path == path && replace.version == version)
            };
            Some((manifest, with(version).or_else(|| with(""))?))
        })
    }
}

/// `path` with symbolic links followed.
pub(crate) fn real(path: &str) -> String {
    disk::canonicalize(path).map_or_else(|_| path.into(), bytes::text)
}

impl Manifest {
    pub fn read(dir: &str, path: &str, driver: &Driver) -> Result<Self> {
        let name = shorten(path, &driver.env.dir());
        let text = driver.files.read(path).map_err(|error| ToolError::file(&name, error))?;
        let file = ModFile::parse(&text, Strictness::Strict);
        let file =
            file.map_err(|(line, problem)| ToolError::failed(format!("{name}:{line}: {problem}")))?;
        check_go_version(&name, file.go.as_deref(), &driver.env).map_err(ToolError::failed)?;
        Ok(Self { dir: dir.into(), path: path.into(), file })
    }

    /// A folder that the file names.
    pub fn resolve(&self, dir: &str) -> String {
        clean_path(&join_unless_absolute(&self.dir, dir))
    }

    /// The path and version that one of its `replace` lines leads to. A folder is absolute, and has
    /// no version.
    pub fn target(&self, replace: &Replace) -> (String, String) {
        let Replace { new_path, new_version, .. } = replace;
        (
            if new_version.is_empty() { self.resolve(new_path) } else { new_path.clone() },
            new_version.clone(),
        )
    }

    /// The N of its `go 1.N`.
    pub fn language(&self) -> u32 {
        version::language(self.file.go.as_deref())
    }

    /// The file of checksums that goes with it.
    pub fn sum_path(&self) -> String {
        format!("{}.sum", self.path.strip_suffix(".mod").unwrap_or(&self.path))
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{who} requires go >= {wanted} (running go {own}; GOTOOLCHAIN={setting})")]
pub(crate) struct NeedsLaterGo {
    who: String,
    wanted: String,
    own: String,
    setting: String,
}

/// Refuses a module that needs a later Go than the tree's.
pub(crate) fn check_go_version(
    who: &str,
    go: Option<&str>,
    env: &Env,
) -> std::result::Result<(), NeedsLaterGo> {
    let own = env.version.trim_start_matches("go");
    match go
        .filter(|go| version::go_order(own).is_some_and(|own| version::go_order(go) > Some(own)))
    {
        Some(go) => Err(NeedsLaterGo {
            who: who.into(),
            wanted: go.into(),
            own: own.into(),
            setting: env.get("GOTOOLCHAIN").unwrap_or("local").into(),
        }),
        None => Ok(()),
    }
}
