//! What the garbage collector must know about the frame: a pointer map for each call, and the stack
//! objects.
//!
//! No register survives a call, so a map lists the rooms of the pointers that are live across it,
//! and the pointer words of the slots that are. Map 0 describes the entry, where `morestack` is
//! called. The last map is for no call: it lists the words that hold only pointers, live or not. Our
//! runtime adjusts those when the stack moves, so that debuggers may show them.

use rustc_hash::FxHashMap;
use tuco_base::{BitSet, IdVec};
use tuco_obj::{ContentKind, Reloc, Sym, Symbols};
use tuco_ssa::{Func, Slot, SlotHome, Type};

use crate::alloc::{Allocation, Location, Step};
use crate::frame::{Frame, Position, Room};
use crate::live::{Liveness, Span, covers};
use crate::mir::Code;
use crate::{Compiled, Machine};

/// A `runtime.stackObjectRecord`: offset, size, bytes of pointers, and the mask's place.
pub const OBJECT_RECORD_SIZE: usize = 16;

const ENTRY_ROW: usize = 0;
/// For the calls that start a panic, after which only deferred calls look at the frame.
const PANIC_ROW: usize = 1;
const FIRST_CALL_ROW: usize = 2;

/// Something that is live or dead as a whole.
#[derive(Clone, Copy)]
enum Item {
    Spill(Room),
    Slot(Slot),
}

/// A `runtime.stackmap`.
#[derive(Default)]
pub struct Bitmaps {
    bits: usize,
    bytes: Vec<u8>,
}

impl Bitmaps {
    const HEADER: usize = 8;

    fn reset(&mut self, count: usize, bits: usize) {
        self.bits = bits;
        self.bytes.clear();
        self.bytes.extend([count as u32, bits as u32].iter().flat_map(|field| field.to_le_bytes()));
        self.bytes.resize(Self::HEADER + count * bits.div_ceil(8), 0);
    }

    fn byte(&self, map: usize, word: usize) -> usize {
        Self::HEADER + map * self.bits.div_ceil(8) + word / 8
    }

    fn set(&mut self, map: usize, word: usize) {
        let byte = self.byte(map, word);
        self.bytes[byte] |= 1 << (word % 8);
    }

    fn get(&self, map: usize, word: usize) -> bool {
        word < self.bits && self.bytes[self.byte(map, word)] >> (word % 8) & 1 != 0
    }

    pub fn symbol(&self, symbols: &Symbols) -> Sym {
        symbols.content(ContentKind::Funcdata, &self.bytes)
    }
}

#[derive(Default)]
pub struct StackMaps {
    pub args: Bitmaps,
    pub locals: Bitmaps,
    /// The map of each row.
    indexes: Vec<u32>,
    items: Vec<Item>,
    room_items: IdVec<Room, Option<u32>>,
    /// For the entry, for panics and for each call, a bit for each item.
    rows: Vec<u64>,
    distinct: Vec<usize>,
    /// The pointers of a spill slot.
    first_word: BitSet,
}

/// Whether a slot's pointers can be reached before anything initializes them, so that the entry
/// must zero them.
pub fn needs_zeroing(func: &Func, live: &Liveness, slot: Slot) -> bool {
    let data = &func.slots[slot];
    !data.pinned
        && !matches!(data.home, SlotHome::Param(_))
        && !data.pointers.is_empty()
        && (covers(live.slot_spans(slot), 0) || live.is_always_scanned(func, slot))
}

impl StackMaps {
    pub fn at_call(&self, nth: usize) -> u32 {
        self.indexes[FIRST_CALL_ROW + nth]
    }

    pub fn at_entry(&self) -> u32 {
        self.indexes[ENTRY_ROW]
    }

    /// The words that a map lists.
    pub fn pointers(&self, map: u32) -> impl Iterator<Item = Position> {
        let args = (0..self.args.bits as i32).map(|word| Position::Arg(word * 8));
        let locals = (1..=self.locals.bits as i32).map(|word| Position::Local(word * -8));
        args.chain(locals).filter(move |&word| self.has_pointer(map, word))
    }

    pub fn at_panic(&self) -> u32 {
        self.indexes[PANIC_ROW]
    }

    pub fn has_pointer_on_entry(&self, argument_offset: u32) -> bool {
        self.has_pointer(self.at_entry(), Position::Arg(argument_offset as i32))
    }

