//! Writes out the assembler's instructions, now that every value has a register and every slot an
//! address.
//!
//! This walks the pieces and their steps, and writes the labels, positions and tables. The
//! machine's [`Expander`] writes every instruction.

mod describe;
mod output;
pub mod stubs;

use std::ops::Range;

use rustc_hash::FxHashMap;
use tuco_asm_core::{FrameChange, JumpTable, Label};
use tuco_base::{IdVec, Name};
use tuco_obj::{FileId, Sym, Symbols};
use tuco_ssa::{TableId, Type};

pub use self::output::Output;
use crate::alloc::{Location, Step};
use crate::layout::Piece;
use crate::mir::{Block, Kind, Props, VReg};
use crate::{Machine, Reg};

/// A machine's part in writing out one function.
pub trait Expander<'a, M: Machine> {
    fn output(&mut self) -> &mut Output<'a, M>;

    /// Lists the parameters to save around `morestack`.
    fn list_spills(&mut self);

    /// Expands an instruction of the machine IR. Jumps and branches are left to the methods below.
    fn inst(&mut self, index: usize);

    /// `via` is a free register, if there is one, for a move from memory to memory.
    fn move_value(
        &mut self,
        vreg: VReg,
        from: Location,
        to: Location,
        via: Option<Reg>,
        keep_flags: bool,
    );

    /// Exchanges two of [`Machine::SWAPPABLE`].
    fn swap(&mut self, a: Reg, b: Reg);

    fn jump(&mut self, label: Label);

    fn jump_if(&mut self, cond: M::Cond, label: Label);

    /// `scratch` is the register that the selector asked for after the index, if any.
    fn jump_through(&mut self, table: Sym, index: Reg, scratch: Option<Reg>);

    /// Writes the rare paths that were put off until after the body.
    fn stubs(&mut self);
}

/// Buffers, and for debuggers, what became of the last function's machine IR.
#[derive(Default)]
pub(crate) struct Emitted {
    files: Vec<(Name, FileId)>,
    tables: FxHashMap<Block, Sym>,
    /// How many ways lead into each piece.
    ways_in: Vec<u32>,
    /// Which items of the output each instruction became.
    pub inst_items: Vec<Range<u32>>,
    pub block_items: IdVec<Block, Range<u32>>,
    /// These two are in the order of the output.
    pub pieces: Vec<EmittedPiece>,
    pub steps: Vec<EmittedStep>,
    /// The item of the mark that ends the prologue, if there is one.
    pub prologue_end: Option<u32>,
    pub may_grow_stack: bool,
}

pub(crate) struct EmittedPiece {
    pub piece: Piece,
    /// Several ways lead into it.
    pub is_shared: bool,
    pub items: Range<u32>,
    /// Indexes into [`Emitted::steps`].
    pub steps: Range<usize>,
}

pub(crate) struct EmittedStep {
    /// An index into the allocation's steps.
    pub step: u32,
    /// The instruction whose position it has.
    pub inst: u32,
    pub items: Range<u32>,
}

pub fn run<'a, M: Machine>(expander: &mut impl Expander<'a, M>) {
    expander.list_spills();
    expander.output().describe_function();

    let pieces = &expander.output().layout.pieces;
    let mut falls_in = true;
    for (index, &this) in pieces.iter().enumerate() {
        let output = expander.output();
        output.start_piece(this, falls_in);
        let start = output.item_count();
        let first_step = output.emitted.steps.len();

        // Running on into a copy of a block is as good as jumping to the block.
        let next = pieces.get(index + 1).map(|&next| match next {
            Piece::Copy(block) => Piece::Block(block),
            other => other,
        });
        falls_in = piece(expander, this, next);

        let output = expander.output();
        let items = start..output.item_count();
        // Of a block's copies, the last one is described.
        if let Piece::Block(block) | Piece::Copy(block) = this {
            output.emitted.block_items[block] = items.clone();
        }
        let steps = first_step..output.emitted.steps.len();
        let is_shared = output.emitted.ways_in[this.number(output.compiled.code)] > 1;
        output.emitted.pieces.push(EmittedPiece { piece: this, is_shared, items, steps });
    }

    expander.stubs();
}

/// Says whether it runs on into `next`, and by no jump.
fn piece<'a, M: Machine>(
    expander: &mut impl Expander<'a, M>,
    piece: Piece,
    next: Option<Piece>,
) -> bool {
    let Output { compiled, layout, .. } = *expander.output();
    let code = compiled.code;
    let allocation = compiled.allocation;

    let (Piece::Block(block) | Piece::Edge(block, _) | Piece::Copy(block)) = piece;
    let data = &code.blocks[block];
    let last = data.insts.end - 1;
    let terminator = &code.insts[last as usize];

    if let Piece::Edge(_, edge) = piece {
        expander.output().locate_at(last);
        steps(expander, allocation.edges[edge].clone());
        return jump(expander, Piece::Block(layout.skipped_to[code.edges[edge].to]), next);
    }

    steps(expander, allocation.blocks[block].clone());
    match terminator.kind {
        Kind::Jump => {
            steps(expander, allocation.edges[data.edge(0)].clone());
            jump(expander, layout.targets[data.edge(0)], next)
        }
        Kind::Branch(cond) => {
            let [yes, no] = [0, 1].map(|nth| data.edge(nth));

            // If neither way comes next, the likelier one gets the single jump.
            let inverts = match [yes, no].map(|edge| Some(layout.targets[edge]) == next) {
                [false, false] => code.edges[no].frequency > code.edges[yes].frequency,
                [yes_is_next, _] => yes_is_next,
            };
            let (cond, taken, other) =
                if inverts { (M::negated(cond), no, yes) } else { (cond, yes, no) };

            let label = expander.output().label(layout.targets[taken]);
            expander.jump_if(cond, label);
            jump(expander, layout.targets[other], next)
        }
        Kind::JumpTable(table) => {
            jump_table(expander, block, table);
            false
        }
        _ => false,
    }
}

