//! Joins what a variable holds at each moment with where that value is at each pc.

use std::ops::Range;

use smallvec::SmallVec;
use tuco_debuginfo::{Part, push_location};
use tuco_ssa::{Moment, Slot, Spell, WatchedPart};

use super::holdings::{Holding, Holdings, Place};
use super::moments::{Moments, Run};
use super::sources::{Source, Sources};
use super::{Form, Reading, frame_offset};
use crate::Machine;
use crate::frame::Frame;

/// A function's variables may look at each run of its code this many times in all.
const VISITS_PER_RUN: usize = 512;

/// In a scope of fewer moments, as most inlined calls have, it is quicker to start from its code than
/// from the value's places.
const SHORT_SCOPE: usize = 64;

type Found = Vec<(Range<u32>, Part)>;

#[derive(Default)]
pub struct Tracer {
    pub holdings: Holdings,
    pub moments: Moments,
    pub sources: Sources,
    /// For each part of the variable being traced, its places in order of pc.
    parts: Vec<Found>,
    visits_left: usize,
}

/// What the tracer must ask about a slot: its offset, and the code in which it may be shown.
pub type SlotFinder<'a> = &'a dyn Fn(Slot) -> Option<(i32, Vec<Range<u32>>)>;

impl Tracer {
    /// Is called once its three tables describe a new function.
    pub fn start(&mut self) {
        self.visits_left = VISITS_PER_RUN * (1 + self.moments.run_count());
    }

    /// Appends the locations of a variable, wherever all of its parts have one. Delve would show a
    /// missing part as zero.
    pub fn trace<M: Machine>(
        &mut self,
        frame: &Frame,
        slots: SlotFinder<'_>,
        parts: &[WatchedPart],
        reading: Reading,
        list: &mut Vec<u8>,
    ) {
        let is_lost = |part: &WatchedPart| self.sources.of(part.spells.clone()).is_empty();
        if parts.is_empty() || parts.iter().any(is_lost) {
            return;
        }

        let mut all = std::mem::take(&mut self.parts);
        all.resize_with(all.len().max(parts.len()), Vec::new);
        let is_whole = parts.iter().zip(&mut all).all(|(part, found)| {
            self.trace_part::<M>(frame, slots, part, found);
            !found.is_empty()
        });
        if is_whole {
            write_overlaps(parts, &all, reading, list);
        }
        self.parts = all;
    }

    fn trace_part<M: Machine>(
        &mut self,
        frame: &Frame,
        slots: SlotFinder<'_>,
        part: &WatchedPart,
        found: &mut Found,
    ) {
        found.clear();
        let leads = self.sources.of(part.spells.clone());
        for lead in leads {
            if self.visits_left == 0 {
                break;
            }
            let moments = &lead.moments;
            let mut visits = 0;
            match lead.source {
                Source::Constant(bits) => {
                    let runs = self.moments.runs_during(moments);
                    found.extend(runs.iter().map(|run| (run.start..run.end, Part::Constant(bits))));
                    visits = runs.len();
                }
                Source::Address(slot, addend) => {
                    let (offset, stretches) = slots(slot).unwrap_or_default();
                    let address = Part::Address(offset.wrapping_add(addend));
                    for pcs in stretches {
                        visits += self.clip(pcs, moments, address, found);
                    }
                }
                Source::Held(key, addend) if moments.len() < SHORT_SCOPE => {
                    let holdings = self.holdings.of(key);
                    let describe = |place| describe::<M>(frame, place, part.size, addend);
                    if !holdings.is_empty() {
                        let runs = self.moments.runs_during(moments);
                        add_overlaps(runs, holdings, describe, found);
                        visits = runs.len();
                    }
                }
                Source::Held(key, addend) => {
                    for holding in self.holdings.of(key) {
                        if let Some(place) = describe::<M>(frame, holding.place, part.size, addend)
                        {
                            visits += self.clip(holding.start..holding.end, moments, place, found);
                        }
                    }
                    visits += self.holdings.of(key).len();
                }
            }
            self.visits_left = self.visits_left.saturating_sub(visits);
        }

        if found.is_sorted_by(|a, b| a.0.end < b.0.start) {
            return;
        }
        found.sort_unstable_by_key(|entry| entry.0.start);
        found.dedup_by(|next, last| {
            next.0.start = next.0.start.max(last.0.end);
            let goes_on = last.0.end == next.0.start && last.1 == next.1;
            if goes_on {
                last.0.end = last.0.end.max(next.0.end);
            }
            goes_on || next.0.is_empty()
        });
    }

