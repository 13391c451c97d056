//! Writes the words of one instruction, which are several if it fits no form.
//!
//! Wide constants, far offsets and globals go through the scratch register. The sequences are those
//! of Go's assembler.

use tuco_asm_core::Addressing;
use tuco_obj::{Reloc, RelocKind, Sym};

use crate::Mnemonic::{self, *};
use crate::encode::{self, Refusal, WIDE};
use crate::jump::Jump;
use crate::machine::Assembler;
use crate::{Bank, Inst, Instruction, Mem, Operand, Reg, TextFlags, constant};

const SCRATCH: Operand = Operand::Reg(Reg::SCRATCH);
const ADRP_WORD: u32 = 0x9000_0000;
const MOVZ_WORD: u32 = 0xd280_0000;
/// Loads from a label, of 32 bits and of 64.
const LOAD_WORD: u32 = 0x1800_0000;
const LOAD_DOUBLEWORD: u32 = 0x5800_0000;
/// The largest addend, and the largest with its shift.
const LOW: i32 = 0xfff;
const HIGH: i32 = 0xff_f000;
/// In a longer function, a constant at its end might be out of reach.
const MAX_POOLED_BODY: usize = 1 << 14;

type Done = Result<(), Refusal>;

pub(crate) struct Expander<'e, 'a> {
    pub asm: &'e mut Assembler<'a>,
    pub inst: &'e Inst,
    /// Whether the words hold something in the scratch register.
    pub uses_scratch: bool,
}

impl Expander<'_, '_> {
    #[inline]
    pub fn run(&mut self) -> Done {
        match encode::word(self.inst) {
            Ok(word) => self.place(word),
            Err(refusal) => return self.expand(refusal),
        }
        Ok(())
    }

    fn place(&mut self, word: u32) {
        match (self.inst.op, self.inst.operands(), self.inst.target()) {
            (.., Some(label)) => return self.asm.add_jump(Jump(word), label),
            (_, &[Operand::Callee(sym, offset)], _) => {
                self.relocate(RelocKind::CallArm64, 4, Some(sym), offset)
            }
            (CALL, ..) => self.relocate(RelocKind::CallInd, 0, None, 0),
            _ => {}
        }
        self.word(word);
    }

    #[inline]
    fn word(&mut self, word: u32) {
        self.asm.code().bytes.extend(word.to_le_bytes());
    }

    fn put(&mut self, op: Mnemonic, operands: &[Operand]) -> Done {
        self.put_inst(&Inst::new(op, operands, self.inst.loc))
    }

    fn put_inst(&mut self, inst: &Inst) -> Done {
        encode::word(inst).map(|word| self.word(word))
    }

    /// Adds a relocation for the words to come.
    fn relocate(&mut self, kind: RelocKind, size: u8, target: Option<Sym>, addend: i32) {
        let code = self.asm.code();
        let offset = code.bytes.len() as u32;
        code.relocs.push(Reloc { offset, size, kind, weak: false, target, addend: addend.into() });
    }

    /// Takes the scratch register, while `inputs` are still to be read.
    fn claim_scratch(&mut self, inputs: &[Operand]) -> Done {
        let is_scratch = |&operand: &Operand| match operand {
            Operand::Pair(first, second) => first == Reg::SCRATCH || second == Reg::SCRATCH,
            _ => operand == SCRATCH,
        };
        if inputs.iter().any(is_scratch) {
            return Err(Refusal::Invalid(
                "cannot use R27 as a source, since the expansion needs it",
            ));
        }
        self.uses_scratch = true;
        Ok(())
    }

    fn expand(&mut self, refusal: Refusal) -> Done {
        use Operand::{Addr, Imm};
        let inst = self.inst;
        match (inst.op, inst.operands(), refusal) {
            _ if inst.suffix != crate::Suffix::None => Err(refusal),
            (MOVD, &[Imm(value), Operand::Reg(to)], _) => self.constant(value as u64, true, to),
            (MOVW | MOVWU, &[Imm(value), Operand::Reg(to)], _) => {
                self.constant((value as u32).into(), false, to)
            }
            (MOVD, &[Addr(mem), Operand::Reg(to)], _) if !mem.has_index() => self.address(mem, to),
            (REM | REMW | UREM | UREMW, &[divisor, ref rest @ ..], _) => {
                self.remainder(divisor, rest)
            }

            (WORD, &[Imm(value)], _) if matches!(value >> 31, -1..=1) => {
                self.word(value as u32);
                Ok(())
            }
            (DWORD, &[Imm(value)], _) => {
                self.asm.code().bytes.extend(value.to_le_bytes());
                Ok(())
            }
            (DWORD, &[Addr(mem) | Operand::Mem(mem)], _) if mem.sym.is_some() => {
                self.relocate(RelocKind::Addr, 8, mem.sym, mem.offset);
                self.asm.code().bytes.extend([0; 8]);
                Ok(())
            }

            (_, &[Imm(value), ref rest @ ..], Refusal::WideConstant) => {
                self.with_constant(value, rest)
            }
            // Some forms take a constant, but not together with ZR.
            (_, &[Imm(value), ref rest @ ..], Refusal::Mismatch)
                if rest.contains(&Reg::ZR.into()) =>
            {
                self.with_constant(value, rest)
            }
            (_, _, Refusal::FarAddress) => match inst.address().ok_or(refusal)? {
                mem if mem.sym.is_some() => self.access_global(mem),
                mem => self.access_far(mem),
            },
            _ => Err(refusal),
        }
    }

