//! Finds out what a call calls, and replaces it with the callee's statements when that is
//! worthwhile.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tuco_base::{BitSet, List, Name, Pos};
use tuco_ir::{
    Body, Builtin, Callee, ExprId, ExprKind, FuncId, FuncKey, InlinedCall, Label, LocalFlags,
    LocalId, MethodName,
};
use tuco_ir::{ProcId, ProcKind, StmtId, StmtKind};
use tuco_types::TypeId;

use super::Simplifier;
use super::known::Held;
use super::worth::Heat;
use crate::describe;
use crate::inline::{self, Copied};

/// Closures passed to closures could otherwise be inlined without end, or at exponential cost.
const MAX_DEPTH: usize = 100;
const MAX_COPIED_NODES: usize = 200_000;

/// Something that can be inlined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Func(FuncId),
    Closure(ProcId),
}

type Results = List<Option<LocalId>>;
type Lineage = SmallVec<[Target; 4]>;

#[derive(Default)]
pub(super) struct Inliner {
    /// The procedures that an earlier walk has been through, in which only newly devirtualized
    /// calls are inlined.
    pub settled: BitSet,
    enabled: bool,
    big_caller: bool,
    /// The inlined calls around the walk, each with its `Return` statements so far.
    active: Vec<(Target, SmallVec<[StmtId; 4]>)>,
    /// The inlined procedures whose text the walk is in. Inlining one of them again would be
    /// recursion.
    lineage: Lineage,
    closures: FxHashMap<ProcId, ClosureState>,
    /// The suffixes in use, each with the number of times that it was asked for.
    suffixes: FxHashMap<Name, u32>,
    copied_nodes: usize,
}

#[derive(Default)]
struct ClosureState {
    lineage: Lineage,
    cost: Option<Option<u32>>,
    was_inlined: bool,
}

impl Inliner {
    /// Says whether a `Return` belongs to an inlined call, which will then rewrite it.
    pub fn takes_return(&mut self, stmt: StmtId) -> bool {
        self.active.last_mut().map(|(_, returns)| returns.push(stmt)).is_some()
    }
}

