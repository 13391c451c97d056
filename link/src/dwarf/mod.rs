//! Builds the DWARF 5 sections from the fixed layout.
//!
//! Lines, frames, functions and inlined calls come from the tables that the runtime needs anyway,
//! so they serve any object. Variables and types come from the records that our compiler adds, and
//! `gc/` keeps what gc's compiler says. The code of each object becomes a unit of its own, in
//! parallel. One more unit holds the types, and then the references between all are filled in.

mod compress;
mod entries;
mod fields;
mod frames;
mod function;
mod gc;
mod gdb_script;
mod lines;
mod records;
mod shared;
mod unit;

use gimli::SectionId;
use rayon::prelude::*;

use self::entries::{Entries, Target};
use self::fields::Fields;
use self::records::Records;
use self::shared::Shared;
use self::unit::{Code, Unit};
use crate::error::{LinkError, Result};
use crate::group::Group;
use crate::layout::Image;
use crate::mark::Marks;
use crate::mode::Product;
use crate::options::Options;
use crate::program::Program;

const ENCODING: gimli::Encoding =
    gimli::Encoding { format: gimli::Format::Dwarf32, version: 5, address_size: 8 };
/// The size of the header that opens each of `.debug_rnglists` and `.debug_loclists`.
const LIST_HEADER_SIZE: usize = 12;

/// A section that is not loaded.
pub(crate) struct Section {
    pub name: &'static str,
    /// They lie one after another.
    pub pieces: Vec<Vec<u8>>,
    pub is_compressed: bool,
    /// Complete only in an object, whose sections are one piece each.
    pub fields: Fields,
}

/// What the sections describe.
#[derive(Clone, Copy)]
pub(crate) struct Linked<'p, 'a> {
    pub program: &'p Program<'a>,
    pub marks: &'p Marks,
    pub image: &'p Image,
    pub options: &'p Options,
}

/// `compression_header` makes what the format puts before a compressed section of so many bytes.
pub(crate) fn build(
    linked: Linked<'_, '_>,
    compression_header: fn(u64) -> Vec<u8>,
) -> Result<Vec<Section>> {
    if linked.options.omit_dwarf {
        return Ok(Vec::new());
    }

    // An external linker has to change the sections, so it is the one to compress them.
    let is_object = linked.program.mode.product == Product::Object;
    let finish = |name, parts: &[&[u8]]| {
        let is_compressed = linked.options.compress_dwarf && !is_object;
        let pieces = if is_compressed {
            compress::section(parts, compression_header)
        } else {
            vec![parts.concat()]
        };
        Section { name, pieces, is_compressed, fields: Fields::default() }
    };
    let records = linked.program.objects.par_iter().map(|object| Records::read(linked, object));
    let records = records.collect::<Result<Vec<_>>>()?;
    let (units, (frames, shared)) = rayon::join(
        || units(linked, &records),
        || {
            (
                frames::section(linked)
                    .map(|(bytes, fields)| Section { fields, ..finish(".debug_frame", &[&bytes]) }),
                Shared::new(linked, &records),
            )
        },
    );
    let (mut units, wanted_types): (Vec<_>, Vec<_>) = units?.into_iter().unzip();
    let wanted_types =
        wanted_types.iter().chain(records.iter().flatten().map(|records| &records.wanted_types));
    let mut entries: Vec<_> =
        units.iter_mut().map(|unit| std::mem::take(&mut unit.entries)).collect();
    let lines: Vec<_> = units.iter().map(|unit| &unit.lines[..]).collect();
    let lists = |name, list: fn(&Unit) -> &[u8]| {
        let header = list_header(units.iter().map(|unit| list(unit).len()).sum());
        finish(name, &[&header[..]].into_iter().chain(units.iter().map(list)).collect::<Vec<_>>())
    };
    let (info, others) = rayon::join(
        || {
            let shared = join(
                shared.with_gc_types(linked, wanted_types.flatten().copied())?,
                &mut entries,
                &units,
            )?;
            let all: Vec<_> = [&shared].into_iter().chain(&entries).collect();
            let parts: Vec<_> = all.iter().map(|unit| &unit.bytes[..]).collect();
            let fields = if is_object { info_fields(&all) } else { Fields::default() };
            Ok(Section { fields, ..finish(".debug_info", &parts) })
        },
        || {
            let abbreviations = finish(".debug_abbrev", &[&entries::abbreviations()]);
            let (ranges, locations) = (
                lists(".debug_rnglists", |unit| &unit.ranges),
                lists(".debug_loclists", |unit| &unit.locations),
            );
            let fields = if is_object { line_fields(&units) } else { Fields::default() };
            [abbreviations, Section { fields, ..finish(".debug_line", &lines) }, ranges, locations]
        },
    );
    Ok([info?, frames?]
        .into_iter()
        .chain(others)
        .chain(gdb_script::section(linked, &records))
        .collect())
}

