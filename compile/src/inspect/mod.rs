//! Shows the stages of a compilation to people. Nothing here runs unless a flag or `GOSSAFUNC` asks
//! for it.

mod columns;
mod graph;
mod observer;
mod page;
mod types;
mod wanted;

pub(crate) use observer::{Observer, Shown};
pub(crate) use page::Page;
pub(crate) use types::dump_types;
pub use wanted::Wanted;
