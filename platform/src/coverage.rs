//! What coverage and fuzzing need to know about the standard library.

/// The function that makes a package's description known to the runtime.
pub const REGISTER: &str = "runtime.addCovMeta";
/// The function that has a program write its counters when it exits.
pub const START: &str = "runtime/coverage.initHook";

/// The packages whose code may run before they are registered. `cmd/cover` numbers them by their
/// place in this list.
const EARLY_PACKAGES: [&str; 26] = [
    "internal/asan",
    "internal/byteorder",
    "internal/coverage/rtcov",
    "internal/cpu",
    "internal/bytealg",
    "internal/goarch",
    "internal/abi",
    "internal/chacha8rand",
    "internal/godebugs",
    "internal/goexperiment",
    "internal/goos",
    "internal/msan",
    "internal/profilerecord",
    "internal/race",
    "internal/runtime/atomic",
    "internal/runtime/exithook",
    "internal/runtime/gc",
    "internal/runtime/math",
    "internal/runtime/sys",
    "internal/runtime/maps",
    "internal/runtime/syscall/linux",
    "internal/runtime/syscall/windows",
    "internal/runtime/cgroup",
    "internal/strconv",
    "internal/stringslite",
    "runtime",
];

/// Packages whose paths depend on scheduling or on the fuzzer's own work, and not on the input.
const NOISY_PACKAGES: [&str; 10] = [
    "context",
    "internal/fuzz",
    "internal/godebug",
    "internal/sync",
    "reflect",
    "sync",
    "sync/atomic",
    "syscall",
    "testing",
    "time",
];

/// The id that a package's counters carry, unless the runtime chooses it.
pub fn fixed_id(path: &str) -> Option<i64> {
    let place = EARLY_PACKAGES.iter().position(|&early| early == path)?;
    Some(-2 - place as i64)
}

impl crate::Release {
    /// Whether the branches of a package tell the fuzzer anything about its input.
    pub fn guides_fuzzing(&self, path: &str) -> bool {
        !self.is_runtime_package(path) && !NOISY_PACKAGES.contains(&path)
    }
}
