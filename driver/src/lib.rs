//! A Go toolchain that is typed like go.
//!
//! A command (`command`, `test`) makes a `Driver` from its flags, asks `load` for a graph of
//! packages, and hands the graph to `build`, which runs the tools in this process and keeps their
//! results in the `cache`.

mod build;
mod cache;
mod cgo;
mod command;
mod coverage;
mod disk;
mod driver;
mod env;
mod files;
mod generated;
mod go_command;
mod godebug;
mod key;
mod load;
mod options;
mod overlay;
mod process;
mod programs;
mod race;
mod runtime;
mod scratch;
mod shadow;
mod target;
mod test;
mod toolchain;

use tuco_tool::{Context, ToolError, ToolResult};

type Result<T> = std::result::Result<T, ToolError>;

/// Runs the executable under the name `program`. In a shadow GOROOT it goes by the name of each
/// tool.
pub fn run(program: &str, args: &[String], context: &Context) -> ToolResult {
    if shadow::is_tool(program) {
        command::run_tool(program, args, context)
    } else {
        command::run(args, context)
    }
}
