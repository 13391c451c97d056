//! What SSA means. Integers are held sign-extended, and floats as their bits.

use tuco_base::IdVec;
use tuco_ssa::{Block, Bounds, Cond, Func, Op, Rounding, Type, Value};

use crate::generate::SLOT_SIZE;
use crate::machine::ARENA_SIZE;

struct Interpreter<'a> {
    func: &'a Func,
    values: IdVec<Value, i64>,
    /// The arena, then the slots.
    memory: Vec<u8>,
    arena: i64,
    /// The integer and the float results of the last instruction that has any.
    results: [[i64; 2]; 2],
}

/// Gives the arena's final contents.
pub fn run(func: &Func, arena: u64, mut memory: Vec<u8>) -> Vec<u8> {
    memory.resize(ARENA_SIZE + func.slots.len() * SLOT_SIZE as usize, 0);
    let values = IdVec::filled(func.insts.len(), 0);
    let mut interpreter = Interpreter { func, values, memory, arena: arena as i64, results: [[0; 2]; 2] };
    let mut block = Block::ENTRY;
    while let Some(next) = interpreter.block(block) {
        let taken = |&phi: &Value| (phi, interpreter.values[func.arg(phi, func.pred_index(next, block))]);
        for (phi, bits) in func.phis(next).iter().map(taken).collect::<Vec<_>>() {
            interpreter.values[phi] = bits;
        }
        block = next;
    }
    interpreter.memory.truncate(ARENA_SIZE);
    interpreter.memory
}

fn to_float(ty: Type, bits: i64) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

fn from_float(ty: Type, float: f64) -> i64 {
    if ty == Type::F32 { (float as f32).to_bits().into() } else { float.to_bits() as i64 }
}

impl Interpreter<'_> {
    fn bytes(&mut self, address: i64, size: u64) -> &mut [u8] {
        &mut self.memory[(address - self.arena) as usize..][..size as usize]
    }

    fn load(&mut self, ty: Type, address: i64) -> i64 {
        ty.wrap(self.bytes(address, ty.size().into()).iter().rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte)))
    }

    fn store(&mut self, ty: Type, address: i64, bits: i64) {
        self.bytes(address, ty.size().into()).copy_from_slice(&bits.to_le_bytes()[..ty.size() as usize]);
    }

    /// Gives the next block, unless the function returns or panics.
    fn block(&mut self, block: Block) -> Option<Block> {
        let func = self.func;
        for &value in &func[block].insts[func.phis(block).len()..] {
            let args: Vec<i64> = func.args(value).iter().map(|&arg| self.values[arg]).collect();
            let (op, ty) = (func[value].op, func[value].ty);
            match op {
                Op::Jump => return Some(func[block].succs[0]),
                Op::Branch(_) => return Some(func[block].succs[usize::from(args[0] == 0)]),
                Op::JumpTable(table) => return Some(func[block].succs[func.tables[table][args[0] as usize] as usize]),
                Op::Return => return None,
                Op::Check(_) if args[0] == 0 => return None,
                Op::BoundsCheck { kind, .. }
                    if !if kind == Bounds::Index { Cond::LtU } else { Cond::LeU }.holds(args[0], args[1]) =>
                {
                    return None;
                }
                _ if ty == Type::Void => self.effect(value, &args),
                _ => self.values[value] = ty.wrap(self.evaluate(value, &args)),
            }
        }
        unreachable!("a block ends in a terminator")
    }

    fn effect(&mut self, value: Value, args: &[i64]) {
        let wide = |nth: usize| u128::from(args[nth] as u64);
        let pair = |first: u128, second: u128| [first as i64, second as i64];
        match self.func[value].op {
            Op::Store { ty, offset } => self.store(ty, args[0] + i64::from(offset), args[1]),
            Op::Zero(shape) => self.bytes(args[0], self.func.shapes[shape].size).fill(0),
            Op::Move(shape) => {
                let copied = self.bytes(args[1], self.func.shapes[shape].size).to_vec();
                self.bytes(args[0], copied.len() as u64).copy_from_slice(&copied);
            }
            Op::Call(call) => {
                let args = &args[self.func.calls[call].target.leading_operands()..];
                self.results = [[args[1], args[0]], [args[2], 0]];
            }
            Op::MulWide => self.results[0] = pair((wide(0) * wide(1)) >> 64, wide(0) * wide(1)),
            Op::DivWide => {
                self.results[0] = pair((wide(0) << 64 | wide(1)) / wide(2), (wide(0) << 64 | wide(1)) % wide(2))
            }
            Op::AddCarry => self.results[0] = pair(wide(0) + wide(1) + wide(2), (wide(0) + wide(1) + wide(2)) >> 64),
            Op::SubBorrow => {
                self.results[0] = pair(wide(0).wrapping_sub(wide(1) + wide(2)), (wide(0) < wide(1) + wide(2)).into())
            }
            _ => {}
        }
    }

    fn evaluate(&mut self, value: Value, args: &[i64]) -> i64 {
        let (op, ty) = (self.func[value].op, self.func[value].ty);
        let from = self.func.args(value).first().map_or(ty, |&arg| self.func[arg].ty);
        match op {
            Op::Const(bits) => bits,
            // The address of the closure is only ever loaded from to make a call.
            Op::SymAddr(_) | Op::Param(0) => self.arena,
            Op::SlotAddr(slot) => self.arena + (ARENA_SIZE + slot.index() * SLOT_SIZE as usize) as i64,
            Op::Param(nth) => nth.into(),
            Op::Result(nth) => self.results[usize::from(ty.is_float())][usize::from(nth)],
            Op::Copy | Op::Bitcast | Op::Truncate | Op::SignExtend => args[0],
            Op::Load { offset } => self.load(ty, args[0] + i64::from(offset)),
            Op::AtomicLoad => self.load(ty, args[0]),
            _ if op.is_atomic() => self.atomic(op, self.func[self.func.arg(value, 1)].ty, args),
            Op::IntToFloat if ty == Type::F32 => (args[0] as f32).to_bits().into(),
            Op::IntToFloat => from_float(ty, args[0] as f64),
            _ if from.is_float() => float(op, ty, &args.iter().map(|&bits| to_float(from, bits)).collect::<Vec<_>>()),
            _ => integer(op, from, args),
        }
    }

    fn atomic(&mut self, op: Op, ty: Type, args: &[i64]) -> i64 {
        let old = self.load(ty, args[0]);
        let new = match op {
            Op::AtomicSwap => args[1],
            Op::AtomicAdd => old.wrapping_add(args[1]),
            Op::AtomicAnd => old & args[1],
            Op::AtomicOr => old | args[1],
            _ if old == args[1] => args[2],
            _ => old,
        };
        self.store(ty, args[0], new);
        if op == Op::AtomicCompareSwap { (old == args[1]).into() } else { old }
    }
}

