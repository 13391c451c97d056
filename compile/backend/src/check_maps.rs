//! Checks the finished stack maps and stack object records against the masks of the slots, which
//! lowering has compared with their types. It demands that:
//! - a map has exactly the pointer words of the slots that are live, and otherwise only spill
//!   slots, which `check.rs` answers for;
//! - the entry's map has the pointer parameters that the function reads, and no number;
//! - no slot is used after a map has left it out, until it begins a new life. This part does not
//!   trust the live ranges;
//! - each slot whose address is in a register has a record, with its place, size and mask.

use std::collections::BTreeSet;

use tuco_base::{BitSet, IdVec};
use tuco_obj::Symbols;
use tuco_ssa::{Slot, SlotHome, Type};

use crate::frame::Position;
use crate::live::covers;
use crate::maps::{self, OBJECT_RECORD_SIZE};
use crate::mir::{Arg, Base, Block, Constant, Kind, read_point, write_point};
use crate::{Compiled, Machine};

type Words = BTreeSet<Position>;

pub(crate) fn run<M: Machine>(compiled: Compiled<M>, symbols: &Symbols) -> Result<(), String> {
    let Compiled { func, frame, live, maps, .. } = compiled;
    let slots: Vec<Slot> =
        func.slots.ids().filter(|&slot| frame.slot_rooms[slot].is_some()).collect();
    let checker = Checker { compiled, slots };

    checker.entry_map()?;
    for (nth, &call) in live.calls.iter().enumerate() {
        checker.call_map(call as usize, maps.pointers(maps.at_call(nth)).collect())?;
    }
    checker.uses_after_omission()?;
    checker.stack_objects(symbols)
}

struct Checker<'a, M: Machine> {
    compiled: Compiled<'a, M>,
    /// Those that have room in the frame.
    slots: Vec<Slot>,
}

