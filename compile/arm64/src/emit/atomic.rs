//! Atomic updates: one instruction where the processor has it, and a loop where it does not.

use tuco_asm_arm64::Mnemonic::*;
use tuco_asm_arm64::{Label, Mem, Operand};
use tuco_backend::select::build::{either, sized};
use tuco_platform::Arch;
use tuco_ssa::Type;

use super::inst::pointee;
use super::stubs::Task;
use super::{Emitter, R16, R17};
use crate::opcode::{Test, Update};

const VALUE: Operand = Operand::Reg(R16);
const STATUS: Operand = Operand::Reg(R17);

impl Emitter<'_> {
    fn atomic_operands(&mut self, inst: usize) -> [Operand; 3] {
        let args = self.resolve(inst);
        [pointee(args[0]), args[1], args[2]]
    }

    pub fn atomic(&mut self, inst: usize, update: Update, ty: Type) {
        let back = self.out.new_label();
        if self.out.options.cpu_level < Arch::ARM64_ATOMICS.level {
            let flag = self.symbols.data(Arch::ARM64_ATOMICS.flag);
            self.op(MOVBU, &[Mem::symbol(flag, 0).into(), VALUE]);
            self.tested = VALUE;
            let lacks = Test::Zero { is_wide: false, is_zero: true };
            self.branch_to_stub(lacks, Task::Exclusive { inst, update, ty, back });
        }

        let [place, operand, last] = self.atomic_operands(inst);
        let (forms, preparation) = match update {
            Update::Swap => ([SWPALB, SWPALH, SWPALW, SWPALD], None),
            Update::Add => ([LDADDALB, LDADDALH, LDADDALW, LDADDALD], None),
            Update::Or => ([LDORALB, LDORALH, LDORALW, LDORALD], None),
            Update::And => ([LDCLRALB, LDCLRALH, LDCLRALW, LDCLRALD], Some(MVN)),
            Update::CompareSwap => ([CASALB, CASALH, CASALW, CASALD], Some(MOVD)),
        };
        if let Some(op) = preparation {
            self.op(op, &[operand, VALUE]);
        }
        self.op(sized(ty, forms), &[preparation.map_or(operand, |_| VALUE), place, last]);
        if update == Update::CompareSwap {
            assert!(ty.size() >= 4, "Go has no narrower comparison");
            self.op(either(ty, CMPW, CMP), &[operand, VALUE]);
        }
        self.out.bind(back);
    }

    /// The same update from exclusive loads and stores.
    pub fn exclusive(&mut self, inst: usize, update: Update, ty: Type, back: Label) {
        let [place, operand, last] = self.atomic_operands(inst);
        let again = self.out.new_label();
        self.out.bind(again);

        let old = if update == Update::CompareSwap { VALUE } else { last };
        self.op(sized(ty, [LDAXRB, LDAXRH, LDAXRW, LDAXR]), &[place, old]);
        let mut combined = |op| {
            self.op(op, &[operand, old, VALUE]);
            VALUE
        };
        let new = match update {
            Update::Swap => operand,
            Update::Add => combined(ADD),
            Update::And => combined(AND),
            Update::Or => combined(ORR),
            Update::CompareSwap => {
                self.op(either(ty, CMPW, CMP), &[operand, old]);
                self.op(BNE, &[back.into()]);
                last
            }
        };

        self.op(sized(ty, [STLXRB, STLXRH, STLXRW, STLXR]), &[new, place, STATUS]);
        self.op(CBNZW, &[STATUS, again.into()]);
        self.op(JMP, &[back.into()]);
    }
}
