//! Runners for the suites that tuco is held to. Outside suites are read from where they are
//! installed.

pub mod bench;
pub mod blackbox;
pub mod bootstrap;
pub mod cgo;
pub mod coverage;
pub mod edits;
pub mod exports;
pub mod go_scripts;
pub mod go_test;
pub mod language;
pub mod random;
pub mod round_trip;
pub mod scaling;
mod toolchain;

pub use toolchain::{Finished, Toolchain};
pub use tuco_testkit::{Exclusions, Outcome, Selection, Tally};
