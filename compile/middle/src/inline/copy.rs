//! Copies a procedure into the middle of another, with new locals, labels and closures.
//!
//! The procedure may be a closure of the same body. The outer locals that it names then stay as
//! they are.
//! Invariant: a position's inline sites lead up to the procedure that holds it, and no further.

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use tuco_base::{InlineSite, List, Name, Pos};
use tuco_ir::{
    Block, Body, Builtin, Callee, Case, Element, Expr, ExprId, ExprKind, InlinedCall, Label, Local,
    LocalId, LocalOrigin,
};
use tuco_ir::{Proc, ProcId, SelectAction, SelectCase, StmtId, StmtKind, TypeCase};

pub(crate) struct Copied {
    pub params: SmallVec<[LocalId; 4]>,
    pub results: SmallVec<[LocalId; 4]>,
    /// Its `Return` statements are still the copied procedure's.
    pub block: Block,
}

/// Copies `proc` of `from`, or of `to` itself, for use in `host`. A wrapper leaves no trace: all
/// its code is at the call.
pub(crate) fn copy_proc(
    from: Option<&Body>,
    proc: ProcId,
    to: &mut Body,
    host: ProcId,
    call: InlinedCall,
) -> Copied {
    let placement = if call.kind.is_wrapper() {
        Placement::At(call.call)
    } else {
        Placement::Under(to.inlined.push(call))
    };
    let (procs, labels, sites) = Default::default();
    let count = from.map_or(0, |from| from.locals.len());
    let locals = FxHashMap::with_capacity_and_hasher(count, FxBuildHasher);
    let mut copier = Copier { from, to, placement, host, procs, locals, labels, sites };
    let copied = copier.parts(proc);

    for &param in &copied.params {
        to.locals[param].origin = LocalOrigin::InlinedParameter;
    }
    for &result in &copied.results {
        to.locals[result].origin = LocalOrigin::InlinedResult;
    }
    copied
}

/// Makes a function of a closure that is self-contained.
pub(crate) fn copy_out(from: &Body, proc: ProcId) -> Body {
    let (mut to, procs, locals, labels, sites) = Default::default();
    let root = Copier {
        from: Some(from),
        to: &mut to,
        placement: Placement::Unchanged,
        host: ProcId::ROOT,
        procs,
        locals,
        labels,
        sites,
    }
    .closure(proc);
    to.procs[root].suffix = Name::EMPTY;
    to
}

#[derive(Clone, Copy)]
enum Placement {
    Under(InlineSite),
    At(Pos),
    /// Inside a closure, which has a frame of its own.
    Unchanged,
}

struct Copier<'a> {
    from: Option<&'a Body>,
    to: &'a mut Body,
    placement: Placement,
    /// It owns the locals of the copied procedure, and `procs` those of that one's closures.
    host: ProcId,
    procs: FxHashMap<ProcId, ProcId>,
    locals: FxHashMap<LocalId, LocalId>,
    labels: FxHashMap<Label, Label>,
    sites: FxHashMap<InlineSite, InlineSite>,
}

