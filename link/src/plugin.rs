//! What lets a program and its plugins be one Go program.
//!
//! A plugin holds a copy of every package that it uses, and the program and each plugin export all
//! their symbols. The plugin reaches even its own through the system's loader, which binds each
//! name to the first module that has it. So there is one of each variable and each type.

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_obj::{Abi, SymFlags, SymKind};
use tuco_platform::layout::WORD;
use tuco_tool::BuildMode;
use xxhash_rust::xxh3::xxh3_128;

use crate::group::{Group, Place};
use crate::layout::{Generated, Layout};
use crate::linkage::{self, Named};
use crate::mark::Marks;
use crate::options::Options;
use crate::program::{Object, Program, SymId, Symbol};

/// The compiler's table of all that a plugin offers: the 32-bit offsets of each name and type.
const OFFERS: &str = "go:plugin.tabs";
const OFFER_SIZE: u32 = 8;
/// It points to each of those.
const OFFERED: &str = "go:plugin.exports";
/// The size of the runtime's `modulehash`: two strings and a pointer.
const PACKAGE_HASH_SIZE: usize = 5 * WORD as usize;
/// Starts the names of symbols that each plugin has for itself.
const PRIVATE_PREFIX: &[u8] = b"go:plugin.";
/// Longer names of types are hashed. They can run to kilobytes, and the loader compares them.
const LONGEST_TYPE_NAME: usize = 40;

/// The fields of a plugin's `moduledata` that a program's leaves empty: addresses and lengths.
pub(crate) struct Tables {
    pub offers: (Place, usize),
    pub path: (Place, usize),
    pub package_hashes: (Place, usize),
}

/// What must live although nothing in this module may use it.
pub(crate) fn roots(program: &Program<'_>) -> Vec<SymId> {
    if !program.mode.shares_symbols {
        return Vec::new();
    }

    // A package is initialized once, by the first module that has it. That module must therefore
    // hold all of the package's variables, and the nameless data that they point to.
    let is_variable = |symbol: &Symbol<'_, '_>| {
        let kinds = SymKind::NoptrData..=SymKind::NoptrBss;
        symbol.record().kind().is_some_and(|kind| kinds.contains(&kind))
    };
    let variables = program.objects.iter().flat_map(Object::all_symbols).filter(is_variable);
    let variables = variables.filter(|&symbol| is_shared(program, symbol)).map(Symbol::id);
    let tables = [OFFERS, OFFERED].map(|name| program.lookup(name, Abi::Abi0));
    variables.chain(tables.into_iter().flatten()).collect()
}

/// Exports every live symbol, and for a plugin adds what the runtime needs to load it.
pub(crate) fn share(
    program: &Program<'_>,
    marks: &Marks,
    layout: &mut Layout,
    options: &Options,
) -> Option<Tables> {
    if !program.mode.shares_symbols {
        return None;
    }
    let indexes = export_symbols(program, marks, layout);
    let package_hashes = export_package_hashes(program, layout);
    if program.mode.build != BuildMode::Plugin {
        return None;
    }

    layout.linkage.replaceable = indexes;
    let offers = program
        .lookup(OFFERS, Abi::Abi0)
        .map(|id| (Place::Symbol(id), (program.symbol(id).record().size() / OFFER_SIZE) as usize));
    let count = package_hashes.bytes.len() / PACKAGE_HASH_SIZE;
    Some(Tables {
        offers: offers.unwrap_or((Place::start(Group::Types), 0)),
        path: add_string(layout, options.main_prefix.as_bytes()),
        package_hashes: (layout.append(Group::Rodata, WORD, package_hashes), count),
    })
}

/// Whether `symbol` is the definition that other modules would mean by its name.
fn is_shared(program: &Program<'_>, symbol: Symbol<'_, '_>) -> bool {
    let name = symbol.name();
    let record = symbol.record();
    // An interface value's type is told by the address of its itab, which gc merges by content.
    if symbol.is_hashed() {
        return symbol.has(SymFlags::ITAB);
    }

    // A function without a package is one that C calls, and each module's C calls its own.
    let is_for_c = symbol.is_text() && !name.contains(&b'.');
    symbol.is_defined()
        && program.names.get(name, record.abi()) == Some(symbol.id())
        && !is_for_c
        && !name.starts_with(PRIVATE_PREFIX)
        && !linkage::is_placeholder(program, symbol)
        && !program.cgo.exports.contains_key(&*symbol.text_name())
}

/// Returns the position among the exports of each symbol.
fn export_symbols(
    program: &Program<'_>,
    marks: &Marks,
    layout: &mut Layout,
) -> FxHashMap<SymId, u32> {
    let exports = &mut layout.linkage.exports;
    let mut by_name = FxHashMap::default();
    let mut by_symbol = FxHashMap::default();
    for symbol in program.objects.iter().flat_map(Object::all_symbols) {
        if marks.is_live(symbol.id()) && is_shared(program, symbol) {
            let index = by_name.entry(exported_name(symbol)).or_insert_with_key(|name: &String| {
                exports.push(Named::export(name, symbol));
                exports.len() as u32 - 1
            });
            by_symbol.insert(symbol.id(), *index);
        }
    }
    by_symbol
}

fn exported_name(symbol: Symbol<'_, '_>) -> String {
    let name = symbol.name();
    let is_type = symbol.has(SymFlags::GO_TYPE | SymFlags::ITAB);
    // Linkers take what follows `@` for a version, and a struct's tag may hold any bytes.
    let is_plain = !name.contains(&b'@') && !name.contains(&0);
    let mut name = match str::from_utf8(name) {
        Ok(name) if is_plain && (!is_type || name.len() <= LONGEST_TYPE_NAME) => name.to_owned(),
        _ => format!("go:hashed.{:032x}", xxh3_128(name)),
    };

    if symbol.is_text() && symbol.record().abi() == Abi::Abi0 as u16 {
        name += ".abi0";
    }
    name
}

/// Exports each package's fingerprint, as a string. Returns the runtime's `modulehash` for each:
/// the package's path, its fingerprint here, and a pointer to that of the first module to have it.
fn export_package_hashes(program: &Program<'_>, layout: &mut Layout) -> Generated {
    let mut seen = FxHashSet::default();
    let mut table = Generated::default();
    for object in program.objects.iter().filter(|object| !object.is_assembly()) {
        // Each module has a main package of its own.
        if object.package == "main" || !seen.insert(object.package) {
            continue;
        }
        let fingerprint = add_string(layout, &object.file.fingerprint);
        let mut header = Generated::default();
        header.string(fingerprint);
        let size = header.bytes.len() as u64;
        let place = layout.append(Group::Rodata, WORD, header);

        table.string(add_string(layout, object.package.as_bytes()));
        table.string(fingerprint);
        table.pointer(Place::Export(layout.linkage.exports.len() as u32));

        let name = format!("go:link.pkghash.{}", object.package.replace('@', "%40"));
        layout.linkage.exports.push(Named { name: name.into(), place, size, is_local: false });
    }
    table
}

fn add_string(layout: &mut Layout, bytes: &[u8]) -> (Place, usize) {
    (layout.append(Group::Rodata, 1, Generated::new("", bytes.into())), bytes.len())
}
