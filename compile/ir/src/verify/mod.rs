//! Checks that a body keeps the IR's rules:
//! - Nodes form a tree, and each closure is made in one place.
//! - A local is defined once, before its uses, by the procedure that owns it, and used only there
//!   or in its closures.
//! - A label is placed once. A jump stays in its procedure, enters no `If`, `Loop` or `Range`, and
//!   goes backward only to a label that says it loops.
//! - Types are canonical and typed, and operands have the types that their users expect
//!   (`typing.rs`).

mod typing;

use tuco_base::{BitSet, IdVec};

use crate::print::Printer;
use crate::{
    Block, Body, ExprId, ExprKind, Label, LocalFlags, LocalId, ProcId, ProcKind, Program, StmtId,
    StmtKind,
};

type Verdict = Result<(), String>;

fn require(holds: bool, rule: &str) -> Verdict {
    if holds { Ok(()) } else { Err(rule.into()) }
}

/// Describes the first fault in `body`, if it has one.
pub fn verify(program: &Program<'_>, body: &Body) -> Result<(), String> {
    let mut verifier = Verifier {
        program,
        body,
        proc: ProcId::ROOT,
        seen_exprs: BitSet::default(),
        seen_stmts: BitSet::default(),
        seen_procs: BitSet::default(),
        open_procs: BitSet::default(),
        defined: BitSet::default(),
        labels: IdVec::filled(body.label_count as usize, LabelState::Unseen),
        culprit: None,
    };
    let mut roots = std::iter::once(ProcId::ROOT).chain(body.static_procs.iter().copied());
    roots.try_for_each(|proc| verifier.proc(proc)).map_err(|fault| match verifier.culprit {
        Some(stmt) => {
            let text = Printer { body, program, name: String::new() }.head(stmt);
            format!("line {}: {fault}, in: {text}", body[stmt].pos.line())
        }
        None => fault,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum LabelState {
    Unseen,
    /// It is further down in an open block of this procedure.
    Ahead(ProcId),
    /// It has been passed, and its block is still open.
    Behind(ProcId, bool),
    Closed,
}

struct Verifier<'a> {
    program: &'a Program<'a>,
    body: &'a Body,
    proc: ProcId,
    seen_exprs: BitSet,
    seen_stmts: BitSet,
    seen_procs: BitSet,
    open_procs: BitSet,
    defined: BitSet,
    labels: IdVec<Label, LabelState>,
    /// The innermost statement that failed.
    culprit: Option<StmtId>,
}

impl Verifier<'_> {
    fn proc(&mut self, id: ProcId) -> Verdict {
        require(self.seen_procs.insert(id.index()), "a closure is made in two places")?;
        let (proc, outer) = (&self.body[id], std::mem::replace(&mut self.proc, id));
        self.open_procs.insert(id.index());
        if let ProcKind::MethodValue(_) = proc.kind {
            let is_copy =
                |&local: &LocalId| !self.body[local].flags.contains(LocalFlags::BY_REFERENCE);
            require(proc.captures.iter().all(is_copy), "a bound receiver is not a copy")?;
        }
        proc.params.iter().chain(&proc.results).try_for_each(|&local| self.define(local))?;
        self.scope(proc.body)?;
        self.open_procs.remove(id.index());
        self.proc = outer;
        Ok(())
    }

    /// Checks a block that no jump may enter.
    fn scope(&mut self, block: Block) -> Verdict {
        let mut labels = Vec::new();
        self.collect_labels(block, &mut labels);
        for &label in &labels {
            let state = std::mem::replace(&mut self.labels[label], LabelState::Ahead(self.proc));
            require(state == LabelState::Unseen, "a label is placed twice")?;
        }
        self.block(block)?;
        labels.into_iter().for_each(|label| self.labels[label] = LabelState::Closed);
        Ok(())
    }

    fn collect_labels(&self, block: Block, labels: &mut Vec<Label>) {
        for &stmt in &self.body[block] {
            match self.body[stmt].kind {
                StmtKind::Label { label, .. } => labels.push(label),
                StmtKind::Block(inner) => self.collect_labels(inner, labels),
                _ => {}
            }
        }
    }

    fn block(&mut self, block: Block) -> Verdict {
        self.body[block].iter().try_for_each(|&stmt| {
            self.stmt(stmt).inspect_err(|_| _ = self.culprit.get_or_insert(stmt))
        })
    }

    fn stmt(&mut self, stmt: StmtId) -> Verdict {
        let body = self.body;
        require(self.seen_stmts.insert(stmt.index()), "a statement has two parents")?;
        each(|visit| body.for_each_expr(stmt, visit), |expr| self.expr(expr))?;
        each(|visit| body.for_each_defined(stmt, visit), |local| self.define(local))?;
        each(|visit| body.for_each_target(stmt, visit), |label| self.jump(label))?;
        self.stmt_types(stmt)?;
        match body[stmt].kind {
            StmtKind::Label { label, loops } => {
                self.labels[label] = LabelState::Behind(self.proc, loops)
            }
            StmtKind::Block(inner) => self.block(inner)?,
            _ => body.blocks(stmt).into_iter().try_for_each(|block| self.scope(block))?,
        }
        Ok(())
    }

    fn jump(&self, label: Label) -> Verdict {
        match self.labels[label] {
            LabelState::Ahead(owner) | LabelState::Behind(owner, true) => {
                require(owner == self.proc, "a jump leaves its procedure")
            }
            LabelState::Behind(_, false) => {
                Err(format!("{label} is reached from below, but does not say that it loops"))
            }
            LabelState::Unseen | LabelState::Closed => {
                Err(format!("{label} is not in an enclosing block"))
            }
        }
    }

    fn define(&mut self, local: LocalId) -> Verdict {
        require(self.defined.insert(local.index()), "a local is defined twice")?;
        require(self.body[local].owner == self.proc, "a local is defined outside its owner")?;
        self.well_formed(self.body[local].ty)
    }

    fn expr(&mut self, expr: ExprId) -> Verdict {
        let body = self.body;
        require(self.seen_exprs.insert(expr.index()), "an expression has two parents")?;
        each(|visit| body.for_each_operand(expr, visit), |operand| self.expr(operand))?;
        match body[expr].kind {
            ExprKind::Local(local) if !self.defined.contains(local.index()) => {
                return Err(format!("{local} is not defined yet"));
            }
            ExprKind::Local(local) => require(
                self.open_procs.contains(body[local].owner.index()),
                "a local is out of reach",
            )?,
            ExprKind::Closure(proc) => self.proc(proc)?,
            _ => {}
        }
        self.well_formed(body[expr].ty)?;
        self.expr_types(expr)
    }
}

/// Runs `check` on each item that `iterate` visits, up to the first failure.
fn each<T>(
    iterate: impl FnOnce(&mut dyn FnMut(T)),
    mut check: impl FnMut(T) -> Verdict,
) -> Verdict {
    let mut verdict = Ok(());
    iterate(&mut |item| {
        if verdict.is_ok() {
            verdict = check(item);
        }
    });
    verdict
}
