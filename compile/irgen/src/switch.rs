//! `switch` and `select`: first the code that picks a clause, then each clause that can be picked,
//! after its label.

use smallvec::SmallVec;
use tuco_base::Pos;
use tuco_check::Mode;
use tuco_ir::{
    BinaryOp, Case, ExprId, ExprKind, Label, LocalId, SelectAction, SelectCase, StmtKind, TypeCase,
};
use tuco_syntax::{self as ast, BranchKind, Clause};
use tuco_types::{Constant, TypeId};

use crate::assign::Target;
use crate::builder::{Builder, Values};

/// The labels of one statement.
struct Labels {
    clauses: SmallVec<[Label; 8]>,
    /// The `default` clause, or else `done`.
    default: Label,
    done: Label,
}

/// What the cases of an expression switch are compared with.
#[derive(Clone, Copy)]
enum Tag<'a> {
    True,
    Constant(ast::ExprId, &'a Constant),
    Saved(LocalId),
}

impl<'a> Builder<'a> {
    fn clause_labels(&mut self, stmt: ast::StmtId, clauses: &[Clause]) -> Labels {
        let done = self.branch_label(stmt, BranchKind::Break);
        let labels: SmallVec<_> = clauses.iter().map(|_| self.label()).collect();
        let default =
            clauses.iter().position(Clause::is_default).map_or(done, |index| labels[index]);
        Labels { clauses: labels, default, done }
    }

    /// Emits the clauses. `prologue` emits what comes before the statements of the clause with a
    /// given index.
    fn clause_bodies(
        &mut self,
        stmt: ast::StmtId,
        clauses: &[Clause],
        labels: &Labels,
        mut prologue: impl FnMut(&mut Self, usize),
    ) {
        for (index, clause) in clauses.iter().enumerate() {
            self.place(labels.clauses[index], self.pos(clause.pos));
            if !self.reachable {
                continue;
            }
            self.in_scope(clause.body, |this| prologue(this, index));
            self.stmt(clause.body);
            if self.reachable && index + 1 < clauses.len() && !self.falls_through(clause) {
                self.goto(labels.done, self.closing_brace(clause.body));
            }
        }
        self.place(labels.done, self.closing_brace(stmt));
    }

    fn falls_through(&self, clause: &Clause) -> bool {
        let file = self.file();
        let ast::StmtKind::Block(stmts) = file[clause.body].kind else { return false };
        let mut last = file[stmts]
            .iter()
            .map(|&stmt| file[stmt].kind)
            .rfind(|kind| !matches!(kind, ast::StmtKind::Empty));
        while let Some(ast::StmtKind::Labeled { stmt, .. }) = last {
            last = Some(file[stmt].kind);
        }
        matches!(last, Some(ast::StmtKind::Branch { kind: BranchKind::Fallthrough, .. }))
    }

    pub fn switch_stmt(
        &mut self,
        stmt: ast::StmtId,
        tag: Option<ast::ExprId>,
        clauses: &[Clause],
        pos: Pos,
    ) {
        let (file, labels) = (self.file(), self.clause_labels(stmt, clauses));
        let tag = tag.map_or(Tag::True, |tag| match self.facts().constant(tag) {
            Some(value) => Tag::Constant(tag, value),
            None => {
                let value = self.expr(tag);
                Tag::Saved(self.save(value))
            }
        });
        let mut table = Vec::new();
        for (clause, &target) in clauses.iter().zip(&labels.clauses) {
            for &case in &file[clause.cases] {
                if self.fits_table(tag, case) {
                    table.push(Case { value: self.expr(case), target: self.target(target) });
                    continue;
                }
                if !table.is_empty() {
                    let next = self.label();
                    self.dispatch(tag, std::mem::take(&mut table), next, pos);
                    self.place(next, pos);
                }
                if self.reachable {
                    let pos = self.expr_pos(case);
                    let matches = self.case_matches(tag, case, pos);
                    self.emit_when(matches, true, pos, |this| this.goto(target, pos));
                }
            }
        }
        if self.reachable {
            self.dispatch(tag, table, labels.default, pos);
        }
        self.clause_bodies(stmt, clauses, &labels, |_, _| {});
    }

    /// Whether the case can be one of a `Switch`.
    fn fits_table(&self, tag: Tag<'_>, case: ast::ExprId) -> bool {
        let Tag::Saved(tag) = tag else { return false };
        let ty = self.body[tag].ty;
        self.reachable
            && self.facts().constant(case).is_some()
            && self.facts()[case].ty == ty
            && self.types.basic(ty).is_some_and(|basic| basic.is_integer() || basic.is_string())
    }

    fn dispatch(&mut self, tag: Tag<'_>, table: Vec<Case>, default: Label, pos: Pos) {
        match tag {
            Tag::Saved(tag) if !table.is_empty() => {
                let (tag, cases) = (self.read(tag, pos), self.body.cases.add(table));
                let default = self.target(default);
                self.emit(StmtKind::Switch { tag, cases, default }, pos);
            }
            _ => self.goto(default, pos),
        }
    }

