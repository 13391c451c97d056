//! Go's object format.
//!
//! A producer interns names in [`Symbols`], describes each symbol in a [`Definition`] (on any
//! thread), and hands the definitions to [`write_object`] in the order that it wants them laid out.

pub mod anchors;
mod builtins;
mod definition;
mod fips;
pub mod format;
mod function_id;
mod hash;
mod names;
pub mod part;
mod pctable;
pub mod read;
mod symbols;
pub mod varint;
mod write;

pub use builtins::builtins;
pub use definition::{Definition, Function, InlinedCall, Reloc};
pub use fips::is_fips_package;
pub use format::{Abi, Fingerprint, ObjectFlags, RelocKind, SymFlags, SymKind};
pub use function_id::{FuncFlags, FuncId};
pub use hash::tagged_hash;
pub use names::{TUCO_HEADER_PREFIX, UNLINKABLE_PACKAGE, path_to_prefix};
pub use pctable::{PcTableBuilder, PcTableRuns};
pub use symbols::{ContentKind, FileId, Sym, Symbols};
pub use write::{Import, ObjectHeader, WriteError, append_object, write_object};
