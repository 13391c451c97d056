//! What cgo needs beside Go's `cmd/cgo`: the C tools, their flags, and the headers that they read.
//!
//! `load::cgo` reads a package's `#cgo` lines. A [`Recipe`] adds the environment to them, and
//! `build::cgo` turns that into steps.

mod allowed;
mod headers;
mod inputs;
mod pkg_config;
mod recipe;

use std::process::Stdio;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use self::allowed::Lists;
pub(crate) use self::recipe::{Recipe, check_object};
use crate::env::Env;
use crate::load::Source;
use crate::options::{Options, as_flag, split_words};
use crate::process;

/// The standard package that starts threads for, and takes calls from, C.
pub(crate) const RUNTIME: &str = "runtime/cgo";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Language {
    C,
    Cxx,
    Fortran,
}

impl Language {
    pub const ALL: [Self; 3] = [Self::C, Self::Cxx, Self::Fortran];

    /// The compiler that takes a file. That of C also takes assembly and Objective-C.
    pub fn of(name: &str) -> Option<Self> {
        Some(match name.rsplit_once('.')?.1 {
            "c" | "m" | "s" | "S" | "sx" => Self::C,
            "cc" | "cpp" | "cxx" => Self::Cxx,
            "f" | "F" | "for" | "f90" => Self::Fortran,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        ["C", "C++", "Fortran"][self as usize]
    }

    /// The variable that names its compiler.
    pub fn variable(self) -> &'static str {
        ["CC", "CXX", "FC"][self as usize]
    }

    /// The compiler's command line, as the user wrote it.
    pub fn command(self, env: &Env) -> &str {
        env.get(self.variable()).unwrap_or(["gcc", "g++", "gfortran"][self as usize])
    }

    /// What `#cgo` lines call its flags.
    pub fn flags_name(self) -> &'static str {
        ["CFLAGS", "CXXFLAGS", "FFLAGS"][self as usize]
    }
}

/// Why the C side of a package cannot be built.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum CgoError {
    #[error(
        "cgo: {} compiler {command:?} not found: install it, set {}, or set CGO_ENABLED=0",
        .language.name(), .language.variable()
    )]
    NoCompiler { language: Language, command: String },
    #[error("could not parse ${0}: unterminated quoted string")]
    Quoting(String),
    #[error("parsing ${variable}: {cause}")]
    Pattern { variable: String, cause: regex_lite::Error },
    #[error("invalid flag in {origin}: {flag} (see https://go.dev/s/invalidflag)")]
    Flag { origin: String, flag: String },
    #[error("{0}: cannot read Go's lists of allowed cgo flags")]
    NoLists(String),
    #[error("invalid pkg-config package name: {0}")]
    PackageName(String),
    #[error("# [{command}]\n{cause}")]
    PkgConfig { command: String, cause: String },
    #[error("disallowed {what} in {origin}: {path}")]
    Input { what: &'static str, origin: String, path: String },
}

type Result<T> = std::result::Result<T, CgoError>;

#[derive(Clone)]
pub(crate) struct Compiler {
    pub words: Vec<String>,
    /// What `--version` prints.
    version: String,
}

/// What the packages of one build share. Each part is found out when it is first needed.
#[derive(Default)]
pub(crate) struct Shared {
    compilers: [OnceLock<Result<Compiler>>; Language::ALL.len()],
    lists: OnceLock<Result<Lists>>,
    /// By absolute path. `None` is a file that cannot be read.
    headers: Mutex<FxHashMap<String, Option<Arc<Source>>>>,
}

impl Shared {
    fn compiler(&self, language: Language, env: &Env) -> Result<Compiler> {
        let find = || {
            let command = language.command(env);
            let words = split_words(command);
            let words = words.ok_or_else(|| CgoError::Quoting(language.variable().into()))?;
            let ask = |(program, flags): (&String, &[String])| {
                let mut compiler = process::command(program, &env.context);
                compiler.args(flags).arg("--version").env("LC_ALL", "C");
                compiler.stdin(Stdio::null()).output().ok()
            };
            let missing = || CgoError::NoCompiler { language, command: command.into() };
            let output = words.split_first().and_then(ask).ok_or_else(missing)?;
            Ok(Compiler { words, version: String::from_utf8_lossy(&output.stdout).into() })
        };
        self.compilers[language as usize].get_or_init(find).clone()
    }

    fn lists(&self, env: &Env) -> Result<&Lists> {
        self.lists.get_or_init(|| Lists::read(env)).as_ref().map_err(Clone::clone)
    }
}

/// The settings that `cmd/cgo` and `cmd/go` must be given, since their defaults are those of
/// whoever built the Go tree.
pub(crate) fn compiler_settings(env: &Env) -> impl Iterator<Item = (&'static str, &str)> {
    let languages = [Language::C, Language::Cxx].into_iter().filter(|_| env.uses_cgo());
    languages.map(|language| (language.variable(), language.command(env)))
}

/// The same for the steps of a build, in which `cmd/cgo` is told the linker's flags by an argument.
pub(crate) fn tool_settings(env: &Env) -> impl Iterator<Item = (&'static str, &str)> {
    compiler_settings(env).chain(env.uses_cgo().then_some(("CGO_LDFLAGS", "")))
}

/// Whether the linker's flags ask for the C linker, whose programs start in C.
pub(crate) fn links_externally(flags: &[String]) -> bool {
    let mode = |(at, flag): (usize, &String)| match as_flag(flag)? {
        ("linkmode", value) => {
            Some(value.or(flags.get(at + 1).map(String::as_str)) == Some("external"))
        }
        _ => None,
    };
    flags.iter().enumerate().rev().find_map(mode).unwrap_or(false)
}

/// Whether some program may need [`RUNTIME`] without importing it.
pub(crate) fn is_implied(options: &Options) -> bool {
    options.build_mode.is_library()
        || options.ldflags.rules.iter().any(|(_, flags)| links_externally(flags))
}
