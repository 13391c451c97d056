//! The ELF framing around the image: headers and notes in front; the sections that are not loaded, and the section
//! headers, behind.

use std::ops::Range;

use object::elf::{self, FileHeader64, Ident, ProgramHeader64, SectionHeader64, Sym64};
use object::{LittleEndian as LE, U16, U32, U64, bytes_of, bytes_of_slice};

use crate::dwarf;
use crate::group::{Group, SECTIONS, Section, Segment};
use crate::layout::{BASE_ADDRESS, Generated, Image, Layout, PAGE_SIZE};
use crate::options::Options;
use crate::symtab::SymbolTable;

const FILE_HEADER_SIZE: u64 = size_of::<FileHeader64<LE>>() as u64;
/// The headers themselves, the notes, three loads and the stack.
const MAX_PROGRAM_HEADERS: u64 = 6;
const PROGRAM_HEADER_SIZE: u64 = size_of::<ProgramHeader64<LE>>() as u64;
pub(crate) const HEADERS_SIZE: u64 = FILE_HEADER_SIZE + MAX_PROGRAM_HEADERS * PROGRAM_HEADER_SIZE;

const GO_BUILD_ID_NOTE: u32 = 4;

pub(crate) fn add_notes(layout: &mut Layout, options: &Options) {
    let notes = [
        (Group::GoNote, b"Go\0\0", GO_BUILD_ID_NOTE, options.build_id.as_bytes()),
        (Group::GnuNote, b"GNU\0", elf::NT_GNU_BUILD_ID, &options.gnu_build_id),
    ];
    for (group, owner, kind, value) in notes.into_iter().filter(|note| !note.3.is_empty()) {
        let header = [owner.len() as u32, value.len() as u32, kind].map(u32::to_le_bytes);
        let mut bytes = [header.as_flattened(), owner, value].concat();
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        layout.append(group, 4, Generated::new("", bytes));
    }
}

/// The loaded sections that get a header: all but absent notes.
fn listed_sections(image: &Image) -> impl Iterator<Item = &'static Section> {
    SECTIONS.iter().filter(|section| section.kind != elf::SHT_NOTE || !image.section_range(section).is_empty())
}

/// The number of the section header that covers `group`.
pub(crate) fn section_index(image: &Image, group: Group) -> u16 {
    listed_sections(image).position(|section| section.groups.contains(&group)).map_or(elf::SHN_ABS, |at| at as u16 + 1)
}

/// Everything in the file besides the image, as file offsets and bytes.
pub(crate) fn frame(
    image: &Image,
    entry: u64,
    dwarf: Vec<dwarf::Section>,
    symbols: Option<SymbolTable>,
) -> Vec<(u64, Vec<u8>)> {
    let loaded_end = span(image, |section| section.kind != elf::SHT_NOBITS).end - BASE_ADDRESS;
    let mut tail = Tail { parts: Vec::new(), end: loaded_end, headers: Vec::new(), names: Vec::new() };
    tail.add_header("", SectionHeader::default());
    for section in listed_sections(image) {
        let Range { start: address, end } = image.section_range(section);
        let flags = match section.segment {
            Segment::Code if section.kind != elf::SHT_NOTE => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            Segment::Code | Segment::ReadOnly => elf::SHF_ALLOC,
            Segment::Writable => elf::SHF_ALLOC | elf::SHF_WRITE,
        };
        let (offset, size, align) = (address - BASE_ADDRESS, end - address, image.section_align(section));
        tail.add_header(
            section.name,
            SectionHeader { kind: section.kind, flags, address, offset, size, align, ..Default::default() },
        );
    }
    for section in dwarf {
        let (flags, align) = if section.is_compressed { (elf::SHF_COMPRESSED, 8) } else { (0, 1) };
        let header = SectionHeader { kind: elf::SHT_PROGBITS, flags, align, ..Default::default() };
        tail.add_section(section.name, header, section.pieces);
    }
    if let Some(symbols) = symbols {
        let header = SectionHeader {
            kind: elf::SHT_SYMTAB,
            link: tail.headers.len() as u32 + 1,
            info: symbols.locals.len() as u32,
            align: 8,
            entry_size: size_of::<Sym64<LE>>() as u64,
            ..Default::default()
        };
        tail.add_section(
            ".symtab",
            header,
            [&symbols.locals, &symbols.globals].map(|symbols| bytes_of_slice(symbols).to_vec()),
        );
        tail.add_section(".strtab", SectionHeader::STRINGS, [symbols.names]);
    }
    tail.add_section(".shstrtab", SectionHeader::STRINGS, [[&tail.names[..], b".shstrtab\0"].concat()]);

    let (program_headers, section_headers_offset) = (program_headers(image), tail.end.next_multiple_of(8));
    let header = file_header(entry, program_headers.len(), section_headers_offset, tail.headers.len());
    tail.parts.push((section_headers_offset, bytes_of_slice(&tail.headers).to_vec()));
    tail.parts.push((0, [bytes_of(&header), bytes_of_slice(&program_headers)].concat()));
    tail.parts
}

#[derive(Default)]
struct SectionHeader {
    kind: u32,
    flags: u32,
    address: u64,
    offset: u64,
    size: u64,
    link: u32,
    info: u32,
    align: u64,
    entry_size: u64,
}

