//! The flags that every building command takes, from the command line and from `GOFLAGS`.

use std::num::NonZeroUsize;

use clap::Args;
pub(crate) use tuco_text::split_words;
use tuco_tool::{BuildMode, CommandLine, Parser, Refuse, Tool, ToolError, check_choice};

use crate::Result;
use crate::coverage::Coverage;
use crate::env::Env;

#[derive(Args)]
pub(crate) struct BuildFlags {
    /// change to dir first; must be the first flag
    #[arg(long = "C", value_name = "dir")]
    dir: String,
    /// rebuild packages that are up to date
    #[arg(long = "a")]
    rebuild: bool,
    /// print the commands as a shell script, and do not run them
    #[arg(long = "n")]
    pub dry_run: bool,
    /// print the commands
    #[arg(long = "x")]
    pub print_commands: bool,
    /// print the name of each package as it is compiled; for test, log every test
    #[arg(long = "v")]
    pub verbose: bool,
    /// print why each package is compiled
    #[arg(long)]
    whyrebuilt: bool,
    /// print where the time of the build went
    #[arg(long)]
    buildtimes: bool,
    /// print the name of the temporary folder, and keep it
    #[arg(long)]
    work: bool,
    /// use this many threads, and run this many tests at once (default: GOMAXPROCS)
    #[arg(long = "p", value_name = "n")]
    threads: Option<NonZeroUsize>,
    /// satisfy these build tags, separated by commas
    #[arg(long, value_name = "list")]
    tags: String,
    /// record import paths in place of folders
    #[arg(long)]
    trimpath: bool,
    /// how to treat go.mod: readonly, vendor or mod
    #[arg(long = "mod", value_name = "mode")]
    module_mode: String,
    /// read this file in place of go.mod
    #[arg(long, value_name = "file")]
    modfile: String,
    /// leave downloaded modules writable
    #[arg(long)]
    modcacherw: bool,
    /// replace source files as this JSON file says
    #[arg(long, value_name = "file")]
    overlay: String,
    /// pass flags to compile
    #[arg(long, value_name = "[pattern=]flags")]
    gcflags: Vec<String>,
    /// pass flags to asm
    #[arg(long, value_name = "[pattern=]flags")]
    asmflags: Vec<String>,
    /// pass flags to link
    #[arg(long, value_name = "[pattern=]flags")]
    ldflags: Vec<String>,
    /// record the Git revision: true, false or auto
    #[arg(long, value_name = "when")]
    buildvcs: String,
    /// report data races as the program runs
    #[arg(long)]
    race: bool,
    /// count the statements that run
    #[arg(long)]
    pub cover: bool,
    /// how to count: set, count or atomic; implies -cover
    #[arg(long, value_name = "mode")]
    covermode: Option<String>,
    /// cover the packages that match these patterns, separated by commas; implies -cover
    #[arg(long, value_name = "list")]
    coverpkg: Option<String>,
    /// build with this package runtime: go, tuco, or that in a folder
    #[arg(long, value_name = "which")]
    runtime: String,

    /// run each tool through this command; cmd/go then drives the build, with Go's runtime
    #[arg(long, value_name = "command")]
    pub toolexec: String,
    /// link commands as an exe (default), a pie, a c-archive, a c-shared or a plugin
    #[arg(long, value_name = "mode")]
    pub buildmode: String,
    #[arg(long, hide = true)]
    compiler: String,
    /// optimize for this CPU profile; off, or by default auto, for a command's default.pgo
    #[arg(long, value_name = "file")]
    pgo: String,
    #[arg(long, hide = true)]
    installsuffix: String,
    // Packages are kept only in the cache.
    #[arg(long, hide = true)]
    _pkgdir: Option<String>,
    #[arg(long, hide = true)]
    _gccgoflags: Option<String>,

    #[arg(long, refuse = "the memory sanitizer")]
    _msan: bool,
    #[arg(long, refuse = "the address sanitizer")]
    _asan: bool,
    #[arg(long, refuse = "dynamic linking")]
    _linkshared: bool,
    #[arg(long = "debug-actiongraph", refuse = "a dump of go's actions")]
    _action_graph: Option<String>,
    #[arg(long = "debug-trace", refuse = "a trace of go's actions")]
    _trace: Option<String>,
    #[arg(long = "debug-runtime-trace", refuse = "a trace of the go command")]
    _runtime_trace: Option<String>,
}

