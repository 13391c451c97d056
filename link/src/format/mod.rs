//! What the linker needs from the format of an executable file.

pub(crate) mod elf;

use crate::dwarf::Linked;
use crate::error::Result;
use crate::group::Section;
use crate::layout::Layout;
use crate::options::Options;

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

    fn section_name(&self, section: &Section) -> &'static str;

    /// Fills the two sections for build ids.
    fn add_build_ids(&self, layout: &mut Layout, options: &Options);

    /// An address that lies below every section.
    fn base_address(&self) -> u64;

    /// Places each of [`SECTIONS`](crate::group::SECTIONS), at rising addresses.
    fn place_sections(&self, layout: &Layout) -> Vec<Placement>;

    /// Everything in the file besides those sections: the headers, the symbol table and DWARF.
    fn frame(&self, linked: Linked<'_, '_>) -> Result<Vec<Part>>;
}
