//! Writes and reads export data.
