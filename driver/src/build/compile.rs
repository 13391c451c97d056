//! The action that makes a package's archive: `asm -gensymabis`, `compile`, `asm` and `pack`.

use std::fmt::Write;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tuco_compile::{ExportData, Host, Profile, Reads, Wanted, Written};
use tuco_pack::ArchiveWriter;
use tuco_tool::bytes::raw;
use tuco_tool::{BuildMode, Context, MappedFile, ToolError, ToolResult};

use super::cover::is_named_by_folder;
use super::script::{Step, args};
use super::times::Activity;
use super::{Builder, flags_for};
use crate::Result;
use crate::cache::Record;
use crate::cgo::{CgoError, Recipe};
use crate::disk;
use crate::driver::Driver;
use crate::files::{Stamp, base_name, below, join, read_stamped};
use crate::key::{Hasher, Key};
use crate::load::{Package, PackageId, Source};
use crate::options::as_flag;

/// Standard packages with functions whose bodies are in the runtime, with no `go:linkname` on their
/// side to say so.
const INCOMPLETE: [&str; 10] = [
    "bytes",
    "internal/poll",
    "net",
    "os",
    "runtime/metrics",
    "runtime/pprof",
    "runtime/trace",
    "sync",
    "syscall",
    "time",
];
const TEST_MAIN: &str = "_testmain.go";

/// How far the build of one package has got.
#[derive(Default)]
pub(super) struct Unit {
    /// A hash of all that goes into it, imports aside.
    inputs: OnceLock<Key>,
    pub recipe: OnceLock<std::result::Result<Recipe, CgoError>>,
    /// A hash of the inputs of it and of all that it imports, directly or not.
    lineage: OnceLock<Key>,
    /// Set as soon as importers may start. `None` in a dry run, unless the package is in the cache.
    interface: OnceLock<Option<Key>>,
    /// A hash of the interfaces of it and of all that it imports, directly or not.
    interfaces: OnceLock<Option<Key>>,
    /// Set if the cache had the archive, whose export data may be fuller than was asked for.
    cached_for: OnceLock<Readers>,
    exports: OnceLock<Arc<ExportData>>,
    /// The hash of the archive, and whether it came from the cache, whose copy may yet prove
    /// damaged.
    archive: OnceLock<(Key, bool)>,
    /// The file that `archive` names, unless it is missing or damaged.
    sound: OnceLock<Option<(Key, Arc<MappedFile>)>>,
    /// The archive once it is known to be sound, or has been made again.
    checked: OnceLock<Option<(Key, Arc<MappedFile>)>>,
}

/// Whether the export data must also describe the package to Go's own tools, such as vet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Readers {
    Tuco,
    /// They need its types. Positions in other packages may be missing or out of date.
    TypeCheckers,
    /// They may show any position, so its imports have these readers too, and a change to any of
    /// them counts. The archive may leave the build, so only this kind is not shallow.
    GoTools,
}

impl Readers {
    const ALL: [Self; 3] = [Self::Tuco, Self::TypeCheckers, Self::GoTools];
}

/// The part of the key of a package that does not depend on its imports.
fn hash_inputs(driver: &Driver, package: &Package) -> Key {
    let mut hasher = hash_settings(driver, package);
    package.sources().for_each(|source| _ = hasher.text(&source.name).key(source.content));
    package
        .embeds
        .patterns
        .iter()
        .for_each(|(pattern, names)| _ = hasher.text(pattern).list(names));
    hasher.finish()
}

/// The same without the package's files.
pub(super) fn hash_settings(driver: &Driver, package: &Package) -> Hasher {
    let (mut hasher, options) = (Hasher::new("package"), &driver.options);
    hasher.key(driver.tools_key).text(package.path()).flag(package.is_command);
    switches(driver, package).for_each(|switch| _ = hasher.text(switch));
    hasher
        .text(package.language(driver.configuration.release).to_le_bytes())
        .text(package.test_main.as_deref().unwrap_or_default());
    let flags =
        [&options.gcflags, &options.asmflags].map(|flags| flags_for(flags, package, &driver.env));
    hasher.list(flags[0]).list(flags[1]).flag(options.trimpath).text(recorded_dir(driver, package));
    // The tools record a folder of the Go tree as one under `$GOROOT`.
    hasher.flag(!options.trimpath && below(package.dir(), &driver.env.goroot).is_some());
    // Flags can make the tools print the real names of files.
    hasher.text(if flags.iter().all(|flags| flags.is_empty()) { "" } else { package.dir() });
    if let Some(mode) = package.cover {
        hasher.text(mode.name()).text(if is_named_by_folder(package) { package.dir() } else { "" });
    }
    hasher
}

