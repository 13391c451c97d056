//! Library functions whose calls become instructions.

/// Operand widths come from the function's signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    GetG,
    CallerPc,
    CallerSp,
    ClosurePointer,
    FuncPcAbi0,
    FuncPcAbiInternal,
    /// Only a rule for escape analysis.
    EscapeNonString,
    KeepAlive,
    BoolToByte,
    /// `(v, x, y)`: x if v is not zero, without a branch.
    ConstantTimeSelect,
    Prefetch,
    PrefetchStreamed,
    AtomicLoad,
    AtomicStore,
    AtomicSwap,
    AtomicAdd,
    AtomicCompareSwap,
    AtomicAnd,
    AtomicOr,
    TrailingZeros,
    BitLen,
    OnesCount,
    ByteSwap,
    RotateLeft,
    Add64,
    Sub64,
    Mul64,
    Div64,
    /// The product, and whether it overflowed.
    MulOverflow,
    Sqrt,
    Abs,
    Copysign,
    Floor,
    Ceil,
    Trunc,
    RoundToEven,
    Fma,
    /// The remainder of floats, for which our runtime has a quicker way.
    Mod,
}

impl Intrinsic {
    /// The intrinsic that the package-level function `name` of the package at `path` is, if any.
    pub fn find(path: &str, name: &str) -> Option<Self> {
        use Intrinsic::*;
        Some(match (path, name) {
            ("runtime", "getg") => GetG,
            ("runtime", "KeepAlive") => KeepAlive,
            ("internal/runtime/sys", "GetCallerPC") => CallerPc,
            ("internal/runtime/sys", "GetCallerSP") => CallerSp,
            ("internal/runtime/sys", "GetClosurePtr") => ClosurePointer,
            ("internal/runtime/sys", "Prefetch") => Prefetch,
            ("internal/runtime/sys", "PrefetchStreamed") => PrefetchStreamed,
            ("internal/runtime/sys", "Bswap32" | "Bswap64") => ByteSwap,
            ("internal/abi", "FuncPCABI0") => FuncPcAbi0,
            ("internal/abi", "FuncPCABIInternal") => FuncPcAbiInternal,
            ("internal/abi", "EscapeNonString") => EscapeNonString,
            ("crypto/internal/constanttime", "boolToUint8") => BoolToByte,
            ("crypto/internal/constanttime", "Select") => ConstantTimeSelect,
            ("internal/runtime/math", "MulUintptr") => MulOverflow,
            ("math/big", "mulWW") => Mul64,
            ("math", "sqrt") => Sqrt,
            ("math", "Abs") => Abs,
            ("math", "Copysign") => Copysign,
            ("math", "Floor") => Floor,
            ("math", "Ceil") => Ceil,
            ("math", "Trunc") => Trunc,
            ("math", "RoundToEven") => RoundToEven,
            ("math", "FMA") => Fma,
            ("math", "mod") => Mod,
            ("sync", "runtime_LoadAcquintptr") => AtomicLoad,
            ("sync", "runtime_StoreReluintptr") => AtomicStore,
            ("math/bits" | "internal/runtime/sys" | "internal/runtime/math", _) => {
                return Self::on_bits(name);
            }
            ("internal/runtime/atomic", _) => return Self::runtime_atomic(name),
            ("sync/atomic", _) => return Self::sync_atomic(name),
            _ => return None,
        })
    }

    /// Whether gc runs the body of this intrinsic on amd64, so that coverage expects it to count.
    pub fn counts_for_coverage(path: &str, name: &str) -> bool {
        matches!(
            (path, name),
            ("math", "Abs" | "Copysign" | "mod")
                | ("math/bits", "OnesCount8" | "ReverseBytes" | "TrailingZeros")
        )
    }

    fn on_bits(name: &str) -> Option<Self> {
        use Intrinsic::*;
        Some(match name {
            "Add" | "Add64" => Add64,
            "Sub" | "Sub64" => Sub64,
            "Mul" | "Mul64" => Mul64,
            "Div" | "Div64" => Div64,
            "ReverseBytes" | "ReverseBytes32" | "ReverseBytes64" => ByteSwap,
            _ => match without_width(name) {
                "TrailingZeros" => TrailingZeros,
                "Len" => BitLen,
                "OnesCount" => OnesCount,
                "RotateLeft" => RotateLeft,
                _ => return None,
            },
        })
    }

    fn runtime_atomic(name: &str) -> Option<Self> {
        use Intrinsic::*;
        let operation = without_width(name);
        let operation = ["uintptr", "uint", "int"]
            .iter()
            .find_map(|ty| operation.strip_suffix(ty))
            .unwrap_or(operation);
        Some(match operation {
            "Load" | "LoadAcq" | "Loadp" => AtomicLoad,
            "Store" | "StoreRel" | "StorepNoWB" => AtomicStore,
            "Xchg" => AtomicSwap,
            "Xadd" => AtomicAdd,
            "Cas" | "CasRel" | "Casp" => AtomicCompareSwap,
            "And" => AtomicAnd,
            "Or" => AtomicOr,
            _ => return None,
        })
    }

    /// The operations that write pointers stay calls, as they need write barriers.
    fn sync_atomic(name: &str) -> Option<Self> {
        use Intrinsic::*;
        if name == "LoadPointer" {
            return Some(AtomicLoad);
        }
        Some(
            match ["Uintptr", "Uint", "Int"]
                .iter()
                .find_map(|ty| without_width(name).strip_suffix(ty))?
            {
                "Load" => AtomicLoad,
                "Store" => AtomicStore,
                "Swap" => AtomicSwap,
                "Add" => AtomicAdd,
                "CompareAndSwap" => AtomicCompareSwap,
                "And" => AtomicAnd,
                "Or" => AtomicOr,
                _ => return None,
            },
        )
    }
}

fn without_width(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit())
}
