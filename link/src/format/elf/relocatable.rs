//! The image as one object for an external linker.
//!
//! Each section is already laid out, and moves as a whole. So a relocation names a section and an
//! offset, and only exports and imports are global: Go's names cannot clash with C's.

use object::elf::{self, Rela64};
use object::{LittleEndian as LE, bytes_of_slice};
use tuco_platform::layout::WORD;

use super::dynamic::fixup_record;
use super::headers::{SectionHeader, Sections, Tail};
use super::symbols::{Description, SymbolTable};
use super::{Elf, TABLE_ALIGN};
use crate::dwarf::{self, Linked};
use crate::fixup::{Fixup, FixupKind, Target};
use crate::format::{Format, Part};
use crate::group::{Group, Segment};

/// Linkers gather the sections whose names start so, and have the loader protect them once it has
/// filled in their pointers.
const PROTECTED_PREFIX: &str = ".data.rel.ro";
/// Debuggers find `g` by it.
const THREAD_LOCAL_NAME: &[u8] = b"runtime.tlsg";

/// `fixups` are in the order of their sections.
pub(super) fn frame<'l>(
    format: &Elf,
    linked: Linked<'_, '_>,
    dwarf: Vec<dwarf::Section<'l>>,
    mut fixups: &[Fixup],
) -> Vec<Part<'l>> {
    let image = linked.image;
    let sections = Sections::new(image);
    let dwarf_names: Vec<_> = dwarf.iter().map(|section| section.name).collect();
    let (symbols, numbering) = Numbering::new(format, linked, &sections, &dwarf_names);

    let mut tail = Tail::new(image);
    // A section's name and number, and its relocations.
    let mut lists = Vec::new();
    for &(section, start) in &sections.0 {
        let end = image.section_range(section).end;
        let own;
        (own, fixups) = fixups.split_at(fixups.partition_point(|fixup| fixup.address < end));

        let mut name = format.section_name(section).to_owned();
        let mut header = SectionHeader::loaded(image, &sections, section);
        header.address = 0;
        let is_movable = linked.program.mode.build.is_movable();
        if is_movable && section.segment == Segment::ReadOnly && !own.is_empty() {
            name.insert_str(0, PROTECTED_PREFIX);
            header.flags |= elf::SHF_WRITE;
        }

        let number = tail.next_number();
        tail.add_header(&name, header);
        lists.push((
            name,
            number,
            own.iter().map(|fixup| numbering.record(fixup, start)).collect(),
        ));
    }
    for section in dwarf {
        lists.push((section.name.into(), tail.next_number(), numbering.dwarf_records(&section)));
        tail.add_dwarf(section);
    }

    // Without it, the linker would make stacks executable.
    tail.add_section(".note.GNU-stack", SectionHeader::unaligned(elf::SHT_PROGBITS), [Vec::new()]);
    let symbols_number = tail.next_number();
    tail.add_symbols(symbols);
    for (name, number, records) in lists.into_iter().filter(|list| !list.2.is_empty()) {
        let header = SectionHeader {
            kind: elf::SHT_RELA,
            flags: elf::SHF_INFO_LINK,
            link: symbols_number,
            info: number,
            align: TABLE_ALIGN,
            entry_size: size_of::<Rela64<LE>>() as u64,
            ..SectionHeader::default()
        };
        tail.add_section(&format!(".rela{name}"), header, [bytes_of_slice(&records).to_vec()]);
    }
    tail.finish(format, elf::ET_REL, 0, &[])
}

/// The numbers of the symbols that relocations name. A section's symbol has the section's number.
struct Numbering<'s> {
    format: &'s Elf,
    sections: &'s Sections,
    /// These follow the loaded sections.
    dwarf_names: &'s [&'s str],
    thread_local: u32,
    first_import: u32,
    first_export: u32,
}

impl<'s> Numbering<'s> {
    fn new(
        format: &'s Elf,
        Linked { program, image, options, .. }: Linked<'_, '_>,
        sections: &'s Sections,
        dwarf_names: &'s [&'s str],
    ) -> (SymbolTable, Self) {
        let mut table = SymbolTable::new();
        for section in 1..=(sections.0.len() + dwarf_names.len()) as u16 {
            table.add(b"", Description { kind: elf::STT_SECTION, section, ..Default::default() });
        }

        let in_section = |description: Description| {
            let (_, _, start) = sections.at(description.value);
            Description { value: description.value - start, ..description }
        };
        if !options.strip_symbols {
            let as_local = |description| Description { binding: elf::STB_LOCAL, ..description };
            table.add_go(program, image, sections, |description| as_local(in_section(description)));
        }

        let thread_local = table.locals.len() as u32;
        if program.mode.defers_thread_offset {
            let section = sections.number_of(Group::ThreadLocal);
            let word =
                Description { kind: elf::STT_TLS, section, size: WORD, ..Default::default() };
            // All modules must agree on where `g` is.
            let binding =
                if program.mode.shares_symbols { elf::STB_GLOBAL } else { elf::STB_LOCAL };
            table.add(THREAD_LOCAL_NAME, Description { binding, ..word });
        }

        let first_import = (table.locals.len() + table.globals.len()) as u32;
        let first_export = first_import + image.linkage().imports.len() as u32;
        for import in &image.linkage().imports {
            table.add(import.symbol.name.as_bytes(), Description::of_import(import));
        }
        for export in &image.linkage().exports {
            table.add(&export.name, in_section(Description::of(export, image, sections)));
        }
        (table, Self { format, sections, dwarf_names, thread_local, first_import, first_export })
    }

    /// `start` is the address of the section that holds the field.
    fn record(&self, fixup: &Fixup, start: u64) -> Rela64<LE> {
        let (symbol, offset) = match fixup.target {
            Target::Address(address) => {
                let (number, _, start) = self.sections.at(address);
                (number.into(), address.wrapping_sub(start))
            }
            Target::Import(import) => (self.first_import + import, 0),
            Target::Export(export) => (self.first_export + export, 0),
            Target::ThreadLocal => (self.thread_local, 0),
        };
        let addend = fixup.addend.wrapping_add_unsigned(offset);
        fixup_record(self.format, fixup.address - start, fixup.kind, symbol, addend)
    }

    /// The linker may put other objects' DWARF before ours, so offsets move as addresses do.
    fn dwarf_records(&self, section: &dwarf::Section<'_>) -> Vec<Rela64<LE>> {
        let bytes = section.pieces.concat();
        let field = |at: u32, size: usize| {
            let mut word = [0; 8];
            word[..size].copy_from_slice(&bytes[at as usize..][..size]);
            u64::from_le_bytes(word)
        };

        let mut records = Vec::new();
        for &at in &section.fields.addresses {
            let kind = FixupKind::Address;
            let target = Target::Address(field(at, kind.size()));
            records.push(self.record(&Fixup { address: at.into(), kind, target, addend: 0 }, 0));
        }
        for &(at, target) in &section.fields.offsets {
            let position = self.dwarf_names.iter().position(|&name| name == target.name());
            let symbol = 1 + self.sections.0.len() + position.expect("all are written together");
            let kind = FixupKind::Address32;
            let offset = field(at, kind.size()) as i64;
            records.push(fixup_record(self.format, at.into(), kind, symbol as u32, offset));
        }
        records.sort_unstable_by_key(|record| record.r_offset.get(LE));
        records
    }
}
