//! Products and sums that take more than 64 bits, for which there are no instructions.

use tuco_asm_wasm::Mnemonic::*;
use tuco_ssa::{Op, Type, Value};

use super::Selector;

#[derive(Clone, Copy)]
enum Half {
    Low,
    High,
}

impl Half {
    fn of(self, word: i64) -> i64 {
        match self {
            Half::Low => word & 0xffff_ffff,
            Half::High => (word as u64 >> 32) as i64,
        }
    }
}

impl Selector<'_> {
    pub fn wide(&mut self, value: Value, rest: &[Value]) {
        let (op, args) = (self.func[value].op, self.func.args(value));
        let mut results = [None; 2];
        self.needed_results(rest)
            .for_each(|(nth, result)| results[usize::from(nth)] = Some(result));
        match op {
            _ if results == [None; 2] => {}
            Op::MulWide => self.multiply_wide(args, results),
            _ => self.carry(op == Op::AddCarry, args, results),
        }
    }

    fn multiply_wide(&mut self, args: &[Value], [high, low]: [Option<Value>; 2]) {
        if let Some(high) = high {
            self.multiply_high(Type::I64, args, false);
            self.finish_into(high);
        }
        if let Some(low) = low {
            args.iter().for_each(|&arg| self.leaf(arg));
            self.apply(I64Mul);
            self.finish_into(low);
        }
    }

    fn carry(&mut self, adds: bool, args: &[Value], [total, carry]: [Option<Value>; 2]) {
        let step = if adds { I64Add } else { I64Sub };
        let partial = self.temporary(Type::I64, |this| {
            this.leaf(args[0]);
            this.leaf(args[1]);
            this.apply(step);
        });

        if let Some(carry) = carry {
            // Either step may wrap round.
            self.read(partial);
            self.leaf(args[0]);
            self.apply(if adds { I64LtU } else { I64GtU });
            if self.func.as_const(args[2]) != Some(0) {
                self.read(partial);
                self.leaf(args[2]);
                self.apply(step);
                self.read(partial);
                self.apply_all(&[if adds { I64LtU } else { I64GtU }, I32Or]);
            }
            self.apply(I64ExtendI32U);
            self.finish_into(carry);
        }
        if let Some(total) = total {
            self.read(partial);
            self.leaf(args[2]);
            self.apply(step);
            self.finish_into(total);
        }
    }

    /// By halves, as in Warren's *Hacker's Delight*, 8-2 and 8-3.
    pub fn multiply_high(&mut self, ty: Type, args: &[Value], is_signed: bool) {
        if ty.size() < 8 {
            args.iter().for_each(|&arg| self.extend(Type::I64, arg, is_signed));
            self.apply(I64Mul);
            self.with(I64Const, ty.bits());
            return self.apply_all(&[I64ShrU, I32WrapI64]);
        }

        let middle = self.temporary(Type::I64, |this| {
            this.multiply_halves(args, [Half::Low, Half::Low]);
            this.take_half(Half::High);
            this.multiply_halves(args, [Half::High, Half::Low]);
            this.apply(I64Add);
        });
        self.read(middle);
        self.take_half(Half::Low);
        self.multiply_halves(args, [Half::Low, Half::High]);
        self.apply(I64Add);
        self.take_half(Half::High);
        self.read(middle);
        self.take_half(Half::High);
        self.apply(I64Add);
        self.multiply_halves(args, [Half::High, Half::High]);
        self.apply(I64Add);

        // A negative factor was taken as 2^64 too large.
        for [x, y] in [[args[0], args[1]], [args[1], args[0]]] {
            if is_signed && self.func.as_const(x).is_none_or(|x| x < 0) {
                self.leaf(x);
                self.with(I64Const, 63);
                self.apply(I64ShrS);
                self.leaf(y);
                self.apply_all(&[I64And, I64Sub]);
            }
        }
    }

    fn multiply_halves(&mut self, args: &[Value], halves: [Half; 2]) {
        for (&arg, half) in args.iter().zip(halves) {
            if let Some(constant) = self.func.as_const(arg) {
                self.with(I64Const, half.of(constant));
            } else {
                self.leaf(arg);
                self.take_half(half);
            }
        }
        self.apply(I64Mul);
    }

    fn take_half(&mut self, half: Half) {
        match half {
            Half::Low => self.apply_all(&[I32WrapI64, I64ExtendI32U]),
            Half::High => {
                self.with(I64Const, 32);
                self.apply(I64ShrU);
            }
        }
    }
}
