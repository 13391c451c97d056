//! Decides what the registers hold at the start of a block.

use super::{Allocator, State};
use crate::Machine;
use crate::mir::{Block, Kind, Loop, Phi, Point, Role, VReg};
use crate::reg::{Reg, RegSet};

/// A loop with loops nested deeper than this inside it is not studied; its registers matter little.
const MAX_STUDIED_HEIGHT: u32 = 3;
/// However crowded a loop is, this many values of a class may be in registers at its header.
const MIN_RESIDENTS: i32 = 5;
/// A block of a loop is ignored if the header runs over this many times as often.
const RARE_IN_LOOP: f32 = 24.0;
/// And past this, what it has live does not count against the loop's residents.
const UNCOMMON_IN_LOOP: f32 = 5.0;

/// What a register saves one use, against a reload. A constant is cheap to make again, and some
/// operands can be read straight from memory.
const CONSTANT_USE: f32 = 0.3;
const MEMORY_USE: f32 = 0.6;
const REGISTER_USE: f32 = 1.0;
/// Above zero, which marks a value as not listed, but below any real use.
const UNUSED: f32 = 1e-6;

#[derive(Clone, Copy, Default)]
pub struct LoopFacts {
    /// The registers that its header or its instructions lay claim to, which other values should
    /// avoid.
    pub reserved: RegSet,
}

/// What one trip round a loop does.
#[derive(Default)]
struct Trip {
    /// How often its blocks with calls run, all together.
    calls: f32,
    /// The registers that its instructions insist on.
    fixed: RegSet,
    /// The most integers and floats that are live at once on its common paths.
    pressure: [i32; 2],
}

/// A value that would like a register at the start of a block.
#[derive(Clone, Copy)]
pub struct Candidate {
    vreg: VReg,
    weight: f32,
    /// Where it, or the operand that it takes its value from, arrives.
    arrives_in: RegSet,
    dirty: bool,
}

