//! Guarded devirtualization: an interface call tests for the types that its receiver probably
//! holds, and calls their methods directly so that they can be inlined. The original call stays for
//! every other type, so a wrong guess costs only a comparison.

use std::cmp::Reverse;

use smallvec::SmallVec;
use tuco_base::{List, Name, Pos};
use tuco_ir::{
    BinaryOp, Block, Callee, ExprId, ExprKind, LocalFlags, LocalId, MethodName, StmtId, StmtKind,
};
use tuco_types::TypeId;

use super::Simplifier;
use crate::prune::is_unchanged;

const MAX_GUESSES: usize = 2;
/// A type is worth a test if it has one in this many of a call's samples.
const LEAST_SHARE: u64 = 4;
/// Without a profile, only a method that costs less than this is worth a guess.
const MAX_BLIND_COST: u32 = 40;
/// Operands and results pass through temporaries, which larger ones would make slow.
const MAX_OPERAND_BYTES: u64 = 48;

type Guesses = SmallVec<[TypeId; MAX_GUESSES]>;

/// A call whose receiver and arguments are in locals, and whose results go to others.
struct Unpacked {
    name: MethodName,
    receiver: LocalId,
    args: Vec<LocalId>,
    results: Vec<Option<LocalId>>,
    pos: Pos,
}

