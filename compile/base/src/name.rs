//! Interned strings: identifiers, import paths and file names.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

crate::define_id! {
    /// An interned string. Its number depends on thread timing, so output is never ordered by it.
    pub struct Name = "name"
}

impl Name {
    pub const EMPTY: Name = Name::new(0);
    pub const BLANK: Name = Name::new(1);
}

const SHARDS: usize = 16;

/// The strings of one compilation. Any thread may add to it.
pub struct Names {
    texts: boxcar::Vec<Box<str>>,
    shards: [Mutex<HashTable<(Name, u32)>>; SHARDS],
}

impl Names {
    pub fn intern(&self, text: &str) -> Name {
        let hash = FxBuildHasher.hash_one(text) as u32;
        let mut shard = self.shards[(hash >> 20) as usize % SHARDS].lock();
        if let Some(&(name, _)) =
            shard.find(widen(hash), |&(name, other)| other == hash && self.text(name) == text)
        {
            return name;
        }
        let name = Name::new(self.texts.push(text.into()));
        shard.insert_unique(widen(hash), (name, hash), |&(_, hash)| widen(hash));
        name
    }

    /// A new name that reads as `name` does, but equals no other.
    pub fn twin(&self, name: Name) -> Name {
        Name::new(self.texts.push(self.text(name).into()))
    }

    #[inline]
    pub fn text(&self, name: Name) -> &str {
        &self.texts[name.index()]
    }
}

/// The table reads both ends of a hash, and only 32 bits are stored.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Default for Names {
    fn default() -> Self {
        let names = Self { texts: boxcar::Vec::new(), shards: Default::default() };
        names.intern("");
        names.intern("_");
        names
    }
}
