//! PE executables for Windows.
//!
//! The image makes up the sections in front. The tables for the system and for tools follow it, in
//! sections that are built once every address is known.

mod headers;
mod imports;
mod resources;
mod sections;
mod symbols;
pub(crate) mod unwind_amd64;

use std::mem::offset_of;

use object::pe::{self, ImageLoadConfigDirectory64};
use tuco_obj::Abi;
use tuco_platform::layout::WORD;

use self::resources::Resources;
use self::sections::{DISCARDABLE, READ_ONLY, Sections, WRITABLE};
use self::symbols::SymbolTable;
use super::{Format, Frame, Part, Placement};
use crate::dwarf::{self, Linked};
use crate::error::Result;
use crate::fixup::Fixup;
use crate::group::{Group, Section};
use crate::layout::{Generated, Layout};
use crate::mode::Product;
use crate::native;
use crate::options::Options;
use crate::program::{Program, SymId};

/// Where the program is loaded if it is not moved, as with other linkers for Windows.
const BASE_ADDRESS: u64 = 0x1_4000_0000;
const PAGE_SIZE: u64 = 4096;
const LOAD_SETTINGS: Group = Group::LoaderIndex;
/// A function that Go calls other code from, and the handler of exceptions that reach it.
const HANDLED_FUNCTION: &str = "runtime.asmcgocall_landingpad";
const HANDLER: &str = "runtime.sehtramp";

pub(crate) struct Pe {
    /// An `IMAGE_FILE_MACHINE_*` number.
    pub machine: u16,
    /// Makes the tables by which the system unwinds stacks, given where the descriptions will lie.
    /// As with gc, only amd64 has them.
    pub unwind: fn(Linked<'_, '_>, u32) -> Result<Unwinding>,
}

#[derive(Default)]
pub(crate) struct Unwinding {
    /// For `.xdata`: the shapes of frames.
    descriptions: Vec<u8>,
    /// For `.pdata`: each function that has one, by address.
    functions: Vec<u8>,
}

/// An address as the tables hold it.
fn relative(address: u64) -> u32 {
    (address - BASE_ADDRESS) as u32
}

impl Format for Pe {
    fn is_native_object(&self, bytes: &[u8]) -> bool {
        let machine = bytes.first_chunk().map(|&number| u16::from_le_bytes(number));
        machine.and_then(resources::relocation_kind).is_some()
    }

    /// Resources have no symbols to link, and [`frame`](Self::frame) takes them.
    fn read_native_object<'a>(
        &self,
        bytes: &'a [u8],
    ) -> std::result::Result<native::object::Object<'a>, String> {
        Resources::read(bytes).map(|_| native::object::Object::default())
    }

    fn imports_name_slots(&self) -> bool {
        true
    }

    fn roots(&self, program: &Program<'_>) -> Vec<SymId> {
        Vec::from_iter(program.lookup(HANDLER, Abi::Abi0))
    }

    fn section_name(&self, section: &Section) -> &'static str {
        sections::holder(section).name
    }

    fn add_tables(
        &self,
        program: &Program<'_>,
        layout: &mut Layout,
        options: &Options,
    ) -> Result<()> {
        let text = tuco_buildid::text::spell(&options.build_id);
        layout.append(Group::GoBuildId, 1, Generated::new("", text));
        layout.append(LOAD_SETTINGS, WORD, Generated::new("_load_config_used", load_settings()));
        imports::add_slots(program, layout)
    }

    fn base_address(&self) -> u64 {
        BASE_ADDRESS
    }

    fn place_sections(&self, layout: &Layout, _: Product) -> Vec<Placement> {
        sections::place(layout)
    }

    fn frame<'l>(&'l self, linked: Linked<'l, '_>) -> Result<Frame<'l>> {
        let Linked { program, image, options, .. } = linked;
        let mut sections = Sections::of_image(image);
        let unwind_start = sections.next_address();
        let (dwarf, unwinding) = rayon::join(
            || dwarf::build(linked, dwarf::gnu_compression_header),
            || (self.unwind)(linked, unwind_start),
        );

        let unwinding = unwinding?;
        sections.add(".xdata", READ_ONLY, unwinding.descriptions);
        let functions = sections.add(".pdata", READ_ONLY, unwinding.functions);
        sections.directories[pe::IMAGE_DIRECTORY_ENTRY_EXCEPTION] = functions;

        let mut symbols = SymbolTable::new();
        for section in dwarf? {
            let name = symbols.section_name(&format!(".{}", section.gnu_name()));
            sections.add(&name, DISCARDABLE, section.pieces.concat());
        }
        if !options.strip_symbols {
            symbols.add_all(program, image, &sections);
        }

        let tables = imports::Tables::new(image, sections.next_address());
        let index = sections.add(".idata", WRITABLE, tables.index);
        sections.directories[pe::IMAGE_DIRECTORY_ENTRY_IMPORT] = index;
        sections.directories[pe::IMAGE_DIRECTORY_ENTRY_IAT] = sections::span(image, imports::SLOTS);
        sections.parts.push((image.file_offset(imports::SLOTS), tables.slots.into()));
        let settings = sections::span(image, LOAD_SETTINGS);
        sections.directories[pe::IMAGE_DIRECTORY_ENTRY_LOAD_CONFIG] = settings;

        let resources = Resources::of_program(program)?;
        let traits = headers::Traits::new(self, linked);
        Ok(Frame {
            parts: std::mem::take(&mut sections.parts),
            finish: Box::new(move |fixups| finish(sections, symbols, resources, &traits, fixups)),
        })
    }
}

