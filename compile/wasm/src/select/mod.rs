//! Instruction selection. `tuco_backend::select` walks the function.
//!
//! An instruction of the machine IR is a whole program for the operand stack, in postfix order: an
//! effect or a value, with every computation folded in that has no other use. An immediate comes
//! before the operation that takes it, and the results come last.

mod control;
mod integer;
mod memory;
mod value;
mod wide;

use std::ops::{Deref, DerefMut};

use tuco_asm_wasm::{Mnemonic, SP};
use tuco_backend::Options;
use tuco_backend::mir::{Props, VReg};
use tuco_backend::select::build::*;
use tuco_backend::select::{self as shared, Select};
use tuco_ssa::{Func, Op, Type, Value};

use crate::routines::Routine;
use crate::{Code, Evaluate, Kind, Test, Wasm, types};

#[derive(Default)]
pub struct Scratch {
    pub shared: shared::Scratch,
    program: Vec<Part>,
}

pub fn run(func: &Func, options: &Options, code: &mut Code, scratch: &mut Scratch) {
    let shared = shared::Selector::new(func, options, code, &mut scratch.shared);
    shared::run(&mut Selector { shared, program: &mut scratch.program, depth: 0 });
}

struct Selector<'a> {
    shared: shared::Selector<'a, Wasm>,
    /// That of the instruction being selected.
    program: &'a mut Vec<Part>,
    /// How many folded values enclose the one being pushed.
    depth: u32,
}

impl<'a> Deref for Selector<'a> {
    type Target = shared::Selector<'a, Wasm>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.shared
    }
}

impl DerefMut for Selector<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.shared
    }
}

impl<'a> Select<'a, Wasm> for Selector<'a> {
    fn select(&mut self, value: Value, rest: &[Value]) {
        let (op, args) = (self.func[value].op, self.func.args(value));
        match op {
            Op::Param(_) | Op::Context | Op::Phi | Op::AssumeLength => {}
            Op::Result(_) if self.home_of_result(value).is_none() => {}
            Op::Prefetch { .. } | Op::BarrierEnd | Op::Mark { .. } | Op::SlotReady(_) => {}
            Op::MulWide | Op::AddCarry | Op::SubBorrow => self.wide(value, rest),

            Op::Store { ty, offset } => self.store(ty, args[0], offset, args[1]),
            Op::Move(shape) => self.copy_block(args[0], args[1], self.func.shapes[shape].size),
            Op::Zero(shape) => self.zero_block(args[0], self.func.shapes[shape].size),
            Op::SlotInit(slot) => self.mark(Kind::SlotInit(slot)),
            Op::KeepAlive => self.keep_alive(args[0]),
            _ if op.is_atomic() => self.atomic(value),
            Op::Barrier { new } => self.barrier(args.split_at(new.into())),
            Op::BulkBarrier(shape) => self.bulk_barrier(shape, args),

            Op::NilCheck => self.nil_check(args[0]),
            Op::BoundsCheck { kind, signed } => self.bounds_check(kind, signed, args[0], args[1]),
            Op::Check(panic) => self.test(args[0], Kind::Trap(Test::Clear, panic)),
            Op::Call(call) => self.call(call, args, rest),
            Op::Jump => self.finish_as(Kind::Jump),
            Op::Branch(_) => self.test(args[0], Kind::Branch(Test::Set)),
            Op::JumpTable(table) => {
                self.push_i32(args[0]);
                self.finish_as(Kind::JumpTable(table));
            }
            Op::Unreachable => self.finish_as(Kind::Unreachable),
            Op::Return => self.return_results(args),
            Op::TailCall(_) | Op::IndirectTailCall => self.tail_call(op, args),

            _ => {
                let bits = self.compute(value);
                self.clear_high_bits(self.func[value].ty, bits);
                self.finish_into(value);
            }
        }
    }
}

impl Selector<'_> {
    #[inline]
    fn apply(&mut self, op: Mnemonic) {
        self.program.push(Part::Apply(op as u16));
    }

    fn apply_all(&mut self, ops: &[Mnemonic]) {
        ops.iter().for_each(|&op| self.apply(op));
    }

    fn with(&mut self, op: Mnemonic, immediate: impl Into<i64>) {
        self.with_part(op, Part::Imm(immediate.into()));
    }

    fn with_part(&mut self, op: Mnemonic, immediate: Part) {
        self.program.push(immediate);
        self.apply(op);
    }

    fn number(&mut self, ty: Type, bits: i64) {
        let (op, immediate) = types::constant(ty, bits);
        self.with(op, immediate);
    }

    fn sp(&mut self) {
        self.with(Mnemonic::LocalGet, SP);
    }

    fn read(&mut self, var: impl Into<Var>) {
        self.program.push(read_any(var));
    }

    fn call_routine(&mut self, routine: Routine) {
        self.with_part(Mnemonic::Call, Part::Sym(routine.symbol(self.symbols), 0));
    }

    /// Makes an instruction of the program from `start` on.
    fn finish_from(&mut self, start: usize, kind: Kind) {
        self.shared.push_inst(kind, Props::EFFECT, &self.program[start..]);
        self.program.truncate(start);
    }

    fn finish_as(&mut self, kind: Kind) {
        self.finish_from(0, kind);
    }

    fn finish(&mut self) {
        if !self.program.is_empty() {
            self.finish_as(Kind::Own(Evaluate));
        }
    }

    fn finish_into(&mut self, result: Value) {
        self.program.push(write(result));
        self.finish();
    }

    /// Computes something into a register, before the instruction that is being selected.
    fn temporary(&mut self, ty: Type, compute: impl FnOnce(&mut Self)) -> VReg {
        let (start, result) = (self.program.len(), self.temp(ty));
        compute(self);
        self.program.push(write(result));
        self.finish_from(start, Kind::Own(Evaluate));
        result
    }
}
