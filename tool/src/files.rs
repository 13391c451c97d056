//! Mapped inputs, and outputs that appear whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, IoSlice, Write};
use std::ops::{Deref, Range};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use rustix::fs::{AtFlags, CWD, FallocateFlags, FsWord, Mode, OFlags, RenameFlags};
use rustix::fs::{fallocate, fstatfs, linkat, renameat_with};
use rustix::io::Errno;
use tempfile::TempPath;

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
pub struct OutputFile {
    file: File,
    /// Its name so far, if it has one.
    temporary: Option<TempPath>,
    /// `None` for a [stream](Self::is_stream).
    destination: Option<PathBuf>,
}

/// How the names of unfinished outputs start.
const TEMPORARY: &str = ".tuco";
/// The way to give a name to an open file that has none.
const OPEN_FILES: &str = "/proc/self/fd";
/// The type of a file system in memory.
const TMPFS_MAGIC: FsWord = 0x0102_1994;
const EXT4_MAGIC: FsWord = 0xef53;

impl OutputFile {
    /// `mode` is the permission bits before the umask.
    pub fn create(path: &Path, mode: u32) -> io::Result<Self> {
        let path = &*raw(path);
        if Self::is_stream(path) {
            let file = File::options().write(true).truncate(true).open(path)?;
            return Ok(Self { file, temporary: None, destination: None });
        }

        let temporary = tempfile::Builder::new()
            .prefix(TEMPORARY)
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder_of(path));
        let (file, temporary) = temporary.map_err(without_name)?.into_parts();
        Ok(Self { file, temporary: Some(temporary), destination: Some(path.into()) })
    }

    /// Like [`create`](Self::create), for a file that takes long to write. Where the system allows,
    /// it has no name until then. So `git status` never sees it, and a killed process leaves none.
    pub fn create_unseen(path: &Path, mode: u32) -> io::Result<Self> {
        let path = &*raw(path);
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        if !Self::is_stream(path)
            && Path::new(OPEN_FILES).is_dir()
            && let Ok(file) = rustix::fs::open(folder_of(path), flags, Mode::from(mode))
        {
            return Ok(Self { file: file.into(), temporary: None, destination: Some(path.into()) });
        }
        Self::create(path, mode)
    }

    /// Whether `path` must be written to and not replaced: a device or a pipe, or one of the
    /// system's links to an open file, such as `/dev/stdout`.
    pub fn is_stream(path: &Path) -> bool {
        let path = raw(path);
        let is_systems = path.starts_with("/dev") || path.starts_with("/proc");
        fs::metadata(&path).is_ok_and(|file| !file.is_file() || is_systems && path.is_symlink())
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Whether the file can be written at any offset.
    pub fn is_seekable(&self) -> bool {
        self.destination.is_some()
    }

    /// Takes the room for the file's holes where reading them would. On a full tmpfs, that kills the
    /// process which has mapped the file, or which runs it.
    pub fn reserve_holes(&self) -> io::Result<()> {
        if !self.is_seekable() || !fstatfs(&self.file).is_ok_and(|it| it.f_type == TMPFS_MAGIC) {
            return Ok(());
        }
        match fallocate(&self.file, FallocateFlags::empty(), 0, self.file.metadata()?.len()) {
            Err(Errno::NOSPC) => Err(Errno::NOSPC.into()),
            _ => Ok(()),
        }
    }

    /// Says that these bytes are about to be written. ext4 takes a third less time over them if it
    /// has found room for all at once. Other file systems may lose by that, such as their compression.
    pub fn expect_writes(&self, bytes: Range<u64>) {
        if self.is_seekable() && fstatfs(&self.file).is_ok_and(|it| it.f_type == EXT4_MAGIC) {
            // The writes will report a full disk.
            _ = fallocate(
                &self.file,
                FallocateFlags::empty(),
                bytes.start,
                bytes.end - bytes.start,
            );
        }
    }

    /// Writes `pieces` one after another, from `offset` on.
    pub fn write_row<'p>(
        &self,
        mut offset: u64,
        pieces: impl Iterator<Item = &'p [u8]>,
    ) -> io::Result<()> {
        let mut slices: Vec<_> =
            pieces.filter(|piece| !piece.is_empty()).map(IoSlice::new).collect();
        let mut rest = &mut slices[..];
        while !rest.is_empty() {
            match rustix::io::pwritev(&self.file, rest, offset) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(size) => {
                    IoSlice::advance_slices(&mut rest, size);
                    offset += size as u64;
                }
                Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Changes the file that it is to replace, for one on the same file system.
    pub fn redirect(&mut self, to: &Path) {
        if let Some(path) = &mut self.destination {
            *path = raw(to).into();
        }
    }

    /// Like [`commit`](Self::commit), for a file whose user checks it.
    ///
    /// When a file is renamed over another, ext4 starts writing it to disk there and then, which
    /// takes 20 ms for 50 MB, and up to 4 for a few bytes. Exchanging the two is as atomic, and leaves that for later.
    pub fn commit_lazily(self) -> io::Result<()> {
        let Some((temporary, path)) = self.close()? else { return Ok(()) };
        if fs::symlink_metadata(&path).is_ok_and(|existing| existing.is_file())
            && renameat_with(CWD, &*temporary, CWD, &path, RenameFlags::EXCHANGE).is_ok()
        {
            // The old file now has the temporary name, and goes with it.
            return Ok(());
        }
        temporary.persist(path).map_err(|error| error.error)
    }

    pub fn commit(self) -> io::Result<()> {
        let Some((temporary, path)) = self.close()? else { return Ok(()) };
        temporary.persist(path).map_err(|error| error.error)
    }

    /// Returns its temporary name and its destination, unless it is a stream. A program cannot be
    /// started while it is open for writing, so this comes before it takes its place.
    fn close(self) -> io::Result<Option<(TempPath, PathBuf)>> {
        let Some(path) = self.destination else { return Ok(None) };
        if let Some(temporary) = self.temporary {
            return Ok(Some((temporary, path)));
        }

        let open = format!("{OPEN_FILES}/{}", self.file.as_raw_fd());
        let link = |name: &Path| Ok(linkat(CWD, &open, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        let named = tempfile::Builder::new().prefix(TEMPORARY).make_in(folder_of(&path), link);
        Ok(Some((named.map_err(without_name)?.into_temp_path(), path)))
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The library's message names the temporary file, which means nothing to the user.
fn without_name(error: io::Error) -> io::Error {
    error.kind().into()
}

/// Replaces the file at `path` with `bytes` in one step.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let output = OutputFile::create(path, 0o666)?;
    output.file().write_all(bytes)?;
    output.commit()
}
