//! Statements.

use tuco_base::List;

use super::{Items, MAX_COSTLY_NESTING, MAX_NESTING, Parser};
use crate::token::Kind;
use crate::{
    BranchKind, Clause, Expr, ExprId, ExprKind, Ident, Span, Stmt, StmtId, StmtKind, UnaryOp,
};

/// The parts between an `if`, `for` or `switch` and its brace, as they are written.
#[derive(Default)]
struct Header {
    init: Option<StmtId>,
    /// A simple statement, not yet in the tree, that should be an expression.
    subject: Option<Stmt>,
    post: Option<StmtId>,
    /// The semicolon after `init`, and what a message calls it.
    semicolon: Option<(Span, &'static str)>,
}

/// Stands in for a range loop's body until that has been parsed.
const NO_BODY: StmtId = StmtId::new(0);

impl Parser<'_> {
    /// Block = "{" StatementList "}" . It follows the clause that `after` names.
    pub(super) fn block(&mut self, after: &str) -> StmtId {
        let start = self.offset();
        if !self.eat(Kind::LBrace) {
            self.expected(&format!("{{ after {after}"));
            self.skip_to(&[Kind::Name, Kind::RBrace]);
        }
        let stmts = self.stmt_list();
        self.expect(Kind::RBrace);
        self.add_stmt(StmtKind::Block(stmts), start, start)
    }

    /// StatementList = { Statement ";" } .
    fn stmt_list(&mut self) -> List<StmtId> {
        let mut stmts = Items::new();
        while !matches!(self.kind(), Kind::Eof | Kind::RBrace | Kind::Case | Kind::Default) {
            let stmt = self.nested_stmt();
            self.drop_directives();
            let Some(stmt) = stmt else { break };
            stmts.push(stmt);
            if !self.eat(Kind::Semi) && !self.at(Kind::RBrace) {
                self.unexpected(" at end of statement");
                self.skip_to(&[Kind::Semi, Kind::RBrace, Kind::Case, Kind::Default]);
                self.eat(Kind::Semi);
            }
        }
        self.file.lists.stmts.add(stmts)
    }

    fn nested_stmt(&mut self) -> Option<StmtId> {
        self.nested_up_to(
            if self.at(Kind::For) { MAX_COSTLY_NESTING } else { MAX_NESTING },
            Self::stmt,
        )
    }

    fn stmt(&mut self) -> Option<StmtId> {
        use Kind::*;
        let start = self.offset();
        if !matches!(self.kind(), Const | Type | Var) {
            self.drop_directives();
        }
        let kind = match self.kind() {
            Const | Type | Var => {
                let specs = self.specs();
                StmtKind::Decl(self.file.lists.decls.add(specs))
            }
            LBrace => return Some(self.block("")),
            If => self.if_stmt(),
            For => self.for_stmt(),
            Switch => self.switch_stmt(),
            Select => {
                self.bump();
                StmtKind::Select(self.clauses(Select))
            }
            Break => self.branch(BranchKind::Break),
            Continue => self.branch(BranchKind::Continue),
            Goto => self.branch(BranchKind::Goto),
            Fallthrough => self.branch(BranchKind::Fallthrough),
            Go => StmtKind::Go(self.deferred_call("go")),
            Defer => StmtKind::Defer(self.deferred_call("defer")),
            Return => {
                self.bump();
                StmtKind::Return(if self.at(Semi) || self.at(RBrace) {
                    List::EMPTY
                } else {
                    self.expr_list()
                })
            }
            Semi => StmtKind::Empty,
            Name | Literal | Func | LParen | LBracket | Struct | Map | Chan | Interface => {
                return self.simple_or_labeled();
            }
            _ if self.unary_operator().is_some_and(|op| op != UnaryOp::Tilde) => {
                return self.simple_or_labeled();
            }
            _ => return None,
        };
        Some(self.add_stmt(kind, start, start))
    }

    fn simple_or_labeled(&mut self) -> Option<StmtId> {
        let first = self.expr();
        let Expr { kind: ExprKind::Name(name), span, .. } = self.file[first] else {
            return Some(self.add_simple(first));
        };
        if !self.at(Kind::Colon) {
            return Some(self.add_simple(first));
        }
        self.has_branches = true;
        let colon = self.bump();
        let stmt = match self.kind() {
            Kind::RBrace => Some(self.add_stmt(StmtKind::Empty, self.offset(), self.offset())),
            _ => self.nested_stmt(),
        };
        if stmt.is_none() {
            self.syntax_error_at(Span::at(colon), "missing statement after label");
        }
        Some(self.add_stmt(
            StmtKind::Labeled { label: Ident { name, span }, stmt: stmt? },
            span.start,
            colon,
        ))
    }

    fn add_simple(&mut self, first: ExprId) -> StmtId {
        let stmt = self.finish_simple_stmt(first, false);
        self.file.stmts.push(stmt)
    }

    fn simple_stmt(&mut self, allow_range: bool) -> Stmt {
        if allow_range && self.at(Kind::Range) {
            let start = self.offset();
            return Stmt {
                kind: self.range_clause(List::EMPTY, false),
                pos: start,
                span: self.span_from(start),
            };
        }
        let first = self.expr();
        self.finish_simple_stmt(first, allow_range)
    }

