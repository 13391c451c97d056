//! What the text front end and a machine's syntax share: tokens, constant expressions, the names
//! of symbols, and the [`Dialect`] that joins the two.

mod dialect;
pub mod exact;
mod expr;
mod final_code;
mod scope;
mod token;

pub use dialect::{Datum, Declaration, Dialect, Source, Target};
pub use expr::{Cursor, integer};
pub use final_code::{FinalCode, FinalInst};
pub use scope::{Scope, SymbolName, at_symbol};
pub use token::{Kind, Token};

/// The result of a step whose caller knows the place.
pub type Parsed<T> = Result<T, String>;
