//! The preprocessor, which works on tokens: `#include`, `#define`, `#undef`, `#ifdef`, `#ifndef`,
//! `#else`, `#endif` and `#line`. Any error here ends the file.

use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tuco_asm_core::text::{Kind, Parsed, Token};
use tuco_text::unquote;
use tuco_tool::Context;
use tuco_tool::clean_path;

use crate::diagnostic::Place;
use crate::lexer::Lexer;

/// How deeply macros and included files may nest, together.
const MAX_DEPTH: usize = 100;
/// How many tokens macros may produce in one file, where an included file counts as a token for
/// every four bytes.
const MAX_EXPANSION: usize = 10_000_000;
/// What an `#include` counts as at least, since opening a file costs more than a token.
const INCLUDE_COST: usize = 1_000;

/// Holds the text of files and their names for as long as tokens point into them.
#[derive(Default)]
pub struct Texts(boxcar::Vec<String>);

impl Texts {
    pub fn keep(&self, text: String) -> &str {
        &self.0[self.0.push(text)]
    }

    /// Bytes that are not UTF-8 are harmless in comments, and an error anywhere else.
    pub fn keep_file(&self, bytes: Vec<u8>) -> &str {
        self.keep(
            String::from_utf8(bytes)
                .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()),
        )
    }
}

/// The file that an `#include` names, given the text that follows that word.
pub fn included_name(rest: &str) -> Option<String> {
    let token = Lexer::new(rest).next().ok().filter(|token| token.kind == Kind::String)?;
    file_name(token.text)
}

fn file_name(literal: &str) -> Option<String> {
    String::from_utf8(unquote(literal)?.into()).ok()
}

/// What the command line says about preprocessing.
pub struct Setup<'a> {
    pub context: &'a Context,
    pub texts: &'a Texts,
    pub include_dirs: Vec<&'a str>,
    /// The file that is included in place of each clean, absolute path. An empty name hides the
    /// path, and all below it.
    pub overlay: FxHashMap<&'a str, &'a str>,
    /// Names and their values.
    pub defines: Vec<(&'a str, &'a str)>,
}

impl Setup<'_> {
    /// The file that holds the text of `path`.
    fn actual<'p>(&'p self, path: &'p Path) -> &'p Path {
        let absolute = clean_path(&tuco_tool::bytes::text(self.context.path(path)));
        let mut above = Path::new(&absolute).ancestors().filter_map(Path::to_str);
        match self.overlay.get(absolute.as_str()) {
            Some(actual) => Path::new(actual),
            None if above.any(|dir| self.overlay.contains_key(dir)) => Path::new(""),
            None => path,
        }
    }
}

struct Macro<'a> {
    /// Each parameter's place, if the macro is written with parentheses.
    parameters: Option<FxHashMap<&'a str, usize>>,
    body: Rc<[Token<'a>]>,
}

enum Source<'a> {
    File { name: &'a str, lexer: Lexer<'a> },
    Expansion { tokens: Rc<[Token<'a>]>, next: usize },
}

pub struct Preprocessor<'a> {
    setup: &'a Setup<'a>,
    main_dir: &'a Path,
    /// An exhausted source stays until the next read, so that a macro which ends in itself counts
    /// as nested.
    sources: Vec<Source<'a>>,
    macros: FxHashMap<&'a str, Rc<Macro<'a>>>,
    /// Whether each enclosing conditional is in its chosen branch.
    conditions: Vec<bool>,
    unread: Option<Token<'a>>,
    at_line_start: bool,
    budget: usize,
    /// Where the last token from a file was, which for a macro's tokens is the end of its use.
    pub place: Place<'a>,
}

impl<'a> Preprocessor<'a> {
    pub fn new(setup: &'a Setup<'a>, name: &'a str, text: &'a str) -> Parsed<Self> {
        let mut macros = FxHashMap::default();
        for &(name, value) in &setup.defines {
            let mut lexer = Lexer::new(value);
            let tokens = std::iter::repeat_with(|| lexer.next())
                .take_while(|token| !token.as_ref().is_ok_and(|token| token.ends_line()));
            macros.insert(
                name,
                Rc::new(Macro { parameters: None, body: tokens.collect::<Parsed<_>>()? }),
            );
        }
        Ok(Self {
            setup,
            main_dir: Path::new(name).parent().unwrap_or(Path::new("")),
            sources: vec![Source::File { name, lexer: Lexer::new(text) }],
            macros,
            conditions: Vec::new(),
            unread: None,
            at_line_start: true,
            budget: MAX_EXPANSION,
            place: Place { file: name, line: 1 },
        })
    }

