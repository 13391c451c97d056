//! The flow graph of one function, and the search that finds what escapes.
//!
//! A location is a variable or an allocation, with all its fields and elements as one. An edge says
//! that one location is assigned another's address (-1 dereferences), value (0) or what that points
//! to (1 or more).
//!
//! A location escapes if its address reaches a holder that outlives it. Holders are searched from
//! oldest to youngest, and a search stops wherever an older one got with as few dereferences. So
//! each location is expanded a bounded number of times for each procedure that can see it.

use tuco_base::{BitSet, IdVec, Pos, define_id};
use tuco_ir::{ExprId, LocalId, Proc, ProcId};

use super::leaks::{Leaks, Sink};

define_id!(pub(super) struct LocationId = "loc");
define_id!(pub(super) struct EdgeId = "edge");

/// Counting fewer dereferences than there are is safe, and bounds the search.
const MAX_DEREFS: i32 = 7;
const UNREACHED: u8 = u8::MAX;

impl LocationId {
    pub const HEAP: Self = Self::new(0);
    /// Holds every pointer that is written through.
    pub const MUTATOR: Self = Self::new(1);

    pub fn of(local: LocalId) -> Self {
        Self::new(2 + local.index())
    }
}

#[derive(Clone, Copy)]
pub(super) enum Subject {
    /// A meeting point of flows, or a local that is gone.
    None,
    Local(LocalId),
    Site(ExprId),
}

#[derive(Clone, Copy)]
pub(super) struct Location {
    pub subject: Subject,
    pub proc: ProcId,
    /// The innermost region in which it is made. Its memory is reused each time round.
    pub region: u32,
    /// How many regions had begun when it was made. A result is older than its own procedure.
    pub born: u32,
    pub last_edge: Option<EdgeId>,
}

struct Edge {
    source: LocationId,
    derefs: i8,
    /// The one before it into the same location.
    previous: Option<EdgeId>,
}

/// Why a location is on the heap.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    TooLarge,
    OutlivedBy(LocationId),
    /// Its address gets to the heap, in the end by this edge.
    Stored(EdgeId),
}

#[derive(Default)]
pub(super) struct Graph {
    pub locations: IdVec<LocationId, Location>,
    edges: IdVec<EdgeId, Edge>,
    /// For each procedure, the number of its own region and of the last one inside it.
    pub extents: IdVec<ProcId, (u32, u32)>,
    /// The locations that could hold a pointer, in the order that they were made.
    pub holders: Vec<LocationId>,
    pub too_large: Vec<LocationId>,
    /// The closures that `go` statements start.
    pub started: Vec<ExprId>,
    /// Where and how each edge into the heap came about, if remarks want to know.
    pub notes: Vec<(EdgeId, Pos, &'static str)>,
    /// Whether any address is taken. Nothing can escape otherwise.
    has_addresses: bool,
}

pub(super) struct Solution {
    /// Set for the locations that escape.
    pub causes: IdVec<LocationId, Option<Cause>>,
    pub mutated: BitSet,
    pub leaks: Box<[u64]>,
}

impl Graph {
    pub fn new(local_count: usize, proc_count: usize) -> Self {
        let blank = Location {
            subject: Subject::None,
            proc: ProcId::ROOT,
            region: 0,
            born: 0,
            last_edge: None,
        };
        let (locations, extents) =
            (IdVec::filled(2 + local_count, blank), IdVec::filled(proc_count, (0, 0)));
        let (edges, holders) = (IdVec::with_capacity(local_count), Vec::with_capacity(local_count));
        Self { locations, extents, edges, holders, ..Self::default() }
    }

    pub fn add_edge(&mut self, holder: LocationId, source: LocationId, derefs: i32) -> EdgeId {
        self.has_addresses |= derefs < 0;
        let previous = self.locations[holder].last_edge;
        let edge =
            self.edges.push(Edge { source, derefs: derefs.clamp(-1, MAX_DEREFS) as i8, previous });
        self.locations[holder].last_edge = Some(edge);
        edge
    }

    pub fn solve(&self, root: &Proc) -> Solution {
        let count = self.locations.len();
        let mut search = Search {
            graph: self,
            fewest: IdVec::filled(count, UNREACHED),
            reached: Vec::new(),
            stack: Vec::new(),
        };
        let mut causes = IdVec::filled(count, None);
        self.too_large.iter().for_each(|&location| causes[location] = Some(Cause::TooLarge));
        if self.has_addresses {
            self.find_outlived(&mut search, &mut causes);
        }

        let escaped: Vec<_> =
            causes.iter().filter_map(|(id, cause)| Some((id, (*cause)?))).collect();
        for edge in self.edges_into(LocationId::HEAP) {
            search.follow(
                edge,
                0,
                &mut |addressed| _ = causes[addressed].get_or_insert(Cause::Stored(edge)),
                |_| true,
            );
        }
        for (location, cause) in escaped {
            search.start(
                location,
                |addressed| _ = causes[addressed].get_or_insert(cause),
                |_| true,
            );
        }
        for &result in root.results.iter().skip(Leaks::MAX_RESULTS) {
            search.start(LocationId::of(result), |_| {}, |_| true);
        }
        let mut leaks = vec![Leaks::NONE; root.params.len()];
        search.finish(Sink::Heap, root, &mut leaks);

        let mut mutated = BitSet::default();
        search.start(
            LocationId::MUTATOR,
            |addressed| _ = mutated.insert(addressed.index()),
            |_| true,
        );
        search.finish(Sink::Mutator, root, &mut leaks);
        for (index, &result) in root.results.iter().enumerate().take(Leaks::MAX_RESULTS) {
            search.start(LocationId::of(result), |_| {}, |_| true);
            search.finish(Sink::Result(index), root, &mut leaks);
        }
        Solution { causes, mutated, leaks: leaks.into_iter().map(Leaks::bits).collect() }
    }