/// The compiler's switches that the driver chooses. Both the command and its key take them from
/// here.
fn switches(driver: &Driver, package: &Package) -> impl Iterator<Item = &'static str> {
    let is_standard = package.location.is_standard;
    let has_other_code = !package.folder.assembly.is_empty()
        || !package.folder.objects.is_empty()
        || package.folder.uses_cgo();
    let all = [
        ("-std", is_standard),
        ("-complete", !(has_other_code || is_standard && INCOMPLETE.contains(&package.path()))),
        ("-nolocalimports", true),
        // The keys know better whether an import has changed in a way that matters.
        ("-fingerprints=false", true),
        // About 100 KB of code.
        ("-partsize=40000", true),
        ("-d=libfuzzer", package.counts_edges),
        ("-race", driver.options.race),
        ("-raceshortcuts", driver.has_race_shortcuts),
        ("-tucoruntime", crate::runtime::is_ours(driver)),
    ];
    let chosen = all.into_iter().filter_map(|(switch, is_on)| is_on.then_some(switch));
    chosen.chain(driver.options.build_mode.code_flag())
}

/// What the executable calls the package's folder.
pub(super) fn recorded_dir(driver: &Driver, package: &Package) -> String {
    match &package.location.module {
        _ if !driver.options.trimpath => package.dir().into(),
        _ if package.folder_path() == crate::load::COMMAND_LINE => ".".into(),
        Some(module) if !module.version.is_empty() => {
            format!(
                "{}@{}{}",
                module.path,
                module.version,
                &package.folder_path()[module.path.len()..]
            )
        }

        _ => package.folder_path().into(),
    }
}

