//! The plan of an executable: groups of symbols make sections, and sections make segments.
//! The file format names the sections and places them.

/// How the loader maps a run of sections.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Segment {
    Code,
    ReadOnly,
    /// Read-only once the system's loader has filled it in.
    Protected,
    Writable,
}

#[derive(PartialEq, Eq)]
pub(crate) struct Section {
    pub id: SectionId,
    pub segment: Segment,
    /// A run of [`Group::ALL`].
    pub groups: &'static [Group],
}

impl Section {
    /// The others start as zeros.
    pub fn is_in_file(&self) -> bool {
        use SectionId::*;
        !matches!(self.id, Bss | NoptrBss | NativeBss | ThreadLocal)
    }

    /// Whether the file leaves it out if it is empty. Tools expect all of Go's own.
    pub fn is_optional(&self) -> bool {
        use SectionId::*;
        let is_data = matches!(self.id, NoptrData | Data | Bss | NoptrBss);
        !is_data && !matches!(self.id, Text | Rodata | Typelinks | Itablinks)
    }
}

macro_rules! plan {
    ($($id:ident $segment:ident: $($(#[$doc:meta])* $group:ident),+;)+) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum SectionId { $($id,)+ }

        /// Symbols that lie side by side, in address order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Group { $($($(#[$doc])* $group,)+)+ }

        impl Group {
            pub const ALL: &[Group] = &[$($(Group::$group,)+)+];
        }

        pub(crate) const SECTIONS: &[Section] = &[
            $(Section { id: SectionId::$id, segment: Segment::$segment, groups: &[$(Group::$group),+] },)+
        ];
    };
}

plan! {
    GoBuildId     Code:     GoBuildId;
    SystemBuildId Code:     SystemBuildId;
    LoaderPath    Code:     LoaderPath;
    Text          Code:     Text, TextFips;
    NativeText    Code:     NativeText;
    Stubs         Code:     Stubs;
    Rodata        ReadOnly: Types, Itabs, Strings, Rodata, RodataFips;
    Pclntab       ReadOnly: PclnHeader, Names, PcTables, Functions, Funcdata, FindFunc;
    Typelinks     ReadOnly: Typelinks;
    Itablinks     ReadOnly: Itablinks;

    // Only programs with C or shared libraries have these.
    NativeFrames   ReadOnly:  NativeFrames;
    SymbolHash     ReadOnly:  SymbolHash;
    LoaderSymbols  ReadOnly:  LoaderSymbols;
    LoaderNames    ReadOnly:  LoaderNames;
    SymbolVersions ReadOnly:  SymbolVersions;
    NeededVersions ReadOnly:  NeededVersions;
    LoaderFixups   ReadOnly:  LoaderFixups;
    NativeRodata   Protected: NativeRodata;
    Constructors   Protected: Constructors;
    LoaderIndex    Protected: LoaderIndex;
    Slots          Protected: Slots;
    ThreadLocal    Protected: ThreadLocal;

    BuildInfo     Writable: BuildInfo;
    FipsInfo      Writable: FipsInfo;
    Module        Writable: Module;
    NativeData    Writable: NativeData;
    NoptrData     Writable: NoptrData, NoptrDataFips;
    Data          Writable: Data, DataFips;
    Bss           Writable: Bss;
    NoptrBss      Writable: NoptrBss, Counters, EdgeCounters;
    NativeBss     Writable: NativeBss;
}

impl Group {
    pub const COUNT: usize = Self::ALL.len();

    pub fn section(self) -> &'static Section {
        SECTIONS
            .iter()
            .find(|section| section.groups.contains(&self))
            .expect("the plan gives each group a section")
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::TextFips | Self::NativeText | Self::Stubs)
    }

    pub fn is_in_file(self) -> bool {
        self.section().is_in_file()
    }
}

/// A position that is known before addresses are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    At(Group, u64),
    End(Group),
    /// A symbol of the inputs.
    Symbol(crate::program::SymId),
    /// One of the linkage's imports, whose address only the system's loader will know.
    Import(u32),
    /// One of its exports, or whichever module's copy the loader puts in its stead.
    Export(u32),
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
    ("internal/fuzz._counters", Place::start(Group::EdgeCounters)),
    ("internal/fuzz._ecounters", Place::End(Group::EdgeCounters)),
    ("runtime.end", Place::End(Group::EdgeCounters)),
];
