//! Lists what each closure captures, and decides which captures are copies.
//!
//! Input: a pruned body.
//! Output: `Proc::captures`, in order of first use, and `LocalFlags::BY_REFERENCE`.
//! Invariant: a closure holds a copy only of a variable that cannot change once the closure exists.

use rustc_hash::FxHashSet;
use tuco_base::{BitSet, IdVec};
use tuco_ir::{Block, Body, ExprId, ExprKind, LocalFlags, LocalId, ProcId, ProcKind, StmtKind};
use tuco_types::Types;

use crate::loops::Regions;
use crate::prune::local_of;

/// A larger variable is cheaper to share than to copy.
const MAX_COPIED_BYTES: u64 = 128;

pub(crate) fn run(types: &Types, body: &mut Body) {
    if !body.locals.values().iter().any(|local| local.flags.contains(LocalFlags::CAPTURED)) {
        return;
    }
    let mut finder = Finder {
        types,
        body,
        regions: Regions::new(body),
        procs: Vec::new(),
        defined_in: IdVec::filled(body.locals.len(), 0),
        captured: BitSet::default(),
        changed: BitSet::default(),
        listed: FxHashSet::default(),
        captures: Vec::new(),
    };
    body.static_procs.iter().chain(&[ProcId::ROOT]).for_each(|&proc| finder.proc(proc));
    let Finder { changed, captures, .. } = finder;

    // All wrappers of one method value have one symbol, and it expects a copy of the receiver. So
    // any other closure that inlining has given the same variable takes a copy too.
    let is_bound = |proc: ProcId| matches!(body[proc].kind, ProcKind::MethodValue(_));
    let receivers: BitSet = captures
        .iter()
        .filter(|&&(proc, _)| is_bound(proc))
        .map(|(_, local)| local.index())
        .collect();

    for (proc, local) in captures {
        body.procs[proc].captures.push(local);
        let is_receiver = receivers.contains(local.index());
        let variable = &mut body.locals[local];
        let may_change =
            changed.contains(local.index()) || variable.flags.contains(LocalFlags::ADDRESS_TAKEN);
        if !is_receiver && (may_change || types.size_of(variable.ty) > MAX_COPIED_BYTES) {
            variable.flags |= LocalFlags::BY_REFERENCE | LocalFlags::ADDRESS_TAKEN;
        }
    }
}

struct Finder<'a> {
    types: &'a Types,
    body: &'a Body,
    regions: Regions,
    /// The procedures around the walk, each with the region in which its closure is made.
    procs: Vec<(ProcId, u32)>,
    defined_in: IdVec<LocalId, u32>,
    captured: BitSet,
    /// The locals that may be written after their first capture.
    changed: BitSet,
    listed: FxHashSet<(ProcId, LocalId)>,
    captures: Vec<(ProcId, LocalId)>,
}

impl Finder<'_> {
    fn proc(&mut self, id: ProcId) {
        let proc = &self.body[id];
        self.procs.push((id, self.regions.current()));
        let depth = self.regions.enter();
        for &local in proc.params.iter().chain(&proc.results) {
            self.defined_in[local] = self.regions.current();
        }
        self.block(proc.body);
        self.regions.leave(depth);
        self.procs.pop();
    }

    fn block(&mut self, block: Block) {
        let body = self.body;
        for &stmt in &body[block] {
            body.for_each_expr(stmt, |expr| body.walk_expr(expr, &mut |expr| self.expr(expr)));
            let mut depth = None;
            match body[stmt].kind {
                StmtKind::Assign(place, _) | StmtKind::Update(_, place, _) => {
                    self.write(local_of(self.types, body, place))
                }
                StmtKind::Return(values) if !values.is_empty() => {
                    let (proc, _) = self.procs[self.procs.len() - 1];
                    self.write(body[proc].results.iter().copied());
                }
                StmtKind::Loop(_) | StmtKind::Range { .. } => depth = Some(self.regions.enter()),
                _ => {}
            }
            body.for_each_defined(stmt, |local| self.defined_in[local] = self.regions.current());
            body.blocks(stmt).into_iter().for_each(|inner| self.block(inner));
            depth.into_iter().for_each(|depth| self.regions.leave(depth));
            self.regions.pass(body, stmt);
        }
    }

    fn write(&mut self, locals: impl IntoIterator<Item = LocalId>) {
        locals.into_iter().for_each(|local| _ = self.changed.insert(local.index()));
    }

    fn expr(&mut self, expr: ExprId) {
        match self.body[expr].kind {
            ExprKind::Closure(proc) => self.proc(proc),
            ExprKind::Local(local) => self.capture(local),
            _ => {}
        }
    }

    fn capture(&mut self, local: LocalId) {
        let owner = self.body[local].owner;
        let mut outermost_region = None;
        for &(proc, region) in self.procs.iter().rev().take_while(|&&(proc, _)| proc != owner) {
            if !self.listed.insert((proc, local)) {
                return;
            }
            self.captures.push((proc, local));
            outermost_region = Some(region);
        }
        // Earlier writes are over by now, unless a loop can bring them back without making a new
        // variable.
        if let Some(region) = outermost_region
            && self.captured.insert(local.index())
            && region == self.defined_in[local]
        {
            self.changed.remove(local.index());
        }
    }
}
