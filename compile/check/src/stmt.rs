//! Statements. The same walk decides whether each one is terminating. The parser has checked labels
//! and branches.

use tuco_syntax::{
    BinaryOp, BranchKind, Clause, ExprId, ExprKind, Span, StmtId, StmtKind, UnaryOp,
};
use tuco_types::{Basic, ChanDir, TypeId};

use crate::assign::Context;
use crate::checker::Checker;
use crate::report::Checking;
use crate::{Builtin, Meaning, Mode};

/// Whether control can reach the end of a statement, by the spec's definition of a terminating
/// statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Open,
    Terminating,
}

impl Ending {
    pub fn terminating_if(condition: bool) -> Self {
        if condition { Ending::Terminating } else { Ending::Open }
    }

    pub fn falls_through(self) -> bool {
        self == Ending::Open
    }
}

/// What may be done with an expression whose value nobody takes.
#[derive(PartialEq, Eq)]
enum Standing {
    Statement,
    Panic,
    Conversion,
    Value,
}

impl Checker<'_> {
    /// The statements of a `Block`, in the current scope.
    pub fn statements(&mut self, block: StmtId) -> Ending {
        let file = self.env.file;
        let StmtKind::Block(list) = file[block].kind else { return self.statement(block) };
        let present =
            file[list].iter().filter(|&&stmt| !matches!(file[stmt].kind, StmtKind::Empty));
        present.fold(Ending::Open, |_, &stmt| self.statement(stmt))
    }

    pub fn statement(&mut self, stmt: StmtId) -> Ending {
        let file = self.env.file;
        match file[stmt].kind {
            StmtKind::Block(_) => self.in_block(|this| this.statements(stmt)),
            StmtKind::Labeled { stmt, .. } => self.statement(stmt),
            StmtKind::Expr(expr) => self.expression_statement(expr),
            StmtKind::Return(values) => {
                self.return_statement(stmt, &file[values]);
                Ending::Terminating
            }
            StmtKind::Branch { kind, target, .. } => {
                self.broken_out_of.extend(target.filter(|_| kind == BranchKind::Break));
                Ending::terminating_if(matches!(kind, BranchKind::Goto | BranchKind::Fallthrough))
            }
            StmtKind::If { init, cond, then, otherwise } => self.with_init(init, |this| {
                this.condition(cond, "if");
                let endings = [Some(then), otherwise]
                    .map(|branch| branch.map(|branch| this.statement(branch)));
                Ending::terminating_if(endings == [Some(Ending::Terminating); 2])
            }),
            StmtKind::For { init, cond, post, body } => self.with_init(init, |this| {
                cond.into_iter().for_each(|cond| this.condition(cond, "for"));
                post.into_iter().for_each(|post| this.post_statement(post));
                this.statement(body);
                Ending::terminating_if(cond.is_none() && !this.broken_out_of.contains(&stmt))
            }),
            StmtKind::Switch { init, tag, clauses } => {
                self.with_init(init, |this| this.switch(stmt, tag, &file[clauses]))
            }
            StmtKind::TypeSwitch { init, binding, subject, clauses, .. } => self
                .with_init(init, |this| this.type_switch(stmt, binding, subject, &file[clauses])),
            StmtKind::Select(clauses) => self.select(stmt, &file[clauses]),
            _ => {
                let _ = self.open_statement(stmt);
                Ending::Open
            }
        }
    }

    /// The statements that are never terminating.
    fn open_statement(&mut self, stmt: StmtId) -> Checking {
        let (file, pos) = (self.env.file, self.env.file[stmt].pos);
        match file[stmt].kind {
            StmtKind::Assign { lhs, rhs } => self.assignment(&file[lhs], &file[rhs]),
            StmtKind::Define { lhs, rhs } => {
                self.short_declaration(Span::new(pos, pos + 2), &file[lhs], &file[rhs])
            }
            StmtKind::OpAssign { op, lhs, rhs } => self.operation_assignment(op, lhs, rhs)?,
            StmtKind::IncDec { op, operand } => {
                let x = self.value(operand)?;
                if !self.all_basic(x.ty, Basic::is_numeric) {
                    bail!(
                        self,
                        operand,
                        "invalid operation: {0}{1}{1} (non-numeric type {2})",
                        operand,
                        op.text(),
                        x.ty
                    );
                }
                self.require_settable(&x)?;
            }
            StmtKind::Send { chan, value } => {
                let (channel, x) = (self.value(chan), self.assigned_value(value));
                let (channel, mut x) = (channel?, x?);
                let elem = self.channel_operand(stmt, &channel, ChanDir::Receive)?;
                self.assign(&mut x, elem, Context::Text("send"))?;
            }
            StmtKind::Decl(specs) => file[specs].iter().for_each(|&spec| self.local_spec(spec)),
            StmtKind::Go(call) => self.suspended_call("go", call)?,
            StmtKind::Defer(call) => self.suspended_call("defer", call)?,
            StmtKind::Range { lhs, define, subject, body, .. } => self.in_block(|this| {
                this.range_clause(stmt, &file[lhs], define, subject);
                this.statement(body);
            }),
            _ => {}
        }
        Ok(())
    }

    fn with_init(
        &mut self,
        init: Option<StmtId>,
        check: impl FnOnce(&mut Self) -> Ending,
    ) -> Ending {
        self.in_block(|this| {
            init.into_iter().for_each(|init| _ = this.statement(init));
            check(this)
        })
    }

    fn post_statement(&mut self, post: StmtId) {
        self.statement(post);
        // The parser has refused a declaration here, so there is no need to add that its variables
        // are unused.
        if let StmtKind::Define { lhs, .. } = self.env.file[post].kind {
            self.evaluate_for_uses(&self.env.file[lhs]);
        }
    }

    fn condition(&mut self, cond: ExprId, keyword: &str) {
        match self.value(cond) {
            Ok(x) if self.all_basic(x.ty, Basic::is_boolean) => self.settle(cond, TypeId::BOOL),
            Ok(_) => _ = error!(self, cond, "non-boolean condition in {keyword} statement"),
            Err(_) => {}
        }
    }

    fn operation_assignment(&mut self, op: BinaryOp, lhs: ExprId, rhs: ExprId) -> Checking {
        let (x, y) = (self.value(lhs), self.value(rhs));
        let x = x?;
        let settable = self.require_settable(&x);
        self.binary(None, op, x, y?).and(settable)
    }

    fn standing(&self, expr: ExprId) -> Standing {
        match self.kind_of(self.env.file.unparen(expr)) {
            ExprKind::Unary { op: UnaryOp::Receive, .. } => Standing::Statement,
            ExprKind::Call { callee, .. } => match self.facts.get(callee) {
                facts if facts.mode == Mode::Type => Standing::Conversion,
                facts => match facts.meaning {
                    Meaning::Builtin(Builtin::Panic) => Standing::Panic,
                    Meaning::Builtin(builtin) if !builtin.is_statement() => Standing::Value,
                    _ => Standing::Statement,
                },
            },
            _ => Standing::Value,
        }
    }

    fn expression_statement(&mut self, expr: ExprId) -> Ending {
        let (x, standing) = (self.concrete(expr), self.standing(expr));
        match x {
            Ok(x) if matches!(x.mode, Mode::Builtin | Mode::Type) => _ = self.require_one_value(&x),
            Ok(x) if matches!(standing, Standing::Conversion | Standing::Value) => {
                _ = error!(self, expr, "{} is not used", x)
            }
            _ => {}
        }
        Ending::terminating_if(standing == Standing::Panic)
    }

    fn suspended_call(&mut self, keyword: &str, call: ExprId) -> Checking {
        if !matches!(self.kind_of(call), ExprKind::Call { .. }) {
            self.evaluate_for_uses(&[call]);
            bail!(self, call, "expression in {keyword} must be function call");
        }
        let x = self.concrete(call)?;
        match self.standing(call) {
            Standing::Conversion => {
                bail!(self, call, "{keyword} requires function call, not conversion {}", x)
            }
            Standing::Value => bail!(self, call, "{keyword} discards result of {}", x),
            Standing::Statement | Standing::Panic => Ok(()),
        }
    }

    fn select(&mut self, stmt: StmtId, clauses: &[Clause]) -> Ending {
        let mut clauses = clauses.to_vec();
        clauses.retain(|clause| {
            let bad = clause.comm.filter(|&comm| !self.is_communication(comm));
            bad.map(|comm| {
                error!(self, comm, "select case must be send or receive (possibly with assignment)")
            })
            .is_none()
        });
        self.clauses(stmt, &clauses, |this, clause| {
            clause.comm.into_iter().for_each(|comm| _ = this.statement(comm))
        })
    }

    fn is_communication(&self, comm: StmtId) -> bool {
        let file = self.env.file;
        let source = match file[comm].kind {
            StmtKind::Send { .. } => return true,
            StmtKind::Expr(expr) => expr,
            StmtKind::Assign { rhs, .. } | StmtKind::Define { rhs, .. } if rhs.len() == 1 => {
                file[rhs][0]
            }
            _ => return false,
        };
        matches!(self.kind_of(file.unparen(source)), ExprKind::Unary { op: UnaryOp::Receive, .. })
    }

    /// Checks each clause's head, then its body, in a block of their own.
    /// The result is terminating if every body is, and no `break` leaves the statement.
    pub fn clauses(
        &mut self,
        stmt: StmtId,
        clauses: &[Clause],
        mut head: impl FnMut(&mut Self, &Clause),
    ) -> Ending {
        let mut defaults = clauses.iter().filter(|clause| clause.is_default());
        if let Some(first) = defaults.next() {
            for extra in defaults {
                let first =
                    self.env.file.source.location(first.pos).display(&self.types.names).to_string();
                error!(
                    self,
                    Span::new(extra.pos, extra.pos + "default".len() as u32),
                    "multiple defaults (first at {first})"
                );
            }
        }
        let mut all_terminate = true;
        for clause in clauses {
            all_terminate &= self.in_block(|this| {
                head(this, clause);
                !this.statements(clause.body).falls_through()
            });
        }
        Ending::terminating_if(all_terminate && !self.broken_out_of.contains(&stmt))
    }
}
