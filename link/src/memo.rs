//! The results that one link leaves to the next, each under a hash of what it depends on.

use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tuco_debuginfo::Record;

use crate::host::LastLink;

pub(crate) struct Memo<'m>(FxHashMap<u64, &'m [u8]>);

impl<'m> Memo<'m> {
    pub fn open(mut bytes: &'m [u8]) -> Self {
        Self(Vec::read(&mut bytes).unwrap_or_default().into_iter().collect())
    }

    pub fn get<T: Record<'m>>(&self, key: u64) -> Option<T> {
        T::read(&mut self.0.get(&key).copied()?)
    }
}

pub(crate) fn to_bytes(results: &[(u64, Vec<u8>)]) -> Vec<u8> {
    let entries: Vec<_> = results.iter().map(|(key, result)| (*key, &result[..])).collect();
    // The rest is for each entry's key and length.
    let size: usize = results.iter().map(|(_, result)| result.len() + 20).sum();
    let mut bytes = Vec::with_capacity(size + 10);
    entries.write(&mut bytes);
    bytes
}

/// What the last link noted, and what this one notes for the next. Finished bytes are not copied:
/// a note says where in the executable they lie.
pub(crate) struct Notes<'m> {
    pub last: Memo<'m>,
    executable: &'m [u8],
    next: Mutex<Vec<(u64, Vec<u8>)>>,
    /// How many bytes of the image this link has taken from that executable.
    pub copied_size: AtomicUsize,
}

impl<'m> Notes<'m> {
    pub fn open(last: LastLink<'m>) -> Self {
        let (next, copied_size) = Default::default();
        Self { last: Memo::open(last.notes), executable: last.executable, next, copied_size }
    }

    pub fn keep(&self, key: u64, result: Vec<u8>) {
        self.next.lock().push((key, result));
    }

    /// The bytes that the last link wrote for this key, if its executable is still there.
    pub fn written(&self, key: u64) -> Option<&'m [u8]> {
        let (offset, size): (usize, usize) = self.last.get(key)?;
        self.executable.get(offset..)?.get(..size)
    }

    pub fn keep_written(&self, key: u64, file_offset: u64, size: usize) {
        self.keep(key, (file_offset, size).to_bytes());
    }

    pub fn finish(self) -> Vec<u8> {
        to_bytes(&self.next.into_inner())
    }
}
