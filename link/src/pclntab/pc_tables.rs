//! Joins the pc tables of a run of functions, with equal tables stored once.
//!
//! They lie in the order in which the functions use them. So the result depends on their bytes
//! alone, and not on which of them an object had merged before its lines were [shifted](crate::moves).

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use tuco_obj::format::MAX_SYMBOL_SIZE;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{LinkError, Result};
use crate::program::{Program, SymId};

const RECENT: usize = 2048;

#[derive(Clone, Copy)]
struct Table<'p> {
    bytes: &'p [u8],
    hash: u32,
    /// The number of the object that used it first.
    object: u32,
}

/// The different tables of a batch of functions.
#[derive(Default)]
pub(crate) struct Batch<'p> {
    tables: Vec<Table<'p>>,
}

/// Fills a [`Batch`], and is dropped before the batches are joined.
pub(crate) struct Gatherer<'p> {
    batch: Batch<'p>,
    /// Positions in the batch.
    known: HashTable<u32>,
    /// Symbols that were added lately and their numbers, by the low bits of their ids.
    recent: Vec<Option<(SymId, u32)>>,
}

impl<'p> Gatherer<'p> {
    pub fn with_capacity(count: usize) -> Self {
        let batch = Batch { tables: Vec::with_capacity(count) };
        Self { batch, known: HashTable::with_capacity(count), recent: vec![None; RECENT] }
    }

    /// Like [`add`](Self::add). Most tables serve several functions, and are read only once.
    #[inline]
    pub fn add_symbol(&mut self, program: &'p Program<'_>, id: SymId, object: usize) -> u32 {
        let slot = id.index() % RECENT;
        if let Some((_, number)) = self.recent[slot].filter(|&(recent, _)| recent == id) {
            return number;
        }
        let number = self.add(program.symbol(id).data(), object);
        self.recent[slot] = Some((id, number));
        number
    }

    /// Returns the table's number in the batch, which is 0 if it is empty.
    #[inline]
    pub fn add(&mut self, bytes: &'p [u8], object: usize) -> u32 {
        if bytes.is_empty() {
            return 0;
        }

        let hash = xxh3_64(bytes) as u32;
        let tables = &mut self.batch.tables;
        let entry = self.known.entry(
            widen(hash),
            |&at| tables[at as usize].bytes == bytes,
            |&at| widen(tables[at as usize].hash),
        );
        let entry = entry.or_insert_with(|| {
            tables.push(Table { bytes, hash, object: object as u32 });
            tables.len() as u32 - 1
        });
        entry.get() + 1
    }

    pub fn finish(self) -> Batch<'p> {
        self.batch
    }
}

pub(crate) struct Joined {
    pub bytes: Vec<u8>,
    /// For each batch, the offset for each of its numbers.
    pub offsets: Vec<Vec<u32>>,
    /// So many bytes were first used by the object with this number.
    pub sizes: Vec<(u32, u32)>,
}

pub(crate) fn join<'b, 'p: 'b>(
    batches: impl Iterator<Item = &'b Batch<'p>> + Clone,
) -> Result<Joined> {
    let all = || batches.clone().flat_map(|batch| &batch.tables);
    let most_bytes: usize = all().map(|table| table.bytes.len()).sum();
    if most_bytes as u64 > MAX_SYMBOL_SIZE {
        return Err(LinkError::new(format_args!(
            "too much data in the pc tables (over {MAX_SYMBOL_SIZE} bytes)"
        )));
    }

    let mut bytes = Vec::with_capacity(1 + most_bytes);
    // The runtime reads an offset of zero as "none".
    bytes.push(0);
    let mut known = HashTable::<(u32, u32)>::with_capacity(all().count());
    let mut sizes: Vec<(u32, u32)> = Vec::new();
    let mut place = |table: &Table<'_>| {
        // A table marks its own end, so whatever starts with it serves as well.
        let is_same = |&(offset, hash): &(u32, u32)| {
            hash == table.hash && bytes[offset as usize..].starts_with(table.bytes)
        };
        match known.entry(widen(table.hash), is_same, |&(_, hash)| widen(hash)) {
            Entry::Occupied(entry) => entry.get().0,
            Entry::Vacant(entry) => {
                let offset = bytes.len() as u32;
                entry.insert((offset, table.hash));
                bytes.extend_from_slice(table.bytes);
                match sizes.last_mut() {
                    Some((size, object)) if *object == table.object => {
                        *size += table.bytes.len() as u32
                    }
                    _ => sizes.push((table.bytes.len() as u32, table.object)),
                }
                offset
            }
        }
    };
    let offsets = batches
        .clone()
        .map(|batch| [0].into_iter().chain(batch.tables.iter().map(&mut place)).collect())
        .collect();
    Ok(Joined { bytes, offsets, sizes })
}

/// The hash table reads both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
