//! The encoding table in its expanded form, and the search for the form that fits an instruction.

use crate::inst::slot;
use crate::{Bank, Inst, Mem, Mnemonic, Reg, Suffix};

/// What an operand is, as finely as any form cares. A class is a set of these.
#[derive(Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
enum Kind {
    Zero, One, Two, UpTo127, UpTo255, Negative8, Signed32, Unsigned32, Wide,
    Ax, Cx, General, Al, Cl, Byte,
    F0, X87, Mmx, K0, Mask, X0, Xmm, HighXmm, Ymm, HighYmm, Zmm, FourXmm, FourZmm,
    Memory, IndexXmm, HighIndexXmm, IndexYmm, HighIndexYmm, IndexZmm, Address, Label, Callee,
    Fs, Gs, Segment, Control, Debug, Gdtr, Idtr, Ldtr, Msw, Task,
    Invalid,
}

impl Kind {
    const fn bit(self) -> u64 {
        1 << self as u8
    }

    const fn of_register(reg: Reg) -> Kind {
        match (reg.bank(), reg.number()) {
            (Bank::General, 0) => Kind::Ax,
            (Bank::General, 1) => Kind::Cx,
            (Bank::General, _) => Kind::General,
            (Bank::LowByte, 0) => Kind::Al,
            (Bank::LowByte, 1) => Kind::Cl,
            (Bank::LowByte | Bank::HighByte, _) => Kind::Byte,
            (Bank::X87, 0) => Kind::F0,
            (Bank::X87, _) => Kind::X87,
            (Bank::Mmx, _) => Kind::Mmx,
            (Bank::Mask, 0) => Kind::K0,
            (Bank::Mask, _) => Kind::Mask,
            (Bank::Xmm, 0) => Kind::X0,
            (Bank::Xmm, ..16) => Kind::Xmm,
            (Bank::Xmm, _) => Kind::HighXmm,
            (Bank::Ymm, ..16) => Kind::Ymm,
            (Bank::Ymm, _) => Kind::HighYmm,
            (Bank::Zmm, _) => Kind::Zmm,
            (Bank::Segment, 4) => Kind::Fs,
            (Bank::Segment, 5) => Kind::Gs,
            (Bank::Segment, _) => Kind::Segment,
            (Bank::Control, 0 | 2 | 3 | 4 | 8) => Kind::Control,
            (Bank::Debug, _) => Kind::Debug,
            (Bank::System, place @ ..5) => {
                [Kind::Gdtr, Kind::Idtr, Kind::Ldtr, Kind::Msw, Kind::Task][place as usize]
            }
            _ => Kind::Invalid,
        }
    }

    fn of_immediate(value: i64) -> Kind {
        match value {
            0 => Kind::Zero,
            1 => Kind::One,
            2..=3 => Kind::Two,
            4..=127 => Kind::UpTo127,
            128..=255 => Kind::UpTo255,
            -128..=-1 => Kind::Negative8,
            _ if i32::try_from(value).is_ok() => Kind::Signed32,
            _ if u32::try_from(value).is_ok() => Kind::Unsigned32,
            _ => Kind::Wide,
        }
    }

    fn of_memory(mem: &Mem) -> Kind {
        let has_good_base = match mem.base.bank() {
            Bank::General | Bank::None => true,
            Bank::Segment => mem.sym.is_none(),
            Bank::Pseudo => mem.sym.is_none() || mem.base != Reg::TLS,
            _ => false,
        };
        match (mem.index.bank(), mem.index.number()) {
            _ if !has_good_base => Kind::Invalid,
            (Bank::None | Bank::Segment, _) => Kind::Memory,
            _ if !matches!(mem.scale, 1 | 2 | 4 | 8) || mem.index == Reg::SP => Kind::Invalid,
            _ if mem.base == Reg::TLS || mem.base.bank() == Bank::Segment => Kind::Invalid,
            (Bank::General, _) => Kind::Memory,
            (Bank::Xmm, ..16) => Kind::IndexXmm,
            (Bank::Xmm, _) => Kind::HighIndexXmm,
            (Bank::Ymm, ..16) => Kind::IndexYmm,
            (Bank::Ymm, _) => Kind::HighIndexYmm,
            (Bank::Zmm, _) => Kind::IndexZmm,
            _ => Kind::Invalid,
        }
    }

