//! Everything that decides what the C tools make of one package.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::allowed::{List, Lists, Overrides};
use super::headers::{Input, Search};
use super::inputs::{self, Inspector};
use super::{CgoError, Compiler, Language, Result, Shared, pkg_config};
use crate::build::script::args;
use crate::driver::Driver;
use crate::env::Env;
use crate::files::join;
use crate::key::{Hasher, Key};
use crate::load::lexer::string_value;
use crate::load::{Folder, Package, Source};
use crate::options::split_words;

/// The value of `CGO_CFLAGS` and its like, where they are not set.
const DEFAULT_FLAGS: &str = "-O2 -g";
/// The compilers and the C linker read these by themselves.
const TOOL_VARIABLES: [&str; 10] = [
    "CCC_OVERRIDE_OPTIONS",
    "COMPILER_PATH",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "C_INCLUDE_PATH",
    "GCC_EXEC_PREFIX",
    "LD_RUN_PATH",
    "LIBRARY_PATH",
    "OBJC_INCLUDE_PATH",
    "SOURCE_DATE_EPOCH",
];
/// Only the C linker can do what these ask.
const EXTERNAL_FLAGS: [&str; 6] =
    ["-flto", "-static", "--static", "-Wl,-static", "-Wl,--static", "-Wl,-Bstatic"];

pub(crate) struct Recipe {
    /// For C, and for the other languages that the package has.
    pub tools: BTreeMap<Language, Tool>,
    pub linker_flags: Vec<String>,
    /// Whether the flags may make objects that only the C linker understands.
    pub prefers_external_linking: bool,
    /// One for each of the folder's foreign sources.
    pub units: Vec<Unit>,
    /// Covers the files that import "C", and what their preambles include.
    pub preambles_key: Key,
    /// The headers and libraries that the keys cover.
    pub files: Vec<Arc<Source>>,
    /// Covers all of the above. Only flags can make it depend on where the package is.
    pub key: Key,
}

pub(crate) struct Tool {
    /// The compiler, with the flags that every package gets.
    pub command: Vec<String>,
    /// Those of the environment, the `#cgo` lines and `pkg-config`.
    pub flags: Vec<String>,
    key: Key,
}

pub(crate) struct Unit {
    pub language: Language,
    /// Covers the source, its headers, the compiler and its flags.
    pub key: Key,
}

impl Recipe {
    /// `dir` is where the tools run.
    pub fn new(driver: &Driver, shared: &Shared, package: &Package, dir: &str) -> Result<Self> {
        let Driver { env, pool, .. } = driver;
        let flags = Flags { env, lists: shared.lists(env)?, package, dir };
        let tools = flags.tools(driver, shared)?;
        let linker_flags = flags.for_linker()?;

        let search = Search { driver, shared, dir };
        let folder = &*package.folder;
        let cgo_files = folder.go.iter().filter(|source| source.is_cgo());
        let sources: Vec<_> = cgo_files.chain(&folder.foreign).collect();
        let scan = |source: &&Arc<Source>| Scanned::new(source, &tools, folder, &search);
        let scanned: Vec<_> = pool.install(|| sources.par_iter().map(scan).collect());
        let (preambles, foreign) = scanned.split_at(sources.len() - folder.foreign.len());

        let preamble_keys = preambles.iter().map(|preamble| preamble.key.0.to_le_bytes());
        let mut hasher = Hasher::new("preambles");
        let preambles_key = hasher.list(preamble_keys).list(&linker_flags).finish();
        let unit = |source: &Scanned| {
            let exports = if source.reads_exports { preambles_key } else { Key::default() };
            let key = Hasher::new("unit").key(source.key).key(exports).finish();
            Unit { language: source.language, key }
        };
        let units: Vec<_> = foreign.iter().map(unit).collect();

        let libraries = libraries(&linker_flags, env);
        let mut files: Vec<_> = libraries.iter().filter_map(|path| search.hashed(path)).collect();
        let keys = units.iter().map(|unit| unit.key).chain(files.iter().map(|file| file.content));
        let key = hasher.list(keys.map(|key| key.0.to_le_bytes())).finish();
        files.extend(scanned.into_iter().flat_map(|source| source.headers));
        files.extend_from_slice(&folder.headers);
        files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        files.dedup_by(|a, b| a.name == b.name);

        let prefers_external_linking = is_unusual(&linker_flags, &flags.lists.linker)
            || tools.values().any(|tool| is_unusual(&tool.flags, &flags.lists.compiler));
        Ok(Self { tools, linker_flags, prefers_external_linking, units, preambles_key, files, key })
    }

