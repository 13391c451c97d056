//! The linker's tests: on small programs built here symbol by symbol, and on gc's objects.

mod builder;
mod errors;
mod gc_objects;
mod linking;
mod native;
