//! Copies and clears blocks of memory without a call.
//!
//! Memory that holds pointers is a whole number of words, and is then written in whole aligned
//! words or more, so the collector never sees half a pointer.

use smallvec::SmallVec;
use tuco_asm_amd64::{Mem, Mnemonic as Asm, Operand};
use tuco_backend::Reg;
use tuco_backend::emit::chunks;
use tuco_backend::mir::Constant;
use tuco_ssa::Type;

use super::Emitter;
use super::inst::register;
use crate::Kind;
use crate::reg::Amd64Reg;

/// Up to this size the two sides of a move may overlap.
const MAX_OVERLAPPING: u64 = 64;
const MAX_UNROLLED: u64 = 191;
/// Past this, REP wins back the time that it takes to start.
const MAX_LOOPED: u64 = 2048;
const LOOP_STRIDE: i32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockPlan {
    /// Loads everything, then stores it.
    Buffered,
    Unrolled,
    /// Its addresses must leave the index free.
    Loop,
    Repeat,
}

fn shifted(mem: Mem, by: i32) -> Operand {
    Mem { offset: mem.offset.wrapping_add(by), ..mem }.into()
}

fn store_op(size: u32) -> Asm {
    [Asm::MOVB, Asm::MOVW, Asm::MOVL, Asm::MOVQ, Asm::MOVUPS][size.ilog2() as usize]
}

fn load_op(size: u32) -> Asm {
    [Asm::MOVBLZX, Asm::MOVWLZX, Asm::MOVL, Asm::MOVQ, Asm::MOVUPS][size.ilog2() as usize]
}

impl BlockPlan {
    pub fn for_move(size: u64) -> BlockPlan {
        if size <= MAX_OVERLAPPING { BlockPlan::Buffered } else { Self::for_zero(size) }
    }

    pub fn for_zero(size: u64) -> BlockPlan {
        match size {
            ..=MAX_UNROLLED => BlockPlan::Unrolled,
            _ if size <= MAX_LOOPED => BlockPlan::Loop,
            _ => BlockPlan::Repeat,
        }
    }

    /// The registers that it needs.
    pub fn scratch(self, kind: Kind) -> SmallVec<[(Type, Option<Reg>); 4]> {
        let word = (Type::I64, None);
        let vector = (Type::F64, None);
        let fixed = |regs: [Reg; 3]| regs.iter().map(|&reg| (Type::I64, Some(reg))).collect();
        match (self, kind) {
            (BlockPlan::Buffered, Kind::Move(size)) => {
                chunks(size).map(|(_, size)| if size == 16 { vector } else { word }).collect()
            }
            (BlockPlan::Unrolled, Kind::Move(_)) => [vector][..].into(),
            (BlockPlan::Loop, Kind::Move(_)) => [vector, word][..].into(),
            (BlockPlan::Repeat, Kind::Move(_)) => fixed([Reg::DI, Reg::SI, Reg::CX]),
            (BlockPlan::Buffered | BlockPlan::Unrolled, _) => SmallVec::new(),
            (BlockPlan::Loop, _) => [word][..].into(),
            (BlockPlan::Repeat, _) => fixed([Reg::DI, Reg::AX, Reg::CX]),
        }
    }
}

