//! The tables that the system's loader reads: libraries, symbols with their versions, and the
//! pointers to fill in.
//!
//! Everything is bound before the program starts, so all of that memory can then be protected.

use std::collections::BTreeMap;
use std::path::Path;

use object::elf::{self, Rela64, Sym64, Vernaux, Verneed};
use object::{I64, LittleEndian as LE, U16, U32, U64, bytes_of, bytes_of_slice};

use super::headers::Sections;
use super::symbols::{self, Description};
use super::{Elf, TABLE_ALIGN};
use crate::dwarf::Linked;
use crate::error::Result;
use crate::fixup::{self, Count, Fixup, FixupKind, Target};
use crate::format::Part;
use crate::group::{Group, Place, Segment};
use crate::layout::{Encoding, Generated, Image, Layout};
use crate::linkage::{self, Linkage};
use crate::options::Options;
use crate::program::Program;

const SYMBOL_SIZE: u64 = size_of::<Sym64<LE>>() as u64;
const FIXUP_SIZE: u64 = size_of::<Rela64<LE>>() as u64;
/// Those below mean "local" and "any".
const FIRST_VERSION: u16 = 2;

/// Adds the tables, or room for those that depend on addresses. Nothing may be added after them.
pub(super) fn add_tables(
    format: &Elf,
    program: &Program<'_>,
    layout: &mut Layout,
    options: &Options,
) -> Result<()> {
    let counts = Group::ALL.iter().map(|&group| Ok((group, fixup::count(program, layout, group)?)));
    let counts = counts.collect::<Result<Vec<_>>>()?;
    layout.linkage.has_changing_constants = counts
        .iter()
        .any(|(group, count)| group.section().segment == Segment::ReadOnly && count.total() > 0);
    let fixups: Count = counts.into_iter().map(|(_, count)| count).sum();

    // The symbols' names come first and in order, which is how `symbol_table` finds them.
    let mut names = Names(vec![0]);
    symbol_names(&layout.linkage).for_each(|name| _ = names.add(name));
    let symbol_count = 1 + symbol_names(&layout.linkage).count() as u64;

    let mut index = Index::default();
    for library in libraries(program, &layout.linkage) {
        index.number(elf::DT_NEEDED, names.add(library.as_bytes()).into());
    }
    if let Some(path) = &options.library_path {
        index.number(elf::DT_RUNPATH, names.add(path.as_bytes()).into());
    }
    add_versions(layout, &mut names, &mut index);

    let hash = Generated::new("", hash_table(&layout.linkage));
    index.address(elf::DT_HASH, layout.append(Group::SymbolHash, TABLE_ALIGN, hash));
    layout.reserve(Group::LoaderSymbols, TABLE_ALIGN, symbol_count * SYMBOL_SIZE);
    index.address(elf::DT_SYMTAB, Place::start(Group::LoaderSymbols));
    index.number(elf::DT_SYMENT, SYMBOL_SIZE);
    index.number(elf::DT_STRSZ, names.0.len() as u64);
    index
        .address(elf::DT_STRTAB, layout.append(Group::LoaderNames, 1, Generated::new("", names.0)));

    if fixups.total() > 0 {
        let size = fixups.total() as u64 * FIXUP_SIZE;
        layout.reserve(Group::LoaderFixups, TABLE_ALIGN, size);
        index.address(elf::DT_RELA, Place::start(Group::LoaderFixups));
        index.number(elf::DT_RELASZ, size);
        index.number(elf::DT_RELAENT, FIXUP_SIZE);
        index.number(elf::DT_RELACOUNT, fixups.rebased as u64);
    }

    let pie = if program.mode.build.is_movable() { elf::DF_1_PIE } else { 0 };
    index.number(elf::DT_FLAGS, elf::DF_BIND_NOW.into());
    index.number(elf::DT_FLAGS_1, (elf::DF_1_NOW | pie).into());
    // Here the loader tells debuggers what it has loaded.
    index.number(elf::DT_DEBUG, 0);
    index.number(elf::DT_NULL, 0);
    layout.append(Group::LoaderIndex, TABLE_ALIGN, index.0);

    let loader = [loader_path(format, program, options).as_bytes(), &[0]].concat();
    layout.append(Group::LoaderPath, 1, Generated::new("", loader));
    linkage::add_thread_storage(layout);
    Ok(())
}

