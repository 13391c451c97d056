//! Keeps each function's stages, and makes the first of them on demand.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use tuco_base::Diagnostic;
use tuco_ir::{Body, Expr, Extent, FuncDecl, FuncId, FuncKey, Intrinsic, Pragmas, Summary};
use tuco_types::{ObjectId, TypeId};

use crate::inline::{self, Estimate, Obstacle};
use crate::{Middle, Options, instantiate, prune, simplify, specialize, wrapper};

/// The most nodes in a type argument, written out as symbol names need it.
const MAX_TYPE_ARGUMENT: u32 = 100_000;
/// The most nodes in all the instances and specialized copies that one package needs.
const MAX_INSTANCE_NODES: u64 = 50_000_000;
/// Even an empty function takes about as much memory and time as this many nodes.
const NODES_PER_FUNCTION: u64 = 100;

#[derive(Default)]
pub(crate) struct Slot {
    facts: OnceLock<Facts>,
    template: OnceLock<Option<Box<Body>>>,
    /// A body that only its own function needs, waiting for the next stage.
    pending: Mutex<Option<Box<Body>>>,
    source: OnceLock<Box<Source>>,
    pub cost: OnceLock<Result<u32, Obstacle>>,
    pub summary: OnceLock<Summary>,
    pub finished: OnceLock<Box<Body>>,
}

/// What is known about a function without looking at its body.
#[derive(Clone, Copy)]
pub(crate) struct Facts {
    pub origin: Origin,
    pub pragmas: Pragmas,
    pub intrinsic: Option<Intrinsic>,
    /// What a call adds to its caller's inlining cost, where that does not follow from the body.
    pub fixed_charge: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Own,
    Imported(ObjectId),
    /// A generic function without type arguments, from any package.
    Generic(ObjectId),
    /// An instance, a wrapper, or specialized code.
    Shared,
}

/// A function as callers see it when they consider inlining it.
pub(crate) struct Source {
    /// Simplified, with nothing inlined. It is kept only if one of the other fields lets it be
    /// inlined, or if it is imported.
    pub body: Option<Body>,
    pub estimate: Result<Estimate, Obstacle>,
    pub extent: Option<Extent>,
    pub hot_size: Option<u32>,
    /// Its own recursive calls are inlined, once.
    pub unfolds: bool,
}

