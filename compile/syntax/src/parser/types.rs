//! Types, including the bodies of structs and interfaces.

use tuco_base::List;

use super::params::ParamList;
use super::{Items, MAX_COSTLY_NESTING, Parser};
use crate::token::Kind;
use crate::{BinaryOp, ChanDir, ExprId, ExprKind, Field, Span, UnaryOp};

/// What a name followed by `[` turned out to be.
pub(super) enum Bracketed {
    /// The name is declared with this array or slice type.
    Declares(ExprId),
    /// The name is a generic type, instantiated thus.
    Instance(ExprId),
}

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> ExprId {
        use Kind::*;
        self.optional_type().unwrap_or_else(|| {
            self.missing("type", &[Comma, Colon, Semi, RParen, RBracket, RBrace])
        })
    }

    pub(super) fn optional_type(&mut self) -> Option<ExprId> {
        self.nested_up_to(MAX_COSTLY_NESTING, |parser| {
            let start = parser.offset();
            Some(match parser.kind() {
                Kind::Name => parser.type_name(),
                Kind::Operator if parser.at_operator(BinaryOp::Mul) => {
                    parser.prefixed(UnaryOp::Star, Self::ty)
                }
                Kind::Arrow | Kind::Chan => parser.chan_type(),
                Kind::Func => parser.func_type(),
                Kind::LBracket => {
                    parser.bump();
                    parser.array_or_slice_type(start)
                }
                Kind::Map => parser.map_type(),
                Kind::Struct => {
                    parser.members("struct type", ExprKind::StructType, Self::field_decl)
                }
                Kind::Interface => parser.members(
                    "interface type",
                    ExprKind::InterfaceType,
                    Self::interface_element,
                ),
                Kind::LParen => {
                    parser.bump();
                    let inner = parser.ty();
                    parser.expect(Kind::RParen);
                    inner
                }
                _ => return None,
            })
        })
    }

    /// An operator, which is the current token, and its operand.
    fn prefixed(&mut self, op: UnaryOp, operand: fn(&mut Self) -> ExprId) -> ExprId {
        let start = self.bump();
        let operand = operand(self);
        self.add_expr(ExprKind::Unary { op, operand }, start)
    }

    /// TypeName [ TypeArgs ] .
    fn type_name(&mut self) -> ExprId {
        if self.at(Kind::Name) {
            let name = self.name();
            return self.finish_type_name(name);
        }
        let blank = self.blank_at(self.offset());
        self.expected("name");
        self.skip_to(&[Kind::Dot, Kind::Semi, Kind::RBrace]);
        self.finish_type_name(blank)
    }

    pub(super) fn finish_type_name(&mut self, mut base: ExprId) -> ExprId {
        if self.at(Kind::Dot) {
            let pos = self.bump();
            let member = self.ident();
            base = self.add_suffixed(ExprKind::Selector { base, member }, base, pos);
        }
        if !self.at(Kind::LBracket) {
            return base;
        }
        let pos = self.bump();
        let indices = self.bracketed(|parser| {
            let is_empty = parser.at(Kind::RBracket);
            let first = if is_empty {
                parser.missing("type argument list", &[Kind::RBracket])
            } else {
                parser.ty()
            };
            parser.more_type_args(first)
        });
        self.add_suffixed(ExprKind::Index { base, indices }, base, pos)
    }

    /// The rest of a bracketed list: { "," Type } [ "," ] "]" .
    pub(super) fn more_type_args(&mut self, first: ExprId) -> List<ExprId> {
        let mut args = Items::from_slice(&[first]);
        while self.eat(Kind::Comma)
            && let Some(arg) = self.optional_type()
        {
            args.push(arg);
        }
        self.expect(Kind::RBracket);
        self.add_exprs(&args)
    }

    /// What follows the `[` at `start`.
    pub(super) fn array_or_slice_type(&mut self, start: u32) -> ExprId {
        if self.eat(Kind::RBracket) {
            let elem = self.ty();
            return self.add_expr(ExprKind::SliceType(elem), start);
        }
        let len = (!self.eat(Kind::Dots)).then(|| self.bracketed(Self::expr));
        self.finish_array_type(start, len)
    }

    pub(super) fn finish_array_type(&mut self, start: u32, len: Option<ExprId>) -> ExprId {
        if self.at(Kind::Comma) {
            self.syntax_error("unexpected comma; expected ]");
            self.bump();
        }
        self.expect(Kind::RBracket);
        let elem = self.ty();
        self.add_expr(ExprKind::ArrayType { len, elem }, start)
    }

    /// In a field or parameter, `name [x] T` declares an array, and `name[x]` alone is an instance.
    pub(super) fn bracket_after_name(&mut self, name: ExprId) -> Bracketed {
        let start = self.bump();
        if self.at(Kind::RBracket) {
            return Bracketed::Declares(self.array_or_slice_type(start));
        }
        let first = self.bracketed(Self::expr);
        let is_list = self.at(Kind::Comma);
        let indices = self.bracketed(|parser| parser.more_type_args(first));
        if !is_list && let Some(elem) = self.optional_type() {
            return Bracketed::Declares(
                self.add_expr(ExprKind::ArrayType { len: Some(first), elem }, start),
            );
        }
        Bracketed::Instance(self.add_suffixed(ExprKind::Index { base: name, indices }, name, start))
    }

    fn map_type(&mut self) -> ExprId {
        let start = self.bump();
        self.expect(Kind::LBracket);
        let key = self.ty();
        self.expect(Kind::RBracket);
        let value = self.ty();
        self.add_expr(ExprKind::MapType { key, value }, start)
    }

    /// ChannelType = ( "chan" | "chan" "<-" | "<-" "chan" ) ElementType .
    fn chan_type(&mut self) -> ExprId {
        let start = self.offset();
        let receives = self.eat(Kind::Arrow);
        self.expect(Kind::Chan);
        let dir = match receives {
            true => ChanDir::Receive,
            false if self.eat(Kind::Arrow) => ChanDir::Send,
            false => ChanDir::Both,
        };
        let elem = self.optional_type().unwrap_or_else(|| {
            self.syntax_error("missing channel element type");
            self.bad_expr()
        });
        self.add_expr(ExprKind::ChanType { dir, elem }, start)
    }

    pub(super) fn func_type(&mut self) -> ExprId {
        let start = self.bump();
        self.type_params(Some("function type"));
        self.signature(start)
    }

    /// keyword "{" { member ";" } "}" .
    fn members(
        &mut self,
        what: &str,
        kind: fn(List<Field>) -> ExprKind,
        member: fn(&mut Self, &mut Items<Field>),
    ) -> ExprId {
        let start = self.bump();
        self.expect(Kind::LBrace);
        let mut fields = Items::new();
        self.delimited(what, Kind::Semi, Kind::RBrace, |parser| {
            member(parser, &mut fields);
            true
        });
        let fields = self.file.lists.fields.add(fields);
        self.add_expr(kind(fields), start)
    }

    /// FieldDecl = ( IdentifierList Type | EmbeddedField ) [ Tag ] .
    fn field_decl(&mut self, fields: &mut Items<Field>) {
        let pos = self.offset();
        let (names, ty) = if self.at(Kind::Name) {
            self.field_with_name()
        } else if self.at_operator(BinaryOp::Mul) || self.at(Kind::LParen) {
            (Items::new(), self.embedded_field())
        } else {
            self.missing("field name or embedded type", &[Kind::Semi, Kind::RBrace]);
            return;
        };
        let tag = self.optional_literal();
        if names.is_empty() {
            fields.push(Field { name: None, ty, tag, pos });
        }
        fields.extend(names.into_iter().map(|name| Field {
            name: Some(name),
            ty,
            tag,
            pos: self.file[name].pos,
        }));
    }

    /// A field that starts with a name. It declares none if it is embedded.
    fn field_with_name(&mut self) -> (Items<ExprId>, ExprId) {
        let name = self.name();
        match self.kind() {
            Kind::Dot | Kind::Literal | Kind::Semi | Kind::RBrace => {
                (Items::new(), self.finish_type_name(name))
            }
            Kind::LBracket => match self.bracket_after_name(name) {
                Bracketed::Declares(ty) => (Items::from_slice(&[name]), ty),
                Bracketed::Instance(ty) => (Items::new(), ty),
            },
            _ => (self.more_names(name), self.ty()),
        }
    }

    /// EmbeddedField = [ "*" ] TypeName [ TypeArgs ] .
    fn embedded_field(&mut self) -> ExprId {
        self.without_parens(|parser| match parser.at_operator(BinaryOp::Mul) {
            true => parser.prefixed(UnaryOp::Star, |parser| parser.without_parens(Self::type_name)),
            false => parser.type_name(),
        })
    }

    fn without_parens(&mut self, inside: fn(&mut Self) -> ExprId) -> ExprId {
        if !self.at(Kind::LParen) {
            return inside(self);
        }
        self.syntax_error("cannot parenthesize embedded type");
        self.bump();
        let ty = inside(self);
        self.eat(Kind::RParen);
        ty
    }

    /// InterfaceElem = MethodName Signature | TypeElem .
    fn interface_element(&mut self, elements: &mut Items<Field>) {
        let pos = self.offset();
        let mut method = None;
        let ty = if self.at(Kind::Name) {
            let name = self.name();
            let embedded = match self.kind() {
                Kind::LParen => None,
                Kind::LBracket => self.instance_or_generic_method(name),
                _ => Some(self.finish_type_name(name)),
            };
            match embedded {
                Some(ty) => self.more_terms(ty),
                None => {
                    method = Some(name);
                    self.signature(self.offset())
                }
            }
        } else {
            self.union()
        };
        elements.push(Field { name: method, ty, tag: None, pos });
    }

    /// After `name[` in an interface: the embedded instance, or `None` for a method, whose type
    /// parameters are an error.
    fn instance_or_generic_method(&mut self, name: ExprId) -> Option<ExprId> {
        let bracket = self.bump();
        let is_empty = self.at(Kind::RBracket);
        let close = self.token_span();
        let params = self.param_list(ParamList::TypeArgs, None);
        match self.file[params].first() {
            None => {
                let is_method = self.at(Kind::LParen);
                if is_empty {
                    self.error_at(
                        close,
                        format!(
                            "empty type {} list",
                            if is_method { "parameter" } else { "argument" }
                        ),
                    );
                }
                (!is_method).then_some(name)
            }
            Some(Field { name: Some(_), .. }) => {
                self.error_at(Span::at(bracket), "interface method must have no type parameters");
                None
            }
            Some(_) => {
                let args: Items<_> = self.file[params].iter().map(|param| param.ty).collect();
                let indices = self.add_exprs(&args);
                Some(self.add_suffixed(ExprKind::Index { base: name, indices }, name, bracket))
            }
        }
    }

    /// TypeElem = TypeTerm { "|" TypeTerm } .
    pub(super) fn union(&mut self) -> ExprId {
        let first = self.term();
        self.more_terms(first)
    }

    pub(super) fn more_terms(&mut self, mut left: ExprId) -> ExprId {
        while self.at_operator(BinaryOp::Or) {
            let pos = self.bump();
            let right = self.term();
            left = self.add_suffixed(ExprKind::Binary { op: BinaryOp::Or, left, right }, left, pos);
        }
        left
    }

    /// TypeTerm = [ "~" ] Type .
    fn term(&mut self) -> ExprId {
        use Kind::*;
        if self.at(Tilde) {
            return self.prefixed(UnaryOp::Tilde, Self::ty);
        }
        let stops = [Operator, Tilde, Not, Semi, RParen, RBracket, RBrace];
        self.optional_type().unwrap_or_else(|| self.missing("~ term or type", &stops))
    }
}
