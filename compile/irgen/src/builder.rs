//! The state of building one body, and the small steps that everything else is made of.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tuco_base::{BitSet, IdVec, List, Name, Pos};
use tuco_check::{Facts, TopDecl};
use tuco_ir::{
    Block, Body, Builtin, ExprId, ExprKind, Label, LocalId, Pragmas, ProcId, ProcKind, StmtId,
    StmtKind,
};
use tuco_syntax::{self as ast, File};
use tuco_types::{TypeId, TypeKind, Types};

use crate::Input;
use crate::assign::Target;
use crate::closure::Function;
use crate::order::Mark;
use crate::range_func::LoopBody;

pub(crate) type Values = SmallVec<[ExprId; 4]>;

pub(crate) struct Builder<'a> {
    pub input: Input<'a>,
    pub types: &'a Types,
    pub body: Body,
    /// The top-level declaration that is being read.
    decl: Option<&'a TopDecl>,
    pub locals: IdVec<tuco_check::LocalId, Option<LocalId>>,
    /// Where each kind of branch to a statement goes.
    pub branch_labels: FxHashMap<(ast::StmtId, ast::BranchKind), Label>,
    /// The labeled statements that some `goto` names, and whether one does so from further down.
    pub goto_targets: FxHashMap<ast::StmtId, bool>,
    line_hint: Cell<usize>,
    /// Where the innermost block ends in the file.
    scope_end: u32,

    pub proc: ProcId,
    /// The innermost function or function literal.
    pub function: Function,
    /// Set if `proc` is the body of a range-over-func loop.
    pub loop_body: Option<LoopBody>,
    /// The statements of all open blocks, the innermost last.
    pub open: Vec<StmtId>,
    /// See `order.rs`.
    pub pending: Vec<ExprId>,
    pub reachable: bool,
    /// Inside `for b.Loop()`, where nothing may be optimized away.
    pub in_benchmark: bool,
    pub labels: IdVec<Label, LabelState>,
    /// The locals whose address is taken or that a closure names.
    pub shared: BitSet,
}

#[derive(Clone, Copy)]
pub(crate) struct LabelState {
    pub owner: ProcId,
    pub used: bool,
}

impl<'a> Builder<'a> {
    fn new(input: Input<'a>) -> Self {
        Self {
            input,
            types: input.types,
            body: Body::default(),
            decl: None,
            locals: IdVec::new(),
            branch_labels: FxHashMap::default(),
            goto_targets: FxHashMap::default(),
            scope_end: 0,
            line_hint: Cell::new(0),
            proc: ProcId::ROOT,
            function: Function::new(ProcId::ROOT),
            loop_body: None,
            open: Vec::new(),
            pending: Vec::new(),
            reachable: true,
            in_benchmark: false,
            labels: IdVec::new(),
            shared: BitSet::default(),
        }
    }

    pub fn declared_function(
        input: Input<'a>,
        decl: &'a TopDecl,
        pragmas: Pragmas,
    ) -> Option<Body> {
        let syntax = &input.file(decl)[decl.decl];
        let ast::DeclKind::Func(ast::FuncDecl { receiver, ty, body: Some(block), .. }) =
            syntax.kind
        else {
            return None;
        };
        let (mut builder, object) = (Self::new(input), decl.objects[0]);
        builder.enter(decl);
        builder.body.exprs = IdVec::with_capacity(syntax.exprs.len());
        builder.body.stmts = IdVec::with_capacity(syntax.stmts.len() * 3 / 2);
        builder.body.type_params = input.types.type_params(object).to_vec();
        let root = builder.add_proc(
            ProcKind::Plain,
            Name::EMPTY,
            builder.pos(syntax.pos),
            builder.closing_brace(block),
        );
        builder.body.procs[root].pragmas = pragmas;
        if let (Some(field), Some(ty)) = (receiver, input.types.receiver_type(object)) {
            let receiver = builder.parameter(&field, ty);
            builder.body.procs[root].params.push(receiver);
        }
        builder.body.procs[root].body =
            builder.block(|this| this.function_body(ty, input.types.type_of(object), block));
        Some(builder.body)
    }

