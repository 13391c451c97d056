//! Writes the records from which the linker makes DWARF for variables, constants and types.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;
use tuco_backend::{EarlyStop, Form, Reading, Whereabouts};
use tuco_base::{InlineSite, Name};
use tuco_debuginfo::{
    Constant, Expression, Function, Home, Package, Part, Record, Role, Variable, locations,
    push_location,
};
use tuco_obj::{Abi, Definition, Reloc, RelocKind, Sym, SymKind};
use tuco_rtdata::Catalog;
use tuco_ssagen::{Arrival, Place, SourceVariable};
use tuco_types::{ObjectId, ObjectKind, TypeId};

use crate::settings::Settings;

/// The record of `func`, which `backend` has just compiled. `None` if its heading
/// did not ask. `calls` gives the inlined calls their places in the heading's tree.
pub(crate) fn function(
    catalog: &Catalog<'_>,
    func: &tuco_ssa::Func,
    backend: &mut dyn Whereabouts,
    calls: &FxHashMap<InlineSite, InlineSite>,
    variables: &[SourceVariable],
) -> Option<Vec<u8>> {
    let types = catalog.program.types;
    let mut locator = Locator {
        body: backend.body_pc()?..backend.body_end(),
        stale: backend.stale_arguments(func),
        backend,
        early_stop: None,
        bytes: Vec::with_capacity(32 * variables.len()),
    };

    let mut listed = Vec::with_capacity(variables.len());
    for group in variables.chunk_by(|a, b| a.site == b.site) {
        let index_of = |site| locator.backend.inlined_call_index(calls.get(&site)?.index());
        let call = match group[0].site.map(index_of) {
            None => 0,
            Some(Some(index)) => index + 1,
            Some(None) => continue,
        };
        for (index, variable) in group.iter().enumerate() {
            let start = locator.bytes.len();
            let is_fixed = locator.locate(variable, types.size_of(variable.ty) as u32);
            let home = start..locator.bytes.len();

            // An inlined variable without a place is worth its bytes only to hide another.
            let hides = || group.iter().filter(|other| other.name == variable.name).count() > 1;
            if call == 0 || !home.is_empty() || hides() {
                listed.push((variable, name(catalog, group, index), call, home, is_fixed));
            }
        }
    }

    let variables = listed.into_iter().map(|(variable, name, call, home, is_fixed)| {
        let SourceVariable { line, block_lines, role, .. } = *variable;
        let home = match &locator.bytes[home] {
            [] => Home::Unknown,
            expression if is_fixed => Home::Fixed(expression),
            list => Home::Moving(list),
        };
        Variable { name, ty: catalog.debug_key(variable.ty), call, line, block_lines, role, home }
    });
    let (body_pc, heading_size) = match locator.early_stop {
        None => (locator.backend.prologue_end().unwrap_or(locator.body.start), 0),
        Some(EarlyStop::InPrologue(pc)) => (pc, 0),
        Some(EarlyStop::FirstInstruction(end)) => (locator.body.start, end - locator.body.start),
    };
    let function = Function {
        body_pc,
        heading_size,
        body_end: locator.body.end,
        variables: variables.collect(),
    };
    let mut record = Vec::with_capacity(16 + locator.bytes.len() + 32 * function.variables.len());
    function.write(&mut record);
    Some(record)
}

/// What a debugger calls one of a function's `variables`. As with gc, a parameter or result without
/// a name goes by its number.
fn name<'a>(catalog: &Catalog<'a>, variables: &[SourceVariable], index: usize) -> Cow<'a, [u8]> {
    let variable = &variables[index];
    let text = catalog.program.types.names.text(variable.name);
    let made = match variable.role {
        _ if variable.is_address => format!("&{text}"),
        _ if variable.name != Name::EMPTY => return text.as_bytes().into(),
        Role::Parameter => format!("~p{index}"),
        _ => format!("~r{}", index - variables.partition_point(|other| other.arrival.is_some())),
    };
    made.into_bytes().into()
}

/// Writes the expressions and location lists of one function.
struct Locator<'a> {
    backend: &'a mut dyn Whereabouts,
    /// The code after the stack check.
    body: Range<u32>,
    stale: Vec<u32>,
    /// Set once a parameter may have changed by the first instruction of the body.
    early_stop: Option<EarlyStop>,
    bytes: Vec<u8>,
}

