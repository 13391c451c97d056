//! The shapes that lowering and inlining produce.

use tuco_base::Pos;
use tuco_obj::Symbols;
use tuco_ssa::Type::*;
use tuco_ssa::{Block, Bounds, CallTarget, Cond, Func, Likely, Op, Slot, Type, Value};

use super::{OBJECT_SIZE, POINTER_OFFSET};
use crate::Random;
use crate::generator::Generator;

const INTEGERS: &[Type] = &[I8, I16, I32, I64, I64, I64];
const FIELDS: &[(Type, i32)] =
    &[(I64, 0), (I32, 8), (I8, 12), (I8, 13), (I16, 14), (I64, 16), (Ptr, 24)];
const SLOTS: usize = 4;

#[derive(Default)]
struct Plan {
    /// Blocks that any statement may jump to.
    labels: Vec<Block>,
}

/// A function of three integers and two pointers, which returns all its variables.
pub fn function(random: &mut Random, symbols: &Symbols) -> Func {
    let mut generator = Generator::new(random, symbols, Pos::NONE, Plan::default());
    generator.prologue();

    let depth = generator.random.below(4);
    (0..3).for_each(|_| generator.statements(depth));

    let results: Vec<Value> =
        generator.variables.iter().map(|&(variable, _)| generator.code.read(variable)).collect();
    generator.finish(&results)
}

