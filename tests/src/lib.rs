//! End-to-end tests, runners for outside suites and benchmarks.
