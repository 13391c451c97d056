//! The fields that hold registers.

use super::{Context, Encoded, Refusal};
use crate::{Bank, Extension, Inst, Operand, Reg, Shift};

/// What the processor does then is not defined.
pub(super) const UNPREDICTABLE: Refusal = Refusal::Invalid("constrained unpredictable behavior");

/// A number is multiplied by its *places*, which may put it in two fields.
#[derive(Clone, Copy)]
pub(super) enum RegisterField {
    Plain(Bank, u32),
    /// A general register, or RSP.
    Stack(u32),
    /// ZR alone, which the form's own bits have.
    Zero,
    Shifted {
        may_rotate: bool,
    },
    Extended,
    /// Where an exclusive store says whether it failed.
    Status,
    Pair {
        bank: Bank,
        is_loaded: bool,
    },
    /// An even register and the next, of which the first goes at this bit.
    EvenPair(u32),
}

fn number(reg: Reg) -> u32 {
    reg.number().into()
}

fn general(reg: Reg) -> Encoded {
    if reg.bank() == Bank::General { Ok(number(reg)) } else { Err(Refusal::Mismatch) }
}

/// Whether `inst` loads or stores `reg`.
pub(super) fn transfers(inst: &Inst, reg: Reg) -> bool {
    inst.operands().iter().take(2).any(|&operand| match operand {
        Operand::Reg(only) => only == reg,
        Operand::Pair(first, second) => first == reg || second == reg,
        _ => false,
    })
}

impl RegisterField {
    #[inline]
    pub fn encode(self, operand: Operand, context: Context) -> Encoded {
        use RegisterField::*;
        match (self, operand) {
            (Plain(bank, places), Operand::Reg(reg)) if reg.bank() == bank => {
                Ok(number(reg) * places)
            }
            (Stack(places), Operand::Reg(reg)) if reg.is_base() => Ok(number(reg) * places),
            (Zero, Operand::Reg(Reg::ZR)) => Ok(0),

            (Shifted { .. }, Operand::Reg(reg)) => Ok(general(reg)? << 16),
            (Shifted { may_rotate: false }, Operand::Shifted(_, Shift::Rotate, _)) => {
                Err(Refusal::Invalid("unsupported shift operator"))
            }
            (Shifted { .. }, Operand::Shifted(_, _, amount))
                if u32::from(amount) >= context.width() =>
            {
                Err(Refusal::Invalid("shift amount out of range"))
            }
            (Shifted { .. }, Operand::Shifted(reg, shift, amount)) => {
                Ok((shift as u32) << 22 | general(reg)? << 16 | u32::from(amount) << 10)
            }

            (Extended, Operand::Reg(reg)) => extended(reg, whole(context), 0),
            (Extended, Operand::Shifted(reg, Shift::Left, amount)) => {
                extended(reg, whole(context), amount)
            }
            (Extended, Operand::Extended(reg, extension, amount)) => {
                extended(reg, extension, amount)
            }

            (Status, Operand::Reg(reg)) => {
                let is_base = context.inst.address().is_some_and(|mem| mem.base == reg);
                if is_base || transfers(context.inst, reg) {
                    return Err(UNPREDICTABLE);
                }
                Ok(general(reg)? << 16)
            }
            (Pair { bank, is_loaded }, Operand::Pair(first, second)) => {
                if first.bank() != bank || second.bank() != bank {
                    return Err(Refusal::Invalid("invalid register pair"));
                }
                if is_loaded && first == second {
                    return Err(UNPREDICTABLE);
                }
                Ok(number(second) << 10 | number(first))
            }
            (EvenPair(shift), Operand::Pair(first, second)) => {
                let first = general(first)?;
                if first % 2 != 0 || general(second)? != first + 1 {
                    return Err(Refusal::Invalid("a pair must be an even register and the next"));
                }
                Ok(first << shift)
            }
            _ => Err(Refusal::Mismatch),
        }
    }
}

/// The extension that changes nothing.
fn whole(context: Context) -> Extension {
    if context.is_wide() { Extension::UXTX } else { Extension::UXTW }
}

fn extended(reg: Reg, extension: Extension, amount: u8) -> Encoded {
    if amount > 4 {
        return Err(Refusal::Invalid("shift amount out of range 0 to 4"));
    }
    Ok(general(reg)? << 16 | (extension as u32) << 13 | u32::from(amount) << 10)
}
