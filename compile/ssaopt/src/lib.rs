//! Optimizes SSA, and inserts write barriers.
//!
//! Most of the work is one walk of the dominator tree, in `simplify`. Each pass says what work it
//! has left for others, and a pass runs only if there is work for it, so a small function goes
//! through few. See `docs/ssa.md`.

mod address;
mod barriers;
mod clean;
mod cold;
mod combine;
mod dead_code;
mod dead_stores;
mod edit;
mod fuse;
mod loops;
mod promote;
mod races;
mod ranges;
mod select;
mod simplify;
mod thread;
mod variables;

use bitflags::bitflags;
use tuco_base::Pos;
use tuco_obj::Symbols;
use tuco_platform::race::Routines;
use tuco_ssa::{Dominators, Func, VectorUnit};

pub use crate::cold::{Sampler, Seen};

/// Is told the name of a pass, and shown the function as that pass left it.
pub type Observer<'a> = &'a dyn Fn(&str, &Func);

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub symbols: &'a Symbols,
    /// The function's name, for reports of compiler bugs.
    pub name: &'a str,
    /// If false, only the required passes run.
    pub optimize: bool,
    pub vectors: Option<VectorUnit>,
    /// Wider ones, with the runtime's variable that says whether the processor has them.
    pub optional_vectors: Option<(VectorUnit, &'static str)>,
    /// Whether the machine can multiply and add with one rounding.
    pub has_fma: bool,
    /// Whether a write barrier records the pointer that is stored, beside the one overwritten.
    pub records_new_pointers: bool,
    /// Set if the race detector watches the function.
    pub race: Option<&'a Routines>,
    /// Set if a profile has the function as hot.
    pub sampler: Option<Sampler<'a>>,
    /// Verifies the input, and the result of each pass.
    pub verify: bool,
    /// The names of passes, and of rewrite rules, to leave out.
    pub disabled: &'a [String],
    pub observer: Option<Observer<'a>>,
    /// Is told the name of each rewrite rule that fires.
    pub on_rule: Option<&'a dyn Fn(&'static str)>,
}

impl<'a> Options<'a> {
    pub fn new(symbols: &'a Symbols) -> Self {
        Self {
            symbols,
            name: "",
            optimize: true,
            vectors: None,
            optional_vectors: None,
            has_fma: false,
            records_new_pointers: true,
            race: None,
            sampler: None,
            verify: false,
            disabled: &[],
            observer: None,
            on_rule: None,
        }
    }

    fn disables(&self, name: &str) -> bool {
        self.disabled.iter().any(|disabled| disabled == name)
    }
}

#[derive(Debug, Default)]
pub struct Report {
    /// Where write barriers remain.
    pub write_barriers: Vec<Pos>,
}

bitflags! {
    /// What is worth doing to a function.
    #[derive(Clone, Copy)]
    struct Work: u8 {
        const CLEAN = 1;
        const SIMPLIFY = 1 << 1;
        const DEAD_CODE = 1 << 2;
        const PROMOTE = 1 << 3;
        const THREAD = 1 << 4;
        /// Guards need simplifying.
        const NEW_LOOPS = 1 << 5;
        const SELECTS = 1 << 6;
        const RANGES = 1 << 7;
    }
}

impl Work {
    fn when(self, changed: bool) -> Work {
        if changed { self } else { Work::empty() }
    }
}

enum When {
    /// Even without optimization.
    Required,
    /// Likewise, but only for the race detector.
    Raced,
    Always,
    /// If an earlier pass has left this work.
    Pending(Work),
}

struct Pass {
    name: &'static str,
    when: When,
    run: fn(&mut Func, &mut Optimizer, &Options) -> Work,
}

const UNREACHABLE: Pass =
    Pass { name: "unreachable", when: When::Required, run: clean::run_required };
const CLEAN: Pass = Pass { name: "clean", when: When::Pending(Work::CLEAN), run: clean::run };
const SIMPLIFY: Pass =
    Pass { name: "simplify", when: When::Pending(Work::SIMPLIFY), run: simplify::run };
const DEAD_CODE: Pass =
    Pass { name: "deadcode", when: When::Pending(Work::DEAD_CODE), run: dead_code::run };
const PROMOTE: Pass =
    Pass { name: "promote", when: When::Pending(Work::PROMOTE), run: promote::run };
