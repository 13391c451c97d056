//! Runs SSA, and checks on the way that write barriers record every pointer that the collector must hear of.
//!
//! Memory is a row of objects of `OBJECT_SIZE` bytes, whose last word is a pointer: one global, two inputs, the slots,
//! then allocations. It shares no arithmetic with the optimizer.

use tuco_base::IdVec;
use tuco_obj::Symbols;
use tuco_ssa::{Block, Bounds, CallTarget, Cond, Func, Op, Type, Value};

pub const OBJECT_SIZE: u64 = 32;
pub const POINTER_OFFSET: u64 = 24;
pub const GLOBAL: u64 = OBJECT_SIZE;
const FIRST_SLOT: u64 = 4 * OBJECT_SIZE;
const HEAP: u64 = 16 * OBJECT_SIZE;

struct Machine<'a> {
    func: &'a Func,
    symbols: &'a Symbols,
    values: IdVec<Value, u64>,
    memory: Vec<u8>,
    /// The objects that calls can reach.
    shared: Vec<u64>,
    result: u64,
    /// The pointers that the open barrier has recorded.
    recorded: Vec<u64>,
    has_barriers: bool,
    trace: Vec<u64>,
}

/// Everything that can be seen of a run; `None` if it takes more than `fuel` blocks.
pub fn run(func: &Func, symbols: &Symbols, params: &[u64], has_barriers: bool, fuel: usize) -> Option<Vec<u64>> {
    let byte = |at: u64| if at % OBJECT_SIZE < POINTER_OFFSET { (at * 73 + 11) as u8 } else { 0 };
    let mut machine = Machine {
        func,
        symbols,
        values: IdVec::filled(func.insts.len(), 0),
        memory: (0..HEAP).map(byte).collect(),
        shared: vec![GLOBAL, 2 * OBJECT_SIZE, 3 * OBJECT_SIZE],
        result: 0,
        recorded: Vec::new(),
        has_barriers,
        trace: Vec::new(),
    };
    let mut block = Block::ENTRY;
    for _ in 0..fuel {
        let Some(next) = machine.block(block, params) else {
            machine.observe_memory();
            return Some(machine.trace);
        };
        let (phis, index) = (func.phis(next), func.pred_index(next, block));
        let incoming: Vec<u64> = phis.iter().map(|&phi| machine.values[func.arg(phi, index)]).collect();
        phis.iter().zip(incoming).for_each(|(&phi, bits)| machine.values[phi] = bits);
        block = next;
    }
    None
}

impl Machine<'_> {
    fn block(&mut self, block: Block, params: &[u64]) -> Option<Block> {
        let func = self.func;
        for &value in &func[block].insts[func.phis(block).len()..] {
            let (op, ty) = (func[value].op, func[value].ty);
            let args: Vec<u64> = func.args(value).iter().map(|&arg| self.values[arg]).collect();
            let bits = match op {
                Op::Jump => return Some(func[block].succs[0]),
                Op::Branch(_) => return Some(func[block].succs[1 - args[0] as usize]),
                Op::JumpTable(table) => return Some(func[block].succs[func.tables[table][args[0] as usize] as usize]),
                Op::Return => return self.stop(0, &args),
                Op::NilCheck | Op::Check(_) if args[0] == 0 => return self.stop(1, &[]),
                Op::BoundsCheck { kind, .. } if args[0] > args[1] || kind == Bounds::Index && args[0] == args[1] => {
                    return self.stop(2, &args);
                }
                Op::Param(index) => params[usize::from(index)],
                _ if ty == Type::Void => {
                    self.effect(op, &args);
                    continue;
                }
                Op::Const(bits) => bits as u64,
                Op::SymAddr(_) => GLOBAL,
                Op::SlotAddr(slot) => FIRST_SLOT + OBJECT_SIZE * slot.index() as u64,
                Op::Result(_) => self.result,
                Op::Load { offset } => self.load(args[0].wrapping_add(offset as u64), ty.size().into()),
                _ => compute(op, ty, func[func.arg(value, 0)].ty, &args),
            };
            self.values[value] = ty.unsigned(bits as i64);
        }
        unreachable!("{block} has no terminator")
    }

    fn stop(&mut self, reason: u64, details: &[u64]) -> Option<Block> {
        self.trace.push(reason);
        self.trace.extend(details);
        self.shared.retain(|object| !(FIRST_SLOT..HEAP).contains(object));
        None
    }

    fn effect(&mut self, op: Op, args: &[u64]) {
        match op {
            Op::Store { ty, offset } => self.store(args[0].wrapping_add(offset as u64), ty.size().into(), args[1]),
            Op::Move(shape) | Op::Zero(shape) => {
                let offsets = (0..self.func.shapes[shape].size).step_by(8);
                let words: Vec<u64> = offsets.map(|at| args.get(1).map_or(0, |from| self.load(from + at, 8))).collect();
                (args[0]..).step_by(8).zip(words).for_each(|(address, word)| self.store(address, 8, word));
            }
            Op::Barrier { new } => {
                let (new, addresses) = args.split_at(new.into());
                self.recorded = new.iter().copied().chain(addresses.iter().map(|&at| self.load(at, 8))).collect();
            }
            Op::BarrierEnd => self.recorded.clear(),
            Op::Call(call) => match self.func.calls[call].target {
                CallTarget::Static(sym) if self.symbols.name(sym) == "runtime.newobject" => {
                    self.result = self.memory.len() as u64;
                    self.shared.push(self.result);
                    self.memory.extend([0; OBJECT_SIZE as usize]);
                }
                _ => self.call(args),
            },
            _ => {}
        }
    }

    /// A call reads and changes what it can reach. Its first argument is a pointer that it keeps.
    fn call(&mut self, args: &[u64]) {
        assert!(self.recorded.is_empty(), "a call inside a barrier");
        self.trace.extend(args);
        if args[0] != 0 && !self.shared.contains(&args[0]) {
            self.shared.push(args[0]);
        }
        self.observe_memory();
        self.result = args[1].rotate_left(7) ^ self.trace.len() as u64;
        for &object in &self.shared {
            self.memory[(object + self.result % POINTER_OFFSET) as usize] ^= 0x55;
        }
    }

    fn observe_memory(&mut self) {
        let bytes = self.shared.iter().flat_map(|&object| &self.memory[object as usize..][..OBJECT_SIZE as usize]);
        self.trace.push(bytes.fold(0, |hash: u64, &byte| hash.wrapping_mul(1_000_003) ^ u64::from(byte)));
    }

    fn load(&self, address: u64, size: u64) -> u64 {
        assert!(address >= GLOBAL, "a load from nil");
        self.memory[address as usize..][..size as usize].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    fn store(&mut self, address: u64, size: u64, bits: u64) {
        assert!(address >= GLOBAL, "a store to nil");
        if self.has_barriers && address % OBJECT_SIZE == POINTER_OFFSET && !(FIRST_SLOT..HEAP).contains(&address) {
            for pointer in [self.load(address, 8), bits] {
                assert!(pointer <= GLOBAL || self.recorded.contains(&pointer), "no barrier recorded {pointer}");
            }
        }
        self.memory[address as usize..][..size as usize].copy_from_slice(&bits.to_le_bytes()[..size as usize]);
    }
}

