//! What the text front end asks of a machine.

use std::fmt::{self, Formatter};

use tuco_obj::{Sym, Symbols};

use super::exact::Names;
use super::{Parsed, Scope, Token};
use crate::{Function, Label, Loc, Machine, Op, Scratch};

/// An instruction whose operands are still tokens.
pub struct Source<'s, 'a, Op> {
    pub op: Op,
    /// What follows the mnemonic, from its first dot on.
    pub suffix: &'s str,
    pub operands: &'s [&'s [Token<'a>]],
    pub loc: Loc,
}

/// Where a jump goes, until the end of the function settles it.
pub enum Target<'a> {
    Named(&'a str),
    /// A distance in instructions.
    Relative(i64),
}

/// An operand of `TEXT`, `DATA` or `GLOBL`.
pub enum Datum {
    Int(i64),
    Float(f64),
    String(Vec<u8>),
    /// `sym+offset(SB)`.
    Global(Sym, i64),
    /// `$address`, with its symbol and offset if it is a global's.
    AddressOf(Option<(Sym, i64)>),
    /// Something that only an instruction takes.
    Other,
}

/// What `GLOBL` says of a symbol.
#[derive(Clone, Copy)]
pub struct Declaration {
    pub size: u64,
    pub is_thread_local: bool,
}

/// A machine's mnemonics and operands, as Go's assembly language and exact assembly spell them.
pub trait Dialect: Machine {
    /// Pseudo-registers count, so any other name is a symbol or a label.
    fn is_register(token: Token) -> bool;

    fn mnemonic(word: &str) -> Option<Op<Self>>;

    /// Whether it is a jump or a call.
    fn is_jump(op: Op<Self>) -> bool;

    /// Whether it is `PCDATA`, `FUNCDATA` or `PCALIGN`.
    fn is_annotation(op: Op<Self>) -> bool;

    fn datum(tokens: &[Token], scope: &Scope) -> Parsed<Datum>;

    /// Applies the shorthands of Go's language. A jump has any label until its [`Target`] is found.
    fn parse<'a>(
        source: Source<'_, 'a, Op<Self>>,
        scope: &Scope,
    ) -> Parsed<(Self::Inst, Option<Target<'a>>)>;

    /// Notes in a function's instructions what the whole file declares of the symbols that they use.
    fn bind_data(
        _function: &mut Function<Self>,
        _declaration: impl Fn(Sym) -> Option<Declaration>,
    ) {
    }

    /// Rewrites a function that `scratch` has just assembled, where Go's assembler would give other
    /// bytes. Returns whether it must be assembled again.
    fn revise(function: &mut Function<Self>, scratch: &Scratch<Self>) -> bool;

    /// Reads what [`write_exact`](Self::write_exact) prints, and rewrites nothing.
    fn parse_exact<'a>(
        source: Source<'_, 'a, Op<Self>>,
        scope: &Scope,
        names: &Names,
        label: impl FnMut(&'a str) -> Parsed<Label>,
    ) -> Parsed<Self::Inst>;

    /// Prints an instruction of compiled code. A label is `L` and its `number`.
    fn write_exact(
        inst: &Self::Inst,
        f: &mut Formatter,
        symbols: &Symbols,
        number: &dyn Fn(Label) -> usize,
    ) -> fmt::Result;
}
