//! Links C without an external linker: the objects that cgo and `.syso` files put in archives.
//!
//! Input: those objects, and the layout of Go's live symbols. Output: C's sections, appended to
//! groups of their own, and a stub and a slot for what shared libraries define. An object is
//! included whole, once Go or an included object uses a name that it defines, or if it has a
//! constructor or a destructor.
//!
//! C lies outside the bounds that the runtime is told, so the collector does not scan its data and
//! tracebacks do not take its code for Go's.

mod libraries;
pub(crate) mod object;

use std::collections::hash_map::Entry;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tuco_platform::layout::WORD;
use tuco_tool::{Context, MappedFile};

use self::libraries::Libraries;
use self::object::{Binding, Location, Member, Object, Relocation, Symbol};
use crate::error::{LinkError, Result};
use crate::fixup::FixupKind;
use crate::group::{Group, Place};
use crate::layout::{Encoding, Generated, Layout};
use crate::linkage::{self, Import, Imported, Named};
use crate::mode::Product;
use crate::options::Options;
use crate::program::{Program, SymId};
use crate::relocate::{Reading, store};

/// Ends the message about anything that only an external linker can do.
const ADVICE: &str = "needs -linkmode=external";
/// A word that tells `atexit` and its like which module calls. It comes from the C compiler's
/// start-up files, which we do without, and 0 means the program.
const MODULE_HANDLE: &[u8] = b"__dso_handle";

/// The objects, and which of them defines each name.
#[derive(Default)]
pub(crate) struct Natives<'a> {
    inputs: Vec<Input<'a>>,
    /// An input, and a symbol of its object.
    definitions: FxHashMap<&'a [u8], (usize, usize)>,
}

struct Input<'a> {
    member: Member<'a>,
    object: Rc<Object<'a>>,
    /// By section, once the object is included.
    offsets: Option<Vec<u64>>,
}

impl<'a> Natives<'a> {
    /// Reads nothing for an external link.
    pub fn read(program: &Program<'a>) -> Result<Self> {
        let mut natives = Self::default();
        if program.mode.product != Product::Object {
            for member in &program.native_members {
                natives.add(program, member.clone())?;
            }
        }
        Ok(natives)
    }

    /// Go's symbols that code outside Go may use.
    pub fn roots(&self, program: &Program<'_>) -> Vec<SymId> {
        let symbols = self.inputs.iter().flat_map(|input| &input.object.symbols);
        let wanted = symbols.filter(|symbol| symbol.location == Location::Undefined);
        let wanted = wanted.filter_map(|symbol| str::from_utf8(symbol.name).ok());

        let mut roots = Vec::new();
        let mut add = |name: &str| roots.extend(linkage::defined_in_go(program, name));
        wanted.for_each(&mut add);
        linkage::exported_names(program).for_each(add);
        roots.into_iter().map(|symbol| symbol.id()).collect()
    }

    fn add(&mut self, program: &Program<'_>, member: Member<'a>) -> Result<()> {
        let object = program.port.format.read_native_object(member.bytes);
        let object = Rc::new(object.map_err(|problem| member.error(problem))?);
        let input = self.inputs.len();
        self.inputs.push(Input { member, object: object.clone(), offsets: None });

        for (index, symbol) in object.symbols.iter().enumerate() {
            if symbol.binding == Binding::Local || symbol.location == Location::Undefined {
                continue;
            }
            let mut entry = match self.definitions.entry(symbol.name) {
                Entry::Occupied(entry) => entry,
                Entry::Vacant(entry) => {
                    entry.insert((input, index));
                    continue;
                }
            };

            let (old_input, old_index) = *entry.get();
            let Input { member: old_member, object: old_object, offsets } = &self.inputs[old_input];
            let old = old_object.symbols[old_index];
            if (old.binding, symbol.binding) == (Binding::Global, Binding::Global) {
                let name = String::from_utf8_lossy(symbol.name);
                let problem =
                    format!("duplicated definition of symbol {name}, also in {old_member}");
                return Err(self.inputs[input].member.error(problem));
            }
            // A definition that may already be in use stays.
            let rank = |symbol: &Symbol<'_>| {
                (symbol.binding, if symbol.binding == Binding::Tentative { symbol.size } else { 0 })
            };
            if offsets.is_none() && rank(symbol) > rank(&old) {
                entry.insert((input, index));
            }
        }
        Ok(())
    }
}

