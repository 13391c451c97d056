//! The symbol table: Go's symbols, which are all local, and then the imports.

use object::macho::{self, Nlist64};
use object::{LittleEndian as LE, U16, U32, U64Bytes};

use super::segments::Segments;
use crate::dwarf::Linked;
use crate::group::Group;
use crate::symtab;

pub(super) struct SymbolTable {
    pub records: Vec<Nlist64<LE>>,
    pub local_count: usize,
    pub names: Vec<u8>,
    /// For tools: the record of each stub's import, and then of each slot's.
    pub indirect: Vec<[u8; 4]>,
}

impl SymbolTable {
    pub fn new(
        Linked { program, image, options, .. }: Linked<'_, '_>,
        segments: &Segments,
    ) -> Self {
        // Apple's tools start the names so.
        let names = b" \0".to_vec();
        let mut table = Self { records: Vec::new(), local_count: 0, names, indirect: Vec::new() };

        if !options.strip_symbols {
            let numbers: Vec<_> =
                Group::ALL.iter().map(|&group| segments.section_number(group)).collect();
            symtab::for_each(program, image, |entry| {
                if let Some(section) = numbers[entry.group as usize] {
                    table.add(macho::N_SECT, section, entry.address, |out| entry.write_name(out));
                }
            });
        }
        table.local_count = table.records.len();

        // Each import has one stub and one slot, which lie in the order of the imports.
        let mut imports: Vec<_> = image.linkage().imports.iter().enumerate().collect();
        imports.sort_by_key(|(_, import)| &import.symbol.name);
        let mut positions = vec![[0; 4]; imports.len()];
        for (index, import) in imports {
            positions[index] = (table.records.len() as u32).to_le_bytes();
            let name = import.symbol.name.as_bytes();
            table.add(macho::N_UNDF | macho::N_EXT, macho::NO_SECT, 0, |out| out.extend(name));
        }
        table.indirect = positions.repeat(2);
        table
    }

    /// Every name gets the underscore that C's have on this system.
    fn add(&mut self, kind: u8, section: u8, address: u64, write_name: impl FnOnce(&mut Vec<u8>)) {
        self.records.push(Nlist64 {
            n_strx: U32::new(LE, self.names.len() as u32),
            n_type: kind,
            n_sect: section,
            n_desc: U16::new(LE, 0),
            n_value: U64Bytes::new(LE, address),
        });
        self.names.push(b'_');
        write_name(&mut self.names);
        self.names.push(0);
    }
}
