//! The command line of `tuco test`, in which flags for the build and for the test mix with package patterns.

use std::time::Duration;

use tuco_tool::{Flag, Flags, Tool};

use super::execute::Patience;
use crate::Result;
use crate::env::Env;
use crate::options::{Options, Syntax, as_flag, split_words};

/// The flags up to this index are the driver's. The others go to the test executable.
const OWN_FLAGS: usize = 6;

const TEST: Tool = Tool {
    name: "tuco test",
    about: "Builds and runs the tests of packages. Unknown flags, and all that follows -args, go to the test itself.",
    usage: "[flags] [packages] [flags] [-args arguments]",
    flags: &[
        Flag::switch("c", "write the test executable and do not run it"),
        Flag::value("o", "path", "write the test executable to this file or folder"),
        Flag::switch("json", "print events as JSON"),
        Flag::value("vet", "list", "the checks to run first: off, all, or names separated by commas"),
        Flag::value("exec", "command", "run the test executable through this command"),
        Flag::value("coverprofile", "file", "coverage").refused(),
        Flag::value("run", "regexp", "run only the tests and examples that match"),
        Flag::value("skip", "regexp", "skip those that match"),
        Flag::value("list", "regexp", "list those that match, and run none"),
        Flag::switch("short", "tell long tests to shorten their run"),
        Flag::value("count", "n", "run each test n times; -count=1 bypasses cached results"),
        Flag::value("timeout", "duration", "panic after this long (default 10m)"),
        Flag::switch("failfast", "start no test after the first failure"),
        Flag::value("parallel", "n", "run this many parallel tests of one package at once"),
        Flag::value("cpu", "list", "run with each of these values of GOMAXPROCS"),
        Flag::value("shuffle", "seed", "run in a random order: on, off or a seed"),
        Flag::switch("fullpath", "show full file names in messages"),
        Flag::switch("artifacts", "keep the artifacts of tests in the output folder"),
        Flag::value("bench", "regexp", "run the benchmarks that match"),
        Flag::value("benchtime", "duration", "run each benchmark this long, or Nx times"),
        Flag::switch("benchmem", "print the allocations of benchmarks"),
        Flag::value("fuzz", "regexp", "fuzz the target that matches, with no guidance by coverage"),
        Flag::value("fuzztime", "duration", "fuzz for this long, or Nx times"),
        Flag::value("fuzzminimizetime", "duration", "spend this long on shrinking each failing input"),
        Flag::value("cpuprofile", "file", "write a CPU profile"),
        Flag::value("memprofile", "file", "write an allocation profile"),
        Flag::value("memprofilerate", "n", "sample one allocation in n bytes"),
        Flag::value("blockprofile", "file", "write a profile of blocking"),
        Flag::value("blockprofilerate", "n", "sample one event in n nanoseconds of blocking"),
        Flag::value("mutexprofile", "file", "write a profile of contended mutexes"),
        Flag::value("mutexprofilefraction", "n", "sample one in n contentions"),
        Flag::value("trace", "file", "write an execution trace"),
        Flag::value("outputdir", "dir", "put profiles in this folder"),
    ],
};

/// The flags under which a passing result may be reused.
const REPEATABLE: [&str; 10] =
    ["run", "skip", "list", "short", "timeout", "failfast", "parallel", "cpu", "fullpath", "benchtime"];
/// The flags that write a file which is read together with the executable.
const PROFILES: [&str; 4] = ["cpuprofile", "memprofile", "blockprofile", "mutexprofile"];

pub(super) struct Settings {
    pub flags: Flags,
    pub options: Options,
    pub patterns: Vec<String>,
    /// What the test executable is given.
    pub arguments: Vec<String>,
    /// The command that runs it, if any.
    pub wrapper: Vec<String>,
    pub is_repeatable: bool,
    pub patience: Option<Patience>,
}