    /// The function that assigns the package's variables.
    pub fn variable_initializer(input: Input<'a>) -> Body {
        let mut builder = Self::new(input);
        let root = builder.add_proc(
            ProcKind::Plain,
            Name::EMPTY,
            builder.generated_pos(),
            builder.generated_pos(),
        );
        builder.body.procs[root].body = builder.block(|this| {
            for initializer in &input.checked.init_order {
                this.enter(&input.checked.decls[initializer.decl]);
                let pos = input.types.object(initializer.variables[0]).pos;
                let targets =
                    initializer.variables.iter().map(|&variable| match input.is_blank(variable) {
                        true => Target::Blank,
                        false => Target::Place(this.add(
                            ExprKind::Global(variable),
                            input.types.type_of(variable),
                            pos,
                        )),
                    });
                let targets: SmallVec<[_; 2]> = targets.collect();
                this.assign_exprs(&targets, &[initializer.value], pos);
            }
        });
        builder.body
    }

    fn enter(&mut self, decl: &'a TopDecl) {
        if self.decl.is_some_and(|current| std::ptr::eq(current, decl)) {
            return;
        }
        self.decl = Some(decl);
        self.locals.reset(decl.facts.locals.len(), None);
        self.branch_labels.clear();
        self.goto_targets.clear();
        let file = self.file();
        for stmt in &file.stmts.values()[file[decl.decl].stmts.clone()] {
            if let ast::StmtKind::Branch {
                kind: ast::BranchKind::Goto, target: Some(target), ..
            } = stmt.kind
            {
                *self.goto_targets.entry(target).or_default() |= stmt.pos > file[target].pos;
            }
        }
    }

