//! The machine's dialect of Go's assembly language, and of exact assembly.

mod operand;

use std::fmt::{self, Formatter};

use tuco_asm_core::listing::Spelling;
use tuco_asm_core::text::exact::Names;
use tuco_asm_core::text::{Datum, Declaration, Dialect, Parsed, Scope, Source, Target, Token};
use tuco_asm_core::{Instruction, Scratch};
use tuco_obj::{ContentKind, Sym, Symbols};

use self::operand::{Parser, Value};
use crate::Mnemonic::{self, *};
use crate::names::Name;
use crate::{Arm64, Condition, Function, Inst, Label, Mem, Operand, Reg, Suffix, constant, encode};

impl Dialect for Arm64 {
    fn is_register(token: Token) -> bool {
        operand::is_register(token)
    }

    fn mnemonic(word: &str) -> Option<Mnemonic> {
        // Text has its own way to write labels, and no late frames.
        Mnemonic::parse(word).filter(|op| !matches!(op, LABEL | FRAME))
    }

    fn is_jump(op: Mnemonic) -> bool {
        let on_flags = [BEQ, BNE, BCS, BCC, BMI, BPL, BVS, BVC, BHI, BLS, BGE, BLT, BGT, BLE];
        on_flags.contains(&op)
            || matches!(op, JMP | CALL | CBZ | CBZW | CBNZ | CBNZW | TBZ | TBNZ | ADR | ADRP)
    }

    fn is_annotation(op: Mnemonic) -> bool {
        matches!(op, PCDATA | FUNCDATA | PCALIGN)
    }

    fn datum(tokens: &[Token], scope: &Scope) -> Parsed<Datum> {
        let global = |mem: Mem| {
            let sym = mem.sym.filter(|&sym| mem == Mem::symbol(sym, mem.offset))?;
            Some((sym, mem.offset.into()))
        };
        Ok(match Parser::new(scope, None, tokens).operand()? {
            Value::String(bytes) => Datum::String(bytes),
            Value::Operand(Operand::Imm(value)) => Datum::Int(value),
            Value::Operand(Operand::Float(bits)) => Datum::Float(f64::from_bits(bits)),
            Value::Operand(Operand::Addr(mem)) => Datum::AddressOf(global(mem)),
            Value::Operand(Operand::Mem(mem)) => {
                global(mem).map_or(Datum::Other, |(sym, offset)| Datum::Global(sym, offset))
            }
            _ => Datum::Other,
        })
    }

    fn parse<'a>(
        source: Source<'_, 'a, Mnemonic>,
        scope: &Scope,
    ) -> Parsed<(Inst, Option<Target<'a>>)> {
        if scope.uses_retpolines {
            return Err("-spectre=ret not supported on arm64".into());
        }

        let mut found = None;
        let mut inst = parse(source, scope, None, |target| {
            found = Some(target);
            Ok(Label(0))
        })?;
        apply_shorthands(&mut inst, scope.symbols);
        inst.expands_as_of_old = scope.release.has_old_arm64_expansions;
        Ok((inst, found))
    }

    fn bind_data(function: &mut Function, declaration: impl Fn(Sym) -> Option<Declaration>) {
        let is_compiled = !function.flags.contains(crate::TextFlags::ASM);
        for inst in function.body.iter_mut().filter(|inst| !inst.is_marker()) {
            inst.expands_as_of_old &= !is_compiled;
            let Some(mem) = inst.address().filter(|mem| mem.base == Reg::STATIC) else { continue };
            let Some(declared) = mem.sym.and_then(&declaration) else { continue };

            // Of old, a symbol was taken to be aligned only to what divides its size.
            let access = encode::word(&inst.with_address(Mem::at(Reg::RSP, 0)));
            let is_odd =
                access.is_ok_and(|word| declared.size.trailing_zeros() < encode::log_size(word));
            if declared.is_thread_local {
                *inst = inst.with_address(Mem { base: Reg::THREAD, ..mem });
            } else if is_odd && inst.expands_as_of_old {
                *inst = inst.with_address(Mem { base: Reg::UNALIGNED, ..mem });
            }
        }
    }

    fn revise(_: &mut Function, _: &Scratch<Self>) -> bool {
        false
    }

    fn parse_exact<'a>(
        source: Source<'_, 'a, Mnemonic>,
        scope: &Scope,
        names: &Names,
        mut label: impl FnMut(&'a str) -> Parsed<Label>,
    ) -> Parsed<Inst> {
        parse(source, scope, Some(names), |target| match target {
            Target::Named(name) => label(name),
            Target::Relative(_) => Err("a jump needs a label".into()),
        })
    }

    fn write_exact(
        inst: &Inst,
        f: &mut Formatter,
        symbols: &Symbols,
        number: &dyn Fn(Label) -> usize,
    ) -> fmt::Result {
        crate::print::instruction(f, inst, symbols, Spelling::Exact { number })
    }
}

