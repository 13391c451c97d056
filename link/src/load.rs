//! Maps the main archive and everything that it imports, and checks that they belong together.
//!
//! Output: the packages, each after those that it imports and with `runtime` as early as that
//! allows.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use tuco_obj::read::{self, ObjectFile};
use tuco_obj::{Fingerprint, ObjectFlags};
use tuco_pack::PKGDEF_MEMBER;
use tuco_platform::Configuration;
use tuco_tool::MappedFile;

use crate::cgo::Directives;
use crate::error::{LinkError, Result};
use crate::host::Host;
use crate::mode::{self, CGO_RUNTIME, Mode, RACE_RUNTIME};
use crate::native::object::Member;
use crate::options::{Options, Search};
use crate::ports::{self, Port};

const MAIN: &str = "main";
const RUNTIME: &str = "runtime";
/// Empty members by which the go command tells about a package's C.
const UNKNOWN_IMPORTS_MEMBER: &str = "dynimportfail";
const UNUSUAL_FLAGS_MEMBER: &str = "preferlinkext";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Compiler {
    Gc,
    Tuco,
}

#[derive(Default)]
pub(crate) struct Package<'a> {
    pub path: &'a str,
    pub file: PathBuf,
    /// Of the archive, if the host knows it and tuco compiled it.
    pub hash: Option<u128>,
    /// Never empty.
    pub objects: Vec<ObjectFile<'a>>,
    pub native_members: Vec<Member<'a>>,
    /// Whether cgo failed to list what the package's C takes from shared libraries.
    pub has_unknown_imports: bool,
    /// Whether its C was compiled with flags that may need an external linker, such as `-flto`.
    pub has_unusual_flags: bool,
    imports: Vec<(&'a str, Fingerprint)>,
    /// Unknown for an archive without export data.
    compiler: Option<Compiler>,
}

impl Package<'_> {
    /// The position in `objects` of the compiler's object, which other packages refer into.
    pub fn compiled_object(&self) -> usize {
        self.objects
            .iter()
            .position(|object| !object.flags.contains(ObjectFlags::FROM_ASSEMBLY))
            .unwrap_or(0)
    }
}

pub(crate) struct Inputs<'a> {
    pub packages: Vec<Package<'a>>,
    /// The Go version that the objects were compiled for.
    pub version: &'a str,
    pub mode: Mode,
    pub cgo: Directives,
}

/// Loads the program. `archives` keeps the mappings alive.
pub(crate) fn load<'a>(
    port: &Port,
    options: &Options,
    archives: &'a boxcar::Vec<MappedFile>,
    host: &'a dyn Host,
) -> Result<Inputs<'a>> {
    let loader = Loader {
        port,
        options,
        archives,
        host,
        requested: Mutex::default(),
        loaded: Mutex::default(),
    };
    let mut roots = vec![RUNTIME];
    roots.extend(options.race.then_some(RACE_RUNTIME));
    loader.load_all(&[&[MAIN], &roots[..]].concat());

    // Under C's start-up code, threads should be C's too.
    let is_external = loader.is_external()?;
    if is_external && loader.locate(CGO_RUNTIME).is_some() {
        loader.load_all(&[CGO_RUNTIME]);
        roots.push(CGO_RUNTIME);
    }
    roots.push(MAIN);

    let packages = imports_first(&roots, loader.loaded.into_inner())?;
    let version = check_header_lines(&packages, options)?;
    check_one_compiler(&packages)?;
    check_fingerprints(&packages)?;
    check_runtime(&packages)?;
    let cgo = Directives::read(&packages)?;
    let mode = Mode::new(is_external, &packages, &cgo, options)?;
    Ok(Inputs { packages, version, mode, cgo })
}

struct Loader<'a, 'o> {
    port: &'o Port,
    options: &'o Options,
    archives: &'a boxcar::Vec<MappedFile>,
    host: &'a dyn Host,
    requested: Mutex<FxHashSet<&'a str>>,
    /// `None` is a package that could not be found.
    loaded: Mutex<FxHashMap<&'a str, Option<Result<Package<'a>>>>>,
}

