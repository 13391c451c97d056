//! The command line.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use tuco_platform::Target;
use tuco_tool::importcfg::ImportCfg;
use tuco_tool::{Context, Flag, Flags, Tool, ToolError};

const TOOL: Tool = Tool {
    name: "link",
    about: "Links a main package and everything that it imports into an executable.",
    usage: "[flags] main.a",
    flags: &[
        Flag::value("o", "file", "write the executable to file (default a.out)"),
        Flag::value("importcfg", "file", "read the location of each package from file"),
        Flag::value("L", "dir", "without -importcfg, look for packages in dir"),
        Flag::value("X", "path.name=value", "set a string variable"),
        Flag::switch("s", "leave out the symbol table, and DWARF unless -w=false"),
        Flag::switch("w", "leave out DWARF"),
        Flag::switch("compressdwarf", "compress DWARF (default true)"),
        Flag::value("buildid", "id", "record id as the Go build id"),
        Flag::value("B", "note", "set the GNU build id: 0x<hex>, gobuildid (default) or none"),
        Flag::value("E", "symbol", "start the program at symbol"),
        Flag::value("why", "symbol", "print the chain of references that keeps symbol in the executable"),
        Flag::switch("sizes", "print how many bytes each package contributes"),
        Flag::switch("dumpdep", "print the reference that keeps each symbol"),
        Flag::switch("debugnosplit", "print the call graph of nosplit functions"),
        Flag::switch("checklinkname", "refuse linknames into the standard library's insides (default true)"),
        Flag::value("strictdups", "level", "compare the copies of each Dupok symbol: 1 warns, 2 fails"),
        Flag::value("funcalign", "bytes", "align functions to this power of two (default 32)"),
        Flag::value("fipso", "file", "write the bytes that the FIPS sum covers to file"),
        Flag::switch("e", "list every error"),
        Flag::switch("f", "accept objects whose header lines differ"),
        Flag::count("v", "print the time that each phase takes"),
        Flag::value("buildmode", "mode", "").hidden(),
        Flag::value("linkmode", "mode", "").hidden(),
        Flag::value("H", "type", "").hidden(),
        Flag::value("installsuffix", "suffix", "").hidden(),
        // These only matter to modes that are refused, or never did anything.
        Flag::value("extld", "linker", "").hidden(),
        Flag::value("extldflags", "flags", "").hidden(),
        Flag::value("extar", "program", "").hidden(),
        Flag::value("libgcc", "file", "").hidden(),
        Flag::value("tmpdir", "dir", "").hidden(),
        Flag::switch("bindnow", "").hidden(),
        Flag::switch("aslr", "").hidden(),
        Flag::switch("a", "").hidden(),
        Flag::switch("d", "").hidden(),
        Flag::switch("g", "").hidden(),
        Flag::switch("n", "").hidden(),
        Flag::switch("race", "the race detector").refused(),
        Flag::switch("msan", "the memory sanitizer").refused(),
        Flag::switch("asan", "the address sanitizer").refused(),
        Flag::switch("linkshared", "linking against shared libraries").refused(),
        Flag::switch("c", "the call graph listing").refused(),
        Flag::value("pluginpath", "path", "building a plugin").refused(),
        Flag::value("I", "linker", "dynamic linking").refused(),
        Flag::value("r", "path", "dynamic linking").refused(),
        Flag::value("k", "symbol", "field tracking").refused(),
        Flag::value("T", "address", "choosing the text address").refused(),
        Flag::value("D", "address", "choosing the data address").refused(),
        Flag::value("R", "quantum", "choosing the page size").refused(),
        Flag::value("randlayout", "seed", "random function order").refused(),
    ],
};

/// Flags of which only some values are supported.
const MODES: [(&str, &[&str]); 3] =
    [("buildmode", &["exe"]), ("linkmode", &["auto", "internal"]), ("H", &[Target::HOST.os])];

/// Where imported packages are.
pub(crate) enum Search {
    Listed(FxHashMap<String, PathBuf>),
    Directories(Vec<PathBuf>),
}

pub(crate) struct Options {
    /// The working directory, which messages leave out of file names.
    pub dir: PathBuf,
    pub main_archive: PathBuf,
    pub output: PathBuf,
    pub search: Search,
    /// Values for string variables, by symbol name.
    pub strings: BTreeMap<String, Vec<u8>>,
    /// What `$GOROOT` in file names stands for.
    pub goroot: Option<String>,
    pub entry: String,
    pub build_id: String,
    pub gnu_build_id: Vec<u8>,
    pub strip_symbols: bool,
    pub omit_dwarf: bool,
    pub compress_dwarf: bool,
    pub func_align: u32,
    pub fips_object: Option<PathBuf>,
    pub check_linknames: bool,
    pub check_header_lines: bool,
    pub strict_dups: u8,
    pub why: Vec<String>,
    pub print_sizes: bool,
    pub dump_references: bool,
    pub dump_nosplit: bool,
    pub all_errors: bool,
    pub verbose: bool,
}

