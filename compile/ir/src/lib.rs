//! The typed, structured intermediate representation: what is exported, instantiated, inlined and
//! lowered to SSA.
//!
//! The IR is Go with everything implicit spelt out:
//! - Evaluation order is the order of statements. Calls are statements, so inlining replaces one
//!   statement with several, and what remains of an expression is evaluated left to right when its
//!   statement runs.
//! - Conversions, embedded fields, dereferences, receivers and variadic slices are explicit. An
//!   operand has exactly the type that its user expects, and every type is canonical and never
//!   untyped.
//! - `break`, `continue` and `fallthrough` are jumps to labels.
//! - A function and its closures share one [`Body`], so a closure names outer variables directly.
//! - Type parameters are intact until instantiation. Before it, "slice" or "map" below means the
//!   core type.
//!
//! Nodes form a tree: each id has one parent. Arenas may also hold nodes that nothing refers to any
//! more.

mod body;
mod expr;
mod func;
mod intrinsic;
mod package;
mod print;
mod query;
mod stmt;
mod verify;
mod visit;

pub use body::*;
pub use expr::*;
pub use func::*;
pub use intrinsic::Intrinsic;
pub use package::*;
pub use stmt::*;
pub use verify::verify;

/// The largest value without a name that a frame holds. The program did not ask for it, so it goes
/// to the heap only when the stack clearly cannot take it. No larger value points into the stack.
pub const MAX_FRAME_TEMPORARY: u64 = 10 << 20;
