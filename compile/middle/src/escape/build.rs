//! Builds a function's flow graph from its statements.

use tuco_base::{BitSet, List, Name, Pos};
use tuco_ir::{
    Block, Body, Builtin, Callee, ExprId, ExprKind, FuncId, Intrinsic, LocalFlags, LocalId,
    MAX_FRAME_TEMPORARY, Pragmas, ProcId, SelectAction, StmtId, StmtKind,
};
use tuco_types::{Basic, TypeId, TypeKind, Types};

use super::Assumed;
use super::graph::{Graph, Location, LocationId, Subject};
use super::leaks::{Leaks, Sink};
use crate::loops::Regions;
use crate::prune::{is_array, is_unchanged, local_of, whole_place};
use crate::{Inlined, Middle};

const MAX_STACK_VARIABLE: u64 = 128 << 10;
pub(super) const PART_OF_HUGE_VALUE: &str = "part of a value too large for the stack";

pub(super) fn run(middle: &Middle<'_>, inlined: &Inlined, assumed: &Assumed) -> Graph {
    let body = &inlined.body;
    let mut builder = Builder {
        middle,
        types: middle.program.types,
        body,
        assumed,
        were_indirect: &inlined.were_indirect,
        graph: Graph::new(body.locals.len(), body.procs.len()),
        regions: Regions::new(body),
        proc: ProcId::ROOT,
        definitions: vec![None; body.locals.len()],
        writes: 0,
        exposed: BitSet::default(),
        pos: Pos::NONE,
    };
    builder.proc(ProcId::ROOT);
    for &proc in &body.static_procs {
        builder.proc(proc);
        builder.expose(proc);
    }
    builder.graph
}

/// Where a value goes, and how often it is dereferenced on the way.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    pub holder: Option<LocationId>,
    pub derefs: i32,
    /// How it gets to the heap, if it does.
    why: &'static str,
}

impl Flow {
    pub const NOWHERE: Self = Self { holder: None, derefs: 0, why: "" };
    pub const MUTATOR: Self = Self::to(LocationId::MUTATOR);

    pub const fn to(holder: LocationId) -> Self {
        Self { holder: Some(holder), derefs: 0, why: "" }
    }

    pub fn heap(why: &'static str) -> Self {
        Self { why, ..Self::to(LocationId::HEAP) }
    }

    fn to_local(local: Option<LocalId>) -> Self {
        Self { holder: local.map(LocationId::of), ..Self::NOWHERE }
    }

    pub fn shift(self, derefs: i32) -> Self {
        Self { derefs: self.derefs + derefs, ..self }
    }
}

/// An expression, and when it is evaluated.
#[derive(Clone, Copy)]
struct Reading {
    expr: ExprId,
    /// How many statements that may write came before it.
    writes: u32,
}

impl Reading {
    fn of(self, operand: ExprId) -> Self {
        Self { expr: operand, ..self }
    }
}

pub(super) struct Builder<'a> {
    middle: &'a Middle<'a>,
    pub types: &'a Types,
    pub body: &'a Body,
    assumed: &'a Assumed,
    were_indirect: &'a BitSet,
    pub graph: Graph,
    regions: Regions,
    pub proc: ProcId,
    /// For each local that never changes, the expression that defines it.
    definitions: Vec<Option<Reading>>,
    writes: u32,
    /// The closures that may be called from places that the analysis does not see.
    exposed: BitSet,
    pos: Pos,
}

