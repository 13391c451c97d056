//! Checks the labels and branch statements of one function body, and records where each branch
//! leads.
//!
//! One walk resolves `break` and `continue` and notes every label and `goto`. Whether a `goto` is
//! legal then follows from comparing source offsets.

use rustc_hash::FxHashMap;
use tuco_base::{List, Name, Names};

use crate::{
    BranchKind, Clause, DeclKind, Diagnostic, ExprId, File, Ident, Span, StmtId, StmtKind,
};

pub(crate) fn resolve(file: &mut File, body: StmtId, names: &Names, errors: &mut Vec<Diagnostic>) {
    let mut resolver = Resolver {
        file,
        names,
        errors,
        labels: FxHashMap::default(),
        gotos: Vec::new(),
        targets: Vec::new(),
    };
    resolver.stmt(
        body,
        Context { break_to: None, continue_to: None, fallthrough_error: Some(OUT_OF_PLACE) },
    );
    resolver.resolve_gotos();
    for (branch, found) in resolver.targets {
        if let StmtKind::Branch { target, .. } = &mut file.stmts[branch].kind {
            *target = Some(found);
        }
    }
}

const OUT_OF_PLACE: &str = "fallthrough statement out of place";
const IN_TYPE_SWITCH: &str = "cannot fallthrough in type switch";

struct Resolver<'a> {
    file: &'a File,
    names: &'a Names,
    errors: &'a mut Vec<Diagnostic>,
    labels: FxHashMap<Name, Label>,
    gotos: Vec<(StmtId, Ident)>,
    /// Each branch, and the statement that it names.
    targets: Vec<(StmtId, StmtId)>,
}

struct Label {
    stmt: StmtId,
    span: Span,
    block: Span,
    /// The last variables declared before the label in its block, and where.
    last_vars: Option<(List<ExprId>, u32)>,
    used: bool,
}

#[derive(Clone, Copy)]
struct Context {
    break_to: Option<StmtId>,
    continue_to: Option<StmtId>,
    /// What to say of a `fallthrough` here, unless it is allowed.
    fallthrough_error: Option<&'static str>,
}

impl Context {
    /// The context of any statement but the last of a clause.
    fn inner(self) -> Self {
        let error =
            self.fallthrough_error.filter(|&error| error == IN_TYPE_SWITCH).unwrap_or(OUT_OF_PLACE);
        Self { fallthrough_error: Some(error), ..self }
    }
}

