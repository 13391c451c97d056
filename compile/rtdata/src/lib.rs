//! Symbol names, type descriptors and static data: everything in an object that is not code.
//!
//! Code generation asks a [`Catalog`], from any thread, for the symbols that it needs. Naming a
//! symbol only records how to define it. A [`Collector`] then follows the relocations of what was
//! really emitted, so dead code costs nothing and the order of the output does not depend on
//! threads.

mod asm_header;
mod catalog;
mod collect;
mod compare;
mod debug;
mod descriptor;
mod embed;
mod evaluate;
mod funcs;
mod image;
mod layout;
mod memo;
mod plugin;
mod records;
mod spell;
mod static_init;
mod variable;

pub use asm_header::asm_header;
pub use catalog::{Catalog, Share};
pub use collect::{Collector, Owed};
pub use compare::Equality;
pub use embed::{EmbedConfig, EmbedConfigError};
