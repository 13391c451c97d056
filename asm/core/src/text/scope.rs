//! The names of symbols in Go's assembly language.

use std::borrow::Cow;

use tuco_obj::{Abi, Sym, Symbols};
use tuco_platform::Release;

use super::{Cursor, Dialect, Kind, Parsed, Token};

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
    pub release: &'static Release,
    pub allows_abi: bool,
    /// `-spectre=ret`: indirect calls and jumps go through the runtime.
    pub uses_retpolines: bool,
    pub addressing: crate::Addressing,
}

/// Whether the operand continues with a symbol. One that Plan 9 syntax cannot spell may be written
/// as a string.
pub fn at_symbol<D: Dialect>(cursor: &Cursor) -> bool {
    let token = cursor.peek();
    match token.kind {
        Kind::Name => !D::is_register(token),
        Kind::String => cursor.rest.len() > 1,
        _ => false,
    }
}

impl Scope<'_> {
    pub fn resolve(&self, symbol: &SymbolName) -> Sym {
        if symbol.is_file_local {
            self.symbols.file_local(&symbol.name, symbol.abi)
        } else {
            self.symbols.named(&symbol.name, symbol.abi)
        }
    }

    /// `name`, `name<>` or `name<ABI>`.
    pub fn symbol_name<'a>(&self, cursor: &mut Cursor<'_, 'a>) -> Parsed<SymbolName<'a>> {
        let token = cursor.next();
        let name = if token.kind == Kind::String {
            String::from_utf8(token.unquote()?)
                .map_err(|_| format!("symbol name {token} is not UTF-8"))?
                .into()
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
            _ if !self.allows_abi => Err(format!(
                "ABI selector only permitted when compiling runtime, reference was to {name:?}"
            )),
            "ABI0" => Ok(Abi::Abi0),
            "ABIInternal" => Ok(Abi::Internal),
            other => Err(format!("malformed ABI selector {other:?} in reference to {name:?}")),
        }
    }
}
