//! Arguments of the form `path@version`, for `install` and `run`.
//!
//! Only `cmd/go` can choose and download versions. It takes the command up to where it would
//! build, and tells what it chose. The packages are then built like any others, in a module that
//! is made for the occasion and requires just that.

use std::collections::BTreeSet;

use tuco_tool::ToolError;

use crate::Result;
use crate::driver::Driver;
use crate::env::Env;
use crate::files::join;
use crate::go_command::Verdict;
use crate::load::{pattern, version};
use crate::options::Options;
use crate::scratch::Scratch;
use crate::toolchain::{self, Need};

/// No module can depend on this one, since its path has no dot.
const SCRATCH_MODULE: &str = "module command-at-version\n";
/// The last release without `GODEBUG` defaults, which a module with no `go` line gets.
const OLDEST_DEFAULTS: u32 = 20;
/// The variables that may name a folder by a relative path.
const FOLDER_VARIABLES: [&str; 4] = ["GOTMPDIR", "TMPDIR", "TUCOCACHE", "TUCOTOOLCACHE"];

pub(super) struct Fetched {
    /// Works in the scratch module.
    pub driver: Driver,
    /// The import paths of the commands.
    pub patterns: Vec<String>,
    _folder: Scratch,
}

pub(super) fn has_version(argument: &str) -> bool {
    argument.contains('@') && !pattern::is_folder(argument) && !argument.ends_with(".go")
}

/// `None` if the arguments match no command, of which `cmd/go` has warned.
pub(super) fn fetch(
    subcommand: &str,
    args: &[String],
    env: &Env,
    mut options: Options,
) -> Result<Option<Fetched>> {
    let choices = Verdict::choose_modules(subcommand, args, env)?;
    let (mut go, mut defaults) = ("", OLDEST_DEFAULTS);
    let (mut requirements, mut commands) = (BTreeSet::new(), BTreeSet::new());
    for line in choices.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["go", version] => go = version,
            ["module", path, version] => {
                _ = requirements.insert(format!("require {path} {version}\n"))
            }
            ["command", path, language] => {
                commands.insert(path.to_owned());
                defaults = version::minor(language).unwrap_or(defaults);
            }
            _ => return Err(ToolError::failed(format!("cmd/go printed {line:?}"))),
        }
    }
    if commands.is_empty() {
        return Ok(None);
    }

    // The program gets the `GODEBUG` defaults of its own module.
    let folder = Scratch::new(env, false)?;
    let mut manifest = format!("{SCRATCH_MODULE}go {go}\ngodebug default=go1.{defaults}\n");
    manifest.extend(requirements);
    env.context.write(join(&folder.path, "go.mod"), manifest.as_bytes())?;

    // These are relative to where the user is.
    options.overlay = options.overlay.map(|name| env.absolute(&name));
    if !matches!(options.pgo.as_str(), "" | "auto" | "off") {
        options.pgo = env.absolute(&options.pgo);
    }
    options.runtime = crate::runtime::requested(env, &options);
    options.module_mode = Some("mod".into());
    options.modfile = None;
    let mut context = env.context.clone().with_dir(&folder.path);
    for name in FOLDER_VARIABLES {
        if let Some(dir) = env.get(name) {
            context = context.with_var(name, env.absolute(dir));
        }
    }

    // `cmd/go` may have switched to a later Go.
    let context = context.with_var("GO111MODULE", "on").with_var("GOWORK", "off");
    let context = context.with_var(toolchain::SWITCHED, "");
    let driver = Driver::new(Env::new(&toolchain::select(context, Need::Chosen)?)?, options)?;
    Ok(Some(Fetched { driver, patterns: commands.into_iter().collect(), _folder: folder }))
}
