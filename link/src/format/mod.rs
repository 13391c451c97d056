//! What the linker needs from the format of an executable file.

pub(crate) mod elf;

use crate::dwarf::Linked;
use crate::error::Result;
use crate::fixup::Fixup;
use crate::group::Section;
use crate::layout::Layout;
use crate::mode::Product;
use crate::native;
use crate::options::Options;
use crate::program::Program;

/// Where the first byte of a section or a group lies.
#[derive(Clone, Copy, Default)]
pub(crate) struct Placement {
    pub address: u64,
    pub file_offset: u64,
}

/// Bytes of the file, and their offset in it.
pub(crate) type Part = (u64, Vec<u8>);

pub(crate) trait Format: Sync {
    /// Whether `bytes` are a C compiler's object in this format.
    fn is_native_object(&self, bytes: &[u8]) -> bool;

    fn read_native_object<'a>(
        &self,
        bytes: &'a [u8],
    ) -> std::result::Result<native::object::Object<'a>, String>;

    fn section_name(&self, section: &Section) -> &'static str;

    /// Completes the layout with the build ids, and with what the system's loader reads.
    fn add_tables(
        &self,
        program: &Program<'_>,
        layout: &mut Layout,
        options: &Options,
    ) -> Result<()>;

    /// An address that lies below every section.
    fn base_address(&self) -> u64;

    /// Places each of [`SECTIONS`](crate::group::SECTIONS), at rising addresses.
    fn place_sections(&self, layout: &Layout, product: Product) -> Vec<Placement>;

    /// What an executable has besides those sections: the headers, the symbol table and DWARF.
    fn frame(&self, linked: Linked<'_, '_>) -> Result<Vec<Part>>;

    /// The loader's tables that could not be made before the sections were rendered.
    fn loader_tables(&self, linked: Linked<'_, '_>, fixups: &[Fixup]) -> Vec<Part>;

    /// Like [`frame`](Self::frame), for an object. `fixups` are in the order of their sections.
    fn frame_object(&self, linked: Linked<'_, '_>, fixups: &[Fixup]) -> Result<Vec<Part>>;
}
