//! Parses the operands of exact assembly. Those that mention no symbol are Go's.
//!
//! Followed by `(SB)` or a base register, and perhaps an index, a symbol is an address. After `$`
//! and with no register it is a 32-bit absolute address.

use tuco_asm_core::text::exact::{Names, Written, eat_static_base};
use tuco_asm_core::text::{Cursor, Kind, Parsed, Scope, Source, Token};

use super::instruction;
use super::operand::{self, Value, scaled_register, with_index};
use crate::{Inst, Label, Mem, Mnemonic, Operand, Reg, Suffix};

pub fn parse<'a>(
    source: Source<'_, 'a, Mnemonic>,
    scope: &Scope,
    names: &Names,
    mut label: impl FnMut(&'a str) -> Parsed<Label>,
) -> Parsed<Inst> {
    let Source { op, suffix, operands, loc } = source;
    let wrong_operands = || format!("{op} cannot take these operands");
    let parse_operand = |tokens: &&[Token<'a>]| {
        if let Some(operand) = symbolic(op, tokens, names)? {
            return Ok(operand);
        }
        match operand::parse(scope, tokens)? {
            Value::Label(name) => label(name).map(Operand::Label),
            value => instruction::operand(op, &value, scope.symbols)?.ok_or_else(wrong_operands),
        }
    };

    let operands = operands.iter().map(parse_operand).collect::<Parsed<Vec<_>>>()?;
    let mut inst = Inst::try_new(op, &operands, loc).ok_or_else(wrong_operands)?;
    inst.suffix = Suffix::parse(suffix).ok_or_else(|| format!("bad suffix {suffix}"))?;
    Ok(inst)
}

/// `None` if the operand mentions no quoted symbol.
fn symbolic(op: Mnemonic, tokens: &[Token], names: &Names) -> Parsed<Option<Operand>> {
    let mut cursor = Cursor::new(tokens);
    let is_immediate = cursor.eat("$");
    let is_indirect = cursor.eat("*");
    if cursor.peek().kind != Kind::String {
        return Ok(None);
    }

    let written = Written::parse(&mut cursor)?;
    let offset =
        written.offset.try_into().map_err(|_| format!("offset too large: {}", written.offset))?;
    let sym = names.resolve(&written);
    if is_immediate && cursor.rest.is_empty() {
        return Ok(Some(Operand::Absolute(sym, offset)));
    }

    let base = match eat_static_base(&mut cursor) {
        true => Reg::NONE,
        false => match scaled_register(&mut cursor)? {
            (base, None) => base,
            _ => return Err("expected (SB) or a base register before the index".into()),
        },
    };
    let mem = with_index(Mem { base, ..Mem::symbol(sym, offset) }, &mut cursor)?;
    cursor.expect_end()?;

    let is_direct = matches!(op, Mnemonic::CALL | Mnemonic::JMP) && !is_indirect;
    Ok(Some(if is_immediate {
        Operand::Addr(mem)
    } else if is_direct && mem == Mem::symbol(sym, offset) {
        Operand::Callee(sym, offset)
    } else {
        Operand::Mem(mem)
    }))
}
