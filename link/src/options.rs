//! The command line.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use tuco_platform::{Ability, Target};
use tuco_tool::bytes::unescape;
use tuco_tool::importcfg::ImportCfg;
use tuco_tool::{BuildMode, CommandLine, Context, Count, Refuse, Tool, ToolError, check_choice};

use crate::mode::LinkMode;

const TOOL: Tool = Tool {
    name: "link",
    about: "Links a main package and everything that it imports into an executable or a library.",
    usage: "[flags] main.a",
};

#[derive(Args)]
struct Flags {
    /// write the executable to file (default a.out)
    #[arg(long = "o", value_name = "file")]
    output: String,
    /// read the location of each package from file
    #[arg(long, value_name = "file")]
    importcfg: Option<String>,
    /// without -importcfg, look for packages in dir
    #[arg(long = "L", value_name = "dir")]
    library_dirs: Vec<String>,
    /// set a string variable
    #[arg(long = "X", value_name = "path.name=value")]
    definitions: Vec<String>,
    /// leave out the symbol table, and DWARF unless -w=false
    #[arg(long = "s")]
    strip: bool,
    /// leave out DWARF
    #[arg(long = "w")]
    omit_dwarf: Option<bool>,
    /// compress DWARF (default true)
    #[arg(long)]
    compressdwarf: Option<bool>,
    /// keep one copy of generic instances that have the same code (default true)
    #[arg(long)]
    fold: Option<bool>,
    /// record id as the Go build id
    #[arg(long, value_name = "id")]
    buildid: String,
    #[arg(
        long = "B",
        value_name = "note",
        help = "set the GNU build id, or macOS's UUID: 0x<hex>, gobuildid (default) or none"
    )]
    gnu_note: String,
    /// start the program at symbol
    #[arg(long = "E", value_name = "symbol")]
    entry: String,
    /// print the chain of references that keeps symbol in the executable
    #[arg(long, value_name = "symbol")]
    why: Vec<String>,
    /// print how many bytes each package contributes
    #[arg(long)]
    sizes: bool,
    /// print the reference that keeps each symbol
    #[arg(long)]
    dumpdep: bool,
    /// print the call graph of nosplit functions
    #[arg(long)]
    debugnosplit: bool,
    /// refuse linknames into the standard library's insides (default true)
    #[arg(long)]
    checklinkname: Option<bool>,
    /// compare the copies of each Dupok symbol: 1 warns, 2 fails
    #[arg(long, value_name = "level")]
    strictdups: Option<u8>,
    /// align functions to this power of two (default 32)
    #[arg(long, value_name = "bytes")]
    funcalign: Option<u32>,
    /// write the bytes that the FIPS sum covers to file
    #[arg(long, value_name = "file")]
    fipso: Option<String>,
    /// list every error
    #[arg(long = "e")]
    all_errors: bool,
    /// accept objects whose header lines differ
    #[arg(long = "f")]
    ignore_headers: bool,
    /// print the time that each phase takes
    #[arg(long = "v")]
    verbose: Count,

    /// write an exe (default), a pie, a c-archive, a c-shared or a plugin
    #[arg(long, value_name = "mode")]
    buildmode: String,
    /// finish with the C compiler's linker: auto (default), internal or external
    #[arg(long, value_name = "mode")]
    linkmode: String,
    /// the path that the plugin's main package was compiled with
    #[arg(long, value_name = "path")]
    pluginpath: String,
    /// link the race detector
    #[arg(long)]
    race: bool,
    /// use path as the dynamic loader
    #[arg(long = "I", value_name = "path")]
    loader: Option<String>,
    /// have the dynamic loader look for libraries in dirs, separated by colons
    #[arg(long = "r", value_name = "dirs")]
    library_path: Option<String>,
    /// fail if the program would need the dynamic loader
    #[arg(long = "d")]
    forbids_loader: bool,
    /// link externally with command (default gcc)
    #[arg(long, value_name = "command")]
    extld: String,
    /// pass flags to the external linker
    #[arg(long, value_name = "flags")]
    extldflags: String,
    /// make a c-archive with program (default ar)
    #[arg(long, value_name = "program")]
    extar: Option<String>,
    /// take the C compiler's support routines from file, or from none
    #[arg(long, value_name = "file")]
    libgcc: Option<String>,
    /// keep the external linker's inputs in dir
    #[arg(long, value_name = "dir")]
    tmpdir: Option<String>,
    /// bind shared libraries' functions at start-up, as an internal link always does
    #[arg(long)]
    bindnow: bool,
    /// with windowsgui, make a program for Windows that opens no console
    #[arg(long = "H", value_name = "type")]
    header_type: String,
    /// the oldest macOS that the program is for
    #[arg(long, value_name = "version")]
    macos: Option<String>,
    /// the version of macOS whose behaviour it expects
    #[arg(long, value_name = "version")]
    macsdk: Option<String>,

    #[arg(long, hide = true)]
    installsuffix: Option<String>,
    /// with 2, use trampolines as if calls reached only 64 KB
    #[arg(long, value_name = "level")]
    debugtramp: Option<u8>,
    /// lay the program out in sectors of this much code (default 262144)
    #[arg(long, value_name = "bytes")]
    sectorsize: Option<u32>,

    // These only matter to other systems, or never did anything.
    #[arg(long, hide = true)]
    _aslr: bool,
    #[arg(long, hide = true)]
    _a: bool,
    #[arg(long, hide = true)]
    _g: bool,
    #[arg(long, hide = true)]
    _n: bool,

    #[arg(long, refuse = "the memory sanitizer")]
    _msan: bool,
    #[arg(long, refuse = "the address sanitizer")]
    _asan: bool,
    #[arg(long, refuse = "linking against shared libraries")]
    _linkshared: bool,
    #[arg(long = "c", refuse = "the call graph listing")]
    _call_graph: bool,
    #[arg(long = "k", refuse = "field tracking")]
    _tracked: Option<String>,
    #[arg(long = "T", refuse = "choosing the text address")]
    _text_address: Option<String>,
    #[arg(long = "D", refuse = "choosing the data address")]
    _data_address: Option<String>,
    #[arg(long = "R", refuse = "choosing the page size")]
    _page_size: Option<String>,
    #[arg(long, refuse = "random function order")]
    _randlayout: Option<String>,
}

