//! Random expressions, leaning towards the shapes that instruction selection matches.

use tuco_ssa::{Cond, Op, Rounding, Type, Value};

use super::generate::{INTEGERS, Plan};
use crate::generator::Generator;

impl Generator<'_, Plan> {
    fn any_constant(&mut self, ty: Type) -> Value {
        let (bit, small) = (1i64 << self.random.below(64), self.random.below(13) as i64);
        let any = self.random.bits() as i64;
        let bits = self.random.pick(&[
            0,
            1,
            -1,
            small,
            small,
            bit,
            !bit,
            bit.wrapping_sub(1),
            0xff,
            0xffff,
            0xffff_ffff,
            24,
            128,
            any,
        ]);
        match ty {
            Type::F32 => self.code.push(Op::Const((bits as f32).to_bits().into()), ty, &[]),
            Type::F64 => self.code.push(Op::Const((bits as f64).to_bits() as i64), ty, &[]),
            _ => self.constant(ty, bits),
        }
    }

    pub(super) fn masked(&mut self, ty: Type, mask: i64) -> Value {
        let args = [self.expression(ty, 1), self.constant(ty, mask)];
        self.code.push(Op::And, ty, &args)
    }

    /// A float's bits, or zero for a NaN, whose payload depends on the order of operands.
    pub(super) fn bits_of(&mut self, float: Value) -> Value {
        let ty = Type::int(self.code.func[float].ty.size().into());
        let args = [
            self.compare(Cond::Eq, float, float),
            self.code.push(Op::Bitcast, ty, &[float]),
            self.constant(ty, 0),
        ];
        self.code.push(Op::Select, ty, &args)
    }

    /// An address and an offset, with at least 64 bytes to spare after them.
    pub(super) fn address(&mut self) -> (Value, i32) {
        let mut address = match self.random.below(3) {
            0 if !self.slots.is_empty() => {
                let slot = self.random.pick(&self.slots);
                self.code.push(Op::SlotAddr(slot), Type::Ptr, &[])
            }
            _ => self.expression(Type::Ptr, 0),
        };
        if self.random.below(4) == 0 {
            self.code.push(Op::NilCheck, Type::Void, &[address]);
        }
        for _ in 0..self.random.below(3) {
            if self.random.below(6) == 0 {
                address = self.guarded_step(address);
                continue;
            }
            let mut offset = if self.random.below(2) == 0 {
                self.constant(Type::I64, 8)
            } else {
                self.masked(Type::I64, 7)
            };
            for op in [Op::Add, self.random.pick(&[Op::Shl, Op::Shl, Op::Mul])] {
                if self.random.below(2) == 0 {
                    let amount = if op == Op::Mul {
                        self.random.pick(&[2, 3, 16])
                    } else {
                        self.random.below(5) as i64
                    };
                    let amount = self.constant(Type::I64, amount);
                    offset = self.code.push(op, Type::I64, &[offset, amount]);
                }
            }
            address = self.code.push(Op::AddPtr, Type::Ptr, &[address, offset]);
        }
        (address, self.random.below(3) as i32 * 8)
    }

    /// What slicing does to a pointer.
    fn guarded_step(&mut self, address: Value) -> Value {
        let (op, count) = self.random.pick(&[(Op::Sub, 2), (Op::Neg, 1), (Op::Add, 2)]);
        let args =
            [self.apply(op, Type::I64, &[Type::I64; 2][..count], 0), self.constant(Type::I64, 63)];
        let step = if self.random.below(3) == 0 {
            self.code.push(Op::ShrU, Type::I64, &args)
        } else {
            let args = [self.code.push(Op::Shr, Type::I64, &args), self.masked(Type::I64, 31)];
            self.code.push(Op::And, Type::I64, &args)
        };
        self.code.push(Op::AddPtr, Type::Ptr, &[address, step])
    }

    pub(super) fn condition(&mut self, depth: u32) -> Value {
        let ty = if self.random.below(4) == 0 {
            self.random.pick(&[Type::F32, Type::F64, Type::Ptr])
        } else {
            self.random.pick(&INTEGERS)
        };
        let conds = [Cond::Eq, Cond::Ne, Cond::Lt, Cond::Le, Cond::LtU, Cond::LeU];
        let cond = self.random.pick(&conds[..if ty.is_float() { 4 } else { 6 }]);
        let mut args = [self.expression(ty, depth), self.expression(ty, 0)];
        if INTEGERS.contains(&ty) && self.random.below(3) == 0 {
            args = [self.code.push(Op::And, ty, &args), self.constant(ty, 0)];
        }
        let compared = self.code.push(Op::Compare(cond), Type::BOOL, &args);
        let op = self.random.pick(&[None, None, None, Some(Op::Not), Some(Op::Copy)]);
        op.map_or(compared, |op| self.code.push(op, Type::BOOL, &[compared]))
    }

    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> Value {
        match (ty, self.find_variable(ty), self.random.below(8)) {
            (Type::Ptr, _, 0) => self.code.push(Op::SymAddr(self.plan.arena.sym), ty, &[]),
            (Type::Ptr, _, 1..4) if depth > 0 => {
                let args = [
                    self.code.push(Op::SymAddr(self.plan.arena.sym), ty, &[]),
                    self.masked(Type::I64, 0xf8),
                ];
                self.code.push(Op::AddPtr, ty, &args)
            }
            (Type::Ptr, Some(variable), _) => self.code.read(variable),
            (_, _, 0..6) if depth > 0 && ty.is_float() => self.float(ty, depth - 1),
            (_, _, 0..6) if depth > 0 => self.integer(ty, depth - 1),
            (_, _, 0) => {
                let (pointer, offset) =
                    (self.expression(Type::Ptr, 0), self.random.below(64) as i32);
                self.code.push(Op::Load { offset }, ty, &[pointer])
            }
            (_, Some(variable), choice) if choice >= 3 => self.code.read(variable),
            _ => self.any_constant(ty),
        }
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[Type], depth: u32) -> Value {
        let args: Vec<_> =
            operands.iter().map(|&operand| self.expression(operand, depth)).collect();
        self.code.push(op, ty, &args)
    }

    fn integer(&mut self, ty: Type, depth: u32) -> Value {
        let (other, word) =
            (self.random.pick(&INTEGERS), self.random.pick(&[Type::I32, Type::I64]));
        let float = self.random.pick(&[Type::F32, Type::F64]);
        let (op, operands) = match self.random.below(24) {
            0..3 => return self.shift(ty, other, depth),
            3 => {
                let op = self.random.pick(&[Op::Div, Op::DivU, Op::Rem, Op::RemU]);
                let (x, odd) = (
                    self.expression(ty, depth),
                    [self.expression(ty, depth), self.constant(ty, 1)],
                );
                let divisor = self.code.push(Op::Or, ty, &odd);
                return self.code.push(op, ty, &[x, divisor]);
            }
            4 | 5 => {
                let args =
                    [self.condition(depth), self.expression(ty, depth), self.expression(ty, 0)];
                return self.code.push(Op::Select, ty, &args);
            }
            6 | 7 => {
                let (address, offset) = self.address();
                return self.code.push(Op::Load { offset }, ty, &[address]);
            }
            8 if ty == Type::BOOL => return self.condition(depth),
            8 if ty == Type::I64 => {
                (self.random.pick(&[Op::TrailingZeros, Op::BitLen, Op::PopCount]), vec![word])
            }
            9 if ty.size() >= 4 => (Op::FloatToInt, vec![float]),
            10..15 if other.size() < ty.size() => {
                (self.random.pick(&[Op::ZeroExtend, Op::ZeroExtend, Op::SignExtend]), vec![other])
            }
            10..15 if other.size() > ty.size() => (Op::Truncate, vec![other]),
            15 => {
                (self.random.pick(&[Op::Neg, Op::Complement, Op::Complement, Op::Copy]), vec![ty])
            }
            16 if ty != Type::I8 => (Op::ByteSwap, vec![ty]),
            17 => (self.random.pick(&[Op::MulHigh, Op::MulHighU]), vec![ty; 2]),
            _ => (
                self.random.pick(&[Op::Add, Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor]),
                vec![ty; 2],
            ),
        };
        self.apply(op, ty, &operands, depth)
    }

    fn shift(&mut self, ty: Type, count_type: Type, depth: u32) -> Value {
        let op = self.random.pick(&[Op::Shl, Op::Shl, Op::Shr, Op::ShrU, Op::RotateLeft]);
        let x = if self.random.below(4) == 0 {
            self.constant(ty, 1)
        } else {
            self.expression(ty, depth)
        };
        let count = match self.random.below(2 * ty.bits() as usize) as i64 {
            count if count < ty.bits().into() => self.constant(count_type, count),
            _ => self.masked(count_type, i64::from(ty.bits()) - 1),
        };
        self.code.push(op, ty, &[x, count])
    }

    fn float(&mut self, ty: Type, depth: u32) -> Value {
        let rounding =
            self.random.pick(&[Rounding::Even, Rounding::Down, Rounding::Up, Rounding::TowardZero]);
        let (op, operands) = match self.random.below(12) {
            0 | 1 => (Op::IntToFloat, vec![self.random.pick(&[Type::I32, Type::I64])]),
            2 => (Op::FloatToFloat, vec![self.random.pick(&[Type::F32, Type::F64])]),
            3 => (Op::Bitcast, vec![Type::int(ty.size().into())]),
            4 | 5 => (self.random.pick(&[Op::Neg, Op::Sqrt, Op::Round(rounding)]), vec![ty]),
            6 if self.plan.has_fma => (Op::Fma, vec![ty; 3]),
            _ => (self.random.pick(&[Op::Add, Op::Sub, Op::Mul, Op::Div]), vec![ty; 2]),
        };
        self.apply(op, ty, &operands, depth)
    }
}
