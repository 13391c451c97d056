//! The WebAssembly machine. `docs/wasm.md` explains it.
//!
//! A goroutine can stop at any call, and only its frames in memory outlast that. So no local
//! survives a call, which is what the shared passes assume of registers: they give out the locals,
//! lay out the frame and make the stack maps. Selection and control flow are this crate's own.

mod emit;
mod host;
mod routines;
mod select;
mod types;

use std::fmt::{self, Display, Formatter};

use tuco_asm_core::Loc;
use tuco_asm_wasm::{Function, Mnemonic};
use tuco_backend::emit::Output;
use tuco_backend::mir::VReg;
use tuco_backend::{
    Backend, Holders, HostFunction, Machine, Opcode, Options, Pipeline, Reg, RegSet, TooLarge,
};
use tuco_obj::Symbols;
use tuco_platform::wasm::MAX_SITES;
use tuco_ssa::{Func, Type, Value, VectorUnit};

type Code = tuco_backend::mir::Code<Wasm>;
type Kind = tuco_backend::mir::Kind<Wasm>;

const FIRST_FLOAT: u8 = 36;
/// The bytes of the pc to return to, which lies between a frame and its arguments.
const PC_SIZE: i32 = 8;

/// The shared passes are compiled for this machine here, and not in each crate that uses them.
pub fn backend() -> Box<dyn Backend> {
    Box::<Pipeline<Wasm>>::default()
}

/// A register stands for one local of each type in its class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wasm;

/// The one operation of its own: the instruction's arguments are a program for the operand stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Evaluate;

/// What a branch asks of the `I32` that its program leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Set,
    Clear,
}

impl Display for Evaluate {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("Evaluate")
    }
}

impl Opcode for Evaluate {
    fn is_plain(self) -> bool {
        false
    }

    fn may_update_operand(self) -> bool {
        false
    }

    fn commuted(self) -> Self {
        self
    }
}

impl Machine for Wasm {
    type Asm = tuco_asm_wasm::Wasm;
    type Opcode = Evaluate;
    type Cond = Test;
    type Holders = Holders<{ Reg::LIMIT }>;
    type Selector = select::Scratch;
    type Emitter = emit::Scratch;

    const INTEGER: RegSet = RegSet::range(0, FIRST_FLOAT);
    const FLOAT: RegSet = RegSet::range(FIRST_FLOAT, Reg::LIMIT as u8);
    const CONTEXT: Reg = Reg::new(FIRST_FLOAT - 1);
    const EXTENDS_BOOLEANS: bool = true;
    const SWAPPABLE: RegSet = RegSet::EMPTY;
    const KEPT_BY_BARRIER: RegSet = RegSet::range(0, Reg::LIMIT as u8);
    const LINKAGE_SIZE: i32 = PC_SIZE;
    const LOOP_ALIGNMENT: u16 = 1;
    const MAX_LOOP_PADDING: u16 = 0;
    const IS_STACK_MACHINE: bool = true;

    /// It only tells the parameters apart, since they arrive in their homes.
    fn argument(ty: Type, nth: u8) -> Reg {
        Reg::new(if ty.is_float() { FIRST_FLOAT + nth } else { nth })
    }

    fn register_name(reg: Reg) -> impl Display {
        fmt::from_fn(move |f| write!(f, "L{}", reg.number()))
    }

    fn operation_name(number: u16) -> &'static str {
        Mnemonic::from_number(number).name()
    }

    fn dwarf_number(reg: Reg) -> u8 {
        reg.number()
    }

    fn select(func: &Func, options: &Options, code: &mut Code, scratch: &mut select::Scratch) {
        select::run(func, options, code, scratch);
    }

    fn vreg_of(scratch: &select::Scratch, value: Value) -> Option<VReg> {
        scratch.shared.vreg_of(value)
    }

    fn emit<'a>(output: Output<'a, Self>, scratch: &'a mut emit::Scratch) {
        emit::run(output, scratch);
    }

    fn check_length(scratch: &emit::Scratch) -> Result<(), TooLarge> {
        // The entry is a site too.
        let count = scratch.site_count() - 1;
        let limit = MAX_SITES - 1;
        if count > limit { Err(TooLarge::Sites { count, limit }) } else { Ok(()) }
    }

    fn negated(test: Test) -> Test {
        if test == Test::Set { Test::Clear } else { Test::Set }
    }

    fn vector_unit(_cpu_level: u8, _keeps_wide_vectors: bool) -> Option<VectorUnit> {
        None
    }

    fn growth_routines(symbols: &Symbols, loc: Loc) -> impl IntoIterator<Item = Function> {
        routines::all(symbols, loc)
    }

    fn host_function(host: &HostFunction, symbols: &Symbols) -> Option<Function> {
        Some(host::adapter(host, symbols))
    }
}
