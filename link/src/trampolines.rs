//! Lets a call reach further than its instruction can, by way of a *trampoline* that jumps on.
//!
//! Input: a layout with more code than a call can span. Output: the same code, cut into *zones* of
//! half that span. Each zone has an *island* beside it, with a trampoline for every function outside
//! the zone that it calls. That is more than are needed, but it takes one pass, and a call that turns
//! out to be near enough stays direct.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::group::{Group, Place};
use crate::layout::{Layout, Piece};
use crate::mark::Marks;
use crate::options::Options;
use crate::program::{Program, SymId};

/// How far a call is taken to reach with `-debugtramp=2`.
const TEST_REACH: u64 = 64 << 10;
/// The runtime's tables list an island as a function, and need functions to be this far apart.
const ISLAND_ALIGN: u32 = 16;

/// A call's symbol and addend.
type Callee = (SymId, i64);

#[derive(Default)]
pub(crate) struct Trampolines {
    /// A call must not go this far.
    reach: u64,
    /// In the order of their places. A small program has none.
    pub islands: Vec<Island>,
}

/// It lies in [`Group::Text`].
pub(crate) struct Island {
    pub offset: u32,
    /// Where the code that it serves ends, in the section.
    zone_end: u64,
    offsets: FxHashMap<Callee, u64>,
}

impl Trampolines {
    /// The way to go for a call that is `distance` from its callee, and `offset` into the code.
    pub fn detour(&self, offset: u64, distance: i64, callee: Callee) -> Option<Place> {
        if distance.unsigned_abs() < self.reach {
            return None;
        }
        let island = self.islands.iter().find(|island| offset < island.zone_end)?;
        island.offsets.get(&callee).map(|&offset| Place::At(Group::Text, offset))
    }
}

pub(crate) fn add(
    program: &Program<'_>,
    marks: &Marks,
    layout: &mut Layout,
    options: &Options,
) -> Result<()> {
    let Some(far_calls) = &program.port.arch.far_calls else { return Ok(()) };
    let reach = if options.forces_trampolines { TEST_REACH } else { far_calls.reach };
    let code = Group::ALL.iter().filter(|group| group.is_text());
    if code.map(|&group| layout[group].size + layout[group].align).sum::<u64>() < reach {
        return Ok(());
    }

    let mut zones = Vec::new();
    let mut rest = &layout[Group::Text].pieces[..];
    while let Some(first) = rest.first() {
        let fits = |piece: &Piece| u64::from(piece.offset + piece.size - first.offset) <= reach / 2;
        let zone;
        (zone, rest) = rest.split_at(rest.partition_point(fits).max(1));
        zones.push(zone);
    }
    // The FIPS module must stay in one piece. It comes next, so the last island is beside it too.
    zones.push(&layout[Group::TextFips].pieces);
    let callees = zones.par_iter().map(|zone| callees_outside(program, marks, layout, zone));
    let callees = callees.collect::<Result<Vec<_>>>()?;
    let lengths: Vec<_> = zones.iter().map(|zone| zone.len()).collect();

    let mut islands = Vec::new();
    let mut pieces_before = 0;
    for (length, callees) in lengths.into_iter().zip(callees) {
        pieces_before = layout[Group::Text].pieces.len().min(pieces_before + length);
        let code =
            callees.iter().map(|&((_, addend), place)| (far_calls.trampoline)(place, addend));
        let code: Vec<_> = code.collect();
        let size = code.iter().map(|code| code.bytes.len() as u32).sum::<u32>();
        let start = layout.open_gap(pieces_before, ISLAND_ALIGN, size.max(ISLAND_ALIGN));

        let mut island =
            Island { offset: start, zone_end: start.into(), offsets: Default::default() };
        let mut next = u64::from(start);
        for ((callee, _), code) in callees.into_iter().zip(code) {
            let offset = next;
            next += code.bytes.len() as u64;
            island.offsets.insert(callee, offset);
            layout.put(Group::Text, offset, code);
        }
        islands.push(island);
    }

    islands.last_mut().expect("the FIPS module has a zone").zone_end = u64::MAX;
    layout.trampolines = Trampolines { reach, islands };
    Ok(())
}

/// What a zone calls outside itself, and where each such call leads.
fn callees_outside(
    program: &Program<'_>,
    marks: &Marks,
    layout: &Layout,
    zone: &[Piece],
) -> Result<Vec<(Callee, Place)>> {
    let direct_call = program.port.arch.direct_call as u16;
    let mut callees = Vec::new();
    for function in zone.iter().map(|piece| program.symbol(piece.id)) {
        for call in function.relocs().iter().filter(|reloc| reloc.kind_number() == direct_call) {
            let target = program.resolve(function.object, call.target())?;
            callees.extend(target.map(|id| (id, call.addend())));
        }
    }
    callees.sort_unstable();
    callees.dedup();

    let inside: rustc_hash::FxHashSet<_> = zone.iter().map(|piece| piece.id).collect();
    let place = |id: SymId| match layout.linkage.imported.get(&id) {
        Some(imported) => imported.stub,
        None if !marks.is_live(id) => marks.callee_for(id).map(Place::Symbol),
        // A missing function is reported when the call is written.
        None => program.symbol(id).is_defined().then_some(Place::Symbol(id)),
    };
    let outside = callees.into_iter().filter(|(id, _)| !inside.contains(id));
    Ok(outside.filter_map(|callee| Some((callee, place(callee.0)?))).collect())
}
