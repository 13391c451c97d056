//! Prints an instruction, for a listing or as exact assembly.

use std::fmt::{self, Display, Formatter, from_fn};

use tuco_asm_core::listing::Spelling;
use tuco_obj::{Sym, Symbols};

use crate::{Inst, Mem, Mnemonic, Operand, Reg};

pub(crate) fn instruction(
    f: &mut Formatter,
    inst: &Inst,
    symbols: &Symbols,
    spelling: Spelling,
) -> fmt::Result {
    let printer = Printer { symbols, spelling };
    write!(f, "{}{}", inst.op, inst.suffix)?;
    for (index, operand) in inst.operands().enumerate() {
        f.write_str(if index == 0 { "\t" } else { ", " })?;
        printer.operand(f, inst.op, operand)?;
    }
    Ok(())
}

struct Printer<'a> {
    symbols: &'a Symbols,
    spelling: Spelling<'a>,
}

impl Printer<'_> {
    fn operand(&self, f: &mut Formatter, op: Mnemonic, operand: Operand) -> fmt::Result {
        match operand {
            Operand::Reg(reg) => write!(f, "{reg}"),
            Operand::Imm(value) => write!(f, "${value}"),
            Operand::Mem(mem) if self.has_star(op, mem) => write!(f, "*{}", self.address(mem)),
            Operand::Mem(mem) => write!(f, "{}", self.address(mem)),
            Operand::Addr(mem) => write!(f, "${}", self.address(mem)),
            Operand::Absolute(sym, offset) => write!(f, "${}", self.symbol(sym, offset)),
            Operand::Callee(sym, offset) => write!(f, "{}(SB)", self.symbol(sym, offset)),
            Operand::Label(label) => self.spelling.label(f, label),
            Operand::Four(first) => write!(f, "[{first}-{}]", Reg(first.0 + 3)),
        }
    }

    /// A listing marks a jump through memory only where it would look like a direct one.
    fn has_star(&self, op: Mnemonic, mem: Mem) -> bool {
        let looks_direct = mem.base == Reg::NONE && mem.sym.is_some();
        matches!(op, Mnemonic::CALL | Mnemonic::JMP) && (looks_direct || self.spelling.is_exact())
    }

    fn symbol(&self, sym: Sym, offset: i32) -> impl Display {
        self.spelling.symbol(sym, offset, self.symbols)
    }

    fn address(&self, mem: Mem) -> impl Display {
        from_fn(move |f| {
            match (mem.sym, mem.base) {
                (_, Reg::ARGS) if self.spelling.is_exact() => write!(f, "arg{:+}(FP)", mem.offset),
                (Some(sym), Reg::NONE) => write!(f, "{}(SB)", self.symbol(sym, mem.offset)),
                (Some(sym), base) => write!(f, "{}({base})", self.symbol(sym, mem.offset)),
                // Without a name, `(SP)` would mean the hardware register.
                (None, Reg::ARGS | Reg::LOCALS) => write!(f, "_{:+}({})", mem.offset, mem.base),
                (None, Reg::NONE) => write!(f, "{}", mem.offset),
                (None, base) if mem.offset == 0 => write!(f, "({base})"),
                (None, base) => write!(f, "{}({base})", mem.offset),
            }?;
            if mem.index == Reg::NONE { Ok(()) } else { write!(f, "({}*{})", mem.index, mem.scale) }
        })
    }
}
