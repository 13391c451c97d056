//! Takes each package from the build, through vet and its test, to a verdict.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::time::SystemTime;

use parking_lot::Mutex;
use tuco_tool::bytes::{self, raw};
use tuco_tool::{Context, ToolError, ToolResult};

use super::coverage::{self, Profiles};
use super::execute::{execute, remark};
use super::report::{Reporter, Verdict};
use super::results::{Outcome, Results};
use super::settings::Settings;
use super::vet::Vet;
use crate::build::script::args;
use crate::build::{Builder, Destination, Format, Goal, Program, events};
use crate::cache::Record;
use crate::files::join;
use crate::key::{Hasher, Key};
use crate::load::{COMMAND_LINE, Package, PackageId};
use crate::{Result, disk, process, shadow};

/// A package on the command line.
pub(super) struct Subject {
    pub package: PackageId,
    pub task: Task,
    /// What vet looks at.
    pub checked: Vec<PackageId>,
}

pub(super) enum Task {
    Test,
    /// It has no test files.
    Compile,
    /// It cannot be built, for this reason.
    Refuse(String),
}

/// What is known of a subject's test when its turn comes.
enum Ready<'p> {
    /// What an earlier run left.
    Cached(Outcome),
    Linked(&'p Program, String),
    NotLinked(&'p Program),
    /// There is no test.
    Absent,
}

pub(super) struct Runner<'a> {
    builder: &'a Builder<'a>,
    settings: &'a Settings,
    /// What tests run in, but for the folder.
    context: &'a Context,
    vet: Option<Vet<'a>>,
    profiles: Option<&'a Profiles<'a>>,
    reporter: Reporter<'a>,
    has_failed: AtomicBool,
}

impl<'a> Runner<'a> {
    pub fn new(
        builder: &'a Builder<'a>,
        settings: &'a Settings,
        context: &'a Context,
        vet: Option<Vet<'a>>,
        profiles: Option<&'a Profiles<'a>>,
        reporter: Reporter<'a>,
    ) -> Self {
        Self {
            builder,
            settings,
            context,
            vet,
            profiles,
            reporter,
            has_failed: AtomicBool::new(false),
        }
    }

    /// `programs` has one entry for each subject that has a test.
    pub fn run(&self, subjects: &[Subject], programs: &[Program]) -> ToolResult {
        let (mut early, mut wanted) = (Vec::new(), Vec::new());
        let mut programs = programs.iter();
        for (index, subject) in subjects.iter().enumerate() {
            match subject.task {
                Task::Test => {
                    let program = programs.next().expect("each test has a program");
                    match self.with_results(subject, program.key, |results| results.get()).flatten()
                    {
                        Some(outcome) => early.push((index, Ready::Cached(outcome))),
                        None => wanted.push((index, Goal::Program(program))),
                    }
                }
                Task::Compile => wanted.push((index, Goal::Package(subject.package))),
                Task::Refuse(_) => early.push((index, Ready::Absent)),
            }
        }
        let (owners, goals): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
        // Built first, so that the tests find most of what they import in the cache.
        let links = goals.iter().any(|goal| matches!(goal, Goal::Program(_)));
        let links = links && !self.builder.driver.options.dry_run;
        self.vet.iter().filter(|_| links).try_for_each(|vet| vet.program().map(drop))?;

        let mut built = Ok(());
        self.conclude_all(subjects, |send| {
            early.into_iter().for_each(|(index, ready)| send(index, ready));
            built = self.builder.run_in_turn(&goals, &|at, path| {
                let ready = match (goals[at], path) {
                    (Goal::Program(program), Some(path)) => Ready::Linked(program, path),
                    (Goal::Program(program), None) => Ready::NotLinked(program),
                    (Goal::Package(_), _) => Ready::Absent,
                };
                send(owners[at], ready);
            });
        });
        if self.has_failed.load(Ordering::Relaxed) { Err(ToolError::Reported) } else { built }
    }

