//! Turns SSA into instructions that keep to Go's calling convention and tell its runtime where the
//! pointers are, for any [`Machine`]. It names none.
//!
//! The compiler sees only [`Backend`]. [`Pipeline`] lists the passes, and `docs/back-end.md`
//! explains them.

pub mod alloc;
mod check;
mod check_maps;
mod dispatch;
pub mod emit;
pub mod frame;
mod layout;
mod listings;
mod live;
mod machine;
pub mod maps;
pub mod mir;
mod order;
mod pipeline;
mod print;
mod reg;
pub mod select;
mod whereabouts;
mod wrap;

use std::fmt;

use tuco_asm_core::{Assembled, Loc, TextFlags};
use tuco_base::Names;
use tuco_obj::{Definition, InlinedCall, Sym, Symbols};
use tuco_ssa::{Func, RegisterParam, SlotData, SlotHome, VectorUnit};

pub use self::listings::{Listed, Listings};
pub use self::machine::{Machine, Opcode};
pub use self::pipeline::{Compiled, Pipeline};
pub use self::reg::{Arguments, Holders, Reg, RegSet};
pub use self::whereabouts::{EarlyStop, Form, Reading, Whereabouts};
pub use tuco_asm_core::Addressing;

/// One thread's way from SSA to machine code, whatever the machine.
///
/// It can be asked about the last function that it compiled.
pub trait Backend: Listings + Whereabouts + Send {
    /// The vectors that a CPU level has. Those of over 128 bits need a runtime that keeps them when
    /// it preempts a goroutine.
    fn vector_unit(&self, cpu_level: u8, keeps_wide_vectors: bool) -> Option<VectorUnit>;

    /// See [`Machine::optional_vector_unit`].
    fn optional_vector_unit(&self, cpu_level: u8) -> Option<(VectorUnit, &'static str)>;

    /// Compiles and assembles `func`, which must have no unreachable blocks.
    fn compile(
        &mut self,
        func: &Func,
        heading: Heading,
        options: &Options,
    ) -> Result<Assembled, TooLarge>;

    /// Assembles each routine that package `runtime` must have for this machine's stack checks.
    fn growth_routines(
        &mut self,
        symbols: &Symbols,
        loc: Loc,
        take: &mut dyn FnMut(Definition, &dyn Listings),
    );

    /// Assembles the adapter between a Go function and a WebAssembly host.
    fn host_function(&mut self, host: &HostFunction, symbols: &Symbols) -> Definition;
}

/// A function that the host defines, or calls.
pub struct HostFunction<'a> {
    /// That of the adapter.
    pub sym: Sym,
    pub loc: Loc,
    pub crossing: Crossing<'a>,
    /// Where Go has each scalar. The host sees a `Ptr` as 32 bits.
    pub params: Vec<RegisterParam>,
    pub results: Vec<RegisterParam>,
    pub args_size: u32,
}

#[derive(Clone, Copy)]
pub enum Crossing<'a> {
    /// With `takes_sp`, the host is given only SP, and finds the arguments itself.
    Import {
        module: &'a str,
        name: &'a str,
        takes_sp: bool,
    },
    Export(Sym),
}

/// What a function's SSA does not say about it.
pub struct Heading {
    pub sym: Sym,
    pub loc: Loc,
    /// Those that the function's code implies are added.
    pub flags: TextFlags,
    /// Entry n is inline site n.
    pub inline_tree: Vec<InlinedCall>,
    /// How tracebacks print its arguments.
    pub arg_info: Option<Sym>,
    /// Whether [`Whereabouts::body_pc`] is wanted.
    pub marks_body: bool,
    /// Whether the runtime adjusts dead pointers when a stack moves, so that they may be shown.
    pub shows_dead_pointers: bool,
}

impl Heading {
    pub fn new(sym: Sym, loc: Loc) -> Self {
        Self {
            sym,
            loc,
            flags: TextFlags::empty(),
            inline_tree: Vec::new(),
            arg_info: None,
            marks_body: false,
            shows_dead_pointers: false,
        }
    }
}

/// What stays the same from one function of a package to the next.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub symbols: &'a Symbols,
    pub names: &'a Names,
    /// Which of the machine's optional instructions may be used. The machine says what each level
    /// has.
    pub cpu_level: u8,
    pub addressing: Addressing,
    /// Whether a function may set up its frame only on the paths that need it.
    pub delays_frames: bool,
    /// Check the register allocation and the stack maps, and panic if they are wrong.
    pub check: bool,
    /// When false, blocks keep their order, for the sake of debuggers.
    pub optimize: bool,
}

/// The function's locals and outgoing arguments take 1 GiB or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameTooLarge {
    pub locals: u64,
    pub args: u64,
    pub callee_args: u64,
}

impl fmt::Display for FrameTooLarge {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "stack frame too large (>1GB): {} MB locals + {} MB args",
            self.locals >> 20,
            self.args >> 20
        )?;
        if self.callee_args > 0 {
            write!(f, " + {} MB callee", self.callee_args >> 20)?;
        }
        Ok(())
    }
}

impl std::error::Error for FrameTooLarge {}

/// Why a function is more than its machine can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TooLarge {
    Frame(FrameTooLarge),
    /// It needs more pcs than a function can have.
    Sites {
        count: u32,
        limit: u32,
    },
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Frame(frame) => frame.fmt(f),
            Self::Sites { count, limit } => {
                write!(f, "function too big: {count} calls and checks, where {limit} are allowed")
            }
        }
    }
}

impl std::error::Error for TooLarge {}

/// Refuses a function that has a slot too large for any frame.
pub fn check_slot_sizes(func: &Func) -> Result<(), FrameTooLarge> {
    let is_too_large =
        |slot: &&SlotData| u64::from(slot.size) >= frame::MAX_SIZE && slot.home == SlotHome::Frame;
    match func.slots.values().iter().find(is_too_large) {
        Some(slot) => Err(FrameTooLarge {
            locals: slot.size.into(),
            args: func.args_size.into(),
            callee_args: 0,
        }),
        None => Ok(()),
    }
}