impl Resolver<'_> {
    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.errors.push(Diagnostic::new(self.file.source.id, span, message));
    }

    fn place(&self, offset: u32) -> String {
        self.file.source.location(offset).display(self.names).to_string()
    }

    fn stmt(&mut self, stmt: StmtId, context: Context) {
        let breakable =
            Context { break_to: Some(stmt), fallthrough_error: Some(OUT_OF_PLACE), ..context };
        match self.file[stmt].kind {
            StmtKind::Block(stmts) => self.block(stmts, self.file[stmt].span, context.inner()),
            StmtKind::If { then, otherwise, .. } => {
                std::iter::once(then)
                    .chain(otherwise)
                    .for_each(|branch| self.stmt(branch, context));
            }
            StmtKind::For { body, .. } | StmtKind::Range { body, .. } => {
                self.stmt(body, Context { continue_to: Some(stmt), ..breakable });
            }
            StmtKind::Switch { clauses, .. } => {
                for (index, clause) in self.file[clauses].iter().enumerate() {
                    let error = (index + 1 == clauses.len())
                        .then_some("cannot fallthrough final case in switch");
                    self.clause(clause, Context { fallthrough_error: error, ..breakable });
                }
            }
            StmtKind::TypeSwitch { clauses, .. } => {
                let context = Context { fallthrough_error: Some(IN_TYPE_SWITCH), ..breakable };
                self.file[clauses].iter().for_each(|clause| self.clause(clause, context));
            }
            StmtKind::Select(clauses) => {
                self.file[clauses].iter().for_each(|clause| self.clause(clause, breakable))
            }
            StmtKind::Branch { kind: BranchKind::Goto, label, .. } => {
                self.gotos.extend(label.map(|label| (stmt, label)))
            }
            StmtKind::Branch { kind, label: Some(label), .. } => {
                self.labeled_branch(stmt, kind, label)
            }
            StmtKind::Branch { kind, label: None, .. } => self.plain_branch(stmt, kind, context),
            _ => {}
        }
    }

    fn clause(&mut self, clause: &Clause, context: Context) {
        let body = self.file[clause.body];
        if let StmtKind::Block(stmts) = body.kind {
            self.block(stmts, Span::new(clause.pos, body.span.end), context);
        }
    }

    /// `context` is that of the last statement.
    fn block(&mut self, stmts: List<StmtId>, block: Span, context: Context) {
        let file = self.file;
        let last =
            file[stmts].iter().rposition(|&stmt| !matches!(file[stmt].kind, StmtKind::Empty));
        let mut last_vars = None;
        for (index, mut stmt) in file[stmts].iter().copied().enumerate() {
            while let StmtKind::Labeled { label, stmt: inner } = file[stmt].kind {
                self.declare(
                    label.name,
                    Label { stmt, span: label.span, block, last_vars, used: false },
                );
                stmt = inner;
            }
            last_vars = self.declared_vars(stmt).or(last_vars);
            self.stmt(stmt, if Some(index) == last { context } else { context.inner() });
        }
    }

    fn declared_vars(&self, stmt: StmtId) -> Option<(List<ExprId>, u32)> {
        match self.file[stmt].kind {
            StmtKind::Define { lhs, .. } => Some((lhs, self.file[stmt].pos)),
            StmtKind::Decl(specs) => {
                let spec = &self.file[*self.file[specs].first()?];
                let DeclKind::Var { names, .. } = spec.kind else { return None };
                Some((names.slice(0, 1), spec.pos))
            }
            _ => None,
        }
    }

    fn declare(&mut self, name: Name, label: Label) {
        if let Some(earlier) = self.labels.get(&name) {
            let place = self.place(earlier.span.start);
            self.error(
                label.span,
                format!("label {} already defined at {place}", self.names.text(name)),
            );
        } else if name != Name::BLANK {
            self.labels.insert(name, label);
        }
    }

    fn plain_branch(&mut self, stmt: StmtId, kind: BranchKind, context: Context) {
        let (target, error) = match kind {
            BranchKind::Break => {
                (context.break_to, Some("break is not in a loop, switch, or select"))
            }
            BranchKind::Continue => (context.continue_to, Some("continue is not in a loop")),
            _ => (None, context.fallthrough_error),
        };
        match (target, error) {
            (Some(target), _) => self.targets.push((stmt, target)),
            (None, Some(error)) => self.error(self.file[stmt].span, error),
            (None, None) => {}
        }
    }

    fn labeled_branch(&mut self, stmt: StmtId, kind: BranchKind, Ident { name, span }: Ident) {
        let (keyword, text) = (kind.text(), self.names.text(name));
        let Some(label) = self.labels.get_mut(&name) else {
            return self.error(span, format!("{keyword} label not defined: {text}"));
        };
        label.used = true;
        let StmtKind::Labeled { stmt: target, .. } = self.file[label.stmt].kind else { return };
        let fits = match self.file[target].kind {
            StmtKind::For { .. } | StmtKind::Range { .. } => true,
            StmtKind::Switch { .. } | StmtKind::TypeSwitch { .. } | StmtKind::Select(_) => {
                kind == BranchKind::Break
            }
            _ => false,
        };
        if fits && span.end <= self.file[target].span.end {
            self.targets.push((stmt, target));
        } else {
            self.error(span, format!("invalid {keyword} label {text}"));
        }
    }

    /// Also reports the labels that remain unused.
    fn resolve_gotos(&mut self) {
        for (goto, Ident { name, span }) in std::mem::take(&mut self.gotos) {
            let text = self.names.text(name);
            let Some(label) = self.labels.get_mut(&name) else {
                self.error(span, format!("label {text} not defined"));
                continue;
            };
            label.used = true;
            let Label { stmt, block, last_vars, .. } = *label;
            if !(block.start..block.end).contains(&span.start) {
                self.error(
                    span,
                    format!("goto {text} jumps into block starting at {}", self.place(block.start)),
                );
            } else if let Some((vars, pos)) = last_vars.filter(|&(_, pos)| pos > span.start) {
                let (vars, place) = (self.file.show_list(vars, self.names), self.place(pos));
                self.error(
                    span,
                    format!("goto {text} jumps over declaration of {vars} at {place}"),
                );
            }
            self.targets.push((goto, stmt));
        }
        for (name, label) in
            std::mem::take(&mut self.labels).into_iter().filter(|(_, label)| !label.used)
        {
            self.error(label.span, format!("label {} defined and not used", self.names.text(name)));
        }
    }
}
