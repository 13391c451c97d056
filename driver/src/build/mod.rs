//! Builds a graph of packages. A package is compiled as soon as its imports' export data exists,
//! and a program is linked as soon as its archives do.

mod cgo;
mod compile;
mod cover;
pub(crate) mod events;
mod homes;
mod info;
mod inspect;
mod link;
mod outputs;
mod plan;
pub(crate) mod profile;
mod progress;
mod relink;
mod reuse;
mod revision;
mod schedule;
pub(crate) mod script;
mod times;
mod why;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Once, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tuco_tool::bytes;
use tuco_tool::{Context, ToolError, ToolResult};

use self::compile::{Readers, Unit};
pub(crate) use self::cover::Description;
pub(crate) use self::link::{Destination, Program, ProgramError};
pub(crate) use self::plan::Goal;
use self::plan::{Job, Order, Plan};
use self::profile::Chosen;
use self::progress::Progress;
use self::revision::GitError;
pub(crate) use self::revision::Revision;
use self::script::{NO_WORK, Shell, Step};
use self::times::Times;
use crate::driver::Driver;
use crate::env::Env;
use crate::files::shorten;
use crate::key::{Hasher, Key};
use crate::load::{Graph, Package, PackageId, pattern};
use crate::options::ToolFlags;
use crate::programs::GoTools;
use crate::scratch::Scratch;
use crate::{Result, disk, godebug, process, runtime, shadow};

pub(crate) struct Builder<'a> {
    pub driver: &'a Driver,
    pub graph: &'a Graph,
    pub progress: Progress,
    /// The temporary folder.
    pub work: String,
    pub format: Format,
    go_tools: GoTools<'a>,
    /// Who reads each package's export data.
    readers: Vec<Readers>,
    units: Vec<Unit>,
    /// All packages, sorted by import path.
    by_path: OnceLock<Vec<PackageId>>,
    cgo: crate::cgo::Shared,
    profile: Option<Chosen>,
    /// The N of each package's `$WORK/bN`.
    numbers: Vec<usize>,
    revisions: Mutex<FxHashMap<String, std::result::Result<Option<Revision>, GitError>>>,
    /// Set once a file has changed between being hashed and being compiled.
    salt: OnceLock<String>,
    /// The package that has the function which `GOSSAFUNC` names.
    inspected: Option<PackageId>,
    page_written: OnceLock<()>,
    /// The folder and the hash of each output that has been shown.
    reported: Mutex<FxHashSet<(String, Key)>>,
    times: Times,
    interrupts: process::Interrupts,
    /// Empty unless commands are printed.
    shadow: String,
    _work: Option<Scratch>,
}

/// How a build tells what the tools print, and what fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Text,
    Events,
    /// Events for the output alone. The caller tells of the failures.
    OutputEvents,
}

/// Says that no more will be done for a goal, by its index, and where its executable is if it has
/// one.
pub(crate) type Settled<'a> = &'a (dyn Fn(usize, Option<String>) + Sync);

/// Builds the only root of `graph`, which must be a command, and returns the path of the
/// executable.
pub(crate) fn program(driver: &Driver, graph: &Graph, destination: Destination) -> Result<String> {
    let builder = Builder::new(driver, graph)?;
    let Some(&main) = graph.roots.first() else {
        return builder.run(&[], &[]).and(Err(ToolError::failed("no packages to build")));
    };
    let path = OnceLock::new();
    let program = builder.program(main, destination).map_err(ToolError::failed)?;
    builder.run_in_turn(&[Goal::Program(&program)], &|_, linked| _ = path.set(linked))?;
    path.into_inner().flatten().ok_or(ToolError::Reported)
}

impl<'a> Builder<'a> {
    pub fn new(driver: &'a Driver, graph: &'a Graph) -> Result<Self> {
        Self::for_roots(driver, graph, &graph.roots)
    }