fn finish(
    mut sections: Sections,
    symbols: SymbolTable,
    resources: Option<Resources>,
    traits: &headers::Traits,
    fixups: &[Fixup],
) -> Result<Vec<Part<'static>>> {
    let relocations = sections.add(".reloc", DISCARDABLE, base_relocations(fixups));
    sections.directories[pe::IMAGE_DIRECTORY_ENTRY_BASERELOC] = relocations;

    // In a section, the table survives tools that sign the file or edit its resources.
    let (symbol_count, table) = symbols.finish();
    let symbols_offset = if table.is_empty() { 0 } else { sections.next_offset() };
    sections.add(".symtab", DISCARDABLE, table);

    // Those tools also want the resources last, where they can grow.
    if let Some(resources) = resources {
        let bytes = resources.placed_at(sections.next_address());
        let span = sections.add(".rsrc", READ_ONLY, bytes);
        sections.directories[pe::IMAGE_DIRECTORY_ENTRY_RESOURCE] = span;
    }

    let front = headers::write(traits, &sections, symbols_offset, symbol_count)?;
    sections.parts.push((0, front.into()));
    Ok(sections.parts)
}

/// Lists the pointers that the loader moves with the program, in a block for each page.
fn base_relocations(fixups: &[Fixup]) -> Vec<u8> {
    const PAGE: u32 = PAGE_SIZE as u32;
    let mut addresses: Vec<_> = fixups.iter().map(|fixup| relative(fixup.address)).collect();
    addresses.sort_unstable();

    let mut table = Vec::new();
    for block in addresses.chunk_by(|a, b| a / PAGE == b / PAGE) {
        // An entry of zero is skipped, and keeps the next block aligned.
        let size = size_of::<pe::ImageBaseRelocation>() + 2 * block.len().next_multiple_of(2);
        let end = table.len() + size;
        table.extend((block[0] / PAGE * PAGE).to_le_bytes());
        table.extend((size as u32).to_le_bytes());
        for address in block {
            table.extend((pe::IMAGE_REL_BASED_DIR64 << 12 | (address % PAGE) as u16).to_le_bytes());
        }
        table.resize(end, 0);
    }
    table
}

/// Windows wants a program that asks for version 10 to have a stack cookie, or to say that it has
/// no use for one.
fn load_settings() -> Vec<u8> {
    const SIZE: usize = size_of::<ImageLoadConfigDirectory64>();
    let mut bytes = vec![0; SIZE];
    for (at, value) in [
        (offset_of!(ImageLoadConfigDirectory64, size), SIZE as u32),
        (
            offset_of!(ImageLoadConfigDirectory64, guard_flags),
            pe::IMAGE_GUARD_SECURITY_COOKIE_UNUSED,
        ),
    ] {
        bytes[at..at + 4].copy_from_slice(&value.to_le_bytes());
    }
    bytes
}