impl<M: Machine> Checker<'_, M> {
    fn words_of(&self, slot: Slot) -> impl Iterator<Item = Position> {
        let start = self.compiled.frame.slot(slot);
        self.compiled.func.slots[slot].pointers.iter().map(move |word| match start {
            Position::Local(offset) => Position::Local(offset + word as i32 * 8),
            Position::Arg(offset) => Position::Arg(offset + word as i32 * 8),
        })
    }

    fn entry_map(&self) -> Result<(), String> {
        let Compiled { func, frame, maps, .. } = self.compiled;
        let mut listed: Words = maps.pointers(maps.at_entry()).collect();
        for param in frame.params.iter().filter(|param| param.ty == Type::Ptr) {
            if !listed.remove(&Position::Arg(param.home as i32)) {
                return Err(format!("the entry's map lacks the parameter at {}", param.home));
            }
        }

        let stack_params =
            self.slots.iter().filter(|&&slot| matches!(func.slots[slot].home, SlotHome::Param(_)));
        stack_params
            .flat_map(|&slot| self.words_of(slot))
            .for_each(|word| _ = listed.remove(&word));
        listed.first().map_or(Ok(()), |word| {
            Err(format!("the entry's map lists {word:?}, which is no pointer"))
        })
    }

    fn call_map(&self, call: usize, mut listed: Words) -> Result<(), String> {
        let Compiled { func, frame, live, .. } = self.compiled;
        let is_live = |&&slot: &&Slot| {
            let spans = live.slot_spans(slot);
            live.is_always_scanned(func, slot)
                || covers(spans, read_point(call)) && covers(spans, write_point(call))
        };

        let mut taken = BitSet::default();
        for &slot in self.slots.iter().filter(is_live) {
            frame.slot_rooms[slot].inspect(|room| _ = taken.insert(room.index()));
            if let Some(word) = self.words_of(slot).find(|word| !listed.remove(word)) {
                return Err(format!("the map of instruction {call} lacks {word:?} of {slot}"));
            }
        }

        for (_, room) in frame.rooms.iter().filter(|(room, _)| !taken.contains(room.index())) {
            listed.remove(&room.position);
        }
        listed.first().map_or(Ok(()), |word| {
            Err(format!("the map of instruction {call} lists {word:?}, which is no pointer"))
        })
    }

    /// The slots that have a pointer which the map does not list.
    fn omitted_by(&self, map: u32) -> impl Iterator<Item = usize> {
        let is_omitted = move |&&slot: &&Slot| {
            self.words_of(slot).any(|word| !self.compiled.maps.has_pointer(map, word))
        };
        self.slots.iter().filter(is_omitted).map(|slot| slot.index())
    }

    /// Follows the slots that may hold stale pointers through the blocks, until no more are found.
    fn uses_after_omission(&self) -> Result<(), String> {
        let Compiled { func, code, live, maps, .. } = self.compiled;
        let at_calls: Vec<BitSet> =
            (0..live.calls.len()).map(|nth| self.omitted_by(maps.at_call(nth)).collect()).collect();
        let is_param =
            |&slot: &usize| matches!(func.slots[Slot::new(slot)].home, SlotHome::Param(_));
        let mut on_entry = IdVec::<Block, BitSet>::filled(code.blocks.len(), BitSet::default());
        on_entry[Block::new(0)] = self.omitted_by(maps.at_entry()).filter(is_param).collect();

        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (block, data) in code.blocks.iter() {
                let mut stale = on_entry[block].clone();
                for index in data.insts() {
                    if let Some(slot) =
                        self.slots_used_by(index).find(|slot| stale.contains(slot.index()))
                    {
                        return Err(format!(
                            "instruction {index} uses {slot}, which an earlier map left out"
                        ));
                    }
                    match code.insts[index].kind {
                        Kind::SlotInit(slot) => stale.remove(slot.index()),
                        Kind::Call(_) => {
                            stale.union_with(&at_calls[live.calls_before(index)]);
                        }
                        _ => {}
                    }
                }
                data.edges()
                    .for_each(|edge| changed |= on_entry[code.edges[edge].to].union_with(&stale));
            }
        }
        Ok(())
    }

    fn slots_used_by(&self, index: usize) -> impl Iterator<Item = Slot> {
        let Compiled { func, code, .. } = self.compiled;
        let inst = &code.insts[index];
        let addressed = code.args[inst.args].iter().filter_map(|arg| match arg {
            Arg::Mem(address) => Some(address.base),
            _ => None,
        });
        let passed = code.operands_of(index).iter().filter_map(|operand| {
            match code.vregs[operand.vreg].constant {
                Some(Constant::Address(base, _)) => Some(base),
                _ => None,
            }
        });
        let named = addressed
            .chain(passed)
            .filter_map(|base| if let Base::Slot(slot) = base { Some(slot) } else { None });

        let returned = if matches!(inst.kind, Kind::Return) { &self.slots[..] } else { &[] };
        named.chain(
            returned
                .iter()
                .copied()
                .filter(|&slot| matches!(func.slots[slot].home, SlotHome::Result(_))),
        )
    }

    /// Reads the records back as the runtime would.
    fn stack_objects(&self, symbols: &Symbols) -> Result<(), String> {
        let Compiled { func, frame, live, .. } = self.compiled;
        let has_record = |&slot: &Slot| live.escapes[slot] && !func.slots[slot].pointers.is_empty();
        let mut wanted: Vec<Slot> = func.slots.ids().filter(has_record).collect();
        wanted.sort_by_key(|&slot| frame.slot(slot));

        let content = maps::stack_objects(func, live, frame, symbols)
            .and_then(|records| symbols.content_of(records));
        let (records, masks) =
            content.map_or((&[][..], &[][..]), |(_, bytes, relocs)| (&bytes[8..], relocs));
        if records.len() != wanted.len() * OBJECT_RECORD_SIZE {
            return Err(format!("{} slots need a stack object record", wanted.len()));
        }

        for ((slot, record), mask) in
            wanted.into_iter().zip(records.chunks(OBJECT_RECORD_SIZE)).zip(masks)
        {
            let field = |nth: usize| i32::from_le_bytes(record.as_chunks().0[nth]);
            let offset = field(0);
            let size = field(1);
            let pointer_words = field(2) as usize / 8;
            let mask = mask
                .target
                .and_then(|mask| symbols.content_of(mask))
                .map_or(&[][..], |content| content.1);
            let words = (0..pointer_words).filter(|word| mask[word / 8] >> (word % 8) & 1 != 0);

            let place = if offset < 0 { Position::Local(offset) } else { Position::Arg(offset) };
            let data = &func.slots[slot];
            if place != frame.slot(slot)
                || size as u32 != data.size
                || !words.eq(data.pointers.iter())
            {
                return Err(format!("the stack object record of {slot} does not match it"));
            }
        }
        Ok(())
    }
}
