//! `runtime.firstmoduledata`, through which the runtime finds every table, and the smaller tables
//! that it points to.

use tuco_obj::SymFlags;
use tuco_platform::TypeListing;

use crate::error::Result;
use crate::group::{Group, Place};
use crate::inittask::InitOrder;
use crate::layout::{Generated, Layout, Piece};
use crate::pclntab::PclntabPlaces;
use crate::program::Program;
use crate::{gcprog, plugin, variables};

pub(crate) const FIRST_MODULE: &str = "runtime.firstmoduledata";
pub(crate) const LAST_MODULE: &str = "runtime.lastmoduledatap";

/// The bytes of `runtime.moduledata` after `hasmain`, which the runtime fills in.
const MODULE_TAIL_SIZE: usize = 48;

pub(crate) struct Tables {
    listing: TypeListing,
    first_code: u64,
    /// The types that `reflect` looks up, which lead their group.
    linked_types: Vec<Piece>,
    data_pointers: Vec<u8>,
    bss_pointers: Vec<u8>,
}

impl Tables {
    pub fn build(program: &Program<'_>, layout: &Layout) -> Result<Self> {
        let types = layout[Group::Types].pieces.iter().copied();
        let is_linked = |piece: &Piece| program.symbol(piece.id).has(SymFlags::TYPELINK);
        Ok(Self {
            listing: program.release.type_listing,
            first_code: crate::layout::first_code(program),
            linked_types: types.take_while(is_linked).collect(),
            data_pointers: gcprog::describe(program, layout, Group::Data.section().groups)?,
            bss_pointers: gcprog::describe(program, layout, Group::Bss.section().groups)?,
        })
    }

    /// The fields follow `runtime.moduledata`.
    pub fn add_to(
        self,
        layout: &mut Layout,
        pclntab: &PclntabPlaces,
        init_order: &InitOrder,
        plugin: Option<plugin::Tables>,
    ) {
        let text = Place::start(Group::Text);
        let mut module = Generated::new(FIRST_MODULE, Vec::new());
        module.pointer(Place::start(Group::PclnHeader));
        pclntab.tables.into_iter().for_each(|table| module.slice(table));
        module.slice(pclntab.function_index);
        module.pointer(Place::start(Group::FindFunc));
        // The lowest and highest pc, then the bounds of each kind of memory.
        module.pointer(Place::At(Group::Text, self.first_code));
        module.pointer(Place::End(Group::TextFips));
        for (first, last) in [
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
        let is_in_rows = self.listing == TypeListing::Rows;
        module.pointer(rodata);
        if is_in_rows {
            module.word(self.linked_types.last().map_or(0, |last| last.offset + last.size).into());
        }
        module.pointer(Place::End(Group::RodataFips));
        if is_in_rows {
            module.word(layout.offset_in_section(Group::Itabs));
            module.word(layout[Group::Itabs].size);
        }
        module.pointer(rodata);
        module.pointer(Place::start(Group::Funcdata));
        module.pointer(Place::End(Group::FindFunc));

        let mut text_sections = Generated::new("runtime.textsectionmap", Vec::new());
        text_sections.word(0);
        text_sections
            .word(layout.offset_in_section(Group::TextFips) + layout[Group::TextFips].size);
        text_sections.pointer(text);
        module.slice((layout.append(Group::Rodata, 8, text_sections), 1));
        if !is_in_rows {
            module.slice(add_typelinks(layout, &self.linked_types));
            module.slice(add_itablinks(layout));
        }
        if let Some(plugin) = &plugin {
            module.slice(plugin.offers);
            module.string(plugin.path);
            module.slice(plugin.package_hashes);
        } else {
            (0..8).for_each(|_| module.word(0));
        }
        module.slice(variables::add_task_list(layout, "go:main.inittasks", &init_order.main));
        // A string and a slice that only shared libraries use, then `hasmain`.
        (0..5).for_each(|_| module.word(0));
        module.word(plugin.is_none().into());
        module.bytes.extend([0; MODULE_TAIL_SIZE]);

        let mut last_module = Generated::new(LAST_MODULE, Vec::new());
        last_module.pointer(layout.append(Group::Module, 32, module));
        layout.append(Group::NoptrData, 8, last_module);
    }
}

fn add_typelinks(layout: &mut Layout, types: &[Piece]) -> (Place, usize) {
    let mut links = Generated::new("runtime.typelink", Vec::new());
    types.iter().for_each(|piece| links.section_offset(Place::Symbol(piece.id)));
    (layout.append(Group::Typelinks, 4, links), types.len())
}

fn add_itablinks(layout: &mut Layout) -> (Place, usize) {
    let mut links = Generated::new("runtime.itablink", Vec::new());
    layout[Group::Itabs].pieces.iter().for_each(|piece| links.pointer(Place::Symbol(piece.id)));
    let count = links.fields.len();
    (layout.append(Group::Itablinks, 8, links), count)
}
