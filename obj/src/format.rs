//! The numbers of the object format: blocks, record sizes, symbol kinds, flags and relocation
//! kinds.

use std::fmt;

use bitflags::bitflags;
use tuco_platform::Release;

/// Opens the binary part of an object.
pub const MAGIC: &[u8; 8] = b"\0go120ld";

/// Identifies the export data of a package. All zeros means "not checked".
pub type Fingerprint = [u8; 8];

/// The largest symbol that an object or a program may hold.
pub const MAX_SYMBOL_SIZE: u64 = 2_000_000_000;

/// The blocks of an object, in file order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    Imports,
    Packages,
    Files,
    PackageDefs,
    ShortHashedDefs,
    HashedDefs,
    NamedDefs,
    NamedRefs,
    RefFlags,
    ShortHashes,
    Hashes,
    RelocIndex,
    AuxIndex,
    DataIndex,
    Relocs,
    Aux,
    Data,
    RefNames,
    End,
}

pub(crate) const BLOCK_COUNT: usize = Block::End as usize + 1;
pub(crate) const HEADER_SIZE: usize = MAGIC.len() + 8 + 4 + 4 * BLOCK_COUNT;
pub(crate) const SYMBOL_SIZE: usize = 21;
pub(crate) const RELOC_SIZE: usize = 23;
pub(crate) const AUX_SIZE: usize = 9;
pub(crate) const WEAK_RELOC: u16 = 1 << 15;

/// How an object names a symbol: a numbering space, and an index into it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SymRef {
    /// One of the constants below, or an index into the object's list of packages.
    pub space: u32,
    pub index: u32,
}

impl SymRef {
    pub const NIL: SymRef = SymRef { space: 0, index: 0 };
    /// Definitions that are merged by name, followed by references by name.
    pub const NAMED: u32 = 0x7fff_ffff;
    /// Definitions of at most 8 bytes, merged by content.
    pub const SHORT_HASHED: u32 = Self::NAMED - 1;
    /// Definitions merged by a hash of their content.
    pub const HASHED: u32 = Self::NAMED - 2;
    /// The runtime's entry points that gc knows by number.
    pub const BUILTIN: u32 = Self::NAMED - 3;
    /// Definitions that belong to this package alone.
    pub const OWN: u32 = Self::NAMED - 4;
}

/// A calling convention. Symbols of equal name and different ABI are distinct; data is always
/// [`Abi::Abi0`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Abi {
    /// Arguments on the stack: the default for assembly.
    Abi0,
    /// Arguments in registers: Go functions.
    Internal,
}

/// What a symbol record holds in place of an ABI when only its own object can see it.
pub const FILE_LOCAL_ABI: u16 = u16::MAX;

impl fmt::Display for Abi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Abi::Abi0 => "ABI0",
            Abi::Internal => "ABIInternal",
        })
    }
}

