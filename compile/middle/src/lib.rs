//! The middle end: from IR as built to IR that is ready for SSA. `docs/middle-end.md` explains the
//! design.
//!
//! Each function goes through three stages:
//! 1. Its *source* is fetched, instantiated or generated, and simplified. That is what callers
//!    inline.
//! 2. Calls are devirtualized and inlined, and closures' captures are worked out. No function waits
//!    for another.
//! 3. Escape analysis runs bottom-up over the calls that remain.
//!
//! Invariant: the linker may keep any package's copy of an instance or wrapper, so what becomes of
//! such a function depends only on what its own package and its callees export, never on this
//! compilation's options or on the order of work.

mod captures;
mod components;
mod describe;
mod escape;
mod implementers;
mod inline;
mod instantiate;
mod loops;
mod profile;
mod prune;
mod simplify;
mod source;
mod specialize;
mod wrapper;

use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tuco_base::{BitSet, Diagnostic, Pos};
use tuco_ir::{Body, FuncDecl, FuncId, Pragmas, Program, Summary};
use tuco_platform::Release;
use tuco_types::TypeId;

use crate::implementers::Implementers;
pub use crate::profile::Guide;
use crate::source::{Origin, Slot};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Off under `-N`, which keeps every named variable.
    pub optimize: bool,
    /// Off under `-l`.
    pub inline: bool,
    /// Makes it an error for a variable or closure to escape.
    pub runtime_package: bool,
    /// `-std`.
    pub is_standard: bool,
    /// Whether a closure has the same name wherever the function that holds it is inlined.
    pub keeps_closure_names: bool,
    /// The count of `-m` flags.
    pub remark_level: u8,
    /// Under `-race`, the release, which says whose accesses the detector sees.
    pub race: Option<&'static Release>,
}

/// The functions of one compilation, in all their stages. Queries may come from any thread.
pub struct Middle<'a> {
    program: Program<'a>,
    options: Options,
    guide: Option<Guide<'a>>,
    implementers: Implementers,
    /// Indexed by `FuncId`.
    slots: boxcar::Vec<Slot>,
    /// Held while inlining costs are assigned, so that nobody sees half of a cycle.
    costing: Mutex<()>,
    /// The size of all instances and specialized copies so far.
    instance_nodes: AtomicU64,
    errors: Mutex<Vec<Diagnostic>>,
    remarks: Mutex<Vec<Diagnostic>>,
}

/// A function after inlining.
struct Inlined {
    func: FuncId,
    body: Box<Body>,
    /// The functions that it still calls directly.
    callees: Vec<FuncId>,
    /// The expressions that name a variable which the source reached through a pointer.
    were_indirect: BitSet,
}

impl<'a> Middle<'a> {
    /// `types` are the named types that the package declares.
    pub fn new(
        program: Program<'a>,
        funcs: Vec<FuncDecl>,
        types: &[TypeId],
        guide: Option<Guide<'a>>,
        options: Options,
    ) -> Self {
        let (costing, instance_nodes, errors, remarks) = Default::default();
        let middle = Self {
            program,
            options,
            guide,
            implementers: Implementers::new(types),
            slots: boxcar::Vec::new(),
            costing,
            instance_nodes,
            errors,
            remarks,
        };
        funcs.into_iter().for_each(|decl| middle.declare(decl));
        middle
    }

    /// Finishes `roots`, and the instances and wrappers that they call. Imported, generic and
    /// finished functions are skipped. Calls must not overlap, and if there are
    /// [`errors`](Self::errors) afterwards bodies may be missing.
    pub fn analyze(&self, roots: &[FuncId]) {
        let mut seen = FxHashSet::default();
        let mut is_new = |func: &FuncId| seen.insert(*func) && self.needs_analysis(*func);
        let mut wave: Vec<FuncId> = roots.iter().copied().filter(&mut is_new).collect();
        let mut inlined = Vec::new();
        while !wave.is_empty() {
            wave.par_iter().for_each(|&func| _ = self.source(func));
            let start = inlined.len();
            inlined.par_extend(wave.par_iter().filter_map(|&func| self.inline_calls(func)));
            specialize::ration(self, &mut inlined[start..]);
            wave = inlined[start..]
                .iter()
                .flat_map(|done| &done.callees)
                .copied()
                .filter(&mut is_new)
                .collect();
        }
        escape::run(self, inlined);
    }

