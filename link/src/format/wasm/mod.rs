//! WebAssembly modules.
//!
//! Data lies in the one memory. Functions lie outside it, and have numbers: each is at its number in
//! the one table, and its pcs are that number shifted left.

mod code;
mod data;

use std::borrow::Cow;

use tuco_obj::Abi;
use tuco_platform::wasm::{EXPORT_PREFIX, GLOBALS, ValueType};
use tuco_tool::BuildMode;
use wasm_encoder::{
    ConstExpr, CustomSection, ElementSection, Elements, ExportKind, ExportSection, GlobalSection,
    GlobalType, MemorySection, MemoryType, Module, NameMap, NameSection, ProducersField,
    ProducersSection, RefType, TableSection, TableType,
};

use self::code::Functions;
use super::{Format, Frame, Placement};
use crate::dwarf::Linked;
use crate::error::{LinkError, Result};
use crate::group::{Group, Place, SECTIONS, Section, SectionId, Segment};
use crate::layout::{FIRST_FUNCTION, Layout, NUMBERED_CODE};
use crate::mode::Product;
use crate::native;
use crate::options::Options;
use crate::program::{Program, SymId, Symbol};

/// Below this are a page for nil, and the arguments and environment that `wasm_exec.js` writes.
const HOST_AREA_END: u64 = 4096 + 8192;
/// The runtime takes its first stack to have 16 KiB, though its variable for that has only 8. So
/// the stack gets room of its own.
const FIRST_STACK: &str = "runtime.wasmStack";
const FIRST_STACK_TOP: u64 = HOST_AREA_END + (20 << 10);
/// The runtime takes its first pages from what memory has beyond the variables.
const SPARE_MEMORY: u64 = 1 << 20;
const PAGE_SIZE: u64 = 64 << 10;

/// What a kind of host looks for in a module.
pub(crate) struct Wasm {
    pub memory_name: &'static str,
    /// The names of the entry point of a command, and of a library.
    pub entry_names: Option<[&'static str; 2]>,
    /// Each further export, and its symbol.
    pub exports: &'static [(&'static str, &'static str)],
}

impl Format for Wasm {
    fn is_native_object(&self, _: &[u8]) -> bool {
        false
    }

    fn read_native_object<'a>(
        &self,
        _: &'a [u8],
    ) -> std::result::Result<native::object::Object<'a>, String> {
        Err("C's objects are not supported by tuco for WebAssembly".into())
    }

    fn numbers_functions(&self) -> bool {
        true
    }

    fn roots(&self, program: &Program<'_>) -> Vec<SymId> {
        let fixed = self.exports.iter().filter_map(|export| program.lookup(export.1, Abi::Abi0));
        let named = program.objects.iter().flat_map(|it| it.symbols(it.file.named_definitions()));
        let own = program.objects.iter().flat_map(|it| it.symbols(it.file.own_definitions()));
        let exported = named.chain(own).filter(|&symbol| exported_name(symbol).is_some());
        fixed.chain(exported.map(|symbol| program.canonical(symbol))).collect()
    }

    fn section_name(&self, section: &Section) -> &'static str {
        if section.segment == Segment::Code { "code" } else { "data" }
    }

    fn add_tables(&self, program: &Program<'_>, _: &mut Layout, _: &Options) -> Result<()> {
        match program.mode.product {
            Product::Static => Ok(()),
            _ => Err(LinkError::new("dynamic linking is not supported by tuco for WebAssembly")),
        }
    }

    fn base_address(&self) -> u64 {
        0
    }

    fn place_sections(&self, layout: &Layout, _: Product) -> Vec<Placement> {
        let mut end = FIRST_STACK_TOP;
        let place = |section: &Section| {
            if section.id == SectionId::Text {
                return Placement { address: NUMBERED_CODE, file_offset: 0 };
            }
            let address = end.next_multiple_of(layout.section_align(section));
            end = address + layout.section_size(section);
            Placement { address, file_offset: 0 }
        };
        SECTIONS.iter().map(place).collect()
    }

    fn frame<'l>(&'l self, linked: Linked<'l, '_>) -> Result<Frame<'l>> {
        Ok(Frame {
            parts: vec![(0, self.module(linked)?.into())],
            finish: Box::new(|_| Ok(Vec::new())),
        })
    }
}

