//! Reads a C compiler's object.

use object::elf::{self, FileHeader64, Rela64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as LE, SymbolIndex};
use tuco_obj::format::MAX_SYMBOL_SIZE;

use super::Elf;
use crate::fixup::FixupKind;
use crate::group::Group;
use crate::layout::MAX_ALIGN;
use crate::native::object::{Binding, Location, Object, Relocation, Section, Symbol};

type Header = FileHeader64<LE>;

/// Call frames follow one another without gaps, and their sizes are multiples of this.
const FRAME_ALIGN: u64 = 4;

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("corrupt object: {0}")]
    Unreadable(#[from] object::Error),
    #[error("corrupt object: {0}")]
    Corrupt(&'static str),
    #[error("not a relocatable object for this machine")]
    Foreign,
}

pub(super) fn read<'a>(format: &Elf, bytes: &'a [u8]) -> Result<Object<'a>, Problem> {
    let header = Header::parse(bytes).map_err(|_| Problem::Foreign)?;
    let is_ours = header.is_little_endian() && header.e_machine(LE) == format.machine;
    if !is_ours || header.e_type(LE) != elf::ET_REL {
        return Err(Problem::Foreign);
    }
    let sections = header.sections(LE, bytes)?;
    let symbols = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
    let mut reader = Reader { format, bytes, sections, symbols, object: Object::default() };

    for header in sections.iter() {
        let section = reader.section(header)?;
        reader.object.sections.push(section);
    }
    for (index, symbol) in symbols.enumerate() {
        let symbol = reader.symbol(index, symbol)?;
        reader.object.symbols.push(symbol);
    }
    for header in sections.iter() {
        if let Some((relocations, _)) = header.rela(LE, bytes)? {
            reader.add_relocations(header.sh_info(LE) as usize, relocations)?;
        }
    }
    Ok(reader.object)
}

struct Reader<'f, 'a> {
    format: &'f Elf,
    bytes: &'a [u8],
    sections: SectionTable<'a, Header>,
    symbols: SymbolTable<'a, Header>,
    object: Object<'a>,
}

impl<'a> Reader<'_, 'a> {
    fn section(&mut self, header: &SectionHeader64<LE>) -> Result<Option<Section<'a>>, Problem> {
        let has = |flag: u32| header.sh_flags(LE) & u64::from(flag) != 0;
        let kind = header.sh_type(LE);
        if !has(elf::SHF_ALLOC) || kind == elf::SHT_NOTE {
            return Ok(None);
        }

        let name = self.sections.section_name(LE, header)?;
        let is_constructor = matches!(kind, elf::SHT_INIT_ARRAY | elf::SHT_PREINIT_ARRAY)
            || name.starts_with(b".ctors");
        let is_destructor = kind == elf::SHT_FINI_ARRAY || name.starts_with(b".dtors");
        self.object.runs_unasked |= is_constructor || is_destructor;
        if has(elf::SHF_TLS) {
            self.object.obstacle = Some("a thread-local variable".into());
        } else if is_constructor {
            self.object.obstacle = Some("a constructor".into());
        } else if is_destructor {
            self.object.obstacle = Some("a destructor".into());
        }

        let mut align = header.sh_addralign(LE);
        let group = if kind == elf::SHT_NOBITS {
            Group::NativeBss
        } else if has(elf::SHF_EXECINSTR) {
            Group::NativeText
        } else if name == b".eh_frame" {
            align = FRAME_ALIGN;
            Group::NativeFrames
        } else if has(elf::SHF_WRITE) && !name.starts_with(b".data.rel.ro") {
            Group::NativeData
        } else {
            Group::NativeRodata
        };
        new_section(group, align, header.sh_size(LE), header.data(LE, self.bytes)?).map(Some)
    }

    fn symbol(&mut self, index: SymbolIndex, symbol: &Sym64<LE>) -> Result<Symbol<'a>, Problem> {
        let value = symbol.st_value(LE);
        let size = symbol.st_size(LE);
        let mut name = self.symbols.symbol_name(LE, symbol)?;
        let mut binding = match symbol.st_bind() {
            elf::STB_LOCAL => Binding::Local,
            elf::STB_GLOBAL => Binding::Global,
            _ => Binding::Weak,
        };
        if symbol.st_type() == elf::STT_GNU_IFUNC {
            self.object.obstacle = Some("an indirect function".into());
        }

        let location = if let Some(section) = self.symbols.symbol_section(LE, symbol, index)? {
            let header = self.sections.section(section)?;
            if value > header.sh_size(LE) {
                return Err(Problem::Corrupt("a symbol lies outside its section"));
            }
            if symbol.st_type() == elf::STT_SECTION {
                name = self.sections.section_name(LE, header)?;
            }
            // Each object that uses a group (COMDAT) brings a copy of it, and any copy will do.
            let is_in_group = header.sh_flags(LE) & u64::from(elf::SHF_GROUP) != 0;
            if is_in_group && binding == Binding::Global {
                binding = Binding::Weak;
            }
            Location::Section(section.0, value)
        } else if symbol.is_common(LE) {
            // Its value is its alignment.
            self.object.sections.push(Some(new_section(Group::NativeBss, value, size, &[])?));
            binding = Binding::Tentative;
            Location::Section(self.object.sections.len() - 1, 0)
        } else if symbol.is_absolute(LE) || index.0 == 0 {
            Location::Absolute(value)
        } else {
            Location::Undefined
        };

        let is_listed = matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_OBJECT);
        Ok(Symbol { name, binding, location, size, is_listed })
    }

    fn add_relocations(&mut self, section: usize, list: &[Rela64<LE>]) -> Result<(), Problem> {
        let Object { sections, symbols, obstacle, .. } = &mut self.object;
        let Some(Some(section)) = sections.get_mut(section) else { return Ok(()) };

        // On every machine, type 0 does nothing.
        for record in list.iter().filter(|record| record.r_type(LE, false) != 0) {
            let number = record.r_type(LE, false);
            let kind = match self.format.fixup_kind(number) {
                Some(FixupKind::ThreadOffset | FixupKind::ThreadSlotDistance)
                | Some(FixupKind::Rebase | FixupKind::FillSlot)
                | None => {
                    obstacle.get_or_insert_with(|| format!("a relocation of type {number}"));
                    continue;
                }
                Some(kind) => kind,
            };

            let offset = record.r_offset(LE) as usize;
            let symbol = record.r_sym(LE, false) as usize;
            if offset.saturating_add(kind.size()) > section.bytes.len() || symbol >= symbols.len() {
                return Err(Problem::Corrupt("a relocation is out of bounds"));
            }
            section.relocations.push(Relocation {
                offset,
                kind,
                symbol,
                addend: record.r_addend(LE),
            });
        }
        Ok(())
    }
}

fn new_section(group: Group, align: u64, size: u64, bytes: &[u8]) -> Result<Section<'_>, Problem> {
    let align = align.max(1);
    if !align.is_power_of_two() || align > MAX_ALIGN.into() || size > MAX_SYMBOL_SIZE {
        return Err(Problem::Corrupt("bad size or alignment"));
    }
    Ok(Section { group, align, size, bytes, relocations: Vec::new() })
}