fn loader_path<'p>(format: &Elf, program: &'p Program<'_>, options: &'p Options) -> &'p str {
    let installed = || format.loaders.iter().copied().find(|path| Path::new(path).exists());
    let chosen = options.loader.as_deref().or(program.cgo.loader.as_deref());
    chosen.or_else(installed).unwrap_or(format.loaders[0])
}

fn symbol_names(linkage: &Linkage) -> impl Iterator<Item = &[u8]> {
    let imports = linkage.imports.iter().map(|import| import.symbol.name.as_bytes());
    imports.chain(linkage.exports.iter().map(|export| &export.name[..]))
}

/// Each once, in the order in which the loader is to search them.
fn libraries<'p>(program: &'p Program<'_>, linkage: &'p Linkage) -> Vec<&'p str> {
    let of_imports = linkage.imports.iter().map(|import| &import.symbol.library);
    let mut libraries = Vec::new();
    for library in program.cgo.libraries.iter().chain(of_imports).map(String::as_str) {
        if !library.is_empty() && !libraries.contains(&library) {
            libraries.push(library);
        }
    }
    libraries
}

struct Names(Vec<u8>);

impl Names {
    fn add(&mut self, name: &[u8]) -> u32 {
        let offset = self.0.len() as u32;
        self.0.extend_from_slice(name);
        self.0.push(0);
        offset
    }
}

/// The contents of `.dynamic`.
#[derive(Default)]
struct Index(Generated);

impl Index {
    fn number(&mut self, tag: u32, value: u64) {
        self.0.word(tag.into());
        self.0.word(value);
    }

    fn address(&mut self, tag: u32, place: Place) {
        self.0.word(tag.into());
        self.0.fields.push((self.0.bytes.len(), Encoding::LinkedAddress, place));
        self.0.word(0);
    }
}

/// The versions that imports ask of each library, with their numbers.
pub(super) fn versions(linkage: &Linkage) -> BTreeMap<&str, BTreeMap<&str, u16>> {
    let mut libraries = BTreeMap::<_, BTreeMap<_, _>>::new();
    for import in linkage.imports.iter().map(|import| &import.symbol) {
        if !import.library.is_empty() && !import.version.is_empty() {
            libraries.entry(&*import.library).or_default().insert(&*import.version, 0);
        }
    }

    let numbers = libraries.values_mut().flat_map(BTreeMap::values_mut);
    numbers.zip(FIRST_VERSION..=u16::MAX).for_each(|(number, next)| *number = next);
    libraries
}

fn add_versions(layout: &mut Layout, names: &mut Names, index: &mut Index) {
    let linkage = &layout.linkage;
    let libraries = versions(linkage);
    if libraries.is_empty() {
        return;
    }

    let library_size = size_of::<Verneed<LE>>();
    let version_size = size_of::<Vernaux<LE>>();
    let mut needed = Vec::new();
    for (at, (library, versions)) in libraries.iter().enumerate() {
        // Each record gives the distance to the next of its kind, or 0 if it is the last.
        let step = |is_last: bool, size: usize| U32::new(LE, if is_last { 0 } else { size as u32 });
        needed.extend_from_slice(bytes_of(&Verneed {
            vn_version: U16::new(LE, elf::VER_NEED_CURRENT),
            vn_cnt: U16::new(LE, versions.len() as u16),
            vn_file: U32::new(LE, names.add(library.as_bytes())),
            vn_aux: U32::new(LE, library_size as u32),
            vn_next: step(at + 1 == libraries.len(), library_size + versions.len() * version_size),
        }));
        for (at, (version, &number)) in versions.iter().enumerate() {
            needed.extend_from_slice(bytes_of(&Vernaux {
                vna_hash: U32::new(LE, elf::hash(version.as_bytes())),
                vna_flags: U16::new(LE, 0),
                vna_other: U16::new(LE, number),
                vna_name: U32::new(LE, names.add(version.as_bytes())),
                vna_next: step(at + 1 == versions.len(), version_size),
            }));
        }
    }

    let of_imports = linkage.imports.iter().map(|import| {
        let versions = libraries.get(&*import.symbol.library);
        let number = versions.and_then(|versions| versions.get(&*import.symbol.version));
        number.copied().unwrap_or(elf::VER_NDX_GLOBAL)
    });
    let of_exports = linkage.exports.iter().map(|_| elf::VER_NDX_GLOBAL);
    let numbers = [elf::VER_NDX_LOCAL].into_iter().chain(of_imports).chain(of_exports);
    let numbers = Generated::new("", numbers.flat_map(u16::to_le_bytes).collect());

    index.number(elf::DT_VERNEEDNUM, libraries.len() as u64);
    let needed = Generated::new("", needed);
    index.address(elf::DT_VERNEED, layout.append(Group::NeededVersions, TABLE_ALIGN, needed));
    index.address(elf::DT_VERSYM, layout.append(Group::SymbolVersions, 2, numbers));
}

