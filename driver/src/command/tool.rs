//! `tuco tool` and `tuco toolexec`.

use clap::Args;
use tuco_tool::bytes;
use tuco_tool::{Context, Tool, ToolError, ToolResult};

use super::bare;
use crate::build::script::quote;
use crate::driver::Driver;
use crate::env::Env;
use crate::files::base_name;
use crate::load::command_name;
use crate::load::workspace::Workspace;
use crate::options::{BuildFlags, Options, Syntax, as_flag};
use crate::{Result, process, programs, shadow};

const TOOL: Tool = Tool {
    name: "tuco tool",
    about: "Runs a tool: tuco's own compile, asm, link, pack or buildid, a program from Go's cmd such as pprof, or one \
            that a tool line of go.mod names. With no name, lists them. With -n, prints the command and does not \
            run it. The build flags apply to a tool of go.mod.",
    usage: "[-n] [build flags] name [arguments]",
};

const TOOLEXEC: Tool = Tool {
    name: "tuco toolexec",
    about: "Stands in for Go's tools: go build -toolexec=\"tuco toolexec\". Other tools, such as vet, run as they are.",
    usage: "[--only=names] path/to/tool [arguments]",
};

#[derive(Args)]
struct ToolexecFlags {
    /// replace just these tools, separated by commas
    #[arg(long, value_name = "names")]
    only: Vec<String>,
}

/// The programs in Go's `cmd` that are listed as tools.
const GO_TOOLS: [&str; 11] = [
    "addr2line",
    "cgo",
    "covdata",
    "cover",
    "fix",
    "nm",
    "objdump",
    "pprof",
    "test2json",
    "trace",
    "vet",
];

/// The entry point of a tool that is part of this executable.
pub(crate) fn own_tool(name: &str) -> Option<fn(&[String], &Context) -> ToolResult> {
    Some(match name {
        "asm" => tuco_asm::run,
        "buildid" => tuco_buildid::run,
        "compile" => tuco_compile::run,
        "link" => tuco_link::run,
        "pack" => tuco_pack::run,
        "preprofile" => tuco_compile::preprofile::run,
        _ => return None,
    })
}

pub(super) fn run(args: &[String], context: &Context) -> ToolResult {
    // Our own tools need no Go tree, and Go's are built in one way whatever GOFLAGS says.
    if let [name, args @ ..] = args
        && (own_tool(name).is_some() || programs::exists(name, &Env::new(context)?))
    {
        return run_tool(name, args, context);
    }

    let env = Env::new(context)?;
    let Some((flags, rest)) = Syntax::<BuildFlags>::new(TOOL).parse(args, &env)? else {
        return Ok(());
    };
    let options =
        Options { dry_run: false, print_commands: flags.print_commands, ..Options::new(&flags)? };
    let [name, args @ ..] = rest else {
        let with_aliases = env.release().go_command.lists_tool_aliases;
        let mut declared = declared_tools(&Driver::new(env, options)?)?;
        declared.sort_unstable();
        let mut names: Vec<_> =
            shadow::OWN_TOOLS.iter().chain(&GO_TOOLS).map(|name| format!("{name}\n")).collect();
        names.sort_unstable();

        let line = |path: &String| {
            let alias = command_name(path);
            let is_clear = !names.contains(&format!("{alias}\n"))
                && declared.iter().all(|other| other == path || command_name(other) != alias);
            if with_aliases && is_clear {
                format!("{alias} ({path})\n")
            } else {
                format!("{path}\n")
            }
        };
        let declared_lines: Vec<_> = declared.iter().map(line).collect();
        names.extend(declared_lines);
        context.stdout.write(names.concat());
        return Ok(());
    };

    let mut command = command(name, &env, options)?;
    if !flags.dry_run {
        let status = process::stand_by(command.args(args.iter().map(bytes::word)))?;
        if status.code().is_none() {
            let (own, ending) = (process::own_name(), process::describe(status));
            context.stderr.write(format!("{own} tool {name}: {ending}\n"));
        }
        std::process::exit(status.code().unwrap_or(1));
    }
    let words = [quote(&bytes::text(command.get_program()))]
        .into_iter()
        .chain(args.iter().map(|arg| quote(arg)));
    context.stdout.write(words.collect::<Vec<_>>().join(" ") + "\n");
    Ok(())
}

