//! Scans and parses Go source.
