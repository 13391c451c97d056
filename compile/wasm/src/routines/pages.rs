//! Growing the memory. The runtime asks for half a megabyte at a time, and once the memory is
//! large, V8 collects its own heap whenever that grows. So the module grows ahead of the runtime.

use tuco_asm_wasm::Mnemonic::*;
use tuco_asm_wasm::Writer;
use tuco_platform::wasm::SPARE_PAGES;
use tuco_platform::wasm::ValueType::I32;

use super::Builder;

/// The memory grows by its size over this, beyond what is asked for.
const LEAD_DIVISOR: i32 = 8;
/// Below 32 MiB growing is cheap, and a host with many small modules wants none to be larger.
const MIN_PAGES_TO_LEAD: i32 = 512;
/// The result of `GrowMemory` when the host will give no more.
const REFUSED: i32 = -1;

impl Builder<'_> {
    pub(super) fn take_pages(&mut self) {
        let [count, owned] = [0, 1];
        self.declare(&[I32], &[I32]);
        self.locals(I32, 1);
        self.op(CurrentMemory);
        self.with(GlobalGet, SPARE_PAGES);
        self.op(I32Sub);
        self.set(owned);

        self.op(Block);
        self.get(count);
        self.with(GlobalGet, SPARE_PAGES);
        self.op(I32LeU);
        self.with(BrIf, 0);

        // Near the host's limit there may be room only for what is missing.
        for has_lead in [true, false] {
            self.get(count);
            self.with(GlobalGet, SPARE_PAGES);
            self.op(I32Sub);
            if has_lead {
                self.op(CurrentMemory);
                self.with(I32Const, LEAD_DIVISOR);
                self.op(I32DivU);
                self.with(I32Const, 0);
                self.op(CurrentMemory);
                self.with(I32Const, MIN_PAGES_TO_LEAD);
                self.ops(&[I32GeU, Select, I32Add]);
            }
            self.op(GrowMemory);
            self.with(I32Const, REFUSED);
            self.op(I32Ne);
            self.with(BrIf, 0);
        }
        self.with(I32Const, REFUSED);
        self.ops(&[Return, End]);

        self.op(CurrentMemory);
        self.get(owned);
        self.op(I32Sub);
        self.get(count);
        self.op(I32Sub);
        self.with(GlobalSet, SPARE_PAGES);
        self.get(owned);
    }
}
