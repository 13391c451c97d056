//! What tuco knows about targets and Go releases, and what the compiler, the linker and the runtime
//! agree on. It is all data: a new target or release starts as a row here.

mod configuration;
pub mod frame;
pub mod layout;
mod release;
pub mod runtime;
mod target;

pub use configuration::Configuration;
pub use release::{Experiment, Release};
pub use target::{Arch, Feature, Target};