impl Middle<'_> {
    pub(crate) fn slot(&self, func: FuncId) -> &Slot {
        loop {
            if let Some(slot) = self.slots.get(func.index()) {
                return slot;
            }
            if self.slots.count() <= func.index() {
                self.slots.push(Slot::default());
            } else {
                // Another thread is in the middle of adding this very slot.
                std::thread::yield_now();
            }
        }
    }

    pub(crate) fn declare(&self, decl: FuncDecl) {
        let (slot, body) = (self.slot(decl.id), decl.body.map(Box::new));
        match self.facts(decl.id).origin {
            Origin::Generic(_) => _ = slot.template.set(body),
            // A literal is declared at each of its uses.
            _ if slot.source.get().is_some() => {}
            _ => *slot.pending.lock() = body,
        }
    }

    pub(crate) fn facts(&self, func: FuncId) -> &Facts {
        self.slot(func).facts.get_or_init(|| {
            let (program, types) = (&self.program, self.program.types);
            let &FuncKey::Declared(object, ref type_args) = program.funcs.key(func) else {
                let origin = if program.is_shared(func) { Origin::Shared } else { Origin::Own };
                return Facts {
                    origin,
                    pragmas: program.pragmas(func),
                    intrinsic: None,
                    fixed_charge: None,
                };
            };
            let origin = match () {
                _ if !type_args.is_empty() => Origin::Shared,
                _ if !types.type_params(object).is_empty() => Origin::Generic(object),
                _ if types.object(object).package == Some(program.package) => Origin::Own,
                _ => Origin::Imported(object),
            };
            let intrinsic = program.intrinsic(func);
            let fixed_charge = intrinsic.map(|_| 0).or_else(|| inline::fixed_charge(types, object));
            Facts { origin, pragmas: program.linkage(object).pragmas, intrinsic, fixed_charge }
        })
    }

    pub(crate) fn template(&self, generic: ObjectId) -> Option<&Body> {
        let load = || self.program.imports.body(&self.program, generic).map(Box::new);
        self.slot(self.program.funcs.declared(generic)).template.get_or_init(load).as_deref()
    }

    /// It depends on no other function's analysis, so threads that wait for each other here cannot
    /// deadlock.
    pub(crate) fn source(&self, func: FuncId) -> &Source {
        self.slot(func).source.get_or_init(|| Box::new(self.make_source(func)))
    }

    /// A body for the second stage to change.
    pub(crate) fn take_source(&self, func: FuncId) -> Option<Box<Body>> {
        let kept = self.source(func).body.clone().map(Box::new);
        kept.or_else(|| self.slot(func).pending.lock().take())
    }

    fn make_source(&self, func: FuncId) -> Source {
        let options = self.options_for(func);
        let unmeasured = |body| Source {
            body,
            estimate: Err(Obstacle::NoBody),
            extent: None,
            hot_size: None,
            unfolds: false,
        };
        let Some(mut body) = self.fetch(func) else { return unmeasured(None) };
        if let Origin::Imported(_) = self.facts(func).origin {
            prune::record_flags(self.program.types, &mut body);
            return unmeasured(Some(body));
        }
        self.prune(func, &mut body, options.optimize);
        let mut extent = None;
        let mut hot_size = None;
        let mut unfolds = false;
        let estimate = inline::check_declaration(self, func, options).and_then(|()| {
            // Only an instance has much to lose by being simplified, so a large function need not
            // be, twice.
            if self.facts(func).origin == Origin::Own {
                inline::check_size(self, func, &body)?;
            }
            simplify::run(self, func, &mut body, Options { inline: false, ..options });
            self.prune(func, &mut body, options.optimize);
            let estimate = inline::estimate_function(self, &body);
            let is_cheap = estimate.as_ref().is_ok_and(|estimate| estimate.callees.is_empty());
            if !is_cheap && !options.runtime_package {
                (extent, unfolds) = inline::measure(self, func, &body);
                hot_size = inline::measure_for_profile(self, func, &body);
            }
            estimate
        });
        if estimate.is_ok() || extent.is_some() || hot_size.is_some() || unfolds {
            return Source { body: Some(body), estimate, extent, hot_size, unfolds };
        }
        *self.slot(func).pending.lock() = Some(Box::new(body));
        Source { body: None, estimate, extent, hot_size, unfolds }
    }

    fn fetch(&self, func: FuncId) -> Option<Body> {
        match (self.facts(func).origin, self.program.funcs.key(func)) {
            (Origin::Imported(object), _) => self.program.imports.body(&self.program, object),
            (Origin::Shared, &FuncKey::Method(receiver, name)) => {
                Some(wrapper::build(&self.program, receiver, name))
            }
            (Origin::Shared, &FuncKey::Bound(method)) => Some(wrapper::bind(&self.program, method)),
            (Origin::Shared, FuncKey::Declared(generic, type_args)) => {
                self.instance(*generic, type_args)
            }
            (_, &FuncKey::Specialized { instance, param, callee }) => {
                let FuncKey::Declared(generic, type_args) = self.program.funcs.key(instance) else {
                    return None;
                };
                let body = self.instance(*generic, type_args)?;
                Some(specialize::bind(&self.program, body, param as usize, callee))
            }
            _ => self.slot(func).pending.lock().take().map(|body| *body),
        }
    }

    /// Makes a body, and counts it against the package's bound.
    fn instance(&self, generic: ObjectId, type_args: &[TypeId]) -> Option<Body> {
        let types = self.program.types;
        let template = self.template(generic)?;
        let type_nodes: u64 = type_args.iter().map(|&arg| u64::from(types.weight(arg))).sum();
        let nodes =
            NODES_PER_FUNCTION + type_nodes + (template.exprs.len() + template.stmts.len()) as u64;

        let earlier = self.instance_nodes.fetch_add(nodes, Ordering::Relaxed);
        if earlier > MAX_INSTANCE_NODES {
            return None;
        }
        let problem = if type_args.iter().any(|&arg| types.weight(arg) > MAX_TYPE_ARGUMENT) {
            format!("needs a type argument of more than {MAX_TYPE_ARGUMENT} parts")
        } else if earlier + nodes > MAX_INSTANCE_NODES {
            format!("takes the package's instances past {MAX_INSTANCE_NODES} nodes")
        } else {
            return self.without_faulty_types(instantiate::run(&self.program, template, type_args));
        };

        // One error is enough, and what remains to instantiate may be vast.
        self.instance_nodes.fetch_add(MAX_INSTANCE_NODES + 1, Ordering::Relaxed);
        let message =
            format!("instantiation limit exceeded: {} {problem}", types.object_name(generic));
        self.errors.lock().push(Diagnostic::new(types.object(generic).pos, message));
        None
    }

    /// Type arguments can make a type that would be refused if it were written out.
    fn without_faulty_types(&self, body: Body) -> Option<Body> {
        let types = self.program.types;
        let fault_in =
            |expr: &Expr| Some(Diagnostic::new(expr.pos, types.fault(types.underlying(expr.ty))?));
        let Some(error) = body.exprs.values().iter().find_map(fault_in) else { return Some(body) };
        self.errors.lock().push(error);
        None
    }
}