impl Simplifier<'_> {
    /// Replaces an interface call if there is a good guess, and says whether there was.
    pub(super) fn guard(&mut self, stmt: StmtId) -> bool {
        let pos = self.body[stmt].pos;
        let StmtKind::Call { callee: Callee::Interface(receiver, name), args, results } =
            self.body[stmt].kind
        else {
            return false;
        };
        if !self.may_guess() || self.guarded.contains(stmt.index()) {
            return false;
        }
        let guesses = self.guess(receiver, name, pos);
        if guesses.is_empty() || !self.has_small_operands(args, results) {
            return false;
        }

        let mut stmts = Vec::new();
        let mut hold = |this: &mut Self, value: ExprId| {
            let local = this.temporary(this.body[value].ty, pos);
            stmts.push(this.body.add_stmt(StmtKind::Define(local, value), pos));
            local
        };
        let receiver = hold(self, receiver);
        let args = (0..args.len()).map(|index| hold(self, self.body[args][index])).collect();
        let mut call = Unpacked { name, receiver, args, results: Vec::new(), pos };
        for index in 0..results.len() {
            let wanted = self.body[results][index];
            call.results.push(wanted.map(|wanted| {
                let zero = self.body.add_expr(ExprKind::Zero, self.body[wanted].ty, pos);
                let local = hold(self, zero);
                self.body.locals[local].flags |= LocalFlags::REASSIGNED;
                local
            }));
        }

        let before = self.body.stmt_lists.add(stmts);
        let tests = self.test_types(&call, &guesses);
        self.sequence(before);
        self.sequence(tests);
        for (index, &merged) in call.results.iter().enumerate() {
            let Some(merged) = merged else { continue };
            let value = self.body.use_local(merged, pos);
            self.emit_definition(self.body[results][index], value, pos);
        }
        true
    }

    /// The race detector's reports would lose the frames of wrappers.
    fn may_guess(&self) -> bool {
        self.may_grow() && self.has_room() && self.is_local() && self.options.race.is_none()
    }

    fn has_small_operands(&self, args: List<ExprId>, results: List<Option<LocalId>>) -> bool {
        let args = self.body[args].iter().map(|&arg| self.body[arg].ty);
        let results = self.body[results].iter().flatten().map(|&result| self.body[result].ty);
        args.chain(results).all(|ty| self.types.size_of(ty) <= MAX_OPERAND_BYTES)
    }

    fn guess(&self, receiver: ExprId, name: MethodName, pos: Pos) -> Guesses {
        let interface = self.body[receiver].ty;
        let method = |ty: TypeId| self.middle.program.method(ty, name);
        let mut guesses = self.profiled_types(interface, pos);
        guesses.retain(|ty| self.is_inlined_if_hot(method(*ty), pos));

        // The second walk may find out for certain what such a variable holds.
        let is_variable = matches!(self.body[receiver].kind, ExprKind::Local(local) if !is_unchanged(self.body, local));
        if !guesses.is_empty() || self.is_big_caller() || is_variable {
            return guesses;
        }

        let is_cheap = |&ty: &TypeId| {
            self.middle.inline_cost(method(ty)).is_ok_and(|cost| cost <= MAX_BLIND_COST)
        };
        let implementers = self.middle.implementers(interface, MAX_GUESSES);
        implementers.into_iter().filter(is_cheap).collect()
    }

    /// The types that the profile saw at this call. Short methods are seldom caught running, so
    /// failing that, those that it saw anywhere.
    fn profiled_types(&self, interface: TypeId, pos: Pos) -> Guesses {
        let (Some(guide), true) = (self.middle.guide, self.is_hot(pos)) else {
            return Guesses::new();
        };
        let fitting = |receiver: &_| {
            let ty = guide.receiver_type(receiver)?;
            // A profile names a value method even if it was called through a pointer.
            let fits = |&ty: &TypeId| self.middle.can_hold(interface, ty);
            [ty, self.types.pointer(ty)].into_iter().find(fits)
        };

        let mut calls = Vec::from_iter(self.profiled_line(pos).iter().flat_map(|line| &line.calls));
        calls.sort_by_key(|(_, call)| Reverse(call.samples));
        let total = calls.iter().fold(0u64, |sum, (_, call)| sum.saturating_add(call.samples));
        let frequent = calls.iter().filter(|(_, call)| call.samples >= total / LEAST_SHARE);
        let mut found: Guesses =
            frequent.filter_map(|(callee, _)| fitting(&callee.receiver()?)).collect();
        if found.is_empty() {
            found = guide.profile.hot_receivers().iter().filter_map(fitting).collect();
        }
        found.dedup();
        found.truncate(MAX_GUESSES);
        found
    }

    fn temporary(&mut self, ty: TypeId, pos: Pos) -> LocalId {
        self.definitions.push(None);
        self.body.add_local(Name::EMPTY, ty, pos, self.proc)
    }

    fn test_types(&mut self, call: &Unpacked, guesses: &[TypeId]) -> Block {
        let pos = call.pos;
        let receiver = self.body.use_local(call.receiver, pos);
        let Some((&ty, others)) = guesses.split_first() else {
            return self.call_and_merge(call, Callee::Interface(receiver, call.name), None);
        };
        self.remark_on_guess(call, ty);

        let ok = self.temporary(TypeId::BOOL, pos);
        let source = self.body.add_expr(ExprKind::Assert(receiver), ty, pos);
        let test = self.body.add_stmt(StmtKind::CommaOk { value: None, ok: Some(ok), source }, pos);

        let boxed = self.body.use_local(call.receiver, pos);
        let (method, value) = self.method_past_wrapper(boxed, ty, call.name, pos);
        let then = self.call_and_merge(call, Callee::Func(method), Some(value));
        let otherwise = self.test_types(call, others);

        let mut cond = self.body.use_local(ok, pos);
        if self.value_receiver(ty, call.name).is_some() {
            cond = self.and_is_not_nil(cond, call, ty);
        }
        let choice = self.body.add_stmt(StmtKind::If { cond, then, otherwise }, pos);
        self.body.stmt_lists.add([test, choice])
    }

    /// Leaves a nil pointer to the real wrapper, whose panic names the method.
    fn and_is_not_nil(&mut self, cond: ExprId, call: &Unpacked, ty: TypeId) -> ExprId {
        let (body, pos) = (&mut self.body, call.pos);
        let boxed = body.use_local(call.receiver, pos);
        let pointer = body.add_expr(ExprKind::Unbox(boxed), ty, pos);
        let nil = body.add_expr(ExprKind::Zero, ty, pos);
        let is_set = body.add_expr(ExprKind::Binary(BinaryOp::Ne, pointer, nil), TypeId::BOOL, pos);
        body.add_expr(ExprKind::Binary(BinaryOp::AndAlso, cond, is_set), TypeId::BOOL, pos)
    }

    fn call_and_merge(&mut self, call: &Unpacked, callee: Callee, first: Option<ExprId>) -> Block {
        let pos = call.pos;
        let mut args = Vec::from_iter(first);
        args.extend(call.args.iter().map(|&arg| self.body.use_local(arg, pos)));
        let fresh = |merged: &Option<LocalId>| Some(self.temporary(self.body[(*merged)?].ty, pos));
        let own: Vec<_> = call.results.iter().map(fresh).collect();

        let args = self.body.expr_lists.add(args);
        let results = self.body.result_lists.add(own.iter().copied());
        let mut stmts = vec![self.body.add_stmt(StmtKind::Call { callee, args, results }, pos)];
        self.guarded.insert(stmts[0].index());
        for (&merged, &own) in call.results.iter().flatten().zip(own.iter().flatten()) {
            let [place, value] = [merged, own].map(|local| self.body.use_local(local, pos));
            stmts.push(self.body.add_stmt(StmtKind::Assign(place, value), pos));
        }
        self.body.stmt_lists.add(stmts)
    }

    fn remark_on_guess(&self, call: &Unpacked, ty: TypeId) {
        if self.options.remark_level > 0 {
            let method = self.types.names.text(call.name.name);
            let ty = crate::describe::ty(&self.middle.program, ty);
            self.middle.remark(self.body, call.pos, format!("guessing that {method} is of {ty}"));
        }
    }
}
