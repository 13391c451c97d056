//! The segments and their sections. The image lies in the file as it does in memory.

use std::ops::Range;

use object::macho::{self, Section64, SegmentCommand64};
use object::{LittleEndian as LE, U32, U64, bytes_of, bytes_of_slice};

use super::{BASE_ADDRESS, PAGE_SIZE};
use crate::arch::Arch;
use crate::dwarf;
use crate::format::{Part, Placement};
use crate::group::{Group, Place, SECTIONS, Section, SectionId, Segment as Kind};
use crate::layout::{Image, Layout};

const READ: u32 = macho::VM_PROT_READ;
const READ_WRITE: u32 = READ | macho::VM_PROT_WRITE;
const INSTRUCTIONS: u32 = macho::S_ATTR_PURE_INSTRUCTIONS | macho::S_ATTR_SOME_INSTRUCTIONS;

/// All that is said of a segment besides its place.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Traits {
    name: &'static str,
    protection: u32,
    /// What the program may raise that to.
    most_protection: u32,
    flags: u32,
}

impl Traits {
    const fn new(name: &'static str, protection: u32) -> Self {
        Self { name, protection, most_protection: protection, flags: 0 }
    }

    /// Constants hold pointers, so dyld writes to them before it protects them.
    fn of(section: &Section) -> Self {
        match section.segment {
            Kind::Code => Self {
                most_protection: READ_WRITE | macho::VM_PROT_EXECUTE,
                ..Self::new(macho::SEG_TEXT, READ | macho::VM_PROT_EXECUTE)
            },
            Kind::ReadOnly | Kind::Protected => {
                Self { flags: macho::SG_READ_ONLY, ..Self::new("__DATA_CONST", READ_WRITE) }
            }
            Kind::Writable => Self::new(macho::SEG_DATA, READ_WRITE),
        }
    }
}

/// Those of Go's sections are the official linker's, by which tools find Go's tables.
pub(super) fn section_name(section: &Section) -> &'static str {
    match section.id {
        SectionId::GoBuildId => "__go_buildid",
        SectionId::Text => "__text",
        SectionId::Stubs => "__symbol_stub1",
        SectionId::Rodata => "__rodata",
        SectionId::Pclntab => "__gopclntab",
        SectionId::Typelinks => "__typelink",
        SectionId::Itablinks => "__itablink",
        SectionId::Slots => "__got",
        SectionId::BuildInfo => "__go_buildinfo",
        SectionId::FipsInfo => "__go_fipsinfo",
        SectionId::Module => "__go_module",
        SectionId::NoptrData => "__noptrdata",
        SectionId::Data => "__data",
        SectionId::Bss => "__bss",
        SectionId::NoptrBss => "__noptrbss",
        // The rest are for C and for other loaders, and stay empty.
        _ => "",
    }
}

fn runs() -> impl Iterator<Item = &'static [Section]> {
    SECTIONS.chunk_by(|a, b| Traits::of(a) == Traits::of(b))
}

/// The first segment starts with `front_size` bytes for the headers.
pub(super) fn place(layout: &Layout, front_size: u64) -> Vec<Placement> {
    let mut placements = Vec::new();
    let mut end = BASE_ADDRESS + front_size;
    for run in runs() {
        for section in run {
            let address = end.next_multiple_of(layout.section_align(section));
            placements.push(Placement { address, file_offset: address - BASE_ADDRESS });
            end = address + layout.section_size(section);
        }
        end = end.next_multiple_of(PAGE_SIZE);
    }
    placements
}

struct Segment {
    traits: Traits,
    memory: Range<u64>,
    file: Range<u64>,
    sections: Vec<Section64<LE>>,
}

pub(super) struct Segments {
    all: Vec<Segment>,
    /// The sections of the image that are listed, in order.
    listed: Vec<SectionId>,
}

impl Segments {
    pub fn of_image(image: &Image, arch: &Arch) -> Self {
        let traits = Traits::new(macho::SEG_PAGEZERO, 0);
        let unmapped =
            Segment { traits, memory: 0..BASE_ADDRESS, file: 0..0, sections: Vec::new() };
        let mut segments = Self { all: vec![unmapped], listed: Vec::new() };

        for run in runs() {
            let traits = Traits::of(&run[0]);
            let start = segments.next_address();
            let end_of = |section: &Section| image.section_range(section).end;
            let end = run.last().map_or(start, end_of);
            let stored_end = run.iter().rfind(|section| section.is_in_file()).map_or(start, end_of);

            let listed = run.iter().filter(|section| !image.section_range(section).is_empty());
            segments.listed.extend(listed.clone().map(|section| section.id));
            segments.all.push(Segment {
                traits,
                memory: start..end.next_multiple_of(PAGE_SIZE),
                file: start - BASE_ADDRESS..stored_end.next_multiple_of(PAGE_SIZE) - BASE_ADDRESS,
                sections: listed.map(|section| loaded(image, arch, section, traits)).collect(),
            });
        }
        segments
    }

    fn next_address(&self) -> u64 {
        self.all.last().map_or(0, |last| last.memory.end)
    }

