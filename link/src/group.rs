//! The plan of an executable: groups of symbols make sections, and sections make segments.

use object::elf;

/// How the loader maps a run of sections.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Segment {
    Code,
    ReadOnly,
    Writable,
}

#[derive(PartialEq, Eq)]
pub(crate) struct Section {
    pub name: &'static str,
    pub segment: Segment,
    /// An `SHT_*` number.
    pub kind: u32,
    /// A run of [`Group::ALL`].
    pub groups: &'static [Group],
}

macro_rules! plan {
    ($($name:literal $segment:ident $kind:ident: $($(#[$doc:meta])* $group:ident),+;)+) => {
        /// Symbols that lie side by side, in address order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Group { $($($(#[$doc])* $group,)+)+ }

        impl Group {
            pub const ALL: &[Group] = &[$($(Group::$group,)+)+];
        }

        pub(crate) const SECTIONS: &[Section] = &[
            $(Section { name: $name, segment: Segment::$segment, kind: elf::$kind, groups: &[$(Group::$group),+] },)+
        ];
    };
}

plan! {
    ".note.go.buildid"   Code     SHT_NOTE:     GoNote;
    ".note.gnu.build-id" Code     SHT_NOTE:     GnuNote;
    ".text"              Code     SHT_PROGBITS: Text, TextFips;
    ".rodata"            ReadOnly SHT_PROGBITS: Types, Strings, Rodata, RodataFips;
    ".gopclntab"         ReadOnly SHT_PROGBITS: PclnHeader, Names, PcTables, Functions, Funcdata, FindFunc;
    ".typelink"          ReadOnly SHT_PROGBITS: Typelinks;
    ".itablink"          ReadOnly SHT_PROGBITS: Itablinks;
    ".go.buildinfo"      Writable SHT_PROGBITS: BuildInfo;
    ".go.fipsinfo"       Writable SHT_PROGBITS: FipsInfo;
    ".go.module"         Writable SHT_PROGBITS: Module;
    ".noptrdata"         Writable SHT_PROGBITS: NoptrData, NoptrDataFips;
    ".data"              Writable SHT_PROGBITS: Data, DataFips;
    ".bss"               Writable SHT_NOBITS:   Bss;
    ".noptrbss"          Writable SHT_NOBITS:   NoptrBss, Counters;
}

impl Group {
    pub const COUNT: usize = Self::ALL.len();

    pub fn section(self) -> &'static Section {
        SECTIONS.iter().find(|section| section.groups.contains(&self)).expect("the plan gives each group a section")
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::TextFips)
    }

    pub fn is_in_file(self) -> bool {
        self.section().kind != elf::SHT_NOBITS
    }
}

/// A position that is known before addresses are.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    At(Group, u64),
    End(Group),
    /// A symbol of the inputs.
    Symbol(crate::program::SymId),
}

impl Place {
    pub const fn start(group: Group) -> Self {
        Self::At(group, 0)
    }
}

/// The names of boundaries, which programs and debuggers may look up.
pub(crate) const MARKERS: &[(&str, Place)] = &[
    ("runtime.text", Place::start(Group::Text)),
    ("go:textfipsstart", Place::start(Group::TextFips)),
    ("go:textfipsend", Place::End(Group::TextFips)),
    ("runtime.etext", Place::End(Group::TextFips)),
    ("runtime.rodata", Place::start(Group::Types)),
    ("runtime.types", Place::start(Group::Types)),
    ("go:rodatafipsstart", Place::start(Group::RodataFips)),
    ("go:rodatafipsend", Place::End(Group::RodataFips)),
    ("runtime.erodata", Place::End(Group::RodataFips)),
    ("runtime.etypes", Place::End(Group::RodataFips)),
    ("runtime.pclntab", Place::start(Group::PclnHeader)),
    ("runtime.epclntab", Place::End(Group::FindFunc)),
    ("runtime.noptrdata", Place::start(Group::NoptrData)),
    ("go:noptrdatafipsstart", Place::start(Group::NoptrDataFips)),
    ("go:noptrdatafipsend", Place::End(Group::NoptrDataFips)),
    ("runtime.enoptrdata", Place::End(Group::NoptrDataFips)),
    ("runtime.data", Place::start(Group::Data)),
    ("go:datafipsstart", Place::start(Group::DataFips)),
    ("go:datafipsend", Place::End(Group::DataFips)),
    ("runtime.edata", Place::End(Group::DataFips)),
    ("runtime.bss", Place::start(Group::Bss)),
    ("runtime.ebss", Place::End(Group::Bss)),
    ("runtime.noptrbss", Place::start(Group::NoptrBss)),
    ("runtime.covctrs", Place::start(Group::Counters)),
    ("runtime.ecovctrs", Place::End(Group::Counters)),
    ("runtime.enoptrbss", Place::End(Group::Counters)),
    ("runtime.end", Place::End(Group::Counters)),
];