    /// Finds the locations whose address is held by a result, by a variable of an enclosing
    /// procedure, or by one from outside their loop.
    fn find_outlived(
        &self,
        search: &mut Search<'_>,
        causes: &mut IdVec<LocationId, Option<Cause>>,
    ) {
        let mut holders: Vec<_> =
            self.holders.iter().filter(|&&id| self.locations[id].last_edge.is_some()).collect();
        holders.sort_by_key(|&&id| (self.locations[id].proc, self.locations[id].born));
        for group in holders.chunk_by(|&&a, &&b| self.locations[a].proc == self.locations[b].proc) {
            for &&id in group {
                let holder = &self.locations[id];
                let note = |addressed| {
                    if self.outlives(holder, &self.locations[addressed]) {
                        causes[addressed].get_or_insert(Cause::OutlivedBy(id));
                    }
                };
                // An enclosing procedure's variables are older holders, with searches of their own.
                search
                    .start(id, note, |next| !self.encloses(self.locations[next].proc, holder.proc));
            }
            search.reset();
        }
    }

    fn outlives(&self, holder: &Location, other: &Location) -> bool {
        if holder.proc == other.proc {
            holder.born < other.region
        } else {
            self.encloses(holder.proc, other.proc)
        }
    }

    fn encloses(&self, outer: ProcId, inner: ProcId) -> bool {
        let ((first, last), (region, _)) = (self.extents[outer], self.extents[inner]);
        first < region && region <= last
    }

    fn edges_into(&self, holder: LocationId) -> impl Iterator<Item = EdgeId> {
        std::iter::successors(self.locations[holder].last_edge, |&edge| self.edges[edge].previous)
    }
}

/// A walk against the flow, from holders to what they may hold.
struct Search<'a> {
    graph: &'a Graph,
    /// The fewest dereferences with which each location's value gets to a holder.
    fewest: IdVec<LocationId, u8>,
    reached: Vec<LocationId>,
    stack: Vec<LocationId>,
}

impl Search<'_> {
    /// Calls `addressed` with the locations whose address `holder` may get, skipping what earlier
    /// holders got.
    fn start(
        &mut self,
        holder: LocationId,
        mut addressed: impl FnMut(LocationId),
        enter: impl Fn(LocationId) -> bool,
    ) {
        self.reach(holder, 0);
        self.drain(&mut addressed, enter);
    }

    /// Like `start`, for a holder that has this one edge and is reached with `derefs`.
    fn follow(
        &mut self,
        edge: EdgeId,
        derefs: u8,
        addressed: &mut impl FnMut(LocationId),
        enter: impl Fn(LocationId) -> bool,
    ) {
        self.cross(edge, derefs, addressed, &enter);
        self.drain(addressed, enter);
    }

    fn drain(
        &mut self,
        addressed: &mut impl FnMut(LocationId),
        enter: impl Fn(LocationId) -> bool,
    ) {
        while let Some(location) = self.stack.pop() {
            let graph = self.graph;
            graph
                .edges_into(location)
                .for_each(|edge| self.cross(edge, self.fewest[location], addressed, &enter));
        }
    }

    fn cross(
        &mut self,
        edge: EdgeId,
        derefs: u8,
        addressed: &mut impl FnMut(LocationId),
        enter: &impl Fn(LocationId) -> bool,
    ) {
        let edge = &self.graph.edges[edge];
        let derefs = i32::from(derefs) + i32::from(edge.derefs);
        if derefs < 0 {
            addressed(edge.source);
        }
        // Whoever has a location's address can get its value too.
        if enter(edge.source) {
            self.reach(edge.source, derefs.clamp(0, MAX_DEREFS) as u8);
        }
    }

    fn reach(&mut self, location: LocationId, derefs: u8) {
        let fewest = &mut self.fewest[location];
        if derefs < *fewest {
            self.reached.extend((*fewest == UNREACHED).then_some(location));
            *fewest = derefs;
            self.stack.push(location);
        }
    }

    /// Records that the parameters reached so far leak to `sink`, and starts afresh.
    fn finish(&mut self, sink: Sink, root: &Proc, leaks: &mut [Leaks]) {
        for (&param, leaks) in root.params.iter().zip(leaks) {
            match self.fewest[LocationId::of(param)] {
                UNREACHED => {}
                derefs => *leaks = leaks.with(sink, derefs),
            }
        }
        self.reset();
    }

    fn reset(&mut self) {
        self.reached.drain(..).for_each(|location| self.fewest[location] = UNREACHED);
    }
}
