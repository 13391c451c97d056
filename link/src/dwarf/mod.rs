//! Builds the DWARF 5 sections from the fixed layout.
//!
//! Lines, frames, functions and inlined calls come from the tables that the runtime needs anyway,
//! so they serve any object. Variables and types come from the records that our compiler adds, and
//! `gc/` keeps what gc's compiler says. The code of each object becomes a unit of its own, in
//! parallel. One more unit holds the types, and then the references between all are filled in.
//! If the host keeps a memo, a unit that would come out as in an earlier link is taken from there.

mod compress;
mod entries;
mod fields;
mod frames;
mod function;
mod gc;
mod gdb_script;
mod lines;
mod part;
mod records;
mod shared;
mod unit;

use std::borrow::Cow;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tuco_debuginfo::{Record, TypeKey};

use self::compress::Share;
use self::entries::Entries;
use self::fields::Fields;
use self::part::{FRAMES, INFO, LINES, LOCATIONS, Maker, Part, RANGES, Starts, Subject};
use self::records::Records;
use self::shared::Shared;
use self::unit::Code;
use crate::error::{LinkError, Result};
use crate::group::Group;
use crate::host::Host;
use crate::layout::Image;
use crate::mark::Marks;
use crate::memo::{self, Memo};
use crate::mode::Product;
use crate::options::Options;
use crate::program::Program;

const ENCODING: gimli::Encoding =
    gimli::Encoding { format: gimli::Format::Dwarf32, version: 5, address_size: 8 };
/// The size of the header that opens each of `.debug_rnglists` and `.debug_loclists`.
const LIST_HEADER_SIZE: usize = 12;
/// Saving the memo copies every result. That pays once this part of the whole had to be made.
const WORTH_SAVING: u64 = 16;

/// A section that is not loaded.
pub(crate) struct Section<'m> {
    pub name: &'static str,
    /// Its bytes, some of which may lie in the memo.
    pub pieces: Vec<Cow<'m, [u8]>>,
    pub is_compressed: bool,
    /// Complete only in an object.
    pub fields: Fields,
}

impl Section<'_> {
    /// Its name without the dot, for a format that marks a compressed section as GNU once did.
    pub fn gnu_name(&self) -> String {
        self.name.replacen('.', if self.is_compressed { "z" } else { "" }, 1)
    }
}

/// What such a section starts with.
pub(crate) fn gnu_compression_header(uncompressed_size: u64) -> Vec<u8> {
    [&b"ZLIB"[..], &uncompressed_size.to_be_bytes()].concat()
}

/// What the sections describe.
#[derive(Clone, Copy)]
pub(crate) struct Linked<'p, 'a> {
    pub program: &'p Program<'a>,
    pub marks: &'p Marks,
    pub image: &'p Image,
    pub options: &'p Options,
    pub host: &'p dyn Host,
}

impl Linked<'_, '_> {
    fn is_object(self) -> bool {
        self.program.mode.product == Product::Object
    }

    /// An external linker has to change the sections, so it is the one to compress them.
    fn compresses(self) -> bool {
        self.options.compress_dwarf && !self.is_object()
    }

    fn share(self, bytes: Vec<u8>, fields: impl FnOnce() -> Fields) -> Share<'static> {
        if self.compresses() {
            return Share::compressed(&bytes);
        }
        Share::plain(bytes, if self.is_object() { fields() } else { Fields::default() })
    }
}

/// The unit of types, which comes first in `.debug_info`.
struct Types<'m> {
    /// `None` if it is not to be kept.
    key: Option<u64>,
    /// The unit, if this link has had to make it and has yet to put it in `share`.
    entries: Option<Entries>,
    is_new: bool,
    share: Share<'m>,
    /// Those of the types that other units refer to, in the order of their first references.
    offsets: Vec<u32>,
}

