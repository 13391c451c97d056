//! Writes amd64 instructions for the machine IR and its moves, as the shared walk asks for them.

mod block;
mod inst;
mod moves;
mod peephole;
mod stubs;

use tuco_asm_amd64::{self as x86, Label, Mem, Mnemonic as Asm, Operand};
use tuco_backend::alloc::Location;
use tuco_backend::emit::stubs::Stub;
use tuco_backend::emit::{Expander, Output};
use tuco_backend::frame::Position;
use tuco_backend::mir::VReg;
use tuco_backend::{Compiled, Reg};
use tuco_obj::{Sym, Symbols};

pub use self::block::BlockPlan;
pub use self::moves::float_move;
use self::stubs::Task;
use crate::cc::Cc;
use crate::reg::Amd64Reg;
use crate::{Amd64, Arguments, Code};

#[derive(Default)]
pub struct Scratch {
    stubs: Vec<Stub<Task>>,
}

struct Emitter<'a> {
    out: Output<'a, Amd64>,
    compiled: Compiled<'a, Amd64>,
    code: &'a Code,
    symbols: &'a Symbols,
    scratch: &'a mut Scratch,
    /// Bytes pushed below the frame.
    pushed: i32,
}

pub(crate) fn run<'a>(out: Output<'a, Amd64>, scratch: &'a mut Scratch) {
    let compiled = out.compiled;
    let symbols = out.options.symbols;
    tuco_backend::emit::run(&mut Emitter {
        out,
        compiled,
        code: compiled.code,
        symbols,
        scratch,
        pushed: 0,
    });
}

impl<'a> Expander<'a, Amd64> for Emitter<'a> {
    #[inline]
    fn output(&mut self) -> &mut Output<'a, Amd64> {
        &mut self.out
    }

    /// Whole words if possible, which the assembler saves in less code. Unused parameters are saved
    /// too, since a breakpoint on the function shows them.
    fn list_spills(&mut self) {
        let params = &self.compiled.func.params;
        let spills = &mut self.out.function.spills;
        if params
            .iter()
            .zip((0..).step_by(8))
            .all(|(param, word)| param.home == word && !param.ty.is_float())
        {
            return spills.extend(x86::word_spills(params.len()));
        }

        let mut registers = Arguments::default();
        spills.extend(params.iter().map(|param| {
            let reg = registers.next(param.ty);
            x86::Spill {
                op: moves::store_op(reg, param.ty.size()),
                reg: reg.machine(),
                offset: param.home as i32,
            }
        }));
    }

    fn inst(&mut self, index: usize) {
        self.expand(index);
    }

    fn move_value(
        &mut self,
        vreg: VReg,
        from: Location,
        to: Location,
        via: Option<Reg>,
        keep_flags: bool,
    ) {
        self.transfer(vreg, from, to, via, keep_flags);
    }

    fn swap(&mut self, a: Reg, b: Reg) {
        self.op(Asm::XCHGQ, &[a.operand(), b.operand()]);
    }

    fn jump(&mut self, label: Label) {
        self.op(Asm::JMP, &[label.into()]);
    }

    fn jump_if(&mut self, cc: Cc, label: Label) {
        match cc {
            Cc::FloatNe => {
                self.op(Asm::JNE, &[label.into()]);
                self.op(Asm::JPS, &[label.into()]);
            }
            Cc::FloatEq => {
                let skip = self.out.new_label();
                self.op(Asm::JNE, &[skip.into()]);
                self.op(Asm::JPC, &[label.into()]);
                self.out.bind(skip);
            }
            _ => self.op(cc.jump(), &[label.into()]),
        }
    }

    fn jump_through(&mut self, table: Sym, index: Reg, scratch: Option<Reg>) {
        let entry = |base| Mem::indexed(base, index.machine(), 8, 0);
        let entry = match scratch {
            Some(base) => {
                self.load_symbol_address(table, 0, base);
                entry(base.machine())
            }
            None => Mem { sym: Some(table), ..entry(x86::Reg::NONE) },
        };
        self.op(Asm::JMP, &[entry.into()]);
    }

    fn stubs(&mut self) {
        self.flush_stubs();
    }
}

impl Emitter<'_> {
    #[inline]
    fn op(&mut self, op: Asm, operands: &[Operand]) {
        self.out.op(op, operands);
    }

    /// Offsets from BP would be a byte shorter, but measure slower: each return reloads BP from
    /// memory.
    fn in_frame(&self, position: Position, offset: i32) -> Mem {
        match position {
            Position::Arg(start) => Mem::arg(start.wrapping_add(offset)),
            Position::Local(start) => {
                assert!(self.out.has_frame, "a local is used without the frame");
                Mem::at(
                    x86::Reg::SP,
                    start.wrapping_add(offset).wrapping_add(self.compiled.frame.size + self.pushed),
                )
            }
        }
    }
}