    /// The final body of an analyzed function, if it has one.
    pub fn body(&self, func: FuncId) -> Option<&Body> {
        self.slot(func).finished.get().map(|body| &**body)
    }

    /// What callers may know about an analyzed or imported function.
    pub fn summary(&self, func: FuncId) -> &Summary {
        self.slot(func).summary.get_or_init(|| match self.facts(func).origin {
            Origin::Imported(object) => self.program.imports.summary(&self.program, object),
            _ => Summary { leaks: escape::leaks_without_body(self, func), ..Summary::default() },
        })
    }

    /// What importers need of a function's code: its template if it is generic, and its source if
    /// it may be inlined.
    pub fn exported_body(&self, func: FuncId) -> Option<&Body> {
        match self.facts(func).origin {
            Origin::Generic(object) => self.template(object),
            _ if self.inline_cost(func).is_ok()
                || self.public_extent(func).is_some()
                || self.hot_size(func).is_some() =>
            {
                self.source(func).body.as_ref()
            }
            _ => None,
        }
    }

    /// The errors so far, in source order.
    pub fn errors(&self) -> Vec<Diagnostic> {
        self.sorted(&self.errors)
    }

    /// What `-m` asked for, in source order.
    pub fn remarks(&self) -> Vec<Diagnostic> {
        self.sorted(&self.remarks)
    }

    fn needs_analysis(&self, func: FuncId) -> bool {
        matches!(self.facts(func).origin, Origin::Own | Origin::Shared)
            && self.slot(func).summary.get().is_none()
    }

    /// The second stage.
    fn inline_calls(&self, func: FuncId) -> Option<Inlined> {
        let mut body = self.take_source(func)?;
        let options = self.options_for(func);
        inline::remark_on_cost(self, func, &body, options);
        let were_indirect = simplify::run(self, func, &mut body, options);
        wrapper::call_bound_methods(&self.program, &mut body);
        let callees = self.prune(func, &mut body, options.optimize);
        captures::run(self.program.types, &mut body);
        Some(Inlined { func, body, callees, were_indirect })
    }

    fn prune(&self, func: FuncId, body: &mut Body, optimize: bool) -> Vec<FuncId> {
        if self.options.race.is_some() && !self.hides_accesses(func) {
            prune::run_for_race_detector(self.program.types, body, optimize)
        } else {
            prune::run(self.program.types, body, optimize)
        }
    }

    /// Whether the race detector is on, and must not see what a function does.
    fn hides_accesses(&self, func: FuncId) -> bool {
        self.options.race.is_some_and(|release| release.hides_accesses(self.program.home(func)))
    }

    fn options_for(&self, func: FuncId) -> Options {
        if self.facts(func).origin != Origin::Shared {
            return self.options;
        }
        let remark_level = if describe::is_declared_here(&self.program, func) {
            self.options.remark_level
        } else {
            0
        };
        let pragmas = self.facts(func).pragmas;
        Options {
            optimize: !pragmas.contains(Pragmas::UNOPTIMIZED),
            inline: !pragmas.intersects(Pragmas::UNOPTIMIZED | Pragmas::WITHOUT_INLINING),
            runtime_package: false,
            remark_level,
            ..self.options
        }
    }

    fn remark(&self, body: &Body, pos: Pos, message: String) {
        self.remarks.lock().push(Diagnostic::new(outermost(body, pos), message));
    }

    fn sorted(&self, diagnostics: &Mutex<Vec<Diagnostic>>) -> Vec<Diagnostic> {
        let mut diagnostics = diagnostics.lock().clone();
        let place = |pos: Pos| (self.program.types.names.text(pos.file), pos.line(), pos.column());
        diagnostics.sort_by(|a, b| (place(a.pos), &a.message).cmp(&(place(b.pos), &b.message)));
        diagnostics.dedup();
        diagnostics
    }
}

/// Where the function's own text has what brought about the code at `pos`.
fn outermost(body: &Body, mut pos: Pos) -> Pos {
    while let Some(site) = pos.site {
        pos = body.inlined[site].call;
    }
    pos
}
