//! A recursive-descent parser. This file holds its state, token handling and error recovery.
//!
//! After an error it skips to the same tokens as gc does, so that both report the same follow-on
//! errors.

mod decl;
mod expr;
mod params;
mod stmt;
mod types;

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use tuco_base::{IdVec, List, Name, Names};

use crate::file::Lists;
use crate::scanner::{Options, Scanner};
use crate::token::{Kind, KindSet};
use crate::{
    BinaryOp, Diagnostic, Directive, Expr, ExprId, ExprKind, File, FileId, Ident, Location, Source,
    SourceName, Span, Stmt, StmtId, StmtKind,
};

/// How deep expressions and statements may nest.
pub const MAX_NESTING: u32 = 10_000;
/// How deep loops and types may nest. Their cost is quadratic: each level has a phi for every outer
/// loop's variable, or a name that spells out every inner type.
pub const MAX_COSTLY_NESTING: u32 = 1_000;
/// How long a chain such as `a + b + c` or `a.b().c` may be.
pub const MAX_CHAIN: u32 = 100_000;
/// A stack on which the compiler can recurse over any tree within those limits. The deepest inputs,
/// long chains of declarations, take under 100 MiB. Unused pages count only against `ulimit`.
pub const STACK_SIZE: usize = 256 << 20;

/// Parses one file. After an error the tree is still whole, with placeholders, but is fit only for
/// finding more errors.
pub fn parse(
    id: FileId,
    name: SourceName,
    bytes: Vec<u8>,
    names: &Names,
    options: Options<'_>,
) -> (File, Vec<Diagnostic>) {
    let (mut source, mut errors) = Source::decode(id, name, bytes);
    let mut parser = Parser::new(Scanner::new(&source, names, options));
    parser.source_file();
    let Parser { mut file, scanner, bodies, .. } = parser;
    errors.extend(scanner.errors);
    source.line_directives = scanner.line_directives;
    let mut last_line = None;
    errors.retain(|error| {
        let Location { name, line, .. } = source.location(error.span.start);
        let is_syntax_error = error.message.starts_with("syntax error");
        file.can_check &= !is_syntax_error;
        // A second syntax error on a line is most likely an echo of the first.
        !is_syntax_error || last_line.replace((name, line)) != Some((name, line))
    });
    file.source = source;
    for body in bodies {
        crate::branches::resolve(&mut file, body, names, &mut errors);
    }
    errors.sort_by_key(|error| error.span.start);
    (file, errors)
}

/// Inside a function, recovery never skips one of these.
const STARTS_STATEMENT: KindSet = {
    use Kind::*;
    KindSet::of(&[
        Break,
        Const,
        Continue,
        Defer,
        Fallthrough,
        For,
        Go,
        Goto,
        If,
        Return,
        Select,
        Switch,
        Type,
        Var,
    ])
};

const CLOSERS: &[Kind] = &[Kind::RParen, Kind::RBracket, Kind::RBrace];

const RECENT_NAMES: usize = 1024;

type Items<T> = SmallVec<[T; 8]>;

struct Parser<'a> {
    scanner: Scanner<'a>,
    /// Has an empty source until the end, since the scanner borrows the real one.
    file: File,
    previous_end: u32,
    /// A direct-mapped cache that spares most identifiers the shared table's lock.
    recent_names: Vec<(&'a str, Name)>,
    in_function: bool,
    /// Directly in the header of an `if`, `for` or `switch`, where `T {` does not start a composite
    /// literal.
    in_header: bool,
    /// Whether the current function has a label or a branch so far.
    has_branches: bool,
    /// The function bodies whose branches are to be resolved.
    bodies: Vec<StmtId>,
    /// The current depth, in links of a chain.
    depth: u32,
    /// The depth of the deepest node in the current chain.
    deepest: u32,
}

impl<'a> Parser<'a> {
    fn new(scanner: Scanner<'a>) -> Self {
        let Source { id, name, ref text, .. } = *scanner.source;
        let file = File {
            source: Source {
                id,
                name,
                text: String::new(),
                line_starts: Vec::new(),
                line_directives: Vec::new(),
            },
            package: Ident { name: Name::BLANK, span: Span::default() },
            can_check: true,
            package_pos: 0,
            go_version: None,
            top_level: Vec::new(),
            header_directives: List::EMPTY,
            stray_directives: Vec::new(),
            exprs: IdVec::with_capacity(text.len() / 12),
            stmts: IdVec::with_capacity(text.len() / 64),
            decls: IdVec::new(),
            lists: Lists::default(),
        };
        Self {
            scanner,
            file,
            previous_end: 0,
            recent_names: vec![("", Name::EMPTY); RECENT_NAMES],
            in_function: false,
            in_header: false,
            has_branches: false,
            bodies: Vec::new(),
            depth: 0,
            deepest: 0,
        }
    }

