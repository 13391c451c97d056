//! Operands, and the dispatch over kinds of expression.

use smallvec::{SmallVec, smallvec};
use tuco_syntax::{ExprId, ExprKind, LiteralKind, string_value};
use tuco_text::rune_value;
use tuco_types::{Constant, Real, TypeId, TypeKind};

use crate::checker::Checker;
use crate::report::{Checking, Reported};
use crate::{Meaning, Mode};

/// The longest numeric literal, in bytes.
const LONGEST_NUMBER: usize = 10_000;

/// A checked expression.
#[derive(Clone, Debug)]
pub(crate) struct Operand {
    pub mode: Mode,
    pub ty: TypeId,
    pub expr: ExprId,
    /// `Unknown` unless it is a constant.
    pub value: Constant,
    pub meaning: Meaning,
    /// A type or function that still lacks type arguments.
    pub generic: bool,
    /// Which of the expression's several values it is, if messages should say so.
    pub part: Option<u32>,
}

pub(crate) type Operands = SmallVec<[Checking<Operand>; 4]>;

impl Operand {
    #[inline]
    pub fn new(mode: Mode, ty: TypeId, expr: ExprId) -> Self {
        Self {
            mode,
            ty,
            expr,
            value: Constant::Unknown,
            meaning: Meaning::None,
            generic: false,
            part: None,
        }
    }

    #[inline]
    pub fn constant(ty: TypeId, value: Constant, expr: ExprId) -> Self {
        Self {
            mode: Mode::Constant,
            ty,
            expr,
            value,
            meaning: Meaning::None,
            generic: false,
            part: None,
        }
    }

    #[inline]
    pub fn meaning(self, meaning: Meaning) -> Self {
        Self { meaning, ..self }
    }

    #[inline]
    pub fn is_constant(&self) -> bool {
        self.mode == Mode::Constant
    }
}

