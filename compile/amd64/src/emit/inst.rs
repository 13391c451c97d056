//! Expands each instruction of the machine IR.

use smallvec::SmallVec;
use tuco_asm_amd64::{self as x86, Mem, Mnemonic as Asm, Operand};
use tuco_backend::Reg;
use tuco_backend::alloc::Location;
use tuco_backend::frame::Position;
use tuco_backend::maps::needs_zeroing;
use tuco_backend::mir::{self, Arg, Base};
use tuco_obj::Abi;
use tuco_ssa::{CallId, CallTarget, FuncFlags};

use super::Emitter;
use super::moves::store_op;
use crate::Kind;
use crate::opcode::Opcode;
use crate::reg::Amd64Reg;

pub type Operands = SmallVec<[Operand; 10]>;

pub fn register(operand: Operand) -> x86::Reg {
    let Operand::Reg(reg) = operand else { unreachable!("{operand:?} is not a register") };
    reg
}

pub fn memory(operand: Operand) -> Mem {
    let Operand::Mem(mem) = operand else { unreachable!("{operand:?} is not memory") };
    mem
}

fn pick(wide: bool, narrow_op: Asm, wide_op: Asm) -> Asm {
    if wide { wide_op } else { narrow_op }
}

impl Emitter<'_> {
    /// The instruction's arguments as the assembler takes them. Emits the copy that a `Modify`
    /// needs. It is inlined because its result is large.
    #[inline(always)]
    pub fn resolve(&mut self, index: usize) -> Operands {
        let code = self.code;
        let mut operands = code.operands_of(index).iter();
        let mut next = || *operands.next().expect("an argument has its operands");
        let reg = |operand: mir::Operand| operand.reg.expect("the operand has a register");
        let mut resolved = Operands::new();
        for &arg in &code.args[code.insts[index].args] {
            resolved.push(match arg {
                Arg::Operand => match next() {
                    mir::Operand { reg: Some(reg), vreg, .. } => {
                        reg.holding(code.vregs[vreg].ty).into()
                    }
                    spilled => self
                        .spill_slot(Location::Stack(self.compiled.allocation.web[spilled.vreg]))
                        .0
                        .into(),
                },
                Arg::Modify => {
                    let from = next();
                    let to = reg(next());
                    self.copy(code.vregs[from.vreg].ty, reg(from), to);
                    to.holding(code.vregs[from.vreg].ty).into()
                }
                Arg::Reserved(reg) => reg.operand(),
                Arg::Apply(_) => unreachable!("amd64 has no operand stack"),
                Arg::Imm(bits) => Operand::Imm(bits),
                Arg::Sym(sym, offset) => Operand::Absolute(sym, offset),
                Arg::Mem(address) => {
                    let mut mem = match address.base {
                        Base::Operand => Mem::at(reg(next()).machine(), address.offset),
                        base => self.base_address(base, address.offset),
                    };
                    if address.scale != 0 {
                        mem.index = reg(next()).machine();
                        mem.scale = address.scale;
                    }
                    mem.into()
                }
            });
        }
        resolved
    }

    pub fn expand(&mut self, index: usize) {
        let inst = &self.code.insts[index];
        let args = self.resolve(index);
        match inst.kind {
            Kind::Own(opcode) => self.own(index, opcode, &args),
            Kind::Entry => self.entry(),
            Kind::Move(size) => self.move_block(size, memory(args[0]), memory(args[1]), &args[2..]),
            Kind::Zero(size) => self.zero_block(size, memory(args[0]), &args[1..]),
            Kind::Barrier { .. } | Kind::BulkBarrier(_) => self.barrier(index),
            Kind::BarrierEnd => self.out.allow_preemption(true),
            Kind::Bounds { kind, signed } => self.bounds_check(kind, signed, args[0], args[1]),
            Kind::Trap(cc, panic) => self.trap(cc, panic),
            Kind::Call(call) => self.call(index, call, &args),
            Kind::Return => self.op(Asm::RET, &[]),
            Kind::TailCall(Some(callee)) => self.op(Asm::RET, &[callee.into()]),
            Kind::TailCall(None) => self.op(Asm::RET, &[Reg::CONTEXT.operand()]),
            // Nothing else would stop a path that was thought impossible from running into the next
            // block.
            Kind::Unreachable
                if self.out.function.body.last().is_none_or(|last| last.op != Asm::CALL) =>
            {
                self.op(Asm::UD2, &[])
            }
            Kind::Nop | Kind::SlotInit(_) | Kind::SlotReady(_) | Kind::Mark { .. } => {}
            Kind::Unreachable | Kind::Jump | Kind::Branch(_) | Kind::JumpTable(_) => {}
        }
    }

    fn own(&mut self, index: usize, opcode: Opcode, args: &[Operand]) {
        match opcode {
            Opcode::Locked(op) => {
                self.op(Asm::LOCK, &[]);
                self.op(op, args);
            }
            Opcode::Plain(op) => self.plain(index, op, args),
            Opcode::Cleared(op) => {
                if let [.., source, result] = args[..]
                    && source != result
                {
                    self.op(Asm::XORPS, &[result, result]);
                }
                self.op(op, args);
            }
            Opcode::Add { wide } => match args[1] {
                Operand::Reg(x) => self.add(wide, args[0], x, register(args[2])),
                spilled if matches!(args[0], Operand::Reg(_)) => {
                    self.add(wide, spilled, register(args[0]), register(args[2]))
                }
                spilled => {
                    self.op(pick(wide, Asm::MOVL, Asm::MOVQ), &[spilled, args[2]]);
                    self.add(wide, args[0], register(args[2]), register(args[2]));
                }
            },
            Opcode::Select { cc, wide } => self.op(cc.conditional_move(wide), args),
            Opcode::Divide { wide } => self.divide(wide, args[0]),
            Opcode::AtomicUpdate { op, wide } => self.atomic_update(op, wide, args),
        }
    }

    fn entry(&mut self) {
        let func = self.compiled.func;
        let live = self.compiled.live;
        if func.flags.contains(FuncFlags::ABI0) {
            self.restore_reserved_registers();
        }
        for param in if self.out.homes_params() { &self.compiled.frame.params[..] } else { &[] } {
            let home = self.in_frame(Position::Arg(param.home as i32), 0);
            self.op(store_op(param.reg, param.ty.size()), &[param.reg.operand(), home.into()]);
        }
        for slot in func.slots.ids().filter(|&slot| needs_zeroing(func, live, slot)) {
            let start = self.base_address(Base::Slot(slot), 0);
            // R12 carries no argument.
            self.zero_with_counter(func.slots[slot].size.into(), start, x86::Reg::R12.into());
        }
    }

    /// Assembly is free to overwrite the registers that hold `g` and zero.
    fn restore_reserved_registers(&mut self) {
        self.op(Asm::XORPS, &[Reg::ZERO.operand(), Reg::ZERO.operand()]);

        // That load goes through this thread's storage, so the goroutine must not change threads.
        let is_fragile = self.out.options.addressing == tuco_backend::Addressing::AllottedSlot;
        if is_fragile {
            self.out.allow_preemption(false);
        }
        self.op(Asm::MOVQ, &[Mem::at(x86::Reg::TLS, 0).into(), Reg::G.operand()]);
        if is_fragile {
            self.out.allow_preemption(true);
        }
    }

    fn call(&mut self, index: usize, call: CallId, args: &[Operand]) {
        let call = &self.compiled.func.calls[call];
        match call.target {
            CallTarget::Static(callee) => {
                self.out.call(index, call.target, Asm::CALL, &[callee.into()])
            }
            CallTarget::Indirect | CallTarget::Closure => {
                self.out.call(index, call.target, Asm::CALL, args)
            }
        }
        if call.abi == Abi::Abi0 {
            self.restore_reserved_registers();
        }
    }

    fn add(&mut self, wide: bool, y: Operand, x: x86::Reg, sum: x86::Reg) {
        let add = pick(wide, Asm::ADDL, Asm::ADDQ);
        let lea = pick(wide, Asm::LEAL, Asm::LEAQ);
        match y {
            Operand::Imm(1) if x == sum => self.op(pick(wide, Asm::INCL, Asm::INCQ), &[sum.into()]),
            Operand::Imm(-1) if x == sum => {
                self.op(pick(wide, Asm::DECL, Asm::DECQ), &[sum.into()])
            }
            Operand::Imm(128) if x == sum => {
                self.op(pick(wide, Asm::SUBL, Asm::SUBQ), &[(-128).into(), sum.into()])
            }
            _ if x == sum => self.op(add, &[y, sum.into()]),
            Operand::Reg(y) if y == sum => self.op(add, &[x.into(), sum.into()]),
            Operand::Reg(y) => self.op(lea, &[Mem::indexed(x, y, 1, 0).into(), sum.into()]),
            Operand::Imm(y) => self.op(lea, &[Mem::at(x, y as i32).into(), sum.into()]),
            _ => {
                self.op(pick(wide, Asm::MOVL, Asm::MOVQ), &[y, sum.into()]);
                self.op(add, &[x.into(), sum.into()]);
            }
        }
    }

    /// IDIV faults on the most negative number over -1, where Go wants the quotient to wrap.
    fn divide(&mut self, wide: bool, divisor: Operand) {
        self.op(pick(wide, Asm::CMPL, Asm::CMPQ), &[divisor, (-1).into()]);
        let back = self.negate_out_of_line(pick(wide, Asm::NEGL, Asm::NEGQ));
        self.op(pick(wide, Asm::CDQ, Asm::CQO), &[]);
        self.op(pick(wide, Asm::IDIVL, Asm::IDIVQ), &[divisor]);
        self.out.bind(back);
    }

    fn atomic_update(&mut self, op: Asm, wide: bool, args: &[Operand]) {
        let mask = args[0];
        let place = args[1];
        let new = args[2];
        let old = Reg::AX.operand();
        let copy = pick(wide, Asm::MOVL, Asm::MOVQ);
        let retry = self.out.new_label();
        self.op(copy, &[place, old]);
        self.out.bind(retry);
        self.op(copy, &[old, new]);
        self.op(op, &[mask, new]);
        self.op(Asm::LOCK, &[]);
        self.op(pick(wide, Asm::CMPXCHGL, Asm::CMPXCHGQ), &[new, place]);
        self.op(Asm::JNE, &[retry.into()]);
    }
}
