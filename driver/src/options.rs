//! The flags that every building command takes, from the command line and from `GOFLAGS`.

use tuco_tool::{Flag, Flags, Tool, ToolError};

use crate::Result;
use crate::env::Env;

const BUILD_FLAGS: &[Flag] = &[
    Flag::value("C", "dir", "change to dir first; must be the first flag"),
    Flag::switch("a", "rebuild packages that are up to date"),
    Flag::switch("n", "print the commands as a shell script, and do not run them"),
    Flag::switch("x", "print the commands"),
    Flag::switch("v", "print the name of each package as it is compiled; for test, log every test"),
    Flag::switch("whyrebuilt", "print why each package is compiled"),
    Flag::switch("buildtimes", "print where the time of the build went"),
    Flag::switch("work", "print the name of the temporary folder, and keep it"),
    Flag::value("p", "n", "use this many threads, and run this many tests at once (default: one for each core)"),
    Flag::value("tags", "list", "satisfy these build tags, separated by commas"),
    Flag::switch("trimpath", "record import paths in place of folders"),
    Flag::value("mod", "mode", "how to treat go.mod: readonly, vendor or mod"),
    Flag::value("modfile", "file", "read this file in place of go.mod"),
    Flag::switch("modcacherw", "leave downloaded modules writable"),
    Flag::value("overlay", "file", "replace source files as this JSON file says"),
    Flag::value("gcflags", "[pattern=]flags", "pass flags to compile"),
    Flag::value("asmflags", "[pattern=]flags", "pass flags to asm"),
    Flag::value("ldflags", "[pattern=]flags", "pass flags to link"),
    Flag::value("buildvcs", "when", "record the Git revision: true, false or auto"),
    Flag::value("runtime", "which", "build with this package runtime: go, tuco, or that in a folder"),
    Flag::value("buildmode", "mode", "").hidden(),
    Flag::value("compiler", "name", "").hidden(),
    Flag::value("pgo", "file", "").hidden(),
    Flag::value("installsuffix", "suffix", "").hidden(),
    Flag::value("gccgoflags", "flags", "").hidden(),
    Flag::value("toolexec", "command", "running the tools through another program").refused(),
    Flag::value("pkgdir", "dir", "a folder of installed packages").refused(),
    Flag::switch("race", "the race detector").refused(),
    Flag::switch("msan", "the memory sanitizer").refused(),
    Flag::switch("asan", "the address sanitizer").refused(),
    Flag::switch("linkshared", "dynamic linking").refused(),
    Flag::switch("cover", "coverage").refused(),
    Flag::value("covermode", "mode", "coverage").refused(),
    Flag::value("coverpkg", "patterns", "coverage").refused(),
];

/// Flags of which only some values are supported.
const CHOICES: [(&str, &[&str]); 5] = [
    ("buildmode", &["default", "exe"]),
    ("compiler", &["gc"]),
    ("pgo", &["auto", "off"]),
    ("mod", &["readonly", "vendor", "mod"]),
    ("buildvcs", &["auto", "true", "false"]),
];

/// The flags of go's commands that some of ours lack. `GOFLAGS` may hold them, but no others.
const FOREIGN_FLAGS: &str = "artifacts bench benchmem benchtime blockprofile blockprofilerate c cache changed compat \
    compiled count coverprofile cpu cpuprofile d debug-actiongraph debug-runtime-trace debug-trace deps diff \
    dropexclude dropgodebug dropignore dropreplace droprequire dropretract droptool dropuse e exclude exec export f \
    failfast find fix fixtool fmt fullpath fuzz fuzzcache fuzzminimizetime fuzztime go godebug i ignore insecure json \
    list m memprofile memprofilerate modcache module mutexprofile mutexprofilefraction o outputdir parallel print r \
    replace require retract retracted reuse run short shuffle skip t test testcache timeout tool toolchain trace u \
    use v versions vet vettool w";

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub rebuild: bool,
    pub dry_run: bool,
    pub print_commands: bool,
    pub print_packages: bool,
    pub says_why: bool,
    pub says_times: bool,
    pub keep_work: bool,
    pub threads: Option<usize>,
    pub tags: Vec<String>,
    pub trimpath: bool,
    pub module_mode: Option<String>,
    pub modfile: Option<String>,
    pub writable_module_cache: bool,
    pub overlay: Option<String>,
    pub runtime: Option<String>,
    pub gcflags: ToolFlags,
    pub asmflags: ToolFlags,
    pub ldflags: ToolFlags,
    /// `None` stamps if it can.
    pub stamp_revision: Option<bool>,
}