/// Where imported packages are.
pub(crate) enum Search {
    Listed(FxHashMap<String, PathBuf>),
    Directories(Vec<PathBuf>),
}

/// What concerns the C compiler and its tools.
pub(crate) struct External {
    /// A program and its first arguments.
    pub compiler: Vec<String>,
    pub flags: Vec<String>,
    pub archiver: Option<String>,
    pub libgcc: Option<String>,
    pub scratch: Option<PathBuf>,
    pub binds_now: bool,
    /// Whether the linker must not make up a build id of its own.
    pub omits_build_id: bool,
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
    pub build_mode: BuildMode,
    /// How the names of the main package's symbols start, without the dot.
    pub main_prefix: String,
    pub link_mode: LinkMode,
    /// Whether Windows is to start it without a console.
    pub is_gui: bool,
    /// If these are not given, they are the release's.
    pub macos_version: Option<[u8; 3]>,
    pub macos_sdk_version: Option<[u8; 3]>,
    pub race: bool,
    pub loader: Option<String>,
    pub library_path: Option<String>,
    pub forbids_loader: bool,
    pub external: External,
    /// Where the program or library starts, unless C's start-up code runs first.
    pub entry: String,
    pub build_id: String,
    pub gnu_build_id: Vec<u8>,
    pub strip_symbols: bool,
    pub omit_dwarf: bool,
    pub compress_dwarf: bool,
    pub folds: bool,
    pub func_align: u32,
    pub forces_trampolines: bool,
    pub sector_size: Option<u32>,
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
        let Some(CommandLine { flags, operands, .. }) = TOOL.parse::<Flags>(args, context)? else {
            return Ok(None);
        };
        let [main_archive] = &operands[..] else {
            return Err(TOOL.usage_error("expected one main archive"));
        };
        let target = context.configuration()?.target;
        let build_mode = BuildMode::parse(&flags.buildmode)?.on(target);
        let entry = match build_mode {
            BuildMode::Exe | BuildMode::Pie => target.entry_symbol(),
            BuildMode::CArchive | BuildMode::CShared | BuildMode::Reactor => {
                target.entry_symbol() + "_lib"
            }
            BuildMode::Plugin => "runtime.addmoduledata".into(),
        };
        let gui_header_type = target.system().gui_header_type;
        check_choice("H", &flags.header_type, &[target.os, gui_header_type.unwrap_or_default()])?;
        let link_mode = link_mode(&flags, context)?;
        build_mode.check(target)?;
        if link_mode == LinkMode::External {
            ToolError::unless_able(target, Ability::Cgo, "-linkmode=external")?;
        }
        if flags.race {
            ToolError::unless_able(target, Ability::RaceDetector, "-race")?;
        }

