//! How a link meets the rest of a build. Whatever a host does, the output has the same bytes.

use std::path::Path;

use tuco_tool::OutputFile;

/// The defaults use only the files on the command line.
pub trait Host: Sync {
    /// The archive at `path` and a hash of it, if the host has those already.
    fn archive(&self, _path: &Path) -> Option<(&[u8], u128)> {
        None
    }

    /// What this linker gave to [`keep_memo`](Self::keep_memo) in some earlier link, undamaged, or
    /// no bytes. `None` means that the host keeps nothing.
    fn memo(&self) -> Option<&[u8]> {
        None
    }

    /// Keeps results that the next link of a similar program may use.
    fn keep_memo(&self, _memo: &[u8]) {}

    /// `None` means that the host keeps no notes.
    fn last_link(&self) -> Option<LastLink<'_>> {
        None
    }

    /// Keeps the notes of a link that has succeeded.
    fn keep_notes(&self, _notes: Vec<u8>) {}

    /// An archive that the last link was given, by its hash.
    fn earlier_archive(&self, _hash: u128) -> Option<&[u8]> {
        None
    }

    /// Where to write an executable instead of `-o`. An external linker pays no heed to it.
    fn destination(&self) -> Option<&Path> {
        None
    }

    /// Takes the file that was written for the [`destination`](Self::destination), to commit it.
    fn deliver(&self, _executable: OutputFile) {}
}

/// What is left of the last link of a similar program, by this very linker. Each is undamaged, or
/// else empty.
#[derive(Clone, Copy, Default)]
pub struct LastLink<'a> {
    pub notes: &'a [u8],
    /// The executable that the notes describe.
    pub executable: &'a [u8],
}

/// The host of a linker that runs by itself.
pub(crate) struct Files;

impl Host for Files {}
