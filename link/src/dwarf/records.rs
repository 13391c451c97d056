//! Finds what the compiler recorded about the live symbols of an object.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_debuginfo::{Function, Package, Record, TypeKey, Variable};
use xxhash_rust::xxh3::xxh3_64;

use super::Linked;
use crate::error::{LinkError, Result};
use crate::program::{Object, Program, SymId, Symbol};

pub(super) struct Records<'a> {
    pub package: Package<'a>,
    /// Of the bytes that `package` was read from, in tuco's objects.
    pub package_hash: u64,
    pub globals: Vec<(SymId, TypeKey)>,
    /// The symbol that holds the records, in tuco's objects.
    source: Option<SymId>,
    /// By index in the object. A unit that is kept from an earlier link never asks.
    functions: OnceLock<FxHashMap<u32, &'a [u8]>>,
    /// In gc's objects, the names of the types of the variables and constants.
    pub wanted_types: super::gc::TypeNames<'a>,
}

impl<'a> Records<'a> {
    pub fn new(package: Package<'a>) -> Self {
        Self {
            package,
            package_hash: 0,
            globals: Vec::new(),
            source: None,
            functions: OnceLock::new(),
            wanted_types: Vec::new(),
        }
    }

    /// `None` for assembly, and after `-dwarf=false`.
    pub fn read(linked: Linked<'_, 'a>, object: &Object<'a>) -> Result<Option<Self>> {
        let first = object.symbols(object.file.own_definitions()).next();
        let Some(symbol) =
            first.filter(|symbol| symbol.name() == tuco_debuginfo::SYMBOL.as_bytes())
        else {
            return super::gc::records(linked, object);
        };
        let mut rest = symbol.data();
        let package = Package::read(&mut rest).ok_or_else(|| malformed(symbol))?;
        let package_hash = xxh3_64(&symbol.data()[..symbol.data().len() - rest.len()]);
        let mut globals = Vec::new();
        for reloc in symbol.relocs().iter() {
            let described = object
                .symbol(object.file.index_of(reloc.target()).ok_or_else(|| malformed(symbol))?);
            if described.is_text() {
                continue;
            }
            let id = linked.program.canonical(described);
            if linked.image.address(id).is_some() && !linked.program.symbol(id).is_text() {
                let mut record = symbol.data().get(reloc.offset() as usize..).unwrap_or_default();
                globals.push((id, TypeKey::read(&mut record).ok_or_else(|| malformed(symbol))?));
            }
        }
        Ok(Some(Self { package_hash, globals, source: Some(symbol.id()), ..Self::new(package) }))
    }

    /// A function's record fits only its own object's copy of the code.
    fn function(
        &self,
        program: &Program<'a>,
        function: Symbol<'_, '_>,
    ) -> Result<Option<Function<'a>>> {
        let Some(source) = self.source.map(|id| program.symbol(id)) else { return Ok(None) };
        let functions = self.functions.get_or_init(|| {
            let records = source.relocs().iter().filter_map(|reloc| {
                let record = source.data().get(reloc.offset() as usize..).unwrap_or_default();
                Some((source.object.file.index_of(reloc.target())?, record))
            });
            Vec::from_iter(records).into_iter().collect()
        });
        let Some(mut bytes) = functions.get(&function.index).copied() else { return Ok(None) };
        Function::read(&mut bytes).map(Some).ok_or_else(|| malformed(function))
    }
}

/// The record for a function's code. If that serves several instances, it has only the variables
/// that have one type and one place in all.
pub(super) fn of_code<'a>(
    program: &Program<'a>,
    records: &[Option<Records<'a>>],
    function: Symbol<'_, 'a>,
) -> Result<Option<Function<'a>>> {
    let read = |function: Symbol<'_, 'a>| {
        let records = records[function.object.number].as_ref();
        records.map_or(Ok(None), |records| records.function(program, function))
    };
    let Some(mut record) = read(function)? else { return Ok(None) };

    let Some(class) = program.folds.class(function.id()) else { return Ok(Some(record)) };
    let mut differs = vec![false; record.variables.len()];
    for &other in &class.others {
        let theirs = read(program.symbol(other))?.unwrap_or_default().variables;
        for (at, variable) in record.variables.iter().enumerate() {
            differs[at] |= theirs.get(at) != Some(variable);
        }
    }

    // A debugger would show a namesake in place of one that is missing.
    let name = |variable: &Variable<'_>| {
        (variable.call, variable.name.strip_prefix(b"&").unwrap_or(&variable.name).to_vec())
    };
    let missing = record.variables.iter().zip(differs).filter(|&(_, differs)| differs);
    let missing: FxHashSet<_> = missing.map(|(variable, _)| name(variable)).collect();
    record.variables.retain(|variable| !missing.contains(&name(variable)));
    Ok(Some(record))
}

fn malformed(symbol: Symbol<'_, '_>) -> LinkError {
    symbol.corrupt("malformed debugging record")
}
