//! Parses one operand, without knowing which instruction it is for.

use tuco_asm_core::text::{self, Cursor, Kind, Parsed, Scope, Token};
use tuco_obj::Sym;

use crate::{Amd64, Mem, Reg};

pub enum Value<'a> {
    Reg(Reg),
    /// `[X0-X3]`.
    Range(Reg, Reg),
    Int(i64),
    Float(f64),
    String(Vec<u8>),
    Memory(Address),
    /// `$address`.
    AddressOf(Address),
    /// `*address`.
    Indirect(Address),
    /// A bare name.
    Label(&'a str),
    /// `n(PC)`, which counts instructions.
    Relative(i64),
}

/// A [`Mem`] whose offset may not fit yet.
#[derive(Clone, Copy)]
pub struct Address {
    /// Its own offset is 0.
    pub mem: Mem,
    pub offset: i64,
}

impl Address {
    /// The symbol and offset of `sym+offset(SB)`.
    pub fn global(&self) -> Option<(Sym, i64)> {
        self.mem.sym.filter(|&sym| self.mem == Mem::symbol(sym, 0)).map(|sym| (sym, self.offset))
    }
}

fn register(token: Token) -> Option<Reg> {
    match token.text {
        _ if token.kind != Kind::Name => None,
        "g" => Some(Reg::R14),
        name => Reg::parse(name),
    }
}

pub fn is_register(token: Token) -> bool {
    register(token).is_some() || matches!(token.text, "SB" | "PC")
}

fn at_symbol(cursor: &Cursor) -> bool {
    text::at_symbol::<Amd64>(cursor)
}

pub fn parse<'a>(scope: &Scope, tokens: &[Token<'a>]) -> Parsed<Value<'a>> {
    let mut cursor = Cursor::new(tokens);
    let value = if cursor.eat("$") {
        immediate(scope, &mut cursor)?
    } else if cursor.eat("[") {
        register_range(&mut cursor)?
    } else {
        let is_indirect = cursor.eat("*");
        match location(scope, &mut cursor)? {
            Value::Memory(address) if is_indirect => Value::Indirect(address),
            value => value,
        }
    };
    cursor.expect_end().map(|()| value)
}

fn immediate<'a>(scope: &Scope, cursor: &mut Cursor<'_, 'a>) -> Parsed<Value<'a>> {
    if cursor.rest.iter().any(|token| token.kind == Kind::Float) {
        return cursor.float().map(Value::Float);
    }
    if cursor.peek().kind == Kind::String && !at_symbol(cursor) {
        return cursor.next().unquote().map(Value::String);
    }
    match location(scope, cursor)? {
        Value::Memory(Address { mem, offset }) if mem == Mem::at(Reg::NONE, 0) => {
            Ok(Value::Int(offset))
        }
        Value::Memory(address) => Ok(Value::AddressOf(address)),
        Value::Label(name) => Err(format!("illegal or missing addressing mode for symbol {name}")),
        _ => Err("prefix $ not allowed for register".into()),
    }
}

fn location<'a>(scope: &Scope, cursor: &mut Cursor<'_, 'a>) -> Parsed<Value<'a>> {
    let first = cursor.peek();
    if is_register(first) {
        cursor.next();
        let reg = register(first).filter(|&reg| reg != Reg::ARGS);
        return reg
            .map(Value::Reg)
            .ok_or_else(|| format!("illegal use of pseudo-register {first}"));
    }
    if at_symbol(cursor) {
        return if cursor.rest.len() == 1 {
            Ok(Value::Label(cursor.next().text))
        } else {
            symbolic(scope, cursor)
        };
    }

    let offset =
        if first.is("(") && is_register(cursor.peek_at(1)) { 0 } else { cursor.sum()? as i64 };
    let mut mem = Mem::at(Reg::NONE, 0);
    if cursor.peek().is("(") {
        match cursor.peek_at(1).text {
            "PC" => {
                cursor.rest = &cursor.rest[2..];
                return cursor.expect(")").map(|()| Value::Relative(offset));
            }
            name @ ("SB" | "FP") => {
                return Err(format!("cannot reference {name} without a symbol"));
            }
            _ => {}
        }
        match scaled_register(cursor)? {
            (base, None) => mem = with_index(Mem::at(base, 0), cursor)?,
            (index, Some(scale)) => mem = Mem::indexed(Reg::NONE, index, scale, 0),
        }
    }
    Ok(Value::Memory(Address { mem, offset }))
}

/// `name<attribute>+offset(pseudo-register)(index*scale)`
fn symbolic<'a>(scope: &Scope, cursor: &mut Cursor<'_, 'a>) -> Parsed<Value<'a>> {
    let symbol = scope.symbol_name(cursor)?;
    let name = &symbol.name;
    let offset =
        if cursor.peek().is("+") || cursor.peek().is("-") { cursor.sum()? as i64 } else { 0 };
    if cursor.rest.is_empty() {
        return Err(format!("illegal or missing addressing mode for symbol {name}"));
    }

    cursor.expect("(")?;
    let token = cursor.next();
    let base = match token.text {
        "SB" => Reg::NONE,
        "FP" => Reg::ARGS,
        "SP" => Reg::LOCALS,
        _ if is_register(token) => {
            return Err(format!("expected pseudo-register after {name}; found {token}"));
        }
        _ => return Err(format!("expected pseudo-register; found {token}")),
    };
    cursor.expect(")")?;

    let mem = Mem { base, ..Mem::symbol(scope.resolve(&symbol), 0) };
    Ok(Value::Memory(Address { mem: with_index(mem, cursor)?, offset }))
}

/// `(register)` or `(register*scale)`.
pub fn scaled_register(cursor: &mut Cursor) -> Parsed<(Reg, Option<u8>)> {
    cursor.expect("(")?;
    let token = cursor.next();
    let reg = match register(token).filter(|&reg| reg != Reg::ARGS) {
        Some(reg) => reg,
        None if is_register(token) => {
            return Err(format!("invalid instruction: {token} cannot be an index"));
        }
        None => return Err(format!("indirect through non-register {token}")),
    };
    let mut scale = None;
    if cursor.eat("*") {
        let text = cursor.next().text;
        scale = Some(
            text.parse()
                .ok()
                .filter(|scale| matches!(scale, 1 | 2 | 4 | 8))
                .ok_or(format!("bad scale: {text}"))?,
        );
    }
    cursor.expect(")").map(|()| (reg, scale))
}

pub fn with_index(mem: Mem, cursor: &mut Cursor) -> Parsed<Mem> {
    if !cursor.peek().is("(") {
        return Ok(mem);
    }
    let (index, scale) = scaled_register(cursor)?;
    Ok(Mem { index, scale: scale.unwrap_or(1), ..mem })
}

fn register_range<'a>(cursor: &mut Cursor) -> Parsed<Value<'a>> {
    let mut end = |closer| {
        let token = cursor.next();
        let reg = register(token)
            .ok_or_else(|| format!("register list: expected a register, found {token}"))?;
        cursor.expect(closer).map(|()| reg)
    };
    Ok(Value::Range(end("-")?, end("]")?))
}
