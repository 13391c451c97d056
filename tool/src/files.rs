//! Mapped inputs, and outputs that appear whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use tempfile::NamedTempFile;

use crate::bytes::raw;

/// The bytes of a file, read only as they are touched.
#[derive(Debug)]
pub struct MappedFile(Mmap);

impl MappedFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::of(&File::open(raw(path))?)
    }

    #[allow(unsafe_code)]
    pub fn of(file: &File) -> io::Result<Self> {
        if file.metadata()?.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        // SAFETY: relies on nobody rewriting an input while a tool runs, which we cannot enforce.
        // The map is read-only.
        unsafe { Mmap::map(file) }.map(Self)
    }
}

impl AsRef<[u8]> for MappedFile {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Deref for MappedFile {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// A file that takes the place of its destination on [`commit`](Self::commit), and vanishes if
/// dropped before.
#[derive(Debug)]
pub struct OutputFile(Destination);

#[derive(Debug)]
enum Destination {
    Replace {
        temporary: NamedTempFile,
        path: PathBuf,
    },
    /// A device or pipe, such as `/dev/null`, which must not be replaced.
    Stream(File),
}

impl OutputFile {
    /// `mode` is the permission bits before the umask.
    pub fn create(path: &Path, mode: u32) -> io::Result<Self> {
        let path = &*raw(path);
        if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
            return File::options()
                .write(true)
                .open(path)
                .map(|file| Self(Destination::Stream(file)));
        }
        let dir = path.parent().unwrap_or(Path::new("."));
        let temporary = tempfile::Builder::new()
            .prefix(".tuco")
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(dir);
        // The library's message names the temporary file, which means nothing to the user.
        let temporary = temporary.map_err(|error| io::Error::from(error.kind()))?;
        Ok(Self(Destination::Replace { temporary, path: path.into() }))
    }

    pub fn file(&self) -> &File {
        match &self.0 {
            Destination::Replace { temporary, .. } => temporary.as_file(),
            Destination::Stream(file) => file,
        }
    }

    /// Whether the file can be written at any offset.
    pub fn is_seekable(&self) -> bool {
        matches!(self.0, Destination::Replace { .. })
    }

    /// Changes the file that it is to replace, for one on the same file system.
    pub fn redirect(&mut self, to: &Path) {
        if let Destination::Replace { path, .. } = &mut self.0 {
            *path = raw(to).into();
        }
    }

    /// Like [`commit`](Self::commit), for a large file whose user checks it.
    ///
    /// When a file is renamed over another, ext4 starts writing it to disk there and then, which
    /// takes 20 ms for 50 MB. Exchanging the two is as atomic, and leaves that for later.
    pub fn commit_lazily(self) -> io::Result<()> {
        if let Destination::Replace { temporary, path } = &self.0
            && fs::symlink_metadata(path).is_ok_and(|existing| existing.is_file())
            && renameat_with(CWD, temporary.path(), CWD, path, RenameFlags::EXCHANGE).is_ok()
        {
            // The old file now has the temporary name, and goes with it.
            return Ok(());
        }
        self.commit()
    }

    pub fn commit(self) -> io::Result<()> {
        match self.0 {
            Destination::Replace { temporary, path } => {
                temporary.persist(path).map(drop).map_err(|error| error.error)
            }
            Destination::Stream(_) => Ok(()),
        }
    }
}

/// Replaces the file at `path` with `bytes` in one step.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let output = OutputFile::create(path, 0o666)?;
    output.file().write_all(bytes)?;
    output.commit()
}
