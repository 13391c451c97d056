//! The kinds of entry in `.debug_info`, and a buffer that writes them.
//!
//! `gimli`'s own writer wants the tree of a whole program in memory. Here each unit goes straight
//! to bytes.

use gimli::SectionId;
use gimli::constants::*;
use tuco_debuginfo::{Record, TypeKey};

use super::ENCODING;
use super::fields::Fields;

const GO_KIND: DwAt = DwAt(0x2900);
const GO_KEY: DwAt = DwAt(0x2901);
const GO_ELEM: DwAt = DwAt(0x2902);
const GO_EMBEDDED_FIELD: DwAt = DwAt(0x2903);
const GO_RUNTIME_TYPE: DwAt = DwAt(0x2904);
const GO_PACKAGE_NAME: DwAt = DwAt(0x2905);
const GO_DICTIONARY_INDEX: DwAt = DwAt(0x2906);
const GO_CLOSURE_OFFSET: DwAt = DwAt(0x2907);

/// Where a unit's header has the offset of its abbreviations.
const ABBREVIATIONS_AT: u32 = 8;

type Attributes = &'static [(DwAt, DwForm)];

const NAME: Attributes = &[(DW_AT_name, DW_FORM_string)];
const TYPE: Attributes = &[(DW_AT_type, DW_FORM_ref_addr)];
const SIZE: Attributes = &[(DW_AT_byte_size, DW_FORM_udata)];
const EXTERNAL: Attributes = &[(DW_AT_external, DW_FORM_flag_present)];
const EXTENT: Attributes = &[(DW_AT_low_pc, DW_FORM_addr), (DW_AT_high_pc, DW_FORM_udata)];
const RANGES: Attributes = &[(DW_AT_ranges, DW_FORM_sec_offset)];
const LOCATION: Attributes = &[(DW_AT_location, DW_FORM_exprloc)];
const LOCATIONS: Attributes = &[(DW_AT_location, DW_FORM_sec_offset)];
const ELEM: Attributes = &[(GO_ELEM, DW_FORM_ref_addr)];
const UNIT: Attributes = &[
    (DW_AT_name, DW_FORM_string),
    (DW_AT_language, DW_FORM_data1),
    (DW_AT_producer, DW_FORM_string),
    (GO_PACKAGE_NAME, DW_FORM_string),
];
const UNIT_LINES: Attributes =
    &[(DW_AT_comp_dir, DW_FORM_string), (DW_AT_stmt_list, DW_FORM_sec_offset)];
const FUNCTION: Attributes = &[
    (DW_AT_decl_file, DW_FORM_udata),
    (DW_AT_decl_line, DW_FORM_udata),
    (DW_AT_frame_base, DW_FORM_exprloc),
    (DW_AT_trampoline, DW_FORM_flag),
];
const ORIGIN: Attributes = &[(DW_AT_abstract_origin, DW_FORM_ref4)];
const CALL_SITE: Attributes = &[(DW_AT_call_file, DW_FORM_udata), (DW_AT_call_line, DW_FORM_udata)];
const VARIABLE: Attributes = &[
    (DW_AT_name, DW_FORM_string),
    (DW_AT_decl_line, DW_FORM_udata),
    (DW_AT_type, DW_FORM_ref_addr),
];
const IS_RESULT: Attributes = &[(DW_AT_variable_parameter, DW_FORM_flag)];
const CAPTURE: Attributes = &[(GO_CLOSURE_OFFSET, DW_FORM_udata)];
const GO_TYPE: Attributes =
    &[(DW_AT_name, DW_FORM_string), (GO_KIND, DW_FORM_data1), (GO_RUNTIME_TYPE, DW_FORM_addr)];
const MEMBER: Attributes =
    &[(DW_AT_data_member_location, DW_FORM_udata), (GO_EMBEDDED_FIELD, DW_FORM_flag)];
// For the entries in gc's objects.
const FRAME: Attributes = &[(DW_AT_frame_base, DW_FORM_exprloc)];
const FILE: Attributes = &[(DW_AT_decl_file, DW_FORM_udata)];
const LINE: Attributes = &[(DW_AT_decl_line, DW_FORM_udata)];
const IS_EXTERNAL: Attributes = &[(DW_AT_external, DW_FORM_flag)];
const IS_WRAPPER: Attributes = &[(DW_AT_trampoline, DW_FORM_flag)];
const INLINED: Attributes = &[(DW_AT_linkage_name, DW_FORM_string), (DW_AT_inline, DW_FORM_data1)];

