//! Finds where each wanted value surely is, by running the allocated code on symbols.
//!
//! A value stays in its place after its last use, until something overwrites it. A dead pointer also
//! goes at a call, in which the stack may move, unless the runtime will adjust it.

use std::ops::Range;

use tuco_base::IdVec;
use tuco_ssa::CallId;

use crate::alloc::{Location, Step};
use crate::emit::Emitted;
use crate::frame::{Position, Room};
use crate::layout::Piece;
use crate::mir::{Arg, Base, Block, Edge, Kind, VReg};
use crate::{Compiled, Machine, Reg, RegSet};

/// A function with more blocks times places than this shows no values.
const MAX_CELLS: usize = 1 << 22;
/// Places are compared in groups of this many, without a branch for each.
const GROUP: usize = 16;

/// A virtual register's number, or a higher one for an [`Arrival`].
pub type Key = u32;
const EMPTY: Key = Key::MAX;

/// A parameter or a call's result that nothing reads, and that so has no virtual register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Arrival {
    pub call: Option<CallId>,
    pub reg: Reg,
}

#[derive(Clone, Copy)]
pub enum Place {
    Reg(Reg),
    Room(Room),
}

#[derive(Clone, Copy)]
pub struct Holding {
    pub start: u32,
    pub end: u32,
    pub place: Place,
}

#[derive(Default)]
pub struct Holdings {
    /// Whether the runtime adjusts the rooms that hold only pointers.
    pub keeps_dead_pointers: bool,
    /// By key, whether to follow it. A place with any other value counts as empty.
    pub wanted: Vec<bool>,
    /// Sorted by call.
    pub arrivals: Vec<(Arrival, Key)>,

    /// In the order that they end.
    ended: Vec<(Key, Holding)>,
    /// The same by key, each key's in order of pc and without overlaps.
    sorted: Vec<Holding>,
    by_key: Vec<Range<usize>>,

    /// For each block and then each of `rows`, what each place holds on entry: the registers, and
    /// then the rooms.
    entries: Vec<Key>,
    /// For each edge whose moves are a piece of their own, its row in `entries`.
    rows: IdVec<Edge, Option<usize>>,
    is_reached: Vec<bool>,
    is_stale: Vec<bool>,
    contents: Vec<Key>,
    exit: Vec<Key>,
    /// For each place, the pc from which it has held its value.
    since: Vec<u32>,
}

impl Holdings {
    pub fn of(&self, key: Key) -> &[Holding] {
        &self.sorted[self.by_key[key as usize].clone()]
    }

    pub fn compute<M: Machine>(
        &mut self,
        compiled: Compiled<'_, M>,
        emitted: &Emitted,
        pc: impl Fn(u32) -> u32,
    ) {
        let code = compiled.code;
        let mut rows = code.blocks.len();
        self.rows.reset(code.edges.len(), None);
        for piece in &emitted.pieces {
            if let Piece::Edge(_, edge) = piece.piece
                && !piece.is_shared
            {
                self.rows[edge] = Some(rows);
                rows += 1;
            }
        }

        let registers = (M::INTEGER | M::FLOAT).iter().last().map_or(0, |reg| reg.index() + 1);
        let registers = registers.next_multiple_of(GROUP);
        let places = registers + compiled.frame.rooms.len().next_multiple_of(GROUP);
        self.ended.clear();
        if rows * places <= MAX_CELLS && self.wanted.contains(&true) {
            refill(&mut self.entries, rows * places, EMPTY);
            refill(&mut self.contents, places, EMPTY);
            refill(&mut self.since, places, 0);

            let mut walk = Walk { compiled, tables: self, registers, pc, during: None };
            if code.blocks.len() > 1 {
                walk.settle_entries();
            }
            walk.report(emitted);
        }
        self.sort();
    }

