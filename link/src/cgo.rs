//! The `//go:cgo_*` directives, which the compiler passes on in the text of an object's header.
//!
//! They say which names C defines, which a shared library does, and which C may use.

use std::collections::{BTreeMap, BTreeSet};

use tuco_obj::Abi;

use crate::error::{LinkError, Result};
use crate::load::Package;

/// A list of lists of strings follows it, in JSON.
const OPENING: &[u8] = b"\n$$  // cgo\n";

/// A symbol that the system's loader looks up when the program starts.
#[derive(Clone, Default)]
pub(crate) struct Import {
    pub name: String,
    /// Empty for the default one.
    pub version: String,
    /// Empty if any library will do.
    pub library: String,
}

pub(crate) struct Export {
    /// The name in Go's objects, or else in C's.
    pub local: String,
    pub abi: Abi,
    /// Whether the program's own C code sees it.
    pub is_static: bool,
    /// Whether shared libraries do.
    pub is_dynamic: bool,
}

#[derive(Default)]
pub(crate) struct Directives {
    /// Names that the program's own C code defines.
    pub static_imports: BTreeSet<String>,
    /// By the name that the program uses.
    pub dynamic_imports: BTreeMap<String, Import>,
    /// By the name that C uses.
    pub exports: BTreeMap<String, Export>,
    /// Shared libraries to load, whether or not an import names them.
    pub libraries: Vec<String>,
    pub loader: Option<String>,
    /// Arguments for the external linker.
    pub linker_flags: Vec<String>,
}

impl Directives {
    /// `packages` has each after those that it imports.
    pub fn read(packages: &[Package<'_>]) -> Result<Self> {
        let mut directives = Self::default();

        // A static library must follow those that use it, so importers' flags come first. But the
        // runtime has the first word on imports: for macOS it means `_exit` by the name that
        // package syscall gives to `exit`.
        let mut packages = Vec::from_iter(packages.iter().rev());
        packages.sort_by_key(|package| package.path != "runtime");
        for package in packages {
            for object in &package.objects {
                directives
                    .add_all(object.text)
                    .map_err(|problem| LinkError::file(&package.file, problem))?;
            }
        }
        Ok(directives)
    }

    pub fn needs_loader(&self) -> bool {
        !self.dynamic_imports.is_empty() || !self.libraries.is_empty()
    }

    /// The names that are defined outside Go, although Go may declare variables to stand for them.
    pub fn imported_names(&self) -> impl Iterator<Item = &str> {
        self.static_imports.iter().chain(self.dynamic_imports.keys()).map(String::as_str)
    }

    fn add_all(&mut self, header: &[u8]) -> std::result::Result<(), String> {
        let Some(start) = memchr::memmem::find(header, OPENING) else { return Ok(()) };
        let json = serde_json::Deserializer::from_slice(&header[start + OPENING.len()..]);
        let lines = json.into_iter::<Vec<Vec<String>>>().next().transpose();
        let lines = lines.map_err(|error| format!("corrupt cgo directives: {error}"))?;

        for line in lines.unwrap_or_default() {
            self.add(&line.iter().map(String::as_str).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    fn add(&mut self, words: &[&str]) -> std::result::Result<(), String> {
        match *words {
            ["cgo_import_static", name] => _ = self.static_imports.insert(name.into()),
            ["cgo_import_dynamic", "_", "_", library] => self.libraries.push(library.into()),
            ["cgo_import_dynamic", local] => self.add_import(local, local, ""),
            ["cgo_import_dynamic", local, remote] => self.add_import(local, remote, ""),
            ["cgo_import_dynamic", local, remote, library] => {
                self.add_import(local, remote, library)
            }
            ["cgo_export_static", ref names @ ..] => self.add_export(names)?.is_static = true,
            ["cgo_export_dynamic", ref names @ ..] => self.add_export(names)?.is_dynamic = true,
            ["cgo_dynamic_linker", path] => {
                let first = self.loader.get_or_insert_with(|| path.into());
                if first != path {
                    return Err(format!("conflicting dynamic linkers: {first} and {path}"));
                }
            }
            ["cgo_ldflag", flag] => self.linker_flags.push(flag.into()),
            _ => return Err(format!("invalid cgo directive: {words:?}")),
        }
        Ok(())
    }

    fn add_import(&mut self, local: &str, remote: &str, library: &str) {
        let (name, version) = remote.split_once('#').unwrap_or((remote, ""));
        let import = Import { name: name.into(), version: version.into(), library: library.into() };
        self.dynamic_imports.entry(local.into()).or_insert(import);
    }

    fn add_export(&mut self, names: &[&str]) -> std::result::Result<&mut Export, String> {
        let (local, remote, abi) = match *names {
            [local] => (local, local, Abi::Abi0),
            [local, remote] | [local, remote, "ABI0"] => (local, remote, Abi::Abi0),
            [local, remote, "ABIInternal"] => (local, remote, Abi::Internal),
            _ => return Err(format!("invalid cgo_export directive: {names:?}")),
        };

        let new = || Export { local: local.into(), abi, is_static: false, is_dynamic: false };
        let export = self.exports.entry(remote.into()).or_insert_with(new);
        if export.local != local {
            let other = &export.local;
            return Err(format!("both {other} and {local} are exported as {remote}"));
        }
        Ok(export)
    }
}
