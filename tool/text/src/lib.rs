//! The two small languages that Go's tools read outside programs as well as in them: string
//! literals, and the expressions of `//go:build` lines.

mod constraint;
mod literal;

pub use constraint::{Constraint, ConstraintError};
pub use literal::{quote, rune_value, unquote};

/// Whether a program that is given `text` as an argument cannot take it for a flag or a response
/// file.
pub fn is_safe_argument(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || "._/".contains(c))
}
