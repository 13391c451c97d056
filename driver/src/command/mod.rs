//! The subcommands of `tuco`.

mod bare;
mod build;
mod clean;
mod dist;
mod env;
mod list;
mod run;
mod tool;
mod versioned;

use tuco_tool::bytes;
use tuco_tool::{Context, ToolError, ToolResult};

pub(crate) use self::tool::{own_tool, run_tool};
use crate::env::Env;
use crate::options::as_flag;
use crate::toolchain::{self, Need};
use crate::{disk, go_command, process};

enum Handler {
    Native(fn(&[String], Env) -> ToolResult),
    /// The same for one that loads packages, and whose errors are worded as go's.
    Building(fn(&[String], Env) -> ToolResult),
    /// Needs no Go tree, or finds one by itself.
    Bare(fn(&[String], &Context) -> ToolResult),
    /// Go's own `cmd/go`, compiled by tuco.
    Go,
}

const COMMANDS: &[(&str, &str, Handler)] = &[
    ("build", "compile packages and their dependencies", Handler::Building(build::build)),
    ("run", "compile and run a program", Handler::Building(run::run)),
    ("test", "test packages", Handler::Building(crate::test::run)),
    ("install", "compile programs into GOBIN", Handler::Building(build::install)),
    ("list", "list packages or modules", Handler::Native(list::run)),
    ("env", "print Go's settings", Handler::Native(env::run)),
    ("version", "print the version, or that of an executable", Handler::Bare(env::version)),
    ("clean", "empty the cache, or remove built files", Handler::Native(clean::run)),
    ("tool", "run a tool, such as compile, link or pprof", Handler::Bare(tool::run)),
    ("toolexec", "stand in for the tools under go build -toolexec", Handler::Bare(tool::toolexec)),
    ("dist", "write a Go tree whose binaries are all tuco", Handler::Native(dist::run)),
    ("mod", "maintain modules", Handler::Go),
    ("get", "add or upgrade dependencies", Handler::Go),
    ("work", "maintain workspaces", Handler::Go),
    ("fmt", "format packages", Handler::Go),
    ("vet", "report likely mistakes", Handler::Go),
    ("fix", "apply suggested fixes", Handler::Go),
    ("doc", "show documentation", Handler::Go),
    ("generate", "run go:generate lines", Handler::Go),
    ("bug", "start a report of a bug in Go itself", Handler::Go),
    ("telemetry", "manage the telemetry of Go's own programs", Handler::Go),
];

pub(crate) fn run(args: &[String], context: &Context) -> ToolResult {
    let (args, context) = change_dir(args, context)?;
    let Some((name, rest)) = args.split_first() else {
        return Err(ToolError::Usage(format!("no command given\n\n{}", help())));
    };
    // Only `cmd/go` has the traces that `GODEBUG` offers for it.
    if matches!(name.as_str(), "env" | "list" | "version")
        && context.var("GODEBUG").is_some()
        && context.var(toolchain::SWITCHED).is_none()
        && let Ok(env) = Env::new(&context)
        && ["toolchaintrace=1", "gofsystrace=1"].iter().any(|trace| env.has_godebug(trace))
    {
        return Err(go_command::take_over(name, rest, &env));
    }

    let context = match tree_needed(name, rest).map(|need| toolchain::select(context.clone(), need))
    {
        Some(Err(error)) => return Err(without_tree(error, name, rest, &context)),
        Some(Ok(selected)) => selected,
        None => context,
    };
    if context.var("GOROOT").is_some()
        && tree_needed(name, rest) == Some(Need::Chosen)
        && let Err(error) = Env::find_tree(&context)
    {
        return Err(without_tree(ToolError::failed(error), name, rest, &context));
    }

    // Under go's name, its manual is the one that applies.
    let asks_for_help =
        matches!(rest, [flag] if matches!(as_flag(flag), Some(("h" | "help", None))));
    if process::own_name() == "go"
        && (name == "help" || asks_for_help)
        && let Ok(env) = Env::new(&context)
    {
        return Err(go_command::take_over(name, rest, &env));
    }

    match (name.as_str(), rest, handler(name)) {
        // `cmd/go` was asked for a verdict, and has switched to another version.
        (_, _, Some(Handler::Building(_))) if context.var(go_command::VERDICT).is_some() => {
            Err(go_command::take_over(name, rest, &Env::new(&context)?))
        }
        (_, _, Some(Handler::Building(run))) => {
            let env = Env::new(&context)?;
            run(rest, env.clone()).map_err(|error| go_command::reword(error, name, rest, &env))
        }
        ("stale", _, _) if context.var("TUCOSHADOW").is_some() => {
            list::stale(rest, Env::new(&context)?)
        }
        (_, _, Some(Handler::Native(run))) => run(rest, Env::new(&context)?),
        (_, _, Some(Handler::Bare(run))) => run(rest, &context),
        ("help" | "-h" | "-help" | "--help", [], _) => {
            context.stdout.write(help());
            Ok(())
        }
        ("help", [topic], _) if !matches!(handler(topic), None | Some(Handler::Go)) => {
            run(&[topic.clone(), "-help".into()], &context)
        }
        ("help", _, _) | (_, _, Some(Handler::Go)) => {
            Err(go_command::take_over(name, rest, &Env::new(&context)?))
        }
        ("-V" | "-version" | "--version", _, _) => env::version(&[], &context),
        _ => {
            let own = process::own_name();
            context
                .stderr
                .write(format!("{own} {name}: unknown command\nRun '{own} help' for usage.\n"));
            Err(ToolError::Usage(String::new()))
        }
    }
}

