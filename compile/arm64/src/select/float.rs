//! Floating-point arithmetic and conversions.

use tuco_asm_arm64::Mnemonic::*;
use tuco_backend::select::build::*;
use tuco_ssa::{Op, Rounding, Value};

use super::Selector;

impl Selector<'_> {
    pub fn float(&mut self, value: Value) {
        let (single, double) = match self.func[value].op {
            Op::Add => (FADDS, FADDD),
            Op::Sub => (FSUBS, FSUBD),
            Op::Mul => (FMULS, FMULD),
            Op::Div => (FDIVS, FDIVD),
            Op::Neg => (FNEGS, FNEGD),
            Op::Sqrt => (FSQRTS, FSQRTD),
            Op::Round(Rounding::Even) => (FRINTNS, FRINTND),
            Op::Round(Rounding::Down) => (FRINTMS, FRINTMD),
            Op::Round(Rounding::Up) => (FRINTPS, FRINTPD),
            Op::Round(Rounding::TowardZero) => (FRINTZS, FRINTZD),
            _ => (FMADDS, FMADDD),
        };

        let op = either(self.func[value].ty, single, double);
        match *self.func.args(value) {
            [x] => self.emit(op, &[read(x), write(value)]),
            [x, y] => self.emit(op, &[read(y), read(x), write(value)]),
            [x, y, z] => self.emit(op, &[read(y), read(z), read(x), write(value)]),
            _ => unreachable!("no operation has more operands"),
        }
    }

    /// A float that is out of an integer's range gives the nearest integer, and a NaN gives zero.
    pub fn convert(&mut self, value: Value) {
        let x = self.func.arg(value, 0);
        let from = self.func[x].ty;
        let (narrow, wide) = match self.func[value].op {
            Op::IntToFloat => either(from, (SCVTFWS, SCVTFWD), (SCVTFS, SCVTFD)),
            Op::UnsignedToFloat => (UCVTFS, UCVTFD),
            Op::FloatToInt => either(from, (FCVTZSSW, FCVTZSS), (FCVTZSDW, FCVTZSD)),
            Op::FloatToUnsigned => either(from, (FCVTZUSW, FCVTZUS), (FCVTZUDW, FCVTZUD)),
            Op::FloatToFloat => either(from, (FMOVS, FCVTSD), (FCVTDS, FMOVD)),
            _ => (FMOVS, FMOVD),
        };
        self.emit(either(self.func[value].ty, narrow, wide), &[read(x), write(value)]);
    }
}
