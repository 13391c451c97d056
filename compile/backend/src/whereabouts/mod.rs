//! Tells debuggers where the last function keeps its variables.
//!
//! In optimized code, SSA says which value a variable has at each moment of the source. `moments`
//! finds the moment of each pc, `sources` what became of each value, and `holdings` where that is.
//! `tracer` joins them. A variable that has a slot is left to `settled`.

mod holdings;
mod moments;
mod settled;
mod sources;
mod tracer;

use std::ops::Range;

use tuco_asm_core::Instruction;
use tuco_debuginfo::{Part, push_location};
use tuco_ssa::{Func, Slot, SlotHome, Type, WatchedPart};

pub(crate) use self::settled::Settled;
pub(crate) use self::tracer::Tracer;
use crate::frame::Position;
use crate::mir::{Block, write_point};
use crate::wrap::Wrapping;
use crate::{Compiled, Machine, Pipeline};

/// A slot is described in at most this many stretches of code.
const MAX_STRETCHES: usize = 128;

/// How to describe a variable.
#[derive(Clone, Copy)]
pub struct Reading {
    /// The code before this is left out.
    pub first_pc: u32,
    pub form: Form,
}

#[derive(Clone, Copy)]
pub enum Form {
    /// The parts make up a variable of this size.
    Whole(u32),
    /// The variable lies at this offset from the one part, a pointer.
    Behind(i32),
}

/// A place for breakpoints on a function, other than the start of its first statement.
#[derive(Clone, Copy)]
pub enum EarlyStop {
    /// The pc of the last instruction that builds the frame.
    InPrologue(u32),
    /// There is no frame, so it takes the body's first instruction, which ends at this pc.
    FirstInstruction(u32),
}

/// Offsets in the frame count from the start of the caller's argument area. The methods that trace
/// a variable of optimized code append to its location list.
pub trait Whereabouts {
    /// Where the stack check is over and the frame is up, if the function's heading asked.
    fn body_pc(&self) -> Option<u32>;

    /// Where the body and its rare paths end.
    fn body_end(&self) -> u32;

    /// Where the function has also set up its variables, if it marks that.
    fn prologue_end(&self) -> Option<u32>;

    /// `None` if the body starts with code of the function's own line anyway.
    fn early_stop(&self) -> Option<EarlyStop>;

    /// The index in the object of an entry of the heading's inline tree, unless it left no code.
    fn inlined_call_index(&self, call: usize) -> Option<u32>;

    /// Where a slot lies, if it has a room. Only a pinned one is there throughout.
    fn slot_offset(&self, slot: Slot) -> Option<i32>;

    /// The rising offsets of the arguments' pointers that nothing reads. They go stale if the stack
    /// moves on entry.
    fn stale_arguments(&self, func: &Func) -> Vec<u32>;

    fn trace_slot(&self, slot: Slot, first_pc: u32, list: &mut Vec<u8>);

    fn trace_parts(&mut self, parts: &[WatchedPart], reading: Reading, list: &mut Vec<u8>);

    /// DWARF's number for the nth register that passes arguments of this type.
    fn argument_register(&self, ty: Type, nth: u8) -> u8;
}

fn frame_offset<M: Machine>(position: Position) -> i32 {
    match position {
        Position::Local(offset) => offset - M::LINKAGE_SIZE,
        Position::Arg(offset) => offset,
    }
}

impl<M: Machine> Whereabouts for Pipeline<M> {
    fn body_pc(&self) -> Option<u32> {
        self.assembler.label_pc(self.body_start?)
    }

    fn body_end(&self) -> u32 {
        self.assembler.body_pc(self.last_function().body.len() as u32)
    }

    fn prologue_end(&self) -> Option<u32> {
        self.emitted.prologue_end.map(|item| self.assembler.body_pc(item))
    }

    fn early_stop(&self) -> Option<EarlyStop> {
        let body_pc = self.body_pc()?;
        let code = || self.assembler.instructions();
        // Those before it at this pc have no bytes.
        let (_, first) = code().take_while(|&(pc, _)| pc <= body_pc).last()?;
        if first.inst.loc() == self.last_function().loc {
            return None;
        }

        let pcs = || code().map(|(pc, _)| pc);
        Some(match pcs().take_while(|&pc| pc < body_pc).last() {
            Some(pc) if first.depth > 0 => EarlyStop::InPrologue(pc),
            _ => EarlyStop::FirstInstruction(
                pcs().find(|&pc| pc > body_pc).unwrap_or(self.body_end()),
            ),
        })
    }

