//! Runs SSA in a [`World`], which supplies its parameters, its memory and the functions it calls.

use std::ops::ControlFlow::{self, Break, Continue};

use tuco_base::IdVec;
use tuco_ssa::{Block, Bounds, CallTarget, Func, Op, Slot, Type, Value};

use crate::arithmetic::{compute, compute_wide};

pub(crate) trait World {
    fn param(&self, nth: u8) -> u64;

    /// The address of every symbol.
    fn global(&self) -> u64;

    fn slot(&self, slot: Slot) -> u64;

    fn bytes(&mut self, address: u64, size: u64) -> &mut [u8];

    fn call(&mut self, target: CallTarget, args: &[u64]) -> Results;

    /// A write barrier has recorded these pointers. At its end there are none.
    fn record(&mut self, _pointers: Vec<u64>) {}

    fn before_store(&mut self, _address: u64, _bits: u64) {}

    fn load(&mut self, address: u64, size: u64) -> u64 {
        self.bytes(address, size).iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
    }

    fn store(&mut self, address: u64, size: u64, bits: u64) {
        self.before_store(address, bits);
        self.bytes(address, size).copy_from_slice(&bits.to_le_bytes()[..size as usize]);
    }
}

/// Those of a call, or of an operation on double words.
#[derive(Clone, Copy, Default)]
pub(crate) struct Results {
    pub integers: [u64; 2],
    pub float: u64,
}

/// How a run ended.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum End {
    Returned(Vec<u64>),
    Panicked,
    /// With the operands of the check, which its message shows.
    OutOfBounds(Vec<u64>),
}

struct Interpreter<'a, W> {
    func: &'a Func,
    world: &'a mut W,
    values: IdVec<Value, u64>,
    /// Those of the last instruction that has any.
    results: Results,
}

/// `None` if it takes more than `fuel` blocks.
pub(crate) fn run(func: &Func, world: &mut impl World, fuel: usize) -> Option<End> {
    let values = IdVec::filled(func.insts.len(), 0);
    let mut interpreter = Interpreter { func, world, values, results: Results::default() };

    let mut block = Block::ENTRY;
    for _ in 0..fuel {
        match interpreter.block(block) {
            Break(end) => return Some(end),
            Continue(next) => {
                interpreter.cross(block, next);
                block = next;
            }
        }
    }
    None
}

impl<W: World> Interpreter<'_, W> {
    /// The phis of a block take their values all at once.
    fn cross(&mut self, from: Block, to: Block) {
        let phis = self.func.phis(to);
        let index = self.func.pred_index(to, from);
        let incoming: Vec<u64> =
            phis.iter().map(|&phi| self.values[self.func.arg(phi, index)]).collect();
        phis.iter().zip(incoming).for_each(|(&phi, bits)| self.values[phi] = bits);
    }

    fn block(&mut self, block: Block) -> ControlFlow<End, Block> {
        let func = self.func;
        let succs = &func[block].succs;
        for &value in &func[block].insts[func.phis(block).len()..] {
            let inst = &func[value];
            let args: Vec<u64> = func.args(value).iter().map(|&arg| self.values[arg]).collect();
            match inst.op {
                Op::Jump => return Continue(succs[0]),
                Op::Branch(_) => return Continue(succs[1 - args[0] as usize]),
                Op::JumpTable(table) => {
                    return Continue(succs[func.tables[table][args[0] as usize] as usize]);
                }
                Op::Return => return Break(End::Returned(args)),
                Op::NilCheck | Op::Check(_) if args[0] == 0 => return Break(End::Panicked),
                Op::BoundsCheck { kind, .. }
                    if args[0] > args[1] || kind == Bounds::Index && args[0] == args[1] =>
                {
                    return Break(End::OutOfBounds(args));
                }
                op if inst.ty == Type::Void => self.effect(op, &args),
                _ => self.values[value] = inst.ty.unsigned(self.evaluate(value, &args) as i64),
            }
        }
        unreachable!("{block} has no terminator")
    }

    fn effect(&mut self, op: Op, args: &[u64]) {
        match op {
            Op::Store { ty, offset } => {
                self.world.store(args[0].wrapping_add(offset as u64), ty.size().into(), args[1])
            }
            Op::Move(shape) => self.copy(self.func.shapes[shape].size, args[0], Some(args[1])),
            Op::Zero(shape) => self.copy(self.func.shapes[shape].size, args[0], None),
            Op::Barrier { new } => {
                let (new, addresses) = args.split_at(new.into());
                let old = addresses.iter().map(|&address| self.world.load(address, 8));
                let pointers = new.iter().copied().chain(old).collect();
                self.world.record(pointers);
            }
            Op::BarrierEnd => self.world.record(Vec::new()),
            Op::Call(call) => {
                let target = self.func.calls[call].target;
                self.results = self.world.call(target, &args[target.leading_operands()..]);
            }
            Op::MulWide | Op::DivWide | Op::AddCarry | Op::SubBorrow => {
                self.results.integers = compute_wide(op, args)
            }
            _ => {}
        }
    }

    /// Writes zeros if there is no `from`. It goes word by word, so the world sees each pointer.
    fn copy(&mut self, size: u64, to: u64, from: Option<u64>) {
        let parts = (0..size).step_by(8).map(|offset| (offset, (size - offset).min(8)));

        // The two sides may overlap, so everything is read first.
        let read = |(offset, size)| from.map_or(0, |from| self.world.load(from + offset, size));
        let words: Vec<u64> = parts.clone().map(read).collect();

        for ((offset, size), word) in parts.zip(words) {
            self.world.store(to + offset, size, word);
        }
    }

    fn evaluate(&mut self, value: Value, args: &[u64]) -> u64 {
        let func = self.func;
        let ty = func[value].ty;
        match func[value].op {
            Op::Const(bits) => bits as u64,
            Op::Param(nth) => self.world.param(nth),
            Op::SymAddr(_) => self.world.global(),
            Op::SlotAddr(slot) => self.world.slot(slot),
            Op::Result(_) if ty.is_float() => self.results.float,
            Op::Result(nth) => self.results.integers[usize::from(nth)],
            Op::Load { offset } => {
                self.world.load(args[0].wrapping_add(offset as u64), ty.size().into())
            }
            Op::AtomicLoad => self.world.load(args[0], ty.size().into()),
            op if op.is_atomic() => self.atomic(op, func[func.arg(value, 1)].ty, args),
            op => compute(op, ty, func[func.arg(value, 0)].ty, args),
        }
    }

    fn atomic(&mut self, op: Op, ty: Type, args: &[u64]) -> u64 {
        let old = self.world.load(args[0], ty.size().into());
        let new = match op {
            Op::AtomicSwap => args[1],
            Op::AtomicAdd => old.wrapping_add(args[1]),
            Op::AtomicAnd => old & args[1],
            Op::AtomicOr => old | args[1],
            _ if old == args[1] => args[2],
            _ => old,
        };
        self.world.store(args[0], ty.size().into(), new);

        if op == Op::AtomicCompareSwap { (old == args[1]).into() } else { old }
    }
}
