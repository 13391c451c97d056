//! Drops a comparison whose flags are already set, which can only be seen once the moves are in
//! place.

use tuco_asm_amd64::{self as x86, Mnemonic as Asm, Operand};

use super::Emitter;
use crate::Kind;
use crate::cc::Cc;
use crate::opcode::Opcode;

/// How many instructions to look back over.
const REACH: usize = 4;

/// The TEST that does for a comparison with zero, and the operations whose zero flag does as well.
fn zero_test(compare: Asm) -> Option<(Asm, &'static [Asm])> {
    use Asm::*;
    Some(match compare {
        CMPB => (TESTB, &[]),
        CMPW => (TESTW, &[]),
        CMPL => (TESTL, &[ADDL, SUBL, ANDL, ORL, XORL, INCL, DECL, NEGL]),
        CMPQ => (TESTQ, &[ADDQ, SUBQ, ANDQ, ORQ, XORQ, INCQ, DECQ, NEGQ, ANDL]),
        _ => return None,
    })
}

/// Whether `inst` leaves the flags and the registers among `args` as they were.
fn is_transparent(inst: &x86::Inst, args: &[Operand]) -> bool {
    use Asm::*;
    match inst.op {
        JEQ | JNE | JLT | JLE | JGT | JGE | JCS | JCC | JHI | JLS => true,
        op if matches!(op, MOVL | MOVQ | MOVBLZX | LEAQ) || Cc::is_conditional_move(op) => {
            inst.operand(1).is_some_and(|result| !args.contains(&result))
        }
        _ => false,
    }
}

impl Emitter<'_> {
    pub fn plain(&mut self, index: usize, op: Asm, args: &[Operand]) {
        if zero_test(op).is_none() {
            return self.op(op, args);
        }
        let reads_only_zero_flag = match self.code.insts[index + 1].kind {
            Kind::Branch(cc) | Kind::Trap(cc, _) | Kind::Own(Opcode::Select { cc, .. }) => {
                matches!(cc, Cc::Eq | Cc::Ne)
            }
            kind => matches!(kind, Kind::Own(Opcode::Plain(Asm::SETEQ | Asm::SETNE))),
        };
        self.compare(op, args[0], args[1], reads_only_zero_flag);
    }

    pub fn compare(&mut self, op: Asm, x: Operand, y: Operand, reads_only_zero_flag: bool) {
        let (op, args, setters) = match (zero_test(op), x, y) {
            (Some((test, setters)), Operand::Reg(_), Operand::Imm(0)) => (test, [x, x], setters),
            _ => (op, [x, y], &[][..]),
        };
        let earlier = self
            .out
            .function
            .body
            .iter()
            .rev()
            .take(REACH)
            .find(|inst| !is_transparent(inst, &args));
        let is_known = earlier.is_some_and(|earlier| {
            let repeats = earlier.op == op && earlier.operands().eq(args);
            repeats
                || reads_only_zero_flag
                    && setters.contains(&earlier.op)
                    && earlier.operands().last() == Some(x)
        });
        if !is_known || args.iter().any(|arg| matches!(arg, Operand::Mem(_))) {
            self.op(op, &args);
        }
    }
}
