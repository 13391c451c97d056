//! Random SSA functions, and an interpreter that says what they must do. Only tests use it.
//!
//! A function is made for one of two worlds, each with its own memory, calls and choice of shapes:
//! - [`objects`] is for the optimizer. Its functions look like the output of lowering, meet nil
//!   pointers, and may never end.
//! - [`arena`] is for a machine. Its functions look like the output of the optimizer, and are safe
//!   to run as native code.

pub mod arena;
mod arithmetic;
mod generator;
mod interpret;
pub mod objects;
mod random;

pub use self::random::Random;