/// `compression_header` makes what the format puts before a compressed section of so many bytes.
pub(crate) fn build<'p>(
    linked: Linked<'p, '_>,
    compression_header: fn(u64) -> Vec<u8>,
) -> Result<Vec<Section<'p>>> {
    if linked.options.omit_dwarf {
        return Ok(Vec::new());
    }

    let records = linked.program.objects.par_iter().map(|object| Records::read(linked, object));
    let records = records.collect::<Result<Vec<_>>>()?;
    let memo = linked.host.memo().filter(|_| linked.compresses()).map(Memo::open);
    let maker = Maker { linked, records: &records, memo: memo.as_ref() };

    let subjects = subjects(linked, &records).into_par_iter().with_max_len(1);
    let mut parts = subjects.map(|subject| maker.start(subject)).collect::<Result<Vec<_>>>()?;

    let mut seen = FxHashSet::default();
    let wanted = parts.iter().flat_map(|part| &part.outcome.types).copied();
    let wanted: Vec<_> = wanted.filter(|&key| seen.insert(key)).collect();
    let mut types = types(maker, &wanted, &parts)?;
    let type_offsets: FxHashMap<_, _> = wanted.into_iter().zip(types.offsets.clone()).collect();

    let starts = starts(types.share.size, &parts)?;
    let finish_types = || {
        if let Some(mut entries) = types.entries.take() {
            types.share = linked.share(std::mem::take(&mut entries.bytes), || entries.fields());
        }
    };
    let finish_parts = || {
        let parts = parts.par_iter_mut().zip(starts).with_max_len(1);
        parts.try_for_each(|(part, starts)| maker.finish(part, starts, &type_offsets))
    };
    rayon::join(finish_parts, finish_types).0?;

    let (sections, ()) = rayon::join(
        || sections(linked, &types, &parts, compression_header),
        || save(linked, &types, &parts),
    );
    Ok(sections?.into_iter().chain(gdb_script::section(linked, &records)).collect())
}

/// Each stretch of an object's code, each object that has only data, and the variables.
fn subjects<'p, 'a>(
    linked: Linked<'p, 'a>,
    records: &[Option<Records<'a>>],
) -> Vec<Subject<'p, 'a>> {
    let Linked { program, image, .. } = linked;
    let mut has_unit = vec![false; program.objects.len()];
    let mut subjects = Vec::new();
    for &group in Group::Text.section().groups {
        let owner = |piece: &crate::layout::Piece| program.symbol(piece.id).object;
        for pieces in image[group].pieces.chunk_by(|a, b| owner(a).number == owner(b).number) {
            let object = owner(&pieces[0]);
            let code = Code { group_start: image.start(group), pieces };
            let is_first = !std::mem::replace(&mut has_unit[object.number], true);
            subjects.push(Subject::Code(object, code, is_first));
        }
    }

    // The constants of a package that has parts are in its first object, which may have no code.
    let with_code = program.objects.iter().filter(|object| has_unit[object.number]);
    let with_code: FxHashSet<_> = with_code.map(|object| object.package).collect();
    let has_data = |object: usize| {
        records[object].as_ref().is_some_and(|records| {
            let has_constants = !records.package.constants.is_empty();
            !records.globals.is_empty()
                || has_constants && with_code.contains(program.objects[object].package)
        })
    };
    let without_code = (0..records.len()).filter(|&object| !has_unit[object] && has_data(object));
    let no_code = Code { group_start: 0, pieces: &[] };
    subjects.extend(without_code.map(|at| Subject::Code(&program.objects[at], no_code, true)));
    subjects.push(Subject::Globals);
    subjects
}

fn types<'p, 'a>(
    Maker { linked, records, memo }: Maker<'_, 'p, 'a>,
    wanted: &[TypeKey],
    parts: &[Part<'p, 'a>],
) -> Result<Types<'p>> {
    let is_all_ours = linked.program.objects.iter().all(|object| object.hash.is_some());
    let key = (memo.is_some() && is_all_ours)
        .then(|| shared::key(shared::hash_descriptors(linked), records, wanted));
    if let Some((share, offsets)) = key.zip(memo).and_then(|(key, memo)| memo.get(key)) {
        return Ok(Types { key, entries: None, is_new: false, share, offsets });
    }

    let of_data = records.iter().flatten().map(|records| &records.wanted_types);
    let gc_types = parts.iter().map(|part| &part.gc_types).chain(of_data).flatten().copied();
    let (shared, recorded) = rayon::join(|| Shared::new(linked), || shared::recorded(records));
    let shared = shared.with_types(linked, recorded, gc_types)?;
    let (entries, offsets) = shared.define_all(wanted)?;
    let mut share = Share::default();
    share.size = entries.offset().into();
    Ok(Types { key, entries: Some(entries), is_new: true, share, offsets })
}

