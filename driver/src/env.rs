//! Go's configuration variables. The environment wins over the file that `env -w` writes, and that
//! over `go.env`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tuco_platform::{Release, Target};
use tuco_tool::bytes::{self, raw};
use tuco_tool::clean_path;
use tuco_tool::goroot::{self, GorootError};
use tuco_tool::{Context, ToolError, ToolResult};

use crate::{Result, cgo, disk, process, shadow};

/// What the `go.env` of Go's own releases says.
const GO_DEFAULTS: &str =
    "GOPROXY=https://proxy.golang.org,direct\nGOSUMDB=sum.golang.org\nGOTOOLCHAIN=auto";

#[derive(Clone)]
pub(crate) struct Env {
    /// The environment as the user gave it.
    pub context: Context,
    /// The tree that holds the sources; never a shadow.
    pub goroot: String,
    pub version: String,
    /// See [`beside_broken_tree`](Self::beside_broken_tree).
    pub broken_tree: Option<String>,
    configured: BTreeMap<String, String>,
    has_c_compiler: OnceLock<bool>,
}

impl Env {
    pub fn new(context: &Context) -> Result<Self> {
        Self::with_tree(context, &Self::find_tree(context).map_err(ToolError::failed)?)
    }

    pub fn find_tree(context: &Context) -> std::result::Result<PathBuf, GorootError> {
        let found = shadow::own_root(context).map_or_else(|| context.goroot(), Ok)?;
        Ok(shadow::origin(&found).unwrap_or(found))
    }

    pub fn with_tree(context: &Context, root: &Path) -> Result<Self> {
        let version = goroot::version(root).map_err(ToolError::failed)?;
        let goroot = clean_path(&bytes::text(context.path(root)));
        let defaults = disk::read_to_string(format!("{goroot}/go.env")).unwrap_or_default();
        Ok(Self::configure(context, goroot, version, &defaults))
    }

    /// The settings of a machine that has no Go tree, which serve only to get one.
    pub fn without_tree(context: &Context, version: &str) -> Self {
        Self::configure(context, String::new(), version.into(), GO_DEFAULTS)
    }

    fn configure(context: &Context, goroot: String, version: String, defaults: &str) -> Self {
        let mut env = Self {
            context: context.clone(),
            goroot,
            version,
            broken_tree: None,
            configured: BTreeMap::new(),
            has_c_compiler: OnceLock::new(),
        };
        let saved = env.user_file().and_then(|file| disk::read_to_string(file).ok());
        let lines = defaults.lines().chain(saved.iter().flat_map(|text| text.lines()));
        let settings =
            lines.filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
        env.configured.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
        env
    }

    /// Without what `env -w` has saved, which no empty variable could override.
    pub fn without_saved_settings(&self) -> Self {
        Self { configured: BTreeMap::new(), ..self.clone() }
    }

    /// For a `GOROOT` that is no Go tree: the settings of another tree, with which `cmd/go` can
    /// still be built and then told of the first.
    pub fn beside_broken_tree(context: &Context) -> Option<Self> {
        let broken = shadow::own_root(context).map(bytes::text);
        let broken = broken.or(context.var("GOROOT").map(Into::into))?;
        if !matches!(goroot::version(Path::new(&broken)), Err(GorootError::NotGoTree(_))) {
            return None;
        }
        let other = context.clone().with_var("GOROOT", "").goroot().ok()?;
        let env = Self::with_tree(&context.clone().with_var("GOROOT", bytes::text(&other)), &other);
        Some(Self { broken_tree: Some(broken), ..env.ok()? })
    }

