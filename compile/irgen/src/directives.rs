//! `//go:` directives: where each may stand, and what it says about a function or variable.

use rustc_hash::FxHashMap;
use tuco_check::TopDecl;
use tuco_ir::{Embed, HostName, Package, Pragmas};
use tuco_syntax::{DeclId, DeclKind, Diagnostic, Directive, File, FuncDecl, Span};
use tuco_types::{ObjectId, ObjectKind};

use crate::cgo::{self, Origin};
use crate::{Input, Options};

/// Who may use a directive.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Audience {
    Anyone,
    Std,
    Runtime,
}

const FUNCTION_DIRECTIVES: &[(&str, Pragmas, Audience)] = &[
    ("go:noinline", Pragmas::NOINLINE, Audience::Anyone),
    ("go:nosplit", Pragmas::NOSPLIT, Audience::Anyone),
    ("go:noescape", Pragmas::NOESCAPE, Audience::Anyone),
    ("go:norace", Pragmas::NORACE, Audience::Anyone),
    ("go:nocheckptr", Pragmas::NOCHECKPTR, Audience::Anyone),
    ("go:registerparams", Pragmas::empty(), Audience::Anyone),
    ("go:cgo_unsafe_args", Pragmas::CGO_UNSAFE_ARGS, Audience::Anyone),
    (
        "go:uintptrescapes",
        Pragmas::UINTPTRESCAPES.union(Pragmas::UINTPTRKEEPALIVE),
        Audience::Anyone,
    ),
    ("go:uintptrkeepalive", Pragmas::UINTPTRKEEPALIVE, Audience::Std),
    ("go:systemstack", Pragmas::SYSTEMSTACK, Audience::Runtime),
    ("go:nowritebarrier", Pragmas::NOWRITEBARRIER, Audience::Runtime),
    (
        "go:nowritebarrierrec",
        Pragmas::NOWRITEBARRIERREC.union(Pragmas::NOWRITEBARRIER),
        Audience::Runtime,
    ),
    ("go:yeswritebarrierrec", Pragmas::YESWRITEBARRIERREC, Audience::Runtime),
];

/// Meant for other tools or other targets. Outside the standard library, so is every unknown
/// directive.
const IGNORED: &[&str] = &["go:fix", "go:generate", "go:wasmimport", "go:wasmexport"];

const MISPLACED: &str = "misplaced compiler directive";

/// What a directive comes before.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Site {
    PackageClause,
    Func,
    Var,
    Elsewhere,
}

/// What the directives before one declaration say.
#[derive(Default)]
struct Found {
    pragmas: Pragmas,
    patterns: Vec<(String, Span)>,
    host_name: Option<HostName>,
}

/// Fills in the package's `linkage`, `embeds` and `cgo_directives`, and returns the errors.
pub(crate) fn apply(
    input: Input<'_>,
    options: &Options<'_>,
    package: &mut Package,
) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    let by_syntax: FxHashMap<_, _> =
        input.checked.decls.iter().map(|decl| ((decl.file, decl.decl), decl)).collect();
    for file in input.files {
        let mut reader = Reader { input, options, file, package, errors: &mut errors };
        reader.read(&file[file.header_directives], Site::PackageClause);
        reader.read(&file.stray_directives, Site::Elsewhere);
        for (id, _) in file.decls.iter().filter(|(_, decl)| !decl.directives.is_empty()) {
            reader.declaration(id, by_syntax.get(&(file.source.id, id)).copied());
        }
    }
    for decl in &input.checked.decls {
        let file = input.file(decl);
        if let DeclKind::Func(FuncDecl { body: None, .. }) = file[decl.decl].kind {
            Reader { input, options, file, package, errors: &mut errors }.bodyless(decl);
        }
    }
    errors
}

struct Reader<'a, 'out> {
    input: Input<'a>,
    options: &'a Options<'a>,
    file: &'a File,
    package: &'out mut Package,
    errors: &'out mut Vec<Diagnostic>,
}

