//! Go's object format, importcfg files and the numbers of one Go release.
