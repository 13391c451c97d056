//! Rare paths, which are gathered after the body: panics, write barriers and atomic loops.

use tuco_asm_arm64::Mnemonic::*;
use tuco_asm_arm64::{
    Condition, Inst, Instruction, LINK_SIZE, Label, Mem, Operand, Reg, Suffix, frame_size,
};
use tuco_asm_core::FrameChange;
use tuco_backend::RegSet;
use tuco_backend::emit::Expander;
use tuco_backend::emit::stubs::{Bound, MAX_BOUNDS_CONSTANT, Stub, WRITE_BARRIERS};
use tuco_backend::mir::Props;
use tuco_obj::Sym;
use tuco_ssa::{Bounds, Type};

use super::inst::memory;
use super::{Emitter, R16, R17};
use crate::Kind;
use crate::opcode::{Test, Update};
use crate::reg::{BUFFER, FLOAT, INTEGER, access, machine};

/// The most that one store can move SP by.
const MAX_PUSHED: i32 = 240;
/// `runtime.panicBounds` can read no later register.
const DESCRIBABLE_REGISTERS: u8 = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Bounds { kind: Bounds, signed: bool, x: Operand, y: Operand },
    Trap(Sym),
    Exclusive { inst: usize, update: Update, ty: Type, back: Label },
    Barrier { inst: usize, preserved: RegSet, back: Label },
}