    pub fn release(&self) -> &'static Release {
        Release::of(&self.version).expect("a tree of another release is refused")
    }

    /// A variable's value, unless it is unset or empty everywhere.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.context
            .var(name)
            .or(self.configured.get(name).map(String::as_str))
            .filter(|value| !value.is_empty())
    }

    /// As with go, cgo is on by default if the program is for this machine, and a C compiler is
    /// named or can be found.
    pub fn uses_cgo(&self) -> bool {
        match self.get("CGO_ENABLED") {
            Some("0") => false,
            Some("1") => true,
            _ => self.builds_for_host() && *self.has_c_compiler.get_or_init(|| self.find_c()),
        }
    }

    /// What programs are for, or the host if [`check_target`](Self::check_target) would refuse it.
    pub fn target(&self) -> &'static Target {
        let os = self.get("GOOS").unwrap_or(Target::HOST.os);
        let arch = self.get("GOARCH").unwrap_or(Target::HOST.arch.name);
        Target::find(os, arch).unwrap_or(Target::HOST)
    }

    /// The same settings, for a program that runs here whatever the user's own build is for.
    pub fn for_host(&self) -> Self {
        let context = self.context.clone().with_var("GOOS", Target::HOST.os);
        Self { context: context.with_var("GOARCH", Target::HOST.arch.name), ..self.clone() }
    }

    fn builds_for_host(&self) -> bool {
        let host = [("GOOS", Target::HOST.os), ("GOARCH", Target::HOST.arch.name)];
        host.iter().all(|&(name, own)| self.get(name).is_none_or(|value| value == own))
    }

    fn find_c(&self) -> bool {
        let language = cgo::Language::C;
        self.get(language.variable()).is_some()
            || process::find(language.command(self), &self.context).is_some()
    }

    /// The value of `CGO_ENABLED` that says the same to a go command.
    pub fn cgo_setting(&self) -> &'static str {
        if self.uses_cgo() { "1" } else { "0" }
    }

    pub fn dir(&self) -> String {
        bytes::text(self.context.dir())
    }

    /// A name from the command line as a clean absolute path.
    pub fn absolute(&self, name: &str) -> String {
        clean_path(&bytes::text(self.context.path(name)))
    }

    /// The file that `env -w` writes.
    pub fn user_file(&self) -> Option<String> {
        match self.context.var("GOENV") {
            Some("off") => None,
            Some(file) => Some(file.into()),
            None => Some(format!("{}/go/env", self.user_dir("XDG_CONFIG_HOME", ".config")?)),
        }
    }

    pub fn user_dir(&self, variable: &str, under_home: &str) -> Option<String> {
        let default = || Some(format!("{}/{under_home}", self.context.var("HOME")?));
        self.context.var(variable).map(str::to_owned).or_else(default)
    }

    /// Where the results of builds are kept.
    pub fn cache_dir(&self) -> Result<String> {
        let missing = |why| format!("build cache is required, but could not be located: {why}");
        let dir = match (self.get("TUCOCACHE"), self.get("GOCACHE")) {
            (Some(dir), _) => Ok(self.absolute(dir)),
            (None, Some(dir)) if dir.starts_with('/') => Ok(clean_path(&format!("{dir}/tuco"))),
            (None, Some("off")) => {
                Err("build cache is disabled by GOCACHE=off, but required".into())
            }
            (None, Some(_)) => Err(missing("GOCACHE is not an absolute path")),
            (None, None) => self
                .user_dir("XDG_CACHE_HOME", ".cache")
                .map(|dir| format!("{dir}/tuco/build"))
                .ok_or_else(|| missing("GOCACHE is not defined and neither is HOME")),
        };
        dir.map_err(ToolError::failed)
    }

    /// Where Go's programs and the shadow are kept. They stand for an installation, and take too
    /// long to make for each new `GOCACHE`.
    pub fn tool_cache_dir(&self) -> Result<String> {
        if let Some(dir) = self.get("TUCOTOOLCACHE").or(self.get("TUCOCACHE")) {
            return Ok(self.absolute(dir));
        }
        self.own_dir().map_or_else(|| self.cache_dir(), |dir| Ok(format!("{dir}/build")))
    }

    /// tuco's folder among the user's caches, unless the user has no home or cannot write there.
    pub fn own_dir(&self) -> Option<String> {
        let has_home = self.context.var("HOME").is_some_and(|home| raw(home).is_dir());
        let caches = self.user_dir("XDG_CACHE_HOME", ".cache");
        let caches = caches.filter(|_| has_home || self.context.var("XDG_CACHE_HOME").is_some())?;

        let dir = format!("{caches}/tuco");
        let is_writable = || rustix::fs::access(&*raw(&dir), rustix::fs::Access::WRITE_OK).is_ok();
        (is_writable() || disk::create_dir_all(&dir).is_ok() && is_writable()).then_some(dir)
    }

    pub fn gopath(&self) -> Vec<String> {
        match self.get("GOPATH") {
            Some(list) => list.split(':').filter(|dir| !dir.is_empty()).map(clean_path).collect(),
            None => self.context.var("HOME").map(|home| format!("{home}/go")).into_iter().collect(),
        }
    }

    pub fn module_cache(&self) -> Option<String> {
        let first_is_empty = self.get("GOPATH").is_some_and(|list| list.starts_with(':'));
        self.get("GOMODCACHE").map(clean_path).or_else(|| {
            Some(format!("{}/pkg/mod", self.gopath().first().filter(|_| !first_is_empty)?))
        })
    }

    /// Where `textflag.h` and its neighbours are. A source archive has only their originals.
    pub fn include_dir(&self) -> String {
        let installed = format!("{}/pkg/include", self.goroot);
        if raw(&installed).is_dir() { installed } else { format!("{}/src/runtime", self.goroot) }
    }

    pub fn temp_dir(&self) -> String {
        self.absolute(self.get("GOTMPDIR").or(self.context.var("TMPDIR")).unwrap_or("/tmp"))
    }

    /// The context that the tools run in.
    pub fn for_tools(&self) -> Context {
        let context = self.context.clone().with_var("GOROOT", &self.goroot);
        let context = context.with_var(Context::CHECK_VARIABLE, "");
        let context = cgo::tool_settings(self)
            .fold(context, |context, (name, value)| context.with_var(name, value));
        let names = Context::configuration_variables();
        names.fold(context, |context, name| {
            context.with_var(name, self.get(name).unwrap_or_default())
        })
    }

    /// Refuses settings that are wrong, or ask for a kind of build that tuco cannot make.
    pub fn check_target(&self) -> ToolResult {
        self.for_tools().configuration()?;
        let mut roots = self.get("GOPATH").unwrap_or_default().split(':');
        if let Some(root) = roots.find(|root| !root.is_empty() && !root.starts_with('/')) {
            return Err(ToolError::failed(format!("GOPATH entry is relative: {root:?}")));
        }
        match self.uses_fips() {
            true => Err(ToolError::unsupported("GOFIPS140 with this command")),
            false => Ok(()),
        }
    }

    pub fn uses_fips(&self) -> bool {
        self.get("GOFIPS140").is_some_and(|value| value != "off")
    }

    /// Whether `GODEBUG` has this `name=value`.
    pub fn has_godebug(&self, setting: &str) -> bool {
        self.context.var("GODEBUG").unwrap_or_default().split(',').any(|other| other == setting)
    }
}
