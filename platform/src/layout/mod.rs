//! The runtime's data structures, as far as the compiler writes them and the linker reads them.

pub mod descriptor;
pub mod heap;
pub mod map;
pub mod records;

/// The size of a pointer, on every target that tuco builds for.
pub const WORD: u64 = 8;
