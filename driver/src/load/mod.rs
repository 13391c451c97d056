//! Loads packages: from patterns on a command line to a [`Graph`].

pub(crate) mod cgo;
mod constraint;
mod discover;
mod embed;
mod folder;
mod graph;
mod header;
pub(crate) mod lexer;
mod modfile;
mod modules;
mod order;
pub(crate) mod pattern;
mod resolve;
mod solver;
mod tidy;
mod vendor;
pub(crate) mod version;
pub(crate) mod workspace;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use tuco_tool::ToolError;

pub(crate) use constraint::Tags;
pub(crate) use embed::{EmbedError, Embeds};
pub(crate) use folder::{Folder, Source};
pub(crate) use graph::{Graph, Import, Package, PackageId, command_name};
pub(crate) use header::{Header, THREAD_RECORD};
pub(crate) use modules::{Module, escape};
pub(crate) use resolve::{COMMAND_LINE, Location};

use self::discover::Discovery;
use self::modules::{Modules, Versions};
use self::order::Orderer;
use self::resolve::Resolver;
use self::solver::Answer;
use self::workspace::Workspace;
use crate::driver::Driver;
use crate::files::{base_name, parent};
use crate::key::{Hasher, Key};
use crate::{Result, coverage, race};

/// What the generated main package of a test imports.
pub(crate) const TEST_MAIN_IMPORTS: [&str; 4] =
    ["os", "reflect", "testing", "testing/internal/testdeps"];

/// Whether the test files of the packages that the patterns match are loaded too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tests {
    With,
    Without,
}

/// Loads the packages that `patterns` match, or that in the working directory, and all that they
/// import.
pub(crate) fn load(driver: &Driver, patterns: &[String], tests: Tests) -> Result<Graph> {
    let (graph, warnings) = load_quietly(driver, patterns, tests)?;
    warnings.iter().for_each(|warning| driver.warn(warning));
    Ok(graph)
}

/// Loads the same patterns for another driver, without repeating the warnings.
pub(crate) fn reload(driver: &Driver, patterns: &[String], tests: Tests) -> Result<Graph> {
    load_quietly(driver, patterns, tests).map(|(graph, _)| graph)
}

/// Also returns a warning for each pattern that matches nothing.
fn load_quietly(
    driver: &Driver,
    patterns: &[String],
    tests: Tests,
) -> Result<(Graph, Vec<String>)> {
    let here = [".".to_owned()];
    let request =
        Request { driver, patterns: if patterns.is_empty() { &here } else { patterns }, tests };
    let (workspace, loaded) = request.settle()?;
    let mut graph = Graph { workspace, ..loaded.graph };

    let tools: Vec<_> = graph.workspace.modules.iter().flat_map(|main| &main.file.tools).collect();
    for package in &mut graph.packages {
        package.is_tool = tools.contains(&&package.location.path);
    }

    let name = crate::process::own_name();
    let warn = |pattern| format!("{name}: warning: {pattern:?} matched no packages\n");
    let mut warnings: Vec<_> = loaded.unmatched.into_iter().map(warn).collect();
    if let Some(coverage) = &driver.options.coverage {
        let verb = if tests == Tests::With { "tested" } else { "built" };
        warnings.extend(coverage.select(driver, &mut graph, tests).into_iter().map(|pattern| {
            format!("warning: no packages being {verb} depend on matches for pattern {pattern}\n")
        }));
    }
    Ok((graph, warnings))
}

struct Request<'a> {
    driver: &'a Driver,
    patterns: &'a [String],
    tests: Tests,
}

struct Loaded<'a> {
    graph: Graph,
    unmatched: Vec<&'a str>,
    /// See [`hash_imports`]. It is set only if the build list came from `cmd/go`.
    imports: Key,
}

/// A pattern and the places that it names.
type Matched<'a> = (&'a str, Vec<Arc<Location>>);

