//! The command line of `tuco test`, in which flags for the build and for the test mix with package
//! patterns.

use std::time::Duration;

use clap::Args;
use tuco_tool::{CommandLine, Parser, Tool, ToolError};

use super::execute::Patience;
use crate::Result;
use crate::env::Env;
use crate::files::join_unless_absolute;
use crate::options::{BuildFlags, Options, Syntax, as_flag, split_words};

const TEST: Tool = Tool {
    name: "tuco test",
    about: "Builds and runs the tests of packages. Unknown flags, and all that follows -args, go to the test itself.",
    usage: "[flags] [packages] [flags] [-args arguments]",
};

#[derive(Args)]
pub(super) struct Flags {
    /// write the test executable and do not run it
    #[arg(long = "c")]
    pub compile_only: bool,
    /// write the test executable to this file or folder
    #[arg(long = "o", value_name = "path")]
    pub output: String,
    /// print events as JSON
    #[arg(long)]
    pub json: bool,
    /// the checks to run first: off, all, or names separated by commas
    #[arg(long, value_name = "list")]
    pub vet: String,
    /// run the test executable through this command
    #[arg(long, value_name = "command")]
    pub exec: String,
    /// write a coverage profile of all the tests; implies -cover
    #[arg(long, value_name = "file")]
    coverprofile: Option<String>,
    #[command(flatten)]
    pub test: TestFlags,
    #[command(flatten)]
    build: BuildFlags,
}

/// The flags that go to the test executable. The driver reads only some of them.
#[derive(Args)]
pub(super) struct TestFlags {
    /// run only the tests and examples that match
    #[arg(long, value_name = "regexp")]
    _run: Option<String>,
    /// skip those that match
    #[arg(long, value_name = "regexp")]
    _skip: Option<String>,
    /// list those that match, and run none
    #[arg(long, value_name = "regexp")]
    list: Option<String>,
    /// tell long tests to shorten their run
    #[arg(long)]
    _short: bool,
    /// run each test n times; -count=1 bypasses cached results
    #[arg(long, value_name = "n")]
    _count: Option<String>,
    /// panic after this long (default 10m)
    #[arg(long, value_name = "duration")]
    timeout: Option<String>,
    /// start no test after the first failure
    #[arg(long)]
    pub failfast: bool,
    /// run this many parallel tests of one package at once
    #[arg(long, value_name = "n")]
    _parallel: Option<String>,
    /// run with each of these values of GOMAXPROCS
    #[arg(long, value_name = "list")]
    _cpu: Option<String>,
    /// run in a random order: on, off or a seed
    #[arg(long, value_name = "seed")]
    shuffle: Option<String>,
    /// show full file names in messages
    #[arg(long)]
    _fullpath: bool,
    /// keep the artifacts of tests in the output folder
    #[arg(long)]
    artifacts: Option<bool>,
    /// run the benchmarks that match
    #[arg(long, value_name = "regexp")]
    bench: Option<String>,
    /// run each benchmark this long, or Nx times
    #[arg(long, value_name = "duration")]
    _benchtime: Option<String>,
    /// print the allocations of benchmarks
    #[arg(long)]
    _benchmem: bool,
    /// fuzz the target that matches
    #[arg(long, value_name = "regexp")]
    fuzz: Option<String>,
    /// fuzz for this long, or Nx times
    #[arg(long, value_name = "duration")]
    _fuzztime: Option<String>,
    /// spend this long on shrinking each failing input
    #[arg(long, value_name = "duration")]
    _fuzzminimizetime: Option<String>,
    /// write a CPU profile
    #[arg(long, value_name = "file")]
    cpuprofile: Option<String>,
    /// write an allocation profile
    #[arg(long, value_name = "file")]
    memprofile: Option<String>,
    /// sample one allocation in n bytes
    #[arg(long, value_name = "n")]
    _memprofilerate: Option<String>,
    /// write a profile of blocking
    #[arg(long, value_name = "file")]
    blockprofile: Option<String>,
    /// sample one event in n nanoseconds of blocking
    #[arg(long, value_name = "n")]
    _blockprofilerate: Option<String>,
    /// write a profile of contended mutexes
    #[arg(long, value_name = "file")]
    mutexprofile: Option<String>,
    /// sample one in n contentions
    #[arg(long, value_name = "n")]
    _mutexprofilefraction: Option<String>,
    /// write an execution trace
    #[arg(long, value_name = "file")]
    trace: Option<String>,
    /// put profiles in this folder
    #[arg(long, value_name = "dir")]
    outputdir: Option<String>,
}