fn handler(name: &str) -> Option<&'static Handler> {
    COMMANDS.iter().find(|command| command.0 == name).map(|(_, _, handler)| handler)
}

/// Ends a command for which no Go tree could be chosen. One that builds nothing may be about to
/// look at the choice or mend it, and `cmd/go` knows when it matters.
fn without_tree(error: ToolError, name: &str, args: &[String], context: &Context) -> ToolError {
    let is_final =
        matches!(error, ToolError::Reported) || context.var(toolchain::SWITCHED).is_some();
    let env = Env::new(context).ok().or_else(|| Env::beside_broken_tree(context));
    let Some(env) = env.filter(|_| !is_final) else { return error };
    let is_broken = env.broken_tree.is_some();
    match (name, handler(name)) {
        (_, Some(Handler::Go)) | ("list", _) => go_command::take_over(name, args, &env),
        ("env" | "tool", _) if is_broken => go_command::take_over(name, args, &env),
        (_, Some(Handler::Building(_))) if is_broken => go_command::reword(error, name, args, &env),
        _ => error,
    }
}

/// `None` for a command that is answered without a Go tree, or is told which to use.
fn tree_needed(name: &str, args: &[String]) -> Option<Need> {
    let args: Vec<_> = args.iter().map(String::as_str).collect();
    let is_command = |name: &str| COMMANDS.iter().any(|command| command.0 == name);
    let has_sources = args.iter().any(|arg| arg.ends_with(".go"));
    Some(match (name, &args[..]) {
        ("toolexec", _) => return None,
        (_, ["-help"]) | ("help", [_, ..]) | ("env", ["GOTOOLCHAIN" | "GOMOD" | "GOWORK"]) => {
            Need::Any
        }
        ("env", ["-w", setting]) if setting.starts_with("GOTOOLCHAIN=") => Need::Any,
        ("version", []) => Need::ChosenIfInstalled,
        ("tool", [tool, ..]) if own_tool(tool).is_some() && *tool != "link" && !has_sources => {
            Need::ChosenIfInstalled
        }
        _ if is_command(name) => Need::Chosen,
        _ => return None,
    })
}

/// Applies and removes a `-C dir` that comes before the command's name or right after it.
fn change_dir(args: &[String], context: &Context) -> crate::Result<(Vec<String>, Context)> {
    let mut args = args.to_vec();
    let is_wanted = |arg: &String| as_flag(arg).is_some_and(|(name, _)| name == "C");
    let Some(at) = args.iter().take(2).position(is_wanted) else {
        return Ok((args, context.clone()));
    };
    let dir = match args.remove(at).split_once('=') {
        Some((_, dir)) => dir.to_owned(),
        None if at < args.len() => args.remove(at),
        None => return Err(ToolError::Usage("flag needs an argument: -C".into())),
    };
    let path = tuco_tool::clean_path(&bytes::text(context.path(&dir)));
    disk::read_dir(&path).map_err(|error| ToolError::file(format!("chdir {dir}"), error))?;
    Ok((args, context.clone().with_dir(path)))
}

fn help() -> String {
    let list = |is_native: bool| {
        let commands =
            COMMANDS.iter().filter(|(_, _, handler)| matches!(handler, Handler::Go) != is_native);
        commands.map(|(name, about, _)| format!("  {name:<10} {about}\n")).collect::<String>()
    };
    format!(
        "tuco is a Go toolchain. Type it where you would type go.\n\nusage: tuco <command> [arguments]\n\n{}\n\
         These run Go's own code, which tuco compiles on first use:\n\n{}\n\
         Run 'tuco help <command>' for a command's flags.\n",
        list(true),
        list(false)
    )
}
