//! Ids, names, positions and diagnostics that every compiler stage shares.

mod bitset;
mod diagnostic;
mod id;
mod name;
mod pos;

pub use bitset::BitSet;
pub use diagnostic::Diagnostic;
pub use id::{Id, IdVec, List, ListPool};
pub use name::{Name, Names};
pub use pos::{InlineSite, Pos};
