//! Folds constants, drops unreachable code, devirtualizes and inlines, all in one forward walk.
//!
//! Input: a pruned body, whose flags say which locals never change.
//! Output: an equivalent body that needs pruning again.
//! Invariant: what the walk knows about a local holds wherever the local is used, because its one
//! definition dominates its uses. So closures can wait until their turn, and one whose calls are
//! all inlined never gets a turn.

mod assigned;
mod call;
mod fold;
mod guard;
mod known;
mod nil_receiver;
mod worth;

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tuco_base::{BitSet, List, Pos};
use tuco_ir::{
    Block, Body, Builtin, Case, ExprId, ExprKind, FuncId, Label, LocalId, ProcId, ProcKind, StmtId,
    StmtKind,
};
use tuco_types::Types;

use self::call::Inliner;
use self::known::Held;
use self::worth::Heat;
use crate::prune::is_unchanged;
use crate::{Middle, Options};

/// Returns the expressions that now name a variable, and were `*p` in the source.
pub(crate) fn run(middle: &Middle<'_>, func: FuncId, body: &mut Body, options: Options) -> BitSet {
    let roots: SmallVec<[ProcId; 2]> =
        body.static_procs.iter().copied().chain([ProcId::ROOT]).collect();
    let mut simplifier = Simplifier {
        middle,
        types: middle.program.types,
        func,
        options,
        definitions: vec![None; body.locals.len()],
        held_types: FxHashMap::default(),
        unknown_receivers: Vec::new(),
        jumps: vec![0; body.label_count as usize],
        input: Vec::with_capacity(body.stmts.len()),
        output: Vec::with_capacity(body.stmts.len()),
        body,
        proc: ProcId::ROOT,
        reachable: true,
        waiting: BinaryHeap::new(),
        wanted: BitSet::default(),
        inliner: Inliner::default(),
        heat: Heat::default(),
        growth: 0,
        hot_growth: 0,
        guarded: BitSet::default(),
        were_indirect: BitSet::default(),
    };
    simplifier.walk(&roots);
    if options.inline && options.optimize && simplifier.learn_from_assignments() {
        simplifier.inliner.settled = std::mem::take(&mut simplifier.wanted);
        simplifier.jumps = vec![0; simplifier.body.label_count as usize];
        simplifier.walk(&roots);
    }
    simplifier.were_indirect
}

struct Simplifier<'a> {
    middle: &'a Middle<'a>,
    types: &'a Types,
    func: FuncId,
    options: Options,
    body: &'a mut Body,
    /// For each local that never changes, the expression that defines it.
    definitions: Vec<Option<ExprId>>,
    /// What the interface variables that do change can hold.
    held_types: FxHashMap<LocalId, Held>,
    /// The receivers of the interface calls that remain.
    unknown_receivers: Vec<ExprId>,
    /// How many reachable jumps to each label there have been.
    jumps: Vec<u32>,
    proc: ProcId,
    reachable: bool,
    /// The statements of the blocks around the walk: as they were, and as they will be.
    input: Vec<StmtId>,
    output: Vec<StmtId>,
    /// Later closures go first, as they may inline earlier ones.
    waiting: BinaryHeap<ProcId>,
    wanted: BitSet,
    inliner: Inliner,
    heat: Heat,
    /// The size of what has been inlined though it is over the budget.
    growth: u32,
    /// The same for what a profile asked for.
    hot_growth: u32,
    /// The interface calls that remain behind guesses.
    guarded: BitSet,
    were_indirect: BitSet,
}

