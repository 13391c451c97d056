//! Lists what a package declares and imports, before any type is known. The checkers of all threads
//! share the result.

use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_base::{IdVec, Name, define_id};
use tuco_syntax::{
    DeclId, DeclKind, Diagnostic, ExprId, ExprKind, File, FileId, FuncDecl, Span, UnaryOp,
};
use tuco_text::quote;
use tuco_text::unquote;
use tuco_types::{Declaration, ObjectId, ObjectKind, PackageId, Types, is_exported};

use crate::scope::{Entity, predeclared};
use crate::signature::Receiver;
use crate::{Config, ExprFacts, Facts, TopDecl};

/// A `//go:build` line cannot select a language older than this one.
const OLDEST_FILE_VERSION: u32 = 21;
/// Keeps the ordinals of local aliases apart from those of local defined types, which programs can
/// see.
const ALIAS_ORDINALS: u32 = 1 << 30;

define_id! {
    /// A name that a top-level declaration declares, numbered in source order.
    pub(crate) struct GlobalId = "global"
}

#[derive(Clone, Copy)]
pub(crate) struct Global {
    pub object: ObjectId,
    pub origin: Origin,
    /// The number of its top-level declaration.
    pub number: usize,
    /// Its place among the names of that declaration.
    pub position: usize,
}

/// Where an object is declared.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub file: FileId,
    pub decl: DeclId,
    pub name: Span,
}

pub(crate) struct Import {
    /// `None` if it could not be imported.
    pub package: Option<PackageId>,
    pub name: Name,
    path: String,
    place: (FileId, Span),
    used: AtomicBool,
}

impl Import {
    pub fn mark_used(&self) {
        // Reading first keeps the cache line shared between threads.
        if !self.used.load(Ordering::Relaxed) {
            self.used.store(true, Ordering::Relaxed);
        }
    }
}

#[derive(Default)]
pub(crate) struct FileScope {
    pub go_version: u32,
    /// Indexes into the package's imports.
    pub imports: FxHashMap<Name, usize>,
    pub dot_imports: Vec<usize>,
}

pub(crate) struct Index<'a> {
    pub types: &'a Types,
    pub files: &'a [File],
    pub package: PackageId,
    pub go_version: u32,
    /// The N of the release, `go1.N`.
    pub newest_version: u32,
    pub globals: IdVec<GlobalId, Global>,
    /// For each top-level declaration.
    pub first_globals: Vec<GlobalId>,
    pub by_name: FxHashMap<Name, GlobalId>,
    pub by_object: FxHashMap<ObjectId, GlobalId>,
    pub local_types: FxHashMap<(FileId, DeclId), ObjectId>,
    local_origins: FxHashMap<ObjectId, Origin>,
    pub imports: Vec<Import>,
    pub file_scopes: Vec<FileScope>,
    pub universe: FxHashMap<Name, Entity>,
    pub unsafe_members: FxHashMap<Name, Entity>,
}

impl<'a> Index<'a> {
    pub fn build(
        types: &'a Types,
        files: &'a [File],
        config: &Config,
    ) -> (Self, Vec<TopDecl>, Vec<Diagnostic>) {
        let (universe, unsafe_members) = predeclared(types);
        let index = Index {
            types,
            files,
            package: config.package,
            go_version: config.go_version.unwrap_or(config.release.minor),
            newest_version: config.release.minor,
            globals: IdVec::new(),
            first_globals: Vec::new(),
            by_name: FxHashMap::default(),
            by_object: FxHashMap::default(),
            local_types: FxHashMap::default(),
            local_origins: FxHashMap::default(),
            imports: Vec::new(),
            file_scopes: Vec::new(),
            universe,
            unsafe_members,
        };
        let mut builder =
            Builder { index, decls: Vec::new(), errors: Vec::new(), ordinals: Ordinals::default() };
        files.iter().for_each(|file| builder.add_file(file, config));
        builder.declare_methods();
        builder.finish()
    }

