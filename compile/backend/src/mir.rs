//! The machine IR: a machine's instructions on virtual registers, still in SSA form.
//!
//! Blocks are numbered so that each follows its forward predecessors and every loop is a run of
//! blocks. The instructions of all blocks lie in one vector, in that order. An instruction's `args`
//! are what the assembler will see; each takes the registers it needs from the instruction's
//! `operands` in turn, and the operands left over are those that the hardware implies. The flags
//! are not a value: whatever reads them follows what sets them, in one block.

use std::ops::Range;

use bitflags::bitflags;
use smallvec::SmallVec;
use tuco_base::{IdVec, List, ListPool, Pos, define_id};
use tuco_obj::Sym;
use tuco_ssa::{self as ssa, Bounds, CallId, Slot, TableId, Type};

use crate::Machine;
use crate::reg::{Reg, RegSet};

define_id!(pub struct VReg = "r");
define_id!(pub struct Block = "b");
define_id!(pub struct Edge = "edge");
define_id! {
    /// Outer loops have lower ids than the loops inside them.
    pub struct Loop = "loop"
}

/// Instruction `i` reads its operands at point `2i` and writes its results at point `2i + 1`.
pub type Point = u32;

#[inline]
pub fn read_point(inst: usize) -> Point {
    2 * inst as Point
}

#[inline]
pub fn write_point(inst: usize) -> Point {
    2 * inst as Point + 1
}

#[derive(Default)]
pub struct Code<M: Machine> {
    pub blocks: IdVec<Block, BlockData>,
    pub edges: IdVec<Edge, EdgeData>,
    pub loops: IdVec<Loop, LoopData>,
    pub insts: Vec<Inst<M>>,
    pub vregs: IdVec<VReg, VRegData>,
    pub operands: ListPool<Operand>,
    pub args: ListPool<Arg>,
    pub phis: ListPool<Phi>,
    pub phi_args: ListPool<VReg>,
    /// Registers of the machine's classes that this function may not use. Selection sets them.
    pub withheld: RegSet,
}

#[derive(Clone)]
pub struct BlockData {
    pub source: ssa::Block,
    /// In the order of phi operands.
    pub preds: SmallVec<[Block; 4]>,
    pub edges: Range<u32>,
    pub phis: List<Phi>,
    pub insts: Range<u32>,
    pub innermost: Option<Loop>,
    /// How often it is guessed to run in one call of the function.
    pub frequency: f32,
    /// It is reached only by unlikely branches, or ends in a panic.
    pub cold: bool,
}

#[derive(Clone, Copy)]
pub struct EdgeData {
    pub to: Block,
    /// Which operand of the phis of `to` it carries.
    pub pred_index: u32,
    pub frequency: f32,
    pub cold: bool,
}

#[derive(Clone)]
pub struct LoopData {
    /// The header comes first.
    pub blocks: Range<usize>,
    pub parent: Option<Loop>,
    /// How deep the loops inside it nest; 0 if there are none.
    pub height: u32,
}

#[derive(Clone, Copy)]
pub struct Phi {
    pub result: VReg,
    pub args: List<VReg>,
}

#[derive(Clone, Copy)]
pub struct VRegData {
    pub ty: Type,
    /// A constant has no defining instruction and no spill slot: it is made again wherever it is
    /// needed.
    pub constant: Option<Constant>,
    /// The value that it holds, unless the selector made it up.
    pub source: Option<ssa::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    /// Zero-extended from the width of the type.
    Bits(u64),
    Address(Base, i32),
}

#[derive(Clone, Copy)]
pub struct Inst<M: Machine> {
    pub kind: Kind<M>,
    pub props: Props,
    pub args: List<Arg>,
    pub operands: List<Operand>,
    pub pos: Pos,
    /// What it was selected for.
    pub source: Option<ssa::Value>,
}

/// What an instruction does. All but `Own` mean the same on every machine, which expands them once
/// registers are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind<M: Machine> {
    /// An operation that only its machine knows.
    Own(M::Opcode),
    /// No code beyond the copy that a `Modify` argument may need.
    Nop,
    /// Writes the register parameters.
    Entry,
    /// `(to, from, scratch...)`.
    Move(u64),
    /// `(to, scratch...)`.
    Zero(u64),
    SlotInit(Slot),
    SlotReady(Slot),
    /// The shared code writes the instruction that does nothing.
    Mark {
        ends_prologue: bool,
    },
    /// `(pointer...)` and a scratch register: the first `new` are recorded, and what the other
    /// addresses hold.
    Barrier {
        new: u8,
    },
    /// `(to, from?)`.
    BulkBarrier(Sym),
    BarrierEnd,
    /// `(x, y)`.
    Bounds {
        kind: Bounds,
        signed: bool,
    },
    /// Calls a function that never returns if the condition holds.
    Trap(M::Cond, Sym),
    /// `(target)`.
    Call(CallId),

    Jump,
    Branch(M::Cond),
    /// `(index)`.
    JumpTable(TableId),
    Return,
    /// With no symbol, its first operand holds the address.
    TailCall(Option<Sym>),
    Unreachable,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Props: u8 {
        /// It writes memory or may panic, so no nil check moves past it.
        const EFFECT = 1;
        /// Its memory access stands in for a nil check.
        const CHECKS_NIL = 1 << 1;
        /// The flags hold something just before it, so moves put there must leave them alone.
        const FLAGS_LIVE = 1 << 2;
        const KEEPS_FLAGS = 1 << 3;
        /// Its first two operands may change places.
        const COMMUTES = 1 << 4;
        /// It computes an address without touching the memory there.
        const ADDRESS_ONLY = 1 << 5;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    /// The next operand.
    Operand,
    /// The next two: a `Source`, copied if need be to the `Write` that the instruction updates.
    Modify,
    /// A register that is never allocated.
    Reserved(Reg),
    Imm(i64),
    /// The address of a symbol, as an immediate.
    Sym(Sym, i32),
    Mem(Address),
    /// On a stack machine: an operation, by the machine's number for it.
    Apply(u16),
}