impl TestFlags {
    /// The flags that write a file which is read together with the executable.
    fn profiles(&self) -> [(&'static str, &Option<String>); 4] {
        [
            ("cpuprofile", &self.cpuprofile),
            ("memprofile", &self.memprofile),
            ("blockprofile", &self.blockprofile),
            ("mutexprofile", &self.mutexprofile),
        ]
    }

    fn needs_output_dir(&self) -> bool {
        self.profiles().iter().any(|(_, file)| file.is_some())
            || self.trace.is_some()
            || self.artifacts.is_some()
            || self.outputdir.is_some()
    }
}

/// Whether a flag was given a value that is not empty.
fn is_on(value: &Option<String>) -> bool {
    value.as_ref().is_some_and(|value| !value.is_empty())
}

/// The flags under which a passing result may be reused.
const REPEATABLE: [&str; 11] = [
    "run",
    "skip",
    "list",
    "short",
    "timeout",
    "failfast",
    "parallel",
    "cpu",
    "fullpath",
    "benchtime",
    "outputdir",
];

pub(super) struct Settings {
    pub flags: Flags,
    pub options: Options,
    pub patterns: Vec<String>,
    /// What the test executable is given.
    pub arguments: Vec<String>,
    /// The command that runs it, if any.
    pub wrapper: Vec<String>,
    /// The absolute path of the coverage profile.
    pub profile: Option<String>,
    pub is_repeatable: bool,
    /// Whether the output is for a `test2json` of the user's.
    pub is_marked: bool,
    pub patience: Option<Patience>,
}

impl Settings {
    /// `None` means that `-help` was answered.
    pub fn parse(args: &[String], env: &Env) -> Result<Option<Self>> {
        let syntax = Syntax::new(TEST);
        let for_test = Parser::<TestFlags>::new(TEST);
        let Sorted { known, patterns, unknown, mut for_executable } = sort_arguments(args, &syntax);
        let is_marked = asks_for_marks(&known, env);
        let Some(CommandLine::<Flags> { mut flags, given, .. }) = syntax.parse_flags(known, env)?
        else {
            return Ok(None);
        };
        if let Some(flag) = unknown
            .first()
            .filter(|arg| flags.compile_only && as_flag(arg).is_some() && *arg != "--")
            && !args.iter().any(|arg| as_flag(arg) == Some(("args", None)))
        {
            return Err(TEST.usage_error(format!(
                "unknown flag {flag}: with -c, there is no test to pass it to"
            )));
        }

        flags.build.yield_to_go("test", args, env)?;
        flags.build.cover |= flags.coverprofile.is_some();
        if is_on(&flags.coverprofile) && is_on(&flags.test.fuzz) {
            return Err(ToolError::failed("cannot use -coverprofile flag with -fuzz flag"));
        }

        let passed: Vec<_> = given.iter().filter(|(name, _)| for_test.knows(name)).collect();
        let test = &flags.test;

        let timeout =
            test.timeout.as_deref().unwrap_or(if test.fuzz.is_some() { "0" } else { "10m0s" });
        let limit = parse_duration(timeout).ok_or_else(|| {
            TEST.usage_error(format!("invalid value {timeout:?} for flag -timeout"))
        })?;

        let is_seed = |value: &&str| matches!(*value, "on" | "off") || value.parse::<i64>().is_ok();
        if let Some(value) = test.shuffle.as_deref().filter(|value| !is_seed(value)) {
            return Err(TEST.usage_error(format!("invalid value {value:?} for flag -shuffle")));
        }

        // As with go, flags reach the test in the order of the command line, after all others.
        let output_dir = env.absolute(test.outputdir.as_deref().unwrap_or_default());
        let spell = |name: &str, value: &str| match name {
            "timeout" => format!(
                "-test.timeout={}",
                parse_duration(value).map_or(value.into(), show_duration)
            ),
            "outputdir" => format!("-test.outputdir={output_dir}"),
            _ => format!("-test.{name}={value}"),
        };
        for_executable.retain(
            |argument| !matches!(argument, Argument::Flag(name, _) if !for_test.knows(name)),
        );
        let is_written = |name: &str| {
            for_executable
                .iter()
                .any(|argument| matches!(argument, Argument::Flag(own, _) if own == name))
        };
        let mut implied: Vec<_> =
            passed.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        implied.extend(test.timeout.is_none().then_some(("timeout", timeout)));
        implied.extend(
            (test.needs_output_dir() && test.outputdir.is_none()).then_some(("outputdir", "")),
        );
        implied.retain(|(name, _)| !is_written(name));

        let mut arguments = vec!["-test.paniconexit0".to_owned()];
        arguments.extend(implied.iter().map(|(name, value)| spell(name, value)));
        let profile = flags.coverprofile.as_deref().filter(|file| !file.is_empty());
        let profile = profile.map(|file| join_unless_absolute(&output_dir, file));
        if flags.json || is_marked {
            arguments.push("-test.v=test2json".into());
        } else if flags.build.verbose {
            arguments.push("-test.v=true".into());
        }

        let wrapper = split_words(&flags.exec)
            .ok_or_else(|| TEST.usage_error("-exec: unterminated quoted string"))?;
        let wrapper = crate::target::runner(wrapper, env);
        let options = Options { print_packages: false, ..Options::new(&flags.build)? };
        let is_repeatable = !patterns.is_empty()
            && unknown.is_empty()
            && wrapper.is_empty()
            // Elsewhere, a test logs the files that it reads by names that mean nothing here.
            && env.target().os == tuco_platform::Target::HOST.os
            && passed.iter().all(|(name, _)| REPEATABLE.contains(&name.as_str()));
        arguments.extend(for_executable.iter().map(|argument| match argument {
            Argument::Flag(name, value) => spell(name, value),
            Argument::Other(text) => text.clone(),
        }));
        let is_timed = !limit.is_zero() && test.bench.is_none() && test.fuzz.is_none();
        let patience = is_timed.then(|| Patience::new(limit));
        Ok(Some(Self {
            flags,
            options,
            patterns,
            arguments,
            wrapper,
            profile,
            is_repeatable,
            is_marked,
            patience,
        }))
    }

