//! Entering and leaving a procedure: parameters, captures and results.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use tuco_ir::{ExprId, FuncKey, LocalFlags, LocalId, Pragmas, ProcId};
use tuco_obj::{Abi, ContentKind, Reloc};
use tuco_ssa::{Block, FuncFlags, Op, RegisterParam, Slot, SlotHome, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::abi::{self, CallLayout};
use crate::audit::Audit;
use crate::call::{Operands, RegisterCount};
use crate::collecting::Collectors;
use crate::debug::Windows;
use crate::defer::Defers;
use crate::edges::Edges;
use crate::emit::Scalars;
use crate::local::Storage;
use crate::memory::{Address, Operand};

/// What lowering knows about the procedure as a whole.
#[derive(Default)]
pub(crate) struct Frame {
    pub layout: CallLayout,
    pub windows: Windows,
    pub audit: Audit,
    /// The slot of each result that goes back on the stack.
    result_homes: SmallVec<[Option<Slot>; 3]>,
    /// In a procedure that defers, the pinned slot of each result; that of a `HEAP` result holds a
    /// pointer to it.
    pinned_results: SmallVec<[Slot; 3]>,
    pub context: Option<Value>,
    pub defers: Defers,
    pub collectors: Collectors,
    /// Above 0 where a statement may run twice: in a loop, or after a label that is jumped back to.
    pub loop_depth: u32,
    pub marked: FxHashSet<Reloc>,
    /// The pointers that were turned into `uintptr`s since the arguments of a call began.
    pub hidden_pointers: Scalars,
    /// The results of `reflect` methods that return pointers as `uintptr`s. Kept only when pointers
    /// are checked.
    pub reflected_addresses: Vec<LocalId>,
    /// How many type-assertion caches it has.
    pub caches: u32,
    pub edges: Option<Edges>,
}

impl<'a> Lower<'a> {
    /// The receiver, if this is the code of a method value, and the parameters that callers pass.
    pub(crate) fn parameters(&self) -> (Option<LocalId>, &'a [LocalId]) {
        let params = &self.body[self.proc].params;
        let is_bound = |func| matches!(self.cx.program.funcs.key(func), FuncKey::Bound(_));
        if self.proc == ProcId::ROOT && self.func.is_some_and(is_bound) {
            return (Some(params[0]), &params[1..]);
        }
        (None, params)
    }

    pub(crate) fn procedure(&mut self) {
        let body = self.body;
        let proc = &body[self.proc];
        let is_nosplit = proc.pragmas.contains(Pragmas::NOSPLIT);
        let flags = &mut self.b.func.flags;
        flags.set(FuncFlags::NOSPLIT, is_nosplit);
        flags.set(FuncFlags::SYSTEMSTACK, proc.pragmas.contains(Pragmas::SYSTEMSTACK));
        flags.set(FuncFlags::NO_PREEMPT, is_nosplit || self.cx.options.runtime_package);
        self.notes.is_raced = self.is_raced();
        let survey = self.survey();
        let (receiver, passed) = self.parameters();
        if receiver.is_some() || !proc.captures.is_empty() || survey.reads_closure_pointer {
            self.b.func.flags |= FuncFlags::NEEDS_CONTEXT;
            self.frame.context = Some(self.push(Op::Context, Type::Ptr, &[]));
        }
        let types = |locals: &[LocalId]| {
            locals.iter().map(|&local| body[local].ty).collect::<SmallVec<[_; 8]>>()
        };
        let mut params = self.enter(Abi::Internal, &types(passed), &types(&proc.results));
        params.insert_many(0, receiver.map(|local| self.bound_receiver(body[local].ty)));
        let after_params = self.b.func[Block::ENTRY].insts.len();
        self.prepare_defers(&survey);
        if survey.appends_to_heap && !survey.is_after_loop_label && self.cx.options.optimize {
            self.frame.collectors = self.find_collectors();
        }
        self.pin_results();
        self.bind_captures();
        if let Some(context) = self.frame.context {
            self.show_closure(self.proc, TypeId::UNSAFE_POINTER, context);
        }
        if proc.pragmas.contains(Pragmas::CGO_UNSAFE_ARGS) {
            self.define_argument_block(params);
        } else {
            for (&local, param) in proc.params.iter().zip(params) {
                self.define(local, param);
            }
            self.define_results();
        }
        self.locals.end_prologue();
        self.mark_line(true);
        if let Some(hook) = self.cx.options.entry_hook.filter(|_| !is_nosplit) {
            self.call_symbol(hook, &[], &[]);
        }
        self.start_edges();
        self.statements(proc.body);
        self.finish_edges();
        self.b.pos = proc.end;
        self.return_statement(&[]);
        self.finish_defers();
        self.clear_windows(after_params);
    }

    /// Lays out the argument area, and gives the parameters.
    pub(crate) fn enter(&mut self, abi: Abi, params: &[TypeId], results: &[TypeId]) -> Operands {
        let types = self.cx.program.types;
        let layout = CallLayout::new(
            self.cx,
            self.reprs,
            abi,
            params.iter().copied(),
            results.iter().copied(),
        );
        self.b.func.args_size = layout.size;
        if !params.is_empty() {
            let info = abi::arg_info(types, self.reprs, &layout);
            self.notes.arg_info = Some(self.cx.symbols.content(ContentKind::FuncdataBytes, &info));
        }
        let mut registers = RegisterCount::default();
        let mut operands = Operands::new();
        for param in &layout.params {
            let repr = self.repr(param.ty);
            operands.push(if param.in_registers {
                let values = self.reprs.parts(&repr).iter().map(|part| {
                    self.b
                        .func
                        .params
                        .push(RegisterParam { ty: part.ty, home: param.offset + part.offset });
                    self.b.push(Op::Param(registers.next(part.ty)), part.ty, &[])
                });
                Operand::Scalars(values.collect())
            } else if repr.size == 0 {
                Operand::Zero
            } else {
                Operand::Temporary(self.typed_slot(param.ty, SlotHome::Param(param.offset)))
            });
        }
        for result in &layout.results {
            let has_home = !result.in_registers && self.repr(result.ty).size > 0;
            let home =
                has_home.then(|| self.typed_slot(result.ty, SlotHome::Result(result.offset)));
            self.frame.result_homes.push(home);
        }
        if self.passes_on_stack() {
            self.b.func.homes.results.extend(abi::homes(types, self.reprs, &layout.results));
        }
        self.frame.layout = layout;
        operands
    }

    /// After a recovery the results are all that is left of the procedure's state, so they stay in
    /// the frame.
    fn pin_results(&mut self) {
        if !self.frame.defers.any() {
            return;
        }
        for &local in &self.body[self.proc].results {
            let data = self.body[local];
            let ty = if data.flags.contains(LocalFlags::HEAP) {
                TypeId::UNSAFE_POINTER
            } else {
                data.ty
            };
            let slot = self.pinned_slot(ty);
            self.frame.pinned_results.push(slot);
        }
    }

    fn define_results(&mut self) {
        for (index, &local) in self.body[self.proc].results.iter().enumerate() {
            let data = self.body[local];
            match self.frame.pinned_results.get(index).copied() {
                Some(slot) if data.flags.contains(LocalFlags::HEAP) => {
                    let (variable, holder) =
                        (self.allocate(data.ty, false), self.slot_address(slot));
                    self.store(Type::Ptr, holder, variable.base);
                    self.bind_local(local, Storage::Behind(variable));
                }
                Some(slot) => self.bind_local(local, Storage::Slot(slot)),
                // Nothing but `return` gives it a value.
                None if data.flags.is_empty() && !self.is_shown(local) => {}
                None => self.define(local, Operand::Zero),
            }
        }
    }

    pub(crate) fn return_statement(&mut self, values: &[ExprId]) {
        if !self.b.is_reachable() {
            return;
        }
        let results = &self.body[self.proc].results;
        let mut operands: Operands = values.iter().map(|&value| self.value(value)).collect();
        // Deferred calls, closures that outlive the procedure, and debuggers can see result
        // variables.
        let (body, all_seen) = (self.body, self.frame.defers.any() || self.shows_variables());
        let is_seen = |local: LocalId| all_seen || body[local].flags.contains(LocalFlags::HEAP);
        if values.len() > 1 && results.iter().any(|&local| is_seen(local)) {
            operands = results
                .iter()
                .zip(operands)
                .map(|(&local, value)| self.snapshot(body[local].ty, value))
                .collect();
        }
        for ((&local, value), &expr) in results.iter().zip(&operands).zip(values) {
            // To the race detector, as with gc, a result that returns itself is not written.
            let is_unchanged = self.notes.is_raced && self.is_local(expr, local);
            if is_seen(local) && !is_unchanged {
                let place = self.locate_local(local);
                self.write_place(body[local].ty, place, value.clone());
            }
        }
        if self.frame.defers.any() {
            self.run_defers();
            return self.leave_with_pinned_results();
        }
        if operands.is_empty() {
            operands = results.iter().map(|&local| self.locate_local(local)).collect();
        }
        self.leave(operands);
    }

    pub(crate) fn leave_with_pinned_results(&mut self) {
        let results = self.body[self.proc].results.iter().enumerate().map(|(index, &local)| {
            let address = self.slot_address(self.frame.pinned_results[index]);
            match self.body[local].flags.contains(LocalFlags::HEAP) {
                true => {
                    let variable = Address::at(self.load(Type::Ptr, address));
                    Operand::Memory(self.shared(variable))
                }
                false => Operand::Memory(address),
            }
        });
        let results = results.collect();
        self.leave(results);
    }

    pub(crate) fn leave(&mut self, results: Operands) {
        let mut registers: SmallVec<[Value; 9]> = SmallVec::new();
        for (index, result) in results.into_iter().enumerate() {
            let passed = self.frame.layout.results[index];
            match self.frame.result_homes[index] {
                Some(slot) => {
                    let home = self.init_slot(slot);
                    self.write(passed.ty, home, result);
                }
                None => registers.extend(self.parts(passed.ty, result)),
            }
        }
        self.b.terminate(Op::Return, &registers, &[]);
    }
}
