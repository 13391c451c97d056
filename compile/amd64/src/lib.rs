//! The amd64 machine: its registers, instruction selection, and the expansion of instructions and
//! moves. `tuco-backend` does the rest; `docs/back-end.md` explains both.

mod cc;
mod emit;
mod opcode;
mod reg;
mod select;

use std::fmt::Display;

use tuco_backend::layout::Layout;
use tuco_backend::mir::VReg;
use tuco_backend::{Compiled, Emitted, Holders, Machine, Options, Reg, RegSet};
use tuco_obj::Sym;
use tuco_ssa::{Func, Type, Value};

use self::reg::Amd64Reg;
pub use self::select::vector_unit;

type Code = tuco_backend::mir::Code<Amd64>;
type Inst = tuco_backend::mir::Inst<Amd64>;
type Kind = tuco_backend::mir::Kind<Amd64>;
type Arguments = tuco_backend::Arguments<Amd64>;

/// Its CPU level is that of `GOAMD64`, from 1 to 4.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amd64;

impl Machine for Amd64 {
    type Opcode = opcode::Opcode;
    type Cond = cc::Cc;
    type Holders = Holders<{ reg::COUNT as usize }>;
    type Selector = select::Scratch;
    type Emitter = emit::Scratch;
    type Function = tuco_asm_amd64::Function;

    const INTEGER: RegSet = reg::INTEGER;
    const FLOAT: RegSet = reg::FLOAT;
    const SWAPPABLE: RegSet = reg::INTEGER;
    const KEPT_BY_BARRIER: RegSet = reg::INTEGER;
    /// The saved frame pointer and the return address.
    const LINKAGE_SIZE: i32 = 16;

    fn argument(ty: Type, nth: u8) -> Reg {
        Reg::argument(ty, nth)
    }

    fn register_name(reg: Reg) -> impl Display {
        reg.machine()
    }

    fn dwarf_number(reg: Reg) -> u8 {
        reg::dwarf_number(reg)
    }

    fn select(func: &Func, options: &Options, code: &mut Code, selector: &mut select::Scratch) {
        select::run(func, options, code, selector);
    }

    fn vreg_of(selector: &select::Scratch, value: Value) -> Option<VReg> {
        selector.vreg_of(value)
    }

    fn emit(
        compiled: Compiled<Self>,
        layout: &Layout,
        options: &Options,
        emitter: &mut emit::Scratch,
        emitted: &mut Emitted,
        out: &mut tuco_asm_amd64::Function,
    ) {
        emit::run(compiled, layout, options, emitter, emitted, out);
    }

    fn symbol(function: &tuco_asm_amd64::Function) -> Sym {
        function.sym
    }
}
