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
    pub levels: &'static [&'static str],
    /// Functions start at multiples of this.
    pub func_align: u32,
    /// How many registers of each kind Go's internal ABI passes arguments in.
    pub integer_argument_registers: usize,
    pub float_argument_registers: usize,
    pub population_count: Feature,
    /// Rounding a float to an integral value.
    pub rounding: Feature,
    pub fused_multiply_add: Feature,
    /// The level that has vectors of more than 128 bits, if any does.
    pub wide_vector_level: Option<u8>,
    /// What makes a C compiler produce code for it.
    pub c_flags: &'static [&'static str],
}

/// An instruction that older processors lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feature {
    /// From this level on, it is always there.
    pub level: u8,
    /// Below that, this variable of the runtime says whether it is.
    pub flag: &'static str,
}

pub(crate) const AMD64: Arch = Arch {
    name: "amd64",
    word_size: 8,
    level_variable: "GOAMD64",
    levels: &["v1", "v2", "v3", "v4"],
    func_align: 32,
    integer_argument_registers: 9,
    float_argument_registers: 15,
    population_count: Feature { level: 2, flag: "runtime.x86HasPOPCNT" },
    rounding: Feature { level: 2, flag: "runtime.x86HasSSE41" },
    fused_multiply_add: Feature { level: 3, flag: "runtime.x86HasFMA" },
    wide_vector_level: Some(3),
    c_flags: &["-m64"],
};

impl Arch {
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
        self.levels.iter().position(|&level| level == name).map(|index| index as u8 + 1)
    }

    pub fn level_name(&self, level: u8) -> &'static str {
        self.levels[usize::from(level) - 1]
    }
}

/// A system that Go programs run on: a pair of `GOOS` and `GOARCH`.
#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    pub os: &'static str,
    pub arch: &'static Arch,
    /// Whether it satisfies the build tag `unix`.
    pub is_unix: bool,
}

const LINUX_AMD64: Target = Target { os: "linux", arch: &AMD64, is_unix: true };

impl Target {
    /// Those that tuco builds programs for.
    pub const ALL: &[&Target] = &[&LINUX_AMD64];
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

    /// The name of its folders under `$GOROOT/pkg`.
    pub fn folder(&self) -> String {
        format!("{}_{}", self.os, self.arch.name)
    }

    /// The symbol at which an executable starts.
    pub fn entry_symbol(&self) -> String {
        format!("_rt0_{}_{}", self.arch.name, self.os)
    }
}
