//! Type descriptors and itabs: `internal/abi.Type`, and the types that begin with it.

/// Offsets in every descriptor.
pub mod common {
    pub const SIZE: u32 = 0;
    pub const POINTER_BYTES: u32 = 8;
    pub const HASH: u32 = 16;
    pub const FLAGS: u32 = 20;
    pub const KIND: u32 = 23;
    pub const POINTER_MASK: u32 = 32;
    pub const STRING: u32 = 40;
}

/// The element of an array, channel, pointer or slice.
pub const ELEMENT: u32 = 48;
pub const ARRAY_LENGTH: u32 = 64;
/// A map's key, element and group.
pub const MAP_PARTS: [u32; 3] = [48, 56, 64];

pub const STRUCT_FIELDS: u32 = 56;
pub const STRUCT_FIELD_COUNT: u32 = 64;
/// A field is its name, its type and its offset.
pub const STRUCT_FIELD_SIZE: u32 = 24;

pub const INTERFACE_METHOD_COUNT: u32 = 64;
/// Where the `UncommonType` of an interface begins.
pub const INTERFACE_SIZE: u32 = 80;
pub const INTERFACE_METHOD_SIZE: u32 = 8;
pub const UNCOMMON_SIZE: u32 = 16;

pub const ITAB_TYPE: u32 = 8;
pub const ITAB_METHODS: u32 = 24;

/// Past this many bytes of pointers, the runtime builds the mask when it first needs it.
pub const MAX_MASKED_BYTES: u64 = 2048 * 8 * super::WORD;

/// The bits at [`common::FLAGS`].
pub mod flag {
    pub const UNCOMMON: u8 = 1;
    /// The name has a `*` in front that is not part of it.
    pub const EXTRA_STAR: u8 = 1 << 1;
    pub const NAMED: u8 = 1 << 2;
    pub const REGULAR_MEMORY: u8 = 1 << 3;
    pub const MASK_ON_DEMAND: u8 = 1 << 4;
    pub const DIRECT_INTERFACE: u8 = 1 << 5;
}

/// The values at [`common::KIND`], after those of booleans and numbers.
pub mod kind {
    pub const ARRAY: u8 = 17;
    pub const CHAN: u8 = 18;
    pub const FUNC: u8 = 19;
    pub const INTERFACE: u8 = 20;
    pub const MAP: u8 = 21;
    pub const POINTER: u8 = 22;
    pub const SLICE: u8 = 23;
    pub const STRING: u8 = 24;
    pub const STRUCT: u8 = 25;
    pub const UNSAFE_POINTER: u8 = 26;
}

/// The bits in the first byte of an `abi.Name`.
pub mod name {
    pub const EXPORTED: u8 = 1;
    pub const HAS_TAG: u8 = 1 << 1;
    pub const HAS_PACKAGE: u8 = 1 << 2;
    pub const EMBEDDED: u8 = 1 << 3;
}
