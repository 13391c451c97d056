//! Gives registers to the operands of one instruction.

use super::{Allocator, Location, Step};
use crate::mir::{Arg, Kind, Operand, Point, Props, Role, VReg, read_point};
use crate::reg::{Reg, RegSet};
use crate::{Machine, Opcode};

/// The registers that the current instruction has spoken for.
#[derive(Clone, Copy, Default)]
struct Claims {
    fixed: RegSet,
    read: RegSet,
    written: RegSet,
    /// Those of `read` that were loaded for it.
    fetched: RegSet,
}

/// How well an operand suits being overwritten by a result, from worst to best.
#[derive(PartialEq, PartialOrd)]
enum Overwriting {
    /// It would have to be copied first.
    StillNeeded,
    /// It must be loaded, though as the other operand it might have been read from memory.
    Spilled,
    /// It must be made in a register either way.
    Constant,
    Dying,
    /// It dies in the very register that the result is wanted in.
    DyingInPlace,
}

impl Claims {
    fn all(self) -> RegSet {
        self.fixed | self.read | self.written
    }
}

impl<M: Machine> Allocator<'_, M> {
    pub fn allocate_inst(&mut self, index: usize) {
        let kind = self.code.insts[index].kind;
        let list = self.code.insts[index].operands;
        if list.is_empty() && !matches!(kind, Kind::BulkBarrier(_)) {
            return self.out.steps.push(Step::Inst(index as u32));
        }

        let mut operands = self.take_operands(index);
        if self.code.insts[index].props.contains(Props::COMMUTES) {
            self.commute(index, &mut operands);
        }
        let fixed = operands.iter().fold(RegSet::EMPTY, |all, operand| all | operand.fixed);
        let mut claims = Claims { fixed, ..Claims::default() };
        if !claims.fixed.is_empty() {
            self.place_fixed(&mut operands, &mut claims);
        }
        self.place_reads(index, &mut operands, &mut claims);

        // While the operands still have their registers, make room for the results that may not
        // take them.
        for operand in operands.iter_mut().filter(|operand| operand.role.writes()) {
            match operand.fixed {
                Some(reg) if operand.role == Role::Write => self.rescue(reg, claims),
                None if operand.role == Role::WriteEarly => {
                    let reg = self.obtain(None, self.class(operand.vreg) - claims.all());
                    operand.reg = Some(reg);
                    claims.written |= reg;
                }
                _ => {}
            }
        }

        // The other results may have the registers of operands that die here.
        for operand in operands.iter().filter(|operand| !operand.role.writes()) {
            if !self.outlives_inst(operand.vreg) {
                self.state.release(self.state.regs_of(operand.vreg));
            }
        }
        if matches!(kind, Kind::Barrier { .. } | Kind::BulkBarrier(_)) {
            self.out.steps.push(Step::Preserve(self.state.used));
        }
        self.place_writes(&mut operands, claims);

        self.finish(index, operands);
    }

    /// A copy of an instruction's operands, for `finish` to put back.
    fn take_operands(&mut self, index: usize) -> Vec<Operand> {
        let mut operands = std::mem::take(&mut self.tables.operands);
        operands.extend(self.code.operands_of(index).iter().copied());
        operands
    }

    /// Records the instruction, and puts the results that anything reads in their registers.
    fn finish(&mut self, index: usize, mut operands: Vec<Operand>) {
        self.out.steps.push(Step::Inst(index as u32));
        let list = self.code.insts[index].operands;
        for (nth, operand) in operands.iter().enumerate() {
            self.code.operands[list][nth] = *operand;
            if operand.role.writes()
                && !self.live.uses(operand.vreg).is_empty()
                && !self.code.arrives_at_home(index, operand)
            {
                self.state.assign(operand.reg.expect("results have registers"), operand.vreg, true);
            }
        }
        operands.clear();
        self.tables.operands = operands;
    }

    /// A constant is kept while its block or its loop has more use for it.
    fn outlives_inst(&self, vreg: VReg) -> bool {
        if !self.code.is_constant(vreg) {
            return self.live.is_live_at(vreg, self.point + 1);
        }
        let end = self.code.blocks[self.block].end().min(self.next_call);
        self.live.uses_from(vreg, self.point + 1).first().is_some_and(|next| next.at < end)
            || self.is_resident(vreg)
    }

    /// Swaps the first two operands if the other is the better one to overwrite.
    fn commute(&mut self, index: usize, operands: &mut [Operand]) {
        let wanted = operands[1].fixed.or_else(|| self.hint(operands[2].vreg, self.point).0);
        let merit = |vreg| {
            let regs = self.state.regs_of(vreg);
            match regs.first() {
                None if self.code.is_constant(vreg) => Overwriting::Constant,
                None => Overwriting::Spilled,
                Some(_) if self.outlives_inst(vreg) => Overwriting::StillNeeded,
                Some(_) if wanted.is_some_and(|reg| regs.contains(reg)) => {
                    Overwriting::DyingInPlace
                }
                Some(_) => Overwriting::Dying,
            }
        };
        if merit(operands[0].vreg) > merit(operands[1].vreg) {
            (operands[0].vreg, operands[1].vreg) = (operands[1].vreg, operands[0].vreg);
            if let Kind::Own(op) = &mut self.code.insts[index].kind {
                *op = op.commuted();
            }
        }
    }

    /// Copies a value into a free register.
    fn fetch(&mut self, vreg: VReg, reg: Reg) {
        let from = self.locate(&self.state, vreg, None);
        self.out.steps.push(Step::Move { vreg, from, to: Location::Reg(reg), via: None });
        self.state.assign(
            reg,
            vreg,
            matches!(from, Location::Reg(from) if self.state.dirty.contains(from)),
        );
    }

    /// Empties a register, moving its value to another unless that one's value is needed sooner.
    fn vacate(&mut self, reg: Reg, claims: Claims, read_here: bool) {
        let vreg = self.state.holder(reg);
        let others = M::class_of(reg) - self.code.withheld - claims.all();
        let has_copy = !(self.state.regs_of(vreg) - claims.fixed).is_empty();
        if !has_copy && (read_here || !self.is_expendable(reg)) {
            let has_room = !(others - self.state.used).is_empty();
            if has_room || read_here || self.victim(others | reg) != reg {
                let to = self.obtain(
                    self.hint(vreg, self.point + 1)
                        .0
                        .filter(|&hint| !self.state.used.contains(hint)),
                    others,
                );
                self.fetch(vreg, to);
            }
        }
        self.evict(reg);
    }

    fn place_fixed(&mut self, operands: &mut [Operand], claims: &mut Claims) {
        for nth in 0..operands.len() {
            let Operand { vreg, role, fixed: Some(reg), .. } = operands[nth] else { continue };
            operands[nth].reg = Some(reg);
            if role == Role::Write {
                continue;
            }

            if self.state.used.contains(reg) && !self.state.holds(reg, vreg) {
                let holder = self.state.holder(reg);
                self.vacate(reg, *claims, operands.iter().any(|operand| operand.vreg == holder));
            }
            if role == Role::WriteEarly {
                claims.written |= reg;
            } else {
                if !self.state.used.contains(reg) {
                    self.fetch(vreg, reg);
                }
                claims.read |= reg;
            }
        }
    }

    fn place_reads(&mut self, index: usize, operands: &mut [Operand], claims: &mut Claims) {
        let is_free_read = |operand: &Operand| {
            matches!(operand.role, Role::Read | Role::ReadAny | Role::Source)
                && operand.fixed.is_none()
        };
        // Those already in registers come first, so that fetching the others does not evict them.
        let mut missing = false;
        for operand in operands.iter_mut().filter(|operand| is_free_read(operand)) {
            operand.reg = self.state.regs_of(operand.vreg).preferably_without(claims.fixed).first();
            claims.read |= operand.reg;
            missing |= operand.reg.is_none();
        }

        if !missing {
            return;
        }

        let inst = &self.code.insts[index];
        let mut reads_memory =
            self.code.args[inst.args].iter().any(|arg| matches!(arg, Arg::Mem(_)));
        let is_barrier = matches!(inst.kind, Kind::Barrier { .. });
        for nth in (0..operands.len()).rev() {
            let Operand { vreg, role, reg: None, .. } = operands[nth] else { continue };
            if !is_free_read(&operands[nth]) {
                continue;
            }

            let allowed = self.class(vreg) - claims.all();
            let mut reg = self.state.regs_of(vreg).first();
            let may_stay =
                role == Role::ReadAny && (M::IS_STACK_MACHINE || is_barrier || !reads_memory);
            if reg.is_none() && may_stay && self.is_better_left_in_memory(vreg, allowed) {
                reads_memory = true;
            } else if reg.is_none() {
                let hinted = if role == Role::Source { operands[nth + 1].vreg } else { vreg };
                let to = self.obtain(self.hint(hinted, self.point).0, allowed);
                self.fetch(vreg, to);
                reg = Some(to);
                claims.fetched |= to;
            }
            operands[nth].reg = reg;
            claims.read |= reg;
        }
    }

    fn is_better_left_in_memory(&self, vreg: VReg, allowed: RegSet) -> bool {
        if M::IS_STACK_MACHINE {
            let is_crowded = (allowed - self.state.used).is_empty();
            return self.code.is_constant(vreg) || is_crowded || !self.is_used_before_call(vreg);
        }
        if self.code.is_constant(vreg) || self.tables.facts[vreg].narrow_home {
            return false;
        }
        !self.is_used_again(vreg) || (allowed - self.state.used).is_empty()
    }

    /// Whether the value's next use comes before the next call, in the order of the blocks.
    fn is_used_before_call(&self, vreg: VReg) -> bool {
        let calls_before = |point: Point| self.live.calls_before(point as usize / 2);
        let next = self.live.uses_from(vreg, self.point + 1).first();
        next.is_some_and(|next| calls_before(next.at) == calls_before(self.point))
    }

    /// Whether the value is wanted in a register again before the block's end or next call, or by
    /// the loop's header.
    fn is_used_again(&self, vreg: VReg) -> bool {
        let horizon = self.next_call.min(self.code.blocks[self.block].end());
        self.live.uses_from(vreg, self.point + 1).first().is_some_and(|next| next.at <= horizon)
            || self.next_call == Point::MAX && self.is_resident(vreg)
    }

    /// Frees a register that the instruction overwrites once it has read its operands.
    fn rescue(&mut self, reg: Reg, claims: Claims) {
        if self.state.used.contains(reg) {
            if self.outlives_inst(self.state.holder(reg)) {
                self.vacate(reg, claims, false);
            }
            self.state.release(reg);
        }
    }

    fn place_writes(&mut self, operands: &mut [Operand], mut claims: Claims) {
        for nth in 0..operands.len() {
            let Operand { vreg, role: Role::Write, fixed: None, .. } = operands[nth] else {
                continue;
            };
            let (hint, phi) = self.hint(vreg, self.point);
            let fixed_results = operands
                .iter()
                .filter(|operand| operand.role.writes())
                .fold(RegSet::EMPTY, |all, operand| all | operand.fixed);
            let allowed = self.class(vreg) - claims.written - fixed_results;
            let reg = match nth.checked_sub(1).map(|before| operands[before]) {
                Some(Operand { role: Role::Source, reg: Some(source), .. }) => self.update_in(
                    source,
                    claims.fetched.contains(source),
                    hint,
                    allowed - claims.read,
                ),
                _ => {
                    let just_freed = ((claims.read & allowed) - self.state.used).first();
                    let available = |&reg: &Reg| {
                        allowed.contains(reg)
                            && (!self.state.used.contains(reg) || self.is_expendable(reg))
                    };
                    self.obtain(
                        hint.filter(available)
                            .or(just_freed.filter(|&reg| self.may_keep(reg, vreg))),
                        allowed,
                    )
                }
            };
            operands[nth].reg = Some(reg);
            claims.written |= reg;
            if let Some(phi) = phi {
                self.tables.facts[phi].phi_reg = Some(reg);
            }
        }
    }

    /// Whether a result can take over its operand's register without getting in the way of what is
    /// meant for it.
    fn may_keep(&self, reg: Reg, vreg: VReg) -> bool {
        let short_lived =
            self.live.spans(vreg).last().is_none_or(|span| span.end <= self.point + 3);
        let reserved = self.code.blocks[self.block]
            .innermost
            .is_some_and(|id| self.tables.loops[id].reserved.contains(reg));
        let demanded = self
            .tables
            .demanded
            .get(self.point as usize / 2 + 1)
            .is_some_and(|regs| regs.contains(reg));
        short_lived || !reserved && !demanded
    }

    /// The register for a result that starts as a copy of `source`.
    fn update_in(&mut self, source: Reg, fetched: bool, hint: Option<Reg>, others: RegSet) -> Reg {
        if !self.state.used.contains(source) {
            return source;
        }
        let spare_copy = self.state.regs_of(self.state.holder(source)).len() > 1;
        let crowded =
            || (others - self.state.used).is_empty() && self.victim(others | source) == source;
        if spare_copy
            || fetched && !self.is_used_again(self.state.holder(source))
            || self.is_expendable(source)
            || crowded()
        {
            self.evict(source);
            return source;
        }
        self.obtain(hint, others)
    }

    pub fn allocate_call(&mut self, index: usize) {
        let mut operands = self.take_operands(index);

        // No register survives, so whatever outlives the call must be in its spill slot.
        for reg in self.state.dirty.iter() {
            let vreg = self.state.holder(reg);
            if self.state.dirty.contains(reg) && self.live.is_live_at(vreg, self.point + 1) {
                self.plan_store(vreg, reg, self.frequency);
                self.state.dirty -= self.state.regs_of(vreg);
            }
        }

        let mut busy = RegSet::EMPTY;
        for operand in operands.iter_mut() {
            operand.reg = operand.fixed;
            if let (Some(reg), Role::Read) = (operand.fixed, operand.role) {
                let from = self.locate(&self.state, operand.vreg, Some(reg));
                self.tables.moves.add(operand.vreg, from, Location::Reg(reg));
                busy |= reg;
            }
        }

        // What is left locates the callee. It may already be among the arguments.
        for nth in 0..operands.len() {
            let Operand { vreg, reg: None, .. } = operands[nth] else { continue };
            operands[nth].reg = operands
                .iter()
                .find_map(|other| other.reg.filter(|_| other.vreg == vreg))
                .or_else(|| {
                    let spare = (M::INTEGER - self.code.withheld - busy)
                        .preferably_without(self.state.used);
                    let reg = (self.state.regs_of(vreg) - busy).first().or(spare.first())?;
                    let from = self.locate(&self.state, vreg, Some(reg));
                    self.tables.moves.add(vreg, from, Location::Reg(reg));
                    busy |= reg;
                    Some(reg)
                });
        }

        self.tables.moves.resolve(busy | self.code.withheld, &mut self.out.steps);
        self.state.release(self.state.used);
        self.finish(index, operands);

        let calls = &self.live.calls;
        let next = calls.get(calls.partition_point(|&call| call as usize <= index));
        let next = next.filter(|&&call| call < self.code.blocks[self.block].insts.end);
        self.next_call = next.map_or(Point::MAX, |&call| read_point(call as usize));
    }
}
