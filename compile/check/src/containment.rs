//! Finds types that contain themselves, and so would have no size.
//!
//! Each declared type is walked once, and leaves a summary: which of its type parameters it holds
//! by value. An instance then contains the arguments at those places, so no instance is ever
//! expanded, and endless expansions do no harm.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tuco_syntax::{ExprId, ExprKind};
use tuco_types::{Declared, ObjectId, ObjectKind, TypeId, TypeKind};

use crate::checker::Checker;
use crate::report::{Checking, Reported};

/// Type parameters, by value in some type.
pub(crate) type Held = SmallVec<[TypeId; 2]>;

#[derive(Default)]
pub(crate) struct Containment {
    summaries: FxHashMap<ObjectId, Held>,
    /// The names that the walk is inside.
    trail: Vec<Step>,
}

/// A name in a cycle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Step {
    pub object: ObjectId,
    /// Set if the way leads through an argument of this instance, and not through the definition.
    pub instance: Option<TypeId>,
}

impl From<ObjectId> for Step {
    fn from(object: ObjectId) -> Self {
        Self { object, instance: None }
    }
}

enum Problem {
    Cycle(Vec<Step>),
    /// The walk reached a type whose declaration is still being checked.
    Unfinished(ObjectId),
}

impl Checker<'_> {
    /// Reports a cycle that the finished type `object` leads to, and breaks it.
    pub fn check_containment(&mut self, object: ObjectId) {
        self.containment.trail.clear();
        if let Err(Problem::Cycle(cycle)) = self.summarize(object) {
            self.break_cycle(cycle);
        }
    }

    /// A generic type as declared is in no cycle, only its instances are. So the error is at the
    /// instance that it mentions.
    fn break_cycle(&mut self, mut cycle: Vec<Step>) -> Reported {
        let (types, first) = (self.types, cycle[0].object);
        types.set_type(first, TypeId::INVALID);
        let mention =
            self.index.origin(first).filter(|_| !types.type_params(first).is_empty()).and_then(
                |origin| {
                    cycle.rotate_left(1);
                    let (file, name) =
                        (self.index.file(origin.file), types.object(cycle[0].object).name);
                    let base = |expr| {
                        if let ExprKind::Index { base, .. } = file[ExprId::new(expr)].kind {
                            Some(base)
                        } else {
                            None
                        }
                    };
                    let base = file[origin.decl]
                        .exprs
                        .clone()
                        .filter_map(base)
                        .find(|&base| file.name(base) == Some(name))?;
                    Some((origin.file, file[base].span))
                },
            );
        self.report_steps(&cycle, mention)
    }

    /// An expression inside a type declaration may not have a type whose size is not known yet.
    /// The result is the type parameters that the size depends on.
    pub fn require_size(&mut self, expr: ExprId, ty: TypeId) -> Checking<Held> {
        self.containment.trail.clear();
        let mut held = Held::new();
        match self.walk_contents(ty, &mut held) {
            Ok(()) => Ok(held),
            Err(Problem::Cycle(cycle)) => Err(self.break_cycle(cycle)),
            Err(Problem::Unfinished(object)) => {
                let path = &self.resolution.path;
                let Some(start) = path.iter().position(|&open| open == object) else {
                    return Err(self.follow_on(expr));
                };
                let through = self
                    .containment
                    .trail
                    .iter()
                    .map(|step| step.object)
                    .filter(|&name| name != object);
                Err(self.report_cycle_from_first(
                    path[start..].iter().copied().chain(through).collect(),
                ))
            }
        }
    }

    fn summarize(&mut self, object: ObjectId) -> Result<Held, Problem> {
        let (types, trail) = (self.types, &self.containment.trail);
        if let Some(known) = self.containment.summaries.get(&object) {
            return Ok(known.clone());
        }
        let declaration = types.object(object);
        let is_checked = declaration.package != Some(self.index.package)
            || !self.is_resolving_globals() && declaration.ordinal == 0;
        if is_checked && declaration.outer.is_none() && types.type_params(object).is_empty() {
            return Ok(Held::new());
        }
        if let Some(start) = trail.iter().position(|&step| step == object.into()) {
            let steps = trail[start..].iter().copied();
            let is_defined = |step: &Step| types.object(step.object).kind == ObjectKind::Type;
            let defined: Vec<_> = steps.clone().filter(is_defined).collect();
            return Err(Problem::Cycle(if defined.is_empty() { steps.collect() } else { defined }));
        }
        let definition = types.spelled_definition(object).ok_or(Problem::Unfinished(object))?;
        let mut held = Held::new();
        self.containment.trail.push(object.into());
        self.walk_contents(definition, &mut held)?;
        self.containment.trail.pop();
        self.containment.summaries.insert(object, held.clone());
        Ok(held)
    }

    fn walk_contents(&mut self, ty: TypeId, held: &mut Held) -> Result<(), Problem> {
        let types = self.types;
        match types.kind(ty) {
            &TypeKind::Array { elem, .. } => self.walk_contents(elem, held),
            TypeKind::Struct(fields) => fields
                .chunk_by(|a, b| a.ty == b.ty)
                .try_for_each(|group| self.walk_contents(group[0].ty, held)),
            TypeKind::Interface(interface) => {
                interface.embedded.iter().try_for_each(|&ty| self.walk_contents(ty, held))
            }
            TypeKind::Union(terms) => {
                terms.iter().try_for_each(|term| self.walk_contents(term.ty, held))
            }
            TypeKind::Named(declared) | TypeKind::Alias(declared) => {
                self.walk_arguments(ty, declared, held)
            }
            TypeKind::TypeParam(_) if !held.contains(&ty) => {
                held.push(ty);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn walk_arguments(
        &mut self,
        ty: TypeId,
        declared: &Declared,
        held: &mut Held,
    ) -> Result<(), Problem> {
        let (types, inner) = (self.types, self.summarize(declared.object)?);
        if inner.is_empty() {
            return Ok(());
        }
        let params =
            types.outer_params(declared.object).iter().chain(types.type_params(declared.object));
        self.containment.trail.push(Step { object: declared.object, instance: Some(ty) });
        for (_, &arg) in params.zip(&declared.all_args).filter(|(param, _)| inner.contains(param)) {
            self.walk_contents(arg, held)?;
        }
        self.containment.trail.pop();
        Ok(())
    }

    /// The names through which `definition` would make `object` stand for itself. For a defined
    /// type that is a chain of plain names. An alias has no identity of its own, so it may not
    /// occur anywhere in its own expansion.
    pub fn cycle_of_names(&self, object: ObjectId, definition: TypeId) -> Option<Vec<ObjectId>> {
        let types = self.types;
        let (mut cycle, mut next) = (vec![object], Some(definition));
        while let Some(TypeKind::Named(declared) | TypeKind::Alias(declared)) =
            next.map(|ty| types.kind(ty))
        {
            if declared.object == object {
                return Some(cycle);
            }
            cycle.push(declared.object);
            next = types.spelled_definition(declared.object);
        }
        cycle.truncate(1);
        let is_alias = types.object(object).kind == ObjectKind::Alias;
        (is_alias && self.expands_to(definition, &mut cycle, &mut FxHashSet::default()))
            .then_some(cycle)
    }

    fn expands_to(
        &self,
        ty: TypeId,
        chain: &mut Vec<ObjectId>,
        seen: &mut FxHashSet<TypeId>,
    ) -> bool {
        if !seen.insert(ty) {
            return false;
        }
        let kind = self.types.kind(ty);
        if let TypeKind::Alias(alias) = kind {
            if alias.object == chain[0] {
                return true;
            }
            chain.push(alias.object);
            if self
                .types
                .spelled_definition(alias.object)
                .is_some_and(|target| self.expands_to(target, chain, seen))
            {
                return true;
            }
            chain.pop();
        }
        let mut found = false;
        kind.for_each_part(|part| found = found || self.expands_to(part, chain, seen));
        found
    }
}
