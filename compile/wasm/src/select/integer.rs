//! Arithmetic on integers and pointers.

use tuco_asm_wasm::Mnemonic::{self, *};
use tuco_backend::select::build::sized;
use tuco_ssa::{Op, Type, Value};

use super::Selector;
use super::value::HighBits::{self, Unknown, Zero};
use crate::types::{held_as, typed};

impl Selector<'_> {
    pub fn integer(&mut self, value: Value) -> HighBits {
        let (op, ty, args) = (self.func[value].op, self.func[value].ty, self.func.args(value));
        match op {
            Op::Add | Op::AddPtr => _ = self.binary(ty, args, [I32Add, I64Add]),
            Op::Sub => _ = self.binary(ty, args, [I32Sub, I64Sub]),
            Op::Mul => _ = self.binary(ty, args, [I32Mul, I64Mul]),
            Op::And => return self.binary(ty, args, [I32And, I64And]).0,
            Op::Or => return self.binary(ty, args, [I32Or, I64Or]).1,
            Op::Xor => return self.binary(ty, args, [I32Xor, I64Xor]).1,
            Op::Neg => {
                self.number(ty, 0);
                self.push_low(args[0]);
                self.apply(typed(ty, [I32Sub, I64Sub]));
            }
            Op::Complement => {
                let bits = self.push_low(args[0]);
                self.number(ty, -1);
                self.apply(typed(ty, [I32Xor, I64Xor]));
                return bits;
            }

            Op::Div => self.divide(ty, args[0], args[1]),
            Op::Rem => self.exact(ty, args, true, [I32RemS, I64RemS]),
            Op::DivU => self.exact(ty, args, false, [I32DivU, I64DivU]),
            Op::RemU => self.exact(ty, args, false, [I32RemU, I64RemU]),
            Op::MulHigh | Op::MulHighU => self.multiply_high(ty, args, op == Op::MulHigh),

            Op::Shl => {
                self.push_low(args[0]);
                self.shift_by(ty, args[1], [I32Shl, I64Shl]);
            }
            Op::Shr => {
                self.push_signed(args[0]);
                self.shift_by(ty, args[1], [I32ShrS, I64ShrS]);
            }
            Op::ShrU => {
                self.push(args[0]);
                self.shift_by(ty, args[1], [I32ShrU, I64ShrU]);
            }
            Op::RotateLeft => self.rotate(ty, args[0], args[1]),

            Op::SignExtend | Op::ZeroExtend => self.extend(ty, args[0], op == Op::SignExtend),
            Op::Truncate if self.func[args[0]].ty.size() == 8 => self.push_i32(args[0]),
            Op::Truncate => _ = self.push_low(args[0]),
            Op::TrailingZeros | Op::BitLen | Op::PopCount => self.count_bits(op, args[0]),
            Op::ByteSwap => self.swap_bytes(ty, args[0]),
            _ => unreachable!("wasm lacks {op:?}"),
        }
        if matches!(op, Op::DivU | Op::RemU | Op::ShrU | Op::ZeroExtend) { Zero } else { Unknown }
    }

    /// An operation whose low bits depend only on those of its operands. Gives the better and the
    /// worse of their high bits.
    fn binary(&mut self, ty: Type, args: &[Value], forms: [Mnemonic; 2]) -> (HighBits, HighBits) {
        let first = self.push_low(args[0]);
        let second = self.push_low(args[1]);
        self.apply(typed(ty, forms));
        (first.min(second), first.max(second))
    }

    /// One that needs all their bits.
    fn exact(&mut self, ty: Type, args: &[Value], is_signed: bool, forms: [Mnemonic; 2]) {
        args.iter().for_each(|&arg| self.push_as(arg, is_signed));
        self.apply(typed(ty, forms));
    }

    /// The instruction traps on the most negative number over -1, where Go wraps.
    fn divide(&mut self, ty: Type, x: Value, y: Value) {
        let forms = [I32DivS, I64DivS];
        if ty.size() < 4 || self.func.as_const(y).is_some_and(|divisor| divisor != -1) {
            return self.exact(ty, &[x, y], true, forms);
        }

        self.leaf(y);
        self.number(ty, -1);
        self.apply(typed(ty, [I32Eq, I64Eq]));
        self.with(If, held_as(ty) as u8);
        self.number(ty, 0);
        self.leaf(x);
        self.apply_all(&[typed(ty, [I32Sub, I64Sub]), Else]);
        self.leaf(x);
        self.leaf(y);
        self.apply_all(&[typed(ty, forms), End]);
    }

    /// The instructions read only the low five or six bits of a count.
    fn shift_by(&mut self, ty: Type, mut count: Value, forms: [Mnemonic; 2]) {
        let used = if ty.size() == 8 { 63 } else { 31 };
        if let Some([unmasked, mask]) = self.folded(count, Op::And)
            && self.func.as_const(mask).is_some_and(|mask| mask & used == used)
        {
            count = unmasked;
        }

        match (self.func.as_const(count), self.func[count].ty.size() == 8, ty.size() == 8) {
            (Some(count), ..) => self.number(ty, count & used),
            (_, true, false) => self.push_i32(count),
            (_, is_wide, needs_wide) => {
                self.push_low(count);
                self.apply_all(if is_wide == needs_wide { &[] } else { &[I64ExtendI32U] });
            }
        }
        self.apply(typed(ty, forms));
    }

    /// A narrow value is repeated until it fills 32 bits.
    fn rotate(&mut self, ty: Type, x: Value, count: Value) {
        self.push(x);
        if ty.size() < 4 {
            self.with(I32Const, if ty == Type::I8 { 0x0101_0101 } else { 0x0001_0001 });
            self.apply(I32Mul);
        }
        self.shift_by(ty, count, [I32Rotl, I64Rotl]);
    }

    pub fn extend(&mut self, to: Type, arg: Value, is_signed: bool) {
        if to.size() < 8 {
            return self.push_as(arg, is_signed);
        }

        if matches!(self.func[arg].op, Op::Load { .. }) && self.folds(arg) {
            let forms = match is_signed {
                true => [I64Load8S, I64Load16S, I64Load32S, I64Load],
                false => [I64Load8U, I64Load16U, I64Load32U, I64Load],
            };
            self.depth += 1;
            self.load(arg, sized(self.func[arg].ty, forms));
            self.depth -= 1;
        } else {
            self.push_as(arg, is_signed);
            self.apply(if is_signed { I64ExtendI32S } else { I64ExtendI32U });
        }
    }

    fn count_bits(&mut self, op: Op, arg: Value) {
        let ty = self.func[arg].ty;
        if op == Op::BitLen {
            self.number(ty, ty.bits().into());
        }
        self.push(arg);
        match op {
            Op::BitLen => {
                self.apply_all(&[typed(ty, [I32Clz, I64Clz]), typed(ty, [I32Sub, I64Sub])])
            }
            Op::PopCount => self.apply(typed(ty, [I32Popcnt, I64Popcnt])),
            _ => self.apply(typed(ty, [I32Ctz, I64Ctz])),
        }
        if ty == Type::I32 {
            self.apply(I64ExtendI32U);
        }
    }

    fn swap_bytes(&mut self, ty: Type, x: Value) {
        const EVEN_BYTES: i64 = 0x00ff_00ff_00ff_00ff;
        const EVEN_PAIRS: i64 = 0x0000_ffff_0000_ffff;
        match ty {
            Type::I8 => self.push(x),
            Type::I16 => self.swap_groups(ty, 8, EVEN_BYTES, |this| this.leaf(x)),
            Type::I32 => {
                self.swap_groups(ty, 8, EVEN_BYTES, |this| this.leaf(x));
                self.with(I32Const, 16);
                self.apply(I32Rotl);
            }
            _ => {
                let pairs = self
                    .temporary(ty, |this| this.swap_groups(ty, 8, EVEN_BYTES, |this| this.leaf(x)));
                self.swap_groups(ty, 16, EVEN_PAIRS, |this| this.read(pairs));
                self.with(I64Const, 32);
                self.apply(I64Rotl);
            }
        }
    }

    /// Exchanges each group of `bits` under `mask` with the one above it.
    fn swap_groups(&mut self, ty: Type, bits: i64, mask: i64, push: impl Fn(&mut Self)) {
        let and = typed(ty, [I32And, I64And]);
        push(self);
        self.number(ty, mask);
        self.apply(and);
        self.number(ty, bits);
        self.apply(typed(ty, [I32Shl, I64Shl]));

        push(self);
        self.number(ty, bits);
        self.apply(typed(ty, [I32ShrU, I64ShrU]));
        self.number(ty, mask);
        self.apply_all(&[and, typed(ty, [I32Or, I64Or])]);
    }
}