impl Locator<'_> {
    /// Writes where a variable of `size` bytes is, and says whether that is one expression.
    fn locate(&mut self, variable: &SourceVariable, size: u32) -> bool {
        let Some(arrival) = &variable.arrival else {
            // After a return, Delve reads results from their places at the first instruction.
            let first_pc = self.body.start.max((variable.role == Role::Result).into());
            return self.locate_from(first_pc, variable, size);
        };

        let start = self.bytes.len();
        self.locate_on_entry(arrival, size);
        match arrival.may_change.then(|| self.backend.early_stop()).flatten() {
            Some(stop) => self.locate_changing(variable, size, start, stop),
            None => return self.locate_from(self.body.start + 1, variable, size),
        }
        false
    }

    /// Goes on with a parameter whose place on entry has been written at `start`. An assignment may
    /// have left no code, as in `n = 7`. Then a breakpoint on the function and one on its first line
    /// with code must show different values, so the former moves to `stop`.
    fn locate_changing(
        &mut self,
        variable: &SourceVariable,
        size: u32,
        start: usize,
        stop: EarlyStop,
    ) {
        let first_pc = self.body.start;
        let middle = self.bytes.len();
        self.locate_from(first_pc, variable, size);

        let Some((_, passed)) = locations(&self.bytes[start..middle]).next() else { return };
        let in_body = locations(&self.bytes[middle..]).next();
        if !in_body.is_some_and(|(pcs, place)| pcs.start == first_pc && place == passed) {
            self.early_stop = Some(stop);
            if let EarlyStop::FirstInstruction(_) = stop {
                self.bytes.truncate(middle);
                self.locate_from(first_pc + 1, variable, size);
                return;
            }
        }

        // The place on entry must end where the body's begin.
        let mut in_prologue = Vec::new();
        if first_pc > 0 {
            push_location(&mut in_prologue, 0..first_pc, |expression| expression.0.extend(passed));
        }
        self.bytes.splice(start..middle, in_prologue);
    }

    fn locate_from(&mut self, first_pc: u32, variable: &SourceVariable, size: u32) -> bool {
        let Self { backend, bytes, .. } = self;
        let address = match variable.place {
            Place::Nowhere => None,
            Place::Anywhere => Some(Part::Address(0)),
            Place::Window(slot) => backend.slot_offset(slot).map(Part::Address),
            Place::BehindWindow(slot) => backend.slot_offset(slot).map(Part::Frame),
            Place::Constant(bits) => {
                Expression(bytes).whole(size, [(Part::Constant(bits), 0, size)].into_iter());
                return true;
            }
            Place::Slot(slot) => {
                backend.trace_slot(slot, first_pc, bytes);
                None
            }
            Place::Parts(ref parts) => {
                backend.trace_parts(parts, Reading { first_pc, form: Form::Whole(size) }, bytes);
                None
            }
            Place::Behind(ref pointer, offset) => {
                let reading = Reading { first_pc, form: Form::Behind(offset) };
                backend.trace_parts(std::slice::from_ref(pointer), reading, bytes);
                None
            }
        };

        let Some(address) = address else { return false };
        if variable.arrival.is_none() {
            Expression(bytes).value(address);
            return true;
        }
        let pcs = backend.prologue_end().unwrap_or(0).max(first_pc)..self.body.end;
        if !pcs.is_empty() {
            push_location(bytes, pcs, |expression| expression.value(address));
        }
        false
    }

    fn locate_on_entry(&mut self, arrival: &Arrival, size: u32) {
        let next_stale = self.stale.get(self.stale.partition_point(|&at| at < arrival.offset));
        if next_stale.is_some_and(|at| at - arrival.offset < size) {
            return;
        }

        push_location(&mut self.bytes, 0..self.body.start + 1, |expression| {
            if arrival.registers.is_empty() {
                return expression.value(Part::Address(arrival.offset as i32));
            }
            let parts = arrival.registers.iter().map(|part| {
                let register = self.backend.argument_register(part.ty, part.nth);
                (Part::Register(register), part.offset, part.ty.size())
            });
            expression.whole(size, parts);
        });
    }
}

/// The symbol that holds all of a package's records. `objects` are its top-level declarations.
pub(crate) fn package(
    catalog: &Catalog<'_>,
    settings: &Settings,
    package: &tuco_ir::Package,
    objects: &[ObjectId],
    functions: &[(Sym, Vec<u8>)],
) -> Definition {
    let types = catalog.program.types;
    let variables: Vec<_> = catalog
        .variables(package)
        .map(|variable| {
            (catalog.global_symbol(variable), catalog.debug_key(types.type_of(variable)).to_bytes())
        })
        .collect();
    let constants = objects.iter().filter_map(|&object| constant(catalog, object)).collect();
    let described = catalog.debug_types(package);
    let header = Package {
        name: types.names.text(types.package_name(catalog.program.package)).as_bytes(),
        is_optimized: settings.optimize,
        is_inlined: settings.inline,
        constants,
        types: described.iter().map(|(key, record)| (*key, &record[..])).collect(),
    };
    let mut data = header.to_bytes();
    let records = functions.iter().chain(&variables);
    data.reserve_exact(records.clone().map(|(_, record)| record.len()).sum());
    let mut relocs = Vec::with_capacity(functions.len() + variables.len());
    for (sym, record) in records {
        relocs.push(Reloc::new(RelocKind::UseType, data.len() as u32, 0, *sym, 0));
        data.extend_from_slice(record);
    }
    let sym = catalog.symbols.file_local(tuco_debuginfo::SYMBOL, Abi::Abi0);
    Definition { relocs, ..Definition::with_data(sym, SymKind::Rodata, data) }
}

/// Debuggers show integer constants only. One without a type counts as an `int`.
fn constant<'a>(catalog: &Catalog<'a>, object: ObjectId) -> Option<Constant<'a>> {
    let types = catalog.program.types;
    let name = types.object_name(object);
    if types.object(object).kind != ObjectKind::Const
        || name == "_"
        || !types.basic(types.type_of(object))?.is_integer()
    {
        return None;
    }
    let (ty, bits) = match (types.type_of(object), types.value_of(object)) {
        (ty, value) if ty.is_untyped() => (TypeId::INT, value.to_i64()?),
        (ty, value) => (ty, value.to_bits()? as i64),
    };
    Some(Constant { name: name.as_bytes(), ty: catalog.debug_key(ty), bits })
}
