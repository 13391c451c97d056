//! The two small languages that Go's tools read outside programs as well as in them: string
//! literals, and the expressions of `//go:build` lines.

mod constraint;
mod literal;

pub use constraint::{Constraint, ConstraintError};
pub use literal::{quote, rune_value, unquote};
