//! Looks into the files that a package's flags hand to the C linker.
//!
//! A linker reads a library that is text as a script. It runs the compiler on code for link-time
//! optimization, with flags that the code carries, and GCC takes commands from spec files. All three
//! would get around the list of flags. Only places that a download can fill are searched.

use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use rustc_hash::FxHashSet;
use tuco_tool::MappedFile;

use super::allowed::Overrides;
use super::{CgoError, Result};
use crate::env::Env;

/// The sections that carry flags for the compiler or the linker start with these.
const ACTIVE_SECTIONS: [&str; 5] =
    [".gnu.lto_", ".gnu.debuglto_", ".llvm.lto", ".linker-options", ".deplibs"];
const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
/// GCC also searches these beside each folder of `-L`.
const SIBLING_FOLDERS: [&str; 4] = ["lib", "lib32", "lib64", "libx32"];

pub(super) struct Inspector<'a> {
    env: &'a Env,
    overrides: &'a Overrides,
    origin: &'a str,
    downloads: Vec<PathBuf>,
    seen: FxHashSet<PathBuf>,
}

/// The values of a flag such as `-L`, joined to it or not.
pub(super) fn values_of<'f>(flag: &str, flags: &'f [String]) -> impl Iterator<Item = &'f str> {
    let value = move |(at, word): (usize, &'f String)| match word.strip_prefix(flag)? {
        "" => flags.get(at + 1).map(String::as_str),
        joined => Some(joined),
    };
    flags.iter().enumerate().filter_map(value)
}

/// Whether a flag is no flag, but a file for the linker.
pub(super) fn is_library_name(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_known = matches!(extension, "a" | "dll" | "dylib" | "lib" | "o" | "obj" | "so" | "tbd");
    is_known && !name.starts_with('-')
}

impl<'a> Inspector<'a> {
    pub fn new(env: &'a Env, overrides: &'a Overrides, origin: &'a str) -> Self {
        let places = [Some(env.dir()), env.module_cache(), Some(env.temp_dir())];
        let downloads =
            places.iter().flatten().filter_map(|dir| crate::disk::canonicalize(dir).ok());
        Self { env, overrides, origin, downloads: downloads.collect(), seen: FxHashSet::default() }
    }

    /// `dir` is the package's folder.
    pub fn check_flags(&mut self, flags: &[String], dir: &str) -> Result<()> {
        let env = self.env;
        let overrides = self.overrides;
        let is_checked =
            |value: &&str| !overrides.allow(value) && !overrides.allow(&format!("-L{value}"));

        // These make GCC look for a spec file in the working directory.
        let is_static = flags.iter().any(|flag| flag.trim_start_matches('-').starts_with("static"));
        let reads_specs = |flag: &&str| {
            matches!(*flag, "-fopenmp" | "-fopenacc")
                || is_static && flag.starts_with("-fsanitize=")
        };
        let working = flags.iter().map(String::as_str).filter(reads_specs).flat_map(|_| [dir, "."]);
        for place in working.chain(values_of("-isysroot", flags)).filter(is_checked) {
            self.refuse_specs(&env.context.path(place))?;
        }

        for searched in values_of("-L", flags).filter(is_checked) {
            let searched = env.context.path(searched);
            let siblings = SIBLING_FOLDERS.map(|name| searched.join("..").join(name));
            for folder in [searched].into_iter().chain(siblings) {
                self.refuse_specs(&folder)?;
                self.check_libraries(&folder)?;
            }
        }

        let symbol_files = ["-Wl,-R", "-Wl,--just-symbols"].into_iter().flat_map(|flag| {
            let values = values_of(flag, flags);
            values.map(|value| value.trim_start_matches("-Wl").trim_start_matches([',', '=']))
        });
        let named = flags.iter().map(String::as_str).filter(|flag| is_library_name(flag));
        for name in named.chain(symbol_files).filter(is_checked) {
            let path = self.env.context.path(name);
            if self.downloaded(&path).is_some_and(|real| real.is_file()) {
                self.check_object(&path)?;
            }
        }
        Ok(())
    }

    pub fn check_object(&self, path: &Path) -> Result<()> {
        let Ok(file) = MappedFile::open(path) else { return Ok(()) };
        let is_passive = match ArchiveFile::parse(&*file) {
            Ok(archive) => {
                let mut members = archive.members().map(|member| member?.data(&*file));
                !archive.is_thin() && members.all(|data| data.is_ok_and(is_passive_member))
            }
            Err(_) => parse_elf(&file).is_some_and(is_passive_object),
        };
        if is_passive { Ok(()) } else { self.refuse("linker input (not plain machine code)", path) }
    }

    /// Checks the files that the linker might take from a folder that it searches.
    fn check_libraries(&self, dir: &Path) -> Result<()> {
        let is_candidate = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            [".a", ".o", ".so"].iter().any(|end| name.ends_with(end)) || name.contains(".so.")
        };
        let files = self.downloaded(dir).into_iter().flat_map(entries).filter(is_candidate);
        files.filter(|path| path.is_file()).try_for_each(|path| self.check_object(&path))
    }

    fn refuse_specs(&mut self, dir: &Path) -> Result<()> {
        let unseen = self.downloaded(dir).filter(|real| self.seen.insert(real.clone()));
        for path in unseen.into_iter().flat_map(entries) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if path.is_dir() {
                self.refuse_specs(&path)?;
            } else if name == "specs" || name.ends_with(".spec") {
                self.refuse("GCC spec file", &path)?;
            }
        }
        Ok(())
    }

    /// The path without links, if it lies where a download might.
    fn downloaded(&self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        self.downloads.iter().any(|root| real.starts_with(root)).then_some(real)
    }

    fn refuse(&self, what: &'static str, path: &Path) -> Result<()> {
        let path = tuco_tool::bytes::text(path);
        if self.overrides.allow(&path) || self.overrides.allow(crate::files::base_name(&path)) {
            return Ok(());
        }
        Err(CgoError::Input { what, origin: self.origin.into(), path })
    }
}

fn entries(dir: PathBuf) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The C linker might take a file of any other format for a script.
fn parse_elf(bytes: &[u8]) -> Option<object::File<'_>> {
    object::File::parse(bytes).ok().filter(|file| file.format() == object::BinaryFormat::Elf)
}

fn is_passive_object(file: object::File<'_>) -> bool {
    let is_active = |name: &str| ACTIVE_SECTIONS.iter().any(|prefix| name.starts_with(prefix));
    file.sections().all(|section| section.name().is_ok_and(|name| !is_active(name)))
}

/// A member is never read as a script, and modules ship archives for other systems beside ours.
fn is_passive_member(bytes: &[u8]) -> bool {
    let mentions = |name: &&str| memchr::memmem::find(bytes, name.as_bytes()).is_some();
    match parse_elf(bytes) {
        Some(file) => is_passive_object(file),
        None => !bytes.starts_with(BITCODE_MAGIC) && !ACTIVE_SECTIONS.iter().any(mentions),
    }
}
