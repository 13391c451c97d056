//! The amd64 machine: its registers, instruction selection, and the expansion of instructions and
//! moves. `tuco-backend` does the rest; `docs/back-end.md` explains both.

mod cc;
mod emit;
mod opcode;
mod reg;
mod select;

use std::fmt::Display;

use tuco_asm_amd64::{Function, Loc};
use tuco_backend::emit::Output;
use tuco_backend::mir::VReg;
use tuco_backend::select::Scratch;
use tuco_backend::{Backend, Holders, Machine, Options, Pipeline, Reg, RegSet};
use tuco_obj::Symbols;
use tuco_ssa::{Func, Type, Value, VectorUnit};

use self::reg::Amd64Reg;

type Code = tuco_backend::mir::Code<Amd64>;
type Inst = tuco_backend::mir::Inst<Amd64>;
type Kind = tuco_backend::mir::Kind<Amd64>;
type Arguments = tuco_backend::Arguments<Amd64>;

/// The shared passes are compiled for amd64 here, and not in each crate that uses them.
pub fn backend() -> Box<dyn Backend> {
    Box::<Pipeline<Amd64>>::default()
}

/// Its CPU level is that of `GOAMD64`, from 1 to 4.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amd64;

impl Machine for Amd64 {
    type Asm = tuco_asm_amd64::Amd64;
    type Opcode = opcode::Opcode;
    type Cond = cc::Cc;
    type Holders = Holders<{ reg::COUNT as usize }>;
    type Selector = Scratch;
    type Emitter = emit::Scratch;

    const INTEGER: RegSet = reg::INTEGER;
    const FLOAT: RegSet = reg::FLOAT;
    const CONTEXT: Reg = Reg::CONTEXT;
    const EXTENDS_BOOLEANS: bool = false;
    const SWAPPABLE: RegSet = reg::INTEGER;
    const KEPT_BY_BARRIER: RegSet = reg::INTEGER;
    /// The saved frame pointer and the return address.
    const LINKAGE_SIZE: i32 = 16;
    /// A loop that straddles two cache lines takes a cycle more to fetch.
    const LOOP_ALIGNMENT: u16 = 64;
    const MAX_LOOP_PADDING: u16 = 40;

    fn argument(ty: Type, nth: u8) -> Reg {
        Reg::argument(ty, nth)
    }

    fn register_name(reg: Reg) -> impl Display {
        reg.machine()
    }

    fn dwarf_number(reg: Reg) -> u8 {
        reg::dwarf_number(reg)
    }

    fn select(func: &Func, options: &Options, code: &mut Code, selector: &mut Scratch) {
        select::run(func, options, code, selector);
    }

    fn vreg_of(selector: &Scratch, value: Value) -> Option<VReg> {
        selector.vreg_of(value)
    }

    fn emit<'a>(output: Output<'a, Self>, emitter: &'a mut emit::Scratch) {
        emit::run(output, emitter);
    }

    fn negated(cond: cc::Cc) -> cc::Cc {
        cond.negated()
    }

    fn vector_unit(cpu_level: u8, keeps_wide_vectors: bool) -> Option<VectorUnit> {
        Some(select::vector_unit(cpu_level, keeps_wide_vectors))
    }

    fn optional_vector_unit(cpu_level: u8) -> Option<(VectorUnit, &'static str)> {
        let avx2 = select::vector_unit(select::AVX2_LEVEL, true);
        (cpu_level < select::AVX2_LEVEL).then_some((avx2, "runtime.hasAVX2"))
    }

    fn growth_routines(symbols: &Symbols, loc: Loc) -> impl IntoIterator<Item = Function> {
        tuco_asm_amd64::growth_routines(symbols, loc)
    }
}
