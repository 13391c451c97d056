//! Sorts the files of a package's folder by role, and hashes those that a build would read.

use std::io;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::constraint::{BuildLineError, Tags};
use super::header::Header;
use super::{Tests, cgo};
use crate::cgo::Language;
use crate::files::{Files, Kind, Stamp, join, join_unless_absolute, read_stamped};
use crate::key::Key;

/// A file that goes into a package.
#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    /// Relative to the package's folder.
    pub name: String,
    pub content: Key,
    pub stamp: Stamp,
    pub header: Header,
}

/// Why a file cannot go into a package.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum SourceError {
    #[error("{path}: {cause}")]
    Unreadable { path: String, cause: Arc<io::Error> },
    #[error("{path}: {cause}")]
    BuildLine { path: String, cause: BuildLineError },
}

impl Source {
    pub fn is_cgo(&self) -> bool {
        self.header.imports("C")
    }

    pub fn read(files: &Files, dir: &str, name: &str) -> Result<(Self, Vec<u8>), SourceError> {
        let (bytes, stamp) = read_stamped(&files.locate(dir, name)).map_err(|error| {
            SourceError::Unreadable { path: join(dir, name), cause: error.into() }
        })?;
        Ok((
            Self { name: name.into(), content: Key::of(&bytes), stamp, header: Header::default() },
            bytes,
        ))
    }
}

pub(crate) type Sources = Vec<Arc<Source>>;

const HEADER_EXTENSIONS: [&str; 4] = ["h", "hh", "hpp", "hxx"];
const SWIG_EXTENSIONS: [&str; 2] = ["swig", "swigcxx"];

fn extension(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum NameError {
    #[error("invalid input file name {0:?}")]
    Invalid(String),
    #[error("case-insensitive file name collision: {0:?} and {1:?}")]
    Collision(String, String),
}

/// Refuses, as Go does, names that a tool could take for flags or that some file systems cannot
/// tell apart.
pub(crate) fn check_names(names: &[&str]) -> Result<(), NameError> {
    let is_safe = |first: char| {
        !first.is_ascii() || first.is_ascii_alphanumeric() || matches!(first, '.' | '_')
    };
    if let Some(name) = names.iter().find(|name| !name.starts_with(is_safe)) {
        return Err(NameError::Invalid(name.to_string()));
    }
    if !names.iter().any(|name| name.contains(char::is_uppercase)) {
        return Ok(());
    }

    let mut folded = FxHashMap::default();
    for name in names {
        if let Some(other) = folded.insert(name.to_lowercase(), name) {
            return Err(NameError::Collision(other.to_string(), name.to_string()));
        }
    }
    Ok(())
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Folder {
    /// The name in the package clauses.
    pub name: String,
    pub go: Sources,
    /// Test files of the package itself.
    pub tests: Sources,
    /// Test files of the package `<name>_test`.
    pub external_tests: Sources,
    pub assembly: Sources,
    /// What the assembly files include, and the headers beside them.
    pub includes: Sources,
    /// `.syso` files.
    pub objects: Sources,
    /// What the C compiler and its like compile: see [`Language`].
    pub foreign: Sources,
    /// The headers beside those. They are read only with cgo on.
    pub headers: Sources,
    pub cgo_lines: cgo::Lines,
    /// A file that was passed over because cgo is off.
    pub cgo_file: Option<String>,
    /// Whether constraints excluded a Go file.
    pub has_excluded: bool,
    /// Whether there are test files, even if they were not read.
    has_tests: bool,
    pub errors: Vec<String>,
    /// The file that gave the name.
    named_by: String,
}

pub(crate) struct Scanner<'a> {
    pub files: &'a Files,
    pub tags: &'a Tags,
    /// Not so for files that were named on the command line.
    pub obeys_constraints: bool,
    pub uses_cgo: bool,
    /// Where `-asmflags` may make the assembler look for included files.
    pub include_dirs: &'a [&'a str],
    pub dir: &'a str,
}

/// A file that the constraints allow, and the names that it includes.
type Scanned = Result<Option<(Source, Vec<String>)>, SourceError>;

