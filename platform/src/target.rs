//! Operating systems and machines.

/// A kind of processor: a value of `GOARCH`.
#[derive(Debug, PartialEq, Eq)]
pub struct Arch {
    pub name: &'static str,
    /// The size of `int` and of a pointer. No basic type is aligned to more.
    pub word_size: u64,
    /// The variable that says how new a processor the code may need.
    pub level_variable: &'static str,
    /// Its values, oldest first. A *level* counts these from 1, and the first is the default.
    /// Options follow a comma, and each value has all those that its version implies.
    pub levels: &'static [&'static str],
    /// The versions that do not include every earlier one, each with those that it lacks.
    pub version_gaps: &'static [(&'static str, &'static [&'static str])],
    pub level_macro: LevelMacro,
    /// What the variable may name but every level has. Each is a build tag.
    pub standard_features: &'static [&'static str],
    /// Functions start at multiples of this.
    pub func_align: u32,
    /// The size of the shortest instruction, in which pc tables count.
    pub pc_quantum: u32,
    /// How many registers of each kind Go's internal ABI passes arguments in.
    pub integer_argument_registers: usize,
    pub float_argument_registers: usize,
    /// Whether all arguments lie on the stack, as with ABI0. Those registers then only say how many
    /// scalars SSA hands to the back end one by one.
    pub passes_on_stack: bool,
    pub has_dwarf: bool,
    pub population_count: Feature,
    /// Rounding a float to an integral value.
    pub rounding: Feature,
    pub fused_multiply_add: Feature,
    /// Whether it divides two words by one.
    pub has_wide_division: bool,
    /// Whether it converts between floats and unsigned words.
    pub converts_unsigned: bool,
    /// What makes a C compiler produce code for it.
    pub c_flags: &'static [&'static str],
}

/// The macro by which assembly learns the level.
#[derive(Debug, PartialEq, Eq)]
pub enum LevelMacro {
    None,
    /// The variable and its value, such as `GOAMD64_v2`.
    Named,
    /// This one, from a level on.
    Since(u8, &'static str),
}

/// An instruction that older processors lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feature {
    /// From this level on, it is always there.
    pub level: u8,
    /// Below that, this variable of the runtime says whether it is.
    pub flag: &'static str,
}

impl Feature {
    const ALWAYS: Feature = Feature { level: 1, flag: "" };
    pub const ABSENT: Feature = Feature { level: u8::MAX, flag: "" };
}

pub(crate) const AMD64: Arch = Arch {
    name: "amd64",
    word_size: 8,
    level_variable: "GOAMD64",
    levels: &["v1", "v2", "v3", "v4"],
    version_gaps: &[],
    level_macro: LevelMacro::Named,
    standard_features: &[],
    func_align: 32,
    pc_quantum: 1,
    integer_argument_registers: 9,
    float_argument_registers: 15,
    passes_on_stack: false,
    has_dwarf: true,
    population_count: Feature { level: 2, flag: "runtime.x86HasPOPCNT" },
    rounding: Feature { level: 2, flag: "runtime.x86HasSSE41" },
    fused_multiply_add: Feature { level: 3, flag: "runtime.x86HasFMA" },
    has_wide_division: true,
    converts_unsigned: false,
    c_flags: &["-m64"],
};

/// The values of `GOARM64`. Every version after the first has the atomic instructions, `lse`.
macro_rules! arm64_levels {
    ($first:literal $($later:literal)*) => {
        &[
            $first,
            concat!($first, ",crypto"),
            concat!($first, ",lse"),
            concat!($first, ",lse,crypto"),
            $(concat!($later, ",lse"), concat!($later, ",lse,crypto"),)*
        ]
    };
}

pub(crate) const ARM64: Arch = Arch {
    name: "arm64",
    word_size: 8,
    level_variable: "GOARM64",
    levels: arm64_levels!(
        "v8.0" "v8.1" "v8.2" "v8.3" "v8.4" "v8.5" "v8.6" "v8.7" "v8.8" "v8.9"
        "v9.0" "v9.1" "v9.2" "v9.3" "v9.4" "v9.5"
    ),
    version_gaps: &[
        ("v9.0", &["v8.6", "v8.7", "v8.8", "v8.9"]),
        ("v9.1", &["v8.7", "v8.8", "v8.9"]),
        ("v9.2", &["v8.8", "v8.9"]),
        ("v9.3", &["v8.9"]),
    ],
    level_macro: LevelMacro::Since(Arch::ARM64_ATOMICS.level, "GOARM64_LSE"),
    standard_features: &[],
    func_align: 16,
    pc_quantum: 4,
    integer_argument_registers: 16,
    float_argument_registers: 16,
    passes_on_stack: false,
    has_dwarf: true,
    population_count: Feature::ALWAYS,
    rounding: Feature::ALWAYS,
    fused_multiply_add: Feature::ALWAYS,
    has_wide_division: false,
    converts_unsigned: true,
    c_flags: &[],
};

