//! Copies and clears blocks of memory without a call.
//!
//! Memory that holds pointers is a whole number of words, and is then written in whole aligned
//! words or more, so the collector never sees half a pointer.

use smallvec::SmallVec;
use tuco_asm_arm64::Mnemonic::*;
use tuco_asm_arm64::{Mem, Operand, Reg, Suffix};
use tuco_backend::emit::chunks;

use super::{Emitter, F31, R16, R17};
use crate::reg::access;

pub const MAX_UNROLLED: u64 = 256;
/// What one turn of a loop covers.
const STRIDE: i32 = 32;
/// A move loads as many chunks as there are of these before it stores any, so the two sides of a
/// small one may overlap.
const VECTORS: [Reg; 4] = [Reg::float(28), Reg::float(29), Reg::float(30), F31];
const ZEROS: Operand = Operand::Pair(Reg::ZR, Reg::ZR);

impl Emitter<'_> {
    pub fn move_block(&mut self, size: u64, to: Mem, from: Mem, counter: Option<&Operand>) {
        if let Some(&counter) = counter {
            return self.move_in_loop(size, to, from, counter);
        }

        let chunks: SmallVec<[_; 17]> = chunks(size).collect();
        for batch in chunks.chunks(VECTORS.len()) {
            for is_load in [true, false] {
                for (nth, &(offset, size)) in batch.iter().enumerate() {
                    // No more than two chunks are smaller than a vector.
                    let is_vector = size == 16;
                    let reg = if is_vector { VECTORS[nth] } else { [R16, R17][nth % 2] }.into();
                    let operands = match is_load {
                        true => [from.plus(offset).into(), reg],
                        false => [reg, to.plus(offset).into()],
                    };
                    self.op(access(is_vector, size), &operands);
                }
            }
        }
    }

    fn move_in_loop(&mut self, size: u64, to: Mem, from: Mem, counter: Operand) {
        let both = Operand::Pair(VECTORS[0], VECTORS[1]);
        self.load_address(to, R16);
        self.load_address(from, R17);
        let last = self.repeat(size, counter, |this| {
            this.moving(FLDPQ, Suffix::After, &[Mem::at(R17, STRIDE).into(), both]);
            this.moving(FSTPQ, Suffix::After, &[both, Mem::at(R16, STRIDE).into()]);
        });

        if let Some(last) = last {
            self.op(FLDPQ, &[Mem::at(R17, last).into(), both]);
            self.op(FSTPQ, &[both, Mem::at(R16, last).into()]);
        }
    }

    pub fn zero_block(&mut self, size: u64, to: Mem) {
        if size <= MAX_UNROLLED {
            for (offset, size) in chunks(size) {
                let (op, zero) =
                    if size == 16 { (STP, ZEROS) } else { (access(false, size), Reg::ZR.into()) };
                self.op(op, &[zero, to.plus(offset).into()]);
            }
            return;
        }

        self.load_address(to, R16);
        let last = self.repeat(size, R17.into(), |this| {
            this.moving(STP, Suffix::After, &[ZEROS, Mem::at(R16, STRIDE).into()]);
            this.op(STP, &[ZEROS, Mem::at(R16, -STRIDE / 2).into()]);
        });
        if let Some(last) = last {
            self.zero_block(STRIDE as u64, Mem::at(R16, last));
        }
    }

    /// Runs `body` for each whole stride in `size`. If bytes are left, gives the offset of one more
    /// stride that ends with them.
    fn repeat(&mut self, size: u64, counter: Operand, body: impl Fn(&mut Self)) -> Option<i32> {
        let again = self.out.new_label();
        self.op(MOVD, &[Operand::Imm((size / STRIDE as u64) as i64), counter]);
        self.out.bind(again);
        body(self);
        self.op(SUB, &[1.into(), counter]);
        self.op(CBNZ, &[counter, again.into()]);

        let left = (size % STRIDE as u64) as i32;
        (left != 0).then_some(left - STRIDE)
    }
}
