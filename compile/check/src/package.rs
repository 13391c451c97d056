//! Checks a whole package: the input, the steps, and the output.

use rayon::prelude::*;
use smallvec::SmallVec;
use tuco_platform::Release;
use tuco_syntax::{DeclId, Diagnostic, ExprId, File, FileId};
use tuco_types::{ObjectId, PackageId, Types};

use crate::checker::{Checker, Findings};
use crate::index::Index;
use crate::{Facts, expansion, init_order, suggest};

pub struct Config<'a> {
    /// The package being compiled, from `Types::package_at`.
    pub package: PackageId,
    /// Gives the newest language, and the wording of messages.
    pub release: &'static Release,
    /// The N of `-lang=go1.N`, or `None` for the newest language.
    pub go_version: Option<u32>,
    /// Finds the package that an import path names, with its name set, or says why it cannot be
    /// imported. It is called in source order, and never for `unsafe`.
    pub import: &'a (dyn Fn(&str) -> Result<PackageId, String> + Sync),
}

/// Nothing but `diagnostics` is meaningful unless that is empty.
pub struct Checked {
    pub package: PackageId,
    pub release: &'static Release,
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

/// Checks the files of one package, of which there is at least one. The parser's errors are not
/// repeated. A file's id is its index in `files`. It recurses as deeply as expressions nest and
/// declarations refer to one another, so it needs large stacks.
pub fn check_package(types: &Types, files: &[File], config: &Config) -> Checked {
    let (index, mut decls, diagnostics) = Index::build(types, files, config);
    let mut resolver = Checker::new(&index);
    resolver.findings.diagnostics = diagnostics;
    let literals = resolver.resolve_globals(&mut decls);
    let from_bodies = (decls.par_iter_mut().zip(literals).enumerate().with_min_len(8))
        .fold(
            || Checker::new(&index),
            |mut checker, (number, (decl, literals))| {
                checker.check_bodies(number, decl, literals);
                checker
            },
        )
        .map(|checker| checker.findings)
        .reduce(Findings::default, Findings::merged);
    let mut findings = resolver.findings.merged(from_bodies);
    let init_order = init_order::compute(&index, &mut findings);
    index.report_unused_imports(&mut findings.diagnostics);
    if findings.diagnostics.is_empty() {
        expansion::check(&index, &mut findings);
    }
    let mut diagnostics = findings.into_diagnostics();
    suggest::from_outer_blocks(&index, &mut diagnostics);
    let go_versions = index.file_scopes.iter().map(|scope| scope.go_version).collect();
    Checked {
        package: config.package,
        release: config.release,
        diagnostics,
        imports: index.imported_packages(),
        go_versions,
        decls,
        init_order,
    }
}
