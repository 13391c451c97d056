//! What the symbol table lists. It names functions and variables; types, strings and tables are
//! named only as wholes.

use tuco_obj::{Abi, SymFlags};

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

pub(crate) struct Entry<'a> {
    name: &'a [u8],
    suffix: &'static str,
    pub group: Group,
    pub is_local: bool,
    pub address: u64,
    pub size: u64,
}

impl Entry<'_> {
    pub fn write_name(&self, out: &mut Vec<u8>) {
        if self.name.is_ascii() {
            out.extend_from_slice(self.name);
        } else {
            out.extend_from_slice(String::from_utf8_lossy(self.name).replace('·', ".").as_bytes());
        }
        out.extend_from_slice(self.suffix.as_bytes());
    }
}

/// Visits the linker's own symbols, and then those of the inputs by address.
pub(crate) fn for_each(program: &Program<'_>, image: &Image, mut visit: impl FnMut(Entry<'_>)) {
    let wholes = WHOLES.iter().map(|&(group, name)| (name, Place::start(group), image[group].size));
    for (name, place, size) in image.linker_symbols().chain(wholes) {
        let (Place::At(group, _) | Place::End(group)) = place else { continue };
        if name.starts_with("internal/fuzz.") && image[group].size == 0 {
            continue;
        }
        let address = image.address_of(place);
        visit(Entry {
            name: name.as_bytes(),
            suffix: "",
            group,
            is_local: size == 0,
            address,
            size,
        });
    }

    for &group in Group::ALL.iter().filter(|&&group| WHOLES.iter().all(|whole| whole.0 != group)) {
        for piece in &image[group].pieces {
            let symbol = program.symbol(piece.id);
            if !group.is_text() && !is_listed(symbol) {
                continue;
            }
            let class = program.folds.class(piece.id);
            visit(Entry {
                name: class.map_or(symbol.name(), |class| &class.name),
                suffix: if group.is_text() && has_go_twin(program, symbol) { ".abi0" } else { "" },
                group,
                // Several classes may have one name.
                is_local: symbol.record().is_file_local()
                    || symbol.has(SymFlags::LOCAL)
                    || class.is_some(),
                address: image.start(group) + u64::from(piece.offset),
                size: piece.size.into(),
            });
        }
    }
}

/// About as many entries and bytes of names as [`for_each`] will give, so that a table of megabytes
/// need not grow.
pub(crate) fn estimate(program: &Program<'_>, image: &Image) -> (usize, usize) {
    let functions = &image[Group::Text].pieces;
    let names: usize =
        functions.iter().map(|piece| program.symbol(piece.id).name().len() + 1).sum();
    let with_data = |size: usize| size + size / 2;
    (with_data(functions.len()), with_data(names))
}

/// Leaves out data that the compiler made up, except for floats and itabs, which help in reading
/// disassembly.
fn is_listed(symbol: Symbol<'_, '_>) -> bool {
    let name = symbol.name();
    if symbol.is_hashed() {
        return name.starts_with(b"$f") || symbol.has(SymFlags::ITAB);
    }
    let is_temporary = symbol.record().is_file_local() && !symbol.object.is_assembly();
    !(name.is_empty()
        || is_temporary
        || name.ends_with("·f".as_bytes())
        || name.starts_with(b"runtime.gcbits."))
}

/// Whether an ABI0 function needs a suffix to tell it from the Go function of the same name.
fn has_go_twin(program: &Program<'_>, function: Symbol<'_, '_>) -> bool {
    function.record().abi() == Abi::Abi0 as u16
        && program.names.get(function.name(), Abi::Internal as u16).is_some()
}