/// Runs one of our tools, or one of Go's programs.
pub(crate) fn run_tool(name: &str, args: &[String], context: &Context) -> ToolResult {
    let result = match (name, own_tool(name)) {
        ("compile", _) => bare::compile(args, context),
        ("link", _) => bare::link(args, context),
        ("dist", _) if args.first().is_some_and(|verb| verb == "list") => {
            crate::target::list(&args[1..], context)
        }
        (_, Some(run)) => run(args, context),
        (_, None) => {
            return Err(process::become_command(
                programs::command(name, &Env::new(context)?)?.args(args.iter().map(bytes::word)),
            ));
        }
    };
    result.map_err(|error| as_tool(name, &error, context))
}

/// Prints an error under the tool's own name.
fn as_tool(name: &str, error: &ToolError, context: &Context) -> ToolError {
    match error {
        ToolError::Usage(message) => ToolError::Usage(message.clone()),
        _ => {
            error.report(name, context);
            ToolError::Reported
        }
    }
}

fn command(name: &str, env: &Env, options: Options) -> Result<std::process::Command> {
    if own_tool(name).is_some() {
        let root = shadow::root(env)?;
        return Ok(process::command(&shadow::tool(&root, name), &env.context));
    }
    if programs::exists(name, env) {
        return programs::command(name, env);
    }
    let driver = Driver::new(env.for_host(), options)?;
    let is_named = |path: &String| path == name || command_name(path) == name;
    match &declared_tools(&driver)?.into_iter().filter(is_named).collect::<Vec<_>>()[..] {
        [] => Err(ToolError::Usage(format!("no such tool {name:?}"))),
        one @ [_] => {
            let context = shadow::on_path(env, &shadow::root(env)?)?;
            Ok(process::command(&super::run::executable(driver, one)?, &context))
        }
        many => Err(ToolError::failed(format!(
            "tool {name:?} is ambiguous; choose one of:\n\t{}",
            many.join("\n\t")
        ))),
    }
}

fn declared_tools(driver: &Driver) -> Result<Vec<String>> {
    Ok(Workspace::find(driver)?.modules.into_iter().flat_map(|main| main.file.tools).collect())
}

pub(super) fn toolexec(args: &[String], context: &Context) -> ToolResult {
    // Only our own flags are parsed: the tool's arguments may name a response file.
    let flags = args.iter().take_while(|arg| as_flag(arg).is_some()).count();
    let needs_value = flags > 0 && as_flag(&args[flags - 1]) == Some(("only", None));
    let (own, rest) = args.split_at(args.len().min(flags + usize::from(needs_value)));
    let Some(line) = TOOLEXEC.parse::<ToolexecFlags>(own, context)? else { return Ok(()) };
    let (path, args) = rest.split_first().ok_or_else(|| TOOLEXEC.usage_error("no tool to run"))?;
    let only: Vec<_> = line.flags.only.iter().flat_map(|names| names.split(',')).collect();
    if let Some(unknown) = only.iter().find(|name| own_tool(name).is_none()) {
        return Err(TOOLEXEC.usage_error(format!(
            "--only: {unknown:?} is not one of {}",
            shadow::OWN_TOOLS.join(", ")
        )));
    }
    let name = base_name(path);
    match own_tool(name) {
        Some(run) if only.is_empty() || only.contains(&name) => {
            run(args, context).map_err(|error| as_tool(name, &error, context))
        }
        _ => Err(process::become_command(
            process::command(path, context).args(args.iter().map(bytes::word)),
        )),
    }
}
