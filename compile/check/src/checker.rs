//! The state of one thread's checking, and how results get recorded.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_base::Name;
use tuco_syntax::{DeclKind, Diagnostic, ExprId, ExprKind, File, FileId, Span, StmtId};
use tuco_types::{Constant, ObjectId, PackageId, Signature, TypeId, Types};

use crate::constraint::{InterfaceCycle, interface_cycle_errors};
use crate::containment::Containment;
use crate::expansion::Flow;
use crate::expr::Operand;
use crate::index::{GlobalId, Index};
use crate::report::Reported;
use crate::resolve::Resolution;
use crate::scope::{Binding, Scopes};
use crate::{ExprFacts, Facts, Meaning, Mode, TopDecl};

/// The most nodes that a type may have when it is written out with all aliases expanded.
pub(crate) const HEAVIEST_TYPE: u32 = 1 << 20;

pub(crate) fn heavy_type_error(file: FileId, span: Span) -> Diagnostic {
    Diagnostic::new(
        file,
        span,
        format!("type is too complex: written out, it has more than {HEAVIEST_TYPE} parts"),
    )
}

pub(crate) struct Checker<'a> {
    pub types: &'a Types,
    pub index: &'a Index<'a>,
    pub env: Env<'a>,
    /// Those of the top-level declaration that `env` is in.
    pub facts: Facts,
    pub findings: Findings,
    pub scopes: Scopes,
    pub resolution: Resolution<'a>,
    pub containment: Containment,
    pub local_constants: Vec<(TypeId, Constant)>,
    /// Counts calls and receives, which keep `len` of an array from being constant.
    pub effects: u32,
    /// The loops, switches and selects that some `break` leaves.
    pub broken_out_of: FxHashSet<StmtId>,
    /// Types that are known to implement interfaces.
    pub implementations: FxHashSet<(TypeId, TypeId)>,
    /// Stand-ins that own copies of generic functions' type parameters, by function and number of
    /// the copy.
    pub param_copies: FxHashMap<(ObjectId, usize), ObjectId>,
    /// The packages that messages about the current declaration have named.
    pub mentioned_packages: RefCell<FxHashSet<PackageId>>,
}

/// Where in the package the checker is.
#[derive(Clone, Copy)]
pub(crate) struct Env<'a> {
    pub file: &'a File,
    /// The object whose declaration this is part of.
    pub global: GlobalId,
    pub iota: Option<u32>,
    /// A constant that repeats an earlier expression takes the blame for that expression's errors.
    pub blame: Option<Span>,
    pub in_type_params: bool,
    /// The innermost function, and its `FuncType`.
    pub function: Option<(&'a Signature, ExprId)>,
}

impl<'a> Env<'a> {
    pub fn at_top_level(file: &'a File, global: GlobalId) -> Self {
        Self { file, global, iota: None, blame: None, in_type_params: false, function: None }
    }
}

/// A function literal at package level or in a type declaration. Its body waits until all objects
/// have types.
pub(crate) struct PendingLiteral<'a> {
    pub env: Env<'a>,
    pub visible: Vec<Binding>,
    pub ty: ExprId,
    pub signature: &'a Signature,
    pub body: StmtId,
}

/// What a checker contributes to the package as a whole, in no particular order.
#[derive(Default)]
pub(crate) struct Findings {
    pub diagnostics: Vec<Diagnostic>,
    /// They count only if the package is otherwise valid.
    pub interface_cycles: Vec<InterfaceCycle>,
    /// Errors that count only if there are no others.
    pub follow_ons: Vec<Diagnostic>,
    pub met_syntax_error: bool,
    /// The first object's declaration refers to the second.
    pub references: Vec<(GlobalId, GlobalId)>,
    pub flows: Vec<Flow>,
}

impl Findings {
    pub fn merged(mut self, mut other: Self) -> Self {
        self.diagnostics.append(&mut other.diagnostics);
        self.interface_cycles.append(&mut other.interface_cycles);
        self.follow_ons.append(&mut other.follow_ons);
        self.met_syntax_error |= other.met_syntax_error;
        self.references.append(&mut other.references);
        self.flows.append(&mut other.flows);
        self
    }

    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        let is_echo = |error: &Diagnostic| {
            let details =
                error.notes.iter().filter(|note| note.place.is_none()).map(|note| &note.message);
            details.chain([&error.message]).any(|text| text.contains("invalid type"))
        };
        let (echoes, causes): (Vec<_>, Vec<_>) = self.diagnostics.into_iter().partition(is_echo);
        let mut errors =
            [causes, echoes, interface_cycle_errors(self.interface_cycles), self.follow_ons]
                .into_iter()
                .find(|list| !list.is_empty() || self.met_syntax_error)
                .unwrap_or_default();
        // As with gc, what is unused comes after any other fault in the same place.
        let place = |error: &Diagnostic| {
            (error.file, error.span.start, error.message.ends_with("not used"))
        };
        errors.sort_by(|a, b| (place(a), &a.message).cmp(&(place(b), &b.message)));
        errors.dedup();
        errors
    }
}

