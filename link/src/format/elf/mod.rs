//! A static ELF executable. The whole file is mapped at one base, up to the zeroed sections.

mod headers;
mod symbols;

use object::elf::{self, CompressionHeader64};
use object::{LittleEndian as LE, U32, U64, bytes_of};

use self::symbols::SymbolTable;
use super::{Format, Part, Placement};
use crate::dwarf::{self, Linked};
use crate::error::Result;
use crate::group::{Group, SECTIONS, Section, SectionId};
use crate::layout::{Generated, Layout};
use crate::options::Options;

/// Where the start of the file is mapped.
const BASE_ADDRESS: u64 = 0x40_0000;
const GO_BUILD_ID_NOTE: u32 = 4;
const NOTE_ALIGN: u64 = 4;

pub(crate) struct Elf {
    /// An `EM_*` number.
    pub machine: u16,
    /// The largest page that a kernel for the machine may use.
    pub page_size: u64,
}

impl Format for Elf {
    fn is_native_object(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(&elf::ELFMAG)
    }

    /// They are the official linker's, by which tools find Go's tables.
    fn section_name(&self, section: &Section) -> &'static str {
        match section.id {
            SectionId::GoBuildId => ".note.go.buildid",
            SectionId::SystemBuildId => ".note.gnu.build-id",
            SectionId::Text => ".text",
            SectionId::Rodata => ".rodata",
            SectionId::Pclntab => ".gopclntab",
            SectionId::Typelinks => ".typelink",
            SectionId::Itablinks => ".itablink",
            SectionId::BuildInfo => ".go.buildinfo",
            SectionId::FipsInfo => ".go.fipsinfo",
            SectionId::Module => ".go.module",
            SectionId::NoptrData => ".noptrdata",
            SectionId::Data => ".data",
            SectionId::Bss => ".bss",
            SectionId::NoptrBss => ".noptrbss",
        }
    }

    fn add_build_ids(&self, layout: &mut Layout, options: &Options) {
        add_note(
            layout,
            Group::GoBuildId,
            b"Go\0\0",
            GO_BUILD_ID_NOTE,
            options.build_id.as_bytes(),
        );
        add_note(
            layout,
            Group::SystemBuildId,
            b"GNU\0",
            elf::NT_GNU_BUILD_ID,
            &options.gnu_build_id,
        );
    }

    fn base_address(&self) -> u64 {
        BASE_ADDRESS
    }

    fn place_sections(&self, layout: &Layout) -> Vec<Placement> {
        let mut placements = Vec::new();
        let mut end = BASE_ADDRESS + headers::SIZE;
        let mut segment = SECTIONS[0].segment;
        for section in SECTIONS {
            // The notes share the headers' page, and code starts on the next.
            let starts_page = section.id == SectionId::Text || section.segment != segment;
            let least_align = if starts_page { self.page_size } else { 1 };
            let address = end.next_multiple_of(layout.section_align(section).max(least_align));
            placements.push(Placement { address, file_offset: address - BASE_ADDRESS });

            end = address + layout.section_size(section);
            segment = section.segment;
        }
        placements
    }

    fn frame(&self, linked: Linked<'_, '_>) -> Result<Vec<Part>> {
        let Linked { program, marks, image, options } = linked;
        let (dwarf, symbols) = rayon::join(
            || dwarf::build(linked, compression_header),
            || (!options.strip_symbols).then(|| SymbolTable::build(program, image)),
        );
        let entry = image.address(marks.entry).unwrap_or(0);
        Ok(headers::frame(self, image, entry, dwarf?, symbols))
    }
}

/// An empty value gets no note.
fn add_note(layout: &mut Layout, group: Group, owner: &[u8; 4], kind: u32, value: &[u8]) {
    if value.is_empty() {
        return;
    }

    let header = [owner.len() as u32, value.len() as u32, kind].map(u32::to_le_bytes);
    let mut bytes = [header.as_flattened(), owner, value].concat();
    bytes.resize(bytes.len().next_multiple_of(NOTE_ALIGN as usize), 0);
    layout.append(group, NOTE_ALIGN, Generated::new("", bytes));
}

fn compression_header(uncompressed_size: u64) -> Vec<u8> {
    let header = CompressionHeader64 {
        ch_type: U32::new(LE, elf::ELFCOMPRESS_ZLIB),
        ch_reserved: U32::new(LE, 0),
        ch_size: U64::new(LE, uncompressed_size),
        ch_addralign: U64::new(LE, 1),
    };
    bytes_of(&header).to_vec()
}
