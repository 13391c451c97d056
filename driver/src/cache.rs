//! The build cache: small records named by the key of an action, and files named by the hash of
//! their content.
//!
//! Everything is renamed into place and checked against its hash when read, so a crash, a full disk
//! or damage can only lose an entry. Modification times say when an entry was last used, to within
//! [`TOUCH_INTERVAL`].

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tuco_tool::bytes::raw;
use tuco_tool::{MappedFile, OutputFile, ToolError, ToolResult};

use crate::Result;
use crate::disk;
use crate::env::Env;
use crate::files::{join, parent};
use crate::key::{Hasher, Key};
use crate::scratch::Scratch;

const DEFAULT_LIMIT: u64 = 5 << 30;
const TOUCH_INTERVAL: Duration = Duration::from_secs(3600);
const BLOCK_SIZE: u64 = 4096;
/// Holds the entries. Nothing else in the cache's folder is trimmed.
const ENTRIES: &str = "entries";
/// Holds folders that other programs are pointed at, such as shadow GOROOTs.
const TREES: &str = "trees";

pub(crate) struct Cache {
    dir: String,
    limit: u64,
    added: AtomicU64,
    /// Locked, shared, for as long as this process may need what it has looked up.
    in_use: File,
    /// Programs that will run after the cache is closed.
    spared: Mutex<Vec<PathBuf>>,
}

/// What an action left behind.
#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    /// The hash of the file that it made, if any.
    pub content: Key,
    /// For a package, the hash of what importers can see.
    pub interface: Key,
    /// What it printed.
    pub output: Vec<u8>,
}

impl Cache {
    pub fn open(env: &Env) -> Result<Self> {
        Self::open_at(env.cache_dir()?, env)
    }

    /// The cache that holds Go's programs and the shadow. It is often the same one.
    pub fn for_tools(env: &Env) -> Result<Self> {
        Self::open_at(env.tool_cache_dir()?, env)
    }

    fn open_at(dir: String, env: &Env) -> Result<Self> {
        let limit = env.get("TUCOCACHELIMIT").map_or(Ok(DEFAULT_LIMIT), parse_size)?;
        let in_use = in_folder(&dir, || open_for_update(&join(&dir, "lock")))
            .and_then(|file| file.lock_shared().map(|()| file));
        let in_use = in_use.map_err(|error| {
            ToolError::failed(format!("cannot use the build cache {dir}: {error}"))
        })?;
        Ok(Self { dir, limit, added: AtomicU64::new(0), in_use, spared: Mutex::default() })
    }

    pub fn get(&self, action: Key) -> Option<Record> {
        let mut file = disk::open(self.path(action, "-r")).ok()?;
        let mut bytes = Vec::new();
        let metadata = file.metadata().ok()?;
        (&mut file).take(metadata.len()).read_to_end(&mut bytes).ok()?;
        let (sum, body) = split_key(&bytes)?;
        let (content, rest) = split_key(body).filter(|_| sum == checksum(action, body))?;
        let (interface, output) = split_key(rest)?;
        if metadata.modified().is_ok_and(|time| is_older(time, TOUCH_INTERVAL)) {
            let others = [self.file_path(content), self.path(content, "-x")].map(disk::open);
            others
                .into_iter()
                .flatten()
                .chain([file])
                .for_each(|file| _ = file.set_modified(SystemTime::now()));
        }
        Some(Record { content, interface, output: output.to_vec() })
    }

    pub fn put(&self, action: Key, record: &Record) -> ToolResult {
        let body = [
            &record.content.0.to_le_bytes()[..],
            &record.interface.0.to_le_bytes(),
            &record.output,
        ]
        .concat();
        self.write(
            &self.path(action, "-r"),
            &[&checksum(action, &body).0.to_le_bytes()[..], &body].concat(),
            0o666,
        )
    }

    pub fn file_path(&self, content: Key) -> String {
        self.path(content, "-d")
    }

    /// The file with this hash, unless it is missing or damaged.
    pub fn open_file(&self, content: Key) -> Option<MappedFile> {
        open_checked(&self.file_path(content), content)
    }

