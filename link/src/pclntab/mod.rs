//! Builds the table that leads from a pc to a function, its name, its source position and its
//! stack maps.
//!
//! Layout has already placed the funcdata of the inputs. This adds the names, the pc tables, one
//! record per function, the inline trees and two indexes. The functions of each
//! [sector](crate::sectors) make a *fragment* of those, which refers to no other.

mod encode;
mod fragment;
mod pc_tables;

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tuco_obj::format::MAX_SYMBOL_SIZE;
use tuco_platform::layout::WORD;
use tuco_platform::wasm::PLACE_BITS;

use self::encode::{Encoder, INDEX_ENTRY_WORDS};
use self::fragment::{Fragment, Share};
use crate::error::{LinkError, Result};
use crate::group::{Group, Place};
use crate::layout::{Generated, Layout};
use crate::mark::Marks;
use crate::memo::Notes;
use crate::options::Options;
use crate::program::{Program, SymId};

const MAGIC: [u8; 4] = [0xf1, 0xff, 0xff, 0xff];
const BUCKET_SIZE: u32 = 4096;
const SUBBUCKET_SIZE: u32 = 256;

/// For the names, the pc tables, the index, the records and the inline trees.
type ByTable<T> = [T; 5];
/// Where a fragment lies in each one's group.
type Places = ByTable<Range<u32>>;
const GROUPS: ByTable<Group> =
    [Group::Names, Group::PcTables, Group::Functions, Group::Functions, Group::Funcdata];
const INDEX: usize = 2;

pub(crate) struct Pclntab {
    pc_quantum: u8,
    function_count: usize,
    file_count: usize,
    text_size: u32,
    /// Of each fragment, and where in their groups they go.
    shares: Vec<ByTable<Share>>,
    places: Vec<Places>,
    /// Where each table ends in its group.
    ends: ByTable<u64>,
    unit_files: Vec<u8>,
    file_names: Vec<u8>,
    buckets: Vec<u8>,
    /// How many of these bytes describe the functions of each object, unless the link had notes.
    pub sizes_by_object: Vec<u64>,
}

/// The slices that `moduledata` holds.
pub(crate) struct PclntabPlaces {
    /// Function names, each object's files, file names, pc tables, function records.
    pub tables: [(Place, usize); 5],
    pub function_index: (Place, usize),
}

/// A function and its offset in the code. `None` is an island of trampolines, which needs a record
/// too, or a signal that arrives there would be taken for one in the function before.
type Entry = (Option<SymId>, u32);

pub(crate) fn build(
    program: &Program<'_>,
    marks: &Marks,
    layout: &Layout,
    options: &Options,
    notes: Option<&Notes<'_>>,
) -> Result<Pclntab> {
    let mut functions = Vec::new();
    for &group in Group::Text.section().groups {
        let start = layout.offset_in_section(group) as u32;
        functions.extend(
            layout[group].pieces.iter().map(|piece| (Some(piece.id), start + piece.offset)),
        );
    }
    if !layout.trampolines.islands.is_empty() {
        functions.extend(layout.trampolines.islands.iter().map(|island| (None, island.offset)));
        functions.sort_by_key(|&(_, entry)| entry);
    }
    let text_size =
        (layout.offset_in_section(Group::TextFips) + layout[Group::TextFips].size) as u32;

    let encoder = Encoder::new(program, marks, layout);
    let sector = |id: SymId| layout.sectors.numbers[program.symbol(id).object.number];
    let is_same_sector =
        |a: &Entry, b: &Entry| a.0.zip(b.0).is_none_or(|(a, b)| sector(a) == sector(b));
    let runs: Vec<_> = functions.chunk_by(is_same_sector).collect();
    let fragments =
        runs.par_iter().with_max_len(1).map(|run| Fragment::start(&encoder, run, notes));
    let fragments = fragments.collect::<Result<Vec<_>>>()?;

    let mut sizes_by_object = vec![0; program.objects.len()];
    for encoded in fragments.iter().flat_map(|fragment| &fragment.encoded) {
        for (size, object) in encoded.sizes_by_object() {
            sizes_by_object[object as usize] += u64::from(size);
        }
    }
    let (unit_files, file_names, file_count) = file_tables(&encoder, &fragments, options)?;

    let (places, ends) = place(layout, &fragments)?;
    let shares = fragments.into_par_iter().zip(&places).with_max_len(1);
    let shares = shares.map(|(fragment, places)| fragment.finish(&encoder, places, notes));
    Ok(Pclntab {
        pc_quantum: program.port.arch.pc_quantum,
        function_count: functions.len(),
        file_count,
        text_size,
        shares: shares.collect::<Result<_>>()?,
        places,
        ends,
        unit_files: to_bytes(&unit_files),
        file_names,
        buckets: match program.port.format.numbers_functions() {
            true => numbered_buckets(functions.len()),
            false => buckets(&functions, text_size),
        },
        sizes_by_object,
    })
}

