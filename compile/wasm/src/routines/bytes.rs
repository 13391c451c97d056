//! Copying, clearing and comparing memory. The runtime's own versions go byte by byte, or leave the
//! module for the engine's library however few the bytes are.

use tuco_asm_wasm::Mnemonic::*;
use tuco_asm_wasm::Writer;
use tuco_platform::wasm::ValueType::{I32, I64};
use tuco_ssa::Type;

use super::Builder;
use crate::types;

/// Up to this size, a few accesses from each end cover a block.
const MAX_BY_ENDS: i32 = 128;

impl Builder<'_> {
    fn when_below(&mut self, size: u32, limit: i32, then: impl FnOnce(&mut Self)) {
        self.get(size);
        self.with(I32Const, limit);
        self.ops(&[I32LtU, If]);
        then(self);
        self.ops(&[Return, End]);
    }

    /// Pushes the address that lies `back` bytes before the end of a block.
    fn near_end(&mut self, start: u32, size: u32, back: i32) {
        self.get(start);
        self.get(size);
        self.op(I32Add);
        self.add_constant(-back);
    }

    /// Fills a block from another, or with zeros.
    pub(super) fn fill(&mut self, copies: bool) {
        let (to, from, size) = if copies { (0, Some(1), 2) } else { (0, None, 1) };
        self.declare(&[I32; 3][..=size as usize], &[]);

        self.when_below(size, 8, |this| {
            this.when_below(size, 1, |_| {});
            this.when_below(size, 2, |this| this.fill_ends(to, from, size, 1));
            this.when_below(size, 4, |this| this.fill_ends(to, from, size, 2));
            this.fill_ends(to, from, size, 4);
        });
        let mut reach = 8;
        while 2 * reach <= MAX_BY_ENDS {
            self.when_below(size, 2 * reach + 1, |this| this.fill_ends(to, from, size, reach));
            reach *= 2;
        }

        self.get(to);
        match from {
            Some(from) => self.get(from),
            None => self.with(I32Const, 0),
        }
        self.get(size);
        self.op(if copies { MemoryCopy } else { MemoryFill });
    }

    /// Fills `reach` bytes at each end. All loads come before the stores.
    fn fill_ends(&mut self, to: u32, from: Option<u32>, size: u32, reach: i32) {
        let ty = Type::int(reach as u64);
        let offsets = || (0..reach).step_by(8);
        for (at_end, offset) in
            [false, true].into_iter().flat_map(|end| offsets().map(move |at| (end, at)))
        {
            let address = |this: &mut Self, start| match at_end {
                true => this.near_end(start, size, reach),
                false => this.get(start),
            };
            address(self, to);
            match from {
                Some(from) => {
                    address(self, from);
                    self.with(types::load(ty), offset);
                }
                None => self.with(types::constant(ty, 0).0, 0),
            }
        }

        let stores: Vec<_> = offsets().chain(offsets()).collect();
        stores.into_iter().rev().for_each(|offset| self.with(types::store(ty), offset));
    }

    /// Advances `a` and `b`, and shortens `size`, while they start with equal values of a type.
    fn skip_equal(&mut self, [a, b, size]: [u32; 3], ty: Type) {
        let step = ty.size() as i32;
        self.ops(&[Block, Loop]);
        self.get(size);
        self.with(I32Const, step);
        self.op(I32LtU);
        self.with(BrIf, 1);
        for start in [a, b] {
            self.get(start);
            self.with(types::load(ty), 0);
        }
        self.op(types::typed(ty, [I32Ne, I64Ne]));
        self.with(BrIf, 1);

        for (local, change) in [(a, step), (b, step), (size, -step)] {
            self.get(local);
            self.add_constant(change);
            self.set(local);
        }
        self.with(Br, 0);
        self.ops(&[End, End]);
    }

    pub(super) fn equal(&mut self) {
        let [a, b, size] = [0, 1, 2];
        self.declare(&[I32; 3], &[I32]);
        self.get(a);
        self.get(b);
        self.ops(&[I32Eq, If]);
        self.with(I32Const, 1);
        self.ops(&[Return, End]);

        // Whether the last value is equal. It may overlap those that were.
        let ends_alike = |this: &mut Self, ty: Type| {
            for start in [a, b] {
                this.near_end(start, size, ty.size() as i32);
                this.with(types::load(ty), 0);
            }
            this.op(types::typed(ty, [I32Eq, I64Eq]));
        };
        self.when_below(size, 1, |this| this.with(I32Const, 1));
        for ty in [Type::I8, Type::I16, Type::I32] {
            self.when_below(size, 2 * ty.size() as i32, |this| {
                for start in [a, b] {
                    this.get(start);
                    this.with(types::load(ty), 0);
                }
                this.op(I32Eq);
                ends_alike(this, ty);
                this.op(I32And);
            });
        }

        self.skip_equal([a, b, size], Type::I64);
        self.when_below(size, 8, |this| ends_alike(this, Type::I64));
        self.with(I32Const, 0);
    }

    pub(super) fn compare(&mut self) {
        let [a, a_size, b, b_size, common] = [0, 1, 2, 3, 4];
        self.declare(&[I32; 4], &[I64]);
        self.locals(I32, 1);
        [a_size, b_size, a_size, b_size].into_iter().for_each(|local| self.get(local));
        self.ops(&[I32LtU, Select]);
        self.set(common);
        self.skip_equal([a, b, common], Type::I64);
        self.skip_equal([a, b, common], Type::I8);

        // Bytes that differ decide, and otherwise the sizes do.
        self.get(common);
        self.op(If);
        for (start, decisive) in [(a, a_size), (b, b_size)] {
            self.get(start);
            self.with(I32Load8U, 0);
            self.set(decisive);
        }
        self.op(End);
        for order in [I32GtU, I32LtU] {
            self.get(a_size);
            self.get(b_size);
            self.op(order);
        }
        self.ops(&[I32Sub, I64ExtendI32S]);
    }
}
