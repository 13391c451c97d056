//! Go's configuration variables. The environment wins over the file that `env -w` writes, and that
//! over `go.env`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tuco_platform::{Release, Target};
use tuco_tool::clean_path;
use tuco_tool::goroot::{self, GorootError};
use tuco_tool::{Context, ToolError, ToolResult};

use crate::{Result, cgo, process, shadow};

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
        let goroot = clean_path(&context.path(root).to_string_lossy());
        let defaults = fs::read_to_string(format!("{goroot}/go.env")).unwrap_or_default();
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
            configured: BTreeMap::new(),
            has_c_compiler: OnceLock::new(),
        };
        let saved = env.user_file().and_then(|file| fs::read_to_string(file).ok());
        let lines = defaults.lines().chain(saved.iter().flat_map(|text| text.lines()));
        let settings =
            lines.filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
        env.configured.extend(settings.map(|(name, value)| (name.to_owned(), value.to_owned())));
        env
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
        self.context.dir().to_string_lossy().into_owned()
    }

    /// A name from the command line as a clean absolute path.
    pub fn absolute(&self, name: &str) -> String {
        clean_path(&self.context.path(name).to_string_lossy())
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

    pub fn cache_dir(&self) -> Result<String> {
        let default = || Some(format!("{}/tuco/build", self.user_dir("XDG_CACHE_HOME", ".cache")?));
        let beside_go = || {
            self.get("GOCACHE").filter(|dir| dir.starts_with('/')).map(|dir| format!("{dir}/tuco"))
        };
        let dir =
            self.get("TUCOCACHE").map(|dir| self.absolute(dir)).or_else(default).or_else(beside_go);
        dir.ok_or_else(|| ToolError::failed("cannot place the build cache: set TUCOCACHE or HOME"))
    }

    pub fn gopath(&self) -> Vec<String> {
        match self.get("GOPATH") {
            Some(list) => list.split(':').filter(|dir| !dir.is_empty()).map(clean_path).collect(),
            None => self.context.var("HOME").map(|home| format!("{home}/go")).into_iter().collect(),
        }
    }

    pub fn module_cache(&self) -> Option<String> {
        self.get("GOMODCACHE")
            .map(clean_path)
            .or_else(|| Some(format!("{}/pkg/mod", self.gopath().first()?)))
    }

    /// Where `textflag.h` and its neighbours are. A source archive has only their originals.
    pub fn include_dir(&self) -> String {
        let installed = format!("{}/pkg/include", self.goroot);
        if Path::new(&installed).is_dir() {
            installed
        } else {
            format!("{}/src/runtime", self.goroot)
        }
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

    /// Refuses settings that ask for a kind of build that tuco cannot make.
    pub fn check_target(&self) -> ToolResult {
        self.for_tools().configuration()?;
        match self.get("GOFIPS140") {
            None | Some("off") => Ok(()),
            Some(value) => Err(ToolError::unsupported(format_args!("GOFIPS140={value}"))),
        }
    }
}
