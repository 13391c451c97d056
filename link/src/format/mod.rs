//! What the linker needs from the format of an executable file.

pub(crate) mod elf;
pub(crate) mod macho;
pub(crate) mod pe;
pub(crate) mod wasm;

use std::borrow::Cow;

use crate::dwarf::Linked;
use crate::error::Result;
use crate::fixup::Fixup;
use crate::group::Section;
use crate::layout::Layout;
use crate::mode::Product;
use crate::native;
use crate::options::Options;
use crate::program::{Program, SymId};

/// Where the first byte of a section or a group lies.
#[derive(Clone, Copy, Default)]
pub(crate) struct Placement {
    pub address: u64,
    pub file_offset: u64,
}

/// Bytes of the file, and their offset in it.
pub(crate) type Part<'b> = (u64, Cow<'b, [u8]>);

/// Makes the parts that depend on the fixups, which come in the order of their sections.
pub(crate) type Finish<'l> = Box<dyn FnOnce(&[Fixup]) -> Result<Vec<Part<'l>>> + Send + 'l>;

/// Makes a part that depends on the rest of the file, and takes the place of zeros in it.
pub(crate) type Touch = fn(&[u8]) -> Part<'static>;

pub(crate) struct Frame<'l> {
    /// Those that are ready.
    pub parts: Vec<Part<'l>>,
    pub finish: Finish<'l>,
}

pub(crate) trait Format: Sync {
    /// Whether `bytes` are a C compiler's object in this format.
    fn is_native_object(&self, bytes: &[u8]) -> bool;

    fn read_native_object<'a>(
        &self,
        bytes: &'a [u8],
    ) -> std::result::Result<native::object::Object<'a>, String>;

    /// Whether it can make an object for an external linker.
    fn makes_objects(&self) -> bool {
        false
    }

    /// Whether the name of a dynamic import stands for a slot that holds its address, which
    /// [`add_tables`](Self::add_tables) makes.
    fn imports_name_slots(&self) -> bool {
        false
    }

    /// Whether functions have numbers in place of addresses, and pcs are not offsets in their code.
    /// [`frame`](Self::frame) then makes the whole file.
    fn numbers_functions(&self) -> bool {
        false
    }

    /// Go's symbols that the format's tables refer to.
    fn roots(&self, _: &Program<'_>) -> Vec<SymId> {
        Vec::new()
    }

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

    /// What the file has besides those sections: the headers, the symbol table, DWARF and the
    /// loader's tables. It runs while they are rendered.
    fn frame<'l>(&'l self, linked: Linked<'l, '_>) -> Result<Frame<'l>>;

    /// What is still to be done, in this order, once the file is whole.
    fn last_touches(&self, _: &Options) -> Vec<Touch> {
        Vec::new()
    }
}