    /// `roots` are one of the [`profile::runs`].
    pub fn for_roots(driver: &'a Driver, graph: &'a Graph, roots: &[PackageId]) -> Result<Self> {
        let options = &driver.options;
        let folder = (!options.dry_run).then(|| Scratch::new(&driver.env, options.keep_work));
        let folder = folder.transpose()?;
        let shadow = options.print_commands.then(|| shadow::root(&driver.env));
        let work = folder.as_ref().map_or(NO_WORK.into(), |folder| folder.path.clone());
        let mut builder = Self {
            driver,
            graph,
            progress: Progress::new(&driver.env.context),
            profile: Chosen::new(driver, graph, roots, &work)?,
            work,
            format: Format::Text,
            go_tools: GoTools::new(&driver.env),
            readers: vec![Readers::Tuco; graph.packages.len()],
            interrupts: process::Interrupts::catch()?,
            units: graph.packages.iter().map(|_| Unit::default()).collect(),
            by_path: OnceLock::new(),
            cgo: Default::default(),
            numbers: number(graph),
            revisions: Mutex::default(),
            salt: OnceLock::new(),
            inspected: None,
            page_written: OnceLock::new(),
            reported: Mutex::default(),
            times: Times::default(),
            shadow: shadow.transpose()?.unwrap_or_default(),
            _work: folder,
        };
        builder.inspected = builder.find_inspected();
        if !options.dry_run && (options.keep_work || options.print_commands) {
            builder.print(format!("WORK={}\n", script::quote(&builder.work)));
        }
        Ok(builder)
    }

    /// Makes the export data of `packages` readable by Go's own tools, such as vet.
    pub fn describe_for_go_tools(&mut self, packages: impl IntoIterator<Item = PackageId>) {
        self.graph
            .closure(packages)
            .into_iter()
            .for_each(|id| self.readers[id.0] = Readers::GoTools);
    }

    /// The same for tools that show no positions from export data. It compiles fewer packages
    /// again.
    pub fn describe_types(&mut self, packages: impl IntoIterator<Item = PackageId>) {
        packages.into_iter().for_each(|id| self.readers[id.0] = Readers::TypeCheckers);
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupts.has_come()
    }

    /// Builds `packages` and `programs`. A failure stops only what depends on it, and every error
    /// is printed.
    pub fn run(&self, packages: &[PackageId], programs: &[Program]) -> ToolResult {
        let goals =
            packages.iter().copied().map(Goal::Package).chain(programs.iter().map(Goal::Program));
        self.reach(&goals.collect::<Vec<_>>(), Order::Together, &|_, _| {})
    }