macro_rules! kinds {
    ($($kind:ident = $tag:ident, $children:ident, $attributes:expr;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Kind { $($kind),* }

        const KINDS: &[(DwTag, DwChildren, &[Attributes])] = &[$(($tag, $children, &$attributes)),*];
    };
}

kinds! {
    CodeUnit = DW_TAG_compile_unit, DW_CHILDREN_yes, [UNIT, UNIT_LINES, EXTENT];
    DataUnit = DW_TAG_compile_unit, DW_CHILDREN_yes, [UNIT];
    Function = DW_TAG_subprogram, DW_CHILDREN_yes, [NAME, EXTERNAL, EXTENT, FUNCTION];
    Callee = DW_TAG_subprogram, DW_CHILDREN_no, [NAME, EXTERNAL, INLINED];
    Call = DW_TAG_inlined_subroutine, DW_CHILDREN_yes, [ORIGIN, CALL_SITE, EXTENT];
    ScatteredCall = DW_TAG_inlined_subroutine, DW_CHILDREN_yes, [ORIGIN, CALL_SITE, RANGES];
    Block = DW_TAG_lexical_block, DW_CHILDREN_yes, [EXTENT];
    ScatteredBlock = DW_TAG_lexical_block, DW_CHILDREN_yes, [RANGES];
    Parameter = DW_TAG_formal_parameter, DW_CHILDREN_no, [VARIABLE, IS_RESULT, LOCATION];
    MovingParameter = DW_TAG_formal_parameter, DW_CHILDREN_no, [VARIABLE, IS_RESULT, LOCATIONS];
    LostParameter = DW_TAG_formal_parameter, DW_CHILDREN_no, [VARIABLE, IS_RESULT];
    Local = DW_TAG_variable, DW_CHILDREN_no, [VARIABLE, LOCATION];
    MovingLocal = DW_TAG_variable, DW_CHILDREN_no, [VARIABLE, LOCATIONS];
    LostLocal = DW_TAG_variable, DW_CHILDREN_no, [VARIABLE];
    Capture = DW_TAG_variable, DW_CHILDREN_no, [VARIABLE, CAPTURE, LOCATION];
    MovingCapture = DW_TAG_variable, DW_CHILDREN_no, [VARIABLE, CAPTURE, LOCATIONS];
    LostCapture = DW_TAG_variable, DW_CHILDREN_no, [VARIABLE, CAPTURE];
    // gdb takes this tag for a variable, and Delve passes over it.
    Pointee = DW_TAG_constant, DW_CHILDREN_no, [VARIABLE, LOCATION];
    MovingPointee = DW_TAG_constant, DW_CHILDREN_no, [VARIABLE, LOCATIONS];
    LostPointee = DW_TAG_constant, DW_CHILDREN_no, [VARIABLE];
    Global = DW_TAG_variable, DW_CHILDREN_no, [NAME, EXTERNAL, TYPE, LOCATION];
    Constant = DW_TAG_constant, DW_CHILDREN_no, [NAME, TYPE, &[(DW_AT_const_value, DW_FORM_sdata)]];
    UnknownType = DW_TAG_unspecified_type, DW_CHILDREN_no, [NAME];
    TypeName = DW_TAG_typedef, DW_CHILDREN_no, [NAME, &[(DW_AT_type, DW_FORM_ref4)]];
    Basic = DW_TAG_base_type, DW_CHILDREN_no, [GO_TYPE, SIZE, &[(DW_AT_encoding, DW_FORM_data1)]];
    UnsafePointer = DW_TAG_pointer_type, DW_CHILDREN_no, [GO_TYPE];
    Pointer = DW_TAG_pointer_type, DW_CHILDREN_no, [GO_TYPE, TYPE];
    Func = DW_TAG_subroutine_type, DW_CHILDREN_no, [GO_TYPE, SIZE];
    Interface = DW_TAG_typedef, DW_CHILDREN_no, [GO_TYPE, TYPE];
    Chan = DW_TAG_typedef, DW_CHILDREN_no, [GO_TYPE, TYPE, ELEM];
    Map = DW_TAG_typedef, DW_CHILDREN_no, [GO_TYPE, TYPE, &[(GO_KEY, DW_FORM_ref_addr)], ELEM];
    Array = DW_TAG_array_type, DW_CHILDREN_yes, [GO_TYPE, SIZE, TYPE];
    Bounds = DW_TAG_subrange_type, DW_CHILDREN_no, [TYPE, &[(DW_AT_count, DW_FORM_udata)]];
    Struct = DW_TAG_structure_type, DW_CHILDREN_yes, [GO_TYPE, SIZE];
    Slice = DW_TAG_structure_type, DW_CHILDREN_yes, [GO_TYPE, SIZE, ELEM];
    Member = DW_TAG_member, DW_CHILDREN_no, [NAME, TYPE, MEMBER];

    GcFunction = DW_TAG_subprogram, DW_CHILDREN_yes, [NAME, EXTENT, FRAME, FILE, LINE, IS_EXTERNAL];
    GcWrapper = DW_TAG_subprogram, DW_CHILDREN_yes, [NAME, EXTENT, FRAME, IS_WRAPPER];
    GcAbstract = DW_TAG_subprogram, DW_CHILDREN_yes, [NAME, INLINED, LINE, IS_EXTERNAL];
    GcConcrete = DW_TAG_subprogram, DW_CHILDREN_yes, [ORIGIN, EXTENT, FRAME];
    GcConcreteWrapper = DW_TAG_subprogram, DW_CHILDREN_yes, [ORIGIN, EXTENT, FRAME, IS_WRAPPER];
    GcCall = DW_TAG_inlined_subroutine, DW_CHILDREN_yes, [ORIGIN, RANGES, CALL_SITE];
    GcShape = DW_TAG_typedef, DW_CHILDREN_no, [NAME, TYPE, &[(GO_DICTIONARY_INDEX, DW_FORM_udata)]];
    GcAbstractLocal = DW_TAG_variable, DW_CHILDREN_no, [VARIABLE];
    GcInlinedLocal = DW_TAG_variable, DW_CHILDREN_no, [ORIGIN, LOCATION];
    GcInlinedMovingLocal = DW_TAG_variable, DW_CHILDREN_no, [ORIGIN, LOCATIONS];
    GcParameter = DW_TAG_formal_parameter, DW_CHILDREN_no, [NAME, IS_RESULT, LINE, TYPE, LOCATION];
    GcMovingParameter = DW_TAG_formal_parameter, DW_CHILDREN_no, [NAME, IS_RESULT, LINE, TYPE, LOCATIONS];
    GcCapturedParameter = DW_TAG_formal_parameter, DW_CHILDREN_no, [NAME, IS_RESULT, LINE, TYPE, CAPTURE, LOCATION];
    GcCapturedMovingParameter = DW_TAG_formal_parameter, DW_CHILDREN_no, [NAME, IS_RESULT, LINE, TYPE, CAPTURE, LOCATIONS];
    GcAbstractParameter = DW_TAG_formal_parameter, DW_CHILDREN_no, [NAME, IS_RESULT, TYPE];
    GcInlinedParameter = DW_TAG_formal_parameter, DW_CHILDREN_no, [ORIGIN, LOCATION];
    GcInlinedMovingParameter = DW_TAG_formal_parameter, DW_CHILDREN_no, [ORIGIN, LOCATIONS];
}

impl Kind {
    pub fn attributes(self) -> impl Iterator<Item = (DwAt, DwForm)> {
        KINDS[self as usize].2.iter().copied().flatten().copied()
    }
}

/// The contents of `.debug_abbrev`, which all units share.
pub(super) fn abbreviations() -> Vec<u8> {
    let mut table = Vec::new();
    for (code, &(tag, children, attributes)) in (1..).zip(KINDS) {
        let pairs = attributes
            .iter()
            .copied()
            .flatten()
            .flat_map(|(attribute, form)| [attribute.0, form.0]);
        for number in [code, tag.0, children.0.into()].into_iter().chain(pairs).chain([0, 0]) {
            push_unsigned(&mut table, number.into());
        }
    }
    table.push(0);
    table
}

#[inline]
pub(super) fn push_unsigned(bytes: &mut Vec<u8>, value: u64) {
    value.write(bytes);
}

/// What an offset leads to that is known only once all units are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Target {
    Type(TypeKey),
    /// An offset in this unit.
    Entry(u32),
    /// This unit's line table.
    Lines,
    /// An offset in this unit's lists of ranges.
    Ranges(u32),
    /// An offset in this unit's lists of locations.
    Locations(u32),
}