impl<'a> Checker<'a> {
    pub fn new(index: &'a Index<'a>) -> Self {
        Self {
            types: index.types,
            index,
            env: Env::at_top_level(&index.files[0], GlobalId::new(0)),
            facts: Facts::default(),
            findings: Findings::default(),
            scopes: Scopes::default(),
            resolution: Resolution::default(),
            containment: Containment::default(),
            local_constants: Vec::new(),
            effects: 0,
            broken_out_of: FxHashSet::default(),
            implementations: FxHashSet::default(),
            param_copies: FxHashMap::default(),
            mentioned_packages: RefCell::default(),
        }
    }

    /// Checks the function bodies in one top-level declaration, and gives its facts their final
    /// form.
    pub fn check_bodies(
        &mut self,
        number: usize,
        decl: &mut TopDecl,
        literals: Vec<PendingLiteral<'a>>,
    ) {
        let file = &self.index.files[decl.file.index()];
        self.env = Env::at_top_level(file, self.index.first_globals[number]);
        self.facts = std::mem::take(&mut decl.facts);
        self.broken_out_of.clear();
        self.mentioned_packages.get_mut().clear();
        if let DeclKind::Func(function) = &file[decl.decl].kind {
            self.declared_function_body(decl.objects[0], function);
        }
        literals.into_iter().for_each(|literal| self.pending_literal(literal));
        self.report_unused_locals();
        self.canonicalize_facts();
        decl.facts = std::mem::take(&mut self.facts);
    }

    fn report_unused_locals(&mut self) {
        for id in self.facts.locals.ids() {
            let local = self.facts.locals[id];
            if !local.used {
                error!(self, local.ident, "declared and not used: {}", local.name);
            }
        }
    }

    fn canonicalize_facts(&mut self) {
        let (types, facts) = (self.types, &mut self.facts);
        let mut too_heavy = None;
        for (offset, expr) in facts.exprs.iter_mut().enumerate() {
            expr.ty = types.canonical(expr.ty.spelled_default());
            if expr.ty > TypeId::SPELLED_ANY
                && too_heavy.is_none()
                && types.weight(expr.ty) > HEAVIEST_TYPE
            {
                too_heavy = Some(ExprId::new(facts.first_expr + offset));
            }
        }
        facts.locals.values_mut().iter_mut().for_each(|local| local.ty = types.canonical(local.ty));
        for selection in &mut facts.selections {
            selection.member.target = types.canonical_target(selection.member.target);
        }
        facts
            .instances
            .iter_mut()
            .flat_map(|instance| &mut instance.args)
            .for_each(|arg| *arg = types.canonical(*arg));
        facts.clause_locals.sort_unstable();
        facts.constant_ranges.sort_unstable();
        if let Some(expr) = too_heavy {
            self.refuse_heavy_type(expr);
        }
    }

    pub fn refuse_heavy_type(&mut self, expr: ExprId) -> Reported {
        self.emit(heavy_type_error(self.env.file.source.id, self.env.file[expr].span))
    }

    #[inline]
    pub fn kind_of(&self, expr: ExprId) -> ExprKind {
        self.env.file[expr].kind
    }

    /// The name of an expression that the grammar makes an identifier.
    pub fn name_of(&self, ident: ExprId) -> Name {
        self.env.file.name(ident).unwrap_or(Name::BLANK)
    }

    /// The span from an expression's operator, bracket or dot to its end.
    pub fn operator_span(&self, expr: ExprId) -> Span {
        Span::new(self.env.file[expr].pos, self.env.file[expr].span.end)
    }

    #[inline]
    pub fn record(&mut self, x: &Operand) {
        let Some(old) = self.facts.get_mut(x.expr).map(|facts| facts.meaning) else { return };
        let meaning = match (x.mode, old) {
            (Mode::Constant, Meaning::Constant(index)) => {
                self.facts.constants[index as usize] = x.value.clone();
                old
            }
            (Mode::Constant, _) => {
                self.facts.constants.push(x.value.clone());
                Meaning::Constant(self.facts.constants.len() as u32 - 1)
            }
            _ => x.meaning,
        };
        self.record_as(x.expr, x.mode, x.ty, meaning);
    }

    #[inline]
    pub fn record_as(&mut self, expr: ExprId, mode: Mode, ty: TypeId, meaning: Meaning) {
        if let Some(facts) = self.facts.get_mut(expr) {
            *facts = ExprFacts { ty, mode, comma_ok: false, meaning };
        }
    }

    pub fn record_type(&mut self, expr: ExprId, ty: TypeId) -> TypeId {
        self.record_as(expr, Mode::Type, ty, Meaning::None);
        ty
    }
}
