//! Runners for the suites that tuco is held to. Outside suites are read from where they are installed.

pub mod bench;
pub mod bootstrap;
pub mod go_test;
pub mod language;
pub mod random;
pub mod round_trip;
pub mod scaling;
mod tally;
mod toolchain;

pub use tally::{Exclusions, Selection, Tally};
pub use toolchain::{Finished, Toolchain};

/// A failed test, or a suite that could not start: the text says why.
pub type Outcome<T = ()> = Result<T, String>;
