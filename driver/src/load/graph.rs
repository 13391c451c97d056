//! The graph of packages that a command works on.

use std::ops::Index;
use std::sync::Arc;

use tuco_platform::Release;
use tuco_tool::{ToolError, ToolResult};

use super::embed::Embeds;
use super::folder::{Folder, Source, Sources};
use super::resolve::{COMMAND_LINE, Location};
use super::workspace::Workspace;
use crate::coverage::Mode;
use crate::files::{base_name, parent};

/// An index into [`Graph::packages`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PackageId(pub usize);

#[derive(Clone, Debug)]
pub(crate) struct Import {
    pub written: String,
    pub package: PackageId,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Package {
    pub location: Arc<Location>,
    pub folder: Arc<Folder>,
    /// The files to compile, which for a test are not those of the folder.
    pub go: Sources,
    /// The text of `_testmain.go`, if that is the package's only file.
    pub test_main: Option<String>,
    pub embeds: Arc<Embeds>,
    pub imports: Vec<Import>,
    /// Whether it is compiled as `main`.
    pub is_command: bool,
    /// Whether a pattern on the command line matched it.
    pub is_named: bool,
    /// Whether a `tool` line of a main module names it.
    pub is_tool: bool,
    /// The import path of the package whose test this one is compiled for.
    pub for_test: Option<String>,
    /// Set if `cmd/cover` rewrites it.
    pub cover: Option<Mode>,
    /// Whether it is compiled to guide a fuzzer.
    pub counts_edges: bool,
    /// Why it cannot be built.
    pub errors: Vec<String>,
}

/// What the test files of a package import.
#[derive(Clone, Debug, Default)]
pub(crate) struct TestImports {
    pub internal: Vec<Import>,
    pub external: Vec<Import>,
    pub errors: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Graph {
    /// Each after those that it imports.
    pub packages: Vec<Package>,
    /// The packages that the patterns matched, in order.
    pub roots: Vec<PackageId>,
    /// For each root, if tests were loaded.
    pub test_imports: Vec<TestImports>,
    /// Problems with the patterns themselves.
    pub errors: Vec<String>,
    /// Whether all of the patterns stand for whatever they find.
    pub is_wild: bool,
    pub workspace: Workspace,
}

impl Index<PackageId> for Graph {
    type Output = Package;

    fn index(&self, id: PackageId) -> &Package {
        &self.packages[id.0]
    }
}

impl Graph {
    pub fn add(&mut self, package: Package) -> PackageId {
        self.packages.push(package);
        PackageId(self.packages.len() - 1)
    }

    /// A package of the standard library that loading adds by itself, such as `runtime`.
    pub fn standard(&self, path: &str) -> Option<PackageId> {
        self.packages
            .iter()
            .position(|package| package.location.is_standard && package.path() == path)
            .map(PackageId)
    }

    /// `roots` and everything that they import, in the graph's order.
    pub fn closure(&self, roots: impl IntoIterator<Item = PackageId>) -> Vec<PackageId> {
        let (mut seen, mut stack) = (rustc_hash::FxHashSet::default(), Vec::from_iter(roots));
        while let Some(id) = stack.pop() {
            if seen.insert(id) {
                stack.extend(self[id].imports.iter().map(|import| import.package));
            }
        }
        let mut closure = Vec::from_iter(seen);
        closure.sort_unstable();
        closure
    }

    /// Fails if a pattern, a root or anything that it imports could not be loaded.
    pub fn check(&self) -> ToolResult {
        let packages = self.closure(self.roots.iter().copied());
        let of_patterns = self.errors.iter().map(String::as_str);
        let errors: Vec<_> = of_patterns.chain(self.errors_in(&packages)).collect();
        if errors.is_empty() { Ok(()) } else { Err(ToolError::failed(errors.join("\n"))) }
    }

    /// Why `packages` cannot be built, each reason once.
    pub fn errors_in(&self, packages: &[PackageId]) -> Vec<&str> {
        let mut seen = rustc_hash::FxHashSet::default();
        packages
            .iter()
            .flat_map(|&id| &self[id].errors)
            .map(String::as_str)
            .filter(|&error| seen.insert(error))
            .collect()
    }
}

impl Package {
    pub fn path(&self) -> &str {
        &self.location.path
    }

    /// The import path of its folder: for an external test or a test's main package, that of the
    /// tested package.
    pub fn folder_path(&self) -> &str {
        let is_sibling =
            |tested: &&str| matches!(self.path().strip_prefix(tested), Some("_test" | ".test"));
        self.for_test.as_deref().filter(is_sibling).unwrap_or(self.path())
    }

    pub fn dir(&self) -> &str {
        &self.location.dir
    }

    /// How messages name it.
    pub fn description(&self) -> String {
        match &self.for_test {
            Some(tested) if self.test_main.is_none() => format!("{} [{tested}.test]", self.path()),
            _ => self.path().into(),
        }
    }

    /// Whether there is anything to compile. `unsafe` is built into the compiler.
    pub fn has_code(&self) -> bool {
        self.test_main.is_some() || !self.go.is_empty() && !self.is_built_in()
    }

    fn is_built_in(&self) -> bool {
        self.location.is_standard && matches!(self.path(), "unsafe" | "builtin")
    }

    /// The N of the Go 1.N that it is written in.
    pub fn language(&self, release: &Release) -> u32 {
        self.location
            .module
            .as_ref()
            .filter(|_| self.test_main.is_none())
            .map_or(release.minor, |module| module.language)
    }

    /// Every file that compiling it reads, but for the headers of C.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        let Folder { assembly, includes, objects, foreign, .. } = &*self.folder;
        [&self.go, assembly, includes, objects, foreign, &self.embeds.files]
            .into_iter()
            .flatten()
            .map(|source| &**source)
    }

    /// The default name of its executable.
    pub fn executable_name(&self) -> &str {
        match self.go.first() {
            Some(first) if self.path() == COMMAND_LINE => {
                first.name.strip_suffix(".go").unwrap_or(&first.name)
            }
            _ if self.location.module.is_none() => base_name(self.dir()),
            _ => command_name(self.path()),
        }
    }
}

/// The last element of an import path that is not a major version.
pub(crate) fn command_name(path: &str) -> &str {
    let name = base_name(path);
    let is_major_version = name
        .strip_prefix('v')
        .is_some_and(|n| !n.starts_with('0') && n.parse::<u32>().is_ok_and(|n| n > 1));
    if is_major_version && path != name { base_name(parent(path)) } else { name }
}