impl Builder<'_> {
    pub(super) fn inputs(&self, id: PackageId) -> Key {
        *self.units[id.0].inputs.get_or_init(|| {
            let mut own = hash_inputs(self.driver, &self.graph[id]);
            if let Some(profile) = &self.profile {
                own = Hasher::new("profiled package").key(own).key(profile.key).finish();
            }
            match self.recipe(id) {
                Ok(None) => own,
                // Nothing is ever kept under the key of a package that has no recipe.
                recipe => {
                    let key = recipe.ok().flatten().map(|recipe| recipe.key);
                    Hasher::new("cgo package").key(own).key(key.unwrap_or_default()).finish()
                }
            }
        })
    }

    fn lineage(&self, id: PackageId) -> Key {
        *self.units[id.0].lineage.get_or_init(|| {
            let mut hasher = Hasher::new("lineage");
            hasher.key(self.inputs(id));
            self.imports(id)
                .fold(&mut hasher, |hasher, (_, import)| hasher.key(self.lineage(import)))
                .finish()
        })
    }

    /// The imports that have archives, as written and by id.
    pub fn imports(&self, id: PackageId) -> impl Iterator<Item = (&str, PackageId)> {
        let imports =
            self.graph[id].imports.iter().filter(|import| self.graph[import.package].has_code());
        imports.map(|import| (import.written.as_str(), import.package))
    }

    /// Makes the archive or finds it in the cache. `release_importers` is called as soon as they
    /// can start.
    pub(super) fn build_package(
        &self,
        id: PackageId,
        release_importers: &(dyn Fn() + Sync),
    ) -> ToolResult {
        let (unit, options) = (&self.units[id.0], &self.driver.options);
        let publish = |interface| _ = unit.interface.set(interface).map(|()| release_importers());
        // Fuller export data serves as well.
        let is_forced = options.rebuild || self.inspected == Some(id);
        let usable =
            Readers::ALL.into_iter().filter(|&readers| readers >= self.readers[id.0] && !is_forced);
        let mut keys = usable.filter_map(|readers| Some((readers, self.key(id, readers)?)));
        let exact =
            keys.clone().find_map(|(readers, key)| Some((readers, self.driver.cache.get(key)?)));
        let reused = || match options.dry_run {
            true => None,
            false => keys.find_map(|(readers, key)| Some((readers, self.reuse(id, readers, key)?))),
        };
        if let Some((readers, record)) = exact.or_else(reused) {
            self.report(id, &record.output);
            _ = unit.cached_for.set(readers);
            _ = unit.archive.set((record.content, true));
            publish(Some(record.interface));
        } else if options.dry_run {
            self.announce(id, &self.steps(id, &self.all_below(id))?);
            publish(None);
        } else {
            _ = unit.archive.set((self.compile(id, &|interface| publish(Some(interface)))?, false));
        }
        Ok(())
    }

    /// Whether a package has its archive, or needs none.
    pub fn is_built(&self, id: PackageId) -> bool {
        self.units[id.0].archive.get().is_some()
            || !self.graph[id].has_code()
            || self.driver.options.dry_run
    }

    /// Whether a package got as far as its export data.
    pub(super) fn is_importable(&self, id: PackageId) -> bool {
        self.units[id.0].interface.get().is_some()
    }

    /// The key of compiling a package. `None` if an import has not been compiled, as in a dry run.
    pub fn package_key(&self, id: PackageId) -> Option<Key> {
        self.key(id, self.readers(id))
    }

    /// Whom the package's export data is, or will be, written for.
    pub(super) fn readers(&self, id: PackageId) -> Readers {
        *self.units[id.0].cached_for.get().unwrap_or(&self.readers[id.0])
    }

    /// The hash of what importers can see of a package, once that is known.
    pub fn interface(&self, id: PackageId) -> Option<Key> {
        *self.units[id.0].interface.get()?
    }

    /// The hash of all that importers can reach through a package.
    pub(super) fn interfaces(&self, id: PackageId) -> Option<Key> {
        let own = self.interface(id)?;
        *self.units[id.0].interfaces.get_or_init(|| {
            let mut hasher = Hasher::new("interfaces");
            hasher.key(own);
            for (_, import) in self.imports(id) {
                hasher.key(self.interfaces(import)?);
            }
            Some(hasher.finish())
        })
    }

    fn key(&self, id: PackageId, readers: Readers) -> Option<Key> {
        let mut hasher = Hasher::new("compile");
        hasher.key(self.own_key(id, readers));
        if readers == Readers::GoTools || self.shows_lines(id) {
            hasher.key(self.lineage(id));
        }
        for (_, import) in self.imports(id) {
            hasher.key(self.interfaces(import)?);
        }
        Some(hasher.finish())
    }

    /// The part of the key that does not depend on what the imports contain.
    pub(super) fn own_key(&self, id: PackageId, readers: Readers) -> Key {
        let mut hasher = Hasher::new("own part");
        hasher.key(self.inputs(id)).text([readers as u8]);
        for (written, import) in self.imports(id) {
            hasher.text(written).text(self.graph[import].path());
        }
        hasher.finish()
    }

    /// Whether the compiler is asked to print code, which may have lines of imported bodies.
    fn shows_lines(&self, id: PackageId) -> bool {
        let flags = flags_for(&self.driver.options.gcflags, &self.graph[id], &self.driver.env);
        let mut names = flags.iter().filter_map(|flag| as_flag(flag));
        names.any(|(name, _)| matches!(name, "S" | "m" | "emit"))
    }

    fn compile(&self, id: PackageId, publish: &(dyn Fn(Key) + Sync)) -> Result<Key> {
        let (package, unit) = (&self.graph[id], &self.units[id.0]);
        // Opening may have to compile an import again, which must not happen inside this
        // compilation.
        let visible = self.visible(id)?;
        let steps = self.steps(id, &visible.iter().map(|entry| entry.0).collect::<Vec<_>>())?;
        let imports = visible.into_iter().map(|(id, exports)| (self.archive_name(id), exports));
        let host = Compilation {
            builder: self,
            id,
            imports: imports.collect(),
            unit,
            publish,
            archive: Mutex::default(),
            reads: Mutex::default(),
            earlier: OnceLock::new(),
        };
        self.announce(id, &steps);
        let start = Instant::now();
        let context = self.driver.tools.clone().with_dir(self.tool_dir(package)).captured();
        let result = steps.iter().try_for_each(|step| host.perform(step, &context));
        if let (Err(_), Some(file)) = (&result, &package.folder.cgo_file) {
            context.stdout.write(format!(
                "note: {file} was left out because it imports \"C\": cgo is off; set CGO_ENABLED=1\n"
            ));
        }
        self.times.record(Activity::Compile, package.description(), start);
        let output = context.stdout.take();
        self.report(id, &output);
        result?;

        let (archive, cache) = (host.archive.into_inner(), &self.driver.cache);
        let exports = unit.exports.get().filter(|_| !archive.is_empty());
        let exports = exports.ok_or_else(|| {
            ToolError::failed("these -gcflags make the compiler write no archive")
        })?;
        if self.driver.options.keep_work {
            context.write(self.archive_name(id), &archive)?;
        }
        let record = Record {
            content: cache.put_file(&archive)?,
            interface: Key(exports.interface_hash()),
            output,
        };
        match self.package_key(id).filter(|_| self.is_as_loaded(id)) {
            // It was made again from imports that may lack the positions which its key promises.
            Some(_)
                if self.readers(id) == Readers::GoTools
                    && self.readers[id.0] != Readers::GoTools => {}
            Some(key) => {
                cache.put(key, &record)?;
                self.remember_ingredients(id, key)?;
                if let Some(reads) = host.reads.into_inner() {
                    let imports = host.imports.values().map(Arc::as_ref);
                    let archive = host.earlier.get().map(|_| record.content);
                    self.remember_reads(id, key, archive, reads, imports)?;
                }
            }
            None => self.distrust_keys(),
        }
        Ok(record.content)
    }

    /// Whether the files that were compiled are still those that were hashed.
    pub fn is_as_loaded(&self, id: PackageId) -> bool {
        let package = &self.graph[id];
        let is_same = |source: &Source| {
            let path = self.actual(package, source);
            if source.stamp.is_older_than(self.driver.before_reading) {
                return disk::metadata(path).is_ok_and(|now| Stamp::of(&now) == source.stamp);
            }
            // A second write so soon after the first may have left the stamp as it was.
            read_stamped(&path)
                .is_ok_and(|(bytes, now)| now == source.stamp && Key::of(&bytes) == source.content)
        };
        let headers = self.recipe(id).into_iter().flatten().flat_map(|recipe| &recipe.files);
        package.sources().chain(headers.map(|header| &**header)).all(is_same)
    }

    fn announce(&self, id: PackageId, steps: &[Step]) {
        let (package, options) = (&self.graph[id], &self.driver.options);
        self.progress.started(package.path());
        if options.says_why {
            self.print(format!("{}: {}\n", package.description(), self.reason(id)));
        } else if options.print_packages && !options.dry_run {
            self.print(format!("{}\n", package.description()));
        }
        if options.print_commands {
            let shell = self.shell();
            let (name, dir) = (package.description(), shell.word(self.tool_dir(package)));
            self.print(format!("\n#\n# {name}\n#\n\ncd {dir}\n{}", shell.steps(steps, &[])));
        }
    }

    /// A package's folder may exist only in an overlay.
    pub fn tool_dir<'p>(&self, package: &'p Package) -> &'p str {
        if self.driver.options.overlay.is_none() || raw(package.dir()).is_dir() {
            package.dir()
        } else {
            "/"
        }
    }

    pub(super) fn has_exports(&self, id: PackageId) -> bool {
        self.units[id.0].exports.get().is_some()
    }

    pub(super) fn exports(&self, id: PackageId) -> Result<Arc<ExportData>> {
        let unit = &self.units[id.0];
        if let Some(exports) = unit.exports.get() {
            return Ok(exports.clone());
        }
        let exports = ExportData::from_archive(self.open_archive(id)?.1)
            .map_err(|error| ToolError::file(self.archive_name(id), error))?;
        Ok(unit.exports.get_or_init(|| Arc::new(exports)).clone())
    }

    /// The finished archive, unless the cache has lost or damaged it.
    pub(super) fn sound_archive(&self, id: PackageId) -> Option<(Key, Arc<MappedFile>)> {
        let unit = &self.units[id.0];
        let &(content, is_from_cache) = unit.archive.get()?;
        let cache = &self.driver.cache;
        let open = || match is_from_cache {
            true => cache.open_file(content),
            false => MappedFile::open(Path::new(&cache.file_path(content))).ok(),
        };
        unit.sound.get_or_init(|| Some((content, Arc::new(open()?)))).clone()
    }

    /// The finished archive, checked against its hash. If the cache has lost or damaged it, it is
    /// compiled again. Importers may already rely on what it was, so its sources must be the same.
    pub(super) fn open_archive(&self, id: PackageId) -> Result<(Key, Arc<MappedFile>)> {
        let unit = &self.units[id.0];
        let open = |content| Some((content, Arc::new(self.driver.cache.open_file(content)?)));
        let restore = || open(self.compile(id, &|_| {}).ok().filter(|_| self.is_as_loaded(id))?);
        let checked = unit.checked.get_or_init(|| self.sound_archive(id).or_else(restore));
        checked.clone().ok_or_else(|| {
            let path = self.graph[id].path();
            ToolError::failed(match self.is_as_loaded(id) {
                true => format!("cannot restore {path} in the build cache"),
                false => format!("{path} changed during the build; run the command again"),
            })
        })
    }

    /// The path of the finished archive, which is known to be sound.
    pub fn archive(&self, id: PackageId) -> Result<String> {
        let content = match self.units[id.0].archive.get() {
            Some(&(content, false)) => content,
            _ => self.open_archive(id)?.0,
        };
        Ok(self.driver.cache.file_path(content))
    }

    /// What printed commands and import configurations call the archive.
    pub(super) fn archive_name(&self, id: PackageId) -> String {
        match self.units[id.0].archive.get() {
            Some(&(content, true)) => self.driver.cache.file_path(content),
            _ => join(&self.work_dir(id), "_pkg_.a"),
        }
    }

    /// The file on disk that holds a source.
    pub fn actual(&self, package: &Package, source: &Source) -> String {
        self.driver.files.locate(package.dir(), &source.name)
    }

    /// `visible` are the packages whose export data the compiler may need.
    fn steps(&self, id: PackageId, visible: &[PackageId]) -> Result<Vec<Step>> {
        let (package, dir) = (&self.graph[id], self.work_dir(id));
        let file = |name: &str| join(&dir, name);
        let actual = |sources: &[Arc<Source>]| {
            sources.iter().map(|source| self.actual(package, source)).collect::<Vec<_>>()
        };
        let (assembly, mut sources) = (actual(&package.folder.assembly), actual(&package.go));
        let (mut steps, mut compile) = (vec![Step::MakeDir(dir.clone())], self.compile_args(id));
        compile.extend(self.cover(id, &mut sources, &mut steps));
        let add_foreign_objects = self.cgo(id, &mut sources, &mut steps)?;
        if let Some(text) = &package.test_main {
            steps.push(Step::Write { path: file(TEST_MAIN), text: text.clone() });
            sources.push(file(TEST_MAIN));
        }
        if !assembly.is_empty() {
            steps.push(Step::Write { path: file("go_asm.h"), text: String::new() });
            steps.push(Step::Run(
                "asm",
                [self.asm_args(id), args!["-gensymabis", "-o", file("symabis")], assembly.clone()]
                    .concat(),
            ));
            compile.extend(args!["-symabis", file("symabis"), "-asmhdr", file("go_asm.h")]);
        }
        if !package.embeds.patterns.is_empty() {
            steps.push(Step::Write { path: file("embedcfg"), text: self.embed_config(package) });
            compile.extend(args!["-embedcfg", file("embedcfg")]);
        }
        steps.push(Step::Write { path: file("importcfg"), text: self.import_config(id, visible) });
        steps.push(Step::Run(
            "compile",
            [compile, args!["-importcfg", file("importcfg"), "-pack"], sources].concat(),
        ));

        let mut members = Vec::new();
        for (source, path) in package.folder.assembly.iter().zip(assembly) {
            let object = file(&format!("{}o", source.name.trim_end_matches('s')));
            steps.push(Step::Run("asm", [self.asm_args(id), args!["-o", &object, path]].concat()));
            members.push(object);
        }
        members.extend(actual(&package.folder.objects));
        steps.extend(
            (!members.is_empty())
                .then(|| Step::Run("pack", [args!["r", file("_pkg_.a")], members].concat())),
        );
        steps.extend(add_foreign_objects);
        Ok(steps)
    }

    fn compile_args(&self, id: PackageId) -> Vec<String> {
        let (package, env) = (&self.graph[id], &self.driver.env);
        let mut args = args![
            "-o",
            join(&self.work_dir(id), "_pkg_.a"),
            "-trimpath",
            self.rewrites(id),
            "-p",
            symbol_path(self.driver, package)
        ];
        args.push(format!("-lang=go1.{}", package.language(self.driver.configuration.release)));
        args.push(format!("-c={}", self.driver.pool.current_num_threads()));
        args.extend(switches(self.driver, package).map(Into::into));
        args.extend(
            self.profile.iter().map(|chosen| format!("-pgoprofile={}", chosen.summary_name)),
        );
        args.extend((self.readers(id) == Readers::Tuco).then(|| "-vetdata=false".into()));
        args.extend((self.readers(id) != Readers::GoTools).then(|| "-shallow".into()));
        args.extend_from_slice(flags_for(&self.driver.options.gcflags, package, env));
        args
    }

    fn asm_args(&self, id: PackageId) -> Vec<String> {
        let (package, env) = (&self.graph[id], &self.driver.env);
        let mut args = args![
            "-p",
            symbol_path(self.driver, package),
            "-trimpath",
            self.rewrites(id),
            "-I",
            self.work_dir(id),
            "-I",
            env.include_dir()
        ];
        args.extend(package.location.is_standard.then(|| "-std".into()));
        args.extend(self.driver.options.build_mode.code_flag().map(String::from));
        for name in self.driver.configuration.assembly_macros() {
            args.extend(args!["-D", name]);
        }
        if self.driver.options.overlay.is_some() {
            // The assembler may not run in the package's folder, and opens included files by
            // itself.
            args.extend(args!["-I", package.dir()]);
            // Go's own headers are in no key, so, as with go, they cannot be replaced.
            let headers = env.include_dir();
            let is_go_header =
                |path: &str| package.dir() != headers && Path::new(path).starts_with(&headers);
            let others = self
                .driver
                .files
                .replacements()
                .filter(|(path, _)| !path.ends_with(".go") && !is_go_header(path));
            args.extend(others.map(|(path, actual)| format!("-overlay={path}=>{actual}")));
        }
        args.extend_from_slice(flags_for(&self.driver.options.asmflags, package, env));
        args
    }

    /// The tools' `-trimpath`, which hides overlays and the temporary folder, and under ours the
    /// package's folder too.
    fn rewrites(&self, id: PackageId) -> String {
        let (package, mut rewrites) = (&self.graph[id], String::new());
        let recorded = recorded_dir(self.driver, package);
        for source in package.go.iter().chain(&package.folder.assembly) {
            let actual = self.actual(package, source);
            if actual != join(package.dir(), &source.name) {
                _ = write!(rewrites, "{actual}=>{recorded}/{};", source.name);
            }
        }
        _ = write!(rewrites, "{}=>", self.work_dir(id));
        if self.driver.options.trimpath {
            let dir = if package.dir().contains(';') { "." } else { package.dir() };
            _ = write!(rewrites, ";{dir}=>{recorded}");
        }
        rewrites
    }

    fn import_config(&self, id: PackageId, visible: &[PackageId]) -> String {
        let mut text = String::from("# import config\n");
        for (written, import) in self.imports(id) {
            let path = self.graph[import].path();
            if written != path {
                _ = writeln!(text, "importmap {written}={path}");
            }
        }
        for &package in visible {
            let path = self.graph[package].path();
            _ = writeln!(text, "packagefile {path}={}", self.archive_name(package));
        }
        text
    }

    fn embed_config(&self, package: &Package) -> String {
        let files = package
            .embeds
            .files
            .iter()
            .map(|source| (source.name.clone(), self.actual(package, source).into()));
        format!(
            "{:#}\n",
            serde_json::json!({ "Patterns": package.embeds.patterns, "Files": files.collect::<serde_json::Map<_, _>>() })
        )
    }
}

