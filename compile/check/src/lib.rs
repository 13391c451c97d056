//! Type-checks a Go package.
