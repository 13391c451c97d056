//! What every crate's tests share, so that none passes by not running: for want of a tool, for want
//! of inputs, or behind an exclusion that hides another failure.

mod exclusions;
mod needs;
mod tally;

use std::path::{Path, PathBuf};

use tuco_platform::{Release, Target};
use tuco_tool::goroot;

pub use exclusions::Exclusions;
pub use needs::{has_program, official, report_missing};
pub use tally::{Selection, Tally};

/// A failed test, or a suite that could not start: the text says why.
pub type Outcome<T = ()> = Result<T, String>;

/// The release of the Go tree that the tests run with.
pub fn release() -> &'static Release {
    let version = goroot::find().and_then(|root| goroot::version(&root)).unwrap();
    Release::of(&version).expect("the tree is of a supported release")
}

/// What `GOOS` and `GOARCH` ask the tests to build for.
pub fn target() -> &'static Target {
    let setting = |name, default: &str| std::env::var(name).unwrap_or_else(|_| default.into());
    let os = setting("GOOS", Target::HOST.os);
    let arch = setting("GOARCH", Target::HOST.arch.name);
    Target::find(&os, &arch).unwrap_or_else(|| panic!("{os}/{arch} is not a target"))
}

/// The paths in `folder` whose names end in `suffix`, sorted. There must be at least one.
#[track_caller]
pub fn inputs(folder: impl AsRef<Path>, suffix: &str) -> Vec<PathBuf> {
    let folder = folder.as_ref();
    let entries = folder.read_dir().unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.to_string_lossy().ends_with(suffix));
    paths.sort();
    assert!(!paths.is_empty(), "{} has no input named *{suffix}", folder.display());
    paths
}

/// One of the workspace's binaries, which lie above the running test's own folder.
#[track_caller]
pub fn binary(name: &str) -> PathBuf {
    let path = std::env::current_exe().unwrap().parent().unwrap().with_file_name(name);
    assert!(path.exists(), "{name} is not built: run `cargo build` first");
    path
}
