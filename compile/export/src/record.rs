//! What a record holds, and how it is named.
//!
//! Every record begins with the number of records that it refers to, their keys, and a [`Tag`].
//! Then:
//!
//! | Tag | Contents |
//! | --- | --- |
//! | `Package` | path, name |
//! | `File` | name |
//! | `Object` | [`Head`], linkage, summary, [`Definition`], any body |
//! | `Stub` | A hash of the real record, which is in the table of the package that this one refers to |
//!
//! The head and the definition have their sizes in front, so each part of an object can be decoded
//! by itself.

use tuco_base::Name;
use tuco_obj::tagged_hash;
use tuco_types::{Constant, ObjectId, ObjectKind, PackageId, TypeId};
use xxhash_rust::xxh3::xxh3_64;

use crate::table::Key;
use crate::wire::Reader;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tag {
    Package,
    File,
    Object,
    Stub,
}

/// The name of a source file, which has a record so that it is stored once.
#[derive(Clone, Copy)]
pub(crate) struct FileName(pub Name);

/// What it takes to declare an object. Its line and column are in the table.
pub(crate) struct Head {
    pub package: PackageId,
    pub name: Name,
    pub kind: ObjectKind,
    pub ordinal: u32,
    pub outer: Option<ObjectId>,
    pub file: FileName,
}

/// What it takes to define an object.
pub(crate) struct Definition {
    /// The type of a method's receiver, if that is spelt with an alias. It comes first, and can be
    /// read alone.
    pub aliased_receiver: Option<TypeId>,
    /// Each type parameter, and its constraint.
    pub type_params: Vec<(TypeId, TypeId)>,
    pub ty: TypeId,
    pub value: Option<Constant>,
    pub methods: Vec<ObjectId>,
}

pub(crate) fn package_key(path: &str) -> Key {
    tagged_hash(Tag::Package as u64, path.as_bytes()) as Key
}

pub(crate) fn file_key(name: &str) -> Key {
    tagged_hash(Tag::File as u64, name.as_bytes()) as Key
}

/// `parent` is the key of the receiver for a method, and otherwise of the package.
pub(crate) fn object_key(parent: Key, name: &str, ordinal: u32) -> Key {
    tagged_hash(parent.wrapping_add(ordinal.into()), name.as_bytes()) as Key
}

/// Splits a record into the keys that it refers to and the rest, which starts with the tag.
pub(crate) fn split(record: &[u8]) -> (&[[u8; 8]], Reader<'_>) {
    let mut reader = Reader(record);
    let count = reader.size();
    (reader.take(8 * count).as_chunks().0, reader)
}

/// Stands for the record of an object that is in another table.
pub(crate) struct Stub {
    /// The key of that table's package.
    pub home: Key,
    digest: u64,
}

impl Stub {
    pub fn new(home: Key, real: &[u8]) -> Self {
        Self { home, digest: xxh3_64(real) }
    }

    /// `None` for any other kind of record.
    pub fn read(record: &[u8]) -> Option<Self> {
        let (dependencies, mut reader) = split(record);
        (reader.byte() == Tag::Stub as u8).then(|| Self {
            home: Key::from_le_bytes(dependencies[0]),
            digest: u64::from_le_bytes(reader.take(8).as_chunks().0[0]),
        })
    }

    pub fn write(&self, records: &mut Vec<u8>) {
        records.push(1);
        records.extend_from_slice(&self.home.to_le_bytes());
        records.push(Tag::Stub as u8);
        records.extend_from_slice(&self.digest.to_le_bytes());
    }

    pub fn stands_for(&self, real: &[u8]) -> bool {
        self.digest == xxh3_64(real)
    }
}

/// The path in a package's record.
pub(crate) fn package_path(record: &[u8]) -> &str {
    let (_, mut reader) = split(record);
    reader.byte();
    reader.text()
}
