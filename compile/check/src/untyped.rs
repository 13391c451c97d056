//! Gives untyped operands the types that their contexts call for.
//!
//! An untyped operand is recorded as such when it is checked. Once its type is known, `settle`
//! walks down the syntax and replaces the records. The walk is short, unless the operand is a
//! comparison or shift that is not constant.

use tuco_syntax::{ExprId, ExprKind};
use tuco_types::{Basic, Constant, TypeId, TypeKind};

use crate::Mode;
use crate::checker::Checker;
use crate::expr::Operand;
use crate::report::{Checking, Reported};

/// Why an untyped operand cannot take a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Misfit {
    Truncated,
    Overflows,
    WrongKind,
}

/// The kind that an operation on two untyped operands has.
pub(crate) fn wider_untyped(a: TypeId, b: TypeId) -> Option<TypeId> {
    let is_numeric = |ty: TypeId| ty.as_basic().is_some_and(Basic::is_numeric);
    (a == b || is_numeric(a) && is_numeric(b)).then_some(a.max(b))
}

impl Checker<'_> {
    /// The constant `x` as a value of a basic type.
    #[inline]
    pub fn represent(&self, x: &Operand, basic: Basic) -> Result<Constant, Misfit> {
        x.value.represent(self.types.sized(basic)).ok_or_else(|| match self.types.basic(x.ty) {
            Some(from) if from.is_numeric() && basic.is_integer() && !from.is_integer() => {
                Misfit::Truncated
            }
            Some(from) if from.is_numeric() && basic.is_numeric() => Misfit::Overflows,
            _ => Misfit::WrongKind,
        })
    }

    /// The type, and the new value if any, that the untyped `x` would get where a `target` is
    /// needed.
    pub fn fit(&self, x: &Operand, target: TypeId) -> Result<(TypeId, Option<Constant>), Misfit> {
        let unchanged = |fits: bool| if fits { Ok((target, None)) } else { Err(Misfit::WrongKind) };
        if target.is_untyped() {
            return wider_untyped(x.ty, target).map(|ty| (ty, None)).ok_or(Misfit::WrongKind);
        }
        match *self.shape(target) {
            _ if x.ty == TypeId::UNTYPED_NIL => unchanged(self.has_nil(target)),
            TypeKind::Basic(basic) if x.is_constant() => {
                Ok((target, Some(self.represent(x, basic)?)))
            }
            TypeKind::Basic(basic) if x.ty == TypeId::UNTYPED_BOOL => unchanged(basic.is_boolean()),
            TypeKind::Basic(basic) => unchanged(basic.is_numeric()),
            TypeKind::TypeParam(_) => {
                unchanged(self.all_specifics(target, |ty| self.fit(x, ty).is_ok()))
            }
            TypeKind::Interface(_) if self.types.type_set(target).is_everything() => {
                self.fit(x, x.ty.spelled_default())
            }
            _ => Err(Misfit::WrongKind),
        }
    }

    /// Converts `x` to `target` if it is untyped. The caller reports a misfit.
    #[inline]
    pub fn try_convert_untyped(&mut self, x: &mut Operand, target: TypeId) -> Result<(), Misfit> {
        if !x.ty.is_untyped() || x.ty == target {
            return Ok(());
        }
        let (ty, value) = self.fit(x, target)?;
        x.ty = ty;
        if let Some(value) = value {
            x.value = value;
        }
        match x.mode {
            _ if ty.is_untyped() => {}
            Mode::Constant => self.record(x),
            _ => self.settle(x.expr, ty),
        }
        Ok(())
    }

    #[inline]
    pub fn convert_untyped(&mut self, x: &mut Operand, target: TypeId) -> Checking {
        self.try_convert_untyped(x, target).map_err(|misfit| self.report_misfit(x, target, misfit))
    }

    #[cold]
    pub fn report_misfit(&mut self, x: &Operand, target: TypeId, misfit: Misfit) -> Reported {
        let target = match self.shape(target) {
            TypeKind::Interface(_) if misfit != Misfit::WrongKind => x.ty.spelled_default(),
            _ if target == TypeId::SPELLED_BYTE || target == TypeId::SPELLED_RUNE => target,
            _ => self.under(target),
        };
        match misfit {
            Misfit::Truncated => error!(self, x.expr, "{} truncated to {}", x, target),
            Misfit::Overflows => error!(self, x.expr, "{} overflows {}", x, target),
            Misfit::WrongKind => error!(self, x.expr, "cannot convert {} to type {}", x, target),
        }
    }

    /// Gives the type `ty` to `expr`, if that is still untyped, and to the operands that take their
    /// type from it.
    pub fn settle(&mut self, mut expr: ExprId, ty: TypeId) {
        loop {
            let facts = self.facts.get(expr);
            if !facts.ty.is_untyped() {
                return;
            }
            if let Some(value) = self.facts.constant(expr) {
                let _ =
                    self.convert_untyped(&mut Operand::constant(facts.ty, value.clone(), expr), ty);
                return;
            }
            self.facts.get_mut(expr).into_iter().for_each(|facts| facts.ty = ty);
            expr = match self.kind_of(expr) {
                ExprKind::Paren(inner) | ExprKind::Unary { operand: inner, .. } => inner,
                ExprKind::Binary { op, left, .. } if op.is_shift() => {
                    if self.facts.get(left).mode == Mode::Constant
                        && !self.all_basic(ty, Basic::is_integer)
                    {
                        error!(
                            self,
                            left,
                            "invalid operation: shifted operand {} (type {}) must be integer",
                            left,
                            ty
                        );
                        return;
                    }
                    left
                }
                ExprKind::Binary { op, left, right } if !op.is_comparison() => {
                    self.settle(right, ty);
                    left
                }
                _ => return,
            };
        }
    }
}
