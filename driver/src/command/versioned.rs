//! Arguments of the form `path@version`, for `install` and `run`.
//!
//! Only `cmd/go` can choose and download versions. It does so for a module that is made for the
//! occasion and requires nothing else, and in which the packages are then built like any others.

use std::process::Stdio;

use tempfile::TempDir;
use tuco_tool::{ToolError, ToolResult};

use crate::driver::Driver;
use crate::env::Env;
use crate::files::join;
use crate::load::workspace::Manifest;
use crate::load::{self, Graph, Module, Tests, pattern};
use crate::options::Options;
use crate::toolchain::{self, Need};
use crate::{Result, process, programs};

/// No module can depend on this one, since its path has no dot.
const SCRATCH_MODULE: &str = "module command-at-version\n";

pub(super) struct Fetched {
    /// Works in the scratch module.
    pub driver: Driver,
    /// The import paths of the commands.
    pub patterns: Vec<String>,
    _folder: TempDir,
}

pub(super) fn has_version(argument: &str) -> bool {
    argument.contains('@') && !pattern::is_folder(argument) && !argument.ends_with(".go")
}

pub(super) fn fetch(env: &Env, mut options: Options, arguments: &[String]) -> Result<Fetched> {
    let patterns = without_versions(arguments)?;
    if env.get("GO111MODULE") == Some("off") {
        return Err(ToolError::failed("modules disabled by GO111MODULE=off"));
    }
    if options.modfile.is_some() || options.module_mode.as_deref() == Some("vendor") {
        return Err(ToolError::failed("-modfile and -mod=vendor cannot be used with path@version"));
    }

    let folder = tempfile::Builder::new().prefix("tuco-module").tempdir_in(env.temp_dir());
    let folder = folder.map_err(|error| ToolError::file(env.temp_dir(), error))?;
    let dir = folder.path().to_string_lossy().into_owned();
    env.context.write(join(&dir, "go.mod"), SCRATCH_MODULE.as_bytes())?;
    // These are relative to where the user is.
    options.overlay = options.overlay.map(|name| env.absolute(&name));
    options.runtime = crate::runtime::requested(env, &options);
    options.module_mode = Some("mod".into());
    let mut env = env.clone();
    env.context = env.context.with_dir(dir).with_var("GO111MODULE", "on").with_var("GOWORK", "off");

    if let Some(version) = download(&env, &options, arguments)? {
        let context = env.context.with_var("GOTOOLCHAIN", version);
        env = Env::new(&toolchain::select(context, Need::Chosen)?)?;
    }
    let driver = Driver::new(env, options)?;
    let graph = load::reload(&driver, &patterns, Tests::Without)?;
    let commands = commands(&driver, &graph, &patterns, &arguments[0])?;
    Ok(Fetched { driver, patterns: commands, _folder: folder })
}

fn without_versions(arguments: &[String]) -> Result<Vec<String>> {
    let version = arguments.iter().find_map(|argument| argument.split_once('@'));
    let version = version.map_or("", |(_, version)| version);
    let without_version = |argument: &String| {
        let refuse = |why: &str| Err(ToolError::failed(format!("{argument}: {why}")));
        match argument.split_once('@') {
            Some((_, "")) => refuse("version must not be empty"),
            Some((path, _)) if pattern::is_folder(path) => {
                refuse("argument must be a package path, not a folder")
            }
            Some((path, own)) if own == version => Ok(path.to_owned()),
            _ => refuse(&format!("all arguments must refer to the same version (@{version})")),
        }
    };
    arguments.iter().map(without_version).collect()
}

/// Returns the Go version that `cmd/go` switched to, if the packages need a later one.
fn download(env: &Env, options: &Options, arguments: &[String]) -> Result<Option<String>> {
    let mut go = programs::command("go", env)?;
    go.arg("get").args(options.writable_module_cache.then_some("-modcacherw")).arg("--");
    go.args(arguments).stdin(Stdio::null()).stderr(Stdio::piped());
    let output = process::spawn(&mut go)?.wait_with_output().map_err(ToolError::failed)?;

    // Edits to the scratch module are of no interest.
    let is_edit = |line: &&str| line.starts_with("go: added ") || line.starts_with("go: upgraded ");
    let printed = String::from_utf8_lossy(&output.stderr);
    let news: String = printed.split_inclusive('\n').filter(|line| !is_edit(line)).collect();
    env.context.stderr.write(news);
    if !output.status.success() {
        return Err(ToolError::Reported);
    }
    let switch = printed.lines().rev().find_map(|line| line.split_once("; switching to "));
    Ok(switch.map(|(_, version)| version.into()))
}

/// The commands among the roots. They must come from one module, which the scratch module then
/// stands for.
fn commands(
    driver: &Driver,
    graph: &Graph,
    patterns: &[String],
    argument: &str,
) -> Result<Vec<String>> {
    let refuse = |why: String| Err(ToolError::failed(format!("{argument}: {why}")));
    let mut commands = Vec::new();
    let mut owner: Option<&Module> = None;
    for package in graph.roots.iter().map(|&root| &graph[root]) {
        let path = package.path();
        let is_library = !package.is_command && package.errors.is_empty();
        if is_library && patterns.iter().any(|pattern| pattern == path) {
            return Err(ToolError::failed(format!("package {path} is not a main package")));
        }
        if is_library {
            continue;
        }

        commands.push(path.to_owned());
        let module = package.location.module.as_deref();
        if package.location.is_standard {
            return refuse("argument must not be a package in the standard library".into());
        }
        if let Some((first, module)) = owner.zip(module)
            && first.path != module.path
        {
            return refuse(format!("all packages must be provided by one module ({})", first.path));
        }
        owner = owner.or(module);
    }
    if commands.is_empty() {
        return refuse("matches no main package".into());
    }
    if let Some(module) = owner {
        adopt(driver, module, argument)?;
    }
    Ok(commands)
}

/// Gives the program the `GODEBUG` defaults of its own module, which must mean the same as a
/// dependency as it does to its authors.
fn adopt(driver: &Driver, module: &Module, argument: &str) -> ToolResult {
    let own = join(&module.dir, "go.mod");
    if driver.files.is_file(&own) {
        let file = Manifest::read(&module.dir, &own, driver)?.file;
        let ignored = [("replace", file.replaces.len()), ("exclude", file.excludes.len())];
        if let Some((verb, _)) = ignored.iter().find(|(_, count)| *count > 0) {
            return Err(ToolError::failed(format!(
                "{argument} (in {}@{}): the module's go.mod has {verb} directives, \
                 which apply only to a main module",
                module.path, module.version
            )));
        }
    }

    let scratch = join(&driver.env.dir(), "go.mod");
    let mut text = driver.env.context.read(&scratch)?;
    text.extend(format!("\ngodebug default=go1.{}\n", module.language).bytes());
    driver.env.context.write(&scratch, &text)
}
