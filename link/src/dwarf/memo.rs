//! The results that one link leaves to the next, each under a hash of what it depends on.

use rustc_hash::FxHashMap;
use tuco_debuginfo::Record;

/// Saving copies every result. That pays once this part of the whole had to be made.
const WORTH_SAVING: u64 = 16;

pub(super) struct Memo<'m>(FxHashMap<u64, &'m [u8]>);

impl<'m> Memo<'m> {
    pub fn open(mut bytes: &'m [u8]) -> Self {
        Self(Vec::read(&mut bytes).unwrap_or_default().into_iter().collect())
    }

    pub fn get<T: Record<'m>>(&self, key: u64) -> Option<T> {
        T::read(&mut self.0.get(&key).copied()?)
    }
}

/// Whether to save the results of a link that made `new_size` bytes of `size`.
pub(super) fn is_worth_saving(new_size: u64, size: u64) -> bool {
    new_size * WORTH_SAVING >= size
}

pub(super) fn to_bytes(results: &[(u64, Vec<u8>)]) -> Vec<u8> {
    let entries: Vec<_> = results.iter().map(|(key, result)| (*key, &result[..])).collect();
    // The rest is for each entry's key and length.
    let size: usize = results.iter().map(|(_, result)| result.len() + 20).sum();
    let mut bytes = Vec::with_capacity(size + 10);
    entries.write(&mut bytes);
    bytes
}
