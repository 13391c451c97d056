//! Groups tokens into statements: a label, or a word with its suffixes and operands. Operands stay
//! unparsed, since `-gensymabis` runs before the headers that they depend on exist.

use std::ops::Range;

use tuco_asm_core::Op;
use tuco_asm_core::text::{Dialect, Kind, Parsed, Token};

use crate::diagnostic::{Diagnostics, Place};
use crate::preprocess::Preprocessor;

pub struct Statement<'a> {
    pub place: Place<'a>,
    pub word: &'a str,
    pub is_label: bool,
    /// What follows the word, from its first dot on.
    pub suffix: String,
    tokens: Vec<Token<'a>>,
    operands: Vec<Range<usize>>,
}

impl<'a> Statement<'a> {
    pub fn operands(&self) -> impl ExactSizeIterator<Item = &[Token<'a>]> {
        self.operands.iter().map(|range| &self.tokens[range.clone()])
    }

    pub fn mnemonic<D: Dialect>(&self) -> Parsed<Op<D>> {
        D::mnemonic(self.word).ok_or_else(|| format!("unrecognized instruction {:?}", self.word))
    }

    /// Reads tokens up to a separator, or through a label's colon. Returns false at the end of the
    /// input.
    fn read(&mut self, input: &mut Preprocessor<'a>) -> Parsed<bool> {
        self.tokens.clear();
        self.is_label = false;
        loop {
            let token = input.next()?;
            if token.ends_line() || token.is(";") {
                if !self.tokens.is_empty() || token.kind == Kind::End {
                    return Ok(!self.tokens.is_empty());
                }
            } else if token.is(":") && self.tokens.len() == 1 {
                self.is_label = true;
                return Ok(true);
            } else {
                if self.tokens.is_empty() {
                    self.place = input.place;
                }
                self.tokens.push(token);
            }
        }
    }

    fn split(&mut self) -> Parsed<()> {
        let first = self.tokens[0];
        if first.kind != Kind::Name {
            return Err(format!("expected identifier, found {first}"));
        }
        self.word = first.text;
        self.suffix.clear();
        self.operands.clear();
        let mut start = 1;
        while let [dot, Token { kind: Kind::Name, text, .. }, ..] = self.tokens[start..]
            && dot.is(".")
        {
            self.suffix.extend([".", text]);
            start += 2;
        }
        if start == self.tokens.len() {
            return Ok(());
        }
        let (mut nesting, mut colon) = (0, None);
        for (index, token) in self
            .tokens
            .iter()
            .enumerate()
            .skip(start)
            .filter(|(_, token)| token.kind == Kind::Punct)
        {
            match token.text {
                "(" | "[" => nesting += 1,
                ")" | "]" => nesting -= 1,
                "," | ":" if nesting == 0 => {
                    if token.is(":") && colon.replace(self.operands.len()).is_some() {
                        return Err("invalid ':' in operand".into());
                    }
                    self.operands.push(start..index);
                    start = index + 1;
                }
                _ => {}
            }
        }
        self.operands.push(start..self.tokens.len());
        // `a:b` is the old way to write the operands `b, a`.
        if let Some(index) = colon {
            self.operands.swap(index, index + 1);
        }
        if self.operands.iter().any(Range::is_empty) {
            Err("missing operand".into())
        } else {
            Ok(())
        }
    }
}

/// Calls `visit` on every well-formed statement, and reports its errors along with those of the
/// others.
pub fn for_each<'a>(
    mut input: Preprocessor<'a>,
    diagnostics: &mut Diagnostics<'a>,
    mut visit: impl FnMut(&Statement<'a>, &mut Diagnostics<'a>) -> Parsed<()>,
) {
    let mut statement = Statement {
        place: input.place,
        word: "",
        is_label: false,
        suffix: String::new(),
        tokens: Vec::new(),
        operands: Vec::new(),
    };
    while !diagnostics.is_full() {
        match statement.read(&mut input) {
            Ok(true) => {}
            Ok(false) => break,
            Err(message) => return diagnostics.report(input.place, &message),
        }
        if let Err(message) = statement.split().and_then(|()| visit(&statement, diagnostics)) {
            diagnostics.report(statement.place, &message);
        }
    }
}
