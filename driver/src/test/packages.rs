//! Adds the packages of a test to the graph: the tested package with its test files, the external
//! test, a generated main package, and a second copy of everything between them that imports the
//! tested package.

use std::fmt::Write;
use std::io;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tuco_text::quote;

use super::functions::{self, Role, SignatureError};
use crate::build::ProgramError;
use crate::driver::Driver;
use crate::files::{join, shorten};
use crate::load::lexer::Position;
use crate::load::{
    EmbedError, Embeds, Graph, Import, Location, Package, PackageId, Source, TEST_MAIN_IMPORTS,
};
use crate::{coverage, race};

/// The names under which the main package imports the tested package and the external test.
const ALIASES: [&str; 2] = ["internal", "external"];

pub(super) struct TestPackages {
    pub main: PackageId,
    /// The tested package and the external test.
    pub own: Vec<PackageId>,
}

/// Why a test cannot even be compiled.
#[derive(Debug, thiserror::Error)]
pub(super) enum SetupError {
    /// What the loader has to say of the packages.
    #[error("{}", .0.join("\n"))]
    Load(Vec<String>),
    #[error("{}", shorten(&.cause.to_string(), .working_dir))]
    Embed { cause: EmbedError, working_dir: String },
    #[error("{chain}: import cycle not allowed in test")]
    Cycle { chain: String },
    #[error("{file}: {cause}")]
    Unreadable { file: String, cause: io::Error },
    #[error("{file}:{position}: {cause}")]
    Signature { file: String, position: Position, cause: SignatureError },
    #[error("cmd/go has said why")]
    Told,
    #[error("multiple definitions of TestMain")]
    SecondTestMain,
    #[error(transparent)]
    Program(#[from] ProgramError),
}

/// `index` is the position of the tested package among the roots.
pub(super) fn add(
    driver: &Driver,
    graph: &mut Graph,
    index: usize,
) -> Result<TestPackages, SetupError> {
    let (root, imports) = (graph.roots[index], graph.test_imports[index].clone());
    if !imports.errors.is_empty() {
        return Err(SetupError::Load(imports.errors));
    }
    let plain = Package {
        for_test: Some(graph[root].path().into()),
        is_command: false,
        ..graph[root].clone()
    };
    let (location, folder) = (plain.location.clone(), plain.folder.clone());
    let embeds = |sources: &[Arc<Source>]| {
        Embeds::resolve(driver, &location.dir, sources)
            .map(Arc::new)
            .map_err(|cause| SetupError::Embed { cause, working_dir: driver.env.dir() })
    };
    let sibling = |suffix: &str| Package {
        location: Arc::new(Location {
            path: format!("{}{suffix}", location.path),
            is_standard: false,
            ..(*location).clone()
        }),
        for_test: plain.for_test.clone(),
        is_named: true,
        counts_edges: plain.counts_edges && suffix == "_test",
        ..Package::default()
    };

    let mut copies = Copies::default();
    let coverage = driver.options.coverage.as_ref();
    let own_mode = coverage.filter(|coverage| coverage.is_local()).map(|coverage| coverage.mode);
    if !folder.tests.is_empty() || graph[root].is_command || own_mode.is_some() {
        check_for_cycle(graph, root, &imports.internal)?;
        let mut merged = Package { go: [&folder.go[..], &folder.tests].concat(), ..plain.clone() };
        merged.imports.extend(
            imports
                .internal
                .into_iter()
                .filter(|new| !plain.imports.iter().any(|old| old.written == new.written)),
        );
        merged.embeds = embeds(&merged.go)?;
        let merged = graph.add(merged);
        own_mode.into_iter().for_each(|mode| coverage::cover(driver, graph, merged, mode));
        copies.0.insert(root, merged);
    }
    let mut main_imports: Vec<_> = TEST_MAIN_IMPORTS
        .iter()
        .chain(coverage.map(|_| &coverage::FOR_TESTS))
        .chain(driver.options.race.then_some(&race::PACKAGE))
        .map(|path| import(graph, graph.standard(path).expect("it was loaded")))
        .collect();
    copies.copy_importers(graph, imports.external.iter().chain(&main_imports), &plain.for_test);
    main_imports = copies.redirect(&main_imports);

    let external = (!folder.external_tests.is_empty()).then(|| {
        let (go, imports) = (folder.external_tests.clone(), copies.redirect(&imports.external));
        embeds(&go).map(|embeds| graph.add(Package { embeds, go, imports, ..sibling("_test") }))
    });
    let own = [Some(copies.of(root)).filter(|&id| graph[id].has_code()), external.transpose()?];
    let text = main_source(driver, graph, &plain, own)?;
    let own: Vec<_> = own.into_iter().flatten().collect();
    main_imports.retain(|import| !own.contains(&import.package));
    main_imports.extend(own.iter().map(|&id| import(graph, id)));
    let main = graph.add(Package {
        test_main: Some(text),
        imports: main_imports,
        is_command: true,
        ..sibling(".test")
    });
    Ok(TestPackages { main, own })
}

fn import(graph: &Graph, package: PackageId) -> Import {
    Import { written: graph[package].path().into(), package }
}

fn check_for_cycle(graph: &Graph, root: PackageId, imports: &[Import]) -> Result<(), SetupError> {
    let (mut chain, mut imports) = (format!("package {}", graph[root].path()), imports);
    while let Some(next) = imports
        .iter()
        .find(|import| import.package >= root && graph.closure([import.package]).contains(&root))
    {
        _ = write!(chain, "\n\timports {}", graph[next.package].path());
        if next.package == root {
            return Err(SetupError::Cycle { chain });
        }
        imports = &graph[next.package].imports;
    }
    Ok(())
}

/// The packages that are compiled anew for one test.
#[derive(Default)]
struct Copies(FxHashMap<PackageId, PackageId>);

impl Copies {
    fn of(&self, id: PackageId) -> PackageId {
        self.0.get(&id).copied().unwrap_or(id)
    }

