//! The file system as a build sees it, with `-overlay` applied, and helpers for slash-separated paths.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;

use tuco_obj::tool::{ToolError, ToolResult};

use crate::env::Env;

/// Paths are clean and absolute.
#[derive(Default)]
pub(crate) struct Files {
    /// The file that stands in for each path; `None` hides the path.
    replaced: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Directory,
    Link,
    Other,
}

/// Changes whenever a file is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub size: u64,
    changed: (i64, i64),
    inode: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), changed: (metadata.ctime(), metadata.ctime_nsec()), inode: metadata.ino() }
    }
}

impl Files {
    /// Adds the replacements of an `-overlay` file.
    pub fn read_overlay(&mut self, name: &str, env: &Env) -> ToolResult {
        let invalid = |cause: &dyn std::fmt::Display| ToolError::file(name, format!("parsing overlay JSON: {cause}"));
        let json: serde_json::Value = serde_json::from_slice(&env.context.read(name)?).map_err(|e| invalid(&e))?;
        for (path, actual) in json["Replace"].as_object().into_iter().flatten() {
            let actual = actual.as_str().ok_or_else(|| invalid(&"a replacement must be a string"))?;
            self.replaced.insert(env.absolute(path), (!actual.is_empty()).then(|| env.absolute(actual)));
        }
        Ok(())
    }

    pub fn supply(&mut self, path: String, actual: String) {
        self.replaced.entry(path).or_insert(Some(actual));
    }

    /// The file on disk that holds the content of `path`.
    pub fn actual<'a>(&'a self, path: &'a str) -> &'a str {
        self.replaced.get(path).map_or(path, |actual| actual.as_deref().unwrap_or_default())
    }

    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self.read_stamped(path).map(|(content, _)| content)
    }

    pub fn read_stamped(&self, path: &str) -> io::Result<(Vec<u8>, Stamp)> {
        let file = File::open(self.actual(path))?;
        let stamp = Stamp::of(&file.metadata()?);
        let mut content = Vec::with_capacity(stamp.size as usize);
        // Asking for exactly the known size saves the read that would find the end.
        file.take(stamp.size).read_to_end(&mut content)?;
        Ok((content, stamp))
    }

    pub fn is_file(&self, path: &str) -> bool {
        fs::metadata(self.actual(path)).is_ok_and(|metadata| metadata.is_file())
    }

    pub fn is_dir(&self, path: &str) -> bool {
        fs::metadata(self.actual(path)).is_ok_and(|metadata| metadata.is_dir())
            || self.replaced_under(path).any(|(_, exists)| exists)
    }

    /// The entries of a folder by name. Names that are not UTF-8 cannot be part of a package and are left out.
    pub fn list(&self, dir: &str) -> io::Result<Vec<(String, Kind)>> {
        let on_disk = match fs::read_dir(dir) {
            Ok(entries) => Some(entries),
            Err(_) if self.is_dir(dir) && fs::metadata(dir).is_err() => None,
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
            entries.extend(entry.file_name().into_string().ok().map(|name| (name, kind)));
        }
        for (relative, exists) in self.replaced_under(dir) {
            let (name, kind) =
                relative.split_once('/').map_or((relative, Kind::File), |(name, _)| (name, Kind::Directory));
            if exists || kind == Kind::File {
                entries.retain(|(other, _)| other != name);
                entries.extend(exists.then(|| (name.to_owned(), kind)));
            }
        }
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    pub fn has_go_files(&self, dir: &str) -> bool {
        let is_go = |entry: io::Result<fs::DirEntry>| {
            entry.is_ok_and(|entry| entry.file_name().as_encoded_bytes().ends_with(b".go"))
        };
        fs::read_dir(dir).is_ok_and(|mut entries| entries.any(is_go))
            || self.replaced_under(dir).any(|(name, exists)| exists && name.ends_with(".go") && !name.contains('/'))
    }

    fn replaced_under<'a>(&'a self, dir: &'a str) -> impl Iterator<Item = (&'a str, bool)> {
        let range = self.replaced.range(format!("{dir}/")..format!("{dir}0"));
        range.map(|(path, actual)| (&path[dir.len() + 1..], actual.is_some()))
    }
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
    std::iter::successors(Some(path), |&path| Some(parent(path)).filter(|&up| up != path && !up.is_empty()))
}

/// `path` as seen from `dir`, if that is shorter.
pub(crate) fn shorten(path: &str, dir: &str) -> String {
    let found = ancestors(dir).enumerate().find_map(|(ups, ancestor)| Some((ups, below(path, ancestor)?)));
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
    fn shortens_paths() {
        let cases = [("/src/app/a", "a"), ("/src/app", "."), ("/src/apple/b", "../apple/b"), ("/x", "/x")];
        for (path, short) in cases {
            assert_eq!(shorten(path, "/src/app"), short);
        }
    }
}
