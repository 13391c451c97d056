//! `tuco list`. Plain listings are native. JSON, modules and the full template language are
//! `cmd/go`'s.

use std::collections::BTreeSet;

use clap::Args;
use tuco_tool::{Tool, ToolError, ToolResult};

use crate::build::{Builder, Destination};
use crate::driver::Driver;
use crate::env::Env;
use crate::files::{below, join, parent};
use crate::load::{self, Graph, Header, PackageId, Source, Tests};
use crate::options::{BuildFlags, Options, Syntax, as_flag, split_words};
use crate::{Result, generated, go_command, runtime};

const LIST: Tool = Tool {
    name: "tuco list",
    about: "Lists packages or modules, as go list does.",
    usage: "[flags] [packages]",
};

#[derive(Args)]
struct Flags {
    /// print each package by this text/template (default {{.ImportPath}})
    #[arg(long = "f", value_name = "template")]
    format: String,
    /// list dependencies too, each before its importers
    #[arg(long)]
    deps: bool,
    /// compile the packages, and set the Export field to each archive
    #[arg(long)]
    export: bool,
    /// print JSON; -json=A,B chooses fields
    #[arg(long)]
    _json: bool,
    /// list packages with errors too
    #[arg(long = "e")]
    _errors: bool,
    /// list test executables and their packages too
    #[arg(long)]
    _test: bool,
    /// do not resolve imports
    #[arg(long)]
    _find: bool,
    /// set the CompiledGoFiles field
    #[arg(long)]
    _compiled: bool,
    /// list modules; also takes -u, -versions, -retracted and -reuse
    #[arg(long = "m")]
    _modules: bool,
    #[command(flatten)]
    build: BuildFlags,
}

const GO_ONLY_FLAGS: [&str; 13] = [
    "toolexec",
    "linkshared",
    "compiler",
    "json",
    "e",
    "test",
    "find",
    "compiled",
    "m",
    "u",
    "versions",
    "retracted",
    "reuse",
];

/// A package as a template sees it.
struct Entry<'a> {
    graph: &'a Graph,
    id: PackageId,
    export: String,
}

/// The text of a field, and whether `if` takes it as true.
type Field = fn(&Entry<'_>) -> (String, bool);

const FIELDS: [(&str, Field); 8] = [
    (".ImportPath", |entry| text(entry.graph[entry.id].path())),
    (".Dir", |entry| text(entry.graph[entry.id].dir())),
    (".Name", |entry| text(&entry.graph[entry.id].folder.name)),
    (".Export", |entry| text(&entry.export)),
    (".Standard", |entry| {
        (
            entry.graph[entry.id].location.is_standard.to_string(),
            entry.graph[entry.id].location.is_standard,
        )
    }),
    (".GoFiles", |entry| list(entry.files(|source| !source.is_cgo()))),
    (".CgoFiles", |entry| list(entry.files(Source::is_cgo))),
    (".Imports", |entry| list(entry.imports().into_iter())),
];

impl Entry<'_> {
    fn files(&self, is_wanted: fn(&Source) -> bool) -> impl Iterator<Item = &str> {
        let sources = self.graph[self.id].go.iter().filter(move |source| is_wanted(source));
        sources.map(|source| source.name.as_str())
    }

    /// Those that the files have, without those that the build adds.
    fn imports(&self) -> Vec<&str> {
        let package = &self.graph[self.id];
        let written = package.go.iter().flat_map(|source| &source.header.imports);
        let written: BTreeSet<_> = written.map(|(path, _)| path.as_str()).collect();
        let resolve = |path| {
            let import = package.imports.iter().find(|import| import.written == path);
            import.map_or(path, |import| self.graph[import.package].path())
        };
        written.into_iter().map(resolve).collect()
    }
}

fn text(value: &str) -> (String, bool) {
    (value.into(), !value.is_empty())
}

fn list<'a>(items: impl Iterator<Item = &'a str>) -> (String, bool) {
    let items: Vec<_> = items.collect();
    (format!("[{}]", items.join(" ")), !items.is_empty())
}