const WASM: Arch = Arch {
    name: "wasm",
    word_size: 8,
    level_variable: "GOWASM",
    levels: &[""],
    version_gaps: &[],
    level_macro: LevelMacro::None,
    standard_features: &["satconv", "signext"],
    func_align: 1,
    pc_quantum: 1,
    integer_argument_registers: 16,
    float_argument_registers: 16,
    passes_on_stack: true,
    has_dwarf: false,
    population_count: Feature::ALWAYS,
    rounding: Feature::ALWAYS,
    fused_multiply_add: Feature::ABSENT,
    has_wide_division: false,
    converts_unsigned: true,
    c_flags: &[],
};

impl Arch {
    /// The instructions that update memory atomically, without a loop.
    pub const ARM64_ATOMICS: Feature = Feature { level: 3, flag: "runtime.arm64HasATOMICS" };

    /// Every value of `GOARCH` that Go reserves as a suffix of file names.
    #[rustfmt::skip]
    pub const KNOWN_NAMES: &[&str] = &[
        "386", "amd64", "amd64p32", "arm", "arm64", "arm64be", "armbe", "loong64", "mips",
        "mips64", "mips64le", "mips64p32", "mips64p32le", "mipsle", "ppc", "ppc64", "ppc64le",
        "riscv", "riscv64", "s390", "s390x", "sparc", "sparc64", "wasm",
    ];

    /// The most registers that the arguments of one call take, on any target.
    pub const MOST_ARGUMENT_REGISTERS: usize = {
        let mut most = 0;
        let mut targets = Target::ALL;
        while let [target, rest @ ..] = targets {
            let count =
                target.arch.integer_argument_registers + target.arch.float_argument_registers;
            most = if count > most { count } else { most };
            targets = rest;
        }
        most
    };

    /// The level that a value of [`level_variable`](Self::level_variable) stands for.
    pub fn level(&self, name: &str) -> Option<u8> {
        if name.split(',').all(|word| self.standard_features.contains(&word)) {
            return Some(1);
        }

        let (version, options) = split_level(name);
        let fits = |level: &&str| {
            let (known, implied) = split_level(level);
            known == version && options.clone().all(|option| implied.clone().any(|it| it == option))
        };
        self.levels.iter().position(fits).map(|index| index as u8 + 1)
    }

    /// The versions, without their options, that a level includes.
    pub fn versions(&self, level: u8) -> Vec<&'static str> {
        let up_to_it = self.levels[..usize::from(level)].iter();
        let mut versions: Vec<_> = up_to_it.map(|name| split_level(name).0).collect();
        versions.dedup();

        let gap = self.version_gaps.iter().find(|gap| versions.last() == Some(&gap.0));
        versions.retain(|version| gap.is_none_or(|gap| !gap.1.contains(version)));
        if !self.standard_features.is_empty() {
            return self.standard_features.to_vec();
        }
        versions
    }

    /// Leaves out the experiments that are about registers, if it has none.
    pub fn experiments_among(&self, mut names: Vec<&'static str>) -> Vec<&'static str> {
        names.retain(|name| !(self.passes_on_stack && name.starts_with("regabi")));
        names
    }

    pub fn level_name(&self, level: u8) -> &'static str {
        self.levels[usize::from(level) - 1]
    }
}

fn split_level(name: &str) -> (&str, impl Iterator<Item = &str> + Clone) {
    let mut parts = name.split(',');
    (parts.next().unwrap_or_default(), parts)
}

/// Something that tuco does not have for every target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ability {
    OwnRuntime,
    /// Our runtime has run on the real system, and so is the default.
    ProvenRuntime,
    /// And with it the external linker, and libraries for C.
    Cgo,
    RaceDetector,
    Plugins,
    /// No module can replace another's symbols, so `-dynlink` asks for nothing.
    FixedSymbols,
    /// `//go:wasmimport` and `//go:wasmexport`.
    HostFunctions,
    /// `-buildmode=c-shared` without C: a program whose host calls its exports, and not `main`.
    Reactor,
}

