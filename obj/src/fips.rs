//! Decides which symbols belong to the FIPS 140 module, whose bytes the program checks at start-up.

use crate::SymKind;

const MODULE: &str = "crypto/internal/fips140";

/// Run-time support data is outside the module, since it is placed among others of its kind or
/// changes as it is used.
const OUTSIDE_INFIXES: [&str; 3] = [".inittask", ".dict", ".typeAssert"];
const OUTSIDE_SUFFIXES: [&str; 8] = [
    ".arginfo0",
    ".arginfo1",
    ".argliveinfo",
    ".args_stackmap",
    ".opendefer",
    ".stkobj",
    "·f",
    "/check.linkinfo",
];

/// Whether the package is part of the module.
pub fn is_fips_package(path: &str) -> bool {
    path.strip_prefix(MODULE).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        && !path.ends_with("_test")
}

/// The kind to record for a symbol that `package` defines.
pub(crate) fn refine_kind(kind: SymKind, name: &str, file_local: bool, package: &str) -> SymKind {
    let inside = if file_local {
        is_fips_package(package)
    } else {
        name.strip_prefix(MODULE).is_some_and(|rest| rest.starts_with(['.', '/']))
            && !package.ends_with("_test")
    };
    if !inside {
        return kind;
    }
    let is_support = OUTSIDE_INFIXES.iter().any(|infix| name.contains(infix))
        || OUTSIDE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
    match kind {
        SymKind::Text => SymKind::TextFips,
        _ if is_support => kind,
        SymKind::Rodata => SymKind::RodataFips,
        SymKind::NoptrData => SymKind::NoptrDataFips,
        SymKind::Data => SymKind::DataFips,
        _ => kind,
    }
}
