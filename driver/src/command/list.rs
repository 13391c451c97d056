//! `tuco list`. Plain listings are native. JSON, modules and the full template language are
//! `cmd/go`'s.

use std::collections::BTreeSet;

use clap::Args;
use tuco_tool::{Tool, ToolError, ToolResult};

use crate::build::Builder;
use crate::driver::Driver;
use crate::env::Env;
use crate::load::{self, Graph, Package, PackageId, Source, Tests};
use crate::options::{BuildFlags, Options, Syntax, split_words};
use crate::{Result, programs};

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

const GO_ONLY_FLAGS: [&str; 10] =
    ["json", "e", "test", "find", "compiled", "m", "u", "versions", "retracted", "reuse"];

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
    let is_go_only = |arg: &String| {
        crate::options::as_flag(arg).is_some_and(|(name, _)| GO_ONLY_FLAGS.contains(&name))
    };
    let saved = split_words(env.get("GOFLAGS").unwrap_or_default()).unwrap_or_default();
    if args.iter().chain(&saved).any(is_go_only) || env.check_target().is_err() {
        return Err(programs::become_go("list", args, &env));
    }
    let Some((flags, patterns)) = Syntax::<Flags>::new(LIST).parse(args, &env)? else {
        return Ok(());
    };
    let format = if flags.format.is_empty() { "{{.ImportPath}}" } else { &flags.format };
    let Some(template) = parse_template(format) else {
        return Err(programs::become_go("list", args, &env));
    };
    let driver = Driver::new(env, Options::new(&flags.build)?)?;
    let graph = load::load(&driver, patterns, Tests::Without)?;
    let listed = if flags.deps { with_dependencies(&graph) } else { graph.roots.clone() };
    let mut builder = Builder::new(&driver, &graph)?;
    builder.describe_for_go_tools(listed.iter().copied());
    let nameless: Vec<_> =
        listed.iter().flat_map(|&id| without_package_clause(&graph[id])).collect();
    let errors: Vec<_> = graph
        .errors
        .iter()
        .chain(&nameless)
        .map(String::as_str)
        .chain(graph.errors_in(&listed))
        .collect();
    if !errors.is_empty() {
        driver.warn(errors.join("\n") + "\n");
        return Err(ToolError::Reported);
    }
    let exports = flags.export && !driver.options.dry_run;
    if exports {
        builder.run(&listed, &[])?;
    }
    let line = |&id: &PackageId| {
        let export =
            if exports && graph[id].has_code() { builder.archive(id)? } else { String::new() };
        Ok(render(&template, &Entry { graph: &graph, id, export }))
    };
    driver.env.context.stdout.write(listed.iter().map(line).collect::<Result<String>>()?);
    Ok(())
}

/// A build leaves these errors to the compiler, which words them better.
fn without_package_clause(package: &Package) -> impl Iterator<Item = String> {
    let nameless = package.go.iter().filter(|source| source.header.package.is_empty());
    nameless.map(|source| format!("{}/{}: expected a package clause", package.dir(), source.name))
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
