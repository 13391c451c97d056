//! The order of evaluation inside a statement.
//!
//! The spec orders calls, receives and logical operators, and leaves the rest open. Real code
//! relies on gc's choice:
//! 1. *Effects* (calls, receives, `append`, `copy`, `recover`) run in source order. Each becomes a
//!    statement at once.
//! 2. *Early* operations (slicing, `len`, `make`, most assertions, `&&` and some more) keep their
//!    place among them.
//! 3. Everything else, such as reading a variable or indexing, happens last.
//!
//! An early operation is pure, so it needs a statement of its own only if an effect follows it.
//! Until then it stays in its tree and is listed in `pending`. An effect first moves the pending
//! operations into temporaries.

use tuco_base::Name;
use tuco_ir::{Builtin, ExprId, ExprKind, LocalId, StmtKind};

use crate::builder::Builder;

/// Taken before an operation's operands are built. They are exactly the expressions from this id
/// on.
#[derive(Clone, Copy)]
pub(crate) struct Mark(pub ExprId);

impl Builder<'_> {
    /// Makes `expr` an early operation. Those among its operands need no separate care any more.
    pub fn early(&mut self, mark: Mark, expr: ExprId) -> ExprId {
        self.forget_operands(mark);
        self.pending.push(expr);
        expr
    }

    fn forget_operands(&mut self, mark: Mark) {
        while self.pending.pop_if(|last| *last >= mark.0).is_some() {}
    }

    /// Prepares for a statement in the middle of an expression, whose operands start at `mark`.
    pub fn settle(&mut self, mark: Mark) {
        self.forget_operands(mark);
        if !self.pending.is_empty() {
            std::mem::take(&mut self.pending).into_iter().for_each(|expr| self.pin(expr));
        }
    }

    /// Runs `expr` now, as an effect, and returns its value.
    pub fn effect(&mut self, mark: Mark, expr: ExprId) -> ExprId {
        self.settle(mark);
        self.pin(expr);
        expr
    }

    /// Evaluates `expr` now, and rewrites it in place to read the result.
    pub fn pin(&mut self, expr: ExprId) {
        if !self.is_fixed(expr) {
            let value = self.body.exprs.push(self.body[expr]);
            self.body.exprs[expr].kind = ExprKind::Local(self.define_temp(value));
        }
    }

    /// A temporary that holds the value that `expr` has now, and that the caller may read many
    /// times.
    pub fn save(&mut self, expr: ExprId) -> LocalId {
        self.as_temp(expr).unwrap_or_else(|| self.define_temp(expr))
    }

    pub fn define_temp(&mut self, value: ExprId) -> LocalId {
        let tuco_ir::Expr { ty, pos, .. } = self.body[value];
        let temp = self.temp(ty, pos);
        self.emit(StmtKind::Define(temp, value), pos);
        temp
    }

    pub fn as_temp(&self, expr: ExprId) -> Option<LocalId> {
        match self.body[expr].kind {
            ExprKind::Local(local) if self.body[local].name == Name::EMPTY => Some(local),
            _ => None,
        }
    }

    /// Whether evaluating `expr` later would make no difference.
    pub fn is_fixed(&self, expr: ExprId) -> bool {
        self.is_constant(expr) || self.as_temp(expr).is_some()
    }

    pub fn is_constant(&self, expr: ExprId) -> bool {
        use ExprKind::*;
        matches!(
            self.body[expr].kind,
            Zero | Bool(_) | Int(_) | Float(_) | String(_) | Exact(_) | Func(_)
        )
    }

    /// Evaluates `expr` for its panics alone.
    pub fn discard(&mut self, expr: ExprId) {
        // Even a plain read of a variable matters to the race detector.
        if !self.is_constant(expr) && self.as_temp(expr).is_none() {
            self.emit(StmtKind::Eval(expr), self.body[expr].pos);
        }
    }

    /// If `value` is the result of an `append` that has only just been emitted, takes that
    /// statement back. Later stages do best with `s = append(s, x)` in one piece.
    pub fn rejoin_append(&mut self, value: ExprId) -> ExprId {
        if let Some(&last) = self.open.last()
            && let StmtKind::Define(temp, source) = self.body[last].kind
            && self.as_temp(value) == Some(temp)
            && matches!(
                self.body[source].kind,
                ExprKind::Builtin(Builtin::Append | Builtin::AppendSlice, _)
            )
        {
            self.open.pop();
            return source;
        }
        value
    }
}
