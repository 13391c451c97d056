//! ELF executables and objects. The whole of an executable is mapped at one base, up to the zeroed
//! sections.

mod dynamic;
mod headers;
mod reader;
mod relocatable;
mod segments;
mod symbols;

use object::elf::{self, CompressionHeader64};
use object::{LittleEndian as LE, U32, U64, bytes_of};

use self::headers::{SectionHeader, Sections, Tail};
use self::symbols::SymbolTable;
use super::{Format, Frame, Part, Placement};
use crate::dwarf::{self, Linked};
use crate::error::Result;
use crate::fixup::{Fixup, FixupKind};
use crate::group::{Group, SECTIONS, Section, SectionId};
use crate::layout::{Generated, Layout};
use crate::mode::Product;
use crate::native;
use crate::options::Options;
use crate::program::Program;

/// Where the start of the file is mapped.
const BASE_ADDRESS: u64 = 0x40_0000;
const GO_BUILD_ID_NOTE: u32 = 4;
const NOTE_ALIGN: u64 = 4;
/// Of the structures in the file, whose widest fields have 64 bits.
const TABLE_ALIGN: u64 = 8;

pub(crate) struct Elf {
    /// An `EM_*` number.
    pub machine: u16,
    /// The largest page that a kernel for the machine may use.
    pub page_size: u64,
    /// Where C libraries install their dynamic loaders, the most common first.
    pub loaders: &'static [&'static str],
    /// The machine's number for every kind of relocation.
    pub fixups: &'static [(FixupKind, u32)],
}

impl Elf {
    fn fixup_kind(&self, number: u32) -> Option<FixupKind> {
        self.fixups.iter().find(|row| row.1 == number).map(|row| row.0)
    }

    fn fixup_number(&self, kind: FixupKind) -> u32 {
        self.fixups.iter().find(|row| row.0 == kind).expect("the port numbers every kind").1
    }
}

impl Format for Elf {
    fn is_native_object(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(&elf::ELFMAG)
    }

    fn read_native_object<'a>(
        &self,
        bytes: &'a [u8],
    ) -> std::result::Result<native::object::Object<'a>, String> {
        reader::read(self, bytes).map_err(|problem| problem.to_string())
    }

    fn makes_objects(&self) -> bool {
        true
    }

    /// Those of Go's sections are the official linker's, by which tools find Go's tables.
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
            SectionId::NativeText => ".text.native",
            SectionId::NativeRodata => ".rodata.native",
            SectionId::NativeData => ".data.native",
            SectionId::NativeBss => ".bss.native",
            SectionId::NativeFrames => ".eh_frame",
            SectionId::Stubs => ".plt.got",
            SectionId::Slots => ".got",
            SectionId::ThreadLocal => ".tbss",
            SectionId::Constructors => ".init_array",
            SectionId::LoaderPath => ".interp",
            SectionId::SymbolHash => ".hash",
            SectionId::LoaderSymbols => ".dynsym",
            SectionId::LoaderNames => ".dynstr",
            SectionId::SymbolVersions => ".gnu.version",
            SectionId::NeededVersions => ".gnu.version_r",
            SectionId::LoaderFixups => ".rela.dyn",
            SectionId::LoaderIndex => ".dynamic",
        }
    }

    fn add_tables(
        &self,
        program: &Program<'_>,
        layout: &mut Layout,
        options: &Options,
    ) -> Result<()> {
        let product = program.mode.product;
        add_note(
            layout,
            Group::GoBuildId,
            b"Go\0\0",
            GO_BUILD_ID_NOTE,
            options.build_id.as_bytes(),
        );
        // An external linker writes this note itself.
        if product != Product::Object {
            let id = &options.gnu_build_id;
            add_note(layout, Group::SystemBuildId, b"GNU\0", elf::NT_GNU_BUILD_ID, id);
        }
        if product == Product::Dynamic {
            dynamic::add_tables(self, program, layout, options)?;
        }
        Ok(())
    }

    fn base_address(&self) -> u64 {
        BASE_ADDRESS
    }

    fn place_sections(&self, layout: &Layout, product: Product) -> Vec<Placement> {
        let mut placements = Vec::new();
        let mut end = BASE_ADDRESS + segments::front_size(product);
        let mut previous = SECTIONS[0].segment;
        // In an object, even the address that ends a section must tell which section is meant.
        let gap = u64::from(product == Product::Object);
        for section in SECTIONS {
            // The notes share the headers' page, and code starts on the next.
            let segment = segments::segment_of(section, product, &layout.linkage);
            let starts_page = section.id == SectionId::Text || segment != previous;
            let least_align = if starts_page { self.page_size } else { 1 };
            let address = end.next_multiple_of(layout.section_align(section).max(least_align));
            placements.push(Placement { address, file_offset: address - BASE_ADDRESS });

            end = address + layout.section_size(section) + gap;
            previous = segment;
        }
        placements
    }

    fn frame<'l>(&'l self, linked: Linked<'l, '_>) -> Result<Frame<'l>> {
        let product = linked.program.mode.product;
        let parts =
            if product == Product::Object { Vec::new() } else { self.frame_executable(linked)? };
        let finish = move |fixups: &[Fixup]| {
            Ok(match product {
                Product::Static => Vec::new(),
                Product::Dynamic => dynamic::late_tables(self, linked, fixups),
                Product::Object => {
                    let dwarf = dwarf::build(linked, compression_header)?;
                    relocatable::frame(self, linked, dwarf, fixups)
                }
            })
        };
        Ok(Frame { parts, finish: Box::new(finish) })
    }
}

impl Elf {
    fn frame_executable<'l>(&self, linked: Linked<'l, '_>) -> Result<Vec<Part<'l>>> {
        let Linked { program, marks, image, options, .. } = linked;
        let (dwarf, symbols) = rayon::join(
            || dwarf::build(linked, compression_header),
            || (!options.strip_symbols).then(|| SymbolTable::of_executable(program, image)),
        );

        let sections = Sections::new(image);
        let mut tail = Tail::new(image);
        for &(section, _) in &sections.0 {
            let header = SectionHeader::loaded(image, &sections, section);
            tail.add_header(self.section_name(section), header);
        }
        for section in dwarf? {
            tail.add_dwarf(section);
        }
        if let Some(symbols) = symbols {
            tail.add_symbols(symbols);
        }

        let kind = if program.mode.build.is_movable() { elf::ET_DYN } else { elf::ET_EXEC };
        let entry = image.address(marks.entry).unwrap_or(0);
        let segments = segments::program_headers(image, program.mode.product, self.page_size);
        Ok(tail.finish(self, kind, entry, &segments))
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
