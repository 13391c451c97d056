//! Which package `runtime` programs are built with: Go's own, or tuco's, whose sources are part of
//! this executable.
//!
//! This file alone decides. The user's word comes first, then [`flags_need_go`], and then
//! [`package_needs_go`] for each package of the program. The choice depends only on flags and
//! sources, so it is made before anything is compiled, and is the same whatever was built before.

mod private;

use tuco_platform::Ability;
use tuco_tool::{BuildMode, ToolError};

use self::private::PrivateSymbols;
use crate::Result;
use crate::cache::{Cache, Record};
use crate::coverage::Coverage;
use crate::disk;
use crate::driver::Driver;
use crate::env::Env;
use crate::files::join;
use crate::key::Hasher;
use crate::load::pattern::is_folder;
use crate::load::{self, Graph, Package, PackageId, Tests};
use crate::options::Options;

/// The variable that chooses when the flag does not. It reaches the builds that tests and
/// `make.bash` start.
pub(crate) const VARIABLE: &str = "TUCORUNTIME";
pub(crate) const DEFAULT: &str = "tuco";
/// Loggers know the runtime's frames by this part of their paths.
const IN_TREE: &str = "src/runtime";

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/runtime_files.rs"));

/// What the user asked for, if anything: `go`, `tuco` or the absolute path of a folder.
pub(crate) fn requested(env: &Env, options: &Options) -> Option<String> {
    let name = options.runtime.as_deref().or(env.get(VARIABLE))?;
    Some(if is_folder(name) { env.absolute(name) } else { name.into() })
}

/// The runtime that a driver with these options builds with.
pub(crate) fn choice(env: &Env, options: &Options) -> String {
    let implied = if flags_need_go(env, options) { "go" } else { DEFAULT };
    requested(env, options).unwrap_or_else(|| implied.into())
}

/// Whether all that is built with these options takes Go's runtime.
fn flags_need_go(env: &Env, options: &Options) -> bool {
    // Only Go's runtime has the playground's clock.
    options.packages_need_go_runtime
        || !env.target().has(Ability::ProvenRuntime)
        || options.race
        || options.build_mode == BuildMode::Plugin
        || options.tags.iter().any(|tag| tag == "faketime")
        || options.coverage.as_ref().is_some_and(Coverage::includes_runtime)
}

/// Why a package, and so every program that it is part of, takes Go's runtime.
enum Need<'a> {
    /// It names a private symbol that ours does not offer.
    Symbol(&'a str),
    /// It is package `plugin`.
    Plugins,
}

/// Without cgo, package `plugin` only reports that it cannot.
pub(crate) fn loads_plugins(package: &Package) -> bool {
    package.path() == "plugin" && package.sources().any(|source| source.is_cgo())
}

fn package_needs_go<'a>(package: &'a Package, private: &PrivateSymbols<'_>) -> Option<Need<'a>> {
    if loads_plugins(package) {
        return Some(Need::Plugins);
    }
    private.first_named_by(package).map(Need::Symbol)
}

/// Loads packages that must share a runtime, and returns them with the driver that has it.
pub(crate) fn load(driver: Driver, patterns: &[String], tests: Tests) -> Result<(Driver, Graph)> {
    let graph = load::load(&driver, patterns, tests)?;
    if roots_that_need_go(&driver, &graph).is_empty() {
        return Ok((driver, graph));
    }
    reload_with_go(&driver, patterns, tests)
}

/// Loads the same packages again, over Go's runtime.
pub(crate) fn reload_with_go(
    driver: &Driver,
    patterns: &[String],
    tests: Tests,
) -> Result<(Driver, Graph)> {
    let options = Options { packages_need_go_runtime: true, ..driver.options.clone() };
    let driver = Driver::new(driver.env.clone(), options)?;
    let graph = load::reload(&driver, patterns, tests)?;
    Ok((driver, graph))
}

