//! Prints the machine IR with the registers and moves that the allocator chose.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;

use tuco_obj::Symbols;

use crate::Machine;
use crate::alloc::{Allocation, Location, Step};
use crate::mir::{Arg, Base, Block, Code, Constant, Kind, Operand, Props, VReg};

pub struct Listing<'a, M: Machine> {
    pub code: &'a Code<M>,
    pub allocation: &'a Allocation<M>,
    pub symbols: &'a Symbols,
}

impl<M: Machine> Display for Listing<'_, M> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.code.blocks.ids().try_for_each(|block| self.block(f, block))
    }
}

impl<M: Machine> Listing<'_, M> {
    fn operand(operand: &Operand) -> String {
        match operand.reg {
            Some(reg) => format!("{}:{}", operand.vreg, M::register_name(reg)),
            None => operand.vreg.to_string(),
        }
    }

    fn block(&self, f: &mut Formatter, block: Block) -> fmt::Result {
        let data = &self.code.blocks[block];
        writeln!(
            f,
            "{block}: runs {:.3}{}",
            data.frequency,
            if data.cold { ", cold" } else { "" }
        )?;
        for phi in self.code.phis_of(block) {
            writeln!(
                f,
                "      {} = phi {:?} from {:?}",
                phi.result,
                &self.code.phi_args[phi.args],
                &data.preds[..]
            )?;
        }
        self.steps(f, self.allocation.blocks[block].clone())?;
        for edge in data.edges() {
            writeln!(f, "    to {}", self.code.edges[edge].to)?;
            self.steps(f, self.allocation.edges[edge].clone())?;
        }
        Ok(())
    }

    fn steps(&self, f: &mut Formatter, range: Range<usize>) -> fmt::Result {
        for &step in &self.allocation.steps[range] {
            match step {
                Step::Inst(index) => self.inst(f, index as usize)?,
                Step::Move { vreg, from, to, .. } => {
                    writeln!(
                        f,
                        "        {vreg}: {} -> {}",
                        self.location(from, vreg),
                        self.location(to, vreg)
                    )?;
                }
                Step::Swap(a, b) => {
                    writeln!(f, "        {} <-> {}", M::register_name(a), M::register_name(b))?
                }
                Step::EnterFrame | Step::LeaveFrame => writeln!(f, "        {step:?}")?,
                Step::Spill(..) | Step::Preserve(_) => {}
            }
        }
        Ok(())
    }

    fn location(&self, location: Location, vreg: VReg) -> String {
        match (location, self.code.vregs[vreg].constant) {
            (Location::Reg(reg), _) => M::register_name(reg).to_string(),
            (Location::Stack(web), _) => format!("[{web}]"),
            (Location::Constant, Some(Constant::Bits(bits))) => format!("${}", bits as i64),
            (Location::Constant, Some(Constant::Address(base, offset))) => {
                format!("${offset}({})", self.base(base))
            }
            _ => "[parking]".into(),
        }
    }

    fn base(&self, base: Base) -> String {
        match base {
            Base::Sym(sym) => self.symbols.display_name(sym).into(),
            Base::Slot(slot) => slot.to_string(),
            other => format!("{other:?}").to_lowercase(),
        }
    }

    fn inst(&self, f: &mut Formatter, index: usize) -> fmt::Result {
        let inst = &self.code.insts[index];
        write!(f, "{index:5} ")?;
        match inst.kind {
            Kind::Own(op) => write!(f, "{op}")?,
            Kind::BulkBarrier(sym) => write!(f, "BulkBarrier({})", self.symbols.display_name(sym))?,
            Kind::TailCall(Some(sym)) => write!(f, "TailCall({})", self.symbols.display_name(sym))?,
            Kind::Trap(cc, sym) => write!(f, "Trap({cc:?}, {})", self.symbols.display_name(sym))?,
            kind => write!(f, "{kind:?}")?,
        }

        let mut operands = self.code.operands_of(index).iter().map(Self::operand);
        for (nth, &arg) in self.code.args[inst.args].iter().enumerate() {
            let mut next = || operands.next().unwrap_or_default();
            f.write_str(if nth == 0 { " " } else { ", " })?;
            match arg {
                Arg::Operand => f.write_str(&next())?,
                Arg::Modify => write!(f, "{} => {}", next(), next())?,
                Arg::Reserved(reg) => write!(f, "{}", M::register_name(reg))?,
                Arg::Apply(number) => f.write_str(M::operation_name(number))?,
                Arg::Imm(bits) => write!(f, "${bits}")?,
                Arg::Sym(sym, offset) => {
                    write!(f, "${offset}({})", self.symbols.display_name(sym))?
                }
                Arg::Mem(address) => {
                    let base = if address.base == Base::Operand {
                        next()
                    } else {
                        self.base(address.base)
                    };
                    write!(f, "{}({base})", address.offset)?;
                    if address.scale != 0 {
                        write!(f, "({}*{})", next(), address.scale)?;
                    }
                }
            }
        }

        let implied = &self.code.operands_of(index)[inst.operands.len() - operands.len()..];
        for operand in implied {
            write!(
                f,
                " {}{}",
                if operand.role.writes() { "=>" } else { "" },
                Self::operand(operand)
            )?;
        }
        writeln!(f, "{}", if inst.props.contains(Props::CHECKS_NIL) { " (checks nil)" } else { "" })
    }
}