    /// Checks the `//go:cgo_ldflag` lines of a file that cgo has written, in case a package has
    /// found a way to put its own there.
    pub fn check_generated(&self, text: &str, shared: &Shared, env: &Env) -> Result<()> {
        let comments = text.lines().filter_map(|line| Some(line.split_once("//")?.1));
        let literals = comments.filter_map(|comment| comment.strip_prefix("go:cgo_ldflag"));
        let value =
            |literal: &str| string_value(literal.trim().as_bytes()).unwrap_or(literal.into());
        let found: Vec<_> = literals.map(value).collect();

        let others = found.strip_prefix(&self.linker_flags[..]).unwrap_or(&found);
        shared.lists(env)?.linker.check(others, &Overrides::read("LDFLAGS", env)?, "go:cgo_ldflag")
    }
}

/// Checks a `.syso` file, which may reach the C linker from any package.
pub(crate) fn check_object(path: &str, shared: &Shared, env: &Env) -> Result<()> {
    if !shared.lists(env)?.checks_inputs {
        return Ok(());
    }
    Inspector::new(env, &Overrides::default(), ".syso").check_object(Path::new(path))
}

fn is_unusual(flags: &[String], list: &List) -> bool {
    flags.iter().any(|flag| EXTERNAL_FLAGS.contains(&flag.as_str()))
        || list.check(flags, &Overrides::default(), "").is_err()
}

/// The files that the flags name, or lead to through `-L`. Some may not exist.
fn libraries(flags: &[String], env: &Env) -> Vec<String> {
    let mut names: Vec<_> =
        flags.iter().filter(|flag| inputs::is_library_name(flag)).cloned().collect();
    for dir in inputs::values_of("-L", flags) {
        for library in inputs::values_of("-l", flags) {
            names.push(join(dir, &format!("lib{library}.a")));
            names.extend(library.strip_prefix(':').map(|name| join(dir, name)));
        }
    }
    names.iter().map(|name| env.absolute(name)).collect()
}

impl Tool {
    fn new(compiler: Compiler, flags: Vec<String>, driver: &Driver) -> Self {
        let mut command = compiler.words;
        command.extend(driver.configuration.target.arch.c_flags.iter().map(|&flag| flag.into()));
        command.extend(args![
            "-fPIC",
            "-pthread",
            "-fmessage-length=0",
            "-gno-record-gcc-switches"
        ]);
        if compiler.version.contains("clang") {
            command.extend(args!["-fno-caret-diagnostics", "-Qunused-arguments"]);
        }

        let variables = TOOL_VARIABLES.map(|name| driver.env.context.var(name).unwrap_or_default());
        let mut hasher = Hasher::new("c tool");
        let key =
            hasher.text(compiler.version).list(&command).list(&flags).list(variables).finish();
        Self { command, flags, key }
    }
}

/// A preamble or a foreign source, with what it includes.
struct Scanned {
    language: Language,
    key: Key,
    /// Whether it may include the header that cgo writes.
    reads_exports: bool,
    headers: Vec<Arc<Source>>,
}