/// The flags of go's commands that some of ours lack. `GOFLAGS` may hold them, but no others.
const FOREIGN_FLAGS: &str = "artifacts bench benchmem benchtime blockprofile blockprofilerate c cache changed compat \
    compiled count coverprofile cpu cpuprofile d deps diff \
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
    pub build_mode: BuildMode,
    /// If not, the target's default counts for the link.
    pub names_build_mode: bool,
    /// Part of the name of the folder that libraries are installed in.
    pub install_suffix: String,
    pub module_mode: Option<String>,
    pub modfile: Option<String>,
    pub writable_module_cache: bool,
    pub overlay: Option<String>,
    pub runtime: Option<String>,
    /// No flag sets this, but a look at the packages: see `runtime`.
    pub packages_need_go_runtime: bool,
    /// No flag sets this either: loading fails where it would ask `cmd/go` for the build list.
    pub never_solves: bool,
    /// As it was written.
    pub pgo: String,
    pub race: bool,
    pub coverage: Option<Coverage>,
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

impl BuildFlags {
    /// Hands the command to `cmd/go` where a build must be go's own in its details. The programs of
    /// `-toolexec` know its command lines and its files, and `GOFIPS140` swaps parts of the tree.
    pub fn yield_to_go(&self, command: &str, args: &[String], env: &Env) -> Result<()> {
        if self.toolexec.is_empty() && !env.uses_fips() {
            return Ok(());
        }
        Err(crate::go_command::take_over(command, args, env))
    }
}

impl Options {
    pub fn new(flags: &BuildFlags) -> Result<Self> {
        check_choice("compiler", &flags.compiler, &["gc"])?;
        check_choice("mod", &flags.module_mode, &["readonly", "vendor", "mod"])?;
        let stamp_revision = match flags.buildvcs.as_str() {
            "" | "auto" => None,
            "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
            other => {
                return Err(ToolError::Usage(format!("invalid value {other:?} for -buildvcs")));
            }
        };
        if !flags.dir.is_empty() {
            return Err(ToolError::Usage("-C flag must be first flag on command line".into()));
        }

        if flags.tags.contains(',') && flags.tags.contains(' ') {
            return Err(ToolError::Usage("-tags space-separated list contains comma".into()));
        }

        let lists = [&flags.covermode, &flags.coverpkg];
        let is_covered = flags.cover || lists.iter().any(|list| list.is_some());
        let [mode, patterns] = lists.map(|list| list.as_deref().unwrap_or_default());

        let given = |value: &str| (!value.is_empty()).then(|| value.to_owned());
        Ok(Self {
            rebuild: flags.rebuild,
            dry_run: flags.dry_run,
            print_commands: flags.print_commands || flags.dry_run,
            print_packages: flags.verbose,
            says_why: flags.whyrebuilt,
            says_times: flags.buildtimes,
            keep_work: flags.work,
            install_suffix: flags.installsuffix.clone(),
            build_mode: BuildMode::parse(&flags.buildmode)?,
            names_build_mode: !matches!(flags.buildmode.as_str(), "" | "default"),
            threads: flags.threads.map(|threads| threads.get().min(1024)),
            tags: flags
                .tags
                .split([',', ' '])
                .filter(|tag| !tag.is_empty())
                .map(Into::into)
                .collect(),
            trimpath: flags.trimpath,
            module_mode: given(&flags.module_mode),
            modfile: given(&flags.modfile),
            writable_module_cache: flags.modcacherw,
            overlay: given(&flags.overlay),
            runtime: given(&flags.runtime),
            packages_need_go_runtime: false,
            never_solves: false,
            race: flags.race,
            coverage: is_covered.then(|| Coverage::new(mode, patterns, flags.race)).transpose()?,
            gcflags: ToolFlags::new("gcflags", &flags.gcflags)?,
            asmflags: ToolFlags::new("asmflags", &flags.asmflags)?,
            ldflags: ToolFlags::new("ldflags", &flags.ldflags)?,
            stamp_revision,
            pgo: flags.pgo.clone(),
        })
    }
}

impl ToolFlags {
    pub fn new(name: &str, values: &[String]) -> Result<Self> {
        let rule = |value: &String| {
            let invalid = |why: &str| {
                ToolError::Usage(format!("invalid value {value:?} for flag -{name}: {why}"))
            };
            let (pattern, words) = match (value.trim(), value.trim().split_once('=')) {
                (words, _) if words.is_empty() || words.starts_with('-') => (None, words),
                (_, Some((pattern, words))) if !pattern.is_empty() => {
                    (Some(pattern.trim().to_owned()), words)
                }
                _ => return Err(invalid("want flags, or <pattern>=<flags>")),
            };
            Ok((pattern, split_words(words).ok_or_else(|| invalid("unterminated quoted string"))?))
        };
        let rules = values.iter().map(rule).collect::<Result<_>>()?;
        Ok(Self { rules, written: values.last().cloned().unwrap_or_default() })
    }

