//! Go's own `cmd` programs, which tuco compiles on first use and keeps in its cache.

use std::collections::hash_map::Entry;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tuco_tool::bytes::raw;
use tuco_tool::{Context, ToolError, ToolResult, bytes, response_file};

use crate::build::{self, Destination};
use crate::driver::Driver;
use crate::env::Env;
use crate::files::join;
use crate::go_command::patches;
use crate::key::Hasher;
use crate::options::{Options, ToolFlags};
use crate::scratch::Scratch;
use crate::{Result, load, process, runtime, shadow};

/// The kernel takes no single argument of 128 KB.
const LONG_COMMAND_LINE: usize = 100 << 10;
/// Names a file like that of `-overlay`, for the files in a program's own folder.
const OVERLAY: &str = "TUCOTOOLOVERLAY";

/// Whether the Go tree has the source of a program of this name.
pub(crate) fn exists(name: &str, env: &Env) -> bool {
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_name
        && !matches!(name, "internal" | "vendor")
        && raw(&format!("{}/src/cmd/{name}", env.goroot)).is_dir()
}

/// A command that runs `cmd/<name>` in the shadow GOROOT.
pub(crate) fn command(name: &str, env: &Env) -> Result<Command> {
    Ok(process::command(&path(name, env)?, &shadow::context(env)?))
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
    let mut host = env.without_saved_settings();
    host.context = host.context.with_dir(join(&env.goroot, "src/cmd"));
    host.context = settings
        .iter()
        .chain(&modules)
        .fold(host.context, |context, &(name, value)| context.with_var(name, value));
    host.context = host.context.with_var("TUCOCACHE", env.tool_cache_dir()?);
    let overlay = env.get(OVERLAY).map(|name| env.absolute(name));
    // Like those that Go ships, the programs have no DWARF. Their standard library is compiled as
    // for any build, so that the two share it.
    let options = Options {
        overlay,
        gcflags: ToolFlags::new("gcflags", &["cmd=-dwarf=false".into()])?,
        ldflags: ToolFlags::new("ldflags", &["-w".into()])?,
        ..Options::default()
    };
    find_or_build(name, &mut Driver::new(host, options)?)
}

/// The path of a program, or why it cannot be built.
type Found = std::result::Result<String, String>;

/// The programs that the steps of one build run, each looked up once.
pub(crate) struct GoTools<'a> {
    env: &'a Env,
    /// An empty one is being built by [`beside`](Self::beside).
    paths: Mutex<FxHashMap<&'static str, Arc<OnceLock<Found>>>>,
}

impl<'a> GoTools<'a> {
    pub fn new(env: &'a Env) -> Self {
        Self { env, paths: Mutex::default() }
    }

    pub fn path(&self, name: &'static str) -> Result<String> {
        let known = self.paths.lock().get(name).cloned();
        let found = known.unwrap_or_else(|| {
            let found = path(name, self.env).map_err(|error| error.to_string());
            let found = Arc::new(OnceLock::from(found));
            self.paths.lock().insert(name, found.clone());
            found
        });
        found.wait().clone().map_err(|error| ToolError::failed(format!("building {name}: {error}")))
    }

    /// Builds programs on another thread while `work` runs. A step that needs one waits for it.
    pub fn beside(&self, names: &[&'static str], work: impl FnOnce()) {
        let new = |&name: &&'static str| match self.paths.lock().entry(name) {
            Entry::Vacant(entry) => Some((name, entry.insert(Arc::default()).clone())),
            Entry::Occupied(_) => None,
        };
        let wanted: Vec<_> = names.iter().filter_map(new).collect();
        if wanted.is_empty() {
            return work();
        }

        let build = || {
            // After a failure, such as by Ctrl-C, no further program is begun.
            let mut found = Ok(String::new());
            for (name, slot) in wanted {
                found = found.and_then(|_| find_quietly(name, self.env));
                _ = slot.set(found.clone());
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(build);
            work();
        });
    }

    /// Runs a program to its end, and passes on what it prints.
    pub fn run(&self, name: &'static str, args: &[String], context: &Context) -> ToolResult {
        let command = process::command(&self.path(name)?, context);
        if args.iter().map(String::len).sum::<usize>() < LONG_COMMAND_LINE {
            return process::finish(command, args, context);
        }

        let folder = Scratch::new(self.env, false)?;
        let file = join(&folder.path, "arguments");
        context.write(&file, &bytes::unescape(response_file(args, context).as_bytes()))?;
        process::finish(command, &[format!("@{file}")], context)
    }
}

/// Leaves the terminal to the build that runs meanwhile. That waits for an answer, so even a panic
/// gives one.
fn find_quietly(name: &str, env: &Env) -> Found {
    let mut env = env.clone();
    env.context = env.context.captured();
    let found = catch_unwind(AssertUnwindSafe(|| path(name, &env)));
    found.map_err(|_| "internal error")?.map_err(|error| match error {
        ToolError::Reported => bytes::escape(&env.context.stdout.take()).trim_end().into(),
        error => error.to_string(),
    })
}

/// The Go tree is taken to be unchanging here, so that running a program needs no look at its
/// sources.
fn find_or_build(name: &str, driver: &mut Driver) -> Result<String> {
    let mut hasher = Hasher::new("cmd");
    hasher.key(driver.tools_key).text(load::workspace::real(&driver.env.goroot)).text(name);
    if name == "go" {
        patches::hash(&mut hasher);
    }
    let own_sources = format!("{}/src/cmd/{name}/", driver.env.goroot);
    for (path, _) in driver.files.replacements().filter(|(path, _)| path.starts_with(&own_sources))
    {
        hasher.text(&path[own_sources.len()..]).text(driver.files.read(path).unwrap_or_default());
    }

    let key = hasher.finish();
    if let Some(path) = driver.cache.program(key, name) {
        return Ok(path);
    }
    let _only_builder = driver.cache.lock(key)?;
    if let Some(path) = driver.cache.program(key, name) {
        return Ok(path);
    }
    if name == "go" {
        patches::apply(driver)?;
    }
    let graph = load::load(driver, &[format!("cmd/{name}")], load::Tests::Without)?;
    let path = build::program(driver, &graph, Destination::Cache(name.into()))?;
    driver.cache.put_program(key, name, &driver.env.context.read(path)?)
}
