//! The small languages that Go's tools read outside programs as well as in them: string
//! literals, the expressions of `//go:build` lines, and lists of quoted words.

mod constraint;
mod literal;
mod words;

pub use constraint::{Constraint, ConstraintError};
pub use literal::{quote, rune_value, unquote};
pub use words::split_words;

/// Whether a program that is given `text` as an argument cannot take it for a flag or a response
/// file.
pub fn is_safe_argument(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || "._/".contains(c))
}
