//! The shadow GOROOT: Go's sources, with tuco in the place of every binary.
//!
//! Tests and Go's own `cmd` programs run with it as their `GOROOT` and first on their `PATH`.
//! Otherwise a child `go` command would quietly be the official one.
//!
//! Those programs also need the files that a source archive lacks, so its shadow has a completed
//! copy of `src`. Links would not do: `cmd/go` follows none in a pattern, and embeds none.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tuco_tool::bytes::raw;
use tuco_tool::{Context, ToolError};

use crate::cache::Cache;
use crate::env::Env;
use crate::files::join;
use crate::key::Hasher;
use crate::{Result, cgo, generated, process};

/// The tools that are part of this executable.
pub(crate) const OWN_TOOLS: [&str; 6] = ["asm", "buildid", "compile", "link", "pack", "preprofile"];
/// The programs from Go's `cmd` that the go command expects in the tool folder.
const GO_TOOLS: [&str; 4] = ["cgo", "cover", "fix", "vet"];
/// A link to the tree that a shadow is of.
const ORIGIN: &str = "tuco-origin";

/// Whether a shadow has a tool of this name.
pub(crate) fn is_tool(name: &str) -> bool {
    name == "gofmt" || OWN_TOOLS.contains(&name) || GO_TOOLS.contains(&name)
}

/// The tree that `root` is a shadow of, if it is one.
pub(crate) fn origin(root: &Path) -> Option<PathBuf> {
    fs::read_link(root.join(ORIGIN)).ok()
}

/// The Go tree or shadow whose `bin/go` is running, unless `GOROOT` names another. Tests often
/// start it with no variables.
pub(crate) fn own_root(context: &Context) -> Option<PathBuf> {
    if context.var("GOROOT").is_some() {
        return None;
    }
    let started_as =
        rustix::param::linux_execfn().to_str().ok().filter(|path| path.starts_with('/'));
    [process::own_path().ok().as_deref(), started_as]
        .into_iter()
        .flatten()
        .filter_map(|path| path.strip_suffix("/bin/go").map(PathBuf::from))
        .find(|root| root.join("src/runtime").is_dir())
}

/// The shadow of the Go tree, which is made on first use.
pub(crate) fn root(env: &Env) -> Result<String> {
    let cache = Cache::for_tools(env)?;
    let executable = process::own_path()?;
    let tools = [&OWN_TOOLS[..], &GO_TOOLS].concat().join(" ");
    let mut hasher = Hasher::new("shadow");
    hasher.text(&executable).text(&env.goroot).text(env.include_dir()).text(tools);
    let key = hasher.text(&env.version).flag(generated::is_source_archive(env)).finish();
    let fill = |dir: &str| {
        link_tree(&raw(dir), env, &executable).map_err(|error| ToolError::file(dir, error))?;
        generated::complete(dir, env)
    };
    let make = || cache.tree(key, fill);
    let root = make()?;
    // Without this link, the next `go` on the PATH would run.
    if raw(&join(&root, "bin/go")).is_symlink() {
        return Ok(root);
    }
    fs::remove_dir_all(raw(&root)).map_err(|error| ToolError::file(root, error))?;
    make()
}

/// The context for a program that might run the go command.
pub(crate) fn context(env: &Env) -> Result<Context> {
    let root = root(env)?;
    let context = cgo::compiler_settings(env)
        .fold(on_path(env, &root)?, |context, (name, value)| context.with_var(name, value));
    Ok(context.with_var("GOROOT", root).with_var("CGO_ENABLED", env.cgo_setting()))
}

/// The user's context, in which `go` is that of the shadow at `root`.
pub(crate) fn on_path(env: &Env, root: &str) -> Result<Context> {
    let bin = join(root, "bin");
    let path = env.context.var("PATH").map_or(bin.clone(), |path| format!("{bin}:{path}"));
    let mut context = env.context.clone().with_var("PATH", path);

    // Tests often give their children another folder or another HOME.
    if env.get("TUCOCACHE").is_some() {
        context = context.with_var("TUCOCACHE", env.cache_dir()?);
    }
    Ok(context.with_var("TUCOTOOLCACHE", env.tool_cache_dir()?))
}

/// A name for the shadow at `root`, for a program that works in its `src`, which is a link.
///
/// The program counts the `..` of a relative path in that name, but the kernel follows them from
/// the real folder. They agree if both climb to `/`. So the name must be as deep as the real one,
/// and begin unlike the folder that a test would leave for: that of temporary files.
pub(crate) fn name_from_within(root: &str, env: &Env) -> String {
    const SAME_AS_ROOT: &str = "/proc/self/root";
    let resolve = |path: &str| fs::canonicalize(raw(path)).unwrap_or_else(|_| raw(path).into());
    let real_depth = resolve(&join(root, "src")).components().count();

    let mut name = root.to_owned();
    if raw(root).components().nth(1) == resolve(&env.temp_dir()).components().nth(1) {
        name.insert_str(0, SAME_AS_ROOT);
    }
    while raw(&join(&name, "src")).components().count() < real_depth {
        name.insert_str(0, SAME_AS_ROOT);
    }
    name
}

fn link_tree(dir: &Path, env: &Env, executable: &str) -> io::Result<()> {
    for entry in fs::read_dir(raw(&env.goroot))? {
        let entry = entry?;
        if entry.file_name() == "src" && generated::is_source_archive(env) {
            copy_tree(&entry.path(), &dir.join("src"), &[])?;
        } else if entry.file_name() != "bin" && entry.file_name() != "pkg" {
            symlink(entry.path(), dir.join(entry.file_name()))?;
        }
    }
    fs::create_dir(dir.join("bin"))?;
    symlink(raw(executable), dir.join("bin/go"))?;
    link_tools(dir)?;
    symlink(raw(&env.include_dir()), dir.join("pkg/include"))?;
    symlink(raw(&env.goroot), dir.join(ORIGIN))
}

/// Makes every tool in the tree at `dir` another name for its `bin/go`.
pub(crate) fn link_tools(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir.join(tool_dir()))?;
    symlink("go", dir.join("bin/gofmt"))?;
    OWN_TOOLS
        .iter()
        .chain(&GO_TOOLS)
        .try_for_each(|tool| symlink("../../../bin/go", dir.join(tool_dir()).join(tool)))
}

/// Copies a file or a folder, without the entries that have one of these names.
pub(crate) fn copy_tree(from: &Path, to: &Path, left_out: &[&str]) -> io::Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        if !left_out.iter().any(|other| name == *other) {
            copy_tree(&from.join(&name), &to.join(&name), left_out)?;
        }
    }
    Ok(())
}

/// The path of a tool in the shadow at `root`.
pub(crate) fn tool(root: &str, name: &str) -> String {
    format!("{root}/{}/{name}", tool_dir())
}

/// Where a Go tree has its tools.
pub(crate) fn tool_dir() -> String {
    format!("pkg/tool/{}", tuco_platform::Target::HOST.folder())
}