impl Scanner<'_> {
    pub fn scan_folder(&self, tests: Tests) -> Folder {
        let entries = match self.files.list(self.dir) {
            Ok(entries) => entries,
            Err(error) => {
                return Folder {
                    errors: vec![format!("{}: {error}", self.dir)],
                    ..Folder::default()
                };
            }
        };
        // A Go file that is a link to nothing must be reported.
        let is_file = |name: &str, kind| match kind {
            Kind::Link if name.ends_with(".go") => !self.files.is_dir(&join(self.dir, name)),
            Kind::Link => self.files.is_file(&join(self.dir, name)),
            _ => kind == Kind::File,
        };
        let names: Vec<_> = entries
            .iter()
            .filter(|(name, kind)| is_file(name, *kind))
            .map(|(name, _)| name.as_str())
            .collect();
        let folder = self.scan(&names, tests);
        // Only its test files can tell whether a folder with no others is a package.
        if folder.go.is_empty() && folder.has_tests && tests == Tests::Without {
            return Folder {
                tests: Vec::new(),
                external_tests: Vec::new(),
                ..self.scan(&names, Tests::With)
            };
        }
        folder
    }

    pub fn scan(&self, names: &[&str], tests: Tests) -> Folder {
        let mut folder = Folder::default();
        let mut sources = Vec::new();
        let mut wanted = Vec::new();
        for &name in names.iter().filter(|name| !name.starts_with(['_', '.'])) {
            if !self.is_source(name) {
                continue;
            }
            sources.push(name);
            if self.obeys_constraints && !self.tags.allow_name(name) {
                folder.has_excluded |= name.ends_with(".go");
            } else {
                let is_test = name.ends_with("_test.go");
                folder.has_tests |= is_test;
                wanted.extend((!is_test || tests == Tests::With).then_some(name));
            }
        }
        let scanned: Vec<_> =
            wanted.par_iter().with_min_len(16).map(|name| self.scan_file(name)).collect();
        let mut included = Vec::new();
        for (name, result) in wanted.iter().zip(scanned) {
            match result {
                Ok(Some((source, includes))) => {
                    included.extend(includes);
                    if source.is_cgo() && self.uses_cgo {
                        self.read_cgo_lines(&source, &mut folder);
                    }
                    folder.add(source, self);
                }
                Ok(None) => folder.has_excluded |= name.ends_with(".go"),
                Err(error) => folder.errors.push(error.to_string()),
            }
        }
        if let Err(problem) = check_names(&sources) {
            folder.errors.push(format!("{}: {problem}", self.dir));
        }
        if !folder.assembly.is_empty() {
            // A macro can include a file too. So, as with go, the folder's own headers always count.
            let headers = names.iter().filter(|name| HEADER_EXTENSIONS.contains(&extension(name)));
            let allowed = headers.filter(|name| self.tags.allow_name(name));
            included.extend(allowed.map(|&name| name.into()));
        }
        self.add_includes(included, &mut folder.includes);
        folder.share_out_assembly(self.dir);
        folder
    }

    /// As with go, Fortran is an error even with cgo off, where C is passed over.
    fn is_source(&self, name: &str) -> bool {
        let extension = extension(name);
        match Language::of(name) {
            _ if matches!(extension, "go" | "s" | "syso") => true,
            Some(language) => self.uses_cgo || language == Language::Fortran,
            None => {
                self.uses_cgo
                    && (HEADER_EXTENSIONS.contains(&extension)
                        || SWIG_EXTENSIONS.contains(&extension))
            }
        }
    }

    fn read_cgo_lines(&self, source: &Source, folder: &mut Folder) {
        if let Err(problem) = folder.cgo_lines.read(&source.header.preamble, self.dir, self.tags) {
            folder.errors.push(format!("{}: {problem}", join(self.dir, &source.name)));
        }
    }

    fn scan_file(&self, name: &str) -> Scanned {
        let (mut source, bytes) = Source::read(self.files, self.dir, name)?;
        if name.ends_with(".s") {
            source.header = Header::read_assembly(&bytes);
        } else if !name.ends_with(".syso") {
            source.header = Header::read(&bytes);
        }
        let allowed =
            if self.obeys_constraints { self.tags.allow(&source.header) } else { Ok(true) };
        let allowed = allowed
            .map_err(|cause| SourceError::BuildLine { path: join(self.dir, name), cause })?;
        Ok(allowed
            .then(|| (source, if name.ends_with(".s") { includes(&bytes) } else { Vec::new() })))
    }

    /// A name that is not found is one of Go's own headers, or the assembler's to report.
    fn add_includes(&self, mut names: Vec<String>, found: &mut Sources) {
        let mut seen = FxHashSet::default();
        while let Some(name) = names.pop() {
            for name in
                [""].iter().chain(self.include_dirs).map(|dir| join_unless_absolute(dir, &name))
            {
                if seen.insert(name.clone())
                    && let Ok((source, bytes)) = Source::read(self.files, self.dir, &name)
                {
                    names.extend(includes(&bytes));
                    found.push(Arc::new(source));
                }
            }
        }
    }
}