    /// SimpleStmt, after its first expression.
    fn finish_simple_stmt(&mut self, first: ExprId, allow_range: bool) -> Stmt {
        let (mut pos, op) = (self.offset(), self.scanner.token.op);
        let kind = if self.eat(Kind::OpAssign) {
            StmtKind::OpAssign { op, lhs: first, rhs: self.expr() }
        } else if self.eat(Kind::IncDec) {
            StmtKind::IncDec { op, operand: first }
        } else if self.eat(Kind::Arrow) {
            StmtKind::Send { chan: first, value: self.expr() }
        } else if matches!(self.kind(), Kind::Comma | Kind::Assign | Kind::Define) {
            let lhs = self.more_exprs(first);
            pos = self.offset();
            self.assignment(lhs, allow_range).unwrap_or(StmtKind::Expr(first))
        } else {
            pos = self.file[first].pos;
            StmtKind::Expr(first)
        };
        Stmt { kind, pos, span: self.span_from(self.file[first].span.start) }
    }

    fn assignment(&mut self, lhs: List<ExprId>, allow_range: bool) -> Option<StmtKind> {
        let define = self.eat(Kind::Define);
        if !define && !self.eat(Kind::Assign) {
            self.missing(":= or = or comma", &[Kind::Semi, Kind::RBrace]);
            return None;
        }
        if allow_range && self.at(Kind::Range) {
            return Some(self.range_clause(lhs, define));
        }
        let rhs = self.expr_list();
        Some(if define { StmtKind::Define { lhs, rhs } } else { StmtKind::Assign { lhs, rhs } })
    }

    fn range_clause(&mut self, lhs: List<ExprId>, define: bool) -> StmtKind {
        let range_pos = self.bump();
        StmtKind::Range { lhs, define, subject: self.expr(), range_pos, body: NO_BODY }
    }

    fn branch(&mut self, kind: BranchKind) -> StmtKind {
        self.has_branches = true;
        self.bump();
        let has_label =
            kind == BranchKind::Goto || kind != BranchKind::Fallthrough && self.at(Kind::Name);
        StmtKind::Branch { kind, label: has_label.then(|| self.ident()), target: None }
    }

    fn deferred_call(&mut self, keyword: &str) -> ExprId {
        self.bump();
        let written = self.primary_expr();
        let call = self.file.unparen(written);
        if call != written {
            self.error_at(
                self.file[written].span,
                format!("expression in {keyword} must not be parenthesized"),
            );
        }
        call
    }

    fn header(&mut self) -> Header {
        let (keyword, keyword_text) = (self.kind(), self.scanner.token_text());
        self.bump();
        let outer = std::mem::replace(&mut self.in_header, true);
        let mut header = Header::default();
        if !self.at(Kind::LBrace) && !self.at(Kind::Semi) {
            if self.eat(Kind::Var) {
                self.syntax_error(&format!(
                    "var declaration not allowed in {keyword_text} initializer"
                ));
            }
            header.subject = Some(self.simple_stmt(keyword == Kind::For));
        }
        if !self.at(Kind::LBrace)
            && !matches!(header.subject, Some(Stmt { kind: StmtKind::Range { .. }, .. }))
        {
            header.init = header.subject.take().map(|init| self.file.stmts.push(init));
            self.after_init(&mut header, keyword);
        }
        self.in_header = outer;
        header
    }

    fn after_init(&mut self, header: &mut Header, keyword: Kind) {
        if self.at(Kind::Semi) {
            let description = match self.scanner.token_text() {
                ";" => "semicolon",
                "" => "EOF",
                _ => "newline",
            };
            header.semicolon = Some((self.token_span(), description));
            self.bump();
        } else {
            self.expect(Kind::LBrace);
            self.skip_to(&[Kind::LBrace, Kind::RBrace]);
        }
        if keyword != Kind::For {
            header.subject = (!self.at(Kind::LBrace)).then(|| self.simple_stmt(false));
            return;
        }
        if self.at(Kind::LBrace) {
            return self.expected("for loop condition");
        }
        header.subject = (!self.at(Kind::Semi)).then(|| self.simple_stmt(false));
        self.expect(Kind::Semi);
        if !self.at(Kind::LBrace) {
            let post = self.simple_stmt(false);
            if matches!(post.kind, StmtKind::Define { .. }) {
                self.syntax_error_at(
                    Span::at(post.pos),
                    "cannot declare in post statement of for loop",
                );
            }
            header.post = Some(self.file.stmts.push(post));
        }
    }

