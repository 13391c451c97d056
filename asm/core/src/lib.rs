//! The part of assembling that every machine shares.
//!
//! The compiler and the text assembler both describe a [`Function`] and call [`assemble`], which
//! adds the stack check, prologue and epilogues, encodes, sizes the jumps and builds the runtime's
//! pc tables. It is generic over a [`Machine`], which supplies the instructions and their bytes.

mod assemble;
mod frame;
mod function;
mod instruction;
mod layout;
pub mod listing;
mod machine;
mod tables;
pub mod text;

pub use assemble::{Assembled, Assembler, Code, Error, Placed, Preemption, Scratch, assemble};
pub use frame::{Frame, MAX_FRAME_SIZE};
pub use function::{Addressing, Function, JumpTable, Spill, TextFlags};
pub use instruction::{Directive, FrameChange, Instruction, Label, Loc};
pub use machine::{Jump, Machine, Op, Operand};
