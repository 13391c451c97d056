//! The contents of `.symtab` and `.strtab`.

use object::elf::{self, Sym64};
use object::{LittleEndian as LE, U16, U32, U64};

use super::headers::Sections;
use crate::group::Group;
use crate::layout::Image;
use crate::linkage::{Import, Named};
use crate::program::Program;
use crate::symtab;

/// All that is said of a symbol besides its name.
#[derive(Clone, Copy, Default)]
pub(super) struct Description {
    /// An `STB_*` number.
    pub binding: u8,
    /// An `STT_*` number.
    pub kind: u8,
    pub section: u16,
    pub value: u64,
    pub size: u64,
}

impl Description {
    pub fn of(named: &Named, image: &Image, sections: &Sections) -> Self {
        let value = image.address_of(named.place);
        let (number, section, _) = sections.at(value);
        Self {
            binding: binding(named.is_local),
            kind: kind_in(section.groups[0]),
            section: number,
            value,
            size: named.size,
        }
    }

    pub fn of_import(import: &Import) -> Self {
        let binding = if import.is_weak { elf::STB_WEAK } else { elf::STB_GLOBAL };
        Self { binding, ..Self::default() }
    }
}

fn binding(is_local: bool) -> u8 {
    if is_local { elf::STB_LOCAL } else { elf::STB_GLOBAL }
}

fn kind_in(group: Group) -> u8 {
    if group.is_text() { elf::STT_FUNC } else { elf::STT_OBJECT }
}

pub(super) fn record(name_offset: usize, description: Description) -> Sym64<LE> {
    Sym64 {
        st_name: U32::new(LE, name_offset as u32),
        st_info: description.binding << 4 | description.kind,
        st_other: elf::STV_DEFAULT,
        st_shndx: U16::new(LE, description.section),
        st_value: U64::new(LE, description.value),
        st_size: U64::new(LE, description.size),
    }
}

pub(super) struct SymbolTable {
    /// ELF wants these before the global ones.
    pub locals: Vec<Sym64<LE>>,
    pub globals: Vec<Sym64<LE>>,
    pub names: Vec<u8>,
}

impl SymbolTable {
    pub fn new() -> Self {
        // The first symbol and the first name stand for none.
        Self { locals: vec![Sym64::default()], globals: Vec::new(), names: vec![0] }
    }

    pub fn of_executable(program: &Program<'_>, image: &Image) -> Self {
        let sections = Sections::new(image);
        let mut table = Self::new();
        for named in &image.linkage().native_symbols {
            table.add(&named.name, Description::of(named, image, &sections));
        }
        table.add_go(program, image, &sections, |description| description);
        table
    }

    /// Adds Go's symbols, each as `adjust` describes it.
    pub fn add_go(
        &mut self,
        program: &Program<'_>,
        image: &Image,
        sections: &Sections,
        adjust: impl Fn(Description) -> Description,
    ) {
        // Debuggers and profilers take the language from a file symbol.
        let file = Description { kind: elf::STT_FILE, section: elf::SHN_ABS, ..Default::default() };
        self.add(b"go.go", file);

        let (count, names_size) = symtab::estimate(program, image);
        self.globals.reserve(count);
        self.names.reserve(names_size);

        let numbers: Vec<_> = Group::ALL.iter().map(|&group| sections.number_of(group)).collect();
        symtab::for_each(program, image, |entry| {
            self.push(adjust(Description {
                binding: binding(entry.is_local),
                kind: kind_in(entry.group),
                section: numbers[entry.group as usize],
                value: entry.address,
                size: entry.size,
            }));
            entry.write_name(&mut self.names);
            self.names.push(0);
        });
    }

    pub fn add(&mut self, name: &[u8], description: Description) {
        self.push(description);
        self.names.extend_from_slice(name);
        self.names.push(0);
    }

    /// Its name is to be added next.
    fn push(&mut self, description: Description) {
        let is_local = description.binding == elf::STB_LOCAL;
        let list = if is_local { &mut self.locals } else { &mut self.globals };
        list.push(record(self.names.len(), description));
    }
}
