//! What the assembler and the runtime must know about a function as a whole.

use tuco_asm_core::{Instruction, TextFlags};
use tuco_obj::Sym;
use tuco_platform::frame::*;
use tuco_ssa::FuncFlags;

use super::Output;
use crate::mir::{Inst, Kind};
use crate::{Compiled, Machine, maps};

impl<M: Machine> Output<'_, M> {
    /// Without optimization, the entry stores the parameters where tracebacks look for them.
    pub fn homes_params(&self) -> bool {
        !self.options.optimize && self.may_preempt
    }

    pub fn describe_function(&mut self) {
        let Compiled { func, frame, maps, live, .. } = self.compiled;
        let symbols = self.options.symbols;

        self.function.frame_size = frame.size;
        self.function.args_size = func.args_size as i32;
        self.function.flags |= self.implied_flags();
        self.emitted.may_grow_stack = !self.function.flags.contains(TextFlags::NOSPLIT);

        self.funcdata(FUNCDATA_ARGS_POINTER_MAPS, Some(maps.args.symbol(symbols)));
        self.funcdata(FUNCDATA_LOCALS_POINTER_MAPS, Some(maps.locals.symbol(symbols)));
        self.funcdata(FUNCDATA_STACK_OBJECTS, maps::stack_objects(func, live, frame, symbols));
        self.funcdata(FUNCDATA_OPEN_CODED_DEFER_INFO, maps::open_defer_info(func, frame, symbols));

        // Its arguments are always in their homes, and no signal stops it.
        if M::IS_STACK_MACHINE {
            return;
        }

        let liveness = maps::argument_liveness(self.compiled, self.homes_params(), symbols);
        self.funcdata(FUNCDATA_ARG_LIVE_INFO, liveness);
        if liveness.is_some() {
            self.pcdata(PCDATA_ARG_LIVE_INDEX, 1);
        }

        if !self.may_preempt {
            self.pcdata(PCDATA_UNSAFE_POINT, UNSAFE_POINT_UNSAFE);
        }
    }

    fn implied_flags(&self) -> TextFlags {
        let Compiled { func, code, frame, live, wrapping, .. } = self.compiled;
        let mut flags = TextFlags::empty();
        flags.set(TextFlags::NOSPLIT, func.flags.contains(FuncFlags::NOSPLIT));
        flags.set(TextFlags::SYSTEMSTACK, func.flags.contains(FuncFlags::SYSTEMSTACK));
        flags.set(TextFlags::NEEDCTXT, func.flags.contains(FuncFlags::NEEDS_CONTEXT));
        flags.set(TextFlags::LATEFRAME, wrapping.is_late());

        // Panics never return and write barriers never move the stack, so calling them takes no
        // frame.
        if frame.size == 0 && live.calls.is_empty() {
            flags |= TextFlags::NOFRAME;

            // Nor does a barrier take a stack check, outside the runtime's long chains of calls
            // without one.
            let may_grow =
                |inst: &Inst<M>| matches!(inst.kind, Kind::BulkBarrier(_) | Kind::Trap(..));
            if self.may_preempt && !code.insts.iter().any(may_grow) {
                flags |= TextFlags::NOSPLIT;
            }
        }
        flags
    }

    fn funcdata(&mut self, index: usize, sym: Option<Sym>) {
        if let Some(sym) = sym {
            self.function.body.push(Instruction::funcdata(index, sym, self.loc));
        }
    }
}
