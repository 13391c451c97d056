//! Instruction selection.
//!
//! Input: SSA, and the ordered blocks of the machine IR. Output: their instructions and phis.
//!
//! The function is walked backwards. An instruction is selected only if it has an effect or
//! something already selected asked for its value, so whatever was folded into all of its users
//! simply never comes up.

mod address;
mod build;
mod compare;
mod control;
mod facts;
mod float;
mod integer;
mod memory;
mod vector;
mod wide;

use tuco_backend::mir::{Block, Phi, VReg};
use tuco_backend::{Addressing, Options, Reg, RegSet};
use tuco_base::{IdVec, Pos};
use tuco_obj::Symbols;
use tuco_ssa::{Func, Op, Value};

use self::facts::Facts;
pub use self::vector::vector_unit;
use self::wide::PendingCarry;
use crate::reg::Amd64Reg;
use crate::{Code, Kind};

#[derive(Default)]
pub struct Scratch {
    facts: IdVec<Value, Facts>,
    carries: Vec<PendingCarry>,
    phis: Vec<Phi>,
    vregs: Vec<VReg>,
}

impl Scratch {
    /// The register that the last function keeps `value` in.
    pub fn vreg_of(&self, value: Value) -> Option<VReg> {
        self.facts[value].vreg
    }
}

pub fn run(func: &Func, options: &Options, code: &mut Code, scratch: &mut Scratch) {
    let is_indirect = options.addressing == Addressing::Indirect;
    code.withheld = if is_indirect { Reg::SLOT_SCRATCH.into() } else { RegSet::EMPTY };

    facts::gather(func, code, &mut scratch.facts);
    let mut selector = Selector {
        func,
        code,
        symbols: options.symbols,
        level: options.cpu_level,
        is_movable: options.addressing.is_movable(),
        facts: &mut scratch.facts,
        carries: &mut scratch.carries,
        here: Facts::default(),
        pos: func.pos,
        previous: None,
        block_end: 0,
        shared: false,
    };
    for block in selector.code.blocks.ids() {
        selector.select_phis(block, &mut scratch.phis, &mut scratch.vregs);
    }
    for block in selector.code.blocks.ids().rev() {
        selector.select_block(block);
    }
    code.insts.reverse();
    let count = code.insts.len() as u32;
    for block in code.blocks.values_mut() {
        block.insts = count - block.insts.end..count - block.insts.start;
    }
}

struct Selector<'a> {
    func: &'a Func,
    /// Its instructions are in reverse order until selection is over.
    code: &'a mut Code,
    symbols: &'a Symbols,
    /// `GOAMD64`.
    level: u8,
    /// If so, a symbol is reached only by its distance from the instruction, which takes no index.
    is_movable: bool,
    facts: &'a mut IdVec<Value, Facts>,
    carries: &'a mut Vec<PendingCarry>,
    /// The facts and position of the instruction being selected.
    here: Facts,
    pos: Pos,
    /// The instruction just before it.
    previous: Option<Value>,
    /// Where in `code.insts` the current block's terminator is.
    block_end: usize,
    /// A pattern has looked through a value with other users, so a load folded into it could run
    /// twice.
    shared: bool,
}

