//! The checker's input and output for a whole package.

use smallvec::SmallVec;
use tuco_syntax::{DeclId, Diagnostic, ExprId, FileId};
use tuco_types::{ObjectId, PackageId};

use crate::Facts;

pub struct Config<'a> {
    /// The package being compiled, from `Types::package_at`.
    pub package: PackageId,
    /// The N of `-lang=go1.N`, or `None` for the newest language.
    pub go_version: Option<u32>,
    /// Finds the package that an import path names, with its name set, or says why it cannot be imported.
    /// It is called in source order, and never for `unsafe`.
    pub import: &'a (dyn Fn(&str) -> Result<PackageId, String> + Sync),
}

/// Nothing but `diagnostics` is meaningful unless that is empty.
pub struct Checked {
    pub package: PackageId,
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    /// The packages imported directly, each once, in source order, without `unsafe`.
    pub imports: Vec<PackageId>,
    /// The N of each file's language version `go1.N`.
    pub go_versions: Vec<u32>,
    /// The top-level declarations other than imports, in source order.
    pub decls: Vec<TopDecl>,
    /// The initializers of package-level variables, in the order that they must run.
    pub init_order: Vec<Initializer>,
}

/// A function, or one spec of a constant, variable or type declaration.
pub struct TopDecl {
    pub file: FileId,
    pub decl: DeclId,
    /// One for each declared name, `_` and `init` included.
    pub objects: SmallVec<[ObjectId; 1]>,
    pub facts: Facts,
}

/// `variables = value`. There are several variables only if the one expression has several values.
pub struct Initializer {
    /// An index into [`Checked::decls`].
    pub decl: usize,
    pub variables: SmallVec<[ObjectId; 1]>,
    pub value: ExprId,
}
