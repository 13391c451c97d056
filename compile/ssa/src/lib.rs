//! The machine-independent SSA form.
//!
//! Values are scalars: strings, slices, interfaces and small structs are split up before they get
//! here, and larger things live in memory. A block is an ordered list of instructions, and that
//! order is the order of effects, so there are no memory tokens and no scheduling pass. Run-time
//! checks are instructions, not branches, which keeps the control-flow graph close to the source's.
//!
//! The contract with the garbage collector, which every pass keeps:
//! - A `Ptr` value that is live across a call is in the stack map, and moves with the stack. It is
//!   nil or points into an object, never just past one. `I64` and `Ptr` are otherwise
//!   interchangeable as operands.
//! - A pointer computed by `AddPtr` is valid only where the source computed it: it stays below the
//!   checks that guard it unless no call can come between it and them.
//! - A slot that holds pointers is dead before `SlotInit`, and is wholly written before the next
//!   call. From there it is live while an instruction that uses its address can be reached, or a
//!   live pointer points into it.

mod builder;
mod cfg;
mod dominators;
mod func;
mod history;
mod lanes;
mod loops;
mod op;
mod print;
mod properties;
mod verify;
mod watch;

pub use builder::{Builder, Variable};
pub use dominators::Dominators;
pub use func::*;
pub use lanes::{LaneOp, VectorUnit};
pub use loops::{Loop, LoopData, Loops};
pub use op::*;
pub use print::FuncDisplay;
pub use verify::verify;
pub use watch::{Bypass, Held, Moment, Spell, WatchedPart, Watches};
