//! The Go releases whose language and standard library tuco implements.

use crate::GoCommand;

/// What differs from one Go release to the next.
#[derive(Debug, PartialEq, Eq)]
pub struct Release {
    /// Such as `go1.26`.
    pub name: &'static str,
    /// The N of `go1.N`.
    pub minor: u32,
    /// The version that the tools claim when no `GOROOT` names another patch.
    pub version: &'static str,
    pub go_command: GoCommand,
    /// The major version of Unicode, which says what a letter is.
    pub unicode_version: u32,
    /// Whether a relative name in a `//line` directive starts from the folder of its file.
    pub resolves_line_directives: bool,
    /// Whether `//go:linknamestd` exists, and has a flag in objects.
    pub has_std_linknames: bool,
    /// Whether a closure has the same name wherever the function that holds it is inlined.
    pub keeps_closure_names: bool,
    /// Whether a map's descriptor gives the offset and stride of keys and of elements.
    pub has_map_strides: bool,
    pub type_listing: TypeListing,
    /// Whether its assembler for arm64 expands far offsets and globals as Go 1.26's does.
    pub has_old_arm64_expansions: bool,
    /// The major and minor version of Windows that an executable asks for.
    pub windows_version: (u16, u16),
    /// The oldest macOS that an executable is for, and the one whose behaviour it expects.
    pub macos_versions: ([u8; 3], [u8; 3]),
    /// Patches, oldest first, each with the version of the "unified IR" that the importers read
    /// from then on.
    pub(crate) export_versions: &'static [(u32, u32)],
    /// The names in package `runtime` that gc's objects refer to by number, in that order. `<0>`
    /// marks data and assembly.
    pub builtins: &'static str,
    /// In the order of an object's header.
    experiments: &'static [(&'static str, Experiment)],
    /// The standard packages that are compiled under the runtime's rules.
    runtime_packages: &'static [&'static str],
    /// Those whose assembly may write `<ABIInternal>`.
    internal_abi_packages: &'static [&'static str],
}

/// How the runtime finds the itabs, and the types that `reflect` can build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeListing {
    /// Through the tables `typelinks` and `itablinks`.
    Tables,
    /// It steps from one to the next by their sizes.
    Rows,
}

/// An experiment's default. Only those that the tools implement, or that ask nothing of them but a
/// build tag, can be switched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Experiment {
    AlwaysOn,
    On,
    Off,
    AlwaysOff,
}

const GO_1_26: Release = Release {
    name: "go1.26",
    minor: 26,
    version: "go1.26.3",
    go_command: GoCommand::GO_1_26,
    unicode_version: 15,
    resolves_line_directives: false,
    has_std_linknames: false,
    keeps_closure_names: false,
    has_map_strides: false,
    type_listing: TypeListing::Tables,
    has_old_arm64_expansions: true,
    windows_version: (6, 1),
    macos_versions: ([12, 0, 0], [12, 0, 0]),
    export_versions: &[(0, 2)],
    builtins: include_str!("builtins/go1.26.txt"),
    experiments: &[
        ("regabiwrappers", Experiment::AlwaysOn),
        ("regabiargs", Experiment::AlwaysOn),
        ("heapminimum512kib", Experiment::Off),
        ("cgocheck2", Experiment::Off),
        ("dwarf5", Experiment::On),
        ("jsonv2", Experiment::Off),
        ("greenteagc", Experiment::On),
        ("randomizedheapbase64", Experiment::On),
        ("goroutineleakprofile", Experiment::Off),
        ("arenas", Experiment::AlwaysOff),
        ("boringcrypto", Experiment::AlwaysOff),
        ("fieldtrack", Experiment::AlwaysOff),
        ("loopvar", Experiment::AlwaysOff),
        ("newinliner", Experiment::AlwaysOff),
        ("preemptibleloops", Experiment::AlwaysOff),
        ("runtimefreegc", Experiment::AlwaysOff),
        ("runtimesecret", Experiment::AlwaysOff),
        ("simd", Experiment::AlwaysOff),
        ("sizespecializedmalloc", Experiment::AlwaysOff),
        ("staticlockranking", Experiment::AlwaysOff),
    ],
    runtime_packages: &[
        "internal/abi",
        "internal/bytealg",
        "internal/byteorder",
        "internal/chacha8rand",
        "internal/coverage/rtcov",
        "internal/cpu",
        "internal/goarch",
        "internal/godebugs",
        "internal/goexperiment",
        "internal/goos",
        "internal/profilerecord",
        "internal/runtime/atomic",
        "internal/runtime/cgroup",
        "internal/runtime/exithook",
        "internal/runtime/gc",
        "internal/runtime/gc/scan",
        "internal/runtime/maps",
        "internal/runtime/math",
        "internal/runtime/sys",
        "internal/runtime/syscall/linux",
        "internal/runtime/syscall/windows",
        "internal/strconv",
        "internal/stringslite",
        "runtime",
    ],
    internal_abi_packages: &[
        "internal/bytealg",
        "internal/chacha8rand",
        "internal/runtime/startlinetest",
        "internal/runtime/syscall/linux",
        "internal/runtime/syscall/windows",
        "reflect",
        "runtime",
        "syscall",
    ],
};

