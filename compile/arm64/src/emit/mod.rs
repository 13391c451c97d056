//! Writes arm64 instructions for the machine IR and its moves, as the shared walk asks for them.

mod atomic;
mod block;
mod inst;
mod moves;
mod stubs;

use tuco_asm_arm64::Mnemonic::{self as Asm, *};
use tuco_asm_arm64::{self as arm, Inst, LINK_SIZE, Label, Mem, Operand, Suffix, TextFlags};
use tuco_backend::alloc::Location;
use tuco_backend::emit::stubs::Stub;
use tuco_backend::emit::{Expander, Output};
use tuco_backend::frame::Position;
use tuco_backend::mir::{Base, VReg};
use tuco_backend::{Arguments, Compiled, Reg};
use tuco_obj::{Sym, Symbols};
use tuco_ssa::Type;

pub use self::block::MAX_UNROLLED;
use self::stubs::Task;
use crate::opcode::Test;
use crate::reg::{access, machine};
use crate::{Arm64, Code};

/// These hold nothing between two instructions of the machine IR.
const R16: arm::Reg = arm::Reg::general(16);
const R17: arm::Reg = arm::Reg::general(17);
const F31: arm::Reg = arm::Reg::float(31);

#[derive(Default)]
pub struct Scratch {
    stubs: Vec<Stub<Task>>,
}

struct Emitter<'a> {
    out: Output<'a, Arm64>,
    compiled: Compiled<'a, Arm64>,
    code: &'a Code,
    symbols: &'a Symbols,
    scratch: &'a mut Scratch,
    /// Bytes pushed below the frame.
    pushed: i32,
    /// The register that the next branch looks at.
    tested: Operand,
}

pub(crate) fn run<'a>(out: Output<'a, Arm64>, scratch: &'a mut Scratch) {
    let compiled = out.compiled;
    let symbols = out.options.symbols;
    let tested = arm::Reg::NONE.into();
    let code = compiled.code;
    let mut emitter = Emitter { out, compiled, code, symbols, scratch, pushed: 0, tested };
    tuco_backend::emit::run(&mut emitter);
}

impl<'a> Expander<'a, Arm64> for Emitter<'a> {
    #[inline]
    fn output(&mut self) -> &mut Output<'a, Arm64> {
        &mut self.out
    }

    fn list_spills(&mut self) {
        let mut registers = Arguments::<Arm64>::default();
        self.out.function.spills.extend(self.compiled.func.params.iter().map(|param| arm::Spill {
            op: access(param.ty.is_float(), param.ty.size()),
            reg: machine(registers.next(param.ty)),
            offset: param.home as i32,
        }));
    }

    fn inst(&mut self, index: usize) {
        self.expand(index);
    }

    fn move_value(&mut self, vreg: VReg, from: Location, to: Location, _: Option<Reg>, _: bool) {
        self.transfer(vreg, from, to);
    }

    fn swap(&mut self, a: Reg, b: Reg) {
        let [a, b] = [a, b].map(machine);
        let (ty, spare) =
            if a.bank() == arm::Bank::General { (Type::I64, R17) } else { (Type::V128, F31) };
        for (from, to) in [(a, spare), (b, a), (spare, b)] {
            self.copy(ty, from, to);
        }
    }

    fn jump(&mut self, label: Label) {
        self.op(JMP, &[label.into()]);
    }

    fn jump_if(&mut self, test: Test, label: Label) {
        match test {
            Test::Flags(condition) => self.op(condition.branch(), &[label.into()]),
            Test::Zero { is_wide, is_zero } => {
                let op = [[CBNZW, CBNZ], [CBZW, CBZ]][usize::from(is_zero)][usize::from(is_wide)];
                self.op(op, &[self.tested, label.into()]);
            }
            Test::Bit { bit, is_set } => {
                let op = if is_set { TBNZ } else { TBZ };
                self.op(op, &[Operand::Imm(bit.into()), self.tested, label.into()]);
            }
        }
    }

    fn jump_through(&mut self, table: Sym, index: Reg, _scratch: Option<Reg>) {
        self.load_address(Mem::symbol(table, 0), R17);
        self.op(MOVD, &[Mem::indexed(R17, machine(index), 3).into(), R17.into()]);
        self.op(JMP, &[R17.into()]);
    }

    fn stubs(&mut self) {
        self.flush_stubs();
    }
}

impl Emitter<'_> {
    /// Writes an instruction, or joins it to the last if they are accesses of neighbours.
    fn op(&mut self, op: Asm, operands: &[Operand]) {
        if self.out.options.optimize
            && let Some(last) = self.out.function.body.last_mut().filter(|last| last.op == op)
            && let Some(pair) = last.paired_with(&Inst::new(op, operands, self.out.loc))
        {
            *last = pair;
        } else {
            self.out.op(op, operands);
        }
    }

    /// Writes an access that also moves its base register.
    fn moving(&mut self, op: Asm, suffix: Suffix, operands: &[Operand]) {
        self.out.op(op, operands);
        self.out.function.body.last_mut().expect("it was just written").suffix = suffix;
    }

    /// Whether the return address is at the bottom of a frame, and not in the link register.
    fn is_framed(&self) -> bool {
        self.out.has_frame && !self.out.function.flags.contains(TextFlags::NOFRAME)
    }

    /// The place so many bytes above the caller's SP.
    fn above_frame(&self, offset: i32) -> Mem {
        let size = if self.is_framed() { arm::frame_size(self.compiled.frame.size) } else { 0 };
        Mem::at(arm::Reg::RSP, offset.wrapping_add(size + self.pushed))
    }

    fn in_frame(&self, position: Position, offset: i32) -> Mem {
        let start = match position {
            Position::Arg(start) => start + LINK_SIZE,
            Position::Local(start) => {
                assert!(self.out.has_frame, "a local is used without the frame");
                start - LINK_SIZE
            }
        };
        self.above_frame(start.wrapping_add(offset))
    }

    fn base_address(&self, base: Base, offset: i32) -> Mem {
        match base {
            Base::G => Mem::at(arm::Reg::G, offset),
            Base::Sym(sym) => Mem::symbol(sym, offset),
            Base::Slot(slot) => self.in_frame(self.compiled.frame.slot(slot), offset),
            Base::Outgoing => Mem::at(arm::Reg::RSP, offset.wrapping_add(LINK_SIZE + self.pushed)),
            Base::Incoming => self.above_frame(offset),
            Base::Operand => unreachable!("its register is among the operands"),
        }
    }
}
