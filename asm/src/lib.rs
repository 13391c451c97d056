//! The `asm` tool: Go's Plan 9 assembly language, from text to an object.
//!
//! `lexer` and `preprocess` make tokens, `statement` groups them, and the machine's dialect parses
//! the operands. `unit` gathers data and functions, which `tuco_asm_core` assembles. `exact` writes
//! and reads compiled objects as text.

mod body;
mod data;
mod diagnostic;
mod exact;
mod lexer;
mod machines;
mod preprocess;
mod statement;
mod symabis;
mod tool;
mod unit;

pub use exact::write as write_exact;
pub use preprocess::included_name;
pub use tool::run;
pub use tuco_asm_core::text::FinalCode;
