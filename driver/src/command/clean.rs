//! `tuco clean`. tuco's cache is cleaned natively, and everything else by `cmd/go`.

use std::io::ErrorKind;

use clap::Args;
use tuco_tool::bytes::raw;
use tuco_tool::{Tool, ToolError, ToolResult};

use crate::build::script::quote;
use crate::cache::Cache;
use crate::env::Env;
use crate::options::{BuildFlags, Syntax, as_flag};
use crate::{disk, go_command};

const CLEAN: Tool = Tool {
    name: "tuco clean",
    about: "Removes what builds have left in the folders of packages, or empties a cache.",
    usage: "[flags] [packages]",
};

#[derive(Args)]
struct Flags {
    /// empty tuco's build cache
    #[arg(long)]
    cache: bool,
    /// forget all test results
    #[arg(long)]
    testcache: bool,
    /// remove all downloaded modules
    #[arg(long)]
    modcache: bool,
    /// remove the inputs that fuzzing has kept
    #[arg(long)]
    fuzzcache: bool,
    /// remove installed executables too
    #[arg(long = "i")]
    _installed: bool,
    /// clean dependencies too
    #[arg(long = "r")]
    _recursive: bool,
    #[command(flatten)]
    build: BuildFlags,
}

pub(super) fn run(args: &[String], env: Env) -> ToolResult {
    let Some((flags, patterns)) = Syntax::<Flags>::new(CLEAN).parse(args, &env)? else {
        return Ok(());
    };
    if !flags.cache && !flags.testcache {
        return Err(go_command::take_over("clean", args, &env));
    }
    if !patterns.is_empty() {
        let flag = if flags.cache { "cache" } else { "testcache" };
        return Err(ToolError::failed(format!(
            "clean -{flag} cannot be used with package arguments"
        )));
    }
    if flags.modcache || flags.fuzzcache {
        let others =
            args.iter().filter(|arg| !matches!(as_flag(arg), Some(("cache" | "testcache", _))));
        let status =
            crate::process::spawn(go_command::command(&env)?.arg("clean").args(others))?.wait();
        status.ok().filter(|status| status.success()).ok_or(ToolError::Reported)?;
    }
    if !raw(&env.cache_dir()?).exists() {
        return Ok(());
    }
    let cache = Cache::open(&env)?;
    for dir in cache.contents().iter().filter(|_| flags.cache) {
        if flags.build.dry_run || flags.build.print_commands {
            env.context.stderr.write(format!("rm -rf {}\n", quote(dir)));
        }
        if !flags.build.dry_run
            && let Err(error) = disk::remove_dir_all(dir)
            && error.kind() != ErrorKind::NotFound
        {
            return Err(ToolError::file(dir, error));
        }
    }
    if flags.build.dry_run { Ok(()) } else { cache.expire_tests() }
}
