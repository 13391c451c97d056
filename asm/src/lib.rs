//! The `asm` tool: Go's Plan 9 assembly language for amd64, from text to an object.
//!
//! `lexer` and `preprocess` make tokens, `statement` groups them, `operand` and `expr` parse the groups, and `unit`
//! gathers functions, which `tuco_x86` assembles, and data. `exact` writes and reads compiled objects as text.

mod body;
mod data;
mod diagnostic;
mod exact;
mod expr;
mod instruction;
mod lexer;
mod operand;
mod preprocess;
mod statement;
mod symabis;
mod tool;
mod unit;

pub use exact::{FinalCode, write as write_exact};
pub use tool::run;
