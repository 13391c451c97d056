//! `runtime.firstmoduledata`, through which the runtime finds every table, and the smaller tables
//! that it points to.

use tuco_obj::SymFlags;

use crate::descriptor::Descriptor;
use crate::error::Result;
use crate::group::{Group, Place};
use crate::inittask::InitOrder;
use crate::layout::{Generated, Layout};
use crate::pclntab::PclntabPlaces;
use crate::program::Program;
use crate::{gcprog, variables};

pub(crate) const FIRST_MODULE: &str = "runtime.firstmoduledata";
pub(crate) const LAST_MODULE: &str = "runtime.lastmoduledatap";

/// The size of `runtime.moduledata`.
const MODULE_SIZE: usize = 592;

pub(crate) struct Tables {
    typelinks: Generated,
    itablinks: Generated,
    data_pointers: Vec<u8>,
    bss_pointers: Vec<u8>,
}

impl Tables {
    pub fn build(program: &Program<'_>, layout: &Layout) -> Result<Self> {
        let mut types = Vec::new();
        let mut itablinks = Generated::new("runtime.itablink", Vec::new());
        for piece in [Group::Types, Group::Rodata, Group::RodataFips]
            .iter()
            .flat_map(|&group| &layout[group].pieces)
        {
            let symbol = program.symbol(piece.id);
            if symbol.has(SymFlags::TYPELINK) {
                types.push((Descriptor::new(program, symbol, symbol)?.string()?, piece.id));
            } else if symbol.has(SymFlags::ITAB) {
                itablinks.pointer(Place::Symbol(piece.id));
            }
        }
        // `reflect` searches these by string.
        types.sort_unstable();
        let mut typelinks = Generated::new("runtime.typelink", Vec::new());
        types.into_iter().for_each(|(_, id)| typelinks.section_offset(Place::Symbol(id)));
        Ok(Self {
            typelinks,
            itablinks,
            data_pointers: gcprog::describe(program, layout, Group::Data.section().groups)?,
            bss_pointers: gcprog::describe(program, layout, Group::Bss.section().groups)?,
        })
    }

    /// The fields follow `runtime.moduledata`.
    pub fn add_to(self, layout: &mut Layout, pclntab: &PclntabPlaces, init_order: &InitOrder) {
        let text = Place::start(Group::Text);
        let mut module = Generated::new(FIRST_MODULE, Vec::new());
        module.pointer(Place::start(Group::PclnHeader));
        pclntab.tables.into_iter().for_each(|table| module.slice(table));
        module.slice(pclntab.function_index);
        module.pointer(Place::start(Group::FindFunc));
        // The lowest and highest pc, then the bounds of each kind of memory.
        for (first, last) in [
            (Group::Text, Group::TextFips),
            (Group::Text, Group::TextFips),
            (Group::NoptrData, Group::NoptrDataFips),
            (Group::Data, Group::DataFips),
            (Group::Bss, Group::Bss),
            (Group::NoptrBss, Group::Counters),
            (Group::Counters, Group::Counters),
        ] {
            module.pointer(Place::start(first));
            module.pointer(Place::End(last));
        }
        module.pointer(Place::End(Group::Counters));
        module.pointer(layout.append(
            Group::Rodata,
            1,
            Generated::new("runtime.gcdata", self.data_pointers),
        ));
        module.pointer(layout.append(
            Group::Rodata,
            1,
            Generated::new("runtime.gcbss", self.bss_pointers),
        ));
        let rodata = Place::start(Group::Types);
        for place in [
            rodata,
            Place::End(Group::RodataFips),
            rodata,
            Place::start(Group::Funcdata),
            Place::End(Group::FindFunc),
        ] {
            module.pointer(place);
        }

        let mut text_sections = Generated::new("runtime.textsectionmap", Vec::new());
        text_sections.word(0);
        text_sections
            .word(layout.offset_in_section(Group::TextFips) + layout[Group::TextFips].size);
        text_sections.pointer(text);
        module.slice((layout.append(Group::Rodata, 8, text_sections), 1));
        for (group, align, links) in
            [(Group::Typelinks, 4, self.typelinks), (Group::Itablinks, 8, self.itablinks)]
        {
            let count = links.fields.len();
            module.slice((layout.append(group, align, links), count));
        }
        // Two slices and a string that only plugins use.
        (0..8).for_each(|_| module.word(0));
        module.slice(variables::add_task_list(layout, "go:main.inittasks", &init_order.main));
        // A string and a slice that only shared libraries use, then `hasmain`.
        (0..5).for_each(|_| module.word(0));
        module.word(1);
        module.bytes.resize(MODULE_SIZE, 0);

        let mut last_module = Generated::new(LAST_MODULE, Vec::new());
        last_module.pointer(layout.append(Group::Module, 32, module));
        layout.append(Group::NoptrData, 8, last_module);
    }
}
