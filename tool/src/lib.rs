//! What the command-line tools share. Each is a function `run(args, &Context) -> ToolResult`, which
//! its binary calls through [`main`] and the driver calls directly.

mod build_mode;
mod context;
mod files;
mod flags;
pub mod goroot;
pub mod importcfg;
mod response;
mod trimpath;

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

pub use build_mode::BuildMode;
pub use context::{Context, Sink};
pub use files::{MappedFile, OutputFile, write_atomically};
pub use flags::{CommandLine, Count, Parser, Refuse, Tool, check_choice};
pub use trimpath::{TrimPath, clean_path};

pub type ToolResult = Result<(), ToolError>;

/// Why a tool stopped.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    /// The command line is wrong.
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
        Self::Failed(format!("{}: {cause}", path.as_ref().display()))
    }

    /// Refuses a feature by name.
    pub fn unsupported(what: impl Display) -> Self {
        Self::Failed(format!("{what} is not supported by tuco"))
    }

    /// Prints the error as `tool` would, and returns the exit status.
    pub fn report(&self, tool: &str, context: &Context) -> u8 {
        if !matches!(self, Self::Reported) {
            context.stderr.write(format!("{tool}: {self}\n"));
        }
        if matches!(self, Self::Usage(_)) { 2 } else { 1 }
    }
}

/// The whole `main` of a tool's binary.
pub fn main(tool: &str, run: impl FnOnce(&[String], &Context) -> ToolResult) -> ExitCode {
    let context = Context::from_process();
    let args: Result<Vec<_>, _> =
        std::env::args_os().skip(1).map(std::ffi::OsString::into_string).collect();
    let args = args.map_err(|arg| ToolError::Usage(format!("argument {arg:?} is not valid UTF-8")));
    match args.and_then(|args| run(&args, &context)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(tool, &context).into(),
    }
}
