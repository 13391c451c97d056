//! What the runtime is told about a function itself, in its `_func` record.

use bitflags::bitflags;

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
            Some(name) => SPECIAL_FUNCS
                .iter()
                .position(|&f| f == name)
                .map_or(Self::NORMAL, |at| Self(at as u8 + 1)),
            None => Self::NORMAL,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_special_functions() {
        assert_eq!(FuncId::of("runtime.main", false), FuncId(17));
        assert_eq!(FuncId::of("runtime.deferreturn", false), FuncId(23));
        assert_eq!(FuncId::of("main.main", false), FuncId::NORMAL);
    }
}
