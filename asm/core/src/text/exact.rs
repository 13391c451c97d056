//! Prints and parses the symbols of exact assembly.
//!
//! A symbol is `"name"<ABIInternal><>+offset`, of which only the quoted name is required.

use std::fmt::{Display, from_fn};

use rustc_hash::FxHashMap;
use tuco_obj::{Abi, Sym, Symbols};
use tuco_text::quote;

use super::{Cursor, Kind, Parsed, Token};

pub fn symbol(sym: Sym, offset: i64, symbols: &Symbols) -> impl Display {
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

/// A symbol as it is written.
pub struct Written {
    pub name: String,
    abi: Abi,
    is_file_local: bool,
    pub offset: i64,
}

impl Written {
    pub fn parse(cursor: &mut Cursor) -> Parsed<Self> {
        let mut written =
            Self { name: text(cursor.next())?, abi: Abi::Abi0, is_file_local: false, offset: 0 };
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
pub fn text(token: Token) -> Parsed<String> {
    if token.kind != Kind::String {
        return Err(format!("expected a quoted name, found {token}"));
    }
    String::from_utf8(token.unquote()?).map_err(|_| format!("{token} is not UTF-8"))
}

/// Skips `(SB)`, and says whether it was there.
pub fn eat_static_base(cursor: &mut Cursor) -> bool {
    let is_there = cursor.rest.iter().take(3).map(|token| token.text).eq(["(", "SB", ")"]);
    is_there && cursor.rest.split_off(..3).is_some()
}

/// What the names of a file stand for.
pub struct Names<'a> {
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
}