/// Declares an enum whose variants each have a number in the format and a name in listings.
macro_rules! numbered {
    ($(#[$meta:meta])* $name:ident: $repr:ty { $($(#[$doc:meta])* $variant:ident = $number:literal $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name { $($(#[$doc])* $variant = $number,)* }

        impl $name {
            #[inline]
            pub fn from_number(number: $repr) -> Option<Self> {
                // A `match` becomes an indirect jump, which a linker mispredicts by the million.
                static BY_NUMBER: [Option<$name>; 256] = {
                    let mut table = [None; 256];
                    $(table[$number] = Some($name::$variant);)*
                    table
                };
                BY_NUMBER.get(usize::from(number)).copied().flatten()
            }

            /// The name that Go's tools print.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

numbered! {
    /// Which section a symbol belongs in. Producers never pick the FIPS kinds; the writer does.
    SymKind: u8 {
        /// A reference, or a table that only the linker reads.
        None = 0 "Sxxx",
        Text = 1 "STEXT",
        TextFips = 2 "STEXTFIPS",
        Rodata = 3 "SRODATA",
        RodataFips = 4 "SRODATAFIPS",
        NoptrData = 5 "SNOPTRDATA",
        NoptrDataFips = 6 "SNOPTRDATAFIPS",
        /// Scanned by the collector, so it needs a Go type.
        Data = 7 "SDATA",
        DataFips = 8 "SDATAFIPS",
        /// Scanned by the collector, so it needs a Go type.
        Bss = 9 "SBSS",
        NoptrBss = 10 "SNOPTRBSS",
        TlsBss = 11 "STLSBSS",
        DwarfUnitInfo = 12 "SDWARFCUINFO",
        DwarfConst = 13 "SDWARFCONST",
        DwarfFunc = 14 "SDWARFFCN",
        DwarfAbstractFunc = 15 "SDWARFABSFCN",
        DwarfType = 16 "SDWARFTYPE",
        DwarfVar = 17 "SDWARFVAR",
        DwarfRange = 18 "SDWARFRANGE",
        DwarfLoc = 19 "SDWARFLOC",
        DwarfLines = 20 "SDWARFLINES",
        DwarfAddr = 21 "SDWARFADDR",
        FuzzCounter = 22 "SLIBFUZZER_8BIT_COUNTER",
        CoverageCounter = 23 "SCOVERAGE_COUNTER",
        CoverageAuxVar = 24 "SCOVERAGE_AUXVAR",
    }
}

impl SymKind {
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::TextFips)
    }

    pub fn is_dwarf(self) -> bool {
        (Self::DwarfUnitInfo..=Self::DwarfAddr).contains(&self)
    }
}

numbered! {
    /// The relocations of tuco's targets.
    RelocKind: u16 {
        /// The target's address.
        Addr = 1 "R_ADDR",
        /// The target's page and its offset in that, in an `ADRP` and an `ADD`.
        AddrArm64 = 3 "R_ADDRARM64",
        /// The target's offset in its section.
        AddrOff = 5 "R_ADDROFF",
        /// The target's size.
        Size = 6 "R_SIZE",
        /// The displacement of a direct call or tail call, from the end of the field.
        Call = 7 "R_CALL",
        /// The same in a `B` or a `BL`, from its start.
        CallArm64 = 9 "R_CALLARM64",
        /// Marks an indirect call for the nosplit check. It has no target.
        CallInd = 10 "R_CALLIND",
        /// The addend alone.
        Const = 13 "R_CONST",
        /// The target's distance from the end of the field.
        PcRel = 14 "R_PCREL",
        /// The offset of `g` in thread-local storage. It has no target.
        TlsLe = 15 "R_TLS_LE",
        /// The distance to a slot that holds that offset, from the start of the field.
        TlsIe = 16 "R_TLS_IE",
        UseField = 21 "R_USEFIELD",
        /// Keeps a type for DWARF only.
        UseType = 22 "R_USETYPE",
        /// Marks the target type as converted to an interface.
        UseIface = 23 "R_USEIFACE",
        /// Marks a call of the method whose `Imethod` lies at the addend in the target interface
        /// type.
        UseIfaceMethod = 24 "R_USEIFACEMETHOD",
        /// Marks a use of every method whose name is the target's content.
        UseNamedMethod = 25 "R_USENAMEDMETHOD",
        /// Like `AddrOff`, but -1 if the method is dead. Three in a row make a method: type, `ifn`,
        /// `tfn`.
        MethodOff = 26 "R_METHODOFF",
        /// Keeps the target alive.
        Keep = 27 "R_KEEP",
        GotPcRel = 29 "R_GOTPCREL",
        DwarfSecRef = 31 "R_DWARFSECREF",
        /// The offset of `g` in thread-local storage, in a `MOVZ`.
        Arm64TlsLe = 32 "R_ARM64_TLS_LE",
        /// A slot that holds that offset, in an `ADRP` and a load.
        Arm64TlsIe = 33 "R_ARM64_TLS_IE",
        /// Like `AddrArm64`, where a load or store of so many bits follows the `ADRP`.
        Arm64Access8 = 37 "R_ARM64_PCREL_LDST8",
        Arm64Access16 = 38 "R_ARM64_PCREL_LDST16",
        Arm64Access32 = 39 "R_ARM64_PCREL_LDST32",
        Arm64Access64 = 40 "R_ARM64_PCREL_LDST64",
        AddrUnitOff = 95 "R_ADDRCUOFF",
        /// The target init task runs before this one.
        InitOrder = 99 "R_INITORDER",
        DwarfTextAddr1 = 100 "R_DWTXTADDR_U1",
        DwarfTextAddr2 = 101 "R_DWTXTADDR_U2",
        DwarfTextAddr3 = 102 "R_DWTXTADDR_U3",
        DwarfTextAddr4 = 103 "R_DWTXTADDR_U4",
    }
}

impl RelocKind {
    /// Whether it is a direct call or tail call, on any machine.
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::CallArm64)
    }

    /// Whether it stands for `g`'s place in thread-local storage, whatever its target.
    #[inline]
    pub fn is_thread_local(self) -> bool {
        matches!(self, Self::TlsLe | Self::TlsIe | Self::Arm64TlsLe | Self::Arm64TlsIe)
    }
}