impl<'a> Request<'a> {
    /// Loads with the first build list that leaves no doubt: the one that the manifests state, the
    /// one that `cmd/go` gave before, or a new one.
    fn settle(&self) -> Result<(Workspace, Loaded<'a>)> {
        let workspace = Workspace::find(self.driver)?;
        if let Some(loaded) = self.attempt(&workspace, None)? {
            return Ok((workspace, loaded));
        }
        if let Some(answer) = solver::remembered(self, &workspace)
            && let Some(loaded) = self.attempt(&workspace, Some(&answer.versions))?
            && loaded.imports == answer.imports
        {
            return Ok((workspace, loaded));
        }

        let (versions, complaint) = solver::solve(self)?;
        // `cmd/go` may have updated the manifests.
        let workspace = Workspace::find(self.driver)?;
        let mut loaded = self.load_on_pool(&self.resolver(&workspace, Some(&versions))?)?;
        match complaint {
            Some(complaint) => loaded.graph.errors.push(complaint),
            None => {
                solver::remember(self, &workspace, &Answer { versions, imports: loaded.imports })?
            }
        }
        Ok((workspace, loaded))
    }

    /// Loads with one build list. `None` if that list is in doubt.
    fn attempt(
        &self,
        workspace: &Workspace,
        solved: Option<&Versions>,
    ) -> Result<Option<Loaded<'a>>> {
        let resolver = self.resolver(workspace, solved)?;
        self.patterns.iter().for_each(|pattern| resolver.note_pattern(pattern));
        if resolver.modules.is_in_doubt() {
            return Ok(None);
        }

