//! How compiled code talks to the race detector, which only Go's runtime has.

/// Records the caller's pc as that of a case of `select`.
pub const NOTE_SELECT_CASE: &str = "runtime.selectsetpc";

/// The functions that report to the detector. None is a point where a goroutine may stop.
#[derive(Debug)]
pub struct Routines {
    /// `(address)`, for a read and for a write.
    pub access: [&'static str; 2],
    /// The same for a function that has not called `enter`, if the runtime has them.
    pub access_from_leaf: Option<[&'static str; 2]>,
    /// `(address, size)`.
    pub range: [&'static str; 2],
    /// `(the caller's pc)`.
    pub enter: &'static str,
    pub exit: &'static str,
}

impl Routines {
    pub const PLAIN: Self = Self {
        access: ["runtime.raceread", "runtime.racewrite"],
        access_from_leaf: None,
        range: ["runtime.racereadrange", "runtime.racewriterange"],
        enter: "runtime.racefuncenter",
        exit: "runtime.racefuncexit",
    };

    /// Those that the driver adds to the runtime, which handle the common cases by themselves.
    pub const SHORTCUTS: Self = Self {
        access: ["runtime.shortcutRead", "runtime.shortcutWrite"],
        access_from_leaf: Some(["runtime.shortcutLeafRead", "runtime.shortcutLeafWrite"]),
        range: ["runtime.shortcutReadRange", "runtime.shortcutWriteRange"],
        enter: "runtime.shortcutEnter",
        exit: "runtime.shortcutExit",
    };
}

/// What a call means to the detector, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    None,
    /// It may record accesses, and with them the stack of calls.
    Accesses,
    /// Also, the detector takes the whole of the object that it returns as written.
    Allocates,
    /// It may order what this goroutine has done before what another will do.
    Releases,
}

/// The beginnings of the names of the runtime's functions that are known not to release.
const EFFECTS: [(Effect, &[&str]); 3] = [
    (Effect::Allocates, &["newobject", "makeslice"]),
    (
        Effect::None,
        &[
            "checkptr",
            "cmpstring",
            "complex128div",
            "countrunes",
            "decoderune",
            "efaceeq",
            "fmax",
            "fmin",
            "ifaceeq",
            "memclr",
            "memequal",
            "memmove",
            "strmax",
            "strmin",
            "unsafeslicecheckptr",
            "unsafestringcheckptr",
        ],
    ),
    (
        Effect::Accesses,
        &[
            "concatbyte",
            "concatstring",
            "convT",
            "growslice",
            "intstring",
            "makemap",
            "mapIter",
            "mapaccess",
            "mapassign",
            "mapclear",
            "mapdelete",
            "moveSlice",
            "slicebytetostring",
            "slicerunetostring",
            "stringtoslice",
            "typeAssert",
            "typedslicecopy",
        ],
    ),
];

impl Effect {
    /// The effect of calling the function with this symbol.
    pub fn of(symbol: &str) -> Self {
        let Some(name) = symbol.strip_prefix("runtime.") else { return Self::Releases };
        let matches = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        EFFECTS.iter().find(|(_, prefixes)| matches(prefixes)).map_or(Self::Releases, |row| row.0)
    }
}

impl crate::Release {
    /// Whether the detector must not see a package's accesses: it runs the detector, or it tells
    /// the detector by itself how it synchronizes.
    pub fn hides_accesses(&self, path: &str) -> bool {
        match path {
            // Much of package bytes is here.
            "internal/bytealg" => false,
            "internal/sync" | "runtime/race" | "sync" | "sync/atomic" => true,
            _ => self.is_runtime_package(path),
        }
    }
}