numbered! {
    /// The role of a symbol that describes another.
    AuxKind: u8 {
        GoType = 0 "gotype",
        FuncInfo = 1 "funcinfo",
        Funcdata = 2 "funcdata",
        DwarfInfo = 3 "dwarfinfo",
        DwarfLoc = 4 "dwarfloc",
        DwarfRanges = 5 "dwarfranges",
        DwarfLines = 6 "dwarflines",
        PcSp = 7 "pcsp",
        PcFile = 8 "pcfile",
        PcLine = 9 "pcline",
        PcInline = 10 "pcinline",
        PcData = 11 "pcdata",
    }
}

bitflags! {
    /// The two flag bytes of a symbol record.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct SymFlags: u16 {
        /// Several objects may define it. The largest copy wins, else the first.
        const DUPOK = 1 << 0;
        const LOCAL = 1 << 1;
        /// A type that `reflect` can look up by its string.
        const TYPELINK = 1 << 2;
        const LEAF = 1 << 3;
        const NOSPLIT = 1 << 4;
        /// The function may reach any exported method through `reflect`.
        const REFLECT_METHOD = 1 << 5;
        /// A type descriptor. The writer sets it from the name.
        const GO_TYPE = 1 << 6;
        /// A type that is converted to an interface somewhere.
        const USED_IN_IFACE = 1 << 8;
        /// An itab. The writer sets it from the name.
        const ITAB = 1 << 9;
        const DICT = 1 << 10;
        /// A package's `init`, whose weak calls to dead map initializers the linker redirects.
        const PKG_INIT = 1 << 11;
        /// Named by a `//go:linkname` of this package. The writer sets it for assembly and for
        /// `main.main`.
        const LINKNAME = 1 << 12;
        /// Named by a `//go:linknamestd`, and so open to the standard library alone.
        const LINKNAME_STD = 1 << 13;
        const ABI_WRAPPER = 1 << 14;
    }
}

impl SymFlags {
    /// The bits that stand for these flags in the objects of a release. Before `LINKNAME_STD`
    /// existed, `ABI_WRAPPER` had its bit.
    pub fn stored_by(self, release: &Release) -> Self {
        if release.has_std_linknames {
            return self;
        }
        let mut stored = self - Self::ABI_WRAPPER;
        stored.set(Self::LINKNAME_STD, self.contains(Self::ABI_WRAPPER));
        stored
    }
}

bitflags! {
    /// Flags of a whole object.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ObjectFlags: u32 {
        /// Position-independent.
        const SHARED = 1 << 0;
        const FROM_ASSEMBLY = 1 << 2;
        /// Compiled without `-p`.
        const UNLINKABLE = 1 << 3;
        /// Part of the standard library.
        const STD = 1 << 4;
        /// Compiled with `-N`. Go's tools have no such flag.
        const UNOPTIMIZED = 1 << 28;
        /// Its instances of generic functions may be folded with others. Go's tools have no such flag.
        const MAY_FOLD = 1 << 29;
        /// Right only with tuco's runtime. Go's tools have no such flag.
        const TUCO_RUNTIME = 1 << 30;
    }
}
