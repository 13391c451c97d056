//! Compares the coverage profiles of each package's tests with gc's.
//!
//! Both must list the same blocks, and mark the same ones as run. Many tests take paths by chance,
//! so a block on which the two differ counts only if each side stays with its answer in every one
//! of several runs. Some take their chance from a hash of the executable, so each further run adds
//! another number of zero bytes to the end of that.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use tuco_platform::Target;

use crate::go_test::{CORPUS, copy_libraries, list_standard, read_libraries, test_command};
use crate::{Exclusions, Finished, Outcome, Selection, Tally, Toolchain};

/// A difference must last for this many runs, and for this long: quick tests can afford more.
const FEWEST_RUNS: usize = 8;
const LEAST_TIME: Duration = Duration::from_secs(60);

/// Takes a number of bytes, and a command whose executable it first lengthens by them. It works on
/// a copy, since the file may be a link into a cache.
const PAD_AND_RUN: &str =
    r#"cp "$1" "$1.long" && truncate -s "+$0" "$1.long" && mv "$1.long" "$1" && exec "$@""#;

/// For each block, by its position and its number of statements, whether it ran.
type Profile = BTreeMap<String, bool>;

/// One toolchain, with its own copy of the third-party libraries.
struct Side<'a> {
    toolchain: &'a Toolchain,
    gopath: PathBuf,
}

pub fn run(toolchain: &Toolchain, selection: &Selection<'_>) -> Outcome<Tally> {
    let gc = toolchain.official()?;
    let side = |toolchain| copy_libraries(toolchain).map(|gopath| Side { toolchain, gopath });
    let sides = [side(&gc)?, side(toolchain)?];

    // What runs in the runtime and the packages below it is up to the runtime, not to a test.
    let below = Finished::expect(&mut gc.go(gc.scratch(), ["list", "-deps", "runtime"]))?;
    let below = String::from_utf8_lossy(&below);
    let standard = list_standard(toolchain)?;
    let standard = standard.lines().filter(|path| !below.lines().any(|other| other == *path));
    let mut paths = selection.pick(standard.collect(), |path| path);
    paths.extend(read_libraries(CORPUS, selection)?.iter().map(|&(path, _)| path));

    let outcomes: Vec<_> =
        paths.par_iter().with_max_len(1).map(|path| compare(&sides, path)).collect();
    let mut tally = Tally::default();
    for (path, outcome) in paths.iter().zip(outcomes) {
        tally.record(path, outcome, &Exclusions::default());
    }
    Ok(tally)
}

fn compare(sides: &[Side<'_>; 2], path: &str) -> Outcome {
    let profiles = |run| Outcome::Ok([sides[0].profile(path, run)?, sides[1].profile(path, run)?]);
    let [gc, tuco] = profiles(0)?;
    if !gc.keys().eq(tuco.keys()) {
        return Err(format!("gc has {} blocks, and tuco {} that differ", gc.len(), tuco.len()));
    }

    let mut disputed: Vec<_> =
        gc.iter().filter(|&(block, has_run)| tuco[block] != *has_run).collect();
    let began = Instant::now();
    for run in 1.. {
        if disputed.is_empty() || run >= FEWEST_RUNS && began.elapsed() >= LEAST_TIME {
            break;
        }
        let [gc, tuco] = profiles(run)?;
        disputed.retain(|&(block, has_run)| gc[block] == *has_run && tuco[block] != *has_run);
    }

    let describe = |&(block, &has_run): &(&String, &bool)| {
        format!("{block} runs only with {}\n", if has_run { "gc" } else { "tuco" })
    };
    if disputed.is_empty() { Ok(()) } else { Err(disputed.iter().map(describe).collect()) }
}

impl Side<'_> {
    /// A test that fails still writes its profile. The other suites report the failure.
    fn profile(&self, path: &str, padding: usize) -> Outcome<Profile> {
        let file = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
        let mut go = test_command(self.toolchain, &self.gopath);
        if !self.toolchain.goroot.join("src").join(path).is_dir() {
            go.env("GOPATH", &self.gopath).env("GO111MODULE", "off");
        }
        // Another target may need `-exec` for its emulator.
        if padding > 0 && self.toolchain.target.folder() == Target::HOST.folder() {
            go.arg(format!("-exec=sh -c '{PAD_AND_RUN}' {padding}"));
        }
        let finished = Finished::run(go.arg("-coverprofile").arg(file.path()).arg(path))?;
        read(file.path()).ok_or_else(|| finished.failure())
    }
}

fn read(file: &Path) -> Option<Profile> {
    let text = fs::read_to_string(file).ok()?;
    let blocks = text.strip_prefix("mode: set\n")?.lines();
    let entry = |(block, count): (&str, &str)| (block.to_owned(), count != "0");
    blocks.map(|line| line.rsplit_once(' ').map(entry)).collect()
}
