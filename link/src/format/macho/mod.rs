//! Mach-O executables for macOS.
//!
//! The headers and the image make up the segments in front. DWARF follows in a segment that is not
//! mapped, and last come the tables that the system's loader, dyld, reads. Every executable is
//! position-independent, and has its imports bound before it starts.

mod commands;
mod fixups;
mod segments;
mod symbols;

use object::macho;
use tuco_buildid::macho::{UUID_SIZE, signature, uuid_range};

use self::commands::{Commands, Tables};
use self::segments::Segments;
use self::symbols::SymbolTable;
use super::{Format, Frame, Part, Placement, Touch};
use crate::dwarf::{self, Linked};
use crate::error::{LinkError, Result};
use crate::fixup::Fixup;
use crate::group::{Group, Section};
use crate::layout::{Generated, Layout};
use crate::native;
use crate::options::Options;
use crate::program::Program;

/// Where the start of the file is mapped, unless it is moved. Nothing may be mapped below.
const BASE_ADDRESS: u64 = 1 << 32;
/// That of arm64, which is the larger.
const PAGE_SIZE: u64 = 16 << 10;
const SYSTEM_LIBRARY: &str = "/usr/lib/libSystem.B.dylib";

pub(crate) struct MachO {
    /// A `CPU_TYPE_*` number, and its `CPU_SUBTYPE_*`.
    pub machine: (u32, u32),
    pub start: Start,
    /// Whether the system runs only programs with a signature.
    pub is_signed: bool,
    /// Functions of the system's library whose present form has another name on this machine.
    pub renamed: &'static [(&'static str, &'static str)],
}

/// How the runtime's entry point expects to be reached.
pub(crate) enum Start {
    /// As C's `main`.
    Called,
    /// With the arguments on the stack. The headers then hold the thread's registers: the number of
    /// their layout, how many there are, and which is the pc.
    Jumped { flavor: u32, registers: usize, pc: usize },
}

impl Format for MachO {
    fn is_native_object(&self, bytes: &[u8]) -> bool {
        bytes.starts_with(&macho::MH_MAGIC_64.to_le_bytes())
    }

    fn read_native_object<'a>(
        &self,
        _: &'a [u8],
    ) -> std::result::Result<native::object::Object<'a>, String> {
        Err("an object for macOS is not supported by tuco".into())
    }

    fn section_name(&self, section: &Section) -> &'static str {
        segments::section_name(section)
    }

    fn add_tables(
        &self,
        program: &Program<'_>,
        layout: &mut Layout,
        options: &Options,
    ) -> Result<()> {
        let text = tuco_buildid::text::spell(&options.build_id);
        layout.append(Group::GoBuildId, 1, Generated::new("", text));

        for import in layout.linkage.imports.iter_mut().map(|import| &mut import.symbol) {
            let renamed = self.renamed.iter().find(|(old, _)| *old == import.name);
            if let Some((_, new)) = renamed.filter(|_| import.library == SYSTEM_LIBRARY) {
                import.name = new.to_string();
            }
        }
        layout.linkage.libraries = libraries(program)?;
        Ok(())
    }

    fn base_address(&self) -> u64 {
        BASE_ADDRESS
    }

    fn place_sections(&self, layout: &Layout, _: crate::mode::Product) -> Vec<Placement> {
        segments::place(layout, commands::room(&layout.linkage.libraries))
    }

    fn frame<'l>(&'l self, linked: Linked<'l, '_>) -> Result<Frame<'l>> {
        let mut segments = Segments::of_image(linked.image, linked.program.port.arch);
        let (dwarf, symbols) = rayon::join(
            || dwarf::build(linked, dwarf::gnu_compression_header),
            || SymbolTable::new(linked, &segments),
        );

        let parts = segments.add_dwarf(dwarf?);
        let finish = move |fixups: &[Fixup]| self.finish(linked, segments, symbols, fixups);
        Ok(Frame { parts, finish: Box::new(finish) })
    }

    fn last_touches(&self, options: &Options) -> Vec<Touch> {
        let derives_uuid = options.gnu_build_id.is_empty() && !options.external.omits_build_id;
        let touches = [(derives_uuid, uuid_from_content as Touch), (self.is_signed, sign)];
        touches.into_iter().filter_map(|(is_wanted, touch)| is_wanted.then_some(touch)).collect()
    }
}

impl MachO {
    /// Makes the last segment, and then the headers.
    fn finish(
        &self,
        linked: Linked<'_, '_>,
        mut segments: Segments,
        symbols: SymbolTable,
        fixups: &[Fixup],
    ) -> Result<Vec<Part<'static>>> {
        let start = segments.next_offset();
        let mut bytes = Vec::new();
        let mut add = |table: &[u8], align: usize| {
            let offset = start + bytes.len() as u64;
            bytes.extend(table);
            bytes.resize(bytes.len().next_multiple_of(align), 0);
            offset..start + bytes.len() as u64
        };

        // `codesign` wants the tables in this order, without gaps.
        let rebases = add(&fixups::rebases(&segments, fixups), 8);
        let bindings = add(&fixups::bindings(&segments, linked.image.linkage(), fixups), 8);
        let records = add(object::bytes_of_slice(&symbols.records), 8);
        let indirect = add(symbols.indirect.as_flattened(), 8);
        let names = add(&symbols.names, signature::ALIGN);
        let signature =
            self.is_signed.then(|| add(&signature::blank(names.end, segments.code_size()), 1));

        if start + bytes.len() as u64 > u32::MAX.into() {
            return Err(LinkError::new("program too large: a file for macOS ends below 4 GiB"));
        }
        segments.add_tables(bytes.len() as u64);
        let tables = Tables { rebases, bindings, records, indirect, names, signature };
        let front = Commands::of(self, linked, &segments, &symbols, &tables).finish(self);
        Ok(vec![(start, bytes.into()), (0, front.into())])
    }
}

/// Every library that a directive names, since an import that names none may be in any of them.
fn libraries(program: &Program<'_>) -> Result<Vec<String>> {
    let of_imports = program.cgo.dynamic_imports.values().map(|import| &import.library);
    let mut libraries = vec![SYSTEM_LIBRARY.to_owned()];
    for library in program.cgo.libraries.iter().chain(of_imports) {
        if !library.is_empty() && !libraries.contains(library) {
            libraries.push(library.clone());
        }
    }

    if libraries.len() > macho::MAX_LIBRARY_ORDINAL.into() {
        return Err(LinkError::new(format_args!("too many libraries: {}", libraries.len())));
    }
    Ok(libraries)
}

/// dyld refuses a program without a UUID, so one that has no build id gets a hash of itself.
fn uuid_from_content(file: &[u8]) -> Part<'static> {
    let place = uuid_range(file).ok().flatten().expect("the headers have a UUID");
    let hash: [u8; UUID_SIZE] = xxhash_rust::xxh3::xxh3_128(file).to_le_bytes();
    (place.start as u64, hash.to_vec().into())
}

fn sign(file: &[u8]) -> Part<'static> {
    let signature = signature::Signature::find(file).expect("the file has a blank signature");
    let (offset, hashes) = signature.all_hashes(file);
    (offset as u64, hashes.into())
}
