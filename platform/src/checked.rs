//! The targets that tuco can check code for, and write export data for, but cannot build for.

use crate::{Arch, Feature, LevelMacro, Target};

/// A machine without a back end. Of its levels only the default is listed, since no type depends on
/// them.
const fn machine(
    name: &'static str,
    word_size: u64,
    level_variable: &'static str,
    levels: &'static [&'static str; 1],
) -> Arch {
    Arch {
        name,
        word_size,
        level_variable,
        levels,
        version_gaps: &[],
        level_macro: LevelMacro::Named,
        standard_features: &[],
        func_align: 1,
        pc_quantum: 1,
        integer_argument_registers: 0,
        float_argument_registers: 0,
        passes_on_stack: false,
        has_dwarf: false,
        population_count: Feature::ABSENT,
        rounding: Feature::ABSENT,
        fused_multiply_add: Feature::ABSENT,
        has_wide_division: false,
        converts_unsigned: false,
        c_flags: &[],
    }
}

const AMD64: &Arch = &crate::target::AMD64;
const ARM: &Arch = &machine("arm", 4, "GOARM", &["7"]);
const ARM64: &Arch = &crate::target::ARM64;
const I386: &Arch = &machine("386", 4, "GO386", &["sse2"]);
const LOONG64: &Arch = &machine("loong64", 8, "", &[""]);
const MIPS: &Arch = &machine("mips", 4, "GOMIPS", &["hardfloat"]);
const MIPSLE: &Arch = &machine("mipsle", 4, "GOMIPS", &["hardfloat"]);
const MIPS64: &Arch = &machine("mips64", 8, "GOMIPS64", &["hardfloat"]);
const MIPS64LE: &Arch = &machine("mips64le", 8, "GOMIPS64", &["hardfloat"]);
const PPC64: &Arch = &machine("ppc64", 8, "GOPPC64", &["power8"]);
const PPC64LE: &Arch = &machine("ppc64le", 8, "GOPPC64", &["power8"]);
const RISCV64: &Arch = &machine("riscv64", 8, "GORISCV64", &["rva20u64"]);
const S390X: &Arch = &machine("s390x", 8, "", &[""]);

/// A row for each system: its name, whether it is a Unix, and its machines.
macro_rules! targets {
    ($($os:literal $is_unix:literal: $($arch:ident)*;)*) => {
        &[$($(&Target { os: $os, arch: $arch, is_unix: $is_unix, abilities: &[] },)*)*]
    };
}

impl Target {
    /// The rest of Go's ports, beside [`Target::ALL`].
    pub const CHECKED_ONLY: &[&Target] = targets! {
        "aix" true: PPC64;
        "android" true: I386 AMD64 ARM ARM64;
        "dragonfly" true: AMD64;
        "freebsd" true: I386 AMD64 ARM ARM64 RISCV64;
        "illumos" true: AMD64;
        "ios" true: AMD64 ARM64;
        "linux" true: I386 ARM LOONG64 MIPS MIPSLE MIPS64 MIPS64LE PPC64 PPC64LE RISCV64 S390X;
        "netbsd" true: I386 AMD64 ARM ARM64;
        "openbsd" true: I386 AMD64 ARM ARM64 MIPS64 PPC64 RISCV64;
        "plan9" false: I386 AMD64 ARM;
        "solaris" true: AMD64;
        "windows" false: I386;
    };

    /// Every target that Go has.
    pub fn ports() -> impl Iterator<Item = &'static Target> {
        Self::ALL.iter().chain(Self::CHECKED_ONLY).copied()
    }

    /// Whether tuco makes code for it.
    pub fn is_built(&self) -> bool {
        Self::ALL.contains(&self)
    }
}
