//! Turns a checked package into IR, making explicit all that Go leaves implicit.
//!
//! Input: syntax trees, and what the checker found out about them.
//! Output: one [`Body`](tuco_ir::Body) for each function, with type parameters intact, or errors in
//! directives.
//! Invariant: where the spec leaves the order of evaluation open, it is gc's (see `order.rs`).

mod assign;
mod builder;
mod builtin;
mod call;
mod cgo;
mod closure;
mod composite;
mod directives;
mod early;
mod expr;
mod limits;
mod loops;
mod order;
mod range_func;
mod stmt;
mod switch;

use rayon::prelude::*;
use tuco_check::{Checked, TopDecl};
use tuco_ir::{FuncDecl, FuncKey, Funcs, Package};
use tuco_syntax::{DeclKind, Diagnostic, File};
use tuco_types::{ObjectId, ObjectKind, Types};

use crate::builder::Builder;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// `-complete`: no assembly will supply a missing function body.
    pub complete: bool,
    /// `-std`.
    pub std: bool,
    /// The package is one of those that make up the runtime.
    pub runtime: bool,
    /// Whether the target heeds `//go:wasmimport` and `//go:wasmexport`.
    pub has_host: bool,
    /// `-N`.
    pub is_unoptimized: bool,
    /// The N of `-lang=go1.N`, or `None` for the newest language.
    pub go_version: Option<u32>,
    /// The package's path as symbol names spell it.
    pub symbol_prefix: &'a str,
}

/// What all the functions of a package are built from.
#[derive(Clone, Copy)]
struct Input<'a> {
    types: &'a Types,
    funcs: &'a Funcs,
    files: &'a [File],
    checked: &'a Checked,
    is_unoptimized: bool,
}

/// Builds the IR of a package that the checker accepted. It recurses as deeply as the parser does.
pub fn generate(
    types: &Types,
    funcs: &Funcs,
    files: &[File],
    checked: &Checked,
    options: &Options<'_>,
) -> Result<Package, Vec<Diagnostic>> {
    let input = Input { types, funcs, files, checked, is_unoptimized: options.is_unoptimized };
    let mut package = Package { imports: checked.imports.clone(), ..Package::default() };
    let mut errors = directives::apply(input, options, &mut package);
    errors.par_extend(checked.decls.par_iter().flat_map_iter(|decl| limits::check(input, decl)));
    if !errors.is_empty() {
        return Err(errors);
    }
    let functions = input.list_declarations(&mut package);
    let linkage = &package.linkage;
    let build = |&(ref key, decl): &(FuncKey, &TopDecl)| {
        let pragmas =
            linkage.get(&decl.objects[0]).map(|linkage| linkage.pragmas).unwrap_or_default();
        FuncDecl {
            id: funcs.intern(key.clone()),
            body: Builder::declared_function(input, decl, pragmas),
        }
    };
    let (mut built, initializer): (Vec<_>, _) = rayon::join(
        || functions.par_iter().map(build).collect(),
        || Builder::variable_initializer(input),
    );
    built.push(FuncDecl { id: funcs.intern(FuncKey::InitVariables), body: Some(initializer) });
    package.funcs = built;
    Ok(package)
}

impl<'a> Input<'a> {
    fn file(&self, decl: &TopDecl) -> &'a File {
        &self.files[decl.file.index()]
    }

    fn is_blank(&self, object: ObjectId) -> bool {
        self.types.object(object).name == tuco_base::Name::BLANK
    }

    fn is_init(&self, object: ObjectId) -> bool {
        self.types.object(object).kind == ObjectKind::Func
            && self.types.object_name(object) == "init"
    }

    /// Fills in the package's variables and types, and returns its functions, the `init` ones last.
    fn list_declarations(&self, package: &mut Package) -> Vec<(FuncKey, &'a TopDecl)> {
        let (mut functions, mut inits) = (Vec::new(), Vec::new());
        for decl in &self.checked.decls {
            let named = decl.objects.iter().copied().filter(|&object| !self.is_blank(object));
            for object in named.chain(decl.facts.local_types.iter().copied()) {
                match self.types.object(object).kind {
                    ObjectKind::Var => package.variables.push(object),
                    ObjectKind::Type if self.types.type_params(object).is_empty() => {
                        let ty = self.types.type_of(object);
                        package.types.extend((!self.types.has_type_params(ty)).then_some(ty));
                    }
                    _ => {}
                }
            }
            match (self.file(decl)[decl.decl].kind, &decl.objects[..]) {
                (DeclKind::Func(_), &[object]) if self.is_init(object) => {
                    inits.push((FuncKey::Init(inits.len() as u32), decl))
                }
                (DeclKind::Func(_), &[object]) if !self.is_blank(object) => {
                    functions.push((FuncKey::Declared(object, Box::default()), decl));
                }
                _ => {}
            }
        }
        functions.append(&mut inits);
        functions
    }
}