        let loaded = self.load_on_pool(&resolver)?;
        Ok((!resolver.modules.is_in_doubt()).then_some(loaded))
    }

    fn resolver<'w>(
        &'w self,
        workspace: &'w Workspace,
        solved: Option<&Versions>,
    ) -> Result<Resolver<'w>> {
        Ok(Resolver::new(self.driver, workspace, Modules::new(self.driver, workspace, solved)?))
    }

    fn load_on_pool(&self, resolver: &Resolver<'_>) -> Result<Loaded<'a>> {
        self.driver.pool.install(|| self.load(resolver))
    }

    fn load(&self, resolver: &Resolver<'_>) -> Result<Loaded<'a>> {
        let (discovery, mut errors) = (Discovery::new(resolver), Vec::new());
        let wants_all = self.patterns.iter().any(|pattern| pattern == "all");
        let tests = if wants_all { Tests::With } else { self.tests };
        let matched = match self.named_files()? {
            Some((location, names)) => {
                discovery.read_files(location.clone(), &names, Tests::With);
                vec![(COMMAND_LINE, vec![location])]
            }
            None => {
                self.patterns.iter().map(|pattern| expand(resolver, pattern, &mut errors)).collect()
            }
        };
        discovery.read(
            &matched.iter().flat_map(|(_, places)| places).cloned().collect::<Vec<_>>(),
            tests,
        );
        let is_covered = self.driver.options.coverage.is_some();
        let for_coverage = || coverage::IMPLIED_IMPORTS.iter().filter(|_| is_covered);
        let needs_bridge =
            self.driver.env.uses_cgo() && crate::cgo::is_implied(&self.driver.options);
        let implied = || {
            let for_tests = TEST_MAIN_IMPORTS.iter().filter(|_| self.tests == Tests::With);
            let for_linker = needs_bridge.then_some(&crate::cgo::RUNTIME).into_iter();
            let for_linker = for_linker.chain(self.driver.options.race.then_some(&race::PACKAGE));
            ["runtime"].iter().chain(for_linker).chain(for_tests).chain(for_coverage())
        };
        discovery.read(
            &implied()
                .map(|path| resolver.path(path))
                .collect::<std::result::Result<Vec<_>, _>>()
                .map_err(ToolError::failed)?,
            Tests::Without,
        );

        let found = discovery.finish();
        let imports =
            if resolver.modules.is_solved { hash_imports(found.values()) } else { Key::default() };
        let mut orderer = Orderer::new(&found, self.driver.env.dir());
        for_coverage().filter(|_| !wants_all).for_each(|path| _ = orderer.visit(path));
        let (mut roots, mut unmatched) = (Vec::new(), Vec::new());
        for (pattern, mut places) in matched {
            places.retain(|place| !pattern::is_wild(pattern) || is_listed(&found[&place.path]));
            unmatched.extend((places.is_empty() && errors.is_empty()).then_some(pattern));
            roots.extend(places.iter().filter_map(|place| orderer.visit(&place.path)));
        }
        let mut seen = FxHashSet::default();
        roots.retain(|&root| seen.insert(root));
        let test_imports: Vec<_> = roots.iter().map(|&root| orderer.visit_tests(root)).collect();
        if wants_all {
            // Every package that has been visited so far is one that the main modules or their
            // tests need.
            let mut paths: Vec<_> =
                orderer.graph.packages.iter().map(|package| package.path().to_owned()).collect();
            paths.sort_unstable();
            let loaded = Request { driver: self.driver, patterns: &paths, tests: self.tests }
                .load(resolver)?;
            return Ok(Loaded {
                graph: Graph { errors, is_wild: true, ..loaded.graph },
                unmatched,
                imports: Hasher::new("all").key(imports).key(loaded.imports).finish(),
            });
        }
        implied().for_each(|path| _ = orderer.visit(path));
        roots.iter().for_each(|root| orderer.graph.packages[root.0].is_named = true);
        let is_wild = self.patterns.iter().all(|pattern| pattern::is_wild(pattern));
        Ok(Loaded {
            graph: Graph { roots, test_imports, errors, is_wild, ..orderer.graph },
            unmatched,
            imports,
        })
    }

    /// The package that the patterns make, if they are the names of Go files.
    fn named_files(&self) -> Result<Option<(Arc<Location>, Vec<&'a str>)>> {
        let Driver { env, files, .. } = self.driver;
        let is_file = |name: &String| {
            name.ends_with(".go") && (files.is_file(&env.absolute(name)) || !name.contains('/'))
        };
        if !self.patterns.iter().any(is_file) {
            return Ok(None);
        }
        let dir = parent(&env.absolute(&self.patterns[0])).to_owned();
        for name in self.patterns {
            let path = env.absolute(name);
            let problem = match () {
                () if !name.ends_with(".go") => format!("named files must be .go files: {name}"),
                () if !files.is_file(&path) => format!("stat {name}: no such file or directory"),
                () if parent(&path) != dir => {
                    format!(
                        "named files must all be in one directory; have {dir} and {}",
                        parent(&path)
                    )
                }
                () => continue,
            };
            return Err(ToolError::failed(problem));
        }
        let mut names: Vec<_> = self.patterns.iter().map(|name| base_name(name)).collect();
        names.dedup();
        // Wherever they lie, they belong to no module, and so are written in the newest language.
        Ok(Some((
            Arc::new(Location { path: COMMAND_LINE.into(), dir, ..Location::default() }),
            names,
        )))
    }
}

fn expand<'a>(resolver: &Resolver<'_>, pattern: &'a str, errors: &mut Vec<String>) -> Matched<'a> {
    let places = resolver.expand(pattern).into_iter();
    (
        pattern,
        places
            .filter_map(|place| place.map_err(|problem| errors.push(problem.to_string())).ok())
            .collect(),
    )
}

/// Covers what `cmd/go` judges in the sources: which packages there are outside the standard
/// library, and which paths each module imports. An edit seldom changes either.
fn hash_imports<'f>(packages: impl Iterator<Item = &'f discover::Found>) -> Key {
    let mut paths = BTreeSet::new();
    let mut imports = FxHashSet::default();
    for package in packages.filter(|package| !package.location.is_standard) {
        let module = package.location.module.as_ref().map_or("", |module| &module.path);
        paths.insert([module, &package.location.path]);
        imports.extend(package.imports.iter().flatten().map(|import| [module, &import.written]));
    }

    let imports = BTreeSet::from_iter(imports);
    Hasher::new("imports").list(paths.iter().flatten()).list(imports.iter().flatten()).finish()
}

/// Whether a wild pattern takes in a folder that it has found.
fn is_listed(found: &discover::Found) -> bool {
    let is_vendored_command =
        found.location.path.starts_with("cmd/vendor/") && found.folder.name == "main";
    found.folder.is_package() && !is_vendored_command
}
