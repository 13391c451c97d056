//! Translates the entries of gc's functions. Each of its abbreviations has a kind of ours with the
//! same attributes, but with plain addresses where gc indexes `.debug_addr`, which GNU binutils
//! misread.

use gimli::constants::*;
use rustc_hash::FxHashMap;
use tuco_debuginfo::TypeKey;

use super::{Reader, TypeNames, type_name};
use crate::dwarf::entries::{Kind, Target, push_unsigned};
use crate::dwarf::function::push_offsets;
use crate::dwarf::unit::Unit;
use crate::error::Result;
use crate::program::{Program, SymId, Symbol};

/// Ours for each of the abbreviation codes that gc's compiler uses in functions.
fn kind_of(code: u32) -> Option<Kind> {
    use Kind::*;
    #[rustfmt::skip]
    const FROM_32: [Kind; 15] = [
        GcShape, GcAbstractLocal, GcAbstractParameter,
        GcInlinedMovingLocal, GcInlinedLocal, MovingCapture, Capture, MovingLocal, Local,
        GcInlinedMovingParameter, GcInlinedParameter, GcCapturedMovingParameter, GcCapturedParameter,
        GcMovingParameter, GcParameter,
    ];
    match code {
        3..=7 => Some(
            [GcFunction, GcWrapper, GcAbstract, GcConcrete, GcConcreteWrapper][code as usize - 3],
        ),
        9 => Some(GcCall),
        12 => Some(ScatteredBlock),
        _ => FROM_32.get(code.checked_sub(32)? as usize).copied(),
    }
}

/// An entry of gc's: its symbol, and its offset there.
type Entry = (SymId, u32);

/// Writes the functions of a unit.
pub(super) struct Translator<'p, 'a> {
    program: &'p Program<'a>,
    /// The address of the unit's code, and the function's offset from it.
    start: u64,
    entry: u32,
    /// Where in the unit each entry went that others may refer to.
    offsets: FxHashMap<Entry, u32>,
    references: Vec<(u32, Entry)>,
    types: FxHashMap<SymId, (TypeKey, &'a [u8])>,
    ranges: Option<Reader<'p, 'a>>,
    locations: Option<Reader<'p, 'a>>,
}

impl<'p, 'a> Translator<'p, 'a> {
    pub fn new(program: &'p Program<'a>, start: u64) -> Self {
        let (offsets, references, types) = Default::default();
        Self { program, start, entry: 0, offsets, references, types, ranges: None, locations: None }
    }

    pub fn write(&mut self, symbol: Symbol<'p, 'a>, entry: u32, unit: &mut Unit) -> Result<()> {
        self.entry = entry;
        let mut reader = Reader::new(self.program, symbol);
        let is_abstract =
            reader.rest.first().and_then(|&code| kind_of(code.into())) == Some(Kind::GcAbstract);
        while !reader.rest.is_empty() {
            let (offset, code) = (reader.offset(), reader.number()?);
            if code == 0 {
                unit.entries.end_children();
                continue;
            }
            let kind = kind_of(code).ok_or_else(|| reader.malformed())?;
            if is_abstract || kind == Kind::GcShape {
                self.offsets.insert((symbol.id(), offset), unit.entries.offset());
            }
            unit.entries.entry(kind);
            self.write_attributes(kind, &mut reader, unit)?;
        }
        Ok(())
    }

    fn write_attributes(
        &mut self,
        kind: Kind,
        reader: &mut Reader<'p, 'a>,
        unit: &mut Unit,
    ) -> Result<()> {
        let mut name = &[][..];
        for (attribute, form) in kind.attributes() {
            let entries = &mut unit.entries;
            #[allow(non_upper_case_globals)]
            match (attribute, form) {
                (DW_AT_name, _) => {
                    name = reader.string()?;
                    entries.raw(name).byte(0);
                }
                (DW_AT_linkage_name, _) => _ = entries.string(name),
                (DW_AT_low_pc, _) => {
                    reader.reference()?;
                    entries.address(self.start + u64::from(self.entry));
                }
                (DW_AT_decl_file | DW_AT_call_file, _) => {
                    entries.unsigned(u32::from_le_bytes(
                        reader.bytes(4)?.try_into().expect("it has four bytes"),
                    ));
                }
                (DW_AT_abstract_origin, _) => {
                    let (target, offset) = reader.reference()?;
                    self.references.push((entries.offset(), (target.id(), offset)));
                    entries.raw(&[0; 4]);
                }
                (DW_AT_type, _) => match reader.reference()? {
                    // A variable of a generic function has a type that the function's own entry
                    // defines.
                    (target, offset) if target.id() == reader.symbol.id() => {
                        let offset = self
                            .offsets
                            .get(&(target.id(), offset))
                            .ok_or_else(|| reader.malformed())?;
                        entries.refer(Target::Entry(*offset));
                    }
                    (target, _) => {
                        let named = || (TypeKey::of(type_name(target)), type_name(target));
                        entries.ty(self.types.entry(target.id()).or_insert_with(named).0);
                    }
                },
                (DW_AT_ranges, _) => {
                    entries.refer(Target::Ranges(unit.ranges.len() as u32));
                    copy_list(
                        reader.follow(&mut self.ranges)?,
                        self.entry,
                        &mut unit.ranges,
                        false,
                    )?;
                }
                (DW_AT_location, DW_FORM_sec_offset) => {
                    entries.refer(Target::Locations(unit.locations.len() as u32));
                    copy_list(
                        reader.follow(&mut self.locations)?,
                        self.entry,
                        &mut unit.locations,
                        true,
                    )?;
                }
                (_, DW_FORM_exprloc) => {
                    let length = reader.byte()?;
                    entries.expression(reader.bytes(length.into())?);
                }
                (_, DW_FORM_udata) => _ = entries.unsigned(reader.number()?),
                _ => _ = entries.byte(reader.byte()?),
            }
        }
        Ok(())
    }

    /// Adds the descriptions of the functions that were inlined, and fills in the references to
    /// them.
    pub fn finish(mut self, unit: &mut Unit) -> Result<TypeNames<'a>> {
        for (at, (id, offset)) in std::mem::take(&mut self.references) {
            let symbol = self.program.symbol(id);
            if !self.offsets.contains_key(&(id, 0)) {
                self.write(symbol, 0, unit)?;
            }
            let offset = self
                .offsets
                .get(&(id, offset))
                .ok_or_else(|| symbol.corrupt("no such DWARF entry"))?;
            unit.entries.bytes[at as usize..][..4].copy_from_slice(&offset.to_le_bytes());
        }
        Ok(self.types.into_values().map(|(_, name)| name).collect())
    }
}

/// Both kinds of list start by naming the function, and use the same codes for that, for pairs and
/// for the end.
fn copy_list(
    reader: &mut Reader<'_, '_>,
    entry: u32,
    list: &mut Vec<u8>,
    has_expressions: bool,
) -> Result<()> {
    loop {
        match DwLle(reader.byte()?) {
            code if code == DW_LLE_base_addressx => _ = reader.reference()?,
            code if code == DW_LLE_offset_pair => {
                let pcs = reader.number()?..reader.number()?;
                let length = if has_expressions { reader.number()? } else { 0 };
                let expression = reader.bytes(length as usize)?;
                if !pcs.is_empty() {
                    list.push(code.0);
                    push_offsets(list, entry, &pcs);
                    has_expressions.then(|| push_unsigned(list, length.into()));
                    list.extend_from_slice(expression);
                }
            }
            code if code == DW_LLE_end_of_list => {
                list.push(code.0);
                return Ok(());
            }
            _ => return Err(reader.malformed()),
        }
    }
}