    pub fn put_file(&self, bytes: &[u8]) -> Result<Key> {
        let content = Key::of(bytes);
        self.write(&self.file_path(content), bytes, 0o666).map(|()| content)
    }

    /// The executable that `action` made. It has a folder to itself, so that it can keep its name.
    pub fn program(&self, action: Key, name: &str) -> Option<String> {
        let content = self.get(action)?.content;
        let path = self.program_path(content, name);
        open_checked(&path, content).map(|_| path)
    }

    pub fn put_program(&self, action: Key, name: &str, bytes: &[u8]) -> Result<String> {
        let content = Key::of(bytes);
        let path = self.program_path(content, name);
        self.write(&path, bytes, 0o777)?;
        self.put(action, &Record { content, ..Record::default() }).map(|()| path)
    }

    /// A path beside which an executable can be written for [`take_program`](Self::take_program).
    pub fn draft_path(&self, action: Key) -> Option<String> {
        let path = self.path(action, "-n");
        disk::create_dir_all(parent(&path)).ok().map(|()| path)
    }

    /// Like [`put_program`](Self::put_program), without a copy.
    pub fn take_program(&self, action: Key, name: &str, mut draft: OutputFile) -> Result<String> {
        let bytes = MappedFile::of(draft.file()).map_err(|error| self.unwritable(error))?;
        let content = Key::of(&bytes);
        self.added.fetch_add((bytes.len() as u64).next_multiple_of(BLOCK_SIZE), Ordering::Relaxed);
        // A file that is mapped from a writer cannot be run.
        drop(bytes);

        let path = self.program_path(content, name);
        draft.redirect(Path::new(&path));
        let moved = disk::create_dir_all(parent(&path)).and_then(|()| draft.commit());
        moved.map_err(|error| self.unwritable(error))?;
        self.put(action, &Record { content, ..Record::default() }).map(|()| path)
    }

    /// A folder that `fill` writes on first use. It appears whole or not at all.
    pub fn tree(&self, key: Key, fill: impl FnOnce(&str) -> ToolResult) -> Result<String> {
        let trees = join(&self.dir, TREES);
        let path = format!("{trees}/{key}");
        if !raw(&path).is_dir() {
            let draft = in_folder(&trees, || Scratch::within(&trees, &self.dir, false))
                .map_err(|error| ToolError::file(&trees, error))?;
            fill(&draft.path)?;
            // Another process may have got there first.
            if let Err(error) = disk::rename(&draft.path, &path)
                && !raw(&path).is_dir()
            {
                return Err(ToolError::file(path, error));
            }
        }
        Ok(path)
    }

    /// Waits until no other process holds the lock of this name. Dropping the file releases it.
    pub fn lock(&self, key: Key) -> Result<File> {
        let path = self.path(key, "-l");
        let file = in_folder(parent(&path), || open_for_update(&path));
        file.and_then(|file| file.lock().map(|()| file))
            .map_err(|error| ToolError::file(path, error))
    }

    /// Part of the key of every test result; [`expire_tests`](Self::expire_tests) changes it.
    pub fn test_epoch(&self) -> Vec<u8> {
        disk::read(join(&self.dir, "test-epoch")).unwrap_or_default()
    }

    pub fn expire_tests(&self) -> ToolResult {
        self.write(
            &join(&self.dir, "test-epoch"),
            format!("{:?}\n", SystemTime::now()).as_bytes(),
            0o666,
        )
    }

    /// The folders whose removal empties the cache.
    pub fn contents(&self) -> [String; 2] {
        [ENTRIES, TREES].map(|name| join(&self.dir, name))
    }

    fn path(&self, key: Key, suffix: &str) -> String {
        format!("{}/{ENTRIES}/{:x}/{key}{suffix}", self.dir, key.0 >> 124)
    }

    fn program_path(&self, content: Key, name: &str) -> String {
        let dir = self.path(content, "-x");
        self.spared.lock().push(raw(&dir).into());
        join(&dir, name)
    }

    fn write(&self, path: &str, bytes: &[u8], mode: u32) -> ToolResult {
        let write = || {
            let output = in_folder(parent(path), || OutputFile::create(Path::new(path), mode))?;
            output.file().write_all(bytes)?;
            // Some records are replaced by every build.
            if path.ends_with("-r") { output.commit_lazily() } else { output.commit() }
        };
        self.added.fetch_add((bytes.len() as u64).next_multiple_of(BLOCK_SIZE), Ordering::Relaxed);
        write().map_err(|error| self.unwritable(error))
    }

