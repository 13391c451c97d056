//! Reads and rewrites build ids.