    #[inline]
    fn of_slot(slot: u8, inst: &Inst) -> Kind {
        static REGISTERS: [Kind; 256] = {
            let mut kinds = [Kind::Invalid; 256];
            let mut value = 0;
            while value < Reg::NONE.0 {
                kinds[value as usize] = Kind::of_register(Reg(value));
                value += 1;
            }
            kinds
        };
        match slot {
            slot::IMM if inst.imm_sym.is_some() => Kind::Unsigned32,
            slot::IMM => Kind::of_immediate(inst.imm),
            slot::MEM => Kind::of_memory(&inst.mem),
            slot::ADDR if Kind::of_memory(&inst.mem) == Kind::Memory => Kind::Address,
            slot::LABEL => Kind::Label,
            slot::CALLEE => Kind::Callee,
            slot::FOUR if Reg(inst.imm as u8).bank() == Bank::Xmm => Kind::FourXmm,
            slot::FOUR if Reg(inst.imm as u8).bank() == Bank::Zmm => Kind::FourZmm,
            _ => REGISTERS[usize::from(slot)],
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scheme {
    Legacy,
    Vex,
    Evex,
    /// Only the immediate.
    Data,
}

pub(crate) mod flag {
    pub const NONE: u16 = 0;
    /// The W bit of REX, VEX or EVEX.
    pub const WIDE: u16 = 1 << 0;
    /// The operand-size prefix.
    pub const WORD: u16 = 1 << 1;
    pub const BYTE_REG: u16 = 1 << 2;
    pub const BYTE_RM: u16 = 1 << 3;
    /// The `rm` operand is added to the opcode, and there is no ModRM byte.
    pub const REG_IN_OPCODE: u16 = 1 << 4;
    /// The first operand goes in the top of a final byte.
    pub const REG_IN_IMMEDIATE: u16 = 1 << 5;
    pub const JUMP: u16 = 1 << 6;
    pub const CALLEE: u16 = 1 << 7;
    /// Its vector registers must all differ.
    pub const GATHER: u16 = 1 << 8;
    pub const BROADCAST: u16 = 1 << 9;
    pub const ROUNDING: u16 = 1 << 10;
    pub const SAE: u16 = 1 << 11;
    pub const ZEROING: u16 = 1 << 12;
}

/// One encoding of one mnemonic.
pub(crate) struct Form {
    /// Each operand's index into `CLASSES`.
    classes: [u8; Inst::MAX_OPERANDS],
    count: u8,
    /// Which operand goes in each field, or `MAX_OPERANDS` for none.
    pub rm: u8,
    pub reg: u8,
    pub vvvv: u8,
    pub mask: u8,
    pub scheme: Scheme,
    /// 0, 1 and 2 for 128, 256 and 512 bits.
    pub length: u8,
    /// A mandatory prefix, or 0.
    pub prefix: u8,
    /// 0 for one-byte opcodes, then `0F`, `0F38` and `0F3A`.
    pub map: u8,
    pub opcode: u8,
    /// A fixed byte in the place of ModRM, or 0.
    pub second_opcode: u8,
    /// ModRM's `reg` field when no operand fills it.
    pub digit: u8,
    pub immediate_size: u8,
    /// What EVEX multiplies an 8-bit displacement by, unless it broadcasts.
    pub displacement_unit: u8,
    flags: u16,
}

include!(concat!(env!("OUT_DIR"), "/forms.rs"));

impl Form {
    #[inline]
    pub fn all(op: Mnemonic) -> &'static [Form] {
        &FORMS[FIRST_FORM[op as usize].into()..FIRST_FORM[op as usize + 1].into()]
    }

    /// The first form that takes the instruction's operands.
    #[inline]
    pub fn find(inst: &Inst) -> Option<&'static Form> {
        let count = inst.operand_count();
        let mut kinds = [0; Inst::MAX_OPERANDS];
        for (kind, &slot) in kinds.iter_mut().zip(&inst.slots[..count]) {
            *kind = Kind::of_slot(slot, inst).bit();
        }

        // The first two operands settle most forms, and are tested without a branch.
        let takes = |form: &Form, nth: usize| {
            (nth >= count) | (CLASSES[usize::from(form.classes[nth])] & kinds[nth] != 0)
        };
        Self::all(inst.op).iter().find(|form| {
            (usize::from(form.count) == count) & takes(form, 0) & takes(form, 1)
                && (2..count).all(|nth| takes(form, nth))
                && (inst.suffix == Suffix::default() || form.scheme == Scheme::Evex)
        })
    }

    #[inline]
    pub fn has(&self, flag: u16) -> bool {
        self.flags & flag != 0
    }
}
