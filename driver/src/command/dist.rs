//! `tuco dist`: a Go tree that stands alone and holds no official binary, as `GOROOT_BOOTSTRAP`
//! needs.

use std::fs;
use std::io;
use std::path::Path;

use tuco_tool::bytes::raw;
use tuco_tool::{Tool, ToolError, ToolResult};

use crate::cache::Cache;
use crate::env::Env;
use crate::files::{below, parent};
use crate::load::workspace::real;
use crate::{generated, shadow};

const DIST: Tool = Tool {
    name: "tuco dist",
    about: "Writes a Go tree with a copy of Go's sources, in which bin/go and every tool are tuco. \
            It serves as GOROOT_BOOTSTRAP.",
    usage: "dir",
};

const COPIED: [&str; 6] = ["VERSION", "go.env", "LICENSE", "PATENTS", "lib", "src"];

pub(super) fn run(args: &[String], env: Env) -> ToolResult {
    let Some(line) = DIST.parse::<()>(args, &env.context)? else { return Ok(()) };
    let [name] = &line.operands[..] else { return Err(DIST.usage_error("expected one folder")) };
    let dir = env.absolute(name);
    if fs::read_dir(raw(&dir)).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(ToolError::file(name, "the folder is not empty"));
    }
    if below(&real(parent(&dir)), &real(&env.goroot)).or(below(&dir, &env.goroot)).is_some() {
        return Err(ToolError::file(name, "the folder is inside GOROOT"));
    }
    let missing = generated::missing_files(&env, &Cache::open(&env)?)?;
    let write = || {
        fs::create_dir_all(raw(parent(&dir)))?;
        let draft = tempfile::tempdir_in(raw(parent(&dir)))?;
        let tree = draft.path().join("go");
        fill(&tree, &env, &missing)?;
        fs::rename(tree, raw(&dir))
    };
    write().map_err(|error| ToolError::file(name, error))
}

fn fill(tree: &Path, env: &Env, missing: &[(&str, String)]) -> io::Result<()> {
    let goroot = raw(&env.goroot);
    fs::create_dir_all(tree.join("bin"))?;
    fs::copy(tuco_tool::own_executable()?, tree.join("bin/go"))?;
    shadow::link_tools(tree)?;
    COPIED
        .iter()
        .filter(|name| goroot.join(name).exists())
        .try_for_each(|name| copy(&goroot.join(name), &tree.join(name)))?;
    missing.iter().try_for_each(|(name, actual)| copy(&raw(actual), &tree.join(name)))?;
    fs::create_dir(tree.join("pkg/include"))?;
    let include = |name: &str| {
        copy(&goroot.join("src/runtime").join(name), &tree.join("pkg/include").join(name))
    };
    let machine_header = format!("asm_{}.h", tuco_platform::Target::HOST.arch.name);
    ["textflag.h", "funcdata.h", &machine_header].into_iter().try_for_each(include)
}

/// Test data is left out: it is large, and some of it is executables.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    shadow::copy_tree(from, to, &["testdata"])
}
