//! The numbers and lists that Go 1.26's runtime and linker fix.

use std::borrow::Cow;
use std::fmt::Write;

use bitflags::bitflags;

/// The release whose standard library the tools can build.
pub const RELEASE: &str = "go1.26";
/// The version that the tools claim when no `GOROOT` names another patch of [`RELEASE`].
pub const VERSION: &str = "go1.26.3";
pub const GOOS: &str = "linux";
pub const GOARCH: &str = "amd64";
/// The experiments that are on by default, in the order of the object header.
pub const EXPERIMENTS: [&str; 5] = ["regabiwrappers", "regabiargs", "dwarf5", "greenteagc", "randomizedheapbase64"];

/// Starts the line of `__.PKGDEF` that marks a package as compiled by tuco.
pub const TUCO_HEADER_PREFIX: &str = "tuco ";
/// The package path of an object compiled without `-p`.
pub const UNLINKABLE_PACKAGE: &str = "<unlinkable>";

/// Whether `version` is [`RELEASE`] or one of its patches or candidates.
pub fn is_supported_version(version: &str) -> bool {
    version.strip_prefix(RELEASE).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// The first line of every object and of `__.PKGDEF`, with its newline. `amd64_level` is 1 for `GOAMD64=v1`.
pub fn header_line(version: &str, amd64_level: u8) -> String {
    header_line_with(version, amd64_level, &EXPERIMENTS)
}

/// [`header_line`] for other [`experiments`] than the default ones.
pub fn header_line_with(version: &str, amd64_level: u8, experiments: &[&str]) -> String {
    format!("go object {GOOS} {GOARCH} {version} GOAMD64=v{amd64_level} X:{}\n", experiments.join(","))
}

/// The experiments that are on under a value of `GOEXPERIMENT`, in the order of a header line. Only those that ask
/// nothing of the tools but build tags can be changed; the error is a word that asks for more.
pub fn experiments(setting: &str) -> Result<Vec<&'static str>, &str> {
    const FIXED: [&str; 2] = ["regabiwrappers", "regabiargs"];
    const FREE: [&str; 6] =
        ["heapminimum512kib", "dwarf5", "jsonv2", "greenteagc", "randomizedheapbase64", "goroutineleakprofile"];
    const OFF: &str = "arenas boringcrypto cgocheck2 fieldtrack loopvar newinliner preemptibleloops runtimefreegc \
                       runtimesecret simd sizespecializedmalloc staticlockranking";
    let mut on = FREE.map(|name| EXPERIMENTS.contains(&name));
    for word in setting.split(',').filter(|word| !word.is_empty() && !FIXED.contains(word)) {
        if word == "none" {
            on.fill(false);
            continue;
        }
        let name = word.strip_prefix("no").unwrap_or(word);
        if name != word && OFF.split(' ').any(|off| off == name) {
            continue;
        }
        on[FREE.iter().position(|&free| free == name).ok_or(word)?] = name == word;
    }
    Ok(FIXED.into_iter().chain(FREE.into_iter().zip(on).filter_map(|(name, on)| on.then_some(name))).collect())
}

pub const PCDATA_UNSAFE_POINT: usize = 0;
pub const PCDATA_STACK_MAP_INDEX: usize = 1;
pub const PCDATA_INL_TREE_INDEX: usize = 2;
pub const PCDATA_ARG_LIVE_INDEX: usize = 3;
pub const PCDATA_PANIC_BOUNDS: usize = 4;

pub const FUNCDATA_ARGS_POINTER_MAPS: usize = 0;
pub const FUNCDATA_LOCALS_POINTER_MAPS: usize = 1;
pub const FUNCDATA_STACK_OBJECTS: usize = 2;
pub const FUNCDATA_INL_TREE: usize = 3;
pub const FUNCDATA_OPEN_CODED_DEFER_INFO: usize = 4;
pub const FUNCDATA_ARG_INFO: usize = 5;
pub const FUNCDATA_ARG_LIVE_INFO: usize = 6;
pub const FUNCDATA_WRAP_INFO: usize = 7;

pub const UNSAFE_POINT_SAFE: i32 = -1;
pub const UNSAFE_POINT_UNSAFE: i32 = -2;
/// A preempted sequence restarts at its beginning. Two values keep adjacent sequences apart.
pub const UNSAFE_POINT_RESTART_1: i32 = -3;
pub const UNSAFE_POINT_RESTART_2: i32 = -4;
pub const UNSAFE_POINT_RESTART_AT_ENTRY: i32 = -5;

/// The argument size of an assembly function that does not state one.
pub const ARGS_SIZE_UNKNOWN: i32 = i32::MIN;

/// Bytes of stack below the guard that a chain of nosplit functions may use.
pub const STACK_NOSPLIT: i32 = 800;
/// A frame up to this size compares SP with the guard directly.
pub const STACK_SMALL: i32 = 128;
/// A frame past this size must allow for SP wrapping around.
pub const STACK_BIG: i32 = 4096;
/// Functions start at multiples of this.
pub const FUNC_ALIGN: u32 = 32;