impl<'a> Loader<'a, '_> {
    fn load_all(&self, paths: &[&'a str]) {
        rayon::scope(|scope| paths.iter().for_each(|path| self.request(path, scope)));
    }

    fn is_external(&self) -> Result<bool> {
        let loaded = self.loaded.lock();
        let packages: Vec<_> = loaded.values().flatten().flatten().collect();
        mode::is_external(&packages, self.port, self.options)
    }

    fn request<'s>(&'s self, path: &'a str, scope: &rayon::Scope<'s>) {
        if !self.requested.lock().insert(path) {
            return;
        }
        scope.spawn(move |scope| {
            let package = self.locate(path).map(|file| self.open(path, file));
            if let Some(Ok(package)) = &package {
                package.imports.iter().for_each(|&(import, _)| self.request(import, scope));
            }
            self.loaded.lock().insert(path, package);
        });
    }

    fn locate(&self, path: &str) -> Option<PathBuf> {
        match &self.options.search {
            _ if path == MAIN => Some(self.options.main_archive.clone()),
            Search::Listed(files) => files.get(path).cloned(),
            Search::Directories(dirs) => {
                let mut files = dirs
                    .iter()
                    .flat_map(|dir| ["a", "o"].map(|suffix| dir.join(format!("{path}.{suffix}"))));
                files.find(|file| file.is_file())
            }
        }
    }

    fn map(&self, file: &Path) -> Result<&'a [u8]> {
        let mapping = MappedFile::open(file).map_err(|error| {
            let name = file.strip_prefix(&self.options.dir).unwrap_or(file);
            LinkError::new(format_args!("cannot open file {}: {error}", name.display()))
        })?;
        Ok(&self.archives[self.archives.push(mapping)])
    }

    fn open(&self, path: &'a str, file: PathBuf) -> Result<Package<'a>> {
        let (bytes, hash) = match self.host.archive(&file) {
            Some((bytes, hash)) => (bytes, Some(hash)),
            None => (self.map(&file)?, None),
        };
        let mut package = Package { path, file, ..Package::default() };
        if bytes.starts_with(read::TEXT_MAGIC) {
            package.add_object(bytes).map_err(|problem| LinkError::file(&package.file, problem))?;
        } else {
            package
                .add_members(bytes, self.port)
                .map_err(|problem| LinkError::file(&package.file, problem))?;
        }
        package.hash = hash.filter(|_| package.compiler == Some(Compiler::Tuco));
        let Some(compiled) = package.objects.get(package.compiled_object()) else {
            return Err(LinkError::file(&package.file, "the archive holds no Go object"));
        };
        if path == MAIN && !compiled.header_lines().any(|line| line == MAIN.as_bytes()) {
            return Err(LinkError::file(&package.file, "not package main"));
        }
        Ok(package)
    }
}

impl<'a> Package<'a> {
    fn add_members(&mut self, archive: &'a [u8], port: &Port) -> std::result::Result<(), String> {
        for member in tuco_pack::members(archive).map_err(|error| error.to_string())? {
            // A name that fills its field may have lost its extension.
            let is_object = member.data.starts_with(read::TEXT_MAGIC)
                || member.name.len() >= 16
                || member.name.ends_with(".o")
                || member.name.ends_with(".syso");
            if member.name == PKGDEF_MEMBER {
                let mut lines = read::header_lines(member.data);
                let is_ours =
                    lines.any(|line| line.starts_with(tuco_obj::TUCO_HEADER_PREFIX.as_bytes()));
                self.compiler = Some(if is_ours { Compiler::Tuco } else { Compiler::Gc });
            } else if member.name == UNKNOWN_IMPORTS_MEMBER {
                self.has_unknown_imports = true;
            } else if member.name == UNUSUAL_FLAGS_MEMBER {
                self.has_unusual_flags = true;
            } else if is_object && is_native(member.data, port) {
                let (archive, name) = (self.file.clone(), member.name.into());
                self.native_members.push(Member { archive, name, bytes: member.data });
            } else if is_object && !ports::is_object_for_any_system(member.data) {
                self.add_object(member.data)
                    .map_err(|problem| format!("{}: {problem}", member.name))?;
            }
        }
        Ok(())
    }

    fn add_object(&mut self, bytes: &'a [u8]) -> std::result::Result<(), String> {
        let object = ObjectFile::parse(bytes).map_err(|error| error.to_string())?;
        if object.flags.contains(ObjectFlags::UNLINKABLE) {
            return Err(format!(
                "unlinkable object (from package {}) - compiler requires -p flag",
                self.path
            ));
        }
        for import in object.imports() {
            self.imports.push(import.map_err(|error| error.to_string())?);
        }
        self.objects.push(object);
        Ok(())
    }
}

/// The Go objects of an archive that is not part of the program.
pub(crate) fn objects_in<'a>(archive: &'a [u8], port: &Port) -> Option<Vec<ObjectFile<'a>>> {
    let mut package = Package::default();
    package.add_members(archive, port).ok().map(|()| package.objects)
}

/// With `-flto`, clang writes LLVM's bitcode in place of an object.
fn is_native(bytes: &[u8], port: &Port) -> bool {
    port.format.is_native_object(bytes) || bytes.starts_with(b"BC\xc0\xde")
}

