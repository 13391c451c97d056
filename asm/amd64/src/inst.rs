//! One instruction and its operands.

use std::fmt::{self, Formatter};

use tuco_asm_core::listing::Spelling;
use tuco_asm_core::{Directive, FrameChange, Instruction, Label, Loc};
use tuco_obj::{Sym, Symbols};

use crate::{Mnemonic, Reg};

/// The address `sym + offset + base + index*scale`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Mem {
    pub base: Reg,
    pub index: Reg,
    /// 1, 2, 4 or 8 when there is an index.
    pub scale: u8,
    pub offset: i32,
    /// A global. Alone it is addressed relative to the pc; with a base or index, by its absolute
    /// 32-bit address. With [`Reg::ARGS`] or [`Reg::LOCALS`] it only names the slot in listings.
    pub sym: Option<Sym>,
}

impl Mem {
    /// `offset(base)`.
    pub const fn at(base: Reg, offset: i32) -> Mem {
        Mem { base, index: Reg::NONE, scale: 0, offset, sym: None }
    }

    /// `offset(base)(index*scale)`. The base may be [`Reg::NONE`].
    pub const fn indexed(base: Reg, index: Reg, scale: u8, offset: i32) -> Mem {
        Mem { base, index, scale, offset, sym: None }
    }

    /// `sym+offset(SB)`.
    pub const fn symbol(sym: Sym, offset: i32) -> Mem {
        Mem { sym: Some(sym), ..Mem::at(Reg::NONE, offset) }
    }

    /// `offset(FP)`: in the caller's frame, counting from the first stack argument.
    pub const fn arg(offset: i32) -> Mem {
        Mem::at(Reg::ARGS, offset)
    }

    pub(crate) fn is_pc_relative(&self) -> bool {
        self.sym.is_some() && self.base == Reg::NONE && self.index == Reg::NONE
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Operand {
    Reg(Reg),
    Imm(i64),
    /// For `CALL` and `JMP`, memory that holds the target.
    Mem(Mem),
    /// `$sym(SB)` or `$name(FP)`: the address itself, which only `MOV` takes. It assembles as
    /// `LEA`.
    Addr(Mem),
    /// A symbol's absolute address plus an offset, as a 32-bit immediate. Programs are linked below
    /// 2 GiB.
    Absolute(Sym, i32),
    Label(Label),
    /// A function and an offset into it: the direct target of `CALL` or `JMP`. With `RET`, a tail
    /// call.
    Callee(Sym, i32),
    /// `[Z0-Z3]`: four registers, starting at this one.
    Four(Reg),
}

macro_rules! operand_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Operand {
            #[inline]
            fn from(value: $source) -> Self {
                Operand::$variant(value.into())
            }
        }
    )*};
}

operand_from!(Reg => Reg, i64 => Imm, i32 => Imm, Mem => Mem, Label => Label);

impl From<Sym> for Operand {
    #[inline]
    fn from(callee: Sym) -> Self {
        Operand::Callee(callee, 0)
    }
}

/// What follows an AVX-512 mnemonic: one of `.BCST`, `.SAE` or a rounding mode, then perhaps `.Z`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Suffix(u8);

/// The meaning of EVEX's `b` bit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Modifier {
    None,
    Broadcast,
    Sae,
    Rounding(u8),
}

impl Suffix {
    const MODIFIERS: [&str; 7] = ["", ".BCST", ".SAE", ".RN_SAE", ".RD_SAE", ".RU_SAE", ".RZ_SAE"];

    /// Reads the text after a mnemonic, with its leading dot.
    pub fn parse(text: &str) -> Option<Suffix> {
        let modifier = text.strip_suffix(".Z").unwrap_or(text);
        let index = Self::MODIFIERS.iter().position(|known| *known == modifier)?;
        Some(Suffix((index as u8) << 1 | u8::from(modifier != text)))
    }

    pub(crate) fn zeroes(self) -> bool {
        self.0 & 1 != 0
    }