fn starts(types_size: u64, parts: &[Part<'_, '_>]) -> Result<Vec<Starts>> {
    let mut ends = [types_size, 0, LIST_HEADER_SIZE as u64, LIST_HEADER_SIZE as u64];
    let mut starts = Vec::with_capacity(parts.len());
    for part in parts {
        starts.push(ends.map(|end| end as u32));
        for (section, end) in ends.iter_mut().enumerate() {
            *end += part.shares(section).map(|share| share.size).sum::<u64>();
        }
    }

    if ends.into_iter().any(|size| size > i32::MAX as u64) {
        return Err(LinkError::new(
            "too much debugging information (over 2 GiB in a section); link with -w",
        ));
    }
    Ok(starts)
}

fn sections<'p>(
    linked: Linked<'_, '_>,
    types: &Types<'p>,
    parts: &[Part<'p, '_>],
    compression_header: fn(u64) -> Vec<u8>,
) -> Result<Vec<Section<'p>>> {
    let shares = |section: usize| parts.iter().flat_map(move |part| part.shares(section));
    let join = |name, first: Option<&Share<'p>>, section: Option<usize>| {
        let mut all = Vec::from_iter(first);
        section.into_iter().flat_map(shares).for_each(|share| all.push(share));
        let is_compressed = linked.compresses();
        let (pieces, fields) = match is_compressed {
            true => (compress::join_compressed(&all, compression_header), Fields::default()),
            false => compress::join_plain(&all),
        };
        Section { name, pieces, is_compressed, fields }
    };
    let header = |bytes| linked.share(bytes, Fields::default);
    let lists = |name, section| {
        let size: u64 = shares(section).map(|share| share.size).sum();
        join(name, Some(&header(list_header(size as usize))), Some(section))
    };

    Ok(vec![
        join(".debug_info", Some(&types.share), Some(INFO)),
        join(".debug_frame", Some(&header(frames::common_entry(linked)?)), Some(FRAMES)),
        join(".debug_abbrev", Some(&header(entries::abbreviations())), None),
        join(".debug_line", None, Some(LINES)),
        lists(".debug_rnglists", RANGES),
        lists(".debug_loclists", LOCATIONS),
    ])
}

fn save(linked: Linked<'_, '_>, types: &Types<'_>, parts: &[Part<'_, '_>]) {
    let Some(types_key) = types.key else { return };
    let kept = || parts.iter().filter_map(|part| Some((part.key?, part)));
    let sizes = kept().map(|(_, part)| (part.is_new, part.outcome.size()));
    let sizes: Vec<_> = sizes.chain([(types.is_new, types.share.size)]).collect();
    let new_size: u64 = sizes.iter().filter(|(is_new, _)| *is_new).map(|(_, size)| size).sum();
    if new_size * WORTH_SAVING < sizes.iter().map(|(_, size)| size).sum() {
        return;
    }

    let mut results: Vec<_> = kept().map(|(key, part)| (key, part.outcome.to_bytes())).collect();
    let mut of_types = types.share.to_bytes();
    types.offsets.write(&mut of_types);
    results.push((types_key, of_types));
    linked.host.keep_memo(&memo::to_bytes(&results));
}

/// Units refer to lists by offset, so one header without an index covers them all.
fn list_header(size: usize) -> Vec<u8> {
    let length = (LIST_HEADER_SIZE - 4 + size) as u32;
    [
        &length.to_le_bytes()[..],
        &ENCODING.version.to_le_bytes(),
        &[ENCODING.address_size, 0],
        &[0; 4],
    ]
    .concat()
}

/// A writer refuses only what its format cannot hold.
fn unwritable(error: gimli::write::Error) -> LinkError {
    LinkError::new(format_args!("cannot write DWARF: {error}"))
}
