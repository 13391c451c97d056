//! The `compile` command line.

use clap::Args;
use tuco_backend::Addressing;
use tuco_platform::{Ability, Configuration, Release};
use tuco_tool::{CommandLine, Context, Count, Refuse, Tool, ToolError};

pub(crate) const TOOL: Tool = Tool {
    name: "compile",
    about: "Compiles the Go files of one package into an archive.",
    usage: "[flags] file.go...",
};

#[derive(Args)]
pub(crate) struct Flags {
    /// write the archive to this file
    #[arg(long = "o", value_name = "file")]
    pub output: Option<String>,
    /// write what the linker needs to this file, and only export data to -o
    #[arg(long, value_name = "file")]
    pub linkobj: Option<String>,
    /// the import path of the package
    #[arg(long = "p", value_name = "path")]
    pub package: Option<String>,
    /// read the archives of imports from this list
    #[arg(long, value_name = "file")]
    pub importcfg: Option<String>,
    /// look for the archives of imports in this folder
    #[arg(long = "I", value_name = "dir")]
    pub import_dirs: Vec<String>,
    /// resolve imports such as "./x" against this import path
    #[arg(long = "D", value_name = "path")]
    pub local_prefix: Option<String>,
    /// refuse imports such as "./x"
    #[arg(long)]
    pub nolocalimports: bool,
    /// read the files of go:embed patterns from this list
    #[arg(long, value_name = "file")]
    pub embedcfg: Option<String>,
    /// read which functions assembly defines and uses from this file
    #[arg(long, value_name = "file")]
    pub symabis: Option<String>,
    /// write a header of constants and offsets for assembly
    #[arg(long, value_name = "file")]
    pub asmhdr: Option<String>,
    /// name the output .a, not .o, when -o is not given
    #[arg(long)]
    pub pack: bool,
    /// record this build id
    #[arg(long, value_name = "id")]
    pub buildid: String,
    /// the language version, such as go1.21
    #[arg(long, value_name = "version")]
    pub lang: Option<String>,
    /// fail unless the compiler is for this Go release
    #[arg(long, value_name = "version")]
    pub goversion: Option<String>,
    /// rewrite recorded file names: a ; list of old=>new
    #[arg(long, value_name = "rewrites")]
    pub trimpath: String,
    /// the package is part of the standard library
    #[arg(long)]
    pub std: bool,
    /// no assembly goes with the package
    #[arg(long)]
    pub complete: bool,
    /// make faster code, which links only with tuco's runtime
    #[arg(long)]
    pub tucoruntime: bool,
    /// read what cmd/cover has added to the source from this file
    #[arg(long, value_name = "file")]
    pub coveragecfg: Option<String>,
    /// optimize for the CPU profile in this file
    #[arg(long, value_name = "file")]
    pub pgoprofile: Option<String>,
    /// report memory accesses to the race detector
    #[arg(long)]
    pub race: bool,
    /// with -race, call the shortcuts that the tuco command adds to the runtime
    #[arg(long)]
    pub raceshortcuts: bool,
    /// make code that runs at any address, and in a shared library
    #[arg(long)]
    shared: bool,
    /// like -shared, for a plugin
    #[arg(long)]
    dynlink: bool,
    /// use this many threads (default: one for each core)
    #[arg(long = "c", value_name = "n")]
    pub threads: Option<i64>,
    /// do not optimize
    #[arg(long = "N")]
    pub no_optimization: Count,
    /// do not inline
    #[arg(long = "l")]
    pub no_inlining: Count,
    /// do not check bounds
    #[arg(long = "B")]
    pub no_bounds_checks: Count,
    /// say what is inlined and what escapes; -m=2 says why
    #[arg(long = "m")]
    pub remarks: Count,
    /// write what is inlined and what escapes into a folder, as JSON
    #[arg(long, value_name = "0,dir")]
    pub json: Option<String>,
    /// print the assembly
    #[arg(long = "S")]
    pub list: Count,
    /// print tokens, ast, types, ir, ssa or asm, to -o if it is given, and write no archive
    #[arg(long, value_name = "stage")]
    pub emit: Option<String>,
    /// report every error, not just the first ten
    #[arg(long = "e")]
    pub all_errors: Count,
    /// leave columns out of messages
    #[arg(long = "C")]
    pub no_columns: Count,
    /// include the types that go vet reads (default true)
    #[arg(long)]
    pub vetdata: Option<bool>,
    /// leave other packages' declarations out of the export data; importers then need those too
    #[arg(long)]
    pub shallow: bool,
    /// make several objects of a large package, each from about this many nodes of IR
    #[arg(long, value_name = "nodes")]
    pub partsize: Option<u64>,
    /// make the linker refuse imports whose interfaces have changed at all (default true)
    #[arg(long)]
    pub fingerprints: Option<bool>,
    /// debug: check (verify each stage), off=PASS, dump=FUNC, bisect=BITS, checkptr, libfuzzer
    #[arg(long = "d", value_name = "list")]
    pub debug: Vec<String>,
    /// the package is part of the runtime
    #[arg(long = "+", hide = true)]
    pub runtime: bool,
    /// record variables and types for debuggers (default true)
    #[arg(long)]
    pub dwarf: Option<bool>,
    /// record where optimized code keeps its variables (default true)
    #[arg(long)]
    pub dwarflocationlists: Option<bool>,

