//! The allocator's guesses: which register suits a value, which value to evict, and whether one
//! will be used soon.

use smallvec::{SmallVec, smallvec};

use super::Allocator;
use crate::Machine;
use crate::live::{Use, Wish};
use crate::mir::{Block, Point, VReg};
use crate::reg::{Reg, RegSet};

/// Distances that stand for a use outside the current loop or on a cold path, and for one after a
/// call.
const ELSEWHERE: u64 = 1 << 32;
const AFTER_CALL: u64 = 1 << 40;
/// How many uses, and how many results made from one another, to look through for a hint.
const HINT_REACH: usize = 6;
/// How many blocks to search for a value's next use.
const SEARCH_REACH: usize = 24;
/// A use gives no hint if the current block runs over this many times as often as its own.
const TOO_RARE_TO_HINT: f32 = 8.0;
/// And from this on, it does not keep a value in its register.
const TOO_RARE_TO_KEEP: f32 = 16.0;

impl<M: Machine> Allocator<'_, M> {
    pub fn class(&self, vreg: VReg) -> RegSet {
        M::class_for(self.code.vregs[vreg].ty) - self.code.withheld
    }

    pub fn is_phi_of(&self, vreg: VReg, start: Point) -> bool {
        self.live.def[vreg] == start && !self.code.is_constant(vreg)
    }

    /// The register that would save a move later on, and the phi that the value is on its way to.
    pub fn hint(&self, mut vreg: VReg, mut point: Point) -> (Option<Reg>, Option<VReg>) {
        let mut first_phi = None;
        for _ in 0..HINT_REACH {
            let uses = self.live.uses_from(vreg, point);
            let mut next = None;
            for found in uses.iter().take(HINT_REACH).chain(uses.iter().skip(HINT_REACH).last()) {
                if found.at > self.next_call {
                    break;
                }
                let block = self.live.block_at(found.at);
                let remote =
                    || self.code.blocks[block].frequency * TOO_RARE_TO_HINT < self.frequency;
                if block != self.block && (found.at > self.tables.first_call[block] || remote()) {
                    continue;
                }
                match found.wish {
                    Wish::In(reg) => return (Some(reg), first_phi),
                    Wish::Phi(phi) => match self.tables.facts[phi].phi_reg {
                        Some(reg) => return (Some(reg), None),
                        None if self.live.def[phi] > self.point => {
                            next = Some(phi);
                            first_phi = first_phi.or(next);
                        }
                        None => {}
                    },
                    Wish::Becomes(result) if !self.live.is_live_at(vreg, found.at + 1) => {
                        next = next.or(Some(result))
                    }
                    _ => {}
                }
            }

            let Some(next) = next else { break };
            vreg = next;
            point = self.live.def[next];
        }
        (None, first_phi)
    }

    /// Of some free registers, the one least likely to be wanted for something else.
    pub fn least_wanted(&self, free: RegSet) -> Option<Reg> {
        let reserved = self.code.blocks[self.block]
            .innermost
            .map_or(RegSet::EMPTY, |id| self.tables.loops[id].reserved);
        let demanded = self.tables.demanded[self.point as usize / 2];
        free.preferably_without(reserved).preferably_without(demanded).first()
    }

    /// Finds a register among `allowed` for a value, evicting another if it must.
    pub fn obtain(&mut self, hint: Option<Reg>, allowed: RegSet) -> Reg {
        let free = allowed - self.state.used;
        if let Some(reg) = hint.filter(|&reg| allowed.contains(reg)) {
            if !free.contains(reg) && self.is_expendable(reg) {
                self.evict(reg);
            }
            if !self.state.used.contains(reg) {
                return reg;
            }
        }
        self.least_wanted(free).unwrap_or_else(|| {
            let victim = self.victim(allowed);
            self.evict(victim);
            victim
        })
    }

    pub fn victim(&self, among: RegSet) -> Reg {
        let victim = (among & self.state.used).iter().max_by_key(|&reg| {
            let vreg = self.state.holder(reg);

            // A value that needs no store to leave counts as further away, and a constant more so.
            match self.distance(vreg) {
                _ if self.state.regs_of(vreg).len() > 1 => u64::MAX,
                distance if self.code.is_constant(vreg) => distance * 4,
                distance if self.state.dirty.contains(reg) => distance,
                distance => distance * 2,
            }
        });
        victim.expect("an instruction needs more registers than there are")
    }

    /// Empties a register before the current instruction.
    pub fn evict(&mut self, reg: Reg) {
        let vreg = self.state.holder(reg);
        if self.state.dirty.contains(reg) && self.state.regs_of(vreg).len() == 1 {
            self.plan_store(vreg, reg, self.frequency);
        }
        self.state.release(reg);
    }

    /// Whether nothing is lost by evicting what `reg` holds once the current instruction has read
    /// it.
    pub fn is_expendable(&self, reg: Reg) -> bool {
        let vreg = self.state.holder(reg);
        if self.code.is_constant(vreg) {
            return !self.is_resident(vreg);
        }
        let next =
            || self.live.uses_from(vreg, self.point + 1).first().map_or(Point::MAX, |next| next.at);
        self.next_call != Point::MAX && next() > self.next_call
    }

    /// Whether the header of the current loop expects the value in a register.
    pub fn is_resident(&self, vreg: VReg) -> bool {
        self.code.blocks[self.block].innermost.is_some_and(|id| {
            let header = self.code.loops[id].header();
            self.out.entries.get(header).is_some_and(|entry| !entry.regs_of(vreg).is_empty())
                && !self.is_phi_of(vreg, self.code.blocks[header].start())
        })
    }

    /// Roughly how many points pass before the value is next read from a register.
    pub fn distance(&self, vreg: VReg) -> u64 {
        let is_warm = |found: &&Use| match found.wish {
            Wish::Nowhere => false,
            Wish::Phi(phi)
                if self.live.def[phi] <= self.point && self.tables.facts[phi].phi_reg.is_none() =>
            {
                false
            }
            _ => {
                self.code.blocks[self.live.block_at(found.at)].frequency * TOO_RARE_TO_KEEP
                    > self.frequency
            }
        };
        let warm_use = |from| {
            self.live
                .uses_from(vreg, from)
                .iter()
                .take(HINT_REACH)
                .find(is_warm)
                .map(|found| found.at)
        };
        let next = warm_use(self.point).unwrap_or(Point::MAX);
        if next > self.next_call {
            return AFTER_CALL;
        }

        let ahead = u64::from(next - self.point);
        match self.code.blocks[self.block].innermost.map(|id| self.code.loop_points(id)) {
            Some(points) if next >= points.end => match warm_use(points.start) {
                Some(first) if first < points.end && self.is_resident(vreg) => {
                    u64::from(points.end - self.point + first - points.start)
                }
                _ => ELSEWHERE + ahead,
            },
            _ => ahead,
        }
    }

    /// The odds that from the start of `block` the value is read before any call.
    pub fn chance_of_use(&self, vreg: VReg, block: Block) -> f32 {
        let whole = self.code.blocks[block].frequency;
        let mut seen: SmallVec<[(VReg, Block, f32); SEARCH_REACH]> =
            smallvec![(vreg, block, whole)];
        let mut next = 0;
        let mut reached = 0.0;
        while let Some(&(vreg, block, reach)) = seen.get(next).filter(|_| reached < whole) {
            next += 1;
            let data = &self.code.blocks[block];
            let call = self.tables.first_call[block];
            let uses = self.live.uses_from(vreg, data.start());
            let uses = uses.iter().take_while(|found| found.at < data.end() && found.at <= call);
            if uses.clone().any(|found| !matches!(found.wish, Wish::Phi(_) | Wish::Nowhere)) {
                reached += reach;
                continue;
            }

            if call != Point::MAX {
                continue;
            }
            if data.edges.len() > SEARCH_REACH {
                reached += reach / 2.0;
                continue;
            }

            for edge in data.edges().map(|edge| &self.code.edges[edge]) {
                let start = self.code.blocks[edge.to].start();
                let reach = reach * edge.frequency / data.frequency;
                let as_phi = uses.clone().find_map(|found| match found.wish {
                    Wish::Phi(phi) if self.live.def[phi] == start => Some(phi),
                    _ => None,
                });
                let Some(vreg) =
                    as_phi.or(Some(vreg).filter(|&vreg| self.live.is_live_in(vreg, start)))
                else {
                    continue;
                };
                match seen.iter().position(|entry| entry.1 == edge.to) {
                    Some(known) => seen[known].2 += reach,
                    None if seen.len() == SEARCH_REACH => reached += reach / 2.0,
                    None => {
                        // In block order, so that a join has heard from all its paths before it is
                        // searched.
                        let place = next + seen[next..].partition_point(|entry| entry.1 < edge.to);
                        seen.insert(place, (vreg, edge.to, reach));
                    }
                }
            }
        }
        (reached / whole).min(1.0)
    }
}
