//! The code that surrounds a function's body: the stack check, the prologue, epilogues and the call to `morestack`.

use tuco_obj::{Abi, Symbols};
use tuco_platform::frame::{
    PCDATA_STACK_MAP_INDEX, PCDATA_UNSAFE_POINT, STACK_BIG, STACK_SMALL, UNSAFE_POINT_SAFE, UNSAFE_POINT_UNSAFE,
};

use crate::Mnemonic::*;
use crate::assemble::Assembler;
use crate::{FrameChange, Function, Inst, Label, Loc, Mem, Operand, Reg, TextFlags, growth};

/// These use so little stack that a small function which calls nothing else needs no check.
const LIGHT_CALLEES: [&str; 5] =
    ["runtime.panicBounds", "runtime.panicdivide", "runtime.panicshift", "runtime.panicwrap", "runtime.panicExtend"];

/// Offsets in the runtime's `g`.
const STACK_GUARD: i32 = 16;
const SYSTEM_STACK_GUARD: i32 = 24;

/// How many labels the stack check adds after the function's own.
pub(crate) const EXTRA_LABELS: u32 = 2;

#[derive(Clone, Copy, Default)]
pub(crate) struct Frame {
    pub locals: i32,
    /// 8 if the frame pointer is saved, else 0.
    pub saved: i32,
    pub has_check: bool,
}

impl Frame {
    pub fn plan(function: &Function, symbols: &Symbols) -> Frame {
        let mut calls = function.body.iter().filter(|inst| inst.op == CALL).peekable();
        let has_call = calls.peek().is_some();
        let locals = function.frame_size.max(0);
        let saved = if !function.flags.contains(TextFlags::NOFRAME) && (locals > 0 || has_call) { 8 } else { 0 };
        let is_light = |call: &Inst| call.mem.sym.is_some_and(|callee| LIGHT_CALLEES.contains(&symbols.name(callee)));
        let fits_below_guard = locals + saved + if has_call { 8 } else { 0 } < STACK_SMALL && calls.all(is_light);
        Frame { locals, saved, has_check: !function.flags.contains(TextFlags::NOSPLIT) && !fits_below_guard }
    }

    pub fn size(self) -> i32 {
        self.locals + self.saved
    }
}