    fn redirect(&self, imports: &[Import]) -> Vec<Import> {
        imports
            .iter()
            .map(|import| Import {
                written: import.written.clone(),
                package: self.of(import.package),
            })
            .collect()
    }

    fn copy_importers<'a>(
        &mut self,
        graph: &mut Graph,
        from: impl Iterator<Item = &'a Import>,
        for_test: &Option<String>,
    ) {
        for id in graph.closure(from.map(|import| import.package)) {
            if graph[id].imports.iter().any(|import| self.0.contains_key(&import.package)) {
                let copy = Package {
                    imports: self.redirect(&graph[id].imports),
                    for_test: for_test.clone(),
                    ..graph[id].clone()
                };
                self.0.insert(id, graph.add(copy));
            }
        }
    }
}

/// The text of the main package. `own` are the tested package and the external test, where they
/// exist.
fn main_source(
    driver: &Driver,
    graph: &Graph,
    tested: &Package,
    own: [Option<PackageId>; 2],
) -> Result<String, SetupError> {
    let (mut lists, mut imports, mut test_main) =
        ([const { String::new() }; 4], String::new(), None);
    for ((alias, sources), id) in
        ALIASES.iter().zip([&tested.folder.tests, &tested.folder.external_tests]).zip(own)
    {
        let found = functions_in(driver, tested.dir(), sources)?;
        if let Some(id) = id {
            _ = writeln!(
                imports,
                "\t{} {}",
                if found.is_empty() { "_" } else { alias },
                quote(graph[id].path().as_bytes())
            );
        }
        for (name, role) in found {
            let (list, extra) = match role {
                Role::Main if test_main.replace(format!("{alias}.{name}")).is_none() => continue,
                Role::Main => return Err(SetupError::SecondTestMain),
                Role::Test => (0, String::new()),
                Role::Benchmark => (1, String::new()),
                Role::Fuzz => (2, String::new()),
                Role::Example { output, is_unordered } => {
                    (3, format!(", {}, {is_unordered}", quote(output.as_bytes())))
                }
            };
            _ = writeln!(lists[list], "\t\t{{\"{name}\", {alias}.{name}{extra}}},");
        }
    }
    let mut prologue = String::new();
    if let Some(coverage) = &driver.options.coverage {
        _ = writeln!(imports, "\tcfile \"{}\"", coverage::FOR_TESTS);
        prologue = super::coverage::main_prologue(coverage, graph, tested);
    }
    let (reflect, run) = match test_main {
        // A TestMain that returns leaves the result of Run in this field.
        Some(function) => (
            "",
            format!(
                "{function}(m)\n\tos.Exit(int(reflect.ValueOf(m).Elem().FieldByName(\"exitCode\").Int()))"
            ),
        ),
        None => ("_ ", "os.Exit(m.Run())".into()),
    };
    let path = if tested.path() == crate::load::COMMAND_LINE || tested.path().starts_with("_/") {
        ""
    } else {
        tested.path()
    };
    let module = tested.location.module.as_ref().map_or("", |module| &module.path);
    let ([path, module], [tests, benchmarks, fuzz, examples]) =
        ([path, module].map(|text| quote(text.as_bytes())), lists);
    Ok(format!(
        "// Code generated by tuco test. DO NOT EDIT.\n\npackage main\n\n\
         import (\n\t\"os\"\n\t{reflect}\"reflect\"\n\t\"testing\"\n\t\"testing/internal/testdeps\"\n\n{imports})\n\n\
         var (\n\ttests = []testing.InternalTest{{\n{tests}\t}}\n\tbenchmarks = []testing.InternalBenchmark{{\n{benchmarks}\t}}\n\
         \tfuzzTargets = []testing.InternalFuzzTarget{{\n{fuzz}\t}}\n\texamples = []testing.InternalExample{{\n{examples}\t}}\n)\n\n\
         func main() {{\n{prologue}\ttestdeps.ImportPath, testdeps.ModulePath = {path}, {module}\n\
         \tm := testing.MainStart(testdeps.TestDeps{{}}, tests, benchmarks, fuzzTargets, examples)\n\t{run}\n}}\n"
    ))
}

fn functions_in(
    driver: &Driver,
    dir: &str,
    sources: &[Arc<Source>],
) -> Result<Vec<(String, Role)>, SetupError> {
    let mut found = Vec::new();
    for path in sources.iter().map(|source| join(dir, &source.name)) {
        let file = shorten(&path, &driver.env.dir());
        let text = driver
            .files
            .read(&path)
            .map_err(|cause| SetupError::Unreadable { file: file.clone(), cause })?;
        found.extend(
            functions::find(&text).map_err(|(position, cause)| SetupError::Signature {
                file,
                position,
                cause,
            })?,
        );
    }
    Ok(found)
}