impl Checker<'_> {
    /// Checks and records any expression. The operand may be generic, and its type is valid.
    #[inline]
    pub fn evaluate(&mut self, expr: ExprId) -> Checking<Operand> {
        let x = self.dispatch(expr)?;
        self.accept(x)
    }

    #[inline]
    pub fn accept(&mut self, x: Operand) -> Checking<Operand> {
        if x.ty == TypeId::INVALID {
            return Err(self.follow_on(x.expr));
        }
        if self.resolution.open_types > 0 {
            self.require_size(x.expr, x.ty)?;
        }
        self.record(&x);
        Ok(x)
    }

    /// Like `evaluate`, but it records nothing about the expression itself, whose type may be
    /// invalid or unfinished.
    pub fn dispatch(&mut self, expr: ExprId) -> Checking<Operand> {
        let file = self.env.file;
        match file[expr].kind {
            ExprKind::Name(name) => {
                self.lookup_used(expr, name).and_then(|entity| self.use_entity(expr, entity))
            }
            ExprKind::Literal { kind, malformed: false } => self.literal(expr, kind),
            ExprKind::Selector { base, member } => self.selector(expr, base, member),
            ExprKind::Call { callee, args, spread } => self.call(expr, callee, &file[args], spread),
            ExprKind::Binary { .. } => self.binary_chain(expr),
            ExprKind::Unary { op, operand } => self.unary(expr, op, operand),
            ExprKind::Index { base, indices } => self.subscript(expr, base, &file[indices]),
            ExprKind::Slice { base, low, high, max, .. } => {
                self.slice(expr, base, [low, high, max])
            }
            ExprKind::Composite { ty, elements } => self.composite(expr, ty, &file[elements], None),
            ExprKind::FuncLit { ty, body } => Ok(self.function_literal(expr, ty, body)),
            ExprKind::Paren(inner) => Ok(Operand { expr, ..self.concrete(inner)? }),
            ExprKind::Assert { base, ty } => self.assertion(expr, base, ty),
            ExprKind::TypeGuard(base) => {
                self.evaluate_for_uses(&[base]);
                bail!(self, expr, "invalid syntax tree: use of .(type) outside type switch")
            }
            ExprKind::KeyValue { .. } => bail!(self, expr, "no key:value expected"),
            ExprKind::Bad | ExprKind::Literal { .. } => Err(self.after_syntax_error()),
            ExprKind::FuncType { .. } | ExprKind::InterfaceType { .. } => Ok(Operand::new(
                Mode::Type,
                self.unless_undefined(|checker| checker.ty(expr))?,
                expr,
            )),
            _ => Ok(Operand::new(Mode::Type, self.ty(expr), expr)),
        }
    }

    /// Like `evaluate`, but nothing generic.
    #[inline]
    pub fn concrete(&mut self, expr: ExprId) -> Checking<Operand> {
        let x = self.evaluate(expr)?;
        if x.generic { self.specialize(x, None) } else { Ok(x) }
    }

    /// One value.
    #[inline]
    pub fn value(&mut self, expr: ExprId) -> Checking<Operand> {
        let x = self.concrete(expr)?;
        self.require_one_value(&x).map(|()| x)
    }

    pub fn value_or_type(&mut self, expr: ExprId) -> Checking<Operand> {
        let x = self.concrete(expr)?;
        self.require_value_or_type(&x).map(|()| x)
    }

    /// It lets a built-in function through, for the caller to complain about.
    pub fn require_value_or_type(&mut self, x: &Operand) -> Checking {
        match x.mode {
            Mode::NoValue => bail!(self, x.expr, "{} used as value or type", x),
            Mode::Type | Mode::Builtin => Ok(()),
            _ => self.require_one_value(x),
        }
    }

    #[inline]
    pub fn require_one_value(&mut self, x: &Operand) -> Checking {
        match x.mode {
            Mode::Value if self.tuple_parts(x).is_none() => Ok(()),
            Mode::Value | Mode::NoValue | Mode::Builtin | Mode::Type => Err(self.not_one_value(x)),
            _ => Ok(()),
        }
    }

    #[cold]
    fn not_one_value(&mut self, x: &Operand) -> Reported {
        match x.mode {
            Mode::NoValue => error!(self, x.expr, "{} used as value", x),
            Mode::Builtin => error!(self, x.expr, "{} must be called", x),
            Mode::Type => error!(self, x.expr, "{} is not an expression", x),
            _ => error!(self, x.expr, "multiple-value {} in single-value context", x),
        }
    }

    /// The values of a list in which a lone call may have several. Functions among them may be
    /// generic.
    pub fn values(&mut self, exprs: &[ExprId]) -> Operands {
        let mut operands = smallvec![];
        for &expr in exprs {
            let x = self.evaluate(expr);
            match x.as_ref().ok().filter(|_| exprs.len() == 1).and_then(|x| self.tuple_parts(x)) {
                Some(parts) => {
                    operands.extend(parts.iter().map(|&ty| Ok(Operand::new(Mode::Value, ty, expr))))
                }
                None => operands.push(x.and_then(|x| match x.generic && x.mode == Mode::Type {
                    true => self.specialize(x, None),
                    false => self.require_one_value(&x).map(|()| x),
                })),
            }
        }
        operands
    }

    /// Checks expressions whose place is in error, so that their variables and imports count as
    /// used. It says whether all of them are valid.
    pub fn evaluate_for_uses(&mut self, exprs: &[ExprId]) -> bool {
        let file = self.env.file;
        let is_blank = |expr| file.name(file.unparen(expr)) == Some(tuco_base::Name::BLANK);
        exprs.iter().filter(|&&expr| !is_blank(expr) && self.evaluate(expr).is_err()).count() == 0
    }

    fn literal(&mut self, expr: ExprId, kind: LiteralKind) -> Checking<Operand> {
        let text = self.env.file.text(expr);
        if kind != LiteralKind::String && text.len() > LONGEST_NUMBER {
            bail!(
                self,
                expr,
                "excessively long constant: {}... ({} chars)",
                &text[..10],
                text.len()
            );
        }
        let (ty, value) = match kind {
            LiteralKind::Int => (TypeId::UNTYPED_INT, Constant::parse_int(text)),
            LiteralKind::Float => (TypeId::UNTYPED_FLOAT, Constant::parse_float(text)),
            LiteralKind::Rune => (TypeId::UNTYPED_RUNE, Constant::Int(rune_value(text).into())),
            LiteralKind::String => (TypeId::UNTYPED_STRING, Constant::string(string_value(text))),
            LiteralKind::Imaginary => {
                let part = Constant::parse_float(&text[..text.len() - 1]);
                let complex = part
                    .to_real()
                    .map(|part| Constant::complex(Real::from_f64(0.0), part.into_owned()));
                (TypeId::UNTYPED_COMPLEX, complex.unwrap_or(Constant::Unknown))
            }
        };
        if self.go_version() < 13
            && let Some(feature) = newer_number_form(kind, text)
        {
            let _ = self.require_version(expr, 13, feature);
        }
        match value {
            Constant::Unknown => bail!(self, expr, "malformed constant: {text}"),
            Constant::BigInt(_) => self.folded(expr, ty, value, ""),
            _ => Ok(Operand::constant(ty, value, expr)),
        }
    }

    fn assertion(&mut self, expr: ExprId, base: ExprId, ty: ExprId) -> Checking<Operand> {
        let x = self.value(base)?;
        match self.shape(x.ty) {
            TypeKind::Interface(_) => {}
            TypeKind::TypeParam(_) => {
                bail!(
                    self,
                    base,
                    "invalid operation: cannot use type assertion on type parameter value {}",
                    x
                )
            }
            _ => bail!(self, base, "invalid operation: {} is not an interface", x),
        }
        let ty = self.valid_type(ty)?;
        if let Err(why) = self.may_hold(x.ty, ty) {
            error!(
                self,
                expr,
                "impossible type assertion: {}\n\t{} does not implement {} {why}",
                expr,
                ty,
                x.ty
            );
        }
        Ok(Operand::new(Mode::CommaOk, ty, expr))
    }
}

impl<'a> Checker<'a> {
    /// The types of the values of a call that has several.
    #[inline]
    pub fn tuple_parts(&self, x: &Operand) -> Option<&'a [TypeId]> {
        match (x.mode == Mode::Value && x.ty > TypeId::SPELLED_ANY).then(|| self.types.kind(x.ty)) {
            Some(TypeKind::Tuple(parts)) => Some(parts),
            _ => None,
        }
    }
}

/// What Go 1.13 added to numeric literals, if this one uses it.
fn newer_number_form(kind: LiteralKind, text: &str) -> Option<&'static str> {
    match text.as_bytes() {
        _ if matches!(kind, LiteralKind::String | LiteralKind::Rune) => None,
        _ if text.contains('_') => Some("underscore in numeric literal"),
        [b'0', b'b' | b'B', ..] => Some("binary literal"),
        [b'0', b'o' | b'O', ..] => Some("0o/0O-style octal literal"),
        [b'0', b'x' | b'X', ..] if kind != LiteralKind::Int => {
            Some("hexadecimal floating-point literal")
        }
        _ => None,
    }
}
