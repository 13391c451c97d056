//! `-d=libfuzzer`: a byte for each branch of the source, which tells a fuzzer when an input has
//! gone somewhere new.
//!
//! The fuzzer reads every counter after every input, so none is spent on what the others imply, on
//! initializers, or on the branches that lowering itself adds.

use rustc_hash::FxHashSet;
use tuco_ir::{FuncId, FuncKey, Label, ProcId, StmtId, StmtKind};
use tuco_obj::Sym;
use tuco_ssa::{Cond, Op, Type};

use crate::Lower;
use crate::memory::Address;

/// The counters of one procedure.
pub(crate) struct Edges {
    sym: Sym,
    count: u64,
    /// The labels that a `switch` or `select` leads to.
    cases: FxHashSet<Label>,
}

impl Lower<'_> {
    pub(crate) fn start_edges(&mut self) {
        let Some(func) = self.func.filter(|_| self.cx.options.count_edges) else { return };
        let runs_once = self.proc == ProcId::ROOT
            && matches!(self.cx.program.funcs.key(func), FuncKey::InitVariables | FuncKey::Init(_));
        if runs_once || !self.guides_fuzzing(func) {
            return;
        }
        let sym = self.cx.symbols.part_of(self.sym, "..edges");
        self.frame.edges = Some(Edges { sym, count: 0, cases: FxHashSet::default() });

        let proc = &self.body[self.proc];
        let branches = |&stmt: &StmtId| {
            matches!(self.body[stmt].kind, StmtKind::If { .. } | StmtKind::Switch { .. })
        };
        if !self.body[proc.body].iter().any(branches) {
            self.count_edge();
        }
    }

    pub(crate) fn finish_edges(&mut self) {
        if let Some(edges) = &self.frame.edges {
            self.cx.catalog.define_edge_counters(edges.sym, edges.count);
        }
    }

    fn guides_fuzzing(&self, func: FuncId) -> bool {
        self.cx.configuration.release.guides_fuzzing(self.cx.program.home(func))
    }

    /// Whether the branches at the current position are counted.
    pub(crate) fn counts_edges(&self) -> bool {
        self.frame.edges.is_some()
            && self.inlined_func().is_none_or(|func| self.guides_fuzzing(func))
    }

    /// Counts the label that a statement is, if it is a case, and notes the cases that it leads to.
    pub(crate) fn count_cases(&mut self, stmt: StmtId) {
        let is_counted = self.counts_edges();
        let Some(edges) = self.frame.edges.as_mut().filter(|_| is_counted) else { return };
        match self.body[stmt].kind {
            StmtKind::Label { label, .. } if edges.cases.contains(&label) => self.count_edge(),
            StmtKind::Goto(_) => {}
            _ => self.body.for_each_target(stmt, |label| _ = edges.cases.insert(label)),
        }
    }

    /// Counts each time that control gets here.
    pub(crate) fn count_edge(&mut self) {
        let is_counted = self.counts_edges() && self.b.is_reachable();
        let Some(edges) = self.frame.edges.as_mut().filter(|_| is_counted) else { return };
        let (sym, index) = (edges.sym, edges.count);
        edges.count += 1;

        // After 255 comes 1, so an edge that was taken never looks as if it was not. This is the
        // "NeverZero" rule of the fuzzer AFL++.
        let counter = Address::at(self.symbol(sym)).plus(index);
        let old = self.load(Type::I8, counter);
        let wraps = self.compare_with(Cond::Eq, old, -1);
        let next = self.with_constant(Op::Add, old, 1);
        let next = self.binary(Op::Add, next, wraps);
        self.store(Type::I8, counter, next);
    }
}