    pub fn is_fuzzing(&self) -> bool {
        is_on(&self.flags.test.fuzz)
    }

    /// A flag that makes sense for only one package.
    pub fn single_package_flag(&self) -> Option<&'static str> {
        let test = &self.flags.test;
        let mut flags =
            test.profiles().into_iter().chain([("trace", &test.trace), ("fuzz", &test.fuzz)]);
        flags.find(|(_, value)| is_on(value)).map(|(name, _)| name)
    }

    pub fn keeps_executable(&self) -> bool {
        let flags = &self.flags;
        flags.compile_only
            || !flags.output.is_empty()
            || flags.test.profiles().iter().any(|(_, file)| is_on(file))
    }

    /// Whether the output of a test that passes is shown.
    pub fn shows_passes(&self) -> bool {
        let Flags { json, test, build, .. } = &self.flags;
        self.patterns.is_empty()
            || self.arguments.iter().any(|arg| matches!(as_flag(arg), Some(("h" | "help", None))))
            || build.verbose
            || *json
            || [&test.list, &test.bench, &test.fuzz].into_iter().any(is_on)
    }

    /// Whether go would let the test write straight to the terminal.
    pub fn is_streamed(&self) -> bool {
        self.patterns.is_empty() || is_on(&self.flags.test.bench) || self.is_fuzzing()
    }

    /// Whether the line of a test that passed repeats its coverage.
    pub fn sums_up_coverage(&self) -> bool {
        let test = &self.flags.test;
        self.options.coverage.is_some()
            && !self.patterns.is_empty()
            && !is_on(&test.bench)
            && !is_on(&test.fuzz)
    }

    /// Whether tests run one at a time, after the build, and print as they go.
    pub fn is_serial(&self, packages: usize) -> bool {
        is_on(&self.flags.test.bench)
            || self.shows_passes() && (packages == 1 || self.options.threads == Some(1))
    }
}

#[derive(Default)]
struct Sorted {
    known: Vec<String>,
    patterns: Vec<String>,
    /// What only the test can understand.
    unknown: Vec<String>,
    /// The known flags and the unknown arguments together, in their order.
    for_executable: Vec<Argument>,
}

enum Argument {
    /// A name and a value.
    Flag(String, String),
    Other(String),
}

impl Sorted {
    fn add_unknown(&mut self, arg: &str) {
        self.unknown.push(arg.into());
        self.for_executable.push(Argument::Other(arg.into()));
    }
}