/// Where in its group each share of each fragment lies, and where each table ends.
fn place(layout: &Layout, fragments: &[Fragment<'_>]) -> Result<(Vec<Places>, ByTable<u64>)> {
    let slack = layout.sectors.slack;
    let mut places = vec![ByTable::default(); fragments.len()];
    let mut ends = ByTable::default();
    for (table, group) in GROUPS.into_iter().enumerate() {
        let mut end = match group {
            // An offset of 0 means no name.
            Group::Names => 1,
            // The records follow the index.
            Group::Functions if table != INDEX => ends[INDEX],
            _ => layout[group].size.next_multiple_of(4),
        };
        for (places, fragment) in places.iter_mut().zip(fragments) {
            let start = end;
            end += fragment.shape.sizes[table] as u64;
            end = if table == INDEX { end } else { slack.after_sector_data(end) };
            places[table] = start as u32..end as u32;
        }

        // One more entry ends the index.
        end += if table == INDEX { 4 * INDEX_ENTRY_WORDS as u64 } else { 0 };
        ends[table] = slack.after_table(end);
    }

    if ends.into_iter().any(|end| end > MAX_SYMBOL_SIZE) {
        return Err(LinkError::new(format_args!(
            "too much data in the table of functions (over {MAX_SYMBOL_SIZE} bytes)"
        )));
    }
    Ok((places, ends))
}

/// For each file of each object, the offset of its name; the names; and how many they are.
fn file_tables(
    encoder: &Encoder<'_, '_>,
    fragments: &[Fragment<'_>],
    options: &Options,
) -> Result<(Vec<u32>, Vec<u8>, usize)> {
    const UNUSED: u32 = u32::MAX;
    let Encoder { program, first_files, .. } = encoder;
    let mut unit_files = vec![UNUSED; first_files[program.objects.len()] as usize];
    let used = fragments.iter().flat_map(|fragment| &fragment.shape.files);
    used.for_each(|&file| unit_files[file as usize] = 0);

    let mut names = Vec::new();
    let mut offsets = FxHashMap::default();
    for (object, &first) in program.objects.iter().zip(first_files) {
        let fields = unit_files[first as usize..][..object.file.file_count()].iter_mut();
        for (file, field) in fields.enumerate().filter(|(_, field)| **field != UNUSED) {
            let name = object.file.file(file).map_err(|error| object.error(error))?;
            *field = *offsets.entry(name).or_insert_with(|| {
                let offset = names.len() as u32;
                names.extend_from_slice(&options.source_path(name));
                names.push(0);
                offset
            });
        }
    }
    Ok((unit_files, names, offsets.len()))
}

fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().into_flattened()
}

impl Pclntab {
    pub fn add_to(self, layout: &mut Layout) -> PclntabPlaces {
        for (group, end) in GROUPS.into_iter().zip(self.ends) {
            let align = if matches!(group, Group::Names | Group::PcTables) { 1 } else { 4 };
            let start = layout.reserve(group, align, 0);
            layout.reserve(group, 1, end - start);
        }
        for (shares, places) in self.shares.into_iter().zip(&self.places) {
            for ((share, place), group) in shares.into_iter().zip(places).zip(GROUPS) {
                match share {
                    Share::Kept(key) => layout.put_kept(group, place.start.into(), key),
                    Share::New(bytes, key) => {
                        let data = Generated { key, ..Generated::new("", bytes) };
                        layout.put(group, place.start.into(), data)
                    }
                }
            }
        }
        let last_entry = Generated::new("", to_bytes(&[self.text_size, 0]));
        layout.put(
            Group::Functions,
            (4 * INDEX_ENTRY_WORDS * self.function_count) as u64,
            last_entry,
        );

        let function_names = (Place::start(Group::Names), layout[Group::Names].size as usize);
        let mut append = |group, align, bytes: Vec<u8>| {
            let length = bytes.len() / align as usize;
            (layout.append(group, align, Generated::new("", bytes)), length)
        };
        let unit_files = append(Group::Names, 4, self.unit_files);
        let file_names = append(Group::Names, 1, self.file_names);
        layout.append(Group::FindFunc, 4, Generated::new("runtime.findfunctab", self.buckets));

        let whole = |group| (Place::start(group), layout[group].size as usize);
        let tables = [
            function_names,
            unit_files,
            file_names,
            whole(Group::PcTables),
            whole(Group::Functions),
        ];
        let mut header = Generated::new("", [MAGIC, [0, 0, self.pc_quantum, WORD as u8]].concat());
        [self.function_count as u64, self.file_count as u64, 0]
            .into_iter()
            .for_each(|word| header.word(word));
        for (place, _) in tables {
            header.section_offset(place);
            header.bytes.extend_from_slice(&[0; 4]);
        }
        layout.append(Group::PclnHeader, 8, header);
        PclntabPlaces {
            tables,
            function_index: (Place::start(Group::Functions), self.function_count + 1),
        }
    }
}

/// For each bucket of text: the function at its start, then for each subbucket how many functions
/// later that starts.
fn buckets(functions: &[Entry], text_size: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    let (mut current, mut bucket_first) = (0, 0);
    for pc in (0..text_size.next_multiple_of(BUCKET_SIZE)).step_by(SUBBUCKET_SIZE as usize) {
        while functions.get(current + 1).is_some_and(|&(_, entry)| entry <= pc) {
            current += 1;
        }
        if pc % BUCKET_SIZE == 0 {
            bucket_first = current;
            bytes.extend_from_slice(&(current as u32).to_le_bytes());
        }
        bytes.push((current - bucket_first) as u8);
    }
    bytes
}

/// The same where functions are numbered. The runtime then reads only the first of each one's
/// buckets, and the rest stay zeros, which take no room in the file.
fn numbered_buckets(count: usize) -> Vec<u8> {
    let bucket_bytes = 4 + BUCKET_SIZE / SUBBUCKET_SIZE;
    let stride = ((1 << PLACE_BITS) / BUCKET_SIZE * bucket_bytes) as usize;
    let mut bytes = vec![0; count * stride];
    for (index, buckets) in (0u32..).zip(bytes.chunks_mut(stride)) {
        buckets[..4].copy_from_slice(&index.to_le_bytes());
    }
    bytes
}
