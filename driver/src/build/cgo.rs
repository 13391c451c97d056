//! The steps of a package that imports "C": `cmd/cgo`, the C compilers, and a trial link that shows
//! which symbols come from shared libraries.
//!
//! Each step is cached by itself, so an edit to Go code compiles no C of the package's own.

use std::path::Path;

use tuco_pack::ArchiveWriter;
use tuco_platform::Ability;
use tuco_text::quote;
use tuco_tool::bytes::{self, raw};
use tuco_tool::{Context, ToolError, ToolResult};

use super::Builder;
use super::compile::recorded_dir;
use super::script::{Cached, Step, args};
use crate::Result;
use crate::cache::Record;
use crate::cgo::{self, Language, Recipe};
use crate::files::{base_name, below, join};
use crate::key::{Hasher, Key};
use crate::load::PackageId;

const TYPES: &str = "_cgo_gotypes.go";
const DYNAMIC_IMPORTS: &str = "_cgo_import.go";
/// The header that goes with a library for C. cgo writes it only if the package exports something.
const EXPORT_HEADER: &str = "_cgo_install.h";
/// Empty members of an archive, which make the linker hand the program to the C linker.
const PREFERS_EXTERNAL: &str = "preferlinkext";
const TRIAL_FAILED: &str = "dynimportfail";

/// Writes the steps of one package into one folder.
struct Writer<'a> {
    builder: &'a Builder<'a>,
    id: PackageId,
    recipe: &'a Recipe,
    dir: &'a str,
}

/// What `cmd/cgo` leaves in the folder.
struct Generated {
    key: Key,
    /// The C files to compile into the package.
    c_files: Vec<String>,
}