    pub fn has_pointer(&self, map: u32, position: Position) -> bool {
        match position {
            Position::Arg(offset) => {
                offset % 8 == 0 && self.args.get(map as usize, offset as usize / 8)
            }
            Position::Local(offset) => self
                .locals
                .bits
                .checked_add_signed(offset as isize / 8)
                .is_some_and(|word| self.locals.get(map as usize, word)),
        }
    }

    pub fn build<M: Machine>(
        &mut self,
        func: &Func,
        code: &Code<M>,
        live: &Liveness,
        allocation: &Allocation<M>,
        frame: &Frame,
    ) {
        let room_of = |vreg| {
            frame.web_rooms[allocation.web[vreg]].filter(|_| code.vregs[vreg].ty == Type::Ptr)
        };
        self.items.clear();
        self.room_items.reset(frame.rooms.len(), None);
        for room in code.vregs.ids().filter_map(room_of) {
            self.room_items[room].get_or_insert_with(|| {
                self.items.push(Item::Spill(room));
                self.items.len() as u32 - 1
            });
        }

        let first_slot = self.items.len();
        let slots = || {
            func.slots.iter().filter(|&(slot, data)| {
                frame.slot_rooms[slot].is_some() && !data.pointers.is_empty()
            })
        };
        self.items.extend(slots().map(|(slot, _)| Item::Slot(slot)));

        let width = self.items.len().div_ceil(64).max(1);
        let row_count = FIRST_CALL_ROW + live.calls.len();
        self.rows.clear();
        self.rows.resize(width * row_count, 0);
        let mut mark =
            |item: usize, row: usize| self.rows[row * width + item / 64] |= 1 << (item % 64);
        let rows_across = |&span: &Span| live.calls_within(span).map(|nth| FIRST_CALL_ROW + nth);

        for vreg in code.vregs.ids() {
            if let Some(item) = room_of(vreg).and_then(|room| self.room_items[room]) {
                live.spans(vreg)
                    .iter()
                    .flat_map(rows_across)
                    .for_each(|row| mark(item as usize, row));
            }
        }
        for item in frame.params.iter().filter_map(|param| self.room_items[room_of(param.vreg)?]) {
            mark(item as usize, ENTRY_ROW);
        }

        for (item, (slot, data)) in (first_slot..).zip(slots()) {
            let is_always_scanned = live.is_always_scanned(func, slot);
            if matches!(data.home, SlotHome::Param(_))
                && (is_always_scanned || covers(live.slot_spans(slot), 0))
            {
                mark(item, ENTRY_ROW);
            }
            if is_always_scanned {
                (PANIC_ROW..row_count).for_each(|row| mark(item, row));
            } else {
                live.slot_spans(slot).iter().flat_map(rows_across).for_each(|row| mark(item, row));
            }
        }

        self.number_rows(width);
        self.expand_rows(func, frame, width);
    }

    /// Equal rows share a map.
    fn number_rows(&mut self, width: usize) {
        const SEARCHED: usize = 16;
        self.indexes.clear();
        self.distinct.clear();
        let row_at = |row: usize| &self.rows[row * width..][..width];
        let mut others = FxHashMap::default();
        for (row, bits) in self.rows.chunks_exact(width).enumerate() {
            let next = self.distinct.len();
            let index = match self
                .distinct
                .iter()
                .take(SEARCHED)
                .position(|&known| row_at(known) == bits)
            {
                Some(index) => index,
                None if next < SEARCHED => next,
                None => *others.entry(bits).or_insert(next),
            };
            if index == next {
                self.distinct.push(row);
            }
            self.indexes.push(index as u32);
        }
    }

    fn expand_rows(&mut self, func: &Func, frame: &Frame, width: usize) {
        self.first_word.insert(0);
        let describe = |item| match item {
            Item::Spill(room) => (frame.rooms[room].position, &self.first_word),
            Item::Slot(slot) => (frame.slot(slot), &func.slots[slot].pointers),
        };
        let arg_words = self.items.iter().filter_map(|&item| match describe(item) {
            (Position::Arg(offset), pointers) => {
                Some(offset as usize / 8 + pointers.iter().last()? + 1)
            }
            _ => None,
        });
        let last_map = self.distinct.len();
        self.args.reset(last_map + 1, arg_words.max().unwrap_or(0));
        self.locals.reset(last_map + 1, frame.pointer_bytes as usize / 8);

        let mut list = |map: usize, item: Item| {
            let (position, pointers) = describe(item);
            let (bitmaps, start) = match position {
                Position::Arg(offset) => (&mut self.args, offset),
                Position::Local(offset) => (&mut self.locals, frame.pointer_bytes + offset),
            };
            pointers.iter().for_each(|word| bitmaps.set(map, start as usize / 8 + word));
        };
        for (map, &row) in self.distinct.iter().enumerate() {
            for (first, &bits) in (0..).step_by(64).zip(&self.rows[row * width..][..width]) {
                let mut bits = bits;
                while bits != 0 {
                    list(map, self.items[first + bits.trailing_zeros() as usize]);
                    bits &= bits - 1;
                }
            }
        }
        for &item in &self.items {
            if matches!(item, Item::Spill(room) if frame.rooms[room].holds_only_pointers) {
                list(last_map, item);
            }
        }
    }
}