impl Simplifier<'_> {
    fn walk(&mut self, roots: &[ProcId]) {
        roots.iter().for_each(|&proc| self.want(proc));
        while let Some(proc) = self.waiting.pop() {
            self.proc(proc);
        }
    }

    /// Notes that a procedure will be compiled.
    fn want(&mut self, proc: ProcId) {
        // Every copy of a method value's wrapper has one symbol, so they must all stay alike.
        if !matches!(self.body[proc].kind, ProcKind::MethodValue(_))
            && self.wanted.insert(proc.index())
        {
            self.waiting.push(proc);
        }
    }

    fn proc(&mut self, proc: ProcId) {
        (self.proc, self.reachable) = (proc, true);
        self.begin_inlining();
        self.body.procs[proc].body = self.block(self.body[proc].body, self.heat);
    }

    fn block(&mut self, block: Block, heat: Heat) -> Block {
        let (start, outer) = (self.output.len(), std::mem::replace(&mut self.heat, heat));
        self.sequence(block);
        self.heat = outer;
        let stmts = &self.output[start..];
        let simplified = if stmts.len() <= block.len() {
            let reused = block.slice(0, stmts.len());
            self.body.stmt_lists[reused].copy_from_slice(stmts);
            reused
        } else {
            self.body.stmt_lists.add(stmts.iter().copied())
        };
        self.output.truncate(start);
        simplified
    }

    /// Simplifies the statements of a block onto the end of the output.
    fn sequence(&mut self, block: Block) {
        let (start, heat) = (self.input.len(), self.heat);
        // A later jump may revive a looping label, and with it the definitions before it.
        let last_loop = self.flatten(block);
        for index in start..self.input.len() {
            self.reachable |= Some(index) <= last_loop;
            let stmt = self.input[index];
            match self.body[stmt].kind {
                StmtKind::Label { label, loops } => self.label(stmt, label, loops),
                _ if self.reachable => self.stmt(stmt),
                _ => {}
            }
        }
        self.input.truncate(start);
        self.heat = heat;
    }

    /// Adds a block's statements to the input, and returns the index there of its last looping
    /// label.
    fn flatten(&mut self, block: Block) -> Option<usize> {
        let mut last_loop = None;
        for index in 0..block.len() {
            let stmt = self.body[block][index];
            match self.body[stmt].kind {
                StmtKind::Block(inner) => last_loop = self.flatten(inner).or(last_loop),
                kind => {
                    if let StmtKind::Label { loops: true, .. } = kind {
                        last_loop = Some(self.input.len());
                    }
                    self.input.push(stmt);
                }
            }
        }
        last_loop
    }

    fn label(&mut self, stmt: StmtId, label: Label, loops: bool) {
        // The enclosing statement is not in the output yet, so a jump just before it may look
        // adjacent too. That is harmless: no jump enters a nested block.
        if let Some(&last) = self.output.last().filter(|_| self.options.optimize)
            && matches!(self.body[last].kind, StmtKind::Goto(target) if target == label)
        {
            self.output.pop();
            self.jumps[label.index()] -= 1;
            self.reachable = true;
        }
        if loops || self.jumps[label.index()] > 0 {
            self.output.push(stmt);
            self.reachable = true;
        }
    }

    fn stmt(&mut self, stmt: StmtId) {
        let pos = self.body[stmt].pos;
        match self.body[stmt].kind {
            StmtKind::Define(local, value) => self.define(local, value),
            StmtKind::Call { callee, args, results } => {
                return self.call(stmt, callee, args, results);
            }
            StmtKind::Return(_) if self.inliner.takes_return(stmt) => self.reachable = false,
            StmtKind::If { cond, then, otherwise } => {
                return self.branch(stmt, cond, then, otherwise);
            }
            StmtKind::Loop(body) => {
                self.body.stmts[stmt].kind = StmtKind::Loop(self.block(body, Heat::LOOP));
                self.reachable = false;
            }
            StmtKind::Range { subject, key, value, body } => {
                self.fold(subject);
                self.body.stmts[stmt].kind =
                    StmtKind::Range { subject, key, value, body: self.block(body, Heat::LOOP) };
                self.reachable = true;
            }
            StmtKind::CommaOk { value, ok, source } => {
                self.fold_operands(source);
                if let Some(holds) = self.known_assertion(source) {
                    return self.decided_assertion(value, ok, source, holds, pos);
                }
            }
            _ => return self.plain(stmt),
        }
        self.output.push(stmt);
    }

    /// Simplifies a statement that has no blocks and defines nothing of a known value.
    fn plain(&mut self, stmt: StmtId) {
        let mut exprs = SmallVec::<[ExprId; 4]>::new();
        self.body.for_each_expr(stmt, |expr| exprs.push(expr));
        exprs.into_iter().for_each(|expr| self.fold(expr));
        let target = match self.body[stmt].kind {
            StmtKind::Switch { tag, cases, default } => self.known_case(tag, cases, default),
            StmtKind::TypeSwitch { subject, cases, default } => {
                let target = self.known_type_case(subject, cases, default);
                target.inspect(|_| self.emit(StmtKind::Eval(subject), self.body[stmt].pos))
            }
            _ => None,
        };
        if let Some(label) = target {
            self.body.stmts[stmt].kind = StmtKind::Goto(label);
        }
        if let StmtKind::Switch { .. } | StmtKind::TypeSwitch { .. } | StmtKind::Select { .. } =
            self.body[stmt].kind
        {
            self.heat = self.heat.under_condition();
        }
        self.body.for_each_target(stmt, |label| self.jumps[label.index()] += 1);
        self.reachable = match self.body[stmt].kind {
            StmtKind::Eval(value) => !matches!(
                self.body[value].kind,
                ExprKind::Builtin(Builtin::Panic | Builtin::PanicRangeState, _)
            ),
            StmtKind::Assign(..)
            | StmtKind::Update(..)
            | StmtKind::Go(_)
            | StmtKind::Defer { .. } => true,
            _ => false,
        };
        self.output.push(stmt);
    }

    fn define(&mut self, local: LocalId, value: ExprId) {
        let remembered = self.options.optimize && is_unchanged(self.body, local);
        // Giving a closure another name is not yet a reason to compile it.
        if !(remembered && self.known_closure(value).is_some()) {
            self.fold(value);
        }
        if remembered {
            self.definitions[local.index()] = Some(value);
            self.body.locals[local].same_as = self.is_stable(value).then_some(value);
        }
    }

    fn branch(&mut self, stmt: StmtId, cond: ExprId, then: Block, otherwise: Block) {
        self.fold(cond);
        if let Some(truth) = self.known_truth(cond) {
            if !matches!(self.body[cond].kind, ExprKind::Bool(_)) {
                self.emit(StmtKind::Eval(cond), self.body[stmt].pos);
            }
            return self.sequence(if truth { then } else { otherwise });
        }
        let then = self.block(then, self.heat_of_arm(then));
        let then_continues = std::mem::replace(&mut self.reachable, true);
        let otherwise = self.block(otherwise, self.heat_of_arm(otherwise));
        self.body.stmts[stmt].kind = StmtKind::If { cond, then, otherwise };
        self.reachable |= then_continues;
        self.output.push(stmt);
    }

    fn known_case(&self, tag: ExprId, cases: List<Case>, default: Label) -> Option<Label> {
        self.compare(tag, tag)?;
        for case in &self.body[cases] {
            if self.compare(tag, case.value)?.is_eq() {
                return Some(case.target);
            }
        }
        Some(default)
    }

    /// Replaces `value, ok := x.(T)` when it is known whether the assertion `holds`.
    fn decided_assertion(
        &mut self,
        value: Option<LocalId>,
        ok: Option<LocalId>,
        source: ExprId,
        holds: bool,
        pos: Pos,
    ) {
        let ExprKind::Assert(operand) = self.body[source].kind else {
            unreachable!("only assertions are decided")
        };
        if !holds {
            self.emit(StmtKind::Eval(operand), pos);
        }
        self.body.exprs[source].kind =
            if holds { ExprKind::Unbox(operand) } else { ExprKind::Zero };
        self.emit_definition(value, source, pos);
        if let Some(ok) = ok {
            let truth = self.body.add_expr(ExprKind::Bool(holds), self.body[ok].ty, pos);
            self.emit_definition(Some(ok), truth, pos);
        }
    }

    /// Adds a statement that is already simplified.
    fn emit(&mut self, kind: StmtKind, pos: Pos) {
        self.output.push(self.body.add_stmt(kind, pos));
    }

    /// Simplifies `value`, and defines `local` as it or just evaluates it.
    fn emit_definition(&mut self, local: Option<LocalId>, value: ExprId, pos: Pos) {
        match local {
            Some(local) => self.define(local, value),
            None => self.fold(value),
        }
        self.emit(local.map_or(StmtKind::Eval(value), |local| StmtKind::Define(local, value)), pos);
    }
}
