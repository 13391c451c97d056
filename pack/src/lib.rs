//! Reads and writes archives.
