//! Parses one operand, without knowing which instruction it is for.

use tuco_asm_core::text::exact::{Names, Written};
use tuco_asm_core::text::{self, Cursor, Kind, Parsed, Scope, Token};

use crate::print::LANE_LETTERS;
use crate::{Arm64, Bank, Extension, Mem, Operand, Reg, Shape, Shift};

const MAX_LIST: u8 = 4;

pub enum Value<'a> {
    Operand(Operand),
    String(Vec<u8>),
    /// A label, a condition, or the name of a system register or operation.
    Bare(&'a str),
    /// `n(PC)`, which counts instructions.
    Relative(i64),
}

pub fn is_register(token: Token) -> bool {
    token.kind == Kind::Name && (is_pseudo(token) || Reg::parse(token.text).is_some())
}

fn is_pseudo(token: Token) -> bool {
    matches!(token.text, "SB" | "FP" | "SP" | "PC")
}

pub struct Parser<'s, 't, 'a> {
    scope: &'s Scope<'s>,
    /// What symbols stand for in exact assembly.
    names: Option<&'s Names<'s>>,
    cursor: Cursor<'t, 'a>,
}

impl<'s, 't, 'a> Parser<'s, 't, 'a> {
    pub fn new(
        scope: &'s Scope<'s>,
        names: Option<&'s Names<'s>>,
        tokens: &'t [Token<'a>],
    ) -> Self {
        Self { scope, names, cursor: Cursor::new(tokens) }
    }

    pub fn operand(mut self) -> Parsed<Value<'a>> {
        let value = if self.cursor.eat("$") {
            self.immediate()?
        } else if self.cursor.eat("[") {
            Value::Operand(self.list()?)
        } else if self.is_at_register(0) {
            Value::Operand(self.decorated_register()?)
        } else {
            self.location()?
        };
        self.cursor.expect_end().map(|()| value)
    }

    /// Whether a register starts so many tokens ahead: by its name, or as `R(n)`.
    fn is_at_register(&self, distance: usize) -> bool {
        let [first, second, third] = [0, 1, 2].map(|nth| self.cursor.peek_at(distance + nth));
        let is_numbered =
            matches!(first.text, "R" | "F" | "V") && second.is("(") && !is_pseudo(third);
        is_numbered || is_register(first)
    }

    fn register(&mut self) -> Parsed<Reg> {
        let token = self.cursor.next();
        if let Some(reg) = Reg::parse(token.text) {
            return Ok(reg);
        }
        if is_pseudo(token) {
            return Err(format!("illegal use of pseudo-register {token}"));
        }
        if !self.cursor.eat("(") {
            return Err(format!("expected a register, found {token}"));
        }

        let number = self.cursor.sum()?;
        self.cursor.expect(")")?;
        Reg::numbered(token.text, number)
            .ok_or_else(|| format!("illegal register {token}({number})"))
    }

    fn small_number(&mut self) -> Parsed<u8> {
        let number = self.cursor.sum()?;
        number.try_into().map_err(|_| format!("{} is out of range", number as i64))
    }

    /// A register with what may follow it: a shift, an extension, a shape or a lane.
    fn decorated_register(&mut self) -> Parsed<Operand> {
        let reg = self.register()?;
        if let Some(shift) = self.shift() {
            return Ok(Operand::Shifted(reg, shift, self.small_number()?));
        }
        if !self.cursor.eat(".") {
            return Ok(reg.into());
        }

        let word = self.cursor.next().text;
        let invalid = || format!("invalid register extension {reg}.{word}");
        if reg.bank() != Bank::Vector {
            let extension = Extension::parse(word).ok_or_else(invalid)?;
            let amount = if self.cursor.eat("<<") { self.small_number()? } else { 0 };
            return Ok(Operand::Extended(reg, extension, amount));
        }

        let Some(lane) = LANE_LETTERS.iter().position(|&letter| letter == word) else {
            return Ok(Operand::Vector(reg.number(), Shape::parse(word).ok_or_else(invalid)?));
        };
        if !self.cursor.eat("[") {
            return Ok(reg.into());
        }
        let index = self.small_number()?;
        self.cursor.expect("]")?;
        Ok(Operand::Element { number: reg.number(), lane: lane as u8, index })
    }

    /// The lexer makes two tokens of `->` and of `@>`.
    fn shift(&mut self) -> Option<Shift> {
        let [first, second] = [0, 1].map(|nth| self.cursor.peek_at(nth).text);
        let is_written =
            |spelling: &str| spelling == first || spelling.split_at(1) == (first, second);
        let &(shift, spelling) = Shift::ALL.iter().find(|row| is_written(row.1))?;
        self.cursor.rest = &self.cursor.rest[if spelling == first { 1 } else { 2 }..];
        Some(shift)
    }

    fn list(&mut self) -> Parsed<Operand> {
        let Operand::Vector(first, shape) = self.decorated_register()? else {
            return Err("a register list needs V registers with an arrangement".into());
        };

        let mut count = 1;
        while self.cursor.eat(",") {
            let next = Operand::Vector(Reg::vector(first + count).number(), shape);
            if self.decorated_register()? != next || count == MAX_LIST {
                return Err("a register list has up to four in a row, with one arrangement".into());
            }
            count += 1;
        }
        self.cursor.expect("]").map(|()| Operand::List { first, count, shape })
    }

    fn is_at_symbol(&self) -> bool {
        text::at_symbol::<Arm64>(&self.cursor)
    }

    fn immediate(&mut self) -> Parsed<Value<'a>> {
        if self.cursor.rest.iter().any(|token| token.kind == Kind::Float) {
            return self
                .cursor
                .float()
                .map(|value| Value::Operand(Operand::Float(value.to_bits())));
        }
        if self.cursor.peek().kind == Kind::String && !self.is_at_symbol() {
            return self.cursor.next().unquote().map(Value::String);
        }
        if self.is_at_register(0) {
            return Err("prefix $ not allowed for register".into());
        }
        if self.is_at_symbol() {
            return self.symbolic().map(|mem| Value::Operand(Operand::Addr(mem)));
        }

        let number = self.offset()?;
        Ok(Value::Operand(match self.cursor.rest {
            [] => Operand::Imm(number),
            _ => match self.indirect(number)? {
                Value::Operand(Operand::Mem(mem)) => Operand::Addr(mem),
                _ => return Err("prefix $ needs a constant or an address".into()),
            },
        }))
    }

    fn location(&mut self) -> Parsed<Value<'a>> {
        match self.cursor.rest {
            [_] if self.is_at_symbol() => Ok(Value::Bare(self.cursor.next().text)),
            _ if self.is_at_symbol() => self.symbolic().map(|mem| Value::Operand(mem.into())),
            _ => {
                let offset = self.offset()?;
                self.indirect(offset)
            }
        }
    }

    /// What stands before a register in parentheses, which may be nothing.
    fn offset(&mut self) -> Parsed<i64> {
        let is_absent = self.cursor.peek().is("(") && self.is_at_register(1);
        Ok(if is_absent { 0 } else { self.cursor.sum()? as i64 })
    }

    /// `(PC)`, `(first, second)`, or `(base)` and perhaps an index.
    fn indirect(&mut self, offset: i64) -> Parsed<Value<'a>> {
        self.cursor.expect("(")?;
        match self.cursor.peek() {
            Token { text: "PC", .. } => {
                self.cursor.next();
                return self.cursor.expect(")").map(|()| Value::Relative(offset));
            }
            token if is_pseudo(token) => {
                return Err(format!("cannot reference {token} without a symbol"));
            }
            _ => {}
        }

        let base = self.register()?;
        if offset == 0 && self.cursor.eat(",") {
            let pair = Operand::Pair(base, self.register()?);
            return self.cursor.expect(")").map(|()| Value::Operand(pair));
        }
        self.cursor.expect(")")?;

        let mem = Mem::at(base, narrow(offset)?);
        let mem = if self.cursor.eat("(") { self.with_index(mem)? } else { mem };
        Ok(Value::Operand(mem.into()))
    }

    fn with_index(&mut self, mem: Mem) -> Parsed<Mem> {
        let (index, extension, shift) = match self.decorated_register()? {
            Operand::Reg(index) => (index, Extension::UXTX, 0),
            Operand::Shifted(index, Shift::Left, shift) => (index, Extension::UXTX, shift),
            Operand::Extended(index, extension, shift) => (index, extension, shift),
            _ => return Err("an index may only be extended, and shifted left".into()),
        };
        if self.cursor.eat("*") && self.cursor.next().text != "1" {
            return Err("arm64 has no scales; write a shift, as in (R1)(R2<<3)".into());
        }
        self.cursor.expect(")").map(|()| Mem { index, extension, shift, ..mem })
    }

    /// `name<attribute>+offset(pseudo-register)`
    fn symbolic(&mut self) -> Parsed<Mem> {
        let name = self.cursor.peek();
        let (sym, offset) = match self.names {
            Some(names) => {
                let written = Written::parse(&mut self.cursor)?;
                (names.resolve(&written), written.offset)
            }
            None => {
                let sym = self.scope.resolve(&self.scope.symbol_name(&mut self.cursor)?);
                let has_offset = self.cursor.peek().is("+") || self.cursor.peek().is("-");
                (sym, if has_offset { self.cursor.sum()? as i64 } else { 0 })
            }
        };
        if !self.cursor.eat("(") {
            return Err(format!("illegal or missing addressing mode for symbol {name}"));
        }

        let base = match self.cursor.next() {
            Token { text: "SB", .. } => Reg::STATIC,
            Token { text: "FP", .. } => Reg::ARGS,
            Token { text: "SP", .. } => Reg::LOCALS,
            other => return Err(format!("expected pseudo-register after {name}; found {other}")),
        };
        self.cursor.expect(")")?;
        Ok(Mem { base, ..Mem::symbol(sym, narrow(offset)?) })
    }
}

fn narrow(offset: i64) -> Parsed<i32> {
    offset.try_into().map_err(|_| format!("offset too large: {offset}"))
}
