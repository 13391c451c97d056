//! The arm64 machine: its registers, instruction selection, and the expansion of instructions and
//! moves. `tuco-backend` does the rest; `docs/back-end.md` explains both.

mod emit;
mod opcode;
mod reg;
mod select;

use std::fmt::Display;

use tuco_asm_arm64::{Function, Loc};
use tuco_backend::emit::Output;
use tuco_backend::mir::VReg;
use tuco_backend::select::Scratch;
use tuco_backend::{Backend, Holders, Machine, Options, Pipeline, Reg, RegSet};
use tuco_obj::Symbols;
use tuco_ssa::{Func, Type, Value, VectorUnit};

type Code = tuco_backend::mir::Code<Arm64>;
type Kind = tuco_backend::mir::Kind<Arm64>;

/// The shared passes are compiled for arm64 here, and not in each crate that uses them.
pub fn backend() -> Box<dyn Backend> {
    Box::<Pipeline<Arm64>>::default()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Arm64;

impl Machine for Arm64 {
    type Asm = tuco_asm_arm64::Arm64;
    type Opcode = opcode::Opcode;
    type Cond = opcode::Test;
    type Holders = Holders<{ Reg::LIMIT }>;
    type Selector = Scratch;
    type Emitter = emit::Scratch;

    const INTEGER: RegSet = reg::INTEGER;
    const FLOAT: RegSet = reg::FLOAT;
    const CONTEXT: Reg = reg::CONTEXT;
    const EXTENDS_BOOLEANS: bool = true;
    const SWAPPABLE: RegSet = RegSet::range(0, Reg::LIMIT as u8);
    const KEPT_BY_BARRIER: RegSet = reg::INTEGER;
    /// The caller's saved frame pointer and return address.
    const LINKAGE_SIZE: i32 = 16;
    const LOOP_ALIGNMENT: u16 = 16;
    const MAX_LOOP_PADDING: u16 = 8;

    fn argument(ty: Type, nth: u8) -> Reg {
        Reg::new(if ty.is_float() { reg::FIRST_FLOAT + nth } else { nth })
    }

    fn register_name(reg: Reg) -> impl Display {
        reg::machine(reg)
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

    fn negated(test: opcode::Test) -> opcode::Test {
        test.negated()
    }

    fn vector_unit(_cpu_level: u8, _keeps_wide_vectors: bool) -> Option<VectorUnit> {
        Some(select::VECTOR_UNIT)
    }

    fn growth_routines(_: &Symbols, _: Loc) -> impl IntoIterator<Item = Function> {
        []
    }
}
