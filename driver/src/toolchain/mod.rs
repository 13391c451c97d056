//! Finds the sources of the Go version that a command is to use. No binary of that version runs.
//!
//! The *local* tree is the one that `GOROOT` or the `PATH` leads to. Another is downloaded by the
//! local tree's `cmd/go`, or, where there is none that tuco can compile, by [`first`].

mod checksums;
mod choice;
mod first;
mod proxy;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use tuco_platform::{Release, Target};
use tuco_tool::bytes::{self, raw};
use tuco_tool::goroot::{self, GorootError};
use tuco_tool::{Context, ToolError};

use self::choice::Choice;
use crate::cache::{Cache, Record};
use crate::env::Env;
use crate::files::join;
use crate::key::Hasher;
use crate::{Result, disk, go_command, process};

const MODULE: &str = "golang.org/toolchain";
/// Names the version that `cmd/go` has switched to, which is then not chosen again.
pub(crate) const SWITCHED: &str = "GOTOOLCHAIN_INTERNAL_SWITCH_VERSION";
/// The file that a wrapper from `golang.org/dl` writes once its tree is whole.
const UNPACKED: &str = ".unpacked-success";

/// How much of a Go tree a command needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// The version that the module or `GOTOOLCHAIN` asks for.
    Chosen,
    /// The same, but a machine without Go stays so.
    ChosenIfInstalled,
    /// Any version. It lets a user look at, and mend, a choice that cannot be met.
    Any,
}

/// `context`, with `GOROOT` set if the local tree is not the one to use.
pub(crate) fn select(context: Context, need: Need) -> Result<Context> {
    let local = Env::find_tree(&context);
    let (env, has_local) = match &local {
        Ok(root) => (Env::with_tree(&context, root)?, true),
        Err(_) if need == Need::ChosenIfInstalled => return Ok(context),
        // A GOROOT that is too old to compile is still what `local` means.
        Err(GorootError::OtherRelease { version, .. }) if context.var("GOROOT").is_some() => {
            (Env::without_tree(&context, version), false)
        }
        Err(GorootError::NotGoTree(_)) => return Ok(context),
        Err(_) => (Env::without_tree(&context, Release::DEFAULT.version), false),
    };

    let choice = match context.var(SWITCHED) {
        Some(name) => Choice::switched(name),
        None if need == Need::Any => Choice::local(&env),
        None => Choice::make(&env).map_err(ToolError::failed)?,
    };
    let Choice { name, reason, may_download } = &choice;
    let is_missing_for_good = !may_download || context.var("GOROOT").is_some();
    if *name == env.version && (has_local || is_missing_for_good) {
        return Ok(context);
    }
    if Release::of(name).is_none() {
        return Err(ToolError::failed(format!(
            "{reason} asks for {name}, which is not supported by tuco: it builds with {}",
            Release::names()
        )));
    }

    let root = match on_path(name, &context)? {
        Some(root) => root,
        None if !may_download => {
            return Err(ToolError::failed(format!("cannot find {name:?} in PATH")));
        }
        None if has_local => download(name, &env)?,
        None => first::sources(name, &env)?,
    };
    match goroot::version(Path::new(&root)).map_err(ToolError::failed)? {
        version if version == *name => Ok(context.with_var("GOROOT", root)),
        other => Err(ToolError::file(root, format_args!("holds {other}, and not {name}"))),
    }
}

/// The tree of a command such as `go1.27.5`: a link to its `bin/go`, or the wrapper of
/// `golang.org/dl`, which keeps the tree under `~/sdk`.
fn on_path(name: &str, context: &Context) -> Result<Option<String>> {
    let Some(command) = process::find(name, context) else { return Ok(None) };
    let linked = command.canonicalize().ok().and_then(|go| Some(go.parent()?.parent()?.to_owned()));
    let wrapped = context.var("HOME").map(|home| PathBuf::from(format!("{home}/sdk/{name}")));
    let wrapped = wrapped.filter(|root| root.join(UNPACKED).exists());
    let root = linked.into_iter().chain(wrapped).find(|root| goroot::version(root).is_ok());
    let root = root.ok_or_else(|| {
        ToolError::file(&command, "cannot find the Go sources that belong to this command")
    })?;
    Ok(Some(bytes::text(root)))
}

/// The version of [`MODULE`] that holds a Go version.
fn module_version(name: &str) -> String {
    format!("v0.0.1-{name}.{}-{}", Target::HOST.os, Target::HOST.arch.name)
}

/// Has `cmd/go` put a version in the module cache and verify it, unless it has done so before
/// against the same database.
fn download(name: &str, env: &Env) -> Result<String> {
    let modules = env.module_cache();
    let modules =
        modules.ok_or_else(|| ToolError::failed("neither GOMODCACHE nor GOPATH is set"))?;
    let version = crate::load::escape(&module_version(name));
    let root = format!("{modules}/{MODULE}@{version}");

    // `cmd/go` writes `src/go.mod` last.
    let record = |suffix| format!("{modules}/cache/download/{MODULE}/@v/{version}.{suffix}");
    let verified_key = || {
        let is_whole =
            raw(&join(&root, "src/go.mod")).is_file() && !raw(&record("partial")).exists();
        let sum = disk::read(record("ziphash")).ok().filter(|_| is_whole)?;
        let database = env.get("GOSUMDB").unwrap_or_default();
        Some(Hasher::new("verified toolchain").text(&root).text(sum).text(database).finish())
    };
    let cache = Cache::for_tools(env)?;
    if verified_key().is_some_and(|key| cache.get(key).is_some()) {
        return Ok(root);
    }

    let mut go = go_command::command(env)?;
    go.arg("version").env("GOTOOLCHAIN", name).env("GO111MODULE", "on").env_remove(SWITCHED);
    let status = process::spawn(go.stdin(Stdio::null()).stdout(Stdio::null()))?.wait();
    if !status.map_err(ToolError::failed)?.success() {
        return Err(ToolError::Reported);
    }
    let key = verified_key().ok_or_else(|| ToolError::file(&root, "the download is incomplete"))?;
    cache.put(key, &Record::default()).map(|()| root)
}
