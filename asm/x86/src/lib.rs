//! Plan 9 amd64 instructions as data, and their translation to machine code.
//!
//! The compiler and the text assembler both describe a [`Function`] and call [`assemble`], which adds the prologue,
//! stack check and epilogues, encodes, sizes the jumps and builds the runtime's pc tables.

mod assemble;
mod encode;
mod form;
mod frame;
mod function;
mod growth;
mod inst;
mod layout;
pub mod listing;
mod mnemonic;
mod reg;
mod tables;

pub use assemble::{Assembled, Error, Placed, Scratch, assemble};
pub use function::{FrameChange, Function, JumpTable, Spill, TextFlags};
pub use growth::{growth_routines, word_spills};
pub use inst::{Inst, Label, Loc, Mem, Operand, Suffix};
pub use mnemonic::{Condition, Mnemonic};
pub use reg::{Bank, Reg};
