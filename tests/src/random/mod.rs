//! Builds random programs with gc, and with tuco in every cell of a matrix, and compares what they
//! print.
//!
//! One executable holds many programs, as starting a build costs more than a program does.

mod generate;
mod matrix;
mod outline;
mod profile;
mod reduce;
mod source;

use std::ops::Range;
use std::slice;

use rayon::prelude::*;

pub use self::generate::generate;
use self::matrix::{Cell, Failure, GC, Matrix, PLAIN_GC, Printed};
pub use self::outline::Outline;
pub use self::reduce::reduce;
pub use self::source::source;
use crate::{Exclusions, Outcome, Tally, Toolchain};

const PROGRAMS_PER_BUILD: usize = 50;

/// After this many builds in each cell, the cache is emptied.
const BUILDS_PER_CACHE: usize = 20;

/// A fault that needs a preemption or a collection at the right time does not show in every run.
const RUNS_TO_REPRODUCE: usize = 30;
const RUNS_PER_CANDIDATE: usize = 4;

/// Compares the programs that have these seeds, and reports its progress.
pub fn run(toolchain: &Toolchain, seeds: Range<u64>, report: &dyn Fn(String)) -> Outcome<Tally> {
    let matrix = Matrix::new(toolchain)?;
    let exclusions = Exclusions::parse(include_str!("../../exclusions/random.tsv"));
    let mut tally = Tally::default();

    for (index, first) in seeds.clone().step_by(PROGRAMS_PER_BUILD).enumerate() {
        let batch = first..seeds.end.min(first.saturating_add(PROGRAMS_PER_BUILD as u64));
        let programs: Vec<_> =
            batch.clone().map(|seed| generate(seed, toolchain.release)).collect();

        let earlier_failures = tally.failures.len();
        for (seed, outcome) in batch.clone().zip(compare(&matrix, &programs)) {
            tally.record(&format!("seed {seed}"), outcome, &exclusions);
        }

        let failed: String = tally.failures[earlier_failures..]
            .iter()
            .map(|(name, _)| format!(", {name} failed"))
            .collect();
        report(format!("done up to -seed {}{failed}\n", batch.end));
        if (index + 1).is_multiple_of(BUILDS_PER_CACHE) {
            matrix.empty_cache();
        }
    }
    Ok(tally)
}

/// The verdict on each program.
fn compare(matrix: &Matrix<'_>, programs: &[Outline]) -> Vec<Outcome> {
    let cells = [vec![GC], Cell::all_of_tuco()].concat();
    let builds: Vec<_> = cells.par_iter().map(|&cell| matrix.build(cell, programs)).collect();

    // One at a time, as a program and its collector need a core each to disturb one another.
    let columns: Vec<_> =
        cells.iter().zip(builds).map(|(&cell, built)| matrix.run(cell, programs, built)).collect();

    let verdict = |(index, program): (usize, &Outline)| {
        let mut row: Vec<_> = cells
            .iter()
            .zip(&columns)
            .map(|(&cell, column)| (cell, column[index].clone()))
            .collect();
        if row[0].1.is_ok() && row.iter().all(|(_, printed)| *printed == row[0].1) {
            return Ok(());
        }
        row.insert(
            1,
            (PLAIN_GC, matrix.build_and_run(PLAIN_GC, slice::from_ref(program)).remove(0)),
        );
        Err(disagreement(&row))
    };
    programs.iter().enumerate().map(verdict).collect()
}

/// Says who printed what. The row starts with gc's two builds.
fn disagreement(row: &[(Cell, Printed)]) -> String {
    let [(_, optimized), (_, plain), ours @ ..] = row else { unreachable!("gc comes first") };
    let names = |test: &dyn Fn(&Printed) -> bool| {
        let cells = row.iter().filter(|(_, printed)| test(printed));
        cells.map(|(cell, _)| cell.to_string()).collect::<Vec<_>>().join(" ")
    };

    let heading = if plain.is_ok() && ours.iter().all(|(_, printed)| printed == plain) {
        "gc's two builds disagree, and tuco agrees with gc -N in every cell".to_owned()
    } else if optimized.is_err() {
        "fails with gc".to_owned()
    } else {
        format!("differs from gc in {}", names(&|printed| printed != optimized))
    };

    // A cell that failed says more than one that printed other numbers.
    let mut others = row.iter().filter(|(_, printed)| printed.is_err() || printed != optimized);
    let (cell, printed) =
        others.clone().find(|(_, printed)| printed.is_err()).or(others.next()).unwrap_or(&row[0]);
    let detail = match (printed, optimized) {
        (Err(Failure::Build(why) | Failure::Run(why)), _) => why.clone(),
        (Ok(found), wanted) => {
            let same = found
                .lines()
                .zip(wanted.iter().flat_map(|text| text.lines()))
                .take_while(|(a, b)| a == b);
            format!("checksum {} is the first that differs", same.count() + 1)
        }
    };
    format!("{heading}\n{cell}: {detail}")
}

/// The source of a small program that gc and tuco disagree on as they do on this seed's.
pub fn reduce_failure(
    toolchain: &Toolchain,
    seed: u64,
    report: &dyn Fn(String),
) -> Outcome<String> {
    let matrix = Matrix::new(toolchain)?;
    let program = generate(seed, toolchain.release);

    let symptoms = |cell| Some((cell, symptom(&matrix, cell, &program, RUNS_TO_REPRODUCE)?));
    let found = Cell::all_of_tuco().into_iter().find_map(symptoms);
    let (cell, first_symptom) =
        found.ok_or(format!("seed {seed}: gc does not run it, or every cell agrees with gc"))?;
    report(format!("reducing seed {seed} in {cell}\n"));

    let reduced = reduce(program, |candidate| {
        let still_fails =
            symptom(&matrix, cell, candidate, RUNS_PER_CANDIDATE) == Some(first_symptom);
        if still_fails {
            report(format!("{} bytes\n", candidate.declarations("").len()));
        }
        still_fails
    });
    Ok(format!(
        "// Reduced from seed {seed}, on which {cell} differs from gc.\n{}",
        source(&[reduced])
    ))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Symptom {
    DoesNotBuild,
    /// Prints something else, crashes or hangs. Damaged memory may do any of these.
    RunsWrongly,
}

/// How the program goes wrong in this cell, provided that gc runs it.
fn symptom(matrix: &Matrix<'_>, cell: Cell, program: &Outline, runs: usize) -> Option<Symptom> {
    let programs = slice::from_ref(program);
    let built = matrix.build(cell, programs);
    let wanted = matrix.build_and_run(GC, programs);
    wanted[0].as_ref().ok()?;

    let Ok(built) = built else { return Some(Symptom::DoesNotBuild) };
    (0..runs)
        .any(|_| matrix.run_built(&built).as_ref() != Ok(&wanted))
        .then_some(Symptom::RunsWrongly)
}