    /// Concludes each subject that `build` sends, meanwhile or afterwards.
    fn conclude_all<'p>(
        &self,
        subjects: &[Subject],
        build: impl FnOnce(&(dyn Fn(usize, Ready<'p>) + Sync)),
    ) {
        let (sender, receiver) = channel();
        let send = move |index, ready| _ = sender.send((index, ready));
        if self.settings.is_serial(subjects.len()) {
            build(&{ send });
            let mut all: Vec<_> = receiver.into_iter().collect();
            all.sort_by_key(|&(index, _)| index);
            return all
                .into_iter()
                .for_each(|(index, ready)| self.conclude(index, &subjects[index], &ready));
        }
        // As with go, events tell of the tests' starts in the order of the command line.
        let held = Mutex::new((0, BTreeMap::new()));
        let send = move |index, ready| {
            if !self.settings.flags.json {
                return send(index, ready);
            }
            let (next, waiting) = &mut *held.lock();
            waiting.insert(index, ready);
            while let Some(ready) = waiting.remove(next) {
                send(*next, ready);
                *next += 1;
            }
        };

        let receiver = Mutex::new(receiver);
        let next = || receiver.lock().recv().ok();
        std::thread::scope(|scope| {
            for _ in 0..self.builder.driver.pool.current_num_threads().min(subjects.len()) {
                scope.spawn(|| {
                    std::iter::from_fn(next)
                        .for_each(|(index, ready)| self.conclude(index, &subjects[index], &ready))
                });
            }
            build(&{ send });
        });
    }

    fn conclude(&self, index: usize, subject: &Subject, ready: &Ready<'_>) {
        let (builder, flags) = (self.builder, &self.settings.flags);
        let is_abandoned = builder.is_interrupted()
            || flags.test.failfast && self.has_failed.load(Ordering::Relaxed);
        let obstacle = (!is_abandoned).then(|| self.obstacle(subject, ready)).flatten();
        let culprit = obstacle.map_or(String::new(), |(id, _)| builder.graph[id].description());
        let culprit = if builder.format == Format::Text { String::new() } else { culprit };
        if !culprit.is_empty() {
            builder.driver.env.context.stdout.write(events::failure(&culprit));
        }
        let verdict = self.reporter.report(
            index,
            builder.graph[subject.package].path(),
            &culprit,
            &mut |show| match (obstacle, ready) {
                (Some((_, stage)), _) => Verdict::NotBuilt(stage),
                _ if is_abandoned => Verdict::Silent,
                (_, Ready::Cached(outcome)) => self.replay(index, outcome, show),
                (_, Ready::Linked(..)) if flags.compile_only => Verdict::Silent,
                (_, Ready::Linked(program, path)) => {
                    let verdict = self.test(index, subject, program, path, show);
                    verdict.unwrap_or_else(|error| fail(&error, show))
                }
                _ => self.untested(index, subject, show).unwrap_or_else(|error| fail(&error, show)),
            },
        );
        if verdict
            .map_err(|error| builder.print(format!("tuco: {error}\n")))
            .map_or(true, |verdict| verdict.is_failure())
            || is_abandoned
        {
            self.has_failed.store(true, Ordering::Relaxed);
        }
        if let Ready::Linked(Program { destination: Destination::Work(_), .. }, path) = ready
            && !builder.driver.options.keep_work
        {
            _ = disk::remove_file(path);
        }
    }

    /// The package that keeps a test from running, and the stage at which it does. The reason has
    /// been printed.
    fn obstacle(&self, subject: &Subject, ready: &Ready<'_>) -> Option<(PackageId, &'static str)> {
        let builder = self.builder;
        let first_unbuilt =
            |root| builder.graph.closure([root]).into_iter().find(|&id| !builder.is_built(id));
        let unbuilt = match (&subject.task, ready) {
            (Task::Refuse(problem), _) => {
                builder.report(subject.package, format!("{problem}\n").as_bytes());
                return Some((subject.package, "setup"));
            }
            (_, Ready::Cached(_)) => return None,
            (_, Ready::NotLinked(program)) => first_unbuilt(program.main).or(Some(program.main)),
            (_, Ready::Absent) => first_unbuilt(subject.package),
            (_, Ready::Linked(..)) => None,
        };
        let is_faulted = |&id: &PackageId| match self.vet.as_ref().map(|vet| vet.check(id)) {
            None | Some(Ok(())) => false,
            Some(Err(ToolError::Reported)) => true,
            Some(Err(error)) => {
                builder.report(id, format!("tuco: {error}\n").as_bytes());
                true
            }
        };
        unbuilt
            .or_else(|| subject.checked.iter().copied().filter(is_faulted).min())
            .map(|id| (id, "build"))
    }

    fn test(
        &self,
        index: usize,
        subject: &Subject,
        program: &Program,
        path: &str,
        show: &mut dyn FnMut(&[u8]),
    ) -> Result<Verdict> {
        let (builder, settings, package) =
            (self.builder, self.settings, &self.builder.graph[subject.package]);
        // vet has passed, and the edit may have changed nothing in the executable.
        let key = builder.trusted(program.key);
        if self.is_repeatable() {
            let record = Record { interface: builder.content(program, path), ..Record::default() };
            builder.driver.cache.put(self.content_key(key), &record)?;
        }
        let earlier = self.with_results(subject, key, |results| results.get());
        if let Some(outcome) = earlier.flatten() {
            return Ok(self.replay(index, &outcome, show));
        }

        let log = join(&builder.work, &format!("testlog{}.txt", program.main.0));
        let mut line = [settings.wrapper.clone(), args![path]].concat();
        line.extend(self.is_repeatable().then(|| format!("-test.testlogfile={log}")));
        if settings.is_fuzzing() {
            line.push(format!(
                "-test.fuzzcachedir={}/fuzz/{}",
                builder.driver.env.cache_dir()?,
                package.path()
            ));
        }
        if let Some(profiles) = self.profiles {
            line.extend(profiles.prepare(subject.package)?);
        }
        line.extend_from_slice(&settings.arguments);
        if builder.driver.options.print_commands {
            let shell = builder.shell();
            builder.print(format!("cd {}\n{}\n", shell.word(package.dir()), shell.words(&line)));
        }
        if builder.driver.options.dry_run {
            return Ok(Verdict::Silent);
        }

        let mut command = process::command(&line[0], &self.context_for(package));
        command
            .args(line[1..].iter().map(bytes::word))
            .env("PWD", bytes::word(self.shown_dir(package)));
        // The programs that a test builds and runs add to its coverage.
        command.envs(
            self.profiles
                .map(|profiles| ("GOCOVERDIR", bytes::word(profiles.dir(subject.package)))),
        );
        let (started, is_live) = (SystemTime::now(), settings.shows_passes());
        let finished = execute(command, settings.patience, settings.is_streamed(), |chunk| {
            if is_live {
                show(chunk)
            }
        })?;
        let time = format!("{:.3}s", finished.elapsed.as_secs_f64());
        let profile = self.profiles.map_or(Vec::new(), |profiles| profiles.read(subject.package));
        self.profiles.iter().for_each(|profiles| profiles.add(index, profile.clone()));
        if !finished.has_passed {
            show(if is_live { &[] } else { &finished.output });
            return Ok(Verdict::Failed(time));
        }
        let verdict = self.passed(&time, &finished.output);
        let outcome = Outcome { output: finished.output, profile };
        let save = |results: Results<'_>| {
            results.put(disk::read(&log).unwrap_or_default(), started, outcome)
        };
        self.with_results(subject, builder.trusted(program.key), save).transpose()?;
        Ok(verdict)
    }

    fn replay(&self, index: usize, outcome: &Outcome, show: &mut dyn FnMut(&[u8])) -> Verdict {
        show(if self.settings.shows_passes() { &outcome.output } else { &[] });
        self.profiles.iter().for_each(|profiles| profiles.add(index, outcome.profile.clone()));
        self.passed("(cached)", &outcome.output)
    }

    fn passed(&self, time: &str, output: &[u8]) -> Verdict {
        let coverage = self.settings.sums_up_coverage().then(|| coverage::remark(output));
        Verdict::Passed(format!("{time}{}{}", coverage.unwrap_or_default(), remark(output)))
    }

    fn untested(
        &self,
        index: usize,
        subject: &Subject,
        show: &mut dyn FnMut(&[u8]),
    ) -> Result<Verdict> {
        let added = self.profiles.map(|profiles| profiles.add_untested(index, subject.package));
        let Some(line) = added.transpose()?.flatten() else { return Ok(Verdict::NoTests) };
        show(&line);
        Ok(Verdict::Uncovered)
    }

    fn context_for(&self, package: &Package) -> Context {
        let context = self.context.clone().with_dir(self.builder.tool_dir(package));
        match self.place_in_shadow(package) {
            Some((root, _)) => context.with_var("GOROOT", root),
            None => context,
        }
    }

    /// A test of the Go tree finds itself in the shadow, so that `../../bin/go` is the go command
    /// that it is given.
    fn shown_dir(&self, package: &Package) -> String {
        let shown = self.place_in_shadow(package).map(|(root, path)| join(&root, path));
        shown.unwrap_or_else(|| self.builder.tool_dir(package).into())
    }

    /// For a package of the Go tree, the name by which its test knows the shadow, and its folder
    /// below that.
    fn place_in_shadow<'p>(&self, package: &'p Package) -> Option<(String, &'p str)> {
        let env = &self.builder.driver.env;
        let path = crate::files::below(package.dir(), &env.goroot)?;
        Some((shadow::name_from_within(self.context.var("GOROOT")?, env), path))
    }

