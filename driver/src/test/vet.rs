//! The checks that run before a test, made by Go's `cmd/vet`.
//!
//! vet reads one package's source and its imports' export data, and passes facts from a package to
//! its importers. The default checks need hardly any about the standard library, whose printing
//! functions vet knows by name.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::OnceLock;

use rustc_hash::FxHashSet;
use serde_json::json;
use tuco_tool::bytes::{self, raw};
use tuco_tool::{Context, ToolError, ToolResult};

use crate::build::Builder;
use crate::build::script::Step;
use crate::cache::Record;
use crate::driver::Driver;
use crate::files::join;
use crate::key::{Hasher, Key};
use crate::load::{Package, PackageId, Source};
use crate::{Result, disk, process, programs};

/// The standard packages that offer printing functions which vet does not know by name.
const STANDARD_PRINTERS: [&str; 2] = ["net/smtp", "net/textproto"];

/// Lists the names that `-vet` takes.
const ANALYZERS: &str = "src/cmd/go/internal/test/flagdefs.go";

/// What `-vet` asks for.
pub(super) struct Checks {
    flags: Vec<String>,
    /// Other checks than the default ones show positions in imports, and need facts about the
    /// standard library.
    goes_beyond_default: bool,
}

impl Checks {
    /// `None` if vet is off.
    pub fn new(list: &str, is_go_tree: bool, driver: &Driver) -> Result<Option<Self>> {
        let defaults = driver.configuration.release.go_command.test_checks;
        let is_default = |check: &str| defaults.split(',').any(|default| default == check);
        let flags = |list: &str| list.split(',').map(|check| format!("-{check}")).collect();
        let (flags, goes_beyond_default) = match list {
            // Go holds its own code to more.
            "" if is_go_tree => (flags("unsafeptr=false,unreachable=false"), true),
            "" => (flags(defaults), false),
            _ => match read_list(list, driver)? {
                (Some("off"), _) => return Ok(None),
                (_, names) if names.is_empty() => (Vec::new(), true),
                (_, names) => (flags(&names.join(",")), !names.into_iter().all(is_default)),
            },
        };
        Ok(Some(Self { flags, goes_beyond_default }))
    }

    fn need_facts_about(&self, package: &Package) -> bool {
        self.goes_beyond_default
            || !package.location.is_standard
            || STANDARD_PRINTERS.contains(&package.path())
    }

    /// Asks for the export data that vet reads in order to check `checked`.
    pub fn prepare(&self, builder: &mut Builder<'_>, checked: &[PackageId]) {
        let graph = builder.graph;
        let mut read = FxHashSet::default();
        let mut pending = checked.to_vec();
        while let Some(id) = pending.pop() {
            for import in &graph[id].imports {
                let is_new = read.insert(import.package);
                if is_new && self.need_facts_about(&graph[import.package]) {
                    pending.push(import.package);
                }
            }
        }

        if self.goes_beyond_default {
            builder.describe_for_go_tools(read);
        } else {
            builder.describe_types(read);
        }
    }
}

/// The last `all` or `off` in the list, and the analyzers after it. As with go, there may be one.
fn read_list<'a>(list: &'a str, driver: &Driver) -> Result<(Option<&'a str>, Vec<&'a str>)> {
    let mut whole = None;
    let mut names = Vec::new();
    for name in list.split(',') {
        if matches!(name, "all" | "off") {
            whole = Some(name);
            names.clear();
        } else {
            check_name(name, driver)?;
            names.push(name);
        }
    }

    match whole {
        Some(word) if names.len() > 1 => {
            Err(ToolError::Usage(format!("-vet: {word:?} cannot come before other analyzers")))
        }
        _ => Ok((whole, names)),
    }
}

fn check_name(name: &str, driver: &Driver) -> ToolResult {
    let known = driver.env.context.read(join(&driver.env.goroot, ANALYZERS))?;
    match String::from_utf8_lossy(&known).contains(&format!("\"{name}\":")) {
        true => Ok(()),
        false => Err(ToolError::Usage(format!("-vet: {name:?} is not an analyzer"))),
    }
}

pub(super) struct Vet<'a> {
    builder: &'a Builder<'a>,
    checks: &'a Checks,
    context: &'a Context,
    program: OnceLock<Result<String>>,
    /// For each package, the hash of its facts, if they could be gathered.
    facts: Vec<OnceLock<Option<Key>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Check,
    Facts,
}

impl<'a> Vet<'a> {
    pub fn new(builder: &'a Builder<'a>, checks: &'a Checks, context: &'a Context) -> Self {
        Self {
            builder,
            checks,
            context,
            program: OnceLock::new(),
            facts: builder.graph.packages.iter().map(|_| OnceLock::new()).collect(),
        }
    }