    pub fn origin(&self, object: ObjectId) -> Option<Origin> {
        let global = self.by_object.get(&object).map(|&global| self.globals[global].origin);
        global.or_else(|| self.local_origins.get(&object).copied())
    }

    pub fn file(&self, file: FileId) -> &'a File {
        &self.files[file.index()]
    }

    /// Whether the global is a variable in a spec that has at most one expression.
    pub fn shares_initializer(&self, global: &Global) -> bool {
        matches!(self.file(global.origin.file)[global.origin.decl].kind, DeclKind::Var { values, .. } if values.len() <= 1)
    }

    pub fn imported_packages(&self) -> Vec<PackageId> {
        let mut seen = FxHashSet::from_iter([PackageId::UNSAFE]);
        self.imports
            .iter()
            .filter_map(|import| import.package)
            .filter(|&package| seen.insert(package))
            .collect()
    }

    /// What `package.name` denotes.
    pub fn member_of(&self, package: PackageId, name: Name) -> Option<Entity> {
        match package {
            PackageId::UNSAFE => self.unsafe_members.get(&name).copied(),
            _ => self.types.lookup(package, name).map(Entity::Object),
        }
    }

    pub fn exported_names(&self, package: PackageId) -> Vec<Name> {
        let mut names = match package {
            PackageId::UNSAFE => self.unsafe_members.keys().copied().collect(),
            _ => self.types.package_members(package),
        };
        names.retain(|&name| is_exported(self.types.names.text(name)));
        names.sort_by_key(|&name| self.types.names.text(name));
        names
    }

    pub fn report_unused_imports(&self, errors: &mut Vec<Diagnostic>) {
        for import in self.imports.iter().filter(|import| !import.used.load(Ordering::Relaxed)) {
            // A relative path is shown as what it stands for.
            let resolved = import.package.filter(|_| import.path.starts_with('.'));
            let path =
                resolved.map_or(&import.path[..], |package| self.types.package_path(package));
            let (name, path) = (self.types.names.text(import.name), quote(path.as_bytes()));
            let message = match name == "." || import.path.rsplit('/').next() == Some(name) {
                true => format!("{path} imported and not used"),
                false => format!("{path} imported as {name} and not used"),
            };
            errors.push(Diagnostic::new(import.place.0, import.place.1, message));
        }
    }
}

#[derive(Default)]
struct Ordinals {
    init_functions: u32,
    local_types: u32,
    local_aliases: u32,
}

struct Builder<'a> {
    index: Index<'a>,
    decls: Vec<TopDecl>,
    errors: Vec<Diagnostic>,
    ordinals: Ordinals,
}

impl<'a> Builder<'a> {
    fn error(&mut self, file: &File, span: Span, message: String) {
        self.errors.push(Diagnostic::new(file.source.id, span, message));
    }

    fn conflict(
        &mut self,
        (file, span): (FileId, Span),
        message: String,
        name: Name,
        other: (FileId, Span),
    ) {
        let note = format!("other declaration of {}", self.text(name));
        self.errors.push(Diagnostic::new(file, span, message).with_note(Some(other), note));
    }