impl Emitter<'_> {
    pub fn branch_to_stub(&mut self, test: Test, task: Task) {
        let label = self.out.stub_for(&mut self.scratch.stubs, task);
        self.jump_if(test, label);
    }

    pub fn bounds_check(&mut self, kind: Bounds, signed: bool, x: Operand, y: Operand) {
        let task = Task::Bounds { kind, signed, x, y };
        let is_index = kind == Bounds::Index;
        let (operands, fails) = match x {
            Operand::Imm(0) if is_index => {
                self.tested = y;
                return self.branch_to_stub(Test::Zero { is_wide: true, is_zero: true }, task);
            }
            Operand::Imm(_) => ([x, y], if is_index { Condition::LS } else { Condition::LO }),
            _ => ([y, x], if is_index { Condition::HS } else { Condition::HI }),
        };
        self.op(CMP, &operands);
        self.branch_to_stub(Test::Flags(fails), task);
    }

    pub fn barrier(&mut self, inst: usize) {
        let back = self.out.new_label();
        let enabled = self.symbols.data("runtime.writeBarrier");
        self.tested = R17.into();
        self.op(MOVWU, &[Mem::symbol(enabled, 0).into(), self.tested]);

        // A loop may start with that load, and emulators deliver signals only where jumps arrive.
        self.out.allow_preemption(false);
        let task = Task::Barrier { inst, preserved: self.out.preserved, back };
        self.branch_to_stub(Test::Zero { is_wide: false, is_zero: false }, task);
        self.out.bind(back);
    }

    pub fn flush_stubs(&mut self) {
        let mut stubs = std::mem::take(&mut self.scratch.stubs);
        if !stubs.is_empty() {
            self.out.use_stack_map(self.compiled.maps.at_panic());
        }

        stubs.sort_by_key(|stub| matches!(stub.task, Task::Barrier { .. }));
        stubs.drain(..).for_each(|stub| self.stub(&stub));
        self.scratch.stubs = stubs;

        // A return address must lie in its own function.
        if self
            .out
            .function
            .body
            .iter()
            .rfind(|last| last.directive().is_none())
            .is_some_and(Inst::is_call)
        {
            self.op(UNDEF, &[]);
        }
    }

    fn stub(&mut self, stub: &Stub<Task>) {
        self.out.start_stub(stub);
        match stub.task {
            Task::Bounds { kind, signed, x, y } => self.panic_bounds(kind, signed, x, y),
            Task::Trap(panic) => self.panic(panic),
            Task::Exclusive { inst, update, ty, back } => self.exclusive(inst, update, ty, back),
            Task::Barrier { inst, preserved, back } => {
                self.out.allow_preemption(false);
                match self.code.insts[inst].kind {
                    Kind::BulkBarrier(descriptor) => self.bulk_barrier(inst, descriptor, preserved),
                    _ => self.record_pointers(inst, preserved & FLOAT),
                }
                self.op(JMP, &[back.into()]);
            }
        }
    }

    /// Moves SP down, and leaves the link register where tracebacks look for a return address.
    fn push(&mut self, bytes: i32) {
        for done in (0..bytes).step_by(MAX_PUSHED as usize) {
            let bottom = Mem::at(Reg::RSP, -(bytes - done).min(MAX_PUSHED));
            self.moving(MOVD, Suffix::Before, &[Reg::LINK.into(), bottom.into()]);
        }
    }

    fn panic(&mut self, callee: Sym) {
        if self.is_framed() {
            return self.op(CALL, &[callee.into()]);
        }

        self.push(frame_size(0));
        self.op(CALL, &[callee.into()]);
        self.op(UNDEF, &[]);
        self.out.function.body.push(Inst::frame(FrameChange::IsDown, self.out.loc));
    }

    /// Nothing is live any more, so an operand that the table cannot describe may be put in any
    /// other register.
    fn panic_bounds(&mut self, kind: Bounds, signed: bool, x: Operand, y: Operand) {
        let mut free = (0..).filter(|&number| ![x, y].contains(&Reg::general(number).into()));
        let [x, y] = [x, y].map(|operand| match operand {
            Operand::Reg(reg) if reg.number() < DESCRIBABLE_REGISTERS => {
                Bound::Register(reg.number())
            }
            Operand::Imm(constant @ 0..=MAX_BOUNDS_CONSTANT) => Bound::Constant(constant),
            _ => {
                let spare = free.next().expect("two operands leave registers free");
                self.op(MOVD, &[operand, Reg::general(spare).into()]);
                Bound::Register(spare)
            }
        });
        self.out.describe_bounds(kind, signed, x, y);
        self.panic(self.symbols.func("runtime.panicBounds"));
    }

    /// Runs `call` with registers saved below the frame, and `room` bytes for a callee's arguments.
    fn saving(&mut self, regs: RegSet, room: i32, call: impl FnOnce(&mut Self)) {
        if regs.is_empty() && room == 0 && self.is_framed() {
            return call(self);
        }

        let has_vectors = !(regs & FLOAT).is_empty() && self.has_vectors();
        let size_of = |reg| if has_vectors && FLOAT.contains(reg) { 16 } else { 8 };
        let move_all = |this: &mut Self, is_load: bool| {
            let mut offset = LINK_SIZE + room;
            for reg in regs.iter() {
                let mut operands = [machine(reg).into(), Mem::at(Reg::RSP, offset).into()];
                operands.rotate_left(is_load.into());
                this.op(access(!INTEGER.contains(reg), size_of(reg) as u32), &operands);
                offset += size_of(reg);
            }
        };

        self.pushed = frame_size(room + regs.iter().map(size_of).sum::<i32>());
        self.load_return_address(Reg::LINK);
        self.push(self.pushed);
        move_all(self, false);
        call(self);

        move_all(self, true);
        self.op(MOVD, &[Mem::at(Reg::RSP, 0).into(), Reg::LINK.into()]);
        self.op(ADD, &[self.pushed.into(), Reg::RSP.into()]);
        self.pushed = 0;
    }

    fn has_vectors(&self) -> bool {
        self.code.vregs.values().iter().any(|vreg| vreg.ty.is_vector())
    }

    fn call_runtime(&mut self, name: &str) {
        self.op(CALL, &[self.symbols.func(name).into()]);
    }

    /// `gcWriteBarrierN` points R25 at room for N pointers, and keeps the other general registers.
    fn record_pointers(&mut self, inst: usize, floats: RegSet) {
        let mut pointers = self.resolve(inst);
        pointers.pop();
        if pointers.is_empty() {
            return;
        }

        if let Kind::Barrier { new } = self.code.insts[inst].kind
            && self.code.insts[inst].props.contains(Props::CHECKS_NIL)
        {
            self.op(MOVBU, &[pointers[usize::from(new)], Reg::ZR.into()]);
        }

        self.saving(floats, 0, |this| this.call_runtime(WRITE_BARRIERS[pointers.len() - 1]));
        for (offset, mut pointer) in (0..).step_by(8).zip(pointers) {
            if let Operand::Mem(_) = pointer {
                self.op(MOVD, &[pointer, R17.into()]);
                pointer = R17.into();
            }
            self.op(MOVD, &[pointer, Mem::at(machine(BUFFER), offset).into()]);
        }
    }

    fn bulk_barrier(&mut self, inst: usize, descriptor: Sym, preserved: RegSet) {
        const ARGUMENT_HOMES: i32 = 24;
        self.saving(preserved, ARGUMENT_HOMES, |this| {
            let args = this.resolve(inst);
            this.load_address(memory(args[0]), R16);
            if let Some(&from) = args.get(1) {
                this.load_address(memory(from), Reg::general(2));
            }

            this.copy(Type::Ptr, R16, Reg::general(1));
            this.load_address(Mem::symbol(descriptor, 0), Reg::general(0));
            this.call_runtime(if args.len() == 2 { "runtime.wbMove" } else { "runtime.wbZero" });
        });
    }
}
