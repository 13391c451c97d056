//! Lowers analyzed IR to SSA, one procedure at a time.
//!
//! This is where Go's data structures meet the runtime: maps, channels, interfaces and `defer`
//! become calls, strings, slices and small structs become scalars, and calls get their registers
//! and stack offsets. Every check that Go demands is emitted; the optimizer removes those that it
//! can prove.

#![allow(clippy::too_many_arguments)]

mod abi;
mod append;
mod arith;
mod audit;
mod builtin;
mod call;
mod cgo;
mod chan;
mod checkptr;
mod closure;
mod collecting;
mod compare;
mod convert;
mod coverage;
mod debug;
mod defer;
mod edges;
mod emit;
mod expr;
mod generated;
mod host;
mod interface;
mod intrinsic;
mod literal;
mod local;
mod map;
mod memory;
mod print;
mod proc;
mod race;
mod range;
mod reflection;
mod repr;
mod scopes;
mod slice;
mod stmt;
mod string;
mod switch;
mod variables;

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_base::Pos;
use tuco_ir::{Body, FuncId, Label, ProcId, Program};
use tuco_obj::{Abi, Reloc, Sym, Symbols};
use tuco_platform::Configuration;
use tuco_platform::runtime::Entry;
use tuco_rtdata::Catalog;
use tuco_ssa::{Block, Builder, Func};
use tuco_types::{ObjectId, TypeId};

pub use abi::AssemblyArgs;
pub use coverage::CoveredPackage;
pub use host::HostSignature;
pub use variables::{Arrival, Place, RegisterPart, SourceVariable};

/// What all procedures of a package share.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub program: Program<'a>,
    pub catalog: &'a Catalog<'a>,
    pub symbols: &'a Symbols,
    /// The Go functions that this package's assembly defines with ABI0, which are called without
    /// their wrappers.
    pub abi0_functions: &'a FxHashSet<Sym>,
    /// Under `-race`, the package's variables that keep their static values.
    pub unchanging: &'a FxHashSet<ObjectId>,
    pub configuration: &'a Configuration,
    pub options: Options,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub optimize: bool,
    pub check_bounds: bool,
    /// Whether to fill in [`Notes::variables`]. The code is the same either way.
    pub list_variables: bool,
    /// Whether those of optimized code get places.
    pub follow_variables: bool,
    /// Whether the package is part of the runtime, where no code may be preempted.
    pub runtime_package: bool,
    /// `-d=checkptr`.
    pub check_pointers: bool,
    /// `GOEXPERIMENT=cgocheck2`.
    pub check_cgo_writes: bool,
    /// `-d=libfuzzer`.
    pub count_edges: bool,
    /// `-race`.
    pub race: bool,
    /// Whether code may call the entry points that only tuco's runtime has.
    pub tuco_runtime: bool,
    /// `-d=maymorestack`: called on entry to each procedure that may grow its stack.
    pub entry_hook: Option<Sym>,
}

/// A piece of code to make.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Proc {
        func: FuncId,
        body: &'a Body,
        proc: ProcId,
    },
    /// `func(p, q *T) bool`.
    Equal(TypeId),
    /// `func(p *T, seed uintptr) uintptr`.
    Hash(TypeId),
    /// Is called with `abi`, and calls the function with the other ABI.
    AbiWrapper {
        func: FuncId,
        abi: Abi,
    },
    /// The first initializer of a covered package.
    RegisterCoverage(CoveredPackage),
    /// The initializer of a covered program.
    StartCoverage {
        is_test: bool,
    },
}

/// What the linker and the runtime must be told about the code, beside its instructions.
#[derive(Debug, Default)]
pub struct Notes {
    /// Which types reach interfaces, and which methods are called through them.
    pub markers: Vec<Reloc>,
    /// It may find any exported method by reflection.
    pub reflects_methods: bool,
    /// The race detector watches it.
    pub is_raced: bool,
    /// How tracebacks print the arguments.
    pub arg_info: Option<Sym>,
    /// Misuses that only show once the ABIs and an instance's types are known.
    pub errors: Vec<tuco_base::Diagnostic>,
    /// For debuggers.
    pub variables: Vec<SourceVariable>,
}

/// Turns sources into SSA. A thread keeps one for a whole package, so buffers and type facts are
/// reused.
#[derive(Default)]
pub struct Generator {
    builder: Builder,
    reprs: repr::Reprs,
    locals: local::Locals,
    scopes: scopes::Scopes,
    labels: FxHashMap<Label, Block>,
    runtime_functions: FxHashMap<Entry, Sym>,
    no_body: Body,
}

impl Generator {
    /// The SSA of `source`, which stays valid until the next call. `sym` is its symbol, and
    /// generated code is placed at `generated`.
    pub fn generate(
        &mut self,
        cx: &Context<'_>,
        source: Source<'_>,
        sym: Sym,
        generated: Pos,
    ) -> (&mut Func, Notes) {
        let (func, body, proc, pos) = match source {
            Source::Proc { func, body, proc } => (Some(func), body, proc, body[proc].pos),
            _ => (None, &self.no_body, ProcId::ROOT, generated),
        };
        self.builder.start(pos);
        self.locals.start(body.locals.len());
        self.labels.clear();
        let mut lower = Lower {
            cx,
            func,
            body,
            proc,
            sym,
            b: &mut self.builder,
            reprs: &mut self.reprs,
            locals: &mut self.locals,
            scopes: &mut self.scopes,
            labels: &mut self.labels,
            runtime_functions: &mut self.runtime_functions,
            frame: proc::Frame::default(),
            notes: Notes::default(),
        };
        match source {
            Source::Proc { .. } => lower.procedure(),
            Source::Equal(ty) => lower.equal_function(ty),
            Source::Hash(ty) => lower.hash_function(ty),
            Source::AbiWrapper { func, abi } => lower.abi_wrapper(func, abi),
            Source::RegisterCoverage(package) => lower.register_coverage(&package),
            Source::StartCoverage { is_test } => lower.start_coverage(is_test),
        }
        lower.audit_reprs();
        lower.b.finish();
        if func.is_some() && cx.options.list_variables {
            lower.notes.variables = lower.source_variables();
        }
        let notes = lower.notes;
        (&mut self.builder.func, notes)
    }

    pub fn host_signature(&mut self, cx: &Context<'_>, func: FuncId) -> HostSignature {
        host::signature(cx, &mut self.reprs, func)
    }

    /// The symbols that describe the arguments of an assembly function with ABI0.
    pub fn assembly_args(&mut self, cx: &Context<'_>, func: FuncId) -> AssemblyArgs {
        abi::assembly_args(cx, &mut self.reprs, func)
    }
}

/// The state of lowering one procedure. Each file adds the methods for one construct.
struct Lower<'a> {
    cx: &'a Context<'a>,
    /// The function that `body` belongs to; generated code has an empty body instead.
    func: Option<FuncId>,
    body: &'a Body,
    proc: ProcId,
    sym: Sym,
    b: &'a mut Builder,
    reprs: &'a mut repr::Reprs,
    locals: &'a mut local::Locals,
    scopes: &'a mut scopes::Scopes,
    labels: &'a mut FxHashMap<Label, Block>,
    runtime_functions: &'a mut FxHashMap<Entry, Sym>,
    frame: proc::Frame,
    notes: Notes,
}