impl Reader<'_, '_> {
    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.errors.push(Diagnostic::new(self.file.source.id, span, message));
    }

    fn imports(&self, path: &str) -> bool {
        let file = self.file;
        let mut paths = file.top_level.iter().map_while(|&decl| match file[decl].kind {
            DeclKind::Import { path, .. } => path,
            _ => None,
        });
        paths.any(|literal| *tuco_syntax::string_value(file.text(literal)) == *path.as_bytes())
    }

    fn allows_version(&self, release: u32) -> bool {
        self.options.go_version.is_none_or(|version| version >= release)
    }

    /// `top` is the checker's record of the declaration, if that is at the top level.
    fn declaration(&mut self, id: DeclId, top: Option<&TopDecl>) {
        let decl = &self.file[id];
        let site = match decl.kind {
            DeclKind::Func(_) => Site::Func,
            DeclKind::Var { .. } => Site::Var,
            _ => Site::Elsewhere,
        };
        let Found { pragmas, patterns, host_name } = self.read(&self.file[decl.directives], site);
        let object = top.map(|top| top.objects[0]);
        if let (DeclKind::Func(func), Some(object), Some(name)) = (decl.kind, object, host_name) {
            if let Some(problem) = self.host_problem(&name, func, object) {
                self.error(Span::at(decl.pos), problem);
            }
            self.package.host_names.insert(object, name);
        }
        match (decl.kind, object) {
            (DeclKind::Func(func), Some(object)) if !pragmas.is_empty() => {
                self.check_pragmas(pragmas, func.body.is_some(), Span::at(decl.pos));
                self.package.linkage.entry(object).or_default().pragmas |= pragmas;
            }
            (DeclKind::Var { names, values, .. }, _) if !patterns.is_empty() => {
                self.embed(object, names.len(), !values.is_empty(), patterns);
            }
            _ => {}
        }
    }

    fn read(&mut self, directives: &[Directive], site: Site) -> Found {
        let mut found = Found::default();
        for &Directive { span, alone } in directives {
            let text = self.file.source.slice(span);
            let (verb, args) = text.split_once(' ').unwrap_or((text, ""));
            // To gc this is a plain comment, so it is never an error.
            if verb == "tuco:inline" {
                found.pragmas.set(Pragmas::INLINE, self.options.runtime && site == Site::Func);
                continue;
            }
            if !alone {
                self.error(span, MISPLACED);
                continue;
            }
            if verb.starts_with("go:cgo_") {
                self.cgo(text, span);
            }
            match (verb, FUNCTION_DIRECTIVES.iter().find(|(name, ..)| *name == verb)) {
                (_, Some(&(_, pragmas, audience))) => {
                    self.check_audience(verb, audience, span);
                    found.pragmas |= pragmas;
                    if site != Site::Func {
                        self.error(span, MISPLACED);
                    }
                }
                ("go:build", _) if site != Site::PackageClause => self.error(span, MISPLACED),
                ("go:linkname", _) if verb != text => self.linkname(verb, args, span),
                ("go:linknamestd", _)
                    if verb != text && self.input.checked.release.has_std_linknames =>
                {
                    self.linkname(verb, args, span)
                }
                ("go:wasmimport" | "go:wasmexport", _) if self.options.has_host => {
                    found.host_name = self.host_name(verb, args, site, span)
                }
                ("go:embed", _) => match embed_patterns(args) {
                    Err(rest) => {
                        self.error(span, format!("invalid quoted string in //go:embed: {rest}"))
                    }
                    Ok(patterns) if patterns.is_empty() => {
                        self.error(span, "usage: //go:embed pattern...")
                    }
                    Ok(_) if site != Site::Var => self.error(span, "misplaced go:embed directive"),
                    Ok(patterns) => {
                        found.patterns.extend(patterns.into_iter().map(|pattern| (pattern, span)))
                    }
                },
                _ if verb == "go:build"
                    || verb.starts_with("go:cgo_")
                    || IGNORED.contains(&verb) => {}
                _ if self.options.std => {
                    self.error(span, format!("//{verb} is not allowed in the standard library"))
                }
                _ => {}
            }
        }
        found
    }

    fn host_name(&mut self, verb: &str, args: &str, site: Site, span: Span) -> Option<HostName> {
        let problem = match (verb, &args.split_whitespace().collect::<Vec<_>>()[..]) {
            _ if site != Site::Func => format!("misplaced {verb} directive"),
            ("go:wasmimport", &[module, name]) => {
                return Some(HostName { module: Some(module.into()), name: name.into() });
            }
            ("go:wasmexport", &[name]) => {
                return Some(HostName { module: None, name: name.into() });
            }
            ("go:wasmimport", _) => format!("usage: //{verb} importmodule importname"),
            _ => format!("usage: //{verb} exportname"),
        };
        self.error(span, problem);
        None
    }

    /// Why a function cannot cross to or from the host.
    fn host_problem(
        &self,
        name: &HostName,
        func: FuncDecl,
        object: ObjectId,
    ) -> Option<&'static str> {
        if name.module.is_some() {
            let problem = "can only use //go:wasmimport with external func implementations";
            func.body.is_some().then_some(problem)
        } else if func.receiver.is_some() {
            Some("cannot use //go:wasmexport on a method")
        } else if !func.type_params.is_empty() {
            Some("cannot use //go:wasmexport on a generic function")
        } else {
            self.input.is_init(object).then_some("//go:wasmexport on init is not supported by tuco")
        }
    }

    fn check_audience(&mut self, verb: &str, audience: Audience, span: Span) {
        let refusal = match audience {
            Audience::Std if !self.options.std => "is only allowed in the standard library",
            Audience::Runtime if !self.options.runtime => "only allowed in runtime",
            _ => return,
        };
        self.error(span, format!("//{verb} {refusal}"));
    }

    fn cgo(&mut self, text: &str, span: Span) {
        // The file's real name counts, which no `//line` can change. Builds leave out a user's
        // files whose names start with `_`.
        let path = self.input.types.names.text(self.file.source.name.display);
        let origin = match path.rsplit('/').next() {
            Some(name) if name.starts_with("_cgo_") => Origin::Cgo,
            _ if self.options.std => Origin::Std,
            _ => Origin::User,
        };
        match cgo::parse(text, origin) {
            Ok(words) => self.package.cgo_directives.extend(words),
            Err(error) => self.error(span, error.to_string()),
        }
    }

    fn check_pragmas(&mut self, pragmas: Pragmas, has_body: bool, span: Span) {
        if pragmas.contains(Pragmas::SYSTEMSTACK | Pragmas::NOSPLIT) {
            self.error(span, "go:nosplit and go:systemstack cannot be combined");
        }
        if has_body && pragmas.contains(Pragmas::NOESCAPE) {
            self.error(span, "can only use //go:noescape with external func implementations");
        }
        // A moving stack would leave the uintptr pointing at the old one.
        if has_body
            && pragmas.contains(Pragmas::UINTPTRKEEPALIVE)
            && !pragmas.intersects(Pragmas::UINTPTRESCAPES | Pragmas::NOSPLIT)
        {
            self.error(span, "go:uintptrkeepalive requires go:nosplit");
        }
    }

    fn bodyless(&mut self, decl: &TopDecl) {
        let object = decl.objects[0];
        let linkage = self.package.linkage.entry(object).or_default();
        linkage.pragmas |= Pragmas::BODYLESS | Pragmas::UINTPTRKEEPALIVE;
        let is_imported =
            self.package.host_names.get(&object).is_some_and(|it| it.module.is_some());
        let needs_body = self.options.complete && !is_imported || self.input.is_init(object);
        if needs_body && linkage.linkname.is_none() && !self.input.is_blank(object) {
            self.error(self.file[decl.decl].span, "missing function body");
        }
    }

    fn linkname(&mut self, verb: &str, args: &str, span: Span) {
        let types = self.input.types;
        let (local, symbol) = match args.split_whitespace().collect::<Vec<_>>()[..] {
            [local] => (local, format!("{}.{local}", self.options.symbol_prefix)),
            [local, symbol] => (local, symbol.into()),
            _ => return self.error(span, format!("usage: //{verb} localname [linkname]")),
        };
        if !self.imports("unsafe") {
            return self
                .error(span, format!("//{verb} only allowed in Go files that import \"unsafe\""));
        }
        if symbol.contains('[') && symbol.contains(']') {
            return self
                .error(span, format!("//{verb} reference of an instantiation is not allowed"));
        }
        let object = types.lookup(self.input.checked.package, types.names.intern(local));
        match object.filter(|&object| {
            matches!(types.object(object).kind, ObjectKind::Func | ObjectKind::Var)
        }) {
            Some(object) => {
                let linkage = self.package.linkage.entry(object).or_default();
                linkage.pragmas.set(Pragmas::LINKNAME_STD, verb == "go:linknamestd");
                if linkage.linkname.replace(types.names.intern(&symbol)).is_some() {
                    self.error(span, format!("duplicate //{verb} for {local}"));
                }
            }
            None if self.allows_version(18) => {
                self.error(span, format!("//{verb} must refer to declared function or variable"))
            }
            None => {}
        }
    }

    fn embed(
        &mut self,
        variable: Option<ObjectId>,
        name_count: usize,
        has_value: bool,
        patterns: Vec<(String, Span)>,
    ) {
        let problem = match variable {
            _ if !self.imports("embed") => {
                r#"requires import "embed" (or import _ "embed", if package is not used)"#.into()
            }
            _ if name_count > 1 => "cannot apply to multiple vars".into(),
            _ if has_value => "cannot apply to var with initializer".into(),
            None => "cannot apply to var inside func".into(),
            Some(_) if !self.allows_version(16) => {
                let version = self.options.go_version.unwrap_or_default();
                format!("requires go1.16 or later (-lang was set to go1.{version}; check go.mod)")
            }
            Some(variable) if self.input.is_blank(variable) => return,
            Some(variable) => {
                let patterns = patterns
                    .into_iter()
                    .map(|(pattern, span)| (pattern, self.file.source.pos(span.start)));
                return self.package.embeds.push(Embed { variable, patterns: patterns.collect() });
            }
        };
        self.error(patterns[0].1, format!("go:embed {problem}"));
    }
}

/// Splits words and Go string literals. The error is the text from the first bad literal on.
fn embed_patterns(mut text: &str) -> Result<Vec<String>, &str> {
    let mut patterns = Vec::new();
    loop {
        text = text.trim();
        if text.is_empty() {
            return Ok(patterns);
        }
        let mut word_ends =
            text.match_indices(char::is_whitespace).map(|(end, _)| end).chain([text.len()]);
        let found = word_ends.find_map(|end| match text.starts_with(['"', '`']) {
            true => Some((
                String::from_utf8_lossy(&tuco_text::unquote(&text[..end])?).into_owned(),
                end,
            )),
            false => Some((text[..end].to_owned(), end)),
        });
        let (pattern, end) = found.ok_or(text)?;
        patterns.push(pattern);
        text = &text[end..];
    }
}
