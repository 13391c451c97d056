//! Go's own `cmd` programs, which tuco compiles on first use and keeps in its cache.

use std::process::Command;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tuco_tool::{Context, ToolError, ToolResult};

use crate::build::{self, Destination};
use crate::cache::Cache;
use crate::driver::Driver;
use crate::env::Env;
use crate::files::join;
use crate::key::Hasher;
use crate::options::{Options, as_flag};
use crate::{Result, load, process, runtime, shadow, toolchain};

/// Whether the Go tree has the source of a program of this name.
pub(crate) fn exists(name: &str, env: &Env) -> bool {
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_name
        && !matches!(name, "internal" | "vendor")
        && std::path::Path::new(&format!("{}/src/cmd/{name}", env.goroot)).is_dir()
}

/// A command that runs `cmd/<name>` in the shadow GOROOT.
pub(crate) fn command(name: &str, env: &Env) -> Result<Command> {
    let mut command =
        process::command(&path(name, env)?, &shadow::context(env, &Cache::open(env)?)?);
    // The go command refuses a flag in GOFLAGS that it does not know.
    let is_ours = |word: &str| {
        as_flag(word)
            .is_some_and(|(name, _)| matches!(name, "runtime" | "whyrebuilt" | "buildtimes"))
    };
    if let Some(flags) = env.get("GOFLAGS").filter(|flags| flags.split(' ').any(is_ours)) {
        let others: Vec<_> = flags.split(' ').filter(|word| !is_ours(word)).collect();
        // An empty value would give way to the saved one.
        command.env("GOFLAGS", others.join(" ") + " ");
    }
    Ok(command)
}

/// The executable of `cmd/<name>`.
pub(crate) fn path(name: &str, env: &Env) -> Result<String> {
    // The program runs here, whatever the user's own build is for.
    let host = tuco_platform::Configuration::default();
    let settings = [
        ("GOOS", host.target.os),
        ("GOARCH", host.target.arch.name),
        host.level_setting(),
        ("CGO_ENABLED", "0"),
        ("GOFIPS140", "off"),
    ];
    let modules = [
        ("GO111MODULE", "on"),
        ("GOWORK", "off"),
        ("GOTOOLCHAIN", "local"),
        ("GOSSAFUNC", ""),
        ("GOEXPERIMENT", ""),
        (runtime::VARIABLE, runtime::DEFAULT),
    ];
    let mut host = env.clone();
    host.context = host.context.with_dir(join(&env.goroot, "src/cmd"));
    host.context = settings
        .iter()
        .chain(&modules)
        .fold(host.context, |context, &(name, value)| context.with_var(name, value));
    find_or_build(name, &mut Driver::new(host, Options::default())?)
}

/// The programs that the steps of one build run, each looked up once.
pub(crate) struct GoTools<'a> {
    env: &'a Env,
    paths: Mutex<FxHashMap<&'static str, String>>,
}

impl<'a> GoTools<'a> {
    pub fn new(env: &'a Env) -> Self {
        Self { env, paths: Mutex::default() }
    }

    pub fn path(&self, name: &'static str) -> Result<String> {
        if let Some(path) = self.paths.lock().get(name) {
            return Ok(path.clone());
        }
        let found = path(name, self.env)
            .map_err(|error| ToolError::failed(format!("building {name}: {error}")))?;
        self.paths.lock().insert(name, found.clone());
        Ok(found)
    }

    /// Runs a program to its end, and passes on what it prints.
    pub fn run(&self, name: &'static str, args: &[String], context: &Context) -> ToolResult {
        process::finish(process::command(&self.path(name)?, context), args, context)
    }
}

/// Hands the whole command line to `cmd/go`, whose tools are then tuco's. Returns only if that
/// fails.
pub(crate) fn become_go(subcommand: &str, args: &[String], env: &Env) -> ToolError {
    // These compile packages, and would hand our compiler a `default.pgo`, which tuco's own builds
    // ignore.
    let mut env = env.clone();
    if matches!(subcommand, "vet" | "fix" | "list") {
        let flags = format!("-pgo=off {}", env.get("GOFLAGS").unwrap_or_default());
        env.context = env.context.with_var("GOFLAGS", flags);
        // They read only export data, so any target will do.
        env.context = env.context.with_var(Context::CHECK_VARIABLE, "1");
    }
    command("go", &env)
        .map_or_else(|error| error, |mut go| process::become_command(go.arg(subcommand).args(args)))
}

/// The Go tree is taken to be unchanging here, so that running a program needs no look at its
/// sources.
fn find_or_build(name: &str, driver: &mut Driver) -> Result<String> {
    let key = Hasher::new("cmd").key(driver.tools_key).text(&driver.env.goroot).text(name).finish();
    if let Some(path) = driver.cache.program(key, name) {
        return Ok(path);
    }
    let _only_builder = driver.cache.lock(key)?;
    if let Some(path) = driver.cache.program(key, name) {
        return Ok(path);
    }
    if name == "go" {
        toolchain::keep_switches_in_tuco(driver)?;
    }
    let graph = load::load(driver, &[format!("cmd/{name}")], load::Tests::Without)?;
    let path = build::program(driver, &graph, Destination::Cache(name.into()))?;
    driver.cache.put_program(key, name, &driver.env.context.read(path)?)
}
