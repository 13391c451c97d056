//! Expands each instruction of the machine IR.

use smallvec::SmallVec;
use tuco_asm_arm64::Mnemonic::*;
use tuco_asm_arm64::{Bank, Mem, Operand, Reg, Shape};
use tuco_backend::alloc::Location;
use tuco_backend::frame::Position;
use tuco_backend::maps::needs_zeroing;
use tuco_backend::mir::{self, Arg, Base};
use tuco_backend::select::build::{either, sized};
use tuco_ssa::CallTarget;

use super::stubs::Task;
use super::{Emitter, F31};
use crate::Kind;
use crate::opcode::Opcode;
use crate::reg::{CONTEXT, access, machine};

type Operands = SmallVec<[Operand; 10]>;

pub fn register(operand: Operand) -> Reg {
    let Operand::Reg(reg) = operand else { unreachable!("{operand:?} is not a register") };
    reg
}

pub fn memory(operand: Operand) -> Mem {
    let Operand::Mem(mem) = operand else { unreachable!("{operand:?} is not memory") };
    mem
}

pub fn pointee(address: Operand) -> Operand {
    Mem::at(register(address), 0).into()
}

/// The vector that a floating-point register is part of. Other operands stay as they are.
fn vector(operand: Operand, shape: Shape) -> Operand {
    match operand {
        Operand::Reg(reg) if reg.bank() != Bank::General => Operand::Vector(reg.number(), shape),
        _ => operand,
    }
}

