//! Puts values on the operand stack, and decides which are computed there.

use tuco_asm_wasm::Mnemonic::{self, *};
use tuco_backend::mir::{Base, Constant};
use tuco_backend::select::build::*;
use tuco_platform::wasm;
use tuco_ssa::{Cond, Op, Rounding, Type, Value};

use super::Selector;
use crate::PC_SIZE;
use crate::types::{self, typed};

/// Bounds the recursion of selection.
const MAX_DEPTH: u32 = 24;

/// What an `I32` on the stack has above a narrow integer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum HighBits {
    Zero,
    Unknown,
}

impl Selector<'_> {
    /// Whether `value` can be computed as part of the current instruction, which alone uses it.
    pub fn folds(&self, value: Value) -> bool {
        let facts = &self.facts[value];
        let is_alone = facts.uses == 1 && !facts.needed && self.depth < MAX_DEPTH;
        is_alone
            && match self.func[value].op {
                Op::Load { .. } => facts.memory_epoch == self.here.memory_epoch,
                Op::Result(_) => {
                    facts.memory_epoch == self.here.memory_epoch
                        && self.home_of_result(value).is_some()
                }
                op => {
                    facts.call_epoch == self.here.call_epoch && (op.is_pure() || op == Op::PtrCast)
                }
            }
    }

    /// The operands of `value`, if it is an `op` that folds.
    pub fn folded<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        let matches = self.func[value].op == op && self.folds(value);
        self.func.args(value).try_into().ok().filter(|_| matches)
    }

    /// Pushes a value without computing it here, so that it may be pushed again.
    pub fn leaf(&mut self, value: Value) {
        match self.constant(value) {
            Some(Constant::Bits(bits)) => self.number(self.func[value].ty, bits as i64),
            Some(Constant::Address(Base::Sym(sym), offset)) => {
                self.with_part(I64Const, Part::Sym(sym, offset))
            }
            _ if self.is_current_g(value) => self.with(GlobalGet, wasm::G),
            _ => self.read(value),
        }
    }

    /// Pushes a value whose high bits do not matter.
    pub fn push_low(&mut self, value: Value) -> HighBits {
        if self.constant(value).is_some() || !self.folds(value) {
            self.leaf(value);
            return HighBits::Zero;
        }
        self.depth += 1;
        let bits = self.compute(value);
        self.depth -= 1;
        bits
    }

    pub fn push(&mut self, value: Value) {
        let bits = self.push_low(value);
        self.clear_high_bits(self.func[value].ty, bits);
    }

    pub fn clear_high_bits(&mut self, ty: Type, bits: HighBits) {
        if bits == HighBits::Unknown && ty.size() < 4 {
            self.number(ty, -1);
            self.apply(I32And);
        }
    }

    /// Pushes a value with copies of its sign above it.
    pub fn push_signed(&mut self, value: Value) {
        let ty = self.func[value].ty;
        if ty.size() >= 4 {
            return self.push(value);
        }
        if let Some(constant) = self.func.as_const(value) {
            return self.with(I32Const, constant);
        }
        self.push_low(value);
        self.apply(if ty == Type::I8 { I32Extend8S } else { I32Extend16S });
    }

    pub fn push_as(&mut self, value: Value, is_signed: bool) {
        if is_signed { self.push_signed(value) } else { self.push(value) }
    }

    /// Pushes the low 32 bits of an integer.
    pub fn push_i32(&mut self, value: Value) {
        self.push(value);
        if self.func[value].ty.size() == 8 {
            self.apply(I32WrapI64);
        }
    }

    /// Pushes what `value` computes from its operands.
    pub fn compute(&mut self, value: Value) -> HighBits {
        let (op, ty, args) = (self.func[value].op, self.func[value].ty, self.func.args(value));
        match op {
            Op::Copy | Op::PtrCast => return self.push_low(args[0]),
            Op::GetG => self.with(GlobalGet, wasm::G),
            Op::CallerPc => {
                self.sp();
                self.with_part(I64Load, Part::Mem(Place::at(Base::Incoming, -PC_SIZE)));
            }
            Op::Load { .. } | Op::Result(_) => self.load(value, types::load(ty)),
            Op::Compare(cond) => self.compare(cond, args[0], args[1]),
            Op::Not => {
                self.push(args[0]);
                self.apply(I32Eqz);
            }
            Op::Select => {
                let bits = self.push_low(args[1]).max(self.push_low(args[2]));
                self.push(args[0]);
                self.apply(Select);
                return bits;
            }
            Op::IntToFloat | Op::UnsignedToFloat | Op::FloatToInt | Op::FloatToUnsigned => {
                self.convert(value)
            }
            Op::FloatToFloat | Op::Bitcast => self.convert(value),
            _ if ty.is_float() => {
                args.iter().for_each(|&arg| self.push(arg));
                self.apply(either(ty, float_forms(op)[0], float_forms(op)[1]));
            }
            _ => return self.integer(value),
        }
        HighBits::Zero
    }

    fn compare(&mut self, cond: Cond, x: Value, y: Value) {
        let ty = self.func[x].ty;
        if ty.is_integer()
            && matches!(cond, Cond::Eq | Cond::Ne)
            && self.func.as_const(y) == Some(0)
        {
            self.push(x);
            self.apply(typed(ty, [I32Eqz, I64Eqz]));
            return self.apply_all(if cond == Cond::Ne { &[I32Eqz] } else { &[] });
        }

        let is_signed = matches!(cond, Cond::Lt | Cond::Le);
        self.push_as(x, is_signed);
        self.push_as(y, is_signed);
        self.apply(match cond {
            Cond::Eq => typed(ty, [I32Eq, I64Eq, F32Eq, F64Eq]),
            Cond::Ne => typed(ty, [I32Ne, I64Ne, F32Ne, F64Ne]),
            Cond::Lt => typed(ty, [I32LtS, I64LtS, F32Lt, F64Lt]),
            Cond::Le => typed(ty, [I32LeS, I64LeS, F32Le, F64Le]),
            Cond::LtU => typed(ty, [I32LtU, I64LtU]),
            Cond::LeU => typed(ty, [I32LeU, I64LeU]),
        });
    }

    /// As with gc, a float that is out of range gives the nearest 64-bit integer, and that is cut.
    fn convert(&mut self, value: Value) {
        let arg = self.func.arg(value, 0);
        let (op, from, to) = (self.func[value].op, self.func[arg].ty, self.func[value].ty);
        self.push(arg);
        self.apply(match op {
            Op::FloatToFloat if from == to => return,
            Op::FloatToFloat => either(to, F32DemoteF64, F64PromoteF32),
            Op::IntToFloat if from == Type::I32 => either(to, F32ConvertI32S, F64ConvertI32S),
            Op::IntToFloat => either(to, F32ConvertI64S, F64ConvertI64S),
            Op::UnsignedToFloat => either(to, F32ConvertI64U, F64ConvertI64U),
            Op::FloatToInt => either(from, I64TruncSatF32S, I64TruncSatF64S),
            Op::FloatToUnsigned => either(from, I64TruncSatF32U, I64TruncSatF64U),
            _ => typed(
                to,
                [I32ReinterpretF32, I64ReinterpretF64, F32ReinterpretI32, F64ReinterpretI64],
            ),
        });
        if op == Op::FloatToInt && to == Type::I32 {
            self.apply(I32WrapI64);
        }
    }
}

fn float_forms(op: Op) -> [Mnemonic; 2] {
    match op {
        Op::Add => [F32Add, F64Add],
        Op::Sub => [F32Sub, F64Sub],
        Op::Mul => [F32Mul, F64Mul],
        Op::Div => [F32Div, F64Div],
        Op::Neg => [F32Neg, F64Neg],
        Op::Sqrt => [F32Sqrt, F64Sqrt],
        Op::Round(Rounding::Even) => [F32Nearest, F64Nearest],
        Op::Round(Rounding::Down) => [F32Floor, F64Floor],
        Op::Round(Rounding::Up) => [F32Ceil, F64Ceil],
        Op::Round(Rounding::TowardZero) => [F32Trunc, F64Trunc],
        _ => unreachable!("wasm lacks {op:?}"),
    }
}
