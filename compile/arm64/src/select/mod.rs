//! Instruction selection for arm64. `tuco_backend::select` walks the function.

mod compare;
mod float;
mod integer;
mod memory;
mod vector;

use std::ops::{Deref, DerefMut};

use tuco_asm_arm64::Mnemonic as Asm;
use tuco_backend::Options;
use tuco_backend::mir::Props;
use tuco_backend::select::build::*;
use tuco_backend::select::{self as shared, Scratch, Select};
use tuco_ssa::{CallId, CallTarget, Func, Op, Type, Value};

pub use self::vector::VECTOR_UNIT;
use crate::opcode::Opcode;
use crate::{Arm64, Code, Kind, reg};

/// The operand of `DMB` that orders stores for every processor.
const SHARED_STORES: i64 = 0xe;

pub fn run(func: &Func, options: &Options, code: &mut Code, scratch: &mut Scratch) {
    shared::run(&mut Selector(shared::Selector::new(func, options, code, scratch)));
}

struct Selector<'a>(shared::Selector<'a, Arm64>);

impl<'a> Deref for Selector<'a> {
    type Target = shared::Selector<'a, Arm64>;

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

impl<'a> Select<'a, Arm64> for Selector<'a> {
    fn select(&mut self, value: Value, rest: &[Value]) {
        let (op, ty, args) = (self.func[value].op, self.func[value].ty, self.func.args(value));
        match op {
            Op::Const(_) | Op::SymAddr(_) | Op::SlotAddr(_) | Op::ArgsAddr | Op::CallerSp => {}
            Op::Param(_) | Op::Context | Op::Phi | Op::Result(_) | Op::AssumeLength => {}
            Op::GetG => self.emit(Asm::MOVD, &[Part::Reserved(reg::G), write(value)]),
            Op::CallerPc => self.emit_own(Opcode::CallerPc, &[write(value)]),
            Op::Copy | Op::PtrCast | Op::Truncate => self.copy(value, args[0]),

            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Neg if ty.is_float() => self.float(value),
            Op::Sqrt | Op::Round(_) | Op::Fma => self.float(value),
            Op::IntToFloat | Op::UnsignedToFloat | Op::FloatToInt | Op::FloatToUnsigned => {
                self.convert(value)
            }
            Op::FloatToFloat | Op::Bitcast => self.convert(value),
            Op::Add | Op::AddPtr | Op::Sub => self.add(value),
            Op::Mul => self.multiply(value),
            Op::MulHigh | Op::MulHighU => self.multiply_high(value),
            Op::Div | Op::DivU | Op::Rem | Op::RemU => self.divide(value),
            Op::And | Op::Or | Op::Xor => self.bitwise(value),
            Op::Neg | Op::Complement | Op::ByteSwap => self.unary(value),
            Op::Shl | Op::Shr | Op::ShrU => self.shift(value),
            Op::RotateLeft => self.rotate(value),
            Op::SignExtend | Op::ZeroExtend => self.extend(value),
            Op::TrailingZeros | Op::BitLen | Op::PopCount => self.count_bits(value),
            Op::MulWide | Op::AddCarry | Op::SubBorrow => self.wide(value, rest),
            Op::Compare(_) | Op::Not => self.boolean(value),
            Op::Select => self.choose(value),
            Op::Lanes(op, lane) => self.lanes(value, op, lane),

            Op::Load { offset } => self.load(value, offset),
            Op::Store { ty, offset } => self.store(ty, args[0], offset, args[1]),
            Op::Move(shape) => self.block(Kind::Move(self.func.shapes[shape].size), args),
            Op::Zero(shape) => self.block(Kind::Zero(self.func.shapes[shape].size), args),
            Op::SlotInit(slot) => self.mark(Kind::SlotInit(slot)),
            Op::SlotReady(slot) => self.mark(Kind::SlotReady(slot)),
            Op::Mark { ends_prologue } => self.mark(Kind::Mark { ends_prologue }),
            Op::KeepAlive => self.keep_alive(args[0]),
            Op::Prefetch { temporal } => self.prefetch(args[0], temporal),
            Op::AtomicLoad | Op::AtomicSwap | Op::AtomicCompareSwap => self.atomic(value),
            Op::AtomicAdd | Op::AtomicAnd | Op::AtomicOr => self.atomic(value),
            Op::Barrier { new } => self.barrier(args.split_at(new.into())),
            Op::BulkBarrier(shape) => self.bulk_barrier(shape, args),
            Op::BarrierEnd => self.mark(Kind::BarrierEnd),

            Op::DivWide | Op::EndWideVectors => unreachable!("arm64 lacks {op:?}"),
            Op::RaceCheck { .. } => unreachable!("the optimizer turns it into a call"),
            Op::NilCheck => self.nil_check(args[0]),
            Op::BoundsCheck { kind, signed } => self.bounds_check(kind, signed, args[0], args[1]),
            Op::Check(panic) => self.test(args[0], |holds| Kind::Trap(holds.negated(), panic)),
            Op::Call(call) => self.call(call, args, rest),
            Op::Jump => self.push_inst(Kind::Jump, Props::EFFECT, &[]),
            Op::Branch(_) => self.test(args[0], Kind::Branch),
            Op::JumpTable(table) => {
                self.push_inst(Kind::JumpTable(table), Props::EFFECT, &[read(args[0])])
            }
            Op::Unreachable => self.push_inst(Kind::Unreachable, Props::EFFECT, &[]),
            Op::Return | Op::TailCall(_) | Op::IndirectTailCall => self.leave(op, args),
        }
    }
}

impl Selector<'_> {
    /// Emits an instruction that leaves the flags alone, as most do.
    fn emit(&mut self, op: Asm, parts: &[Part]) {
        self.emit_own(Opcode::Plain(op), parts);
    }

    fn emit_own(&mut self, opcode: Opcode, parts: &[Part]) {
        self.emit_with(opcode, Props::KEEPS_FLAGS, parts);
    }

    fn emit_with(&mut self, opcode: Opcode, props: Props, parts: &[Part]) {
        self.push_inst(Kind::Own(opcode), props, parts);
    }

    /// Emits an instruction whose last operand is a new register, and gives that.
    fn compute(&mut self, op: Asm, ty: Type, inputs: &[Part]) -> Var {
        let result = self.temp(ty);
        let mut parts = smallvec::SmallVec::<[Part; 4]>::from_slice(inputs);
        parts.push(write(result));
        self.emit(op, &parts);
        result.into()
    }

    /// An operand that may be the zero register.
    fn read_or_zero(&self, value: Value) -> Part {
        if self.func.as_const(value) == Some(0) { Part::Reserved(reg::ZERO) } else { read(value) }
    }

    fn call(&mut self, call: CallId, args: &[Value], rest: &[Value]) {
        let target = self.func.calls[call].target;
        if matches!(target, CallTarget::Static(callee)
            if self.symbols.name(callee) == "runtime.publicationBarrier")
        {
            let parts = [Part::Imm(SHARED_STORES)];
            return self.emit_with(Opcode::Plain(Asm::DMB), Props::EFFECT, &parts);
        }

        let code = args[..target.leading_operands()].first().map(|&code| read(code));
        self.call_through(code, call, args, rest);
    }
}