impl<M: Machine> Allocator<'_, M> {
    pub fn measure_pressure(&mut self) {
        let changes = &mut self.tables.pressure_changes;
        changes.clear();
        changes.resize(2 * self.code.insts.len() + 1, [0; 2]);
        for (vreg, data) in self.code.vregs.iter() {
            for span in self.live.spans(vreg) {
                changes[span.start as usize][usize::from(!data.ty.is_integer())] += 1;
                changes[span.end as usize][usize::from(!data.ty.is_integer())] -= 1;
            }
        }

        self.tables.pressure.clear();
        let mut live = [0; 2];
        for block in self.code.blocks.values() {
            let (mut most, mut first) = ([0; 2], None);
            for change in &changes[block.start() as usize..block.end() as usize] {
                live = [live[0] + change[0], live[1] + change[1]];
                most = [most[0].max(live[0]), most[1].max(live[1])];
                first.get_or_insert(live);
            }
            self.tables.pressure.push([most, first.unwrap_or(live)]);
        }
    }

    pub fn enter_block(&mut self) {
        let data = &self.code.blocks[self.block];
        if self.inherits(self.block) {
            self.state = self.tables.exits[data.preds[0]];
            let dead = self.state.used.iter().filter(|&reg| !self.survives(self.state.holder(reg)));
            return self.state.release(dead.fold(RegSet::EMPTY, |all, reg| all | reg));
        }
        self.state = State::default();

        // Start from the predecessor that is busiest and brings the most.
        let merit =
            |pred: Block| self.flow_from(pred) * (4 + self.tables.exits[pred].used.len()) as f32;
        let earlier = data.preds.iter().copied().enumerate().filter(|&(_, pred)| pred < self.block);
        let Some((nth, primary)) = earlier.max_by(|a, b| merit(a.1).total_cmp(&merit(b.1))) else {
            return;
        };
        let from = self.tables.exits[primary];
        let mut candidates = std::mem::take(&mut self.tables.candidates);
        match self.code.loop_headed_by(self.block) {
            Some(id) => {
                let fixed = self.nominate_for_loop(id, &from, nth, &mut candidates);
                self.seat(&mut candidates, fixed);
                self.tables.loops[id].reserved = fixed | self.state.used;
            }
            None => {
                self.nominate_for_join(&from, nth, &mut candidates);
                self.seat(&mut candidates, RegSet::EMPTY);
            }
        }
        self.tables.candidates = candidates;
    }

    /// Whether a value that arrives at the current block is of any more use.
    fn survives(&self, vreg: VReg) -> bool {
        if self.code.is_constant(vreg) {
            self.is_resident(vreg)
        } else {
            self.live.is_live_in(vreg, self.point)
        }
    }

    /// How often control comes to the current block from `pred`.
    fn flow_from(&self, pred: Block) -> f32 {
        let pred = &self.code.blocks[pred];
        let edge = pred
            .edges()
            .take(2)
            .map(|edge| &self.code.edges[edge])
            .find(|edge| edge.to == self.block);
        edge.map_or(pred.frequency / pred.edges.len() as f32, |edge| edge.frequency)
    }

    /// The flow from the earlier predecessors of whose index and final state `test` holds.
    fn flow_where(&self, test: impl Fn(usize, &State<M>) -> bool) -> f32 {
        let preds = self.code.blocks[self.block].preds.iter().enumerate();
        preds
            .filter(|&(nth, &pred)| pred < self.block && test(nth, &self.tables.exits[pred]))
            .map(|(_, &pred)| self.flow_from(pred))
            .sum()
    }

    fn phi_arg(&self, phi: Phi, nth: usize) -> VReg {
        self.code.phi_args[phi.args][nth]
    }

    fn nominate_for_join(&self, from: &State<M>, primary: usize, candidates: &mut Vec<Candidate>) {
        let total = self.flow_where(|_, _| true);
        for reg in from.used.iter() {
            let vreg = from.holder(reg);
            let arrives_in = from.regs_of(vreg);
            if arrives_in.first() != Some(reg) || !self.survives(vreg) {
                continue;
            }

            let lacking =
                self.flow_where(|_, exit| !exit.holds(reg, vreg) && exit.regs_of(vreg).is_empty());
            let unsaved = self.flow_where(|_, exit| exit.is_dirty(vreg));
            let chance = || {
                if self.code.is_constant(vreg) { 0.5 } else { self.chance_of_use(vreg, self.block) }
            };
            if lacking == 0.0 || lacking * 16.0 < unsaved || lacking < chance() * total * 0.9 {
                candidates.push(Candidate { vreg, weight: 1.0, arrives_in, dirty: unsaved > 0.0 });
            }
        }

        for &phi in self.code.phis_of(self.block) {
            let vreg = phi.result;
            let is_stored = |nth, exit: &State<M>| {
                self.out.web[self.phi_arg(phi, nth)] == self.out.web[vreg]
                    && !exit.is_dirty(self.phi_arg(phi, nth))
            };
            let stored = self.flow_where(is_stored);
            if stored > 0.0 {
                let loads = self.flow_where(|nth, exit| {
                    is_stored(nth, exit) && exit.regs_of(self.phi_arg(phi, nth)).is_empty()
                });
                let chance = self.chance_of_use(vreg, self.block);
                if total - stored + chance * total < loads + (1.0 - chance) * total {
                    continue;
                }
            }
            let arrives_in = from.regs_of(self.phi_arg(phi, primary));
            candidates.push(Candidate {
                vreg,
                weight: 0.5,
                arrives_in,
                dirty: stored < 0.7 * total,
            });
        }
    }

    /// Adds up in `weight` how much the loop reads each value from outside it, and lists those
    /// values.
    fn study_loop(&mut self, id: Loop, candidates: &mut Vec<Candidate>) -> Trip {
        let code = &*self.code;
        let mut trip = Trip::default();
        let data = &code.loops[id];
        if data.height > MAX_STUDIED_HEIGHT {
            return Trip { calls: self.frequency, ..trip };
        }

        for block in data.blocks.clone().map(Block::new) {
            let frequency = code.blocks[block].frequency;
            if self.tables.first_call[block] != Point::MAX {
                trip.calls += frequency;
            }
            if frequency * RARE_IN_LOOP < self.frequency {
                continue;
            }

            if frequency * UNCOMMON_IN_LOOP >= self.frequency {
                trip.pressure = [0, 1]
                    .map(|class| trip.pressure[class].max(self.tables.pressure[block][0][class]));
            }
            for index in code.blocks[block].insts() {
                let kind = code.insts[index].kind;
                for operand in code.operands_of(index) {
                    let vreg = operand.vreg;
                    trip.fixed |= operand.fixed.filter(|_| !kind.passes_arguments());
                    let weight = match operand.role {
                        Role::Read | Role::ReadAny
                            if code.is_constant(vreg)
                                && operand.fixed.is_none()
                                && data.height == 0 =>
                        {
                            CONSTANT_USE
                        }
                        _ if code.is_constant(vreg) || self.live.def[vreg] > self.point => continue,
                        Role::ReadAny if !matches!(kind, Kind::Barrier { .. }) => MEMORY_USE,
                        Role::Read | Role::Source => REGISTER_USE,
                        _ => continue,
                    };
                    let facts = &mut self.tables.facts[vreg];
                    if facts.weight == 0.0 {
                        candidates.push(Candidate {
                            vreg,
                            weight: 0.0,
                            arrives_in: RegSet::EMPTY,
                            dirty: false,
                        });
                    }
                    facts.weight += weight * frequency / self.frequency;
                }
            }
        }
        trip
    }

    /// Gives the registers that the loop's instructions insist on.
    fn nominate_for_loop(
        &mut self,
        id: Loop,
        from: &State<M>,
        primary: usize,
        candidates: &mut Vec<Candidate>,
    ) -> RegSet {
        let trip = self.study_loop(id, candidates);
        let call_share = (trip.calls / self.frequency).min(1.0);

        // Values that the loop ignores may stay where they are, if no call would make it reload
        // them.
        let bystanders = from
            .used
            .iter()
            .map(|reg| from.holder(reg))
            .filter(|&vreg| trip.calls == 0.0 && self.live.is_live_in(vreg, self.point));
        for vreg in self.code.phis_of(self.block).iter().map(|phi| phi.result).chain(bystanders) {
            if self.tables.facts[vreg].weight == 0.0 {
                self.tables.facts[vreg].weight = UNUSED;
                candidates.push(Candidate {
                    vreg,
                    weight: 0.0,
                    arrives_in: RegSet::EMPTY,
                    dirty: false,
                });
            }
        }
        for phi in self.code.phis_of(self.block) {
            // A phi is written as well as read.
            self.tables.facts[phi.result].weight = 2.0 * self.tables.facts[phi.result].weight + 0.1;
        }

        for candidate in candidates.iter_mut() {
            candidate.weight = std::mem::take(&mut self.tables.facts[candidate.vreg].weight);
        }
        candidates.sort_unstable_by(|a, b| b.weight.total_cmp(&a.weight).then(a.vreg.cmp(&b.vreg)));

        // The values made inside the loop need registers too.
        let mut room =
            [M::INTEGER, M::FLOAT].map(|class| (class - self.code.withheld).len() as i32);
        for (class, room) in room.iter_mut().enumerate() {
            let temporaries = trip.pressure[class] - self.tables.pressure[self.block][1][class];
            *room = (*room - temporaries.max(1)).max(MIN_RESIDENTS);
        }

        // If the loop calls more often than it is entered, one store before it beats one at each
        // call.
        let stores_early = trip.calls > self.flow_where(|_, _| true);
        candidates.retain_mut(|candidate| {
            let vreg = candidate.vreg;
            let is_phi = self.is_phi_of(candidate.vreg, self.point);
            let room = &mut room[usize::from(!self.code.vregs[vreg].ty.is_integer())];
            let pays = *room > 0
                && match (call_share, is_phi) {
                    (..0.1, _) | (..0.5, true) => true,
                    _ if self.code.is_constant(vreg) => false,
                    (_, true) => self.chance_of_use(vreg, self.block) > 0.4,
                    (_, false) => self.chance_of_use(vreg, self.block) > call_share,
                };
            if pays {
                let phi =
                    self.code.phis_of(self.block).iter().find(|phi| is_phi && phi.result == vreg);
                candidate.arrives_in =
                    from.regs_of(phi.map_or(vreg, |&phi| self.phi_arg(phi, primary)));
                candidate.dirty = is_phi || !stores_early && from.is_dirty(vreg);
                *room -= 1;
            }
            pays
        });
        trip.fixed
    }

    /// Gives each candidate a register while they last: if possible the one it arrives in, and none
    /// of `avoid`.
    fn seat(&mut self, candidates: &mut Vec<Candidate>, avoid: RegSet) {
        let mut state = State::<M>::default();
        candidates.retain(|candidate| {
            let reg = (candidate.arrives_in - state.used - avoid).first();
            reg.inspect(|&reg| state.assign(reg, candidate.vreg, candidate.dirty)).is_none()
        });
        for candidate in candidates.drain(..) {
            let free = (self.class(candidate.vreg) - state.used).preferably_without(avoid);
            let suggested = self.tables.facts[candidate.vreg].phi_reg;
            let usable = |reg: &Reg| free.contains(*reg);
            let reg = (candidate.arrives_in & free).first().or(suggested.filter(usable));
            let reg = reg.or_else(|| self.hint(candidate.vreg, self.point).0.filter(usable));
            if let Some(reg) = reg.or_else(|| self.least_wanted(free)) {
                state.assign(reg, candidate.vreg, candidate.dirty);
            }
        }

        for phi in self.code.phis_of(self.block) {
            self.tables.facts[phi.result].phi_reg = state.regs_of(phi.result).first();
        }
        self.state = state;
    }
}
