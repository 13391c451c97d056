//! The COFF symbol table, and the strings behind it, which also hold long names of sections.

use object::pe::{self, ImageSymbol};
use object::{LittleEndian as LE, U16Bytes, U32Bytes, bytes_of};

use super::sections::Sections;
use crate::group::{Group, Place};
use crate::layout::Image;
use crate::program::Program;
use crate::symtab;

/// The strings start with their own size.
const FIRST_STRING: usize = size_of::<u32>();
const FUNCTION: u16 = pe::IMAGE_SYM_DTYPE_FUNCTION << pe::IMAGE_SYM_DTYPE_SHIFT;

pub(super) struct SymbolTable {
    records: Vec<u8>,
    strings: Vec<u8>,
}

impl SymbolTable {
    pub fn new() -> Self {
        Self { records: Vec::new(), strings: vec![0; FIRST_STRING] }
    }

    /// What a section's header says in place of a long name. It has room for only seven digits, so
    /// these must come before the symbols.
    pub fn section_name(&mut self, name: &str) -> String {
        format!("/{}", self.add_string(name.as_bytes()))
    }

    pub fn add_all(&mut self, program: &Program<'_>, image: &Image, sections: &Sections) {
        let holders: Vec<_> = Group::ALL.iter().map(|&group| sections.holding(group)).collect();
        let mut add = |name: &[u8], group: Group, address: u64, is_local: bool| {
            let Some((number, start)) = holders[group as usize] else { return };
            let class =
                if is_local { pe::IMAGE_SYM_CLASS_STATIC } else { pe::IMAGE_SYM_CLASS_EXTERNAL };
            let record = ImageSymbol {
                name: self.spell(name),
                value: U32Bytes::new(LE, (address - start) as u32),
                section_number: U16Bytes::new(LE, number),
                typ: U16Bytes::new(LE, if group.is_text() { FUNCTION } else { 0 }),
                storage_class: class,
                number_of_aux_symbols: 0,
            };
            self.records.extend(bytes_of(&record));
        };

        let mut name = Vec::new();
        symtab::for_each(program, image, |entry| {
            name.clear();
            entry.write_name(&mut name);
            add(&name, entry.group, entry.address, entry.is_local);
        });
        for named in &image.linkage().native_symbols {
            if let Place::At(group, _) = named.place {
                add(&named.name, group, image.address_of(named.place), named.is_local);
            }
        }
    }

    /// A short name stands in its record. For any other, zeros come before a string's offset.
    fn spell(&mut self, name: &[u8]) -> [u8; pe::IMAGE_SIZEOF_SHORT_NAME] {
        let mut field = [0; pe::IMAGE_SIZEOF_SHORT_NAME];
        if (1..=field.len()).contains(&name.len()) {
            field[..name.len()].copy_from_slice(name);
        } else {
            field[4..].copy_from_slice(&self.add_string(name).to_le_bytes());
        }
        field
    }

    fn add_string(&mut self, text: &[u8]) -> u32 {
        let offset = self.strings.len() as u32;
        self.strings.extend(text);
        self.strings.push(0);
        offset
    }

    /// The number of symbols, and the table, which is empty if it has nothing to say.
    pub fn finish(mut self) -> (u32, Vec<u8>) {
        let count = self.records.len() / pe::IMAGE_SIZEOF_SYMBOL;
        let size = self.strings.len();
        if count > 0 || size > FIRST_STRING {
            self.strings[..FIRST_STRING].copy_from_slice(&(size as u32).to_le_bytes());
            self.records.append(&mut self.strings);
        }
        (count as u32, self.records)
    }
}