    /// Groups the holdings by key. Where a value is in several places, the one that it came to first
    /// is dropped if the next covers it, and otherwise serves to its end.
    fn sort(&mut self) {
        refill(&mut self.by_key, self.wanted.len(), 0..0);
        for &(key, _) in &self.ended {
            self.by_key[key as usize].end += 1;
        }
        let mut total = 0;
        for range in &mut self.by_key {
            let start = total;
            total += range.end;
            *range = start..start;
        }

        self.sorted.clear();
        self.sorted.extend(self.ended.iter().map(|entry| entry.1));
        for &(key, mut next) in &self.ended {
            let range = &mut self.by_key[key as usize];
            while range.end > range.start && next.start <= self.sorted[range.end - 1].start {
                range.end -= 1;
            }
            if range.end > range.start {
                next.start = next.start.max(self.sorted[range.end - 1].end);
            }
            if next.start < next.end {
                self.sorted[range.end] = next;
                range.end += 1;
            }
        }
    }
}

fn refill<T: Clone>(list: &mut Vec<T>, length: usize, value: T) {
    list.clear();
    list.resize(length, value);
}

/// Unlike `==`, this makes no call.
fn is_same(a: &[Key; GROUP], b: &[Key; GROUP]) -> bool {
    (0..GROUP).fold(0, |bits, nth| bits | (a[nth] ^ b[nth])) == 0
}

/// A bit for each place of a group in which the two differ.
fn differences(a: &[Key; GROUP], b: &[Key; GROUP]) -> u32 {
    (0..GROUP).fold(0, |bits, nth| bits | u32::from(a[nth] != b[nth]) << nth)
}

/// When what a place held goes, and what it holds next has come.
#[derive(Clone, Copy)]
enum Change {
    /// In a step that became these items.
    Step(u32, u32),
    /// Between two pieces of code, at these pcs.
    Gap(u32, u32),
}

struct Walk<'a, M: Machine, Pc> {
    compiled: Compiled<'a, M>,
    tables: &'a mut Holdings,
    /// How many of the places are registers.
    registers: usize,
    /// Gives an item's pc.
    pc: Pc,
    /// Set only on the last walk, which reports.
    during: Option<Change>,
}

