//! Runs the front end on one file, for the tests of the stages that take its output.

use tuco_check::{Config, TopDecl};
use tuco_ir::{Body, Funcs, Imports, Linkage, Package, Program, Summary};
use tuco_platform::Release;
use tuco_syntax::{File, FileId, Report, SourceName, Style};
use tuco_types::{ObjectId, PackageId, Types};

/// A package of one file, which parses and type-checks.
pub struct Source<'a> {
    pub path: &'a str,
    pub file_name: &'a str,
    pub text: &'a [u8],
    /// Whether every function must have a body.
    pub is_complete: bool,
}

pub struct Built {
    pub id: PackageId,
    pub files: [File; 1],
    pub decls: Vec<TopDecl>,
    pub package: Package,
}

impl Source<'_> {
    /// The error is the report of what building the IR refused.
    pub fn build(
        &self,
        types: &Types,
        funcs: &Funcs,
        import: &(dyn Fn(&str) -> PackageId + Sync),
    ) -> Result<Built, String> {
        let release = Release::NEWEST;
        let name = types.names.intern(self.file_name);
        let name = SourceName { display: name, recorded: name };
        let options = tuco_syntax::Options::new(release);
        let (file, errors) =
            tuco_syntax::parse(FileId::new(0), name, self.text.into(), &types.names, options);
        assert_eq!(errors, []);

        let files = [file];
        let id = types.package_at(types.names.intern(self.path));
        let import = &|path: &str| Ok(import(path));
        let config = Config { release, package: id, go_version: None, import };
        let checked = tuco_check::check_package(types, &files, &config);
        assert_eq!(checked.diagnostics, []);

        let options = tuco_irgen::Options {
            complete: self.is_complete,
            symbol_prefix: self.path,
            ..Default::default()
        };
        match tuco_irgen::generate(types, funcs, &files, &checked, &options) {
            Ok(package) => Ok(Built { id, files, decls: checked.decls, package }),
            Err(errors) => {
                let mut report = Report::new(&files, &types.names);
                report.add(errors);
                Err(report.render(Style { unlimited: true, ..Style::default() }))
            }
        }
    }
}

/// Stands for the imports of a package that has none but `unsafe`.
pub struct NoImports;

impl NoImports {
    pub fn find(path: &str) -> PackageId {
        panic!("this test cannot import {path}")
    }
}

impl Imports for NoImports {
    fn is_direct(&self, _: tuco_types::PackageId) -> bool {
        false
    }

    fn linkage(&self, _: &Program<'_>, _: ObjectId) -> Linkage {
        Linkage::default()
    }

    fn summary(&self, _: &Program<'_>, _: ObjectId) -> Summary {
        unreachable!("nothing is imported")
    }

    fn body(&self, _: &Program<'_>, _: ObjectId) -> Option<Body> {
        None
    }
}