    /// The executable, which is built on first use.
    pub fn program(&self) -> Result<&str> {
        let build = || programs::path("vet", &self.builder.driver.env);
        self.program
            .get_or_init(build)
            .as_deref()
            .map_err(|error| ToolError::failed(format!("building vet: {error}")))
    }

    /// Prints what vet finds in a package that has been compiled.
    pub fn check(&self, id: PackageId) -> ToolResult {
        if self.builder.driver.options.dry_run {
            self.announce(&join(&self.builder.work_dir(id), "vet"));
            return Ok(());
        }
        self.run(id, Purpose::Check).map(drop)
    }

    /// The command is shown as a comment, since its configuration is not.
    fn announce(&self, dir: &str) {
        let step = Step::Run("vet", [&self.checks.flags[..], &[join(dir, "vet.cfg")]].concat());
        self.builder.print(format!("# {}", self.builder.shell().steps(&[step], &[])));
    }

    fn facts(&self, id: PackageId) -> Option<Key> {
        let is_wanted = self.checks.need_facts_about(&self.builder.graph[id]);
        *self.facts[id.0]
            .get_or_init(|| is_wanted.then(|| self.run(id, Purpose::Facts).ok()).flatten())
    }

    fn run(&self, id: PackageId, purpose: Purpose) -> Result<Key> {
        let (builder, cache, package) =
            (self.builder, &self.builder.driver.cache, &self.builder.graph[id]);
        let facts: BTreeMap<_, _> = builder
            .imports(id)
            .filter_map(|(_, import)| Some((builder.graph[import].path(), self.facts(import)?)))
            .collect();
        let mut hasher = Hasher::new("vet");
        hasher
            .key(builder.package_key(id).unwrap_or_default())
            .list(&self.checks.flags)
            .flag(purpose == Purpose::Facts);
        let key = builder
            .trusted(facts.values().fold(&mut hasher, |hasher, &facts| hasher.key(facts)).finish());
        if let Some(record) = cache.get(key).filter(|record| {
            !builder.driver.options.rebuild && cache.open_file(record.content).is_some()
        }) {
            return Ok(record.content);
        }

        let dir =
            join(&builder.work_dir(id), if purpose == Purpose::Facts { "facts" } else { "vet" });
        disk::create_dir_all(&dir).map_err(|error| ToolError::file(&dir, error))?;
        self.context
            .write(join(&dir, "vet.cfg"), self.config(id, purpose, &facts, &dir)?.as_bytes())?;
        if builder.driver.options.print_commands {
            self.announce(&dir);
        }
        let mut command = process::command(self.program()?, self.context);
        command
            .args(&self.checks.flags)
            .arg(bytes::word(join(&dir, "vet.cfg")))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let output = process::spawn(command.current_dir(raw(builder.tool_dir(package))))?
            .wait_with_output()
            .map_err(ToolError::failed)?;
        if !output.status.success() {
            if purpose == Purpose::Check {
                let heading = format!("{0}\n# [{0}]", package.path());
                builder.report_under(&heading, id, &[output.stdout, output.stderr].concat());
            }
            return Err(ToolError::Reported);
        }
        let content =
            cache.put_file(&self.context.read(join(&dir, "facts")).unwrap_or_default())?;
        // vet may have read other sources than those that the key stands for.
        if !builder.is_as_loaded(id) {
            builder.distrust_keys();
            return Ok(content);
        }
        cache.put(key, &Record { content, ..Record::default() }).map(|()| content)
    }

    fn config(
        &self,
        id: PackageId,
        purpose: Purpose,
        facts: &BTreeMap<&str, Key>,
        dir: &str,
    ) -> Result<String> {
        let (builder, graph) = (self.builder, self.builder.graph);
        let package = &graph[id];
        let files = |sources: &[std::sync::Arc<Source>]| {
            sources.iter().map(|source| builder.actual(package, source)).collect::<Vec<_>>()
        };
        let imports = || {
            package.imports.iter().map(|import| (import.written.as_str(), &graph[import.package]))
        };
        let archives = builder
            .imports(id)
            .map(|(_, import)| Ok((graph[import].path(), builder.archive(import)?)));
        let module = package.location.module.as_deref();
        let config = json!({
            "ID": package.description(),
            "Compiler": "gc",
            "Dir": package.dir(),
            "ImportPath": package.path(),
            "GoVersion": format!("go1.{}", package.language(builder.driver.configuration.release)),
            "GoFiles": builder.files_for_vet(id, dir)?,
            "NonGoFiles": files(&[&package.folder.assembly[..], &package.folder.foreign].concat()),
            "ModulePath": module.map_or("", |module| &module.path),
            "ModuleVersion": module.map_or("", |module| &module.version),
            // Go 1.27 reads this in place of the two above.
            "Module": module.map(|module| json!({
                "Path": module.path,
                "Version": module.version,
                "Main": module.is_main,
                "Dir": module.dir,
                "GoVersion": format!("1.{}", module.language),
            })),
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
