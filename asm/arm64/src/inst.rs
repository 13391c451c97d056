//! One instruction.

use std::fmt::{self, Formatter};

use tuco_asm_core::listing::Spelling;
use tuco_asm_core::{Directive, FrameChange, Instruction, Label, Loc};
use tuco_obj::{Sym, Symbols};

use crate::{Mem, Operand, Reg};

include!(concat!(env!("OUT_DIR"), "/mnemonics.rs"));

/// Whether an access adds its offset to its base register.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Suffix {
    None,
    /// `.W`: before the access.
    Before,
    /// `.P`: after it, and the access has no offset.
    After,
}

impl Suffix {
    pub(crate) const ALL: [(Suffix, &str); 3] =
        [(Suffix::None, ""), (Suffix::Before, ".W"), (Suffix::After, ".P")];
}

/// An instruction, with operands in Plan 9's order.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Inst {
    pub op: Mnemonic,
    pub suffix: Suffix,
    /// See `Release::has_old_arm64_expansions`.
    pub(crate) expands_as_of_old: bool,
    count: u8,
    operands: [Operand; Inst::MAX_OPERANDS],
    pub loc: Loc,
}

impl Inst {
    pub const MAX_OPERANDS: usize = 4;

    /// # Panics
    /// If there are too many operands.
    #[inline]
    pub fn new(op: Mnemonic, operands: &[Operand], loc: Loc) -> Inst {
        let mut inst = Inst {
            op,
            suffix: Suffix::None,
            expands_as_of_old: false,
            count: operands.len() as u8,
            operands: [Operand::Reg(Reg::NONE); Self::MAX_OPERANDS],
            loc,
        };
        inst.operands[..operands.len()].copy_from_slice(operands);
        inst
    }

    #[must_use]
    pub fn with_suffix(self, suffix: Suffix) -> Inst {
        Inst { suffix, ..self }
    }

    #[inline]
    pub fn operands(&self) -> &[Operand] {
        &self.operands[..self.count.into()]
    }

    #[inline]
    pub(crate) fn operands_mut(&mut self) -> &mut [Operand] {
        &mut self.operands[..self.count.into()]
    }

    /// The address that it accesses or computes.
    #[inline]
    pub fn address(&self) -> Option<Mem> {
        self.operands().iter().find_map(|operand| match *operand {
            Operand::Mem(mem) | Operand::Addr(mem) => Some(mem),
            _ => None,
        })
    }

    /// The same instruction with another [`address`](Self::address).
    #[must_use]
    pub(crate) fn with_address(mut self, address: Mem) -> Inst {
        for operand in self.operands_mut() {
            if let Operand::Mem(mem) | Operand::Addr(mem) = operand {
                *mem = address;
                break;
            }
        }
        self
    }

    /// The one instruction that does both this load or store and the next, if there is one.
    pub fn paired_with(&self, next: &Inst) -> Option<Inst> {
        let (loads, stores, size) = self.op.pair_forms().filter(|_| self.op == next.op)?;
        let (first, second, op) = match (self.operands(), next.operands()) {
            (&[Operand::Mem(at), Operand::Reg(to)], &[Operand::Mem(then), Operand::Reg(too)])
                if to != too && to != then.base =>
            {
                ((at, to), (then, too), loads)
            }
            (
                &[Operand::Reg(from), Operand::Mem(at)],
                &[Operand::Reg(also), Operand::Mem(then)],
            ) => ((at, from), (then, also), stores),
            _ => return None,
        };

        let (low, high) =
            if first.0.offset < second.0.offset { (first, second) } else { (second, first) };
        let is_plain = self.suffix == Suffix::None && next.suffix == Suffix::None;
        if !is_plain || low.0.plus(size) != high.0 {
            return None;
        }

        let operands = [low.0.into(), Operand::Pair(low.1, high.1)];
        let operands = if op == loads { operands } else { [operands[1], operands[0]] };
        Some(Inst::new(op, &operands, self.loc)).filter(crate::fits)
    }
}

