//! Writes the records from which the linker makes DWARF for variables, constants and types.

use tuco_backend::Whereabouts;
use tuco_debuginfo::{Constant, Function, Home, Package, Piece, Record, Role, Variable};
use tuco_obj::{Abi, Definition, Reloc, RelocKind, Sym, SymKind};
use tuco_rtdata::Catalog;
use tuco_ssagen::{Place, SourceVariable};
use tuco_types::{ObjectId, ObjectKind, TypeId};

use crate::settings::Settings;

/// The record of `func`, which `backend` has just compiled. `None` if its heading did not ask.
pub(crate) fn function(
    catalog: &Catalog<'_>,
    func: &tuco_ssa::Func,
    backend: &dyn Whereabouts,
    variables: &[SourceVariable],
) -> Option<Vec<u8>> {
    let body_pc = backend.body_pc()?;
    let types = catalog.program.types;
    let stale = backend.stale_arguments(func);
    let variables = variables.iter().map(|variable| {
        let size = || types.size_of(variable.ty) as u32;
        let home = match variable.place {
            Place::Nowhere => None,
            Place::Window(slot) => backend.slot_offset(slot).map(Home::Frame),
            Place::BehindWindow(slot) => backend.slot_offset(slot).map(Home::Behind),
            Place::Slot(slot) => backend.trace_slot(slot),
            Place::Values(ref values) => backend.trace_values(func, values, size()),
        };
        let next_stale = stale.get(stale.partition_point(|&offset| offset < variable.offset));
        let role = match variable.role {
            Role::InRegisters(_) | Role::OnStack(_)
                if next_stale.is_some_and(|at| at - variable.offset < size()) =>
            {
                Role::LostParameter
            }
            Role::InRegisters(_) => in_registers(variable, size(), backend),
            // A block costs the linker time, and is worth that only if it has a value to show.
            Role::InBlock(_) if home.is_none() => Role::Local,
            ref role => role.clone(),
        };
        let name = types.names.text(variable.name).as_bytes();
        let ty = catalog.debug_key(variable.ty);
        Variable { name, ty, line: variable.line, role, home: home.unwrap_or(Home::Unknown) }
    });
    Some(Function { body_pc, variables: variables.collect() }.to_bytes())
}

fn in_registers(parameter: &SourceVariable, size: u32, backend: &dyn Whereabouts) -> Role {
    let padding =
        |from: u32, to: u32| (to > from).then(|| Piece { register: None, size: (to - from) as u8 });
    let mut end = 0;
    let pieces = parameter.registers.iter().flat_map(|part| {
        let gap = padding(std::mem::replace(&mut end, part.offset + part.ty.size()), part.offset);
        let register = Some(backend.argument_register(part.ty, part.nth));
        gap.into_iter().chain([Piece { register, size: part.ty.size() as u8 }])
    });
    let last_end = parameter.registers.last().map_or(0, |part| part.offset + part.ty.size());
    Role::InRegisters(pieces.chain(padding(last_end, size)).collect())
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
    let variables =
        package.variables.iter().filter(|&&variable| types.object_name(variable) != "_");
    let variables: Vec<_> = variables
        .map(|&variable| {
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
    let mut relocs = Vec::new();
    for (sym, record) in functions.iter().chain(&variables) {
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
