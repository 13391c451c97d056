//! Parses one operand, without knowing which instruction it is for.

use std::borrow::Cow;

use tuco_obj::{Abi, Sym, Symbols};
use tuco_text::unquote;
use tuco_x86::{Mem, Reg};

use crate::diagnostic::Parsed;
use crate::expr::Cursor;
use crate::lexer::{Kind, Token};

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

/// A symbol as it is written, up to its offset.
pub struct SymbolName<'a> {
    pub name: Cow<'a, str>,
    pub abi: Abi,
    pub is_file_local: bool,
}

/// What gives names their meaning.
pub struct Scope<'a> {
    pub symbols: &'a Symbols,
    /// The package's path as it appears in symbol names.
    pub package: &'a str,
    pub allows_abi: bool,
}

fn register(token: Token) -> Option<Reg> {
    match token.text {
        _ if token.kind != Kind::Name => None,
        "g" => Some(Reg::R14),
        name => Reg::parse(name),
    }
}

fn is_register(token: Token) -> bool {
    register(token).is_some() || matches!(token.text, "SB" | "PC")
}

/// Whether the operand continues with a symbol. One that Plan 9 syntax cannot spell may be written as a string.
pub fn at_symbol(cursor: &Cursor) -> bool {
    let token = cursor.peek();
    token.kind == Kind::Name && !is_register(token) || token.kind == Kind::String && cursor.rest.len() > 1
}

pub fn string(token: Token) -> Parsed<Vec<u8>> {
    unquote(token.text).map(Into::into).ok_or_else(|| format!("malformed string {token}"))
}

impl Scope<'_> {
    pub fn operand<'a>(&self, tokens: &[Token<'a>]) -> Parsed<Value<'a>> {
        let mut cursor = Cursor::new(tokens);
        let value = if cursor.eat("$") {
            self.immediate(&mut cursor)?
        } else if cursor.eat("[") {
            register_range(&mut cursor)?
        } else {
            let is_indirect = cursor.eat("*");
            match self.location(&mut cursor)? {
                Value::Memory(address) if is_indirect => Value::Indirect(address),
                value => value,
            }
        };
        cursor.expect_end().map(|()| value)
    }

    fn immediate<'a>(&self, cursor: &mut Cursor<'_, 'a>) -> Parsed<Value<'a>> {
        if cursor.rest.iter().any(|token| token.kind == Kind::Float) {
            return cursor.float().map(Value::Float);
        }
        if cursor.peek().kind == Kind::String && !at_symbol(cursor) {
            return string(cursor.next()).map(Value::String);
        }
        match self.location(cursor)? {
            Value::Memory(Address { mem, offset }) if mem == Mem::at(Reg::NONE, 0) => Ok(Value::Int(offset)),
            Value::Memory(address) => Ok(Value::AddressOf(address)),
            Value::Label(name) => Err(format!("illegal or missing addressing mode for symbol {name}")),
            _ => Err("prefix $ not allowed for register".into()),
        }
    }

    fn location<'a>(&self, cursor: &mut Cursor<'_, 'a>) -> Parsed<Value<'a>> {
        let first = cursor.peek();
        if is_register(first) {
            cursor.next();
            let reg = register(first).filter(|&reg| reg != Reg::ARGS);
            return reg.map(Value::Reg).ok_or_else(|| format!("illegal use of pseudo-register {first}"));
        }
        if at_symbol(cursor) {
            return if cursor.rest.len() == 1 { Ok(Value::Label(cursor.next().text)) } else { self.symbolic(cursor) };
        }
        let offset = if first.is("(") && is_register(cursor.peek_at(1)) { 0 } else { cursor.sum()? as i64 };
        let mut mem = Mem::at(Reg::NONE, 0);
        if cursor.peek().is("(") {
            match cursor.peek_at(1).text {
                "PC" => {
                    cursor.rest = &cursor.rest[2..];
                    return cursor.expect(")").map(|()| Value::Relative(offset));
                }
                name @ ("SB" | "FP") => return Err(format!("cannot reference {name} without a symbol")),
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
    fn symbolic<'a>(&self, cursor: &mut Cursor<'_, 'a>) -> Parsed<Value<'a>> {
        let SymbolName { name, abi, is_file_local } = self.symbol_name(cursor)?;
        let offset = if cursor.peek().is("+") || cursor.peek().is("-") { cursor.sum()? as i64 } else { 0 };
        if cursor.rest.is_empty() {
            return Err(format!("illegal or missing addressing mode for symbol {name}"));
        }
        cursor.expect("(")?;
        let token = cursor.next();
        let base = match token.text {
            "SB" => Reg::NONE,
            "FP" => Reg::ARGS,
            "SP" => Reg::LOCALS,
            _ if is_register(token) => return Err(format!("expected pseudo-register after {name}; found {token}")),
            _ => return Err(format!("expected pseudo-register; found {token}")),
        };
        cursor.expect(")")?;
        let sym = if is_file_local { self.symbols.file_local(&name, abi) } else { self.symbols.named(&name, abi) };
        Ok(Value::Memory(Address { mem: with_index(Mem { base, ..Mem::symbol(sym, 0) }, cursor)?, offset }))
    }

    pub fn symbol_name<'a>(&self, cursor: &mut Cursor<'_, 'a>) -> Parsed<SymbolName<'a>> {
        let token = cursor.next();
        let name = if token.kind == Kind::String {
            String::from_utf8(string(token)?).map_err(|_| format!("symbol name {token} is not UTF-8"))?.into()
        } else if token.text.is_ascii() {
            token.text.into()
        } else {
            let package = if token.text.starts_with('·') { self.package } else { "" };
            Cow::from(package.to_owned() + &token.text.replace('·', ".").replace('∕', "/"))
        };
        let mut symbol = SymbolName { name, abi: Abi::Abi0, is_file_local: false };
        if cursor.eat("<") {
            symbol.is_file_local = cursor.peek().is(">");
            if !symbol.is_file_local {
                symbol.abi = self.abi(cursor.next(), &symbol.name)?;
            }
            cursor.expect(">")?;
        }
        Ok(symbol)
    }

    fn abi(&self, selector: Token, name: &str) -> Parsed<Abi> {
        match selector.text {
            _ if !self.allows_abi => {
                Err(format!("ABI selector only permitted when compiling runtime, reference was to {name:?}"))
            }
            "ABI0" => Ok(Abi::Abi0),
            "ABIInternal" => Ok(Abi::Internal),
            other => Err(format!("malformed ABI selector {other:?} in reference to {name:?}")),
        }
    }
}

/// `(register)` or `(register*scale)`.
pub fn scaled_register(cursor: &mut Cursor) -> Parsed<(Reg, Option<u8>)> {
    cursor.expect("(")?;
    let token = cursor.next();
    let reg = match register(token).filter(|&reg| reg != Reg::ARGS) {
        Some(reg) => reg,
        None if is_register(token) => return Err(format!("invalid instruction: {token} cannot be an index")),
        None => return Err(format!("indirect through non-register {token}")),
    };
    let mut scale = None;
    if cursor.eat("*") {
        let text = cursor.next().text;
        scale =
            Some(text.parse().ok().filter(|scale| matches!(scale, 1 | 2 | 4 | 8)).ok_or(format!("bad scale: {text}"))?);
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
        let reg = register(token).ok_or_else(|| format!("register list: expected a register, found {token}"))?;
        cursor.expect(closer).map(|()| reg)
    };
    Ok(Value::Range(end("-")?, end("]")?))
}
