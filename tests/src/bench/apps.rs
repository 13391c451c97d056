//! Whole programs, from `benchmarks/apps`, built with default flags. Each is one file there,
//! together with `common.go`.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use tuco_platform::{Ability, Target};

use super::{Bench, Cost, Pair, geometric_mean, go, measure_into, median};
use crate::go_test::DEBIAN_GOPATH;
use crate::{Finished, Outcome, Toolchain};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benchmarks/apps");
const RUN_WASM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/run-wasm");
const COMMON: &str = "common.go";
const ROUNDS: usize = 7;
/// With `-race` or in Node, the programs take up to ten times as long.
const SLOW_ROUNDS: usize = 2;

/// How the programs are built and run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Default,
    Race,
    /// Both sides are tuco's: an executable at a fixed address, and a position-independent one.
    Pie,
    Wasm(&'static Target),
}

/// One of the two builds of a program.
struct Side<'a> {
    toolchain: &'a Toolchain,
    executable: &'static str,
    flags: &'static [&'static str],
    target: &'static Target,
}

impl Mode {
    fn sides<'a>(self, bench: &Bench<'a>) -> Pair<Side<'a>> {
        // That library fails the checks of unsafe pointers, with gc too.
        const RACE: &[&str] = &["-race", "-gcflags=github.com/yuin/gopher-lua=-d=checkptr=0"];
        let [gc, tuco] = bench.toolchains;
        let target = if let Self::Wasm(target) = self { target } else { gc.target };
        let side = |toolchain, executable, flags| Side { toolchain, executable, flags, target };
        match self {
            Self::Default | Self::Wasm(_) => [side(gc, "app", &[][..]), side(tuco, "app", &[])],
            Self::Race => [side(gc, "app", RACE), side(tuco, "app", RACE)],
            Self::Pie => [side(tuco, "app", &[]), side(tuco, "pie", &["-buildmode=pie"])],
        }
    }
}

pub(super) fn compare(bench: &Bench<'_>, mode: Mode) -> Outcome {
    let flag = match mode {
        Mode::Default => "",
        Mode::Race => " with `-race`",
        Mode::Wasm(target) => &format!(" on {target}"),
        Mode::Pie => {
            (bench.print)(
                "\n| Job | tuco | As a PIE | tuco / PIE |\n| --- | --- | --- | --- |\n".into(),
            );
            " as a PIE"
        }
    };
    let mut rows = Vec::new();
    for source in tuco_testkit::inputs(FOLDER, ".go").iter().filter(|path| !path.ends_with(COMMON))
    {
        let name = source.file_stem().unwrap_or_default().to_string_lossy();
        if matches!(mode, Mode::Wasm(_)) && !has_sources(&mode.sides(bench)[0], source)? {
            (bench.print)(format!("| App{flag}: {name} | Not ported | | |\n"));
            continue;
        }

        let costs = time_app(bench, source, mode).map_err(|why| format!("{name}: {why}"))?;
        bench.cost_row(&format!("App{flag}: {name}"), costs);
        rows.push(costs);
    }

    let wall: fn(Cost) -> f64 = |cost| cost.seconds;
    let measures = [
        ("time", wall),
        ("CPU", |cost| cost.cpu_seconds),
        ("memory", |cost| cost.peak_bytes as f64),
    ];
    for (title, measure) in measures {
        let ratios: Vec<_> = rows.iter().map(|&[gc, tuco]| measure(gc) / measure(tuco)).collect();
        bench.summary_row(&format!("Apps' {title}{flag}, geometric mean"), geometric_mean(&ratios));
        bench.summary_row(
            &format!("Apps' {title}{flag}, worst row"),
            ratios.into_iter().fold(f64::INFINITY, f64::min),
        );
    }
    Ok(())
}

/// Each side's least time and CPU time, and its median peak of memory. Every run must print the
/// same checksum.
fn time_app(bench: &Bench<'_>, source: &Path, mode: Mode) -> Outcome<Pair<Cost>> {
    let sides = mode.sides(bench);
    sides.iter().try_for_each(|side| build(side, source))?;
    let rounds = if matches!(mode, Mode::Race | Mode::Wasm(_)) { SLOW_ROUNDS } else { ROUNDS };
    let rounds = bench.rounds(rounds).map(|_| Ok([run(&sides[0])?, run(&sides[1])?]));
    let rounds = rounds.collect::<Outcome<Vec<_>>>()?;

    let (wanted, _) = &rounds[0][0];
    if let Some((other, _)) =
        rounds.iter().flatten().find(|(printed, _)| printed != wanted || printed.is_empty())
    {
        return Err(format!("the first run printed {wanted:?}, and another run {other:?}"));
    }

    Ok([0, 1].map(|side| {
        let costs = || rounds.iter().map(|round| round[side].1);
        let least = |measure: fn(Cost) -> f64| costs().map(measure).fold(f64::INFINITY, f64::min);
        Cost {
            seconds: least(|cost| cost.seconds),
            cpu_seconds: least(|cost| cost.cpu_seconds),
            user_seconds: least(|cost| cost.user_seconds),
            peak_bytes: median(costs().map(|cost| cost.peak_bytes as f64).collect()) as u64,
        }
    }))
}

/// `go` with these arguments, for a program.
fn go_for(side: &Side<'_>, args: &[&str], source: &Path) -> Command {
    let mut go = go(side.toolchain, args);
    go.arg(source).arg(Path::new(FOLDER).join(COMMON));
    go.envs([("GO111MODULE", "off"), ("GOPATH", DEBIAN_GOPATH)]);
    go.envs([("GOOS", side.target.os), ("GOARCH", side.target.arch.name)]);
    go
}

/// Whether each package that a program needs has files for the target.
fn has_sources(side: &Side<'_>, source: &Path) -> Outcome<bool> {
    let args = ["list", "-e", "-deps", "-f", "{{with .Error}}{{.Err}}{{end}}"];
    let errors = Finished::expect(&mut go_for(side, &args, source))?;
    Ok(!String::from_utf8_lossy(&errors).contains("build constraints exclude all Go files"))
}

fn build(side: &Side<'_>, source: &Path) -> Outcome {
    let args = [&["build", "-o", side.executable], side.flags].concat();
    let mut build = go_for(side, &args, source);
    build.envs(side.flags.contains(&"-race").then_some(("CGO_ENABLED", "1")));
    let hint =
        |why| format!("{why}scripts/setup-apps installs the packages that the programs need");
    Finished::expect(&mut build).map(drop).map_err(hint)
}

fn run(side: &Side<'_>) -> Outcome<(String, Cost)> {
    let toolchain = side.toolchain;
    let dir = toolchain.scratch();
    let output = dir.join("app.out");
    let describe = |error: std::io::Error| format!("{}: {error}", output.display());
    let stdout = File::create(&output).map_err(describe)?;
    let executable = dir.join(side.executable);
    let mut app = toolchain.unlimited_command(&executable, dir);
    if side.target.has(Ability::HostFunctions) {
        app = toolchain.unlimited_command(RUN_WASM, dir);
        app.arg(executable).env("GOOS", side.target.os);
    }

    // The race detector would wait a second before the program exits.
    let cost = measure_into(app.env("GORACE", "atexit_sleep_ms=0"), stdout.into())?;
    Ok((fs::read_to_string(&output).map_err(describe)?, cost))
}
