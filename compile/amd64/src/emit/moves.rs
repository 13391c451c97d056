//! Copies between registers and the frame, and the making of constants.

use tuco_asm_amd64::{self as x86, Mem, Mnemonic as Asm, Operand};
use tuco_backend::Reg;
use tuco_backend::alloc::Location;
use tuco_backend::emit::float_symbol;
use tuco_backend::mir::{Base, Constant, VReg};
use tuco_obj::Sym;
use tuco_ssa::Type;

use super::Emitter;
use crate::reg::Amd64Reg;

/// Moves a float or a vector to or from memory.
pub fn float_move(size: u32) -> Asm {
    match size {
        4 => Asm::MOVSS,
        8 => Asm::MOVSD,
        16 => Asm::MOVUPS,
        _ => Asm::VMOVUPS,
    }
}

pub fn store_op(reg: Reg, size: u32) -> Asm {
    match (reg.is_float(), size) {
        (true, _) => float_move(size),
        (false, 1) => Asm::MOVB,
        (false, 2) => Asm::MOVW,
        (false, 4) => Asm::MOVL,
        (false, _) => Asm::MOVQ,
    }
}

pub fn load_op(reg: Reg, size: u32) -> Asm {
    match size {
        1 => Asm::MOVBLZX,
        2 => Asm::MOVWLZX,
        _ => store_op(reg, size),
    }
}

impl Emitter<'_> {
    /// The address of a spill slot, and how many bytes to move to and from it.
    pub fn spill_slot(&self, location: Location) -> (Mem, u32) {
        let frame = self.compiled.frame;
        let room = match location {
            Location::Stack(web) => frame.web(web),
            _ => frame.rooms[frame.parking.expect("the frame has room for parking")],
        };
        (self.in_frame(room.position, 0), room.size.min(8))
    }

    /// The same for a value that may be larger than a word.
    fn home(&self, location: Location, ty: Type) -> (Mem, u32) {
        let (slot, size) = self.spill_slot(location);
        (slot, size.max(ty.size()))
    }

    pub fn base_address(&self, base: Base, offset: i32) -> Mem {
        match base {
            Base::G => Mem::at(Reg::G.machine(), offset),
            Base::Sym(sym) => Mem::symbol(sym, offset),
            Base::Slot(slot) => self.in_frame(self.compiled.frame.slot(slot), offset),
            Base::Outgoing => Mem::at(x86::Reg::SP, offset.wrapping_add(self.pushed)),
            Base::Incoming => Mem::arg(offset),
            Base::Operand => unreachable!("its register is among the operands"),
        }
    }

    pub fn copy(&mut self, ty: Type, from: Reg, to: Reg) {
        if from != to {
            let op = match ty {
                Type::V256 => Asm::VMOVAPS,
                _ if to.is_float() => Asm::MOVAPS,
                Type::I64 | Type::Ptr => Asm::MOVQ,
                _ => Asm::MOVL,
            };
            self.op(op, &[from.holding(ty).into(), to.holding(ty).into()]);
        }
    }

    pub fn transfer(
        &mut self,
        vreg: VReg,
        from: Location,
        to: Location,
        via: Option<Reg>,
        keep_flags: bool,
    ) {
        let data = self.code.vregs[vreg];
        match (from, to, data.constant.filter(|_| from == Location::Constant)) {
            (Location::Reg(from), Location::Reg(to), _) => self.copy(data.ty, from, to),
            (Location::Reg(from), _, _) => {
                let (slot, size) = self.home(to, data.ty);
                self.op(store_op(from, size), &[from.holding(data.ty).into(), slot.into()]);
            }
            (_, Location::Reg(to), Some(constant)) => self.make(data.ty, constant, to, keep_flags),
            (_, Location::Reg(to), None) => {
                let (slot, size) = self.home(from, data.ty);
                self.op(load_op(to, size), &[slot.into(), to.holding(data.ty).into()]);
            }
            (_, _, Some(Constant::Bits(bits))) if i32::try_from(bits as i64).is_ok() => {
                self.op(Asm::MOVQ, &[Operand::Imm(bits as i64), self.spill_slot(to).0.into()]);
            }
            (_, _, Some(Constant::Address(Base::Sym(sym), offset)))
                if !self.out.options.addressing.is_movable() =>
            {
                self.op(Asm::MOVQ, &[Operand::Absolute(sym, offset), self.spill_slot(to).0.into()]);
            }
            _ => {
                let through = via.unwrap_or(Reg::AX);
                if via.is_none() {
                    // In a function without a frame, the collector would take the pushed word for a
                    // frame pointer.
                    self.out.allow_preemption(false);
                    self.push(through);
                }
                if data.ty.is_vector() {
                    self.move_words(data.ty, from, to, through);
                } else {
                    self.transfer(vreg, from, Location::Reg(through), None, keep_flags);
                    self.transfer(vreg, Location::Reg(through), to, None, keep_flags);
                }
                if via.is_none() {
                    self.pop(through);
                    self.out.allow_preemption(true);
                }
            }
        }
    }

    fn move_words(&mut self, ty: Type, from: Location, to: Location, through: Reg) {
        let slots = [from, to].map(|location| self.spill_slot(location).0);
        for offset in (0..ty.size() as i32).step_by(8) {
            let [from, to] = slots.map(|slot| Mem { offset: slot.offset + offset, ..slot });
            self.op(Asm::MOVQ, &[from.into(), through.operand()]);
            self.op(Asm::MOVQ, &[through.operand(), to.into()]);
        }
    }

    pub fn push(&mut self, reg: Reg) {
        self.op(Asm::PUSHQ, &[reg.operand()]);
        self.pushed += 8;
    }

    pub fn pop(&mut self, reg: Reg) {
        self.op(Asm::POPQ, &[reg.operand()]);
        self.pushed -= 8;
    }

    pub fn make(&mut self, ty: Type, constant: Constant, to: Reg, keep_flags: bool) {
        let (op, source) = match constant {
            Constant::Bits(0) if to.is_float() => (Asm::XORPS, to.operand()),
            Constant::Bits(bits) if to.is_float() => (
                load_op(to, ty.size()),
                Mem::symbol(float_symbol(self.symbols, ty, bits), 0).into(),
            ),
            Constant::Bits(0) if !keep_flags => (Asm::XORL, to.operand()),
            Constant::Bits(bits @ ..=0xffff_ffff) => {
                (Asm::MOVL, Operand::Imm((bits as i32).into()))
            }
            Constant::Bits(bits) => (Asm::MOVQ, Operand::Imm(bits as i64)),
            Constant::Address(Base::Sym(sym), offset) => {
                return self.load_symbol_address(sym, offset, to);
            }
            Constant::Address(base, offset) => (Asm::LEAQ, self.base_address(base, offset).into()),
        };
        self.op(op, &[source, to.operand()]);
    }

    pub fn load_symbol_address(&mut self, sym: Sym, offset: i32, to: Reg) {
        if self.out.options.addressing.is_movable() {
            self.op(Asm::LEAQ, &[Mem::symbol(sym, offset).into(), to.operand()]);
        } else {
            self.op(Asm::MOVL, &[Operand::Absolute(sym, offset), to.operand()]);
        }
    }
}
