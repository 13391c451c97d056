//! `tuco build` and `tuco install`.

use std::path::Path;

use clap::Args;
use rustc_hash::FxHashSet;
use tuco_tool::{Tool, ToolError, ToolResult};

use super::versioned;
use crate::build::{self, Builder, Destination, Format};
use crate::driver::Driver;
use crate::env::Env;
use crate::files::{below, join};
use crate::load::{self, Graph, Package, PackageId, Tests};
use crate::options::{BuildFlags, Options, Syntax};
use crate::{Result, runtime};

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
    let driver = Driver::new(env, Options::new(&flags.build)?)?;
    let graph = load::load(&driver, patterns, Tests::Without)?;
    let env = &driver.env;
    let path = env.absolute(&output);
    let name = |main: &Package| driver.options.build_mode.file_name(main.executable_name());
    check_one_library(&driver, &graph)?;
    match (output.as_str(), &graph.roots[..]) {
        ("", [_]) => make(&driver, &graph, patterns, &flags, |main| {
            Ok(Destination::File(env.absolute(&name(main))))
        }),
        ("" | "/dev/null", _) => {
            make(&driver, &graph, patterns, &flags, |_| Ok(Destination::Nowhere))
        }
        _ if output.ends_with('/') || Path::new(&path).is_dir() => {
            if graph.errors.is_empty()
                && !graph
                    .roots
                    .iter()
                    .any(|&root| graph[root].is_command || !graph[root].errors.is_empty())
            {
                return Err(ToolError::failed("no main packages to build"));
            }
            make(&driver, &graph, patterns, &flags, |main| {
                Ok(Destination::File(join(&path, &name(main))))
            })
        }
        (_, &[root])
            if !graph[root].is_command && graph[root].has_code() && !driver.options.dry_run =>
        {
            let mut builder = builder(&driver, &graph, &flags)?;
            builder.describe_for_go_tools([root]);
            builder.run(&[root], &[])?;
            build::install(&path, &env.context.read(builder.archive(root)?)?, 0o666)
        }
        (_, []) if graph.errors.is_empty() => Err(ToolError::failed("no packages to build")),
        (_, [] | [_]) => {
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
    let options = Options::new(&flags.build)?;
    if patterns.iter().any(|pattern| versioned::has_version(pattern)) {
        let fetched = versioned::fetch(&env, options, patterns)?;
        return install_packages(&fetched.driver, &fetched.patterns, &flags);
    }
    install_packages(&Driver::new(env, options)?, patterns, &flags)
}

fn install_packages(driver: &Driver, patterns: &[String], flags: &SharedFlags) -> ToolResult {
    let graph = load::load(driver, patterns, Tests::Without)?;
    check_one_library(driver, &graph)?;
    make(driver, &graph, patterns, flags, |main| {
        Ok(Destination::File(match driver.options.build_mode.is_library() {
            true => library_path(driver, main)?,
            false => join(&install_dir(&driver.env, main)?, main.executable_name()),
        }))
    })
}

fn check_one_library(driver: &Driver, graph: &Graph) -> ToolResult {
    let mode = driver.options.build_mode;
    // A package with errors is reported for those.
    let may_be_main = |root: PackageId| graph[root].is_command || !graph[root].errors.is_empty();
    let is_one = matches!(graph.roots[..], [root] if may_be_main(root));
    if mode.is_library() && !is_one && graph.errors.is_empty() {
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
    match env.get("GOBIN") {
        Some(dir) if dir.starts_with('/') => Ok(tuco_tool::clean_path(dir)),
        Some(_) => Err(ToolError::failed("cannot install, GOBIN must be an absolute path")),
        None => own_root(env, main)
            .or(env.gopath().into_iter().next())
            .map(|root| join(&root, "bin"))
            .ok_or_else(|| ToolError::failed("no install location: set GOBIN")),
    }
}

fn builder<'a>(driver: &'a Driver, graph: &'a Graph, flags: &SharedFlags) -> Result<Builder<'a>> {
    let mut builder = Builder::new(driver, graph)?;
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
    let builder = builder(driver, graph, flags)?;
    let mut programs = Vec::new();
    for &root in roots {
        let package = &graph[root];
        if package.go.is_empty() && package.errors.is_empty() && !graph.is_wild {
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
