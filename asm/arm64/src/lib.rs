//! Plan 9 arm64 instructions: as data, as machine code and as text.
//!
//! [`Arm64`] is a machine for `tuco_asm_core`'s assembler, and a dialect for the text front end.
//! `encode` makes one word from the tables. What fits no form, such as a wide constant or a global,
//! goes to `expand`, which says it in instructions that do.

pub mod constant;
mod encode;
mod expand;
mod frame;
mod inst;
mod jump;
mod machine;
mod names;
mod operand;
mod print;
mod reg;
mod syntax;

pub use encode::fits;
pub use frame::{LINK_SIZE, frame_size};
pub use inst::{Inst, Mnemonic, Suffix};
pub use machine::Arm64;
pub use operand::{Condition, Extension, Mem, Operand, Shape, Shift};
pub use reg::{Bank, Reg};
pub use tuco_asm_core::{Instruction, Label, Loc, TextFlags};

pub type Function = tuco_asm_core::Function<Arm64>;
/// Its move is `MOVBU`, `MOVHU`, `MOVWU`, `MOVD`, `FMOVS` or `FMOVD`.
pub type Spill = tuco_asm_core::Spill<Arm64>;
