//! The ELF symbol table. It names functions and variables; types, strings and tables are named only as wholes.

use object::elf::{self, Sym64};
use object::{LittleEndian as LE, U16, U32, U64};
use tuco_obj::{Abi, SymFlags};

use crate::elf::section_index;
use crate::group::{Group, Place};
use crate::layout::Image;
use crate::program::{Program, Symbol};

/// Groups whose symbols are not listed, and the name that covers each.
const WHOLES: [(Group, &str); 4] = [
    (Group::Types, "type:*"),
    (Group::Strings, "go:string.*"),
    (Group::PcTables, "runtime.pctab"),
    (Group::Funcdata, "go:func.*"),
];

#[derive(Default)]
pub(crate) struct SymbolTable {
    /// ELF wants these before the global ones.
    pub locals: Vec<Sym64<LE>>,
    pub globals: Vec<Sym64<LE>>,
    pub names: Vec<u8>,
}

/// Everything about a symbol but its name.
struct Entry {
    section: u16,
    kind: u8,
    is_local: bool,
    address: u64,
    size: u64,
}

impl SymbolTable {
    pub fn build(program: &Program<'_>, image: &Image) -> Self {
        let mut table = Self { locals: vec![Sym64::default()], names: vec![0], ..Self::default() };
        // Debuggers and profilers take the language from a file symbol.
        table.add(
            b"go.go",
            "",
            Entry { section: elf::SHN_ABS, kind: elf::STT_FILE, is_local: true, address: 0, size: 0 },
        );
        let wholes = WHOLES.iter().map(|&(group, name)| (name, Place::start(group), image[group].size));
        for (name, place, size) in image.linker_symbols().chain(wholes) {
            let (Place::At(group, _) | Place::End(group)) = place else { continue };
            let (section, address) = (section_index(image, group), image.address_of(place));
            table.add(name.as_bytes(), "", Entry { section, kind: kind(group), is_local: size == 0, address, size });
        }
        for &group in Group::ALL.iter().filter(|&&group| WHOLES.iter().all(|whole| whole.0 != group)) {
            let section = section_index(image, group);
            for piece in &image[group].pieces {
                let symbol = program.symbol(piece.id);
                if group.is_text() || is_listed(symbol) {
                    let is_local = symbol.record().is_file_local() || symbol.has(SymFlags::LOCAL);
                    let (address, size) = (image.start(group) + u64::from(piece.offset), piece.size.into());
                    let suffix = if group.is_text() && has_go_twin(program, symbol) { ".abi0" } else { "" };
                    table.add(symbol.name(), suffix, Entry { section, kind: kind(group), is_local, address, size });
                }
            }
        }
        table
    }

    fn add(&mut self, name: &[u8], suffix: &str, entry: Entry) {
        let binding = if entry.is_local { elf::STB_LOCAL } else { elf::STB_GLOBAL };
        let list = if entry.is_local { &mut self.locals } else { &mut self.globals };
        list.push(Sym64 {
            st_name: U32::new(LE, self.names.len() as u32),
            st_info: binding << 4 | entry.kind,
            st_other: elf::STV_DEFAULT,
            st_shndx: U16::new(LE, entry.section),
            st_value: U64::new(LE, entry.address),
            st_size: U64::new(LE, entry.size),
        });
        if name.is_ascii() {
            self.names.extend_from_slice(name);
        } else {
            self.names.extend_from_slice(String::from_utf8_lossy(name).replace('·', ".").as_bytes());
        }
        self.names.extend_from_slice(suffix.as_bytes());
        self.names.push(0);
    }
}

fn kind(group: Group) -> u8 {
    if group.is_text() { elf::STT_FUNC } else { elf::STT_OBJECT }
}

/// Leaves out data that the compiler made up, except for floats and itabs, which help in reading disassembly.
fn is_listed(symbol: Symbol<'_, '_>) -> bool {
    let name = symbol.name();
    if symbol.is_hashed() {
        return name.starts_with(b"$f") || symbol.has(SymFlags::ITAB);
    }
    let is_temporary = symbol.record().is_file_local() && !symbol.object.is_assembly();
    !(name.is_empty() || is_temporary || name.ends_with("·f".as_bytes()) || name.starts_with(b"runtime.gcbits."))
}

/// Whether an ABI0 function needs a suffix to tell it from the Go function of the same name.
fn has_go_twin(program: &Program<'_>, function: Symbol<'_, '_>) -> bool {
    function.record().abi() == Abi::Abi0 as u16 && program.names.get(function.name(), Abi::Internal as u16).is_some()
}
