//! The `compile` command line.

use tuco_platform::{Configuration, Release};
use tuco_tool::{Context, Flag, Flags, Tool, ToolError};

pub(crate) const TOOL: Tool = Tool {
    name: "compile",
    about: "Compiles the Go files of one package into an archive.",
    usage: "[flags] file.go...",
    flags: &[
        Flag::value("o", "file", "write the archive to this file"),
        Flag::value("linkobj", "file", "write what the linker needs to this file, and only export data to -o"),
        Flag::value("p", "path", "the import path of the package"),
        Flag::value("importcfg", "file", "read the archives of imports from this list"),
        Flag::value("I", "dir", "look for the archives of imports in this folder"),
        Flag::value("D", "path", "resolve imports such as \"./x\" against this import path"),
        Flag::switch("nolocalimports", "refuse imports such as \"./x\""),
        Flag::value("embedcfg", "file", "read the files of go:embed patterns from this list"),
        Flag::value("symabis", "file", "read which functions assembly defines and uses from this file"),
        Flag::value("asmhdr", "file", "write a header of constants and offsets for assembly"),
        Flag::switch("pack", "name the output .a, not .o, when -o is not given"),
        Flag::value("buildid", "id", "record this build id"),
        Flag::value("lang", "version", "the language version, such as go1.21"),
        Flag::value("goversion", "version", "fail unless the compiler is for this Go release"),
        Flag::value("trimpath", "rewrites", "rewrite recorded file names: a ; list of old=>new"),
        Flag::switch("std", "the package is part of the standard library"),
        Flag::switch("complete", "no assembly goes with the package"),
        Flag::switch("widevectors", "use vectors of over 128 bits where the target has them; only for tuco's runtime"),
        Flag::count("c", "use this many threads (default: one for each core)"),
        Flag::count("N", "do not optimize"),
        Flag::count("l", "do not inline"),
        Flag::count("B", "do not check bounds"),
        Flag::count("m", "say what is inlined and what escapes; -m=2 says why"),
        Flag::count("S", "print the assembly"),
        Flag::value(
            "emit",
            "stage",
            "print tokens, ast, types, ir, ssa or asm, to -o if it is given, and write no archive",
        ),
        Flag::count("e", "report every error, not just the first ten"),
        Flag::count("C", "leave columns out of messages"),
        Flag::switch("vetdata", "include the types that go vet reads (default true)"),
        Flag::value("d", "list", "debug: check (verify each stage), off=PASS, dump=FUNC, bisect=BITS, checkptr"),
        Flag::switch("+", "the package is part of the runtime").hidden(),
        Flag::switch("dwarf", "record variables and types for debuggers (default true)"),
        Flag::switch("dwarflocationlists", "").hidden(),
        Flag::switch("dwarfbasentries", "").hidden(),
        Flag::value("gendwarfinl", "level", "").hidden(),
        Flag::value("installsuffix", "suffix", "").hidden(),
        Flag::switch("smallframes", "").hidden(),
        Flag::count("L", "").hidden(),
        Flag::count("h", "").hidden(),
        Flag::switch("race", "the race detector").refused(),
        Flag::switch("msan", "the memory sanitizer").refused(),
        Flag::switch("asan", "the address sanitizer").refused(),
        Flag::switch("shared", "position-independent code").refused(),
        Flag::switch("dynlink", "dynamic linking").refused(),
        Flag::switch("linkshared", "dynamic linking").refused(),
        Flag::value("coveragecfg", "file", "coverage").refused(),
        Flag::value("pgoprofile", "file", "profile-guided optimization").refused(),
        Flag::value("spectre", "list", "Spectre mitigation").refused(),
    ],
};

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
    pub disabled_passes: Vec<String>,
    /// The symbol whose SSA is printed after each pass.
    pub dump: Option<String>,
    /// Only functions whose name's hash ends in these binary digits are optimized.
    pub bisect: String,
    /// Checks at run time that conversions of `unsafe.Pointer` are valid.
    pub check_pointers: bool,
    /// A function to call on entry to each function that may grow its stack.
    pub entry_hook: Option<String>,
}

