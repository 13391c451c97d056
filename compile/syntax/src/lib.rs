//! Go source text to a syntax tree, with gc's error wording and positions.

mod diagnostic;
mod display;
mod file;
mod literal;
mod source;
mod tree;

pub use diagnostic::{Diagnostic, Note};
pub use file::File;
pub use literal::{rune_value, string_value, unquote};
pub use source::{FileId, Location, Source, SourceName, Span};
pub use tree::*;