impl Scanned {
    fn new(
        source: &Source,
        tools: &BTreeMap<Language, Tool>,
        folder: &Folder,
        search: &Search<'_>,
    ) -> Self {
        let (language, input) = match Language::of(&source.name) {
            Some(language) => (language, Input::File(&source.name)),
            None => (Language::C, Input::Preamble(&source.header.preamble)),
        };
        let tool = &tools[&language];
        let mut hasher = Hasher::new("c source");
        hasher.key(tool.key).text(&source.name).key(source.content);
        // A new header in the folder may hide one that was found elsewhere.
        hasher.list(folder.headers.iter().map(|header| &header.name));

        let command = [tool.command.clone(), args!["-I", search.dir], tool.flags.clone()].concat();
        let headers = search.find(hasher.finish(), &command, input);

        // The compiler does not list what `.incbin` and `.include` read, nor see the macros of
        // cgo's header. So, as with go, the folder's own headers always count.
        folder.headers.iter().for_each(|own| _ = hasher.key(own.content));

        // Where it cannot tell, or has not seen the overlay, so do the other sources.
        let is_exact = headers.is_some() && search.driver.options.overlay.is_none();
        let headers = headers.unwrap_or_default();
        let is_assembly = [".s", ".S", ".sx"].iter().any(|end| source.name.ends_with(end));
        if !is_exact || is_assembly {
            folder.foreign.iter().for_each(|own| _ = hasher.key(own.content));
        }

        Self {
            language,
            key: hasher.key(headers.key()).finish(),
            reads_exports: headers.has_export_header || !is_exact,
            headers: headers.files,
        }
    }
}

/// Gathers a package's flags. The user's own are trusted, and the package's are checked.
struct Flags<'a> {
    env: &'a Env,
    lists: &'a Lists,
    package: &'a Package,
    dir: &'a str,
}

impl Flags<'_> {
    fn tools(&self, driver: &Driver, shared: &Shared) -> Result<BTreeMap<Language, Tool>> {
        let mut for_all = self.gather("CPPFLAGS", "")?;
        for_all.extend(self.of_libraries("--cflags", "CFLAGS")?);

        let is_used =
            |&language: &Language| language == Language::C || self.package.folder.has(language);
        let tool = |language: Language| {
            let flags =
                [for_all.clone(), self.gather(language.flags_name(), DEFAULT_FLAGS)?].concat();
            Ok((language, Tool::new(shared.compiler(language, self.env)?, flags, driver)))
        };
        Language::ALL.into_iter().filter(is_used).map(tool).collect()
    }

    fn for_linker(&self) -> Result<Vec<String>> {
        let folder = &self.package.folder;
        let mut flags = self.gather("LDFLAGS", DEFAULT_FLAGS)?;
        flags.extend(self.of_libraries("--libs", "LDFLAGS")?);
        if folder.foreign.iter().any(|source| source.name.ends_with(".m")) {
            flags.push("-lobjc".into());
        }
        if folder.has(Language::Fortran) && Language::Fortran.command(self.env).contains("gfortran")
        {
            flags.push("-lgfortran".into());
        }
        Ok(flags)
    }

    /// Those of the variable `CGO_<name>`, and then those of the `#cgo <name>` lines.
    fn gather(&self, name: &str, default: &str) -> Result<Vec<String>> {
        let variable = format!("CGO_{name}");
        let flags = split_words(self.env.get(&variable).unwrap_or(default));
        let mut flags = flags.ok_or(CgoError::Quoting(variable))?;

        let written = self.package.folder.cgo_lines.get(name);
        self.check(written, name, &format!("#cgo {name}"))?;
        flags.extend_from_slice(written);
        Ok(flags)
    }

    fn of_libraries(&self, question: &str, name: &str) -> Result<Vec<String>> {
        let words = self.package.folder.cgo_lines.get("pkg-config");
        let flags = pkg_config::ask(question, words, &self.lists.pkg_config, self.dir, self.env)?;
        self.check(&flags, name, &format!("pkg-config {question}")).map(|()| flags)
    }

    fn check(&self, flags: &[String], name: &str, origin: &str) -> Result<()> {
        let overrides = Overrides::read(name, self.env)?;
        if name != "LDFLAGS" {
            return self.lists.compiler.check(flags, &overrides, origin);
        }
        self.lists.linker.check(flags, &overrides, origin)?;
        if self.lists.checks_inputs {
            Inspector::new(self.env, &overrides, origin).check_flags(flags, self.dir)?;
        }
        Ok(())
    }
}
