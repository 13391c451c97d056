//! `defer` and `go`.
//!
//! A few defer statements outside loops are open-coded: each stores its closure in the frame and
//! sets a bit, and every return calls the closures directly. Others register a record with the
//! runtime.

use tuco_ir::{Builtin, Callee, ExprId, ExprKind, Intrinsic, StmtId, StmtKind};
use tuco_platform::layout::records::{DEFER_FUNC, DEFER_SIZE};
use tuco_platform::runtime::Entry;
use tuco_ssa::{Cond, Likely, Op, OpenDefers, Type, Variable};

use crate::Lower;
use crate::abi::CallLayout;
use crate::call::{Destination, Operands};

/// One bit for each in a byte.
const MAX_OPEN_CODED: u32 = 8;
/// Every return repeats every open-coded call.
const MAX_OPEN_CODED_CALLS: u32 = 24;

/// What must be known about a procedure's statements before the first is lowered.
#[derive(Default)]
pub(crate) struct Survey {
    defers: u32,
    returns: u32,
    /// A defer statement may run more than once, or a range-over-func body defers here.
    defers_repeatedly: bool,
    /// A label that is jumped back to has been passed.
    pub is_after_loop_label: bool,
    /// The result of an `append` escapes.
    pub appends_to_heap: bool,
    pub reads_closure_pointer: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Defers {
    #[default]
    None,
    OpenCoded {
        slots: OpenDefers,
        bits: Variable,
        count: u32,
    },
    Registered,
}

impl Defers {
    pub fn any(self) -> bool {
        !matches!(self, Defers::None)
    }
}

impl Lower<'_> {
    pub(crate) fn survey(&self) -> Survey {
        let mut survey = Survey::default();
        self.survey_block(&self.body[self.body[self.proc].body], false, &mut survey);
        survey
    }

    fn survey_block(&self, block: &[StmtId], in_loop: bool, survey: &mut Survey) {
        let body = self.body;
        for &stmt in block {
            match body[stmt].kind {
                StmtKind::Defer { frame: None, .. } => {
                    survey.defers += 1;
                    survey.defers_repeatedly |= in_loop || survey.is_after_loop_label;
                }
                StmtKind::Define(_, value) | StmtKind::Assign(_, value) => {
                    let is_append =
                        matches!(body[value].kind, ExprKind::Builtin(Builtin::Append, _));
                    survey.appends_to_heap |= is_append && !body.is_on_stack(value);
                    survey.defers_repeatedly |=
                        matches!(body[value].kind, ExprKind::Builtin(Builtin::DeferFrame, _));
                }
                StmtKind::Return(_) => survey.returns += 1,
                StmtKind::Label { loops, .. } => survey.is_after_loop_label |= loops,
                StmtKind::Call { callee: Callee::Func(func), args, .. } if args.is_empty() => {
                    survey.reads_closure_pointer |=
                        self.cx.program.intrinsic(func) == Some(Intrinsic::ClosurePointer);
                }
                StmtKind::Block(inner) => self.survey_block(&body[inner], in_loop, survey),
                StmtKind::Loop(inner) | StmtKind::Range { body: inner, .. } => {
                    self.survey_block(&body[inner], true, survey)
                }
                StmtKind::If { then, otherwise, .. } => {
                    self.survey_block(&body[then], in_loop, survey);
                    self.survey_block(&body[otherwise], in_loop, survey);
                }
                _ => {}
            }
        }
    }

    pub(crate) fn prepare_defers(&mut self, survey: &Survey) {
        let is_few = survey.defers <= MAX_OPEN_CODED
            && survey.defers * survey.returns <= MAX_OPEN_CODED_CALLS;
        self.frame.defers = if survey.defers_repeatedly {
            Defers::Registered
        } else if survey.defers == 0 {
            Defers::None
        } else if (is_few || survey.defers == 1) && self.cx.options.optimize {
            let (bits, closures) = (
                self.raw_slot(1, []),
                self.raw_slot(8 * u64::from(survey.defers), 0..survey.defers as usize),
            );
            let slots = OpenDefers { bits: self.pin(bits), closures: self.pin(closures) };
            self.b.func.open_defers = Some(slots);
            Defers::OpenCoded { slots, bits: self.b.variable(Type::I8), count: 0 }
        } else {
            Defers::Registered
        };
    }

    pub(crate) fn go_statement(&mut self, func: ExprId) {
        let closure = self.scalar(func);
        self.call_runtime(Entry::newproc, &[closure]);
    }

    pub(crate) fn defer_statement(&mut self, func: ExprId, frame: Option<ExprId>) {
        let closure = self.scalar(func);
        if let Some(frame) = frame {
            let frame = self.scalars(frame);
            self.call_runtime(Entry::deferprocat, &[closure, frame[0], frame[1]]);
            return;
        }
        match self.frame.defers {
            Defers::OpenCoded { slots, bits, count } => {
                let closures = self.slot_address(slots.closures);
                self.store(Type::Ptr, closures.plus(8 * u64::from(count)), closure);
                self.update_defer_bits(slots, bits, Op::Or, 1 << count);
                self.frame.defers = Defers::OpenCoded { slots, bits, count: count + 1 };
            }
            _ if self.frame.loop_depth == 0 => {
                // The runtime finds the record's pointers through its list, so the slot shows none.
                let record = self.raw_slot(DEFER_SIZE, []);
                self.b.func.slots[record].pinned = true;
                let record = self.init_slot(record);
                self.exempt_from_audit(record.base);
                self.store(Type::Ptr, record.plus(DEFER_FUNC), closure);
                self.call_runtime(Entry::deferprocStack, &[record.base]);
            }
            _ => _ = self.call_runtime(Entry::deferproc, &[closure]),
        }

        // Delve takes the line of the return address for the statement's.
        self.mark_line(false);
    }

    fn update_defer_bits(&mut self, slots: OpenDefers, bits: Variable, op: Op, mask: i64) {
        let old = self.b.read(bits);
        let (new, address) = (self.with_constant(op, old, mask), self.slot_address(slots.bits));
        self.b.assign(bits, new);
        self.store(Type::I8, address, new);
    }

    /// No jump goes back over an open-coded statement, so only those lowered so far can have run.
    pub(crate) fn run_defers(&mut self) {
        let Defers::OpenCoded { slots, bits, count } = self.frame.defers else {
            self.call_runtime(Entry::deferreturn, &[]);
            return;
        };
        for index in (0..count).rev() {
            let all = self.b.read(bits);
            let bit = self.with_constant(Op::And, all, 1 << index);
            let has_run = self.compare_with(Cond::Ne, bit, 0);
            self.when(has_run, Likely::True, |this| {
                this.update_defer_bits(slots, bits, Op::And, !(1 << index));
                let closures = this.slot_address(slots.closures);
                let closure = this.load(Type::Ptr, closures.plus(8 * u64::from(index)));
                this.call(
                    Destination::Closure(closure),
                    &CallLayout::default(),
                    Operands::new(),
                    |_| false,
                );
            });
        }
    }

    /// Adds the exit that a recovery takes. It is needed even if the procedure never returns.
    pub(crate) fn finish_defers(&mut self) {
        if self.frame.defers.any() {
            let exit = self.b.block();
            self.b.func.deferred_exit = Some(exit);
            self.b.enter_open(exit);
            self.call_runtime(Entry::deferreturn, &[]);
            self.leave_with_pinned_results();
        }
    }
}
