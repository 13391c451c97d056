//! The source file and its declarations.

use tuco_base::List;

use super::params::{Param, ParamList};
use super::{Items, Parser};
use crate::token::Kind;
use crate::{
    BinaryOp, Decl, DeclId, DeclKind, Expr, ExprId, ExprKind, Field, FuncDecl, LiteralKind, Span,
    StmtId, UnaryOp,
};

const STARTS_DECLARATION: &[Kind] = &[Kind::Import, Kind::Const, Kind::Type, Kind::Var, Kind::Func];

/// What one constant spec passes to the next in its group.
#[derive(Default)]
struct ConstGroup {
    iota: u32,
    last_explicit: Option<DeclId>,
}

impl Parser<'_> {
    /// SourceFile = PackageClause ";" { ImportDecl ";" } { TopLevelDecl ";" } .
    pub(super) fn source_file(&mut self) {
        self.bump();
        if !self.package_clause() {
            self.file.can_check = false;
            return;
        }
        let mut after_imports = false;
        while !self.at(Kind::Eof) {
            if self.at(Kind::Import) && after_imports {
                self.syntax_error("imports must appear before other declarations");
            }
            after_imports = !self.at(Kind::Import);
            if !STARTS_DECLARATION.contains(&self.kind()) {
                self.not_a_declaration();
                continue;
            }
            if self.eat(Kind::Func) {
                let decl = self.decl(Self::func_decl);
                self.file.top_level.push(decl);
            } else {
                let specs = self.specs();
                self.file.top_level.extend(specs);
            }
            self.drop_directives();
            if !self.at(Kind::Eof) && !self.eat(Kind::Semi) {
                self.unexpected(" after top level declaration");
                self.skip_to(STARTS_DECLARATION);
            }
        }
        self.drop_directives();
    }

    /// Says whether the file looks enough like Go to go on.
    fn package_clause(&mut self) -> bool {
        self.file.package_pos = self.offset();
        for directive in &self.scanner.directives {
            if let Some(expression) =
                self.scanner.source.slice(directive.span).strip_prefix("go:build")
                && expression.starts_with([' ', '\t'])
            {
                self.file.go_version = tuco_text::Constraint::parse(expression)
                    .ok()
                    .and_then(|line| line.minimum_release());
            }
        }
        if !self.eat(Kind::Package) {
            self.syntax_error("package statement must be first");
            return false;
        }
        self.file.header_directives = self.take_directives();
        self.file.package = self.ident();
        self.expect(Kind::Semi);
        self.scanner.errors.is_empty()
    }

    fn not_a_declaration(&mut self) {
        let last = self.file.top_level.last().map(|&decl| self.file[decl].kind);
        if self.at(Kind::LBrace)
            && matches!(last, Some(DeclKind::Func(FuncDecl { body: None, .. })))
        {
            self.syntax_error("unexpected semicolon or newline before {");
        } else {
            self.syntax_error("non-declaration statement outside function body");
        }
        self.skip_to(STARTS_DECLARATION);
    }

    /// keyword ( Spec | "(" { Spec ";" } ")" ) .
    pub(super) fn specs(&mut self) -> Items<DeclId> {
        let keyword = self.kind();
        self.bump();
        let mut specs = Items::new();
        let mut group = ConstGroup::default();
        let mut spec = |parser: &mut Self| {
            specs.push(parser.decl(|parser| match keyword {
                Kind::Import => parser.import_spec(),
                Kind::Const => parser.const_spec(&mut group),
                Kind::Type => parser.type_spec(),
                _ => parser.var_spec(),
            }));
            true
        };
        if self.at(Kind::LParen) {
            self.drop_directives();
            self.bump();
            self.delimited("grouped declaration", Kind::Semi, Kind::RParen, spec);
        } else {
            spec(self);
        }
        specs
    }

    fn decl(&mut self, contents: impl FnOnce(&mut Self) -> DeclKind) -> DeclId {
        let (pos, directives) = (self.offset(), self.take_directives());
        let first = (self.file.exprs.len(), self.file.stmts.len(), self.file.decls.len());
        let kind = contents(self);
        self.file.decls.push(Decl {
            kind,
            pos,
            span: self.span_from(pos),
            directives,
            exprs: first.0..self.file.exprs.len(),
            stmts: first.1..self.file.stmts.len(),
            decls: first.2..self.file.decls.len() + 1,
        })
    }

    /// ImportSpec = [ "." | PackageName ] ImportPath .
    fn import_spec(&mut self) -> DeclKind {
        let name = match self.kind() {
            Kind::Name => Some(self.name()),
            Kind::Dot => {
                let start = self.bump();
                Some(self.add_expr(ExprKind::Name(self.scanner.names.intern(".")), start))
            }
            _ => None,
        };
        let Some(path) = self.optional_literal() else {
            self.syntax_error("missing import path");
            self.skip_to(&[Kind::Semi, Kind::RParen]);
            return DeclKind::Import { name, path: None };
        };
        let ExprKind::Literal { kind, malformed: false } = self.file[path].kind else {
            return DeclKind::Import { name, path: None };
        };
        if kind != LiteralKind::String {
            self.syntax_error_at(self.file[path].span, "import path must be a string");
        }
        DeclKind::Import { name, path: (kind == LiteralKind::String).then_some(path) }
    }

    /// ConstSpec = IdentifierList [ [ Type ] "=" ExpressionList ] .
    fn const_spec(&mut self, group: &mut ConstGroup) -> DeclKind {
        let names = self.declared_names();
        let ty = self.optional_type();
        let values = self.initializers();
        let is_explicit = ty.is_some() || !values.is_empty();
        if is_explicit {
            group.last_explicit = Some(self.file.decls.next_id());
        }
        group.iota += 1;
        DeclKind::Const {
            names,
            ty,
            values,
            iota: group.iota - 1,
            repeats: group.last_explicit.filter(|_| !is_explicit),
        }
    }

    /// VarSpec = IdentifierList ( Type [ "=" ExpressionList ] | "=" ExpressionList ) .
    fn var_spec(&mut self) -> DeclKind {
        let names = self.declared_names();
        let ty = (!self.at(Kind::Assign) && !self.at(Kind::Define)).then(|| self.ty());
        DeclKind::Var { names, ty, values: self.initializers() }
    }

    fn declared_names(&mut self) -> List<ExprId> {
        let first = self.name();
        let names = self.more_names(first);
        self.add_exprs(&names)
    }

    fn initializers(&mut self) -> List<ExprId> {
        if self.eat_equals() { self.expr_list() } else { List::EMPTY }
    }

    /// Takes a mistaken `:=` too.
    fn eat_equals(&mut self) -> bool {
        if self.at(Kind::Define) {
            self.expected("=");
        }
        self.eat(Kind::Assign) || self.eat(Kind::Define)
    }

    /// TypeSpec = identifier [ TypeParameters ] [ "=" ] Type .
    fn type_spec(&mut self) -> DeclKind {
        let name = self.name();
        let mut type_params = List::EMPTY;
        if self.at(Kind::LBracket) {
            match self.type_params_or_array() {
                Ok(params) => type_params = params,
                Err(ty) => return DeclKind::Type { name, type_params, alias: false, ty },
            }
        }
        let alias = self.eat_equals();
        let ty = self.optional_type().unwrap_or_else(|| {
            let bad = self.bad_expr();
            self.unexpected(" in type declaration");
            self.skip_to(&[Kind::Semi, Kind::RParen]);
            bad
        });
        DeclKind::Type { name, type_params, alias, ty }
    }

    /// After `type T`, a bracket opens type parameters (`Ok`) or an array or slice type (`Err`).
    fn type_params_or_array(&mut self) -> Result<List<Field>, ExprId> {
        let start = self.bump();
        if !self.at(Kind::Name) {
            return Err(self.array_or_slice_type(start));
        }
        let mut head = self.name();
        // No constant starts with `P[`, so there `[` begins a constraint.
        if !self.at(Kind::LBracket) {
            head = self.bracketed(|parser| parser.expr_from(head));
        }
        let first = match self.file[head].kind {
            ExprKind::Name(_) => (!self.at(Kind::RBracket)).then_some((head, None)),
            _ => self
                .split_type_param(head, self.at(Kind::Comma))
                .map(|(name, constraint)| (name, Some(constraint))),
        };
        let Some((name, ty)) = first else { return Err(self.finish_array_type(start, Some(head))) };
        let first = Param { name: Some(name), ty, pos: self.file[name].pos };
        Ok(self.param_list(ParamList::TypeParams, Some(first)))
    }

    /// Reads `P *C` or `P (C)`, perhaps followed by `| D`, as a name and a constraint. The spec
    /// prefers the reading as an array length, so this happens only if a comma made it `certain` or
    /// some part can only be a type.
    fn split_type_param(&mut self, expr: ExprId, certain: bool) -> Option<(ExprId, ExprId)> {
        let Expr { kind, pos, span } = self.file[expr];
        let is_name = |expr| self.file.name(expr).is_some();
        let (name, kind, start) = match kind {
            ExprKind::Binary { op: BinaryOp::Mul, left, right }
                if is_name(left) && (certain || self.is_type(right)) =>
            {
                (left, ExprKind::Unary { op: UnaryOp::Star, operand: right }, pos)
            }
            ExprKind::Binary { op: BinaryOp::Or, left, right } => {
                let (name, left) = self.split_type_param(left, certain || self.is_type(right))?;
                (
                    name,
                    ExprKind::Binary { op: BinaryOp::Or, left, right },
                    self.file[left].span.start,
                )
            }
            ExprKind::Call { callee, args, spread: false } if is_name(callee) => {
                let [arg] = self.file[args] else { return None };
                return (certain || self.is_type(arg)).then(|| (callee, self.file.unparen(arg)));
            }
            _ => return None,
        };
        self.file.exprs[expr] = Expr { kind, pos, span: Span::new(start, span.end) };
        Some((name, expr))
    }

    /// Whether the expression holds something that cannot be part of a value.
    fn is_type(&self, expr: ExprId) -> bool {
        use ExprKind::*;
        match self.file[expr].kind {
            Unary { op, operand } => op == UnaryOp::Tilde || self.is_type(operand),
            Binary { left, right, .. } => self.is_type(left) || self.is_type(right),
            Paren(inner) => self.is_type(inner),
            ArrayType { .. } | SliceType(_) | StructType(_) | InterfaceType(_) => true,
            FuncType { .. } | MapType { .. } | ChanType { .. } => true,
            _ => false,
        }
    }

    /// "func" [ Receiver ] identifier [ TypeParameters ] Signature [ FunctionBody ] .
    fn func_decl(&mut self) -> DeclKind {
        let is_method = self.eat(Kind::LParen);
        let receiver = if is_method { self.receiver() } else { None };
        let (name, type_params, ty);
        if self.at(Kind::Name) {
            name = self.name();
            let start = self.offset();
            let allows_params = !is_method || self.scanner.options.release.minor >= 27;
            type_params = self.type_params((!allows_params).then_some("method"));
            ty = self.signature(start);
        } else {
            (name, type_params) = (self.blank_at(self.offset()), List::EMPTY);
            ty = self.add_expr(
                ExprKind::FuncType { params: List::EMPTY, results: List::EMPTY },
                self.offset(),
            );
            self.expected(if is_method { "name" } else { "name or (" });
            self.skip_to(&[Kind::LBrace, Kind::Semi]);
        }
        let body = self.at(Kind::LBrace).then(|| self.func_body());
        DeclKind::Func(FuncDecl { receiver, name, type_params, ty, body })
    }

    fn receiver(&mut self) -> Option<Field> {
        let receivers = self.param_list(ParamList::Results, None);
        match receivers.len() {
            0 => self.error_at(self.token_span(), "method has no receiver"),
            1 => {}
            _ => self.error_at(self.token_span(), "method has multiple receivers"),
        }
        self.file[receivers].first().copied()
    }

    pub(super) fn func_body(&mut self) -> StmtId {
        let outer = (self.in_function, self.has_branches);
        (self.in_function, self.has_branches) = (true, false);
        let errors_before = self.scanner.errors.len();
        let body = self.bracketed(|parser| parser.block(""));
        if self.has_branches && self.scanner.errors.len() == errors_before {
            self.bodies.push(body);
        }
        (self.in_function, self.has_branches) = outer;
        body
    }
}