    pub(crate) fn modifier(self) -> Modifier {
        match self.0 >> 1 {
            0 => Modifier::None,
            1 => Modifier::Broadcast,
            2 => Modifier::Sae,
            mode => Modifier::Rounding(mode - 3),
        }
    }
}

impl fmt::Display for Suffix {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(
            f,
            "{}{}",
            Self::MODIFIERS[usize::from(self.0 >> 1)],
            if self.zeroes() { ".Z" } else { "" }
        )
    }
}

/// What a slot of [`Inst`] holds when it is not a register's value.
pub(crate) mod slot {
    pub const IMM: u8 = 248;
    /// A second immediate, kept in `mem.offset`.
    pub const SECOND_IMM: u8 = 249;
    pub const MEM: u8 = 250;
    pub const ADDR: u8 = 251;
    /// Kept in `mem.offset`.
    pub const LABEL: u8 = 252;
    pub const CALLEE: u8 = 253;
    /// The first register is kept in `imm`.
    pub const FOUR: u8 = 254;
    pub const EMPTY: u8 = 255;
}

/// An instruction, with operands in Plan 9's order.
///
/// No instruction has two addresses, so all its operands share one `Mem` and one integer.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Inst {
    pub op: Mnemonic,
    pub suffix: Suffix,
    pub(crate) slots: [u8; Inst::MAX_OPERANDS],
    pub(crate) imm: i64,
    /// A symbol whose address is added to `imm`.
    pub(crate) imm_sym: Option<Sym>,
    pub(crate) mem: Mem,
    pub loc: Loc,
}

const _: () = assert!(size_of::<Inst>() == 48);

impl Inst {
    pub const MAX_OPERANDS: usize = 5;

    /// # Panics
    /// If no instruction could have these operands; see [`try_new`](Self::try_new).
    #[inline]
    pub fn new(op: Mnemonic, operands: &[Operand], loc: Loc) -> Inst {
        Self::try_new(op, operands, loc).unwrap_or_else(|| panic!("{op} cannot take {operands:?}"))
    }

    /// Fails for too many operands, or two that are each an address, a label or a callee.
    #[inline]
    pub fn try_new(op: Mnemonic, operands: &[Operand], loc: Loc) -> Option<Inst> {
        let mut slots = [slot::EMPTY; Self::MAX_OPERANDS];
        let (mut imm, mut imm_sym, mut mem) = (None, None, None);
        let number = |offset| Mem::at(Reg::NONE, offset);
        for (index, &operand) in operands.iter().enumerate() {
            let (slot, clashes) = match operand {
                Operand::Reg(reg) => (reg.0, false),
                Operand::Imm(value) if imm.is_some() => {
                    (slot::SECOND_IMM, mem.replace(number(value.try_into().ok()?)).is_some())
                }
                Operand::Imm(value) => (slot::IMM, imm.replace(value).is_some()),
                Operand::Absolute(sym, offset) => {
                    imm_sym = Some(sym);
                    (slot::IMM, imm.replace(offset.into()).is_some())
                }
                Operand::Mem(address) => (slot::MEM, mem.replace(address).is_some()),
                Operand::Addr(address) => (slot::ADDR, mem.replace(address).is_some()),
                Operand::Label(label) => {
                    (slot::LABEL, mem.replace(number(label.0 as i32)).is_some())
                }
                Operand::Callee(sym, offset) => {
                    (slot::CALLEE, mem.replace(Mem::symbol(sym, offset)).is_some())
                }
                Operand::Four(first) => (slot::FOUR, imm.replace(first.0.into()).is_some()),
            };
            if clashes {
                return None;
            }
            *slots.get_mut(index)? = slot;
        }
        Some(Inst {
            op,
            suffix: Suffix::default(),
            slots,
            imm: imm.unwrap_or(0),
            imm_sym,
            mem: mem.unwrap_or(number(0)),
            loc,
        })
    }

    #[inline]
    pub fn operand_count(&self) -> usize {
        self.slots.iter().take_while(|&&slot| slot != slot::EMPTY).count()
    }