impl Builder<'_> {
    pub fn proc(&mut self, id: ProcId) {
        let proc = &self.body[id];
        let outer = (std::mem::replace(&mut self.proc, id), self.pos);
        let depth = self.regions.enter();
        self.graph.extents[id].0 = self.regions.current();
        proc.params.iter().chain(&proc.results).for_each(|&local| self.add_variable(local));
        for &local in proc.params.iter().chain(&proc.results) {
            if self.is_huge(self.body[local].ty) {
                self.connect(Flow::heap(PART_OF_HUGE_VALUE), LocationId::of(local));
            }
        }
        proc.results
            .iter()
            .for_each(|&result| self.graph.locations[LocationId::of(result)].born = 0);
        self.block(proc.body);
        self.graph.extents[id].1 = self.regions.begun();
        self.regions.leave(depth);
        (self.proc, self.pos) = outer;
    }

    /// Whether a value has pointers, and lowering makes its copies on the heap. Variables and
    /// allocations of that size are there already; parameters, results and literals are not.
    pub fn is_huge(&self, ty: TypeId) -> bool {
        self.types.size_of(ty) > MAX_FRAME_TEMPORARY && self.types.has_pointers(ty)
    }

    fn location(&self, subject: Subject) -> Location {
        Location {
            subject,
            proc: self.proc,
            region: self.regions.current(),
            born: self.regions.begun(),
            last_edge: None,
        }
    }

    pub fn add_location(&mut self, subject: Subject) -> LocationId {
        let id = self.graph.locations.push(self.location(subject));
        self.graph.holders.push(id);
        id
    }

    fn add_variable(&mut self, local: LocalId) {
        self.graph.locations[LocationId::of(local)] = self.location(Subject::Local(local));
        self.graph.holders.push(LocationId::of(local));
    }

    fn define(&mut self, local: LocalId) {
        self.add_variable(local);
        let limit = if self.body[local].name == Name::EMPTY {
            MAX_FRAME_TEMPORARY
        } else {
            MAX_STACK_VARIABLE
        };
        if self.types.size_of(self.body[local].ty) > limit {
            self.graph.too_large.push(LocationId::of(local));
        }
    }

    pub fn connect(&mut self, flow: Flow, source: LocationId) {
        let Some(holder) = flow.holder else { return };
        let edge = self.graph.add_edge(holder, source, flow.derefs);
        if holder == LocationId::HEAP && self.middle.options.remark_level > 1 {
            self.graph.notes.push((edge, self.pos, flow.why));
        }
    }

    /// A flow that leads to all of `flows`.
    pub fn fork(&mut self, flows: impl IntoIterator<Item = Flow>) -> Flow {
        let mut flows = flows.into_iter().filter(|flow| flow.holder.is_some()).peekable();
        let first = flows.next().unwrap_or(Flow::NOWHERE);
        if flows.peek().is_none() {
            return first;
        }
        let fork = self.graph.locations.push(self.location(Subject::None));
        [first].into_iter().chain(flows).for_each(|flow| self.connect(flow, fork));
        Flow::to(fork)
    }

    /// Notes that unknown code may call a closure, and take its results to be on the heap.
    pub fn expose(&mut self, proc: ProcId) {
        if self.exposed.insert(proc.index()) {
            for &result in &self.body[proc].results {
                self.connect(Flow::heap("returned by a closure"), LocationId::of(result));
            }
        }
    }

    /// Where a value first came from, through copies and conversions of functions.
    pub fn origin(&self, expr: ExprId) -> ExprKind {
        match self.body[expr].kind {
            ExprKind::Local(local) if let Some(definition) = self.definitions[local.index()] => {
                self.origin(definition.expr)
            }
            ExprKind::Convert(operand)
                if matches!(self.types.underlying_kind(self.body[expr].ty), TypeKind::Func(_)) =>
            {
                self.origin(operand)
            }
            kind => kind,
        }
    }

    fn block(&mut self, block: Block) {
        // It may be a loop's or a closure's, which runs after writes that come later in the text.
        self.writes += 1;
        for &stmt in &self.body[block] {
            self.pos = self.body[stmt].pos;
            self.stmt(stmt);
            self.writes += u32::from(self.may_write(stmt));
            self.regions.pass(self.body, stmt);
        }
    }

    /// Whether a variable or memory can have another value after the statement than before.
    fn may_write(&self, stmt: StmtId) -> bool {
        use Builtin::{Append, AppendSlice, Copy, Receive};
        match self.body[stmt].kind {
            StmtKind::Define(_, value) => {
                matches!(
                    self.body[value].kind,
                    ExprKind::Builtin(Append | AppendSlice | Copy | Receive, _)
                )
            }
            _ => true,
        }
    }

    fn stmt(&mut self, stmt: StmtId) {
        let body = self.body;
        if !matches!(body[stmt].kind, StmtKind::Range { .. }) {
            body.for_each_defined(stmt, |local| self.define(local));
        }
        match body[stmt].kind {
            StmtKind::Define(local, value) if is_unchanged(body, local) => {
                self.named_value(Flow::to_local(Some(local)), value);
                self.definitions[local.index()] =
                    Some(Reading { expr: value, writes: self.writes });
            }
            StmtKind::Define(local, value) => self.expr(Flow::to_local(Some(local)), value),
            StmtKind::Assign(place, value) => self.assign(place, value),
            StmtKind::Update(_, place, value) => {
                self.place(place);
                self.expr(Flow::NOWHERE, value);
            }
            StmtKind::CommaOk { value, source, .. } => self.expr(Flow::to_local(value), source),
            StmtKind::Call { callee, args, results } => self.call(callee, args, &body[results]),
            StmtKind::Go(func) => {
                self.graph.started.push(func);
                self.expr(Flow::heap("started as a goroutine"), func);
            }
            StmtKind::Defer { func, frame } => {
                let runs_once =
                    frame.is_none() && self.regions.current() == self.graph.extents[self.proc].0;
                self.expr(
                    if runs_once { Flow::NOWHERE } else { Flow::heap("deferred in a loop") },
                    func,
                );
            }
            StmtKind::Return(values) => {
                for (&result, &value) in body[self.proc].results.iter().zip(&body[values]) {
                    self.expr(Flow::to_local(Some(result)), value);
                }
            }
            StmtKind::Loop(turn) => {
                let depth = self.regions.enter();
                self.block(turn);
                self.regions.leave(depth);
            }
            StmtKind::Range { subject, key, value, body: turn } => {
                let held = self.add_location(Subject::None);
                self.expr(Flow::to(held), subject);
                let depth = self.regions.enter();
                [key, value].into_iter().flatten().for_each(|local| self.define(local));
                if value.is_some_and(|value| self.types.has_pointers(body[value].ty)) {
                    self.connect(
                        Flow::to_local(value)
                            .shift(i32::from(!is_array(self.types, body, subject))),
                        held,
                    );
                }
                self.block(turn);
                self.regions.leave(depth);
            }
            StmtKind::Select { cases, .. } => {
                for case in &body[cases] {
                    self.expr(Flow::NOWHERE, case.channel);
                    if let SelectAction::Send(value) = case.action {
                        self.expr(Flow::heap("sent on a channel"), value);
                    }
                }
            }
            _ => {
                body.for_each_expr(stmt, |expr| self.expr(Flow::NOWHERE, expr));
                body.blocks(stmt).into_iter().for_each(|inner| self.block(inner));
            }
        }
    }

    fn assign(&mut self, place: ExprId, value: ExprId) {
        let flow = self.place(place);
        if self.header_of_data_field(place).is_some() {
            self.address_arithmetic(Flow::heap("stored in a reflect header"), value);
        } else if flow.holder == Some(LocationId::HEAP) && self.stays_in_same_object(place, value) {
            self.expr(Flow::NOWHERE, value);
        } else {
            self.expr(flow, value);
        }
    }

    /// Evaluates the target of an assignment, and says where the assigned value goes.
    fn place(&mut self, place: ExprId) -> Flow {
        // Code that hides a variable's address from this analysis may count on what gc does with
        // `p.f = x`.
        if self.were_indirect.contains(place.index())
            && local_of(self.types, self.body, place)
                .is_some_and(|v| self.body[v].flags.contains(LocalFlags::ADDRESS_TAKEN))
        {
            return Flow::heap("stored through a pointer");
        }
        match self.body[place].kind {
            ExprKind::Local(local) => Flow::to_local(Some(local)),
            ExprKind::Field(outer, _) => self.place(outer),
            ExprKind::Index(outer, index) => {
                self.expr(Flow::NOWHERE, index);
                if is_array(self.types, self.body, outer) {
                    return self.place(outer);
                }
                self.expr(Flow::MUTATOR, outer);
                Flow::heap("stored in a slice")
            }
            ExprKind::Deref(pointer) => {
                self.expr(Flow::MUTATOR, pointer);
                Flow::heap("stored through a pointer")
            }
            ExprKind::MapIndex(map, key) => {
                self.expr(Flow::NOWHERE, map);
                self.expr(Flow::heap("used as a map key"), key);
                Flow::heap("stored in a map")
            }
            _ => Flow::heap("stored in a package-level variable"),
        }
    }

    /// Whether an assignment such as `p.buf = p.buf[n:]` or `s[i] = s[j]` only moves pointers
    /// within one object.
    fn stays_in_same_object(&self, place: ExprId, value: ExprId) -> bool {
        let now = |expr| Reading { expr, writes: self.writes };
        let mut value = self.behind_temporary(now(value));
        if let ExprKind::Slice { operand, .. } = self.body[value.expr].kind {
            value = self.behind_temporary(value.of(operand));
        }

        let place = now(place);
        match [place, value]
            .map(|part| self.body[whole_place(self.types, self.body, part.expr)].kind)
        {
            [ExprKind::Deref(a), ExprKind::Deref(b)]
            | [ExprKind::Index(a, _), ExprKind::Index(b, _)] => {
                self.same_value(place.of(a), value.of(b))
            }
            [ExprKind::Local(a), ExprKind::Local(b)] => a == b,
            _ => false,
        }
    }

    /// Sees through the temporaries in which one source statement keeps its operands, as in a swap.
    fn behind_temporary(&self, reading: Reading) -> Reading {
        match self.body[reading.expr].kind {
            ExprKind::Local(local) if self.body[local].name == Name::EMPTY => {
                let same_statement = |definition: &Reading| {
                    let pos = self.body[definition.expr].pos;
                    pos.site == self.pos.site && pos.line() == self.pos.line()
                };
                self.definitions[local.index()].filter(same_statement).unwrap_or(reading)
            }
            _ => reading,
        }
    }

    fn same_value(&self, a: Reading, b: Reading) -> bool {
        use ExprKind::*;
        let (a, b) = (self.behind_temporary(a), self.behind_temporary(b));
        let same = |x, y| self.same_value(a.of(x), b.of(y));
        match (self.body[a.expr].kind, self.body[b.expr].kind) {
            (Int(x), Int(y)) => x == y,
            (Local(x), Local(y)) if is_unchanged(self.body, x) => x == y,
            _ if a.writes != b.writes => false,
            (Local(x), Local(y)) => x == y,
            (Deref(x), Deref(y)) => same(x, y),
            (Field(x, i), Field(y, j)) => i == j && same(x, y),
            (Index(x, i), Index(y, j)) => same(x, y) && same(i, j),
            _ => false,
        }
    }

    fn call(&mut self, callee: Callee, args: List<ExprId>, results: &[Option<LocalId>]) {
        let unknown = Flow::heap("passed to a function that is not known");
        match callee {
            Callee::Func(func) => return self.direct_call(func, args, results),
            Callee::Interface(receiver, _) => self.expr(unknown, receiver),
            Callee::Value(value) => {
                self.named_value(Flow::NOWHERE, value);
                if let ExprKind::Closure(proc) = self.origin(value) {
                    let proc = &self.body[proc];
                    for (&param, &arg) in proc.params.iter().zip(&self.body[args]) {
                        self.expr(Flow::to_local(Some(param)), arg);
                    }
                    for (&from, &to) in proc.results.iter().zip(results) {
                        self.connect(Flow::to_local(to), LocationId::of(from));
                    }
                    return;
                }
            }
        }
        self.body[args].iter().for_each(|&arg| self.expr(unknown, arg));
    }

    fn direct_call(&mut self, func: FuncId, args: List<ExprId>, results: &[Option<LocalId>]) {
        let (facts, args) = (self.middle.facts(func), &self.body[args]);
        let leaks = match facts.intrinsic {
            Some(Intrinsic::EscapeNonString)
                if has_pointers_beyond_strings(self.types, self.body[args[0]].ty) =>
            {
                return self.expr(Flow::heap("passed to EscapeNonString"), args[0]);
            }
            Some(
                Intrinsic::EscapeNonString | Intrinsic::FuncPcAbi0 | Intrinsic::FuncPcAbiInternal,
            ) => {
                return self.expr(Flow::NOWHERE, args[0]);
            }
            _ => self.assumed.get(&func).unwrap_or_else(|| &self.middle.summary(func).leaks),
        };
        debug_assert_eq!(args.len(), leaks.len());
        for (&arg, &bits) in args.iter().zip(leaks) {
            let flow = self.fork(Leaks::from_bits(bits).flows().map(|(sink, derefs)| {
                let flow = match sink {
                    Sink::Heap => Flow::heap("passed to a function that keeps it"),
                    Sink::Mutator => Flow::MUTATOR,
                    Sink::Result(index) => Flow::to_local(results[index]),
                };
                flow.shift(derefs.into())
            }));
            if facts.pragmas.contains(Pragmas::UINTPTRESCAPES) {
                self.system_argument(
                    flow,
                    Flow::heap("passed to a go:uintptrescapes function"),
                    arg,
                );
            } else if facts.pragmas.intersects(Pragmas::UINTPTRKEEPALIVE | Pragmas::BODYLESS) {
                self.system_argument(flow, Flow::MUTATOR, arg);
            } else {
                self.expr(flow, arg);
            }
        }
    }

    /// An argument of a function that treats `uintptr(pointer)` as the pointer, and sends that to
    /// `pointers`.
    fn system_argument(&mut self, flow: Flow, pointers: Flow, arg: ExprId) {
        let is = |expr: ExprId, basic| self.types.basic(self.body[expr].ty) == Some(basic);
        match self.body[arg].kind {
            ExprKind::Convert(pointer)
                if is(arg, Basic::Uintptr) && is(pointer, Basic::UnsafePointer) =>
            {
                self.expr(pointers, pointer);
            }
            ExprKind::SliceLiteral { elements, .. } => {
                let array = self.allocate(flow, arg);
                self.body[elements]
                    .iter()
                    .for_each(|element| self.system_argument(array, pointers, element.value));
            }
            _ => self.expr(flow, arg),
        }
    }
}

fn has_pointers_beyond_strings(types: &Types, ty: TypeId) -> bool {
    types.has_pointers(ty)
        && match types.underlying_kind(ty) {
            TypeKind::Basic(Basic::String) => false,
            TypeKind::Struct(fields) => {
                fields.iter().any(|field| has_pointers_beyond_strings(types, field.ty))
            }
            &TypeKind::Array { elem, .. } => has_pointers_beyond_strings(types, elem),
            _ => true,
        }
}
