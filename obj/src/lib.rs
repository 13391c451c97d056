//! Go's object format, and what every tool needs to know about one Go release.
//!
//! A producer interns names in [`Symbols`], describes each symbol in a [`Definition`] (on any thread), and hands the
//! definitions to [`write_object`] in the order that it wants them laid out.

mod builtins;
mod definition;
mod fips;
pub mod format;
pub mod goroot;
pub mod importcfg;
mod pctable;
pub mod quote;
pub mod read;
pub mod release;
mod symbols;
pub mod tool;
mod trimpath;
mod write;

pub use builtins::builtins;
pub use definition::{Definition, Function, InlinedCall, Reloc};
pub use fips::is_fips_package;
pub use format::{Abi, Fingerprint, ObjectFlags, RelocKind, SymFlags, SymKind};
pub use pctable::{PcTableBuilder, PcTableRuns, push_varint};
pub use release::{FuncFlags, FuncId};
pub use symbols::{ContentKind, FileId, Sym, Symbols};
pub use trimpath::{TrimPath, clean_path};
pub use write::{Import, ObjectHeader, WriteError, write_object};
