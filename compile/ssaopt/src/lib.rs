//! Optimizes SSA.