/// A piece of a template, and the field that an enclosing `if` tests.
struct Piece<'a> {
    condition: Option<Field>,
    content: std::result::Result<Field, &'a str>,
}

/// `None` unless the template has only text, the [`FIELDS`], and `{{if}}`s on them that are not
/// nested.
fn parse_template(mut rest: &str) -> Option<Vec<Piece<'_>>> {
    let field = |name: &str| FIELDS.iter().find(|field| field.0 == name).map(|field| field.1);
    let (mut pieces, mut condition) = (Vec::new(), None);
    while let Some((before, after)) = rest.split_once("{{") {
        pieces.push(Piece { condition, content: Err(before) });
        let action;
        (action, rest) = after.split_once("}}")?;
        match (&action.split_whitespace().collect::<Vec<_>>()[..], condition) {
            (["if", name], None) => condition = Some(field(name)?),
            (["end"], Some(_)) => condition = None,
            ([name], _) => pieces.push(Piece { condition, content: Ok(field(name)?) }),
            _ => return None,
        }
    }
    pieces.push(Piece { condition, content: Err(rest) });
    condition.is_none().then_some(pieces)
}

pub(super) fn run(args: &[String], env: Env) -> ToolResult {
    let is_go_only =
        |arg: &String| as_flag(arg).is_some_and(|(name, _)| GO_ONLY_FLAGS.contains(&name));
    let saved = split_words(env.get("GOFLAGS").unwrap_or_default()).unwrap_or_default();
    if args.iter().chain(&saved).any(is_go_only) || env.check_target().is_err() {
        return Err(go_command::take_over("list", args, &env));
    }
    let (flags, patterns) = match Syntax::<Flags>::new(LIST).parse(args, &env) {
        Ok(Some(line)) => line,
        Ok(None) => return Ok(()),
        Err(error) if error.is_refusal() => return Err(error),
        Err(_) => return Err(go_command::take_over("list", args, &env)),
    };
    let format = if flags.format.is_empty() { "{{.ImportPath}}" } else { &flags.format };
    let Some(template) = parse_template(format) else {
        return Err(go_command::take_over("list", args, &env));
    };
    // Whatever is amiss, go has its own way of listing the rest.
    let Some((driver, graph)) = load_plain(&env, &flags, patterns)? else {
        return Err(go_command::take_over("list", args, &env));
    };
    let listed = if flags.deps { with_dependencies(&graph) } else { graph.roots.clone() };
    if format.contains(".GoFiles") && has_supplied_file(&graph, &listed, &env) {
        return Err(go_command::take_over("list", args, &env));
    }

    let exports = flags.export && !driver.options.dry_run;
    let mut builder = exports.then(|| Builder::new(&driver, &graph)).transpose()?;
    if let Some(builder) = &mut builder {
        builder.describe_for_go_tools(listed.iter().copied());
        builder.run(&listed, &[])?;
    }
    let line = |&id: &PackageId| {
        let builder = builder.as_ref().filter(|_| graph[id].has_code());
        let export = builder.map(|builder| builder.archive(id)).transpose()?.unwrap_or_default();
        Ok(render(&template, &Entry { graph: &graph, id, export }))
    };
    driver.env.context.stdout.write(listed.iter().map(line).collect::<Result<String>>()?);
    Ok(())
}

