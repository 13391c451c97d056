//! Statements: assignment and control flow.

use tuco_ir::{BinaryOp, Builtin, ExprId, ExprKind, Label, LocalId, StmtId, StmtKind};
use tuco_ssa::{Block, Shape, Variable};
use tuco_types::TypeId;

use crate::Lower;
use crate::memory::Operand;
use crate::race::Access;
use crate::repr::Class;

impl Lower<'_> {
    pub(crate) fn statements(&mut self, block: tuco_ir::Block) {
        for &stmt in &self.body[block] {
            // Only a label, perhaps inside a sequence, can be reached other than from the statement
            // before.
            if self.b.is_reachable()
                || matches!(self.body[stmt].kind, StmtKind::Label { .. } | StmtKind::Block(_))
            {
                self.statement(stmt);
            }
        }
    }

    fn statement(&mut self, stmt: StmtId) {
        let body = self.body;
        if body[stmt].pos.is_known() {
            self.b.pos = body[stmt].pos;
        }
        self.prepare_collectors(stmt);
        match body[stmt].kind {
            StmtKind::Define(local, value) => self.define_as(local, value),
            StmtKind::Assign(place, value) => self.assign(place, value),
            StmtKind::Update(op, place, value) => self.update(op, place, value),
            StmtKind::Eval(expr) => _ = self.locate_to_read(expr),
            StmtKind::CommaOk { value, ok, source } => self.comma_ok(value, ok, source),
            StmtKind::Call { callee, args, results } => {
                self.call_statement(callee, &body[args], &body[results])
            }
            StmtKind::Go(func) => self.go_statement(func),
            StmtKind::Defer { func, frame } => self.defer_statement(func, frame),
            StmtKind::Return(values) => self.return_statement(&body[values]),
            StmtKind::Block(block) => self.statements(block),
            StmtKind::If { cond, then, otherwise } => self.if_statement(cond, then, otherwise),
            StmtKind::Loop(block) => {
                let head = self.b.block();
                self.b.enter_open(head);
                self.loop_body(block);
                self.b.jump(head);
            }
            StmtKind::Range { subject, key, value, body } => self.range(subject, key, value, body),
            StmtKind::Switch { tag, cases, default } => self.switch(tag, &body[cases], default),
            StmtKind::TypeSwitch { subject, cases, default } => {
                self.type_switch(subject, &body[cases], default)
            }
            StmtKind::Select { cases, default } => self.select_statement(&body[cases], default),
            StmtKind::Label { label, loops } => {
                let block = self.label(label);
                self.frame.loop_depth += u32::from(loops);
                if loops { self.b.enter_open(block) } else { self.b.enter(block) }
            }
            StmtKind::Goto(label) => {
                self.mark_line(false);
                self.goto(label)
            }
        }
        self.count_cases(stmt);
    }

    pub(crate) fn loop_body(&mut self, block: tuco_ir::Block) {
        self.frame.loop_depth += 1;
        self.statements(block);
        self.frame.loop_depth -= 1;
    }

    pub(crate) fn label(&mut self, label: Label) -> Block {
        *self.labels.entry(label).or_insert_with(|| self.b.block())
    }

    pub(crate) fn goto(&mut self, label: Label) {
        let target = self.label(label);
        self.b.jump(target);
    }

    fn if_statement(&mut self, cond: ExprId, then: tuco_ir::Block, otherwise: tuco_ir::Block) {
        let done = self.b.block();
        let pos = self.b.pos;
        let arms = [then, otherwise].map(|arm| match self.body[arm] {
            _ if self.counts_edges() => (self.b.block(), Some(arm)),
            [] => (done, None),
            [only]
                if let StmtKind::Goto(label) = self.body[only].kind
                    && self.cx.options.optimize =>
            {
                (self.label(label), None)
            }
            _ => (self.b.block(), Some(arm)),
        });
        self.condition(cond, arms[0].0, arms[1].0);
        for (block, arm) in arms {
            if let Some(arm) = arm {
                self.b.enter(block);
                if self.frame.edges.is_some() {
                    self.b.pos = pos;
                    self.count_edge();
                }
                self.statements(arm);
                self.b.jump(done);
            }
        }
        self.b.enter(done);
    }

    fn assign(&mut self, place: ExprId, value: ExprId) {
        let ty = self.body[place].ty;
        if let ExprKind::MapIndex(map, key) = self.body[place].kind {
            return self.map_assign(map, key, value);
        }
        // An inlined `return result` comes to this. As with gc, it is no write.
        if self.notes.is_raced && self.is_same_local(place, value) {
            self.value(value);
            return;
        }
        if self.assign_in_place(place, value) {
            return;
        }
        let operand = self.value(value);
        let target = self.locate_place(place);
        let repr = self.repr(ty);
        // Pointers to arrays can be made from slices, so only arrays can overlap in part.
        let is_deref = |expr: ExprId| {
            matches!(self.body[expr].kind, ExprKind::Deref(_) | ExprKind::Convert(_))
        };
        if let (Operand::Memory(to), Operand::Memory(from)) = (&target, &operand)
            && repr.class == Class::Array
            && !Shape::may_overlap(repr.size, repr.has_pointers)
            && (is_deref(place) || is_deref(value))
        {
            self.check_access(Access::Write, ty, *to);
            let (to, from, len) =
                (self.pointer_to(*to), self.pointer_to(*from), self.int(repr.len as i64));
            return self.move_elements(repr.elem, to, from, len);
        }
        self.write_place(ty, target, operand);
    }

    fn is_same_local(&self, a: ExprId, b: ExprId) -> bool {
        matches!(self.body[a].kind, ExprKind::Local(local) if self.is_local(b, local))
    }

    /// Handles the assignments that need to write less than a whole new value, and says whether
    /// this was one.
    fn assign_in_place(&mut self, place: ExprId, value: ExprId) -> bool {
        let ty = self.body[place].ty;
        match self.body[value].kind {
            ExprKind::Builtin(Builtin::Append | Builtin::AppendSlice, args)
                if args.len() > 1
                    && self.body.is_same(place, self.body[args][0])
                    && self.is_in_memory(place)
                    && !self.may_lie_in_own_elements(ty) =>
            {
                let home = self.address_of(place);
                let slice = self.parts(ty, Operand::Memory(home));
                self.at(value, |this| this.append(value, slice, Some(home)));
                self.check_access(Access::Write, ty, home);
            }
            ExprKind::Slice { operand, low: None, max: None, .. }
                if self.body.is_same(place, operand) && self.is_in_memory(place) =>
            {
                let (len, home) = (self.part_of(value, 1), self.address_of(place));
                self.check_access(Access::Write, ty, home);
                self.store(tuco_ssa::Type::I64, home.plus(8), len);
            }
            ExprKind::Composite(_) if !self.repr(ty).is_scalar() => {
                return self.assign_literal(place, value);
            }
            _ => return false,
        }
        true
    }

    fn is_in_memory(&mut self, place: ExprId) -> bool {
        match self.body[place].kind {
            ExprKind::Local(local) => !self.lives_in_values(local),
            ExprKind::Field(outer, _) => self.is_in_memory(outer),
            ExprKind::Index(outer, _) if self.class_of(outer) == Class::Array => {
                self.is_in_memory(outer)
            }
            _ => true,
        }
    }

    pub(crate) fn write_place(&mut self, ty: TypeId, place: Operand, value: Operand) {
        match place {
            Operand::Memory(address) => self.write(ty, address, value),
            Operand::Variables(first) => {
                for (index, value) in self.parts(ty, value).into_iter().enumerate() {
                    self.b.assign(Variable::new(first.index() + index), value);
                }
            }
            _ => assert!(
                self.repr(ty).size == 0,
                "a variable that is not marked as reassigned is assigned"
            ),
        }
    }

    fn update(&mut self, op: BinaryOp, place: ExprId, value: ExprId) {
        let ty = self.body[place].ty;
        if let ExprKind::MapIndex(map, key) = self.body[place].kind {
            return self.map_update(op, map, key, value);
        }
        let target = self.locate_place(place);
        let old = self.parts(ty, target.clone());
        let new = self.arithmetic(op, ty, &old, value);
        self.write_place(ty, target, Operand::Scalars(new));
    }

    fn comma_ok(&mut self, value: Option<LocalId>, ok: Option<LocalId>, source: ExprId) {
        let (ty, is_wanted) = (self.body[source].ty, value.is_some());
        let (operand, holds) = self.at(source, |this| match this.body[source].kind {
            ExprKind::MapIndex(map, key) => this.map_lookup(map, key, is_wanted),
            ExprKind::Assert(operand) => this.try_assert(operand, ty, is_wanted),
            ExprKind::Builtin(Builtin::Receive, args) => {
                this.try_receive(this.body[args][0], is_wanted)
            }
            kind => panic!("{kind:?} has no comma-ok form"),
        });
        self.define_if_wanted(value, operand);
        self.define_if_wanted(ok, holds.into());
    }
}