/// Takes an operand if its base is `Base::Operand`, and then another if it has a scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub base: Base,
    /// 0 if there is no index.
    pub scale: u8,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Operand,
    G,
    Sym(Sym),
    Slot(Slot),
    /// Where this function passes stack arguments.
    Outgoing,
    /// Where its caller did.
    Incoming,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub vreg: VReg,
    pub role: Role,
    pub fixed: Option<Reg>,
    /// The allocator's choice. `None` stands for the spill slot.
    pub reg: Option<Reg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Read,
    /// Read from a register or, unless the instruction already reads memory, from its spill slot.
    ReadAny,
    /// Read, to be updated into the next operand.
    Source,
    /// Only kept alive.
    Keep,
    /// May share a register with anything that the instruction reads for the last time.
    Write,
    /// Written before the reads are over, so it shares with none of them.
    WriteEarly,
}

impl Role {
    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Role::Write | Role::WriteEarly)
    }
}

impl Arg {
    /// How many operands it takes.
    #[inline]
    pub fn operand_count(self) -> usize {
        match self {
            Arg::Operand => 1,
            Arg::Modify => 2,
            Arg::Mem(address) => {
                usize::from(address.base == Base::Operand) + usize::from(address.scale != 0)
            }
            Arg::Reserved(_) | Arg::Imm(_) | Arg::Sym(..) | Arg::Apply(_) => 0,
        }
    }
}

impl<M: Machine> Kind<M> {
    /// If it may overwrite registers beside its operands, those that it keeps. A barrier has been
    /// told to keep `preserved`.
    #[inline]
    pub fn survivors(self, preserved: RegSet) -> Option<RegSet> {
        match self {
            Kind::Call(_) => Some(RegSet::EMPTY),
            Kind::Barrier { .. } => Some(preserved | M::KEPT_BY_BARRIER),
            Kind::BulkBarrier(_) => Some(preserved),
            _ => None,
        }
    }

    /// Whether no register survives it, and its operands are placed all at once.
    #[inline]
    pub fn passes_arguments(self) -> bool {
        matches!(self, Kind::Call(_) | Kind::Return | Kind::TailCall(_))
    }
}

impl BlockData {
    #[inline]
    pub fn insts(&self) -> Range<usize> {
        self.insts.start as usize..self.insts.end as usize
    }

    #[inline]
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = Edge> + ExactSizeIterator + use<> {
        self.edges.clone().map(|edge| Edge::new(edge as usize))
    }

    /// The edge to its nth successor.
    #[inline]
    pub fn edge(&self, nth: usize) -> Edge {
        Edge::new(self.edges.start as usize + nth)
    }

    /// Its first point, where its phis are written.
    #[inline]
    pub fn start(&self) -> Point {
        2 * self.insts.start
    }

    /// Just past its last point. The operands of its successors' phis are read at that last point.
    #[inline]
    pub fn end(&self) -> Point {
        2 * self.insts.end
    }
}

impl LoopData {
    pub fn header(&self) -> Block {
        Block::new(self.blocks.start)
    }

    pub fn contains(&self, block: Block) -> bool {
        self.blocks.contains(&block.index())
    }
}

impl<M: Machine> Code<M> {
    pub fn clear(&mut self) {
        self.blocks.clear();
        self.edges.clear();
        self.loops.clear();
        self.insts.clear();
        self.vregs.clear();
        self.operands.clear();
        self.args.clear();
        self.phis.clear();
        self.phi_args.clear();
    }

    #[inline]
    pub fn operands_of(&self, inst: usize) -> &[Operand] {
        &self.operands[self.insts[inst].operands]
    }

    #[inline]
    pub fn phis_of(&self, block: Block) -> &[Phi] {
        &self.phis[self.blocks[block].phis]
    }

    pub fn terminator(&self, block: Block) -> Kind<M> {
        self.insts[self.blocks[block].insts().end - 1].kind
    }

    /// Each phi that `edge` leads to, with the value that the edge gives it.
    pub fn phi_moves(&self, edge: Edge) -> impl Iterator<Item = (VReg, VReg)> {
        let EdgeData { to, pred_index, .. } = self.edges[edge];
        self.phis_of(to)
            .iter()
            .map(move |phi| (phi.result, self.phi_args[phi.args][pred_index as usize]))
    }

    #[inline]
    pub fn is_constant(&self, vreg: VReg) -> bool {
        self.vregs[vreg].constant.is_some()
    }

    /// Whether what an instruction writes is a parameter that is in its spill slot, and in no
    /// register.
    #[inline]
    pub fn arrives_at_home(&self, inst: usize, written: &Operand) -> bool {
        M::IS_STACK_MACHINE && inst == 0 && written.fixed != Some(M::CONTEXT)
    }

    /// The loop that `block` is the header of.
    pub fn loop_headed_by(&self, block: Block) -> Option<Loop> {
        self.blocks[block].innermost.filter(|&id| self.loops[id].header() == block)
    }

    pub fn loop_points(&self, id: Loop) -> Range<Point> {
        let blocks = &self.loops[id].blocks;
        self.blocks[Block::new(blocks.start)].start()..self.blocks[Block::new(blocks.end - 1)].end()
    }
}