fn compute(op: Op, ty: Type, from: Type, args: &[u64]) -> u64 {
    let (ux, uy) = (args[0], args.get(1).copied().unwrap_or(0));
    let (x, y, bits) = (i128::from(from.wrap(ux as i64)), i128::from(from.wrap(uy as i64)), from.bits());
    let exact = match op {
        Op::Copy | Op::PtrCast | Op::Bitcast | Op::Truncate | Op::ZeroExtend => return ux,
        Op::Select => return args[2 - ux as usize],
        Op::IntToFloat if ty == Type::F32 => return (x as f32).to_bits().into(),
        Op::IntToFloat => return (x as f64).to_bits(),
        _ if from.is_float() => return compute_float(op, ty, from, ux, uy),
        Op::Add | Op::AddPtr => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Div => x / y,
        Op::Rem => x % y,
        Op::DivU => (ux / uy).into(),
        Op::RemU => (ux % uy).into(),
        Op::MulHigh => (x * y) >> bits,
        Op::MulHighU => ((u128::from(ux) * u128::from(uy)) >> bits) as i128,
        Op::Neg => -x,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Complement => !x,
        Op::Not => 1 - x,
        Op::Shl | Op::Shr | Op::ShrU if uy >= bits.into() => 0x5a5a_5a5a_5a5a_5ad5,
        Op::Shl => x << uy,
        Op::Shr => x >> uy,
        Op::ShrU => (ux >> uy).into(),
        Op::RotateLeft => (0..uy % u64::from(bits)).fold(x, |x, _| x << 1 | x >> (bits - 1) & 1),
        Op::ByteSwap => (0..bits / 8).fold(0, |swapped, byte| swapped << 8 | x >> (8 * byte) & 255),
        Op::SignExtend => x,
        Op::TrailingZeros => (0..bits).take_while(|bit| ux >> bit & 1 == 0).count() as i128,
        Op::BitLen => (0..bits).take_while(|bit| ux >> bit != 0).count() as i128,
        Op::PopCount => ux.count_ones().into(),
        Op::Compare(Cond::LtU) => (ux < uy).into(),
        Op::Compare(Cond::LeU) => (ux <= uy).into(),
        Op::Compare(cond) => compare(cond, x, y).into(),
        _ => panic!("cannot run {op:?}"),
    };
    exact as u64
}

fn compare<T: PartialOrd>(cond: Cond, x: T, y: T) -> bool {
    match cond {
        Cond::Eq => x == y,
        Cond::Ne => x != y,
        Cond::Lt | Cond::LtU => x < y,
        Cond::Le | Cond::LeU => x <= y,
    }
}

fn compute_float(op: Op, ty: Type, from: Type, x_bits: u64, y_bits: u64) -> u64 {
    let read = |bits: u64| if from == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
    let (x, y) = (read(x_bits), read(y_bits));
    let result = match op {
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Div => x / y,
        Op::FloatToFloat => x,
        Op::Neg => return x_bits ^ 1 << (ty.bits() - 1),
        Op::Compare(cond) => return compare(cond, x, y).into(),
        Op::FloatToInt if x.abs() < 2f64.powi(ty.bits() as i32 - 1) => return x as i64 as u64,
        Op::FloatToInt => return 1 << (ty.bits() - 1),
        _ => panic!("cannot run {op:?}"),
    };
    let result = if result.is_nan() { f64::NAN } else { result };
    if ty == Type::F32 { (result as f32).to_bits().into() } else { result.to_bits() }
}