/// The values of a flag such as `-gcflags`. The last whose pattern matches a package applies to it.
#[derive(Clone, Default)]
pub(crate) struct ToolFlags {
    /// No pattern means the packages on the command line.
    pub rules: Vec<(Option<String>, Vec<String>)>,
    /// The last value, as written.
    pub written: String,
}

impl Options {
    pub fn new(flags: &Flags) -> Result<Self> {
        let given = |name| flags.value(name).filter(|value| !value.is_empty());
        for (name, supported) in CHOICES {
            if let Some(value) = given(name).filter(|value| !supported.contains(value)) {
                return Err(ToolError::unsupported(format_args!("-{name}={value}")));
            }
        }
        if given("C").is_some() {
            return Err(ToolError::Usage("-C flag must be first flag on command line".into()));
        }
        Ok(Self {
            rebuild: flags.is_set("a"),
            dry_run: flags.is_set("n"),
            print_commands: flags.is_set("x") || flags.is_set("n"),
            print_packages: flags.is_set("v"),
            says_why: flags.is_set("whyrebuilt"),
            says_times: flags.is_set("buildtimes"),
            keep_work: flags.is_set("work"),
            threads: flags.number::<std::num::NonZeroUsize>("p")?.map(|threads| threads.get().min(1024)),
            tags: flags.text("tags").split([',', ' ']).filter(|tag| !tag.is_empty()).map(Into::into).collect(),
            trimpath: flags.is_set("trimpath"),
            module_mode: given("mod").map(Into::into),
            modfile: given("modfile").map(Into::into),
            writable_module_cache: flags.is_set("modcacherw"),
            overlay: given("overlay").map(Into::into),
            runtime: given("runtime").map(Into::into),
            gcflags: ToolFlags::new(flags, "gcflags")?,
            asmflags: ToolFlags::new(flags, "asmflags")?,
            ldflags: ToolFlags::new(flags, "ldflags")?,
            stamp_revision: given("buildvcs").and_then(|when| when.parse().ok()),
        })
    }
}

impl ToolFlags {
    fn new(flags: &Flags, name: &str) -> Result<Self> {
        let rule = |value: &str| {
            let invalid = |why: &str| ToolError::Usage(format!("invalid value {value:?} for flag -{name}: {why}"));
            let (pattern, words) = match (value.trim(), value.trim().split_once('=')) {
                (words, _) if words.is_empty() || words.starts_with('-') => (None, words),
                (_, Some((pattern, words))) if !pattern.is_empty() => (Some(pattern.trim().to_owned()), words),
                _ => return Err(invalid("want flags, or <pattern>=<flags>")),
            };
            Ok((pattern, split_words(words).ok_or_else(|| invalid("unterminated quoted string"))?))
        };
        Ok(Self { rules: flags.values(name).map(rule).collect::<Result<_>>()?, written: flags.text(name).into() })
    }

    /// The values that any rule gives to one of the tool's flags.
    pub fn values_of(&self, flag: &str) -> Vec<&str> {
        let mut values = Vec::new();
        for (_, words) in &self.rules {
            for (at, word) in words.iter().enumerate() {
                let Some((_, value)) = as_flag(word).filter(|&(name, _)| name == flag) else { continue };
                values.extend(value.or(words.get(at + 1).map(String::as_str)));
            }
        }
        values
    }
}

