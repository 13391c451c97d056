//! A cache that many threads share.

use std::hash::{BuildHasher, Hash};

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxBuildHasher, FxHashMap};

const SHARDS: usize = 8;

pub(crate) struct Memo<K, V> {
    shards: [Mutex<FxHashMap<K, V>>; SHARDS],
}

impl<K: Hash + Eq, V> Memo<K, V> {
    /// The part of the table that holds `key`.
    pub fn shard(&self, key: &K) -> MutexGuard<'_, FxHashMap<K, V>> {
        self.shards[(FxBuildHasher.hash_one(key) >> 32) as usize % SHARDS].lock()
    }

    /// In no particular order.
    pub fn keys(&self) -> Vec<K>
    where
        K: Copy,
    {
        self.shards
            .iter()
            .flat_map(|shard| shard.lock().keys().copied().collect::<Vec<_>>())
            .collect()
    }

    /// No lock is held while `compute` runs, so it may recurse, and it may run twice for one key.
    pub fn get_or(&self, key: K, compute: impl FnOnce() -> V) -> V
    where
        V: Clone,
    {
        if let Some(known) = self.shard(&key).get(&key) {
            return known.clone();
        }
        let value = compute();
        self.shard(&key).entry(key).or_insert(value).clone()
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { shards: Default::default() }
    }
}
