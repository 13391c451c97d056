//! The framing around the image: the file's and the program's headers in front; the sections that
//! are not loaded, and the section headers, behind.

use std::ops::Range;

use object::elf::{self, FileHeader64, Ident, ProgramHeader64, SectionHeader64, Sym64};
use object::{LittleEndian as LE, U16, U32, U64, bytes_of, bytes_of_slice};

use super::symbols::SymbolTable;
use super::{BASE_ADDRESS, Elf, NOTE_ALIGN};
use crate::dwarf;
use crate::format::{Format, Part};
use crate::group::{Group, SECTIONS, Section, SectionId, Segment};
use crate::layout::Image;

const FILE_HEADER_SIZE: u64 = size_of::<FileHeader64<LE>>() as u64;
/// The headers themselves, the notes, three loads and the stack.
const MAX_PROGRAM_HEADERS: u64 = 6;
const PROGRAM_HEADER_SIZE: u64 = size_of::<ProgramHeader64<LE>>() as u64;
/// The room for what lies in front.
pub(super) const SIZE: u64 = FILE_HEADER_SIZE + MAX_PROGRAM_HEADERS * PROGRAM_HEADER_SIZE;

/// Of the structures in the file, whose widest fields have 64 bits.
const TABLE_ALIGN: u64 = 8;

fn is_note(section: &Section) -> bool {
    matches!(section.id, SectionId::GoBuildId | SectionId::SystemBuildId)
}

/// The loaded sections that get a header: all but absent notes.
fn listed_sections(image: &Image) -> impl Iterator<Item = &'static Section> {
    SECTIONS.iter().filter(|section| !is_note(section) || !image.section_range(section).is_empty())
}

/// The number of the section header that covers `group`.
pub(super) fn section_index(image: &Image, group: Group) -> u16 {
    listed_sections(image)
        .position(|section| section.groups.contains(&group))
        .map_or(elf::SHN_ABS, |at| at as u16 + 1)
}

/// Everything in the file besides the image.
pub(super) fn frame(
    format: &Elf,
    image: &Image,
    entry: u64,
    dwarf: Vec<dwarf::Section>,
    symbols: Option<SymbolTable>,
) -> Vec<Part> {
    let loaded_end = span(image, Section::is_in_file).end - BASE_ADDRESS;
    let mut tail =
        Tail { parts: Vec::new(), end: loaded_end, headers: Vec::new(), names: Vec::new() };
    tail.add_header("", SectionHeader::default());
    for section in listed_sections(image) {
        tail.add_header(format.section_name(section), SectionHeader::loaded(image, section));
    }
    for section in dwarf {
        tail.add_dwarf(section);
    }
    if let Some(symbols) = symbols {
        tail.add_symbols(symbols);
    }
    // This table holds its own name.
    let names = [&tail.names[..], b".shstrtab\0"].concat();
    tail.add_section(".shstrtab", SectionHeader::strings(), [names]);

    let program_headers = program_headers(image, format.page_size);
    let section_headers_offset = tail.end.next_multiple_of(TABLE_ALIGN);
    let header = file_header(
        format.machine,
        entry,
        program_headers.len(),
        section_headers_offset,
        tail.headers.len(),
    );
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
    fn loaded(image: &Image, section: &Section) -> Self {
        let kind = if is_note(section) {
            elf::SHT_NOTE
        } else if section.is_in_file() {
            elf::SHT_PROGBITS
        } else {
            elf::SHT_NOBITS
        };
        let access = match section.segment {
            Segment::Code if !is_note(section) => elf::SHF_EXECINSTR,
            Segment::Code | Segment::ReadOnly => 0,
            Segment::Writable => elf::SHF_WRITE,
        };

        let addresses = image.section_range(section);
        Self {
            kind,
            flags: elf::SHF_ALLOC | access,
            address: addresses.start,
            offset: image.file_offset(section.groups[0]),
            size: addresses.end - addresses.start,
            align: image.section_align(section),
            ..Self::default()
        }
    }

    fn strings() -> Self {
        Self { kind: elf::SHT_STRTAB, align: 1, ..Self::default() }
    }
}

/// What follows the loaded part of the file.
struct Tail {
    parts: Vec<Part>,
    end: u64,
    headers: Vec<SectionHeader64<LE>>,
    names: Vec<u8>,
}

impl Tail {
    fn add_dwarf(&mut self, section: dwarf::Section) {
        let mut header = SectionHeader { kind: elf::SHT_PROGBITS, align: 1, ..Default::default() };
        if section.is_compressed {
            header.flags = elf::SHF_COMPRESSED;
            header.align = TABLE_ALIGN;
        }
        self.add_section(section.name, header, section.pieces);
    }

    fn add_symbols(&mut self, symbols: SymbolTable) {
        let header = SectionHeader {
            kind: elf::SHT_SYMTAB,
            // The names are in the next section.
            link: self.headers.len() as u32 + 1,
            info: symbols.locals.len() as u32,
            align: TABLE_ALIGN,
            entry_size: size_of::<Sym64<LE>>() as u64,
            ..Default::default()
        };
        let pieces =
            [&symbols.locals, &symbols.globals].map(|symbols| bytes_of_slice(symbols).to_vec());
        self.add_section(".symtab", header, pieces);
        self.add_section(".strtab", SectionHeader::strings(), [symbols.names]);
    }

    /// Adds a section that is not loaded.
    fn add_section(
        &mut self,
        name: &str,
        header: SectionHeader,
        pieces: impl IntoIterator<Item = Vec<u8>>,
    ) {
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
    let ranges = SECTIONS
        .iter()
        .filter(|section| is_chosen(section))
        .map(|section| image.section_range(section));
    ranges.reduce(|first, last| first.start..last.end).unwrap_or_default()
}

fn program_headers(image: &Image, page_size: u64) -> Vec<ProgramHeader64<LE>> {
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
    let notes = span(image, is_note);
    if !notes.is_empty() {
        headers.push(header(elf::PT_NOTE, elf::PF_R, notes.clone(), notes.end, NOTE_ALIGN));
    }
    for (segment, flags) in
        [(Segment::Code, elf::PF_X), (Segment::ReadOnly, 0), (Segment::Writable, elf::PF_W)]
    {
        let mut memory = span(image, |section| section.segment == segment);
        if segment == Segment::Code {
            memory.start = BASE_ADDRESS;
        }
        let stored = span(image, |section| section.segment == segment && section.is_in_file());
        headers.push(header(elf::PT_LOAD, elf::PF_R | flags, memory, stored.end, page_size));
    }
    headers.push(header(elf::PT_GNU_STACK, elf::PF_R | elf::PF_W, 0..0, 0, 8));

    // The entry that describes this table must come first.
    let start = BASE_ADDRESS + FILE_HEADER_SIZE;
    let end = start + (headers.len() as u64 + 1) * PROGRAM_HEADER_SIZE;
    headers.insert(0, header(elf::PT_PHDR, elf::PF_R, start..end, end, TABLE_ALIGN));
    headers
}

/// The table of section names is the last section.
fn file_header(
    machine: u16,
    entry: u64,
    program_headers: usize,
    section_headers_offset: u64,
    sections: usize,
) -> FileHeader64<LE> {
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
        e_machine: U16::new(LE, machine),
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