/// A system that Go programs run on: a pair of `GOOS` and `GOARCH`.
#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    pub os: &'static str,
    pub arch: &'static Arch,
    /// Whether it satisfies the build tag `unix`.
    pub is_unix: bool,
    pub(crate) abilities: &'static [Ability],
}

const LINUX_AMD64: Target = Target {
    os: "linux",
    arch: &AMD64,
    is_unix: true,
    abilities: &[
        Ability::OwnRuntime,
        Ability::ProvenRuntime,
        Ability::Cgo,
        Ability::RaceDetector,
        Ability::Plugins,
    ],
};

const LINUX_ARM64: Target = Target {
    os: "linux",
    arch: &ARM64,
    is_unix: true,
    abilities: &[Ability::OwnRuntime, Ability::Cgo],
};

const WINDOWS_AMD64: Target =
    Target { os: "windows", arch: &AMD64, is_unix: false, abilities: &[Ability::FixedSymbols] };

const WINDOWS_ARM64: Target = Target { arch: &ARM64, ..WINDOWS_AMD64 };

const DARWIN_AMD64: Target = Target { os: "darwin", arch: &AMD64, is_unix: true, abilities: &[] };

const DARWIN_ARM64: Target = Target { arch: &ARM64, ..DARWIN_AMD64 };

const JS_WASM: Target =
    Target { os: "js", arch: &WASM, is_unix: false, abilities: &[Ability::HostFunctions] };

const WASIP1_WASM: Target =
    Target { os: "wasip1", abilities: &[Ability::HostFunctions, Ability::Reactor], ..JS_WASM };

impl Target {
    /// Those that tuco builds programs for.
    pub const ALL: &[&Target] = &[
        &LINUX_AMD64,
        &LINUX_ARM64,
        &WINDOWS_AMD64,
        &WINDOWS_ARM64,
        &DARWIN_AMD64,
        &DARWIN_ARM64,
        &JS_WASM,
        &WASIP1_WASM,
    ];
    /// Where tuco itself runs, and what it builds for by default.
    pub const HOST: &Target = &LINUX_AMD64;

    /// Every value of `GOOS` that Go reserves as a suffix of file names.
    #[rustfmt::skip]
    pub const KNOWN_SYSTEMS: &[&str] = &[
        "aix", "android", "darwin", "dragonfly", "freebsd", "hurd", "illumos", "ios", "js",
        "linux", "nacl", "netbsd", "openbsd", "plan9", "solaris", "wasip1", "windows", "zos",
    ];

    pub fn find(os: &str, arch: &str) -> Option<&'static Target> {
        Self::ALL.iter().copied().find(|target| target.os == os && target.arch.name == arch)
    }

    pub fn has(&self, ability: Ability) -> bool {
        self.abilities.contains(&ability)
    }

    /// The name of its folders under `$GOROOT/pkg`.
    pub fn folder(&self) -> String {
        format!("{}_{}", self.os, self.arch.name)
    }

    /// The symbol at which an executable starts.
    pub fn entry_symbol(&self) -> String {
        format!("_rt0_{}_{}", self.arch.name, self.os)
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}/{}", self.os, self.arch.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_takes_options_in_any_order() {
        let name = |value| ARM64.level(value).map(|level| ARM64.level_name(level));
        assert_eq!(name("v8.0"), Some("v8.0"));
        assert_eq!(name("v8.0,crypto,lse"), Some("v8.0,lse,crypto"));
        assert_eq!(name("v8.1"), Some("v8.1,lse"));
        assert_eq!([name("v8"), name("v9.6"), name("v8.0,sve"), name("v8.0,")], [None; 4]);
        assert_eq!(ARM64.level("v8.0,lse"), Some(Arch::ARM64_ATOMICS.level));
        assert_eq!(AMD64.level("v3,lse"), None);
    }

    #[test]
    fn a_version_includes_only_what_it_builds_on() {
        let versions = ARM64.versions(ARM64.level("v9.1").unwrap()).join(" ");
        assert_eq!(versions, "v8.0 v8.1 v8.2 v8.3 v8.4 v8.5 v8.6 v9.0 v9.1");
        assert_eq!(AMD64.versions(2), ["v1", "v2"]);
    }
}
