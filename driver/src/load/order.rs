//! Turns discovered packages into a [`Graph`]: puts them in order, finds cycles, and words each
//! problem.

use rustc_hash::FxHashMap;

use super::discover::{Found, FoundImport};
use super::graph::{Graph, Import, Package, PackageId, TestImports};
use super::pattern;
use super::resolve::ResolveError;
use crate::cgo::Language;
use crate::files::{join, shorten};

/// `place` is where the import is written.
#[derive(Debug, thiserror::Error)]
enum ImportError {
    #[error("{place}: {cause}")]
    Unresolved { place: String, cause: Box<ResolveError> },
    #[error("{chain}\n\timports {path}: import cycle not allowed")]
    Cycle { chain: String, path: String },
    #[error("{place}: import {path:?} is a program, not an importable package")]
    Program { place: String, path: String },
    #[error("{place}: code in directory {dir} expects import {expected}")]
    Misplaced { place: String, dir: String, expected: String },
    #[error("{place}: no non-test Go files in {dir}")]
    OnlyTests { place: String, dir: String },
}

/// In `GOPATH`, a comment such as `// import "a/b"` forbids every other path to its package.
fn expected_path<'p>(package: &'p Package, written: &str) -> Option<&'p str> {
    let is_free = package.location.is_standard
        || package.location.module.is_some()
        || pattern::is_folder(written)
        || format!("/{}", package.path()).contains("/vendor/");
    let mut comments =
        package.go.iter().filter_map(|source| source.header.import_comment.as_deref());
    let is_other = |comment: &&str| ![written, package.path()].contains(&comment.trim_matches('"'));
    if is_free { None } else { comments.find(is_other) }
}

pub(crate) struct Orderer<'a> {
    found: &'a FxHashMap<String, Found>,
    /// The working directory, which messages are relative to.
    dir: String,
    pub graph: Graph,
    /// `None` while the package's imports are being visited.
    ids: FxHashMap<&'a str, Option<PackageId>>,
    /// Each import path by its lower-case form.
    folded: FxHashMap<String, &'a str>,
    /// The chain of imports that led here.
    stack: Vec<&'a str>,
}

impl<'a> Orderer<'a> {
    pub fn new(found: &'a FxHashMap<String, Found>, dir: String) -> Self {
        Self {
            found,
            dir,
            graph: Graph::default(),
            ids: FxHashMap::default(),
            folded: FxHashMap::default(),
            stack: Vec::new(),
        }
    }

    /// Adds a package after its imports. `None` means that it is among its own importers.
    pub fn visit(&mut self, path: &str) -> Option<PackageId> {
        let (path, found) = self.found.get_key_value(path).expect("every import was discovered");
        if let Some(&id) = self.ids.get(path.as_str()) {
            return id;
        }
        self.ids.insert(path, None);
        self.stack.push(path);
        let mut errors = self.own_errors(found);
        if let Some(other) = self.folded.insert(path.to_lowercase(), path) {
            errors.push(format!(
                "{}: case-insensitive import collision: {path:?} and {other:?}",
                self.chain()
            ));
        }
        let imports = self.visit_imports(&found.imports[0], &mut errors);
        self.stack.pop();
        let id = self.graph.add(Package {
            location: found.location.clone(),
            folder: found.folder.clone(),
            go: found.folder.go.clone(),
            embeds: found.embeds.clone().unwrap_or_default(),
            is_command: found.folder.name == "main",
            imports,
            errors,
            ..Package::default()
        });
        self.ids.insert(path, Some(id));
        Some(id)
    }

    pub fn visit_tests(&mut self, root: PackageId) -> TestImports {
        let (path, found) =
            self.found.get_key_value(self.graph[root].path()).expect("every root was discovered");
        let mut errors = Vec::new();
        self.stack.push(path);
        let [internal, external] =
            [1, 2].map(|list| self.visit_imports(&found.imports[list], &mut errors));
        self.stack.pop();
        TestImports { internal, external, errors }
    }

    fn visit_imports(&mut self, imports: &[FoundImport], errors: &mut Vec<String>) -> Vec<Import> {
        let mut visited = Vec::with_capacity(imports.len());
        for import in imports {
            match self.visit_import(import) {
                Ok(package) => visited.push(Import { written: import.written.clone(), package }),
                Err(error) => errors.push(error.to_string()),
            }
        }
        visited
    }

    fn visit_import(&mut self, import: &FoundImport) -> Result<PackageId, ImportError> {
        let place = |orderer: &Self| shorten(&import.position, &orderer.dir);
        let path = match &import.target {
            Ok(target) => &target.path,
            Err(cause) => {
                return Err(ImportError::Unresolved {
                    place: place(self),
                    cause: cause.clone().into(),
                });
            }
        };

        let id = self
            .visit(path)
            .ok_or_else(|| ImportError::Cycle { chain: self.chain(), path: path.clone() })?;
        let package = &self.graph[id];
        // The external test of a command does import it.
        let is_own_test = self.stack.last() == Some(&path.as_str());
        let expected = expected_path(package, &import.written).filter(|_| !is_own_test);
        if let Some(expected) = expected.map(Into::into) {
            return Err(ImportError::Misplaced {
                place: place(self),
                dir: package.dir().into(),
                expected,
            });
        }
        match () {
            () if is_own_test => Ok(id),
            () if package.is_command => {
                Err(ImportError::Program { place: place(self), path: path.clone() })
            }
            () if package.go.is_empty() && package.errors.is_empty() => {
                Err(ImportError::OnlyTests { place: place(self), dir: package.dir().into() })
            }
            () => Ok(id),
        }
    }

    fn chain(&self) -> String {
        format!("package {}", self.stack.join("\n\timports "))
    }

    fn own_errors(&self, found: &Found) -> Vec<String> {
        let (folder, dir) = (&found.folder, &found.location.dir);
        let embed_error = found.embeds.as_ref().err().map(ToString::to_string);
        let mut errors: Vec<_> = folder
            .errors
            .iter()
            .chain(&embed_error)
            .map(|error| shorten(error, &self.dir))
            .collect();
        if dir.contains(['\n', '\r']) {
            // cgo and cover write the name into `//line` comments.
            errors.push(format!("{}: invalid package directory {dir:?}", self.chain()));
        } else if !folder.is_package() {
            let problem = match &folder.cgo_file {
                Some(file) => {
                    format!(
                        "{} imports \"C\": cgo is off; set CGO_ENABLED=1",
                        shorten(&join(dir, file), &self.dir)
                    )
                }
                None if folder.has_excluded => {
                    format!("build constraints exclude all Go files in {dir}")
                }
                None => format!("no Go files in {dir}"),
            };
            errors.push(format!("{}: {problem}", self.chain()));
        } else if let Some(file) = folder.foreign.first().filter(|_| !folder.uses_cgo()) {
            errors.push(format!(
                "{}: {} source files not allowed when not using cgo: {}",
                self.chain(),
                Language::of(&file.name).unwrap_or(Language::C).name(),
                file.name
            ));
        }
        errors
    }
}
