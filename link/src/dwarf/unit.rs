//! The unit that describes a stretch of one object's code and the object's constants, and the unit
//! of all variables.
//!
//! A unit may be [kept](super::part) for the next link, so whatever it depends on must be in its
//! key there.

use gimli::constants::DW_OP_addr;
use gimli::leb128::write::Leb128;
use tuco_debuginfo::Package;
use tuco_obj::path_to_prefix;

use super::entries::{Entries, Kind, Target};
use super::function::FunctionWriter;
use super::lines::{DIRECTORY, Lines};
use super::records::{self, Records};
use super::{ENCODING, Linked, gc};
use crate::error::Result;
use crate::layout::Piece;
use crate::program::Object;

/// Functions that lie one after another.
#[derive(Clone, Copy)]
pub(super) struct Code<'p> {
    pub group_start: u64,
    pub pieces: &'p [Piece],
}

/// A unit's share of each section. Addresses in its lists are offsets from the start of its code.
#[derive(Default)]
pub(super) struct Unit {
    pub entries: Entries,
    pub lines: Vec<u8>,
    /// Where `lines` holds addresses.
    pub line_addresses: Vec<u32>,
    pub ranges: Vec<u8>,
    pub locations: Vec<u8>,
}

impl Unit {
    /// Also gives the names of the types that gc's entries refer to.
    pub fn build<'p, 'a>(
        linked: Linked<'p, 'a>,
        object: &'p Object<'a>,
        all_records: &[Option<Records<'a>>],
        code: Code<'_>,
        with_constants: bool,
    ) -> Result<(Self, gc::TypeNames<'a>)> {
        let records = all_records[object.number].as_ref();
        let mut wanted_types = Vec::new();
        let package = records.map(|records| &records.package);
        let kind = if code.pieces.is_empty() { Kind::DataUnit } else { Kind::CodeUnit };
        let name = package.map_or(&[][..], |package| package.name);
        let mut unit = Self {
            entries: Entries::open(kind, object.package, &producer(linked, package), name),
            ..Self::default()
        };
        if let Some((first, last)) = code.pieces.first().zip(code.pieces.last()) {
            let (start, size) = (
                code.group_start + u64::from(first.offset),
                last.offset + last.size - first.offset,
            );
            unit.entries.string(DIRECTORY).refer(Target::Lines).address(start).unsigned(size);
            if gc::describes(linked.program, linked.program.symbol(first.id))? {
                wanted_types = gc::add_code(linked, object, code, start, &mut unit)?;
            } else {
                let mut lines = Lines::new(linked, object, start);
                let mut writer = FunctionWriter::new(linked, &mut unit, &mut lines, start);
                for piece in code.pieces {
                    let function = linked.program.symbol(piece.id);
                    let record = records::of_code(linked.program, all_records, function)?;
                    writer.write(function, piece.offset - first.offset, piece.size, record)?;
                }
                writer.finish();
                (unit.lines, unit.line_addresses) = lines.finish(size)?;
            }
        }
        if let Some(records) = records.filter(|_| with_constants) {
            unit.add_constants(object, records);
        }
        unit.entries.close();
        Ok((unit, wanted_types))
    }

    /// Almost any edit can move the variables, so they are apart from the code.
    pub fn of_globals(linked: Linked<'_, '_>, records: &[Option<Records<'_>>]) -> Self {
        let Linked { program, image, .. } = linked;
        let mut entries = Entries::open(Kind::DataUnit, "go:globals", &producer(linked, None), b"");
        for &(id, ty) in records.iter().flatten().flat_map(|records| &records.globals) {
            entries.entry(Kind::Global).string(program.symbol(id).name()).ty(ty);
            let expression_size = 1 + ENCODING.address_size;
            let address = image.address(id).unwrap_or(0);
            entries.byte(expression_size).byte(DW_OP_addr.0).address(address);
        }
        entries.close();
        Self { entries, ..Self::default() }
    }

    fn add_constants(&mut self, object: &Object<'_>, records: &Records<'_>) {
        let prefix = format!("{}.", path_to_prefix(object.package));
        for constant in &records.package.constants {
            self.entries
                .entry(Kind::Constant)
                .raw(prefix.as_bytes())
                .string(constant.name)
                .ty(constant.ty);
            self.entries.raw(Leb128::signed(constant.bits).bytes());
        }
    }
}

/// Delve takes the release, the calling convention and whether code is optimized from this, in gc's
/// words.
pub(super) fn producer(linked: Linked<'_, '_>, package: Option<&Package<'_>>) -> String {
    let flags = package.map(|package| [(package.is_optimized, " -N"), (package.is_inlined, " -l")]);
    let flags: String =
        flags.into_iter().flatten().filter(|flag| !flag.0).map(|flag| flag.1).collect();
    format!("Go cmd/compile {};{flags} regabi tuco", linked.program.version)
}
