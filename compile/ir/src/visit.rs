//! Walks over the parts of expressions and statements, always in evaluation order.
//!
//! No walk enters a closure: the visitor sees the `Closure` expression and decides.

use crate::{
    Block, Body, Callee, ExprId, ExprKind, Label, LocalId, ProcId, SelectAction, StmtId, StmtKind,
};

impl Body {
    /// Visits the direct operands of an expression.
    #[inline]
    pub fn for_each_operand(&self, expr: ExprId, mut visit: impl FnMut(ExprId)) {
        use ExprKind::*;
        match self[expr].kind {
            Zero | Bool(_) | Int(_) | Float(_) | String(_) | Exact(_) | Local(_) | Global(_)
            | Func(_) | Closure(_) => {}
            Unary(_, x)
            | Deref(x)
            | AddressOf(x)
            | Field(x, _)
            | Convert(x)
            | Assert(x)
            | Unbox(x)
            | New(x) => visit(x),
            Binary(_, x, y) | Index(x, y) | MapIndex(x, y) => [x, y].into_iter().for_each(visit),
            Slice { operand, low, high, max } => {
                [Some(operand), low, high, max].into_iter().flatten().for_each(visit)
            }
            Concat(list) | MapLiteral(list) | Builtin(_, list) => {
                self[list].iter().copied().for_each(visit)
            }
            Composite(elements) | SliceLiteral { elements, .. } => {
                self[elements].iter().for_each(|e| visit(e.value))
            }
        }
    }

    /// Visits the expressions that a statement holds directly, places and case values included.
    #[inline]
    pub fn for_each_expr(&self, stmt: StmtId, mut visit: impl FnMut(ExprId)) {
        use StmtKind::*;
        match self[stmt].kind {
            Block(_) | Loop(_) | Label { .. } | Goto(_) => {}
            Define(_, x) | Eval(x) | Go(x) | CommaOk { source: x, .. } | If { cond: x, .. } => {
                visit(x)
            }
            Range { subject, .. } | TypeSwitch { subject, .. } => visit(subject),
            Assign(place, value) | Update(_, place, value) => {
                [place, value].into_iter().for_each(visit)
            }
            Defer { func, frame } => [Some(func), frame].into_iter().flatten().for_each(visit),
            Return(values) => self[values].iter().copied().for_each(visit),
            Call { callee, args, .. } => {
                if let Callee::Value(x) | Callee::Interface(x, _) = callee {
                    visit(x);
                }
                self[args].iter().copied().for_each(visit);
            }
            Switch { tag, cases, .. } => {
                visit(tag);
                self[cases].iter().for_each(|case| visit(case.value));
            }
            Select { cases, .. } => {
                for case in &self[cases] {
                    visit(case.channel);
                    if let SelectAction::Send(value) = case.action {
                        visit(value);
                    }
                }
            }
        }
    }

    /// Visits the locals that a statement itself defines.
    #[inline]
    pub fn for_each_defined(&self, stmt: StmtId, mut visit: impl FnMut(LocalId)) {
        match self[stmt].kind {
            StmtKind::Define(local, _) => visit(local),
            StmtKind::CommaOk { value: first, ok: second, .. }
            | StmtKind::Range { key: first, value: second, .. } => {
                [first, second].into_iter().flatten().for_each(visit);
            }
            StmtKind::Call { results, .. } => {
                self[results].iter().copied().flatten().for_each(visit)
            }
            StmtKind::Select { cases, .. } => {
                for case in &self[cases] {
                    if let SelectAction::Receive { value, ok } = case.action {
                        [value, ok].into_iter().flatten().for_each(&mut visit);
                    }
                }
            }
            _ => {}
        }
    }

    /// Visits the labels that a statement itself may jump to, once for each mention.
    #[inline]
    pub fn for_each_target(&self, stmt: StmtId, mut visit: impl FnMut(Label)) {
        match self[stmt].kind {
            StmtKind::Goto(label) => visit(label),
            StmtKind::Switch { cases, default, .. } => {
                self[cases].iter().map(|case| case.target).chain([default]).for_each(visit);
            }
            StmtKind::TypeSwitch { cases, default, .. } => {
                self[cases].iter().map(|case| case.target).chain([default]).for_each(visit);
            }
            StmtKind::Select { cases, default } => {
                self[cases].iter().map(|case| case.target).chain(default).for_each(visit);
            }
            _ => {}
        }
    }

    /// The blocks directly inside a statement, padded with empty ones.
    #[inline]
    pub fn blocks(&self, stmt: StmtId) -> [Block; 2] {
        match self[stmt].kind {
            StmtKind::If { then, otherwise, .. } => [then, otherwise],
            StmtKind::Block(body) | StmtKind::Loop(body) | StmtKind::Range { body, .. } => {
                [body, Block::EMPTY]
            }
            _ => [Block::EMPTY; 2],
        }
    }

    /// Visits an expression and then everything below it.
    pub fn walk_expr(&self, expr: ExprId, visit: &mut impl FnMut(ExprId)) {
        visit(expr);
        self.for_each_operand(expr, |operand| self.walk_expr(operand, visit));
    }

    /// Visits each statement of a block, and then the statements inside it.
    pub fn walk_stmts(&self, block: Block, visit: &mut impl FnMut(StmtId)) {
        for &stmt in &self[block] {
            visit(stmt);
            for inner in self.blocks(stmt).into_iter().filter(|inner| !inner.is_empty()) {
                self.walk_stmts(inner, visit);
            }
        }
    }

    /// Visits every expression in a block, at any depth.
    pub fn walk_exprs(&self, block: Block, visit: &mut impl FnMut(ExprId)) {
        self.walk_stmts(block, &mut |stmt| {
            self.for_each_expr(stmt, |expr| self.walk_expr(expr, visit))
        });
    }

    /// The procedures that need code: the root, the static ones, and the closures that these reach.
    /// Each comes after the procedure that contains it.
    pub fn live_procs(&self) -> Vec<ProcId> {
        let mut live = vec![ProcId::ROOT];
        live.extend(&self.static_procs);
        let mut next = 0;
        while next < live.len() && live.len() < self.procs.len() {
            self.walk_exprs(self[live[next]].body, &mut |expr| {
                if let ExprKind::Closure(proc) = self[expr].kind {
                    live.push(proc);
                }
            });
            next += 1;
        }
        live
    }
}