fn steps<'a, M: Machine>(expander: &mut impl Expander<'a, M>, range: Range<usize>) {
    let Output { compiled, options, .. } = *expander.output();
    let insts = &compiled.code.insts;
    let steps = &compiled.allocation.steps[range.clone()];

    // The instruction after a run of moves, once it has been looked for.
    let mut upcoming = None;

    for (nth, &step) in steps.iter().enumerate() {
        let next = *upcoming.get_or_insert_with(|| {
            steps[nth..].iter().find_map(|step| match *step {
                Step::Inst(index) => Some(index),
                _ => None,
            })
        });

        // A store, or the first move after a call, finishes the line that made the value. Any other
        // move starts the line that needs it. Without optimization, so does a load after a call.
        let output = expander.output();
        let finishes = match step {
            Step::Move { to: Location::Stack(_), .. } => true,
            Step::Move { from, .. } => {
                output.just_called.is_some()
                    && (options.optimize || matches!(from, Location::Reg(_)))
            }
            _ => false,
        };
        if let Some(next) = next.filter(|_| nth == 0 || !finishes) {
            output.locate_at(next);
        }

        let start = output.item_count();
        match step {
            Step::Inst(index) => {
                inst(expander, index as usize);
                upcoming = None;
            }
            Step::Move { vreg, from, to, via } => {
                let keep_flags =
                    next.is_some_and(|next| insts[next as usize].props.contains(Props::FLAGS_LIVE));
                expander.move_value(vreg, from, to, via, keep_flags);
            }
            Step::Swap(a, b) => expander.swap(a, b),
            Step::Preserve(regs) => output.preserved = regs,
            Step::EnterFrame => output.change_frame(FrameChange::Enter),
            Step::LeaveFrame => output.change_frame(FrameChange::Leave),
            Step::Spill(..) => unreachable!("stores have been placed"),
        }

        let output = expander.output();
        let step = (range.start + nth) as u32;
        let items = start..output.item_count();
        output.emitted.steps.push(EmittedStep { step, inst: output.located_at, items });
    }
}

fn inst<'a, M: Machine>(expander: &mut impl Expander<'a, M>, index: usize) {
    let output = expander.output();
    let start = output.item_count();

    match output.compiled.code.insts[index].kind {
        Kind::Mark { ends_prologue } => output.mark(ends_prologue),
        _ => expander.inst(index),
    }

    let output = expander.output();
    output.emitted.inst_items[index] = start..output.item_count();
}

/// Says whether `to` comes next, and so needs no jump.
fn jump<'a, M: Machine>(
    expander: &mut impl Expander<'a, M>,
    to: Piece,
    next: Option<Piece>,
) -> bool {
    let falls_through = Some(to) == next;
    if !falls_through {
        let label = expander.output().label(to);
        expander.jump(label);
    }
    falls_through
}

fn jump_table<'a, M: Machine>(expander: &mut impl Expander<'a, M>, block: Block, table: TableId) {
    let output = expander.output();
    let Output { compiled, layout, options, .. } = *output;
    let data = &compiled.code.blocks[block];

    // The copies of a block share its table.
    let sym = output.emitted.tables.get(&block).copied().unwrap_or_else(|| {
        let entries = compiled.func.tables[table].iter();
        let targets =
            entries.map(|&nth| output.label(layout.targets[data.edge(nth as usize)])).collect();
        let suffix = format!(".jump{}", output.function.jump_tables.len());
        let sym = options.symbols.part_of(output.function.sym, &suffix);
        output.function.jump_tables.push(JumpTable { sym, targets });
        output.emitted.tables.insert(block, sym);
        sym
    });

    let operands = compiled.code.operands_of(data.insts().end - 1);
    let index = operands[0].reg.expect("an index has a register");
    expander.jump_through(sym, index, operands.get(1).and_then(|scratch| scratch.reg));
}

/// The offsets and sizes of the accesses that cover `size` bytes. The last may overlap the one
/// before.
pub fn chunks(size: u64) -> impl Iterator<Item = (i32, u32)> {
    let size = size as u32;
    let step = if size == 0 { 1 } else { (1 << size.ilog2()).min(16) };
    let tail = (!size.is_multiple_of(step)).then(|| (size % step).next_power_of_two());
    (0..size / step)
        .map(move |nth| ((nth * step) as i32, step))
        .chain(tail.map(|tail| ((size - tail) as i32, tail)))
}

/// The constant in memory that has these bits.
pub fn float_symbol(symbols: &Symbols, ty: Type, bits: u64) -> Sym {
    if ty == Type::F32 {
        symbols.float32(f32::from_bits(bits as u32))
    } else {
        symbols.float64(f64::from_bits(bits))
    }
}
