//! Finds the private slots in which no byte is read by two instructions. Only such a slot may be
//! bypassed when it is a copy of memory that other goroutines can change.

use tuco_base::BitSet;
use tuco_obj::Symbols;
use tuco_ssa::{Func, Op, Slot, SlotHome};

use crate::address::{Leaks, Object, Region};

#[derive(Default)]
pub(super) struct SingleReads {
    /// The slots that a `Move` fills, and that qualify.
    single: BitSet,
    /// Those that would, but for their overlapping reads.
    repeated: BitSet,
    /// Whether one of those has lost a read, so that another walk may find more.
    pub may_improve: bool,
    reads: Vec<(Slot, i64, i64)>,
}

impl SingleReads {
    pub fn compute(&mut self, func: &Func, symbols: &Symbols, leaks: &Leaks) {
        self.single.clear();
        self.repeated.clear();
        self.may_improve = false;
        if func.slots.is_empty() || func.shapes.is_empty() {
            return;
        }

        // A result is read by `Return`, which names no region.
        let values = || func.blocks.values().iter().flat_map(|block| &block.insts).copied();
        for copy in values().filter(|&value| matches!(func[value].op, Op::Move(_))) {
            if let object @ Object::Slot(slot) = Object::of(func, symbols, func.arg(copy, 0))
                && leaks.is_private(object)
                && !matches!(func.slots[slot].home, SlotHome::Result(_))
            {
                self.single.insert(slot.index());
            }
        }
        if self.single.is_empty() {
            return;
        }

        self.reads.clear();
        for read in values().filter_map(|value| Region::read_by(func, symbols, value)) {
            if let Object::Slot(slot) = read.object
                && self.single.contains(slot.index())
            {
                let is_fixed = func[read.base].op == Op::SlotAddr(slot);
                self.reads.push(if is_fixed {
                    (slot, read.start, read.end)
                } else {
                    (slot, i64::MIN, i64::MAX)
                });
            }
        }

        // If any two reads of a slot overlap, then so do two neighbours in this order.
        self.reads.sort_unstable();
        for [(slot, _, end), (next_slot, next_start, _)] in self.reads.array_windows() {
            if slot == next_slot && next_start < end {
                self.single.remove(slot.index());
                self.repeated.insert(slot.index());
            }
        }
    }

    pub fn holds_for(&self, object: Object) -> bool {
        matches!(object, Object::Slot(slot) if self.single.contains(slot.index()))
    }

    pub fn note_removed_read(&mut self, object: Object) {
        self.may_improve |=
            matches!(object, Object::Slot(slot) if self.repeated.contains(slot.index()));
    }
}
