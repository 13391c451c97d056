//! What the command-line tools share. Each is a function `run(args, &Context) -> ToolResult`, which
//! its binary calls through [`main`] and the driver calls directly.

mod build_mode;
pub mod bytes;
mod context;
mod files;
mod flags;
pub mod goroot;
pub mod importcfg;
mod response;
mod trimpath;

use std::ffi::OsStr;
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tuco_platform::{Ability, Target};

pub use build_mode::BuildMode;
pub use context::{Context, Sink};
pub use files::{MappedFile, OutputFile, write_atomically};
pub use flags::{CommandLine, Count, Parser, Refuse, Tool, check_choice};
pub use response::response_file;
pub use trimpath::{TrimPath, clean_path};

const REFUSAL: &str = "is not supported by tuco";

pub type ToolResult = Result<(), ToolError>;

/// Why a tool stopped.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    /// The command line is wrong. The text is empty if that has been said.
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Failed(String),
    /// The tool has already printed its diagnostics to the context.
    #[error("errors were reported")]
    Reported,
}

impl ToolError {
    pub fn failed(cause: impl Display) -> Self {
        Self::Failed(cause.to_string())
    }

    /// A problem with the file at `path`.
    pub fn file(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::Failed(format!("{}: {cause}", bytes::text(path.as_ref())))
    }

    /// Refuses a feature by name.
    pub fn unsupported(what: impl Display) -> Self {
        Self::Failed(format!("{what} {REFUSAL}"))
    }

    /// Refuses a feature by name if tuco lacks what it needs for `target`.
    pub fn unless_able(target: &Target, need: Ability, what: impl Display) -> ToolResult {
        if target.has(need) {
            return Ok(());
        }
        Err(Self::unsupported(format_args!("{what} for {target}")))
    }

    /// Whether it refuses a feature by name.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Failed(message) if message.contains(REFUSAL))
    }

    /// Prints the error as `tool` would, and returns the exit status.
    pub fn report(&self, tool: &str, context: &Context) -> u8 {
        if !matches!(self, Self::Reported) && !self.to_string().is_empty() {
            context.stderr.write(format!("{tool}: {self}\n"));
        }
        if matches!(self, Self::Usage(_)) { 2 } else { 1 }
    }
}

/// The path of the running executable. A bare chroot has no `/proc` to ask.
pub fn own_executable() -> std::io::Result<PathBuf> {
    let started_as = OsStr::from_bytes(rustix::param::linux_execfn().to_bytes());
    std::env::current_exe().or_else(|_| std::fs::canonicalize(started_as))
}

/// The whole `main` of a tool's binary.
pub fn main(tool: &str, run: impl FnOnce(&[String], &Context) -> ToolResult) -> ExitCode {
    let context = Context::from_process();
    let args: Vec<_> = std::env::args_os().skip(1).map(bytes::text).collect();
    match run(&args, &context) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(tool, &context).into(),
    }
}
