//! Links Go archives into an ELF executable.
