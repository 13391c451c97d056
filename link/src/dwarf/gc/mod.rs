//! Keeps the DWARF that gc's compiler puts in its objects: functions with their scopes and
//! variables, line programs, package variables and constants. Types are not among that; `types.rs`
//! makes them from their descriptors.

mod function;
mod lines;
mod types;

use tuco_debuginfo::{Constant, Package, Record, TypeKey};
use tuco_obj::format::AuxKind;
use tuco_obj::read::Relocs;
use tuco_obj::{RelocKind, SymKind};

use self::function::Translator;
pub(super) use self::types::describe;
use super::Linked;
use super::records::Records;
use super::unit::{Code, Unit};
use crate::error::{LinkError, Result};
use crate::program::{Object, Program, Symbol};

/// The types that entries refer to, by the names of their descriptors.
pub(super) type TypeNames<'a> = Vec<&'a [u8]>;

/// What gc's references to a type have in place of `type:`.
const TYPE_PREFIX: &[u8] = b"go:info.";
const PRODUCER_PREFIX: &[u8] = b"go:cuinfo.producer.";

/// Whether gc has described the function, and in DWARF 5.
pub(super) fn describes<'a>(program: &Program<'a>, function: Symbol<'_, 'a>) -> Result<bool> {
    let indexes_text =
        |kind| (RelocKind::DwarfTextAddr1..=RelocKind::DwarfTextAddr4).contains(&kind);
    let entry =
        program.aux(function, AuxKind::DwarfInfo)?.filter(|_| !function.object.is_assembly());
    Ok(entry.is_some_and(|entry| {
        entry.relocs().iter().any(|reloc| reloc.kind().is_some_and(indexes_text))
    }))
}

/// Writes the functions and the line table of a unit whose code begins at `start`.
pub(super) fn add_code<'a>(
    linked: Linked<'_, 'a>,
    object: &Object<'a>,
    code: Code<'_>,
    start: u64,
    unit: &mut Unit,
) -> Result<TypeNames<'a>> {
    let (program, mut translator) = (linked.program, Translator::new(linked.program, start));
    unit.lines = lines::header(linked, object)?;
    for piece in code.pieces {
        let (function, address) =
            (program.symbol(piece.id), code.group_start + u64::from(piece.offset));
        lines::add_function(program, function, address, unit)?;
        if let Some(entries) = program.aux(function, AuxKind::DwarfInfo)? {
            translator.write(entries, (address - start) as u32, unit)?;
        }
    }
    lines::set_length(&mut unit.lines, 0);
    translator.finish(unit)
}

/// The package's constants and live variables. `None` if the object has no DWARF of gc's.
pub(super) fn records<'a>(
    linked: Linked<'_, 'a>,
    object: &Object<'a>,
) -> Result<Option<Records<'a>>> {
    let (program, file) = (linked.program, &object.file);
    let mut records = Records::new(Package::default());
    let mut has_dwarf = false;
    for symbol in
        object.symbols(file.own_definitions()).chain(object.symbols(file.named_definitions()))
    {
        match symbol.record().kind() {
            Some(SymKind::DwarfUnitInfo) if symbol.name().starts_with(PRODUCER_PREFIX) => {
                let has_flag = |flag: &[u8]| {
                    symbol.data().split(|&byte| byte == b' ').any(|word| word == flag)
                };
                (records.package.is_optimized, records.package.is_inlined) =
                    (!has_flag(b"-N"), !has_flag(b"-l"));
                has_dwarf = true;
            }
            Some(SymKind::DwarfUnitInfo) => records.package.name = symbol.data(),
            Some(SymKind::DwarfConst) => {
                read_constants(Reader::new(program, symbol), &mut records)?
            }
            Some(kind) if (SymKind::NoptrData..=SymKind::NoptrBss).contains(&kind) => {
                let id = program.canonical(symbol);
                if linked.image.address(id).is_some()
                    && let Some(entry) = program.aux(symbol, AuxKind::DwarfInfo)?
                    && let Some(last) = entry.relocs().iter().last()
                {
                    let key = records.want_type(program.target(object, last.target())?);
                    records.globals.push((id, key));
                }
            }
            _ => {}
        }
    }
    Ok(has_dwarf.then_some(records))
}