impl Simplifier<'_> {
    pub(super) fn begin_inlining(&mut self) {
        // The call in a `go` or `defer` wrapper stays: tracebacks name a goroutine or deferred call
        // after it.
        let defers_call = self.proc != ProcId::ROOT && self.body[self.proc].kind.is_wrapper();
        let inliner = &mut self.inliner;
        inliner.enabled = self.options.inline && !defers_call;
        inliner.big_caller =
            inliner.enabled && inline::is_big_caller(self.middle, self.body, self.proc);
        self.heat = if self.body[self.proc].kind == ProcKind::RangeBody {
            Heat::LOOP
        } else {
            Heat::default()
        };
        inliner.lineage = inliner
            .closures
            .get(&self.proc)
            .map(|closure| closure.lineage.clone())
            .unwrap_or_default();
    }

    pub(super) fn call(
        &mut self,
        stmt: StmtId,
        mut callee: Callee,
        mut args: List<ExprId>,
        results: Results,
    ) {
        let pos = self.body[stmt].pos;
        let is_old = self.inliner.settled.contains(self.proc.index())
            && self.inliner.active.is_empty()
            && !matches!(callee, Callee::Interface(..));
        match callee {
            Callee::Interface(receiver, name) => {
                self.fold(receiver);
                match self.devirtualize(receiver, name, args, pos) {
                    Some(direct) => (callee, args) = direct,
                    None if self.guard(stmt) => return,
                    None => self.unknown_receivers.push(receiver),
                }
            }
            Callee::Value(value) => match self.origin(value) {
                ExprKind::Func(func) => callee = Callee::Func(func),
                ExprKind::Closure(proc) if !is_old && self.should_inline_closure(proc, value) => {
                    return self.inline(Target::Closure(proc), args, results, pos);
                }
                _ => self.fold(value),
            },
            Callee::Func(_) => {}
        }
        if let Callee::Func(func) = callee
            && !is_old
            && self.has_room()
        {
            if self.should_inline(func, args, pos) {
                return self.inline(Target::Func(func), args, results, pos);
            }
            callee = Callee::Func(self.specialized(func, args).unwrap_or(func));
        }
        (0..args.len()).for_each(|index| self.fold(self.body[args][index]));
        self.body.stmts[stmt].kind = StmtKind::Call { callee, args, results };
        self.output.push(stmt);
    }

    fn devirtualize(
        &mut self,
        receiver: ExprId,
        name: MethodName,
        args: List<ExprId>,
        pos: Pos,
    ) -> Option<(Callee, List<ExprId>)> {
        let ty = match (
            self.held(receiver).filter(|_| self.options.optimize)?,
            self.body[receiver].kind,
        ) {
            (Held::Exactly(ty), _) => ty,
            (Held::NilOr(ty), kind) => {
                let local = match kind {
                    ExprKind::Local(local) => local,
                    _ => self.save(receiver),
                };
                let value = self.body.use_local(local, pos);
                let check = ExprKind::Builtin(Builtin::CheckNil, self.body.expr_lists.add([value]));
                let check = self.body.add_expr(check, TypeId::BOOL, pos);
                self.emit(StmtKind::Eval(check), pos);
                ty
            }
            _ => return None,
        };
        let program = &self.middle.program;
        if self.options.remark_level > 0 {
            let (receiver, method) =
                (describe::expr(program, self.body, receiver), self.types.names.text(name.name));
            let message =
                format!("devirtualizing {receiver}.{method} to {}", describe::ty(program, ty));
            self.middle.remark(self.body, pos, message);
        }
        // Under the race detector a wrapper keeps its frame, which reports and profiles show.
        let (method, value) = if self.options.race.is_none() && self.is_devirtualized_by_gc(ty) {
            self.method_past_wrapper(receiver, ty, name, pos)
        } else {
            (program.method(ty, name), self.body.add_expr(ExprKind::Unbox(receiver), ty, pos))
        };
        let args = [&[value], &self.body[args]].concat();
        Some((Callee::Func(method), self.body.expr_lists.add(args)))
    }

    /// Evaluates a simplified expression into a temporary now, and rewrites it to read that.
    fn save(&mut self, expr: ExprId) -> LocalId {
        let original = self.body[expr];
        let temporary = self.body.add_local(Name::EMPTY, original.ty, original.pos, self.proc);
        self.definitions.push(None);
        let value = self.body.exprs.push(original);
        self.emit(StmtKind::Define(temporary, value), original.pos);
        self.body.exprs[expr].kind = ExprKind::Local(temporary);
        temporary
    }

    /// The function being simplified, and what is inlined into it whose text the walk is in.
    pub(super) fn enclosing(&self) -> impl Iterator<Item = Target> {
        self.inliner.lineage.iter().copied().chain([Target::Func(self.func)])
    }

    pub(super) fn is_big_caller(&self) -> bool {
        self.inliner.big_caller
    }

    pub(super) fn has_room(&self) -> bool {
        self.inliner.enabled
            && self.inliner.active.len() < MAX_DEPTH
            && self.inliner.copied_nodes < MAX_COPIED_NODES
    }

    fn should_inline(&mut self, func: FuncId, args: List<ExprId>, pos: Pos) -> bool {
        if self.inliner.lineage.contains(&Target::Func(func))
            || self.middle.facts(func).intrinsic.is_some()
        {
            return false;
        }
        if func == self.func {
            return self.may_grow() && self.middle.source(func).unfolds;
        }
        let is_wrapper = || matches!(self.middle.program.funcs.key(func), FuncKey::Method(..));
        // The report of a race shows a wrapper only if it has a frame, as it does with gc.
        if self.options.race.is_some() && is_wrapper() {
            return false;
        }
        let fits =
            |cost| !self.inliner.big_caller || cost <= inline::BIG_CALLER_BUDGET || is_wrapper();
        let is_cheap = self.middle.inline_cost(func).is_ok_and(fits);
        (is_cheap
            || !self.inliner.big_caller && self.is_worth_more(func, args)
            || self.is_worth_its_heat(func, pos))
            && self.middle.source(func).body.as_ref().is_some_and(|body| self.may_adopt(func, body))
    }

    /// The race detector tells inlined statements by their callee, but would take the callee's
    /// closures for the caller's own.
    fn may_adopt(&self, callee: FuncId, body: &Body) -> bool {
        body.procs.len() == 1
            || !self.middle.hides_accesses(callee)
            || self.middle.hides_accesses(self.func)
    }

    fn should_inline_closure(&mut self, proc: ProcId, callee: ExprId) -> bool {
        let target = Target::Closure(proc);
        let recursive = proc == self.proc
            || self.inliner.lineage.contains(&target)
            || self.inliner.active.iter().any(|&(active, _)| active == target);
        if !self.has_room() || recursive {
            return false;
        }
        let called_twice = std::iter::successors(Some(callee), |&expr| self.func_source(expr)).any(|expr| {
            matches!(self.body[expr].kind, ExprKind::Local(name) if self.body[name].flags.contains(LocalFlags::CALLED_TWICE))
        });
        let closure = self.inliner.closures.entry(proc).or_default();
        let budget = match (called_twice || closure.was_inlined, self.inliner.big_caller) {
            (false, _) => inline::CALLED_ONCE_BUDGET,
            (true, false) => inline::CLOSURE_BUDGET,
            (true, true) => 2 * inline::BIG_CALLER_BUDGET,
        };
        let cost =
            *closure.cost.get_or_insert_with(|| inline::closure_cost(self.middle, self.body, proc));
        cost.is_some_and(|cost| cost <= budget)
    }

    fn inline(&mut self, target: Target, args: List<ExprId>, results: Results, pos: Pos) {
        let mut lineage = match target {
            Target::Func(_) => self.inliner.lineage.clone(),
            Target::Closure(proc) => {
                let closure = self.inliner.closures.entry(proc).or_default();
                closure.was_inlined = true;
                closure.lineage.clone()
            }
        };
        lineage.push(target);
        let copied = self.copy(target, &lineage, pos);
        for (index, &param) in copied.params.iter().enumerate() {
            self.emit_definition(Some(param), self.body[args][index], pos);
        }
        if let Target::Func(func) = target {
            self.leave_nil_to_wrapper(func, &copied.params, pos);
        }
        for &result in &copied.results {
            let zero = self.body.add_expr(ExprKind::Zero, self.body[result].ty, pos);
            self.emit(StmtKind::Define(result, zero), pos);
        }

        let outer_lineage = std::mem::replace(&mut self.inliner.lineage, lineage);
        self.inliner.active.push((target, SmallVec::new()));
        self.sequence(copied.block);
        let (_, returns) = self.inliner.active.pop().expect("the call was pushed above");
        self.inliner.lineage = outer_lineage;

        let values = self.rewrite_returns(&returns, &copied.results, pos);
        for (index, value) in values.into_iter().enumerate() {
            self.emit_definition(self.body[results][index], value, pos);
        }
    }

    fn copy(&mut self, target: Target, lineage: &Lineage, pos: Pos) -> Copied {
        let (from, callee, proc) = match target {
            Target::Func(func) => (self.middle.source(func).body.as_ref(), func, ProcId::ROOT),
            Target::Closure(proc) => (None, self.func, proc),
        };
        let original = &from.unwrap_or(self.body)[proc];
        let (callee, suffix) = original.original.unwrap_or((callee, original.suffix));
        let call =
            InlinedCall { callee, suffix, kind: original.kind, declared: original.pos, call: pos };
        if self.options.remark_level > 0 && !call.kind.is_wrapper() {
            let (name, suffix) =
                (describe::func(&self.middle.program, callee), self.types.names.text(call.suffix));
            self.middle.remark(self.body, pos, format!("inlining call to {name}{suffix}"));
        }
        let (old_procs, old_exprs) = (self.body.procs.len(), self.body.exprs.len());
        let copied = inline::copy_proc(from, proc, self.body, self.proc, call);
        self.inliner.copied_nodes += self.body.exprs.len() - old_exprs + 1;
        self.definitions.resize(self.body.locals.len(), None);
        self.jumps.resize(self.body.label_count as usize, 0);
        if self.body.procs.len() > old_procs {
            self.name_closures(old_procs, target, lineage);
        }
        copied
    }

    /// Gives the closures from `first` on names of their own, such as `.Callee.func1`.
    fn name_closures(&mut self, first: usize, target: Target, lineage: &Lineage) {
        let names = &self.types.names;
        if self.inliner.suffixes.is_empty() {
            self.inliner
                .suffixes
                .extend(self.body.procs.values()[..first].iter().map(|proc| (proc.suffix, 1)));
        }
        let mut prefix = names.text(self.body[self.proc].suffix).to_owned();
        if let Target::Func(func) = target {
            prefix = format!("{prefix}.{}", describe::short_func(&self.middle.program, func));
        }
        for proc in self.body.procs.ids().skip(first) {
            self.inliner
                .closures
                .insert(proc, ClosureState { lineage: lineage.clone(), ..Default::default() });
            if matches!(self.body[proc].kind, ProcKind::MethodValue(_)) {
                continue;
            }
            if self.options.keeps_closure_names {
                let owner = if let Target::Func(func) = target { func } else { self.func };
                let copy = &mut self.body.procs[proc];
                copy.original.get_or_insert((owner, copy.suffix));
            }

            let old = names.text(self.body[proc].suffix);
            let mut suffix =
                names.intern(&format!("{prefix}{}", old.strip_prefix(&prefix).unwrap_or(old)));
            while let Some(requests) = self.inliner.suffixes.get_mut(&suffix) {
                *requests += 1;
                suffix = names.intern(&format!("{}.{requests}", names.text(suffix)));
            }
            self.inliner.suffixes.insert(suffix, 1);
            self.body.procs[proc].suffix = suffix;
        }
    }

    /// Turns an inlined callee's returns into jumps to its end, and gives expressions for what it
    /// returns.
    fn rewrite_returns(
        &mut self,
        returns: &[StmtId],
        results: &[LocalId],
        pos: Pos,
    ) -> SmallVec<[ExprId; 4]> {
        let named =
            results.iter().any(|&result| self.body[result].flags.contains(LocalFlags::USED));
        let last = returns.last().copied().filter(|last| self.output.last() == Some(last));
        if let (Some(only), 1, false) = (last, returns.len(), named)
            && self.returned(only).len() == results.len()
        {
            // The values go straight to the caller, which can then see what they are.
            self.output.pop();
            self.reachable = true;
            return self.returned(only);
        }
        for &stmt in returns {
            self.returned(stmt).into_iter().for_each(|value| self.fold(value));
        }
        if !named {
            self.note_held_types(returns, results);
        }
        let jumping = &returns[..returns.len() - usize::from(last.is_some())];
        let end = (!jumping.is_empty()).then(|| self.body.add_label());
        jumping.iter().for_each(|&stmt| self.rewrite_return(stmt, results, named, end));
        last.into_iter().for_each(|stmt| self.rewrite_return(stmt, results, named, None));
        if let Some(label) = end {
            self.emit(StmtKind::Label { label, loops: false }, pos);
        }
        self.reachable |= !returns.is_empty();
        results.iter().map(|&result| self.body.use_local(result, pos)).collect()
    }

    fn returned(&self, stmt: StmtId) -> SmallVec<[ExprId; 4]> {
        let StmtKind::Return(values) = self.body[stmt].kind else {
            unreachable!("only returns are recorded")
        };
        self.body[values].into()
    }

    fn note_held_types(&mut self, returns: &[StmtId], results: &[LocalId]) {
        for (index, &result) in
            results.iter().enumerate().filter(|&(_, &r)| self.types.is_interface(self.body[r].ty))
        {
            let mut values =
                returns.iter().filter_map(|&stmt| self.returned(stmt).get(index).copied());
            if let Some(held) =
                values.try_fold(Held::Nil, |held, value| held.join(self.held(value)?))
            {
                self.held_types.insert(result, held);
            }
        }
    }

    /// `named` says that the values may mention the results, so that all must be evaluated before
    /// any is assigned.
    fn rewrite_return(
        &mut self,
        stmt: StmtId,
        results: &[LocalId],
        named: bool,
        end: Option<Label>,
    ) {
        let (start, pos) = (self.output.len(), self.body[stmt].pos);
        let values = self.returned(stmt);
        if named && values.len() > 1 {
            values.iter().for_each(|&value| _ = self.save(value));
        }
        for (&result, value) in results.iter().zip(values) {
            let place = self.body.use_local(result, pos);
            self.emit(StmtKind::Assign(place, value), pos);
        }
        end.into_iter().for_each(|label| self.emit(StmtKind::Goto(label), pos));
        self.body.stmts[stmt].kind =
            StmtKind::Block(self.body.stmt_lists.add(self.output.drain(start..)));
    }
}
