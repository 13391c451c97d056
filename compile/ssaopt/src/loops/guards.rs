//! Puts a fast loop in front of the original, behind the guards that make it safe.
//!
//! The guards replay the steady part of the first trip in its own order, with a branch for each
//! check, so they read only what that trip would. Any guard that fails leaves all the work to the
//! original.

use smallvec::SmallVec;
use tuco_base::Pos;
use tuco_obj::Symbols;
use tuco_ssa::{Block, Cond, Func, Likely, Op, Type, Value};

use super::survey::{Demand, Room, Survey};
use super::{Copies, FastLoop, SimpleLoop};
use crate::address::Region;

/// Fewer trips than this do not repay the guards.
const MIN_TRIPS: i64 = 4;

pub(super) fn install(
    func: &mut Func,
    symbols: &Symbols,
    simple: &SimpleLoop,
    survey: &Survey,
    fast: FastLoop,
) {
    let pos = func[func.terminator(simple.header)].pos;
    let outside = func[simple.header].preds[simple.entry];
    let (block, skipped) = (func.split_edge(outside, simple.header), func.add_block());
    let join = func.split_edge(block, simple.header);
    func[block].insts.clear();
    func[block].succs.clear();
    func[join].preds.clear();
    let mut guards =
        Guards { func, symbols, survey, block, skipped, pos, firsts: Copies::default() };
    let last = guards.replay(simple, fast.least_trips.max(MIN_TRIPS));
    if let Some(flag) = fast.flag {
        guards.require_feature(flag);
    }
    guards.protect_steady_loads(last);
    if let Some(bytes) = fast.vector_bytes {
        guards.protect_order(simple, bytes);
    }
    let all = guards.with_constant(Op::Add, last, 1);
    let trips = guards.with_constant(Op::And, all, -fast.width);
    guards.run_fast_loop(&fast, trips);

    let mut phis = Vec::new();
    for &phi in &simple.phis {
        let first = guards.firsts.get(phi);
        let advanced = match fast.results.iter().find(|result| result.0 == phi) {
            Some(&(_, result)) => guards.firsts.get(result),
            None => guards.advanced(
                first,
                trips,
                survey.stride(phi).expect("the fast loop left only steady phis"),
            ),
        };
        phis.push(guards.func.add_inst(Op::Phi, guards.func[phi].ty, &[advanced, first], pos));
    }
    guards.jump(join);
    guards.block = skipped;
    guards.jump(join);
    simple
        .phis
        .iter()
        .zip(&phis)
        .for_each(|(&phi, &merged)| func.args_mut(phi)[simple.entry] = merged);
    func[join].insts.splice(..0, phis);
}

struct Guards<'a> {
    func: &'a mut Func,
    symbols: &'a Symbols,
    survey: &'a Survey,
    block: Block,
    /// Where a guard that fails leads.
    skipped: Block,
    pos: Pos,
    /// What the phis and the steady values are on the first trip.
    firsts: Copies,
}

/// The bytes that a load or store touches on the first trip.
#[derive(Clone, Copy)]
struct Access {
    region: Region,
    stride: i64,
    is_store: bool,
}

