//! `tuco build` and `tuco install`.

use clap::Args;
use rustc_hash::FxHashSet;
use tuco_platform::Target;
use tuco_tool::bytes::raw;
use tuco_tool::{Tool, ToolError, ToolResult};

use super::versioned;
use crate::build::{self, Builder, Destination, Format};
use crate::driver::Driver;
use crate::env::Env;
use crate::files::{below, join};
use crate::load::workspace::real;
use crate::load::{self, Graph, Package, PackageId, Tests};
use crate::options::{BuildFlags, Options, Syntax};
use crate::{Result, disk, runtime};

const BUILD: Tool = Tool {
    name: "tuco build",
    about: "Compiles packages and their dependencies. A single command is written to the working directory.",
    usage: "[flags] [packages | files.go]",
};

#[derive(Args)]
struct Flags {
    /// write the executable to this file, or each executable into this folder
    #[arg(long = "o", value_name = "path")]
    output: String,
    #[command(flatten)]
    shared: SharedFlags,
}

const INSTALL: Tool = Tool {
    name: "tuco install",
    about: "Compiles commands into GOBIN, or else the bin folder of GOPATH.",
    usage: "[flags] [packages | package@version]",
};

/// The flags of `install`, which `build` has too.
#[derive(Args)]
struct SharedFlags {
    /// print what the tools say, and what fails, as JSON events
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    build: BuildFlags,
}

pub(super) fn build(args: &[String], env: Env) -> ToolResult {
    let Some((Flags { output, shared: flags }, patterns)) = Syntax::new(BUILD).parse(args, &env)?
    else {
        return Ok(());
    };
    flags.build.yield_to_go("build", args, &env)?;
    let driver = Driver::new(env, Options::new(&flags.build)?)?;
    let graph = load::load(&driver, patterns, Tests::Without)?;
    graph.check()?;
    let env = &driver.env;
    let path = env.absolute(&output);
    let name = |main: &Package| file_name(&driver, main);
    check_one_library(&driver, &graph)?;
    let is_one_command = matches!(graph.roots[..], [root] if graph[root].is_command);
    if flags.build.buildmode == "exe" && !output.is_empty() && !is_one_command {
        return Err(ToolError::failed("-buildmode=exe requires exactly one main package"));
    }
    match (output.as_str(), &graph.roots[..]) {
        ("", [_]) => make(&driver, &graph, patterns, &flags, |main| {
            Ok(Destination::File(env.absolute(&name(main))))
        }),
        ("" | "/dev/null", _) => {
            make(&driver, &graph, patterns, &flags, |_| Ok(Destination::Nowhere))
        }
        _ if output.ends_with('/') || raw(&path).is_dir() => {
            if !graph.roots.iter().any(|&root| graph[root].is_command) {
                return Err(ToolError::failed("no main packages to build"));
            }
            make(&driver, &graph, patterns, &flags, |main| {
                Ok(Destination::File(join(&path, &name(main))))
            })
        }
        (_, &[root]) if !graph[root].is_command && graph[root].has_code() => {
            let mut builder = builder(&driver, &graph, &[root], &flags)?;
            builder.describe_for_go_tools([root]);
            builder.run(&[root], &[])?;
            builder.install_archive(root, &path)
        }
        (_, []) => Err(ToolError::failed("no packages to build")),
        (_, [_]) => {
            make(&driver, &graph, patterns, &flags, |_| Ok(Destination::File(path.clone())))
        }
        _ => Err(ToolError::failed(format!(
            "cannot write multiple packages to non-directory {output}"
        ))),
    }
}

pub(super) fn install(args: &[String], env: Env) -> ToolResult {
    let Some((flags, patterns)) = Syntax::<SharedFlags>::new(INSTALL).parse(args, &env)? else {
        return Ok(());
    };
    flags.build.yield_to_go("install", args, &env)?;
    let options = Options::new(&flags.build)?;
    if patterns.iter().any(|pattern| versioned::has_version(pattern)) {
        let Some(fetched) = versioned::fetch("install", args, &env, options)? else {
            return Ok(());
        };
        return install_packages(&fetched.driver, &fetched.patterns, &flags);
    }
    install_packages(&Driver::new(env, options)?, patterns, &flags)
}

fn install_packages(driver: &Driver, patterns: &[String], flags: &SharedFlags) -> ToolResult {
    let graph = load::load(driver, patterns, Tests::Without)?;
    graph.check()?;
    check_one_library(driver, &graph)?;
    let packages = || graph.roots.iter().map(|&root| &graph[root]);
    if graph.workspace.uses_gopath {
        packages().try_for_each(|package| check_place_in_gopath(&driver.env, package))?;
    }
    make(driver, &graph, patterns, flags, |main| {
        install_path(driver, main).map(Destination::File)
    })?;

    // As with go, an install takes the place of what a build left here.
    if let Some(main) = packages().find(|main| main.is_command && patterns.is_empty()) {
        let built = driver.env.absolute(&file_name(driver, main));
        let is_spare =
            real(&built) != real(&install_path(driver, main)?) && !driver.options.dry_run;
        if is_spare && disk::read(&built).is_ok_and(|file| tuco_buildid::is_executable(&file)) {
            _ = disk::remove_file(built);
        }
    }
    Ok(())
}

/// Without modules, only a package that has an import path has a place, unless `GOBIN` gives one.
fn check_place_in_gopath(env: &Env, package: &Package) -> ToolResult {
    let is_placed = package.is_command && env.get("GOBIN").is_some();
    let has_path = package.path() != load::COMMAND_LINE && !package.path().starts_with("_/");
    if is_placed || has_path {
        return Ok(());
    }
    Err(ToolError::failed(format!("no install location for directory {}", package.dir())))
}