    fn is_repeatable(&self) -> bool {
        let options = &self.builder.driver.options;
        self.settings.is_repeatable
            && !self.settings.keeps_executable()
            && !options.rebuild
            && !options.dry_run
    }

    /// Leads from a program that vet has passed to the hash of its executable.
    fn content_key(&self, program: Key) -> Key {
        Hasher::new("test's content").key(program).text(&self.settings.flags.vet).finish()
    }

    /// Calls `f` with the cached results of a test, unless they must not be used.
    fn with_results<T>(
        &self,
        subject: &Subject,
        program: Key,
        f: impl FnOnce(Results<'_>) -> T,
    ) -> Option<T> {
        let (driver, package) = (self.builder.driver, &self.builder.graph[subject.package]);
        let roots = driver.env.gopath().into_iter().chain([driver.env.goroot.clone()]);
        let root = package.location.module.as_ref().map(|module| module.dir.clone());
        let root = root
            .or_else(|| {
                roots.into_iter().find(|root| crate::files::below(package.dir(), root).is_some())
            })
            .filter(|_| self.is_repeatable() && package.path() != COMMAND_LINE)?;
        let mut hasher = Hasher::new("test");
        hasher
            .key(driver.cache.get(self.content_key(program))?.interface)
            .list(&self.settings.arguments)
            .text(&self.settings.flags.vet)
            .text(package.dir());
        self.profiles.iter().for_each(|profiles| profiles.hash(&mut hasher));
        let key = hasher.text(driver.cache.test_epoch()).finish();
        let mains = self.builder.graph.workspace.modules.iter().map(|main| main.dir.as_str());
        let roots: Vec<_> = mains.chain([root.as_str()]).map(|dir| raw(dir).into()).collect();
        Some(f(Results {
            cache: &driver.cache,
            key,
            context: &self.context_for(package),
            roots: &roots,
        }))
    }
}

fn fail(error: &ToolError, show: &mut dyn FnMut(&[u8])) -> Verdict {
    show(format!("tuco: {error}\n").as_bytes());
    Verdict::Failed("0.000s".into())
}
