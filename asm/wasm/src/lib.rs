//! WebAssembly for the assembler: its instructions, and the dialect in which Go's library is written.
//!
//! Code there has no addresses. A function's pcs are its *sites*, the places that the runtime can
//! ask about, so only a `SITE` takes up room in the pc tables. `docs/wasm.md` has the conventions.

mod dialect;
mod encode;
mod inst;
mod machine;
mod mnemonic;
mod routines;
mod syntax;
mod writer;

pub use inst::{Base, Inst, Operand, Place, Reg};
pub use machine::Wasm;
pub use mnemonic::Mnemonic;
pub use writer::{RETURN_PC, SP, Writer, site_pc};

pub type Function = tuco_asm_core::Function<Wasm>;
