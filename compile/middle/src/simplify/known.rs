//! What the simplifier can tell about a value by following definitions.

use std::cmp::Ordering;

use tuco_base::List;
use tuco_ir::{BinaryOp, ExprId, ExprKind, Label, ProcId, TypeCase, UnaryOp};
use tuco_types::{Basic, TypeId, TypeKind};

use super::Simplifier;
use crate::prune::is_unchanged;

/// What an interface value holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Held {
    Nil,
    Exactly(TypeId),
    NilOr(TypeId),
}

impl Held {
    /// What holds for a variable that is given both.
    pub fn join(self, other: Self) -> Option<Self> {
        use Held::*;
        match (self, other) {
            _ if self == other => Some(self),
            (Nil, Exactly(ty) | NilOr(ty)) | (Exactly(ty) | NilOr(ty), Nil) => Some(NilOr(ty)),
            (Exactly(ty) | NilOr(ty), Exactly(same) | NilOr(same)) if ty == same => Some(NilOr(ty)),
            _ => None,
        }
    }
}

impl Simplifier<'_> {
    /// The expression that a function value is a copy of, one step back.
    pub(super) fn func_source(&self, expr: ExprId) -> Option<ExprId> {
        match self.body[expr].kind {
            ExprKind::Local(local) => self.definitions[local.index()],
            ExprKind::Convert(operand)
                if matches!(self.types.underlying_kind(self.body[expr].ty), TypeKind::Func(_)) =>
            {
                Some(operand)
            }
            _ => None,
        }
    }

    /// Where a value first came from, through copies and conversions of functions.
    pub(super) fn origin(&self, mut expr: ExprId) -> ExprKind {
        while let Some(earlier) = self.func_source(expr) {
            expr = earlier;
        }
        self.body[expr].kind
    }

    pub(super) fn known_closure(&self, expr: ExprId) -> Option<ProcId> {
        match self.origin(expr) {
            ExprKind::Closure(proc) => Some(proc),
            _ => None,
        }
    }

    /// Whether an expression is as cheap as a local, and has the same value wherever it is
    /// evaluated from here on.
    pub(super) fn is_stable(&self, expr: ExprId) -> bool {
        match self.body[expr].kind {
            ExprKind::Bool(_)
            | ExprKind::Int(_)
            | ExprKind::Float(_)
            | ExprKind::String(_)
            | ExprKind::Func(_) => true,
            ExprKind::Zero => !matches!(
                self.types.underlying_kind(self.body[expr].ty),
                TypeKind::Struct(_) | TypeKind::Array { .. }
            ),
            ExprKind::Local(local) => is_unchanged(self.body, local),
            ExprKind::AddressOf(mut place) => {
                while let ExprKind::Field(outer, _) = self.body[place].kind {
                    place = outer;
                }
                matches!(self.body[place].kind, ExprKind::Local(_) | ExprKind::Global(_))
            }
            _ => false,
        }
    }

    /// The value of a condition, which may still have to be evaluated for its panics.
    pub(super) fn known_truth(&self, cond: ExprId) -> Option<bool> {
        match self.body[cond].kind {
            ExprKind::Bool(truth) => Some(truth),
            ExprKind::Unary(UnaryOp::Not, operand) => self.known_truth(operand).map(|truth| !truth),
            ExprKind::Binary(op @ (BinaryOp::AndAlso | BinaryOp::OrElse), left, right) => {
                let deciding = Some(op == BinaryOp::OrElse);
                let (left, right) = (self.known_truth(left), self.known_truth(right));
                if left == deciding || right == deciding { deciding } else { left.and(right) }
            }
            _ => None,
        }
    }

    /// Orders two constants of one type.
    pub(super) fn compare(&self, left: ExprId, right: ExprId) -> Option<Ordering> {
        Some(match (self.body[left].kind, self.body[right].kind) {
            (ExprKind::Bool(a), ExprKind::Bool(b)) => a.cmp(&b),
            (ExprKind::Int(a), ExprKind::Int(b))
                if self.types.basic(self.body[left].ty).is_some_and(Basic::is_signed) =>
            {
                a.cmp(&b)
            }
            (ExprKind::Int(a), ExprKind::Int(b)) => (a as u64).cmp(&(b as u64)),
            (ExprKind::String(a), ExprKind::String(b)) => self.body[a].cmp(&self.body[b]),
            _ => return None,
        })
    }

    /// Whether a value equals the zero of its type.
    pub(super) fn known_nil(&self, expr: ExprId) -> Option<bool> {
        match self.origin(expr) {
            ExprKind::Zero => Some(true),
            ExprKind::Func(_)
            | ExprKind::Closure(_)
            | ExprKind::AddressOf(_)
            | ExprKind::New(_) => Some(false),
            ExprKind::SliceLiteral { .. } | ExprKind::MapLiteral(_) => Some(false),
            _ if self.types.is_interface(self.body[expr].ty) => match self.held(expr)? {
                Held::Nil => Some(true),
                Held::Exactly(_) => Some(false),
                Held::NilOr(_) => None,
            },
            _ => None,
        }
    }

    /// What an expression of an interface type holds.
    pub(super) fn held(&self, expr: ExprId) -> Option<Held> {
        match self.body[expr].kind {
            ExprKind::Zero => Some(Held::Nil),
            ExprKind::Local(local) => match self.definitions[local.index()] {
                Some(definition) => self.held(definition),
                None => self.held_types.get(&local).copied(),
            },
            ExprKind::Convert(operand) if !self.types.is_interface(self.body[operand].ty) => {
                Some(Held::Exactly(self.body[operand].ty))
            }
            ExprKind::Convert(operand) => self.held(operand),
            // An assertion that cannot hold panics, so the type that it would give is of no use.
            ExprKind::Assert(operand) | ExprKind::Unbox(operand) => match self.held(operand)? {
                Held::Exactly(ty) | Held::NilOr(ty) if self.matches(ty, self.body[expr].ty) => {
                    Some(Held::Exactly(ty))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether a value of the type `held` matches `wanted` in an assertion or a type switch.
    fn matches(&self, held: TypeId, wanted: TypeId) -> bool {
        held == wanted || self.types.is_interface(wanted) && self.types.implements(held, wanted)
    }

    /// Whether `expr` is an assertion that is known to hold, or known not to.
    pub(super) fn known_assertion(&self, expr: ExprId) -> Option<bool> {
        let ExprKind::Assert(operand) = self.body[expr].kind else { return None };
        match self.held(operand)? {
            Held::Nil => Some(false),
            Held::Exactly(ty) => Some(self.matches(ty, self.body[expr].ty)),
            Held::NilOr(ty) => (!self.matches(ty, self.body[expr].ty)).then_some(false),
        }
    }

    pub(super) fn known_type_case(
        &self,
        subject: ExprId,
        cases: List<TypeCase>,
        default: Label,
    ) -> Option<Label> {
        let held = match self.held(subject)? {
            Held::Nil => None,
            Held::Exactly(ty) => Some(ty),
            Held::NilOr(_) => return None,
        };
        let chosen = self.body[cases].iter().find(|case| match (held, case.ty) {
            (Some(held), Some(wanted)) => self.matches(held, wanted),
            (held, wanted) => held == wanted,
        });
        Some(chosen.map_or(default, |case| case.target))
    }
}