/// Adds the C that the program uses to `layout`, and fills in its linkage. `mappings` keeps
/// libraries alive.
pub(crate) fn link<'a>(
    program: &Program<'a>,
    natives: Natives<'a>,
    layout: &mut Layout,
    mappings: &'a boxcar::Vec<MappedFile>,
    options: &Options,
    context: &Context,
) -> Result<()> {
    let has_stubs =
        program.mode.product != Product::Static && !program.port.format.imports_name_slots();
    if natives.inputs.is_empty() && !has_stubs {
        return Ok(());
    }

    let mut linker = Linker {
        program,
        natives,
        layout,
        libraries: Libraries::new(options, context, mappings),
        worklist: Vec::new(),
        import_indexes: FxHashMap::default(),
        slots: FxHashMap::default(),
        stubs: FxHashMap::default(),
        undefined: Vec::new(),
    };
    for input in 0..linker.natives.inputs.len() {
        if linker.natives.inputs[input].object.runs_unasked {
            linker.include(input)?;
        }
    }
    linker.serve_go()?;
    linker.add_exports()?;
    while let Some(input) = linker.worklist.pop() {
        linker.write(input)?;
    }
    LinkError::check_all(linker.undefined, options.all_errors)
}

/// What a name comes to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Value {
    Place(Place),
    /// The same wherever the program is loaded, as for a weak name that nothing defines.
    Number(u64),
}

struct Linker<'l, 'a> {
    program: &'l Program<'a>,
    natives: Natives<'a>,
    layout: &'l mut Layout,
    libraries: Libraries<'l, 'a>,
    /// Inputs that have room in the layout, but are not written yet.
    worklist: Vec<usize>,
    import_indexes: FxHashMap<&'l str, u32>,
    slots: FxHashMap<Value, Place>,
    /// By import.
    stubs: FxHashMap<u32, Place>,
    undefined: Vec<String>,
}

