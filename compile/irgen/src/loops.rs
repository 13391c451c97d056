//! `for` statements, except ranging over a function.

use tuco_base::Pos;
use tuco_ir::{Block, Builtin, ExprId, ExprKind, Label, LocalId, StmtKind};
use tuco_syntax::{self as ast, BranchKind};
use tuco_types::{Basic, Target as Selected, TypeId, TypeKind};

use crate::assign::Target;
use crate::builder::{Builder, Values};
use crate::order::Mark;

impl Builder<'_> {
    pub fn for_stmt(
        &mut self,
        stmt: ast::StmtId,
        [init, post]: [Option<ast::StmtId>; 2],
        cond: Option<ast::ExprId>,
        body: ast::StmtId,
    ) {
        let pos = self.pos(self.file()[stmt].pos);
        self.optional_stmt(init);
        let (mark, done) = (self.mark(), self.branch_label(stmt, BranchKind::Break));
        let in_benchmark = self.in_benchmark;
        let (turn, goes_on, ()) = self.branch(|this| {
            if let Some(cond) = cond {
                let value = this.expr(cond);
                this.emit_when(value, false, pos, |this| this.goto(done, pos));
                this.in_benchmark |= this.is_benchmark_loop(cond);
            }
            if this.reachable {
                this.loop_body(stmt, body);
            }
        });
        self.in_benchmark = in_benchmark;
        let post = self.block(|this| this.optional_stmt(post.filter(|_| goes_on)));
        let shared = self.shared_loop_variables(init);
        if !goes_on {
            self.splice(turn);
            self.reachable = false;
        } else if shared.is_empty() {
            let whole =
                self.block(|this| [turn, post].into_iter().for_each(|part| this.splice(part)));
            self.emit(StmtKind::Loop(whole), pos);
        } else {
            self.loop_with_fresh_variables(&shared, mark, turn, post, pos);
        }
        self.place(done, self.closing_brace(body));
    }

    fn splice(&mut self, block: Block) {
        self.open.extend_from_slice(&self.body[block]);
    }

    /// The statements of a loop's body, and then the target of `continue`.
    pub fn loop_body(&mut self, stmt: ast::StmtId, body: ast::StmtId) {
        let next = self.branch_label(stmt, BranchKind::Continue);
        self.stmt(body);
        self.place(next, self.closing_brace(body));
    }

    /// Whether the condition is a call of `(*testing.B).Loop`.
    fn is_benchmark_loop(&self, cond: ast::ExprId) -> bool {
        let types = self.types;
        let ast::ExprKind::Call { callee, .. } = self.file()[cond].kind else { return false };
        let selected = self.facts().selection(callee).map(|selection| selection.member.target);
        matches!(selected, Some(Selected::Method { object, .. }) if types.object_name(object) == "Loop"
            && types.object(object).package.is_some_and(|package| types.package_path(package) == "testing"))
    }

    /// The variables of a three-clause loop for which it can matter that each iteration has its
    /// own.
    fn shared_loop_variables(&self, init: Option<ast::StmtId>) -> Vec<LocalId> {
        let Some(ast::StmtKind::Define { lhs, .. }) = init.map(|init| self.file()[init].kind)
        else {
            return Vec::new();
        };
        let declared =
            self.file()[lhs].iter().filter_map(|&name| self.locals[self.facts().local(name)?]);
        declared
            .filter(|local| self.has_iteration_variables() && self.shared.contains(local.index()))
            .collect()
    }

    /// Emits a loop in which each iteration works on copies of the `carried` variables. The spec
    /// has the post statement act on the next iteration's copies, so it moves to the top and is
    /// skipped the first time.
    fn loop_with_fresh_variables(
        &mut self,
        carried: &[LocalId],
        mark: Mark,
        turn: Block,
        post: Block,
        pos: Pos,
    ) {
        let copies: Vec<_> =
            carried.iter().map(|&local| self.body.locals.push(self.body[local])).collect();
        for expr in &mut self.body.exprs.values_mut()[mark.0.index()..] {
            if let ExprKind::Local(local) = &mut expr.kind
                && let Some(index) = carried.iter().position(|carried| carried == local)
            {
                *local = copies[index];
            }
        }
        carried.iter().for_each(|&local| self.body.locals[local].name = tuco_base::Name::EMPTY);
        let started = (!post.is_empty()).then(|| {
            let no = self.add(ExprKind::Bool(false), TypeId::BOOL, pos);
            self.define_temp(no)
        });
        let whole = self.block(|this| {
            for (&copy, &carried) in copies.iter().zip(carried) {
                let value = this.read(carried, pos);
                this.emit(StmtKind::Define(copy, value), pos);
            }
            if let Some(started) = started {
                let cond = this.read(started, pos);
                this.emit_guarded(cond, true, post, pos);
                let yes = this.add(ExprKind::Bool(true), TypeId::BOOL, pos);
                this.set(started, yes, pos);
            }
            this.splice(turn);
            for (&copy, &carried) in copies.iter().zip(carried) {
                let value = this.read(copy, pos);
                this.set(carried, value, pos);
            }
        });
        self.emit(StmtKind::Loop(whole), pos);
    }

    pub fn set(&mut self, local: LocalId, value: ExprId, pos: Pos) {
        let place = self.read(local, pos);
        self.emit(StmtKind::Assign(place, value), pos);
    }

    pub fn range_stmt(
        &mut self,
        stmt: ast::StmtId,
        lhs: &[ast::ExprId],
        subject: ast::ExprId,
        body: ast::StmtId,
        pos: Pos,
    ) {
        let ty = self.facts()[subject].ty;
        if matches!(self.types.core_kind(ty), TypeKind::Func(_)) {
            return self.range_over_func(stmt, lhs, subject, body, pos);
        }
        let done = self.branch_label(stmt, BranchKind::Break);
        let is_wanted = |index: usize| lhs.get(index).is_some_and(|&expr| !self.is_blank(expr));
        let wanted = [is_wanted(0), is_wanted(1)];
        let subject = self.range_subject(stmt, subject, wanted[1]);
        let part_types = self.range_types(self.body[subject].ty);
        let [key, value] =
            [0, 1].map(|index| wanted[index].then(|| self.temp(part_types[index], pos)));
        let channel =
            matches!(self.core(subject), TypeKind::Chan { .. }).then(|| self.save(subject));
        self.declare_once_per_loop(lhs, pos);
        let turn = self.block(|this| {
            if let Some(channel) = channel {
                this.receive_or_leave(channel, key, done, pos);
            }
            let parts = [key, value]
                .into_iter()
                .zip(lhs)
                .filter_map(|(part, &expr)| Some((expr, this.read(part?, pos))));
            let (lhs, values): (Vec<_>, Values) = parts.unzip();
            this.assign_iteration(&lhs, &values, pos);
            this.loop_body(stmt, body);
        });
        self.emit(
            if channel.is_some() {
                StmtKind::Loop(turn)
            } else {
                StmtKind::Range { subject, key, value, body: turn }
            },
            pos,
        );
        self.place(done, self.closing_brace(body));
    }

    /// An array whose elements are not wanted is only counted, and evaluated only if its length is
    /// not a constant.
    fn range_subject(
        &mut self,
        stmt: ast::StmtId,
        subject: ast::ExprId,
        wants_value: bool,
    ) -> ExprId {
        let ty = self.facts()[subject].ty;
        let array = match *self.types.core_kind(ty) {
            TypeKind::Pointer(array) => array,
            _ => ty,
        };
        match *self.types.core_kind(array) {
            TypeKind::Array { len, .. } if !wants_value => {
                if !self.facts().is_constant_range(stmt) {
                    let value = self.expr(subject);
                    self.discard(value);
                }
                self.int(len as i64, self.expr_pos(subject))
            }
            _ => self.expr(subject),
        }
    }

    /// The types of the two iteration values. One that does not exist is invalid.
    fn range_types(&self, ty: TypeId) -> [TypeId; 2] {
        match *self.types.core_kind(ty) {
            TypeKind::Basic(Basic::String) => [TypeId::INT, TypeId::RUNE],
            TypeKind::Pointer(array) => self.range_types(array),
            TypeKind::Array { elem, .. } | TypeKind::Slice(elem) => [TypeId::INT, elem],
            TypeKind::Map { key, elem } => [key, elem],
            TypeKind::Chan { elem, .. } => [elem, TypeId::INVALID],
            _ => [ty, TypeId::INVALID],
        }
    }

    fn receive_or_leave(
        &mut self,
        channel: LocalId,
        value: Option<LocalId>,
        done: Label,
        pos: Pos,
    ) {
        let (elem, ok) = (self.types.elem(self.body[channel].ty), self.temp(TypeId::BOOL, pos));
        let channel = self.read(channel, pos);
        let source = self.builtin(Builtin::Receive, &[channel], elem, pos);
        self.emit(StmtKind::CommaOk { value, ok: Some(ok), source }, pos);
        let cond = self.read(ok, pos);
        self.emit_when(cond, false, pos, |this| this.goto(done, pos));
    }

    /// Before Go 1.22, all iterations share the variables of a range clause.
    pub fn declare_once_per_loop(&mut self, lhs: &[ast::ExprId], pos: Pos) {
        if !self.has_iteration_variables() && lhs.iter().any(|&expr| self.facts().declares(expr)) {
            self.assignment(lhs, &[], pos);
        }
    }

    /// Assigns or declares the variables of a range clause.
    pub fn assign_iteration(&mut self, lhs: &[ast::ExprId], values: &[ExprId], pos: Pos) {
        let mut targets = self.targets(lhs);
        for target in &mut targets {
            if let Target::New(variable) = *target
                && let Some(declared) = self.locals[variable]
            {
                *target = Target::Place(self.read(declared, pos));
            }
        }
        self.assign_all(&targets, values, pos);
    }
}
