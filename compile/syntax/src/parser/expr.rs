//! Expressions.

use tuco_base::List;

use super::{CLOSERS, Items, Parser};
use crate::token::Kind;
use crate::{BinaryOp, ChanDir, ExprId, ExprKind, UnaryOp};

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> ExprId {
        self.expr_above(0)
    }

    /// An expression whose operators all bind tighter than `precedence`.
    fn expr_above(&mut self, precedence: u8) -> ExprId {
        self.nested(|parser| {
            let first = parser.unary_expr();
            parser.binary_operators(first, precedence)
        })
    }

    /// An expression whose first operand has been parsed.
    pub(super) fn expr_from(&mut self, operand: ExprId) -> ExprId {
        self.nested(|parser| {
            let first = parser.suffixes(operand);
            parser.binary_operators(first, 0)
        })
    }

    #[inline]
    fn binary_operators(&mut self, mut left: ExprId, precedence: u8) -> ExprId {
        while self.at(Kind::Operator) && self.scanner.token.op.precedence() > precedence {
            let op = self.scanner.token.op;
            let pos = self.bump();
            let right = self.expr_above(op.precedence());
            left = self.add_suffixed(ExprKind::Binary { op, left, right }, left, pos);
        }
        left
    }

    pub(super) fn expr_list(&mut self) -> List<ExprId> {
        let first = self.expr();
        self.more_exprs(first)
    }

    /// ExpressionList, after its first expression.
    pub(super) fn more_exprs(&mut self, first: ExprId) -> List<ExprId> {
        let mut exprs = Items::from_slice(&[first]);
        while self.eat(Kind::Comma) {
            exprs.push(self.expr());
        }
        self.add_exprs(&exprs)
    }

    #[inline]
    pub(super) fn unary_operator(&self) -> Option<UnaryOp> {
        Some(match (self.kind(), self.scanner.token.op) {
            (Kind::Operator, BinaryOp::Add) => UnaryOp::Plus,
            (Kind::Operator, BinaryOp::Sub) => UnaryOp::Neg,
            (Kind::Operator, BinaryOp::Xor) => UnaryOp::Complement,
            (Kind::Operator, BinaryOp::Mul) => UnaryOp::Star,
            (Kind::Operator, BinaryOp::And) => UnaryOp::Address,
            (Kind::Not, _) => UnaryOp::Not,
            (Kind::Tilde, _) => UnaryOp::Tilde,
            (Kind::Arrow, _) => UnaryOp::Receive,
            _ => return None,
        })
    }

    /// UnaryExpr = PrimaryExpr | unary_op UnaryExpr .
    fn unary_expr(&mut self) -> ExprId {
        let Some(op) = self.unary_operator() else { return self.primary_expr() };
        let start = self.bump();
        let mut operand = self.nested(Self::unary_expr);
        if op == UnaryOp::Receive && matches!(self.file[operand].kind, ExprKind::ChanType { .. }) {
            self.attach_arrow(operand);
            let chan = &mut self.file.exprs[operand];
            (chan.pos, chan.span.start) = (start, start);
            return operand;
        }
        if op == UnaryOp::Address {
            operand = self.file.unparen(operand);
        }
        self.add_expr(ExprKind::Unary { op, operand }, start)
    }

    /// Makes the channel type after a `<-` receive-only. If it was read as `chan<- T`, that arrow
    /// moves on to `T`.
    fn attach_arrow(&mut self, ty: ExprId) {
        let ExprKind::ChanType { dir, elem } = self.file[ty].kind else {
            // The printer needs the source, which the tree does not have yet.
            let text = self.scanner.source.slice(self.file[ty].span);
            return self.syntax_error(&format!("unexpected {text}, expected chan"));
        };
        self.file.exprs[ty].kind = ExprKind::ChanType { dir: ChanDir::Receive, elem };
        match dir {
            ChanDir::Both => {}
            ChanDir::Send => self.attach_arrow(elem),
            ChanDir::Receive => self.syntax_error("unexpected <-, expected chan"),
        }
    }

    pub(super) fn primary_expr(&mut self) -> ExprId {
        let operand = self.operand();
        self.suffixes(operand)
    }

    /// Operand = Literal | OperandName | "(" Expression ")" , or a type.
    fn operand(&mut self) -> ExprId {
        match self.kind() {
            Kind::Name => self.name(),
            Kind::LParen => {
                let start = self.bump();
                let inner = self.bracketed(Self::expr);
                self.expect(Kind::RParen);
                self.add_expr(ExprKind::Paren(inner), start)
            }
            Kind::Func => {
                let start = self.offset();
                let ty = self.func_type();
                if !self.at(Kind::LBrace) {
                    return ty;
                }
                let body = self.func_body();
                self.add_expr(ExprKind::FuncLit { ty, body }, start)
            }
            Kind::LBracket | Kind::Chan | Kind::Map | Kind::Struct | Kind::Interface => self.ty(),
            _ => self.optional_literal().unwrap_or_else(|| self.missing("expression", CLOSERS)),
        }
    }

    /// Reports that `what` is missing, and skips to one of `stops`.
    #[cold]
    pub(super) fn missing(&mut self, what: &str, stops: &[Kind]) -> ExprId {
        let bad = self.bad_expr();
        self.expected(what);
        self.skip_to(stops);
        bad
    }

    pub(super) fn optional_literal(&mut self) -> Option<ExprId> {
        let token = self.scanner.token;
        let kind = ExprKind::Literal { kind: token.literal, malformed: token.malformed };
        self.eat(Kind::Literal).then(|| self.add_expr(kind, token.start))
    }

    /// Any selectors, indexes, slices, assertions, arguments and literal values after `base`.
    fn suffixes(&mut self, mut base: ExprId) -> ExprId {
        loop {
            let pos = self.offset();
            let kind = match self.kind() {
                Kind::Dot => match self.after_dot(base) {
                    Some(kind) => kind,
                    None => continue,
                },
                Kind::LBracket => self.bracketed(|parser| parser.index_or_slice(base)),
                Kind::LParen => self.bracketed(|parser| parser.call(base)),
                Kind::LBrace if self.may_be_literal_type(base) => {
                    if matches!(self.file[base].kind, ExprKind::Paren(_)) {
                        self.syntax_error("cannot parenthesize type in composite literal");
                    }
                    ExprKind::Composite { ty: Some(base), elements: self.literal_value() }
                }
                _ => return base,
            };
            base = self.add_suffixed(kind, base, pos);
        }
    }

    fn after_dot(&mut self, base: ExprId) -> Option<ExprKind> {
        self.bump();
        if self.at(Kind::Name) {
            return Some(ExprKind::Selector { base, member: self.ident() });
        }
        if !self.eat(Kind::LParen) {
            self.expected("name or (");
            self.skip_to(&[Kind::Semi, Kind::RParen]);
            return None;
        }
        let kind = if self.eat(Kind::Type) {
            ExprKind::TypeGuard(base)
        } else {
            ExprKind::Assert { base, ty: self.ty() }
        };
        self.expect(Kind::RParen);
        Some(kind)
    }

    fn index_or_slice(&mut self, base: ExprId) -> ExprKind {
        self.bump();
        let mut low = None;
        if !self.at(Kind::Colon) {
            let first = if self.at(Kind::RBracket) {
                self.missing("operand", CLOSERS)
            } else {
                self.expr()
            };
            if self.at(Kind::Comma) || self.at(Kind::RBracket) {
                return ExprKind::Index { base, indices: self.more_type_args(first) };
            }
            low = Some(first);
        }
        if !self.eat(Kind::Colon) {
            self.expected("comma, : or ]");
            self.skip_to(&[Kind::Comma, Kind::Colon, Kind::RBracket]);
        }
        let mut high = (!self.at(Kind::Colon) && !self.at(Kind::RBracket)).then(|| self.expr());
        let mut max = None;
        if self.at(Kind::Colon) {
            high = high.or_else(|| Some(self.missing_index("middle")));
            self.bump();
            max = Some(if self.at(Kind::RBracket) {
                self.missing_index("final")
            } else {
                self.expr()
            });
        }
        self.expect(Kind::RBracket);
        ExprKind::Slice { base, low, high, max, full: max.is_some() }
    }

    fn missing_index(&mut self, which: &str) -> ExprId {
        self.error_at(self.token_span(), format!("{which} index required in 3-index slice"));
        self.bad_expr()
    }

    /// Arguments = "(" [ ExpressionList [ "..." ] [ "," ] ] ")" .
    fn call(&mut self, callee: ExprId) -> ExprKind {
        self.bump();
        let (mut args, mut spread) = (Items::new(), false);
        self.delimited("argument list", Kind::Comma, Kind::RParen, |parser| {
            args.push(parser.expr());
            spread = parser.eat(Kind::Dots);
            !spread
        });
        ExprKind::Call { callee, args: self.add_exprs(&args), spread }
    }

    /// Whether a brace after `expr` starts a composite literal, and not a block.
    fn may_be_literal_type(&self, expr: ExprId) -> bool {
        use ExprKind::*;
        let expr = self.file.unparen(expr);
        match self.file[expr].kind {
            ArrayType { .. } | SliceType(_) | StructType(_) | MapType { .. } => true,
            Name(_) | Selector { .. } | Index { .. } => !self.in_header && !self.is_value(expr),
            _ => false,
        }
    }

    /// Whether the expression's form alone shows that it is no type.
    fn is_value(&self, expr: ExprId) -> bool {
        use ExprKind::*;
        match self.file[expr].kind {
            Literal { .. }
            | Composite { .. }
            | FuncLit { .. }
            | Slice { .. }
            | Assert { .. }
            | TypeGuard(_) => true,
            Call { .. } | Binary { .. } => true,
            Unary { op, .. } => op != UnaryOp::Star,
            Paren(inner) => self.is_value(inner),
            Index { base, indices } => {
                self.is_value(base) || matches!(self.file[indices], [index] if self.is_value(index))
            }
            _ => false,
        }
    }

    /// LiteralValue = "{" [ ElementList [ "," ] ] "}" .
    fn literal_value(&mut self) -> List<ExprId> {
        self.bump();
        let mut elements = Items::new();
        self.bracketed(|parser| {
            parser.delimited("composite literal", Kind::Comma, Kind::RBrace, |parser| {
                elements.push(parser.nested(Self::keyed_element));
                true
            })
        });
        self.add_exprs(&elements)
    }

    /// KeyedElement = [ Element ":" ] Element .
    fn keyed_element(&mut self) -> ExprId {
        let key = self.element();
        if !self.at(Kind::Colon) {
            return key;
        }
        let pos = self.bump();
        let value = self.element();
        self.add_suffixed(ExprKind::KeyValue { key, value }, key, pos)
    }

    fn element(&mut self) -> ExprId {
        if !self.at(Kind::LBrace) {
            return self.expr();
        }
        let start = self.offset();
        let elements = self.literal_value();
        self.add_expr(ExprKind::Composite { ty: None, elements }, start)
    }
}