    pub fn next(&mut self) -> Parsed<Token<'a>> {
        loop {
            let token = self.raw()?;
            if token.is("#") {
                if !self.at_line_start {
                    return Err("'#' must be first item on line".into());
                }
                self.directive()?;
                continue;
            }
            if token.kind == Kind::End && !self.conditions.is_empty() {
                return Err("unclosed #ifdef or #ifndef".into());
            }
            if token.kind == Kind::Name && self.is_enabled() && self.expand(token.text)? {
                continue;
            }
            self.at_line_start = token.kind == Kind::Newline;
            if self.is_enabled() {
                return Ok(token);
            }
        }
    }

    fn is_enabled(&self) -> bool {
        self.conditions.last() != Some(&false)
    }

    /// The next token, unexpanded.
    fn raw(&mut self) -> Parsed<Token<'a>> {
        if let Some(token) = self.unread.take() {
            return Ok(token);
        }
        while let Some(source) = self.sources.last_mut() {
            let token = match source {
                Source::File { name, lexer } => {
                    let token = lexer.next();
                    self.place = Place { file: name, line: lexer.line };
                    token?
                }
                Source::Expansion { tokens, next } => {
                    *next += 1;
                    tokens.get(*next - 1).copied().unwrap_or(Token::END)
                }
            };
            if token.kind != Kind::End {
                return Ok(token);
            }
            self.sources.pop();
        }
        Ok(Token::END)
    }

    fn expect(&mut self, kind: Kind, what: &str) -> Parsed<&'a str> {
        let token = self.raw()?;
        if token.kind == kind {
            Ok(token.text)
        } else {
            Err(format!("expected {what}, found {token}"))
        }
    }

    fn expect_file_name(&mut self, what: &str) -> Parsed<String> {
        let literal = self.expect(Kind::String, what)?;
        file_name(literal).ok_or_else(|| format!("malformed file name {literal}"))
    }

    fn end_directive(&mut self, directive: &str) -> Parsed<()> {
        self.expect(Kind::Newline, &format!("newline after #{directive}")).map(drop)
    }

    fn spend(&mut self, tokens: usize) -> Parsed<()> {
        let left = self.budget.checked_sub(tokens);
        self.budget = left.ok_or_else(|| {
            format!("macros and includes expand to more than {MAX_EXPANSION} tokens")
        })?;
        Ok(())
    }

    fn directive(&mut self) -> Parsed<()> {
        let directive = self.expect(Kind::Name, "identifier after '#'")?;
        match directive {
            "ifdef" | "ifndef" => {
                let name = self.expect(Kind::Name, "a macro's name")?;
                self.conditions.push(
                    self.is_enabled() && self.macros.contains_key(name) == (directive == "ifdef"),
                );
            }
            "else" => {
                let was_chosen = self.conditions.pop().ok_or("unmatched #else")?;
                self.conditions.push(self.is_enabled() && !was_chosen);
            }
            "endif" => _ = self.conditions.pop().ok_or("unmatched #endif")?,
            _ if !self.is_enabled() => {
                self.at_line_start = false;
                return Ok(());
            }
            "define" => return self.define(),
            "include" => return self.include(),
            "line" => return self.set_line(),
            "undef" => {
                let name = self.expect(Kind::Name, "a macro's name")?;
                self.macros
                    .remove(name)
                    .ok_or_else(|| format!("#undef for undefined macro: {name}"))?;
            }
            _ => return Err(format!("unexpected token after '#': {directive}")),
        }
        self.end_directive(directive)
    }

    fn define(&mut self) -> Parsed<()> {
        let name = self.expect(Kind::Name, "a macro's name")?;
        if self.macros.contains_key(name) {
            return Err(format!("redefinition of macro: {name}"));
        }
        let mut token = self.raw()?;
        let mut parameters = None;
        if token.is("(") && !token.follows_space {
            parameters = Some(self.parameters(name)?);
            token = self.raw()?;
        }
        let mut body = Vec::new();
        while !token.ends_line() {
            if token.is("\\") {
                token = self.raw()?;
                if token.kind != Kind::Newline && !token.is("\\") {
                    return Err(format!(
                        "can only escape \\ or \\n in definition for macro: {name}"
                    ));
                }
            }
            body.push(token);
            token = self.raw()?;
        }
        self.macros.insert(name, Rc::new(Macro { parameters, body: body.into() }));
        Ok(())
    }

    fn parameters(&mut self, name: &str) -> Parsed<FxHashMap<&'a str, usize>> {
        let mut parameters = FxHashMap::default();
        let mut wants_name = true;
        loop {
            let token = self.raw()?;
            if token.is(")") {
                return Ok(parameters);
            }
            if !if wants_name { token.kind == Kind::Name } else { token.is(",") } {
                return Err(format!("bad syntax in definition for macro: {name}"));
            }
            if wants_name && parameters.insert(token.text, parameters.len()).is_some() {
                return Err(format!("duplicate argument {token} in definition for macro: {name}"));
            }
            wants_name = !wants_name;
        }
    }

    /// Returns false if `name` is not the use of a macro.
    fn expand(&mut self, name: &str) -> Parsed<bool> {
        let Some(definition) = self.macros.get(name).cloned() else { return Ok(false) };
        self.spend(1 + definition.body.len())?;
        let mut tokens = definition.body.clone();
        if let Some(parameters) = &definition.parameters {
            let next = self.raw()?;
            if !next.is("(") {
                self.unread = Some(next);
                return Ok(false);
            }
            let arguments = self.arguments(name, parameters.len())?;
            let mut expansion = Vec::with_capacity(tokens.len());
            for token in tokens.iter() {
                // As in Go, an empty argument leaves the parameter's name in place.
                let argument = parameters
                    .get(token.text)
                    .map(|&index| &arguments[index])
                    .filter(|tokens| !tokens.is_empty());
                self.spend(argument.map_or(0, Vec::len))?;
                expansion
                    .extend_from_slice(argument.map_or(std::slice::from_ref(token), Vec::as_slice));
            }
            tokens = expansion.into();
        }
        if self.sources.len() > MAX_DEPTH {
            return Err(format!("recursive macro invocation: {name}"));
        }
        self.sources.push(Source::Expansion { tokens, next: 0 });
        Ok(true)
    }

    fn arguments(&mut self, name: &str, wanted: usize) -> Parsed<Vec<Vec<Token<'a>>>> {
        let (mut arguments, mut current) = (Vec::new(), Vec::new());
        let mut nesting = 0;
        loop {
            let token = self.raw()?;
            if token.ends_line() {
                return Err(format!("unterminated arg list invoking macro: {name}"));
            }
            if nesting > 0 || !token.is(",") && !token.is(")") {
                nesting += i64::from(token.is("(")) - i64::from(token.is(")"));
                current.push(token);
                continue;
            }
            if wanted > 0 || !current.is_empty() || token.is(",") {
                arguments.push(std::mem::take(&mut current));
            }
            if token.is(")") {
                return if arguments.len() == wanted {
                    Ok(arguments)
                } else {
                    Err(format!("wrong arg count for macro {name}"))
                };
            }
        }
    }

    fn include(&mut self) -> Parsed<()> {
        let name = self.expect_file_name("string after #include")?;
        self.end_directive("include")?;
        if self.sources.len() > MAX_DEPTH {
            return Err(format!("#include nested more than {MAX_DEPTH} deep: {name}"));
        }
        let Setup { context, texts, include_dirs, .. } = self.setup;
        let dirs =
            [Path::new(""), self.main_dir].into_iter().chain(include_dirs.iter().map(Path::new));
        // A device or a pipe might never end.
        let found = dirs
            .map(|dir| dir.join(&name))
            .find(|path| context.path(self.setup.actual(path)).is_file());
        let path = found.ok_or_else(|| format!("#include: cannot find {name}"))?;
        let bytes =
            context.read(self.setup.actual(&path)).map_err(|error| format!("#include: {error}"))?;
        self.spend(INCLUDE_COST.max(bytes.len() / 4))?;
        let name = texts.keep(path.to_string_lossy().into());
        self.sources.push(Source::File { name, lexer: Lexer::new(texts.keep_file(bytes)) });
        Ok(())
    }

    fn set_line(&mut self) -> Parsed<()> {
        let number = self.expect(Kind::Int, "line number after #line")?;
        let line = number
            .parse::<i32>()
            .ok()
            .filter(|&line| line > 0)
            .ok_or_else(|| format!("bad line number {number}"))?;
        let file = self.expect_file_name("file name in #line")?;
        self.end_directive("line")?;
        if let Some(Source::File { name, lexer }) = self.sources.last_mut() {
            (*name, lexer.line) = (self.setup.texts.keep(file), line as u32 - 1);
        }
        Ok(())
    }
}
