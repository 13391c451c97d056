//! `tuco clean`. tuco's cache is cleaned natively, and everything else by `cmd/go`.

use std::io::ErrorKind;

use tuco_tool::{Flag, Tool, ToolError, ToolResult};

use crate::build::script::quote;
use crate::cache::Cache;
use crate::env::Env;
use crate::options::{Syntax, as_flag};
use crate::programs;

const CLEAN: Tool = Tool {
    name: "tuco clean",
    about: "Removes what builds have left in the folders of packages, or empties a cache.",
    usage: "[flags] [packages]",
    flags: &[
        Flag::switch("cache", "empty tuco's build cache"),
        Flag::switch("testcache", "forget all test results"),
        Flag::switch("modcache", "remove all downloaded modules"),
        Flag::switch("fuzzcache", "remove the inputs that fuzzing has kept"),
        Flag::switch("i", "remove installed executables too"),
        Flag::switch("r", "clean dependencies too"),
    ],
};

pub(super) fn run(args: &[String], env: Env) -> ToolResult {
    let Some((flags, patterns)) = Syntax::new(CLEAN).parse(args, &env)? else { return Ok(()) };
    if !flags.is_set("cache") && !flags.is_set("testcache") {
        return Err(programs::become_go("clean", args, &env));
    }
    if !patterns.is_empty() {
        return Err(ToolError::failed("clean -cache and -testcache cannot be used with package arguments"));
    }
    if flags.is_set("modcache") || flags.is_set("fuzzcache") {
        let others = args.iter().filter(|arg| !matches!(as_flag(arg), Some(("cache" | "testcache", _))));
        let status = crate::process::spawn(programs::command("go", &env)?.arg("clean").args(others))?.wait();
        status.ok().filter(|status| status.success()).ok_or(ToolError::Reported)?;
    }
    let cache = Cache::open(&env)?;
    for dir in cache.contents().iter().filter(|_| flags.is_set("cache")) {
        if flags.is_set("n") || flags.is_set("x") {
            env.context.stderr.write(format!("rm -rf {}\n", quote(dir)));
        }
        if !flags.is_set("n")
            && let Err(error) = std::fs::remove_dir_all(dir)
            && error.kind() != ErrorKind::NotFound
        {
            return Err(ToolError::file(dir, error));
        }
    }
    if flags.is_set("n") { Ok(()) } else { cache.expire_tests() }
}