    #[inline]
    fn kind(&self) -> Kind {
        self.scanner.token.kind
    }

    #[inline]
    fn at(&self, kind: Kind) -> bool {
        self.kind() == kind
    }

    fn at_operator(&self, op: BinaryOp) -> bool {
        self.at(Kind::Operator) && self.scanner.token.op == op
    }

    #[inline]
    fn offset(&self) -> u32 {
        self.scanner.token.start
    }

    fn token_span(&self) -> Span {
        Span::new(self.offset(), self.scanner.token.end)
    }

    /// From `start` to the end of the last token consumed.
    fn span_from(&self, start: u32) -> Span {
        Span::new(start, self.previous_end.max(start))
    }

    /// Consumes the token, and returns its offset.
    #[inline]
    fn bump(&mut self) -> u32 {
        let offset = self.offset();
        self.previous_end = self.scanner.token.end;
        self.scanner.advance();
        offset
    }

    #[inline]
    fn eat(&mut self, kind: Kind) -> bool {
        self.at(kind) && {
            self.bump();
            true
        }
    }

    #[inline]
    fn expect(&mut self, kind: Kind) {
        if !self.eat(kind) {
            self.expected(kind.description());
            self.bump();
        }
    }

    /// Reports `unexpected TOKEN, expected WHAT`.
    #[cold]
    fn expected(&mut self, what: &str) {
        self.unexpected(&format!(", expected {what}"));
    }

    /// Reports `unexpected TOKEN`, followed by `context`.
    #[cold]
    fn unexpected(&mut self, context: &str) {
        self.syntax_error(&format!("unexpected {}{context}", self.describe_token()));
    }

    fn describe_token(&self) -> String {
        let text = self.scanner.token_text();
        match self.kind() {
            Kind::Name | Kind::Literal => format!("{} {text}", self.kind().description()),
            Kind::Operator | Kind::OpAssign | Kind::IncDec => text.into(),
            Kind::Semi if text == ";" => "semicolon".into(),
            Kind::Semi if text.is_empty() => "EOF".into(),
            Kind::Semi => "newline".into(),
            kind => kind.description().into(),
        }
    }

    fn syntax_error(&mut self, message: &str) {
        self.syntax_error_at(self.token_span(), message);
    }

    #[cold]
    fn syntax_error_at(&mut self, span: Span, message: &str) {
        // Running out of input after an error is no news.
        if !self.at(Kind::Eof) || self.scanner.errors.is_empty() {
            self.error_at(span, format!("syntax error: {message}"));
        }
    }

    #[cold]
    fn error_at(&mut self, span: Span, message: impl Into<String>) {
        self.scanner.errors.push(Diagnostic::new(self.file.source.id, span, message));
    }

    #[cold]
    fn skip_to(&mut self, kinds: &[Kind]) {
        let stops = KindSet::of(kinds);
        let stops_here = |parser: &Self| {
            stops.contains(parser.kind())
                || parser.in_function && STARTS_STATEMENT.contains(parser.kind())
        };
        while !self.at(Kind::Eof) && !stops_here(self) {
            self.bump();
        }
    }

    /// Parses items up to and including `close`, and returns the offset where they ended.
    /// `item` says whether another may follow.
    #[inline]
    fn delimited(
        &mut self,
        what: &str,
        separator: Kind,
        close: Kind,
        mut item: impl FnMut(&mut Self) -> bool,
    ) -> u32 {
        let mut more = true;
        while more && !self.at(close) && !self.at(Kind::Eof) {
            more = item(self);
            if !self.eat(separator)
                && !self.at(close)
                && !self.recover_in_list(what, separator, close)
            {
                return self.offset();
            }
        }
        let end = self.offset();
        self.expect(close);
        end
    }