/// `None` unless every package is in order, and go would have nothing to add.
fn load_plain(env: &Env, flags: &Flags, patterns: &[String]) -> Result<Option<(Driver, Graph)>> {
    let Ok(options) = Options::new(&flags.build) else { return Ok(None) };
    // Our runtime has files and imports of its own, which only those who ask for it or for archives
    // expect.
    let packages_need_go_runtime = !flags.export;
    let options = Options { never_solves: !flags.export, packages_need_go_runtime, ..options };

    // Only `cmd/go` knows what it adds to the imports of a program on Go's runtime.
    let adds_imports = flags.deps && !flags.export && runtime::requested(env, &options).is_none();
    let is_unusual = adds_imports
        || options.print_commands
        || options.stamp_revision == Some(true)
        || patterns.iter().any(|pattern| pattern == "all")
        || matches!(env.get("GO111MODULE"), Some("off" | "auto"))
        || below(&env.dir(), &env.goroot).is_some();
    if is_unusual {
        return Ok(None);
    }

    let loaded = Driver::new(env.clone(), options)
        .and_then(|driver| Ok((load::load(&driver, patterns, Tests::Without)?, driver)));
    let (graph, driver) = match loaded {
        Err(ToolError::Failed(_)) => return Ok(None),
        other => other?,
    };
    let mut own =
        graph.roots.iter().map(|&root| &graph[root]).filter(|root| !root.location.is_standard);
    let mut sources = graph.packages.iter().flat_map(|package| &package.go);
    let is_plain = graph.check().is_ok()
        && !sources.any(|source| source.header.is_malformed)
        && !own.any(|root| has_malformed_test(&driver, root.dir()));
    Ok(is_plain.then_some((driver, graph)))
}

/// Whether one of the packages has a file that is not in the Go tree, but in the shadow.
fn has_supplied_file(graph: &Graph, packages: &[PackageId], env: &Env) -> bool {
    let mut folders = generated::missing_names(env).map(|name| join(&env.goroot, parent(name)));
    folders.any(|folder| packages.iter().any(|&id| graph[id].dir() == folder))
}

fn has_malformed_test(driver: &Driver, dir: &str) -> bool {
    let entries = driver.files.list(dir).unwrap_or_default();
    let tests = entries.iter().filter(|(name, _)| name.ends_with("_test.go"));
    let mut texts = tests.filter_map(|(name, _)| driver.files.read(&join(dir, name)).ok());
    texts.any(|text| Header::read(&text).is_malformed)
}

/// Tells `cmd/go`, which was given these arguments for `list`, which packages an install would
/// build, and why.
pub(super) fn stale(args: &[String], env: Env) -> ToolResult {
    let mut args = args.to_vec();
    args.retain(|arg| !matches!(as_flag(arg), Some(("json", _))));
    let Some((flags, patterns)) = Syntax::<Flags>::new(LIST).parse(&args, &env)? else {
        return Ok(());
    };
    let options = Options { dry_run: true, print_commands: false, ..Options::new(&flags.build)? };
    let (driver, graph) = runtime::load(Driver::new(env, options)?, patterns, Tests::Without)?;

    let builder = Builder::new(&driver, &graph)?;
    let all: Vec<_> = (0..graph.packages.len()).map(PackageId).collect();
    // Errors are for `cmd/go` to report.
    _ = builder.run(&all, &[]);

    let is_installed = |id: PackageId| {
        let path = super::build::install_path(&driver, &graph[id]).ok();
        let program = path.and_then(|path| builder.program(id, Destination::File(path)).ok());
        program.is_some_and(|program| builder.up_to_date(&program).is_some())
    };
    for id in all.into_iter().filter(|&id| graph[id].has_code()) {
        let reason = match (graph[id].is_command, builder.interface(id)) {
            (true, _) if is_installed(id) => continue,
            (true, Some(_)) => "not installed but available in build cache",
            (false, Some(_)) => continue,
            (_, None) => "not in build cache",
        };
        driver.env.context.stdout.write(format!("{}\t{reason}\n", graph[id].path()));
    }
    Ok(())
}

fn with_dependencies(graph: &Graph) -> Vec<PackageId> {
    let runtime = graph
        .standard("runtime")
        .filter(|_| graph.roots.iter().any(|&root| graph[root].is_command));
    let mut listed = graph.closure(graph.roots.iter().copied().chain(runtime));
    // Nothing imports a command, and it must follow the runtime.
    listed.sort_by_key(|&id| graph[id].is_command && Some(id) < runtime);
    listed
}

fn render(template: &[Piece<'_>], entry: &Entry<'_>) -> String {
    let shown = template.iter().filter(|piece| piece.condition.is_none_or(|field| field(entry).1));
    let line: String = shown
        .map(|piece| piece.content.map_or_else(str::to_owned, |field| field(entry).0))
        .collect();
    if line.is_empty() || line.ends_with('\n') { line } else { line + "\n" }
}
