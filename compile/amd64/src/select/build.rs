//! The vocabulary in which the selector writes instructions.

use smallvec::SmallVec;
use tuco_asm_amd64::Mnemonic as Asm;
use tuco_backend::Reg;
use tuco_backend::mir::{Arg, Operand, Props, Role, VReg};
use tuco_obj::Sym;
use tuco_ssa::{Type, Value};

use super::Selector;
use super::address::Place;
use crate::opcode::Opcode;
use crate::{Inst, Kind};

/// An SSA value, or a register that the selector made up.
#[derive(Clone, Copy)]
pub enum Var {
    Value(Value),
    Temp(VReg),
    /// See `Facts::eighth`.
    Eighth(Value),
}

impl From<Value> for Var {
    fn from(value: Value) -> Self {
        Var::Value(value)
    }
}

impl From<VReg> for Var {
    fn from(vreg: VReg) -> Self {
        Var::Temp(vreg)
    }
}

/// One part of an instruction. `Implied` parts come last.
#[derive(Clone, Copy)]
pub enum Part {
    Operand(Role, Var, Option<Reg>),
    Implied(Role, Var, Option<Reg>),
    Modify(Var, Var),
    Reserved(Reg),
    Imm(i64),
    Sym(Sym, i32),
    Mem(Place),
}

pub fn read(var: impl Into<Var>) -> Part {
    Part::Operand(Role::Read, var.into(), None)
}

pub fn read_any(var: impl Into<Var>) -> Part {
    Part::Operand(Role::ReadAny, var.into(), None)
}

pub fn write(var: impl Into<Var>) -> Part {
    Part::Operand(Role::Write, var.into(), None)
}

pub fn modify(from: impl Into<Var>, to: impl Into<Var>) -> Part {
    Part::Modify(from.into(), to.into())
}

pub fn reads_in(reg: Reg, var: impl Into<Var>) -> Part {
    Part::Implied(Role::Read, var.into(), Some(reg))
}

pub fn writes_in(reg: Reg, var: impl Into<Var>) -> Part {
    Part::Implied(Role::Write, var.into(), Some(reg))
}

pub fn writes_early_in(reg: Reg, var: impl Into<Var>) -> Part {
    Part::Implied(Role::WriteEarly, var.into(), Some(reg))
}

/// The form of an operation for this exact width.
pub fn sized(ty: Type, forms: [Asm; 4]) -> Asm {
    forms[ty.size().trailing_zeros() as usize]
}

/// The 64-bit form, or the 32-bit form for anything narrower.
pub fn either(ty: Type, narrow: Asm, wide: Asm) -> Asm {
    if ty.size() == 8 { wide } else { narrow }
}

impl Selector<'_> {
    pub fn emit(&mut self, op: Asm, parts: &[Part]) {
        self.emit_kind(Opcode::Plain(op), Props::empty(), parts);
    }

    pub fn emit_with(&mut self, op: Asm, props: Props, parts: &[Part]) {
        self.emit_kind(Opcode::Plain(op), props, parts);
    }

    /// Emits an instruction that leaves the flags alone.
    pub fn emit_move(&mut self, op: Asm, parts: &[Part]) {
        self.emit_with(op, Props::KEEPS_FLAGS, parts);
    }

    #[inline]
    pub fn emit_kind(&mut self, kind: impl Into<Kind>, props: Props, parts: &[Part]) {
        self.push_inst(kind.into(), props, parts);
    }

    fn push_inst(&mut self, kind: Kind, props: Props, parts: &[Part]) {
        let mut operands = SmallVec::<[Operand; 16]>::new();
        let mut add = |selector: &mut Self, role, var, fixed| {
            let vreg = match var {
                Var::Value(value) => selector.vreg(value),
                Var::Temp(vreg) => vreg,
                Var::Eighth(value) => selector.eighth(value),
            };
            operands.push(Operand { vreg, role, fixed, reg: None });
        };
        for &part in parts {
            match part {
                Part::Operand(role, var, fixed) | Part::Implied(role, var, fixed) => {
                    add(self, role, var, fixed)
                }
                Part::Modify(from, to) => {
                    add(self, Role::Source, from, None);
                    add(self, Role::Write, to, None);
                }
                Part::Mem(place) => place.vars().for_each(|var| add(self, Role::Read, var, None)),
                Part::Reserved(_) | Part::Imm(_) | Part::Sym(..) => {}
            }
        }
        let args = self.code.args.add(parts.iter().map_while(|&part| match part {
            Part::Operand(..) => Some(Arg::Operand),
            Part::Modify(..) => Some(Arg::Modify),
            Part::Reserved(reg) => Some(Arg::Reserved(reg)),
            Part::Imm(bits) => Some(Arg::Imm(bits)),
            Part::Sym(sym, offset) => Some(Arg::Sym(sym, offset)),
            Part::Mem(place) => Some(Arg::Mem(place.address)),
            Part::Implied(..) => None,
        }));
        let operands = self.code.operands.add(operands.iter().copied());
        self.code.insts.push(Inst { kind, props, args, operands, pos: self.pos });
    }

    /// A register that the instruction may use as it likes.
    pub fn scratch(&mut self, ty: Type, fixed: Option<Reg>) -> Part {
        Part::Operand(Role::WriteEarly, self.temp(ty).into(), fixed)
    }
}
