//! Builds random programs with gc and with tuco, and compares what they print.
//!
//! A program is a package, and one build holds many, as starting a build costs more than a program does.

mod expr;
mod kernel;
mod program;
mod stmt;
mod types;

use std::fs;
use std::path::Path;

pub use self::program::generate;
use crate::{Exclusions, Finished, Outcome, Tally, Toolchain};

const PROGRAMS_PER_BUILD: usize = 25;

/// Compares the programs that have these seeds.
pub fn run(toolchain: &Toolchain, seeds: &[u64]) -> Outcome<Tally> {
    let mut tally = Tally::default();
    for batch in seeds.chunks(PROGRAMS_PER_BUILD) {
        compare(toolchain, batch, &mut tally)?;
    }
    Ok(tally)
}

fn compare(toolchain: &Toolchain, seeds: &[u64], tally: &mut Tally) -> Outcome {
    let dir = tempfile::tempdir_in(toolchain.scratch()).map_err(|error| error.to_string())?;
    let dir = dir.path();
    write_module(dir, seeds).map_err(|error| format!("{}: {error}", dir.display()))?;
    // Each program is built once, so it should not stay in the user's cache.
    let mut official = toolchain.command(toolchain.goroot.join("bin/go"), dir);
    official.env("GOCACHE", toolchain.scratch().join("gc-cache")).env("GOGC", "800");
    // Without its optimizer gc is quicker, and a plainer oracle.
    Finished::expect(official.args(["build", "-ldflags=-w", "-gcflags=./...=-dwarf=false -N -l", "-o", "by-gc"]))?;
    let gcflags = format!("-gcflags=./...=-d=check {}", toolchain.gcflags.join(" "));
    let built = Finished::expect(&mut toolchain.go(dir, ["build", &gcflags, "-o", "by-tuco"]));
    for &seed in seeds {
        let output = |program| {
            // On our runtime, this keeps the write barrier on for most of the run.
            let settings = [("SEED", seed.to_string()), ("GODEBUG", format!("gcstress={}", seed % 2))];
            Finished::expect(toolchain.command(dir.join(program), dir).envs(settings))
        };
        let outcome = built.clone().and_then(|_| first_difference(&output("by-gc")?, &output("by-tuco")?));
        tally.record(&format!("seed {seed}"), outcome, &Exclusions::parse(include_str!("../../exclusions/random.tsv")));
    }
    Ok(())
}

fn write_module(dir: &Path, seeds: &[u64]) -> std::io::Result<()> {
    let (mut imports, mut cases) = (String::new(), String::new());
    for seed in seeds {
        let package = format!("p{seed}");
        fs::create_dir_all(dir.join(&package))?;
        fs::write(dir.join(&package).join("p.go"), generate(*seed, &package))?;
        imports += &format!("import \"random/{package}\"\n");
        cases += &format!("case \"{seed}\": {package}.Run()\n");
    }
    let main = format!("func main() {{\nswitch seed, _ := syscall.Getenv(\"SEED\"); seed {{\n{cases}}}\n}}\n");
    fs::write(dir.join("main.go"), format!("package main\nimport \"syscall\"\n{imports}{main}"))?;
    fs::write(dir.join("go.mod"), "module random\n\ngo 1.26\n")
}

fn first_difference(by_gc: &[u8], by_tuco: &[u8]) -> Outcome {
    if by_gc == by_tuco && !by_gc.is_empty() {
        return Ok(());
    }
    let [by_gc, by_tuco] = [by_gc, by_tuco].map(String::from_utf8_lossy);
    Err(match by_gc.lines().zip(by_tuco.lines()).find(|(wanted, found)| wanted != found) {
        Some((wanted, found)) => format!("gc:   {wanted}\ntuco: {found}"),
        None => format!("gc printed {} bytes, and tuco {}", by_gc.len(), by_tuco.len()),
    })
}
