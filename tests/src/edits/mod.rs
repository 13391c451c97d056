//! Random edits. After each, the build must give the bytes of a clean one, and the program's
//! tracebacks must lead to the right lines.

mod program;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use self::program::{Program, Random};
use crate::{Finished, Outcome, Tally, Toolchain};

/// How many builds follow one another in one cache.
pub const EDITS_PER_SEED: u64 = 25;
/// The flags of the seeds, in turn. Debuggers' builds record more of each variable. The small
/// sizes give the program the parts and sectors that a large one has.
const FLAGS: [&[&str]; 6] = [
    &["-gcflags=m/...=-partsize=100", "-ldflags=-sectorsize=8000"],
    &["-gcflags=m/...=-N -l"],
    &[],
    &["-trimpath", "-gcflags=m/...=-partsize=30", "-ldflags=-sectorsize=1000"],
    &["-gcflags=m/...=-N -l -partsize=60", "-ldflags=-sectorsize=2000"],
    &["-ldflags=-sectorsize=500"],
];

/// Counts an edit as a test. A seed's edits end with the first that fails.
pub fn run(toolchain: &Toolchain, seeds: Range<u64>) -> Outcome<Tally> {
    let library = toolchain.scratch().join("library");
    let used = seeds.clone().take(FLAGS.len()).map(|seed| FLAGS[seed as usize % FLAGS.len()]);
    for flags in used {
        let mut build = toolchain.go(toolchain.scratch(), [&["build"], flags].concat());
        Finished::expect(build.args(["runtime", "embed"]).env("TUCOCACHE", &library))?;
    }

    let series = |seed: u64| {
        let mut tally = Tally::default();
        let dir = toolchain.scratch().join(seed.to_string());
        let series = Series { toolchain, library: &library, seed, dir };
        if let Err(why) = series.run(&mut tally) {
            tally.failures.push((format!("seed {seed}, edit {}", tally.passed), why));
        }
        _ = fs::remove_dir_all(series.dir);
        tally
    };
    let mut total = Tally::default();
    seeds.into_par_iter().map(series).collect::<Vec<_>>().into_iter().for_each(|it| total.add(it));
    Ok(total)
}

struct Series<'a> {
    toolchain: &'a Toolchain,
    /// A cache that has only the standard packages.
    library: &'a Path,
    seed: u64,
    dir: PathBuf,
}

impl Series<'_> {
    fn run(&self, tally: &mut Tally) -> Outcome {
        let mut random = Random::new(self.seed);
        let mut history = vec![Program::new(&mut random)];
        self.write(&history[0])?;
        self.reset_cache("edited")?;
        self.build("edited")?;

        for _ in 0..EDITS_PER_SEED {
            // Now and then an edit starts from an earlier state, whose results are in the cache.
            let is_undone = random.below(8) == 0;
            let start = if is_undone { random.below(history.len()) } else { history.len() - 1 };
            let mut program = history[start].clone();
            let edit = program.edit(&mut random);

            self.check(&program).map_err(|why| format!("after {edit}\n\n{why}"))?;
            history.push(program);
            tally.passed += 1;
        }
        Ok(())
    }

    fn check(&self, program: &Program) -> Outcome {
        self.write(program)?;
        self.reset_cache("clean")?;
        let edited = self.build("edited")?;
        let clean = self.build("clean")?;
        if edited != clean {
            let at = edited.iter().zip(&clean).take_while(|(a, b)| a == b).count();
            return Err(format!("the executable differs from a clean build's, from byte {at}"));
        }

        let mut run = self.toolchain.command(self.dir.join("edited.exe"), &self.dir);
        let printed = Finished::expect(&mut run)?;
        let printed = String::from_utf8_lossy(&printed);
        let mut frames = printed.lines().filter_map(|line| line.strip_prefix("frame "));
        frames.try_for_each(|frame| self.check_frame(frame))
    }

    fn check_frame(&self, frame: &str) -> Outcome {
        let source_line = || {
            let (line, file) = frame.split_once(' ')?;
            let text = fs::read_to_string(self.dir.join(file)).ok()?;
            text.lines().nth(line.parse::<usize>().ok()?.checked_sub(1)?).map(String::from)
        };
        // What follows a line directive has a name that leads nowhere.
        let is_ours = frame.contains("m/p");
        match source_line() {
            Some(line) if line.ends_with("// frame") => Ok(()),
            _ if !is_ours => Ok(()),
            line => Err(format!("a traceback has line {frame}, which is {line:?}")),
        }
    }

    fn write(&self, program: &Program) -> Outcome {
        let write = |(name, text): (String, String)| {
            crate::bench::write(&self.dir.join("m").join(name), text)
        };
        program.files().into_iter().try_for_each(write)
    }

    /// A cache never writes to an entry that it has, so two can share their files.
    fn reset_cache(&self, name: &str) -> Outcome {
        let cache = self.dir.join(name);
        _ = fs::remove_dir_all(&cache);
        _ = fs::remove_file(cache.with_extension("exe"));
        fs::create_dir(&cache).map_err(|error| error.to_string())?;
        let mut copy = Command::new("cp");
        Finished::expect(copy.arg("-lR").arg(self.library.join("entries")).arg(cache)).map(drop)
    }

    /// Builds with the cache of this name, and returns the executable.
    fn build(&self, name: &str) -> Outcome<Vec<u8>> {
        let cache = self.dir.join(name);
        let executable = cache.with_extension("exe");
        let mut build = self.toolchain.go(&self.dir.join("m"), ["build", "-buildvcs=false", "-o"]);
        build.arg(&executable).args(FLAGS[self.seed as usize % FLAGS.len()]);
        Finished::expect(build.env("TUCOCACHE", cache))?;
        fs::read(&executable).map_err(|error| format!("{}: {error}", executable.display()))
    }
}