    /// Builds the first goals first, so that their results can be used and shown while the others
    /// are built.
    pub fn run_in_turn(&self, goals: &[Goal<'_>], settled: Settled<'_>) -> ToolResult {
        self.reach(goals, Order::InTurn, settled)
    }

    fn reach(&self, goals: &[Goal<'_>], order: Order, settled: Settled<'_>) -> ToolResult {
        let (graph, loaded) = (self.graph, Instant::now());
        let wanted = graph.closure(goals.iter().flat_map(Goal::packages).copied());
        let is_loaded = self.report_load_errors(&wanted);
        if self.driver.options.print_commands {
            self.print(script::opening(self.driver));
        }
        let tools = self.prepare_tools(&wanted)?;
        self.summarize_profile()?;

        let plan = Plan::new(self, &wanted, goals, order);
        let failed = AtomicBool::new(!is_loaded);
        let attempt = |id: PackageId, can_start: bool, task: &mut dyn FnMut() -> ToolResult| {
            let result =
                if can_start && !self.is_interrupted() { task() } else { Err(ToolError::Reported) };
            if let Err(error) = result {
                failed.store(true, Ordering::Relaxed);
                if !matches!(error, ToolError::Reported) {
                    // An error may bring a heading of its own.
                    let name = if error.to_string().starts_with('#') { "" } else { "tuco: " };
                    self.report(id, format!("{name}{error}\n").as_bytes());
                }
                if can_start && self.format == Format::Events {
                    self.driver.env.context.stdout.write(events::failure(&graph[id].description()));
                }
            }
        };
        // A job that fails still releases those that wait for it, so that every goal is settled in
        // its turn.
        let work = |job: usize| {
            match plan.jobs[job] {
                Job::Compile(id) => {
                    let once = Once::new();
                    let release_importers =
                        || once.call_once(|| plan.scheduler.release(&plan.importers[id.0]));
                    let has_imports =
                        self.imports(id).all(|(_, import)| self.is_importable(import));
                    attempt(id, has_imports, &mut || {
                        godebug::check_package(self.driver, &graph[id])
                            .map_err(ToolError::failed)?;
                        self.build_package(id, &release_importers)
                    });
                    release_importers();
                    plan.scheduler.release(&plan.goals[id.0]);
                }
                Job::Settle { goal, is_sound } => {
                    let mut path = None;
                    if let Goal::Program(program) = goals[goal] {
                        let has_archives =
                            is_sound && program.packages.iter().all(|&id| self.is_built(id));
                        attempt(program.main, has_archives, &mut || {
                            self.build_program(program).map(|at| path = Some(at))
                        });
                    }
                    settled(goal, path);
                }
            }
            self.progress.finished_one();
        };
        let run = || plan.scheduler.run(&self.driver.pool, work);
        self.progress.during(plan.jobs.len(), || self.go_tools.beside(&tools, run));
        if self.driver.options.says_times {
            self.print(self.times.report(self.driver.started, loaded, wanted.len()));
        }
        if failed.into_inner() {
            return Err(ToolError::Reported);
        }
        self.warn_if_not_inspected();
        Ok(())
    }

    /// Returns the programs that the steps of `packages` run. They have our runtime, so a build
    /// that has it too waits for them here, and then finds much of what it imports in the cache.
    fn prepare_tools(&self, packages: &[PackageId]) -> Result<Vec<&'static str>> {
        let Driver { env, options, .. } = self.driver;
        let packages = || packages.iter().map(|&id| &self.graph[id]).filter(|_| !options.dry_run);
        let cgo = packages().any(|package| package.folder.uses_cgo()).then_some("cgo");
        let cover = packages().any(|package| package.cover.is_some()).then_some("cover");

        let tools: Vec<_> = cgo.into_iter().chain(cover).collect();
        if runtime::choice(env, options) == runtime::DEFAULT {
            tools.iter().try_for_each(|name| self.go_tools.path(name).map(drop))?;
        }
        Ok(tools)
    }

    /// Returns whether there were none.
    fn report_load_errors(&self, wanted: &[PackageId]) -> bool {
        let graph = self.graph;
        let errors = graph.errors_in(wanted);
        graph.errors.iter().for_each(|error| self.print(format!("{error}\n")));
        if self.format == Format::Events {
            for package in
                wanted.iter().map(|&id| &graph[id]).filter(|package| !package.errors.is_empty())
            {
                let output = events::output(package.path(), &(package.errors.join("\n") + "\n"));
                self.driver.env.context.stdout.write(output + &events::failure(package.path()));
            }
        } else {
            errors.iter().for_each(|error| self.print(format!("{error}\n")));
        }
        graph.errors.is_empty() && errors.is_empty()
    }

    pub fn print(&self, text: impl AsRef<[u8]>) {
        self.progress.print(&self.driver.env.context.stderr, text);
    }

    /// Shows what the tools printed about a package, with its folder named as briefly as can be.
    pub fn report(&self, id: PackageId, output: &[u8]) {
        self.report_under(&self.graph[id].description(), id, output);
    }

    pub fn report_under(&self, heading: &str, id: PackageId, output: &[u8]) {
        if output.is_empty() || self.driver.options.dry_run {
            return;
        }
        let package = &self.graph[id];
        let (dir, short) = (
            format!("{}/", package.dir()),
            format!("{}/", shorten(package.dir(), &self.driver.env.dir())),
        );
        let text = bytes::escape(output).replace(&self.work, "$WORK");
        let text = if package.folder.uses_cgo() { cgo::as_written(&text) } else { text };
        let text = format!(
            "# {heading}\n{}",
            if dir.len() > 2 { text.replace(&dir, &short) } else { text }
        );
        if self.format == Format::Text {
            // A package is compiled again with its tests, and has the same faults then.
            if self.reported.lock().insert((dir, Key::of(output))) {
                self.print(text);
            }
        } else {
            self.driver.env.context.stdout.write(events::output(&package.description(), &text));
        }
    }

    pub fn shell(&self) -> Shell<'_> {
        Shell { work: &self.work, shadow: &self.shadow }
    }

