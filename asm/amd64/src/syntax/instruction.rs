//! Makes an instruction of a mnemonic and its operands, with the shorthands of Go's assembler.

use tuco_asm_core::text::{Parsed, Scope, Source, Target};
use tuco_obj::{Abi, Symbols};

use super::operand::{self, Address, Value};
use crate::Mnemonic::{self, *};
use crate::{Bank, Inst, Label, Loc, Mem, Operand, Reg, Suffix};

pub fn is_jump(op: Mnemonic) -> bool {
    op.name().starts_with('J') || matches!(op, CALL | LOOP | LOOPEQ | LOOPNE | XBEGIN)
}

pub fn parse<'a>(
    source: Source<'_, 'a, Mnemonic>,
    scope: &Scope,
) -> Parsed<(Inst, Option<Target<'a>>)> {
    let Source { op, suffix, operands, loc } = source;
    let values =
        operands.iter().map(|tokens| operand::parse(scope, tokens)).collect::<Parsed<Vec<_>>>()?;
    let (mut inst, target) = build(op, &values, loc, scope)?;

    inst.suffix = Suffix::parse(suffix).ok_or_else(|| {
        let modifiers = ".BCST, .SAE, .RN_SAE, .RD_SAE, .RU_SAE and .RZ_SAE";
        format!("bad suffix {suffix}: want one of {modifiers}, or .Z, or both in that order")
    })?;
    Ok((inst, target))
}

fn build<'a>(
    op: Mnemonic,
    values: &[Value<'a>],
    loc: Loc,
    scope: &Scope,
) -> Parsed<(Inst, Option<Target<'a>>)> {
    let invalid = || format!("invalid instruction: {op} cannot take these operands");
    let mut operands = [Operand::Imm(0); Inst::MAX_OPERANDS];
    let operands = operands.get_mut(..values.len()).ok_or_else(invalid)?;
    let mut target = None;
    for (slot, value) in operands.iter_mut().zip(values) {
        *slot = match *value {
            Value::Label(name) if is_jump(op) => {
                target = Some(Target::Named(name));
                Label(0).into()
            }
            Value::Relative(distance) if is_jump(op) => {
                target = Some(Target::Relative(distance));
                Label(0).into()
            }
            Value::Memory(Address { mem: mem @ Mem { index: Reg::TLS, .. }, offset })
                if !scope.addressing.has_constant_thread_offset() =>
            {
                let mem = Mem { offset: narrow(op, offset)?, ..mem };
                crate::thread_local::field(mem, scope.addressing).into()
            }
            _ => operand(op, value, scope.symbols)?.ok_or_else(invalid)?,
        };
    }

    let inst = match (op, &*operands) {
        // The two-instruction way to reach thread-local storage needs only its second, unless the
        // code may be in a shared library.
        (MOVQ | MOVL, [Operand::Reg(Reg::TLS), Operand::Reg(to)]) if to.bank() == Bank::General => {
            if scope.addressing.has_constant_thread_offset() {
                Inst::try_new(NOP, &[], loc)
            } else {
                Inst::try_new(MOVQ, operands, loc)
            }
        }
        (MOVQ, &[Operand::Addr(mem), to]) => Inst::try_new(LEAQ, &[mem.into(), to], loc),
        (MOVL, &[Operand::Addr(mem), to]) => Inst::try_new(LEAL, &[mem.into(), to], loc),
        (MOVSS | MOVSD | VMOVSS | VMOVSD, &[_, Operand::Reg(to)])
            if matches!(values[0], Value::Float(value) if value.to_bits() == 0)
                && (Reg::X0..=Reg::X15).contains(&to) =>
        {
            Inst::try_new(XORPS, &[to.into(), to.into()], loc)
        }
        (CALL | JMP, [Operand::Reg(reg)]) if scope.uses_retpolines => Inst::try_new(
            op,
            &[scope.symbols.named(&format!("runtime.retpoline{reg}"), Abi::Abi0).into()],
            loc,
        ),
        (CALL | JMP, [Operand::Mem(_)]) if scope.uses_retpolines => {
            return Err(format!("non-retpoline-compatible: {op} through memory"));
        }
        _ => Inst::try_new(op, operands, loc),
    };
    Ok((inst.ok_or_else(invalid)?, target))
}

/// `None` means that no instruction of this kind takes such an operand.
pub fn operand(op: Mnemonic, value: &Value, symbols: &Symbols) -> Parsed<Option<Operand>> {
    Ok(match *value {
        Value::Reg(reg) => Some(reg.into()),
        Value::Int(value) => Some(value.into()),
        Value::Float(value) => float(op, value, symbols).map(Operand::Mem),
        Value::Range(first, last) => (first.bank() == last.bank()
            && first.number() + 3 == last.number())
        .then_some(Operand::Four(first)),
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
        Value::Label(name) => {
            return Err(format!("illegal or missing addressing mode for symbol {name}"));
        }
        Value::Indirect(_) | Value::String(_) | Value::Relative(_) => None,
    })
}

/// A float immediate becomes a constant in memory, of the width that the instruction reads.
fn float(op: Mnemonic, value: f64, symbols: &Symbols) -> Option<Mem> {
    let sym = match op {
        MOVSS | VMOVSS | ADDSS | SUBSS | MULSS | DIVSS | COMISS | UCOMISS => {
            symbols.float32(value as f32)
        }
        FMOVF | FADDF | FSUBF | FSUBRF | FMULF | FDIVF | FDIVRF | FCOMF | FCOMFP => {
            symbols.float32(value as f32)
        }
        MOVSD | VMOVSD | ADDSD | SUBSD | MULSD | DIVSD | COMISD | UCOMISD => symbols.float64(value),
        FMOVD | FADDD | FSUBD | FSUBRD | FMULD | FDIVD | FDIVRD | FCOMD | FCOMDP => {
            symbols.float64(value)
        }
        _ => return None,
    };
    Some(Mem::symbol(sym, 0))
}

/// Rewrites `ANDB $1, AX` and its like to use AL, which has a shorter encoding. Returns whether
/// there were any.
pub fn use_accumulator_forms(insts: &mut [Inst]) -> bool {
    let mut found = false;
    for inst in insts {
        let operands = match (inst.op, inst.operand(0), inst.operand(1)) {
            (CMPB, Some(Operand::Reg(Reg::AX)), Some(value @ Operand::Imm(_))) => {
                [Reg::AL.into(), value]
            }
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
        Mem { index: Reg::TLS, base, .. } if base.bank() == Bank::General => {
            Some(Mem::at(Reg::TLS, mem.offset))
        }
        // Go's linker may place the program anywhere, so its assembler cannot index a global.
        Mem { sym: Some(_), base: Reg::NONE, index, .. } if index != Reg::NONE => None,
        _ => Some(mem),
    })
}

fn narrow(op: Mnemonic, offset: i64) -> Parsed<i32> {
    // LEAL keeps only the low 32 bits of the sum, so hash functions add unsigned constants with it.
    if op == LEAL {
        Ok(offset as i32)
    } else {
        offset.try_into().map_err(|_| format!("offset too large in {op}: {offset}"))
    }
}
