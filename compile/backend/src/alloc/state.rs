//! What the registers hold at one point.

use crate::Machine;
use crate::mir::VReg;
use crate::reg::{Reg, RegSet};

#[derive(Clone, Copy, Default)]
pub struct State<M: Machine> {
    /// Meaningful only for the registers in `used`. A value may be in several.
    holders: M::Holders,
    pub used: RegSet,
    /// The registers whose value may be missing from its spill slot.
    pub dirty: RegSet,
}

impl<M: Machine> State<M> {
    #[inline]
    pub fn holder(&self, reg: Reg) -> VReg {
        self.holders[reg]
    }

    #[inline]
    pub fn holds(&self, reg: Reg, vreg: VReg) -> bool {
        self.used.contains(reg) && self.holder(reg) == vreg
    }

    #[inline]
    pub fn regs_of(&self, vreg: VReg) -> RegSet {
        self.used
            .iter()
            .filter(|&reg| self.holder(reg) == vreg)
            .fold(RegSet::EMPTY, |regs, reg| regs | reg)
    }

    /// Whether the value is in a register, and perhaps not in its spill slot.
    pub fn is_dirty(&self, vreg: VReg) -> bool {
        self.dirty.iter().any(|reg| self.holder(reg) == vreg)
    }

    #[inline]
    pub fn assign(&mut self, reg: Reg, vreg: VReg, dirty: bool) {
        self.holders[reg] = vreg;
        self.used |= reg;
        self.dirty = if dirty { self.dirty | reg } else { self.dirty - reg };
    }

    #[inline]
    pub fn release(&mut self, regs: impl Into<RegSet>) {
        self.used -= regs;
        self.dirty = self.dirty & self.used;
    }
}