/// The path that prefixes the package's symbols.
pub(super) fn symbol_path(driver: &Driver, package: &Package) -> String {
    match (package.is_command, driver.options.build_mode) {
        // The program has the name `main`, and no two plugins may share one.
        (true, BuildMode::Plugin) if package.path() == crate::load::COMMAND_LINE => {
            format!("plugin/unnamed-{}", hash_inputs(driver, package))
        }
        (false, _) | (true, BuildMode::Plugin) => package.path().into(),
        (true, _) => "main".into(),
    }
}

/// Performs a package's steps. Imports come from memory, and the archive stays there.
struct Compilation<'a> {
    builder: &'a Builder<'a>,
    id: PackageId,
    /// By the names of their archives.
    imports: FxHashMap<String, Arc<ExportData>>,
    unit: &'a Unit,
    publish: &'a (dyn Fn(Key) + Sync),
    archive: Mutex<Vec<u8>>,
    reads: Mutex<Option<Reads>>,
    /// The last archive and what it read, if those still serve. Set if the package has parts.
    earlier: OnceLock<Option<(MappedFile, Reads)>>,
}

impl Compilation<'_> {
    fn perform(&self, step: &Step, context: &Context) -> ToolResult {
        let (tool, result) = match step {
            Step::Run("compile", args) => {
                let checked = self.builder.check_generated(self.id, context);
                ("compile", checked.and_then(|()| tuco_compile::run_hosted(args, context, self)))
            }
            Step::IfPresent { .. } => {
                return step.branch().iter().try_for_each(|step| self.perform(step, context));
            }
            Step::Run("pack", args) => ("pack", self.append(&args[2..], context)),
            _ => return self.builder.perform(step, context),
        };
        self.builder.reported_by(tool, result, context)
    }

    fn append(&self, files: &[String], context: &Context) -> ToolResult {
        let mut archive = self.archive.lock();
        let mut writer =
            ArchiveWriter::extending(std::mem::take(&mut archive)).map_err(ToolError::failed)?;
        for file in files {
            writer.add(base_name(file), &context.read(file)?);
        }
        *archive = writer.finish();
        Ok(())
    }
}

