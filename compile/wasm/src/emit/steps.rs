//! The instructions of the machine IR, and the moves between them.

use std::ops::Range;

use tuco_asm_wasm::Mnemonic::{self, *};
use tuco_asm_wasm::{Operand, SP, Writer};
use tuco_backend::alloc::{Location, Step};
use tuco_backend::mir::{self, Arg, Base, Constant, VReg};
use tuco_platform::wasm::ValueType;

use super::{Emitter, locals};
use crate::{Kind, Test, types};

impl Emitter<'_> {
    pub fn steps(&mut self, range: Range<usize>) {
        let mut steps = self.compiled.allocation.steps[range].iter().copied().peekable();
        while let Some(step) = steps.next() {
            match step {
                Step::Inst(index) => {
                    self.out.locate_at(index);

                    // A store's address comes before its value, so it is pushed ahead of the
                    // instruction whose result is spilled.
                    let result = self.result_of(index as usize);
                    let spill = steps.next_if(|next| {
                        matches!(*next, Step::Move { vreg, from: Location::Reg(_), to: Location::Stack(_), .. }
                            if Some(vreg) == result)
                    });
                    spill.inspect(|_| self.get(SP));
                    self.inst(index as usize);
                    if let Some(Step::Move { vreg, from, to, .. }) = spill {
                        self.fetch(vreg, from);
                        self.put_away(vreg, to);
                    }
                }
                Step::Move { vreg, from, to, .. } => {
                    if !matches!(to, Location::Reg(_)) {
                        self.get(SP);
                    }
                    self.fetch(vreg, from);
                    self.put_away(vreg, to);
                }
                _ => unreachable!("{step:?} is for other machines"),
            }
        }
    }

    fn result_of(&self, index: usize) -> Option<VReg> {
        let code = self.compiled.code;
        let last = code.operands_of(index).last().filter(|operand| operand.role.writes());
        last.filter(|_| matches!(code.insts[index].kind, Kind::Own(_))).map(|operand| operand.vreg)
    }

    fn inst(&mut self, index: usize) {
        let code = self.compiled.code;
        match code.insts[index].kind {
            Kind::Entry => self.take_closure(),
            Kind::Own(_) | Kind::Branch(_) => self.evaluate(index),
            Kind::Call(call) => self.make_call(index, self.compiled.func.calls[call].target),
            Kind::Return => self.leave(),
            Kind::TailCall(callee) => self.tail_call(callee),
            Kind::Unreachable if matches!(code.insts[index - 1].kind, Kind::Call(_)) => {}
            Kind::Unreachable => self.op(Unreachable),
            Kind::Trap(test, panic) => self.check(panic, |this| {
                this.evaluate(index);
                this.ops(if test == Test::Clear { &[I32Eqz] } else { &[] });
            }),
            Kind::Bounds { kind, signed } => self.check_bounds(kind, signed, |this| {
                let mut operands = code.operands_of(index).iter();
                for arg in &code.args[code.insts[index].args] {
                    match *arg {
                        Arg::Imm(bound) => this.with(I64Const, bound),
                        _ => this.operand(operands.next().expect("a bound has an operand")),
                    }
                }
            }),
            _ => {}
        }
    }

    fn take_closure(&mut self) {
        let context = Some(<crate::Wasm as tuco_backend::Machine>::CONTEXT);
        for operand in self.compiled.code.operands_of(0).iter().filter(|it| it.fixed == context) {
            self.with(GlobalGet, tuco_platform::wasm::CONTEXT);
            self.operand(operand);
        }
    }

    /// Runs the program of an instruction.
    pub fn evaluate(&mut self, index: usize) {
        let code = self.compiled.code;
        let mut operands = code.operands_of(index).iter();
        let mut immediate = Operand::None;
        for &arg in &code.args[code.insts[index].args] {
            match arg {
                Arg::Operand => self.operand(operands.next().expect("each has its operand")),
                Arg::Imm(value) => immediate = Operand::Int(value),
                Arg::Sym(sym, offset) => immediate = Operand::address(sym, offset),
                Arg::Mem(at) => immediate = Operand::Int(self.offset_in_frame(at.base, at.offset)),
                Arg::Apply(number) => {
                    let op = Mnemonic::from_number(number);
                    let operand = match (op, std::mem::replace(&mut immediate, Operand::None)) {
                        (Call, Operand::AddressOf(place)) => Operand::At(place),
                        (If, Operand::Int(ty)) => {
                            Operand::Type(ValueType::from_byte(ty as u8).expect("it is a type"))
                        }
                        (_, operand) => operand,
                    };
                    self.put(op, &[operand]);
                }
                Arg::Modify | Arg::Reserved(_) => unreachable!("{arg:?} is for other machines"),
            }
        }
    }

    fn operand(&mut self, &mir::Operand { vreg, role, reg, .. }: &mir::Operand) {
        let location = match reg {
            Some(reg) => Location::Reg(reg),
            None if self.compiled.code.is_constant(vreg) => Location::Constant,
            None => Location::Stack(self.compiled.allocation.web[vreg]),
        };
        if role.writes() { self.put_away(vreg, location) } else { self.fetch(vreg, location) }
    }

    fn offset_of_location(&self, location: Location) -> i64 {
        let frame = self.compiled.frame;
        self.offset_of(match location {
            Location::Stack(web) => frame.web(web).position,
            _ => frame.rooms[frame.parking.expect("it is in use")].position,
        })
    }

    fn fetch(&mut self, vreg: VReg, from: Location) {
        let data = self.compiled.code.vregs[vreg];
        match (from, data.constant) {
            (Location::Reg(reg), _) => self.get(locals::of(reg, types::held_as(data.ty))),
            (Location::Constant, Some(Constant::Bits(bits))) => {
                let (op, immediate) = types::constant(data.ty, bits as i64);
                self.with(op, immediate);
            }
            (Location::Constant, Some(Constant::Address(Base::Sym(sym), offset))) => {
                self.put(I64Const, &[Operand::address(sym, offset)])
            }
            (Location::Constant, Some(Constant::Address(base, offset))) => {
                self.get(SP);
                self.add_constant(self.offset_in_frame(base, offset) as i32);
                self.op(I64ExtendI32U);
            }
            _ => {
                self.get(SP);
                self.with(types::load(data.ty), self.offset_of_location(from));
            }
        }
    }

    /// Takes the value on the stack and, unless it goes to a register, SP from below it.
    fn put_away(&mut self, vreg: VReg, to: Location) {
        let ty = self.compiled.code.vregs[vreg].ty;
        match to {
            Location::Reg(reg) => self.set(locals::of(reg, types::held_as(ty))),
            _ => self.with(types::store(ty), self.offset_of_location(to)),
        }
    }
}