    /// Adds those of `pcs` that belong to `moments`, and says how many runs it looked at.
    fn clip(
        &self,
        pcs: Range<u32>,
        moments: &Range<Moment>,
        part: Part,
        found: &mut Found,
    ) -> usize {
        if *moments == Spell::ALWAYS {
            found.push((pcs, part));
            return 0;
        }

        let mut visits = 0;
        // The start and end of the stretch that is being gathered.
        let mut start = pcs.start;
        let mut end = pcs.start;
        for run in self.moments.runs_from(pcs.start) {
            if run.start >= pcs.end {
                break;
            }
            visits += 1;
            if run.end <= pcs.start || run.moment < moments.start || run.moment >= moments.end {
                continue;
            }

            if run.start > end {
                if start < end {
                    found.push((start..end, part));
                }
                start = run.start;
            }
            end = run.end.min(pcs.end);
        }
        if start < end {
            found.push((start..end, part));
        }
        visits
    }
}

/// Adds the code that is in both a run and a holding.
fn add_overlaps(
    runs: &[Run],
    holdings: &[Holding],
    describe: impl Fn(Place) -> Option<Part>,
    found: &mut Found,
) {
    for run in runs {
        let later = &holdings[holdings.partition_point(|holding| holding.end <= run.start)..];
        for holding in later.iter().take_while(|holding| holding.start < run.end) {
            if let Some(part) = describe(holding.place) {
                found.push((run.start.max(holding.start)..run.end.min(holding.end), part));
            }
        }
    }
}

fn describe<M: Machine>(frame: &Frame, place: Place, size: u32, addend: i32) -> Option<Part> {
    Some(match place {
        Place::Reg(reg) if addend == 0 => Part::Register(M::dwarf_number(reg)),
        Place::Reg(reg) => Part::RegisterPlus(M::dwarf_number(reg), addend),

        // An extended value shares its operand's register, but does not fit a narrow home.
        Place::Room(room) if frame.rooms[room].size < size => return None,
        Place::Room(room) => match frame_offset::<M>(frame.rooms[room].position) {
            offset if addend == 0 => Part::Frame(offset),
            offset => Part::FramePlus(offset, addend),
        },
    })
}

/// Writes an entry for each stretch of code in which every part stays in one place.
fn write_overlaps(parts: &[WatchedPart], found: &[Found], reading: Reading, list: &mut Vec<u8>) {
    if let ([part], Form::Whole(size)) = (parts, reading.form) {
        for (pcs, place) in found[0].iter().filter(|entry| entry.0.end > reading.first_pc) {
            push_location(list, pcs.start.max(reading.first_pc)..pcs.end, |expression| {
                expression.whole(size, [(*place, part.offset, part.size)].into_iter());
            });
        }
        return;
    }

    let mut rests: SmallVec<[&[_]; 4]> = found[..parts.len()].iter().map(Vec::as_slice).collect();
    let mut start = reading.first_pc;
    while rests.iter().all(|rest| !rest.is_empty()) {
        start = rests.iter().map(|rest| rest[0].0.start).fold(start, u32::max);
        let end = rests.iter().map(|rest| rest[0].0.end).fold(u32::MAX, u32::min);

        if start < end {
            push_location(list, start..end, |expression| match reading.form {
                Form::Whole(size) => {
                    let places = parts.iter().zip(&rests);
                    expression.whole(
                        size,
                        places.map(|(part, rest)| (rest[0].1, part.offset, part.size)),
                    );
                }
                Form::Behind(offset) => {
                    expression.value(rests[0][0].1);
                    expression.add(offset);
                }
            });
        }

        for rest in rests.iter_mut().filter(|rest| rest[0].0.end == end) {
            *rest = &rest[1..];
        }
    }
}
