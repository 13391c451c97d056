//! Lowers IR to SSA.