    #[inline]
    fn decl(&self) -> &'a TopDecl {
        self.decl.expect("a declaration is being read")
    }

    #[inline]
    pub fn file(&self) -> &'a File {
        self.input.file(self.decl())
    }

    #[inline]
    pub fn facts(&self) -> &'a Facts {
        &self.decl().facts
    }

    /// Whether each iteration of a loop has its own variables, as since Go 1.22.
    pub fn has_iteration_variables(&self) -> bool {
        self.input.checked.go_versions[self.decl().file.index()] >= 22
    }

    pub fn pos(&self, offset: u32) -> Pos {
        self.file().source.pos_near(offset, &self.line_hint)
    }

    pub fn expr_pos(&self, expr: ast::ExprId) -> Pos {
        self.pos(self.file()[expr].pos)
    }

    pub fn closing_brace(&self, stmt: ast::StmtId) -> Pos {
        self.pos(self.file()[stmt].span.end - 1)
    }

    pub fn generated_pos(&self) -> Pos {
        Pos::new(self.types.names.intern("<autogenerated>"), 1, 0)
    }

    /// The kind of an expression's core type.
    pub fn core(&self, expr: ExprId) -> &'a TypeKind {
        self.types.core_kind(self.body[expr].ty)
    }

    #[inline]
    pub fn add(&mut self, kind: ExprKind, ty: TypeId, pos: Pos) -> ExprId {
        self.body.add_expr(kind, ty, pos)
    }

    pub fn int(&mut self, value: i64, pos: Pos) -> ExprId {
        self.add(ExprKind::Int(value), TypeId::INT, pos)
    }

    pub fn list(&mut self, exprs: &[ExprId]) -> List<ExprId> {
        self.body.expr_lists.add(exprs.iter().copied())
    }

    pub fn builtin(&mut self, builtin: Builtin, args: &[ExprId], ty: TypeId, pos: Pos) -> ExprId {
        let args = self.list(args);
        self.add(ExprKind::Builtin(builtin, args), ty, pos)
    }

    /// Emits a builtin that has no value.
    pub fn emit_builtin(&mut self, builtin: Builtin, args: &[ExprId], pos: Pos) {
        let expr = self.builtin(builtin, args, TypeId::BOOL, pos);
        self.emit(StmtKind::Eval(expr), pos);
    }

    /// A local without a name, which the caller goes on to define.
    pub fn temp(&mut self, ty: TypeId, pos: Pos) -> LocalId {
        self.body.add_local(Name::EMPTY, ty, pos, self.proc)
    }

    /// Makes `local` stand for a variable of the source.
    pub fn bind(&mut self, variable: tuco_check::LocalId, local: LocalId) {
        self.bind_at(variable, local, self.expr_pos(self.facts().locals[variable].ident));
    }

    /// Likewise, for a variable whose scope starts at `pos`.
    pub fn bind_at(&mut self, variable: tuco_check::LocalId, local: LocalId, pos: Pos) {
        let name = self.facts().locals[variable].name;
        let last_line = self.file().source.pos(self.scope_end.saturating_sub(1)).line();
        let data = &mut self.body.locals[local];
        data.name = name;
        data.pos = pos;
        data.scope_lines = last_line.saturating_sub(pos.line());
        self.locals[variable] = Some(local);
    }

    /// Runs `build` for a statement that is a block, whether it has braces or is one implicitly.
    pub fn in_scope(&mut self, stmt: ast::StmtId, build: impl FnOnce(&mut Self)) {
        let end = self.file()[stmt].span.end;
        let outer = std::mem::replace(&mut self.scope_end, end);
        build(self);
        self.scope_end = outer;
    }

    pub fn read(&mut self, local: LocalId, pos: Pos) -> ExprId {
        if self.body[local].owner != self.proc {
            self.shared.insert(local.index());
        }
        self.body.use_local(local, pos)
    }

    /// Adds a statement that evaluates all the expressions built so far. Inside an expression, call
    /// `settle` first.
    pub fn emit(&mut self, kind: StmtKind, pos: Pos) {
        use StmtKind::*;
        self.pending.clear();
        self.reachable &= match kind {
            Goto(_) | Return(_) | Loop(_) | Switch { .. } | TypeSwitch { .. } | Select { .. } => {
                false
            }
            Eval(expr) => !matches!(self.body[expr].kind, ExprKind::Builtin(Builtin::Panic, _)),
            _ => true,
        };
        let stmt = self.body.add_stmt(kind, pos);
        self.open.push(stmt);
    }

    /// Collects what `build` emits. Returns it, and whether its end can be reached.
    pub fn branch<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Block, bool, T) {
        let (start, reachable) = (self.open.len(), std::mem::replace(&mut self.reachable, true));
        let pending = std::mem::take(&mut self.pending);
        let result = build(self);
        self.pending = pending;
        let block = self.body.stmt_lists.add(self.open.drain(start..));
        (block, std::mem::replace(&mut self.reachable, reachable), result)
    }

    pub fn block(&mut self, build: impl FnOnce(&mut Self)) -> Block {
        self.branch(build).0
    }

    /// Emits what `build` does, to run only if `cond` has the value `when`.
    pub fn emit_when(&mut self, cond: ExprId, when: bool, pos: Pos, build: impl FnOnce(&mut Self)) {
        match self.body[cond].kind {
            ExprKind::Bool(value) if value == when => build(self),
            ExprKind::Bool(_) => {}
            _ => {
                let block = self.block(build);
                self.emit_guarded(cond, when, block, pos);
            }
        }
    }

    pub fn emit_guarded(&mut self, cond: ExprId, when: bool, block: Block, pos: Pos) {
        let (then, otherwise) = if when { (block, Block::EMPTY) } else { (Block::EMPTY, block) };
        self.emit(StmtKind::If { cond, then, otherwise }, pos);
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(LabelState { owner: self.proc, used: false });
        self.body.add_label()
    }

    /// Notes that something jumps to `label`.
    pub fn target(&mut self, label: Label) -> Label {
        self.labels[label].used = true;
        label
    }

    pub fn goto(&mut self, label: Label, pos: Pos) {
        let label = self.target(label);
        self.emit(StmtKind::Goto(label), pos);
    }

    /// Places a label that only earlier statements jump to, if any does.
    pub fn place(&mut self, label: Label, pos: Pos) {
        if self.labels[label].used {
            self.emit(StmtKind::Label { label, loops: false }, pos);
            self.reachable = true;
        }
    }

    pub fn mark(&self) -> Mark {
        Mark(self.body.exprs.next_id())
    }
}