impl Options {
    /// `None` means that `-help` or `-V` was answered.
    pub fn parse(args: &[String], context: &Context) -> Result<Option<Self>, ToolError> {
        let Some(flags) = TOOL.parse(args, context)? else { return Ok(None) };
        let [main_archive] = flags.operands()[..] else { return Err(TOOL.usage_error("expected one main archive")) };
        let target = context.configuration()?.target;
        for (name, supported) in MODES {
            if let Some(value) = flags.value(name).filter(|value| !value.is_empty() && !supported.contains(value)) {
                return Err(ToolError::unsupported(format_args!("-{name}={value}")));
            }
        }
        let config = flags.value("importcfg").map(|name| ImportCfg::read(name, context)).transpose()?;
        let strings = strings(&flags, config.as_ref(), context)?;
        let or =
            |name, default: &str| flags.value(name).filter(|value| !value.is_empty()).unwrap_or(default).to_owned();
        Ok(Some(Self {
            dir: context.dir().into(),
            main_archive: context.path(main_archive),
            output: context.path(or("o", "a.out")),
            search: config
                .map_or_else(|| directories(&flags, target, context), |config| Search::Listed(config.package_files)),
            strings,
            goroot: context.var("GOROOT").map(|root| root.trim_end_matches('/').into()),
            entry: or("E", &target.entry_symbol()),
            build_id: flags.text("buildid").into(),
            gnu_build_id: gnu_build_id(&flags)?,
            strip_symbols: flags.is_set("s"),
            omit_dwarf: flags.switch("w").unwrap_or(flags.is_set("s")),
            compress_dwarf: flags.switch("compressdwarf").unwrap_or(true),
            func_align: func_align(&flags, target)?,
            fips_object: flags.value("fipso").map(|name| context.path(name)),
            check_linknames: flags.switch("checklinkname").unwrap_or(true),
            check_header_lines: !flags.is_set("f"),
            strict_dups: flags.number("strictdups")?.unwrap_or(0),
            why: flags.values("why").map(Into::into).collect(),
            print_sizes: flags.is_set("sizes"),
            dump_references: flags.is_set("dumpdep"),
            dump_nosplit: flags.is_set("debugnosplit"),
            all_errors: flags.is_set("e"),
            verbose: flags.is_set("v"),
        }))
    }

    /// The name that the executable records for a source file that an object names.
    pub fn source_path<'n>(&self, name: &'n [u8]) -> Cow<'n, [u8]> {
        match (name.strip_prefix(b"$GOROOT/"), &self.goroot) {
            (Some(rest), Some(goroot)) => [goroot.as_bytes(), b"/", rest].concat().into(),
            _ => name.into(),
        }
    }
}

fn directories(flags: &Flags, target: &Target, context: &Context) -> Search {
    let suffix = flags.value("installsuffix").map(|suffix| format!("_{suffix}")).unwrap_or_default();
    let installed = context.goroot().map(|root| root.join(format!("pkg/{}{suffix}", target.folder())));
    Search::Directories(flags.values("L").map(|dir| context.path(dir)).chain(installed).collect())
}

fn strings(
    flags: &Flags,
    config: Option<&ImportCfg>,
    context: &Context,
) -> Result<BTreeMap<String, Vec<u8>>, ToolError> {
    let mut strings = BTreeMap::new();
    strings.extend(context.var("GOROOT").map(|root| ("runtime.defaultGOROOT".into(), root.into())));
    strings.extend(config.and_then(|config| config.modinfo.clone()).map(|info| ("runtime.modinfo".into(), info)));
    for definition in flags.values("X") {
        let parts = definition.split_once('=').and_then(|(variable, value)| Some((variable.rsplit_once('.')?, value)));
        let Some(((path, name), value)) = parts else {
            return Err(ToolError::Usage("-X flag requires argument of the form importpath.name=value".into()));
        };
        strings.insert(format!("{}.{name}", tuco_obj::path_to_prefix(path)), value.into());
    }
    Ok(strings)
}

fn gnu_build_id(flags: &Flags) -> Result<Vec<u8>, ToolError> {
    match (flags.text("B"), flags.text("buildid")) {
        ("none", _) | ("", "") => Ok(Vec::new()),
        ("gobuildid", "") => Err(ToolError::Usage("-B gobuildid requires a Go build ID supplied via -buildid".into())),
        ("" | "gobuildid", id) => Ok(Sha256::digest(id)[..20].to_vec()),
        (note, _) => {
            let refuse = |problem: &str| ToolError::Usage(format!("-B {problem}: {note}"));
            let hex = note.strip_prefix("0x").ok_or_else(|| refuse("argument must start with 0x"))?;
            if hex.len() > 64 {
                return Err(refuse("option too long (max 32 bytes)"));
            }
            if hex.len() % 2 != 0 {
                return Err(refuse("argument must have even number of digits"));
            }
            let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
            let bytes = hex.as_bytes().chunks(2).map(|pair| Some(digit(pair[0])? << 4 | digit(pair[1])?));
            bytes.collect::<Option<_>>().ok_or_else(|| refuse("argument contains invalid hex digit"))
        }
    }
}

/// The runtime's lookup table allows for at most one function in 16 bytes.
fn func_align(flags: &Flags, target: &Target) -> Result<u32, ToolError> {
    match flags.number::<u32>("funcalign")? {
        None | Some(0) => Ok(target.arch.func_align),
        Some(align @ 16..=4096) if align.is_power_of_two() => Ok(align),
        Some(_) => Err(ToolError::Usage("-funcalign must be a power of two from 16 to 4096".into())),
    }
}
