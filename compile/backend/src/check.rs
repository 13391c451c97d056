//! Checks register allocation, the frame and the stack maps by running the function on symbols.
//!
//! It trusts neither the allocator nor the live ranges. It follows which values each register and
//! frame word surely holds, and demands that:
//! - every operand is read from a place that holds its value, and is in the register that its
//!   instruction insists on;
//! - no result overwrites a register that its instruction has yet to read;
//! - every word that a stack map lists among the spills holds a pointer.
//!
//! A call empties the registers, and every word with a pointer that its map omits, since the stack
//! may have moved. Writing a slot empties the words that share its room, and taking the frame down
//! empties them all.

use tuco_base::IdVec;
use tuco_ssa::{Slot, Type};

use crate::alloc::{Location, Step};
use crate::frame::Position;
use crate::mir::{Arg, Base, Block, Edge, Kind, Operand, Role, VReg};
use crate::reg::{Reg, RegSet};
use crate::{Compiled, Machine};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Reg(Reg),
    Frame(Position),
}

/// Sorted pairs. A place holds several values when phis have given its contents more names.
#[derive(Clone, Default, PartialEq)]
struct Contents(Vec<(Place, VReg)>);

impl Contents {
    fn range(&self, place: Place) -> std::ops::Range<usize> {
        self.0.partition_point(|entry| entry.0 < place)
            ..self.0.partition_point(|entry| entry.0 <= place)
    }

    fn get(&self, place: Place) -> Vec<VReg> {
        self.0[self.range(place)].iter().map(|entry| entry.1).collect()
    }

    fn holds(&self, place: Place, vreg: VReg) -> bool {
        self.0.binary_search(&(place, vreg)).is_ok()
    }

    fn set(&mut self, place: Place, values: &[VReg]) {
        self.0.splice(self.range(place), values.iter().map(|&vreg| (place, vreg)));
    }
}

struct Checker<'a, M: Machine> {
    compiled: Compiled<'a, M>,
    contents: Contents,
    /// The first complaint about the steps run since it was last taken.
    problem: Option<String>,
}

pub(crate) fn run<M: Machine>(compiled: Compiled<M>) -> Result<(), String> {
    let code = compiled.code;
    let mut checker = Checker { compiled, contents: Contents::default(), problem: None };
    let mut entries: IdVec<Block, Option<Contents>> = code
        .blocks
        .values()
        .iter()
        .map(|block| block.preds.is_empty().then(Contents::default))
        .collect();
    let mut stale = IdVec::<Block, bool>::filled(code.blocks.len(), true);
    // What is known only shrinks from pass to pass, so a complaint made early would stand at the
    // end.
    while stale.values().contains(&true) {
        for (block, data) in code.blocks.iter() {
            if !std::mem::take(&mut stale[block]) {
                continue;
            }
            checker.contents = entries[block]
                .clone()
                .ok_or_else(|| format!("{block} comes before its predecessors"))?;
            checker.steps(compiled.allocation.blocks[block].clone());
            let exit = checker.contents.clone();
            for edge in data.edges() {
                checker.contents.clone_from(&exit);
                checker.cross(edge);
                let to = code.edges[edge].to;
                let mut met = entries[to].clone().unwrap_or_else(|| checker.contents.clone());
                met.0.retain(|&(place, vreg)| checker.contents.holds(place, vreg));
                stale[to] |= entries[to].replace(met.clone()) != Some(met);
            }
            if let Some(problem) = checker.problem.take() {
                return Err(format!("in {block}, {problem}"));
            }
        }
    }
    Ok(())
}