impl Builder<'_> {
    /// `None` for a package without cgo.
    pub(super) fn recipe(&self, id: PackageId) -> Result<Option<&Recipe>> {
        let package = &self.graph[id];
        if !package.folder.uses_cgo() {
            return Ok(None);
        }
        let what = format_args!("{}: cgo", package.path());
        ToolError::unless_able(self.driver.configuration.target, Ability::Cgo, what)?;

        let make = || Recipe::new(self.driver, &self.cgo, package, self.tool_dir(package));
        self.units[id.0].recipe.get_or_init(make).as_ref().map(Some).map_err(ToolError::failed)
    }

    /// Adds the steps that come before the compiler. `sources` are the package's Go files, and
    /// become what is to be compiled. Returns the steps that add the results to the archive.
    pub(super) fn cgo(
        &self,
        id: PackageId,
        sources: &mut Vec<String>,
        steps: &mut Vec<Step>,
    ) -> Result<Vec<Step>> {
        let (package, env) = (&self.graph[id], &self.driver.env);
        let may_run_c_linker = env.uses_cgo() && env.target().has(Ability::Cgo);
        for object in package.folder.objects.iter().filter(|_| may_run_c_linker) {
            cgo::check_object(&self.actual(package, object), &self.cgo, env)
                .map_err(ToolError::failed)?;
        }

        let Some(recipe) = self.recipe(id)? else { return Ok(Vec::new()) };
        let writer = Writer { builder: self, id, recipe, dir: &self.work_dir(id) };
        let copies = writer.copy_overlaid(steps);
        let generated = writer.generate(sources, steps);
        let mut members = writer.compile_all(&generated, copies, steps);
        writer.find_dynamic_imports(&generated, &members, steps);
        sources.push(writer.file(DYNAMIC_IMPORTS));

        if recipe.prefers_external_linking {
            steps.push(Step::Write { path: writer.file(PREFERS_EXTERNAL), text: String::new() });
            members.push(writer.file(PREFERS_EXTERNAL));
        }
        let pack =
            |members| Step::Run("pack", [args!["r", writer.file("_pkg_.a")], members].concat());
        let then = vec![pack(args![writer.file(TRIAL_FAILED)])];
        let if_failed =
            Step::IfPresent { path: writer.file(TRIAL_FAILED), then, otherwise: Vec::new() };
        Ok(vec![pack(members), if_failed])
    }

    /// The Go files of a package as vet is to see them. cgo's are written into `dir`.
    pub fn files_for_vet(&self, id: PackageId, dir: &str) -> Result<Vec<String>> {
        let mut steps = Vec::new();
        let sources = self.generate_again(id, dir, &mut steps)?;
        self.perform_quietly(id, &steps).map(|()| sources)
    }

    /// Puts the header of what a main package exports beside its library.
    pub(super) fn install_header(&self, id: PackageId, library: &str) -> ToolResult {
        let package = &self.graph[id];
        if !package.folder.uses_cgo() {
            return Ok(());
        }

        let dir = join(&self.work_dir(id), "header");
        let mut steps = vec![Step::MakeDir(dir.clone())];
        self.generate_again(id, &dir, &mut steps)?;
        let path = join(&dir, EXPORT_HEADER);
        let header = Path::new(library).with_extension("h");
        let then = vec![Step::Program(args!["cp", &path, bytes::text(header)])];
        steps.push(Step::IfPresent { path, then, otherwise: Vec::new() });

        if self.driver.options.print_commands {
            let shell = self.shell();
            let folder = shell.word(self.tool_dir(package));
            self.print(format!("cd {folder}\n{}", shell.steps(&steps, &[])));
        }
        if self.driver.options.dry_run { Ok(()) } else { self.perform_quietly(id, &steps) }
    }

    /// Adds the steps that write cgo's outputs into `dir`, for a package whose archive may have
    /// come from the cache. Returns the Go files that the compiler sees.
    fn generate_again(
        &self,
        id: PackageId,
        dir: &str,
        steps: &mut Vec<Step>,
    ) -> Result<Vec<String>> {
        let package = &self.graph[id];
        let mut sources = package.go.iter().map(|source| self.actual(package, source)).collect();
        if let Some(recipe) = self.recipe(id)? {
            let writer = Writer { builder: self, id, recipe, dir };
            writer.copy_overlaid(steps);
            writer.generate(&mut sources, steps);
        }
        Ok(sources)
    }

    /// Compiling the package has shown any warnings.
    fn perform_quietly(&self, id: PackageId, steps: &[Step]) -> ToolResult {
        let context = self.driver.tools.clone().with_dir(self.tool_dir(&self.graph[id])).captured();
        let result = steps.iter().try_for_each(|step| self.perform(step, &context));
        result.inspect_err(|_| self.report(id, &context.stdout.take()))
    }

    pub(super) fn check_generated(&self, id: PackageId, context: &Context) -> ToolResult {
        let Some(recipe) = self.recipe(id)? else { return Ok(()) };
        [TYPES, DYNAMIC_IMPORTS].iter().try_for_each(|name| {
            let text = context.read(join(&self.work_dir(id), name))?;
            let text = bytes::escape(&text);
            recipe.check_generated(&text, &self.cgo, &self.driver.env).map_err(ToolError::failed)
        })
    }

    /// Takes the outputs from the cache, or performs the steps and keeps them there.
    pub(super) fn perform_cached(&self, cached: &Cached, context: &Context) -> ToolResult {
        let Cached { package, key, outputs, steps } = cached;
        let cache = &self.driver.cache;
        if let Some(record) = cache.get(*key).filter(|_| !self.driver.options.rebuild)
            && let Some(archive) = cache.open_file(record.content)
        {
            context.stdout.write(record.output);
            let members = tuco_pack::members(&archive).map_err(ToolError::failed)?;
            let mut made = outputs.iter().zip(members).filter(|(_, member)| member.name == "made");
            return made.try_for_each(|(path, member)| context.write(path, member.data));
        }

        let own = context.clone().captured();
        let result = steps.iter().try_for_each(|step| self.perform(step, &own));
        let output = own.stdout.take();
        context.stdout.write(&output);
        if result.is_err() || !self.is_as_loaded(*package) || self.is_interrupted() {
            return result;
        }

        let mut archive = ArchiveWriter::default();
        for path in outputs {
            match raw(path).exists() {
                true => archive.add("made", &context.read(path)?),
                false => archive.add("absent", &[]),
            }
        }
        let content = cache.put_file(&archive.finish())?;
        cache.put(*key, &Record { content, output, ..Record::default() })
    }
}

/// Spells cgo's names for C's types, functions and variables as the user wrote them.
pub(super) fn as_written(messages: &str) -> String {
    let generated = regex_lite::Regex::new(r"\b_C2?(?:type|func|var|macro)_(\w)");
    generated.expect("the pattern is valid").replace_all(messages, "C.$1").into()
}