    fn case_matches(&mut self, tag: Tag<'_>, case: ast::ExprId, pos: Pos) -> ExprId {
        let facts = self.facts();
        let tag = match (tag, facts.constant(case)) {
            (Tag::True, _) if !self.types.is_interface(facts[case].ty) => return self.expr(case),
            (Tag::True, _) => self.add(ExprKind::Bool(true), TypeId::BOOL, pos),
            (Tag::Constant(tag, known), Some(value))
                if self.types.basic(facts[tag].ty).is_some() =>
            {
                return self.add(ExprKind::Bool(known == value), TypeId::BOOL, pos);
            }
            (Tag::Constant(tag, _), _) => self.expr(tag),
            (Tag::Saved(tag), _) => self.read(tag, pos),
        };
        self.compare_with(BinaryOp::Eq, tag, case, TypeId::BOOL, pos)
    }

    pub fn type_switch(
        &mut self,
        stmt: ast::StmtId,
        subject: ast::ExprId,
        clauses: &[Clause],
        pos: Pos,
    ) {
        let (file, facts, labels) = (self.file(), self.facts(), self.clause_labels(stmt, clauses));
        let value = self.expr(subject);
        let saved = self.save(value);
        let mut cases = Vec::new();
        for (clause, &target) in clauses.iter().zip(&labels.clauses) {
            for &case in &file[clause.cases] {
                let ty = (facts[case].mode != Mode::Nil).then_some(facts[case].ty);
                cases.push(TypeCase { ty, target: self.target(target) });
            }
        }
        let (subject, cases) = (self.read(saved, pos), self.body.type_cases.add(cases));
        let default = self.target(labels.default);
        self.emit(StmtKind::TypeSwitch { subject, cases, default }, pos);
        self.clause_bodies(stmt, clauses, &labels, |this, index| {
            let Some(variable) = facts.clause_local(clauses[index].body) else { return };
            let (ty, pos) = (facts.locals[variable].ty, this.pos(clauses[index].pos));
            let mut value = this.read(saved, pos);
            if ty != this.body[saved].ty {
                value = this.add(ExprKind::Unbox(value), ty, pos);
            }
            let local = this.define_temp(value);
            this.bind_at(variable, local, pos);
        });
    }

    pub fn select_stmt(&mut self, stmt: ast::StmtId, clauses: &[Clause], pos: Pos) {
        let labels = self.clause_labels(stmt, clauses);
        let cases: Vec<_> = clauses
            .iter()
            .zip(&labels.clauses)
            .map(|(clause, &target)| self.select_case(clause, target))
            .collect();
        let default = (labels.default != labels.done).then(|| self.target(labels.default));
        let listed = self.body.select_cases.add(cases.iter().flatten().copied());
        self.emit(StmtKind::Select { cases: listed, default }, pos);
        self.clause_bodies(stmt, clauses, &labels, |this, index| {
            if let Some(SelectCase { action: SelectAction::Receive { value, ok }, pos, .. }) =
                cases[index]
            {
                let mut targets = this.targets(this.received_into(&clauses[index]));
                targets.retain(|target| !matches!(target, Target::Blank));
                let values: Values =
                    [value, ok].into_iter().flatten().map(|part| this.read(part, pos)).collect();
                this.assign_all(&targets, &values, pos);
            }
        });
    }

    /// The left side of a clause's receive, if it has one.
    fn received_into(&self, clause: &Clause) -> &'a [ast::ExprId] {
        let file = self.file();
        match clause.comm.map(|comm| file[comm].kind) {
            Some(ast::StmtKind::Assign { lhs, .. } | ast::StmtKind::Define { lhs, .. }) => {
                &file[lhs]
            }
            _ => &[],
        }
    }

    /// Evaluates the channel of a clause, and the value that it sends.
    fn select_case(&mut self, clause: &Clause, target: Label) -> Option<SelectCase> {
        let file = self.file();
        let comm = file[clause.comm?];
        let operand_of = |receive| match file[file.unparen(receive)].kind {
            ast::ExprKind::Unary { operand, .. } => operand,
            _ => unreachable!("a select case sends or receives"),
        };
        let (channel, sent) = match comm.kind {
            ast::StmtKind::Send { chan, value } => (chan, Some(value)),
            ast::StmtKind::Assign { rhs, .. } | ast::StmtKind::Define { rhs, .. } => {
                (operand_of(file[rhs][0]), None)
            }
            ast::StmtKind::Expr(receive) => (operand_of(receive), None),
            _ => unreachable!("a select case sends or receives"),
        };
        let (channel, pos) = (self.expr(channel), self.pos(comm.pos));
        self.pin(channel);
        let elem = self.types.elem(self.body[channel].ty);
        let action = if let Some(sent) = sent {
            let value = self.expr_as(sent, elem);
            self.pin(value);
            SelectAction::Send(value)
        } else {
            let lhs = self.received_into(clause);
            let [value, ok] = [(0, elem), (1, TypeId::BOOL)].map(|(index, ty)| {
                lhs.get(index).is_some_and(|&expr| !self.is_blank(expr)).then(|| self.temp(ty, pos))
            });
            SelectAction::Receive { value, ok }
        };
        Some(SelectCase { channel, action, target: self.target(target), pos })
    }
}
