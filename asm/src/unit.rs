//! Turns statements into the definitions of one object.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_asm_core::text::{Cursor, Datum, Dialect, Kind, Parsed, Scope, Source, Token, integer};
use tuco_asm_core::{Directive, Function, Instruction, Loc, Scratch, TextFlags, assemble, listing};
use tuco_obj::{Abi, ContentKind, Definition, FileId, Sym, Symbols};
use tuco_platform::Release;
use tuco_platform::frame::{
    ARGS_SIZE_UNKNOWN, FUNCDATA_ARG_INFO, FUNCDATA_ARGS_POINTER_MAPS, FUNCDATA_LOCALS_POINTER_MAPS,
};
use tuco_tool::TrimPath;

use crate::body::Body;
use crate::data::Data;
use crate::diagnostic::{Diagnostics, Place};
use crate::statement::Statement;

/// Two empty stack maps: an assembly function's arguments have one without its results and one with
/// them.
const NO_POINTERS: [u8; 8] = [2, 0, 0, 0, 0, 0, 0, 0];

pub struct Unit<'a, D: Dialect> {
    scope: &'a Scope<'a>,
    trim_path: TrimPath,
    files: FxHashMap<&'a str, FileId>,
    defined: FxHashSet<Sym>,
    body: Option<Body<'a, D>>,
    /// They wait for the end of the file, which may still declare the data that they use.
    waiting: Vec<Function<D>>,
    /// Whether the latest instruction was a jump or a call. Directives do not count.
    follows_jump: bool,
    functions: Vec<Definition>,
    data: Data,
    scratch: Scratch<D>,
    /// What `-S` prints, if it was given.
    listing: Option<String>,
}

impl<'a, D: Dialect> Unit<'a, D> {
    pub fn new(scope: &'a Scope<'a>, trim_path: TrimPath, lists: bool) -> Self {
        Self {
            scope,
            trim_path,
            files: FxHashMap::default(),
            defined: FxHashSet::default(),
            body: None,
            waiting: Vec::new(),
            follows_jump: false,
            functions: Vec::new(),
            data: Data::default(),
            scratch: Scratch::default(),
            listing: lists.then(String::new),
        }
    }

    pub fn add(
        &mut self,
        statement: &Statement<'a>,
        diagnostics: &mut Diagnostics<'a>,
    ) -> Parsed<()> {
        let operands: Vec<_> = statement.operands().collect();
        match statement.word {
            name if statement.is_label => {
                self.body.as_mut().map_or(Ok(()), |body| body.define_label(name))
            }
            "TEXT" => {
                self.end_function(diagnostics);
                self.text(&operands, statement.place)
            }
            "DATA" => self.data(&operands),
            "GLOBL" => self.globl(&operands),
            "END" => Ok(()),
            _ => self
                .instruction(statement, &operands)
                .inspect_err(|_| self.hold_place(statement.place)),
        }
    }

    /// Stands in for a bad instruction, so that the labels and `n(PC)` around it cause no further
    /// errors.
    fn hold_place(&mut self, place: Place<'a>) {
        let nop = D::Inst::from_directive(Directive::Nop, self.loc(place));
        if let Some(body) = &mut self.body {
            body.push(nop, None, place);
        }
    }

    fn loc(&mut self, place: Place<'a>) -> Loc {
        let record = || self.scope.symbols.file(&self.trim_path.apply(place.file));
        Loc::new(*self.files.entry(place.file).or_insert_with(record), place.line)
    }

    fn global(&self, directive: &str, tokens: &[Token]) -> Parsed<(Sym, i64)> {
        let global = match D::datum(tokens, self.scope)? {
            Datum::Global(sym, offset) => Some((sym, offset)),
            _ => None,
        };
        global
            .ok_or_else(|| format!("{directive} symbol {:?} must be a symbol(SB)", tokens[0].text))
    }

