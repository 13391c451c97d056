//! Tests of the checker: on the standard library, on Go's suite of marked errors, and on files of
//! our own.

mod library;
mod marked;
mod mutants;
mod results;
mod standard;

/// Runs a test on threads with the stacks that the compiler gives the checker.
fn with_large_stacks(test: impl FnOnce() + Send) {
    rayon::ThreadPoolBuilder::new()
        .stack_size(tuco_syntax::STACK_SIZE)
        .build()
        .unwrap()
        .install(test);
}