bitflags! {
    /// What a traceback must know about a function.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FuncFlags: u8 {
        /// The outermost frame of a stack.
        const TOP_FRAME = 1 << 0;
        /// It changes SP in a way that `pcsp` does not describe.
        const SP_WRITE = 1 << 1;
        const ASM = 1 << 2;
    }
}

/// Identifies the functions that the runtime treats specially.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FuncId(pub u8);

/// The runtime's special functions, numbered from 1.
const SPECIAL_FUNCS: [&str; 22] = [
    "abort",
    "asmcgocall",
    "asyncPreempt",
    "cgocallback",
    "corostart",
    "debugCallV2",
    "gcBgMarkWorker",
    "goexit",
    "gogo",
    "gopanic",
    "handleAsyncEvent",
    "mcall",
    "morestack",
    "mstart",
    "panicwrap",
    "rt0_go",
    "main",
    "runFinalizers",
    "runCleanups",
    "sigpanic",
    "systemstack",
    "systemstack_switch",
];

impl FuncId {
    pub const NORMAL: FuncId = FuncId(0);
    /// Generated code, which tracebacks hide and `recover` looks through.
    pub const WRAPPER: FuncId = FuncId(SPECIAL_FUNCS.len() as u8 + 1);

    /// The id of the function with this symbol name.
    pub fn of(name: &str, is_wrapper: bool) -> FuncId {
        match name.strip_prefix("runtime.") {
            _ if is_wrapper => Self::WRAPPER,
            Some("deferreturn") => Self::WRAPPER,
            Some(name) => SPECIAL_FUNCS.iter().position(|&f| f == name).map_or(Self::NORMAL, |at| Self(at as u8 + 1)),
            None => Self::NORMAL,
        }
    }
}

/// Whether a standard package is compiled under the runtime's rules: no hidden allocation, no preemption.
pub fn is_runtime_package(path: &str) -> bool {
    const UNDER_RUNTIME: [&str; 10] =
        ["atomic", "cgroup", "exithook", "gc", "gc/scan", "maps", "math", "sys", "syscall/linux", "syscall/windows"];
    const UNDER_INTERNAL: [&str; 13] = [
        "abi",
        "bytealg",
        "byteorder",
        "chacha8rand",
        "coverage/rtcov",
        "cpu",
        "goarch",
        "godebugs",
        "goexperiment",
        "goos",
        "profilerecord",
        "strconv",
        "stringslite",
    ];
    path == "runtime"
        || path.strip_prefix("internal/runtime/").is_some_and(|rest| UNDER_RUNTIME.contains(&rest))
        || path.strip_prefix("internal/").is_some_and(|rest| UNDER_INTERNAL.contains(&rest))
}

/// Whether the package's assembly may write `<ABIInternal>`.
pub fn allows_asm_abi(path: &str) -> bool {
    match path.strip_prefix("internal/") {
        Some(rest) => matches!(
            rest,
            "bytealg" | "chacha8rand" | "runtime/startlinetest" | "runtime/syscall/linux" | "runtime/syscall/windows"
        ),
        None => matches!(path, "reflect" | "runtime" | "syscall"),
    }
}

/// Escapes an import path for use in symbol names, where the first dot after the last slash ends the path.
pub fn path_to_prefix(path: &str) -> Cow<'_, str> {
    let last_element = path.rfind('/').map_or(0, |slash| slash + 1);
    let is_plain = |(at, byte): (usize, u8)| {
        byte.is_ascii_graphic() && !b"%\"".contains(&byte) && (byte != b'.' || at < last_element)
    };
    if path.bytes().enumerate().all(is_plain) {
        return path.into();
    }
    let mut prefix = String::with_capacity(path.len() + 8);
    for (at, byte) in path.bytes().enumerate() {
        if is_plain((at, byte)) {
            prefix.push(byte.into());
        } else {
            _ = write!(prefix, "%{byte:02x}");
        }
    }
    prefix.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_experiments_that_are_build_tags_can_change() {
        assert_eq!(experiments("").unwrap(), EXPERIMENTS);
        assert_eq!(experiments("none,jsonv2").unwrap(), ["regabiwrappers", "regabiargs", "jsonv2"]);
        assert!(!experiments("nogreenteagc").unwrap().contains(&"greenteagc"));
        assert_eq!(experiments("jsonv2,arenas"), Err("arenas"));
    }

    #[test]
    fn escapes_import_paths() {
        assert_eq!(path_to_prefix("golang.org/x/net"), "golang.org/x/net");
        assert_eq!(path_to_prefix("gopkg.in/yaml.v3"), "gopkg.in/yaml%2ev3");
        assert_eq!(path_to_prefix("a b/é%"), "a%20b/%c3%a9%25");
    }

    #[test]
    fn numbers_special_functions() {
        assert_eq!(FuncId::of("runtime.main", false), FuncId(17));
        assert_eq!(FuncId::of("runtime.deferreturn", false), FuncId(23));
        assert_eq!(FuncId::of("main.main", false), FuncId::NORMAL);
    }
}