    /// Reads the `sym(SB), flags,` that opens `TEXT` and `GLOBL`, and returns the last operand too.
    fn declaration<'t>(
        &mut self,
        directive: &str,
        operands: &[&'t [Token<'a>]],
    ) -> Parsed<(Sym, i64, &'t [Token<'a>])> {
        let (name, flags, last) = match *operands {
            [name, last] => (name, 0, last),
            [name, flags, last] => (name, self.declaration_flags(directive, flags)?, last),
            _ => return Err(format!("expect two or three operands for {directive}")),
        };
        let (sym, offset) = self.global(directive, name)?;
        let name = self.scope.symbols.name(sym);
        if offset != 0 {
            return Err(format!("{directive} symbol {name:?} must not be offset from SB"));
        }
        if !self.defined.insert(sym) {
            return Err(format!("symbol {name} redeclared"));
        }
        Ok((sym, flags, last))
    }

    fn declaration_flags(&self, directive: &str, mut tokens: &[Token]) -> Parsed<i64> {
        // After a jump, Go's assembler takes a bare name for a label, whose value is 0. Published
        // code relies on that, by writing NOSPLIT without including "textflag.h".
        if self.follows_jump && tokens[0].kind == Kind::Name {
            match tokens.get(1) {
                None => return Ok(0),
                Some(sign) if sign.is("+") || sign.is("-") => tokens = &tokens[1..],
                Some(_) => {}
            }
        }
        if let Some(name) = tokens.iter().find(|token| token.kind == Kind::Name) {
            return Err(format!(
                "{directive} flag {name} is not defined; is #include \"textflag.h\" missing?"
            ));
        }

        let mut cursor = Cursor::new(tokens);
        let flags = cursor.sum()?;
        cursor.expect_end().map(|()| flags as i64)
    }

    fn text(&mut self, operands: &[&[Token<'a>]], place: Place<'a>) -> Parsed<()> {
        let (sym, flags, sizes) = self.declaration("TEXT", operands)?;
        let name = self.scope.symbols.name(sym);
        let flags = TextFlags::from_bits_truncate((flags as u16).into()) | TextFlags::ASM;
        // The stack check could not save register arguments, which only the compiler knows.
        if self.scope.symbols.abi(sym) == Abi::Internal && !flags.contains(TextFlags::NOSPLIT) {
            return Err(format!("TEXT {name:?}: ABIInternal requires NOSPLIT"));
        }
        let (frame_size, args_size) =
            frame_sizes(sizes).map_err(|problem| format!("TEXT {name}: {problem}"))?;
        self.body = Some(Body::new(Function {
            flags,
            addressing: self.scope.addressing,
            frame_size,
            args_size,
            ..Function::new(sym, self.loc(place))
        }));
        Ok(())
    }

    fn globl(&mut self, operands: &[&[Token<'a>]]) -> Parsed<()> {
        let (sym, flags, size) = self.declaration("GLOBL", operands)?;
        let Datum::Int(size) = D::datum(size, self.scope)? else {
            return Err("GLOBL: expected immediate constant".into());
        };
        self.data.declare(sym, flags, size)
    }

    fn data(&mut self, operands: &[&[Token<'a>]]) -> Parsed<()> {
        let [target, value] = *operands else { return Err("expect two operands for DATA".into()) };
        let [name @ .., Token { text: "/", .. }, size @ Token { kind: Kind::Int, .. }] = target
        else {
            return Err("expect /size for DATA argument".into());
        };
        let size = size.text.parse().map_err(|_| format!("bad size for DATA argument: {size}"))?;
        self.data.write(
            self.global("DATA", name)?,
            size,
            &D::datum(value, self.scope)?,
            self.scope.symbols,
        )
    }

    fn instruction(&mut self, statement: &Statement<'a>, operands: &[&[Token<'a>]]) -> Parsed<()> {
        let Statement { suffix, place, .. } = statement;
        let op = statement.mnemonic::<D>()?;
        if !D::is_annotation(op) {
            self.follows_jump = D::is_jump(op);
        }

        let source = Source { op, suffix, operands, loc: self.loc(*place) };
        let (inst, target) = D::parse(source, self.scope)?;
        // Nothing can reach an instruction that comes before every TEXT, and Go drops it too.
        if let Some(body) = &mut self.body {
            body.push(inst, target, *place);
        }
        Ok(())
    }

    fn end_function(&mut self, diagnostics: &mut Diagnostics<'a>) {
        self.waiting.extend(self.body.take().and_then(|body| body.finish(diagnostics)));
    }

    pub fn end_file(&mut self, diagnostics: &mut Diagnostics<'a>) {
        self.end_function(diagnostics);
        let declarations = self.data.declarations();
        for mut function in std::mem::take(&mut self.waiting) {
            D::bind_data(&mut function, |sym| declarations.get(&sym).copied());
            self.assemble(function, diagnostics);
        }
    }

    fn assemble(&mut self, mut function: Function<D>, diagnostics: &mut Diagnostics<'a>) {
        self.resolve_funcdata(&mut function);
        let symbols = self.scope.symbols;
        let mut result = assemble(&function, symbols, &mut self.scratch);
        let is_revised = D::revise(&mut function, &self.scratch);
        if is_revised {
            result = assemble(&function, symbols, &mut self.scratch);
        }

        match result {
            Ok(assembled) => {
                if let Some(out) = &mut self.listing {
                    _ = write!(
                        out,
                        "{}",
                        listing::function(&function, &assembled.text, &self.scratch, symbols)
                    );
                }
                self.functions.push(assembled.text);
            }
            Err(errors) => {
                for tuco_asm_core::Error { loc, message } in errors {
                    let given_name = self
                        .files
                        .iter()
                        .filter(|file| *file.1 == loc.file)
                        .map(|file| *file.0)
                        .min();
                    diagnostics.report(
                        Place { file: given_name.unwrap_or_default(), line: loc.line },
                        &message,
                    );
                }
            }
        }
    }

    /// Expands the two names that `funcdata.h` uses, and refers to what the compiler derives from a
    /// Go prototype.
    fn resolve_funcdata(&self, function: &mut Function<D>) {
        let Scope { symbols, package, .. } = self.scope;
        let name = symbols.name(function.sym);
        let is_file_local = symbols.is_file_local(function.sym);
        let derived = |suffix| {
            let name = format!("{name}.{suffix}");
            if is_file_local { symbols.file_local(&name, Abi::Abi0) } else { symbols.data(&name) }
        };

        let mut given = Vec::new();
        for inst in &mut function.body {
            let Some(Directive::FuncData { index, sym }) = inst.directive() else { continue };
            let index = index as usize;
            given.push(index);
            let sym = match (index, symbols.name(sym)) {
                (FUNCDATA_ARGS_POINTER_MAPS, "go_args_stackmap") => derived("args_stackmap"),
                (FUNCDATA_LOCALS_POINTER_MAPS, "no_pointers_stackmap") => {
                    symbols.content(ContentKind::Funcdata, &NO_POINTERS)
                }
                _ => continue,
            };
            *inst = D::Inst::funcdata(index, sym, inst.loc());
        }

        // `addmoduledata` is called from C, and Go's linker cannot cope with funcdata on it.
        let may_have_prototype =
            name.strip_prefix(package).is_some_and(|rest| rest.starts_with('.'))
                && symbols.abi(function.sym) == Abi::Abi0
                && name != "runtime.addmoduledata";
        let implied =
            [(FUNCDATA_ARG_INFO, "arginfo0"), (FUNCDATA_ARGS_POINTER_MAPS, "args_stackmap")];
        let missing =
            implied.into_iter().filter(|(index, _)| may_have_prototype && !given.contains(index));
        function.body.splice(
            ..0,
            missing.map(|(index, suffix)| D::Inst::funcdata(index, derived(suffix), function.loc)),
        );
    }

    /// Returns the functions and then the data, and their listing.
    pub fn finish(mut self) -> (Vec<Definition>, Option<String>) {
        for definition in self.data.finish() {
            if let Some(out) = &mut self.listing {
                _ = write!(out, "{}", listing::data(&definition, self.scope.symbols));
            }
            self.functions.push(definition);
        }
        bind_builtins(&mut self.functions, &self.defined, self.scope.symbols);
        (self.functions, self.listing)
    }
}

/// Go's objects refer to some symbols of the runtime by number, and find that number by name alone.
/// So `runtime·morestack_noctxt<>` is the runtime's function, unless the file defines its own.
fn bind_builtins(definitions: &mut [Definition], defined: &FxHashSet<Sym>, symbols: &Symbols) {
    let relocs = definitions.iter_mut().flat_map(|definition| &mut definition.relocs);
    for target in relocs.filter_map(|reloc| reloc.target.as_mut()) {
        let name = symbols.name(*target);
        if !symbols.is_file_local(*target)
            || defined.contains(target)
            || !name.starts_with("runtime.")
        {
            continue;
        }
        let mut builtins = Release::ALL.iter().flat_map(|release| tuco_obj::builtins(release));
        if builtins.any(|(builtin, abi)| abi == Abi::Abi0 && builtin == name) {
            *target = symbols.named(name, Abi::Abi0);
        }
    }
}

/// `$frame` or `$frame-arguments`.
fn frame_sizes(tokens: &[Token]) -> Parsed<(i32, i32)> {
    let size = |token: Token, problem: &str| match token.kind {
        Kind::Int => {
            i32::try_from(integer(token.text)?).map_err(|_| format!("size {token} is too large"))
        }
        _ => Err(problem.into()),
    };
    let mut cursor = Cursor::new(tokens);
    let is_immediate = cursor.eat("$");
    let sign = if cursor.eat("-") { -1 } else { 1 };
    let frame = sign
        * size(
            if is_immediate { cursor.next() } else { Token::END },
            "frame size must be an immediate constant",
        )?;
    let arguments = if cursor.eat("-") {
        size(cursor.next(), "argument size must be of form -integer")?
    } else {
        ARGS_SIZE_UNKNOWN
    };
    cursor.expect_end().map(|()| (frame, arguments))
}