impl Mnemonic {
    /// What loads two of what it moves, what stores them, and the size of each.
    pub fn pair_forms(self) -> Option<(Mnemonic, Mnemonic, i32)> {
        use Mnemonic::*;
        Some(match self {
            MOVWU => (LDPW, STPW, 4),
            MOVD => (LDP, STP, 8),
            FMOVS => (FLDPS, FSTPS, 4),
            FMOVD => (FLDPD, FSTPD, 8),
            FMOVQ => (FLDPQ, FSTPQ, 16),
            _ => return None,
        })
    }
}

impl Instruction for Inst {
    type Op = Mnemonic;
    type Operand = Operand;

    #[inline]
    fn new(op: Mnemonic, operands: &[Operand], loc: Loc) -> Self {
        Inst::new(op, operands, loc)
    }

    #[inline]
    fn from_directive(directive: Directive, loc: Loc) -> Self {
        use Mnemonic::*;
        let (op, operands): (_, &[Operand]) = match directive {
            Directive::Nop => (NOP, &[]),
            Directive::Label(label) => (LABEL, &[label.into()]),
            Directive::PcData { table, value } => (PCDATA, &[table.into(), value.into()]),
            Directive::FuncData { index, sym } => {
                (FUNCDATA, &[index.into(), Mem::symbol(sym, 0).into()])
            }
            Directive::Align { alignment, most: None } => (PCALIGN, &[alignment.into()]),
            Directive::Align { alignment, most: Some(most) } => {
                (PCALIGN, &[alignment.into(), most.into()])
            }
            Directive::Frame(change) => (FRAME, &[Operand::Imm(change as i64)]),
            Directive::Depth(depth) => (PCSP, &[depth.into()]),
        };
        Inst::new(op, operands, loc)
    }

    #[inline]
    fn directive(&self) -> Option<Directive> {
        use Mnemonic::*;
        use Operand::Imm;
        Some(match (self.op, self.operands()) {
            (NOP, _) => Directive::Nop,
            (LABEL, &[Operand::Label(label)]) => Directive::Label(label),
            (PCDATA, &[Imm(table), Imm(value)]) => {
                Directive::PcData { table, value: value.try_into().ok()? }
            }
            (FUNCDATA, &[Imm(index), Operand::Mem(mem)]) => Directive::FuncData {
                index,
                sym: mem.sym.filter(|&sym| mem == Mem::symbol(sym, 0))?,
            },
            (PCALIGN, &[Imm(alignment)]) => Directive::Align { alignment, most: None },
            (PCALIGN, &[Imm(alignment), Imm(most)]) => {
                Directive::Align { alignment, most: Some(most.try_into().ok()?) }
            }
            (FRAME, &[Imm(change)]) => Directive::Frame(*FrameChange::ALL.get(change as usize)?),
            (PCSP, &[Imm(depth)]) => Directive::Depth(depth),
            _ => return None,
        })
    }

    #[inline]
    fn loc(&self) -> Loc {
        self.loc
    }

    #[inline]
    fn set_loc(&mut self, loc: Loc) {
        self.loc = loc;
    }

    #[inline]
    fn target(&self) -> Option<Label> {
        self.operands().iter().find_map(|operand| match *operand {
            Operand::Label(label) => Some(label),
            _ => None,
        })
    }

    fn set_target(&mut self, label: Label) {
        for operand in self.operands_mut() {
            if let Operand::Label(target) = operand {
                *target = label;
            }
        }
    }

    #[inline]
    fn is_marker(&self) -> bool {
        matches!(self.op, Mnemonic::LABEL | Mnemonic::PCDATA | Mnemonic::FUNCDATA | Mnemonic::NOP)
    }

    #[inline]
    fn is_call(&self) -> bool {
        self.op == Mnemonic::CALL
    }

    #[inline]
    fn callee(&self) -> Option<Sym> {
        if let Operand::Callee(sym, _) = self.operands[0] { Some(sym) } else { None }
    }

    #[inline]
    fn is_unconditional_jump(&self) -> bool {
        self.op == Mnemonic::JMP
    }

    fn takes_address(&self) -> bool {
        matches!(self.op, Mnemonic::ADR | Mnemonic::ADRP)
    }

    fn write(
        &self,
        f: &mut Formatter,
        symbols: &Symbols,
        pc: &dyn Fn(Label) -> Option<u32>,
    ) -> fmt::Result {
        crate::print::instruction(f, self, symbols, Spelling::Listing { pc })
    }
}