/// A flag's name without `test.`, which only those that reach the test executable may have.
pub(crate) fn short_name(name: &str) -> &str {
    let is_passed_on = |short: &&str| {
        matches!(*short, "v" | "coverprofile") || Parser::<TestFlags>::new(TEST).knows(short)
    };
    name.strip_prefix("test.").filter(is_passed_on).unwrap_or(name)
}

/// Whether the last `-v` asks for the marks that `test2json` reads.
fn asks_for_marks(known: &[String], env: &Env) -> bool {
    let saved = split_words(env.get("GOFLAGS").unwrap_or_default()).unwrap_or_default();
    let mut flags = saved.iter().chain(known).filter_map(|word| as_flag(word));
    let last = flags.rfind(|(name, _)| matches!(*name, "v" | "test.v"));
    last.is_some_and(|(_, value)| value == Some("test2json"))
}

fn sort_arguments(mut args: &[String], syntax: &Syntax<Flags>) -> Sorted {
    let mut sorted = Sorted::default();
    let (mut patterns_ended, mut may_be_value) = (false, false);
    while let Some(arg) = args.split_off_first() {
        let flag = as_flag(arg).map(|(name, value)| (short_name(name), value));
        let follows_unknown_flag = std::mem::take(&mut may_be_value);
        match flag {
            Some(("args", None)) => break,
            Some((name, value)) if syntax.knows(name) || matches!(name, "h" | "help") => {
                let flag = syntax.join_value(name, value, &mut args);
                let value = flag.split_once('=').map_or("true", |(_, value)| value);
                sorted.for_executable.push(Argument::Flag(name.into(), value.into()));
                sorted.known.push(flag);
                patterns_ended |= !sorted.patterns.is_empty();
            }
            Some((_, value)) => {
                sorted.add_unknown(arg);
                (patterns_ended, may_be_value) = (true, value.is_none());
            }
            None if !patterns_ended && arg != "--" => sorted.patterns.push(arg.clone()),
            None => {
                sorted.add_unknown(arg);
                if !follows_unknown_flag || arg == "--" {
                    break;
                }
            }
        }
    }
    args.iter().for_each(|arg| sorted.add_unknown(arg));
    sorted
}

/// Spells a duration as Go does from a second upwards.
fn show_duration(duration: Duration) -> String {
    let (hours, minutes) = (duration.as_secs() / 3600, duration.as_secs() / 60 % 60);
    let seconds = Duration::new(duration.as_secs() % 60, duration.subsec_nanos()).as_secs_f64();
    match (hours, minutes) {
        (0, 0) => format!("{seconds}s"),
        (0, _) => format!("{minutes}m{seconds}s"),
        _ => format!("{hours}h{minutes}m{seconds}s"),
    }
}

/// Reads Go's syntax, such as `1h30m`. A negative duration means none, as zero does.
fn parse_duration(text: &str) -> Option<Duration> {
    const UNITS: [(&str, f64); 8] = [
        ("ns", 1e-9),
        ("us", 1e-6),
        // The micro sign, and the Greek letter.
        ("\u{b5}s", 1e-6),
        ("\u{3bc}s", 1e-6),
        ("ms", 1e-3),
        ("s", 1.0),
        ("m", 60.0),
        ("h", 3600.0),
    ];
    let (mut rest, mut seconds) = (text.strip_prefix(['+', '-']).unwrap_or(text), 0.0);
    while rest != "0" || seconds != 0.0 {
        let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let scale;
        (rest, scale) =
            UNITS.iter().find_map(|&(unit, scale)| Some((after.strip_prefix(unit)?, scale)))?;
        seconds += number.parse::<f64>().ok()? * scale;
        if rest.is_empty() {
            break;
        }
    }
    Duration::try_from_secs_f64(if text.starts_with('-') { 0.0 } else { seconds }).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorts_arguments() {
        let args: Vec<_> =
            "-run X a b -mine 3 -test.short -args -v".split(' ').map(String::from).collect();
        let Sorted { known, patterns, unknown, .. } = sort_arguments(&args, &Syntax::new(TEST));
        assert_eq!(
            [known, patterns, unknown].map(|list| list.join(" ")),
            ["-run=X -short", "a b", "-mine 3 -v"]
        );
    }

    #[test]
    fn reads_durations() {
        let seconds = ["1h1.5m", "0", "-3s", "5", "", "1s0"]
            .map(|text| parse_duration(text).map(|time| time.as_secs()));
        assert_eq!(seconds, [Some(3690), Some(0), Some(0), None, None, None]);
    }
}
