//! What a compilation has read of its imports.
//!
//! The importer sees a table only through a view that has a [`Log`], so nothing is read unnoticed.
//! If other tables give the same answers to the same questions, the compiler would do the same
//! with them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tuco_obj::varint;
use xxhash_rust::xxh3::Xxh3Default;

use crate::ExportData;
use crate::table::{Key, Table};

/// What has been asked of one table.
pub(crate) struct Log {
    records: Box<[AtomicBool]>,
    absent: Mutex<Vec<Key>>,
    is_whole: AtomicBool,
}

impl Log {
    pub fn new(record_count: usize) -> Self {
        Self {
            records: (0..record_count).map(|_| AtomicBool::new(false)).collect(),
            absent: Mutex::default(),
            is_whole: AtomicBool::new(false),
        }
    }

    #[inline]
    pub fn note_record(&self, record: u32) {
        // A store each time would take the cache line from the other threads.
        let is_read = &self.records[record as usize];
        if !is_read.load(Relaxed) {
            is_read.store(true, Relaxed);
        }
    }

    pub fn note_absent(&self, key: Key) {
        self.absent.lock().push(key);
    }

    pub fn is_empty(&self) -> bool {
        !self.is_whole.load(Relaxed)
            && self.absent.lock().is_empty()
            && !self.records.iter().any(|is_read| is_read.load(Relaxed))
    }

    /// Any change to the table matters, a new record too.
    pub fn note_whole(&self) {
        self.is_whole.store(true, Relaxed);
    }
}

/// The questions that a compilation asked, in a form to be stored.
///
/// For each import: the key of its package, a byte that says whether all was read, a count, and the
/// keys that were looked for.
#[derive(Default)]
pub struct Reads(pub Vec<u8>);

struct Questions<'a> {
    package: Key,
    is_whole: bool,
    keys: &'a [[u8; 8]],
}

impl Reads {
    pub(crate) fn add(&mut self, table: Table<'_>, log: &Log) {
        let read = (0..).zip(&log.records).filter(|(_, is_read)| is_read.load(Relaxed));
        let mut keys: Vec<_> = read.map(|(record, _)| table.key(record)).collect();
        keys.extend_from_slice(&log.absent.lock());

        self.push(table.package_key(), log.is_whole.load(Relaxed), keys);
    }

    fn push(&mut self, package: Key, is_whole: bool, keys: Vec<Key>) {
        self.0.extend(package.to_le_bytes());
        self.0.push(is_whole.into());
        varint::push(&mut self.0, keys.len() as u64);
        self.0.extend(keys.into_iter().flat_map(Key::to_le_bytes));
    }

    /// The questions of both. `None` if either is malformed.
    pub fn union(&self, other: &Self) -> Option<Self> {
        let mut all = BTreeMap::<Key, (bool, BTreeSet<Key>)>::new();
        for questions in self.parse()?.into_iter().chain(other.parse()?) {
            let (is_whole, keys) = all.entry(questions.package).or_default();
            *is_whole |= questions.is_whole;
            keys.extend(questions.keys.iter().copied().map(Key::from_le_bytes));
        }

        let mut union = Self::default();
        for (package, (is_whole, keys)) in all {
            union.push(package, is_whole, keys.into_iter().collect());
        }
        Some(union)
    }

    /// A hash of the questions, and of what `imports` say to them. `None` if they are malformed, or
    /// are for a package that is not there.
    pub fn answers<'a>(&self, imports: impl IntoIterator<Item = &'a ExportData>) -> Option<u128> {
        let imports: FxHashMap<_, _> =
            imports.into_iter().map(|import| (import.table().package_key(), import)).collect();
        let mut hasher = Xxh3Default::new();
        hasher.update(&self.0);

        for questions in self.parse()? {
            let import = imports.get(&questions.package)?;
            if questions.is_whole {
                hasher.update(&import.interface_hash().to_le_bytes());
                continue;
            }

            // A table gives this away without being asked.
            let table = import.table();
            hasher.update(&[table.has_init_task.into()]);
            for &key in questions.keys {
                // No record is empty.
                let record = table.find(Key::from_le_bytes(key));
                let bytes = record.map_or(&[][..], |record| table.row(record).bytes);
                hasher.update(&bytes.len().to_le_bytes());
                hasher.update(bytes);
            }
        }
        Some(hasher.digest128())
    }

    fn parse(&self) -> Option<Vec<Questions<'_>>> {
        let mut all = Vec::new();
        let mut rest = &self.0[..];
        while !rest.is_empty() {
            let package = Key::from_le_bytes(rest.split_off(..8)?.try_into().ok()?);
            let is_whole = *rest.split_off_first()? != 0;
            let size = (varint::take(&mut rest)? as usize).checked_mul(8)?;
            all.push(Questions { package, is_whole, keys: rest.split_off(..size)?.as_chunks().0 });
        }
        Some(all)
    }
}
