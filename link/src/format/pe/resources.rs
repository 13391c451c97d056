//! Icons, manifests and version information, which come in a `.syso` file.
//!
//! The object has the tree of resources ready. Only the addresses in its leaves are open.

use std::error::Error;

use object::read::coff::{CoffHeader, ImageSymbol};
use object::{LittleEndian as LE, pe};

use crate::error::Result;
use crate::native::object::Member;
use crate::program::Program;

/// It may come in pieces, `.rsrc$01` and `.rsrc$02`, which join in the order of their names.
const SECTION: &[u8] = b".rsrc";
const PIECE_ALIGN: usize = 8;

#[derive(Default)]
pub(super) struct Resources {
    bytes: Vec<u8>,
    /// Each field that holds an address, and the offset in `bytes` that it stands for.
    fields: Vec<(usize, u32)>,
}

/// A machine's relocation for an address that counts from the image's base. Resources are the same
/// on every machine, so any will do.
pub(super) fn relocation_kind(machine: u16) -> Option<u16> {
    Some(match machine {
        pe::IMAGE_FILE_MACHINE_AMD64 => pe::IMAGE_REL_AMD64_ADDR32NB,
        pe::IMAGE_FILE_MACHINE_ARM64 => pe::IMAGE_REL_ARM64_ADDR32NB,
        pe::IMAGE_FILE_MACHINE_ARMNT => pe::IMAGE_REL_ARM_ADDR32NB,
        pe::IMAGE_FILE_MACHINE_I386 => pe::IMAGE_REL_I386_DIR32NB,
        _ => return None,
    })
}

impl Resources {
    /// A program has one tree at most.
    pub fn of_program(program: &Program<'_>) -> Result<Option<Self>> {
        let mut found: Option<(&Member<'_>, Self)> = None;
        for member in &program.native_members {
            let resources = Self::read(member.bytes).map_err(|problem| member.error(problem))?;
            if resources.bytes.is_empty() {
                continue;
            }
            if let Some((first, _)) = found.replace((member, resources)) {
                return Err(member.error(format_args!("too many .rsrc sections: {first} has one")));
            }
        }
        Ok(found.map(|(_, resources)| resources))
    }

    pub fn read(object: &[u8]) -> std::result::Result<Self, String> {
        Self::parse(object).map_err(|problem| problem.to_string())
    }

    fn parse(object: &[u8]) -> std::result::Result<Self, Box<dyn Error>> {
        let mut offset = 0;
        let header = pe::ImageFileHeader::parse(object, &mut offset)?;
        let symbols = header.symbols(object)?;

        let mut pieces = Vec::new();
        for (index, section) in header.sections(object, offset)?.enumerate() {
            let name = section.name(symbols.strings())?;
            let unloaded = pe::IMAGE_SCN_MEM_DISCARDABLE | pe::IMAGE_SCN_LNK_REMOVE;
            let is_loaded = section.characteristics.get(LE) & unloaded == 0;
            if name.split(|&byte| byte == b'$').next() == Some(SECTION) {
                let data = section.coff_data(object).map_err(|()| "resources out of bounds")?;
                pieces.push((name, index, section, data));
            } else if is_loaded && section.size_of_raw_data.get(LE) > 0 {
                let name = String::from_utf8_lossy(name);
                let what = "code or data in an object for Windows";
                return Err(format!("{what} (section {name}) is not supported by tuco").into());
            }
        }
        if pieces.iter().map(|piece| piece.3.len()).sum::<usize>() > object.len() {
            return Err("sections of resources overlap".into());
        }
        pieces.sort_by_key(|piece| piece.0);

        let mut resources = Self::default();
        let mut starts = rustc_hash::FxHashMap::default();
        for &(_, index, _, data) in &pieces {
            resources.bytes.resize(resources.bytes.len().next_multiple_of(PIECE_ALIGN), 0);
            starts.insert(index, resources.bytes.len());
            resources.bytes.extend(data);
        }

        for (_, index, section, data) in pieces {
            for relocation in section.coff_relocations(object)? {
                let kind = relocation.typ.get(LE);
                if Some(kind) != relocation_kind(header.machine()) {
                    return Err(format!("unexpected relocation {kind} in resources").into());
                }

                let at = relocation.virtual_address.get(LE) as usize;
                let field = data.get(at..).and_then(<[u8]>::first_chunk);
                let addend = u32::from_le_bytes(*field.ok_or("relocation out of bounds")?);
                let symbol = symbols.symbol(relocation.symbol())?;
                let start = symbol.section().and_then(|section| starts.get(&section));
                let start = *start.ok_or("resources refer to something outside them")? as u32;
                let target = start.wrapping_add(symbol.value()).wrapping_add(addend);
                resources.fields.push((starts[&index] + at, target));
            }
        }
        Ok(resources)
    }

    /// The contents of a section at this relative address.
    pub fn placed_at(mut self, start: u32) -> Vec<u8> {
        for (at, target) in self.fields {
            self.bytes[at..at + 4].copy_from_slice(&start.wrapping_add(target).to_le_bytes());
        }
        self.bytes
    }
}