/// The counts of buckets and symbols, each bucket's first symbol, and each symbol's successor.
/// Nothing looks up an import, so those are in no bucket.
fn hash_table(linkage: &Linkage) -> Vec<u8> {
    let first_export = 1 + linkage.imports.len();
    let mut buckets = vec![0; linkage.exports.len() | 1];
    let mut successors = vec![0; first_export + linkage.exports.len()];
    for (export, symbol) in linkage.exports.iter().zip(first_export..) {
        let bucket = elf::hash(&export.name) as usize % buckets.len();
        successors[symbol] = std::mem::replace(&mut buckets[bucket], symbol as u32);
    }

    let counts = [buckets.len() as u32, successors.len() as u32];
    counts.into_iter().chain(buckets).chain(successors).flat_map(u32::to_le_bytes).collect()
}

/// The tables for which [`add_tables`] only made room.
pub(super) fn late_tables(
    format: &Elf,
    linked: Linked<'_, '_>,
    fixups: &[Fixup],
) -> Vec<Part<'static>> {
    let image = linked.image;
    let fixups = fixup_table(format, image, fixups);
    assert_eq!(fixups.len() as u64, image[Group::LoaderFixups].size, "fixups were miscounted");
    vec![
        (image.file_offset(Group::LoaderSymbols), symbol_table(image).into()),
        (image.file_offset(Group::LoaderFixups), fixups.into()),
    ]
}

fn symbol_table(image: &Image) -> Vec<u8> {
    let linkage = image.linkage();
    let sections = Sections::new(image);
    let imports = linkage.imports.iter().map(Description::of_import);
    let exports = linkage.exports.iter().map(|named| Description::of(named, image, &sections));

    let mut table = vec![Sym64::default()];
    let mut name_offset = 1;
    for (description, name) in imports.chain(exports).zip(symbol_names(linkage)) {
        table.push(symbols::record(name_offset, description));
        name_offset += name.len() + 1;
    }
    bytes_of_slice(&table).to_vec()
}

/// The loader has a fast loop for the pointers into the program, if they come first.
fn fixup_table(format: &Elf, image: &Image, fixups: &[Fixup]) -> Vec<u8> {
    let slots = image.section_range(Group::Slots.section());
    let mut rebased = Vec::with_capacity(fixups.len());
    let mut bound = Vec::new();
    for &Fixup { address, target, addend, .. } in fixups {
        match target {
            Target::Address(target) => {
                let addend = addend.wrapping_add_unsigned(target);
                rebased.push(fixup_record(format, address, FixupKind::Rebase, 0, addend));
            }
            Target::Import(import) => {
                let is_slot = slots.contains(&address);
                let kind = if is_slot { FixupKind::FillSlot } else { FixupKind::Address };
                bound.push(fixup_record(format, address, kind, import + 1, addend));
            }
            Target::Export(_) | Target::ThreadLocal => unreachable!("only objects have those"),
        }
    }
    [bytes_of_slice(&rebased), bytes_of_slice(&bound)].concat()
}

pub(super) fn fixup_record(
    format: &Elf,
    offset: u64,
    kind: FixupKind,
    symbol: u32,
    addend: i64,
) -> Rela64<LE> {
    Rela64 {
        r_offset: U64::new(LE, offset),
        r_info: Rela64::r_info(LE, false, symbol, format.fixup_number(kind)),
        r_addend: I64::new(LE, addend),
    }
}
