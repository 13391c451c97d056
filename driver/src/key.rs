//! Hashes of content and of everything that goes into an action.

use std::fmt;

use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key(pub u128);

impl Key {
    pub fn of(content: &[u8]) -> Self {
        Self(xxh3_128(content))
    }

    /// The key as one part of a Go build id.
    pub fn to_build_id(self) -> String {
        tuco_buildid::hash_to_string(&self.0.to_le_bytes())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// Makes a [`Key`] from a sequence of fields. Each carries its length, so different sequences never
/// run together.
#[derive(Clone)]
pub(crate) struct Hasher(Xxh3Default);

impl Hasher {
    /// `kind` keeps the keys of different kinds of action apart.
    pub fn new(kind: &str) -> Self {
        let mut hasher = Self(Xxh3Default::new());
        hasher.text(kind);
        hasher
    }

    pub fn text(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.0.update(&text.as_ref().len().to_le_bytes());
        self.0.update(text.as_ref());
        self
    }

    pub fn list(&mut self, items: impl IntoIterator<Item: AsRef<[u8]>>) -> &mut Self {
        items.into_iter().for_each(|item| _ = self.text(item));
        self.0.update(&usize::MAX.to_le_bytes());
        self
    }

    pub fn key(&mut self, key: Key) -> &mut Self {
        self.text(key.0.to_le_bytes())
    }

    pub fn flag(&mut self, flag: bool) -> &mut Self {
        self.text([u8::from(flag)])
    }

    pub fn finish(&self) -> Key {
        Key(self.0.digest128())
    }
}
