//! The action that makes an executable: `link` and `buildid`.

use std::fmt::Write as _;
use std::io::Write;
use std::path::Path;

use tuco_buildid::Seal;
use tuco_platform::{Ability, Target};
use tuco_text::quote;
use tuco_tool::bytes::raw;
use tuco_tool::{BuildMode, MappedFile, OutputFile, ToolError, ToolResult};

use super::info::BuildInfo;
use super::relink::Linking;
use super::revision::{GitError, Revision};
use super::script::{Step, args};
use super::{Builder, flags_for, outputs};
use crate::cache::Record;
use crate::cgo::{self, Language};
use crate::driver::Driver;
use crate::files::{join, parent};
use crate::godebug::{self, GodebugError};
use crate::key::{Hasher, Key};
use crate::load::{Package, PackageId};
use crate::options::as_flag;
use crate::{Result, disk, race, runtime};

/// Tells the linker whether to hand a program to the C linker, unless a flag does.
pub(super) const LINK_MODE_VARIABLE: &str = "GO_EXTLINK_ENABLED";

/// Where an executable goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    /// A file, by absolute path.
    File(String),
    /// The cache, under this name.
    Cache(String),
    /// The temporary folder, under this name.
    Work(String),
    /// It is linked only to show that it links.
    Nowhere,
}

/// An executable to make.
pub(crate) struct Program {
    pub main: PackageId,
    pub destination: Destination,
    /// Everything that is linked.
    pub packages: Vec<PackageId>,
    /// Covers the sources of every package, so it is known before any is compiled.
    pub key: Key,
    flags: Vec<String>,
    info: Vec<u8>,
}

