//! The ways in which a program is built and run.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use tuco_platform::Ability;

use super::outline::{IN_PLACE, Outline};
use super::profile;
use super::source::source;
use crate::{Finished, Outcome, Toolchain};

/// A process gets these seconds, and one more for each of its programs, which take milliseconds.
/// They only end a hang.
const BASE_SECONDS: usize = 15;

/// A compiler or a program that runs away must not take the machine with it. The compiler's stacks
/// count in full towards these 3 GiB.
const MEMORY_LIMIT: &str = "--data=3221225472";

/// Each runtime ignores the settings that it lacks. The harness stands in for those that Go's
/// lacks.
const GODEBUG: &str = "clobberfree=1,gcstress=1,preemptstress=1,gcverify=1";

/// One compiler with its settings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cell {
    Gc { is_optimized: bool },
    Tuco { runtime: &'static str, level: &'static str, is_optimized: bool, has_profile: bool },
}

pub(super) const GC: Cell = Cell::Gc { is_optimized: true };
pub(super) const PLAIN_GC: Cell = Cell::Gc { is_optimized: false };

/// What a program printed, or why it could not be built or did not end well.
pub(super) type Printed = Result<String, Failure>;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Failure {
    Build(String),
    Run(String),
}

impl Cell {
    pub fn all_of_tuco() -> Vec<Cell> {
        let target = tuco_testkit::target();
        let runtimes: &[_] =
            if target.has(Ability::OwnRuntime) { &["go", "tuco"] } else { &["go"] };

        // On amd64 the third level brings AVX2, and on arm64 the atomic instructions.
        let levels = Vec::from_iter(target.arch.levels.iter().copied().step_by(2).take(2));

        let mut cells = Vec::new();
        for is_optimized in [false, true] {
            for &runtime in runtimes {
                let cell = |level| Cell::Tuco { runtime, level, is_optimized, has_profile: false };
                cells.extend(levels.iter().copied().map(cell));
            }
        }
        cells.push(Cell::Tuco {
            runtime: runtimes[runtimes.len() - 1],
            level: levels[0],
            is_optimized: true,
            has_profile: true,
        });
        cells
    }

    fn compiler_flags(self) -> &'static [&'static str] {
        let (Cell::Gc { is_optimized } | Cell::Tuco { is_optimized, .. }) = self;
        if is_optimized { &[] } else { &["-N", "-l"] }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Cell::Gc { .. } => write!(out, "gc")?,
            Cell::Tuco { runtime, has_profile: true, .. } => write!(out, "{runtime}/pgo")?,
            Cell::Tuco { runtime, level: "", .. } => write!(out, "{runtime}")?,
            Cell::Tuco { runtime, level, .. } => write!(out, "{runtime}/{level}")?,
        }
        write!(out, "{}", if self.compiler_flags().is_empty() { "" } else { "/N" })
    }
}

pub(super) struct Matrix<'a> {
    toolchain: &'a Toolchain,
    /// Where gc's archives of the standard library are. Using its compiler and linker directly
    /// keeps programs that are built only once out of the user's cache.
    importcfg: PathBuf,
    /// tuco's, for the same reason.
    cache: PathBuf,
}

/// An executable of several programs.
pub(super) struct Built {
    dir: tempfile::TempDir,
    cell: Cell,
    seeds: Vec<u64>,
}

impl<'a> Matrix<'a> {
    pub fn new(toolchain: &'a Toolchain) -> Outcome<Self> {
        let scratch = toolchain.scratch();
        let mut list = toolchain.command(toolchain.goroot.join("bin/go"), scratch);
        list.args([
            "list",
            "-export",
            "-deps",
            "-f",
            "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}",
        ]);
        let archives = Finished::expect(list.args(["sync/atomic", "time"]).env("GOAMD64", "v1"))?;

        let importcfg = scratch.join("gc-importcfg");
        write(&importcfg, archives)?;
        Ok(Self { toolchain, importcfg, cache: scratch.join("random-cache") })
    }

    /// The cache gains some megabytes with each build.
    pub fn empty_cache(&self) {
        _ = fs::remove_dir_all(&self.cache);
    }