    pub fn work_dir(&self, id: PackageId) -> String {
        format!("{}/b{:03}", self.work, self.numbers[id.0])
    }

    pub fn perform(&self, step: &Step, context: &Context) -> ToolResult {
        let in_file = |path: &String, result: std::io::Result<()>| {
            reported("tuco", result.map_err(|error| ToolError::file(path, error)), context)
        };
        match step {
            Step::MakeDir(dir) => in_file(dir, disk::create_dir_all(dir)),
            Step::Write { path, text } => in_file(path, disk::write(path, text)),
            Step::Run(name, args) => {
                let result = match crate::command::own_tool(name) {
                    Some(run) => run(args, context),
                    None => self.go_tools.run(name, args, context),
                };
                self.reported_by(name, result, context)
            }
            Step::Program(words) => {
                let command = process::command(&words[0], context);
                reported(&words[0], process::finish(command, &words[1..], context), context)
            }
            Step::Attempt { dir, words, on_failure } => {
                let quiet = context.clone().with_dir(dir).captured();
                let result =
                    process::finish(process::command(&words[0], &quiet), &words[1..], &quiet);
                result.or_else(|_| in_file(on_failure, disk::write(on_failure, "")))
            }
            Step::IfPresent { .. } => {
                step.branch().iter().try_for_each(|step| self.perform(step, context))
            }
            Step::Together(steps) => self.perform_together(steps, context),
            Step::Cached(cached) => reported("tuco", self.perform_cached(cached, context), context),
        }
    }

    /// Prints the error of one of the tools. One about its flags sends the user to its help, and
    /// so says where it is.
    fn reported_by(&self, tool: &str, result: ToolResult, context: &Context) -> ToolResult {
        if matches!(result, Err(ToolError::Usage(_))) && shadow::is_tool(tool) {
            let path = shadow::tool(&shadow::root(&self.driver.env)?, tool);
            return reported(&path, result, context);
        }
        reported(tool, result, context)
    }

    /// What the steps print appears in their order.
    fn perform_together(&self, steps: &[Step], context: &Context) -> ToolResult {
        let perform = |step| {
            let own = context.clone().captured();
            let result = if self.is_interrupted() {
                Err(ToolError::Reported)
            } else {
                self.perform(step, &own)
            };
            (result, own.stdout.take())
        };
        let (results, outputs): (Vec<_>, Vec<_>) =
            steps.par_iter().with_max_len(1).map(perform).unzip();
        context.stdout.write(outputs.concat());
        results.into_iter().collect()
    }

    /// Notes that a source has been edited since it was hashed.
    pub fn distrust_keys(&self) {
        self.salt.get_or_init(|| format!("{} {:?}", self.work, std::time::SystemTime::now()));
    }

    /// `key`, unless a source was edited during the build: then one that no later build will look
    /// for.
    pub fn trusted(&self, key: Key) -> Key {
        self.salt.get().map_or(key, |salt| Hasher::new("unrepeatable").key(key).text(salt).finish())
    }
}

/// Numbers the packages from 1, the roots first, as `go` does.
fn number(graph: &Graph) -> Vec<usize> {
    let (mut numbers, mut next) = (vec![0; graph.packages.len()], 1..);
    for index in graph.roots.iter().map(|root| root.0).chain((0..graph.packages.len()).rev()) {
        if numbers[index] == 0 {
            numbers[index] = next.next().unwrap_or_default();
        }
    }
    numbers
}

fn flags_for<'f>(flags: &'f ToolFlags, package: &Package, env: &Env) -> &'f [String] {
    let applies = |rule: &Option<String>| {
        rule.as_ref().map_or(package.is_named, |rule| pattern::matches(rule, package, env))
    };
    flags.rules.iter().rfind(|(rule, _)| applies(rule)).map_or(&[], |(_, words)| words)
}

/// Prints a tool's error with the rest of its output.
fn reported(tool: &str, result: ToolResult, context: &Context) -> ToolResult {
    result.map_err(|error| {
        error.report(tool, context);
        ToolError::Reported
    })
}