impl Copier<'_> {
    fn source(&self) -> &Body {
        self.from.unwrap_or(self.to)
    }

    /// Maps a list's items. They are read by index, as the source may be what grows.
    fn map<T: Copy>(
        &mut self,
        list: List<T>,
        mut copy: impl FnMut(&mut Self, T) -> T,
    ) -> SmallVec<[T; 8]>
    where
        Body: std::ops::Index<List<T>, Output = [T]>,
    {
        (0..list.len()).map(|index| copy(self, self.source()[list][index])).collect()
    }

    fn parts(&mut self, proc: ProcId) -> Copied {
        let original = &self.source()[proc];
        let mut copied = Copied {
            params: original.params[..].into(),
            results: original.results[..].into(),
            block: original.body,
        };
        copied
            .params
            .iter_mut()
            .chain(&mut copied.results)
            .for_each(|local| *local = self.define(*local));
        copied.block = self.block(copied.block);
        copied
    }

    fn closure(&mut self, proc: ProcId) -> ProcId {
        let empty = Proc {
            params: Vec::new(),
            results: Vec::new(),
            captures: Vec::new(),
            ..self.source()[proc]
        };
        let copy = self.to.procs.push(empty);
        self.procs.insert(proc, copy);
        let outer = std::mem::replace(&mut self.placement, Placement::Unchanged);
        let Copied { params, results, block } = self.parts(proc);
        self.placement = outer;
        let new = &mut self.to.procs[copy];
        (new.params, new.results, new.body) = (params.into_vec(), results.into_vec(), block);
        copy
    }

    fn pos(&mut self, pos: Pos) -> Pos {
        match (self.placement, pos.site) {
            (Placement::Unchanged, _) => pos,
            (Placement::At(call), _) => call,
            (Placement::Under(site), None) => pos.inlined_at(Some(site)),
            (Placement::Under(_), Some(inner)) => pos.inlined_at(Some(self.site(inner))),
        }
    }

    fn site(&mut self, site: InlineSite) -> InlineSite {
        if let Some(&copy) = self.sites.get(&site) {
            return copy;
        }
        let original = self.source().inlined[site];
        let call = self.pos(original.call);
        let copy = self.to.inlined.push(InlinedCall { call, ..original });
        self.sites.insert(site, copy);
        copy
    }

    fn define(&mut self, local: LocalId) -> LocalId {
        let original = self.source()[local];
        let pos = self.pos(original.pos);
        let owner = *self.procs.get(&original.owner).unwrap_or(&self.host);
        let copy = self.to.locals.push(Local { pos, owner, same_as: None, ..original });
        self.locals.insert(local, copy);
        copy
    }

    fn define_optional(&mut self, local: Option<LocalId>) -> Option<LocalId> {
        local.map(|local| self.define(local))
    }

    fn label(&mut self, label: Label) -> Label {
        *self.labels.entry(label).or_insert_with(|| self.to.add_label())
    }

    fn block(&mut self, block: Block) -> Block {
        let stmts = self.map(block, Self::stmt);
        self.to.stmt_lists.add(stmts)
    }

    fn stmt(&mut self, stmt: StmtId) -> StmtId {
        use StmtKind::*;
        let original = self.source()[stmt];
        let kind = match original.kind {
            Define(local, value) => Define(self.define(local), self.expr(value)),
            Assign(place, value) => Assign(self.expr(place), self.expr(value)),
            Update(op, place, value) => Update(op, self.expr(place), self.expr(value)),
            Eval(value) => Eval(self.expr(value)),
            CommaOk { value, ok, source } => CommaOk {
                source: self.expr(source),
                value: self.define_optional(value),
                ok: self.define_optional(ok),
            },
            Call { callee, args, results } => {
                let (callee, args) = (self.callee(callee), self.exprs(args));
                let results = self.map(results, Self::define_optional);
                Call { callee, args, results: self.to.result_lists.add(results) }
            }
            Go(func) => Go(self.expr(func)),
            Defer { func, frame } => Defer { func: self.expr(func), frame: self.optional(frame) },
            Return(values) => Return(self.exprs(values)),
            Block(body) => Block(self.block(body)),
            If { cond, then, otherwise } => If {
                cond: self.expr(cond),
                then: self.block(then),
                otherwise: self.block(otherwise),
            },
            Loop(body) => Loop(self.block(body)),
            Range { subject, key, value, body } => Range {
                subject: self.expr(subject),
                key: self.define_optional(key),
                value: self.define_optional(value),
                body: self.block(body),
            },
            Switch { tag, cases, default } => {
                let cases = self.map(cases, |c, case| Case {
                    value: c.expr(case.value),
                    target: c.label(case.target),
                });
                Switch {
                    tag: self.expr(tag),
                    cases: self.to.cases.add(cases),
                    default: self.label(default),
                }
            }
            TypeSwitch { subject, cases, default } => {
                let cases =
                    self.map(cases, |c, case| TypeCase { target: c.label(case.target), ..case });
                TypeSwitch {
                    subject: self.expr(subject),
                    cases: self.to.type_cases.add(cases),
                    default: self.label(default),
                }
            }
            Select { cases, default } => {
                let cases = self.map(cases, Self::select_case);
                Select {
                    cases: self.to.select_cases.add(cases),
                    default: default.map(|label| self.label(label)),
                }
            }
            Label { label, loops } => Label { label: self.label(label), loops },
            Goto(label) => Goto(self.label(label)),
        };
        let pos = self.pos(original.pos);
        self.to.add_stmt(kind, pos)
    }

    fn callee(&mut self, callee: Callee) -> Callee {
        match callee {
            Callee::Func(_) => callee,
            Callee::Value(value) => Callee::Value(self.expr(value)),
            Callee::Interface(receiver, name) => Callee::Interface(self.expr(receiver), name),
        }
    }

    fn select_case(&mut self, case: SelectCase) -> SelectCase {
        let channel = self.expr(case.channel);
        let action = match case.action {
            SelectAction::Send(value) => SelectAction::Send(self.expr(value)),
            SelectAction::Receive { value, ok } => SelectAction::Receive {
                value: self.define_optional(value),
                ok: self.define_optional(ok),
            },
        };
        SelectCase { channel, action, target: self.label(case.target), pos: self.pos(case.pos) }
    }

    fn optional(&mut self, expr: Option<ExprId>) -> Option<ExprId> {
        expr.map(|expr| self.expr(expr))
    }

    fn exprs(&mut self, list: List<ExprId>) -> List<ExprId> {
        let exprs = self.map(list, Self::expr);
        self.to.expr_lists.add(exprs)
    }

    fn elements(&mut self, list: List<Element>) -> List<Element> {
        let elements = self
            .map(list, |copier, element| Element { value: copier.expr(element.value), ..element });
        self.to.elements.add(elements)
    }

    fn expr(&mut self, expr: ExprId) -> ExprId {
        use ExprKind::*;
        let Expr { kind, ty, pos } = self.source()[expr];
        let kind = match kind {
            Zero | Bool(_) | Int(_) | Float(_) | Exact(_) | Global(_) | Func(_) => kind,
            String(text) => {
                String(self.from.map_or(text, |from| self.to.bytes.add(from[text].iter().copied())))
            }
            Local(local) => Local(self.locals.get(&local).copied().unwrap_or(local)),
            Closure(proc) => Closure(self.closure(proc)),
            Unary(op, x) => Unary(op, self.expr(x)),
            Binary(op, x, y) => Binary(op, self.expr(x), self.expr(y)),
            Concat(parts) => Concat(self.exprs(parts)),
            Deref(x) => Deref(self.expr(x)),
            AddressOf(x) => AddressOf(self.expr(x)),
            Field(x, index) => Field(self.expr(x), index),
            Index(x, index) => Index(self.expr(x), self.expr(index)),
            MapIndex(x, key) => MapIndex(self.expr(x), self.expr(key)),
            Slice { operand, low, high, max } => Slice {
                operand: self.expr(operand),
                low: self.optional(low),
                high: self.optional(high),
                max: self.optional(max),
            },
            Convert(x) => Convert(self.expr(x)),
            Assert(x) => Assert(self.expr(x)),
            Unbox(x) => Unbox(self.expr(x)),
            Composite(elements) => Composite(self.elements(elements)),
            SliceLiteral { len, elements, is_variadic } => {
                SliceLiteral { len, elements: self.elements(elements), is_variadic }
            }
            MapLiteral(entries) => MapLiteral(self.exprs(entries)),
            New(x) => New(self.expr(x)),
            Builtin(builtin, args) => Builtin(outside_wrapper(builtin), self.exprs(args)),
        };
        let pos = self.pos(pos);
        self.to.add_expr(kind, ty, pos)
    }
}

/// `runtime.panicwrap` parses the name of the function that called it, so only a real wrapper may.
/// The inliner sends a nil pointer to that first.
fn outside_wrapper(builtin: Builtin) -> Builtin {
    if builtin == Builtin::CheckWrapperReceiver { Builtin::CheckNil } else { builtin }
}
