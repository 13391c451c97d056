//! Conversions. Those that involve interfaces or strings have files of their own.

use smallvec::smallvec;
use tuco_ir::ExprId;
use tuco_ssa::{Bounds, Cond, Likely, Op, Type, Value};
use tuco_types::TypeId;

use crate::Lower;
use crate::memory::{Address, Operand};
use crate::repr::Class;

impl Lower<'_> {
    pub(crate) fn convert(&mut self, expr: ExprId, operand: ExprId) -> Operand {
        use Class::*;
        let (from, to) = (self.body[operand].ty, self.body[expr].ty);
        let (from_class, to_repr) = (self.repr(from).class, self.repr(to));
        match (from_class, to_repr.class) {
            // The conversion rounds, so the operation that made the value is not fused with the
            // next.
            (Float, Float) | (Complex, Complex)
                if self.cx.configuration.has_fused_multiply_add() =>
            {
                let ty = self.scalar_type(to);
                let parts = self.scalars(operand).into_iter();
                Operand::Scalars(
                    parts.map(|part| self.push(Op::FloatToFloat, ty, &[part])).collect(),
                )
            }
            _ if from == to => self.locate(operand),
            (Interface | Any, Interface | Any) => {
                let value = self.scalars(operand);
                Operand::Scalars(self.change_interface(from, to, &value))
            }
            (_, Interface | Any) => Operand::Scalars(self.make_interface(expr, operand)),
            (Signed | Unsigned | Slice, String) => {
                Operand::Scalars(self.make_string(expr, operand))
            }
            (String, Slice) => Operand::Scalars(self.string_to_slice(expr, operand)),
            (Slice, Array) => {
                let elements = Address::at(self.slice_to_array(operand, to));
                Operand::Memory(self.shared(elements))
            }
            (Slice, Pointer) => self.slice_to_array(operand, to_repr.elem).into(),
            (Signed | Unsigned | Float | Complex, Complex) => {
                let (values, ty) = (self.scalars(operand), self.scalar_type(to));
                let real = self.convert_number(values[0], from_class, ty, Float);
                let imag = match values.get(1) {
                    Some(&imag) => self.float_to_float(imag, ty),
                    None => self.float(ty, 0.0),
                };
                Operand::Scalars(smallvec![real, imag])
            }
            (Signed | Unsigned | Float, Signed | Unsigned | Float) => {
                let (value, ty) = (self.scalar(operand), self.scalar_type(to));
                self.convert_number(value, from_class, ty, to_repr.class).into()
            }
            (Pointer | Unsigned, Pointer) if self.checks_pointers() => {
                self.checked_pointer(operand, to).into()
            }
            (Pointer | Unsigned, Pointer | Unsigned) => {
                let (value, ty) = (self.scalar(operand), self.scalar_type(to));
                if to_repr.class == Unsigned {
                    self.frame.hidden_pointers.push(value);
                }
                // Through `unsafe.Pointer`, a program may write anything anywhere.
                self.exempt_from_audit(value);
                self.reinterpret(value, ty).into()
            }
            _ => self.locate(operand),
        }
    }

    fn slice_to_array(&mut self, slice: ExprId, array: TypeId) -> Value {
        let (slice, len) = (self.scalars(slice), self.repr(array).len);
        let len = self.int(len as i64);
        self.bounds_check(Bounds::Convert, true, len, slice[1]);
        slice[0]
    }

    fn convert_number(&mut self, value: Value, from: Class, ty: Type, to: Class) -> Value {
        match (from, to) {
            (Class::Float | Class::Complex, Class::Float) => self.float_to_float(value, ty),
            (Class::Float, _) => self.float_to_int(value, ty, to == Class::Signed),
            (_, Class::Float) => self.int_to_float(value, ty, from == Class::Signed),
            _ => self.resize(value, ty, from == Class::Signed),
        }
    }

    pub(crate) fn float_to_float(&mut self, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty { value } else { self.push(Op::FloatToFloat, ty, &[value]) }
    }

    fn int_to_float(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        if signed || self.type_of(value).size() < 8 {
            let wide = self.resize(value, Type::I64, signed);
            return self.push(Op::IntToFloat, ty, &[wide]);
        }
        if self.cx.configuration.target.arch.converts_unsigned {
            return self.push(Op::UnsignedToFloat, ty, &[value]);
        }

        // With the top bit set, convert half the number. Its lowest bit stays, so that it rounds
        // the same way.
        let is_huge = self.compare_with(Cond::Lt, value, 0);
        let halved = |this: &mut Self| {
            let (half, odd) =
                (this.with_constant(Op::ShrU, value, 1), this.with_constant(Op::And, value, 1));
            let half = this.binary(Op::Or, half, odd);
            let half = this.push(Op::IntToFloat, ty, &[half]);
            this.binary(Op::Add, half, half)
        };
        self.choose_one(is_huge, Likely::False, halved, |this| {
            this.push(Op::IntToFloat, ty, &[value])
        })
    }

    /// Out of range, the result is gc's: that of the hardware's conversion at the same width.
    fn float_to_int(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        if signed || ty.size() < 8 {
            let via =
                if ty.size() == 8 || (ty.size() == 4 && !signed) { Type::I64 } else { Type::I32 };
            let wide = self.push(Op::FloatToInt, via, &[value]);
            return self.resize(wide, ty, signed);
        }
        if self.cx.configuration.target.arch.converts_unsigned {
            return self.push(Op::FloatToUnsigned, ty, &[value]);
        }

        let limit = self.float(self.type_of(value), -(i64::MIN as f64));
        let is_small = self.compare(Cond::Lt, value, limit);
        let above_limit = |this: &mut Self| {
            let excess = this.binary(Op::Sub, value, limit);
            let excess = this.push(Op::FloatToInt, Type::I64, &[excess]);
            this.with_constant(Op::Or, excess, i64::MIN)
        };
        self.choose_one(
            is_small,
            Likely::True,
            |this| this.push(Op::FloatToInt, Type::I64, &[value]),
            above_limit,
        )
    }
}