    /// The values that any rule gives to one of the tool's flags.
    pub fn values_of(&self, flag: &str) -> Vec<&str> {
        let mut values = Vec::new();
        for (_, words) in &self.rules {
            for (at, word) in words.iter().enumerate() {
                let Some((_, value)) = as_flag(word).filter(|&(name, _)| name == flag) else {
                    continue;
                };
                values.extend(value.or(words.get(at + 1).map(String::as_str)));
            }
        }
        values
    }
}

/// The command line of a command whose flags `F` include the [`BuildFlags`].
pub(crate) struct Syntax<F>(Parser<F>);

/// The name and value of an argument that has the form of a flag.
pub(crate) fn as_flag(arg: &str) -> Option<(&str, Option<&str>)> {
    let spelling =
        arg.strip_prefix("--").or(arg.strip_prefix('-')).filter(|spelling| !spelling.is_empty())?;
    Some(spelling.split_once('=').map_or((spelling, None), |(name, value)| (name, Some(value))))
}

impl<F: Args> Syntax<F> {
    pub fn new(command: Tool) -> Self {
        Self(Parser::new(command))
    }

    pub fn knows(&self, name: &str) -> bool {
        self.0.knows(name)
    }

    fn runs_tests(&self) -> bool {
        self.knows("bench")
    }

    /// Takes a flag's value from `rest` if it needs one, and spells the flag as a single argument.
    pub fn join_value(&self, name: &str, value: Option<&str>, rest: &mut &[String]) -> String {
        // Alone among flags with a value, this one may go without.
        let value = value.or((name == "buildvcs").then_some("true"));
        match value.or_else(|| {
            self.0.takes_value(name).then(|| rest.split_off_first()).flatten().map(String::as_str)
        }) {
            Some(value) => format!("-{name}={value}"),
            None => format!("-{name}"),
        }
    }

    /// Parses the flags that lead `args`, and returns what follows them. `None` means that `-help`
    /// was answered.
    pub fn parse<'a>(self, mut args: &'a [String], env: &Env) -> Result<Option<(F, &'a [String])>> {
        let mut flags = Vec::new();
        while let Some((name, value)) = args.first().and_then(|arg| as_flag(arg)) {
            args = &args[1..];
            flags.push(self.join_value(name, value, &mut args));
        }
        let operands = if args.first().is_some_and(|arg| arg == "--") { &args[1..] } else { args };
        Ok(self.parse_flags(flags, env)?.map(|line| (line.flags, operands)))
    }

    /// Parses flags that are each one argument, after those in `GOFLAGS` that this command knows.
    pub fn parse_flags(self, flags: Vec<String>, env: &Env) -> Result<Option<CommandLine<F>>> {
        let invalid = |why: String| ToolError::failed(format!("parsing $GOFLAGS: {why}"));
        let words = split_words(env.get("GOFLAGS").unwrap_or_default());
        let mut all = Vec::new();
        for word in words.ok_or_else(|| invalid("unterminated quoted string".into()))? {
            let (name, value) =
                as_flag(&word).ok_or_else(|| invalid(format!("non-flag {word:?}")))?;
            // Only a command that runs tests takes the flags of the test executable under their
            // full names.
            let short_name = crate::test::short_name(name);
            let name = if self.runs_tests() { short_name } else { name };
            if !self.knows(name) {
                if FOREIGN_FLAGS.split(' ').any(|foreign| foreign == short_name) {
                    continue;
                }
                return Err(invalid(format!("unknown flag -{name}")));
            }

            let flag = self.join_value(name, value, &mut &[][..]);
            if self.0.takes_value(name) && !flag.contains('=') {
                return Err(invalid(format!("flag needs an argument: {flag}")));
            }
            all.push(flag);
        }
        all.extend(flags);

        // To the parser, this is only a switch.
        for flag in all.iter_mut().filter(|flag| *flag == "-v=test2json" && self.runs_tests()) {
            *flag = "-v".into();
        }
        self.0.parse(&all, &env.context)
    }
}
