//! Export data: what a compiled package tells the packages that import it.
//!
//! It is a table of *records*, one for each declaration, package and file name, sorted by a hash of
//! what they name. A record refers to others only by that key, so it means the same in every table:
//! the writer copies the records of indirect imports without decoding them, and the reader decodes
//! one record at a time, when it is first needed.

mod container;
mod decode;
mod digest;
mod encode;
mod importer;
mod inferred;
mod notes;
mod pkgdef;
mod places;
mod reads;
mod record;
mod schema;
mod source;
mod table;
mod unified;
mod wire;
mod writer;

pub use digest::{CodeHasher, Declarations};
pub use importer::{Importer, StaleImport};
pub use pkgdef::{ExportData, OpenError};
pub use reads::Reads;
pub use writer::{Exports, Written, write};
