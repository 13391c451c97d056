//! Ranging over a function: the loop's body becomes the closure that the function calls as `yield`.
//!
//! A branch or `return` that leaves the body records a number for where it is going and returns
//! false. After the call, the number selects the same branch again, now one procedure further out.
//! A state variable, whose values the runtime knows, catches an iterator that goes on after being
//! told to stop, or that swallows the body's panic.

use tuco_base::{Name, Pos};
use tuco_ir::{BinaryOp, Builtin, ExprId, ExprKind, Label, LocalId, ProcKind, StmtKind};
use tuco_syntax::{self as ast, BranchKind};
use tuco_types::TypeId;

use crate::builder::{Builder, Values};
use crate::call::Results;
use crate::closure::Family;

/// `internal/abi.RF_State`.
#[derive(Clone, Copy)]
enum State {
    Done,
    Ready,
    /// The body is running, or has panicked.
    Running,
    Exhausted,
    PanicSwallowed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Jump(Label),
    /// The results have been assigned.
    Return,
}

pub(crate) struct LoopBody {
    /// Where the body sets the state to `Done` and returns false.
    stop: Label,
    /// The loop's statement, and its state variable.
    stmt: ast::StmtId,
    state: LocalId,
    /// Holds 1 more than the index of the exit that was taken, or else 0.
    taken: LocalId,
    exits: Vec<Exit>,
}