impl<M: Machine, Pc: Fn(u32) -> u32> Walk<'_, M, Pc> {
    fn entry_of(&self, row: usize) -> Range<usize> {
        let places = self.tables.contents.len();
        row * places..(row + 1) * places
    }

    /// What is known only shrinks. Each loop settles before the walk leaves it.
    fn settle_entries(&mut self) {
        let Compiled { code, allocation, .. } = self.compiled;
        let roots = code.blocks.values().iter().map(|data| data.preds.is_empty());
        self.tables.is_reached.clear();
        self.tables.is_reached.extend(roots);
        self.tables.is_stale.clone_from(&self.tables.is_reached);

        let mut next = 0;
        while next < code.blocks.len() {
            let block = Block::new(next);
            let data = &code.blocks[block];
            next += 1;
            if !std::mem::take(&mut self.tables.is_stale[block.index()]) || data.edges.is_empty() {
                continue;
            }

            let entry = self.entry_of(block.index());
            self.tables.contents.copy_from_slice(&self.tables.entries[entry]);
            self.steps(allocation.blocks[block].clone());
            for edge in data.edges() {
                self.cross(edge);
                let to = code.edges[edge].to.index();
                if self.tables.is_stale[to] {
                    next = next.min(to);
                }
            }
        }
    }

    /// Takes what the places hold into the block that `edge` leads to, and leaves them as they were.
    fn cross(&mut self, edge: Edge) {
        let Compiled { code, allocation, .. } = self.compiled;
        let to = code.edges[edge].to;
        if allocation.edges[edge].is_empty() && code.blocks[to].phis.is_empty() {
            return self.meet(to);
        }

        if let Some(entry) = self.tables.rows[edge].map(|row| self.entry_of(row)) {
            self.tables.entries[entry].copy_from_slice(&self.tables.contents);
        }
        self.tables.exit.clone_from(&self.tables.contents);
        self.steps(allocation.edges[edge].clone());
        self.name_phis(to);
        self.meet(to);
        std::mem::swap(&mut self.tables.contents, &mut self.tables.exit);
    }

    fn name_phis(&mut self, block: Block) {
        let Compiled { code, allocation, frame, live, .. } = self.compiled;
        let is_wanted = |vreg: VReg| self.tables.wanted[vreg.index()];
        for phi in code.phis_of(block).iter().map(|phi| phi.result).filter(|&phi| is_wanted(phi)) {
            let Some(room) = frame.web_rooms[allocation.web[phi]] else { continue };
            let content = &mut self.tables.contents[self.registers + room.index()];
            if allocation.is_stored_on_entry(phi, block) {
                *content = key(phi);
            } else if *content == key(phi) {
                // The phi is only in a register, and this is its last trip's value.
                *content = EMPTY;
            }
        }
        for (reg, vreg) in allocation.registers_on_entry(block) {
            if is_wanted(vreg) && live.def[vreg] == code.blocks[block].start() {
                self.tables.contents[reg.index()] = key(vreg);
            }
        }
    }

    fn meet(&mut self, block: Block) {
        let entry = self.entry_of(block.index());
        let Holdings { entries, contents, is_reached, is_stale, .. } = self.tables;
        let known = &mut entries[entry];
        if !is_reached[block.index()] {
            is_reached[block.index()] = true;
            is_stale[block.index()] = true;
            return known.copy_from_slice(contents);
        }

        let mut has_changed = false;
        for (known, &content) in known.iter_mut().zip(contents.iter()) {
            let common = if *known == content { content } else { EMPTY };
            has_changed |= common != *known;
            *known = common;
        }
        is_stale[block.index()] |= has_changed;
    }

    /// Goes through the code in its final order. Moves that several edges share show nothing.
    fn report(&mut self, emitted: &Emitted) {
        let steps = &self.compiled.allocation.steps;
        self.tables.contents.fill(EMPTY);

        let mut end = 0;
        for piece in &emitted.pieces {
            let start = (self.pc)(piece.items.start);
            let row = match piece.piece {
                Piece::Block(block) | Piece::Copy(block) => Some(block.index()),
                Piece::Edge(_, edge) => self.tables.rows[edge],
            };

            self.during = Some(Change::Gap(end, start));
            if start != end || row.is_none() {
                self.empty(self.tables.contents.len());
            }
            end = (self.pc)(piece.items.end);
            let Some(row) = row else { continue };
            self.load(row);

            let mut preserved = RegSet::EMPTY;
            for step in &emitted.steps[piece.steps.clone()] {
                self.during = Some(Change::Step(step.items.start, step.items.end));
                self.step(steps[step.step as usize], &mut preserved);
            }
        }

        self.during = Some(Change::Gap(end, end));
        self.empty(self.tables.contents.len());
    }

    /// Takes on the contents of a row of `entries`.
    fn load(&mut self, row: usize) {
        let entry = self.entry_of(row);
        let entries = std::mem::take(&mut self.tables.entries);
        for (group, known) in entries[entry].as_chunks().0.iter().enumerate() {
            self.set_group(group, known);
        }
        self.tables.entries = entries;
    }

    /// Empties the first places, which are whole groups.
    fn empty(&mut self, places: usize) {
        if self.during.is_none() {
            return self.tables.contents[..places].fill(EMPTY);
        }
        (0..places / GROUP).for_each(|group| self.set_group(group, &[EMPTY; GROUP]));
    }

    #[inline(always)]
    fn set_group(&mut self, group: usize, contents: &[Key; GROUP]) {
        let present = &self.tables.contents.as_chunks().0[group];
        let mut left = if is_same(present, contents) { 0 } else { differences(present, contents) };
        while left != 0 {
            let nth = left.trailing_zeros() as usize;
            self.set(group * GROUP + nth, contents[nth]);
            left &= left - 1;
        }
    }

    #[inline(always)]
    fn set(&mut self, place: usize, content: Key) {
        let old = std::mem::replace(&mut self.tables.contents[place], content);
        if old != content
            && let Some(change) = self.during
        {
            self.note(place, old, change);
        }
    }

    #[inline(always)]
    fn put(&mut self, place: usize, vreg: VReg) {
        self.set(place, if self.tables.wanted[vreg.index()] { key(vreg) } else { EMPTY });
    }

    /// Ends the holding of `old`, and starts the next.
    fn note(&mut self, place: usize, old: Key, change: Change) {
        let (gone, come) = match change {
            Change::Gap(gone, come) => (gone, come),
            // Once a step has begun, what it overwrites may be gone.
            Change::Step(first, end) => {
                let done = (self.pc)(end);
                (done.min((self.pc)(first) + 1), done)
            }
        };

        let since = std::mem::replace(&mut self.tables.since[place], come);
        if old != EMPTY && since < gone {
            let place = match place.checked_sub(self.registers) {
                Some(room) => Place::Room(Room::new(room)),
                None => Place::Reg(Reg::new(place as u8)),
            };
            self.tables.ended.push((old, Holding { start: since, end: gone, place }));
        }
    }

    fn steps(&mut self, range: Range<usize>) {
        let mut preserved = RegSet::EMPTY;
        for &step in &self.compiled.allocation.steps[range] {
            self.step(step, &mut preserved);
        }
    }

    #[inline(always)]
    fn step(&mut self, step: Step, preserved: &mut RegSet) {
        match step {
            Step::Inst(index) => self.inst(index as usize, *preserved),
            Step::Move { vreg, to, via, .. } => {
                if let Some(via) = via {
                    self.set(via.index(), EMPTY);
                }
                match to {
                    Location::Reg(reg) => self.put(reg.index(), vreg),
                    Location::Stack(web) => {
                        if let Some(room) = self.compiled.frame.web_rooms[web] {
                            self.put(self.registers + room.index(), vreg);
                        }
                    }
                    Location::Parking | Location::Constant => {}
                }
            }
            Step::Swap(a, b) => {
                let [in_a, in_b] = [a, b].map(|reg| self.tables.contents[reg.index()]);
                self.set(a.index(), in_b);
                self.set(b.index(), in_a);
            }
            Step::Preserve(regs) => *preserved = regs,
            Step::LeaveFrame => self.leave_frame(),
            Step::EnterFrame | Step::Spill(..) => {}
        }
    }

    /// A dead value is lost at any mention of a slot that shares its room.
    #[inline(always)]
    fn inst(&mut self, index: usize, preserved: RegSet) {
        let Compiled { code, frame, .. } = self.compiled;
        let inst = &code.insts[index];
        if !matches!(inst.kind, Kind::Own(_)) {
            self.side_effects(index, preserved);
        }

        if frame.mixes_slots_and_spills {
            for arg in &code.args[inst.args] {
                if let Arg::Mem(address) = arg
                    && let Base::Slot(slot) = address.base
                    && let Some(room) = frame.slot_rooms[slot]
                {
                    self.set(self.registers + room.index(), EMPTY);
                }
            }
        }
        for operand in &code.operands[inst.operands] {
            if let (true, Some(reg)) = (operand.role.writes(), operand.reg) {
                self.put(reg.index(), operand.vreg);
            }
        }
    }

    /// What an instruction does to places that are not its operands.
    fn side_effects(&mut self, index: usize, preserved: RegSet) {
        match self.compiled.code.insts[index].kind {
            Kind::Entry => self.arrive(None),
            Kind::Call(call) => {
                self.empty(self.registers);
                if !self.tables.keeps_dead_pointers {
                    self.drop_dead_pointers(index);
                }
                self.arrive(Some(call));
            }
            Kind::Return | Kind::TailCall(_) => self.leave_frame(),
            kind => {
                let Some(survivors) = kind.survivors(preserved) else { return };
                for reg in ((M::INTEGER | M::FLOAT) - survivors).iter() {
                    self.set(reg.index(), EMPTY);
                }
            }
        }
    }

    fn drop_dead_pointers(&mut self, call: usize) {
        let Compiled { frame, live, maps, .. } = self.compiled;
        let map = maps.at_call(live.calls_before(call));
        for (room, data) in frame.rooms.iter().filter(|(_, data)| data.holds_only_pointers) {
            if !maps.has_pointer(map, data.position) {
                self.set(self.registers + room.index(), EMPTY);
            }
        }
    }

    /// A signal may write below the stack pointer.
    fn leave_frame(&mut self) {
        for (room, data) in self.compiled.frame.rooms.iter() {
            if matches!(data.position, Position::Local(_)) {
                self.set(self.registers + room.index(), EMPTY);
            }
        }
    }

    fn arrive(&mut self, call: Option<CallId>) {
        if self.tables.arrivals.is_empty() {
            return;
        }
        let mut index = self.tables.arrivals.partition_point(|entry| entry.0.call < call);
        while let Some(&(arrival, key)) = self.tables.arrivals.get(index)
            && arrival.call == call
        {
            self.set(arrival.reg.index(), key);
            index += 1;
        }
    }
}

pub fn key(vreg: VReg) -> Key {
    vreg.index() as Key
}