impl Assembler<'_> {
    fn entry_label(&self) -> Label {
        Label(self.function.label_count)
    }

    fn grow_label(&self) -> Label {
        Label(self.function.label_count + 1)
    }

    pub fn prologue(&mut self) {
        let loc = self.function.loc;
        if self.frame.has_check {
            self.stack_check(loc);
        }
        if !self.function.flags.contains(TextFlags::LATEFRAME) {
            self.enter_frame(loc);
        }
    }

    pub fn change_frame(&mut self, inst: &Inst) {
        use FrameChange::*;
        let Some(&change) = [IsDown, IsUp, Enter, Leave].get(inst.imm as usize) else {
            return self.fail(inst.loc, format!("no such change of frame: {}", inst.imm));
        };
        match change {
            Enter => self.enter_frame(inst.loc),
            Leave => self.leave_frame(inst.loc),
            IsDown | IsUp => {
                // A return address must lie where the frame is described as it was at the call.
                let last = self.scratch.insts.iter().rfind(|placed| !placed.inst.is_marker());
                if let Some(loc) = last.filter(|last| last.inst.op == CALL).map(|call| call.inst.loc) {
                    self.add_nop(loc);
                }
                self.depth = if change == IsUp { self.frame.size() } else { 0 };
            }
        }
    }

    fn leave_frame(&mut self, loc: Loc) {
        self.adjust_sp(-self.frame.locals, loc);
        if self.frame.saved > 0 {
            self.add(POPQ, &[Reg::BP.into()], loc);
        }
    }

    fn enter_frame(&mut self, loc: Loc) {
        if self.frame.saved > 0 {
            self.add(PUSHQ, &[Reg::BP.into()], loc);
            self.add(MOVQ, &[Reg::SP.into(), Reg::BP.into()], loc);
        }
        self.adjust_sp(self.frame.locals, loc);
    }

    fn stack_check(&mut self, loc: Loc) {
        const SCRATCH: Operand = Operand::Reg(Reg::R12);
        let is_system = self.function.flags.contains(TextFlags::SYSTEMSTACK);
        let guard = Mem::at(Reg::R14, if is_system { SYSTEM_STACK_GUARD } else { STACK_GUARD }).into();
        let grow = self.grow_label().into();
        let excess = self.frame.size() - STACK_SMALL;
        // Once the guard has been read, preemption would clear the request that it carries and leave the function to
        // double its stack for nothing.
        let forbid_preemption = Inst::pcdata(PCDATA_UNSAFE_POINT, UNSAFE_POINT_UNSAFE, loc);

        self.emit(&Inst::label(self.entry_label(), loc));
        if self.symbols.abi(self.function.sym) == Abi::Abi0 {
            self.add(MOVQ, &[Mem::at(Reg::TLS, 0).into(), Reg::R14.into()], loc);
        }
        if excess <= 0 {
            self.add(CMPQ, &[Reg::SP.into(), guard], loc);
            self.emit(&forbid_preemption);
        } else if self.frame.size() <= STACK_BIG {
            self.add(LEAQ, &[Mem::at(Reg::SP, -excess).into(), SCRATCH], loc);
            self.add(CMPQ, &[SCRATCH, guard], loc);
            self.emit(&forbid_preemption);
        } else {
            // The subtraction may wrap around.
            self.add(MOVQ, &[Reg::SP.into(), SCRATCH], loc);
            self.emit(&forbid_preemption);
            self.add(SUBQ, &[excess.into(), SCRATCH], loc);
            self.add(JCS, &[grow], loc);
            self.add(CMPQ, &[SCRATCH, guard], loc);
        }
        self.add(JLS, &[grow], loc);
        self.emit(&Inst::pcdata(PCDATA_UNSAFE_POINT, UNSAFE_POINT_SAFE, loc));
    }

    /// Moves SP down by `amount`, in a way that tracebacks can follow.
    pub fn adjust_sp(&mut self, amount: i32, loc: Loc) {
        // -128 fits in a byte and 128 does not.
        let adds = amount == 128 || amount < 0 && amount != -128;
        let (op, operand) = if adds { (ADDQ, -i64::from(amount)) } else { (SUBQ, amount.into()) };
        if amount != 0 {
            self.encode(&Inst::new(op, &[operand.into(), Reg::SP.into()], loc));
            self.depth = self.depth.wrapping_add(amount);
        }
    }

    pub fn epilogue(&mut self, ret: &Inst) {
        let depth = self.depth;
        if depth == self.frame.size() {
            self.leave_frame(ret.loc);
        } else if depth != 0 || !self.function.flags.contains(TextFlags::LATEFRAME) {
            return self.fail(ret.loc, format!("{}: unbalanced PUSH/POP", self.symbols.name(self.function.sym)));
        }
        let mut last = *ret;
        if let Some(Operand::Callee(..)) = ret.operand(0) {
            last.op = JMP;
        }
        self.encode(&last);
        // What follows is reached by a jump, with the frame still up.
        self.depth = depth;
    }

    /// The cold half of the stack check, which runs before there is a frame and then starts the function again.
    pub fn grow_stack(&mut self) {
        let Function { loc, flags, ref spills, .. } = *self.function;
        let morestack = if flags.contains(TextFlags::SYSTEMSTACK) {
            "runtime.morestackc"
        } else if flags.contains(TextFlags::NEEDCTXT) {
            "runtime.morestack"
        } else {
            "runtime.morestack_noctxt"
        };
        let is_late = flags.contains(TextFlags::LATEFRAME);
        self.depth = if is_late { 0 } else { self.depth.wrapping_sub(self.frame.size()) };
        let shared = growth::entry_points(self.function, self.symbols);
        let spills = if shared.is_some() { &[][..] } else { spills };
        let home = |offset| Mem::at(Reg::SP, 8 + offset).into();
        self.emit(&Inst::label(self.grow_label(), loc));
        self.emit(&Inst::pcdata(PCDATA_STACK_MAP_INDEX, -1, loc));
        self.emit(&Inst::pcdata(PCDATA_UNSAFE_POINT, UNSAFE_POINT_UNSAFE, loc));
        for spill in spills {
            self.add(spill.op, &[spill.reg.into(), home(spill.offset)], loc);
        }
        match shared {
            Some(routines) => routines.into_iter().for_each(|routine| self.add(CALL, &[routine], loc)),
            None => self.add(CALL, &[self.symbols.named(morestack, Abi::Abi0).into()], loc),
        }
        self.emit(&Inst::pcdata(PCDATA_UNSAFE_POINT, UNSAFE_POINT_SAFE, loc));
        for spill in spills {
            self.add(spill.op, &[home(spill.offset), spill.reg.into()], loc);
        }
        self.add(JMP, &[self.entry_label().into()], loc);
    }

    /// Rewrites `FP` and the virtual `SP` in terms of the hardware's.
    #[inline]
    pub fn resolve(&self, mem: Mem) -> Option<Mem> {
        let above_sp = match mem.base {
            Reg::ARGS => self.depth.checked_add(8)?,
            Reg::LOCALS => self.depth.checked_sub(self.frame.saved)?,
            _ => return Some(mem),
        };
        Some(Mem { base: Reg::SP, offset: mem.offset.checked_add(above_sp)?, sym: None, ..mem })
    }
}
