//! Unary and binary operators, and the folding of constants.

use std::cmp::Ordering;

use smallvec::SmallVec;
use tuco_syntax::{BinaryOp, ExprId, ExprKind, UnaryOp};
use tuco_types::{Arithmetic, Basic, ChanDir, Constant, Real, TypeId, TypeKind};

use crate::Mode;
use crate::checker::Checker;
use crate::expr::Operand;
use crate::predicates::Comparability;
use crate::report::{Checking, Place};

/// The most bits that an untyped integer constant may have.
const WIDEST_INTEGER: u64 = 512;
/// The longest string constant, in bytes.
const LONGEST_STRING: usize = 1 << 28;
/// The largest constant shift, which is enough to write the smallest `float64`.
const LARGEST_SHIFT: u64 = 1074;

/// Why two operands cannot be compared.
pub(crate) struct Incomparable {
    pub culprit: ExprId,
    pub cause: String,
}

impl Checker<'_> {
    pub fn unary(&mut self, expr: ExprId, op: UnaryOp, operand: ExprId) -> Checking<Operand> {
        if op == UnaryOp::Star {
            return self.indirection(expr, operand);
        }
        let x = self.value(operand)?;
        let test = match op {
            UnaryOp::Address => {
                let is_literal = matches!(
                    self.kind_of(self.env.file.unparen(operand)),
                    ExprKind::Composite { .. }
                );
                if x.mode != Mode::Variable && !is_literal {
                    bail!(self, operand, "invalid operation: cannot take address of {}", x);
                }
                return Ok(Operand::new(Mode::Value, self.types.pointer(x.ty), expr));
            }
            UnaryOp::Receive => {
                self.effects += 1;
                return Ok(Operand::new(
                    Mode::CommaOk,
                    self.channel_operand(operand, &x, ChanDir::Send)?,
                    expr,
                ));
            }
            UnaryOp::Tilde => {
                let hint = if self.all_basic(x.ty, Basic::is_integer) {
                    " (use ^ for bitwise complement)"
                } else {
                    ""
                };
                bail!(self, expr, "cannot use ~ outside of interface or type constraint{hint}")
            }
            UnaryOp::Not => Basic::is_boolean,
            UnaryOp::Complement => Basic::is_integer,
            _ => Basic::is_numeric,
        };
        if !self.all_basic(x.ty, test) {
            bail!(self, operand, "invalid operation: operator {} not defined on {}", op.text(), x);
        }
        self.require_known(&x)?;
        let value = match op {
            _ if !x.is_constant() => return Ok(Operand::new(Mode::Value, x.ty, expr)),
            UnaryOp::Neg => x.value.negated(),
            UnaryOp::Not => Constant::Bool(x.value == Constant::Bool(false)),
            UnaryOp::Complement => match self.types.basic(x.ty) {
                Some(basic) if basic.is_unsigned() => {
                    let all_bits = u64::MAX >> (64 - 8 * self.types.sized(basic).size());
                    x.value.apply(Arithmetic::Xor, &all_bits.into())
                }
                _ => x.value.apply(Arithmetic::Xor, &Constant::Int(-1)),
            },
            _ => x.value,
        };
        self.folded(
            expr,
            x.ty,
            value,
            if op == UnaryOp::Complement { "bitwise complement " } else { "" },
        )
    }

    /// The element type of the channel `x`, which must not be restricted to the direction `wrong`.
    pub fn channel_operand(
        &mut self,
        at: impl Place,
        x: &Operand,
        wrong: ChanDir,
    ) -> Checking<TypeId> {
        let action = if wrong == ChanDir::Send { "receive from" } else { "send to" };
        self.channel_elem(x.ty, wrong).map_err(|why| match self.types.is_type_param(x.ty) {
            true => error!(self, at, "invalid operation: cannot {action} {}: {why}", x),
            false => error!(self, at, "invalid operation: cannot {action} {why} {}", x),
        })
    }

    fn indirection(&mut self, expr: ExprId, operand: ExprId) -> Checking<Operand> {
        let x = self.value_or_type(operand)?;
        match *self.common_shape(x.ty) {
            _ if x.mode == Mode::Type => {
                self.forbid_constraint(operand, x.ty);
                Ok(Operand::new(Mode::Type, self.types.pointer(x.ty), expr))
            }
            TypeKind::Pointer(elem) => Ok(Operand::new(Mode::Variable, elem, expr)),
            _ if self.all_specifics(x.ty, |ty| matches!(self.shape(ty), TypeKind::Pointer(_))) => {
                bail!(
                    self,
                    operand,
                    "invalid operation: pointers of {} must have identical base types",
                    x
                )
            }
            _ => bail!(self, operand, "invalid operation: cannot indirect {}", x),
        }
    }

    /// Gives up on a constant whose declaration had an error.
    #[inline]
    pub fn require_known(&mut self, x: &Operand) -> Checking {
        if x.is_constant() && x.value == Constant::Unknown {
            Err(self.follow_on(x.expr))
        } else {
            Ok(())
        }
    }

    /// The constant that an operation yields, if it is in range. `operation` is empty or ends in a
    /// space.
    pub fn folded(
        &mut self,
        expr: ExprId,
        ty: TypeId,
        value: Constant,
        operation: &str,
    ) -> Checking<Operand> {
        let mut x = Operand::constant(ty, value, expr);
        match self.types.basic(ty) {
            _ if x.value == Constant::Unknown => {
                bail!(self, self.operator_span(expr), "constant result is not representable")
            }
            Some(basic) if !basic.is_untyped() => {
                x.value = self
                    .represent(&x, basic)
                    .map_err(|misfit| self.report_misfit(&x, ty, misfit))?;
            }
            _ if x.value.bit_length() > WIDEST_INTEGER => {
                bail!(self, self.operator_span(expr), "constant {operation}overflow")
            }
            _ => {}
        }
        Ok(x)
    }

    /// Walks up the left operands in a loop, since generated code has very long chains.
    pub fn binary_chain(&mut self, expr: ExprId) -> Checking<Operand> {
        let (mut chain, mut first) = (SmallVec::<[_; 8]>::new(), expr);
        while let ExprKind::Binary { op, left, right } = self.kind_of(first) {
            chain.push((first, op, right));
            first = left;
        }
        let mut result = self.value(first);
        while let Some((node, op, right)) = chain.pop() {
            let right = self.value(right);
            result = result.and_then(|x| {
                let y = right?;
                // A constant that is about to be folded is not recorded, so that a growing string
                // has one owner.
                if x.expr != first && !(x.is_constant() && y.is_constant()) {
                    self.record(&x);
                }
                self.binary(Some(node), op, x, y)
            });
        }
        result
    }

    /// `node` is absent for the operation in `x op= y`.
    pub fn binary(
        &mut self,
        node: Option<ExprId>,
        op: BinaryOp,
        mut x: Operand,
        mut y: Operand,
    ) -> Checking<Operand> {
        let expr = node.unwrap_or(x.expr);
        if op.is_shift() {
            return self.shift(expr, op, x, y);
        }
        self.match_types(&mut x, &mut y)?;
        if op.is_comparison() {
            return self.comparison(expr, op, &x, &y).map_err(|Incomparable { culprit, cause }| {
                error!(
                    self,
                    culprit,
                    "invalid operation: {} {} {} ({cause})",
                    x.expr,
                    op.text(),
                    y.expr
                )
            });
        }
        if !self.types.identical(x.ty, y.ty) {
            let sign = if node.is_some() { "" } else { "=" };
            let operation = text!(self, "{} {}{sign} {}", x.expr, op.text(), y.expr);
            bail!(
                self,
                x.expr,
                "invalid operation: {operation} (mismatched types {} and {})",
                x.ty,
                y.ty
            );
        }
        let (test, arithmetic, operation): (fn(Basic) -> bool, _, _) = match op {
            BinaryOp::Add => {
                (|basic| basic.is_numeric() || basic.is_string(), Arithmetic::Add, "addition ")
            }
            BinaryOp::Sub => (Basic::is_numeric, Arithmetic::Sub, "subtraction "),
            BinaryOp::Mul => (Basic::is_numeric, Arithmetic::Mul, "multiplication "),
            BinaryOp::Div if self.is_basic(x.ty, Basic::is_integer) => {
                (Basic::is_numeric, Arithmetic::IntDiv, "")
            }
            BinaryOp::Div => (Basic::is_numeric, Arithmetic::Div, ""),
            BinaryOp::Rem => (Basic::is_integer, Arithmetic::Rem, ""),
            BinaryOp::And => (Basic::is_integer, Arithmetic::And, ""),
            BinaryOp::Or => (Basic::is_integer, Arithmetic::Or, ""),
            BinaryOp::Xor => (Basic::is_integer, Arithmetic::Xor, "bitwise XOR "),
            BinaryOp::AndNot => (Basic::is_integer, Arithmetic::AndNot, ""),
            BinaryOp::AndAnd => (Basic::is_boolean, Arithmetic::And, ""),
            _ => (Basic::is_boolean, Arithmetic::Or, ""),
        };
        if !self.all_basic(x.ty, test) {
            bail!(self, x.expr, "invalid operation: operator {} not defined on {}", op.text(), x);
        }
        if matches!(op, BinaryOp::Div | BinaryOp::Rem)
            && self.is_zero_divisor(&y)
            && (x.is_constant() || self.all_basic(x.ty, Basic::is_integer))
        {
            bail!(self, y.expr, "invalid operation: division by zero");
        }
        if !(x.is_constant() && y.is_constant()) {
            return Ok(Operand::new(Mode::Value, x.ty, expr));
        }
        self.require_known(&x).and(self.require_known(&y))?;
        if x.value
            .as_bytes()
            .zip(y.value.as_bytes())
            .is_some_and(|(a, b)| a.len() + b.len() > LONGEST_STRING)
        {
            bail!(
                self,
                self.operator_span(expr),
                "constant string is longer than {LONGEST_STRING} bytes"
            );
        }
        self.folded(expr, x.ty, x.value.apply(arithmetic, &y.value), operation)
    }

    /// Complex division divides by the squares of the parts, which can underflow.
    fn is_zero_divisor(&self, y: &Operand) -> bool {
        let vanishes =
            |part: &Real| Constant::from(part.times(part)).sign() == Some(Ordering::Equal);
        match self.is_basic(y.ty, Basic::is_complex) {
            true => y
                .value
                .to_complex()
                .is_some_and(|(real, imaginary)| vanishes(&real) && vanishes(&imaginary)),
            false => y.value.sign() == Some(Ordering::Equal),
        }
    }

    /// Converts an untyped operand to the type of the other, unless they are too different for that
    /// to be meant.
    pub fn match_types(&mut self, x: &mut Operand, y: &mut Operand) -> Checking {
        if !x.ty.is_untyped() && !y.ty.is_untyped() {
            return Ok(());
        }
        let agree =
            |test: fn(Basic) -> bool| self.all_basic(x.ty, test) == self.all_basic(y.ty, test);
        let either = |test: &dyn Fn(TypeId) -> bool| test(x.ty) || test(y.ty);
        let is_plausible = match (x.mode, y.mode) {
            _ if !agree(Basic::is_numeric) => false,
            _ if either(&|ty| self.types.is_interface(ty)) => true,
            (Mode::Nil, _) => self.has_nil(y.ty),
            (_, Mode::Nil) => self.has_nil(x.ty),
            _ => {
                agree(Basic::is_boolean)
                    && agree(Basic::is_string)
                    && !either(&|ty| matches!(self.shape(ty), TypeKind::Pointer(_)))
            }
        };
        if is_plausible {
            self.convert_untyped(x, y.ty)?;
            self.convert_untyped(y, x.ty)?;
        }
        Ok(())
    }

    pub fn comparison(
        &mut self,
        expr: ExprId,
        op: BinaryOp,
        x: &Operand,
        y: &Operand,
    ) -> Result<Operand, Incomparable> {
        if self.assignable(x, y.ty).is_err() && self.assignable(y, x.ty).is_err() {
            return Err(Incomparable {
                culprit: y.expr,
                cause: text!(self, "mismatched types {} and {}", x.ty, y.ty),
            });
        }
        if !matches!(op, BinaryOp::Eq | BinaryOp::Ne) {
            if let Some(bad) =
                [x, y].into_iter().find(|it| !self.all_basic(it.ty, Basic::is_ordered))
            {
                return Err(self.undefined_comparison(op, bad));
            }
        } else if x.mode == Mode::Nil || y.mode == Mode::Nil {
            if !self.has_nil(if x.mode == Mode::Nil { y.ty } else { x.ty }) {
                return Err(self.undefined_comparison(op, y));
            }
        } else if let Some(bad) =
            [x, y].into_iter().find(|it| !self.is_comparable(it.ty, Comparability::Loose))
        {
            return Err(Incomparable { culprit: bad.expr, cause: self.why_incomparable(bad.ty) });
        }
        if !(x.is_constant() && y.is_constant()) {
            for operand in [x, y].into_iter().filter(|operand| operand.ty.is_untyped()) {
                self.settle(operand.expr, operand.ty.spelled_default());
            }
            return Ok(Operand::new(Mode::Value, TypeId::UNTYPED_BOOL, expr));
        }
        let Some(order) = x.value.compare(&y.value) else {
            return Ok(Operand::constant(TypeId::UNTYPED_BOOL, Constant::Unknown, expr));
        };
        let holds = match op {
            BinaryOp::Eq => order.is_eq(),
            BinaryOp::Ne => order.is_ne(),
            BinaryOp::Lt => order.is_lt(),
            BinaryOp::Le => order.is_le(),
            BinaryOp::Gt => order.is_gt(),
            _ => order.is_ge(),
        };
        Ok(Operand::constant(TypeId::UNTYPED_BOOL, Constant::Bool(holds), expr))
    }

    fn undefined_comparison(&self, op: BinaryOp, bad: &Operand) -> Incomparable {
        let cause = match self.shape(bad.ty) {
            TypeKind::TypeParam(_) => {
                text!(self, "type parameter {} cannot use operator {}", bad.ty, op.text())
            }
            TypeKind::Basic(_) => text!(self, "operator {} not defined on {}", op.text(), bad.ty),
            _ => format!("operator {} not defined on {}", op.text(), self.kind_name(bad.ty)),
        };
        Incomparable { culprit: bad.expr, cause }
    }

    fn shift(&mut self, expr: ExprId, op: BinaryOp, x: Operand, y: Operand) -> Checking<Operand> {
        self.require_known(&x).and(self.require_known(&y))?;
        let integer = x
            .value
            .to_integer()
            .filter(|_| x.ty.is_untyped() || self.is_basic(x.ty, Basic::is_integer));
        if integer.is_none() && !self.all_basic(x.ty, Basic::is_integer) {
            bail!(self, x.expr, "invalid operation: shifted operand {} must be integer", x);
        }
        self.shift_count(y.clone())?;
        let Some(integer) = integer.filter(|_| y.is_constant()) else {
            return Ok(Operand::new(Mode::Value, x.ty, expr));
        };
        let Some(count) = y.value.to_u64().filter(|&count| count <= LARGEST_SHIFT) else {
            bail!(self, y.expr, "invalid operation: invalid shift count {}", y);
        };
        let value = if op == BinaryOp::Shl {
            integer.shifted_left(count)
        } else {
            integer.shifted_right(count)
        };
        let ty = if self.is_basic(x.ty, Basic::is_integer) { x.ty } else { TypeId::UNTYPED_INT };
        self.folded(expr, ty, value, "shift ")
    }

    fn shift_count(&mut self, mut y: Operand) -> Checking {
        if y.value.to_integer().and_then(|count| count.sign()) == Some(Ordering::Less) {
            bail!(self, y.expr, "invalid operation: negative shift count {}", y);
        }
        // gc takes a constant of a floating-point type too, if its value is whole.
        if y.value.to_integer().is_some()
            && !y.ty.is_untyped()
            && !self.is_basic(y.ty, Basic::is_integer)
        {
            y.ty = TypeId::UNTYPED_FLOAT;
        }
        self.convert_untyped(&mut y, TypeId::UINT)?;
        if !self.all_basic(y.ty, Basic::is_integer) {
            bail!(self, y.expr, "invalid operation: shift count {} must be integer", y);
        }
        if self.go_version() < 13 && !y.is_constant() && !self.all_basic(y.ty, Basic::is_unsigned) {
            self.require_version(
                y.expr,
                13,
                &text!(self, "invalid operation: signed shift count {}", y),
            )?;
        }
        Ok(())
    }
}
