//! Measures a procedure in gc's units: about one for each operation and operand in the source.
//!
//! What lowering to IR made explicit is free: temporaries, jumps, and the dereference in `p.f`. A
//! closure costs the same whatever is in it.

use tuco_base::Name;
use tuco_ir::{
    BinaryOp, Block, Body, Builtin, Callee, ExprId, ExprKind, FuncId, Intrinsic, LocalId, ProcId,
    StmtId, StmtKind, UnaryOp,
};
use tuco_types::{Basic, TypeId, TypeKind};

use super::{BUDGET, CALL};
use crate::Middle;

/// Calling a parameter is cheap because inlining may reveal the callee.
const PARAMETER_CALL: u32 = 17;
const CLOSURE: u32 = 16;
const VARIABLE: u32 = 3;
/// Our cost is within 15 of gc's for nearly every function in the standard library.
const NEARLY_OVER: u32 = BUDGET - 15;

#[derive(Default)]
pub(crate) struct Estimate {
    /// The cost without `callees`.
    pub own: u32,
    /// The direct calls, which cost what their callees do if those are inlined.
    pub callees: Vec<FuncId>,
    /// Something in the procedure that needs a frame of its own.
    pub obstacle: Option<&'static str>,
}

impl Estimate {
    /// It gives up somewhere past `limit`.
    pub(super) fn of(middle: &Middle<'_>, body: &Body, proc: ProcId, limit: u32) -> Self {
        let Meter { mut estimate, calls, .. } = Meter::run(middle, body, proc, limit);
        estimate.own += calls;
        estimate
    }

    /// The cost with `callees`. Where gc would find a callee just over the budget it charges for a
    /// plain call, so a callee that we find just under must not push its caller over.
    pub(super) fn total(&self, charge: impl Fn(FuncId) -> u32, budget: u32) -> u32 {
        let (mut exact, mut lenient) = (self.own, self.own);
        for cost in self.callees.iter().map(|&callee| charge(callee)) {
            exact += cost;
            lenient += if cost >= NEARLY_OVER { CALL } else { cost };
        }
        if exact <= budget { exact } else { lenient }
    }

    /// The size of a procedure, with nothing added for its calls.
    pub(super) fn without_calls(
        middle: &Middle<'_>,
        body: &Body,
        proc: ProcId,
        limit: u32,
    ) -> Self {
        Meter::run(middle, body, proc, limit).estimate
    }
}

struct Meter<'a> {
    middle: &'a Middle<'a>,
    body: &'a Body,
    proc: ProcId,
    limit: u32,
    estimate: Estimate,
    /// The charges for calls that are not in `callees`.
    calls: u32,
    /// The locals that are defined as closures.
    closures: Vec<LocalId>,
}

impl<'a> Meter<'a> {
    fn run(middle: &'a Middle<'a>, body: &'a Body, proc: ProcId, limit: u32) -> Self {
        let mut meter = Self {
            middle,
            body,
            proc,
            limit,
            estimate: Estimate::default(),
            calls: 0,
            closures: Vec::new(),
        };
        meter.block(body[proc].body);
        meter
    }

    fn block(&mut self, block: Block) {
        let body = self.body;
        for &stmt in &body[block] {
            if self.estimate.own > self.limit {
                return;
            }
            if self.counts_coverage(stmt) {
                continue;
            }
            let cost = self.stmt(stmt);
            self.estimate.own += cost;
            let value = match body[stmt].kind {
                StmtKind::Define(_, value) => Some(body[value].kind),
                _ => None,
            };
            // A type switch defines its variable once in each clause.
            if !matches!(value, Some(ExprKind::Unbox(_))) {
                body.for_each_defined(stmt, |v| {
                    self.estimate.own += VARIABLE * u32::from(body[v].name != Name::EMPTY)
                });
            }
            if !matches!(value, Some(ExprKind::Zero)) {
                body.for_each_expr(stmt, |expr| self.expr(expr));
            }
            body.blocks(stmt).into_iter().for_each(|inner| self.block(inner));
        }
    }

    /// Such statements are free, so that coverage changes neither inlining nor allocation.
    fn counts_coverage(&self, stmt: StmtId) -> bool {
        let target = match self.body[stmt].kind {
            StmtKind::Assign(place, _) | StmtKind::Update(_, place, _) => place,
            StmtKind::Call { args, .. } if let [address, _] = self.body[args] => address,
            _ => return false,
        };
        self.middle.program.is_coverage_counter(self.body, target)
    }