    fn constant(&mut self, value: u64, is_wide: bool, to: Reg) -> Done {
        let is_possible = match to {
            Reg::RSP => constant::in_one(value, is_wide, to).is_some(),
            _ => to.bank() == Bank::General,
        };
        if !is_possible {
            return Err(Refusal::Mismatch);
        }
        constant::load(value, is_wide, to, |word| self.word(word));
        Ok(())
    }

    /// An operation whose first operand is a constant that it cannot hold. `rest` are the others.
    fn with_constant(&mut self, value: i64, rest: &[Operand]) -> Done {
        let op = self.inst.op;
        let mut in_register = *self.inst;
        in_register.operands_mut()[0] = SCRATCH;
        let last_word = encode::word(&in_register)?;
        let is_wide = last_word & WIDE != 0;
        let value = if is_wide { value as u64 } else { (value as u32).into() };

        let takes_one = constant::in_one(value, is_wide, Reg::SCRATCH).is_some();
        if let (ADD | ADDW | SUB | SUBW, false, Ok(both @ ..=0xff_ffff)) =
            (op, takes_one, i32::try_from(value))
            && let (Some(&from), Some(&to)) = (rest.first(), rest.last())
        {
            self.put(op, &[(both & LOW).into(), from, to])?;
            return self.put(op, &[(both & HIGH).into(), to, to]);
        }

        self.claim_scratch(&rest[..1])?;
        self.constant(value, is_wide, Reg::SCRATCH)?;
        self.word(last_word);
        Ok(())
    }

    fn remainder(&mut self, divisor: Operand, rest: &[Operand]) -> Done {
        let (&[dividend, result] | &[dividend @ result]) = rest else {
            return Err(Refusal::Mismatch);
        };
        let (divide, subtract) = match self.inst.op {
            REM => (SDIV, MSUB),
            REMW => (SDIVW, MSUBW),
            UREM => (UDIV, MSUB),
            _ => (UDIVW, MSUBW),
        };
        self.claim_scratch(&[divisor, dividend])?;
        self.put(divide, &[divisor, dividend, SCRATCH])?;
        self.put(subtract, &[divisor, dividend, SCRATCH, result])
    }

    /// `to = from + amount`, for an amount that an addition or a subtraction can hold.
    fn add(&mut self, amount: i32, from: Reg, to: Reg) -> Done {
        let op = if amount < 0 { SUB } else { ADD };
        self.put(op, &[i64::from(amount).abs().into(), from.into(), to.into()])
    }

    /// The same for what is in the scratch register. In this form, the others may be RSP.
    fn add_scratch(&mut self, from: Reg, to: Reg) -> Done {
        let amount = Operand::Extended(Reg::SCRATCH, crate::Extension::UXTX, 0);
        self.put(ADD, &[amount, from.into(), to.into()])
    }

    fn address(&mut self, mem: Mem, to: Reg) -> Done {
        let Mem { base, offset, .. } = mem;
        match base {
            Reg::THREAD => Err(Refusal::Invalid("a thread-local variable has no address")),
            _ if mem.sym.is_some() => self.address_of_global(mem, to),
            _ if constant::addend(offset.unsigned_abs().into()).is_some() => {
                self.add(offset, base, to)
            }
            _ if (0..=HIGH | LOW).contains(&offset) => {
                self.add(offset & HIGH, base, to)?;
                self.add(offset & LOW, to, to)
            }
            _ => {
                self.claim_scratch(&[base.into()])?;
                self.load_offset(offset, true);
                self.add_scratch(base, to)
            }
        }
    }

    /// Starts the two words that a relocation of `kind` fills in with a page and an offset in it.
    fn page(&mut self, kind: RelocKind, mem: Mem, to: Reg) -> Done {
        if self.asm.function.addressing == Addressing::Indirect {
            return Err(Refusal::Invalid("-dynlink is not supported by tuco on arm64"));
        }
        self.relocate(kind, 8, mem.sym, mem.offset);
        self.word(ADRP_WORD | u32::from(to.number()));
        Ok(())
    }

    fn address_of_global(&mut self, mem: Mem, to: Reg) -> Done {
        if to == Reg::RSP {
            return Err(Refusal::Mismatch);
        }
        self.page(RelocKind::AddrArm64, mem, to)?;
        self.add(0, to, to)
    }

