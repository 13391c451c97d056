//! Where Go's symbols meet those of C and of shared libraries.
//!
//! Input: the layout of Go's live symbols. Output: its [`Linkage`], and in an internal link the C
//! code that Go uses. What an external linker or the system's loader must fill in is left to them
//! as an import.

use rustc_hash::FxHashMap;
use tuco_obj::Abi;
use tuco_platform::layout::WORD;
use tuco_tool::BuildMode;

use crate::cgo::{self, Export};
use crate::group::{Group, Place};
use crate::layout::{Generated, Layout};
use crate::mark::Marks;
use crate::mode::{Mode, Product};
use crate::program::{Program, SymId, Symbol};

/// Where C's start-up code enters a program.
pub(crate) const C_ENTRY: &str = "main";
const HOST_MAIN: &str = "main.main";

#[derive(Default)]
pub(crate) struct Linkage {
    /// [`Place::Import`] counts in these.
    pub imports: Vec<Import>,
    /// The shared libraries to load, in a format that numbers them.
    pub libraries: Vec<String>,
    /// Go's symbols that stand for imports.
    pub imported: FxHashMap<SymId, Imported>,
    /// Go's symbols that stand for C's.
    pub defined_in_c: Vec<(SymId, Place)>,
    /// What the external linker, or else the system's loader, may look up.
    pub exports: Vec<Named>,
    /// In a plugin, the position among those of each symbol that another module's may replace.
    pub replaceable: FxHashMap<SymId, u32>,
    /// For the symbol table.
    pub native_symbols: Vec<Named>,
    /// Whether the system's loader writes to Go's constants.
    pub has_changing_constants: bool,
}

pub(crate) struct Import {
    pub symbol: cgo::Import,
    /// Whether the program can do without it.
    pub is_weak: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Imported {
    pub index: u32,
    /// Code that jumps to it. An external linker makes its own.
    pub stub: Option<Place>,
    /// The word that the system's loader puts its address in.
    pub slot: Option<Place>,
}

pub(crate) struct Named {
    pub name: Vec<u8>,
    pub place: Place,
    pub size: u64,
    pub is_local: bool,
}

impl Named {
    pub fn export(name: &str, symbol: Symbol<'_, '_>) -> Self {
        let size = symbol.record().size().into();
        Self { name: name.into(), place: Place::Symbol(symbol.id()), size, is_local: false }
    }
}

/// The variables that Go declares only to have a name for something imported.
pub(crate) fn placeholders<'p>(program: &'p Program<'_>) -> impl Iterator<Item = SymId> + 'p {
    let declared = program.cgo.imported_names().filter_map(|name| program.lookup(name, Abi::Abi0));
    declared.filter(|&id| is_placeholder(program, program.symbol(id)))
}

pub(crate) fn is_placeholder(program: &Program<'_>, symbol: Symbol<'_, '_>) -> bool {
    let name = symbol.text_name();
    let is_empty = !symbol.is_text() && symbol.data().is_empty();
    program.cgo.static_imports.contains(&*name)
        || is_empty && program.cgo.dynamic_imports.contains_key(&*name)
}

/// Go's definition of what C calls `name`.
pub(crate) fn defined_in_go<'p, 'a>(
    program: &'p Program<'a>,
    name: &str,
) -> Option<Symbol<'p, 'a>> {
    let id = match program.cgo.exports.get(name) {
        Some(export) => program.lookup(&export.local, export.abi),
        None => program.lookup(name, Abi::Abi0),
    };
    let symbol = program.symbol(id?);
    (symbol.is_defined() && !is_placeholder(program, symbol)).then_some(symbol)
}

/// The names that the product shows to whoever completes it.
pub(crate) fn exported_names<'p>(program: &'p Program<'_>) -> impl Iterator<Item = &'p str> {
    let Mode { build, product, .. } = program.mode;
    let is_shown = move |export: &Export| match product {
        Product::Static => false,
        Product::Dynamic => export.is_dynamic,
        Product::Object => true,
    };

    // The runtime exports its entry point in every mode, but a library's host has its own.
    let entry = (product == Product::Object && !build.is_library()).then_some(C_ENTRY);
    let listed = program.cgo.exports.iter();
    let listed = listed.filter(move |(name, export)| *name != C_ENTRY && is_shown(export));
    listed.map(|(name, _)| name.as_str()).chain(entry)
}

/// The live symbols that Go does not define, and that something else could.
pub(crate) fn open_references<'p, 'a>(
    program: &'p Program<'a>,
    layout: &Layout,
) -> Vec<Symbol<'p, 'a>> {
    let is_open = |symbol: &Symbol<'_, '_>| {
        let record = symbol.record();
        let is_global = record.abi() == Abi::Abi0 as u16 && !record.is_file_local();
        // A plugin's copy of the runtime calls it, but only the program has it.
        let is_hosts =
            program.mode.build == BuildMode::Plugin && symbol.name() == HOST_MAIN.as_bytes();
        is_hosts || is_global && (!symbol.is_defined() || is_placeholder(program, *symbol))
    };
    layout.unplaced().iter().map(|&id| program.symbol(id)).filter(is_open).collect()
}

/// Leaves all of C to the external linker.
pub(crate) fn defer(program: &Program<'_>, marks: &Marks, layout: &mut Layout) {
    let mut linkage = Linkage::default();
    let mut indexes = FxHashMap::default();
    for symbol in open_references(program, layout) {
        let name = symbol.text_name();
        let name = match program.cgo.dynamic_imports.get(&*name) {
            Some(import) => import.name.clone(),
            None if name == HOST_MAIN => name.into_owned(),
            // We can say more about a missing symbol of Go's, whose name has a package or a kind.
            None if name.contains(['.', ':']) && !is_placeholder(program, symbol) => continue,
            None => name.into_owned(),
        };

        let index = *indexes.entry(name).or_insert_with_key(|name: &String| {
            let symbol = cgo::Import { name: name.clone(), ..Default::default() };
            linkage.imports.push(Import { symbol, is_weak: false });
            linkage.imports.len() as u32 - 1
        });
        linkage.imported.insert(symbol.id(), Imported { index, stub: None, slot: None });
    }

    for name in exported_names(program) {
        let symbol = defined_in_go(program, name);
        linkage.exports.extend(symbol.map(|symbol| Named::export(name, symbol)));
    }
    layout.linkage = linkage;

    // Only tools read the build information, so `--gc-sections` would drop it.
    let mut anchor = Generated::default();
    anchor.pointer(Place::start(Group::BuildInfo));
    layout.append(Group::NoptrData, WORD, anchor);

    // When it is loaded, a library for C starts the runtime, and a plugin announces its module.
    if program.mode.build.is_library() {
        let mut start = Place::Symbol(marks.entry);
        if program.mode.build == BuildMode::Plugin
            && let Some(pass_address) = program.port.arch.pass_address
        {
            let call = pass_address(Place::start(Group::Module), start);
            start = layout.append(Group::NativeText, WORD, call);
        }
        let mut constructors = Generated::default();
        constructors.pointer(start);
        layout.append(Group::Constructors, WORD, constructors);
    }
    if program.mode.defers_thread_offset {
        add_thread_storage(layout);
    }
}

/// Makes room for `g` in the storage that the C library gives each thread.
pub(crate) fn add_thread_storage(layout: &mut Layout) {
    layout.reserve(Group::ThreadLocal, WORD, WORD);
}
