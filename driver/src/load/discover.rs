//! Reads every package that some roots lead to, in parallel and in no particular order.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Tests;
use super::constraint::Tags;
use super::embed::{EmbedError, Embeds};
use super::folder::{Folder, Scanner, Source};
use super::resolve::{Located, Location, Resolver};
use crate::files::join;

/// A package whose imports are known by place, but not yet by id.
pub(crate) struct Found {
    pub location: Arc<Location>,
    pub folder: Arc<Folder>,
    pub embeds: Result<Arc<Embeds>, EmbedError>,
    /// For the package, its tests and its external tests.
    pub imports: [Vec<FoundImport>; 3],
}

pub(crate) struct FoundImport {
    pub written: String,
    /// The file, line and column of its first mention.
    pub position: String,
    pub target: Located,
}

pub(crate) struct Discovery<'a> {
    resolver: &'a Resolver<'a>,
    tags: Tags,
    include_dirs: Vec<&'a str>,
    /// By import path. `None` is a package that is being read.
    found: Mutex<FxHashMap<String, Option<Found>>>,
}

impl<'a> Discovery<'a> {
    pub fn new(resolver: &'a Resolver<'a>) -> Self {
        let driver = resolver.driver;
        let mut tags = driver.options.tags.clone();
        tags.extend(driver.env.uses_cgo().then(|| "cgo".into()));
        tags.extend(driver.options.race.then(|| "race".into()));
        Self {
            resolver,
            tags: Tags::new(&tags, &driver.configuration),
            include_dirs: driver.options.asmflags.values_of("I"),
            found: Mutex::default(),
        }
    }

    /// Reads `roots` and what they import. Roots that were read before stay as they are.
    pub fn read(&self, roots: &[Arc<Location>], tests: Tests) {
        // All are claimed first, lest one be reached as an import and read without its tests.
        let roots: Vec<_> = roots.iter().filter(|root| self.claim(root)).collect();
        rayon::scope(|scope| {
            roots.into_iter().for_each(|root| self.start(root.clone(), tests, scope))
        });
    }

    /// Reads a package that consists of the named files, and what it imports.
    pub fn read_files(&self, location: Arc<Location>, names: &[&str], tests: Tests) {
        let scanner = Scanner { obeys_constraints: false, ..self.scanner(&location.dir) };
        let folder = scanner.scan(names, tests);
        rayon::scope(|scope| self.record(location, folder, scope));
    }

    pub fn finish(self) -> FxHashMap<String, Found> {
        self.found
            .into_inner()
            .into_iter()
            .filter_map(|(path, found)| Some((path, found?)))
            .collect()
    }

    fn scanner<'s>(&'s self, dir: &'s str) -> Scanner<'s> {
        Scanner {
            files: &self.resolver.driver.files,
            tags: &self.tags,
            obeys_constraints: true,
            uses_cgo: self.resolver.driver.env.uses_cgo(),
            include_dirs: &self.include_dirs,
            dir,
        }
    }

    fn claim(&self, location: &Location) -> bool {
        let mut found = self.found.lock();
        !found.contains_key(&location.path) && found.insert(location.path.clone(), None).is_none()
    }

    fn start<'s>(&'s self, location: Arc<Location>, tests: Tests, scope: &rayon::Scope<'s>) {
        scope.spawn(move |scope| {
            let folder = self.scanner(&location.dir).scan_folder(tests);
            self.record(location, folder, scope);
        });
    }

    fn record<'s>(&'s self, location: Arc<Location>, folder: Folder, scope: &rayon::Scope<'s>) {
        let imports = [&folder.go, &folder.tests, &folder.external_tests]
            .map(|sources| self.imports(&location, sources));
        for target in imports.iter().flatten().filter_map(|import| import.target.as_ref().ok()) {
            if target.path != location.path && self.claim(target) {
                self.start(target.clone(), Tests::Without, scope);
            }
        }
        let embeds = Embeds::resolve(self.resolver.driver, &location.dir, &folder.go).map(Arc::new);
        self.found.lock().insert(
            location.path.clone(),
            Some(Found { location, folder: Arc::new(folder), embeds, imports }),
        );
    }

    fn imports(&self, importer: &Location, sources: &[Arc<Source>]) -> Vec<FoundImport> {
        let mut mentions = Vec::new();
        for source in sources {
            for (written, position) in &source.header.imports {
                match written.as_str() {
                    "C" => mentions.extend(
                        importer.cgo_imports().iter().map(|&path| (path, position, source)),
                    ),
                    path => mentions.push((path, position, source)),
                }
            }
        }
        mentions.sort_by_key(|&(written, ..)| written);
        mentions.dedup_by_key(|&mut (written, ..)| written);

        let resolve = |(written, position, source): (&str, _, &Arc<Source>)| FoundImport {
            written: written.into(),
            position: format!("{}:{position}", join(&importer.dir, &source.name)),
            target: self.resolver.import(importer, written),
        };
        mentions.into_iter().map(resolve).collect()
    }
}
