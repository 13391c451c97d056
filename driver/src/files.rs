//! The file system as a build sees it, with `-overlay` applied, and helpers for slash-separated
//! paths.

use std::fs::Metadata;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use tuco_tool::bytes;
use tuco_tool::clean_path;

use crate::disk;
use crate::overlay::Replacements;

/// How far the clock that stamps files may lag: the kernel advances it every 10 ms at worst.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// The same for a file system that keeps no fractions of a second. FAT counts in twos.
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(3);

/// Paths are clean and absolute.
#[derive(Default)]
pub(crate) struct Files {
    replaced: Replacements,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Directory,
    Link,
    Other,
}

/// Changes whenever a file is written, unless that is within one tick of the clock of its last
/// change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub size: u64,
    changed: (i64, i64),
    inode: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            inode: metadata.ino(),
        }
    }

    /// Whether the last change certainly came before `time`, so that any since gives another stamp.
    pub fn is_older_than(self, time: SystemTime) -> bool {
        let (seconds, nanoseconds) = self.changed;
        let tick = if nanoseconds == 0 { COARSE_CLOCK_TICK } else { CLOCK_TICK };
        let changed = Duration::new(seconds.max(0) as u64, nanoseconds as u32);
        time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|time| changed + tick < time)
    }
}

/// Reads a file on disk, whatever the overlay says.
pub(crate) fn read_stamped(actual: &str) -> io::Result<(Vec<u8>, Stamp)> {
    let file = disk::open(actual)?;
    let stamp = Stamp::of(&file.metadata()?);
    let mut content = Vec::with_capacity(stamp.size as usize);
    // Asking for exactly the known size saves the read that would find the end.
    file.take(stamp.size).read_to_end(&mut content)?;
    Ok((content, stamp))
}

impl Files {
    pub fn new(replaced: Replacements) -> Self {
        Self { replaced }
    }

    pub fn supply(&mut self, path: String, actual: String) {
        self.replaced.entry(path).or_insert(Some(actual));
    }

    /// Each path that is replaced or hidden, and its [`actual`](Self::actual) file.
    pub fn replacements(&self) -> impl Iterator<Item = (&str, &str)> {
        self.replaced.keys().map(|path| (path.as_str(), self.actual(path)))
    }

    /// Whether the overlay adds, replaces or hides a file directly in `dir`.
    pub fn changes_folder(&self, dir: &str) -> bool {
        self.replaced.keys().any(|path| parent(path) == dir)
    }

    /// The file on disk that holds the content of `path`. It is empty if the overlay hides the
    /// path.
    pub fn actual<'a>(&'a self, path: &'a str) -> &'a str {
        if self.replaced.is_empty() {
            return path;
        }
        match self.replaced.get(path) {
            Some(actual) => actual.as_deref().unwrap_or_default(),
            None if ancestors(path).any(|dir| self.replaced.contains_key(dir)) => "",
            None => path,
        }
    }