impl<'a> Linker<'_, 'a> {
    /// Finds what Go uses. What is missing is reported with Go's own undefined symbols.
    fn serve_go(&mut self) -> Result<()> {
        for symbol in linkage::open_references(self.program, self.layout) {
            if let Some(value) = self.defined_in_c(symbol.name())? {
                if let Value::Place(place) = value {
                    self.layout.linkage.defined_in_c.push((symbol.id(), place));
                }
            } else if let Some(index) = self.import(&symbol.text_name(), Binding::Global) {
                let stub = Some(self.stub(index));
                let slot = Some(self.slot(Value::Place(Place::Import(index))));
                self.layout.linkage.imported.insert(symbol.id(), Imported { index, stub, slot });
            }
        }
        Ok(())
    }

    fn add_exports(&mut self) -> Result<()> {
        for name in linkage::exported_names(self.program) {
            let export = if let Some(symbol) = linkage::defined_in_go(self.program, name) {
                Named::export(name, symbol)
            } else if let Some(Value::Place(place)) = self.defined_in_c(name.as_bytes())? {
                let (input, index) = self.natives.definitions[name.as_bytes()];
                let size = self.natives.inputs[input].object.symbols[index].size;
                Named { name: name.into(), place, size, is_local: false }
            } else {
                self.undefined.push(format!("{name} is exported, but not defined"));
                continue;
            };
            self.layout.linkage.exports.push(export);
        }
        Ok(())
    }

    fn defined_in_c(&mut self, name: &[u8]) -> Result<Option<Value>> {
        let Some(&(input, index)) = self.natives.definitions.get(name) else { return Ok(None) };
        self.include(input)?;
        Ok(self.value_in(input, index))
    }

    /// `None` if the included object does not define the symbol in a section that is loaded.
    fn value_in(&self, input: usize, index: usize) -> Option<Value> {
        let Input { object, offsets, .. } = &self.natives.inputs[input];
        match object.symbols[index].location {
            Location::Undefined => None,
            Location::Absolute(number) => Some(Value::Number(number)),
            Location::Section(section, offset) => {
                let group = object.sections[section].as_ref()?.group;
                Some(Value::Place(Place::At(group, offsets.as_ref()?[section] + offset)))
            }
        }
    }

    fn include(&mut self, input: usize) -> Result<()> {
        let Input { member, object, offsets } = &mut self.natives.inputs[input];
        if offsets.is_some() {
            return Ok(());
        }
        if let Some(obstacle) = &object.obstacle {
            return Err(member.error(format_args!("{obstacle} {ADVICE}")));
        }

        let reserved = object.sections.iter().map(|section| match section {
            Some(section) => self.layout.reserve(section.group, section.align, section.size),
            None => 0,
        });
        *offsets = Some(reserved.collect());
        self.worklist.push(input);
        Ok(())
    }

    /// What a symbol of an included object means, if anything does.
    fn resolve(&mut self, input: usize, index: usize) -> Result<Option<Value>> {
        let Symbol { name, binding, .. } = self.natives.inputs[input].object.symbols[index];
        if binding == Binding::Local {
            return Ok(self.value_in(input, index));
        }
        if let Some(value) = self.defined_in_c(name)? {
            return Ok(Some(value));
        }

        let text_name = String::from_utf8_lossy(name);
        if let Some(symbol) = linkage::defined_in_go(self.program, &text_name) {
            return Ok(Some(Value::Place(Place::Symbol(symbol.id()))));
        }
        if let Some(index) = self.import(&text_name, binding) {
            return Ok(Some(Value::Place(Place::Import(index))));
        }
        if name == MODULE_HANDLE {
            return Ok(Some(Value::Place(self.slot(Value::Number(0)))));
        }
        if binding == Binding::Weak {
            return Ok(Some(Value::Number(0)));
        }

        let Some(member) = self.libraries.find(name)? else { return Ok(None) };
        let is_same = |input: &Input<'_>| std::ptr::eq(input.member.bytes, member.bytes);
        if !self.natives.inputs.iter().any(is_same) {
            self.natives.add(self.program, member)?;
        }
        self.defined_in_c(name)
    }

    /// The import that a directive gives for `name`.
    fn import(&mut self, name: &str, binding: Binding) -> Option<u32> {
        let found = self.program.cgo.dynamic_imports.get_key_value(name);
        let (name, symbol) = found.filter(|_| !self.program.port.format.imports_name_slots())?;
        let imports = &mut self.layout.linkage.imports;
        let index = *self.import_indexes.entry(name).or_insert_with(|| {
            imports.push(Import { symbol: symbol.clone(), is_weak: true });
            imports.len() as u32 - 1
        });
        imports[index as usize].is_weak &= binding == Binding::Weak;
        Some(index)
    }

    /// A word that holds `value`.
    fn slot(&mut self, value: Value) -> Place {
        *self.slots.entry(value).or_insert_with(|| {
            let mut slot = Generated::default();
            match value {
                Value::Place(place) => slot.pointer(place),
                Value::Number(number) => slot.word(number),
            }
            self.layout.append(Group::Slots, WORD, slot)
        })
    }

    /// Code that jumps to an import. The loader fills in every slot before the program starts, so
    /// a stub does no more than that.
    fn stub(&mut self, import: u32) -> Place {
        let slot = self.slot(Value::Place(Place::Import(import)));
        *self.stubs.entry(import).or_insert_with(|| {
            let stub = (self.program.port.arch.stub)(slot);
            self.layout.append(Group::Stubs, stub.bytes.len() as u64, stub)
        })
    }

    /// Puts an included object's sections in their room, which may include further objects.
    fn write(&mut self, input: usize) -> Result<()> {
        let object = self.natives.inputs[input].object.clone();
        let offsets = self.natives.inputs[input].offsets.clone().unwrap_or_default();
        for (section, offset) in object.sections.iter().zip(offsets) {
            let Some(section) = section.as_ref().filter(|section| !section.bytes.is_empty()) else {
                continue;
            };
            let mut data = Generated::new("", section.bytes.to_vec());
            for &relocation in &section.relocations {
                self.relocate(input, section.group, relocation, &mut data)?;
            }
            self.layout.put(section.group, offset, data);
        }

        for (index, symbol) in object.symbols.iter().enumerate() {
            let is_local = symbol.binding == Binding::Local;
            let is_chosen = || self.natives.definitions.get(symbol.name) == Some(&(input, index));
            if symbol.is_listed
                && (is_local || is_chosen())
                && let Some(Value::Place(place)) = self.value_in(input, index)
            {
                let named = Named { name: symbol.name.into(), place, size: symbol.size, is_local };
                self.layout.linkage.native_symbols.push(named);
            }
        }
        Ok(())
    }

    fn relocate(
        &mut self,
        input: usize,
        group: Group,
        Relocation { offset, kind, symbol, addend }: Relocation,
        data: &mut Generated,
    ) -> Result<()> {
        let Some(value) = self.resolve(input, symbol)? else {
            self.undefined.push(self.about(input, symbol, "is not defined"));
            return Ok(());
        };
        let is_movable = self.program.mode.build.is_movable();
        let is_pointer = kind == FixupKind::Address && !group.is_text();
        let drop_slot = self.program.port.arch.drop_slot;

        let (kind, place) = match (kind, value) {
            (FixupKind::LooseSlotDistance, Value::Place(place))
                if !matches!(place, Place::Import(_)) && drop_slot(&mut data.bytes[..offset]) =>
            {
                (FixupKind::Distance32, place)
            }
            (FixupKind::SlotDistance | FixupKind::LooseSlotDistance, _) => {
                (FixupKind::Distance32, self.slot(value))
            }
            (FixupKind::Call, Value::Place(Place::Import(import))) => {
                (FixupKind::Distance32, self.stub(import))
            }
            // The program tests a weak function for nil before it calls it.
            (FixupKind::Call, Value::Number(0)) => return Ok(()),
            (FixupKind::Call, Value::Place(place)) => (FixupKind::Distance32, place),

            (_, Value::Place(place)) if is_pointer => (kind, place),
            (_, Value::Place(Place::Import(_))) => {
                let problem = format!("is in a shared library, and this use of it {ADVICE}");
                return Err(LinkError::new(self.about(input, symbol, &problem)));
            }
            (FixupKind::Distance32 | FixupKind::Distance64, Value::Place(place)) => (kind, place),
            (FixupKind::Distance32 | FixupKind::Distance64, Value::Number(_)) => {
                let problem = format!("has a fixed address, and this use of it {ADVICE}");
                return Err(LinkError::new(self.about(input, symbol, &problem)));
            }

            (_, Value::Place(_)) if is_movable => {
                let problem = "is used by its absolute address; compile with -fPIC";
                return Err(LinkError::new(self.about(input, symbol, problem)));
            }
            (_, Value::Place(place)) => (kind, place),
            (_, Value::Number(number)) => {
                let field = &mut data.bytes[offset..offset + kind.size()];
                return store(
                    field,
                    addend.wrapping_add_unsigned(number),
                    Reading::SignedOrUnsigned,
                )
                .map_err(|_| LinkError::new(self.about(input, symbol, "is out of range")));
            }
        };
        data.fields.push((offset, Encoding::Native(kind, addend), place));
        Ok(())
    }

    #[cold]
    fn about(&self, input: usize, symbol: usize, problem: &str) -> String {
        let Input { member, object, .. } = &self.natives.inputs[input];
        let name = String::from_utf8_lossy(object.symbols[symbol].name);
        format!("{member}: relocation target {name} {problem}")
    }
}