    /// Says whether the list's end was found.
    #[cold]
    fn recover_in_list(&mut self, what: &str, separator: Kind, close: Kind) -> bool {
        self.unexpected(&format!(
            " in {what}; possibly missing {} or {}",
            separator.description(),
            close.description()
        ));
        self.skip_to(CLOSERS);
        self.at(close)
    }

    /// Parses something inside brackets, where composite literals are unambiguous again.
    #[inline]
    fn bracketed<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.in_header, false);
        let result = inside(self);
        self.in_header = outer;
        result
    }

    /// Wraps each recursion of the grammar, to bound the depth of the tree.
    #[inline]
    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.nested_up_to(MAX_NESTING, inside)
    }

    /// Goes down by so much that `limit` such levels use up all the depth that there is.
    #[inline]
    fn nested_up_to<T>(&mut self, limit: u32, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += MAX_CHAIN / limit;
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        self.check_depth();
        let result = inside(self);
        self.depth -= MAX_CHAIN / limit;
        self.deepest = self.deepest.max(outer);
        result
    }

    /// Notes that what has been parsed at this level becomes the operand of a new node.
    #[inline]
    fn extend_chain(&mut self) {
        self.deepest += 1;
        self.check_depth();
    }

    #[inline]
    fn check_depth(&mut self) {
        if self.deepest > MAX_CHAIN && !self.at(Kind::Eof) {
            let message = format!(
                "code is nested too deeply (limit: {MAX_NESTING} levels, {MAX_COSTLY_NESTING} of loops or types, or a chain of {MAX_CHAIN})"
            );
            self.error_at(self.token_span(), message);
            self.scanner.abandon();
            self.file.can_check = false;
        }
    }

    /// Adds an expression that starts at `start` and ends with the last token.
    #[inline]
    fn add_expr(&mut self, kind: ExprKind, start: u32) -> ExprId {
        self.file.exprs.push(Expr { kind, pos: start, span: self.span_from(start) })
    }

    /// Adds an expression that starts with the operand `first`.
    #[inline]
    fn add_suffixed(&mut self, kind: ExprKind, first: ExprId, pos: u32) -> ExprId {
        self.extend_chain();
        self.file.exprs.push(Expr { kind, pos, span: self.span_from(self.file[first].span.start) })
    }

    fn add_stmt(&mut self, kind: StmtKind, start: u32, pos: u32) -> StmtId {
        self.file.stmts.push(Stmt { kind, pos, span: self.span_from(start) })
    }

    fn add_exprs(&mut self, exprs: &[ExprId]) -> List<ExprId> {
        self.file.lists.exprs.add(exprs.iter().copied())
    }

    fn bad_expr(&mut self) -> ExprId {
        self.add_expr(ExprKind::Bad, self.offset())
    }

    fn blank_at(&mut self, offset: u32) -> ExprId {
        self.add_name(Ident { name: Name::BLANK, span: Span::at(offset) })
    }

    #[inline]
    fn add_name(&mut self, Ident { name, span }: Ident) -> ExprId {
        self.file.exprs.push(Expr { kind: ExprKind::Name(name), pos: span.start, span })
    }

    fn ident(&mut self) -> Ident {
        let ident = Ident { span: self.token_span(), name: self.token_name() };
        self.bump();
        ident
    }

    #[inline]
    fn token_name(&mut self) -> Name {
        if !self.at(Kind::Name) {
            self.expected("name");
            return Name::BLANK;
        }
        let text = self.scanner.token_text();
        let recent = &mut self.recent_names[FxBuildHasher.hash_one(text) as usize % RECENT_NAMES];
        if recent.0 != text {
            *recent = (text, self.scanner.names.intern(text));
        }
        recent.1
    }

    fn name(&mut self) -> ExprId {
        let ident = self.ident();
        self.add_name(ident)
    }

    /// IdentifierList, after its first name.
    fn more_names(&mut self, first: ExprId) -> Items<ExprId> {
        let mut names = Items::from_slice(&[first]);
        while self.eat(Kind::Comma) {
            names.push(self.name());
        }
        names
    }

    fn take_directives(&mut self) -> List<Directive> {
        self.file.lists.directives.add(self.scanner.directives.drain(..))
    }

    /// Notes that the directives seen so far belong to no declaration.
    #[inline]
    fn drop_directives(&mut self) {
        if !self.scanner.directives.is_empty() {
            self.file.stray_directives.append(&mut self.scanner.directives);
        }
    }
}
