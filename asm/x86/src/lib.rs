//! Plan 9 amd64 instructions and their encoding.
