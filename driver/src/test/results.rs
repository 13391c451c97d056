//! Cached test results. A test logs the variables and files that it looks at, and its result stands
//! while they do.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::FxHashSet;
use tuco_tool::{Context, ToolResult};

use crate::cache::{Cache, Record};
use crate::files::Stamp;
use crate::key::{Hasher, Key};

/// The first line of a test's log.
const LOG_HEADER: &[u8] = b"# test log\n";
/// The runtime and package `time` read these without logging them.
const UNLOGGED_VARIABLES: [&str; 6] =
    ["GODEBUG", "GOGC", "GOMAXPROCS", "GOMEMLIMIT", "GOTRACEBACK", "TZ"];

pub(super) struct Results<'a> {
    pub cache: &'a Cache,
    /// Covers the executable and its arguments.
    pub key: Key,
    /// What the test runs in.
    pub context: &'a Context,
    /// Files outside these folders are taken not to matter, as with `go`.
    pub roots: &'a [PathBuf],
}

/// What a test that passed has left behind.
pub(super) struct Outcome {
    pub output: Vec<u8>,
    /// Its part of the coverage profile.
    pub profile: Vec<u8>,
}

/// The present state of what a log mentions.
struct Inputs {
    hasher: Hasher,
    /// The files whose state was hashed, in no order.
    stamps: Vec<Stamp>,
    /// The paths in the log that lie in a root.
    paths: Vec<PathBuf>,
}

impl Results<'_> {
    /// What the test left when it last passed.
    pub fn get(&self) -> Option<Outcome> {
        let inputs = self.observe(&self.cache.get(self.key)?.output)?;
        let Record { content, output, .. } = self.cache.get(inputs.hasher.finish())?;
        let has_profile = content != Key::default();
        let profile =
            if has_profile { self.cache.open_file(content)?.to_vec() } else { Vec::new() };
        Some(Outcome { output, profile })
    }

    pub fn put(&self, log: Vec<u8>, started: SystemTime, outcome: Outcome) -> ToolResult {
        let Some(inputs) = self.observe(&log) else { return Ok(()) };

        // The test may have seen a file as it was before a change, or before it was moved or
        // removed.
        let ways = inputs.paths.iter().flat_map(|path| self.stamps_on_way_to(path));
        if !inputs.stamps.iter().copied().chain(ways).all(|stamp| stamp.is_older_than(started)) {
            return Ok(());
        }
        let Outcome { output, profile } = outcome;
        let content =
            if profile.is_empty() { Key::default() } else { self.cache.put_file(&profile)? };
        self.cache.put(inputs.hasher.finish(), &Record { content, output, ..Record::default() })?;
        self.cache.put(self.key, &Record { output: log, ..Record::default() })
    }

    /// `None` unless the whole log is understood.
    fn observe(&self, log: &[u8]) -> Option<Inputs> {
        let mut inputs =
            Inputs { hasher: Hasher::new("test inputs"), stamps: Vec::new(), paths: Vec::new() };
        inputs.hasher.key(self.key).text(log);
        UNLOGGED_VARIABLES.iter().for_each(|name| self.add_variable(name.as_ref(), &mut inputs));

        let real_roots: Vec<_> =
            self.roots.iter().filter_map(|root| fs::canonicalize(root).ok()).collect();
        let mut dir = self.context.dir().to_owned();
        let mut seen = FxHashSet::default();
        for line in log.strip_prefix(LOG_HEADER)?.split_inclusive(|&byte| byte == b'\n') {
            let mut fields = line.strip_suffix(b"\n")?.splitn(2, |&byte| byte == b' ');
            let action = fields.next()?;
            let name = OsStr::from_bytes(fields.next()?);
            match action {
                b"getenv" => self.add_variable(name, &mut inputs),
                b"chdir" | b"stat" | b"open" => {
                    // The path is not cleaned, since `..` after a link leads to the parent of its
                    // target.
                    let path = dir.join(name);
                    if seen.insert((action, path.clone())) && self.matters(&path, &real_roots) {
                        inputs.add_path(&path, action == b"open");
                    }
                    if action == b"chdir" {
                        dir = path;
                    }
                }
                _ => return None,
            }
        }
        Some(inputs)
    }

    fn add_variable(&self, name: &OsStr, inputs: &mut Inputs) {
        let value = self.context.vars().find(|(other, _)| other == name).map(|(_, value)| value);
        inputs.hasher.list(value.as_deref().map(OsStr::as_bytes));
    }

    /// Whether a path lies in a root, either as it is written or once links are followed.
    fn matters(&self, path: &Path, real_roots: &[PathBuf]) -> bool {
        let leads_inside = || {
            let real = path.ancestors().find_map(|path| fs::canonicalize(path).ok());
            real.is_some_and(|real| real_roots.iter().any(|root| real.starts_with(root)))
        };
        let written = clean(path);
        self.roots.iter().any(|root| written.starts_with(root)) || leads_inside()
    }

    /// The folders and links whose change could make `path` mean another file, or none.
    ///
    /// A root itself changes too often to count, unless the path is missing right below it.
    fn stamps_on_way_to(&self, path: &Path) -> Vec<Stamp> {
        let stamp =
            |path: &Path| fs::symlink_metadata(path).ok().map(|metadata| Stamp::of(&metadata));
        let is_below_root = |path: &&Path| {
            let path = clean(path);
            self.roots.iter().any(|root| path.starts_with(root) && path != *root)
        };
        let nearest = path.ancestors().find_map(|path| fs::metadata(path).ok());
        let above = path.ancestors().take_while(is_below_root).filter_map(stamp);
        above.chain(nearest.as_ref().map(Stamp::of)).collect()
    }
}

impl Inputs {
    fn add_path(&mut self, path: &Path, is_opened: bool) {
        self.paths.push(path.into());
        self.add_file(path);

        let entries = is_opened.then(|| fs::read_dir(path).ok()).flatten();
        let mut children: Vec<_> =
            entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        children.sort_unstable();
        children.iter().for_each(|child| self.add_file(child));
    }

    /// Adds a file, and the link that leads to it if there is one.
    fn add_file(&mut self, path: &Path) {
        let own = fs::symlink_metadata(path).ok();
        let target =
            own.as_ref().filter(|own| own.is_symlink()).and_then(|_| fs::metadata(path).ok());
        let stamps = [own, target].map(|metadata| metadata.as_ref().map(Stamp::of));
        self.hasher.text(path.as_os_str().as_bytes()).text(format!("{stamps:?}"));
        self.stamps.extend(stamps.into_iter().flatten());
    }
}

/// An absolute path without its `..` elements, whatever links it passes through.
fn clean(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = clean.pop(),
            other => clean.push(other),
        }
    }
    clean
}
