//! Tells whether an executable that a build left is still as it was.
//!
//! Its id holds a hash of the whole file. To spare most builds the reading, the cache also notes the
//! file's state whenever it has been found or made sound.

use std::fs::{File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::SystemTime;

use tuco_buildid::Seal;
use tuco_tool::{MappedFile, OutputFile, ToolError, ToolResult};

use super::Builder;
use crate::cache::Record;
use crate::key::{Hasher, Key};

impl Builder<'_> {
    /// Whether `file`, which is at `path`, is the executable with this key.
    pub(super) fn is_intact(&self, path: &str, file: &File, key: Key) -> bool {
        let is_sealed = |bytes: MappedFile| Seal::of(&bytes).is_ok_and(|seal| seal.is_in(&bytes));
        self.is_as_noted(path, file, key) || with_id(file, key).is_some_and(is_sealed)
    }

    /// The same, as far as can be told without reading the whole file.
    pub(super) fn is_as_noted(&self, path: &str, file: &File, key: Key) -> bool {
        let noted = self.driver.cache.get(note_key(path)).zip(file.metadata().ok());
        // The note may be of a file that another build had put there, so the id counts too.
        noted.is_some_and(|(noted, metadata)| noted.interface == state(&metadata, key))
            && with_id(file, key).is_some()
    }

    /// Gives a sound executable a new time, so that `make` sees it as rebuilt, and notes its state.
    /// Somebody else's file is up to date all the same.
    pub(super) fn touch(&self, path: &str, file: &File, key: Key) {
        let now = SystemTime::now();
        let Ok(metadata) = file.set_modified(now).and_then(|()| file.metadata()) else { return };

        // A write is stamped by a coarser clock. So if the file system keeps this time exactly, no
        // write can leave it as it is, however soon it comes.
        if metadata.modified().is_ok_and(|kept| kept == now) {
            let record = Record { interface: state(&metadata, key), ..Record::default() };
            _ = self.driver.cache.put(note_key(path), &record);
        }
    }
}

/// Completes the id of an executable that is about to go to `path`.
pub(super) fn seal(executable: &OutputFile, path: &str) -> ToolResult {
    let file = executable.file();
    let bytes = MappedFile::of(file).map_err(|error| ToolError::file(path, error))?;
    let seal = Seal::of(&bytes).map_err(|problem| ToolError::file(path, problem))?;
    let write = |(offset, bytes): &(usize, Vec<u8>)| file.write_all_at(bytes, *offset as u64);
    seal.patches.iter().try_for_each(write).map_err(|error| ToolError::file(path, error))
}

fn with_id(file: &File, key: Key) -> Option<MappedFile> {
    let has_key = |id: String| id.starts_with(&key.to_build_id());
    MappedFile::of(file).ok().filter(|bytes| tuco_buildid::read(bytes).is_ok_and(has_key))
}

fn note_key(path: &str) -> Key {
    Hasher::new("output").text(path).finish()
}

fn state(file: &Metadata, key: Key) -> Key {
    let place = [file.dev(), file.ino(), file.len()].map(u64::to_le_bytes);
    let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
    Hasher::new("output's state").key(key).list(place).list(times.map(i64::to_le_bytes)).finish()
}