    /// Like [`actual`](Self::actual), for a name in `dir` that need be neither clean nor relative.
    pub fn locate(&self, dir: &str, name: &str) -> String {
        let path = join_unless_absolute(dir, name);
        let clean = clean_path(&path);
        // Only the kernel knows where `..` leads after a link.
        Some(self.actual(&clean)).filter(|&actual| actual != clean).map_or(path, Into::into)
    }

    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        read_stamped(self.actual(path)).map(|(content, _)| content)
    }

    pub fn is_file(&self, path: &str) -> bool {
        disk::metadata(self.actual(path)).is_ok_and(|metadata| metadata.is_file())
    }

    pub fn is_dir(&self, path: &str) -> bool {
        disk::metadata(self.actual(path)).is_ok_and(|metadata| metadata.is_dir())
            || self.replaced_under(path).any(|(_, exists)| exists)
    }

    /// The entries of a folder by name.
    pub fn list(&self, dir: &str) -> io::Result<Vec<(String, Kind)>> {
        let on_disk = match disk::read_dir(self.actual(dir)) {
            Ok(entries) => Some(entries),
            Err(error) if is_absent(&error) && self.is_dir(dir) => None,
            Err(error) => return Err(error),
        };
        let mut entries = Vec::new();
        for entry in on_disk.into_iter().flatten() {
            let entry = entry?;
            let kind = match entry.file_type()? {
                kind if kind.is_file() => Kind::File,
                kind if kind.is_dir() => Kind::Directory,
                kind if kind.is_symlink() => Kind::Link,
                _ => Kind::Other,
            };
            entries.push((bytes::text(entry.file_name()), kind));
        }
        for (relative, exists) in self.replaced_under(dir) {
            let (name, kind) = relative
                .split_once('/')
                .map_or((relative, Kind::File), |(name, _)| (name, Kind::Directory));
            if exists || kind == Kind::File {
                entries.retain(|(other, _)| other != name);
                entries.extend(exists.then(|| (name.to_owned(), kind)));
            }
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    pub fn has_go_files(&self, dir: &str) -> bool {
        if self.replaced_under(dir).next().is_some() {
            let is_go =
                |(name, kind): &(String, Kind)| *kind != Kind::Directory && name.ends_with(".go");
            return self.list(dir).is_ok_and(|entries| entries.iter().any(is_go));
        }

        // Most folders need not be read to their end.
        let is_go = |entry: std::fs::DirEntry| {
            entry.file_name().as_encoded_bytes().ends_with(b".go")
                && entry.file_type().is_ok_and(|kind| !kind.is_dir())
        };
        disk::read_dir(self.actual(dir)).is_ok_and(|entries| entries.flatten().any(is_go))
    }

    fn replaced_under<'a>(&'a self, dir: &'a str) -> impl Iterator<Item = (&'a str, bool)> {
        let range = self.replaced.range(format!("{dir}/")..format!("{dir}0"));
        range.map(|(path, actual)| (&path[dir.len() + 1..], actual.is_some()))
    }
}

/// Whether an error says only that there is nothing at a path.
pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

pub(crate) fn join_unless_absolute(dir: &str, name: &str) -> String {
    if name.starts_with('/') { name.into() } else { join(dir, name) }
}

pub(crate) fn join(dir: &str, name: &str) -> String {
    match (dir, name) {
        (_, "") => dir.into(),
        ("", _) => name.into(),
        _ => [dir.trim_end_matches('/'), "/", name].concat(),
    }
}

/// What is left of `path` below `prefix`, which is empty if they are equal.
pub(crate) fn below<'a>(path: &'a str, prefix: &str) -> Option<&'a str> {
    match path.strip_prefix(prefix.trim_end_matches('/'))? {
        "" => Some(""),
        rest => rest.strip_prefix('/'),
    }
}

pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn parent(path: &str) -> &str {
    path.rfind('/').map_or("", |slash| &path[..slash.max(1)])
}

/// `path` and each folder above it.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |&path| {
        Some(parent(path)).filter(|&up| up != path && !up.is_empty())
    })
}

/// `path` as seen from `dir`, if that is shorter.
pub(crate) fn shorten(path: &str, dir: &str) -> String {
    let found =
        ancestors(dir).enumerate().find_map(|(ups, ancestor)| Some((ups, below(path, ancestor)?)));
    let relative = found.map(|(ups, rest)| join(&vec![".."; ups].join("/"), rest));
    match relative.filter(|relative| relative.len() < path.len()) {
        Some(relative) if relative.is_empty() => ".".into(),
        relative => relative.unwrap_or_else(|| path.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_old_only_after_a_tick_of_its_clock() {
        let is_old = |changed, milliseconds| {
            let time = SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds);
            Stamp { changed, ..Stamp::default() }.is_older_than(time)
        };
        assert_eq!([is_old((10, 1), 10_010), is_old((10, 1), 10_030)], [false, true]);
        assert_eq!([is_old((10, 0), 12_000), is_old((10, 0), 14_000)], [false, true]);
    }

    #[test]
    fn shortens_paths() {
        let cases =
            [("/src/app/a", "a"), ("/src/app", "."), ("/src/apple/b", "../apple/b"), ("/x", "/x")];
        for (path, short) in cases {
            assert_eq!(shorten(path, "/src/app"), short);
        }
    }
}
