//! A machine's world: one stretch of bytes, in which a function leaves all that it computes.
//!
//! To run a function natively, a harness must match it:
//! - the first argument is the arena's address, and the next four are 1, 2, 3 and 4;
//! - `callee` returns its first two integer arguments in reverse, and its first float;
//! - the first word of `closure` points to `callee`;
//! - `runtime.panicBounds` ends the function.

mod expression;
mod generate;

use tuco_obj::Sym;
use tuco_ssa::{CallTarget, Func, Slot};

pub use self::generate::function;
use crate::interpret::{self, Results, World};

pub const ARENA_SIZE: usize = 8192;
const SLOT_SIZE: u32 = 512;

/// The memory of one function.
#[derive(Clone, Copy)]
pub struct Arena {
    pub sym: Sym,
    pub address: u64,
}

struct Memory {
    start: u64,
    /// The arena, then the slots.
    bytes: Vec<u8>,
}

/// Gives the arena's final contents.
pub fn run(func: &Func, arena: Arena, mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.resize(ARENA_SIZE + func.slots.len() * SLOT_SIZE as usize, 0);
    let mut memory = Memory { start: arena.address, bytes };
    interpret::run(func, &mut memory, usize::MAX);

    memory.bytes.truncate(ARENA_SIZE);
    memory.bytes
}

impl World for Memory {
    fn param(&self, nth: u8) -> u64 {
        if nth == 0 { self.start } else { nth.into() }
    }

    /// The only other symbol is the closure, and that is loaded from only to make a call.
    fn global(&self) -> u64 {
        self.start
    }

    fn slot(&self, slot: Slot) -> u64 {
        self.start + (ARENA_SIZE + slot.index() * SLOT_SIZE as usize) as u64
    }

    fn bytes(&mut self, address: u64, size: u64) -> &mut [u8] {
        &mut self.bytes[(address - self.start) as usize..][..size as usize]
    }

    fn call(&mut self, _target: CallTarget, args: &[u64]) -> Results {
        Results { integers: [args[1], args[0]], float: args[2] }
    }
}