impl Writer<'_> {
    fn file(&self, name: &str) -> String {
        join(self.dir, name)
    }

    /// Starts the key of a step. Its outputs hold the real name of the package's folder.
    fn hasher(&self, kind: &str) -> Hasher {
        let Builder { driver, graph, .. } = self.builder;
        let package = &graph[self.id];
        let mut hasher = Hasher::new(kind);
        hasher.key(driver.tools_key).text(package.path()).text(package.dir());
        hasher.text(recorded_dir(driver, package));
        hasher
    }

    fn cached(&self, key: Key, outputs: Vec<String>, steps: Vec<Step>) -> Step {
        Step::Cached(Cached { package: self.id, key, outputs, steps })
    }

    /// The C tools know no overlay, so they are given copies if it replaces any of their files.
    /// Returns whether it does.
    fn copy_overlaid(&self, steps: &mut Vec<Step>) -> bool {
        let package = &self.builder.graph[self.id];
        let files = || package.folder.foreign.iter().chain(&package.folder.headers);
        let is_overlaid = files().any(|source| {
            self.builder.actual(package, source) != join(package.dir(), &source.name)
        });
        for source in files().filter(|_| is_overlaid) {
            let original = self.builder.actual(package, source);
            steps.push(Step::Program(args!["cp", original, self.file(&source.name)]));
        }
        is_overlaid
    }

    fn generate(&self, sources: &mut Vec<String>, steps: &mut Vec<Step>) -> Generated {
        let package = &self.builder.graph[self.id];
        let mut hasher = self.hasher("cgo");
        hasher.key(self.recipe.preambles_key);

        let mut inputs = Vec::new();
        let mut renames = Vec::new();
        let mut c_files = args![self.file("_cgo_export.c")];
        let mut outputs =
            [TYPES, "_cgo_export.h", "_cgo_main.c"].map(|name| self.file(name)).to_vec();
        for source in package.folder.go.iter().filter(|source| source.is_cgo()) {
            let actual = self.builder.actual(package, source);
            let stem = source.name.trim_end_matches(".go");
            let covered = self.file(&format!("{stem}.cover.go"));
            let input = sources.iter_mut().find(|path| **path == actual || **path == covered);
            let input = input.expect("each of the folder's files is compiled");
            if *input == covered {
                // Its counters are numbered across all of the package's files.
                hasher.key(self.builder.inputs(self.id));
            }

            // cgo names its outputs after the name that it is told to record.
            let recorded = join(package.dir(), &source.name);
            renames.extend((*input != recorded).then(|| format!("{input}=>{recorded}")));
            let rewritten = self.file(&format!("{stem}.cgo1.go"));
            outputs.push(rewritten.clone());
            inputs.push(std::mem::replace(input, rewritten));
            c_files.push(self.file(&format!("{stem}.cgo2.c")));
        }
        sources.push(self.file(TYPES));
        outputs.extend_from_slice(&c_files);

        let mut args = args!["-objdir", format!("{}/", self.dir), "-importpath", package.path()];
        if package.is_command && self.builder.driver.options.build_mode.is_for_c() {
            hasher.text(EXPORT_HEADER);
            args.push(format!("-exportheader={}", self.file(EXPORT_HEADER)));
            outputs.push(self.file(EXPORT_HEADER));
        }
        let implied = package.location.cgo_imports();
        args.extend((!implied.contains(&cgo::RUNTIME)).then(|| "-import_runtime_cgo=false".into()));
        args.extend((!implied.contains(&"syscall")).then(|| "-import_syscall=false".into()));
        args.extend((!renames.is_empty()).then(|| format!("-trimpath={}", renames.join(";"))));
        let linker_flags = self.recipe.linker_flags.iter().map(|flag| quote(flag.as_bytes()));
        args.push(format!("-ldflags={}", linker_flags.collect::<Vec<_>>().join(" ")));
        args.extend(args!["--", "-I", self.dir]);
        args.extend_from_slice(&self.recipe.tools[&Language::C].flags);
        args.extend(inputs);

        let key = hasher.finish();
        steps.push(self.cached(key, outputs, vec![Step::Run("cgo", args)]));
        Generated { key, c_files }
    }

    /// Returns the objects.
    fn compile_all(
        &self,
        generated: &Generated,
        uses_copies: bool,
        steps: &mut Vec<Step>,
    ) -> Vec<String> {
        let package = &self.builder.graph[self.id];
        let mut inputs = Vec::new();
        for path in &generated.c_files {
            inputs.push((path.clone(), Language::C, self.recipe.preambles_key, generated.key));
        }
        for (source, unit) in package.folder.foreign.iter().zip(&self.recipe.units) {
            let path = if uses_copies { self.file(&source.name) } else { source.name.clone() };
            inputs.push((path, unit.language, unit.key, Key::default()));
        }

        let mut objects = Vec::new();
        let mut compilations = Vec::new();
        for (path, language, seed, origin) in inputs {
            let object = self.file(&format!("_x{:03}.o", objects.len() + 1));
            let key = self.hasher("c object").text(base_name(&path)).key(seed).key(origin).finish();
            let seed = Hasher::new("seed").key(seed).text(base_name(&path)).finish();
            let compile = self.compile(language, &path, &object, seed);
            compilations.push(self.cached(key, vec![object.clone()], vec![compile]));
            objects.push(object);
        }
        steps.push(Step::Together(compilations));
        objects
    }

    /// `seed` is for the names that the compiler would otherwise make up at random.
    fn compile(&self, language: Language, source: &str, object: &str, seed: Key) -> Step {
        let Builder { driver, graph, .. } = self.builder;
        let package = &graph[self.id];
        let tool = &self.recipe.tools[&language];
        let mut words = tool.command.clone();
        words.extend(args!["-I", self.builder.tool_dir(package)]);
        words.extend_from_slice(&tool.flags);
        words.extend(args!["-I", self.dir, format!("-frandom-seed={seed}")]);

        // Of the maps that fit a name, the last counts.
        let mut hide = |from: &str, to: &str| words.push(format!("-ffile-prefix-map={from}={to}"));
        if driver.options.trimpath {
            // The names are go's, which `__FILE__` shows.
            let vendor = graph.workspace.top().map(|top| join(&top.dir, "vendor"));
            let gopath = driver.env.gopath().into_iter().map(|root| (root, "GOPATH".to_owned()));
            let tree = match &package.location.module {
                Some(module) if module.version.is_empty() => {
                    Some((module.dir.clone(), module.path.clone()))
                }
                Some(module) => {
                    Some((module.dir.clone(), format!("{}@{}", module.path, module.version)))
                }
                None => None,
            };
            let others = gopath.chain([(driver.env.goroot.clone(), "GOROOT".into())]);
            let mut trees =
                vendor.map(|dir| (dir, "vendor".into())).into_iter().chain(tree).chain(others);
            let (dir, name) = trees
                .find(|(dir, _)| below(package.dir(), dir).is_some())
                .unwrap_or_else(|| (package.dir().into(), recorded_dir(driver, package)));
            hide(&dir, &format!("/_/{name}"));
        }
        hide(self.dir, "/tmp/go-build");
        Step::Program([words, args!["-o", object, "-c", source]].concat())
    }

    /// Links the objects into a program that nobody runs. If that fails, as when they need another
    /// package's C, only the C linker can link the real one.
    fn find_dynamic_imports(
        &self,
        generated: &Generated,
        objects: &[String],
        steps: &mut Vec<Step>,
    ) {
        let Builder { driver, graph, .. } = self.builder;
        let package = &graph[self.id];
        let mut hasher = self.hasher("dynamic imports");
        hasher.key(self.recipe.key).key(generated.key);

        let (main, program) = (self.file("_cgo_main.o"), self.file("_cgo_.o"));
        let language = if package.folder.has(Language::Cxx) { Language::Cxx } else { Language::C };
        let mut words = self.recipe.tools[&language].command.clone();
        words.extend(args!["-Wl,--no-gc-sections", "-o", &program, &main]);
        words.extend_from_slice(objects);
        for owner in graph.closure([self.id]).into_iter().map(|id| &graph[id]) {
            for object in &owner.folder.objects {
                hasher.key(object.content);
                words.push(self.builder.actual(owner, object));
            }
        }
        words.extend_from_slice(&self.recipe.linker_flags);

        let (imports, failed) = (self.file(DYNAMIC_IMPORTS), self.file(TRIAL_FAILED));
        let name = &package.folder.name;
        let mut args = args!["-dynpackage", name, "-dynimport", program, "-dynout", &imports];
        args.extend((package.path() == cgo::RUNTIME).then(|| "-dynlinker".into()));
        let trial = vec![
            self.compile(Language::C, &self.file("_cgo_main.c"), &main, self.recipe.key),
            // Relative names in the flags mean what they will in the real link.
            Step::Attempt { dir: driver.env.dir(), words, on_failure: failed.clone() },
            Step::IfPresent {
                path: failed.clone(),
                then: vec![Step::Write {
                    path: imports.clone(),
                    text: format!("package {name}\n"),
                }],
                otherwise: vec![Step::Run("cgo", args)],
            },
        ];
        steps.push(self.cached(hasher.finish(), vec![imports, failed], trial));
    }
}
