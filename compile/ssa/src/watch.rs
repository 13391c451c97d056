//! Which value a source variable has at each moment, for debuggers.
//!
//! The code holds no trace of this, so passes need not step round it. A *moment* is the number of an
//! instruction as the builder made it, and stands for the source's state just before that. A pass
//! keeps this true if:
//! - a value that it changes in place keeps its meaning, and one that it replaces becomes a `Copy`;
//! - it moves instructions to another block with [`Func::move_to_end`], and reports values that some
//!   paths now bypass.

use std::ops::Range;

use crate::{Block, Func, Value};

pub type Moment = u32;

#[derive(Clone, Debug, Default)]
pub struct Watches {
    pub spells: Vec<Spell>,
    /// The first instruction that the builder did not make.
    pub end: Moment,
    /// Instructions that have moved, each with the one that it now comes before.
    pub moved: Vec<(Value, Value)>,
    pub bypasses: Vec<Bypass>,
    pub stand_ins: Vec<Spell>,
}

/// Some paths no longer compute `value`, so it is right only where its stand-ins say so.
#[derive(Clone, Debug)]
pub struct Bypass {
    pub value: Value,
    /// Indexes into [`Watches::stand_ins`]: what has the value's meaning at each moment.
    pub stand_ins: Range<usize>,
}

/// A stretch of the source over which a scalar has one value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spell {
    pub moments: Range<Moment>,
    pub held: Held,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    Value(Value),
    Bits(u64),
}

/// A scalar that is a part of a variable.
#[derive(Clone, Debug)]
pub struct WatchedPart {
    pub offset: u32,
    pub size: u32,
    /// Indexes into [`Watches::spells`].
    pub spells: Range<usize>,
}

impl Spell {
    /// It also covers code that belongs to no moment.
    pub const ALWAYS: Range<Moment> = 0..Moment::MAX;
}

impl Func {
    /// Puts instructions that cannot fault, and that no other block lists, before the terminator of
    /// `block`. They take its position and moment, since they now run whether or not the source
    /// reaches their own lines.
    pub fn move_to_end(&mut self, block: Block, values: &[Value]) {
        let terminator = self.terminator(block);
        for &value in values {
            self[value].pos = self[terminator].pos;
            self.watches.moved.push((value, terminator));
        }

        let end = self[block].insts.len() - 1;
        self[block].insts.splice(end..end, values.iter().copied());
    }
}

impl Watches {
    pub fn clear(&mut self) {
        self.spells.clear();
        self.moved.clear();
        self.bypasses.clear();
        self.stand_ins.clear();
        self.end = 0;
    }
}
