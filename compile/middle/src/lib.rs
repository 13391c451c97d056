//! Instantiation, devirtualization, inlining and escape analysis.
