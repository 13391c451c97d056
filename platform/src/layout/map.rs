//! Maps: `internal/runtime/maps`.

/// The number of slots in each group.
pub const GROUP_SLOTS: u64 = 8;
/// The control word of a group whose slots are all empty.
pub const EMPTY_GROUP: u64 = 0x8080_8080_8080_8080;
/// A group holds a pointer in place of a key or an element that is larger than this.
pub const MAX_INLINE_BYTES: u64 = 128;
/// tuco's runtime has functions for keys of plain memory up to this size.
pub const MAX_SHORT_KEY: u64 = 16;
/// The size of `runtime.zeroVal`, which a lookup points to when it finds nothing.
pub const ZERO_VALUE_SIZE: u64 = 1024;

/// `Map`, which starts with the number of entries.
pub const HEADER_SIZE: u64 = 48;
pub const HEADER_SEED: u64 = 8;
pub const HEADER_DIRECTORY: u64 = 16;

/// `Iter`, which starts with pointers to the current key and element.
pub const ITERATOR_SIZE: u64 = 96;
pub const ITERATOR_POINTER_WORDS: [usize; 6] = [0, 1, 2, 3, 9, 10];