/// The records of the slots that the collector may reach through a pointer, by rising address.
pub fn stack_objects(
    func: &Func,
    live: &Liveness,
    frame: &Frame,
    symbols: &Symbols,
) -> Option<Sym> {
    let objects = func.slots.iter().filter(|&(slot, _)| live.is_stack_object(func, slot));
    let mut objects: Vec<_> = objects.map(|(slot, data)| (frame.slot(slot), data)).collect();
    if objects.is_empty() {
        return None;
    }

    objects.sort_by_key(|&(position, _)| position);
    let mut bytes = (objects.len() as u64).to_le_bytes().to_vec();
    let mut relocs = Vec::new();
    for (Position::Local(offset) | Position::Arg(offset), data) in objects {
        let words = data.pointers.iter().last().map_or(0, |last| last + 1);
        let mut mask = vec![0; words.div_ceil(64) * 8];
        data.pointers.iter().for_each(|word| mask[word / 8] |= 1 << (word % 8));
        relocs.push(Reloc::section_offset(
            bytes.len() as u32 + 12,
            symbols.content(ContentKind::GcBits, &mask),
        ));
        bytes.extend(
            [offset, data.size as i32, words as i32 * 8, 0]
                .iter()
                .flat_map(|field| field.to_le_bytes()),
        );
    }
    Some(symbols.content_with_relocs(ContentKind::Funcdata, &bytes, &relocs))
}

/// How far below the top of the locals the defer bits and the closures are, as varints.
pub fn open_defer_info(func: &Func, frame: &Frame, symbols: &Symbols) -> Option<Sym> {
    let defers = func.open_defers?;
    let mut bytes = Vec::new();
    for slot in [defers.bits, defers.closures] {
        let Position::Local(offset) = frame.slot(slot) else {
            unreachable!("defer records are locals")
        };
        let mut rest = offset.unsigned_abs();
        while rest >= 0x80 {
            bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        bytes.push(rest as u8);
    }
    Some(symbols.content(ContentKind::FuncdataBytes, &bytes))
}

/// Tells tracebacks which parameters are in their homes throughout; they print the others with a
/// question mark.
pub(crate) fn argument_liveness(
    compiled: Compiled<impl Machine>,
    are_homed: bool,
    symbols: &Symbols,
) -> Option<Sym> {
    /// Tracebacks print no more words than this.
    const PRINTED: usize = 10;
    let Compiled { func, allocation, frame, .. } = compiled;
    let start = u8::try_from(func.params.first()?.home).ok()?;
    let params = &func.params[..func.params.len().min(PRINTED)];
    let mut at_home = 0u16;
    for (nth, param) in params.iter().enumerate().filter(|_| are_homed) {
        at_home |= u16::from(frame.params.iter().any(|used| used.home == param.home)) << nth;
    }

    // The entry instruction comes first, then the stores of what it wrote.
    let entry_stores =
        allocation.steps[1..].iter().take_while(|step| matches!(step, Step::Move { .. })).count();
    for (index, step) in allocation.steps[1..].iter().enumerate() {
        if let Step::Move { vreg, to: Location::Stack(web), .. } = *step
            && let Position::Arg(home) = frame.web(web).position
            && let Some(nth) = params.iter().position(|param| param.home == home as u32)
        {
            match frame.params.iter().any(|param| param.vreg == vreg && param.home == home as u32) {
                true => at_home |= u16::from(index < entry_stores) << nth,
                false => at_home &= !(1 << nth),
            }
        }
    }

    let [low, high] = at_home.to_le_bytes();
    ((at_home.count_ones() as usize) < params.len())
        .then(|| symbols.content(ContentKind::FuncdataBytes, &[start, low, high]))
}
