//! Tests of the optimizer: its output on textual SSA, and the behaviour of random functions before
//! and after it.

mod behaviour;
mod cases;
mod parse;
