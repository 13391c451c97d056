//! Entering and leaving the function, its calls, and the panics that its checks share.

use tuco_asm_core::{Directive, Instruction, TextFlags};
use tuco_asm_wasm::Mnemonic::*;
use tuco_asm_wasm::{Inst, Operand, RETURN_PC, SP, Writer, site_pc};
use tuco_backend::Compiled;
use tuco_backend::frame::Position;
use tuco_backend::maps::needs_zeroing;
use tuco_backend::mir::{Arg, Base};
use tuco_obj::Sym;
use tuco_platform::frame::STACK_SMALL;
use tuco_platform::wasm::{self, BOUNDS_TYPE, GO_PARAMS, GO_RESULTS, GO_TYPE, ValueType};
use tuco_ssa::{Bounds, CallTarget, FuncFlags};

use super::plan::is_resumed;
use super::{CALLEE, Emitter};
use crate::routines::{self, Routine};
use crate::{Kind, PC_SIZE, Wasm};

/// How far back to look for a site that a check can share.
const SHARING_REACH: usize = 8;
/// A slot of more words is cleared by a routine.
const MAX_WORDS_ZEROED: u32 = 6;

pub fn is_needed(Compiled { code, frame, live, .. }: Compiled<Wasm>) -> bool {
    let is_below_arguments =
        |arg: &Arg| matches!(arg, Arg::Mem(at) if at.base == Base::Incoming && at.offset < 0);
    let reads_return_pc =
        || code.insts.iter().any(|inst| code.args[inst.args].iter().any(is_below_arguments));
    frame.size > 0 || !live.calls.is_empty() || reads_return_pc()
}

