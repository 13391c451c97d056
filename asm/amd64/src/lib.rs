//! Plan 9 amd64 instructions: as data, as machine code and as text.
//!
//! [`Amd64`] is a machine for `tuco_asm_core`'s assembler, and a dialect for the text front end.
//! The core's names are repeated here, with the machine filled in.

mod encode;
mod form;
mod frame;
mod growth;
mod indirect;
mod inst;
mod jump;
mod machine;
mod mnemonic;
mod print;
mod reg;
mod syntax;
mod thread_local;

pub use growth::{growth_routines, word_spills};
pub use inst::{Inst, Mem, Operand, Suffix};
pub use machine::Amd64;
pub use mnemonic::{Condition, Mnemonic};
pub use reg::{Bank, Reg};
pub use tuco_asm_core::{
    Assembled, Error, FrameChange, Instruction, JumpTable, Label, Loc, TextFlags, assemble, listing,
};

pub type Function = tuco_asm_core::Function<Amd64>;
pub type Placed = tuco_asm_core::Placed<Amd64>;
pub type Scratch = tuco_asm_core::Scratch<Amd64>;
/// Its move is `MOVB`, `MOVW`, `MOVL`, `MOVQ`, `MOVSS` or `MOVSD`.
pub type Spill = tuco_asm_core::Spill<Amd64>;
