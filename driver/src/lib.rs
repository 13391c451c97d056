//! A Go toolchain that is typed like go.