impl Emitter<'_> {
    /// The instruction's arguments as the assembler takes them. Emits the copy that a `Modify`
    /// needs.
    pub fn resolve(&mut self, index: usize) -> Operands {
        let code = self.code;
        let mut operands = code.operands_of(index).iter();
        let mut next = || *operands.next().expect("an argument has its operands");
        let reg = |operand: mir::Operand| machine(operand.reg.expect("the operand has a register"));
        let resolve = |&arg| match arg {
            Arg::Operand => match next() {
                mir::Operand { reg: None, vreg, .. } => {
                    let home = Location::Stack(self.compiled.allocation.web[vreg]);
                    self.spill_slot(home, code.vregs[vreg].ty).0
                }
                operand => reg(operand).into(),
            },
            Arg::Modify => {
                let from = next();
                let to = reg(next());
                self.copy(code.vregs[from.vreg].ty, reg(from), to);
                to.into()
            }
            Arg::Reserved(reg) => machine(reg).into(),
            Arg::Apply(_) => unreachable!("arm64 has no operand stack"),
            Arg::Imm(bits) => bits.into(),
            Arg::Sym(..) => unreachable!("no instruction holds an address"),
            Arg::Mem(address) => Operand::Mem(match (address.base, address.scale) {
                (Base::Operand, 0) => Mem::at(reg(next()), address.offset),
                (Base::Operand, scale) => {
                    Mem::indexed(reg(next()), reg(next()), scale.ilog2() as u8)
                }
                (base, _) => self.base_address(base, address.offset),
            }),
        };
        code.args[code.insts[index].args].iter().map(resolve).collect()
    }

    pub fn expand(&mut self, index: usize) {
        let args = self.resolve(index);
        self.tested = args.first().copied().unwrap_or(self.tested);
        match self.code.insts[index].kind {
            Kind::Own(opcode) => self.own(index, opcode, args),
            Kind::Entry => self.entry(),
            Kind::Move(size) => {
                self.move_block(size, memory(args[0]), memory(args[1]), args.get(2))
            }
            Kind::Zero(size) => self.zero_block(size, memory(args[0])),
            Kind::Barrier { .. } | Kind::BulkBarrier(_) => self.barrier(index),
            Kind::BarrierEnd => self.out.allow_preemption(true),
            Kind::Bounds { kind, signed } => self.bounds_check(kind, signed, args[0], args[1]),
            Kind::Trap(test, panic) => self.branch_to_stub(test, Task::Trap(panic)),
            Kind::Call(call) => match self.compiled.func.calls[call].target {
                target @ CallTarget::Static(sym) => {
                    self.out.call(index, target, CALL, &[sym.into()])
                }
                target => self.out.call(index, target, CALL, &args),
            },
            Kind::Return => self.op(RET, &[]),
            Kind::TailCall(Some(callee)) => self.op(RET, &[callee.into()]),
            Kind::TailCall(None) => self.op(RET, &[machine(CONTEXT).into()]),
            // A return address must lie in its own function, with the frame still up.
            Kind::Unreachable => self.op(UNDEF, &[]),
            Kind::Nop | Kind::SlotInit(_) | Kind::SlotReady(_) | Kind::Mark { .. } => {}
            Kind::Jump | Kind::Branch(_) | Kind::JumpTable(_) => {}
        }
    }

    fn own(&mut self, index: usize, opcode: Opcode, mut args: Operands) {
        match opcode {
            Opcode::Plain(op) => self.op(op, &args),
            Opcode::Shifted(op, shift, count) => {
                args[0] = Operand::Shifted(register(args[0]), shift, count);
                self.op(op, &args);
            }
            Opcode::Conditional(op, condition) => {
                args.insert(0, condition.into());
                self.op(op, &args);
            }
            Opcode::Lanes(op, shape) => {
                args.iter_mut().for_each(|arg| *arg = vector(*arg, shape));
                self.op(op, &args);
            }

            Opcode::LoadAcquire(ty) => {
                self.op(sized(ty, [LDARB, LDARH, LDARW, LDAR]), &[pointee(args[0]), args[1]])
            }
            Opcode::StoreRelease(ty) => {
                self.op(sized(ty, [STLRB, STLRH, STLRW, STLR]), &[args[0], pointee(args[1])])
            }
            Opcode::Atomic(update, ty) => self.atomic(index, update, ty),
            Opcode::CallerPc => self.load_return_address(register(args[0])),

            Opcode::PopCount(ty) => {
                let bytes = vector(F31.into(), Shape::B8);
                self.op(either(ty, FMOVS, FMOVD), &[args[0], F31.into()]);
                self.op(VCNT, &[bytes, bytes]);
                self.op(VUADDLV, &[bytes, Reg::vector(F31.number()).into()]);
                self.op(FMOVD, &[F31.into(), args[1]]);
            }
            Opcode::ByteTotal => {
                let sum = Reg::vector(register(args[1]).number());
                self.op(VUADDLV, &[vector(args[0], Shape::B16), sum.into()]);
            }
            Opcode::Splat(lane) => {
                let number = register(args[0]).number();
                let first = Operand::Element { number, lane: lane.size().ilog2() as u8, index: 0 };
                let scalar = if lane.is_float() { first } else { args[0] };
                self.op(VDUP, &[scalar, vector(args[1], Shape::full(lane.size()))]);
            }
        }
    }

    pub fn load_return_address(&mut self, to: Reg) {
        if self.is_framed() {
            self.op(MOVD, &[Mem::at(Reg::RSP, 0).into(), to.into()]);
        } else if to != Reg::LINK {
            self.op(MOVD, &[Reg::LINK.into(), to.into()]);
        }
    }

    fn entry(&mut self) {
        let func = self.compiled.func;
        let live = self.compiled.live;
        for param in if self.out.homes_params() { &self.compiled.frame.params[..] } else { &[] } {
            let home = self.in_frame(Position::Arg(param.home as i32), 0);
            let op = access(param.ty.is_float(), param.ty.size());
            self.op(op, &[machine(param.reg).into(), home.into()]);
        }
        for slot in func.slots.ids().filter(|&slot| needs_zeroing(func, live, slot)) {
            self.zero_block(func.slots[slot].size.into(), self.base_address(Base::Slot(slot), 0));
        }
    }
}