impl SectionHeader {
    const STRINGS: Self = Self {
        kind: elf::SHT_STRTAB,
        flags: 0,
        address: 0,
        offset: 0,
        size: 0,
        link: 0,
        info: 0,
        align: 1,
        entry_size: 0,
    };
}

/// What follows the loaded part of the file.
struct Tail {
    parts: Vec<(u64, Vec<u8>)>,
    end: u64,
    headers: Vec<SectionHeader64<LE>>,
    names: Vec<u8>,
}

impl Tail {
    /// Adds a section that is not loaded.
    fn add_section(&mut self, name: &str, header: SectionHeader, pieces: impl IntoIterator<Item = Vec<u8>>) {
        let offset = self.end.next_multiple_of(header.align);
        self.end = offset;
        for piece in pieces {
            let start = self.end;
            self.end += piece.len() as u64;
            self.parts.push((start, piece));
        }
        self.add_header(name, SectionHeader { offset, size: self.end - offset, ..header });
    }

    fn add_header(&mut self, name: &str, header: SectionHeader) {
        self.headers.push(SectionHeader64 {
            sh_name: U32::new(LE, self.names.len() as u32),
            sh_type: U32::new(LE, header.kind),
            sh_flags: U64::new(LE, header.flags.into()),
            sh_addr: U64::new(LE, header.address),
            sh_offset: U64::new(LE, header.offset),
            sh_size: U64::new(LE, header.size),
            sh_link: U32::new(LE, header.link),
            sh_info: U32::new(LE, header.info),
            sh_addralign: U64::new(LE, header.align),
            sh_entsize: U64::new(LE, header.entry_size),
        });
        self.names.extend(name.bytes().chain([0]));
    }
}

/// The addresses from the first chosen section to the end of the last.
fn span(image: &Image, is_chosen: impl Fn(&Section) -> bool) -> Range<u64> {
    let ranges = SECTIONS.iter().filter(|section| is_chosen(section)).map(|section| image.section_range(section));
    ranges.reduce(|first, last| first.start..last.end).unwrap_or_default()
}

fn program_headers(image: &Image) -> Vec<ProgramHeader64<LE>> {
    let header = |kind, flags, memory: Range<u64>, file_end: u64, align| ProgramHeader64 {
        p_type: U32::new(LE, kind),
        p_flags: U32::new(LE, flags),
        p_offset: U64::new(LE, memory.start.saturating_sub(BASE_ADDRESS)),
        p_vaddr: U64::new(LE, memory.start),
        p_paddr: U64::new(LE, memory.start),
        p_filesz: U64::new(LE, file_end - memory.start),
        p_memsz: U64::new(LE, memory.end - memory.start),
        p_align: U64::new(LE, align),
    };
    let mut headers = Vec::new();
    let notes = span(image, |section| section.kind == elf::SHT_NOTE);
    if !notes.is_empty() {
        headers.push(header(elf::PT_NOTE, elf::PF_R, notes.clone(), notes.end, 4));
    }
    for (segment, flags) in [(Segment::Code, elf::PF_X), (Segment::ReadOnly, 0), (Segment::Writable, elf::PF_W)] {
        let mut memory = span(image, |section| section.segment == segment);
        if segment == Segment::Code {
            memory.start = BASE_ADDRESS;
        }
        let stored = span(image, |section| section.segment == segment && section.kind != elf::SHT_NOBITS);
        headers.push(header(elf::PT_LOAD, elf::PF_R | flags, memory, stored.end, PAGE_SIZE));
    }
    headers.push(header(elf::PT_GNU_STACK, elf::PF_R | elf::PF_W, 0..0, 0, 8));
    let start = BASE_ADDRESS + FILE_HEADER_SIZE;
    let end = start + (headers.len() as u64 + 1) * PROGRAM_HEADER_SIZE;
    headers.insert(0, header(elf::PT_PHDR, elf::PF_R, start..end, end, 8));
    headers
}

/// The table of section names is the last section.
fn file_header(entry: u64, program_headers: usize, section_headers_offset: u64, sections: usize) -> FileHeader64<LE> {
    FileHeader64 {
        e_ident: Ident {
            magic: elf::ELFMAG,
            class: elf::ELFCLASS64,
            data: elf::ELFDATA2LSB,
            version: elf::EV_CURRENT,
            os_abi: elf::ELFOSABI_NONE,
            abi_version: 0,
            padding: [0; 7],
        },
        e_type: U16::new(LE, elf::ET_EXEC),
        e_machine: U16::new(LE, elf::EM_X86_64),
        e_version: U32::new(LE, elf::EV_CURRENT.into()),
        e_entry: U64::new(LE, entry),
        e_phoff: U64::new(LE, FILE_HEADER_SIZE),
        e_shoff: U64::new(LE, section_headers_offset),
        e_flags: U32::new(LE, 0),
        e_ehsize: U16::new(LE, FILE_HEADER_SIZE as u16),
        e_phentsize: U16::new(LE, PROGRAM_HEADER_SIZE as u16),
        e_phnum: U16::new(LE, program_headers as u16),
        e_shentsize: U16::new(LE, size_of::<SectionHeader64<LE>>() as u16),
        e_shnum: U16::new(LE, sections as u16),
        e_shstrndx: U16::new(LE, sections as u16 - 1),
    }
}
