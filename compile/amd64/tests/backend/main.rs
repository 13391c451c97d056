//! Compiles random functions with the checker on, runs them, and compares the memory that they
//! leave behind with what an interpreter makes of the same SSA. `TUCO_SEEDS=FROM..TO` tries others
//! than the usual few hundred.

mod frames;
mod machine;

use std::ops::Range;

use tuco_amd64::Amd64;
use tuco_asm_amd64::{Function, Loc};
use tuco_backend::{Listings, Options, Pipeline};
use tuco_base::Names;
use tuco_obj::Symbols;
use tuco_ssa::Func;
use tuco_ssa_testkit::Random;
use tuco_ssa_testkit::arena::{self, ARENA_SIZE};

use crate::machine::Program;

fn compile(backend: &mut Pipeline<Amd64>, func: &Func, name: &str, options: &Options) -> Function {
    let mut out =
        Function::new(options.symbols.func(name), Loc::new(options.symbols.file("random.go"), 1));
    backend.generate(func, options, &mut out).unwrap();
    out
}

/// The newest `GOAMD64` level whose instructions this machine can run.
fn host_level() -> u8 {
    let has_v3 = is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("movbe")
        && is_x86_feature_detected!("fma");
    if !has_v3 {
        tuco_testkit::report_missing(
            "a processor with BMI2, MOVBE and FMA",
            "random functions with GOAMD64=v3",
        );
    }
    if has_v3 { 3 } else { 1 }
}

fn check_batch(seeds: Range<u64>, statements: usize) {
    let (symbols, names, mut backend) = (Symbols::default(), Names::default(), Pipeline::default());
    let mut program = Program::new(&symbols);
    let mut cases = Vec::new();
    for seed in seeds {
        let mut random = Random(seed);
        let cpu_level = if seed % 2 == 0 { 1 } else { host_level() };
        let options = Options {
            symbols: &symbols,
            names: &names,
            cpu_level,
            delays_frames: true,
            addressing: tuco_backend::Addressing::from_flags(seed % 3 == 0, seed % 5 == 0),
            check: statements < 1000,
            optimize: seed % 7 != 0,
        };
        let arena = program.next_arena();
        let func = arena::function(&mut random, &symbols, arena, statements, cpu_level >= 3);
        tuco_ssa::verify(&func).unwrap();
        let memory: Vec<u8> = (0..ARENA_SIZE).map(|_| random.below(256) as u8).collect();
        program.add_case(compile(&mut backend, &func, &format!("seed{seed}"), &options), &memory);
        let expected = arena::run(&func, arena, memory);
        cases.push((seed, options, func, expected));
    }
    for ((seed, options, func, expected), actual) in
        cases.into_iter().zip(program.run().chunks(ARENA_SIZE))
    {
        if let Some(offset) = expected.iter().zip(actual).position(|(a, b)| a != b) {
            compile(&mut backend, &func, "failing", &options);
            panic!(
                "{}\n{}\nseed {seed} differs at byte {offset}",
                func.display(&symbols),
                backend.machine_code(&symbols)
            );
        }
    }
}

#[test]
fn random_functions_compute_what_the_interpreter_does() {
    let seeds = std::env::var("TUCO_SEEDS").unwrap_or("0..400".into());
    let (from, to) = seeds.split_once("..").expect("TUCO_SEEDS is FROM..TO");
    let (from, to): (u64, u64) = (from.parse().unwrap(), to.parse().unwrap());
    for start in (from..to).step_by(50) {
        check_batch(start..to.min(start + 50), [4, 12, 30, 80][(start / 50 % 4) as usize]);
    }
}

#[test]
fn a_function_of_a_hundred_thousand_instructions_works() {
    check_batch(1..3, 10_000);
}
