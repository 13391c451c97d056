//! The `suite` command: runs one suite against a `tuco` binary.

use std::process::ExitCode;

use clap::Args;
use tuco_tests::{
    Selection, Toolchain, bench, blackbox, bootstrap, cgo, coverage, edits, exports, go_scripts,
    go_test, language, random, round_trip, scaling,
};
use tuco_tool::{CommandLine, Context, Tool, ToolError, ToolResult};

const TOOL: Tool = Tool {
    name: "suite",
    about:
        "Runs a suite, and prints how many tests passed, failed and are excluded. The suites are:

  language  the language tests in $GOROOT/test
  std       the standard library's own tests, with -short
  race      the same with -race, and so the race detector's own tests too
  cgo       the tests of Go's cgo and build modes, and those of libraries in tests/cgo.tsv
  coverage  the profiles of std's and the corpus's tests, which must be the same as gc's
  blackbox  the tests of Go's runtime that need none of its insides, on our runtime
  scripts   the script tests of the go command, in $GOROOT/src/cmd/go/testdata/script
  corpus    the tests of the third-party libraries in tests/corpus.tsv
  assembly  that asm makes of compile -emit=asm the same object, for each package of std
  exports   Go's importers and vet must make the same of our export data as of gc's
  random    random programs, which must print the same as when gc builds them
  program   no tests, but the source of the random program for -seed
  reduce    no tests, but a small program that fails as the one for -seed does
  edits     random edits, after each of which a build must give the bytes of a clean one
  scaling   ten times the input, in many shapes, must cost at most 15 times the time and memory
  bootstrap make.bash must give the same binaries from tuco as from the official Go
  bench     no tests, but a table of tuco's speed and sizes beside gc's

Further arguments keep only the tests whose names contain one of them.",
    usage: "[flags] suite [name...]",
};

#[derive(Args)]
struct Flags {
    /// the command to test (default: the tuco beside this program)
    #[arg(long, value_name = "file")]
    tuco: Option<String>,
    /// run only every nth test
    #[arg(long, value_name = "n")]
    share: Option<usize>,
    /// run only the language tests with this action, such as run
    #[arg(long, value_name = "word")]
    action: Option<String>,
    /// the first random program or series of edits (default: 0)
    #[arg(long, value_name = "n")]
    seed: Option<u64>,
    /// how many random programs to compare (default: 50), or edits to make (default: 10000)
    #[arg(long, value_name = "n")]
    count: Option<u64>,
    /// how often to run each side of a benchmark
    #[arg(long, value_name = "n")]
    rounds: Option<usize>,
    /// pass these flags to the compiler too
    #[arg(long, value_name = "list")]
    gcflags: String,
    /// print all that a failed test printed
    #[arg(long = "v")]
    verbose: bool,
}

fn main() -> ExitCode {
    tuco_tool::main(TOOL.name, run)
}

fn run(args: &[String], context: &Context) -> ToolResult {
    let Some(CommandLine { flags, operands, .. }) = TOOL.parse::<Flags>(args, context)? else {
        return Ok(());
    };
    let operands: Vec<_> = operands.iter().map(String::as_str).collect();
    let [suite, names @ ..] = &operands[..] else { return Err(TOOL.usage_error("no suite")) };
    let beside = std::env::current_exe().map_err(ToolError::failed)?.with_file_name("tuco");
    let mut toolchain = Toolchain::new(&flags.tuco.map_or(beside, |file| context.path(file)))
        .map_err(ToolError::failed)?;
    toolchain.gcflags = flags.gcflags.split_whitespace().map(str::to_owned).collect();
    toolchain.uses_cgo = match *suite {
        "race" | "cgo" => true,
        "language" | "std" => match context.var("CGO_ENABLED") {
            Some(setting) => setting != "0",
            None => toolchain.target == tuco_platform::Target::HOST,
        },
        _ => false,
    };
    let selection = Selection { names, share: flags.share.unwrap_or(1).max(1) };
    let seed = flags.seed.unwrap_or(0);
    let tally = match *suite {
        "language" => language::run(&toolchain, &selection, flags.action.as_deref()),
        "std" => go_test::standard_library(&toolchain, &selection),
        "race" => go_test::with_race_detector(&toolchain, &selection),
        "cgo" => cgo::run(&toolchain, &selection),
        "coverage" => coverage::run(&toolchain, &selection),
        "blackbox" => blackbox::run(&toolchain, &selection),
        "assembly" => round_trip::run(&toolchain, "std", &selection),
        "exports" => exports::run(&toolchain, &selection, &|line| context.stdout.write(line)),
        "scripts" => go_scripts::run(&toolchain, &selection, &|text| {
            if flags.verbose {
                context.stderr.write(text);
            }
        }),
        "corpus" => go_test::corpus(&toolchain, &selection),
        "random" => {
            let end = seed.saturating_add(flags.count.unwrap_or(50));
            random::run(&toolchain, seed..end, &|line| context.stderr.write(line))
        }
        "edits" => {
            let seeds = flags.count.unwrap_or(10_000).div_ceil(edits::EDITS_PER_SEED);
            edits::run(&toolchain, seed..seed.saturating_add(seeds))
        }
        "scaling" => scaling::run(&toolchain, &selection, &|row| context.stdout.write(row)),
        "bootstrap" => bootstrap::run(&toolchain, &selection, &|line| context.stdout.write(line)),
        "program" => {
            let programs: Vec<_> = (seed..)
                .take(flags.count.unwrap_or(1) as usize)
                .map(|seed| random::generate(seed, toolchain.release))
                .collect();
            context.stdout.write(random::source(&programs));
            return Ok(());
        }
        "reduce" => {
            let reduced =
                random::reduce_failure(&toolchain, seed, &|line| context.stderr.write(line));
            context.stdout.write(reduced.map_err(ToolError::failed)?);
            return Ok(());
        }
        "bench" => {
            return bench::run(&toolchain, &selection, flags.rounds, &|row| {
                context.stdout.write(row)
            })
            .map_err(ToolError::failed);
        }
        _ => return Err(TOOL.usage_error(format!("unknown suite {suite:?}"))),
    };
    let tally = tally.map_err(ToolError::failed)?;
    context.stdout.write(tally.report(flags.verbose));
    if tally.is_success() { Ok(()) } else { Err(ToolError::Reported) }
}
