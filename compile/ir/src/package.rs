//! A package in IR form, and the view that it has of its imports.

use rustc_hash::FxHashMap;
use tuco_base::Pos;
use tuco_types::{ObjectId, PackageId, TypeId, Types};

use crate::{Body, FuncId, FuncKey, Funcs, Linkage, Pragmas, Summary};

/// The declarations of the package being compiled, each list in source order.
#[derive(Debug, Default)]
pub struct Package {
    /// Functions and methods, generic and bodyless ones too, but not blank ones. Then the `Init`
    /// functions, and `InitVariables`, which assigns each variable in initialization order.
    pub funcs: Vec<FuncDecl>,
    pub variables: Vec<ObjectId>,
    /// The named types that it declares, local ones too, except those that depend on type
    /// parameters.
    pub types: Vec<TypeId>,
    /// Its direct imports, without `unsafe`.
    pub imports: Vec<PackageId>,
    pub embeds: Vec<Embed>,
    /// The `//go:cgo_` directives for the linker: each a verb, such as `cgo_ldflag`, and its
    /// arguments without their quotes.
    pub cgo_directives: Vec<Vec<String>>,
    /// An entry for each object that has directives or lacks a body.
    pub linkage: FxHashMap<ObjectId, Linkage>,
    /// The functions that a WebAssembly host defines or calls.
    pub host_names: FxHashMap<ObjectId, HostName>,
}

impl Package {
    /// Adds `marks` to the directives of each declared function that `is_chosen`.
    pub fn mark_functions(
        &mut self,
        funcs: &Funcs,
        marks: Pragmas,
        is_chosen: impl Fn(ObjectId) -> bool,
    ) {
        for decl in &self.funcs {
            if let FuncKey::Declared(object, _) = *funcs.key(decl.id)
                && is_chosen(object)
            {
                self.linkage.entry(object).or_default().pragmas |= marks;
            }
        }
    }
}

/// What `//go:wasmimport` or `//go:wasmexport` says.
#[derive(Debug)]
pub struct HostName {
    /// An export has none.
    pub module: Option<String>,
    pub name: String,
}

#[derive(Debug)]
pub struct FuncDecl {
    /// A generic function is listed with no type arguments.
    pub id: FuncId,
    pub body: Option<Body>,
}

/// A variable under `//go:embed`.
#[derive(Debug)]
pub struct Embed {
    pub variable: ObjectId,
    pub patterns: Vec<(String, Pos)>,
}

/// What export data knows beyond types. Everything is decoded when first asked for.
pub trait Imports: Sync {
    /// Whether the package being compiled imports this one itself.
    fn is_direct(&self, package: PackageId) -> bool;

    fn linkage(&self, program: &Program<'_>, object: ObjectId) -> Linkage;

    /// The summary of an imported function that is not generic.
    fn summary(&self, program: &Program<'_>, object: ObjectId) -> Summary;

    /// The body of an imported function: as built if it is generic, and after inlining if it may be
    /// inlined.
    fn body(&self, program: &Program<'_>, object: ObjectId) -> Option<Body>;
}

/// Everything that the stages after IR building look names up in.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub types: &'a Types,
    pub funcs: &'a Funcs,
    /// The package being compiled, and its `Package::linkage`.
    pub package: PackageId,
    pub own_linkage: &'a FxHashMap<ObjectId, Linkage>,
    pub imports: &'a dyn Imports,
}

impl Program<'_> {
    pub fn linkage(&self, object: ObjectId) -> Linkage {
        if self.types.object(object).package == Some(self.package) {
            self.own_linkage.get(&object).copied().unwrap_or_default()
        } else {
            self.imports.linkage(self, object)
        }
    }

    /// Whether each package that needs it compiles a copy: instances, generated methods, and
    /// specialized code.
    pub fn is_shared(&self, func: FuncId) -> bool {
        match self.funcs.key(func) {
            FuncKey::Declared(_, type_args) => !type_args.is_empty(),
            FuncKey::Method(..)
            | FuncKey::Bound(_)
            | FuncKey::Specialized { .. }
            | FuncKey::Literal { .. } => true,
            FuncKey::InitVariables | FuncKey::Init(_) => false,
        }
    }
}
