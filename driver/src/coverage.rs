//! Which packages count their statements for `-cover`, and their branches for `-fuzz`.

use rustc_hash::FxHashSet;
use tuco_tool::{ToolError, check_choice};

use crate::driver::Driver;
use crate::load::{Graph, Import, Package, PackageId, Tests, pattern};
use crate::{Result, runtime};

/// What `cmd/cover` adds to the imports of a package in atomic mode.
const ATOMIC: &str = "sync/atomic";
/// What it adds to those of a main package.
const FOR_COMMANDS: &str = "runtime/coverage";
/// What the generated main package of a test imports.
pub(crate) const FOR_TESTS: &str = "internal/coverage/cfile";
/// These must be in a graph before any package that may come to import them.
pub(crate) const IMPLIED_IMPORTS: [&str; 3] = [ATOMIC, FOR_TESTS, FOR_COMMANDS];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Set,
    Count,
    Atomic,
    /// The package is known to the runtime, but counts nothing.
    RegisterOnly,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Set => "set",
            Self::Count => "count",
            Self::Atomic => "atomic",
            Self::RegisterOnly => "regonly",
        }
    }
}

/// What the flags ask for.
#[derive(Clone)]
pub(crate) struct Coverage {
    pub mode: Mode,
    /// Those of `-coverpkg`.
    pub patterns: Vec<String>,
}

impl Coverage {
    pub fn new(mode: &str, patterns: &str, is_raced: bool) -> Result<Self> {
        let modes = [Mode::Set, Mode::Count, Mode::Atomic];
        check_choice("covermode", mode, &modes.map(Mode::name))?;
        let default = if is_raced { Mode::Atomic } else { Mode::Set };
        let mode = modes.into_iter().find(|known| known.name() == mode).unwrap_or(default);
        if is_raced && mode != Mode::Atomic {
            let name = mode.name();
            return Err(ToolError::failed(format!(
                "-covermode must be \"atomic\", not {name:?}, when -race is enabled"
            )));
        }

        let patterns = patterns.split(',').filter(|pattern| !pattern.is_empty());
        Ok(Self { mode, patterns: patterns.map(Into::into).collect() })
    }

    pub fn includes_runtime(&self) -> bool {
        self.patterns.iter().any(|pattern| pattern::matches_standard(pattern, "runtime"))
    }

    /// Whether each test covers just the package that it tests.
    pub fn is_local(&self) -> bool {
        self.patterns.is_empty()
    }

    /// Marks the covered packages of a graph, and returns the patterns that match none.
    pub fn select(&self, driver: &Driver, graph: &mut Graph, tests: Tests) -> Vec<&str> {
        let mut unmatched: Vec<_> = self.patterns.iter().map(String::as_str).collect();
        let has_command =
            tests == Tests::Without && graph.roots.iter().any(|&root| graph[root].is_command);
        let writer = graph.standard(FOR_COMMANDS).filter(|_| has_command && !self.is_local());
        for id in
            graph.closure(graph.roots.iter().copied().chain(test_imports(graph)).chain(writer))
        {
            let package = &graph[id];
            let matches = |pattern: &str| pattern::matches(pattern, package, &driver.env);
            unmatched.retain(|pattern| !matches(pattern));

            let is_selected = if self.is_local() {
                tests == Tests::Without && (package.is_named || matches("work"))
            } else {
                self.patterns.iter().any(|pattern| matches(pattern))
            };
            let is_atomic = matches!(package.path(), ATOMIC | "internal/runtime/atomic");
            if is_selected && !(is_atomic && self.mode == Mode::Atomic) {
                cover(driver, graph, id, self.mode);
            } else if tests == Tests::Without && package.is_command {
                // It is the main package that has the counters written.
                cover(driver, graph, id, Mode::RegisterOnly);
            }
        }
        unmatched
    }
}

fn test_imports(graph: &Graph) -> impl Iterator<Item = PackageId> {
    let lists = graph.test_imports.iter().flat_map(|tests| [&tests.internal, &tests.external]);
    lists.flatten().map(|import| import.package)
}

/// Has a package rewritten by `cmd/cover`, unless it has nothing to cover.
pub(crate) fn cover(driver: &Driver, graph: &mut Graph, id: PackageId, mode: Mode) {
    let package = &graph[id];
    if !is_coverable(driver, package) {
        return;
    }
    // As with go, the packages that run the race detector are not counted.
    let runs_detector = driver.options.race
        && package.for_test.is_none()
        && package.location.is_standard
        && driver.configuration.release.is_runtime_package(package.path());
    let mode = if runs_detector { Mode::RegisterOnly } else { mode };

    let needs = [(ATOMIC, mode == Mode::Atomic), (FOR_COMMANDS, package.folder.name == "main")];
    let is_new = |path: &str| {
        path != package.path() && !package.imports.iter().any(|import| import.written == path)
    };
    let paths = needs.into_iter().filter(|&(path, is_needed)| is_needed && is_new(path));
    let imports: Vec<_> = paths
        .filter_map(|(path, _)| {
            Some(Import { written: path.into(), package: graph.standard(path)? })
        })
        .collect();

    let package = &mut graph.packages[id.0];
    package.imports.extend(imports);
    package.cover = Some(mode);
}

/// Tools that read a profile would look for the files of our runtime in the Go tree.
pub(crate) fn is_coverable(driver: &Driver, package: &Package) -> bool {
    let is_our_runtime =
        package.path() == "runtime" && runtime::choice(&driver.env, &driver.options) != "go";
    !package.folder.go.is_empty() && package.has_code() && !is_our_runtime
}

/// Marks the packages that a fuzz target can reach. Those that only package `testing` uses would
/// slow each run and tell nothing.
pub(crate) fn guide_fuzzing(driver: &Driver, graph: &mut Graph) {
    let mut pending: Vec<_> = graph.roots.iter().copied().chain(test_imports(graph)).collect();
    let mut seen = FxHashSet::default();
    while let Some(id) = pending.pop() {
        let package = &mut graph.packages[id.0];
        if seen.insert(id) && package.path() != "testing" {
            package.counts_edges = driver.configuration.release.guides_fuzzing(package.path());
            pending.extend(package.imports.iter().map(|import| import.package));
        }
    }
}
