//! What the program takes from DLLs. A variable that `//go:cgo_import_dynamic` names becomes the
//! slot in which the loader puts the function's address.

use std::collections::BTreeMap;

use object::pe::ImageImportDescriptor;
use object::{LittleEndian as LE, U32Bytes, bytes_of};
use tuco_platform::layout::WORD;

use super::relative;
use crate::cgo;
use crate::error::{LinkError, Result};
use crate::group::{Group, Place};
use crate::layout::{Image, Layout};
use crate::linkage::{self, Import, Named};
use crate::program::Program;

/// It holds a row of slots for each library, with an empty one at the end of each row. Programs
/// may write to these, as to any variable.
pub(super) const SLOTS: Group = Group::NativeData;

pub(super) fn add_slots(program: &Program<'_>, layout: &mut Layout) -> Result<()> {
    let mut libraries: BTreeMap<&str, BTreeMap<&str, Vec<_>>> = BTreeMap::new();
    for variable in linkage::open_references(program, layout) {
        let Some(import) = program.cgo.dynamic_imports.get(&*variable.text_name()) else {
            continue;
        };
        if import.library.is_empty() {
            return Err(LinkError::new(format_args!(
                "{variable}: //go:cgo_import_dynamic must name a DLL"
            )));
        }

        // A suffix such as `%2` counts the arguments, which matters only on 386.
        let name = import.name.split('%').next().unwrap_or_default();
        libraries.entry(&import.library).or_default().entry(name).or_default().push(variable);
    }

    for (library, functions) in libraries {
        for (name, variables) in functions {
            let place = Place::At(SLOTS, layout.reserve(SLOTS, WORD, WORD));
            let linkage = &mut layout.linkage;
            let symbol =
                cgo::Import { name: name.into(), library: library.into(), ..Default::default() };
            linkage.imports.push(Import { symbol, is_weak: false });

            for variable in variables {
                let name = variable.name().into();
                linkage.defined_in_c.push((variable.id(), place));
                linkage.native_symbols.push(Named { name, place, size: WORD, is_local: false });
            }
        }
        layout.reserve(SLOTS, WORD, WORD);
    }
    Ok(())
}

#[derive(Default)]
pub(super) struct Tables {
    /// For `.idata`: the libraries, a copy of the slots that the loader leaves alone, and names.
    pub index: Vec<u8>,
    /// Each starts as the address of its function's name.
    pub slots: Vec<u8>,
}

impl Tables {
    /// `start` is where the index will lie.
    pub fn new(image: &Image, start: u32) -> Self {
        let imports = &image.linkage().imports;
        let rows: Vec<_> = imports.chunk_by(|a, b| a.symbol.library == b.symbol.library).collect();
        if rows.is_empty() {
            return Self::default();
        }

        // An empty entry ends the libraries.
        let libraries_size = (rows.len() + 1) * size_of::<ImageImportDescriptor>();
        let libraries_size = libraries_size.next_multiple_of(WORD as usize);
        let copy_start = start + libraries_size as u32;
        let names_start = copy_start + image[SLOTS].size as u32;
        let mut names = Vec::new();
        let mut add_name = |prefix: &[u8], name: &str| {
            let address = names_start + names.len() as u32;
            names.extend([prefix, name.as_bytes(), b"\0"].concat());
            names.resize(names.len().next_multiple_of(2), 0);
            address
        };

        let Self { mut index, mut slots } = Self::default();
        for row in rows {
            let offset = slots.len() as u32;
            index.extend(bytes_of(&ImageImportDescriptor {
                original_first_thunk: U32Bytes::new(LE, copy_start + offset),
                time_date_stamp: U32Bytes::new(LE, 0),
                forwarder_chain: U32Bytes::new(LE, 0),
                name: U32Bytes::new(LE, add_name(b"", &row[0].symbol.library)),
                first_thunk: U32Bytes::new(LE, relative(image.start(SLOTS)) + offset),
            }));

            // Before a function's name comes a guess at its number, which the loader can do without.
            for import in row {
                slots.extend(u64::from(add_name(&[0, 0], &import.symbol.name)).to_le_bytes());
            }
            slots.extend([0; WORD as usize]);
        }

        index.resize(libraries_size, 0);
        Self { index: [&index[..], &slots, &names].concat(), slots }
    }
}
