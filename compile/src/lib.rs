//! Compiles one Go package into an archive. This crate knows flags and files; the stages know
//! neither.

mod assembly;
mod barriers;
mod cgo;
mod checked;
mod codegen;
mod coverage;
mod debug;
mod host_functions;
mod imports;
mod inspect;
mod machines;
mod messages;
mod optimization_log;
mod parts;
mod pipeline;
pub mod preprofile;
mod settings;
mod unchanging;
mod worker;

use std::any::Any;
use std::io::IsTerminal;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tuco_tool::{Context, MappedFile, ToolError, ToolResult};

pub use tuco_export::{ExportData, Reads, Written};
pub use tuco_profile::Profile;

pub use crate::inspect::Wanted;
use crate::settings::Settings;

/// The stack that a thread needs to compile the most deeply nested source that is accepted.
pub const STACK_SIZE: usize = tuco_syntax::STACK_SIZE;

/// How a compilation meets the rest of a build. The defaults use only files.
pub trait Host: Sync {
    /// The export data in the archive at `path`.
    fn open_import(&self, path: &Path) -> Result<Arc<ExportData>, ToolError> {
        let file = MappedFile::open(path).map_err(|error| ToolError::file(path, error))?;
        ExportData::from_archive(Arc::new(file))
            .map(Arc::new)
            .map_err(|error| ToolError::file(path, error))
    }

    /// The archive of a package, when there is no `-importcfg` and no `-I` folder has it.
    fn find_package(&self, _import_path: &str) -> Option<Result<PathBuf, ToolError>> {
        None
    }

    /// The profile that `-pgoprofile` names.
    fn open_profile(&self, name: &str, context: &Context) -> Result<Arc<Profile>, ToolError> {
        preprofile::read(name, context).map(Arc::new)
    }

    /// Whether messages end up on a terminal, and so may show the source.
    fn is_terminal(&self) -> bool {
        false
    }

    /// Whether `-emit` prints its stage and carries on, instead of writing it where the archive
    /// would go.
    fn needs_archive(&self) -> bool {
        false
    }

    /// The function to show in `ssa.html`, if this package has it.
    fn inspected<'c>(&'c self, context: &'c Context) -> Option<Wanted<'c>> {
        context.var("GOSSAFUNC").map(Wanted)
    }

    /// Delivers the page about the function with this symbol.
    fn page(&self, function: &str, html: &str, context: &Context) -> ToolResult {
        save_page(function, html, context).map(|message| context.stdout.write(message))
    }

    /// Called as soon as the export data exists, before any code is generated. The compilation may
    /// still fail.
    fn exported(&self, _data: &Written) {}

    /// The archive from an earlier compilation of this package, whose parts may serve again. It must
    /// be from the same compiler and flags, and its imports must still answer as they did. What it
    /// read of them counts as read by this compilation.
    fn earlier_archive(&self) -> Option<&[u8]> {
        None
    }

    /// Called last, with all that the archive depends on in the imports.
    fn has_read(&self, _reads: &dyn Fn() -> Reads) {}

    /// Delivers the finished archive, which the command line calls `name`.
    fn finished(&self, name: &str, archive: Vec<u8>, context: &Context) -> ToolResult {
        context.write(name, &archive)
    }
}

/// Writes `ssa.html` in the working directory, or a page that is named for the function in
/// `GOSSADIR`. Returns the line that tells the user.
pub fn save_page(function: &str, html: &str, context: &Context) -> Result<String, ToolError> {
    let name = match context.var("GOSSADIR") {
        Some(dir) => {
            // If this fails, so does the write, whose error names the file.
            _ = std::fs::create_dir_all(context.path(dir));
            format!("{dir}/{}.html", function.replace('/', "_"))
        }
        None => "./ssa.html".into(),
    };
    context.write(&name, html.as_bytes())?;
    Ok(format!("dumped SSA for {function} to {name}\n"))
}

/// The host of a compiler that runs by itself.
pub struct Files;

impl Host for Files {
    fn is_terminal(&self) -> bool {
        std::io::stdout().is_terminal()
    }
}

/// Runs `compile` with `args`, which exclude the program's name, on threads of its own.
pub fn run(args: &[String], context: &Context) -> ToolResult {
    run_hosted(args, context, &Files)
}

/// Like [`run`]. On a thread of a rayon pool it uses that pool, whose stacks must be
/// [`STACK_SIZE`], and ignores `-c`.
pub fn run_hosted(args: &[String], context: &Context, host: &dyn Host) -> ToolResult {
    let Some(settings) = Settings::parse(args, context)? else { return Ok(()) };
    let compile = || {
        catch_unwind(AssertUnwindSafe(|| pipeline::compile(&settings, context, host)))
            .unwrap_or_else(|panic| {
                let cause = panic_message(&*panic);
                Err(ToolError::failed(format!(
                    "internal compiler error: in package {}: {cause}",
                    settings.package
                )))
            })
    };
    if let Some(threads @ ..=0) = settings.flags.threads {
        return Err(ToolError::failed(format!("-c must be at least 1, got {threads}")));
    }
    if rayon::current_thread_index().is_some() {
        return compile();
    }
    let threads = settings.flags.threads.unwrap_or(0).clamp(0, 1024) as usize;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build();
    pool.map_err(ToolError::failed)?.install(compile)
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied())
        .unwrap_or("panic")
}