    pub fn next_offset(&self) -> u64 {
        self.all.last().map_or(0, |last| last.file.end.next_multiple_of(PAGE_SIZE))
    }

    /// How much of the file, from its start, may be executed.
    pub fn code_size(&self) -> u64 {
        self.all[1].file.end
    }

    /// Adds a segment that takes no memory, and returns its contents.
    pub fn add_dwarf(&mut self, dwarf: Vec<dwarf::Section<'_>>) -> Vec<Part<'static>> {
        if dwarf.is_empty() {
            return Vec::new();
        }

        let traits = Traits::new("__DWARF", 0);
        let address = self.next_address();
        let start = self.next_offset();
        let mut end = start;
        let (mut sections, mut parts) = (Vec::new(), Vec::new());
        for section in dwarf {
            let bytes = section.pieces.concat();
            let size = bytes.len() as u64;
            let name = format!("__{}", section.gnu_name());
            let memory = address + (end - start);
            sections.push(header(&name, traits, memory..memory + size, end, macho::S_ATTR_DEBUG));
            parts.push((end, bytes.into()));
            end += size;
        }
        self.all.push(Segment { traits, memory: address..address, file: start..end, sections });
        parts
    }

    /// Adds the segment of the loader's tables, which ends the file.
    pub fn add_tables(&mut self, size: u64) {
        let address = self.next_address();
        let offset = self.next_offset();
        self.all.push(Segment {
            traits: Traits::new(macho::SEG_LINKEDIT, READ),
            memory: address..address + size.next_multiple_of(PAGE_SIZE),
            file: offset..offset + size,
            sections: Vec::new(),
        });
    }

    /// The number of the segment that holds `address`, and the offset in it.
    pub fn locate(&self, address: u64) -> (u8, u64) {
        let number = self.all.iter().position(|segment| segment.memory.contains(&address));
        let number = number.expect("a fixup lies in the image");
        (number as u8, address - self.all[number].memory.start)
    }

    /// The number of the section that holds `group`, counted from 1, unless that is empty.
    pub fn section_number(&self, group: Group) -> Option<u8> {
        self.listed.iter().position(|&id| id == group.section().id).map(|at| at as u8 + 1)
    }

    /// The load command of each, whose size is still to be filled in.
    pub fn commands(&self) -> impl Iterator<Item = Vec<u8>> {
        self.all.iter().map(|Segment { traits, memory, file, sections }| {
            let command = SegmentCommand64 {
                cmd: U32::new(LE, macho::LC_SEGMENT_64),
                cmdsize: U32::new(LE, 0),
                segname: fixed(traits.name),
                vmaddr: U64::new(LE, memory.start),
                vmsize: U64::new(LE, memory.end - memory.start),
                fileoff: U64::new(LE, file.start),
                filesize: U64::new(LE, file.end - file.start),
                maxprot: U32::new(LE, traits.most_protection),
                initprot: U32::new(LE, traits.protection),
                nsects: U32::new(LE, sections.len() as u32),
                flags: U32::new(LE, traits.flags),
            };
            [bytes_of(&command), bytes_of_slice(sections)].concat()
        })
    }
}

fn loaded(image: &Image, arch: &Arch, section: &Section, traits: Traits) -> Section64<LE> {
    let flags = match section.id {
        SectionId::Text => INSTRUCTIONS,
        SectionId::Stubs => INSTRUCTIONS | macho::S_SYMBOL_STUBS,
        SectionId::Slots => macho::S_NON_LAZY_SYMBOL_POINTERS,
        _ if section.is_in_file() => macho::S_REGULAR,
        _ => macho::S_ZEROFILL,
    };
    let offset = if section.is_in_file() { image.file_offset(section.groups[0]) } else { 0 };
    let memory = image.section_range(section);
    let mut header = header(section_name(section), traits, memory, offset, flags);
    header.align.set(LE, image.section_align(section).ilog2());

    // The table of indirect symbols names the import of each stub, and then that of each slot.
    if section.id == SectionId::Stubs {
        header.reserved2.set(LE, (arch.stub)(Place::start(Group::Slots)).bytes.len() as u32);
    } else if section.id == SectionId::Slots {
        header.reserved1.set(LE, image.linkage().imports.len() as u32);
    }
    header
}

fn header(name: &str, segment: Traits, memory: Range<u64>, at: u64, flags: u32) -> Section64<LE> {
    let zero = U32::new(LE, 0);
    Section64 {
        sectname: fixed(name),
        segname: fixed(segment.name),
        addr: U64::new(LE, memory.start),
        size: U64::new(LE, memory.end - memory.start),
        offset: U32::new(LE, at as u32),
        align: zero,
        reloff: zero,
        nreloc: zero,
        flags: U32::new(LE, flags),
        reserved1: zero,
        reserved2: zero,
        reserved3: zero,
    }
}

/// A longer name is cut short, as DWARF's readers expect.
fn fixed(name: &str) -> [u8; 16] {
    std::array::from_fn(|at| name.as_bytes().get(at).copied().unwrap_or(0))
}