    fn unwritable(&self, error: io::Error) -> ToolError {
        ToolError::failed(format!("cannot write to the build cache {}: {error}", self.dir))
    }

    /// Adds to the running total of the cache's size, which spares most builds a walk over the
    /// entries.
    fn account(&self, added: u64) -> io::Result<()> {
        let mut file = open_for_update(&join(&self.dir, "size"))?;
        file.lock()?;
        let known = io::read_to_string(&file).ok().and_then(|text| text.trim().parse::<u64>().ok());
        let total =
            known.map(|known| known.saturating_add(added)).filter(|&total| total <= self.limit);
        let total = total.map_or_else(|| self.trim(), Ok)?;
        file.rewind()?;
        file.write_all(format!("{total:20}\n").as_bytes())
    }

    /// If the cache is over its limit, removes the entries that were used longest ago. Returns the
    /// size that is left.
    fn trim(&self) -> io::Result<u64> {
        let mut entries = Vec::new();
        for shard in disk::read_dir(join(&self.dir, ENTRIES))?.flatten() {
            for entry in disk::read_dir(shard.path())?.flatten() {
                let Ok(metadata) = entry.metadata() else { continue };
                entries.push((
                    metadata.modified()?,
                    disk_size(&entry.path(), &metadata),
                    entry.path(),
                ));
            }
        }
        let mut total = entries.iter().map(|&(_, size, _)| size).sum();
        if total <= self.limit {
            return Ok(total);
        }
        // Another build may be about to read anything that was used recently.
        let is_alone = self.in_use.try_lock().is_ok();
        entries.retain(|(used, _, path)| {
            (is_alone || is_older(*used, 2 * TOUCH_INTERVAL)) && !self.spared.lock().contains(path)
        });
        entries.sort_unstable();
        for (_, size, path) in entries {
            if total > self.limit / 4 * 3
                && disk::remove_file(&path).or_else(|_| disk::remove_dir_all(&path)).is_ok()
            {
                total -= size;
            }
        }
        Ok(total)
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if let added @ 1.. = *self.added.get_mut() {
            // A cache that cannot be trimmed still works.
            _ = self.account(added);
        }
    }
}

/// Runs `create`, making `dir` first only if that turns out to be needed.
fn in_folder<T>(dir: &str, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    create().or_else(|_| disk::create_dir_all(dir).and_then(|()| create()))
}

fn open_for_update(path: &str) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(raw(path))
}

fn open_checked(path: &str, content: Key) -> Option<MappedFile> {
    MappedFile::open(Path::new(path)).ok().filter(|file| Key::of(file) == content)
}

fn checksum(action: Key, body: &[u8]) -> Key {
    Hasher::new("record").key(action).text(body).finish()
}

fn split_key(bytes: &[u8]) -> Option<(Key, &[u8])> {
    bytes.split_first_chunk().map(|(&key, rest)| (Key(u128::from_le_bytes(key)), rest))
}

fn is_older(time: SystemTime, age: Duration) -> bool {
    time.elapsed().is_ok_and(|elapsed| elapsed > age)
}

fn disk_size(path: &Path, metadata: &disk::Metadata) -> u64 {
    let children = metadata
        .is_dir()
        .then(|| disk::read_dir(path).ok())
        .flatten()
        .into_iter()
        .flatten()
        .flatten();
    let sizes = children.filter_map(|child| Some(child.metadata().ok()?.len()));
    sizes.chain([metadata.len()]).map(|size| size.next_multiple_of(BLOCK_SIZE)).sum()
}

fn parse_size(text: &str) -> Result<u64> {
    let units = [("K", 10), ("M", 20), ("G", 30), ("", 0)];
    let size = units.iter().find_map(|(unit, shift)| {
        text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(1 << shift)
    });
    size.ok_or_else(|| {
        ToolError::failed(format!(
            "invalid TUCOCACHELIMIT {text:?}: want a size such as 500M or 5G"
        ))
    })
}
