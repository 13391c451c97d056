//! The contents of `.symtab` and `.strtab`.

use object::elf::{self, Sym64};
use object::{LittleEndian as LE, U16, U32, U64};

use super::headers::section_index;
use crate::group::Group;
use crate::layout::Image;
use crate::program::Program;
use crate::symtab::{self, Entry};

pub(super) struct SymbolTable {
    /// ELF wants these before the global ones.
    pub locals: Vec<Sym64<LE>>,
    pub globals: Vec<Sym64<LE>>,
    pub names: Vec<u8>,
}

impl SymbolTable {
    pub fn build(program: &Program<'_>, image: &Image) -> Self {
        // The first symbol and the first name stand for none.
        let mut table =
            Self { locals: vec![Sym64::default()], globals: Vec::new(), names: vec![0] };
        table.add_file(b"go.go");

        let sections: Vec<_> =
            Group::ALL.iter().map(|&group| section_index(image, group)).collect();
        symtab::for_each(program, image, |entry| table.add(&entry, sections[entry.group as usize]));
        table
    }

    /// Debuggers and profilers take the language from a file symbol.
    fn add_file(&mut self, name: &[u8]) {
        self.locals.push(Sym64 {
            st_name: U32::new(LE, self.names.len() as u32),
            st_info: info(elf::STB_LOCAL, elf::STT_FILE),
            st_shndx: U16::new(LE, elf::SHN_ABS),
            ..Sym64::default()
        });
        self.names.extend_from_slice(name);
        self.names.push(0);
    }

    fn add(&mut self, entry: &Entry<'_>, section: u16) {
        let binding = if entry.is_local { elf::STB_LOCAL } else { elf::STB_GLOBAL };
        let kind = if entry.group.is_text() { elf::STT_FUNC } else { elf::STT_OBJECT };
        let list = if entry.is_local { &mut self.locals } else { &mut self.globals };
        list.push(Sym64 {
            st_name: U32::new(LE, self.names.len() as u32),
            st_info: info(binding, kind),
            st_other: elf::STV_DEFAULT,
            st_shndx: U16::new(LE, section),
            st_value: U64::new(LE, entry.address),
            st_size: U64::new(LE, entry.size),
        });
        entry.write_name(&mut self.names);
        self.names.push(0);
    }
}

fn info(binding: u8, kind: u8) -> u8 {
    binding << 4 | kind
}