    /// The word of the access, with the scratch register as its address.
    fn access_through_scratch(&mut self) -> Result<u32, Refusal> {
        // A store has its data first.
        self.claim_scratch(&self.inst.operands()[..1])?;
        encode::word(&self.inst.with_address(Mem::at(Reg::SCRATCH, 0)))
    }

    fn access_global(&mut self, mem: Mem) -> Done {
        use RelocKind::*;
        if mem.base == Reg::THREAD {
            return self.thread_offset(mem);
        }

        // An access holds its offset in the page only as a multiple of its size.
        let word = self.access_through_scratch()?;
        let log_size = encode::log_size(word);
        let is_aligned = mem.base == Reg::STATIC && mem.offset.trailing_zeros() >= log_size;
        let may_hold_offset = !encode::is_pair(word) && !matches!(self.inst.op, VMOVS | VMOVD);
        match [Arm64Access8, Arm64Access16, Arm64Access32, Arm64Access64].get(log_size as usize) {
            Some(&kind) if is_aligned && may_hold_offset => self.page(kind, mem, Reg::SCRATCH)?,
            _ => self.address_of_global(mem, Reg::SCRATCH)?,
        }
        self.word(word);
        Ok(())
    }

    /// In a shared library, the offset of a thread-local variable is not a constant.
    fn thread_offset(&mut self, mem: Mem) -> Done {
        let to = match (self.inst.op, self.inst.operands(), mem.offset) {
            (MOVD, &[_, Operand::Reg(to)], 0) if to.bank() == Bank::General => to,
            _ => {
                return Err(Refusal::Invalid(
                    "only MOVD can load a thread-local variable's offset",
                ));
            }
        };

        if self.asm.function.addressing.is_movable() {
            let load = self.access_through_scratch()?;
            self.page(RelocKind::Arm64TlsIe, mem, Reg::SCRATCH)?;
            self.word(load);
        } else {
            self.relocate(RelocKind::Arm64TlsLe, 4, mem.sym, 0);
            self.word(MOVZ_WORD | u32::from(to.number()));
        }
        Ok(())
    }

    fn access_far(&mut self, Mem { base, offset, .. }: Mem) -> Done {
        let word = self.access_through_scratch()?;
        let is_pair = encode::is_pair(word);
        let mut rest = Mem::at(Reg::SCRATCH, 0);
        let log_size = if is_pair { 0 } else { encode::log_size(word) };

        match self.split(offset, log_size) {
            _ if (-LOW..=LOW).contains(&offset) => self.add(offset, base, Reg::SCRATCH)?,
            Some((high, low)) if is_pair => {
                self.add(low, base, Reg::SCRATCH)?;
                self.add(high, Reg::SCRATCH, Reg::SCRATCH)?;
            }
            Some((high, low)) => {
                self.add(high, base, Reg::SCRATCH)?;
                rest.offset = low;
            }
            None => {
                self.claim_scratch(&[base.into()])?;
                self.load_offset(offset, offset < 0);
                if is_pair {
                    self.add_scratch(base, Reg::SCRATCH)?;
                } else {
                    rest = Mem::indexed(base, Reg::SCRATCH, 0);
                }
            }
        }
        self.put_inst(&self.inst.with_address(rest))
    }

    /// An addend, and an offset that an access of this size can hold, whose sum is `offset`.
    fn split(&self, offset: i32, log_size: u32) -> Option<(i32, i32)> {
        let reach = LOW << log_size;
        let misalignment = offset & ((1 << log_size) - 1);
        if !(0..=HIGH + reach).contains(&offset) {
            return None;
        }

        let least = (offset - reach).max(misalignment);
        let high = match least {
            ..=LOW if !self.inst.expands_as_of_old => least,
            _ if misalignment != 0 => return None,
            _ => (offset & !reach).min(HIGH),
        };
        Some((high, offset - high))
    }

    /// Puts `offset` in the scratch register. Go's assembler keeps it after the function's code.
    fn load_offset(&mut self, offset: i32, is_wide: bool) {
        let function = self.asm.function;
        if !function.flags.contains(TextFlags::ASM) || function.body.len() > MAX_POOLED_BODY {
            return constant::load(offset as u64, true, Reg::SCRATCH, |word| self.word(word));
        }

        let known = self.asm.notes.pool.iter().find(|pooled| pooled.value == offset).copied();
        let pooled = known.unwrap_or_else(|| {
            let pooled = Pooled { value: offset, is_wide, label: self.asm.new_label() };
            self.asm.notes.pool.push(pooled);
            pooled
        });
        let load = if pooled.is_wide { LOAD_DOUBLEWORD } else { LOAD_WORD };
        self.asm.add_jump(Jump(load | u32::from(Reg::SCRATCH.number())), pooled.label);
    }
}

/// A constant that follows the function's code.
#[derive(Clone, Copy)]
pub(crate) struct Pooled {
    pub value: i32,
    pub is_wide: bool,
    pub label: tuco_asm_core::Label,
}
