//! Prints and parses the operands of exact assembly that mention a symbol. The others are Go's.
//!
//! A symbol is `"name"<ABIInternal><>+offset`, of which only the quoted name is required. Followed by `(SB)` or a base
//! register, and perhaps an index, it is an address. After `$` and with no register it is a 32-bit absolute address.

use std::fmt::{Display, from_fn};

use rustc_hash::FxHashMap;
use tuco_obj::{Abi, Sym, Symbols};
use tuco_text::quote;
use tuco_x86::{Inst, Label, Mem, Mnemonic, Operand, Reg};

use crate::diagnostic::Parsed;
use crate::expr::Cursor;
use crate::lexer::{Kind, Token};
use crate::operand::{scaled_register, string, with_index};

fn transfers_control(op: Mnemonic) -> bool {
    matches!(op, Mnemonic::CALL | Mnemonic::JMP)
}

pub(super) fn symbol(sym: Sym, offset: i64, symbols: &Symbols) -> impl Display {
    from_fn(move |f| {
        f.write_str(&quote(symbols.display_name(sym).as_bytes()))?;
        if symbols.abi(sym) == Abi::Internal {
            f.write_str("<ABIInternal>")?;
        }
        if symbols.is_file_local(sym) {
            f.write_str("<>")?;
        }
        if offset == 0 { Ok(()) } else { write!(f, "{offset:+}") }
    })
}

pub(super) fn instruction(inst: &Inst, symbols: &Symbols, number: &dyn Fn(Label) -> usize) -> impl Display {
    from_fn(move |f| {
        write!(f, "{}{}", inst.op, inst.suffix)?;
        for (index, operand) in inst.operands().enumerate() {
            f.write_str(if index == 0 { "\t" } else { ", " })?;
            match operand {
                Operand::Reg(reg) => write!(f, "{reg}"),
                Operand::Imm(value) => write!(f, "${value}"),
                Operand::Mem(mem) if transfers_control(inst.op) => write!(f, "*{}", address(mem, symbols)),
                Operand::Mem(mem) => write!(f, "{}", address(mem, symbols)),
                Operand::Addr(mem) => write!(f, "${}", address(mem, symbols)),
                Operand::Absolute(sym, offset) => write!(f, "${}", symbol(sym, offset.into(), symbols)),
                Operand::Callee(sym, offset) => write!(f, "{}(SB)", symbol(sym, offset.into(), symbols)),
                Operand::Label(label) => write!(f, "L{}", number(label)),
                Operand::Four(_) => unreachable!("compiled code has no register lists"),
            }?;
        }
        Ok(())
    })
}

fn address(mem: Mem, symbols: &Symbols) -> impl Display {
    from_fn(move |f| {
        match (mem.sym, mem.base) {
            (_, Reg::ARGS) => write!(f, "arg{:+}(FP)", mem.offset),
            (_, Reg::LOCALS) => unreachable!("compiled code addresses its locals from the hardware SP"),
            (Some(sym), Reg::NONE) => write!(f, "{}(SB)", symbol(sym, mem.offset.into(), symbols)),
            (Some(sym), base) => write!(f, "{}({base})", symbol(sym, mem.offset.into(), symbols)),
            (None, Reg::NONE) => write!(f, "{}", mem.offset),
            (None, base) if mem.offset == 0 => write!(f, "({base})"),
            (None, base) => write!(f, "{}({base})", mem.offset),
        }?;
        if mem.index == Reg::NONE { Ok(()) } else { write!(f, "({}*{})", mem.index, mem.scale) }
    })
}

/// A symbol as it is written.
pub(super) struct Written {
    pub name: String,
    abi: Abi,
    is_file_local: bool,
    pub offset: i64,
}

impl Written {
    fn parse(cursor: &mut Cursor) -> Parsed<Self> {
        let mut written = Self { name: text(cursor.next())?, abi: Abi::Abi0, is_file_local: false, offset: 0 };
        while cursor.eat("<") {
            if cursor.peek().text == "ABIInternal" {
                cursor.next();
                written.abi = Abi::Internal;
            } else {
                written.is_file_local = true;
            }
            cursor.expect(">")?;
        }
        if cursor.peek().is("+") || cursor.peek().is("-") {
            written.offset = cursor.sum()? as i64;
        }
        Ok(written)
    }

    /// A whole operand of the form `symbol(SB)`.
    pub fn global(tokens: &[Token]) -> Parsed<Self> {
        let mut cursor = Cursor::new(tokens);
        let written = Self::parse(&mut cursor)?;
        if !eat_static_base(&mut cursor) {
            return Err(format!("expected (SB) after {:?}", written.name));
        }
        cursor.expect_end().map(|()| written)
    }
}

/// The contents of a quoted string.
pub(super) fn text(token: Token) -> Parsed<String> {
    if token.kind != Kind::String {
        return Err(format!("expected a quoted name, found {token}"));
    }
    String::from_utf8(string(token)?).map_err(|_| format!("{token} is not UTF-8"))
}

fn eat_static_base(cursor: &mut Cursor) -> bool {
    let is_there = cursor.rest.iter().take(3).map(|token| token.text).eq(["(", "SB", ")"]);
    is_there && cursor.rest.split_off(..3).is_some()
}

/// What the names of a file stand for.
pub(super) struct Names<'a> {
    pub symbols: &'a Symbols,
    /// Symbols that are known by their content have a name only in the text.
    pub contents: FxHashMap<String, Sym>,
}

impl Names<'_> {
    pub fn resolve(&self, written: &Written) -> Sym {
        match self.contents.get(&written.name) {
            Some(&content) => content,
            None if written.is_file_local => self.symbols.file_local(&written.name, written.abi),
            None => self.symbols.named(&written.name, written.abi),
        }
    }

    /// `symbol(SB)`, without an offset.
    pub fn global(&self, tokens: &[Token]) -> Parsed<Sym> {
        match Written::global(tokens)? {
            written @ Written { offset: 0, .. } => Ok(self.resolve(&written)),
            written => Err(format!("symbol {:?} must not be offset from SB", written.name)),
        }
    }

    /// `None` if the operand mentions no quoted symbol.
    pub fn operand(&self, op: Mnemonic, tokens: &[Token]) -> Parsed<Option<Operand>> {
        let mut cursor = Cursor::new(tokens);
        let (is_immediate, is_indirect) = (cursor.eat("$"), cursor.eat("*"));
        if cursor.peek().kind != Kind::String {
            return Ok(None);
        }
        let written = Written::parse(&mut cursor)?;
        let offset = written.offset.try_into().map_err(|_| format!("offset too large: {}", written.offset))?;
        let sym = self.resolve(&written);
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
        Ok(Some(match mem == Mem::symbol(sym, offset) {
            _ if is_immediate => Operand::Addr(mem),
            true if transfers_control(op) && !is_indirect => Operand::Callee(sym, offset),
            _ => Operand::Mem(mem),
        }))
    }
}