    /// The expression that a header's statement should be.
    fn condition(&mut self, stmt: Stmt) -> ExprId {
        let text = |span| self.scanner.source.slice(span);
        // Parentheses show where the `=` in `a == b = c` was taken to bind.
        let side = |exprs: List<ExprId>| match self.file[exprs] {
            [only] if matches!(self.file[only].kind, ExprKind::Binary { .. }) => {
                format!("({})", text(self.file[only].span))
            }
            ref exprs => {
                exprs.iter().map(|&expr| text(self.file[expr].span)).collect::<Vec<_>>().join(", ")
            }
        };
        let shown = match stmt.kind {
            StmtKind::Expr(expr) => return expr,
            StmtKind::Assign { lhs, rhs } => format!("assignment {} = {}", side(lhs), side(rhs)),
            _ => text(stmt.span).into(),
        };
        self.syntax_error_at(
            Span::new(stmt.pos, stmt.span.end),
            &format!("cannot use {shown} as value"),
        );
        self.bad_expr()
    }

    /// IfStmt = "if" [ SimpleStmt ";" ] Expression Block [ "else" ( IfStmt | Block ) ] .
    fn if_stmt(&mut self) -> StmtKind {
        let Header { init, subject, semicolon, .. } = self.header();
        let cond = match subject {
            Some(subject) => self.condition(subject),
            None => self.missing_condition(init.is_some(), semicolon),
        };
        let then = self.block("if clause");
        let otherwise = if self.eat(Kind::Else) { self.else_branch() } else { None };
        StmtKind::If { init, cond, then, otherwise }
    }

    fn missing_condition(&mut self, has_init: bool, semicolon: Option<(Span, &str)>) -> ExprId {
        const MISSING: &str = "missing condition in if statement";
        match semicolon {
            Some((span, "semicolon")) => self.syntax_error_at(span, MISSING),
            Some((span, found)) => self
                .syntax_error_at(span, &format!("unexpected {found}, expected {{ after if clause")),
            None if has_init => {}
            None => self.syntax_error(MISSING),
        }
        self.bad_expr()
    }

    fn else_branch(&mut self) -> Option<StmtId> {
        if self.at(Kind::If) || self.at(Kind::LBrace) {
            return self.nested_stmt();
        }
        self.syntax_error("else must be followed by if or statement block");
        self.skip_to(&[Kind::Name, Kind::RBrace]);
        None
    }

    /// ForStmt = "for" [ Condition | ForClause | RangeClause ] Block .
    fn for_stmt(&mut self) -> StmtKind {
        let Header { init, subject, post, .. } = self.header();
        if let Some(Stmt {
            kind: StmtKind::Range { lhs, define, subject, range_pos, .. }, ..
        }) = subject
        {
            return StmtKind::Range {
                lhs,
                define,
                subject,
                range_pos,
                body: self.block("for clause"),
            };
        }
        let cond = subject.map(|subject| self.condition(subject));
        StmtKind::For { init, cond, post, body: self.block("for clause") }
    }

    fn switch_stmt(&mut self) -> StmtKind {
        let Header { init, subject, .. } = self.header();
        if let Some((binding, guard)) = subject.and_then(|subject| self.binding_and_value(subject))
            && let Expr { kind: ExprKind::TypeGuard(subject), pos: guard_pos, .. } =
                self.file[guard]
        {
            return StmtKind::TypeSwitch {
                init,
                binding,
                subject,
                guard_pos,
                clauses: self.clauses(Kind::Switch),
            };
        }
        let tag = subject.map(|subject| self.condition(subject));
        StmtKind::Switch { init, tag, clauses: self.clauses(Kind::Switch) }
    }

    /// The parts of `[ identifier ":=" ] Expression`.
    fn binding_and_value(&self, stmt: Stmt) -> Option<(Option<ExprId>, ExprId)> {
        match stmt.kind {
            StmtKind::Expr(value) => Some((None, value)),
            StmtKind::Define { lhs, rhs } => match (&self.file[lhs], &self.file[rhs]) {
                (&[name], &[value]) if self.file.name(name).is_some() => Some((Some(name), value)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The braced body of a switch or select.
    fn clauses(&mut self, keyword: Kind) -> List<Clause> {
        if !self.eat(Kind::LBrace) {
            let name = if keyword == Kind::Select { "select" } else { "switch" };
            self.syntax_error(&format!("missing {{ after {name} clause"));
            self.skip_to(&[Kind::Case, Kind::Default, Kind::RBrace]);
        }
        let mut clauses = Items::new();
        while !self.at(Kind::Eof) && !self.at(Kind::RBrace) {
            clauses.push(self.clause(keyword));
        }
        self.expect(Kind::RBrace);
        self.file.lists.clauses.add(clauses)
    }

    fn clause(&mut self, keyword: Kind) -> Clause {
        let pos = self.offset();
        let (mut cases, mut comm) = (List::EMPTY, None);
        if !self.eat(Kind::Case) {
            if !self.eat(Kind::Default) {
                self.missing(
                    "case or default or }",
                    &[Kind::Colon, Kind::Case, Kind::Default, Kind::RBrace],
                );
            }
        } else if keyword == Kind::Select {
            let first = self.expr();
            comm = Some(self.add_simple(first));
        } else {
            cases = self.expr_list();
        }
        let colon = self.offset();
        self.expect(Kind::Colon);
        let stmts = self.stmt_list();
        Clause { cases, comm, body: self.add_stmt(StmtKind::Block(stmts), colon, colon), pos }
    }
}
