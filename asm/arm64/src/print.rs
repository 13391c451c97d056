//! Prints an instruction, for a listing or as exact assembly.

use std::fmt::{self, Display, Formatter, from_fn};

use tuco_asm_core::listing::Spelling;
use tuco_obj::Symbols;

use crate::{Extension, Inst, Mem, Operand, Reg, Shift, Suffix};

/// By the logarithm of a lane's size.
pub(crate) const LANE_LETTERS: [&str; 4] = ["B", "H", "S", "D"];

pub(crate) fn instruction(
    f: &mut Formatter,
    inst: &Inst,
    symbols: &Symbols,
    spelling: Spelling,
) -> fmt::Result {
    write!(f, "{}{}", inst.op, Suffix::ALL[inst.suffix as usize].1)?;
    for (nth, &each) in inst.operands().iter().enumerate() {
        f.write_str(if nth == 0 { "\t" } else { ", " })?;
        operand(f, each, symbols, spelling)?;
    }
    Ok(())
}

fn operand(
    f: &mut Formatter,
    operand: Operand,
    symbols: &Symbols,
    spelling: Spelling,
) -> fmt::Result {
    match operand {
        Operand::Reg(reg) => write!(f, "{reg}"),
        Operand::Shifted(reg, shift, amount) => {
            write!(f, "{reg}{}{amount}", Shift::ALL[shift as usize].1)
        }
        Operand::Extended(reg, extension, amount) => {
            write!(f, "{reg}.{extension}{}", shifted_left(amount))
        }
        Operand::Pair(first, second) => write!(f, "({first}, {second})"),
        Operand::Vector(number, shape) => write!(f, "V{number}.{shape}"),
        Operand::Element { number, lane, index } => {
            write!(f, "V{number}.{}[{index}]", LANE_LETTERS[usize::from(lane)])
        }
        Operand::List { first, count, shape } => {
            for nth in 0..count {
                let opener = if nth == 0 { "[" } else { ", " };
                write!(f, "{opener}{}.{shape}", Reg::vector(first + nth))?;
            }
            f.write_str("]")
        }
        Operand::Imm(value) => write!(f, "${value}"),
        Operand::Float(bits) => write!(f, "$({:?})", f64::from_bits(bits)),
        Operand::Mem(mem) => address(f, mem, symbols, spelling),
        Operand::Addr(mem) => f.write_str("$").and_then(|()| address(f, mem, symbols, spelling)),
        Operand::Label(label) => spelling.label(f, label),
        Operand::Callee(sym, offset) => write!(f, "{}(SB)", spelling.symbol(sym, offset, symbols)),
        Operand::Condition(condition) => write!(f, "{condition}"),
        Operand::Name(name) => write!(f, "{name}"),
    }
}

fn shifted_left(amount: u8) -> impl Display {
    from_fn(move |f| if amount == 0 { Ok(()) } else { write!(f, "<<{amount}") })
}

fn address(f: &mut Formatter, mem: Mem, symbols: &Symbols, spelling: Spelling) -> fmt::Result {
    match mem.sym {
        Some(sym) => write!(f, "{}", spelling.symbol(sym, mem.offset, symbols))?,
        None if mem.offset == 0 => {}
        None => write!(f, "{}", mem.offset)?,
    }
    write!(f, "({})", mem.base)?;

    match mem.extension {
        _ if !mem.has_index() => Ok(()),
        Extension::UXTX => write!(f, "({}{})", mem.index, shifted_left(mem.shift)),
        extension => write!(f, "({}.{extension}{})", mem.index, shifted_left(mem.shift)),
    }
}