    pub fn build(&self, cell: Cell, programs: &[Outline]) -> Outcome<Built> {
        let dir =
            tempfile::tempdir_in(self.toolchain.scratch()).map_err(|error| error.to_string())?;
        write(
            &dir.path().join("go.mod"),
            format!("module random\n\ngo 1.{}\n", self.toolchain.release.minor),
        )?;

        // For `x.s = append(x.s, x)`, gc's optimizer changes `x.s` before it reads `x`, though the
        // spec has arguments evaluated before the call. Slicing the result means the same, and
        // keeps that optimization away.
        let text =
            if cell == GC { source(programs).replace(IN_PLACE, "[:]") } else { source(programs) };
        write(&dir.path().join("main.go"), &text)?;

        match cell {
            Cell::Gc { .. } => self.build_with_gc(cell, dir.path())?,
            Cell::Tuco { runtime, level, has_profile, .. } => {
                let mut own_flags = cell.compiler_flags().join(" ");
                if has_profile {
                    write(&dir.path().join("profile"), profile::imagine(&text))?;
                    own_flags += " -pgoprofile=profile";
                }
                let gcflags = [own_flags, self.toolchain.gcflags.join(" ")].join(" ");
                let gcflags = format!("-gcflags=-d=check {gcflags}");
                let mut build = self.toolchain.command("prlimit", dir.path());
                build.arg(MEMORY_LIMIT).arg(&self.toolchain.go);
                build.args(["build", "-p=1", &gcflags, "-ldflags=-w", "-o", "main"]);
                build
                    .envs([
                        ("TUCORUNTIME", runtime),
                        (self.toolchain.target.arch.level_variable, level),
                    ])
                    .env("TUCOCACHE", &self.cache);
                Finished::expect(&mut build)?;
            }
        }
        Ok(Built { dir, cell, seeds: programs.iter().map(|program| program.seed).collect() })
    }

    fn build_with_gc(&self, cell: Cell, dir: &Path) -> Outcome {
        let tool = |name: &str| {
            let mut command = self
                .toolchain
                .command(self.toolchain.goroot.join("pkg/tool/linux_amd64").join(name), dir);
            command
                .envs([("GOGC", "800"), ("GOAMD64", "v1")])
                .arg("-importcfg")
                .arg(&self.importcfg);
            command
        };

        let flags = ["-p", "main", "-complete", "-dwarf=false", "-o", "main.o", "main.go"];
        Finished::expect(tool("compile").args(cell.compiler_flags()).args(flags))?;
        Finished::expect(tool("link").args(["-w", "-o", "main", "main.o"])).map(drop)
    }

    /// Runs the programs, given how their build went. If that failed, halves are built until the
    /// cause is alone.
    pub fn run(&self, cell: Cell, programs: &[Outline], built: Outcome<Built>) -> Vec<Printed> {
        let together = built.map_err(Failure::Build).and_then(|built| self.run_built(&built));
        match together {
            Ok(printed) => printed,
            Err(failure) if programs.len() == 1 => vec![Err(failure)],
            Err(failure) => {
                let halves = programs.chunks(programs.len().div_ceil(2));
                let mut printed: Vec<_> =
                    halves.flat_map(|half| self.build_and_run(cell, half)).collect();
                if printed.iter().all(Result::is_ok) {
                    let (Failure::Build(why) | Failure::Run(why)) = failure;
                    printed[0] = Err(Failure::Run(format!(
                        "only with the next {} seeds: {why}",
                        programs.len() - 1
                    )));
                }
                printed
            }
        }
    }

    pub fn build_and_run(&self, cell: Cell, programs: &[Outline]) -> Vec<Printed> {
        self.run(cell, programs, self.build(cell, programs))
    }

    /// Runs the programs in one process, or if that goes wrong, in one each. It fails if none even
    /// starts.
    pub fn run_built(&self, built: &Built) -> Result<Vec<Printed>, Failure> {
        let together = self.execute(built, None).map_err(Failure::Run)?;
        let mut outputs = sections(&together);
        if together.is_success {
            return Ok(built
                .seeds
                .iter()
                .map(|seed| Ok(outputs.remove(seed).unwrap_or_default()))
                .collect());
        }

        let (last, last_output) =
            outputs.pop_last().ok_or_else(|| Failure::Run(together.failure()))?;
        if built.seeds.len() == 1 {
            return Ok(vec![Err(Failure::Run(complaint(&together, &last_output)))]);
        }

        // One program may damage the heap and a later one crash, so the last to start is only a
        // suspect.
        let mut printed: Vec<_> =
            built.seeds.iter().map(|&seed| self.run_alone(built, seed)).collect();
        let suspect = built.seeds.iter().position(|&seed| seed == last).unwrap_or(0);
        if printed[..=suspect].iter().all(Result::is_ok) {
            let why = complaint(&together, &last_output);
            printed[suspect] = Err(Failure::Run(format!(
                "only when run after seed {} and on: {why}",
                built.seeds[0]
            )));
        }
        Ok(printed)
    }

