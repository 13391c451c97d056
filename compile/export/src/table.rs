//! The table of records, and the hashes that guard it.
//!
//! ```text
//! count u32, the package's own record u32, flags u32, homes u32
//! homes      a key for each package that a stub leads to, rising
//! keys       count × u64, rising
//! ends       count × u32, where each record ends
//! records
//! positions  count × u32, the line and column of each declaration
//! notes      only for Go's tools: count × u32, where the notes on each record end, and then the notes
//! checksum   u64
//! ```
//!
//! All before the positions makes up the interface hash. An importer stays valid when a declaration
//! moves: a body's lines count from its declaration's, and the linker corrects them.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use tuco_obj::tagged_hash;
use xxhash_rust::xxh3::xxh3_128;

use crate::reads::Log;

const HEADER_SIZE: usize = 16;
const CHECKSUM_SIZE: usize = 8;
const HAS_INIT_TASK: u32 = 1;

/// Names a record in every table.
pub(crate) type Key = u64;

/// One record on its way into a table.
pub(crate) struct Row<'a> {
    pub key: Key,
    pub position: u32,
    pub bytes: &'a [u8],
}

/// The stored notes of the records that have any.
pub(crate) type NotesByKey<'a> = FxHashMap<Key, Cow<'a, [u8]>>;

/// Returns the table and its interface hash. `package` and `homes` are keys of some of the rows.
pub(crate) fn build(
    mut rows: Vec<Row<'_>>,
    notes: &NotesByKey<'_>,
    package: Key,
    homes: &BTreeSet<Key>,
    has_init_task: bool,
) -> (Vec<u8>, u128) {
    rows.sort_unstable_by_key(|row| row.key);
    let size: usize = rows.iter().map(|row| 16 + row.bytes.len()).sum();
    let mut out = Vec::with_capacity(HEADER_SIZE + 8 * homes.len() + size + CHECKSUM_SIZE);
    let own = rows.partition_point(|row| row.key < package);
    let flags = if has_init_task { HAS_INIT_TASK } else { 0 };
    for word in [rows.len() as u32, own as u32, flags, homes.len() as u32] {
        out.extend_from_slice(&word.to_le_bytes());
    }
    homes.iter().for_each(|home| out.extend_from_slice(&home.to_le_bytes()));
    rows.iter().for_each(|row| out.extend_from_slice(&row.key.to_le_bytes()));
    put_slices(&mut out, rows.iter().map(|row| row.bytes));
    let (hash, positions) = (xxh3_128(&out), out.len());
    rows.iter().for_each(|row| out.extend_from_slice(&row.position.to_le_bytes()));
    if !notes.is_empty() {
        put_slices(
            &mut out,
            rows.iter().map(|row| notes.get(&row.key).map_or(&[][..], |bytes| bytes)),
        );
    }
    out.extend_from_slice(&checksum(hash, &out[positions..]));
    (out, hash)
}

/// Writes where each slice ends, and then the slices.
fn put_slices<'a>(out: &mut Vec<u8>, slices: impl Iterator<Item = &'a [u8]> + Clone) {
    let mut end = 0;
    for slice in slices.clone() {
        end += slice.len() as u32;
        out.extend_from_slice(&end.to_le_bytes());
    }
    slices.for_each(|slice| out.extend_from_slice(slice));
}

fn slice_at<'a>(ends: &[[u8; 4]], slices: &'a [u8], index: u32) -> &'a [u8] {
    let end = |index: u32| u32::from_le_bytes(ends[index as usize]) as usize;
    &slices[index.checked_sub(1).map_or(0, end)..end(index)]
}

fn checksum(interface_hash: u128, unhashed: &[u8]) -> [u8; CHECKSUM_SIZE] {
    (tagged_hash(interface_hash as u64, unhashed) as u64).to_le_bytes()
}

/// The interface hash of a table, or `None` if the table is damaged.
pub(crate) fn verify(bytes: &[u8]) -> Option<u128> {
    let table = Table::new(bytes)?;
    let (rest, stored) = bytes.split_last_chunk()?;
    let (hashed, unhashed) =
        rest.split_at(rest.len() - size_of_val(table.positions) - table.notes.len());
    let hash = xxh3_128(hashed);
    (checksum(hash, unhashed) == *stored).then_some(hash)
}