const GO_1_27: Release = Release {
    name: "go1.27",
    minor: 27,
    version: "go1.27.5",
    go_command: GoCommand::GO_1_27,
    unicode_version: 17,
    resolves_line_directives: true,
    has_std_linknames: true,
    keeps_closure_names: true,
    has_map_strides: true,
    type_listing: TypeListing::Rows,
    has_old_arm64_expansions: false,
    windows_version: (10, 0),
    macos_versions: ([13, 0, 0], [26, 2, 0]),
    export_versions: &[(0, 4), (4, 5)],
    builtins: include_str!("builtins/go1.27.txt"),
    experiments: &[
        ("regabiwrappers", Experiment::AlwaysOn),
        ("regabiargs", Experiment::AlwaysOn),
        ("heapminimum512kib", Experiment::Off),
        ("cgocheck2", Experiment::Off),
        ("dwarf5", Experiment::On),
        ("jsonv2", Experiment::On),
        ("greenteagc", Experiment::On),
        ("randomizedheapbase64", Experiment::On),
        ("sizespecializedmalloc", Experiment::On),
        ("arenas", Experiment::AlwaysOff),
        ("boringcrypto", Experiment::AlwaysOff),
        ("fieldtrack", Experiment::AlwaysOff),
        ("loopvar", Experiment::AlwaysOff),
        ("mapsplitgroup", Experiment::AlwaysOff),
        ("newinliner", Experiment::AlwaysOff),
        ("preemptibleloops", Experiment::AlwaysOff),
        ("runtimefreegc", Experiment::AlwaysOff),
        ("runtimesecret", Experiment::AlwaysOff),
        ("simd", Experiment::AlwaysOff),
        ("staticlockranking", Experiment::AlwaysOff),
    ],
    runtime_packages: GO_1_26.runtime_packages,
    internal_abi_packages: &[
        "internal/bytealg",
        "internal/chacha8rand",
        "internal/runtime/maps",
        "internal/runtime/startlinetest",
        "internal/runtime/syscall/linux",
        "internal/runtime/syscall/windows",
        "reflect",
        "runtime",
        "syscall",
    ],
};

impl Release {
    /// Oldest first.
    pub const ALL: &[&Release] = &[&GO_1_26, &GO_1_27];
    pub const NEWEST: &Release = Self::ALL[Self::ALL.len() - 1];
    /// The one that the tools stand in for when there is no Go tree.
    pub const DEFAULT: &Release = &GO_1_26;

    /// The release that `version` is, or is a patch or a candidate of.
    pub fn of(version: &str) -> Option<&'static Release> {
        let is_suffix = |rest: &str| !rest.starts_with(|next: char| next.is_ascii_digit());
        Self::ALL
            .iter()
            .copied()
            .find(|release| version.strip_prefix(release.name).is_some_and(is_suffix))
    }

    /// The names of all releases, for a message.
    pub fn names() -> String {
        Self::ALL.iter().map(|release| release.name).collect::<Vec<_>>().join(" or ")
    }

    /// The experiments that are on under a value of `GOEXPERIMENT`. The error is a word of it that
    /// is not supported.
    pub fn experiments<'s>(&self, setting: &'s str) -> Result<Vec<&'static str>, &'s str> {
        let mut states = self.experiments.to_vec();
        for word in setting.split(',').filter(|word| !word.is_empty()) {
            if word == "none" {
                let switchable = states.iter_mut().filter(|(_, state)| *state == Experiment::On);
                switchable.for_each(|(_, state)| *state = Experiment::Off);
                continue;
            }

            let name = word.strip_prefix("no").unwrap_or(word);
            let turns_on = name == word;
            let (_, state) = states.iter_mut().find(|(known, _)| *known == name).ok_or(word)?;
            *state = match (*state, turns_on) {
                (Experiment::AlwaysOn, true) | (Experiment::AlwaysOff, false) => *state,
                (Experiment::AlwaysOn | Experiment::AlwaysOff, _) => return Err(word),
                (_, true) => Experiment::On,
                (_, false) => Experiment::Off,
            };
        }
        states.retain(|(_, state)| matches!(state, Experiment::AlwaysOn | Experiment::On));
        Ok(states.into_iter().map(|(name, _)| name).collect())
    }

    /// Whether a standard package may neither allocate unasked nor be preempted.
    pub fn is_runtime_package(&self, path: &str) -> bool {
        self.runtime_packages.contains(&path)
    }

    /// Whether the package's assembly may write `<ABIInternal>`.
    pub fn allows_asm_abi(&self, path: &str) -> bool {
        self.internal_abi_packages.contains(&path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_experiments_that_are_build_tags_can_change() {
        let defaults =
            ["regabiwrappers", "regabiargs", "dwarf5", "greenteagc", "randomizedheapbase64"];
        assert_eq!(GO_1_26.experiments("").unwrap(), defaults);
        assert_eq!(
            GO_1_26.experiments("none,jsonv2").unwrap(),
            ["regabiwrappers", "regabiargs", "jsonv2"]
        );
        assert!(!GO_1_26.experiments("nogreenteagc").unwrap().contains(&"greenteagc"));
        assert_eq!(GO_1_26.experiments("jsonv2,arenas"), Err("arenas"));
        assert_eq!(GO_1_26.experiments("noregabiargs"), Err("noregabiargs"));
    }

    #[test]
    fn versions_belong_to_their_release() {
        for version in ["go1.26", "go1.26.9", "go1.26rc1"] {
            assert_eq!(Release::of(version), Some(&GO_1_26));
        }
        assert_eq!(Release::of("go1.260"), None);
        assert!(
            Release::ALL.iter().all(|release| release.name == format!("go1.{}", release.minor))
        );
    }
}