/// What in the user's code or repository keeps a program from being linked.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ProgramError {
    #[error(transparent)]
    Godebug(#[from] GodebugError),
    #[error(transparent)]
    Revision(#[from] GitError),
    #[error("package plugin for {0} is not supported by tuco")]
    NoPlugins(&'static Target),
    #[error("{0} requires external (cgo) linking, but cgo is not enabled: set CGO_ENABLED=1")]
    ExternalWithoutCgo(String),
    #[error("-buildmode={0} makes a library, which cannot be run")]
    NotRunnable(&'static str),
    #[error("plugins need Go's runtime: leave out -runtime and TUCORUNTIME, or say -runtime=go")]
    PluginsOnOurRuntime,
}

impl Builder<'_> {
    pub fn program(
        &self,
        main: PackageId,
        destination: Destination,
    ) -> std::result::Result<Program, ProgramError> {
        let Self { driver, graph, .. } = *self;
        let package = &graph[main];
        let mode = crate::target::link_mode(&driver.env, &driver.options);
        if mode.is_library() && matches!(destination, Destination::Cache(_) | Destination::Work(_))
        {
            return Err(ProgramError::NotRunnable(mode.name()));
        }

        // A test always imports these, and perhaps copies of its own.
        let implied = ["runtime"].into_iter().chain(driver.options.race.then_some(race::PACKAGE));
        let implied = implied.filter(|_| package.test_main.is_none());
        let mut packages =
            graph.closure(implied.filter_map(|path| graph.standard(path)).chain([main]));
        let own_flags = flags_for(&driver.options.ldflags, package, &driver.env);
        let linker = self.bridge_to_c(own_flags, &mut packages)?;
        packages.retain(|&id| graph[id].has_code() || !graph[id].errors.is_empty());

        let is_test = package.test_main.is_some();
        let is_tested = |other: &&Package| other.for_test.as_deref() == Some(other.folder_path());
        let holders: Vec<_> =
            packages.iter().map(|&id| &graph[id]).filter(is_tested).chain([package]).collect();
        let godebug = godebug::default(driver, graph, &holders)?;
        let mut flags = Vec::from_iter(
            (!godebug.is_empty()).then(|| format!("-X=runtime.godebugDefault={godebug}")),
        );
        flags.extend(is_test.then(|| "-X=testing.testBinary=1".into()));
        flags.extend(driver.options.race.then(|| "-race".into()));
        // Nobody opens a debugger on an executable that is only run.
        flags.extend((!matches!(destination, Destination::File(_))).then(|| "-w".into()));
        flags.extend(linker.map(|command| format!("-extld={command}")));
        if mode == BuildMode::Plugin {
            flags.push(format!("-pluginpath={}", super::compile::symbol_path(driver, package)));
        }
        flags.extend_from_slice(own_flags);

        let is_stamped = driver
            .options
            .stamp_revision
            .unwrap_or(!is_test && matches!(destination, Destination::File(_)));
        let revision = if is_stamped { self.revision(package)? } else { None };
        let info = BuildInfo {
            driver,
            graph,
            main: package,
            packages: &packages,
            godebug: &godebug,
            profile: self.profile.as_ref().map_or("", |chosen| chosen.recorded_name(driver)),
            revision: revision.as_ref(),
        }
        .encode();

        let mut hasher = Hasher::new("link");
        hasher.text(mode.name()).list(&flags).text(&info).text(self.linked_goroot());
        hasher.list(driver.tools.var(LINK_MODE_VARIABLE));
        // The graph's order depends on what else is being built.
        let mut inputs: Vec<_> =
            packages.iter().map(|&id| self.inputs(id).0.to_le_bytes()).collect();
        inputs.sort_unstable();
        Ok(Program { main, destination, key: hasher.list(inputs).finish(), packages, flags, info })
    }

    /// Adds `runtime/cgo` to a program that the C linker is to link. If the program has that
    /// package, returns the command that is its C linker.
    fn bridge_to_c(
        &self,
        flags: &[String],
        packages: &mut Vec<PackageId>,
    ) -> std::result::Result<Option<&str>, ProgramError> {
        let Self { driver, graph, .. } = *self;
        let mode = driver.options.build_mode;
        let for_library = mode.is_library().then(|| format!("-buildmode={}", mode.name()));
        let on_request = cgo::links_externally(flags).then(|| "-linkmode=external".into());
        if let Some(flag) = for_library.or(on_request) {
            let bridge =
                graph.standard(cgo::RUNTIME).ok_or(ProgramError::ExternalWithoutCgo(flag))?;
            // A test may have copies of its own.
            let mut added = graph.closure([bridge]);
            added.retain(|&new| packages.iter().all(|&old| graph[old].path() != graph[new].path()));
            packages.extend(added);
        }

        let mut linked = packages.iter().map(|&id| &graph[id]);
        if !linked.clone().any(|package| package.path() == cgo::RUNTIME) {
            return Ok(None);
        }
        let has_plugins = mode == BuildMode::Plugin || linked.clone().any(runtime::loads_plugins);
        if has_plugins && !driver.env.target().has(Ability::Plugins) {
            return Err(ProgramError::NoPlugins(driver.configuration.target));
        }
        if has_plugins && runtime::choice(&driver.env, &driver.options) == runtime::DEFAULT {
            return Err(ProgramError::PluginsOnOurRuntime);
        }
        let has_cxx = linked.any(|package| package.folder.has(Language::Cxx));
        Ok(Some(if has_cxx { Language::Cxx } else { Language::C }.command(&driver.env)))
    }

    fn revision(&self, package: &Package) -> std::result::Result<Option<Revision>, GitError> {
        let root = Revision::find(self.driver, package)?;
        let Some((module, root)) = package.location.module.as_ref().zip(root) else {
            return Ok(None);
        };
        self.revisions
            .lock()
            .entry(module.path.clone())
            .or_insert_with(|| Revision::read(self.driver, module, root))
            .clone()
    }

    /// What `runtime.GOROOT` reports.
    fn linked_goroot(&self) -> &str {
        if self.driver.options.trimpath { "" } else { &self.driver.env.goroot }
    }

    /// Returns the path of the executable, which is empty if it goes nowhere.
    pub(super) fn build_program(&self, program: &Program) -> Result<String> {
        let path = self.link(program)?;
        if let Destination::File(library) = &program.destination
            && self.driver.options.build_mode.is_for_c()
        {
            self.install_header(program.main, library)?;
        }
        Ok(path)
    }

    fn link(&self, program: &Program) -> Result<String> {
        if let Some(path) = self.up_to_date(program).filter(|_| !self.driver.options.rebuild) {
            return Ok(path);
        }
        self.progress.started(self.graph[program.main].path());
        let key = self.trusted(program.key);
        let name = if let Destination::Work(name) | Destination::Cache(name) = &program.destination
        {
            name
        } else {
            "a.out"
        };
        let folder = if matches!(program.destination, Destination::Work(_)) { "" } else { "/exe" };
        let linked = format!("{}{folder}/{name}", self.work_dir(program.main));
        if self.driver.options.print_commands {
            self.print_link(program, key, &linked)?;
        }
        if self.driver.options.dry_run {
            return Ok(linked);
        }
        let context = self.driver.tools.clone().with_var("GOROOT", self.linked_goroot());
        // What the C linker is given, and what it leaves, is then swept with the rest.
        let context = context.with_var("TMPDIR", &self.work).captured();
        let start = std::time::Instant::now();
        let (executable, result) = loop {
            let linking = Linking::new(self, program, key, self.direct_path(program))?;
            let steps = self.link_steps(program, key, &linked, |id| self.archive(id))?;
            let result = steps.iter().try_for_each(|step| linking.perform(step, &context));
            if !linking.was_disturbed() {
                break (linking.executable.into_inner(), result);
            }
            context.stdout.take();
        };
        self.times.record(
            super::times::Activity::Link,
            self.graph[program.main].description(),
            start,
        );
        let mut output = context.stdout.take();
        if result.is_err() {
            output.extend(runtime::advice(self.driver, &output).bytes());
        }
        self.report(program.main, &output);
        result?;
        match executable {
            Some(executable) => self.commit(program, key, executable),
            None => self.deliver(program, key, linked),
        }
    }

    /// Where the linker can write the executable so that it need not be copied.
    fn direct_path(&self, program: &Program) -> Option<String> {
        match &program.destination {
            Destination::File(path) => {
                let is_plain = !OutputFile::is_stream(Path::new(path));
                let has_folder = disk::metadata(parent(path)).is_ok_and(|folder| folder.is_dir());
                (is_plain && has_folder && check_replaceable(path).is_ok()).then(|| path.clone())
            }
            Destination::Cache(_) => self.driver.cache.draft_path(program.key),
            Destination::Work(_) | Destination::Nowhere => None,
        }
        .filter(|_| !self.driver.options.keep_work)
    }

    /// Delivers what was written for the [`direct_path`](Self::direct_path).
    fn commit(&self, program: &Program, key: Key, executable: OutputFile) -> Result<String> {
        let path = match &program.destination {
            Destination::File(path) => path,
            Destination::Cache(name) => {
                return self.driver.cache.take_program(key, name, executable);
            }
            Destination::Work(_) | Destination::Nowhere => unreachable!("they have no such path"),
        };

        if self.has_own_id(program) {
            outputs::seal(&executable, path)?;
        }
        executable.commit_lazily().map_err(|error| ToolError::file(path, error))?;
        // If another build has replaced it already, its id will tell.
        _ = disk::open(path).map(|file| self.touch(path, &file, key));
        Ok(path.clone())
    }

    /// A hash of the program, which is at `path`. Unlike its key, this is the same after an edit
    /// that leaves no trace in the executable.
    pub fn content(&self, program: &Program, path: &str) -> Key {
        let file = MappedFile::open(Path::new(path)).ok().filter(|_| self.has_own_id(program));
        let seal = file.and_then(|file| Seal::of(&file).ok());
        seal.map_or(self.trusted(program.key), |seal| Key(seal.content))
    }

    /// The path of the executable, if it need not be linked again.
    pub fn up_to_date(&self, program: &Program) -> Option<String> {
        match &program.destination {
            Destination::File(path) => {
                disk::metadata(path).ok().filter(disk::Metadata::is_file)?;
                let file = disk::open(path).ok()?;
                if !self.is_intact(path, &file, program.key) {
                    return None;
                }
                if !self.driver.options.dry_run {
                    self.touch(path, &file, program.key);
                }
                Some(path.clone())
            }
            Destination::Cache(name) => self.driver.cache.program(program.key, name),
            Destination::Work(_) => None,
            // Programs that read the commands look for the link.
            Destination::Nowhere if self.driver.options.print_commands => None,
            Destination::Nowhere => {
                self.driver.cache.get(links_key(program.key)).map(|_| String::new())
            }
        }
    }

    fn link_steps(
        &self,
        program: &Program,
        key: Key,
        linked: &str,
        archive: impl Fn(PackageId) -> Result<String>,
    ) -> Result<Vec<Step>> {
        let mut config = String::new();
        for &id in &program.packages {
            _ = writeln!(config, "packagefile {}={}", self.graph[id].path(), archive(id)?);
        }
        _ = writeln!(config, "modinfo {}", quote(&program.info));
        let path = join(&self.work_dir(program.main), "importcfg.link");
        let mode = crate::target::link_mode(&self.driver.env, &self.driver.options);
        let own = args![
            "-o",
            linked,
            "-importcfg",
            &path,
            format!("-buildmode={}", mode.name()),
            format!("-buildid={0}/{0}", key.to_build_id())
        ];
        let link =
            Step::Run("link", [own, program.flags.clone(), args![archive(program.main)?]].concat());
        Ok(vec![Step::MakeDir(parent(linked).into()), Step::Write { path, text: config }, link])
    }

    fn print_link(&self, program: &Program, key: Key, linked: &str) -> ToolResult {
        let shell = self.shell();
        let steps = self.link_steps(program, key, linked, |id| Ok(self.archive_name(id)))?;
        let variables = Vec::from_iter(self.driver.options.trimpath.then_some(("GOROOT", "")));
        let mut script = format!(
            "cd {}\n{}",
            shell.word(&self.driver.env.dir()),
            shell.steps(&steps, &variables)
        );
        if let Destination::File(path) = &program.destination {
            let mut steps = Vec::from_iter(
                self.has_own_id(program).then(|| Step::Run("buildid", args!["-seal", linked])),
            );
            steps.extend((!raw(parent(path)).is_dir()).then(|| Step::MakeDir(parent(path).into())));
            // A device, such as /dev/null, must not be replaced.
            let command = if OutputFile::is_stream(Path::new(path)) { "cp" } else { "mv" };
            _ = writeln!(
                script,
                "{}{command} {} {}",
                shell.steps(&steps, &[]),
                shell.word(linked),
                shell.word(path)
            );
        }
        self.print(script);
        Ok(())
    }

    /// Copies a finished archive to `path`.
    pub fn install_archive(&self, id: PackageId, path: &str) -> ToolResult {
        let Driver { options, tools, .. } = self.driver;
        if options.print_commands {
            let copy = Step::Program(args!["cp", self.archive_name(id), path]);
            self.print(self.shell().steps(&[Step::MakeDir(parent(path).into()), copy], &[]));
        }
        if options.dry_run { Ok(()) } else { install(path, &tools.read(self.archive(id)?)?, 0o666) }
    }

    fn deliver(&self, program: &Program, key: Key, linked: String) -> Result<String> {
        let (cache, context) = (&self.driver.cache, &self.driver.tools);
        let path = match &program.destination {
            Destination::Work(_) => return Ok(linked),
            Destination::Nowhere => {
                cache.put(links_key(key), &Record::default()).map(|()| String::new())?
            }
            Destination::Cache(name) => cache.put_program(key, name, &context.read(&linked)?)?,
            Destination::File(path) => {
                let mut bytes = context.read(&linked)?;
                if self.has_own_id(program) {
                    let seal =
                        Seal::of(&bytes).map_err(|problem| ToolError::file(path, problem))?;
                    seal.apply(&mut bytes);
                }
                let permissions =
                    if self.driver.options.build_mode.is_library() { 0o666 } else { 0o777 };
                install(path, &bytes, permissions).map(|()| path.clone())?
            }
        };
        if !self.driver.options.keep_work {
            _ = disk::remove_file(linked);
        }
        Ok(path)
    }

    /// Whether the result has a build id to update: the driver's, and not one from `-ldflags`. An
    /// archive for C has no place for one.
    fn has_own_id(&self, program: &Program) -> bool {
        let sets_id = |flag: &String| as_flag(flag).is_some_and(|(name, _)| name == "buildid");
        self.driver.options.build_mode != BuildMode::CArchive && !program.flags.iter().any(sets_id)
    }
}

fn links_key(program: Key) -> Key {
    Hasher::new("links").key(program).finish()
}

/// Refuses to overwrite something that a build did not make.
fn check_replaceable(path: &str) -> ToolResult {
    let is_foreign = |file: MappedFile| {
        !file.is_empty()
            && ![&b"\x7fELF"[..], b"!<arch>\n", b"MZ", b"\0asm", b"\xcf\xfa\xed\xfe"]
                .iter()
                .any(|magic| file.starts_with(magic))
    };
    let problem = match disk::metadata(path) {
        Ok(existing) if existing.is_dir() => Some("is a directory"),
        Ok(existing)
            if existing.is_file() && MappedFile::open(Path::new(path)).is_ok_and(is_foreign) =>
        {
            Some("is not an object file")
        }
        _ => None,
    };
    if let Some(problem) = problem {
        return Err(ToolError::failed(format!(
            "build output {path:?} already exists and {problem}"
        )));
    }
    Ok(())
}

/// Puts an output in its place.
fn install(path: &str, bytes: &[u8], mode: u32) -> ToolResult {
    check_replaceable(path)?;
    let write = || {
        disk::create_dir_all(parent(path))?;
        let output = OutputFile::create_unseen(Path::new(path), mode)?;
        output.file().write_all(bytes)?;
        output.commit()
    };
    write().map_err(|error| ToolError::file(path, error))
}