impl Settings {
    /// `None` means that `-help` was answered.
    pub fn parse(args: &[String], env: &Env) -> Result<Option<Self>> {
        let syntax = Syntax::new(TEST);
        let (known, patterns, unknown) = sort_arguments(args, &syntax);
        let Some(flags) = syntax.parse_flags(known, env)? else { return Ok(None) };
        if let Some(flag) = unknown.first().filter(|arg| flags.is_set("c") && as_flag(arg).is_some() && *arg != "--")
            && !args.iter().any(|arg| as_flag(arg) == Some(("args", None)))
        {
            return Err(TEST.usage_error(format!("unknown flag {flag}: with -c, there is no test to pass it to")));
        }

        let given = |name: &&Flag| flags.value(name.name()).is_some();
        let passed: Vec<_> = TEST.flags[OWN_FLAGS..].iter().filter(given).map(Flag::name).collect();

        let timeout = flags.value("timeout").unwrap_or(if passed.contains(&"fuzz") { "0" } else { "10m0s" });
        let limit = parse_duration(timeout)
            .ok_or_else(|| TEST.usage_error(format!("invalid value {timeout:?} for flag -timeout")))?;
        let mut arguments = vec!["-test.paniconexit0".to_owned(), format!("-test.timeout={timeout}")];
        arguments.extend(
            passed
                .iter()
                .filter(|&&name| name != "timeout" && name != "outputdir")
                .map(|name| format!("-test.{name}={}", flags.text(name))),
        );
        if passed.iter().any(|name| PROFILES.contains(name) || matches!(*name, "trace" | "artifacts" | "outputdir")) {
            arguments.push(format!("-test.outputdir={}", env.absolute(flags.text("outputdir"))));
        }
        arguments.extend(if flags.is_set("json") {
            Some("-test.v=test2json".into())
        } else {
            flags.is_set("v").then(|| "-test.v=true".into())
        });

        let wrapper =
            split_words(flags.text("exec")).ok_or_else(|| TEST.usage_error("-exec: unterminated quoted string"))?;
        let options = Options { print_packages: false, ..Options::new(&flags)? };
        let is_repeatable = !patterns.is_empty()
            && unknown.is_empty()
            && wrapper.is_empty()
            && passed.iter().all(|name| REPEATABLE.contains(name));
        arguments.extend(unknown);
        let is_timed = !limit.is_zero() && !passed.contains(&"bench") && !passed.contains(&"fuzz");
        let patience = is_timed.then(|| Patience::new(limit));
        Ok(Some(Self { flags, options, patterns, arguments, wrapper, is_repeatable, patience }))
    }

    fn has(&self, name: &str) -> bool {
        !self.flags.text(name).is_empty()
    }

    /// A flag that makes sense for only one package.
    pub fn single_package_flag(&self) -> Option<&'static str> {
        PROFILES.into_iter().chain(["trace", "fuzz"]).find(|name| self.has(name))
    }

    pub fn keeps_executable(&self) -> bool {
        self.flags.is_set("c") || self.has("o") || PROFILES.iter().any(|name| self.has(name))
    }

    /// Whether the output of a test that passes is shown.
    pub fn shows_passes(&self) -> bool {
        self.patterns.is_empty()
            || self.flags.is_set("v")
            || self.flags.is_set("json")
            || ["list", "bench", "fuzz"].iter().any(|name| self.has(name))
    }

    /// Whether tests run one at a time, after the build, and print as they go.
    pub fn is_serial(&self, packages: usize) -> bool {
        self.has("bench") || self.shows_passes() && (packages == 1 || self.options.threads == Some(1))
    }
}

/// Splits the arguments into known flags, patterns, and what only the test can understand.
fn sort_arguments(mut args: &[String], syntax: &Syntax) -> (Vec<String>, Vec<String>, Vec<String>) {
    let (mut known, mut patterns, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
    let (mut patterns_ended, mut may_be_value) = (false, false);
    while let Some(arg) = args.split_off_first() {
        let flag = as_flag(arg).map(|(name, value)| {
            (name.strip_prefix("test.").filter(|_| value != Some("test2json")).unwrap_or(name), value)
        });
        let follows_unknown_flag = std::mem::take(&mut may_be_value);
        match flag {
            Some(("args", None)) => break,
            Some((name, value)) if syntax.knows(name) || matches!(name, "h" | "help") => {
                known.push(syntax.join_value(name, value, &mut args));
                patterns_ended |= !patterns.is_empty();
            }
            Some((_, value)) => {
                unknown.push(arg.clone());
                (patterns_ended, may_be_value) = (true, value.is_none());
            }
            None if !patterns_ended && arg != "--" => patterns.push(arg.clone()),
            None => {
                unknown.push(arg.clone());
                if !follows_unknown_flag || arg == "--" {
                    break;
                }
            }
        }
    }
    unknown.extend_from_slice(args);
    (known, patterns, unknown)
}

/// Reads Go's syntax, such as `1h30m`. A negative duration means none, as zero does.
fn parse_duration(text: &str) -> Option<Duration> {
    const UNITS: [(&str, f64); 7] =
        [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
    let (mut rest, mut seconds) = (text.strip_prefix(['+', '-']).unwrap_or(text), 0.0);
    while rest != "0" || seconds != 0.0 {
        let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let scale;
        (rest, scale) = UNITS.iter().find_map(|&(unit, scale)| Some((after.strip_prefix(unit)?, scale)))?;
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
        let args: Vec<_> = "-run X a b -mine 3 -test.short -args -v".split(' ').map(String::from).collect();
        let (known, patterns, unknown) = sort_arguments(&args, &Syntax::new(TEST));
        assert_eq!([known, patterns, unknown].map(|list| list.join(" ")), ["-run=X -short", "a b", "-mine 3 -v"]);
        assert_eq!(TEST.flags[OWN_FLAGS].name(), "run");
    }

    #[test]
    fn reads_durations() {
        let seconds =
            ["1h1.5m", "0", "-3s", "5", "", "1s0"].map(|text| parse_duration(text).map(|time| time.as_secs()));
        assert_eq!(seconds, [Some(3690), Some(0), Some(0), None, None, None]);
    }
}
