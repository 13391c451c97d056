//! Compiles one Go package into an archive.