    fn stmt(&mut self, stmt: StmtId) -> u32 {
        match self.body[stmt].kind {
            StmtKind::Define(local, value) => {
                self.closures
                    .extend(matches!(self.body[value].kind, ExprKind::Closure(_)).then_some(local));
                0
            }
            StmtKind::Eval(_)
            | StmtKind::Block(_)
            | StmtKind::Loop(_)
            | StmtKind::Label { .. }
            | StmtKind::Goto(_) => 0,
            StmtKind::Assign(place, value) => {
                u32::from(!self.is_temporary(place) && !self.is_temporary(value))
            }
            StmtKind::If { cond, .. } => u32::from(!self.is_temporary(cond)),
            StmtKind::Go(_) => self.forbid("unhandled op GO"),
            StmtKind::Defer { .. } => self.forbid("unhandled op DEFER"),
            StmtKind::Call { callee, .. } => {
                self.calls += self.call(callee);
                1
            }
            StmtKind::TypeSwitch { cases, .. } => 1 + cases.len() as u32,
            StmtKind::Select { cases, .. } => 1 + 2 * cases.len() as u32,
            _ => 1,
        }
    }

    fn call(&mut self, callee: Callee) -> u32 {
        match callee {
            Callee::Func(func) => {
                let facts = self.middle.facts(func);
                if let Some(Intrinsic::CallerPc | Intrinsic::CallerSp | Intrinsic::ClosurePointer) =
                    facts.intrinsic
                {
                    return self.forbid("it looks at its own frame");
                }
                self.estimate.callees.extend(facts.fixed_charge.is_none().then_some(func));
                facts.fixed_charge.unwrap_or(0)
            }
            Callee::Value(value) => match self.body[value].kind {
                ExprKind::Closure(_) => 0,
                ExprKind::Local(local) if self.closures.contains(&local) => 0,
                ExprKind::Local(local) if self.comes_from_outside(local) => PARAMETER_CALL,
                _ => CALL,
            },
            Callee::Interface(..) => CALL,
        }
    }

    fn expr(&mut self, expr: ExprId) {
        let body = self.body;
        self.estimate.own += match body[expr].kind {
            ExprKind::Local(_) if self.is_temporary(expr) => 0,
            ExprKind::Closure(proc) if body[proc].kind.is_wrapper() => 2,
            ExprKind::Closure(_) => CLOSURE,
            // A `switch` with cases that are not constant compares a temporary with each.
            ExprKind::Binary(BinaryOp::Eq, tag, _) if self.is_temporary(tag) => 0,
            ExprKind::Deref(pointer) if self.is_address(pointer) => 0,
            ExprKind::Field(outer, _) if matches!(body[outer].kind, ExprKind::Deref(_)) => 0,
            ExprKind::New(value) if matches!(body[value].kind, ExprKind::Zero) => 0,
            ExprKind::Unary(UnaryOp::Not, _) | ExprKind::Unbox(_) => 0,
            ExprKind::AddressOf(place) => return self.address(place),
            ExprKind::Convert(operand) => {
                u32::from(!self.is_free_conversion(body[operand].ty, body[expr].ty))
            }
            ExprKind::Builtin(Builtin::Recover, _) => self.forbid("call to recover"),
            ExprKind::Builtin(Builtin::DeferFrame, _) => self.forbid("defer call in range func"),
            ExprKind::Slice { operand, low, high, max } => {
                let from_start = |&low: &ExprId| matches!(body[low].kind, ExprKind::Int(0));
                let bounds = [low.filter(|low| !from_start(low)), high, max];
                self.estimate.own += 1;
                return [operand]
                    .into_iter()
                    .chain(bounds.into_iter().flatten())
                    .for_each(|part| self.expr(part));
            }
            _ => 1,
        };
        body.for_each_operand(expr, |operand| self.expr(operand));
    }

    /// The address of a field is an addition at most.
    fn address(&mut self, place: ExprId) {
        let ExprKind::Field(outer, _) = self.body[place].kind else {
            self.estimate.own += 1;
            return self.expr(place);
        };
        match self.body[outer].kind {
            ExprKind::Deref(pointer) => self.expr(pointer),
            _ => self.expr(outer),
        }
    }

    fn is_free_conversion(&self, from: TypeId, to: TypeId) -> bool {
        let types = self.middle.program.types;
        let integer_size = |ty| match types.underlying_kind(ty) {
            TypeKind::Pointer(_) | TypeKind::Basic(Basic::UnsafePointer) => Some(8),
            TypeKind::Basic(basic) if basic.is_integer() => Some(basic.size()),
            _ => None,
        };
        types.underlying(from) == types.underlying(to)
            || integer_size(from).is_some_and(|n| integer_size(to) == Some(n))
    }

    /// Whether it is `&x` under any conversions, as in `*(*T)(unsafe.Pointer(&x))`.
    fn is_address(&self, expr: ExprId) -> bool {
        match self.body[expr].kind {
            ExprKind::Convert(operand) => self.is_address(operand),
            kind => matches!(kind, ExprKind::AddressOf(_)),
        }
    }

    fn is_temporary(&self, expr: ExprId) -> bool {
        matches!(self.body[expr].kind, ExprKind::Local(local) if self.body[local].name == Name::EMPTY)
    }

    fn comes_from_outside(&self, local: LocalId) -> bool {
        self.body[local].owner != self.proc || self.body[self.proc].params.contains(&local)
    }

    fn forbid(&mut self, reason: &'static str) -> u32 {
        self.estimate.obstacle.get_or_insert(reason);
        0
    }
}
