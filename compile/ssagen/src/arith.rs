//! Arithmetic on integers, floats and complex numbers.

use smallvec::smallvec;
use tuco_ir::{BinaryOp, ExprId};
use tuco_platform::runtime::Entry;
use tuco_ssa::{Cond, Op, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::emit::Scalars;
use crate::repr::Class;

impl Lower<'_> {
    /// `left op right`, for operands of type `ty`.
    pub(crate) fn arithmetic(
        &mut self,
        op: BinaryOp,
        ty: TypeId,
        left: &[Value],
        right: ExprId,
    ) -> Scalars {
        let (signed_right, right) = (self.is_signed(right), self.scalars(right));
        self.apply(op, ty, left, &right, signed_right)
    }

    pub(crate) fn apply(
        &mut self,
        op: BinaryOp,
        ty: TypeId,
        x: &[Value],
        y: &[Value],
        signed_y: bool,
    ) -> Scalars {
        match (self.repr(ty).class, op) {
            (Class::String, _) => self.concat_values(&[x.into(), y.into()], None),
            (Class::Complex, _) => self.complex_arithmetic(op, x, y),
            (class, BinaryOp::Shl | BinaryOp::Shr) => {
                smallvec![self.shift(op, class, x[0], y[0], signed_y)]
            }
            (class, _) => smallvec![self.real_arithmetic(op, class, x[0], y[0])],
        }
    }

    fn real_arithmetic(&mut self, op: BinaryOp, class: Class, x: Value, mut y: Value) -> Value {
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) && class != Class::Float {
            self.check_divisor(y);
        }
        let op = match (op, class) {
            (BinaryOp::Add, _) => Op::Add,
            (BinaryOp::Sub, _) => Op::Sub,
            (BinaryOp::Mul, _) => Op::Mul,
            (BinaryOp::Div, Class::Unsigned) => Op::DivU,
            (BinaryOp::Div, _) => Op::Div,
            (BinaryOp::Rem, Class::Unsigned) => Op::RemU,
            (BinaryOp::Rem, _) => Op::Rem,
            (BinaryOp::And, _) => Op::And,
            (BinaryOp::Or, _) => Op::Or,
            (BinaryOp::Xor, _) => Op::Xor,
            (BinaryOp::AndNot, _) => {
                y = self.unary(Op::Complement, y);
                Op::And
            }
            _ => panic!("{op:?} is not arithmetic"),
        };
        self.binary(op, x, y)
    }

    pub(crate) fn check_divisor(&mut self, divisor: Value) {
        if self.known(divisor).is_none_or(|divisor| divisor == 0) {
            let ok = self.compare_with(Cond::Ne, divisor, 0);
            self.check(ok, Entry::panicdivide);
        }
    }

    /// Go shifts by any count: bits leave one by one, however many there are.
    fn shift(
        &mut self,
        op: BinaryOp,
        class: Class,
        x: Value,
        count: Value,
        signed_count: bool,
    ) -> Value {
        let (ty, count_ty) = (self.type_of(x), self.type_of(count));
        let op = match (op, class) {
            (BinaryOp::Shl, _) => Op::Shl,
            (_, Class::Signed) => Op::Shr,
            _ => Op::ShrU,
        };
        if self.known(count).is_some_and(|count| (0..ty.bits().into()).contains(&count)) {
            return self.binary(op, x, count);
        }
        if signed_count {
            let zero = self.constant(count_ty, 0);
            let ok = self.compare(Cond::Le, zero, count);
            self.check(ok, Entry::panicshift);
        }
        let in_range = self.compare_with(Cond::LtU, count, ty.bits().into());
        if op == Op::Shr {
            let most = self.constant(count_ty, i64::from(ty.bits()) - 1);
            let count = self.select(in_range, count, most);
            return self.binary(op, x, count);
        }
        let (shifted, zero) = (self.binary(op, x, count), self.constant(ty, 0));
        self.select(in_range, shifted, zero)
    }

    /// Products and quotients of `complex64` are worked out in `float64`, as gc does.
    fn complex_arithmetic(&mut self, op: BinaryOp, x: &[Value], y: &[Value]) -> Scalars {
        if let BinaryOp::Add | BinaryOp::Sub = op {
            return (0..2)
                .map(|part| self.real_arithmetic(op, Class::Float, x[part], y[part]))
                .collect();
        }
        let ty = self.type_of(x[0]);
        let [a, b, c, d] =
            [x[0], x[1], y[0], y[1]].map(|value| self.float_to_float(value, Type::F64));
        let wide = if op == BinaryOp::Mul {
            let [ac, bd, ad, bc] =
                [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| self.binary(Op::Mul, x, y));
            smallvec![self.binary(Op::Sub, ac, bd), self.binary(Op::Add, ad, bc)]
        } else {
            self.call_runtime(Entry::complex128div, &[a, b, c, d])
        };
        wide.into_iter().map(|value| self.float_to_float(value, ty)).collect()
    }
}
