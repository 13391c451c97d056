//! A function in SSA form: its blocks, values and frame.

use std::ops::{Index, IndexMut};

use bitflags::bitflags;
use smallvec::SmallVec;
use tuco_base::{BitSet, IdVec, List, ListPool, Pos, define_id};
use tuco_obj::{Abi, Sym};

use crate::{Op, Type, Watches};

define_id! {
    /// An instruction, and the value that it gives.
    pub struct Value = "v"
}
define_id!(pub struct Block = "b");
define_id!(pub struct Slot = "slot");
define_id!(pub struct CallId = "call");
define_id!(pub struct ShapeId = "shape");
define_id!(pub struct TableId = "table");

impl Block {
    pub const ENTRY: Block = Block::new(0);
}

/// One is reused for function after function on a thread; `clear` keeps its allocations.
#[derive(Clone, Debug, Default)]
pub struct Func {
    /// Holds removed instructions too: only those that a block lists count.
    pub insts: IdVec<Value, Inst>,
    /// A removed block has no instructions.
    pub blocks: IdVec<Block, BlockData>,
    pub operands: ListPool<Value>,
    pub slots: IdVec<Slot, SlotData>,
    pub calls: IdVec<CallId, CallData>,
    pub shapes: IdVec<ShapeId, Shape>,
    /// For each index of a jump table, the number of a successor. A block appears once among the
    /// successors.
    pub tables: IdVec<TableId, Vec<u32>>,
    /// The register parameters, in order, whether used or not.
    pub params: Vec<RegisterParam>,
    /// The size of the caller's area for stack arguments, stack results and the homes of register
    /// parameters.
    pub args_size: u32,
    pub homes: Homes,
    pub flags: FuncFlags,
    /// In a function that defers: a second entry, without predecessors, which calls
    /// `runtime.deferreturn` and returns the results from pinned slots. The runtime resumes at that
    /// call after a recovery, so the block is always kept, uses no value of another block, and
    /// holds the only such call.
    pub deferred_exit: Option<Block>,
    pub open_defers: Option<OpenDefers>,
    pub watches: Watches,
    pub pos: Pos,
    /// The emptied instruction lists of earlier functions, for `add_block`.
    pub(crate) spare_lists: Vec<Vec<Value>>,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FuncFlags: u16 {
        const NOSPLIT = 1;
        /// Checks the stack against `g.stackguard1`.
        const SYSTEMSTACK = 1 << 1;
        /// It is a closure, so the context register survives `morestack`.
        const NEEDS_CONTEXT = 1 << 2;
        /// No instruction may be preempted: in runtime packages, and with `NOSPLIT`.
        const NO_PREEMPT = 1 << 3;
        /// Assembly calls it, with arguments on the stack and the g and zero registers not yet set.
        const ABI0 = 1 << 4;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: List<Value>,
    pub pos: Pos,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Phis first, the terminator last.
    pub insts: Vec<Value>,
    /// In the order of phi operands. Two edges never join the same two blocks.
    pub preds: SmallVec<[Block; 4]>,
    pub succs: SmallVec<[Block; 4]>,
}

impl BlockData {
    #[inline]
    pub fn is_removed(&self) -> bool {
        self.insts.is_empty() && self.succs.is_empty() && self.preds.is_empty()
    }
}

/// A piece of the frame.
#[derive(Clone, Debug)]
pub struct SlotData {
    pub size: u32,
    pub align: u32,
    /// The words that hold pointers.
    pub pointers: BitSet,
    pub home: SlotHome,
    /// Live at every call, and read or written behind the compiler's back by the runtime or a
    /// deferred call. Code at the top of the function initializes it. It shares its room with no
    /// other slot.
    pub pinned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotHome {
    Frame,
    /// At this offset in the caller's argument area; initialized on entry.
    Param(u32),
    /// At this offset in the caller's argument area; needs a `SlotInit`, and is read by `Return`.
    Result(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct RegisterParam {
    pub ty: Type,
    /// Where in the caller's argument area it is saved around `morestack`. The function may use
    /// that room freely.
    pub home: u32,
}

/// Where in an argument area the "register" arguments and results lie, on a machine that passes
/// them all on the stack. On others it is empty.
#[derive(Clone, Debug, Default)]
pub struct Homes {
    pub scalars: ListPool<RegisterParam>,
    /// Each call's arguments, and its results.
    pub calls: IdVec<CallId, [List<RegisterParam>; 2]>,
    /// The function's own results.
    pub results: Vec<RegisterParam>,
}

impl Homes {
    pub fn of_call(&self, call: CallId) -> [&[RegisterParam]; 2] {
        self.calls[call].map(|list| &self.scalars[list])
    }

    pub fn of_results(&self) -> &[RegisterParam] {
        &self.results
    }

    pub fn clear(&mut self) {
        self.scalars.clear();
        self.calls.clear();
        self.results.clear();
    }
}

#[derive(Clone, Copy, Debug)]
pub struct CallData {
    pub target: CallTarget,
    pub abi: Abi,
    /// The size of the callee's argument area.
    pub args_size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallTarget {
    Static(Sym),
    /// Leading operand: the code address.
    Indirect,
    /// Leading operands: the code address and the closure.
    Closure,
}

/// The layout of memory that is moved or zeroed as a whole.
#[derive(Clone, Debug)]
pub struct Shape {
    pub size: u64,
    /// The type descriptor, if it holds pointers and so may need a write barrier.
    pub descriptor: Option<Sym>,
    /// The words that hold pointers. Filled in only up to `Shape::MAX_MASKED_SIZE`.
    pub pointers: u64,
}

impl Shape {
    pub const MAX_MASKED_SIZE: u64 = 64 * 8;

    /// Whether the operands of a `Move` may overlap in part. A small one reads all before it
    /// writes, but into vector registers, where the collector would miss the last copy of a
    /// pointer.
    pub fn may_overlap(size: u64, has_pointers: bool) -> bool {
        size <= if has_pointers { 16 } else { 64 }
    }
}

/// The pinned slots that `FUNCDATA_OpenCodedDeferInfo` tells the runtime about.
#[derive(Clone, Copy, Debug)]
pub struct OpenDefers {
    /// One byte, with a bit for each defer statement that has run.
    pub bits: Slot,
    /// An array of their closures.
    pub closures: Slot,
}

impl Func {
    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        &self.operands[self.insts[value].args]
    }

    /// Makes an instruction that no block lists yet.
    #[inline]
    pub fn add_inst(&mut self, op: Op, ty: Type, args: &[Value], pos: Pos) -> Value {
        let args = self.operands.add(args.iter().copied());
        self.insts.push(Inst { op, ty, args, pos })
    }

    pub fn as_const(&self, value: Value) -> Option<i64> {
        match self.insts[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }
}

impl Index<Value> for Func {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl IndexMut<Value> for Func {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value]
    }
}

impl Index<Block> for Func {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Func {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