pub(crate) struct Settings {
    pub flags: Flags,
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
    /// Whether a goroutine keeps all 256 bits of its vector registers when it is preempted. Go's
    /// runtime saves only the low 128.
    pub keeps_wide_vectors: bool,
    pub lists_assembly: bool,
    pub emit: Option<Stage>,
    pub debug: Debugging,
}

impl Settings {
    /// `None` means that `-help` or `-V` was answered.
    pub fn parse(args: &[String], context: &Context) -> Result<Option<Self>, ToolError> {
        let Some(flags) = TOOL.parse(args, context)? else { return Ok(None) };
        if flags.operands().is_empty() {
            return Err(TOOL.usage_error("no Go files"));
        }
        if let Some(wanted) = flags.value("goversion").filter(|&wanted| wanted != context.version()) {
            let message = format!("version {:?} does not match go tool version {wanted:?}", context.version());
            return Err(ToolError::failed(message));
        }
        let configuration = context.configuration()?;
        let release = configuration.release;
        let package = flags.value("p").unwrap_or(tuco_obj::UNLINKABLE_PACKAGE).to_owned();
        let is_runtime = flags.is_set("+") || (flags.is_set("std") && release.is_runtime_package(&package));
        let mut debug = debugging(&flags)?;
        debug.check_pointers &= !is_runtime;
        Ok(Some(Self {
            language: flags.value("lang").map(|flag| language_version(flag, release)).transpose()?,
            // The runtime's stack and write-barrier rules hold only for optimized code.
            optimize: is_runtime || !flags.is_set("N"),
            // Pointers are checked by the rules of the function that converts them, so it must stay whole.
            inline: flags.count("l") != 1 && !debug.check_pointers,
            dwarf: flags.switch("dwarf").unwrap_or(true),
            vet_data: flags.switch("vetdata").unwrap_or(true),
            keeps_wide_vectors: flags.is_set("widevectors"),
            lists_assembly: flags.is_set("S"),
            emit: flags.value("emit").map(stage).transpose()?,
            configuration,
            debug,
            is_runtime,
            package,
            flags,
        }))
    }
}

fn language_version(flag: &str, release: &Release) -> Result<u32, ToolError> {
    let minor =
        |version: &str| if version == "go1" { Some(0) } else { version.strip_prefix("go1.")?.parse::<u32>().ok() };
    match minor(flag) {
        None => {
            Err(ToolError::failed(format!("invalid value {flag:?} for -lang: should be something like \"go1.12\"")))
        }
        Some(version) if version > release.minor => {
            Err(ToolError::failed(format!("invalid value {flag:?} for -lang: max known version is {:?}", release.name)))
        }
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
            return Err(
                TOOL.usage_error(format!("-emit: unknown stage {name:?}: want tokens, ast, types, ir, ssa or asm"))
            );
        }
    })
}

fn debugging(flags: &Flags) -> Result<Debugging, ToolError> {
    let mut debug = Debugging::default();
    for option in flags.values("d").flat_map(|list| list.split(',')).filter(|option| !option.is_empty()) {
        match option.split_once('=').unwrap_or((option, "")) {
            ("check" | "ssa/check/on" | "ssa/check/seed", _) => debug.verify = true,
            ("off", pass) if !tuco_ssaopt::pass_names().chain(tuco_ssaopt::rule_names()).any(|name| name == pass) => {
                return Err(TOOL.usage_error(format!("-d=off: no pass or rule is named {pass:?}")));
            }
            ("bisect", bits) if bits.contains(|c| c != '0' && c != '1') => {
                return Err(TOOL.usage_error(format!("-d=bisect: {bits:?} is not binary digits")));
            }
            ("off", pass) => debug.disabled_passes.push(pass.into()),
            ("dump", symbol) => debug.dump = Some(symbol.into()),
            ("bisect", bits) => debug.bisect = bits.into(),
            // gc's way to ask for a stack trace with an internal error, which ours always has.
            ("panic", _) => {}
            // Emulated floating point gives the same results, and every target has the hardware.
            ("softfloat", _) => {}
            ("checkptr", "" | "0" | "1") => debug.check_pointers = option != "checkptr=0",
            ("maymorestack", hook) => debug.entry_hook = Some(hook.into()),
            _ => return Err(ToolError::unsupported(format!("-d={option}"))),
        }
    }
    Ok(debug)
}