impl Target {
    pub fn section(self) -> SectionId {
        match self {
            Self::Type(_) | Self::Entry(_) => SectionId::DebugInfo,
            Self::Lines => SectionId::DebugLine,
            Self::Ranges(_) => SectionId::DebugRngLists,
            Self::Locations(_) => SectionId::DebugLocLists,
        }
    }
}

/// One unit of `.debug_info`. An entry is its kind and then its attributes, in the order of the
/// table above.
#[derive(Default)]
pub(super) struct Entries {
    pub bytes: Vec<u8>,
    pub references: Vec<(u32, Target)>,
    /// Where `bytes` holds addresses.
    pub addresses: Vec<u32>,
}

impl Entries {
    /// Starts a unit, and its root entry up to the end of [`UNIT`].
    pub fn open(kind: Kind, path: &str, producer: &str, package_name: &[u8]) -> Self {
        let mut entries = Self::default();
        entries
            .raw(&[0; 4])
            .raw(&ENCODING.version.to_le_bytes())
            .raw(&[DW_UT_compile.0, ENCODING.address_size]);
        entries
            .raw(&[0; 4])
            .entry(kind)
            .string(path)
            .byte(DW_LANG_Go.0 as u8)
            .string(producer)
            .string(package_name);
        entries
    }

    pub fn close(&mut self) {
        self.end_children();
        let length = self.offset() - 4;
        self.bytes[..4].copy_from_slice(&length.to_le_bytes());
    }