fn integer(op: Op, ty: Type, args: &[i64]) -> i64 {
    let (x, y, bits) = (args[0], args.get(1).copied().unwrap_or(0), ty.bits());
    let (unsigned_x, unsigned_y) = (ty.unsigned(x), ty.unsigned(y));
    match op {
        Op::Add | Op::AddPtr => x.wrapping_add(y),
        Op::Sub => x.wrapping_sub(y),
        Op::Mul => x.wrapping_mul(y),
        Op::Div => x.wrapping_div(y),
        Op::Rem => x.wrapping_rem(y),
        Op::DivU => (unsigned_x / unsigned_y) as i64,
        Op::RemU => (unsigned_x % unsigned_y) as i64,
        Op::MulHigh => ((i128::from(x) * i128::from(y)) >> bits) as i64,
        Op::MulHighU => ((u128::from(unsigned_x) * u128::from(unsigned_y)) >> bits) as i64,
        Op::Neg => x.wrapping_neg(),
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Complement => !x,
        Op::Not => x ^ 1,
        Op::Shl => x << y,
        Op::Shr => x >> y,
        Op::ShrU => (unsigned_x >> y) as i64,
        Op::RotateLeft => (unsigned_x << y | unsigned_x >> ((bits - y as u32) % bits)) as i64,
        Op::Compare(cond) => cond.holds(x, y).into(),
        Op::Select => args[if x != 0 { 1 } else { 2 }],
        Op::ZeroExtend => unsigned_x as i64,
        Op::TrailingZeros => unsigned_x.trailing_zeros().min(bits).into(),
        Op::BitLen => (64 - unsigned_x.leading_zeros()).into(),
        Op::PopCount => unsigned_x.count_ones().into(),
        Op::ByteSwap => x.swap_bytes() >> (64 - bits),
        _ => unreachable!("{op:?} is never generated"),
    }
}

/// Rounding twice, from 64 bits to 32, changes nothing for any of these but `Fma`.
fn float(op: Op, ty: Type, args: &[f64]) -> i64 {
    let (x, y) = (args[0], args.get(1).copied().unwrap_or(0.0));
    let result = match op {
        Op::Compare(cond) => return [x == y, x != y, x < y, x <= y][cond as usize].into(),
        Op::FloatToInt => {
            let limit = 2f64.powi(ty.bits() as i32 - 1);
            return if (-limit..limit).contains(&x.trunc()) { x as i64 } else { -limit as i64 };
        }
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Div => x / y,
        Op::Neg => -x,
        Op::Sqrt => x.sqrt(),
        Op::FloatToFloat => x,
        Op::Round(Rounding::Even) => x.round_ties_even(),
        Op::Round(Rounding::Down) => x.floor(),
        Op::Round(Rounding::Up) => x.ceil(),
        Op::Round(Rounding::TowardZero) => x.trunc(),
        Op::Fma if ty == Type::F32 => (x as f32).mul_add(y as f32, args[2] as f32).into(),
        Op::Fma => x.mul_add(y, args[2]),
        _ => unreachable!("{op:?} is never generated"),
    };
    from_float(ty, result)
}
