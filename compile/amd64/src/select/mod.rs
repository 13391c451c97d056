//! Instruction selection for amd64. `tuco_backend::select` walks the function.

mod address;
mod build;
mod compare;
mod control;
mod float;
mod integer;
mod memory;
mod vector;
mod wide;

use std::ops::{Deref, DerefMut};

use tuco_backend::mir::VReg;
use tuco_backend::select::{self as shared, Scratch, Select};
use tuco_backend::{Addressing, Options, Reg, RegSet};
use tuco_ssa::{Func, Op, Value};

pub use self::vector::{AVX2_LEVEL, vector_unit};
use crate::reg::Amd64Reg;
use crate::{Amd64, Code, Kind};

pub fn run(func: &Func, options: &Options, code: &mut Code, scratch: &mut Scratch) {
    let is_indirect = options.addressing == Addressing::Indirect;
    code.withheld = if is_indirect { Reg::SLOT_SCRATCH.into() } else { RegSet::EMPTY };
    shared::run(&mut Selector(shared::Selector::new(func, options, code, scratch)));
}

/// Where code is movable, a symbol is reached only by its distance from the instruction, which takes
/// no index.
struct Selector<'a>(shared::Selector<'a, Amd64>);

impl<'a> Deref for Selector<'a> {
    type Target = shared::Selector<'a, Amd64>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Selector<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<'a> Select<'a, Amd64> for Selector<'a> {
    /// What is derived is an eighth of a product, for an address to scale.
    fn derive(&mut self, value: Value, vreg: VReg) {
        self.multiply_to_eighth(value, vreg);
    }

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
            Op::Mark { ends_prologue } => self.mark(Kind::Mark { ends_prologue }),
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

            Op::UnsignedToFloat | Op::FloatToUnsigned => unreachable!("amd64 lacks {op:?}"),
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
