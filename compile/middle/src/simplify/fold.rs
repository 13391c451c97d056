//! Rewrites expressions in place: locals become their stable values, and operations on constants
//! their results.
//!
//! An operation that would panic is left alone. Floating-point arithmetic is left to SSA, as no
//! branch or allocation waits on it.

use smallvec::SmallVec;
use tuco_base::{List, Pos};
use tuco_ir::{BinaryOp, Builtin, Expr, ExprId, ExprKind, UnaryOp};
use tuco_types::{Basic, TypeId};

use super::Simplifier;
use crate::prune::{is_pure, may_race};

impl Simplifier<'_> {
    pub(super) fn fold(&mut self, expr: ExprId) {
        let Expr { kind, ty, pos } = self.body[expr];
        let folded = match kind {
            ExprKind::Bool(_) | ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::String(_) => {
                return;
            }
            ExprKind::Global(_) | ExprKind::Func(_) => return,
            ExprKind::New(value) if matches!(self.body[value].kind, ExprKind::Zero) => return,
            ExprKind::Zero => self.types.basic(ty).and_then(zero_constant),
            ExprKind::Closure(proc) => return self.want(proc),
            ExprKind::Local(local) => {
                let Some(definition) = self.definitions[local.index()] else { return };
                if self.is_stable(definition) {
                    self.body.exprs[expr].kind = self.duplicate(definition, pos);
                    return self.fold(expr);
                }
                return self.known_closure(definition).into_iter().for_each(|proc| self.want(proc));
            }
            _ => {
                self.fold_operands(expr);
                self.fold_operation(expr)
            }
        };
        if let Some(kind) = folded {
            self.body.exprs[expr].kind = kind;
        }
    }

    pub(super) fn fold_operands(&mut self, expr: ExprId) {
        let mut operands = SmallVec::<[ExprId; 4]>::new();
        self.body.for_each_operand(expr, |operand| operands.push(operand));
        operands.into_iter().for_each(|operand| self.fold(operand));
    }

    /// A copy of a stable expression.
    fn duplicate(&mut self, expr: ExprId, pos: Pos) -> ExprKind {
        let copy = |this: &mut Self, operand: ExprId| {
            let kind = this.duplicate(operand, pos);
            this.body.add_expr(kind, this.body[operand].ty, pos)
        };
        match self.body[expr].kind {
            ExprKind::AddressOf(place) => ExprKind::AddressOf(copy(self, place)),
            ExprKind::Field(outer, index) => ExprKind::Field(copy(self, outer), index),
            leaf => leaf,
        }
    }

    fn fold_operation(&mut self, expr: ExprId) -> Option<ExprKind> {
        let Expr { kind, ty, pos } = self.body[expr];
        match kind {
            ExprKind::Unary(op, operand) => match (op, self.body[operand].kind) {
                (UnaryOp::Not, ExprKind::Bool(truth)) => Some(ExprKind::Bool(!truth)),
                (UnaryOp::Neg, ExprKind::Int(value)) => self.integer(value.wrapping_neg(), ty),
                (UnaryOp::Complement, ExprKind::Int(value)) => self.integer(!value, ty),
                _ => None,
            },
            ExprKind::Binary(op @ (BinaryOp::AndAlso | BinaryOp::OrElse), left, right) => {
                self.logic(op, left, right, ty)
            }
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                self.comparison(op, left, right).map(ExprKind::Bool)
            }
            ExprKind::Binary(op, left, right) => self.arithmetic(op, left, right, ty),
            // A variable that is reached only this way no longer needs an address.
            ExprKind::Deref(pointer)
                if self.options.optimize && self.options.inline && self.is_stable(pointer) =>
            {
                let ExprKind::AddressOf(place) = self.body[pointer].kind else { return None };
                self.same_type(place, ty).inspect(|_| _ = self.were_indirect.insert(expr.index()))
            }
            ExprKind::Convert(operand) => self.conversion(operand, ty),
            ExprKind::Assert(operand) if self.known_assertion(expr) == Some(true) => {
                self.unboxed(operand, ty, pos).or(Some(ExprKind::Unbox(operand)))
            }
            ExprKind::Unbox(operand) => self.unboxed(operand, ty, pos),
            ExprKind::Builtin(Builtin::CheckNil, args) => {
                let value = self.body[args][0];
                (self.known_nil(value) == Some(false) && is_pure(self.types, self.body, value))
                    .then_some(ExprKind::Zero)
            }
            ExprKind::Builtin(Builtin::Len, args) => match self.body[self.body[args][0]].kind {
                ExprKind::String(text) => Some(ExprKind::Int(text.len() as i64)),
                _ => None,
            },
            _ => None,
        }
    }

    /// `expr` itself, if it can stand where a `ty` is expected.
    fn same_type(&self, expr: ExprId, ty: TypeId) -> Option<ExprKind> {
        (self.body[expr].ty == ty).then_some(self.body[expr].kind)
    }

    fn logic(&self, op: BinaryOp, left: ExprId, right: ExprId, ty: TypeId) -> Option<ExprKind> {
        let deciding = op == BinaryOp::OrElse;
        match (self.body[left].kind, self.body[right].kind) {
            (ExprKind::Bool(truth), _) if truth == deciding => Some(ExprKind::Bool(truth)),
            (ExprKind::Bool(_), _) => self.same_type(right, ty),
            (_, ExprKind::Bool(truth)) if truth != deciding => self.same_type(left, ty),
            (_, ExprKind::Bool(truth)) if self.may_drop(left) => Some(ExprKind::Bool(truth)),
            _ => None,
        }
    }

    fn may_drop(&self, expr: ExprId) -> bool {
        is_pure(self.types, self.body, expr)
            && !(self.options.race.is_some() && may_race(self.types, self.body, expr))
    }

    fn comparison(&self, op: BinaryOp, left: ExprId, right: ExprId) -> Option<bool> {
        let Some(order) = self.compare(left, right) else {
            let other = match (self.body[left].kind, self.body[right].kind) {
                (_, ExprKind::Zero) => left,
                (ExprKind::Zero, _) => right,
                _ => return None,
            };
            let decidable = matches!(op, BinaryOp::Eq | BinaryOp::Ne);
            let is_nil = self
                .known_nil(other)
                .filter(|_| decidable && is_pure(self.types, self.body, other))?;
            return Some(is_nil == (op == BinaryOp::Eq));
        };
        Some(match op {
            BinaryOp::Eq => order.is_eq(),
            BinaryOp::Ne => order.is_ne(),
            BinaryOp::Lt => order.is_lt(),
            BinaryOp::Le => order.is_le(),
            BinaryOp::Gt => order.is_gt(),
            _ => order.is_ge(),
        })
    }

    fn arithmetic(
        &self,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        ty: TypeId,
    ) -> Option<ExprKind> {
        let (ExprKind::Int(a), ExprKind::Int(b)) = (self.body[left].kind, self.body[right].kind)
        else {
            return None;
        };
        // In 128 bits, signed and unsigned operands need no separate rules.
        let widen = |value: i64, ty| match self.types.basic(ty) {
            Some(basic) if basic.is_signed() => i128::from(value),
            _ => i128::from(value as u64),
        };
        let (a, b) = (widen(a, ty), widen(b, self.body[right].ty));
        let result = match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::Div => a.checked_div(b)?,
            BinaryOp::Rem => a.checked_rem(b)?,
            BinaryOp::And => a & b,
            BinaryOp::Or => a | b,
            BinaryOp::Xor => a ^ b,
            BinaryOp::AndNot => a & !b,
            BinaryOp::Shl if b >= 0 => a << b.min(64),
            BinaryOp::Shr if b >= 0 => a >> b.min(64),
            _ => return None,
        };
        self.integer(result as i64, ty)
    }

    /// `value` wrapped around to fit `ty`, if that is an integer type.
    fn integer(&self, value: i64, ty: TypeId) -> Option<ExprKind> {
        let basic = self.types.basic(ty).filter(|basic| basic.is_integer())?;
        let spare = 64 - 8 * basic.size();
        let top = value << spare;
        Some(ExprKind::Int(if basic.is_signed() {
            top >> spare
        } else {
            (top as u64 >> spare) as i64
        }))
    }

    fn conversion(&self, operand: ExprId, ty: TypeId) -> Option<ExprKind> {
        match (self.body[operand].kind, self.types.basic(ty)) {
            (ExprKind::Int(value), _) => self.integer(value, ty),
            (kind @ ExprKind::Bool(_), Some(Basic::Bool))
            | (kind @ ExprKind::String(_), Some(Basic::String)) => Some(kind),
            // Converting a float to its own type still forbids fusing the operation that made it.
            (_, Some(basic)) if basic.is_float() || basic.is_complex() => None,
            _ => self.same_type(operand, ty),
        }
    }

    /// The value that an interface was made from, as a `ty`.
    fn unboxed(&mut self, interface: ExprId, ty: TypeId, pos: Pos) -> Option<ExprKind> {
        if let Some(same) = self.same_type(interface, ty) {
            return Some(same);
        }
        let (mut expr, mut earlier) = (interface, false);
        let value = loop {
            match self.body[expr].kind {
                ExprKind::Local(local) => {
                    (expr, earlier) = (self.definitions[local.index()]?, true)
                }
                ExprKind::Convert(operand) if self.types.is_interface(self.body[operand].ty) => {
                    expr = operand
                }
                ExprKind::Convert(operand) => break operand,
                _ => return None,
            }
        };
        match self.same_type(value, ty) {
            Some(_) if earlier => self.is_stable(value).then(|| self.duplicate(value, pos)),
            Some(kind) => Some(kind),
            None if !earlier
                && self.types.is_interface(ty)
                && self.types.implements(self.body[value].ty, ty) =>
            {
                Some(ExprKind::Convert(value))
            }
            None => None,
        }
    }
}

fn zero_constant(basic: Basic) -> Option<ExprKind> {
    match basic {
        Basic::Bool => Some(ExprKind::Bool(false)),
        Basic::String => Some(ExprKind::String(List::EMPTY)),
        _ => basic.is_integer().then_some(ExprKind::Int(0)),
    }
}