    fn inlined_call_index(&self, call: usize) -> Option<u32> {
        self.assembler.inlined_call_index(call)
    }

    fn slot_offset(&self, slot: Slot) -> Option<i32> {
        self.frame.slot_rooms[slot].map(|room| frame_offset::<M>(self.frame.rooms[room].position))
    }

    fn stale_arguments(&self, func: &Func) -> Vec<u32> {
        let in_registers =
            func.params.iter().filter(|param| param.ty == Type::Ptr).map(|param| param.home);
        let on_stack = func.slots.values().iter().filter_map(|slot| match slot.home {
            SlotHome::Param(offset) => Some(offset + 8 * slot.pointers.iter().next()? as u32),
            _ => None,
        });
        let is_stale =
            |&offset: &u32| self.emitted.may_grow_stack && !self.maps.has_pointer_on_entry(offset);
        let mut offsets: Vec<_> = in_registers.chain(on_stack).filter(is_stale).collect();
        offsets.sort_unstable();
        offsets
    }

    fn trace_slot(&self, slot: Slot, first_pc: u32, list: &mut Vec<u8>) {
        let Some(offset) = self.slot_offset(slot) else { return };
        for pcs in self.stretches(slot).into_iter().filter(|pcs| pcs.end > first_pc) {
            let pcs = pcs.start.max(first_pc)..pcs.end;
            push_location(list, pcs, |expression| expression.value(Part::Address(offset)));
        }
    }

    fn trace_parts(&mut self, parts: &[WatchedPart], reading: Reading, list: &mut Vec<u8>) {
        let mut tracer = self.tracer.take().unwrap_or_default();
        let slots = |slot| Some((self.slot_offset(slot)?, self.stretches(slot)));
        tracer.trace::<M>(&self.frame, &slots, parts, reading, list);
        self.tracer = Some(tracer);
    }

    fn argument_register(&self, ty: Type, nth: u8) -> u8 {
        M::dwarf_number(M::argument(ty, nth))
    }
}

impl<M: Machine> Pipeline<M> {
    /// Prepares to trace the variables of the optimized function that has just been assembled.
    pub(crate) fn follow_variables(&mut self, func: &Func, keeps_dead_pointers: bool) {
        let Self { code, live, allocation, frame, maps, emitted, tracer, assembler, .. } = self;
        if !func.slots.is_empty() {
            self.settled.compute(func, code, live);
        }
        if func.watches.spells.is_empty() {
            return;
        }

        let wrapping = Wrapping::default();
        let compiled = Compiled { func, code, live, allocation, frame, maps, wrapping };
        let pc = |item| assembler.body_pc(item);
        let tracer = tracer.get_or_insert_default();
        let Tracer { sources, moments, holdings, .. } = &mut **tracer;
        holdings.keeps_dead_pointers = keeps_dead_pointers;
        sources.compute(func, code, &self.selector, emitted.may_grow_stack, holdings);
        moments.compute(func, code, emitted, &sources.leads, pc);
        holdings.compute(compiled, emitted, pc);
        tracer.start();
    }

    /// The code in which a slot is settled, up to the first byte of its last use.
    fn stretches(&self, slot: Slot) -> Vec<Range<u32>> {
        let insts = &self.emitted.inst_items;
        let pc = |item| self.assembler.body_pc(item);

        let mut stretches = Vec::<Range<u32>>::new();
        for span in self.settled.spans(slot) {
            let blocks =
                self.live.block_at(span.start).index()..=self.live.block_at(span.end - 1).index();
            for block in blocks.map(Block::new) {
                let data = &self.code.blocks[block];
                let items = &self.emitted.block_items[block];
                if stretches.len() == MAX_STRETCHES {
                    return stretches;
                } else if items.is_empty() {
                    continue;
                }

                let is_live_in = span.start <= data.start();
                let from =
                    pc(if is_live_in { items.start } else { insts[span.start as usize / 2].end });
                let last = span.end.min(data.end()) - 1;
                let last_items = &insts[last as usize / 2];
                let to = match last {
                    _ if last + 1 == data.end() => pc(items.end),
                    _ if last == write_point(last as usize / 2) => pc(last_items.end),
                    _ => pc(items.end).min(pc(last_items.start) + 1),
                };
                match stretches.last_mut() {
                    _ if from >= to => {}
                    Some(last) if last.end == from => last.end = to,
                    _ => stretches.push(from..to),
                }
            }
        }
        stretches
    }
}