/// `names` are given for exact assembly.
fn parse<'a>(
    source: Source<'_, 'a, Mnemonic>,
    scope: &Scope,
    names: Option<&Names>,
    mut label: impl FnMut(Target<'a>) -> Parsed<Label>,
) -> Parsed<Inst> {
    let Source { op, suffix, operands, loc } = source;
    let invalid = || format!("invalid instruction: {op} cannot take these operands");
    let is_jump = Arm64::is_jump(op);

    let parse_one =
        |tokens: &&[Token<'a>]| match Parser::new(scope, names, tokens).operand()? {
            Value::Operand(Operand::Mem(Mem {
                base: Reg::STATIC, sym: Some(sym), offset, ..
            })) if is_jump || op == RET => Ok(Operand::Callee(sym, offset)),
            Value::Operand(operand) => Ok(operand),
            Value::Bare(name) if is_jump => label(Target::Named(name)).map(Operand::Label),
            Value::Relative(distance) if is_jump => {
                label(Target::Relative(distance)).map(Operand::Label)
            }
            Value::Bare(name) => special(name)
                .ok_or_else(|| format!("illegal or missing addressing mode for symbol {name}")),
            Value::Relative(_) | Value::String(_) => Err(invalid()),
        };
    let operands = operands.iter().map(parse_one).collect::<Parsed<Vec<_>>>()?;
    if operands.len() > Inst::MAX_OPERANDS {
        return Err(invalid());
    }

    let known = Suffix::ALL.iter().find(|known| known.1 == suffix);
    let &(suffix, _) = known.ok_or_else(|| format!("bad suffix {suffix}: want .P or .W"))?;
    Ok(Inst::new(op, &operands, loc).with_suffix(suffix))
}

fn special(name: &str) -> Option<Operand> {
    let condition = match name {
        "CS" => Some(Condition::HS),
        "CC" => Some(Condition::LO),
        _ => Condition::parse(name),
    };
    condition.map(Operand::Condition).or_else(|| Name::parse(name).map(Operand::Name))
}

/// Turns zero into ZR, and the constants of floats and vectors into loads, as Go's assembler does.
fn apply_shorthands(inst: &mut Inst, symbols: &Symbols) {
    use Operand::{Float, Imm};
    let in_memory = |bytes: &[u8]| Mem::symbol(symbols.content(ContentKind::Constant, bytes), 0);
    // Go's assembler overlooks the one immediate whose field is all zeros, 2.0.
    let is_immediate = |bits| constant::float(f64::from_bits(bits)).is_some_and(|field| field != 0);
    let single = |bits| (f64::from_bits(bits) as f32).to_bits();

    let first = match (inst.op, inst.operands()) {
        (MOVD | MOVW | MOVWU | MOVH | MOVHU | MOVB | MOVBU | FMOVS | FMOVD | MSR, [Imm(0), to])
            if !matches!(to, Operand::Name(name) if name.is_only_state()) =>
        {
            Reg::ZR.into()
        }
        (ADC | ADCW | ADCS | ADCSW | SBC | SBCW | SBCS | SBCSW, [Imm(0), ..])
        | (FMOVD, [Float(0), _]) => Reg::ZR.into(),
        (FMOVS | FMOVD, &[Float(bits), _]) if is_immediate(bits) => return,
        (FMOVS, &[Float(bits), _]) if single(bits) == 0 => Reg::ZR.into(),
        (FMOVS, &[Float(bits), _]) => in_memory(&single(bits).to_le_bytes()).into(),
        (FMOVD, &[Float(bits), _]) => in_memory(&bits.to_le_bytes()).into(),
        (VMOVS, &[Imm(value), _]) => in_memory(&(value as u32).to_le_bytes()).into(),
        (VMOVD, &[Imm(value), _]) => in_memory(&value.to_le_bytes()).into(),
        (VMOVQ, &[Imm(low), Imm(high), to]) => {
            let both = in_memory([low, high].map(i64::to_le_bytes).as_flattened());
            *inst = Inst::new(VMOVQ, &[both.into(), to], inst.loc).with_suffix(inst.suffix);
            return;
        }
        _ => return,
    };
    inst.operands_mut()[0] = first;
}
