//! The vocabulary in which the selector writes instructions.

use smallvec::SmallVec;
use tuco_obj::Sym;
use tuco_ssa::{Type, Value};

use super::Selector;
use crate::mir::{Address, Arg, Base, Inst, Kind, Operand, Props, Role, VReg};
use crate::{Machine, Reg};

/// An SSA value, or a register that the selector made up.
#[derive(Clone, Copy)]
pub enum Var {
    Value(Value),
    Temp(VReg),
    /// See [`Facts::derived`](super::Facts::derived).
    Derived(Value),
}

impl From<Value> for Var {
    #[inline]
    fn from(value: Value) -> Self {
        Var::Value(value)
    }
}

impl From<VReg> for Var {
    #[inline]
    fn from(vreg: VReg) -> Self {
        Var::Temp(vreg)
    }
}

/// An address together with the values in it.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: Address,
    pub base: Option<Var>,
    pub index: Option<Var>,
}

impl Place {
    #[inline]
    pub fn at(base: Base, offset: i32) -> Place {
        Place { address: Address { base, scale: 0, offset }, base: None, index: None }
    }

    pub fn based_on(base: impl Into<Var>, offset: i32) -> Place {
        Place { base: Some(base.into()), ..Place::at(Base::Operand, offset) }
    }

    pub fn indexed(mut self, index: impl Into<Var>, scale: u8) -> Place {
        (self.index, self.address.scale) = (Some(index.into()), scale);
        self
    }

    pub fn vars(self) -> impl Iterator<Item = Var> {
        self.base.into_iter().chain(self.index)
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
    Apply(u16),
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
pub fn sized<T: Copy>(ty: Type, forms: [T; 4]) -> T {
    forms[ty.size().trailing_zeros() as usize]
}

/// The 64-bit form, or the 32-bit form for anything narrower.
pub fn either<T>(ty: Type, narrow: T, wide: T) -> T {
    if ty.size() == 8 { wide } else { narrow }
}

impl<M: Machine> Selector<'_, M> {
    pub fn push_inst(&mut self, kind: Kind<M>, props: Props, parts: &[Part]) {
        let mut operands = SmallVec::<[Operand; 16]>::new();
        let mut add = |selector: &mut Self, role, var, fixed| {
            let vreg = match var {
                Var::Value(value) => selector.vreg(value),
                Var::Temp(vreg) => vreg,
                Var::Derived(value) => selector.derived(value),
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
                Part::Reserved(_) | Part::Imm(_) | Part::Sym(..) | Part::Apply(_) => {}
            }
        }
        let args = self.code.args.add(parts.iter().map_while(|&part| match part {
            Part::Operand(..) => Some(Arg::Operand),
            Part::Modify(..) => Some(Arg::Modify),
            Part::Reserved(reg) => Some(Arg::Reserved(reg)),
            Part::Imm(bits) => Some(Arg::Imm(bits)),
            Part::Sym(sym, offset) => Some(Arg::Sym(sym, offset)),
            Part::Mem(place) => Some(Arg::Mem(place.address)),
            Part::Apply(number) => Some(Arg::Apply(number)),
            Part::Implied(..) => None,
        }));
        let operands = self.code.operands.add(operands.iter().copied());
        self.code.insts.push(Inst {
            kind,
            props,
            args,
            operands,
            pos: self.pos,
            source: self.source,
        });
    }

    /// A register that the instruction may use as it likes.
    pub fn scratch(&mut self, ty: Type, fixed: Option<Reg>) -> Part {
        Part::Operand(Role::WriteEarly, self.temp(ty).into(), fixed)
    }
}
