//! What changes in the driver when programs are for another system.

use tuco_platform::{Ability, Pie, Target};
use tuco_tool::{BuildMode, Context, Tool, ToolError, ToolResult, bytes};

use crate::env::Env;
use crate::options::Options;
use crate::{cgo, process, runtime};

const LIST: Tool = Tool {
    name: "tuco tool dist list",
    about: "Prints the values of GOOS and GOARCH that tuco builds for.",
    usage: "[flags]",
};

#[derive(clap::Args)]
struct ListFlags {
    /// print JSON
    #[arg(long)]
    json: bool,
    #[arg(long, hide = true)]
    _broken: bool,
    #[arg(long, hide = true)]
    _v: bool,
}

/// Refuses by name the options that tuco lacks for the target.
pub(crate) fn check(env: &Env, options: &Options) -> ToolResult {
    let target = env.target();
    options.build_mode.check(target)?;

    let asks_for_ours = runtime::requested(env, options).as_deref() == Some(runtime::DEFAULT);
    let needs = [
        (options.race, Ability::RaceDetector, "-race"),
        (asks_for_ours, Ability::OwnRuntime, "-runtime=tuco"),
        (cgo::is_implied(options), Ability::Cgo, "-linkmode=external"),
    ];
    let mut needs = needs.into_iter().filter(|(is_needed, ..)| *is_needed);
    needs.try_for_each(|(_, need, flag)| ToolError::unless_able(target, need, flag))
}

/// What the linker is to make.
pub(crate) fn link_mode(env: &Env, options: &Options) -> BuildMode {
    let is_default = matches!(env.target().system().pie, Pie::ByDefault | Pie::Always);
    let is_pie = !options.names_build_mode && is_default;
    if is_pie { BuildMode::Pie } else { options.build_mode }
}

/// The words that come before a program to run it: those of `-exec`, or else as with go a command
/// such as `go_windows_amd64_exec`, if there is one.
pub(crate) fn runner(given: Vec<String>, env: &Env) -> Vec<String> {
    let target = env.target();
    if !given.is_empty() || target == Target::HOST {
        return given;
    }
    let found = process::find(&format!("go_{}_exec", target.folder()), &env.context);
    Vec::from_iter(found.map(bytes::text))
}

/// `tool dist list`, whose readers go on to build for each target.
pub(crate) fn list(args: &[String], context: &Context) -> ToolResult {
    let Some(line) = LIST.parse::<ListFlags>(args, context)? else { return Ok(()) };
    let mut targets = Target::ALL.to_vec();
    targets.sort_by_key(|target| (target.os, target.arch.name));
    if !line.flags.json {
        context
            .stdout
            .write(targets.iter().map(|target| format!("{target}\n")).collect::<String>());
        return Ok(());
    }

    let describe = |target: &Target| {
        serde_json::json!({
            "GOOS": target.os,
            "GOARCH": target.arch.name,
            "CgoSupported": target.has(Ability::Cgo),
            "FirstClass": target == Target::HOST,
        })
    };
    let described: serde_json::Value = targets.into_iter().map(describe).collect();
    context.stdout.write(format!("{described:#}\n"));
    Ok(())
}