/// Splits at spaces. A word that starts with a quote runs to the next such quote; there are no escapes.
pub(crate) fn split_words(text: &str) -> Option<Vec<String>> {
    let (mut words, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let (word, after) = match first {
            '"' | '\'' => rest[1..].split_once(first)?,
            _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        words.push(word.to_owned());
        rest = after.trim_start();
    }
    Some(words)
}

/// The command line of a command that takes the build flags as well as its own.
pub(crate) struct Syntax(Tool);

/// The name and value of an argument that has the form of a flag.
pub(crate) fn as_flag(arg: &str) -> Option<(&str, Option<&str>)> {
    let spelling = arg.strip_prefix("--").or(arg.strip_prefix('-')).filter(|spelling| !spelling.is_empty())?;
    Some(spelling.split_once('=').map_or((spelling, None), |(name, value)| (name, Some(value))))
}

impl Syntax {
    pub fn new(command: Tool) -> Self {
        Self(Tool { flags: [command.flags, BUILD_FLAGS].concat().leak(), ..command })
    }

    pub fn knows(&self, name: &str) -> bool {
        self.0.flags.iter().any(|flag| flag.name() == name)
    }

    fn takes_value(&self, name: &str) -> bool {
        self.0.flags.iter().any(|flag| flag.name() == name && flag.takes_value())
    }

    /// Takes a flag's value from `rest` if it needs one, and spells the flag as a single argument.
    pub fn join_value(&self, name: &str, value: Option<&str>, rest: &mut &[String]) -> String {
        // Alone among flags with a value, this one may go without.
        let value = value.or((name == "buildvcs").then_some("true"));
        match value.or_else(|| self.takes_value(name).then(|| rest.split_off_first()).flatten().map(String::as_str)) {
            Some(value) => format!("-{name}={value}"),
            None => format!("-{name}"),
        }
    }

    /// Parses the flags that lead `args`, and returns what follows them. `None` means that `-help` was answered.
    pub fn parse<'a>(&self, mut args: &'a [String], env: &Env) -> Result<Option<(Flags, &'a [String])>> {
        let mut flags = Vec::new();
        while let Some((name, value)) = args.first().and_then(|arg| as_flag(arg)) {
            args = &args[1..];
            flags.push(self.join_value(name, value, &mut args));
        }
        let operands = if args.first().is_some_and(|arg| arg == "--") { &args[1..] } else { args };
        Ok(self.parse_flags(flags, env)?.map(|flags| (flags, operands)))
    }

    /// Parses flags that are each one argument, after those in `GOFLAGS` that this command knows.
    pub fn parse_flags(&self, flags: Vec<String>, env: &Env) -> Result<Option<Flags>> {
        let invalid = |why: String| ToolError::failed(format!("parsing $GOFLAGS: {why}"));
        let words = split_words(env.get("GOFLAGS").unwrap_or_default());
        let mut all = Vec::new();
        for word in words.ok_or_else(|| invalid("unterminated quoted string".into()))? {
            let (name, value) = as_flag(&word).ok_or_else(|| invalid(format!("non-flag {word:?}")))?;
            // Only a command that runs tests takes the flags of the test executable under their full names.
            let short_name = name.strip_prefix("test.").unwrap_or(name);
            let name = if self.knows("bench") { short_name } else { name };
            if !self.knows(name) {
                if FOREIGN_FLAGS.split(' ').any(|foreign| foreign == short_name) {
                    continue;
                }
                return Err(invalid(format!("unknown flag -{name}")));
            }

            let flag = self.join_value(name, value, &mut &[][..]);
            if self.takes_value(name) && !flag.contains('=') {
                return Err(invalid(format!("flag needs an argument: {flag}")));
            }
            all.push(flag);
        }
        all.extend(flags);
        self.0.parse(&all, &env.context)
    }
}
