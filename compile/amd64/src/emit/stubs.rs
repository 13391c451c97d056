//! Rare paths, which are gathered after the body: panics, write barriers and division by -1.

use tuco_asm_amd64::{self as x86, Label, Mem, Mnemonic as Asm, Operand};
use tuco_backend::emit::Expander;
use tuco_backend::emit::stubs::{Bound, MAX_BOUNDS_CONSTANT, Stub, WRITE_BARRIERS};
use tuco_backend::mir::Props;
use tuco_backend::{Reg, RegSet};
use tuco_obj::Sym;
use tuco_ssa::{Bounds, Type};

use super::Emitter;
use super::inst::{memory, register};
use crate::Kind;
use crate::cc::Cc;
use crate::reg::{Amd64Reg, FLOAT, INTEGER};

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Bounds { kind: Bounds, signed: bool, x: Operand, y: Operand },
    Trap(Sym),
    Negate { op: Asm, back: Label },
    Barrier { inst: usize, preserved: RegSet, back: Label },
}

impl Emitter<'_> {
    fn branch_to_stub(&mut self, cc: Cc, task: Task) {
        let label = self.out.stub_for(&mut self.scratch.stubs, task);
        self.jump_if(cc, label);
    }

    pub fn trap(&mut self, cc: Cc, panic: Sym) {
        self.branch_to_stub(cc, Task::Trap(panic));
    }

    pub fn bounds_check(&mut self, kind: Bounds, signed: bool, x: Operand, y: Operand) {
        let fails = if kind == Bounds::Index { Cc::AboveEq } else { Cc::Above };
        let (left, right, fails) = match x {
            Operand::Imm(0) if kind == Bounds::Index => (y, x, Cc::Eq),
            Operand::Imm(_) => (y, x, fails.swapped()),
            _ => (x, y, fails),
        };
        self.compare(Asm::CMPQ, left, right, fails == Cc::Eq);
        self.branch_to_stub(fails, Task::Bounds { kind, signed, x, y });
    }

    /// If the flags say equal, makes AX and DX the results of a division by -1, and goes on at the
    /// label.
    pub fn negate_out_of_line(&mut self, op: Asm) -> Label {
        let back = self.out.new_label();
        self.branch_to_stub(Cc::Eq, Task::Negate { op, back });
        back
    }

    pub fn barrier(&mut self, inst: usize) {
        let back = self.out.new_label();
        let enabled = self.symbols.data("runtime.writeBarrier");
        self.out.allow_preemption(false);
        self.op(Asm::CMPL, &[Mem::symbol(enabled, 0).into(), 0.into()]);
        self.branch_to_stub(Cc::Ne, Task::Barrier { inst, preserved: self.out.preserved, back });
        self.out.bind(back);
    }

    pub fn flush_stubs(&mut self) {
        if self.scratch.stubs.is_empty() {
            return;
        }
        let mut stubs = std::mem::take(&mut self.scratch.stubs);
        self.out.use_stack_map(self.compiled.maps.at_panic());
        let is_barrier = |stub: &&Stub<Task>| matches!(stub.task, Task::Barrier { .. });
        stubs.iter().filter(|stub| !is_barrier(stub)).for_each(|stub| self.stub(stub));
        if stubs.iter().any(|stub| is_barrier(&stub)) {
            self.out.allow_preemption(false);
            stubs.iter().filter(is_barrier).for_each(|stub| self.stub(stub));
        }
        stubs.clear();
        self.scratch.stubs = stubs;
    }

    fn stub(&mut self, stub: &Stub<Task>) {
        self.out.start_stub(stub);
        match stub.task {
            Task::Bounds { kind, signed, x, y } => self.panic_bounds(kind, signed, x, y),
            Task::Trap(panic) => self.op(Asm::CALL, &[panic.into()]),
            Task::Negate { op, back } => {
                self.op(op, &[Reg::AX.operand()]);
                self.op(Asm::XORL, &[Reg::DX.operand(), Reg::DX.operand()]);
                self.op(Asm::JMP, &[back.into()]);
            }
            Task::Barrier { inst, preserved, back } => {
                match self.code.insts[inst].kind {
                    Kind::BulkBarrier(descriptor) => self.bulk_barrier(inst, descriptor, preserved),
                    _ => self.record_pointers(inst, preserved & FLOAT),
                }
                self.op(Asm::JMP, &[back.into()]);
            }
        }
    }

    fn call_runtime(&mut self, name: &str) {
        self.op(Asm::CALL, &[self.symbols.func(name).into()]);
    }

    /// Nothing is live any more, so an operand that the table cannot describe may be put in any
    /// other register.
    fn panic_bounds(&mut self, kind: Bounds, signed: bool, x: Operand, y: Operand) {
        let mut describable = |operand, other: Operand| match operand {
            Operand::Reg(_) | Operand::Imm(0..=MAX_BOUNDS_CONSTANT) => operand,
            _ => {
                let spare = if other == Reg::AX.operand() { Reg::CX } else { Reg::AX }.operand();
                self.op(
                    if matches!(operand, Operand::Imm(0..)) { Asm::MOVL } else { Asm::MOVQ },
                    &[operand, spare],
                );
                spare
            }
        };
        let y = describable(y, x);
        let x = describable(x, y);
        let [x, y] = [x, y].map(|operand| match operand {
            Operand::Imm(constant) => Bound::Constant(constant),
            _ => Bound::Register(register(operand).number()),
        });
        self.out.describe_bounds(kind, signed, x, y);
        self.call_runtime("runtime.panicBounds");
    }

    /// Saves registers below the frame, and leaves `room` bytes for a callee's arguments.
    fn save(&mut self, regs: RegSet, room: i32) {
        (regs & INTEGER).iter().for_each(|reg| self.push(reg));
        self.adjust_sp(room + 16 * (regs & FLOAT).len() as i32);
        for (offset, reg) in (room..).step_by(16).zip((regs & FLOAT).iter()) {
            self.op(Asm::MOVUPS, &[reg.operand(), Mem::at(x86::Reg::SP, offset).into()]);
        }
    }

    fn restore(&mut self, regs: RegSet, room: i32) {
        for (offset, reg) in (room..).step_by(16).zip((regs & FLOAT).iter()) {
            self.op(Asm::MOVUPS, &[Mem::at(x86::Reg::SP, offset).into(), reg.operand()]);
        }
        self.adjust_sp(-room - 16 * (regs & FLOAT).len() as i32);
        let mut integers = regs & INTEGER;
        while let Some(reg) = integers.iter().last() {
            self.pop(reg);
            integers -= reg;
        }
    }

    fn adjust_sp(&mut self, bytes: i32) {
        if bytes != 0 {
            self.op(Asm::ADJSP, &[bytes.into()]);
            self.pushed += bytes;
        }
    }

    /// `gcWriteBarrierN` points R11 at room for N pointers, and keeps the other general registers.
    fn record_pointers(&mut self, inst: usize, floats: RegSet) {
        let args = self.resolve(inst);
        let [pointers @ .., scratch, buffer] = &args[..] else {
            unreachable!("a barrier has two scratch registers")
        };
        if pointers.is_empty() {
            return;
        }

        if let Kind::Barrier { new } = self.code.insts[inst].kind
            && self.code.insts[inst].props.contains(Props::CHECKS_NIL)
        {
            self.op(Asm::TESTB, &[Reg::AX.operand(), pointers[usize::from(new)]]);
        }

        self.save(floats, 0);
        self.call_runtime(WRITE_BARRIERS[pointers.len() - 1]);
        self.restore(floats, 0);
        for (offset, mut pointer) in (0..).step_by(8).zip(pointers.iter().copied()) {
            if let Operand::Mem(_) = pointer {
                self.op(Asm::MOVQ, &[pointer, *scratch]);
                pointer = *scratch;
            }
            self.op(Asm::MOVQ, &[pointer, Mem::at(register(*buffer), offset).into()]);
        }
    }

    fn bulk_barrier(&mut self, inst: usize, descriptor: Sym, preserved: RegSet) {
        const ARGUMENT_HOMES: i32 = 24;
        self.save(preserved, ARGUMENT_HOMES);
        let args = self.resolve(inst);
        if let [to, from] = args[..] {
            let in_use = [memory(from).base, memory(from).index];
            let spare = [Reg::BX, Reg::AX, Reg::DX]
                .into_iter()
                .find(|reg| !in_use.contains(&reg.machine()));
            let spare = spare.expect("an address has two registers at most");
            self.op(Asm::LEAQ, &[to, spare.operand()]);
            self.op(Asm::LEAQ, &[from, Reg::CX.operand()]);
            self.copy(Type::Ptr, spare, Reg::BX);
        } else {
            self.op(Asm::LEAQ, &[args[0], Reg::BX.operand()]);
        }

        self.load_symbol_address(descriptor, 0, Reg::AX);
        self.call_runtime(if args.len() == 2 { "runtime.wbMove" } else { "runtime.wbZero" });
        self.restore(preserved, ARGUMENT_HOMES);
    }
}
