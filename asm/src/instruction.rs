//! Makes an instruction of a mnemonic and parsed operands, applying the shorthands of Go's assembly language.

use tuco_obj::{Abi, Symbols};
use tuco_x86::Mnemonic::{self, *};
use tuco_x86::{Bank, Inst, Label, Loc, Mem, Operand, Reg, Suffix};

use crate::diagnostic::Parsed;
use crate::operand::{Address, Value};

/// Where a jump goes, until the end of the function settles it.
pub enum Target<'a> {
    Named(&'a str),
    /// A distance in instructions.
    Relative(i64),
}

pub struct Builder<'a> {
    pub symbols: &'a Symbols,
    /// `-spectre=ret`: indirect calls and jumps go through the runtime's retpolines.
    pub uses_retpolines: bool,
}

pub fn is_jump(op: Mnemonic) -> bool {
    op.name().starts_with('J') || matches!(op, CALL | LOOP | LOOPEQ | LOOPNE | XBEGIN)
}

impl Builder<'_> {
    pub fn build<'a>(&self, op: Mnemonic, values: &[Value<'a>], loc: Loc) -> Parsed<(Inst, Option<Target<'a>>)> {
        let invalid = || format!("invalid instruction: {op} cannot take these operands");
        let mut operands = [Operand::Imm(0); Inst::MAX_OPERANDS];
        let operands = operands.get_mut(..values.len()).ok_or_else(invalid)?;
        let mut target = None;
        for (operand, value) in operands.iter_mut().zip(values) {
            *operand = match *value {
                Value::Label(name) if is_jump(op) => {
                    target = Some(Target::Named(name));
                    Label(0).into()
                }
                Value::Relative(distance) if is_jump(op) => {
                    target = Some(Target::Relative(distance));
                    Label(0).into()
                }
                _ => self.operand(op, value)?.ok_or_else(invalid)?,
            };
        }
        let inst = match (op, &*operands) {
            // The two-instruction way to reach thread-local storage needs only its second on Linux.
            (MOVQ | MOVL, [Operand::Reg(Reg::TLS), Operand::Reg(to)]) if to.bank() == Bank::General => {
                Inst::try_new(NOP, &[], loc)
            }
            (MOVQ, &[Operand::Addr(mem), to]) => Inst::try_new(LEAQ, &[mem.into(), to], loc),
            (MOVL, &[Operand::Addr(mem), to]) => Inst::try_new(LEAL, &[mem.into(), to], loc),
            (MOVSS | MOVSD | VMOVSS | VMOVSD, &[_, Operand::Reg(to)])
                if matches!(values[0], Value::Float(value) if value.to_bits() == 0)
                    && (Reg::X0..=Reg::X15).contains(&to) =>
            {
                Inst::try_new(XORPS, &[to.into(), to.into()], loc)
            }
            (CALL | JMP, [Operand::Reg(reg)]) if self.uses_retpolines => {
                Inst::try_new(op, &[self.symbols.named(&format!("runtime.retpoline{reg}"), Abi::Abi0).into()], loc)
            }
            (CALL | JMP, [Operand::Mem(_)]) if self.uses_retpolines => {
                return Err(format!("non-retpoline-compatible: {op} through memory"));
            }
            _ => Inst::try_new(op, operands, loc),
        };
        Ok((inst.ok_or_else(invalid)?, target))
    }

    /// `None` means that no instruction of this kind takes such an operand.
    pub fn operand(&self, op: Mnemonic, value: &Value) -> Parsed<Option<Operand>> {
        Ok(match *value {
            Value::Reg(reg) => Some(reg.into()),
            Value::Int(value) => Some(value.into()),
            Value::Float(value) => self.float(op, value).map(Operand::Mem),
            Value::Range(first, last) => {
                (first.bank() == last.bank() && first.number() + 3 == last.number()).then_some(Operand::Four(first))
            }
            Value::Memory(Address { mem: Mem { sym: Some(sym), base: Reg::NONE, .. }, offset })
                if is_jump(op) || op == RET =>
            {
                Some(Operand::Callee(sym, narrow(op, offset)?))
            }
            // The predicate of these comparisons may be written without its `$`.
            Value::Memory(Address { mem, offset })
                if mem == Mem::at(Reg::NONE, 0) && matches!(op, CMPPS | CMPPD | CMPSS | CMPSD) =>
            {
                Some(offset.into())
            }
            Value::Memory(address) => memory(op, address)?.map(Operand::Mem),
            Value::Indirect(address) if address.mem.sym.is_none() || is_jump(op) => {
                memory(op, address)?.map(Operand::Mem)
            }
            Value::AddressOf(address) => memory(op, address)?.map(Operand::Addr),
            Value::Label(name) => return Err(format!("illegal or missing addressing mode for symbol {name}")),
            Value::Indirect(_) | Value::String(_) | Value::Relative(_) => None,
        })
    }

    /// A float immediate becomes a constant in memory, of the width that the instruction reads.
    fn float(&self, op: Mnemonic, value: f64) -> Option<Mem> {
        let sym = match op {
            MOVSS | VMOVSS | ADDSS | SUBSS | MULSS | DIVSS | COMISS | UCOMISS => self.symbols.float32(value as f32),
            FMOVF | FADDF | FSUBF | FSUBRF | FMULF | FDIVF | FDIVRF | FCOMF | FCOMFP => {
                self.symbols.float32(value as f32)
            }
            MOVSD | VMOVSD | ADDSD | SUBSD | MULSD | DIVSD | COMISD | UCOMISD => self.symbols.float64(value),
            FMOVD | FADDD | FSUBD | FSUBRD | FMULD | FDIVD | FDIVRD | FCOMD | FCOMDP => self.symbols.float64(value),
            _ => return None,
        };
        Some(Mem::symbol(sym, 0))
    }
}

/// Rewrites `ANDB $1, AX` and its like to use AL, which has a shorter encoding. Returns whether there were any.
pub fn use_accumulator_forms(insts: &mut [Inst]) -> bool {
    let mut found = false;
    for inst in insts {
        let operands = match (inst.op, inst.operand(0), inst.operand(1)) {
            (CMPB, Some(Operand::Reg(Reg::AX)), Some(value @ Operand::Imm(_))) => [Reg::AL.into(), value],
            (
                ADDB | ORB | ADCB | SBBB | ANDB | SUBB | XORB | TESTB,
                Some(value @ Operand::Imm(_)),
                Some(Operand::Reg(Reg::AX)),
            ) => [value, Reg::AL.into()],
            _ => continue,
        };
        if inst.operand_count() == 2 && inst.suffix == Suffix::default() {
            *inst = Inst::new(inst.op, &operands, inst.loc);
            found = true;
        }
    }
    found
}

fn memory(op: Mnemonic, Address { mut mem, offset }: Address) -> Parsed<Option<Mem>> {
    mem.offset = narrow(op, offset)?;
    Ok(match mem {
        Mem { index: Reg::TLS, base, .. } if base.bank() == Bank::General => Some(Mem::at(Reg::TLS, mem.offset)),
        // Go's linker may place the program anywhere, so its assembler cannot index a global.
        Mem { sym: Some(_), base: Reg::NONE, index, .. } if index != Reg::NONE => None,
        _ => Some(mem),
    })
}

fn narrow(op: Mnemonic, offset: i64) -> Parsed<i32> {
    // LEAL keeps only the low 32 bits of the sum, so hash functions use it to add unsigned constants.
    if op == LEAL {
        Ok(offset as i32)
    } else {
        offset.try_into().map_err(|_| format!("offset too large in {op}: {offset}"))
    }
}