    #[inline]
    pub fn operand(&self, index: usize) -> Option<Operand> {
        Some(match *self.slots.get(index)? {
            slot::EMPTY => return None,
            slot::IMM => self
                .imm_sym
                .map_or(Operand::Imm(self.imm), |sym| Operand::Absolute(sym, self.imm as i32)),
            slot::SECOND_IMM => Operand::Imm(self.mem.offset.into()),
            slot::MEM => Operand::Mem(self.mem),
            slot::ADDR => Operand::Addr(self.mem),
            slot::LABEL => Operand::Label(Label(self.mem.offset as u32)),
            slot::CALLEE => Operand::Callee(self.mem.sym?, self.mem.offset),
            slot::FOUR => Operand::Four(Reg(self.imm as u8)),
            reg => Operand::Reg(Reg(reg)),
        })
    }

    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        (0..).map_while(|index| self.operand(index))
    }
}

impl Instruction for Inst {
    type Op = Mnemonic;
    type Operand = Operand;

    #[inline]
    fn new(op: Mnemonic, operands: &[Operand], loc: Loc) -> Self {
        Inst::new(op, operands, loc)
    }

    #[inline(always)]
    fn from_directive(directive: Directive, loc: Loc) -> Self {
        use Mnemonic::*;
        match directive {
            Directive::Nop => Inst::new(NOP, &[], loc),
            Directive::Label(label) => Inst::new(LABEL, &[label.into()], loc),
            Directive::PcData { table, value } => {
                Inst::new(PCDATA, &[table.into(), value.into()], loc)
            }
            Directive::FuncData { index, sym } => {
                Inst::new(FUNCDATA, &[index.into(), Mem::symbol(sym, 0).into()], loc)
            }
            Directive::Align { alignment, most: None } => {
                Inst::new(PCALIGN, &[alignment.into()], loc)
            }
            Directive::Align { alignment, most: Some(most) } => {
                Inst::new(PCALIGN, &[alignment.into(), most.into()], loc)
            }
            Directive::Frame(change) => Inst::new(FRAME, &[Operand::Imm(change as i64)], loc),
            Directive::Depth(depth) => Inst::new(PCSP, &[depth.into()], loc),
        }
    }

    #[inline(always)]
    fn directive(&self) -> Option<Directive> {
        use Mnemonic::*;
        use slot::{EMPTY, IMM, MEM, SECOND_IMM};

        let first = self.imm;
        let second = self.mem.offset;
        Some(match (self.op, &self.slots) {
            (NOP, _) => Directive::Nop,
            (LABEL, [slot::LABEL, ..]) => Directive::Label(Label(second as u32)),
            (PCDATA, [IMM, SECOND_IMM, EMPTY, ..]) => {
                Directive::PcData { table: first, value: second }
            }
            (FUNCDATA, [IMM, MEM, EMPTY, ..]) => {
                let sym = self.mem.sym.filter(|&sym| self.mem == Mem::symbol(sym, 0))?;
                Directive::FuncData { index: first, sym }
            }
            (PCALIGN, [IMM, EMPTY, ..]) => Directive::Align { alignment: first, most: None },
            (PCALIGN, [IMM, SECOND_IMM, EMPTY, ..]) => {
                Directive::Align { alignment: first, most: Some(second) }
            }
            (FRAME, [IMM, EMPTY, ..]) => Directive::Frame(*FrameChange::ALL.get(first as usize)?),
            (PCSP, [IMM, EMPTY, ..]) if self.imm_sym.is_none() => Directive::Depth(first),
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
        self.slots[..2].contains(&slot::LABEL).then_some(Label(self.mem.offset as u32))
    }

    fn set_target(&mut self, label: Label) {
        debug_assert!(self.target().is_some());
        self.mem.offset = label.0 as i32;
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
        self.mem.sym
    }

    #[inline]
    fn is_unconditional_jump(&self) -> bool {
        self.op == Mnemonic::JMP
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
