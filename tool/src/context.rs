//! Everything that a tool may know about the world outside its arguments.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use object::Object;
use parking_lot::Mutex;
use tuco_platform::{Configuration, Release, Target};
use xxhash_rust::xxh3::xxh3_128;

use crate::goroot::{self, GorootError};
use crate::{MappedFile, ToolError, ToolResult, bytes};

/// Where a tool's text goes.
#[derive(Clone, Debug)]
pub enum Sink {
    Stdout,
    Stderr,
    /// Clones share the buffer.
    Buffer(Arc<Mutex<Vec<u8>>>),
}

impl Sink {
    pub fn buffer() -> Self {
        Self::Buffer(Arc::default())
    }

    /// Writes `text` in one piece. A closed pipe is no reason to stop a tool, so errors are
    /// dropped.
    pub fn write(&self, text: impl AsRef<[u8]>) {
        let raw = || bytes::unescape(text.as_ref());
        match self {
            Self::Stdout => _ = io::stdout().write_all(&raw()).and_then(|()| io::stdout().flush()),
            Self::Stderr => _ = io::stderr().write_all(&raw()),
            Self::Buffer(buffer) => buffer.lock().extend_from_slice(text.as_ref()),
        }
    }

    /// Empties a buffer and returns what it held.
    pub fn take(&self) -> Vec<u8> {
        match self {
            Self::Buffer(buffer) => std::mem::take(&mut buffer.lock()),
            Self::Stdout | Self::Stderr => Vec::new(),
        }
    }
}

/// A working directory, an environment and two output streams. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Context {
    dir: PathBuf,
    env: Arc<BTreeMap<String, String>>,
    tool_id: Arc<OnceLock<String>>,
    version: Arc<OnceLock<String>>,
    pub stdout: Sink,
    pub stderr: Sink,
}

impl Context {
    /// Set for the tools by a command that needs only export data, such as `vet`. They then accept
    /// every target that Go has.
    pub const CHECK_VARIABLE: &str = "TUCOCHECKONLY";

