//! The type checker: syntax trees in, facts about every expression out.

mod builtin;
mod facts;
mod package;

pub use builtin::Builtin;
pub use facts::{ExprFacts, Facts, Instance, Local, LocalId, Meaning, Mode, Selection, SelectionKind};
pub use package::{Checked, Config, Initializer, TopDecl};
