//! Signatures and parameter lists, where `a, b` may be names or types until the list has ended.

use tuco_base::List;

use super::types::Bracketed;
use super::{Items, Parser};
use crate::token::Kind;
use crate::{BinaryOp, Expr, ExprId, ExprKind, Field, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ParamList {
    Params,
    /// Results or receivers, which cannot be variadic.
    Results,
    TypeParams,
    /// In an interface, where they may yet turn out to be a method's type parameters.
    TypeArgs,
}

impl ParamList {
    fn closer(self) -> Kind {
        if matches!(self, Self::Params | Self::Results) { Kind::RParen } else { Kind::RBracket }
    }
}

/// One entry as written. A lone identifier is held as a name.
#[derive(Clone, Copy)]
pub(super) struct Param {
    pub name: Option<ExprId>,
    pub ty: Option<ExprId>,
    pub pos: u32,
}

impl Parser<'_> {
    /// [ TypeParameters ]. They are an error in the construct that `forbidden_in` names.
    pub(super) fn type_params(&mut self, forbidden_in: Option<&str>) -> List<Field> {
        let bracket = self.token_span();
        if !self.eat(Kind::LBracket) {
            return List::EMPTY;
        }
        if let Some(construct) = forbidden_in {
            self.syntax_error_at(bracket, &format!("{construct} must have no type parameters"));
        }
        if self.at(Kind::RBracket) {
            self.syntax_error("empty type parameter list");
        }
        self.param_list(ParamList::TypeParams, None)
    }

    /// Signature = Parameters [ Parameters | Type ] .
    pub(super) fn signature(&mut self, start: u32) -> ExprId {
        self.expect(Kind::LParen);
        let params = self.param_list(ParamList::Params, None);
        let pos = self.offset();
        let results = if self.eat(Kind::LParen) {
            self.param_list(ParamList::Results, None)
        } else {
            let result = self.optional_type().map(|ty| Field { name: None, ty, tag: None, pos });
            self.file.lists.fields.add(result)
        };
        self.add_expr(ExprKind::FuncType { params, results }, start)
    }

    /// The entries and closing bracket of a list. The caller may have parsed some or all of the
    /// `first` entry.
    pub(super) fn param_list(&mut self, list: ParamList, mut first: Option<Param>) -> List<Field> {
        let mut params = Items::new();
        if self.at(list.closer()) {
            params.extend(first);
        }
        let end = self.delimited("parameter list", Kind::Comma, list.closer(), |parser| {
            params.extend(match first.take() {
                Some(Param { name, ty: None, pos }) => parser.param(list, name, pos),
                Some(whole) => Some(whole),
                None => {
                    let pos = parser.offset();
                    let name = parser.at(Kind::Name).then(|| parser.name());
                    parser.param(list, name, pos)
                }
            });
            true
        });
        let has_names = params.iter().any(|param| param.name.is_some() && param.ty.is_some());
        let mut fields = if has_names || list == ParamList::TypeParams {
            self.named_params(&params, list, end)
        } else {
            let unnamed = |param: &Param| {
                Some(Field { name: None, ty: param.ty.or(param.name)?, tag: None, pos: param.pos })
            };
            params.iter().filter_map(unnamed).collect()
        };
        self.check_variadic(&mut fields, list);
        self.file.lists.fields.add(fields)
    }

    /// The rest of an entry, after the identifier that it starts with, if it does.
    fn param(&mut self, list: ParamList, mut name: Option<ExprId>, pos: u32) -> Option<Param> {
        let allows_union = list.closer() == Kind::RBracket;
        let mut ty = match (self.kind(), name) {
            (Kind::LBracket, Some(first)) => match self.bracket_after_name(first) {
                Bracketed::Declares(ty) => Some(ty),
                Bracketed::Instance(ty) => name.take().and(Some(ty)),
            },
            (Kind::Dot, Some(_)) => name.take().map(|package| self.finish_type_name(package)),
            (_, Some(_)) if allows_union && self.at_operator(BinaryOp::Or) => name.take(),
            (Kind::Dots, _) => return Some(Param { name, ty: Some(self.dots_type()), pos }),
            (Kind::Tilde, _) if allows_union => Some(self.union()),
            _ => self.optional_type(),
        };
        if allows_union {
            ty = ty.map(|first| self.more_terms(first));
        }
        if name.is_none() && ty.is_none() {
            self.missing(list.closer().description(), &[Kind::Comma, list.closer()]);
            return None;
        }
        Some(Param { name, ty, pos })
    }

    fn dots_type(&mut self) -> ExprId {
        let start = self.bump();
        let Some(elem) = self.optional_type() else {
            self.syntax_error("... is missing type");
            return self.bad_expr();
        };
        self.add_expr(ExprKind::DotsType(elem), start)
    }

    /// Gives each name the next type in the list, and reports the first entry that lacks one of the
    /// two.
    fn named_params(&mut self, params: &[Param], list: ParamList, end: u32) -> Items<Field> {
        let mut fields = Items::new();
        let (mut next_type, mut fault) = (None, None);
        for param in params.iter().rev() {
            next_type = param.ty.or(next_type);
            let start =
                param.name.or(param.ty).map_or(param.pos, |first| self.file[first].span.start);
            if param.name.is_none() || next_type.is_none() {
                fault = Some(start);
            }
            let name = param.name.unwrap_or_else(|| self.blank_at(start));
            let bad = Expr { kind: ExprKind::Bad, pos: start, span: Span::at(start) };
            let ty = next_type.unwrap_or_else(|| self.file.exprs.push(bad));
            fields.push(Field { name: Some(name), ty, tag: None, pos: param.pos });
        }
        fields.reverse();
        if let Some(fault) = fault {
            let lacks_name = params.iter().any(|param| param.name.is_none());
            let message = match (list, lacks_name) {
                (ParamList::TypeParams, true) if params.len() == 1 => {
                    "missing type parameter name or invalid array length"
                }
                (ParamList::TypeParams, true) => "missing type parameter name",
                (ParamList::TypeParams, false) => "missing type constraint",
                (_, true) => "missing parameter name",
                (_, false) => "missing parameter type",
            };
            self.syntax_error_at(Span::at(if lacks_name { fault } else { end }), message);
        }
        fields
    }

    /// Removes each `...` that is out of place, and reports the first.
    fn check_variadic(&mut self, fields: &mut [Field], list: ParamList) {
        let (checked, message) = match list {
            ParamList::Params => {
                (fields.len().saturating_sub(1), "can only use ... with final parameter")
            }
            _ => (fields.len(), "invalid use of ..."),
        };
        let mut message = Some(message);
        for field in &mut fields[..checked] {
            if let Expr { kind: ExprKind::DotsType(elem), span, .. } = self.file[field.ty] {
                field.ty = elem;
                if let Some(message) = message.take() {
                    self.error_at(span, message);
                }
            }
        }
    }
}
