//! The table of computations that are available at one point of the dominator walk.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use tuco_ssa::{Block, Dominators, Func, Op, Type, Value};

#[derive(Clone, Copy)]
struct Entry {
    value: Value,
    block: Block,
    scope: u32,
}

/// A computation. Two are the same only in one `scope`, whose meaning is the caller's.
pub(super) struct Key<'a> {
    pub op: Op,
    pub ty: Type,
    pub args: &'a [Value],
    pub scope: u32,
}

/// Where a computation that was not found belongs.
pub(super) struct Vacancy {
    index: usize,
    scope: u32,
}

/// An open-addressed table that needs no removal: the walk never returns to a subtree, so an entry
/// that does not dominate the current block is free, and so is every entry that was added after it.
#[derive(Default)]
pub(super) struct Numbering {
    entries: Vec<Option<Entry>>,
    /// How many more entries may be added. It does not depend on hashes, which vary with thread
    /// timing.
    room: usize,
}

impl Numbering {
    pub fn reset(&mut self, expected: usize) {
        self.entries.clear();
        self.entries.resize((2 * expected + 32).next_power_of_two(), None);
        self.room = self.entries.len() / 4 * 3;
    }

    pub fn find(
        &self,
        func: &Func,
        dom: &Dominators,
        block: Block,
        key: Key,
    ) -> Result<Value, Vacancy> {
        let operands =
            key.args.iter().fold(0u64, |sum, arg| sum.wrapping_add(FxBuildHasher.hash_one(arg)));
        let mut index = FxBuildHasher.hash_one((key.op, key.ty, key.scope, operands)) as usize;
        loop {
            index &= self.entries.len() - 1;
            let Some(entry) = self.entries[index].filter(|entry| dom.dominates(entry.block, block))
            else {
                return Err(Vacancy { index, scope: key.scope });
            };
            if func[entry.value].op == key.op
                && func[entry.value].ty == key.ty
                && entry.scope == key.scope
            {
                let args = func.args(entry.value);
                if args == key.args || key.op.is_commutative() && args == [key.args[1], key.args[0]]
                {
                    return Ok(entry.value);
                }
            }
            index += 1;
        }
    }

    pub fn insert(&mut self, vacancy: Vacancy, value: Value, block: Block) {
        if self.room > 0 {
            self.room -= 1;
            self.entries[vacancy.index] = Some(Entry { value, block, scope: vacancy.scope });
        }
    }
}