impl Selector<'_> {
    fn select_phis(&mut self, block: Block, phis: &mut Vec<Phi>, args: &mut Vec<VReg>) {
        let func = self.func;
        for &phi in func.phis(self.code.blocks[block].source) {
            if self.facts[phi].uses > 0 {
                args.extend(func.args(phi).iter().map(|&arg| self.vreg(arg)));
                phis.push(Phi {
                    result: self.vreg(phi),
                    args: self.code.phi_args.add(args.drain(..)),
                });
            }
        }
        self.code.blocks[block].phis = self.code.phis.add(phis.drain(..));
    }

    fn select_block(&mut self, block: Block) {
        let insts = &self.func[self.code.blocks[block].source].insts;
        self.block_end = self.code.insts.len();
        for (index, &value) in insts.iter().enumerate().rev() {
            let inst = &self.func[value];
            let facts = self.facts[value];
            let is_selected = facts.needed || inst.op.has_effect() || inst.op.has_results();
            if is_selected || facts.eighth.is_some() {
                (self.here, self.pos, self.shared) = (facts, inst.pos, false);
                self.previous = insts[..index].last().copied();
                let start = self.code.insts.len();
                if let Some(eighth) = facts.eighth {
                    self.multiply_to_eighth(value, eighth);
                }
                if is_selected {
                    self.select(value, &insts[index + 1..]);
                }
                self.code.insts[start..].reverse();
            }
        }
        if block.index() == 0 {
            self.entry(insts);
        }
        self.code.blocks[block].insts = self.block_end as u32..self.code.insts.len() as u32;
    }

    /// `rest` is what follows `value` in its block.
    fn select(&mut self, value: Value, rest: &[Value]) {
        let (op, ty, args) = (self.func[value].op, self.func[value].ty, self.func.args(value));
        match op {
            Op::Const(_) | Op::SymAddr(_) | Op::SlotAddr(_) | Op::ArgsAddr | Op::CallerSp => {}
            Op::Param(_) | Op::Context | Op::Phi | Op::Result(_) | Op::AssumeLength => {}
            Op::GetG => self.get_g(value),
            Op::CallerPc => self.caller_pc(value),
            Op::Copy | Op::PtrCast | Op::Truncate => self.copy(value, args[0]),

            Op::Add | Op::Sub | Op::Mul | Op::Div if ty.is_float() => self.float_binary(value),
            Op::Neg if ty.is_float() => self.float_negate(value),
            Op::Add | Op::AddPtr => self.add(value),
            Op::Sub => self.subtract(value),
            Op::Mul => self.multiply(value),
            Op::Div | Op::DivU | Op::Rem | Op::RemU => self.divide(value),
            Op::And | Op::Or | Op::Xor => self.bitwise(value),
            Op::Neg | Op::Complement | Op::ByteSwap => self.unary(value),
            Op::Shl | Op::Shr | Op::ShrU | Op::RotateLeft => self.shift(value),
            Op::SignExtend | Op::ZeroExtend => self.extend(value),
            Op::TrailingZeros | Op::BitLen | Op::PopCount => self.count_bits(value),
            Op::Compare(_) | Op::Not => self.boolean(value),
            Op::Select => self.choose(value),
            Op::MulHigh | Op::MulHighU => self.multiply_high(value),
            Op::MulWide | Op::DivWide | Op::AddCarry | Op::SubBorrow => self.wide(value, rest),
            Op::IntToFloat | Op::FloatToInt | Op::FloatToFloat | Op::Bitcast => self.convert(value),
            Op::Sqrt | Op::Round(_) | Op::Fma => self.float_intrinsic(value),
            Op::Lanes(op, lane) => self.lanes(value, op, lane),
            Op::EndWideVectors => self.emit_move(tuco_asm_amd64::Mnemonic::VZEROUPPER, &[]),

            Op::Load { offset } => self.load(value, offset),
            Op::AtomicLoad => self.load(value, 0),
            Op::Store { ty, offset } => self.store(ty, args[0], offset, args[1]),
            Op::Move(shape) => self.move_memory(self.func.shapes[shape].size, args[0], args[1]),
            Op::Zero(shape) => self.zero_memory(self.func.shapes[shape].size, args[0]),
            Op::SlotInit(slot) => self.mark(Kind::SlotInit(slot)),
            Op::SlotReady(slot) => self.mark(Kind::SlotReady(slot)),
            Op::KeepAlive => self.keep_alive(args[0]),
            Op::Prefetch { temporal } => self.prefetch(args[0], temporal),
            Op::AtomicSwap
            | Op::AtomicAdd
            | Op::AtomicCompareSwap
            | Op::AtomicAnd
            | Op::AtomicOr => self.atomic(value),
            Op::Barrier { new } => self.barrier(args.split_at(new.into())),
            Op::BulkBarrier(shape) => self.bulk_barrier(shape, args),
            Op::BarrierEnd => self.barrier_end(),

            Op::RaceCheck { .. } => unreachable!("the optimizer turns it into a call"),
            Op::NilCheck => self.nil_check(args[0]),
            Op::BoundsCheck { kind, signed } => self.bounds_check(kind, signed, args[0], args[1]),
            Op::Check(panic) => self.check(args[0], panic),
            Op::Call(call) => self.call(call, args, rest),
            Op::Jump | Op::Branch(_) | Op::JumpTable(_) | Op::Unreachable => self.jump(op, args),
            Op::Return | Op::TailCall(_) | Op::IndirectTailCall => self.leave(op, args),
        }
    }
}