    #[arg(long, hide = true)]
    _dwarfbasentries: bool,
    #[arg(long, hide = true)]
    _gendwarfinl: Option<String>,
    #[arg(long, hide = true)]
    _installsuffix: Option<String>,
    #[arg(long, hide = true)]
    _smallframes: bool,
    #[arg(long = "L", hide = true)]
    _l: Count,
    #[arg(long, hide = true)]
    _h: Count,

    #[arg(long, refuse = "the memory sanitizer")]
    _msan: bool,
    #[arg(long, refuse = "the address sanitizer")]
    _asan: bool,
    #[arg(long, refuse = "dynamic linking")]
    _linkshared: bool,
    #[arg(long, refuse = "Spectre mitigation")]
    _spectre: Option<String>,
}

/// The stage that `-emit` prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub(crate) enum Stage {
    Tokens,
    Ast,
    Types,
    Ir,
    Ssa,
    Asm,
}

/// What `-d` asks for.
#[derive(Debug, Default)]
pub(crate) struct Debugging {
    pub verify: bool,
    /// Prints how many parts of a large package are compiled.
    pub counts_parts: bool,
    pub disabled_passes: Vec<String>,
    /// The symbol whose SSA is printed after each pass.
    pub dump: Option<String>,
    /// Only functions whose name's hash ends in these binary digits are optimized.
    pub bisect: String,
    /// Checks at run time that conversions of `unsafe.Pointer` are valid.
    pub check_pointers: bool,
    /// Counts branches for a fuzzer.
    pub count_edges: bool,
    /// A function to call on entry to each function that may grow its stack.
    pub entry_hook: Option<String>,
}

pub(crate) struct Settings {
    pub flags: Flags,
    /// The Go files, as the command line names them.
    pub files: Vec<String>,
    /// The import path.
    pub package: String,
    /// The N of `-lang=go1.N`.
    pub language: Option<u32>,
    pub is_runtime: bool,
    pub optimize: bool,
    pub inline: bool,
    pub dwarf: bool,
    pub vet_data: bool,
    pub configuration: Configuration,
    /// Whether the code may count on tuco's runtime: on its extra entry points, on its write
    /// barrier, and on its keeping all 256 bits of a preempted goroutine's vector registers.
    pub has_tuco_runtime: bool,
    pub addressing: Addressing,
    pub lists_assembly: bool,
    pub emit: Option<Stage>,
    pub debug: Debugging,
}