impl Emitter<'_> {
    pub fn move_block(&mut self, size: u64, to: Mem, from: Mem, scratch: &[Operand]) {
        let vector = |emitter: &mut Self, to, from, offset| {
            emitter.op(Asm::MOVUPS, &[shifted(from, offset), scratch[0]]);
            emitter.op(Asm::MOVUPS, &[scratch[0], shifted(to, offset)]);
        };
        match BlockPlan::for_move(size) {
            BlockPlan::Buffered => {
                for ((offset, size), &held) in chunks(size).zip(scratch) {
                    self.op(load_op(size), &[shifted(from, offset), held]);
                }
                for ((offset, size), &held) in chunks(size).zip(scratch) {
                    self.op(store_op(size), &[held, shifted(to, offset)]);
                }
            }
            BlockPlan::Unrolled => {
                self.unrolled(0, size, |emitter, offset| vector(emitter, to, from, offset))
            }
            BlockPlan::Loop => self.looped(size, scratch[1], |emitter, offset, indexed| {
                vector(emitter, indexed(to), indexed(from), offset)
            }),
            BlockPlan::Repeat => {
                let odd = (size % 8) as i32;
                if odd != 0 {
                    self.op(Asm::MOVQ, &[from.into(), Reg::CX.operand()]);
                    self.op(Asm::MOVQ, &[Reg::CX.operand(), to.into()]);
                }
                self.op(Asm::LEAQ, &[shifted(from, odd), Reg::SI.operand()]);
                self.repeat(Asm::MOVSQ, size, to);
            }
        }
    }

    pub fn zero_block(&mut self, size: u64, to: Mem, scratch: &[Operand]) {
        match BlockPlan::for_zero(size) {
            BlockPlan::Repeat => {
                self.op(Asm::XORL, &[Reg::AX.operand(), Reg::AX.operand()]);
                if !size.is_multiple_of(8) {
                    self.op(Asm::MOVQ, &[Reg::AX.operand(), to.into()]);
                }
                self.repeat(Asm::STOSQ, size, to);
            }
            BlockPlan::Loop => self.zero_with_counter(size, to, scratch[0]),
            _ => self.zero_unrolled(size, to),
        }
    }

    fn zero_unrolled(&mut self, size: u64, to: Mem) {
        for (offset, size) in chunks(size) {
            self.op(
                store_op(size),
                &[if size >= 8 { Reg::ZERO.operand() } else { 0.into() }, shifted(to, offset)],
            );
        }
    }

    pub fn zero_with_counter(&mut self, size: u64, to: Mem, counter: Operand) {
        if size <= MAX_UNROLLED {
            return self.zero_unrolled(size, to);
        }
        self.looped(size, counter, |emitter, offset, indexed| {
            emitter.op(Asm::MOVUPS, &[Reg::ZERO.operand(), shifted(indexed(to), offset)]);
        });
    }

    /// Covers the bytes from `start` up to `size` in sixteens.
    fn unrolled(&mut self, start: i32, size: u64, mut body: impl FnMut(&mut Self, i32)) {
        for offset in (start..size as i32).step_by(16) {
            body(self, offset.min(size as i32 - 16));
        }
    }

    /// `body` handles sixteen bytes at an offset from addresses that it passes through its last
    /// argument.
    fn looped(
        &mut self,
        size: u64,
        counter: Operand,
        mut body: impl FnMut(&mut Self, i32, &dyn Fn(Mem) -> Mem),
    ) {
        let whole = size as i32 / LOOP_STRIDE * LOOP_STRIDE;
        let again = self.out.new_label();
        self.op(Asm::XORL, &[counter, counter]);
        self.out.bind(again);
        for offset in (0..LOOP_STRIDE).step_by(16) {
            body(self, offset, &|mem| Mem { index: register(counter), scale: 1, ..mem });
        }
        self.op(Asm::ADDL, &[LOOP_STRIDE.into(), counter]);
        self.op(Asm::CMPL, &[counter, whole.into()]);
        self.op(Asm::JNE, &[again.into()]);
        self.unrolled(whole, size, |emitter, offset| body(emitter, offset, &|mem| mem));
    }

    /// Handles all but the first `size % 8` bytes.
    fn repeat(&mut self, op: Asm, size: u64, to: Mem) {
        self.op(Asm::LEAQ, &[shifted(to, (size % 8) as i32), Reg::DI.operand()]);
        self.make(Type::I64, Constant::Bits(size / 8), Reg::CX, false);
        self.op(Asm::REP, &[]);
        self.op(op, &[]);
    }
}