impl Emitter<'_> {
    /// How far SP is below the arguments.
    fn extent(&self) -> i32 {
        if self.has_frame { self.compiled.frame.size + PC_SIZE } else { 0 }
    }

    pub fn offset_of(&self, position: Position) -> i64 {
        match position {
            Position::Local(offset) => i64::from(self.compiled.frame.size) + i64::from(offset),
            Position::Arg(offset) => i64::from(self.extent()) + i64::from(offset),
        }
    }

    pub fn offset_in_frame(&self, base: Base, offset: i32) -> i64 {
        let start = match base {
            Base::Slot(slot) => self.offset_of(self.compiled.frame.slot(slot)),
            Base::Incoming => self.extent().into(),
            Base::Outgoing => 0,
            _ => unreachable!("{base:?} is not in the frame"),
        };
        start + i64::from(offset)
    }

    pub fn call_routine(&mut self, routine: Routine) {
        self.call(routine.symbol(self.out.options.symbols));
    }

    pub fn function(&mut self) {
        let Compiled { func, code, .. } = self.compiled;
        self.declare(GO_PARAMS, GO_RESULTS);
        self.site(self.compiled.maps.at_entry());
        let depth = Directive::Depth(self.compiled.frame.size.into());
        self.out.function.body.push(Inst::from_directive(depth, self.out.loc));
        if let Some((exit, _)) =
            code.blocks.iter().find(|it| Some(it.1.source) == func.deferred_exit)
        {
            self.with(RECOVERY, site_pc(self.plan.site_of(exit)));
        }

        let mut checks_bounds = false;
        for inst in &code.insts {
            match inst.kind {
                Kind::Trap(_, panic) if !self.panics.contains(&panic) => self.panics.push(panic),
                Kind::Bounds { .. } => checks_bounds = true,
                _ => {}
            }
        }

        if self.plan.is_resumable() {
            self.nesting.unwind = self.open(Block, &[]);
        }
        if checks_bounds {
            self.nesting.bounds = self.open(Block, &[Operand::Int(BOUNDS_TYPE.into())]);
        }
        for nth in 0..self.panics.len() as u32 {
            self.nesting.first_panic = self.open(Block, &[Operand::Type(ValueType::I64)]) - nth;
        }
        self.body();

        while let Some(panic) = self.panics.pop() {
            self.close();
            self.call_panic(panic);
        }
        if checks_bounds {
            self.close();
            self.call_bounds_panic();
        }
        if self.plan.is_resumable() {
            self.close();
            self.with(I32Const, 0);
        }
        self.op(End);

        for nth in 0..self.last_sites.len() {
            let (loc, map) = self.last_sites[nth];
            self.out.loc = loc;
            self.site(map);
        }
    }

    /// A resumed function has 0 for SP. That fails the stack check, which so serves for both.
    pub fn prologue(&mut self, resume: impl FnOnce(&mut Self)) {
        let Compiled { func, live, .. } = self.compiled;
        let may_need_stack = !live.calls.is_empty() || self.extent() + PC_SIZE > STACK_SMALL;
        let has_check = may_need_stack && !func.flags.contains(FuncFlags::NOSPLIT);
        self.out.function.flags.set(TextFlags::NOSPLIT, !has_check);

        if has_check {
            let fits = self.open(Block, &[]);
            self.has_stack_for(self.extent());
            self.branch(BrIf, fits);
            self.get(SP);
            self.get(RETURN_PC);
            self.pc(self.out.function.sym, 0);
            let is_closure = func.flags.contains(FuncFlags::NEEDS_CONTEXT);
            self.call_routine(if is_closure { Routine::GrowClosure } else { Routine::Grow });
            if self.plan.is_resumable() {
                self.take_sp_or_unwind();
                resume(self);
            } else {
                self.op(Return);
            }
            self.close();
        } else if self.plan.is_resumable() {
            self.get(SP);
            self.op(I32Eqz);
            self.open(If, &[]);
            self.with(GlobalGet, wasm::SP);
            self.set(SP);
            resume(self);
            self.close();
        }

        if self.has_frame {
            self.enter_frame();
        }
        for slot in func.slots.ids().filter(|&slot| needs_zeroing(func, live, slot)) {
            self.zero(self.offset_in_frame(Base::Slot(slot), 0), func.slots[slot].size);
        }
    }

    fn enter_frame(&mut self) {
        let size = self.compiled.frame.size;
        self.get(SP);
        self.add_constant(-(size + PC_SIZE));
        self.with(LocalTee, SP);
        self.get(RETURN_PC);
        self.with(I64Store, size);
    }

    /// What holds pointers is made of whole words.
    fn zero(&mut self, offset: i64, size: u32) {
        if size / 8 > MAX_WORDS_ZEROED {
            self.get(SP);
            self.add_constant(offset as i32);
            self.with(I32Const, size);
            return self.call_routine(Routine::Clear);
        }
        for word in (offset..offset + i64::from(size)).step_by(8) {
            self.get(SP);
            self.with(I64Const, 0);
            self.with(I64Store, word);
        }
    }

    fn callers_sp(&mut self) {
        self.get(SP);
        self.add_constant(self.extent());
    }

    pub fn leave(&mut self) {
        self.callers_sp();
        self.op(Return);
    }

    /// Nothing is left of the frame, but the engine's own stack still has this function.
    pub fn tail_call(&mut self, callee: Option<Sym>) {
        self.callers_sp();
        if self.has_frame {
            self.get(SP);
            self.with(I64Load, self.compiled.frame.size);
        } else {
            self.get(RETURN_PC);
        }
        self.invoke(callee);
        self.op(Return);
    }

    fn invoke(&mut self, callee: Option<Sym>) {
        match callee {
            Some(callee) => self.call(callee),
            None => {
                self.get(CALLEE);
                self.with(CallIndirect, GO_TYPE);
            }
        }
    }

    pub fn site(&mut self, map: u32) -> u32 {
        self.out.use_stack_map(map);
        self.op(SITE);
        self.next_site += 1;
        self.next_site - 1
    }

    /// A site at the current position that only the runtime's tables know.
    fn last_site(&mut self, map: u32) -> u32 {
        let wanted = (self.out.loc, map);
        let mut recent = self.last_sites.iter().enumerate().rev().take(SHARING_REACH);
        let nth = recent.find(|(_, site)| **site == wanted).map(|(nth, _)| nth);
        let nth = nth.unwrap_or_else(|| {
            self.last_sites.push(wanted);
            self.last_sites.len() - 1
        });
        self.plan.site_count + nth as u32
    }

    pub fn make_call(&mut self, index: usize, target: CallTarget) {
        let Compiled { code, live, maps, .. } = self.compiled;
        let map = maps.at_call(live.calls_before(index));
        let may_return = is_resumed(code, index);
        let site = if may_return { self.site(map) } else { self.last_site(map) };

        self.get(SP);
        self.pc(self.out.function.sym, site_pc(site));
        self.invoke(if let CallTarget::Static(callee) = target { Some(callee) } else { None });
        if may_return {
            self.take_sp_or_unwind();
            self.close();
        } else {
            self.op(Return);
        }
    }

    fn take_sp_or_unwind(&mut self) {
        self.with(LocalTee, SP);
        self.op(I32Eqz);
        self.branch(BrIf, self.nesting.unwind);
    }

    /// `fails` pushes the condition.
    pub fn check(&mut self, panic: Sym, fails: impl FnOnce(&mut Self)) {
        let site = self.last_site(self.compiled.maps.at_panic());
        self.with(I64Const, site_pc(site));
        fails(self);

        let nth = self.panics.iter().position(|&known| known == panic).expect("it was listed");
        self.branch(BrIf, self.nesting.first_panic + nth as u32);
        self.op(Drop);
    }

    /// The low bits of a pc are on the stack.
    fn call_panic(&mut self, panic: Sym) {
        if !self.has_frame {
            self.enter_frame();
        }
        self.pc(self.out.function.sym, 0);
        self.op(I64Add);
        self.set(RETURN_PC);
        self.get(SP);
        self.get(RETURN_PC);
        self.call(panic);
        self.op(Return);
    }

    /// `operands` pushes both.
    pub fn check_bounds(&mut self, kind: Bounds, signed: bool, operands: impl Fn(&mut Self)) {
        operands(self);
        self.op(if kind == Bounds::Index { I64GeU } else { I64GtU });
        self.open(If, &[]);
        operands(self);
        let site = self.last_site(self.compiled.maps.at_panic());
        self.with(I32Const, routines::bounds_code(kind, signed, site));
        self.branch(Br, self.nesting.bounds);
        self.close();
    }

    fn call_bounds_panic(&mut self) {
        if !self.has_frame {
            self.enter_frame();
        }
        self.get(SP);
        self.pc(self.out.function.sym, 0);
        self.call_routine(Routine::Bounds);
        self.op(Return);
    }
}
