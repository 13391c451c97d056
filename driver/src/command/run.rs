//! `tuco run`.

use clap::Args;
use tuco_tool::bytes;
use tuco_tool::{Tool, ToolError, ToolResult};

use super::versioned;
use crate::build::script::{NO_WORK, Shell};
use crate::build::{self, Destination};
use crate::driver::Driver;
use crate::env::Env;
use crate::load::{self, Graph, Package, Tests};
use crate::options::{BuildFlags, Options, Syntax, split_words};
use crate::{Result, process, runtime, shadow};

const RUN: Tool = Tool {
    name: "tuco run",
    about: "Compiles and runs a program. The executable is kept in the cache.",
    usage: "[flags] package | files.go [arguments]",
};

#[derive(Args)]
struct Flags {
    /// run the program through this command
    #[arg(long, value_name = "command")]
    exec: String,
    #[command(flatten)]
    build: BuildFlags,
}

pub(super) fn run(args: &[String], env: Env) -> ToolResult {
    let Some((flags, operands)) = Syntax::<Flags>::new(RUN).parse(args, &env)? else {
        return Ok(());
    };
    flags.build.yield_to_go("run", args, &env)?;
    let files = operands.iter().take_while(|operand| operand.ends_with(".go")).count();
    let (patterns, arguments) = operands
        .split_at_checked(files.max(1))
        .ok_or_else(|| ToolError::failed("no go files listed"))?;
    if let Some(test) = patterns.iter().find(|name| name.ends_with("_test.go")) {
        return Err(ToolError::failed(format!("cannot run *_test.go files ({test})")));
    }
    let given = split_words(&flags.exec)
        .ok_or_else(|| RUN.usage_error("-exec: unterminated quoted string"))?;
    let mut line = crate::target::runner(given, &env);
    let options = Options::new(&flags.build)?;
    line.push(if versioned::has_version(&patterns[0]) {
        let fetched = versioned::fetch("run", args, &env, options.clone())?;
        let fetched = fetched.ok_or_else(|| ToolError::failed("no main package to run"))?;
        executable(fetched.driver, &fetched.patterns)?
    } else {
        executable(Driver::new(env.clone(), options.clone())?, patterns)?
    });
    line.extend_from_slice(arguments);
    if options.print_commands {
        env.context.stderr.write(Shell { work: NO_WORK, shadow: "" }.words(&line) + "\n");
    }
    if options.dry_run {
        return Ok(());
    }
    process::catch_quit()?;
    // The program keeps the user's settings, but a `go` that it runs is tuco.
    let context = shadow::on_path(&env, &shadow::root(&env)?)?;
    let status = process::spawn(
        process::command(&line[0], &context).args(line[1..].iter().map(bytes::word)),
    )?
    .wait()
    .map_err(ToolError::failed)?;
    if status.success() {
        return Ok(());
    }
    env.context.stderr.write(process::describe(status) + "\n");
    Err(ToolError::Reported)
}

/// A package that has no sound package clause is left to the compiler, which says what is wrong.
fn may_be_command(package: &Package) -> bool {
    (package.is_command || package.folder.name.is_empty()) && package.has_code()
}

/// A wild pattern stands only for the commands that it finds, and for what is too broken to tell.
fn drop_libraries(graph: &mut Graph) {
    let Graph { packages, roots, is_wild, .. } = graph;
    roots.retain(|root| {
        let package = &packages[root.0];
        !*is_wild || may_be_command(package) || !package.folder.errors.is_empty()
    });
}

/// Builds the one command that `patterns` name into the cache.
pub(super) fn executable(mut driver: Driver, patterns: &[String]) -> Result<String> {
    let mut graph = load::load(&driver, patterns, Tests::Without)?;
    drop_libraries(&mut graph);
    if !runtime::roots_that_need_go(&driver, &graph).is_empty() {
        (driver, graph) = runtime::reload_with_go(&driver, patterns, Tests::Without)?;
        drop_libraries(&mut graph);
    }
    graph.check()?;
    let name = match graph.roots[..] {
        [] => String::new(),
        [root] if may_be_command(&graph[root]) => super::build::file_name(&driver, &graph[root]),
        [root] => {
            return Err(ToolError::failed(format!(
                "package {} is not a main package",
                graph[root].path()
            )));
        }
        _ => {
            return Err(ToolError::failed(format!(
                "pattern {} matches multiple packages",
                patterns[0]
            )));
        }
    };
    build::program(&driver, &graph, Destination::Cache(name))
}