const THREAD: Pass = Pass { name: "thread", when: When::Pending(Work::THREAD), run: thread::run };
const COLD: Pass = Pass { name: "cold", when: When::Always, run: cold::run };
const SELECT: Pass = Pass { name: "select", when: When::Always, run: select::run };
const DEAD_STORES: Pass = Pass { name: "deadstores", when: When::Always, run: dead_stores::run };
const COMBINE: Pass = Pass { name: "combine", when: When::Always, run: combine::run };
const UNROLL: Pass = Pass { name: "unroll", when: When::Always, run: loops::unroll };
const FUSE: Pass = Pass { name: "fuse", when: When::Always, run: fuse::run };
const FAST_LOOPS: Pass = Pass { name: "fastloops", when: When::Always, run: loops::accelerate };
const SIMPLIFY_GUARDS: Pass = Pass { when: When::Pending(Work::NEW_LOOPS), ..SIMPLIFY };
const HOIST: Pass = Pass { name: "hoist", when: When::Always, run: loops::hoist::run };
const SUMS: Pass =
    Pass { name: "sums", when: When::Pending(Work::SELECTS), run: select::shorten_sums };
const RANGES: Pass = Pass { name: "ranges", when: When::Pending(Work::RANGES), run: ranges::run };
const RACES: Pass = Pass { name: "races", when: When::Raced, run: races::run };
const BARRIERS: Pass = Pass { name: "barriers", when: When::Required, run: barriers::run };

#[rustfmt::skip]
const PIPELINE: &[Pass] = &[
    UNREACHABLE, CLEAN,
    SIMPLIFY, DEAD_CODE, CLEAN, PROMOTE, THREAD, DEAD_CODE, CLEAN, SELECT, CLEAN, UNROLL, CLEAN,
    SIMPLIFY, DEAD_CODE, CLEAN, SELECT, CLEAN, UNROLL, CLEAN, PROMOTE, THREAD,
    SIMPLIFY, DEAD_STORES, RACES, DEAD_CODE, COMBINE, FUSE, DEAD_CODE, CLEAN, DEAD_CODE,
    FAST_LOOPS, SIMPLIFY_GUARDS, DEAD_CODE, CLEAN, SUMS, DEAD_CODE,
    RANGES, DEAD_CODE, CLEAN, RANGES, DEAD_CODE, CLEAN,
    HOIST, COLD,
    BARRIERS,
];

/// A function of more instructions than this outgrows the processor's caches, so that each pass
/// costs twice as much.
const MAX_FULLY_OPTIMIZED: usize = 150_000;
const SHORT_PIPELINE: &[Pass] = &[UNREACHABLE, CLEAN, SIMPLIFY, RACES, DEAD_CODE, BARRIERS];

/// The names of the passes in order, with repeats.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    PIPELINE.iter().map(|pass| pass.name)
}

/// The names of the rewrite rules.
pub fn rule_names() -> impl Iterator<Item = &'static str> {
    simplify::rule_names()
}

/// The buffers that one thread reuses for function after function.
#[derive(Default)]
pub struct Optimizer {
    dom: Dominators,
    leaks: address::Leaks,
    variables: variables::Variables,
    simplify: simplify::Scratch,
    dead_code: dead_code::Scratch,
    promote: promote::Scratch,
    thread: thread::Scratch,
    select: select::Scratch,
    combine: combine::Scratch,
    hoist: loops::hoist::Scratch,
    barriers: barriers::Scratch,
    report: Report,
}

impl Optimizer {
    pub fn run(&mut self, func: &mut Func, options: &Options) -> Report {
        check(func, options, "before", "optimization");
        let mut pending = Work::all() - Work::NEW_LOOPS - Work::SELECTS;
        for pass in if func.insts.len() <= MAX_FULLY_OPTIMIZED { PIPELINE } else { SHORT_PIPELINE }
        {
            match pass.when {
                When::Required => {}
                When::Raced if options.race.is_some() => {}
                When::Raced => continue,
                _ if !options.optimize || options.disables(pass.name) => continue,
                When::Always => {}
                When::Pending(work) if pending.contains(work) => pending.remove(work),
                When::Pending(_) => continue,
            }
            pending |= (pass.run)(func, self, options);
            if let Some(observer) = options.observer {
                observer(pass.name, func);
            }
            check(func, options, "after", pass.name);
        }
        std::mem::take(&mut self.report)
    }
}

fn check(func: &Func, options: &Options, when: &str, pass: &str) {
    if options.verify
        && let Err(problem) = tuco_ssa::verify(func)
    {
        panic!(
            "bad SSA in {} {when} {pass}: {problem}\n{}",
            options.name,
            func.display(options.symbols)
        );
    }
}