impl Host for Compilation<'_> {
    fn open_import(&self, path: &Path) -> Result<Arc<ExportData>> {
        let found = self.imports.get(&tuco_tool::bytes::text(path));
        found.cloned().ok_or_else(|| ToolError::file(path, "not an import of this package"))
    }

    fn open_profile(&self, name: &str, context: &Context) -> Result<Arc<Profile>> {
        match self.builder.profile.as_ref().filter(|chosen| chosen.summary_name == name) {
            Some(chosen) => Ok(chosen.profile.clone()),
            None => tuco_compile::Files.open_profile(name, context),
        }
    }

    fn is_terminal(&self) -> bool {
        self.builder.progress.is_terminal
    }

    fn needs_archive(&self) -> bool {
        true
    }

    fn inspected<'c>(&'c self, _context: &'c Context) -> Option<Wanted<'c>> {
        self.builder.wanted(self.id)
    }

    fn page(&self, function: &str, html: &str, _context: &Context) -> ToolResult {
        self.builder.print(tuco_compile::save_page(
            function,
            html,
            &self.builder.driver.env.context,
        )?);
        _ = self.builder.page_written.set(());
        Ok(())
    }

    fn exported(&self, data: &Written) {
        // A lost archive is being made from edited sources. Importers' keys tell of the old ones.
        if self.builder.interface(self.id).is_some_and(|known| known != Key(data.interface_hash)) {
            return;
        }

        let exports = ExportData::from_pkgdef(Arc::new(data.pkgdef.clone()))
            .expect("the compiler reads what it writes");
        _ = self.unit.exports.set(Arc::new(exports));
        (self.publish)(Key(data.interface_hash));
    }

    fn has_read(&self, reads: &dyn Fn() -> Reads) {
        *self.reads.lock() = match self.earlier.get() {
            Some(Some((_, earlier))) => reads().union(earlier),
            _ => Some(reads()),
        };
    }

    fn earlier_archive(&self) -> Option<&[u8]> {
        let open = || self.builder.earlier_archive(self.id, self.imports.values().map(Arc::as_ref));
        self.earlier.get_or_init(open).as_ref().map(|(archive, _)| &archive[..])
    }

    fn finished(&self, _name: &str, archive: Vec<u8>, _context: &Context) -> ToolResult {
        *self.archive.lock() = archive;
        Ok(())
    }
}