    fn run_alone(&self, built: &Built, seed: u64) -> Printed {
        let finished = self.execute(built, Some(seed)).map_err(Failure::Run)?;
        let output = sections(&finished).remove(&seed).unwrap_or_default();
        if finished.is_success {
            Ok(output)
        } else {
            Err(Failure::Run(complaint(&finished, &output)))
        }
    }

    fn execute(&self, built: &Built, only: Option<u64>) -> Outcome<Finished> {
        let mut command = self.toolchain.unlimited_command("timeout", built.dir.path());
        let seconds = BASE_SECONDS + only.map_or(built.seeds.len(), |_| 1);
        command.args([
            "--foreground",
            "--kill-after=1",
            &seconds.to_string(),
            "prlimit",
            MEMORY_LIMIT,
            "./main",
        ]);
        command.env_remove("SEED").env_remove("STRESS");
        command.envs(only.map(|seed| ("SEED", seed.to_string())));

        // gc's builds only say what is right, so they run undisturbed.
        if matches!(built.cell, Cell::Tuco { .. }) {
            // WebAssembly's runtime would try to start a thread for a second processor.
            let procs = if self.toolchain.target.has(Ability::HostFunctions) { "1" } else { "2" };
            command.envs([("STRESS", "1"), ("GODEBUG", GODEBUG), ("GOMAXPROCS", procs)]);
        }
        Finished::run(&mut command)
    }
}

/// What each seed printed.
fn sections(finished: &Finished) -> BTreeMap<u64, String> {
    let mut sections = BTreeMap::new();
    let mut current = None;
    for line in String::from_utf8_lossy(&finished.output).split_inclusive('\n') {
        match line.strip_prefix("seed ").and_then(|seed| seed.trim().parse().ok()) {
            Some(seed) => current = Some(sections.entry(seed).or_insert_with(String::new)),
            None => current.iter_mut().for_each(|section| **section += line),
        }
    }
    sections
}

/// What a program printed after its checksums, or else how it ended. `timeout` gives the status 124
/// for a hang.
fn complaint(finished: &Finished, output: &str) -> String {
    match output.trim_start_matches(|char: char| char.is_ascii_digit() || char == '\n') {
        "" => finished.failure().lines().take(1).collect(),
        message => message.to_owned(),
    }
}

fn write(path: &Path, contents: impl AsRef<[u8]>) -> Outcome {
    fs::write(path, contents).map_err(|error| format!("{}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use tuco_testkit::{binary, official};

    use super::*;
    use crate::random::generate;

    #[test]
    fn a_failure_in_a_batch_is_pinned_on_its_seed() {
        if official("bin/go", "finding the random program that fails in a batch").is_none() {
            return;
        }
        let toolchain = Toolchain::new(&binary("tuco")).unwrap();
        let matrix = Matrix::new(&toolchain).unwrap();

        let texts = [
            "func run§() { println(7) }\n",
            "func run§() { panic(\"in run\") }\n",
            "func run§() { println(8) }\n",
            "func run§() { undeclared() }\n",
            "func run§() {}\nfunc init() { panic(\"in init\") }\n",
            "func run§() { println(9) }\n",
        ];
        let programs: Vec<_> = (0..)
            .zip(texts)
            .map(|(seed, text)| Outline { text: text.into(), ..generate(seed, toolchain.release) })
            .collect();
        let printed = matrix.build_and_run(
            Cell::Tuco { runtime: "tuco", level: "v1", is_optimized: true, has_profile: false },
            &programs,
        );

        let summary = |printed: &Printed| match printed {
            Ok(output) => output.clone(),
            Err(Failure::Build(why)) => format!("not built: {why}"),
            Err(Failure::Run(why)) => why.clone(),
        };
        let wanted = ["7\n", "panic: in run", "8\n", "not built", "panic: in init", "9\n"];
        assert_eq!(printed.len(), wanted.len());
        for (found, wanted) in printed.iter().map(summary).zip(wanted) {
            assert!(found.contains(wanted), "{found}");
        }
    }
}