fn exported_name<'a>(symbol: Symbol<'_, 'a>) -> Option<&'a str> {
    let name = Some(symbol).filter(|symbol| symbol.is_text())?.name();
    str::from_utf8(name.strip_prefix(EXPORT_PREFIX.as_bytes())?).ok()
}

impl Wasm {
    fn module(&self, linked: Linked<'_, '_>) -> Result<Vec<u8>> {
        let (functions, data) = rayon::join(|| Functions::new(linked), || data::section(linked));
        let functions = functions?;
        let mut module = Module::new();

        // Tools search the start of the file for this.
        if !linked.options.build_id.is_empty() {
            let data = Cow::Owned(tuco_buildid::text::spell(&linked.options.build_id));
            module.section(&CustomSection { name: "go:buildid".into(), data });
        }
        module.section(&functions.types).section(&functions.imports);
        module.section(&functions.declarations).section(&table(&functions));
        module.section(&memory(linked)).section(&globals());
        module.section(&self.exports(linked, &functions)?).section(&elements(&functions));
        module.section(&functions.code).section(&data?);
        if !linked.options.strip_symbols {
            module.section(&names(linked, &functions));
        }
        module.section(&producers(linked.program));
        Ok(module.finish())
    }

    fn exports(&self, linked: Linked<'_, '_>, functions: &Functions) -> Result<ExportSection> {
        let Linked { program, marks, .. } = linked;
        let is_library = program.mode.build == BuildMode::Reactor;
        let mut listed = Vec::from_iter(
            self.entry_names.map(|names| (names[usize::from(is_library)], marks.entry)),
        );
        for &(name, symbol) in self.exports {
            let missing = || LinkError::new(format_args!("export symbol {symbol} not defined"));
            listed.push((name, program.lookup(symbol, Abi::Abi0).ok_or_else(missing)?));
        }
        let marked = |&id: &SymId| Some((exported_name(program.symbol(id))?, id));
        listed.extend(functions.ids.iter().filter_map(marked));

        let mut section = ExportSection::new();
        let mut taken = rustc_hash::FxHashSet::from_iter([self.memory_name]);
        for (name, id) in listed {
            if !taken.insert(name) {
                return Err(LinkError::new(format_args!("two exports are called {name}")));
            }
            let address = linked.image.address(id).expect("an export is live");
            section.export(name, ExportKind::Func, functions.index_at(address));
        }
        section.export(self.memory_name, ExportKind::Memory, 0);
        Ok(section)
    }
}

fn table(functions: &Functions) -> TableSection {
    let mut section = TableSection::new();
    section.table(TableType {
        element_type: RefType::FUNCREF,
        table64: false,
        minimum: FIRST_FUNCTION + functions.ids.len() as u64,
        maximum: None,
        shared: false,
    });
    section
}

fn elements(functions: &Functions) -> ElementSection {
    let indexes = Elements::Functions(functions.indexes().collect());
    let mut section = ElementSection::new();
    section.active(None, &ConstExpr::i32_const(FIRST_FUNCTION as i32), indexes);
    section
}

fn memory(Linked { image, .. }: Linked<'_, '_>) -> MemorySection {
    let end = image.address_of(Place::End(Group::ALL[Group::COUNT - 1]));
    let mut section = MemorySection::new();
    section.memory(MemoryType {
        minimum: (end + SPARE_MEMORY) / PAGE_SIZE,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    });
    section
}

fn globals() -> GlobalSection {
    let mut section = GlobalSection::new();
    let spare_pages = ValueType::I32;
    for ty in GLOBALS.map(|(_, ty)| ty).into_iter().chain([spare_pages]) {
        let zero =
            if ty == ValueType::I32 { ConstExpr::i32_const(0) } else { ConstExpr::i64_const(0) };
        section.global(
            GlobalType { val_type: code::encoded(ty), mutable: true, shared: false },
            &zero,
        );
    }
    section
}

/// For the engine's own stack traces and profiles.
fn names(linked: Linked<'_, '_>, functions: &Functions) -> NameSection {
    let mut map = NameMap::new();
    for (index, &id) in functions.indexes().zip(&functions.ids) {
        map.append(index, &linked.program.symbol(id).text_name());
    }
    let mut section = NameSection::new();
    section.functions(&map);
    section
}

fn producers(program: &Program<'_>) -> ProducersSection {
    let mut section = ProducersSection::new();
    section.field("language", ProducersField::new().value("Go", program.version));
    section.field("processed-by", ProducersField::new().value("tuco", env!("CARGO_PKG_VERSION")));
    section
}
