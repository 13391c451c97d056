//! Go source text to a syntax tree, with gc's error wording and positions.

mod branches;
mod diagnostic;
mod display;
mod dump;
mod file;
mod parser;
mod report;
mod scanner;
mod source;
mod token;
mod tree;
mod visit;

pub use diagnostic::{Diagnostic, Note};
pub use dump::{dump_tokens, dump_tree};
pub use file::File;
pub use parser::{MAX_CHAIN, MAX_COSTLY_NESTING, MAX_NESTING, STACK_SIZE, parse};
pub use report::{Report, Style};
pub use scanner::Options;
pub use source::{FileId, Location, Source, SourceName, Span};
pub use tree::*;
pub use visit::Node;

/// The bytes of a string literal that the scanner accepted, given with its quotes.
pub fn string_value(literal: &str) -> std::borrow::Cow<'_, [u8]> {
    tuco_text::unquote(literal).unwrap_or_default()
}
