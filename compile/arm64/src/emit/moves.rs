//! Copies between registers and the frame, and the making of constants.

use tuco_asm_arm64::Mnemonic::{self as Asm, *};
use tuco_asm_arm64::{Mem, Operand, Reg, Shape, constant};
use tuco_backend::alloc::Location;
use tuco_backend::emit::float_symbol;
use tuco_backend::mir::{Constant, VReg};
use tuco_backend::select::build::either;
use tuco_ssa::Type;

use super::{Emitter, F31, R17};
use crate::reg::{access, machine};

impl Emitter<'_> {
    /// The address of a spill slot, and what moves a `ty` to and from it.
    pub fn spill_slot(&self, location: Location, ty: Type) -> (Operand, Asm) {
        let frame = self.compiled.frame;
        let room = match location {
            Location::Stack(web) => frame.web(web),
            _ => frame.rooms[frame.parking.expect("the frame has room for parking")],
        };
        let size = room.size.min(8).max(ty.size());
        (self.in_frame(room.position, 0).into(), access(!ty.is_integer(), size))
    }

    pub fn copy(&mut self, ty: Type, from: Reg, to: Reg) {
        match ty {
            _ if from == to => {}
            Type::V128 => {
                self.op(VMOV, &[from, to].map(|reg| Operand::Vector(reg.number(), Shape::B16)))
            }
            _ => self.op(if ty.is_float() { FMOVD } else { MOVD }, &[from.into(), to.into()]),
        }
    }

    pub fn transfer(&mut self, vreg: VReg, from: Location, to: Location) {
        let data = self.code.vregs[vreg];
        let through = match (from, to) {
            (_, Location::Reg(reg)) | (Location::Reg(reg), _) => machine(reg),
            _ if data.ty.is_integer() => R17,
            _ => F31,
        };

        match (from, data.constant) {
            (Location::Reg(from), _) => self.copy(data.ty, machine(from), through),
            (Location::Constant, Some(constant)) => self.make(data.ty, constant, through),
            _ => {
                let (slot, op) = self.spill_slot(from, data.ty);
                self.op(op, &[slot, through.into()]);
            }
        }
        if !matches!(to, Location::Reg(_)) {
            let (slot, op) = self.spill_slot(to, data.ty);
            self.op(op, &[through.into(), slot]);
        }
    }

    fn make(&mut self, ty: Type, constant: Constant, to: Reg) {
        let bits = match constant {
            Constant::Bits(bits) => bits,
            Constant::Address(base, offset) => {
                return self.load_address(self.base_address(base, offset), to);
            }
        };
        if ty.is_integer() {
            return self.op(either(ty, MOVW, MOVD), &[Operand::Imm(bits as i64), to.into()]);
        }

        let number = either(ty, f32::from_bits(bits as u32).into(), f64::from_bits(bits));
        let source = match constant::float(number) {
            _ if bits == 0 => Reg::ZR.into(),
            Some(_) => Operand::Float(number.to_bits()),
            None => Mem::symbol(float_symbol(self.symbols, ty, bits), 0).into(),
        };
        self.op(either(ty, FMOVS, FMOVD), &[source, to.into()]);
    }

    pub fn load_address(&mut self, mem: Mem, to: Reg) {
        self.op(MOVD, &[Operand::Addr(mem), to.into()]);
    }
}