        let config =
            flags.importcfg.as_deref().map(|name| ImportCfg::read(name, context)).transpose()?;
        let main_prefix = main_prefix(&flags, build_mode)?;
        let strings = strings(&flags, config.as_ref(), &main_prefix, context)?;
        let or =
            |value: &str, default: &str| if value.is_empty() { default } else { value }.to_owned();
        Ok(Some(Self {
            dir: context.dir().into(),
            main_archive: context.path(main_archive),
            output: context.path(or(&flags.output, "a.out")),
            search: config.map_or_else(
                || directories(&flags, target, context),
                |config| Search::Listed(config.package_files),
            ),
            strings,
            goroot: context.var("GOROOT").map(|root| root.trim_end_matches('/').into()),
            build_mode,
            main_prefix,
            link_mode,
            is_gui: gui_header_type == Some(&flags.header_type),
            macos_version: flags.macos.as_deref().map(macos_version).transpose()?,
            macos_sdk_version: flags.macsdk.as_deref().map(macos_version).transpose()?,
            race: flags.race,
            loader: given(&flags.loader),
            library_path: given(&flags.library_path),
            forbids_loader: flags.forbids_loader,
            external: external(&flags, context)?,
            entry: or(&flags.entry, &entry),
            build_id: flags.buildid.clone(),
            gnu_build_id: gnu_build_id(&flags)?,
            strip_symbols: flags.strip,
            omit_dwarf: flags.omit_dwarf.unwrap_or(flags.strip),
            compress_dwarf: flags.compressdwarf.unwrap_or(true),
            folds: flags.fold.unwrap_or(true),
            func_align: func_align(&flags, target)?,
            forces_trampolines: flags.debugtramp.is_some_and(|level| level >= 2),
            sector_size: flags.sectorsize,
            fips_object: flags.fipso.as_deref().map(|name| context.path(name)),
            check_linknames: flags.checklinkname.unwrap_or(true),
            check_header_lines: !flags.ignore_headers,
            strict_dups: flags.strictdups.unwrap_or(0),
            why: flags.why,
            print_sizes: flags.sizes,
            dump_references: flags.dumpdep,
            dump_nosplit: flags.debugnosplit,
            all_errors: flags.all_errors,
            verbose: flags.verbose.is_set(),
        }))
    }

    /// Whether the link must say why symbols are live.
    pub fn explains(&self) -> bool {
        self.dump_references || !self.why.is_empty()
    }

    /// The path of the main module, if the build information names one.
    pub fn main_module(&self) -> Option<&str> {
        let mut lines = self.strings.get("runtime.modinfo")?.split(|&byte| byte == b'\n');
        let fields = lines.find_map(|line| line.strip_prefix(b"mod\t"))?;
        str::from_utf8(fields).ok()?.split('\t').next()
    }

    /// The name that the executable records for a source file that an object names.
    pub fn source_path<'n>(&self, name: &'n [u8]) -> Cow<'n, [u8]> {
        match (name.strip_prefix(b"$GOROOT/"), &self.goroot) {
            (Some(rest), Some(goroot)) => {
                unescape(&[goroot.as_bytes(), b"/", rest].concat()).into_owned().into()
            }
            _ => unescape(name),
        }
    }
}

fn given(value: &Option<String>) -> Option<String> {
    value.clone().filter(|value| !value.is_empty())
}

fn macos_version(text: &str) -> Result<[u8; 3], ToolError> {
    let invalid = || ToolError::Usage(format!("invalid version of macOS: {text:?}"));
    let mut version = [0; 3];
    for (at, number) in text.split('.').enumerate() {
        *version.get_mut(at).ok_or_else(invalid)? = number.parse().map_err(|_| invalid())?;
    }
    Ok(version)
}

fn main_prefix(flags: &Flags, mode: BuildMode) -> Result<String, ToolError> {
    match flags.pluginpath.as_str() {
        _ if mode != BuildMode::Plugin => Ok("main".into()),
        "" => Err(ToolError::Usage("-buildmode=plugin requires -pluginpath".into())),
        path => Ok(tuco_obj::path_to_prefix(path).to_string()),
    }
}