impl Guards<'_> {
    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.func.add_inst(op, ty, args, self.pos);
        self.func[self.block].insts.push(value);
        value
    }

    fn int(&mut self, constant: i64) -> Value {
        self.emit(Op::Const(constant), Type::I64, &[])
    }

    fn with_constant(&mut self, op: Op, x: Value, constant: i64) -> Value {
        let constant = self.int(constant);
        self.emit(op, Type::I64, &[x, constant])
    }

    fn advanced(&mut self, first: Value, trips: Value, stride: i64) -> Value {
        let distance = self.with_constant(Op::Mul, trips, stride);
        self.emit(Op::Add, Type::I64, &[first, distance])
    }

    fn jump(&mut self, to: Block) {
        self.emit(Op::Jump, Type::Void, &[]);
        self.func.add_edge(self.block, to);
        self.block = to;
    }

    /// Goes on in a new block if the comparison holds, and at `otherwise` if not.
    fn branch(&mut self, (cond, x, y): (Cond, Value, Value), likely: Likely, otherwise: Block) {
        let (condition, next) =
            (self.emit(Op::Compare(cond), Type::BOOL, &[x, y]), self.func.add_block());
        self.emit(Op::Branch(likely), Type::Void, &[condition]);
        self.func.add_edge(self.block, next);
        self.func.add_edge(self.block, otherwise);
        self.block = next;
    }

    fn require(&mut self, cond: Cond, x: Value, y: Value) {
        self.branch((cond, x, y), Likely::True, self.skipped);
    }

    fn require_feature(&mut self, flag: &str) {
        let address = self.emit(Op::SymAddr(self.symbols.data(flag)), Type::Ptr, &[]);
        let is_present = self.emit(Op::Load { offset: 0 }, Type::BOOL, &[address]);
        let no = self.emit(Op::Const(0), Type::BOOL, &[]);
        self.require(Cond::Ne, is_present, no);
    }

    /// Gives the number, counting from zero, of the last trip that is sure to pass every demand.
    fn replay(&mut self, simple: &SimpleLoop, min_trips: i64) -> Value {
        simple.phis.iter().for_each(|&phi| self.firsts.set(phi, simple.first(self.func, phi)));
        let (least, mut last) = (self.int(min_trips - 1), None);
        for &value in &simple.trip {
            match self.survey.demands.get(&value) {
                Some(&Demand::NotZero(x)) => {
                    let zero = self.emit(Op::Const(0), self.func[x].ty, &[]);
                    self.require(Cond::Ne, self.firsts.get(x), zero);
                }
                Some(&Demand::Holds(cond, x, y)) => {
                    self.require(cond, self.firsts.get(x), self.firsts.get(y));
                    let Some(more) = self.further_trips(cond, x, y) else { continue };
                    if self.func[value].op.is_terminator() {
                        // Short loops are common, and should find out early.
                        self.branch((Cond::LeU, least, more), Likely::Unknown, self.skipped);
                    }
                    last = Some(last.map_or(more, |last| {
                        let is_less = self.emit(Op::Compare(Cond::LtU), Type::BOOL, &[more, last]);
                        self.emit(Op::Select, Type::I64, &[is_less, more, last])
                    }));
                }
                None if self.survey.stride(value).is_some() => {
                    let first = self.firsts.copy(self.func, value);
                    // It runs ahead of the loop, where a breakpoint on its own line must not stop.
                    // A load may fault, and then needs that line.
                    if !matches!(self.func[first].op, Op::Load { .. }) {
                        self.func[first].pos = self.pos;
                    }
                    self.func[self.block].insts.push(first);
                }
                None => {}
            }
        }
        let last = last.expect("the loop's own test has a room");
        self.require(Cond::LeU, least, last);
        last
    }

    fn further_trips(&mut self, cond: Cond, x: Value, y: Value) -> Option<Value> {
        let (room, speed) = self.survey.room(cond, x, y)?;
        let room = match room {
            Room::Between { low, high, gap } => {
                let distance =
                    self.emit(Op::Sub, Type::I64, &[self.firsts.get(high), self.firsts.get(low)]);
                self.with_constant(Op::Add, distance, -gap)
            }
            Room::Above(rising) => self.emit(Op::Complement, Type::I64, &[self.firsts.get(rising)]),
            Room::Below(falling) => self.firsts.get(falling),
        };
        Some(self.with_constant(Op::DivU, room, speed))
    }

    fn access(&self, value: Value) -> Option<Access> {
        let written = Region::written_by(self.func, self.symbols, value);
        let region = written.or_else(|| Region::read_by(self.func, self.symbols, value))?;
        Some(Access {
            region,
            stride: self.survey.stride(region.base)?,
            is_store: written.is_some(),
        })
    }

    /// The accesses, with those from one base merged.
    fn merged_accesses(&self, values: &[Value]) -> SmallVec<[Access; 4]> {
        let mut merged = SmallVec::<[Access; 4]>::new();
        for access in
            values.iter().map(|&value| self.access(value).expect("the survey found it steady"))
        {
            match merged.iter_mut().find(|other| other.region.base == access.region.base) {
                Some(Access { region, .. }) => {
                    (region.start, region.end) =
                        (region.start.min(access.region.start), region.end.max(access.region.end));
                }
                None => merged.push(access),
            }
        }
        merged
    }

    /// How far `to` starts after `from`, on the first trip.
    fn distance(&mut self, from: Region, to: Region) -> Value {
        let [x, y] = [to.base, from.base].map(|base| self.firsts.get(base));
        // Offsets from one pointer often differ by a constant, which decides the guard at compile
        // time.
        let [x, y] = match [x, y].map(|address| (self.func[address].op, self.func.args(address))) {
            [(Op::AddPtr, &[p, i]), (Op::AddPtr, &[q, j])] if p == q => [i, j],
            _ => [x, y].map(|address| self.emit(Op::PtrCast, Type::I64, &[address])),
        };
        let bases = self.emit(Op::Sub, Type::I64, &[x, y]);
        self.with_constant(Op::Add, bases, to.start - from.start)
    }

    /// No store may reach what was loaded once for all the trips up to `last`.
    fn protect_steady_loads(&mut self, last: Value) {
        for load in self.merged_accesses(&self.survey.steady_loads) {
            for store in self.merged_accesses(&self.survey.stores) {
                if load.region.object.is_apart_from(store.region.object) {
                    continue;
                }
                let [load_size, store_size] =
                    [load, store].map(|access| access.region.end - access.region.start);
                let travel = self.with_constant(Op::Mul, last, store.stride.abs());
                let mut distance = self.distance(store.region, load.region);
                if store.stride < 0 {
                    distance = self.emit(Op::Add, Type::I64, &[distance, travel]);
                }
                let last_byte = self.with_constant(Op::Add, distance, load_size - 1);
                let reach = self.with_constant(Op::Add, travel, store_size + load_size - 1);
                self.require(Cond::LeU, reach, last_byte);
            }
        }
    }

    /// A vector does one access for several trips before it does the next. That changes the result
    /// only if the next touches, on some trip, what the first touches on a later one.
    fn protect_order(&mut self, simple: &SimpleLoop, vector_bytes: i64) {
        let accesses = simple.trip.iter().filter_map(|&value| self.access(value));
        let accesses: SmallVec<[Access; 8]> =
            accesses.filter(|access| access.stride != 0).collect();
        for (index, later) in accesses.iter().enumerate() {
            for earlier in
                accesses[..index].iter().filter(|earlier| earlier.is_store || later.is_store)
            {
                if earlier.region != later.region
                    && !earlier.region.object.is_apart_from(later.region.object)
                {
                    let distance = self.distance(earlier.region, later.region);
                    let (beyond, limit) =
                        (self.with_constant(Op::Add, distance, -1), self.int(vector_bytes - 1));
                    self.require(Cond::LeU, limit, beyond);
                }
            }
        }
    }

    fn place(&mut self, values: &[Value]) {
        for &value in values {
            self.func.args_mut(value).iter_mut().for_each(|arg| *arg = self.firsts.get(*arg));
        }
        self.func[self.block].insts.extend(values);
    }

    fn run_fast_loop(&mut self, fast: &FastLoop, trips: Value) {
        self.place(&fast.setup);
        let (counter, stride) = fast.counter;
        let end = self.advanced(self.firsts.get(self.func.arg(counter, 0)), trips, stride);
        let body = self.func.add_block();
        self.jump(body);
        self.place(&fast.phis);
        self.place(&fast.body);
        self.branch((Cond::Eq, self.func.arg(counter, 1), end), Likely::Unknown, body);
        self.place(&fast.finish);
    }
}