    pub fn resolve(&mut self, offset_of: impl Fn(Target) -> u32) {
        for &(at, target) in &self.references {
            self.bytes[at as usize..][..4].copy_from_slice(&offset_of(target).to_le_bytes());
        }
    }

    pub fn fields(&self) -> Fields {
        let references = self.references.iter().map(|&(at, to)| (at, to.section()));
        let offsets = [(ABBREVIATIONS_AT, SectionId::DebugAbbrev)].into_iter().chain(references);
        Fields { addresses: self.addresses.clone(), offsets: offsets.collect() }
    }

    pub fn offset(&self) -> u32 {
        self.bytes.len() as u32
    }

    #[inline]
    pub fn entry(&mut self, kind: Kind) -> &mut Self {
        self.byte(kind as u8 + 1)
    }

    pub fn end_children(&mut self) {
        self.byte(0);
    }

    #[inline]
    pub fn byte(&mut self, value: u8) -> &mut Self {
        self.bytes.push(value);
        self
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub fn string(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.raw(up_to_nul(text.as_ref())).byte(0)
    }

    #[inline]
    pub fn unsigned(&mut self, value: impl Into<u64>) -> &mut Self {
        push_unsigned(&mut self.bytes, value.into());
        self
    }

    #[inline]
    pub fn address(&mut self, address: u64) -> &mut Self {
        self.addresses.push(self.offset());
        self.raw(&address.to_le_bytes())
    }

    #[inline]
    pub fn expression(&mut self, operations: &[u8]) -> &mut Self {
        self.unsigned(operations.len() as u64).raw(operations)
    }

    #[inline]
    pub fn refer(&mut self, target: Target) -> &mut Self {
        self.references.push((self.offset(), target));
        self.raw(&[0; 4])
    }

    #[inline]
    pub fn ty(&mut self, key: TypeKey) -> &mut Self {
        self.refer(Target::Type(key))
    }
}

/// As much of a name as a DWARF string can hold.
#[inline]
pub(super) fn up_to_nul(name: &[u8]) -> &[u8] {
    &name[..memchr::memchr(0, name).unwrap_or(name.len())]
}
