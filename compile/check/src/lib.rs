//! The type checker: syntax trees in, facts about every expression out.
//!
//! It works in three steps. `index` lists what the package declares and imports. `resolve` then
//! gives each package-level object its type, on demand and on one thread. Function bodies depend on
//! nothing else, so they are checked last, in parallel. Messages have the wording and positions of
//! gc's.

#[macro_use]
mod report;

mod assign;
mod builtin;
mod builtin_call;
mod call;
mod checker;
mod composite;
mod constraint;
mod containment;
mod conversion;
mod expansion;
mod expr;
mod facts;
mod graph;
mod index;
mod infer;
mod init_order;
mod instance;
mod operator;
mod package;
mod predicates;
mod range;
mod resolve;
mod satisfy;
mod scope;
mod selector;
mod signature;
mod stmt;
mod struct_literal;
mod subscript;
mod suggest;
mod switch;
mod type_expr;
mod unfolding;
mod unify;
mod unsafe_call;
mod untyped;

pub use builtin::Builtin;
pub use facts::{
    ExprFacts, Facts, GenericMethod, Instance, Local, LocalId, Meaning, Mode, Selection,
    SelectionKind,
};
pub use package::{Checked, Config, Initializer, TopDecl, check_package};