    /// A context with an empty environment, whose two streams go to one buffer.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        let output = Sink::buffer();
        let (env, tool_id, version) = Default::default();
        Self { dir: dir.into(), env, tool_id, version, stdout: output.clone(), stderr: output }
    }

    /// The context of this process.
    pub fn from_process() -> Self {
        let vars = std::env::vars_os().map(|(name, value)| (bytes::text(name), bytes::text(value)));
        let env: BTreeMap<_, _> = vars.collect();
        let physical = std::env::current_dir().unwrap_or_default();
        // As with Go's tools, $PWD is preferred, so recorded names keep the symbolic links that the
        // user went through.
        let logical = std::env::var_os("PWD").map(PathBuf::from);
        let logical = logical.filter(|dir| {
            dir.is_absolute() && dir.canonicalize().is_ok_and(|real| real == physical)
        });
        Self {
            env: Arc::new(env),
            stdout: Sink::Stdout,
            stderr: Sink::Stderr,
            ..Self::new(logical.unwrap_or(physical))
        }
    }

    #[must_use]
    pub fn with_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { dir: bytes::raw(&dir.into()).into_owned(), ..self }
    }

    /// Sets a variable; an empty value counts as unset.
    #[must_use]
    pub fn with_var(mut self, name: &str, value: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.env).insert(name.into(), value.into());
        Self { version: Arc::default(), ..self }
    }

    /// Sends both streams to a new buffer, which `stdout.take()` empties.
    #[must_use]
    pub fn captured(self) -> Self {
        let output = Sink::buffer();
        Self { stdout: output.clone(), stderr: output, ..self }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// A variable's value, unless it is unset or empty.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The variables, as another program is given them.
    pub fn vars(&self) -> impl Iterator<Item = (OsString, OsString)> {
        self.env.iter().map(|(name, value)| (bytes::word(name), bytes::word(value)))
    }

    /// Resolves a name from the command line against the working directory.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.join(bytes::raw(name.as_ref()))
    }

    /// Reads a file; an error names it as given.
    pub fn read(&self, name: impl AsRef<Path>) -> Result<Vec<u8>, ToolError> {
        std::fs::read(self.path(&name)).map_err(|error| ToolError::file(name, error))
    }

    /// Replaces a file in one step; an error names it as given.
    pub fn write(&self, name: impl AsRef<Path>, bytes: &[u8]) -> ToolResult {
        super::write_atomically(&self.path(&name), bytes)
            .map_err(|error| ToolError::file(name, error))
    }

    pub fn goroot(&self) -> Result<PathBuf, GorootError> {
        goroot::find_in(|name| self.var(name).map(bytes::word))
    }

    /// The Go version that the tools stand in for: that of the Go tree if there is one, as objects
    /// must agree with it.
    pub fn version(&self) -> &str {
        self.version.get_or_init(|| {
            self.goroot()
                .and_then(|root| goroot::version(&root))
                .unwrap_or_else(|_| Release::DEFAULT.version.into())
        })
    }

    /// The release of [`version`](Self::version).
    pub fn release(&self) -> &'static Release {
        Release::of(self.version()).expect("a tree of another release is passed over")
    }

    /// Whether the tools are to check code and write its export data, for a target that they make
    /// no code for.
    pub fn only_checks(&self) -> bool {
        self.var(Self::CHECK_VARIABLE).is_some()
            && self.target().is_ok_and(|target| !target.is_built())
    }

    /// The variables that [`configuration`](Self::configuration) reads, beside those that find Go.
    pub fn configuration_variables() -> impl Iterator<Item = &'static str> {
        let levels = Target::ALL.iter().map(|target| target.arch.level_variable);
        ["GOOS", "GOARCH", "GOEXPERIMENT"].into_iter().chain(levels)
    }

    /// What the environment asks to build for. What tuco cannot build is refused by name.
    pub fn configuration(&self) -> Result<Configuration, ToolError> {
        let target = self.target()?;
        let version = self.version();
        let release = self.release();

        let asked = self.var("GOEXPERIMENT").unwrap_or_default();
        let experiments = release
            .experiments(&[target.system().experiments, asked].join(","))
            .map_err(|word| ToolError::unsupported(format_args!("GOEXPERIMENT={word}")))?;

        let arch = target.arch;
        let level = self
            .var(arch.level_variable)
            .filter(|_| target.is_built())
            .map_or(Some(1), |name| arch.level(name))
            .ok_or_else(|| {
                ToolError::failed(format!(
                    "invalid {}: must be {}",
                    arch.level_variable,
                    arch.versions(arch.levels.len() as u8).join(", ")
                ))
            })?;
        let experiments = target.arch.experiments_among(experiments);
        Ok(Configuration { target, level, release, version: version.into(), experiments })
    }

    fn target(&self) -> Result<&'static Target, ToolError> {
        let os = self.var("GOOS").unwrap_or(Target::HOST.os);
        let arch = self.var("GOARCH").unwrap_or(Target::HOST.arch.name);
        let is_allowed =
            |target: &&Target| target.is_built() || self.var(Self::CHECK_VARIABLE).is_some();
        let found = Target::ports().find(|target| target.os == os && target.arch.name == arch);
        found.filter(is_allowed).ok_or_else(|| {
            match Target::ALL.iter().any(|target| target.os == os) {
                true => ToolError::unsupported(format_args!("GOARCH={arch}")),
                false => ToolError::unsupported(format_args!("GOOS={os}")),
            }
        })
    }

    /// Identifies the running executable by its content, so that caches notice when the tools
    /// change.
    pub fn tool_id(&self) -> Result<&str, ToolError> {
        if let Some(id) = self.tool_id.get() {
            return Ok(id);
        }
        // The first is this very file, even if another has since taken its name.
        let executable = MappedFile::open(Path::new("/proc/self/exe"))
            .or_else(|_| MappedFile::open(&crate::own_executable()?))
            .map_err(|error| ToolError::file("this executable", error))?;
        // The system linker's build id is already a hash of the file, and spares reading it.
        let note =
            object::File::parse(&*executable).and_then(|file| file.build_id()).ok().flatten();
        Ok(self.tool_id.get_or_init(|| format!("{:032x}", xxh3_128(note.unwrap_or(&executable)))))
    }
}
