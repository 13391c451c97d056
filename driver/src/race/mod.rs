//! What `-race` asks of a build. The compiler does the instrumenting: see `docs/race.md`.

use sha2::{Digest, Sha256};
use tuco_platform::Configuration;
use tuco_tool::{BuildMode, ToolError, ToolResult};

use crate::cache::Cache;
use crate::env::Env;
use crate::files::{Files, join};
use crate::key::Key;
use crate::options::Options;
use crate::{Result, runtime};

/// The standard package that holds the detector, which the linker adds to a program.
pub(crate) const PACKAGE: &str = "runtime/race";

const SHORTCUTS: &[u8] = include_bytes!("shortcuts_amd64.s");
/// The SHA-256 of each detector that has the layout which the shortcuts describe: those of Go 1.26
/// and 1.27, for `GOAMD64=v1` and `v3`.
const KNOWN_DETECTORS: [&str; 2] = [
    "5bdd6b292a1d7bb4a21c3134bafec7545f23133e2e640fed265a7f8c5b67a638",
    "083103cc65c7fe5e3acdbcb5a51a1edef19fcfbc120551630ccba4ca8a5cc900",
];

/// Refuses what cannot go with the detector. It reaches libc through cgo.
pub(crate) fn check(env: &Env, options: &Options) -> ToolResult {
    let problem = if !env.uses_cgo() {
        "-race requires cgo; enable cgo by setting CGO_ENABLED=1"
    } else if runtime::choice(env, options) == runtime::DEFAULT {
        "-race needs Go's runtime: leave out -runtime and TUCORUNTIME, or say -runtime=go"
    } else if options.build_mode == BuildMode::Pie {
        "-buildmode=pie not supported when -race is enabled"
    } else {
        return Ok(());
    };
    Err(ToolError::failed(problem))
}

/// Adds the shortcuts to the runtime's sources if they suit the detector, and says whether it did.
pub(crate) fn add_shortcuts(
    env: &Env,
    configuration: &Configuration,
    runtime_dir: &str,
    files: &mut Files,
    cache: &Cache,
) -> Result<bool> {
    let variant = if configuration.level >= 3 { "amd64v3" } else { "amd64v1" };
    let detector = format!("{}/src/{PACKAGE}/internal/{variant}/race_linux.syso", env.goroot);
    let hash = files.read(&detector).map(|bytes| format!("{:x}", Sha256::digest(bytes)));
    if !hash.is_ok_and(|hash| KNOWN_DETECTORS.contains(&hash.as_str())) {
        return Ok(false);
    }

    let content = Key::of(SHORTCUTS);
    if cache.open_file(content).is_none() {
        cache.put_file(SHORTCUTS)?;
    }
    files.supply(join(runtime_dir, "race_shortcuts_amd64.s"), cache.file_path(content));
    Ok(true)
}
