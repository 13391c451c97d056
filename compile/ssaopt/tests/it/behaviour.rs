//! Optimization keeps behaviour.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tuco_base::Pos;
use tuco_obj::Symbols;
use tuco_ssa::{Builder, Func, Op, Type};
use tuco_ssa_testkit::Random;
use tuco_ssa_testkit::objects::{self, OBJECT_SIZE};
use tuco_ssaopt::{Optimizer, Options};

const FUEL: usize = 400;
const SEEDS_FOR_EVERY_RULE: u64 = 60_000;

/// Optimizes `before`, and compares the two on each list of parameters. Returns how many runs ended
/// in time.
fn compare(
    before: &Func,
    optimizer: &mut Optimizer,
    options: &Options,
    inputs: &[Vec<u64>],
) -> usize {
    let (mut after, symbols) = (before.clone(), options.symbols);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        optimizer.run(&mut after, &Options { verify: true, ..*options });
        let runs = inputs.iter().filter_map(|params| {
            Some((params, objects::run(before, symbols, params, false, FUEL)?))
        });
        let check = |(params, expected): (&Vec<u64>, _)| {
            assert_eq!(
                objects::run(&after, symbols, params, true, 2 * FUEL),
                Some(expected),
                "with {params:?}"
            );
        };
        runs.map(check).count()
    }));
    outcome.unwrap_or_else(|_| {
        panic!("{}:\n{}\nbecame\n{}", options.name, before.display(symbols), after.display(symbols))
    })
}

/// `TUCO_SEEDS` sets how many functions to try.
#[test]
fn random_functions() {
    let seeds = std::env::var("TUCO_SEEDS").map_or(3000, |seeds| seeds.parse().expect("a number"));
    let (symbols, mut optimizer) = (Symbols::default(), Optimizer::default());
    let (mut finished, unused) = (0, RefCell::new(BTreeSet::from_iter(tuco_ssaopt::rule_names())));
    let on_rule = |rule| _ = unused.borrow_mut().remove(rule);
    for seed in 0..seeds {
        let mut random = Random(!seed);
        let mut param = |index| match index {
            0..3 => random.number(Type::I64) as u64,
            _ => OBJECT_SIZE * random.pick(&[0, 1, 1, 2, 2, 2, 2, 3, 3, 3]),
        };
        let inputs: Vec<Vec<u64>> = (0..12).map(|_| (0..5).map(&mut param).collect()).collect();
        let name = format!("seed {seed}");
        let options = Options {
            name: &name,
            optimize: seed % 16 != 0,
            on_rule: Some(&on_rule),
            ..Options::new(&symbols)
        };
        finished += compare(
            &objects::function(&mut Random(seed), &symbols),
            &mut optimizer,
            &options,
            &inputs,
        );
    }
    assert!(finished as u64 > 6 * seeds, "only {finished} runs ended in time");
    if seeds >= SEEDS_FOR_EVERY_RULE {
        // The interpreter has no types; `cases/constant_tests.ssa` tries that rule.
        assert_eq!(
            unused.into_inner(),
            BTreeSet::from(["equal_types"]),
            "the rules that no function tried"
        );
    }
}

#[test]
fn division_by_constants() {
    let (symbols, mut optimizer, mut random) =
        (Symbols::default(), Optimizer::default(), Random(1));
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64] {
        let divisors: Vec<i64> =
            (-130..130).chain((0..400).map(|_| random.number(ty))).map(|d| ty.wrap(d)).collect();
        for divisor in divisors.into_iter().filter(|&divisor| divisor != 0) {
            // A quotient is most at risk next to the largest multiples of the divisor.
            let ends = [0, ty.unsigned(-1), ty.unsigned(-1) / 2, ty.unsigned(-1) / 16];
            let multiples = [ty.unsigned(divisor), divisor.unsigned_abs()]
                .map(|d| ends.map(|end| end - end % d));
            let centres =
                multiples.into_iter().flatten().chain(ends).flat_map(|x| [x, x.wrapping_neg()]);
            let inputs: Vec<_> =
                centres.flat_map(|x| [-1, 0, 1].map(|d| vec![x.wrapping_add_signed(d)])).collect();
            let finished =
                compare(&divisions(ty, divisor), &mut optimizer, &Options::new(&symbols), &inputs);
            assert_eq!(finished, inputs.len());
        }
    }
}

/// Every kind of division of a parameter, whole and with its top bits masked off.
fn divisions(ty: Type, divisor: i64) -> Func {
    let mut code = Builder::default();
    code.start(Pos::NONE);
    let x = code.push(Op::Param(0), ty, &[]);
    let [divisor, mask] =
        [divisor, (ty.unsigned(-1) / 16) as i64].map(|bits| code.push(Op::Const(bits), ty, &[]));
    let dividends = [x, code.push(Op::And, ty, &[x, mask])];
    let results = [Op::Div, Op::DivU, Op::Rem, Op::RemU]
        .map(|op| dividends.map(|x| code.push(op, ty, &[x, divisor])));
    code.terminate(Op::Return, results.as_flattened(), &[]);
    code.func
}
