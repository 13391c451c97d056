//! `-gensymabis`: tells the compiler which functions the assembly defines and mentions, and under
//! which ABI.

use std::fmt::Write;

use tuco_asm_core::text::{Cursor, Dialect, Kind, Scope, SymbolName, Token, at_symbol};

use crate::statement::Statement;

pub fn describe<D: Dialect>(statement: &Statement, scope: &Scope, out: &mut String) {
    let (verb, skipped, most) = match statement.word {
        "TEXT" => ("def", 0, 1),
        "DATA" | "FUNCDATA" => ("ref", 1, usize::MAX),
        _ => ("ref", 0, usize::MAX),
    };
    for symbol in statement
        .operands()
        .skip(skipped)
        .take(most)
        .filter_map(|tokens| global::<D>(tokens, scope))
    {
        _ = writeln!(out, "{verb} {} {}", symbol.name, symbol.abi);
    }
}

/// The symbol of an operand that could be a function's address. Anything else may use macros that
/// do not exist yet.
fn global<'a, D: Dialect>(tokens: &[Token<'a>], scope: &Scope) -> Option<SymbolName<'a>> {
    let mut cursor = Cursor::new(tokens);
    _ = cursor.eat("$") || cursor.eat("*");
    let symbol = at_symbol::<D>(&cursor).then(|| scope.symbol_name(&mut cursor))?.ok()?;
    if cursor.eat("+") && cursor.next().kind != Kind::Int {
        return None;
    }
    (!symbol.is_file_local && cursor.rest.iter().map(|token| token.text).eq(["(", "SB", ")"]))
        .then_some(symbol)
}
