//! Cached test results. A test logs the variables and files that it looks at, and its result stands while they do.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use tuco_obj::clean_path;
use tuco_obj::tool::{Context, ToolResult};

use crate::cache::{Cache, Record};
use crate::files::{below, join};
use crate::key::{Hasher, Key};

pub(super) struct Results<'a> {
    pub cache: &'a Cache,
    /// Covers the executable and its arguments.
    pub key: Key,
    /// What the test runs in.
    pub context: &'a Context,
    /// Files outside this folder are taken not to matter, as with `go`.
    pub root: &'a str,
}

impl Results<'_> {
    /// What the test printed when it last passed.
    pub fn get(&self) -> Option<Vec<u8>> {
        let (key, _) = self.observe(&self.cache.get(self.key)?.output);
        self.cache.get(key).map(|record| record.output)
    }

    pub fn put(&self, log: Vec<u8>, started: SystemTime, output: Vec<u8>) -> ToolResult {
        let (key, last_change) = self.observe(&log);
        // The test may have seen such a file as it was before.
        if last_change >= started || !log.ends_with(b"\n") {
            return Ok(());
        }
        self.cache.put(key, &Record { output, ..Record::default() })?;
        self.cache.put(self.key, &Record { output: log, ..Record::default() })
    }

    /// Hashes the present state of all that `log` mentions, and finds when a file among that last changed.
    fn observe(&self, log: &[u8]) -> (Key, SystemTime) {
        let (mut hasher, mut last_change) = (Hasher::new("test inputs"), SystemTime::UNIX_EPOCH);
        hasher.key(self.key).text(log);
        let mut dir = self.context.dir().to_string_lossy().into_owned();
        let log = String::from_utf8_lossy(log);
        // The runtime reads GODEBUG without logging it.
        for (action, name) in log.lines().filter_map(|line| line.split_once(' ')).chain([("getenv", "GODEBUG")]) {
            let path = clean_path(&if name.starts_with('/') { name.into() } else { join(&dir, name) });
            match action {
                "getenv" => {
                    _ = hasher.list(self.context.vars().find(|&(other, _)| other == name).map(|(_, value)| value))
                }
                "chdir" => dir = path,
                _ if below(&path, self.root).is_some() => {
                    let children =
                        (action == "open").then(|| fs::read_dir(&path).ok()).flatten().into_iter().flatten().flatten();
                    let mut changes: Vec<_> = children
                        .map(|child| child.path())
                        .chain([path.into()])
                        .map(|path| changed(fs::metadata(path).ok()))
                        .collect();
                    changes.sort_unstable();
                    last_change =
                        changes.iter().fold(last_change, |last, &(time, _)| last.max(SystemTime::UNIX_EPOCH + time));
                    hasher.text(format!("{changes:?}"));
                }
                _ => {}
            }
        }
        (hasher.finish(), last_change)
    }
}

/// When a file last changed in any way, and its size.
fn changed(metadata: Option<fs::Metadata>) -> (Duration, u64) {
    metadata.map_or_else(Default::default, |file| {
        (Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32), file.len())
    })
}