/// The roots that were loaded over our runtime and cannot have it, with their tests if those were
/// loaded.
pub(crate) fn roots_that_need_go(driver: &Driver, graph: &Graph) -> Vec<PackageId> {
    if requested(&driver.env, &driver.options).is_some()
        || flags_need_go(&driver.env, &driver.options)
    {
        return Vec::new();
    }

    // Whoever patches Go's runtime means that one.
    if driver.files.changes_folder(&join(&driver.env.goroot, IN_TREE)) {
        return graph.roots.clone();
    }

    // For each package, the one at fault. The graph has every package after its imports.
    let private = PrivateSymbols::new(driver);
    let needs: Vec<_> =
        graph.packages.iter().map(|package| package_needs_go(package, &private)).collect();
    let mut causes = vec![None; needs.len()];
    for (index, package) in graph.packages.iter().enumerate() {
        let inherited = package.imports.iter().find_map(|import| causes[import.package.0]);
        causes[index] = if needs[index].is_some() { Some(PackageId(index)) } else { inherited };
    }

    let mut roots = Vec::new();
    for (index, &root) in graph.roots.iter().enumerate() {
        let tests = graph.test_imports.get(index);
        let test_imports = tests.iter().flat_map(|tests| [&tests.internal, &tests.external]);
        let mut linked = test_imports.flatten().map(|import| import.package).chain([root]);
        let Some(cause) = linked.find_map(|id| causes[id.0]) else { continue };
        roots.push(root);
        if let Some(Need::Symbol(symbol)) = needs[cause.0]
            && (graph[root].is_command || tests.is_some())
        {
            note_once(driver, &graph[cause], symbol);
        }
    }
    roots
}

/// Tells the user of a choice that they could not foresee, the first time that it is made here.
fn note_once(driver: &Driver, package: &Package, symbol: &str) {
    let key = Hasher::new("runtime note").text(driver.env.dir()).text(package.path()).finish();
    if driver.options.dry_run || driver.cache.get(key).is_some() {
        return;
    }
    let path = package.path();
    driver.warn(format!("tuco: note: building with Go's runtime, since {path} uses {symbol}\n"));
    // Without the record, the note is only repeated.
    _ = driver.cache.put(key, &Record::default());
}

/// The folder that holds the sources of the package.
pub(crate) fn folder(env: &Env, options: &Options) -> Result<String> {
    match choice(env, options).as_str() {
        "go" => Ok(join(&env.goroot, IN_TREE)),
        "tuco" => unpack(env),
        folder if is_folder(folder) => Ok(folder.into()),
        other => Err(ToolError::Usage(format!(
            "invalid value {other:?} for -runtime: want tuco, go or the path of a folder"
        ))),
    }
}

/// Whether the runtime is tuco's, from this executable or from a folder.
pub(crate) fn is_ours(driver: &Driver) -> bool {
    choice(&driver.env, &driver.options) != "go"
}

/// What to add to the linker's errors, if they may come from a symbol that only Go's runtime has.
pub(crate) fn advice(driver: &Driver, errors: &[u8]) -> &'static str {
    let mentions = |text: &str| memchr::memmem::find(errors, text.as_bytes()).is_some();
    let is_suspect = is_ours(driver) && mentions("runtime.") && !mentions("nosplit stack");
    if is_suspect {
        "note: tuco's runtime lacks some private symbols of Go's; -runtime=go has them all\n"
    } else {
        ""
    }
}

/// The files are real so that `-n`, tracebacks and debuggers have paths to show. Any that is
/// damaged is written again.
fn unpack(env: &Env) -> Result<String> {
    let mut hasher = Hasher::new("runtime");
    FILES.iter().for_each(|(name, content)| _ = hasher.text(name).text(content));
    let restore = |tree: &str| {
        let dir = join(tree, IN_TREE);
        disk::create_dir_all(&dir).map_err(|error| ToolError::file(&dir, error))?;
        let files = FILES.iter().map(|&(name, content)| (join(&dir, name), content));
        let mut unsound = files
            .filter(|(path, content)| !env.context.read(path).is_ok_and(|found| found == *content));
        unsound.try_for_each(|(path, content)| env.context.write(path, content))
    };
    let key = hasher.finish();
    // Executables record these paths, and must not depend on which build cache they came through.
    let beside_go = env.own_dir().map(|dir| format!("{dir}/runtime/{key}"));
    if let Some(tree) = beside_go.filter(|tree| restore(tree).is_ok()) {
        return Ok(join(&tree, IN_TREE));
    }
    let tree = Cache::for_tools(env)?.tree(key, restore)?;
    restore(&tree).map(|()| join(&tree, IN_TREE))
}
