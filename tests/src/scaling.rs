//! Checks that the compiler's cost grows in step with its input, whatever the input has a lot of.
//! Time in the kernel is left out: it is that of getting memory, and varies widely from run to run.

use crate::bench::{Cost, measure};
use crate::{Exclusions, Outcome, Selection, Tally, Toolchain};

const SHAPES: &str = include_str!("../benchmarks/scaling.tsv");

/// What every shape may refer to.
const PRELUDE: &str = "package p\nvar g int\nvar s []int\nvar q *int\nvar e any\nvar c chan int\nfunc f(int) int\n\
    func small(a int) int { return a + g }\n";

const SMALL: usize = 4_000;
const GROWTH: usize = 10;
const MAX_RATIO: f64 = 15.0;
/// A busy machine only ever adds time, so a shape gets this many tries.
const TRIES: usize = 3;

/// Prints a table row for each shape.
pub fn run(
    toolchain: &Toolchain,
    selection: &Selection<'_>,
    print: &dyn Fn(String),
) -> Outcome<Tally> {
    let shapes = SHAPES
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once('\t'));
    let mut tally = Tally::default();
    print(format!(
        "| Shape | User seconds for {} | Growth in time | In memory |\n| --- | --- | --- | --- |\n",
        SMALL * GROWTH
    ));
    for (name, template) in selection.pick(shapes.collect(), |(name, _)| name) {
        let outcome = growth(toolchain, template).and_then(|(large, time, memory)| {
            print(format!("| {name} | {:.2} | {time:.1}x | {memory:.1}x |\n", large.user_seconds));
            if time.max(memory) <= MAX_RATIO {
                Ok(())
            } else {
                Err(format!("grows more than {MAX_RATIO} times"))
            }
        });
        tally.record(name, outcome, &Exclusions::parse(""));
    }
    Ok(tally)
}

/// The cost of the large input, and how many times the small one's time and memory that is.
fn growth(toolchain: &Toolchain, template: &str) -> Outcome<(Cost, f64, f64)> {
    // The kernel samples user time, so one short run says little.
    let small =
        (0..GROWTH).map(|_| compile(toolchain, template, SMALL)).collect::<Outcome<Vec<_>>>()?;
    let small_seconds = small.iter().map(|cost| cost.user_seconds).sum::<f64>() / GROWTH as f64;
    let mut large = compile(toolchain, template, SMALL * GROWTH)?;
    for _ in 1..TRIES {
        if large.user_seconds / small_seconds > MAX_RATIO {
            large = compile(toolchain, template, SMALL * GROWTH)?;
        }
    }
    Ok((
        large,
        large.user_seconds / small_seconds,
        large.peak_bytes as f64 / small[0].peak_bytes as f64,
    ))
}

fn compile(toolchain: &Toolchain, template: &str, count: usize) -> Outcome<Cost> {
    let dir = toolchain.scratch();
    std::fs::write(dir.join("p.go"), expand(template, count)).map_err(|error| error.to_string())?;
    std::fs::write(dir.join("importcfg"), "").map_err(|error| error.to_string())?;
    measure(
        &mut toolchain
            .go(dir, ["tool", "compile", "-c=1", "-p=p", "-importcfg=importcfg", "-o=p.a", "p.go"]),
    )
}

fn expand(template: &str, count: usize) -> String {
    let mut source = PRELUDE.to_owned();
    for (index, part) in template.split('\t').enumerate() {
        for n in 1..=if index % 2 == 1 { count } else { 1 } {
            source += &part.replace("##", &(n - 1).to_string()).replace('#', &n.to_string());
            source.push('\n');
        }
    }
    source
}