impl<M: Machine> Checker<'_, M> {
    fn demand(&mut self, holds: bool, problem: impl FnOnce() -> String) {
        if !holds {
            self.problem.get_or_insert_with(problem);
        }
    }

    fn describe(place: Option<Place>) -> String {
        match place {
            Some(Place::Reg(reg)) => M::register_name(reg).to_string(),
            Some(Place::Frame(position)) => format!("{position:?}"),
            None => "any place".into(),
        }
    }

    fn place(&mut self, location: Location) -> Option<Place> {
        let frame = self.compiled.frame;
        let room = match location {
            Location::Reg(reg) => return Some(Place::Reg(reg)),
            Location::Constant => return None,
            Location::Stack(web) => frame.web_rooms[web],
            Location::Parking => frame.parking,
        };
        self.demand(room.is_some(), || format!("{location:?} has no room"));
        room.map(|room| Place::Frame(frame.rooms[room].position))
    }

    fn steps(&mut self, range: std::ops::Range<usize>) {
        let mut preserved = RegSet::EMPTY;
        for &step in &self.compiled.allocation.steps[range] {
            match step {
                Step::Inst(index) => self.inst(index as usize, preserved),
                Step::Move { vreg, from, to, via } => {
                    let source = self.place(from);
                    let values = source.map_or(vec![vreg], |from| self.contents.get(from));
                    self.demand(values.contains(&vreg), || {
                        format!("{vreg} is not in {}", Self::describe(source))
                    });
                    via.inspect(|&via| self.contents.set(Place::Reg(via), &[]));
                    self.place(to).inspect(|&to| self.contents.set(to, &values));
                }
                Step::Swap(a, b) => {
                    let [in_a, in_b] = [a, b].map(|reg| self.contents.get(Place::Reg(reg)));
                    self.contents.set(Place::Reg(a), &in_b);
                    self.contents.set(Place::Reg(b), &in_a);
                }
                Step::Preserve(regs) => preserved = regs,
                Step::EnterFrame | Step::LeaveFrame => self
                    .contents
                    .0
                    .retain(|entry| !matches!(entry.0, Place::Frame(Position::Local(_)))),
                Step::Spill(vreg, _) => {
                    self.demand(false, || format!("the store of {vreg} was never placed"))
                }
            }
        }
    }

    fn cross(&mut self, edge: Edge) {
        let code = self.compiled.code;
        self.steps(self.compiled.allocation.edges[edge].clone());
        let mut by_arg: Vec<_> = code.phi_moves(edge).map(|(phi, arg)| (arg, phi)).collect();
        by_arg.sort_unstable();
        let mut phis: Vec<_> = by_arg.iter().map(|pair| pair.1).collect();
        phis.sort_unstable();
        let mut renamed = Vec::new();
        for &(place, vreg) in &self.contents.0 {
            let takers = by_arg[by_arg.partition_point(|pair| pair.0 < vreg)..]
                .iter()
                .take_while(|pair| pair.0 == vreg);
            renamed.extend(takers.map(|pair| (place, pair.1)));
            renamed.extend(phis.binary_search(&vreg).is_err().then_some((place, vreg)));
        }
        renamed.sort_unstable();
        self.contents.0 = renamed;
    }

    fn inst(&mut self, index: usize, preserved: RegSet) {
        let code = self.compiled.code;
        let inst = &code.insts[index];
        let operands = code.operands_of(index);
        for nth in 0..operands.len() {
            self.operand(index, operands, nth);
        }

        if let Some(survivors) = inst.kind.survivors(preserved) {
            self.contents
                .0
                .retain(|entry| !matches!(entry.0, Place::Reg(reg) if !survivors.contains(reg)));
        }

        if let Kind::Call(_) = inst.kind {
            self.collect_garbage(index);
        }

        for arg in &code.args[inst.args] {
            if let Arg::Mem(address) = arg
                && let Base::Slot(slot) = address.base
            {
                self.overwrite(slot);
            }
        }

        for operand in operands.iter().filter(|operand| operand.role.writes()) {
            self.contents.0.retain(|entry| entry.1 != operand.vreg);
            let location = match code.arrives_at_home(index, operand) {
                true => Some(Location::Stack(self.compiled.allocation.web[operand.vreg])),
                false => operand.reg.map(Location::Reg),
            };
            let place = location.and_then(|location| self.place(location));
            place.inspect(|&place| self.contents.set(place, &[operand.vreg]));
        }
    }

    fn operand(&mut self, index: usize, operands: &[Operand], nth: usize) {
        let Operand { vreg, role, fixed, reg } = operands[nth];
        let complaint = |what: &str| format!("{vreg} in instruction {index} {what}");
        let class = M::class_for(self.compiled.code.vregs[vreg].ty) - self.compiled.code.withheld;
        let may_lack_register = role == Role::Keep
            || role == Role::ReadAny
                && (M::IS_STACK_MACHINE || !self.compiled.code.is_constant(vreg));
        let fits = reg.map_or(may_lack_register, |reg| class.contains(reg));
        self.demand(fits && (fixed.is_none() || fixed == reg), || {
            complaint("is in the wrong kind of place")
        });
        if role.writes() {
            let source = nth
                .checked_sub(1)
                .map(|before| operands[before])
                .filter(|before| before.role == Role::Source);
            let early = role == Role::WriteEarly || source.is_some_and(|source| source.reg != reg);
            let clashes = |(at, other): (usize, &Operand)| {
                at != nth && other.reg == reg && (early || other.role.writes())
            };
            self.demand(!operands.iter().enumerate().any(clashes), || {
                complaint("overwrites another operand")
            });
        } else if role != Role::Keep && (reg.is_some() || !self.compiled.code.is_constant(vreg)) {
            let place = self.place(
                reg.map_or(Location::Stack(self.compiled.allocation.web[vreg]), Location::Reg),
            );
            let found = place.is_some_and(|place| self.contents.holds(place, vreg));
            self.demand(found, || complaint(&format!("is not in {}", Self::describe(place))));
        }
    }

    fn overwrite(&mut self, slot: Slot) {
        let position = self.compiled.frame.slot(slot);
        let size = self.compiled.func.slots[slot].size as i32;
        self.contents.0.retain(|entry| match (entry.0, position) {
            (Place::Frame(Position::Local(at)), Position::Local(start))
            | (Place::Frame(Position::Arg(at)), Position::Arg(start)) => {
                !(start..start + size).contains(&at)
            }
            _ => true,
        });
    }

    fn collect_garbage(&mut self, index: usize) {
        let Compiled { code, live, frame, maps, func, .. } = self.compiled;
        let map = maps.at_call(live.calls_before(index));
        let is_pointer = |vreg| code.vregs[vreg].ty == Type::Ptr;
        let live_slot = |slot: &Slot| {
            crate::live::covers(live.slot_spans(*slot), crate::mir::write_point(index))
        };
        let of_slots: Vec<_> =
            func.slots.ids().filter(live_slot).map(|slot| frame.slot(slot)).collect();
        for (room, data) in frame.rooms.iter() {
            let is_slot = || {
                of_slots.contains(&data.position)
                    || func.slots.iter().any(|(slot, _)| {
                        live.is_always_scanned(func, slot) && frame.slot_rooms[slot] == Some(room)
                    })
            };
            let place = Place::Frame(data.position);
            if maps.has_pointer(map, data.position) {
                let justified = self.contents.get(place).into_iter().any(is_pointer) || is_slot();
                self.demand(justified, || {
                    format!(
                        "the map of instruction {index} lists {place:?}, which may hold anything"
                    )
                });
            } else {
                let kept: Vec<_> = self
                    .contents
                    .get(place)
                    .into_iter()
                    .filter(|&vreg| !is_pointer(vreg))
                    .collect();
                self.contents.set(place, &kept);
            }
        }
    }
}
