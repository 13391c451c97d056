//! Go's types, objects and constants.
