//! How functions are named, and what callers may know about them.

use bitflags::bitflags;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tuco_base::{Name, define_id};
use tuco_types::{ObjectId, PackageId, TypeId};

define_id! {
    /// An interned [`FuncKey`]. Its number depends on thread timing, so output is never ordered by
    /// it.
    pub struct FuncId = "f"
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum FuncKey {
    /// A declared function or method, with arguments for its receiver's type parameters and then
    /// for its own.
    Declared(ObjectId, Box<[TypeId]>),
    /// A method in the method set of a type that does not declare it with that very receiver: the
    /// method of an interface or a type parameter, a promoted method, or a value method of a
    /// pointer. Its body is generated.
    Method(TypeId, MethodName),
    /// The code of every method value of a declared method. Its body is generated, and its first
    /// parameter, the receiver, comes from the closure. So code never calls it directly.
    Bound(FuncId),
    /// Initializes the variables of the package being compiled.
    InitVariables,
    /// The package's nth `func init`.
    Init(u32),
    /// A copy of an instance, for the calls that pass `callee` as its nth parameter.
    Specialized { instance: FuncId, param: u32, callee: FuncId },
    /// A copy of a function literal in `owner` that captures nothing, for specialized instances to
    /// call.
    Literal { owner: FuncId, suffix: Name, signature: TypeId },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MethodName {
    pub name: Name,
    /// Set exactly when the name is not exported.
    pub package: Option<PackageId>,
}

/// The functions that one compilation has named. Any thread may add to it.
#[derive(Default)]
pub struct Funcs {
    keys: boxcar::Vec<FuncKey>,
    ids: Mutex<FxHashMap<FuncKey, FuncId>>,
}

impl Funcs {
    pub fn intern(&self, key: FuncKey) -> FuncId {
        *self
            .ids
            .lock()
            .entry(key)
            .or_insert_with_key(|key| FuncId::new(self.keys.push(key.clone())))
    }

    /// A function or method without type parameters.
    pub fn declared(&self, object: ObjectId) -> FuncId {
        self.intern(FuncKey::Declared(object, Box::default()))
    }

    #[inline]
    pub fn key(&self, func: FuncId) -> &FuncKey {
        &self.keys[func.index()]
    }
}

bitflags! {
    /// The `//go:` directives of a function.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Pragmas: u32 {
        const NOINLINE = 1;
        const NOSPLIT = 1 << 1;
        const NOESCAPE = 1 << 2;
        const SYSTEMSTACK = 1 << 3;
        const NOWRITEBARRIER = 1 << 4;
        const NOWRITEBARRIERREC = 1 << 5;
        const YESWRITEBARRIERREC = 1 << 6;
        const UINTPTRESCAPES = 1 << 7;
        /// Written, or implied by `UINTPTRESCAPES` or by the lack of a body.
        const UINTPTRKEEPALIVE = 1 << 8;
        const CGO_UNSAFE_ARGS = 1 << 9;
        const NOCHECKPTR = 1 << 11;
        /// `//tuco:inline`, in the runtime: inlined whatever it costs.
        const INLINE = 1 << 13;
        /// Its linkname comes from `//go:linknamestd`. A variable may have this too.
        const LINKNAME_STD = 1 << 15;
        /// Not a directive: the declaration has no body.
        const BODYLESS = 1 << 10;
        const NORACE = 1 << 14;
        /// Not a directive: a variable in which `cmd/cover` keeps counters or the package's id, or an
        /// intrinsic whose body must run for the sake of its counters.
        const COVERAGE = 1 << 12;
        /// Not directives: a generic function whose package was compiled with `-N`, or with `-l`.
        /// Its instances follow that flag in every package.
        const UNOPTIMIZED = 1 << 16;
        const WITHOUT_INLINING = 1 << 17;
    }
}

const _: () = assert!(
    Pragmas::all().bits().count_ones() as usize == <Pragmas as bitflags::Flags>::FLAGS.len(),
    "each has a bit of its own"
);

/// What directives say about a package-level function, method or variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Linkage {
    /// The symbol that `//go:linkname` gives it. The one-argument form gives its usual name.
    pub linkname: Option<Name>,
    pub pragmas: Pragmas,
}

/// How large a function is, and what inlining it could gain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub size: u32,
    pub has_loop: bool,
    /// A bit for each parameter that it calls, or calls methods of.
    pub called_params: u32,
}

/// What callers need from the analysis of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Set if the function may be inlined.
    pub inline_cost: Option<u32>,
    /// Set if it may be inlined at the calls that are worth more than the usual budget.
    pub extent: Option<Extent>,
    /// Its size, if it was compiled with a profile and may be inlined where that says to.
    pub hot_size: Option<u32>,
    /// Assembly defines it with ABI0, so a caller does best to skip its wrapper.
    pub is_abi0: bool,
    /// Where each parameter's pointers may flow, receiver first, in the encoding of escape
    /// analysis.
    pub leaks: Box<[u64]>,
}