pub(super) fn install_path(driver: &Driver, main: &Package) -> Result<String> {
    match driver.options.build_mode.is_library() {
        true => library_path(driver, main),
        false => Ok(join(&install_dir(&driver.env, main)?, &file_name(driver, main))),
    }
}

pub(super) fn file_name(driver: &Driver, main: &Package) -> String {
    driver.options.build_mode.file_name(main.executable_name(), driver.configuration.target)
}

fn check_one_library(driver: &Driver, graph: &Graph) -> ToolResult {
    let mode = driver.options.build_mode;
    let is_one = matches!(graph.roots[..], [root] if graph[root].is_command);
    if mode.is_library() && !is_one {
        let mode = mode.name();
        return Err(ToolError::failed(format!(
            "-buildmode={mode} requires exactly one main package"
        )));
    }
    Ok(())
}

/// The entry of `GOPATH` that holds a package which is in no module.
fn own_root(env: &Env, package: &Package) -> Option<String> {
    let holds = |root: &String| below(package.dir(), &join(root, "src")).is_some();
    env.gopath().into_iter().find(holds).filter(|_| package.location.module.is_none())
}

/// As with go, only a library in `GOPATH` has a place to be installed in.
fn library_path(driver: &Driver, main: &Package) -> Result<String> {
    let Some(root) = own_root(&driver.env, main) else {
        let problem =
            format!("no install location for {} outside GOPATH: use build -o", main.dir());
        return Err(ToolError::failed(problem));
    };

    let Options { build_mode, install_suffix, .. } = &driver.options;
    let target = driver.configuration.target.folder();
    let code = build_mode.code_flag().unwrap_or_default().trim_start_matches('-');
    let mut words = vec![&*target, install_suffix, code];
    words.retain(|word| !word.is_empty());
    Ok(format!("{root}/pkg/{}/{}.a", words.join("_"), main.path()))
}

/// Go's own commands go here too: the Go tree is never written to.
fn install_dir(env: &Env, main: &Package) -> Result<String> {
    // Programs for another system must not hide this one's.
    let target = env.target();
    let is_foreign = target != Target::HOST;
    let bin = if is_foreign { format!("bin/{}", target.folder()) } else { "bin".into() };

    match env.get("GOBIN") {
        Some(_) if is_foreign => {
            Err(ToolError::failed("cannot install cross-compiled binaries when GOBIN is set"))
        }
        Some(dir) if dir.starts_with('/') => Ok(tuco_tool::clean_path(dir)),
        Some(_) => Err(ToolError::failed("cannot install, GOBIN must be an absolute path")),
        None => own_root(env, main)
            .or(env.gopath().into_iter().next())
            .map(|root| join(&root, &bin))
            .ok_or_else(|| ToolError::failed("no install location: set GOBIN")),
    }
}

fn builder<'a>(
    driver: &'a Driver,
    graph: &'a Graph,
    roots: &[PackageId],
    flags: &SharedFlags,
) -> Result<Builder<'a>> {
    let mut builder = Builder::for_roots(driver, graph, roots)?;
    builder.format = if flags.json { Format::Events } else { Format::Text };
    Ok(builder)
}

/// Builds the roots, and links those that are commands. Each command gets the runtime that it would
/// if it were built alone.
fn make(
    driver: &Driver,
    graph: &Graph,
    patterns: &[String],
    flags: &SharedFlags,
    destination: impl Fn(&Package) -> Result<Destination>,
) -> ToolResult {
    let on_go = runtime::roots_that_need_go(driver, graph);
    if on_go.is_empty() {
        return make_roots(driver, graph, &graph.roots, flags, &destination);
    }

    let mut on_ours = graph.roots.clone();
    on_ours.retain(|root| !on_go.contains(root));
    let mut result = Ok(());
    if on_ours.iter().any(|&root| graph[root].is_command) {
        result = make_roots(driver, graph, &on_ours, flags, &destination);
    } else {
        // Libraries need not be compiled over both.
        on_ours.clear();
    }

    let done: FxHashSet<_> = on_ours.iter().map(|&root| graph[root].path()).collect();
    let (driver, graph) = runtime::reload_with_go(driver, patterns, Tests::Without)?;
    let mut rest = graph.roots.clone();
    rest.retain(|&root| !done.contains(graph[root].path()));
    result.and(make_roots(&driver, &graph, &rest, flags, &destination))
}

fn make_roots(
    driver: &Driver,
    graph: &Graph,
    roots: &[PackageId],
    flags: &SharedFlags,
    destination: impl Fn(&Package) -> Result<Destination>,
) -> ToolResult {
    let runs = build::profile::runs(driver, graph, roots).into_iter();
    // A failure in one does not stop the others.
    runs.map(|roots| make_together(driver, graph, roots, flags, &destination))
        .fold(Ok(()), Result::and)
}

fn make_together(
    driver: &Driver,
    graph: &Graph,
    roots: &[PackageId],
    flags: &SharedFlags,
    destination: impl Fn(&Package) -> Result<Destination>,
) -> ToolResult {
    let builder = builder(driver, graph, roots, flags)?;
    let mut programs = Vec::new();
    for &root in roots {
        let package = &graph[root];
        if package.go.is_empty() && !graph.is_wild {
            return Err(ToolError::failed(format!(
                "{}: no non-test Go files in {}",
                package.path(),
                package.dir()
            )));
        }
        if package.is_command && package.has_code() {
            programs.push(builder.program(root, destination(package)?).map_err(ToolError::failed)?);
        }
    }
    builder.run(roots, &programs)
}