impl Builder<'_> {
    pub fn range_over_func(
        &mut self,
        stmt: ast::StmtId,
        lhs: &[ast::ExprId],
        subject: ast::ExprId,
        body: ast::StmtId,
        pos: Pos,
    ) {
        let end = self.closing_brace(body);
        let mut call = self.start_call(subject, pos);
        let yield_type =
            self.types.core_type(call.signature.params[0]).expect("yield is a function");
        let (state, taken) = (self.temp(TypeId::INT, pos), self.temp(TypeId::INT, pos));
        self.declare_once_per_loop(lhs, pos);

        let suffix = self.next_suffix(Family::RangeBody, "-range");
        let proc = self.add_proc(ProcKind::RangeBody, suffix, pos, end);
        let outer = self.loop_body.take();
        self.build_proc(proc, |this| {
            let stop = this.branch_label(stmt, BranchKind::Break);
            this.loop_body = Some(LoopBody { stop, stmt, state, taken, exits: Vec::new() });
            let values = this.unnamed_parameters(yield_type, pos);
            this.enter_body(state, pos);
            this.take_iteration(lhs, &values, pos);
            this.loop_body(stmt, body);
            this.return_from_body(state, State::Ready, end);
            this.place(stop, end);
            this.return_from_body(state, State::Done, end);
        });
        let exits =
            std::mem::replace(&mut self.loop_body, outer).map_or_else(Vec::new, |body| body.exits);

        self.define_defer_frame(pos);
        self.define_int(state, State::Ready as i64, pos);
        if !exits.is_empty() {
            self.define_int(taken, 0, pos);
        }
        let closure = self.add(ExprKind::Closure(proc), yield_type, pos);
        call.args.push(self.convert(closure, call.signature.params[0]));
        self.emit_call(call, Results::Ignored);
        self.finish_loop(state, end);
        for (exit, number) in exits.into_iter().zip(1..) {
            let cond = self.equals(taken, number, end);
            self.emit_when(cond, true, end, |this| this.leave(exit, end));
        }
    }

    /// Variables that the range clause declares for each iteration are the body's parameters.
    fn take_iteration(&mut self, lhs: &[ast::ExprId], values: &[ExprId], pos: Pos) {
        let facts = self.facts();
        if !self.has_iteration_variables() || !lhs.iter().any(|&expr| facts.declares(expr)) {
            return self.assign_iteration(lhs, values, pos);
        }

        for (index, &expr) in lhs.iter().enumerate() {
            if let Some(variable) = facts.local(expr).filter(|_| !self.is_blank(expr)) {
                self.bind(variable, self.body[self.proc].params[index]);
            }
        }
    }

    fn enter_body(&mut self, state: LocalId, pos: Pos) {
        let found = self.read(state, pos);
        let found = self.define_temp(found);
        self.set_int(state, State::Running as i64, pos);
        let is_ready = self.equals(found, State::Ready as i64, pos);
        self.emit_when(is_ready, false, pos, |this| {
            let found = this.read(found, pos);
            this.emit_builtin(Builtin::PanicRangeState, &[found], pos);
        });
    }

    fn return_from_body(&mut self, state: LocalId, next: State, pos: Pos) {
        if self.reachable {
            self.set_int(state, next as i64, pos);
            let ty = self.body[self.body[self.proc].results[0]].ty;
            let more = self.add(ExprKind::Bool(matches!(next, State::Ready)), ty, pos);
            self.emit_return(&Values::from_slice(&[more]), pos);
        }
    }

    fn finish_loop(&mut self, state: LocalId, pos: Pos) {
        let has_panicked = self.equals(state, State::Running as i64, pos);
        self.emit_when(has_panicked, true, pos, |this| {
            let fault = this.int(State::PanicSwallowed as i64, pos);
            this.emit_builtin(Builtin::PanicRangeState, &[fault], pos);
        });
        self.set_int(state, State::Exhausted as i64, pos);
    }

    /// Emits a branch or a bare `return`, which may have to leave the bodies of range-over-func
    /// loops first.
    pub fn leave(&mut self, exit: Exit, pos: Pos) {
        match (exit, &mut self.loop_body) {
            (Exit::Return, None) => self.emit_return(&Values::new(), pos),
            (Exit::Jump(label), _) if self.labels[label].owner == self.proc => {
                self.jump_in_body(label, pos)
            }
            (_, body) => {
                let LoopBody { stop, taken, ref mut exits, .. } =
                    *body.as_mut().expect("no branch leaves a function");
                let index = exits.iter().position(|&known| known == exit).unwrap_or_else(|| {
                    exits.push(exit);
                    exits.len() - 1
                });
                self.set_int(taken, index as i64 + 1, pos);
                self.jump_in_body(stop, pos);
            }
        }
    }

    /// Without optimization, a jump to the end of a loop's body returns at once, so that a debugger
    /// does not stop at the closing brace on the way.
    fn jump_in_body(&mut self, label: Label, pos: Pos) {
        let Some(body) = self.loop_body.as_ref().filter(|_| self.input.is_unoptimized) else {
            return self.goto(label, pos);
        };

        if label == body.stop {
            self.return_from_body(body.state, State::Done, pos);
        } else if self.branch_labels.get(&(body.stmt, BranchKind::Continue)) == Some(&label) {
            self.return_from_body(body.state, State::Ready, pos);
        } else {
            self.goto(label, pos);
        }
    }

    /// In a loop's body, the frame that a `defer` belongs to.
    pub fn defer_frame(&mut self, pos: Pos) -> Option<ExprId> {
        self.loop_body.as_ref()?;
        let function = &mut self.function;
        let frame = function.defer_frame.get_or_insert_with(|| {
            self.body.add_local(Name::EMPTY, TypeId::ANY, pos, function.proc)
        });
        let frame = *frame;
        Some(self.read(frame, pos))
    }

    /// Before an outermost loop, defines the frame if its body turned out to need it.
    fn define_defer_frame(&mut self, pos: Pos) {
        if let Some(frame) = self.function.defer_frame.take_if(|_| self.loop_body.is_none()) {
            let value = self.builtin(Builtin::DeferFrame, &[], TypeId::ANY, pos);
            self.emit(StmtKind::Define(frame, value), pos);
        }
    }

    fn define_int(&mut self, local: LocalId, value: i64, pos: Pos) {
        let value = self.int(value, pos);
        self.emit(StmtKind::Define(local, value), pos);
    }

    fn set_int(&mut self, local: LocalId, value: i64, pos: Pos) {
        let value = self.int(value, pos);
        self.set(local, value, pos);
    }

    fn equals(&mut self, local: LocalId, value: i64, pos: Pos) -> ExprId {
        let kind = ExprKind::Binary(BinaryOp::Eq, self.read(local, pos), self.int(value, pos));
        self.add(kind, TypeId::BOOL, pos)
    }
}
