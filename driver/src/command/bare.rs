//! `compile` and `link` as people type them, with no `-importcfg`. The packages that they import
//! are built first.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::PathBuf;

use tuco_compile::Host;
use tuco_obj::read::{ObjectFile, TEXT_MAGIC};
use tuco_tool::bytes::raw;
use tuco_tool::{Context, Sink, ToolError, ToolResult};

use crate::Result;
use crate::build::Builder;
use crate::disk;
use crate::driver::Driver;
use crate::env::Env;
use crate::files::join;
use crate::load::{self, Header, Tests};
use crate::options::{Options, as_flag};
use crate::scratch::Scratch;

/// Archives by import path.
type Archives = BTreeMap<String, String>;

struct Standard {
    archives: Archives,
    is_terminal: bool,
}

impl Host for Standard {
    fn find_package(&self, import_path: &str) -> Option<Result<PathBuf>> {
        self.archives.get(import_path).map(|archive| Ok(archive.into()))
    }

    fn is_terminal(&self) -> bool {
        self.is_terminal
    }
}

pub(super) fn compile(args: &[String], context: &Context) -> ToolResult {
    if !is_bare(args) {
        return tuco_compile::run(args, context);
    }
    let sources =
        args.iter().filter(|arg| arg.ends_with(".go")).filter_map(|name| context.read(name).ok());
    let mut imports: Vec<_> =
        sources.flat_map(|source| Header::read(&source).imports).map(|(path, _)| path).collect();
    imports.retain(|path| path != "unsafe" && find_in(args, "I", path, context).is_none());
    let (_driver, archives) = if imports.is_empty() {
        Default::default()
    } else {
        build_standard(imports, context).map(|(driver, archives)| (Some(driver), archives))?
    };
    let is_terminal = matches!(context.stdout, Sink::Stdout) && std::io::stdout().is_terminal();
    tuco_compile::run_hosted(args, context, &Standard { archives, is_terminal })
}

pub(super) fn link(args: &[String], context: &Context) -> ToolResult {
    let Some(main) = args.last().filter(|main| is_bare(args) && context.path(main).is_file())
    else {
        return tuco_link::run(args, context);
    };
    let (mut local, mut standard, mut unread) =
        (Archives::new(), vec!["runtime".to_owned()], vec![main.clone()]);
    while let Some(file) = unread.pop() {
        for path in imports_of(&context.read(file)?) {
            match find_in(args, "L", &path, context) {
                Some(archive) => {
                    unread.extend(local.insert(path, archive.clone()).is_none().then_some(archive))
                }
                None => standard.push(path),
            }
        }
    }
    let (driver, archives) = build_standard(standard, context)?;
    let lines: String = archives
        .iter()
        .chain(&local)
        .map(|(path, archive)| format!("packagefile {path}={archive}\n"))
        .collect();
    let folder = Scratch::new(&driver.env, false)?;
    let config = join(&folder.path, "importcfg");
    disk::write(&config, lines).map_err(|error| ToolError::file(&config, error))?;
    tuco_link::run(&[&[format!("-importcfg={config}")], args].concat(), &driver.tools)
}

fn is_bare(args: &[String]) -> bool {
    !args.iter().any(|arg| {
        arg.starts_with('@') || as_flag(arg).is_some_and(|(name, _)| name == "importcfg")
    })
}

/// The archive of a package in the folders that the flag `-I` or `-L` names.
fn find_in(args: &[String], flag: &str, path: &str, context: &Context) -> Option<String> {
    let value =
        |(index, arg): (usize, &'_ String)| match as_flag(arg).filter(|&(name, _)| name == flag)? {
            (_, Some(value)) => Some(value.to_owned()),
            (_, None) => args.get(index + 1).cloned(),
        };
    let dirs = args.iter().enumerate().filter_map(value);
    dirs.flat_map(|dir| ["a", "o"].map(|extension| format!("{dir}/{path}.{extension}")))
        .find(|file| context.path(file).is_file())
}

/// What is malformed is left for the linker to report.
fn imports_of(file: &[u8]) -> Vec<String> {
    let members =
        tuco_pack::members(file).map(|members| members.iter().map(|member| member.data).collect());
    let objects = members
        .unwrap_or_else(|_| vec![file])
        .into_iter()
        .filter(|data| data.starts_with(TEXT_MAGIC));
    let objects: Vec<_> = objects.filter_map(|data| ObjectFile::parse(data).ok()).collect();
    objects
        .iter()
        .flat_map(|object| object.imports().flatten())
        .map(|(path, _)| path.to_owned())
        .collect()
}

/// Builds those of `paths` that are in the standard library. The archives stay in the cache while
/// the driver lives.
fn build_standard(mut paths: Vec<String>, context: &Context) -> Result<(Driver, Archives)> {
    let mut env = Env::new(context)?;
    let source = join(&env.goroot, "src");
    paths.retain(|path| {
        !load::pattern::is_folder(path)
            && !load::pattern::is_wild(path)
            && raw(&join(&source, path)).is_dir()
    });
    // Whatever module the working directory is in has no bearing.
    env.context =
        env.context.with_dir(source).with_var("GO111MODULE", "on").with_var("GOWORK", "off");
    // That is meant for the tool, not for the build of its imports.
    env.context = env.context.with_var("GOSSAFUNC", "");
    let (mut driver, mut archives) = (Driver::new(env, Options::default())?, Archives::new());
    if !paths.is_empty() {
        let graph = load::load(&driver, &paths, Tests::Without)?;
        let builder = Builder::new(&driver, &graph)?;
        builder.run(&graph.roots, &[])?;
        for id in graph
            .closure(graph.roots.iter().copied())
            .into_iter()
            .filter(|&id| graph[id].has_code())
        {
            archives.insert(graph[id].path().into(), builder.archive(id)?);
        }
    }
    driver.tools = driver.tools.with_dir(context.dir());
    Ok((driver, archives))
}
