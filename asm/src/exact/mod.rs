//! Exact assembly: a whole compiled object as text, which `compile -emit=asm` writes and `asm`
//! reads back.
//!
//! Go's assembly language cannot say all that a compiler does, and it rewrites what it is given. In
//! a file that opens with `PACKAGE`, nothing is implied: see "Exact assembly" in
//! `docs/assembler.md`.

mod read;
mod write;

use tuco_obj::ContentKind;

pub(crate) use read::Reader;
pub use write::write;

const CONTENT_KINDS: [(&str, ContentKind); 8] = [
    ("STRING", ContentKind::String),
    ("CONSTANT", ContentKind::Constant),
    ("READONLY", ContentKind::ReadOnly),
    ("TYPENAME", ContentKind::TypeName),
    ("GCBITS", ContentKind::GcBits),
    ("FUNCDATA", ContentKind::Funcdata),
    ("FUNCDATABYTES", ContentKind::FuncdataBytes),
    ("PCTABLE", ContentKind::PcTable),
];