/// A view of a table. Records are numbered in the order of their keys.
#[derive(Clone, Copy)]
pub(crate) struct Table<'a> {
    pub own_package: u32,
    pub has_init_task: bool,
    homes: &'a [[u8; 8]],
    keys: &'a [[u8; 8]],
    ends: &'a [[u8; 4]],
    records: &'a [u8],
    positions: &'a [[u8; 4]],
    notes: &'a [u8],
    log: Option<&'a Log>,
}

impl<'a> Table<'a> {
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (header, rest) = bytes.split_first_chunk::<HEADER_SIZE>()?;
        let [count, own_package, flags, homes] =
            [0, 1, 2, 3].map(|word| u32::from_le_bytes(header.as_chunks().0[word]));
        let count = count as usize;
        let (homes, rest) = rest.split_at_checked(8 * homes as usize)?;
        let (keys, rest) = rest.split_at_checked(8 * count)?;
        let (ends, rest) = rest.split_at_checked(4 * count)?;
        let (records, rest) =
            rest.split_at_checked(u32::from_le_bytes(*ends.last_chunk()?) as usize)?;
        let (positions, rest) = rest.split_at_checked(4 * count)?;
        let (notes, _) = rest.split_last_chunk::<CHECKSUM_SIZE>()?;
        Some(Self {
            own_package,
            has_init_task: flags & HAS_INIT_TASK != 0,
            homes: homes.as_chunks().0,
            keys: keys.as_chunks().0,
            ends: ends.as_chunks().0,
            records,
            positions: positions.as_chunks().0,
            notes,
            log: None,
        })
    }

    /// A view that notes what is read through it.
    pub fn logging(self, log: &'a Log) -> Self {
        Self { log: Some(log), ..self }
    }

    /// The key of the package whose table this is.
    pub fn package_key(&self) -> Key {
        self.key(self.own_package)
    }

    /// The records of the packages that its stubs lead to.
    pub fn homes(self) -> impl Iterator<Item = Row<'a>> {
        self.homes.iter().map(move |&home| self.row(self.dependency(Key::from_le_bytes(home))))
    }

    /// The number of every record.
    pub fn all(&self) -> std::ops::Range<u32> {
        self.log.inspect(|log| log.note_whole());
        0..self.keys.len() as u32
    }

    pub fn find(&self, key: Key) -> Option<u32> {
        let record = self.search(key);
        match (self.log, record) {
            (Some(log), Some(record)) => log.note_record(record),
            (Some(log), None) => log.note_absent(key),
            (None, _) => {}
        }
        record
    }

    fn search(&self, key: Key) -> Option<u32> {
        let index = self.keys.binary_search_by_key(&key, |&bytes| Key::from_le_bytes(bytes));
        index.ok().map(|index| index as u32)
    }

    /// The line of a declaration. It is no part of the interface, so this is not a read.
    pub fn line_of(&self, key: Key) -> Option<u32> {
        Some(u32::from_le_bytes(self.positions[self.search(key)? as usize]) >> 8)
    }

    /// The record that another one in this table refers to.
    pub fn dependency(&self, key: Key) -> u32 {
        self.find(key).expect("export data holds every record that it refers to")
    }

    pub fn key(&self, record: u32) -> Key {
        Key::from_le_bytes(self.keys[record as usize])
    }

    pub fn row(&self, record: u32) -> Row<'a> {
        self.log.inspect(|log| log.note_record(record));
        Row {
            key: self.key(record),
            position: u32::from_le_bytes(self.positions[record as usize]),
            bytes: slice_at(self.ends, self.records, record),
        }
    }

    pub fn has_notes(&self) -> bool {
        !self.notes.is_empty()
    }

    pub fn notes(&self, record: u32) -> Option<&'a [u8]> {
        let (ends, notes) = self.notes.split_at_checked(4 * self.keys.len())?;
        Some(slice_at(ends.as_chunks().0, notes, record)).filter(|notes| !notes.is_empty())
    }
}