fn link_mode(flags: &Flags, context: &Context) -> Result<LinkMode, ToolError> {
    match (flags.linkmode.as_str(), context.var("GO_EXTLINK_ENABLED")) {
        ("internal", _) | ("" | "auto", Some("0")) => Ok(LinkMode::Internal),
        ("external", _) | ("" | "auto", Some("1")) => Ok(LinkMode::External),
        ("" | "auto", _) => Ok(LinkMode::Auto),
        (other, _) => Err(ToolError::Usage(format!("invalid linkmode: {other:?}"))),
    }
}

fn external(flags: &Flags, context: &Context) -> Result<External, ToolError> {
    let words = |flag: &str, text: &str| {
        let unterminated = || ToolError::Usage(format!("-{flag}: unterminated quoted string"));
        tuco_text::split_words(text).ok_or_else(unterminated)
    };
    let mut compiler = words("extld", &flags.extld)?;
    if compiler.is_empty() {
        compiler.push("gcc".into());
    }

    Ok(External {
        compiler,
        flags: words("extldflags", &flags.extldflags)?,
        archiver: given(&flags.extar),
        libgcc: given(&flags.libgcc),
        scratch: given(&flags.tmpdir).map(|dir| context.path(dir)),
        binds_now: flags.bindnow,
        omits_build_id: flags.gnu_note == "none",
    })
}

fn directories(flags: &Flags, target: &Target, context: &Context) -> Search {
    let suffix = flags.installsuffix.as_deref().or(flags.race.then_some("race"));
    let suffix = suffix.map(|suffix| format!("_{suffix}")).unwrap_or_default();
    let installed =
        context.goroot().map(|root| root.join(format!("pkg/{}{suffix}", target.folder())));
    Search::Directories(
        flags.library_dirs.iter().map(|dir| context.path(dir)).chain(installed).collect(),
    )
}

fn strings(
    flags: &Flags,
    config: Option<&ImportCfg>,
    main_prefix: &str,
    context: &Context,
) -> Result<BTreeMap<String, Vec<u8>>, ToolError> {
    let mut strings = BTreeMap::new();
    strings.extend(
        context
            .var("GOROOT")
            .map(|root| ("runtime.defaultGOROOT".into(), unescape(root.as_bytes()).into())),
    );
    strings.extend(
        config
            .and_then(|config| config.modinfo.clone())
            .map(|info| ("runtime.modinfo".into(), info)),
    );
    for definition in &flags.definitions {
        let parts = definition
            .split_once('=')
            .and_then(|(variable, value)| Some((variable.rsplit_once('.')?, value)));
        let Some(((path, name), value)) = parts else {
            return Err(ToolError::Usage(
                "-X flag requires argument of the form importpath.name=value".into(),
            ));
        };
        let prefix =
            if path == "main" { main_prefix.into() } else { tuco_obj::path_to_prefix(path) };
        strings.insert(format!("{prefix}.{name}"), unescape(value.as_bytes()).into());
    }
    Ok(strings)
}

fn gnu_build_id(flags: &Flags) -> Result<Vec<u8>, ToolError> {
    match (flags.gnu_note.as_str(), flags.buildid.as_str()) {
        ("none", _) | ("", "") => Ok(Vec::new()),
        ("gobuildid", "") => Err(ToolError::Usage(
            "-B gobuildid requires a Go build ID supplied via -buildid".into(),
        )),
        ("" | "gobuildid", id) => Ok(Sha256::digest(id)[..20].to_vec()),
        (note, _) => {
            let refuse = |problem: &str| ToolError::Usage(format!("-B {problem}: {note}"));
            let hex =
                note.strip_prefix("0x").ok_or_else(|| refuse("argument must start with 0x"))?;
            if hex.len() > 64 {
                return Err(refuse("option too long (max 32 bytes)"));
            }
            if hex.len() % 2 != 0 {
                return Err(refuse("argument must have even number of digits"));
            }
            let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
            let bytes =
                hex.as_bytes().chunks(2).map(|pair| Some(digit(pair[0])? << 4 | digit(pair[1])?));
            bytes
                .collect::<Option<_>>()
                .ok_or_else(|| refuse("argument contains invalid hex digit"))
        }
    }
}

/// The runtime's lookup table allows for at most one function in 16 bytes.
fn func_align(flags: &Flags, target: &Target) -> Result<u32, ToolError> {
    match flags.funcalign {
        None | Some(0) => Ok(target.arch.func_align),
        Some(align @ 16..=4096) if align.is_power_of_two() => Ok(align),
        Some(_) => {
            Err(ToolError::Usage("-funcalign must be a power of two from 16 to 4096".into()))
        }
    }
}