fn read_constants<'a>(mut reader: Reader<'_, 'a>, records: &mut Records<'a>) -> Result<()> {
    while !reader.rest.is_empty() {
        reader.number()?;
        let name = reader.string()?.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
        let ty = records.want_type(reader.reference()?.0);
        let bits = reader.signed()?;
        records.package.constants.push(Constant { name, ty, bits });
    }
    Ok(())
}

/// The name of the type that an entry refers to.
fn type_name<'a>(reference: Symbol<'_, 'a>) -> &'a [u8] {
    reference.name().strip_prefix(TYPE_PREFIX).unwrap_or_default()
}

impl<'a> Records<'a> {
    fn want_type(&mut self, reference: Symbol<'_, 'a>) -> TypeKey {
        self.wanted_types.push(type_name(reference));
        TypeKey::of(type_name(reference))
    }
}

/// A position in one of gc's DWARF symbols.
#[derive(Clone, Copy)]
struct Reader<'p, 'a> {
    program: &'p Program<'a>,
    symbol: Symbol<'p, 'a>,
    size: usize,
    rest: &'a [u8],
    relocs: Relocs<'a>,
}

impl<'p, 'a> Reader<'p, 'a> {
    fn new(program: &'p Program<'a>, symbol: Symbol<'p, 'a>) -> Self {
        let rest = symbol.data();
        Self { program, symbol, size: rest.len(), rest, relocs: symbol.relocs() }
    }

    fn offset(&self) -> u32 {
        (self.size - self.rest.len()) as u32
    }

    #[cold]
    fn malformed(&self) -> LinkError {
        self.symbol.corrupt(format_args!("malformed DWARF at {}", self.offset()))
    }

    #[inline]
    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(|| self.malformed())
    }

    #[inline]
    fn byte(&mut self) -> Result<u8> {
        Ok(self.bytes(1)?[0])
    }

    #[inline]
    fn number(&mut self) -> Result<u32> {
        u32::read(&mut self.rest).ok_or_else(|| self.malformed())
    }

    fn signed(&mut self) -> Result<i64> {
        let mut slice = gimli::EndianSlice::new(self.rest, gimli::LittleEndian);
        let value = gimli::leb128::read::signed(&mut slice).map_err(|_| self.malformed())?;
        self.rest = slice.slice();
        Ok(value)
    }

    #[inline]
    fn string(&mut self) -> Result<&'a [u8]> {
        let length = memchr::memchr(0, self.rest).ok_or_else(|| self.malformed())?;
        Ok(&self.bytes(length + 1)?[..length])
    }

    /// A field that a relocation fills in: the symbol, and the offset in it.
    #[inline]
    fn reference(&mut self) -> Result<(Symbol<'p, 'a>, u32)> {
        let reloc = self.relocs.advance_to(self.offset()).ok_or_else(|| self.malformed())?;
        self.bytes(reloc.size().into())?;
        // DWARF symbols take no part in resolution, so one of this object's is what it is.
        let object = self.symbol.object;
        let target = match object.file.index_of(reloc.target()) {
            Some(index) => object.symbol(index),
            None => self.program.target(object, reloc.target())?,
        };
        Ok((target, reloc.addend() as u32))
    }

    /// A reader of what a reference leads to. References mostly lead on from where the `last` such
    /// reader stopped.
    fn follow<'r>(&mut self, last: &'r mut Option<Self>) -> Result<&'r mut Self> {
        let (symbol, offset) = self.reference()?;
        last.take_if(|last| last.symbol.id() != symbol.id() || last.offset() > offset);
        let reader = last.get_or_insert_with(|| Self::new(self.program, symbol));
        reader.bytes((offset - reader.offset()) as usize)?;
        Ok(reader)
    }
}