/// A unit for each stretch of an object's code, and for each object that has only data to describe.
fn units<'a>(
    linked: Linked<'_, 'a>,
    records: &[Option<Records<'a>>],
) -> Result<Vec<(Unit, gc::TypeNames<'a>)>> {
    let Linked { program, image, .. } = linked;
    let mut has_unit = vec![false; program.objects.len()];
    let mut jobs = Vec::new();
    for &group in Group::Text.section().groups {
        let owner = |piece: &crate::layout::Piece| program.symbol(piece.id).object.number;
        for pieces in image[group].pieces.chunk_by(|a, b| owner(a) == owner(b)) {
            let (object, code) =
                (owner(&pieces[0]), Code { group_start: image.start(group), pieces });
            jobs.push((object, code, !std::mem::replace(&mut has_unit[object], true)));
        }
    }
    let has_data =
        |object: usize| records[object].as_ref().is_some_and(|records| !records.globals.is_empty());
    let without_code = (0..records.len()).filter(|&object| !has_unit[object] && has_data(object));
    jobs.extend(without_code.map(|object| (object, Code { group_start: 0, pieces: &[] }, true)));
    let build = |(object, code, with_data): (usize, _, _)| {
        Unit::build(linked, &program.objects[object], records[object].as_ref(), code, with_data)
    };
    jobs.into_par_iter().with_max_len(1).map(build).collect()
}

/// Makes the shared unit, which comes first, and fills in every reference.
fn join(shared: Shared<'_>, entries: &mut [Entries], units: &[Unit]) -> Result<Entries> {
    let (mut shared, offsets) = shared.define_all(entries)?;
    let mut ends = [shared.bytes.len(), 0, LIST_HEADER_SIZE, LIST_HEADER_SIZE];
    let starts = units.iter().zip(&*entries).map(|(unit, entries)| {
        let sizes = [&entries.bytes, &unit.lines, &unit.ranges, &unit.locations].map(Vec::len);
        std::array::from_fn(|at| {
            ends[at] += sizes[at];
            (ends[at] - sizes[at]) as u32
        })
    });
    let starts: Vec<[u32; 4]> = starts.chain([[0; 4]]).collect();
    if ends.into_iter().any(|size| size > i32::MAX as usize) {
        return Err(LinkError::new(
            "too much debugging information (over 2 GiB in a section); link with -w",
        ));
    }
    entries.par_iter_mut().chain([&mut shared]).zip(starts).for_each(
        |(unit, [info, lines, ranges, locations])| {
            unit.resolve(|target| match target {
                Target::Entry(offset) => info + offset,
                Target::Lines => lines,
                Target::Ranges(offset) => ranges + offset,
                Target::Locations(offset) => locations + offset,
                Target::Type(key) => offsets[&key],
            });
        },
    );
    Ok(shared)
}

fn info_fields(units: &[&Entries]) -> Fields {
    let mut fields = Fields::default();
    let mut start = 0;
    for unit in units {
        fields.offsets.push((start + entries::ABBREVIATIONS_AT, SectionId::DebugAbbrev));
        fields.offsets.extend(unit.references.iter().map(|(at, to)| (start + at, to.section())));
        fields.addresses.extend(unit.addresses.iter().map(|at| start + at));
        start += unit.offset();
    }
    fields
}

fn line_fields(units: &[Unit]) -> Fields {
    let mut fields = Fields::default();
    let mut start = 0;
    for unit in units {
        fields.addresses.extend(unit.line_addresses.iter().map(|at| start + at));
        start += unit.lines.len() as u32;
    }
    fields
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