impl Settings {
    /// `None` means that `-help` or `-V` was answered.
    pub fn parse(args: &[String], context: &Context) -> Result<Option<Self>, ToolError> {
        let Some(CommandLine { flags, operands: files, .. }) =
            TOOL.parse::<Flags>(args, context)?
        else {
            return Ok(None);
        };
        if files.is_empty() {
            return Err(TOOL.usage_error("no Go files"));
        }
        if let Some(wanted) =
            flags.goversion.as_deref().filter(|&wanted| wanted != context.version())
        {
            let message = format!(
                "version {:?} does not match go tool version {wanted:?}",
                context.version()
            );
            return Err(ToolError::failed(message));
        }
        let configuration = context.configuration()?;
        let can_link_dynamically = configuration.target.has(Ability::Plugins)
            || configuration.target.has(Ability::FixedSymbols);
        if flags.dynlink && !can_link_dynamically {
            return Err(ToolError::unsupported(format!("-dynlink for {}", configuration.target)));
        }

        let release = configuration.release;
        let package = flags.package.as_deref().unwrap_or(tuco_obj::UNLINKABLE_PACKAGE).to_owned();
        let is_runtime = flags.runtime || (flags.std && release.is_runtime_package(&package));
        let mut debug = debugging(&flags)?;
        debug.check_pointers &= !is_runtime;
        debug.count_edges &= !is_runtime;
        Ok(Some(Self {
            language: flags
                .lang
                .as_deref()
                .map(|flag| language_version(flag, release))
                .transpose()?,
            // The runtime's stack and write-barrier rules hold only for optimized code.
            optimize: is_runtime || !flags.no_optimization.is_set(),
            // Pointers are checked by the rules of the function that converts them, so it must stay
            // whole, unless all packages are checked.
            inline: flags.no_inlining != Count(1) && (flags.race || !debug.check_pointers),
            dwarf: flags.dwarf.unwrap_or(true) && configuration.target.arch.has_dwarf,
            vet_data: flags.vetdata.unwrap_or(true),
            has_tuco_runtime: flags.tucoruntime && !flags.race,
            addressing: Addressing::from_flags(flags.shared, flags.dynlink)
                .on(configuration.target),
            lists_assembly: flags.list.is_set(),
            emit: flags.emit.as_deref().map(stage).transpose()?,
            configuration,
            debug,
            is_runtime,
            package,
            flags,
            files,
        }))
    }
}

fn language_version(flag: &str, release: &Release) -> Result<u32, ToolError> {
    let minor = |version: &str| {
        if version == "go1" { Some(0) } else { version.strip_prefix("go1.")?.parse::<u32>().ok() }
    };
    match minor(flag) {
        None => Err(ToolError::failed(format!(
            "invalid value {flag:?} for -lang: should be something like \"go1.12\""
        ))),
        Some(version) if version > release.minor => Err(ToolError::failed(format!(
            "invalid value {flag:?} for -lang: max known version is {:?}",
            release.name
        ))),
        Some(version) => Ok(version),
    }
}

fn stage(name: &str) -> Result<Stage, ToolError> {
    Ok(match name {
        "tokens" => Stage::Tokens,
        "ast" => Stage::Ast,
        "types" => Stage::Types,
        "asm" => Stage::Asm,
        "ir" => Stage::Ir,
        "ssa" => Stage::Ssa,
        _ => {
            return Err(TOOL.usage_error(format!(
                "-emit: unknown stage {name:?}: want tokens, ast, types, ir, ssa or asm"
            )));
        }
    })
}

fn debugging(flags: &Flags) -> Result<Debugging, ToolError> {
    let mut debug = Debugging { check_pointers: flags.race, ..Debugging::default() };
    for option in
        flags.debug.iter().flat_map(|list| list.split(',')).filter(|option| !option.is_empty())
    {
        match option.split_once('=').unwrap_or((option, "")) {
            ("check" | "ssa/check/on" | "ssa/check/seed", _) => debug.verify = true,
            ("off", pass)
                if !tuco_ssaopt::pass_names()
                    .chain(tuco_ssaopt::rule_names())
                    .any(|name| name == pass) =>
            {
                return Err(TOOL.usage_error(format!("-d=off: no pass or rule is named {pass:?}")));
            }
            ("bisect", bits) if bits.contains(|c| c != '0' && c != '1') => {
                return Err(TOOL.usage_error(format!("-d=bisect: {bits:?} is not binary digits")));
            }
            ("off", pass) => debug.disabled_passes.push(pass.into()),
            ("parts", _) => debug.counts_parts = true,
            ("dump", symbol) => debug.dump = Some(symbol.into()),
            ("bisect", bits) => debug.bisect = bits.into(),
            // gc's way to ask for a stack trace with an internal error, which ours always has.
            ("panic", _) => {}
            // Emulated floating point gives the same results, and every target has the hardware.
            ("softfloat", _) => {}
            ("checkptr", "" | "0" | "1") => debug.check_pointers = option != "checkptr=0",
            ("libfuzzer", "" | "0" | "1") => debug.count_edges = option != "libfuzzer=0",
            ("maymorestack", hook) => debug.entry_hook = Some(hook.into()),
            _ => return Err(ToolError::unsupported(format!("-d={option}"))),
        }
    }
    Ok(debug)
}
