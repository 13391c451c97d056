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

use crate::error::{LinkError, Result};
use crate::options::{Options, Search};
use crate::ports;

const MAIN: &str = "main";
const RUNTIME: &str = "runtime";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Compiler {
    Gc,
    Tuco,
}

pub(crate) struct Package<'a> {
    pub path: &'a str,
    pub file: PathBuf,
    /// Never empty.
    pub objects: Vec<ObjectFile<'a>>,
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
}

/// Loads the program. `archives` keeps the mappings alive.
pub(crate) fn load<'a>(
    options: &Options,
    archives: &'a boxcar::Vec<MappedFile>,
) -> Result<Inputs<'a>> {
    let loader =
        Loader { options, archives, requested: Mutex::default(), loaded: Mutex::default() };
    rayon::scope(|scope| [MAIN, RUNTIME].into_iter().for_each(|path| loader.request(path, scope)));
    let packages = imports_first(loader.loaded.into_inner())?;
    let version = check_header_lines(&packages, options)?;
    check_one_compiler(&packages)?;
    check_fingerprints(&packages)?;
    Ok(Inputs { packages, version })
}

struct Loader<'a, 'o> {
    options: &'o Options,
    archives: &'a boxcar::Vec<MappedFile>,
    requested: Mutex<FxHashSet<&'a str>>,
    /// `None` is a package that could not be found.
    loaded: Mutex<FxHashMap<&'a str, Option<Result<Package<'a>>>>>,
}

impl<'a> Loader<'a, '_> {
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

    fn open(&self, path: &'a str, file: PathBuf) -> Result<Package<'a>> {
        let mapping = MappedFile::open(&file).map_err(|error| {
            let name = file.strip_prefix(&self.options.dir).unwrap_or(&file);
            LinkError::new(format_args!("cannot open file {}: {error}", name.display()))
        })?;
        let bytes: &'a [u8] = &self.archives[self.archives.push(mapping)];
        let mut package =
            Package { path, file, objects: Vec::new(), imports: Vec::new(), compiler: None };
        if bytes.starts_with(read::TEXT_MAGIC) {
            package.add_object(bytes).map_err(|problem| LinkError::file(&package.file, problem))?;
        } else {
            package
                .add_members(bytes)
                .map_err(|problem| LinkError::file(&package.file, problem))?;
        }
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
    fn add_members(&mut self, archive: &'a [u8]) -> std::result::Result<(), String> {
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
            } else if is_object {
                self.add_object(member.data)
                    .map_err(|problem| format!("{}: {problem}", member.name))?;
            }
        }
        Ok(())
    }

    fn add_object(&mut self, bytes: &'a [u8]) -> std::result::Result<(), String> {
        if ports::is_native_object(bytes) {
            return Err("native objects (cgo or .syso files) are not supported by tuco".into());
        }
        let object = ObjectFile::parse(bytes).map_err(|error| error.to_string())?;
        if object.flags.contains(ObjectFlags::UNLINKABLE) {
            return Err(format!(
                "unlinkable object (from package {}) - compiler requires -p flag",
                self.path
            ));
        }
        if object.flags.contains(ObjectFlags::SHARED) {
            return Err("position-independent code (-shared) is not supported by tuco".into());
        }
        if memchr::memmem::find(object.text, b"\"cgo_import_dynamic\"").is_some() {
            return Err("dynamic linking (cgo) is not supported by tuco".into());
        }
        for import in object.imports() {
            self.imports.push(import.map_err(|error| error.to_string())?);
        }
        self.objects.push(object);
        Ok(())
    }
}

/// Orders the packages by a depth-first walk, which also makes the first error the same in every
/// run.
fn imports_first<'a>(
    mut loaded: FxHashMap<&'a str, Option<Result<Package<'a>>>>,
) -> Result<Vec<Package<'a>>> {
    // A bad main archive explains more than anything else that is wrong.
    if let Some(Some(Err(error))) = loaded.get(MAIN) {
        return Err(LinkError::new(error));
    }
    let mut ordered = Vec::with_capacity(loaded.len());
    let mut roots = [RUNTIME, MAIN].into_iter();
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
                let importer = open.last().map_or("every program", |(package, _)| package.path);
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
