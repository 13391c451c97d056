//! Statements in general, `if`, and branches. Code that cannot run is dropped, as the runtime
//! expects.

use tuco_base::Pos;
use tuco_ir::{Block, Builtin, ExprKind, Label, StmtKind};
use tuco_syntax::{self as ast, BranchKind};

use crate::assign::{Target, Targets};
use crate::builder::{Builder, Values};
use crate::expr::binary_op;
use crate::range_func::Exit;

impl Builder<'_> {
    pub fn stmt(&mut self, stmt: ast::StmtId) {
        use ast::StmtKind::*;
        match self.file()[stmt].kind {
            Block(_)
            | If { .. }
            | For { .. }
            | Range { .. }
            | Switch { .. }
            | TypeSwitch { .. } => self.in_scope(stmt, |this| this.stmt_by_kind(stmt)),
            _ => self.stmt_by_kind(stmt),
        }
    }

    fn stmt_by_kind(&mut self, stmt: ast::StmtId) {
        use ast::StmtKind::*;
        let file = self.file();
        let pos = self.pos(file[stmt].pos);
        match file[stmt].kind {
            // A clause falls through by reaching the end of its code.
            Empty | Branch { kind: BranchKind::Fallthrough, .. } => {}
            Labeled { stmt: inner, .. } => {
                if let Some(&loops) = self.goto_targets.get(&stmt) {
                    let label = self.branch_labels[&(stmt, BranchKind::Goto)];
                    self.emit(StmtKind::Label { label, loops }, pos);
                    self.reachable = true;
                }
                if self.input.is_unoptimized
                    && matches!(file[inner].kind, For { .. } | Range { .. })
                {
                    self.give_line_a_stop(pos);
                }
                self.stmt(inner);
            }
            Block(stmts) => self.stmt_list(&file[stmts]),
            Expr(expr) => self.expr_stmt(file.unparen(expr), pos),
            Send { chan, value } => {
                let channel = self.expr(chan);
                let value = self.expr_as(value, self.types.elem(self.body[channel].ty));
                self.emit_builtin(Builtin::Send, &[channel, value], pos);
            }
            Decl(specs) => {
                for spec in file[specs].iter().map(|&spec| &file[spec]) {
                    if let ast::DeclKind::Var { names, values, .. } = spec.kind {
                        self.assignment(&file[names], &file[values], self.pos(spec.pos));
                    }
                }
            }
            Assign { lhs, rhs } | Define { lhs, rhs } => {
                self.assignment(&file[lhs], &file[rhs], pos)
            }
            OpAssign { op, lhs, rhs } => self.update(binary_op(op), lhs, Some(rhs), pos),
            IncDec { op, operand } => self.update(binary_op(op), operand, None, pos),
            Branch { kind, target, .. } => {
                let label = self.branch_labels[&(target.expect("a branch has a target"), kind)];
                self.leave(Exit::Jump(label), pos);
            }
            Go(call) => {
                let func = self.thunk(call, ".gowrap", pos);
                self.emit(StmtKind::Go(func), pos);
            }
            Defer(call) => {
                let func = self.thunk(call, ".deferwrap", pos);
                let frame = self.defer_frame(pos);
                self.emit(StmtKind::Defer { func, frame }, pos);
            }
            Return(results) => self.return_stmt(&file[results], pos),
            If { init, cond, then, otherwise } => {
                self.optional_stmt(init);
                self.if_stmt(cond, then, otherwise, pos);
            }
            For { init, cond, post, body } => self.for_stmt(stmt, [init, post], cond, body),
            Range { lhs, subject, range_pos, body, .. } => {
                self.range_stmt(stmt, &file[lhs], subject, body, self.pos(range_pos))
            }
            Switch { init, tag, clauses } => {
                self.optional_stmt(init);
                self.switch_stmt(stmt, tag, &file[clauses], pos);
            }
            TypeSwitch { init, subject, clauses, .. } => {
                self.optional_stmt(init);
                self.type_switch(stmt, subject, &file[clauses], pos);
            }
            Select(clauses) => self.select_stmt(stmt, &file[clauses], pos),
        }
        self.pending.clear();
    }

    /// Unoptimized code keeps a jump to the next statement, as a place for a debugger to stop.
    fn give_line_a_stop(&mut self, pos: Pos) {
        let next = self.label();
        self.goto(next, pos);
        self.place(next, pos);
    }

    pub fn optional_stmt(&mut self, stmt: Option<ast::StmtId>) {
        if let Some(stmt) = stmt {
            self.stmt(stmt);
        }
    }

    fn stmt_list(&mut self, stmts: &[ast::StmtId]) {
        // Dead code before a label may declare variables that the code after it uses.
        let kept = if self.goto_targets.is_empty() { 0 } else { self.declare_labels(stmts) };
        for (index, &stmt) in stmts.iter().enumerate() {
            self.reachable |= index < kept;
            if self.reachable {
                self.stmt(stmt);
            }
        }
    }

    /// Makes a label for each target of a `goto`, and returns the number of statements up to the
    /// last of them.
    fn declare_labels(&mut self, stmts: &[ast::StmtId]) -> usize {
        let mut count = 0;
        for (index, mut stmt) in stmts.iter().copied().enumerate() {
            while let ast::StmtKind::Labeled { stmt: inner, .. } = self.file()[stmt].kind {
                if self.goto_targets.contains_key(&stmt) {
                    self.branch_label(stmt, BranchKind::Goto);
                    count = index + 1;
                }
                stmt = inner;
            }
        }
        count
    }

    /// A new label, where branches of this kind to `stmt` will go.
    pub fn branch_label(&mut self, stmt: ast::StmtId, kind: BranchKind) -> Label {
        let label = self.label();
        self.branch_labels.insert((stmt, kind), label);
        label
    }

    fn expr_stmt(&mut self, expr: ast::ExprId, pos: Pos) {
        if let ast::ExprKind::Unary { operand, .. } = self.file()[expr].kind {
            let channel = self.expr(operand);
            let receive = self.builtin(Builtin::Receive, &[channel], self.facts()[expr].ty, pos);
            return self.discard(receive);
        }
        let invocation = self.invocation(expr);
        self.emit_invocation(invocation);
    }

    fn return_stmt(&mut self, exprs: &[ast::ExprId], pos: Pos) {
        let results = self.body[self.function.proc]
            .results
            .iter()
            .map(|&result| (result, self.body[result].ty));
        let results: smallvec::SmallVec<[_; 4]> = results.collect();
        let mut values = self.values(exprs, |index| Some(results[index].1));
        if self.loop_body.is_some() {
            let targets: Targets =
                results.iter().map(|&(result, _)| Target::Place(self.read(result, pos))).collect();
            self.assign_all(&targets, &values, pos);
            return self.leave(Exit::Return, pos);
        }
        if let [value] = &mut values[..] {
            *value = self.rejoin_append(*value);
        }
        self.emit_return(&values, pos);
    }

    pub fn emit_return(&mut self, values: &Values, pos: Pos) {
        let values = self.list(values);
        self.emit(StmtKind::Return(values), pos);
    }

    fn if_stmt(
        &mut self,
        cond: ast::ExprId,
        then: ast::StmtId,
        otherwise: Option<ast::StmtId>,
        pos: Pos,
    ) {
        let cond = self.expr(cond);
        if let ExprKind::Bool(known) = self.body[cond].kind {
            return self.optional_stmt(if known { Some(then) } else { otherwise });
        }
        let (then, then_ends, ()) = self.branch(|this| this.stmt(then));
        let (otherwise, otherwise_ends, ()) = match otherwise {
            Some(otherwise) => self.branch(|this| this.stmt(otherwise)),
            None => (Block::EMPTY, true, ()),
        };
        self.emit(StmtKind::If { cond, then, otherwise }, pos);
        self.reachable &= then_ends || otherwise_ends;
    }
}
