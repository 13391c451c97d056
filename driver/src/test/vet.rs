//! The checks that run before a test, made by Go's `cmd/vet`.
//!
//! vet reads one package's source and its imports' export data, and passes facts from a package to its importers.
//! None are gathered for the standard library, whose printing functions vet knows by name.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::OnceLock;

use serde_json::json;
use tuco_obj::tool::{Context, ToolError, ToolResult};

use crate::build::Builder;
use crate::cache::Record;
use crate::files::join;
use crate::key::{Hasher, Key};
use crate::load::{Graph, PackageId, Source};
use crate::{Result, process, programs};

/// The checks that are sure enough to fail a test.
const DEFAULT_CHECKS: &str =
    "atomic,bools,buildtag,directive,errorsas,ifaceassert,nilfunc,printf,slog,stringintconv,tests";

/// vet's flags for the value of `-vet`, or `None` if it is off.
pub(super) fn flags(list: &str) -> Option<Vec<String>> {
    match list {
        "off" => None,
        "all" => Some(Vec::new()),
        "" => flags(DEFAULT_CHECKS),
        _ => Some(list.split(',').map(|check| format!("-{check}")).collect()),
    }
}

/// The packages whose export data vet reads in order to check `checked`.
pub(super) fn imports(graph: &Graph, checked: &[PackageId]) -> Vec<PackageId> {
    let with_facts = graph.closure(checked.iter().copied()).into_iter().filter(|&id| !graph[id].location.is_standard);
    with_facts.chain(checked.iter().copied()).flat_map(|id| &graph[id].imports).map(|import| import.package).collect()
}

pub(super) struct Vet<'a> {
    builder: &'a Builder<'a>,
    flags: &'a [String],
    context: &'a Context,
    program: OnceLock<std::result::Result<String, String>>,
    /// For each package, the hash of its facts, if they could be gathered.
    facts: Vec<OnceLock<Option<Key>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Check,
    Facts,
}

impl<'a> Vet<'a> {
    pub fn new(builder: &'a Builder<'a>, flags: &'a [String], context: &'a Context) -> Self {
        Self {
            builder,
            flags,
            context,
            program: OnceLock::new(),
            facts: builder.graph.packages.iter().map(|_| OnceLock::new()).collect(),
        }
    }

    /// The executable, which is built on first use.
    pub fn program(&self) -> Result<&str> {
        let build =
            || programs::path("vet", &self.builder.driver.env).map_err(|error| format!("building vet: {error}"));
        self.program.get_or_init(build).as_deref().map_err(ToolError::failed)
    }

    /// Prints what vet finds in a package that has been compiled.
    pub fn check(&self, id: PackageId) -> ToolResult {
        self.run(id, Purpose::Check).map(drop)
    }

    fn facts(&self, id: PackageId) -> Option<Key> {
        let is_wanted = !self.builder.graph[id].location.is_standard;
        *self.facts[id.0].get_or_init(|| is_wanted.then(|| self.run(id, Purpose::Facts).ok()).flatten())
    }

    fn run(&self, id: PackageId, purpose: Purpose) -> Result<Key> {
        let (builder, cache, package) = (self.builder, &self.builder.driver.cache, &self.builder.graph[id]);
        let facts: BTreeMap<_, _> = builder
            .imports(id)
            .filter_map(|(_, import)| Some((builder.graph[import].path(), self.facts(import)?)))
            .collect();
        let mut hasher = Hasher::new("vet");
        hasher.key(builder.package_key(id).unwrap_or_default()).list(self.flags).flag(purpose == Purpose::Facts);
        let key = builder.trusted(facts.values().fold(&mut hasher, |hasher, &facts| hasher.key(facts)).finish());
        if let Some(record) =
            cache.get(key).filter(|record| !builder.driver.options.rebuild && cache.open_file(record.content).is_some())
        {
            return Ok(record.content);
        }

        let dir = join(&builder.work_dir(id), if purpose == Purpose::Facts { "facts" } else { "vet" });
        std::fs::create_dir_all(&dir).map_err(|error| ToolError::file(&dir, error))?;
        self.context.write(join(&dir, "vet.cfg"), self.config(id, purpose, &facts, &dir)?.as_bytes())?;
        let mut command = process::command(self.program()?, self.context);
        command
            .args(self.flags)
            .arg(join(&dir, "vet.cfg"))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let output = process::spawn(command.current_dir(builder.tool_dir(package)))?
            .wait_with_output()
            .map_err(ToolError::failed)?;
        if !output.status.success() {
            if purpose == Purpose::Check {
                builder.report(id, &[output.stdout, output.stderr].concat());
            }
            return Err(ToolError::Reported);
        }
        let content = cache.put_file(&self.context.read(join(&dir, "facts")).unwrap_or_default())?;
        cache.put(key, &Record { content, ..Record::default() }).map(|()| content)
    }

    fn config(&self, id: PackageId, purpose: Purpose, facts: &BTreeMap<&str, Key>, dir: &str) -> Result<String> {
        let (builder, graph) = (self.builder, self.builder.graph);
        let package = &graph[id];
        let files = |sources: &[std::sync::Arc<Source>]| {
            sources.iter().map(|source| builder.actual(package, source)).collect::<Vec<_>>()
        };
        let imports = || package.imports.iter().map(|import| (import.written.as_str(), &graph[import.package]));
        let archives = builder.imports(id).map(|(_, import)| Ok((graph[import].path(), builder.archive(import)?)));
        let module = package.location.module.as_deref();
        let config = json!({
            "ID": package.description(),
            "Compiler": "gc",
            "Dir": package.dir(),
            "ImportPath": package.path(),
            "GoVersion": format!("go1.{}", package.language()),
            "GoFiles": files(&package.go),
            "NonGoFiles": files(&package.folder.assembly),
            "ModulePath": module.map_or("", |module| &module.path),
            "ModuleVersion": module.map_or("", |module| &module.version),
            "ImportMap": imports().map(|(written, import)| (written, import.path())).collect::<BTreeMap<_, _>>(),
            "Standard": imports().map(|(_, import)| (import.path(), import.location.is_standard)).collect::<BTreeMap<_, _>>(),
            "PackageFile": archives.collect::<Result<BTreeMap<_, _>>>()?,
            "PackageVetx": facts.iter().map(|(path, &facts)| (path, builder.driver.cache.file_path(facts))).collect::<BTreeMap<_, _>>(),
            "VetxOnly": purpose == Purpose::Facts,
            "VetxOutput": join(dir, "facts"),
        });
        Ok(config.to_string())
    }
}
