//! Reads instructions and operands, in Go's dialect and in exact assembly.

use std::fmt::{self, Formatter};

use tuco_asm_core::listing::Spelling;
use tuco_asm_core::text::exact::{Names, Written};
use tuco_asm_core::text::{
    self, Cursor, Datum, Dialect, Kind, Parsed, Scope, Source, Target, Token,
};
use tuco_asm_core::{Instruction, Label, Scratch};
use tuco_obj::Symbols;
use tuco_platform::wasm::ValueType;

use crate::Mnemonic::{self, *};
use crate::{Base, Function, Inst, Operand, Place, Reg, Wasm};

impl Dialect for Wasm {
    fn is_register(token: Token) -> bool {
        token.kind == Kind::Name
            && (matches!(token.text, "SB" | "FP" | "PC") || Reg::parse(token.text).is_some())
    }

    fn mnemonic(word: &str) -> Option<Mnemonic> {
        Mnemonic::parse(word).filter(|&op| op != LABEL)
    }

    fn is_jump(op: Mnemonic) -> bool {
        matches!(op, JMP | CALL | Call | Br | BrIf)
    }

    fn is_annotation(op: Mnemonic) -> bool {
        matches!(op, PCDATA | FUNCDATA)
    }

    fn datum(tokens: &[Token], scope: &Scope) -> Parsed<Datum> {
        if let [dollar, string @ Token { kind: Kind::String, .. }] = tokens
            && dollar.is("$")
        {
            return string.unquote().map(Datum::String);
        }

        let global = |Place { base, offset }| match base {
            Base::Symbol(sym) => Some((sym, offset.into())),
            _ => None,
        };
        Ok(match operand(tokens, scope, None)? {
            Operand::Int(value) => Datum::Int(value),
            Operand::Float(bits) => Datum::Float(f64::from_bits(bits)),
            Operand::AddressOf(place) => Datum::AddressOf(global(place)),
            Operand::At(place) => {
                global(place).map_or(Datum::Other, |(sym, offset)| Datum::Global(sym, offset))
            }
            _ => Datum::Other,
        })
    }

    fn parse<'a>(
        source: Source<'_, 'a, Mnemonic>,
        scope: &Scope,
    ) -> Parsed<(Inst, Option<Target<'a>>)> {
        if scope.uses_retpolines {
            return Err("-spectre=ret not supported on wasm".into());
        }
        if source.op == SITE {
            return Err("SITE is only for exact assembly".into());
        }

        match *source.operands {
            [&[name @ Token { kind: Kind::Name, .. }]]
                if Self::is_jump(source.op) && !Self::is_register(name) =>
            {
                let inst = Inst::new(source.op, &[Operand::Label(Label(0))], source.loc);
                Ok((inst, Some(Target::Named(name.text))))
            }
            _ => Ok((instruction(source, scope, None)?, None)),
        }
    }

    fn revise(_: &mut Function, _: &Scratch<Self>) -> bool {
        false
    }

    fn parse_exact<'a>(
        source: Source<'_, 'a, Mnemonic>,
        scope: &Scope,
        names: &Names,
        _: impl FnMut(&'a str) -> Parsed<Label>,
    ) -> Parsed<Inst> {
        instruction(source, scope, Some(names))
    }

    fn write_exact(
        inst: &Inst,
        f: &mut Formatter,
        symbols: &Symbols,
        number: &dyn Fn(Label) -> usize,
    ) -> fmt::Result {
        inst.print(f, symbols, Spelling::Exact { number })
    }
}

/// `names` are given for exact assembly.
fn instruction(source: Source<Mnemonic>, scope: &Scope, names: Option<&Names>) -> Parsed<Inst> {
    let Source { op, suffix, operands, loc } = source;
    if !suffix.is_empty() || operands.len() > 2 {
        return Err(format!("invalid instruction: {op}{suffix} cannot take these operands"));
    }
    let operands = operands.iter().map(|tokens| operand(tokens, scope, names));
    Ok(Inst::new(op, &operands.collect::<Parsed<Vec<_>>>()?, loc))
}

fn operand(tokens: &[Token], scope: &Scope, names: Option<&Names>) -> Parsed<Operand> {
    if let [Token { kind: Kind::Name, text, .. }] = *tokens {
        let ty = || ValueType::from_name(text).map(Operand::Type);
        let found = Reg::parse(text).map(Operand::Reg).or_else(ty);
        return found
            .ok_or_else(|| format!("illegal or missing addressing mode for symbol {text}"));
    }

    let mut cursor = Cursor::new(tokens);
    let is_immediate = cursor.eat("$");
    if is_immediate && tokens.iter().any(|token| token.kind == Kind::Float) {
        let value = cursor.float()?;
        return cursor.expect_end().map(|()| Operand::Float(value.to_bits()));
    }

    let place = if text::at_symbol::<Wasm>(&cursor) {
        named_place(&mut cursor, scope, names)?
    } else {
        let is_bare = cursor.peek().is("(") && Wasm::is_register(cursor.peek_at(1));
        let number = if is_bare { 0 } else { cursor.sum()? as i64 };
        if is_immediate && cursor.rest.is_empty() {
            return Ok(Operand::Int(number));
        }

        let name = in_parentheses(&mut cursor)?;
        let reg = Reg::parse(name).ok_or_else(|| format!("expected a register, found {name}"))?;
        Place { base: Base::Reg(reg), offset: narrowed(number)? }
    };
    cursor.expect_end()?;
    Ok(if is_immediate { Operand::AddressOf(place) } else { Operand::At(place) })
}

/// `name+offset` and one of `(SB)`, `(FP)` and `(SP)`.
fn named_place(cursor: &mut Cursor, scope: &Scope, names: Option<&Names>) -> Parsed<Place> {
    let (sym, offset) = match names {
        Some(names) => {
            let written = Written::parse(cursor)?;
            (names.resolve(&written), written.offset)
        }
        None => {
            let name = scope.symbol_name(cursor)?;
            let has_offset = cursor.peek().is("+") || cursor.peek().is("-");
            (scope.resolve(&name), if has_offset { cursor.sum()? as i64 } else { 0 })
        }
    };
    let base = match in_parentheses(cursor)? {
        "SB" => Base::Symbol(sym),
        "FP" => Base::Arguments,
        "SP" => Base::Locals,
        other => return Err(format!("expected SB, FP or SP after a name, found {other}")),
    };
    Ok(Place { base, offset: narrowed(offset)? })
}

fn in_parentheses<'a>(cursor: &mut Cursor<'_, 'a>) -> Parsed<&'a str> {
    cursor.expect("(")?;
    let name = cursor.next().text;
    cursor.expect(")").map(|()| name)
}

fn narrowed(offset: i64) -> Parsed<i32> {
    offset.try_into().map_err(|_| format!("offset {offset} is out of range"))
}