impl Generator<'_, Plan> {
    fn prologue(&mut self) {
        let types = [I64, I64, I64, Ptr, Ptr];
        let mut values: Vec<Value> =
            (0..).zip(types).map(|(n, ty)| self.code.push(Op::Param(n), ty, &[])).collect();
        for (index, ty) in [(0, I8), (1, I8), (2, I16), (0, I32), (1, I32)] {
            values.push(self.code.push(Op::Truncate, ty, &[values[index]]));
        }
        values.extend([F32, F64].map(|ty| self.code.push(Op::IntToFloat, ty, &[values[0]])));
        values.into_iter().for_each(|value| self.add_variable(value));

        for _ in 0..SLOTS {
            let pointers = [POINTER_OFFSET as usize / 8].into_iter().collect();
            let address = self.add_slot(OBJECT_SIZE as u32, pointers);
            self.bulk(OBJECT_SIZE, &[address]);
        }
    }

    fn leaf(&mut self, ty: Type) -> Value {
        let bits = match ty {
            _ if self.random.below(3) > 0 => {
                let variable = self.variable(ty);
                return self.code.read(variable);
            }
            Ptr => 0,
            F32 => self
                .random
                .pick(&[0.0, -0.0, 2.0, 0.1, -4.0, 3e9, f32::INFINITY, f32::NAN])
                .to_bits()
                .into(),
            F64 => self
                .random
                .pick(&[0.0, -0.0, 2.0, 0.1, -4.0, 1e19, f64::INFINITY, f64::NAN])
                .to_bits() as i64,
            _ => self.random.number(ty),
        };
        self.code.push(Op::Const(bits), ty, &[])
    }

    fn expression(&mut self, ty: Type, depth: usize) -> Value {
        use Op::*;
        if depth == 0 {
            return self.leaf(ty);
        }
        let (depth, other) =
            (self.random.below(depth).max(self.random.below(depth)), self.random.pick(INTEGERS));
        let (op, operands): (Op, &[Type]) = match (ty, self.random.below(16)) {
            (_, 0) => return self.load(ty),
            (Ptr, 1..5) => return self.object(true),
            (Ptr, 5 | 6 | 9) => return self.call("runtime.newobject", Ptr, &[]),
            (Ptr, 8) => (PtrCast, &[Ptr]),
            (Ptr, _) => return self.leaf(ty),
            (F32 | F64, 1) => (Bitcast, &[Type::int(ty.size().into())]),
            (F32 | F64, 2) => (IntToFloat, &[I64]),
            (F32 | F64, 3) => (FloatToFloat, &[if ty == F32 { F64 } else { F32 }]),
            (F32 | F64, 4 | 5) => (Neg, &[ty]),
            (F32 | F64, _) => (self.random.pick(&[Add, Sub, Mul, Div]), &[ty, ty]),
            (_, 1) => return self.division(ty, depth),
            (_, 2..5) => return self.shift(ty, depth),
            (_, 13) => return self.rotation(ty),
            (_, 5) => {
                let args = [self.condition(depth), self.expression(ty, depth), self.leaf(ty)];
                return self.code.push(Select, ty, &args);
            }
            (_, 10..13) => return self.chain(ty),
            (_, 6) => (self.random.pick(&[Neg, Complement, Copy, ByteSwap]), &[ty]),
            (_, 7..10) if other.size() < ty.size() => {
                (self.random.pick(&[SignExtend, ZeroExtend]), &[other])
            }
            (_, 7..10) if other.size() > ty.size() => (Truncate, &[other]),
            (I64, 7) => (
                self.random.pick(&[TrailingZeros, BitLen, PopCount]),
                &[self.random.pick(&[I32, I64])],
            ),
            (I32 | I64, 8) => {
                (self.random.pick(&[FloatToInt, Bitcast]), &[if ty == I32 { F32 } else { F64 }])
            }
            _ => (self.random.pick(&[Add, Add, Add, Sub, Sub, Mul, And, And, Or, Xor]), &[ty, ty]),
        };
        let args: Vec<Value> =
            operands.iter().map(|&operand| self.expression(operand, depth)).collect();
        if op == PtrCast {
            let address = self.code.push(PtrCast, self.random.pick(&[I64, Ptr]), &args);
            return self.code.push(PtrCast, Ptr, &[address]);
        }
        self.code.push(op, ty, &args)
    }

    /// A few operations of two kinds on two operands, so that the patterns of rules come up.
    fn chain(&mut self, ty: Type) -> Value {
        use Op::*;
        let ops = [(); 2].map(|()| {
            self.random.pick(&[Add, Add, Sub, Sub, Mul, And, Or, Xor, RotateLeft, ByteSwap, Neg])
        });
        let mut values = vec![self.leaf(ty), self.leaf(ty)];
        for _ in 0..3 {
            let (op, bits) = (self.random.pick(&ops), self.random.number(ty));
            let choices = [self.constant(ty, bits), self.random.pick(&values)];
            let mut args = [values[values.len() - 1], self.random.pick(&choices)];
            args.swap(0, usize::from(self.random.below(4) == 0));
            values.push(self.code.push(
                op,
                ty,
                &args[..if matches!(op, ByteSwap | Neg) { 1 } else { 2 }],
            ));
        }
        values[values.len() - 1]
    }

    fn division(&mut self, ty: Type, depth: usize) -> Value {
        let (x, y, zero) = (self.expression(ty, depth), self.leaf(ty), self.constant(ty, 0));
        let is_divisor = self.compare(Cond::Ne, y, zero);
        self.effect(Op::Check(self.symbols.func("runtime.panicdivide")), &[is_divisor]);
        let ops = [(); 2].map(|()| self.random.pick(&[Op::Div, Op::DivU, Op::Rem, Op::RemU]));
        let first = self.code.push(ops[0], ty, &[x, y]);
        if self.random.below(2) == 0 {
            return first;
        }
        let second = self.code.push(ops[1], ty, &[x, y]);
        self.code.push(Op::Xor, ty, &[first, second])
    }

    fn shift(&mut self, ty: Type, depth: usize) -> Value {
        let (x, bits) = (self.expression(ty, depth), i64::from(ty.bits()));
        let (op, known) = (
            self.random.pick(&[Op::Shl, Op::Shr, Op::ShrU]),
            self.random.pick(&[1, 3, 3, bits - 1]),
        );
        let count =
            if self.random.below(3) == 0 { self.leaf(I64) } else { self.constant(I64, known) };
        let guarded = self.whole_shift(op, ty, x, count);
        if self.random.below(5) > 0 {
            return guarded;
        }
        let rest = self.constant(I64, bits - known);
        let other = self.code.push(self.random.pick(&[Op::Shl, Op::ShrU]), ty, &[x, rest]);
        self.code.push(self.random.pick(&[Op::Or, Op::Xor]), ty, &[guarded, other])
    }

    fn whole_shift(&mut self, op: Op, ty: Type, x: Value, count: Value) -> Value {
        let shifted = self.code.push(op, ty, &[x, count]);
        let (width, zero) = (self.constant(I64, ty.bits().into()), self.constant(ty, 0));
        let fits = self.compare(Cond::LtU, count, width);
        self.code.push(Op::Select, ty, &[fits, shifted, zero])
    }

    /// Two shifts by counts that vary, which now and then just miss being a rotation.
    fn rotation(&mut self, ty: Type) -> Value {
        let (x, any, bits) = (self.leaf(ty), self.leaf(I64), i64::from(ty.bits()));
        let mask = self.random.pick(&[bits - 1, bits - 1, 2 * bits - 1]);
        let width = self.random.pick(&[bits, bits, bits - 1]);
        let [mask, width] = [mask, width].map(|bits| self.constant(I64, bits));
        let count = self.code.push(Op::And, I64, &[any, mask]);
        let rest = self.code.push(Op::Sub, I64, &[width, count]);

        let mut halves = [count, rest].map(|count| {
            let op = self.random.pick(&[Op::Shl, Op::ShrU]);
            self.whole_shift(op, ty, x, count)
        });
        halves.swap(0, self.random.below(2));
        self.code.push(Op::Or, ty, &halves)
    }

    /// Branches on a value's being among a few constants, or in a few ranges.
    fn membership(&mut self, ways: [Block; 2]) {
        use Cond::*;
        let ty = self.random.pick(INTEGERS);
        let (x, base) = (self.leaf(ty), self.random.number(ty));
        for _ in 0..1 + self.random.below(5) {
            let near = base.wrapping_add(self.random.pick(&[-2, -1, 0, 0, 1, 2, 5, 61, 62, 63]));
            let mut args = [x, self.constant(ty, near)];
            args.swap(0, self.random.below(2));
            let cond = self.random.pick(&[Eq, Eq, Eq, Eq, Ne, Lt, Le, LtU, LeU]);
            let (test, next) = (self.compare(cond, args[0], args[1]), self.code.block());
            let way = ways[usize::from(self.random.below(8) == 0)];
            self.code.branch(test, Likely::Unknown, way, next);
            self.code.enter(next);
        }
        self.code.jump(ways[1]);
    }

    fn condition(&mut self, depth: usize) -> Value {
        use Cond::*;
        let (ty, conds): (Type, &[Cond]) = match self.random.below(10) {
            0 => {
                let inner = self.condition(depth);
                return self.code.push(Op::Not, I8, &[inner]);
            }
            1 | 2 if depth > 0 => return self.short_circuit(depth - 1),
            5 if depth > 0 => {
                let bit = self.random.below(2) as i64;
                let mut args = [self.condition(depth - 1), self.constant(I8, bit)];
                if self.random.below(2) == 0 {
                    args = [args[0], self.leaf(I8)]
                        .map(|byte| self.code.push(Op::ZeroExtend, I32, &[byte]));
                }
                return self.code.push(Op::Compare(self.random.pick(&[Eq, Ne])), I8, &args);
            }
            3 => (Ptr, &[Eq, Ne]),
            4 => (F64, &[Eq, Ne, Lt, Le]),
            _ => (self.random.pick(INTEGERS), &[Eq, Ne, Lt, Lt, Le, LtU, LeU]),
        };
        let depth = self.random.below(depth + 1);
        let mut args = [self.expression(ty, depth), self.leaf(ty)];
        args.swap(0, self.random.below(2));
        self.code.push(Op::Compare(self.random.pick(conds)), I8, &args)
    }

    /// An inlined `&&` or `||`, which may also assign a variable on the way.
    fn short_circuit(&mut self, depth: usize) -> Value {
        let (result, first, decided) =
            (self.code.variable(I8), self.condition(depth), self.random.below(2));
        let early =
            if self.random.below(2) == 0 { first } else { self.constant(I8, decided as i64) };
        self.code.assign(result, early);
        let ways = [self.code.block(), self.code.block()];
        self.code.branch(first, Likely::Unknown, ways[decided], ways[1 - decided]);
        self.code.enter(ways[0]);
        (0..self.random.below(2)).for_each(|_| self.assignment());
        let second = self.condition(depth);
        self.code.assign(result, second);
        self.code.enter(ways[1]);
        self.code.read(result)
    }

    /// The address of an object. Only the first slot may leak.
    fn object(&mut self, leaks: bool) -> Value {
        match self.random.below(6) {
            0 => self.code.push(Op::SymAddr(self.symbols.data("global")), Ptr, &[]),
            1 | 2 => {
                let variable = self.variable(Ptr);
                let pointer = self.code.read(variable);
                self.effect(Op::NilCheck, &[pointer]);
                pointer
            }
            _ => self.code.push(
                Op::SlotAddr(Slot::new(self.random.below(if leaks { 1 } else { SLOTS }))),
                Ptr,
                &[],
            ),
        }
    }

    fn offset(&mut self, base: Value, offset: i64) -> Value {
        let part = self.random.pick(&[0, offset / 2]);
        let [first, rest] = [part, offset - part].map(|bits| self.constant(I64, bits));
        let halfway = self.code.push(Op::AddPtr, Ptr, &[base, first]);
        if self.random.below(8) > 0
            || !matches!(self.code.func[base].op, Op::SymAddr(_) | Op::Param(_))
        {
            return self.code.push(Op::AddPtr, Ptr, &[halfway, rest]);
        }
        let address = self.code.push(Op::PtrCast, I64, &[halfway]);
        let sum = self.code.push(Op::Add, I64, &[address, rest]);
        self.code.push(Op::PtrCast, Ptr, &[sum])
    }

    fn place(&mut self, ty: Type) -> (Value, i32) {
        let (base, room) = (self.object(false), POINTER_OFFSET as usize + 1 - ty.size() as usize);
        let fields: Vec<i32> =
            FIELDS.iter().filter(|field| field.0 == ty).map(|field| field.1).collect();
        match self.random.below(12) {
            0 if ty != Ptr => {
                let (any, limit) = (self.leaf(I64), self.constant(I64, room as i64));
                let index = self.code.push(Op::RemU, I64, &[any, limit]);
                (self.code.push(Op::AddPtr, Ptr, &[base, index]), 0)
            }
            1 if ty != Ptr => (base, self.random.below(room) as i32),
            _ if fields.is_empty() => (base, 8 * (ty == F32) as i32),
            2..6 => {
                let offset = self.random.pick(&fields);
                (self.offset(base, offset.into()), 0)
            }
            _ => (base, self.random.pick(&fields)),
        }
    }

    fn load(&mut self, ty: Type) -> Value {
        let (address, offset) = self.place(ty);
        self.code.push(Op::Load { offset }, ty, &[address])
    }

    fn bulk(&mut self, size: u64, args: &[Value]) {
        let descriptor = (size > POINTER_OFFSET).then(|| self.symbols.data("type:object"));
        let pointers = u64::from(descriptor.is_some()) << (POINTER_OFFSET / 8);
        let shape = self.add_shape(size, descriptor, pointers);
        self.zero_or_move(shape, args);
    }

    fn call(&mut self, name: &str, result: Type, args: &[Value]) -> Value {
        let call = self.add_call(CallTarget::Static(self.symbols.func(name)), args);
        self.code.push(Op::Result(0), result, &[call])
    }

    fn assignment(&mut self) {
        let (variable, ty) = self.random.pick(&self.variables);
        let value = match self.random.below(4) {
            0 => self.load(ty),
            depth => self.expression(ty, depth),
        };
        self.code.assign(variable, value);
    }

    fn statements(&mut self, depth: usize) {
        (0..self.random.below(5)).for_each(|_| self.statement(depth));
    }

    fn statement(&mut self, depth: usize) {
        match self.random.below(if depth == 0 { 14 } else { 24 }) {
            0..4 => self.assignment(),
            4..8 => {
                let ty = self.random.pick(&self.variables).1;
                let (value, (address, offset)) = (self.expression(ty, 1), self.place(ty));
                self.effect(Op::Store { ty, offset }, &[address, value]);
            }
            8..11 => {
                let size = self.random.pick(&[8, 16, OBJECT_SIZE, OBJECT_SIZE]);
                let mut args = [self.object(false), self.object(false)];
                if size < OBJECT_SIZE {
                    let moved = self.random.below(2);
                    args[moved] = self.offset(args[moved], 8);
                }
                let operands = self.random.pick(&[1, 2, 2, 2]);
                self.bulk(size, &args[..operands]);
            }
            11 => {
                let args = [self.expression(Ptr, 1), self.expression(I64, 2)];
                let result = self.call("observe", I64, &args);
                self.keep(result);
            }
            12 => self.bounds_check(),
            13 => self.bytewise(),
            14..20 => self.conditional(depth - 1),
            20..23 => self.counted_loop(depth - 1),
            _ => {
                let label = self.code.block();
                self.code.enter_open(label);
                self.plan.labels.push(label);
            }
        }
    }

    fn bounds_check(&mut self) {
        let (index, any, most) =
            (self.expression(I64, 1), self.leaf(I64), self.constant(I64, i64::MAX));
        let length = self.code.push(Op::And, I64, &[any, most]);
        self.effect(Op::AssumeLength, &[length]);
        let kind = self.random.pick(&[Bounds::Index, Bounds::SliceLen]);
        self.effect(Op::BoundsCheck { kind, signed: true }, &[index, length]);
    }

    /// Loads or stores a value byte by byte, now and then with a slip or an interruption.
    fn bytewise(&mut self) {
        let (base, ty) = (self.object(true), self.random.pick(&[I16, I32, I64]));
        let (variable, size) = (self.variable(ty), (ty.size() >> self.random.below(2)) as i32);
        let (is_big, is_load, first) =
            (self.random.below(2) == 0, self.random.below(2) == 0, self.random.below(9) as i32);
        let mut whole = if is_load { self.constant(ty, 0) } else { self.leaf(ty) };
        for byte in 0..size {
            let offset = first + byte + i32::from(self.random.below(30) == 0);
            let count =
                self.constant(I64, i64::from(8 * if is_big { size - 1 - byte } else { byte }));
            if is_load {
                let part = self.code.push(Op::Load { offset }, I8, &[base]);
                let part = self.code.push(Op::ZeroExtend, ty, &[part]);
                let part = self.code.push(Op::Shl, ty, &[part, count]);
                whole = self.code.push(Op::Or, ty, &[whole, part]);
            } else {
                let part =
                    self.code.push(self.random.pick(&[Op::ShrU, Op::Shr]), ty, &[whole, count]);
                let part = self.code.push(Op::Truncate, I8, &[part]);
                self.effect(Op::Store { ty: I8, offset }, &[base, part]);
            }
            if self.random.below(16) == 0 {
                self.statement(0);
            }
        }
        self.code.assign(variable, whole);
    }

    fn conditional(&mut self, depth: usize) {
        let [yes, no, join] = [(); 3].map(|()| self.code.block());
        if self.random.below(4) == 0 {
            self.membership([yes, no]);
        } else {
            let condition = self.condition(2);
            self.code.branch(condition, Likely::Unknown, yes, no);
        }
        for arm in [yes, no] {
            self.code.enter(arm);
            match self.random.below(8) {
                0 | 1 => {}
                2 | 3 => self.assignment(),
                4 if arm == yes && !self.plan.labels.is_empty() => {
                    self.code.jump(self.random.pick(&self.plan.labels))
                }
                _ => self.statements(depth),
            }
            self.code.jump(join);
        }
        self.code.enter(join);
    }

    fn counted_loop(&mut self, depth: usize) {
        let ty = self.random.pick(&[I8, I64, I64]);
        let (counter, first, limit) = (self.variable(ty), self.leaf(ty), self.leaf(ty));
        let [header, body, latch, exit] = [(); 4].map(|()| self.code.block());
        let bounds = [self.code.variable(ty), self.code.variable(ty)];
        [(counter, first), (bounds[0], first), (bounds[1], limit)]
            .into_iter()
            .for_each(|(to, x)| self.code.assign(to, x));
        self.code.enter_open(header);
        let [first, limit] = bounds.map(|bound| self.code.read(bound));
        let (step, current) =
            (self.random.pick(&[1, 1, 1, 3, 40, -1, -1, -5]), self.code.read(counter));
        let (low, high) = if (step > 0) == (self.random.below(8) > 0) {
            (current, limit)
        } else {
            (limit, current)
        };
        let cond = self.random.pick(&[Cond::Lt, Cond::Le]);
        let goes_on = self.compare(cond, low, high);
        self.code.branch(goes_on, Likely::Unknown, body, exit);
        self.code.enter(body);
        let (is_ahead, sum) = (self.compare(cond, first, current), self.variable(I16));
        let (old, more) = (self.code.read(sum), self.code.push(Op::ZeroExtend, I16, &[is_ahead]));
        let new = self.code.push(Op::Add, I16, &[old, more]);
        self.code.assign(sum, new);
        self.plan.labels.extend([latch, exit]);
        self.statements(depth);
        self.plan
            .labels
            .retain(|&label| label != latch && label != exit || self.random.below(8) == 0);
        self.code.enter_open(latch);
        let (current, step) = (self.code.read(counter), self.constant(ty, step));
        let next = self.code.push(Op::Add, ty, &[current, step]);
        self.code.assign(counter, next);
        self.code.jump(header);
        self.code.enter_open(exit);
    }
}
