//! What tuco knows about targets and Go releases, and what the compiler, the linker and the runtime
//! agree on. It is all data: a new target or release starts as a row here.

mod checked;
mod configuration;
pub mod coverage;
pub mod frame;
mod go_command;
pub mod layout;
pub mod race;
mod release;
pub mod runtime;
mod system;
mod target;
pub mod wasm;

pub use configuration::Configuration;
pub use go_command::GoCommand;
pub use release::{Experiment, Release, TypeListing};
pub use system::{Pie, System, ThreadSlot};
pub use target::{Ability, Arch, Feature, LevelMacro, Target};
