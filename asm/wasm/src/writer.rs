//! The vocabulary in which final code is written, by the compiler and for Go's dialect.

use tuco_obj::Sym;
use tuco_platform::frame::{STACK_GUARD_OFFSET, STACK_SMALL};
use tuco_platform::wasm::{self, ValueType};

use crate::Mnemonic::{self, *};
use crate::Operand;

/// The two parameters of a Go function. When it is resumed, the second is the number of a site.
pub const SP: u32 = 0;
pub const RETURN_PC: u32 = 1;

/// Where a call that is made at a site returns to. The pc before it belongs to the site as well.
pub fn site_pc(site: u32) -> i32 {
    2 * site as i32 + 1
}

pub trait Writer {
    fn put(&mut self, op: Mnemonic, operands: &[Operand]);

    fn op(&mut self, op: Mnemonic) {
        self.put(op, &[]);
    }

    fn ops(&mut self, ops: &[Mnemonic]) {
        ops.iter().for_each(|&op| self.op(op));
    }

    fn with(&mut self, op: Mnemonic, immediate: impl Into<i64>) {
        self.put(op, &[Operand::Int(immediate.into())]);
    }

    fn get(&mut self, local: u32) {
        self.with(LocalGet, local);
    }

    fn set(&mut self, local: u32) {
        self.with(LocalSet, local);
    }

    fn call(&mut self, function: Sym) {
        self.put(Call, &[Operand::function(function)]);
    }

    /// Pushes a pc of `function`.
    fn pc(&mut self, function: Sym, offset: i32) {
        self.put(I64Const, &[Operand::address(function, offset)]);
    }

    /// Adds to the `I32` on the stack.
    fn add_constant(&mut self, amount: i32) {
        if amount != 0 {
            self.with(I32Const, amount.unsigned_abs());
            self.op(if amount < 0 { I32Sub } else { I32Add });
        }
    }

    /// Turns the pc on the stack into its function's place in the table.
    fn function_number(&mut self) {
        self.with(I64Const, wasm::PLACE_BITS);
        self.ops(&[I64ShrU, I32WrapI64]);
    }

    fn declare(&mut self, params: &[ValueType], results: &[ValueType]) {
        params.iter().for_each(|&ty| self.put(PARAM, &[Operand::Type(ty)]));
        results.iter().for_each(|&ty| self.put(RESULT, &[Operand::Type(ty)]));
    }

    fn locals(&mut self, ty: ValueType, count: u32) {
        if count > 0 {
            self.put(LOCALS, &[Operand::Type(ty), Operand::Int(count.into())]);
        }
    }

    /// The last of `depths` is the default.
    fn branch_table(&mut self, depths: &[u32]) {
        self.with(BrTable, depths.len() as i64 - 1);
        depths.iter().for_each(|&depth| self.with(Case, depth));
    }

    /// Pushes whether `size` bytes fit below the caller's SP. They never do when that is 0.
    fn has_stack_for(&mut self, size: i32) {
        // A guard that asks for preemption is near 2^32, so a sum needs more bits.
        let is_small = size <= STACK_SMALL;
        self.get(SP);
        if !is_small {
            self.op(I64ExtendI32U);
        }
        self.with(GlobalGet, wasm::G);
        self.op(I32WrapI64);
        if is_small {
            self.with(I32Load, STACK_GUARD_OFFSET);
            self.op(I32GtU);
        } else {
            self.with(I64Load32U, STACK_GUARD_OFFSET);
            self.with(I64Const, size - STACK_SMALL);
            self.ops(&[I64Add, I64GtU]);
        }
    }
}
