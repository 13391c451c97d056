//! The `preprofile` tool, which sums a CPU profile once for all the compilations that use it.

use clap::Args;
use tuco_profile::Profile;
use tuco_tool::{Context, Tool, ToolError, ToolResult};

const TOOL: Tool = Tool {
    name: "preprofile",
    about: "Sums a pprof CPU profile, into the form that compile -pgoprofile reads most quickly.",
    usage: "-i file [-o file]",
};

#[derive(Args)]
struct Flags {
    /// the profile
    #[arg(long = "i", value_name = "file")]
    input: Option<String>,
    /// where to write the result (default: standard output)
    #[arg(long = "o", value_name = "file")]
    output: Option<String>,
}

pub fn run(args: &[String], context: &Context) -> ToolResult {
    let Some(line) = TOOL.parse::<Flags>(args, context)? else { return Ok(()) };
    let Flags { input: Some(input), output } = line.flags else {
        return Err(TOOL.usage_error("no profile: name one with -i"));
    };

    let summary = read(&input, context)?.summary();
    match output {
        Some(file) => context.write(file, &summary),
        None => {
            context.stdout.write(summary);
            Ok(())
        }
    }
}

pub(crate) fn read(name: &str, context: &Context) -> Result<Profile, ToolError> {
    Profile::read(&context.read(name)?).map_err(|error| ToolError::file(name, error))
}