    fn text(&self, name: Name) -> &'a str {
        self.index.types.names.text(name)
    }

    fn add_file(&mut self, file: &'a File, config: &Config) {
        let go_version = file
            .go_version
            .map_or(self.index.go_version, |version| version.max(OLDEST_FILE_VERSION));
        self.index.file_scopes.push(FileScope { go_version, ..FileScope::default() });
        if go_version > self.index.newest_version {
            self.error(
                file,
                file.package.span,
                format!("file requires newer Go version go1.{go_version}"),
            );
        }
        let expected = self.index.files[0].package.name;
        self.index.types.set_package_name(self.index.package, expected);
        if file.package.name == Name::BLANK {
            self.error(file, file.package.span, "invalid package name _".into());
        } else if file.package.name != expected {
            let message = format!(
                "package {}; expected package {}",
                self.text(file.package.name),
                self.text(expected)
            );
            return self.error(file, Span::new(file.package_pos, file.package.span.end), message);
        }
        for &decl in &file.top_level {
            match file[decl].kind {
                DeclKind::Import { name, path } => {
                    path.into_iter().for_each(|path| self.import(file, name, path, config))
                }
                DeclKind::Const { names, .. } => {
                    self.add_decl(file, decl, &file[names], ObjectKind::Const)
                }
                DeclKind::Var { names, .. } => {
                    self.add_decl(file, decl, &file[names], ObjectKind::Var)
                }
                DeclKind::Type { name, alias, .. } => {
                    self.add_decl(file, decl, &[name], type_kind(alias))
                }
                DeclKind::Func(function) => {
                    self.add_decl(file, decl, &[function.name], ObjectKind::Func)
                }
            }
        }
    }

    fn import(
        &mut self,
        file: &File,
        local_name: Option<ExprId>,
        literal: ExprId,
        config: &Config,
    ) {
        let types = self.index.types;
        let path =
            String::from_utf8_lossy(&unquote(file.text(literal)).unwrap_or_default()).into_owned();
        if let Some(problem) = import_path_problem(&path) {
            return self.error(
                file,
                file[literal].span,
                format!("invalid import path ({problem})"),
            );
        }
        let found = if path == "unsafe" { Ok(PackageId::UNSAFE) } else { (config.import)(&path) };
        let package = found
            .map_err(|why| {
                self.error(file, file[literal].span, format!("could not import {path} ({why})"))
            })
            .ok();
        let guessed_name =
            || types.names.intern(path.trim_end_matches('/').rsplit('/').next().unwrap_or(""));
        let name = (local_name.and_then(|name| file.name(name))).unwrap_or_else(|| {
            package.map_or_else(guessed_name, |package| types.package_name(package))
        });
        let span =
            Span::new(file[local_name.unwrap_or(literal)].span.start, file[literal].span.end);
        if self.text(name) == "init" {
            return self.error(
                file,
                span,
                "cannot import package as init - init must be a func".into(),
            );
        }
        let (number, place) = (self.index.imports.len(), (file.source.id, span));
        let used = AtomicBool::new(package.is_none() || name == Name::BLANK);
        self.index.imports.push(Import { package, name, path, place, used });
        let scope = &mut self.index.file_scopes[file.source.id.index()];
        match scope.imports.entry(name) {
            _ if name == Name::BLANK => {}
            _ if types.names.text(name) == "." => scope.dot_imports.push(number),
            Entry::Vacant(entry) => _ = entry.insert(number),
            Entry::Occupied(entry) => {
                let other = self.index.imports[*entry.get()].place;
                self.conflict(
                    place,
                    format!("{} redeclared in this block", self.text(name)),
                    name,
                    other,
                );
            }
        }
    }

    fn add_decl(&mut self, file: &File, decl: DeclId, idents: &[ExprId], kind: ObjectKind) {
        let number = self.decls.len();
        self.index.first_globals.push(self.index.globals.next_id());
        for (position, &ident) in idents.iter().enumerate() {
            let origin = Origin { file: file.source.id, decl, name: file[ident].span };
            let object = match file[decl].kind {
                // `declare_methods` fills it in, once the names of all types are known.
                DeclKind::Func(FuncDecl { receiver: Some(_), .. }) => ObjectId::new(0),
                _ => self.declare_global(file, ident, kind, origin),
            };
            self.index.globals.push(Global { object, origin, number, position });
        }
        let exprs = &file[decl].exprs;
        let facts = Facts {
            first_expr: exprs.start,
            exprs: vec![ExprFacts::NONE; exprs.len()],
            ..Facts::default()
        };
        self.decls.push(TopDecl { file: file.source.id, decl, objects: Default::default(), facts });
    }

    fn declaration(&self, file: &File, ident: ExprId, kind: ObjectKind) -> Declaration {
        let name = file.name(ident).unwrap_or(Name::BLANK);
        Declaration::new(self.index.package, name, kind, file.source.pos(file[ident].pos))
    }

    fn declare_global(
        &mut self,
        file: &File,
        ident: ExprId,
        kind: ObjectKind,
        origin: Origin,
    ) -> ObjectId {
        let (types, declaration) = (self.index.types, self.declaration(file, ident, kind));
        let (name, text) = (declaration.name, self.text(declaration.name));
        let is_entry_point =
            text == "init" || text == "main" && self.text(file.package.name) == "main";
        if is_entry_point && kind != ObjectKind::Func {
            self.error(file, origin.name, format!("cannot declare {text} - must be func"));
        } else if text == "init" {
            self.ordinals.init_functions += 1;
            return types
                .declare(Declaration { ordinal: self.ordinals.init_functions, ..declaration });
        } else if let Some(&other) = self.index.by_name.get(&name) {
            let other = self.index.globals[other].origin;
            let message = format!("{text} redeclared in this block");
            self.conflict((origin.file, origin.name), message, name, (other.file, other.name));
        } else if name != Name::BLANK {
            self.index.by_name.insert(name, self.index.globals.next_id());
            return types.declare(declaration);
        }
        types.declare_unlisted(declaration)
    }

    fn declare_methods(&mut self) {
        let types = self.index.types;
        let mut methods = FxHashMap::<ObjectId, Vec<ObjectId>>::default();
        let mut earlier = FxHashMap::<(ObjectId, Name), Origin>::default();
        for id in self.index.globals.ids() {
            let origin = self.index.globals[id].origin;
            let file = self.index.file(origin.file);
            let DeclKind::Func(FuncDecl { receiver: Some(field), name, .. }) =
                file[origin.decl].kind
            else {
                continue;
            };
            let base = self.receiver_base(file, &Receiver::of(file, field.ty));
            let kind = base.map_or(ObjectKind::Func, |(receiver, pointer)| ObjectKind::Method {
                receiver,
                pointer,
            });
            let declaration = self.declaration(file, name, kind);
            let key = base
                .map(|(receiver, _)| (receiver, declaration.name))
                .filter(|key| key.1 != Name::BLANK);
            self.index.globals[id].object = match key.map(|key| (key, earlier.get(&key).copied())) {
                Some((key, None)) => {
                    let method = types.declare(declaration);
                    earlier.insert(key, origin);
                    methods.entry(key.0).or_default().push(method);
                    method
                }
                Some(((receiver, name), Some(other))) => {
                    let at = self
                        .index
                        .file(other.file)
                        .source
                        .location(other.name.start)
                        .display(&types.names);
                    let (receiver, name) = (types.object_name(receiver), self.text(name));
                    self.error(
                        file,
                        origin.name,
                        format!("method {receiver}.{name} already declared at {at}"),
                    );
                    types.declare_unlisted(declaration)
                }
                None => types.declare_unlisted(declaration),
            };
        }
        methods.into_iter().for_each(|(receiver, methods)| types.set_methods(receiver, &methods));
    }

    /// The defined type that a receiver names, through any aliases, and whether a pointer is on the
    /// way.
    fn receiver_base(&self, file: &File, receiver: &Receiver) -> Option<(ObjectId, bool)> {
        let (mut name, mut pointer) = (file.name(receiver.base)?, receiver.pointer);
        // A longer chain of aliases is a cycle.
        for _ in 0..self.index.globals.len() {
            let global = self.index.globals[*self.index.by_name.get(&name)?];
            let file = self.index.file(global.origin.file);
            let DeclKind::Type { alias, type_params, ty, .. } = file[global.origin.decl].kind
            else {
                return None;
            };
            name = match file[file.unparen(ty)].kind {
                _ if !alias => return Some((global.object, pointer)),
                _ if !type_params.is_empty() => return None,
                ExprKind::Unary { op: UnaryOp::Star, operand }
                    if !std::mem::replace(&mut pointer, true) =>
                {
                    file.name(file.unparen(operand))?
                }
                _ => file.name(file.unparen(ty))?,
            };
        }
        None
    }

    /// Numbers the types in function bodies now, since the bodies are checked in no fixed order.
    fn declare_local_types(&mut self, number: usize) {
        let TopDecl { file, decl, .. } = self.decls[number];
        let (file, owner) = (self.index.file(file), self.decls[number].objects.first().copied());
        let is_generic = matches!(file[decl].kind, DeclKind::Func(function) if !function.type_params.is_empty()
            || function.receiver.is_some_and(|field| !Receiver::of(file, field.ty).params.is_empty()));
        let mut locals: Vec<_> = (file[decl].decls.clone().map(DeclId::new))
            .filter_map(|local| match file[local].kind {
                DeclKind::Type { name, alias, .. } if local != decl => {
                    Some((file[name].span, local, name, alias))
                }
                _ => None,
            })
            .collect();
        locals.sort();
        for (span, local, name, alias) in locals {
            let counter = if alias {
                &mut self.ordinals.local_aliases
            } else {
                &mut self.ordinals.local_types
            };
            *counter += 1;
            let ordinal = if alias { *counter + ALIAS_ORDINALS } else { *counter };
            let outer = owner.filter(|_| is_generic);
            let declaration =
                Declaration { ordinal, outer, ..self.declaration(file, name, type_kind(alias)) };
            let object = self.index.types.declare(declaration);
            self.index.local_types.insert((file.source.id, local), object);
            self.index
                .local_origins
                .insert(object, Origin { file: file.source.id, decl: local, name: span });
            self.decls[number].facts.local_types.extend((!alias).then_some(object));
        }
    }

    /// A name may not be declared both in a file's block, by an import, and in the package's.
    fn check_file_scope(&mut self, file: usize) {
        let (index, scope) = (&self.index, &self.index.file_scopes[file]);
        let mut declared = scope.imports.clone();
        let mut conflicts = Vec::new();
        for &number in &scope.dot_imports {
            let import = &index.imports[number];
            for name in
                import.package.map(|package| index.exported_names(package)).unwrap_or_default()
            {
                if let Some(other) = declared.insert(name, number) {
                    let message = format!("{} redeclared in this block", self.text(name));
                    conflicts.push((import.place, message, name, index.imports[other].place));
                }
            }
        }
        for (name, number) in declared {
            let Some(&global) = index.by_name.get(&name) else { continue };
            let (import, origin) = (&index.imports[number], index.globals[global].origin);
            let how = if import.name == name { "import" } else { "dot-import" };
            let package =
                self.text(import.package.map_or(name, |package| index.types.package_name(package)));
            let (text, path) = (self.text(name), quote(import.path.as_bytes()));
            let message =
                format!("{text} already declared through {how} of package {package} ({path})");
            conflicts.push(((origin.file, origin.name), message, name, import.place));
        }
        conflicts
            .into_iter()
            .for_each(|(place, message, name, other)| self.conflict(place, message, name, other));
    }

    fn finish(mut self) -> (Index<'a>, Vec<TopDecl>, Vec<Diagnostic>) {
        self.index.by_object =
            self.index.globals.iter().map(|(id, global)| (global.object, id)).collect();
        self.index
            .globals
            .values()
            .iter()
            .for_each(|global| self.decls[global.number].objects.push(global.object));
        (0..self.decls.len()).for_each(|number| self.declare_local_types(number));
        (0..self.index.files.len()).for_each(|file| self.check_file_scope(file));
        (self.index, self.decls, self.errors)
    }
}

fn type_kind(alias: bool) -> ObjectKind {
    if alias { ObjectKind::Alias } else { ObjectKind::Type }
}

fn import_path_problem(path: &str) -> Option<String> {
    if path.is_empty() {
        return Some("empty string".into());
    }
    let banned = |letter: char| "!\"#$%&'()*,:;<=>?[\\]^`{|}\u{fffd}".contains(letter);
    let bad = path
        .chars()
        .find(|&letter| letter.is_control() || letter.is_whitespace() || banned(letter))?;
    let shown = if bad.is_control() { String::new() } else { format!(" '{bad}'") };
    Some(format!("invalid character U+{:04X}{shown}", u32::from(bad)))
}