/// May find too many, since it does not know where comments and conditions are.
fn includes(text: &[u8]) -> Vec<String> {
    const DIRECTIVE: &str = "include";
    let text = String::from_utf8_lossy(text);
    let starts = memchr::memmem::find_iter(text.as_bytes(), DIRECTIVE);
    starts.filter_map(|at| tuco_asm::included_name(&text[at + DIRECTIVE.len()..])).collect()
}

impl Folder {
    /// Whether any Go file, for tests or not, is allowed.
    pub fn is_package(&self) -> bool {
        !(self.named_by.is_empty() && self.errors.is_empty())
    }

    pub fn uses_cgo(&self) -> bool {
        self.go.iter().any(|source| source.is_cgo())
    }

    pub fn has(&self, language: Language) -> bool {
        self.foreign.iter().any(|source| Language::of(&source.name) == Some(language))
    }

    /// With cgo, assembly is the C compiler's. Only the bridge between the two has both kinds.
    fn share_out_assembly(&mut self, dir: &str) {
        if !self.uses_cgo() {
            return self.foreign.retain(|source| !matches!(extension(&source.name), "S" | "sx"));
        }
        if dir.strip_suffix(crate::cgo::RUNTIME).is_some_and(|top| top.ends_with("/src/")) {
            return;
        }
        for source in std::mem::take(&mut self.assembly) {
            if source.header.is_go_assembly {
                self.errors
                    .push(format!("{dir}: package using cgo has Go assembly file {}", source.name));
            }
            self.foreign.push(source);
        }
    }

    fn add(&mut self, source: Source, scanner: &Scanner<'_>) {
        let dir = scanner.dir;
        let list = match extension(&source.name) {
            "s" => &mut self.assembly,
            "syso" => &mut self.objects,
            _ if Language::of(&source.name).is_some() => &mut self.foreign,
            other if HEADER_EXTENSIONS.contains(&other) => &mut self.headers,
            other if SWIG_EXTENSIONS.contains(&other) => {
                let path = join(dir, &source.name);
                return self.errors.push(format!("{path}: SWIG is not supported by tuco"));
            }
            _ if source.header.package == "documentation" => return,
            _ if source.is_cgo() && source.name.ends_with("_test.go") => {
                return self.errors.push(format!(
                    "{}: use of cgo in test not supported",
                    join(dir, &source.name)
                ));
            }
            _ if source.is_cgo() && !scanner.uses_cgo => return self.cgo_file = Some(source.name),
            _ => {
                let (is_test, package) =
                    (source.name.ends_with("_test.go"), source.header.package.as_str());
                let tested =
                    package.strip_suffix("_test").filter(|_| is_test && package != self.name);
                self.agree_on_name(tested.unwrap_or(package), &source.name, dir);
                match tested {
                    Some(_) => &mut self.external_tests,
                    None if is_test => &mut self.tests,
                    None => &mut self.go,
                }
            }
        };
        list.push(Arc::new(source));
    }

    fn agree_on_name(&mut self, name: &str, file: &str, dir: &str) {
        if self.name.is_empty() {
            (self.name, self.named_by) = (name.into(), file.into());
        } else if self.name != name && !name.is_empty() && self.errors.is_empty() {
            self.errors.push(format!(
                "found packages {} ({}) and {name} ({file}) in {dir}",
                self.name, self.named_by
            ));
        }
    }
}
