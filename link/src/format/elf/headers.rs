//! The framing around the image: the file's header in front; the sections that are not loaded, and
//! the section headers, behind.

use std::borrow::Cow;

use object::elf::{
    self, Dyn64, FileHeader64, Ident, ProgramHeader64, Rela64, SectionHeader64, Sym64,
};
use object::{LittleEndian as LE, U16, U32, U64, bytes_of, bytes_of_slice};

use super::segments::{self, PROGRAM_HEADER_SIZE};
use super::symbols::SymbolTable;
use super::{BASE_ADDRESS, Elf, TABLE_ALIGN, dynamic};
use crate::dwarf;
use crate::format::Part;
use crate::group::{Group, SECTIONS, Section, SectionId, Segment};
use crate::layout::Image;

pub(super) const FILE_HEADER_SIZE: u64 = size_of::<FileHeader64<LE>>() as u64;

pub(super) fn is_note(section: &Section) -> bool {
    matches!(section.id, SectionId::GoBuildId | SectionId::SystemBuildId)
}

/// The loaded sections that get a header, with their addresses. The headers count from 1.
pub(super) struct Sections(pub Vec<(&'static Section, u64)>);

impl Sections {
    pub fn new(image: &Image) -> Self {
        let listed = SECTIONS
            .iter()
            .filter(|section| !section.is_optional() || !image.section_range(section).is_empty());
        Self(listed.map(|section| (section, image.section_range(section).start)).collect())
    }

    /// The number of the header that covers `group`.
    pub fn number_of(&self, group: Group) -> u16 {
        let position = self.0.iter().position(|(section, _)| section.groups.contains(&group));
        position.map_or(elf::SHN_ABS, |at| at as u16 + 1)
    }

    /// The number of the last header that starts at or below `address`, its section, and that
    /// start.
    pub fn at(&self, address: u64) -> (u16, &'static Section, u64) {
        let number = self.0.partition_point(|&(_, start)| start <= address).max(1);
        let (section, start) = self.0[number - 1];
        (number as u16, section, start)
    }
}

#[derive(Default)]
pub(super) struct SectionHeader {
    pub kind: u32,
    pub flags: u32,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub align: u64,
    pub entry_size: u64,
}

impl SectionHeader {
    pub fn loaded(image: &Image, sections: &Sections, section: &Section) -> Self {
        let number_of = |group| u32::from(sections.number_of(group));
        let names = number_of(Group::LoaderNames);
        let symbols = number_of(Group::LoaderSymbols);
        let (kind, link, entry_size) = match section.id {
            _ if is_note(section) => (elf::SHT_NOTE, 0, 0),
            _ if !section.is_in_file() => (elf::SHT_NOBITS, 0, 0),
            SectionId::SymbolHash => (elf::SHT_HASH, symbols, size_of::<u32>()),
            SectionId::LoaderSymbols => (elf::SHT_DYNSYM, names, size_of::<Sym64<LE>>()),
            SectionId::LoaderNames => (elf::SHT_STRTAB, 0, 0),
            SectionId::SymbolVersions => (elf::SHT_GNU_VERSYM, symbols, size_of::<u16>()),
            SectionId::NeededVersions => (elf::SHT_GNU_VERNEED, names, 0),
            SectionId::LoaderFixups => (elf::SHT_RELA, symbols, size_of::<Rela64<LE>>()),
            SectionId::LoaderIndex => (elf::SHT_DYNAMIC, names, size_of::<Dyn64<LE>>()),
            SectionId::Constructors => (elf::SHT_INIT_ARRAY, 0, size_of::<u64>()),
            _ => (elf::SHT_PROGBITS, 0, 0),
        };
        let info = match section.id {
            // Only the symbol that stands for none is local.
            SectionId::LoaderSymbols => 1,
            SectionId::NeededVersions => dynamic::versions(image.linkage()).len() as u32,
            _ => 0,
        };
        let access = match section.segment {
            _ if section.id == SectionId::ThreadLocal => elf::SHF_WRITE | elf::SHF_TLS,
            Segment::Code if section.groups[0].is_text() => elf::SHF_EXECINSTR,
            Segment::Code | Segment::ReadOnly => 0,
            Segment::Protected | Segment::Writable => elf::SHF_WRITE,
        };

        let addresses = image.section_range(section);
        Self {
            kind,
            flags: elf::SHF_ALLOC | access,
            address: addresses.start,
            offset: image.file_offset(section.groups[0]),
            size: addresses.end - addresses.start,
            link,
            info,
            align: image.section_align(section),
            entry_size: entry_size as u64,
        }
    }

    /// For bytes that are not loaded.
    pub fn unaligned(kind: u32) -> Self {
        Self { kind, align: 1, ..Self::default() }
    }
}

/// What follows the loaded part of the file.
pub(super) struct Tail<'b> {
    parts: Vec<Part<'b>>,
    end: u64,
    headers: Vec<SectionHeader64<LE>>,
    names: Vec<u8>,
}

impl<'b> Tail<'b> {
    pub fn new(image: &Image) -> Self {
        let end = segments::span(image, Section::is_in_file).end - BASE_ADDRESS;
        let mut tail = Self { parts: Vec::new(), end, headers: Vec::new(), names: Vec::new() };
        tail.add_header("", SectionHeader::default());
        tail
    }

    /// The number that the next section gets.
    pub fn next_number(&self) -> u32 {
        self.headers.len() as u32
    }

    pub fn add_dwarf(&mut self, section: dwarf::Section<'b>) {
        let mut header = SectionHeader::unaligned(elf::SHT_PROGBITS);
        if section.is_compressed {
            header.flags = elf::SHF_COMPRESSED;
            header.align = TABLE_ALIGN;
        }
        self.add_section(section.name, header, section.pieces);
    }

    pub fn add_symbols(&mut self, symbols: SymbolTable) {
        let header = SectionHeader {
            kind: elf::SHT_SYMTAB,
            // The names are in the next section.
            link: self.next_number() + 1,
            info: symbols.locals.len() as u32,
            align: TABLE_ALIGN,
            entry_size: size_of::<Sym64<LE>>() as u64,
            ..Default::default()
        };
        let pieces =
            [&symbols.locals, &symbols.globals].map(|symbols| bytes_of_slice(symbols).to_vec());
        self.add_section(".symtab", header, pieces);
        self.add_section(".strtab", SectionHeader::unaligned(elf::SHT_STRTAB), [symbols.names]);
    }

    /// Adds a section that is not loaded.
    pub fn add_section(
        &mut self,
        name: &str,
        header: SectionHeader,
        pieces: impl IntoIterator<Item: Into<Cow<'b, [u8]>>>,
    ) {
        let offset = self.end.next_multiple_of(header.align);
        self.end = offset;
        for piece in pieces.into_iter().map(Into::into) {
            let start = self.end;
            self.end += piece.len() as u64;
            self.parts.push((start, piece));
        }
        self.add_header(name, SectionHeader { offset, size: self.end - offset, ..header });
    }

    pub fn add_header(&mut self, name: &str, header: SectionHeader) {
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

    /// Everything in the file besides the image. `kind` is an `ET_*` number.
    pub fn finish(
        mut self,
        format: &Elf,
        kind: u16,
        entry: u64,
        program_headers: &[ProgramHeader64<LE>],
    ) -> Vec<Part<'b>> {
        // This table holds its own name, and is the last section.
        let names = [&self.names[..], b".shstrtab\0"].concat();
        self.add_section(".shstrtab", SectionHeader::unaligned(elf::SHT_STRTAB), [names]);

        let section_count = self.headers.len() as u16;
        let section_headers_offset = self.end.next_multiple_of(TABLE_ALIGN);
        let if_mapped = |value: u64| if program_headers.is_empty() { 0 } else { value };
        let header = FileHeader64 {
            e_ident: Ident {
                magic: elf::ELFMAG,
                class: elf::ELFCLASS64,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                os_abi: elf::ELFOSABI_NONE,
                abi_version: 0,
                padding: [0; 7],
            },
            e_type: U16::new(LE, kind),
            e_machine: U16::new(LE, format.machine),
            e_version: U32::new(LE, elf::EV_CURRENT.into()),
            e_entry: U64::new(LE, entry),
            e_phoff: U64::new(LE, if_mapped(FILE_HEADER_SIZE)),
            e_shoff: U64::new(LE, section_headers_offset),
            e_flags: U32::new(LE, 0),
            e_ehsize: U16::new(LE, FILE_HEADER_SIZE as u16),
            e_phentsize: U16::new(LE, if_mapped(PROGRAM_HEADER_SIZE) as u16),
            e_phnum: U16::new(LE, program_headers.len() as u16),
            e_shentsize: U16::new(LE, size_of::<SectionHeader64<LE>>() as u16),
            e_shnum: U16::new(LE, section_count),
            e_shstrndx: U16::new(LE, section_count - 1),
        };

        self.parts.push((section_headers_offset, bytes_of_slice(&self.headers).to_vec().into()));
        self.parts.push((0, [bytes_of(&header), bytes_of_slice(program_headers)].concat().into()));
        self.parts
    }
}
