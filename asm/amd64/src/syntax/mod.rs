//! The machine's dialect of Go's assembly language, and of exact assembly.

mod exact;
mod instruction;
mod operand;

use std::fmt::{self, Formatter};

use tuco_asm_core::listing::Spelling;
use tuco_asm_core::text::exact::Names;
use tuco_asm_core::text::{Datum, Dialect, Parsed, Scope, Source, Target, Token};
use tuco_obj::Symbols;

use self::operand::Value;
use crate::{Amd64, Function, Inst, Label, Mnemonic, Scratch, print};

impl Dialect for Amd64 {
    fn is_register(token: Token) -> bool {
        operand::is_register(token)
    }

    fn mnemonic(word: &str) -> Option<Mnemonic> {
        // Text has its own way to write labels, and no late frames.
        Mnemonic::parse(word).filter(|op| !matches!(op, Mnemonic::LABEL | Mnemonic::FRAME))
    }

    fn is_jump(op: Mnemonic) -> bool {
        instruction::is_jump(op)
    }

    fn is_annotation(op: Mnemonic) -> bool {
        matches!(op, Mnemonic::PCDATA | Mnemonic::FUNCDATA | Mnemonic::PCALIGN)
    }

    fn datum(tokens: &[Token], scope: &Scope) -> Parsed<Datum> {
        Ok(match operand::parse(scope, tokens)? {
            Value::Int(value) => Datum::Int(value),
            Value::Float(value) => Datum::Float(value),
            Value::String(bytes) => Datum::String(bytes),
            Value::Memory(address) => {
                address.global().map_or(Datum::Other, |(sym, offset)| Datum::Global(sym, offset))
            }
            Value::AddressOf(address) => Datum::AddressOf(address.global()),
            _ => Datum::Other,
        })
    }

    fn parse<'a>(
        source: Source<'_, 'a, Mnemonic>,
        scope: &Scope,
    ) -> Parsed<(Inst, Option<Target<'a>>)> {
        instruction::parse(source, scope)
    }

    /// Go's assembler takes AX for AL only when it encodes a function again.
    fn revise(function: &mut Function, scratch: &Scratch) -> bool {
        scratch.has_long_forward_jump() && instruction::use_accumulator_forms(&mut function.body)
    }

    fn parse_exact<'a>(
        source: Source<'_, 'a, Mnemonic>,
        scope: &Scope,
        names: &Names,
        label: impl FnMut(&'a str) -> Parsed<Label>,
    ) -> Parsed<Inst> {
        exact::parse(source, scope, names, label)
    }

    fn write_exact(
        inst: &Inst,
        f: &mut Formatter,
        symbols: &Symbols,
        number: &dyn Fn(Label) -> usize,
    ) -> fmt::Result {
        print::instruction(f, inst, symbols, Spelling::Exact { number })
    }
}
