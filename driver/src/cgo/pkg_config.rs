//! Asks `pkg-config` for the flags of the libraries that `#cgo pkg-config:` lines name.

use std::process::Stdio;

use tuco_tool::bytes;

use super::allowed::{List, Overrides};
use super::{CgoError, Result};
use crate::env::Env;
use crate::load::cgo::split_arguments;
use crate::options::split_words;
use crate::process;

/// `question` is `--cflags` or `--libs`. `words` are those of the lines, and `dir` is the package's
/// folder.
pub(super) fn ask(
    question: &str,
    words: &[String],
    allowed: &List,
    dir: &str,
    env: &Env,
) -> Result<Vec<String>> {
    let words = words.iter().filter(|&word| word != "--").cloned();
    let (flags, names): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with("--"));
    if flags.is_empty() && names.is_empty() {
        return Ok(Vec::new());
    }
    allowed.check(&flags, &Overrides::default(), "pkg-config")?;
    if let Some(name) = names.iter().find(|name| !is_plain_name(name)) {
        return Err(CgoError::PackageName(name.clone()));
    }

    let program = split_words(env.get("PKG_CONFIG").unwrap_or_default());
    let program = program.ok_or_else(|| CgoError::Quoting("PKG_CONFIG".into()))?;
    let program = program.first().map_or("pkg-config", String::as_str);
    let args = [&[question.into()], &flags[..], &["--".into()], &names].concat();
    let failed =
        |cause| CgoError::PkgConfig { command: format!("{program} {}", args.join(" ")), cause };

    let mut command = process::command(program, &env.context.clone().with_dir(dir));
    let output = command.args(args.iter().map(bytes::word)).stdin(Stdio::null()).output();
    let output = output.map_err(|error| failed(error.to_string()))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(output.stderr.trim_ascii());
        return Err(failed(format!("{}\n{complaint}", process::describe(output.status))));
    }
    split_arguments(&bytes::escape(&output.stdout))
        .ok_or_else(|| failed("unterminated quoted string in its output".into()))
}

/// A path, or a name that ends in `.pc`, would make it read a file that the package brings.
fn is_plain_name(name: &str) -> bool {
    let mut parts = name.split(|c: char| c.is_whitespace() || ",<>=!".contains(c));
    tuco_text::is_safe_argument(name)
        && !name.contains(['/', '\\', ':'])
        && !name.contains("..")
        && !parts.any(|part| part.to_ascii_lowercase().ends_with(".pc"))
}