/// Orders the packages by a depth-first walk, which also makes the first error the same in every
/// run.
fn imports_first<'a>(
    roots: &[&'a str],
    mut loaded: FxHashMap<&'a str, Option<Result<Package<'a>>>>,
) -> Result<Vec<Package<'a>>> {
    // A bad main archive explains more than anything else that is wrong.
    if let Some(Some(Err(error))) = loaded.get(MAIN) {
        return Err(LinkError::new(error));
    }
    let mut ordered = Vec::with_capacity(loaded.len());
    let mut roots = roots.iter().copied();
    let mut open: Vec<(Package<'a>, usize)> = Vec::new();
    loop {
        let next = match open.last_mut() {
            Some((package, visited)) => {
                package.imports.get(std::mem::replace(visited, *visited + 1)).map(|i| i.0)
            }
            None => roots.next(),
        };
        match next.map(|path| (path, loaded.remove(path))) {
            Some((_, Some(Some(package)))) => open.push((package?, 0)),
            Some((path, Some(None))) => {
                let root = if path == RACE_RUNTIME { "-race" } else { "every program" };
                let importer = open.last().map_or(root, |(package, _)| package.path);
                return Err(LinkError::new(format_args!(
                    "cannot find package {path}, which {importer} imports"
                )));
            }
            Some((_, None)) => {}
            None if open.is_empty() => return Ok(ordered),
            None => ordered.extend(open.pop().map(|(package, _)| package)),
        }
    }
}

/// Returns the version that the objects agree on.
fn check_header_lines<'a>(packages: &[Package<'a>], options: &Options) -> Result<&'a str> {
    let line = |object: &ObjectFile<'a>| {
        object.header_lines().next().and_then(|line| str::from_utf8(line).ok())
    };
    let mut lines = packages.iter().rev().flat_map(|package| {
        package
            .objects
            .iter()
            .map(move |object| (package.file.as_path(), line(object).unwrap_or_default()))
    });
    let (main_file, expected): (&Path, _) = lines.next().expect("main has an object");
    let version = Configuration::version_in(expected);
    if !options.check_header_lines {
        return Ok(version);
    }
    if Configuration::from_header_line(expected).is_none() {
        let supported = Configuration::default().header_line();
        let problem = format!(
            "cannot link objects with header {expected:?}; tuco supports {:?}",
            supported.trim_end()
        );
        return Err(LinkError::file(main_file, problem));
    }
    match lines.find(|&(_, line)| line != expected) {
        Some((file, line)) => Err(LinkError::file(
            file,
            format!("linked object header mismatch:\nhave {line:?}\nwant {expected:?}"),
        )),
        None => Ok(version),
    }
}

/// The compilers name generic instances differently, and gc refers to symbols by their position in
/// an object.
fn check_one_compiler(packages: &[Package<'_>]) -> Result<()> {
    let compiled_by =
        |compiler| packages.iter().rfind(|package| package.compiler == Some(compiler));
    match (compiled_by(Compiler::Tuco), compiled_by(Compiler::Gc)) {
        (Some(ours), Some(theirs)) => Err(LinkError::new(format_args!(
            "cannot mix compilers: {} ({}) was compiled by tuco, but {} ({}) by gc",
            ours.path,
            ours.file.display(),
            theirs.path,
            theirs.file.display()
        ))),
        _ => Ok(()),
    }
}

/// Go's runtime would link with some code that counts on tuco's, and then run it wrongly.
fn check_runtime(packages: &[Package<'_>]) -> Result<()> {
    let counts_on_ours = |package: &&Package<'_>| {
        package.objects[package.compiled_object()].flags.contains(ObjectFlags::TUCO_RUNTIME)
    };
    let mut marked = packages.iter().filter(counts_on_ours);
    if marked.clone().any(|package| package.path == "runtime") {
        return Ok(());
    }
    marked.next().map_or(Ok(()), |package| {
        Err(LinkError::new(format_args!(
            "{} was compiled with -tucoruntime, but package runtime was not",
            package.path
        )))
    })
}

fn check_fingerprints(packages: &[Package<'_>]) -> Result<()> {
    let actual: FxHashMap<_, _> =
        packages.iter().map(|p| (p.path, p.objects[p.compiled_object()].fingerprint)).collect();
    for package in packages {
        for &(path, expected) in &package.imports {
            if expected != Fingerprint::default() && expected != actual[path] {
                let [has, expected] = [actual[path], expected].map(u64::from_be_bytes);
                return Err(LinkError::new(format_args!(
                    "fingerprint mismatch: {path} has {has:016x}, import from {} expecting {expected:016x}",
                    package.path
                )));
            }
        }
    }
    Ok(())
}
