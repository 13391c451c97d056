//! Gives constants, variables and type names their types. Package-level ones are resolved at their
//! first mention, which is also where cycles among declarations come to light.

use smallvec::{SmallVec, smallvec};
use tuco_base::{IdVec, List};
use tuco_syntax::{DeclId, DeclKind, Diagnostic, ExprId, ExprKind, Field, FileId, Span};
use tuco_types::{Constant, ObjectId, ObjectKind, TypeId, TypeKind};

use crate::assign::{Context, Destination};
use crate::checker::{Checker, Env, HEAVIEST_TYPE, PendingLiteral, heavy_type_error};
use crate::containment::Step;
use crate::index::GlobalId;
use crate::report::{Checking, Reported};
use crate::scope::Entity;
use crate::{Facts, Mode, TopDecl};

/// The longest chain of declarations that each wait for the next.
const LONGEST_CHAIN: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Waiting,
    /// At this place in the path.
    Active(usize),
    Done,
}

type Postponed<'a> = Box<dyn FnOnce(&mut Checker<'a>) + Send + 'a>;

#[derive(Default)]
pub(crate) struct Resolution<'a> {
    /// Empty once all package-level objects are resolved.
    progress: IdVec<GlobalId, Progress>,
    /// The objects whose declarations are being checked, outermost first.
    pub path: Vec<ObjectId>,
    /// How many of those are type names.
    pub open_types: usize,
    /// The type names that have been started since none was open.
    recent_types: Vec<ObjectId>,
    postponed: Vec<(Env<'a>, Postponed<'a>)>,
    /// By top-level declaration, but for the current one, whose facts the checker holds.
    parked_facts: Vec<Facts>,
    literals: Vec<Vec<PendingLiteral<'a>>>,
}

impl<'a> Checker<'a> {
    /// Resolves all package-level objects, and returns each declaration's function literals.
    pub fn resolve_globals(&mut self, decls: &mut [TopDecl]) -> Vec<Vec<PendingLiteral<'a>>> {
        let globals = &self.index.globals;
        self.resolution.progress.reset(globals.len(), Progress::Waiting);
        self.resolution.parked_facts =
            decls.iter_mut().map(|decl| std::mem::take(&mut decl.facts)).collect();
        self.resolution.literals.resize_with(decls.len(), Vec::new);
        self.swap_facts();
        // Types go first, so that a value seldom meets one that is unfinished.
        for wanted in [Some(ObjectKind::Type), Some(ObjectKind::Alias), None] {
            for (id, global) in globals.iter() {
                if wanted.is_none_or(|kind| self.types.object(global.object).kind == kind) {
                    self.resolve(id);
                }
            }
        }
        self.swap_facts();
        self.resolution.progress.clear();
        self.run_postponed();
        decls
            .iter_mut()
            .zip(self.resolution.parked_facts.drain(..))
            .for_each(|(decl, facts)| decl.facts = facts);
        std::mem::take(&mut self.resolution.literals)
    }

    /// Takes the facts of the current declaration out of their parking place, or puts them back.
    fn swap_facts(&mut self) {
        if let Some(global) = self.index.globals.get(self.env.global) {
            std::mem::swap(&mut self.facts, &mut self.resolution.parked_facts[global.number]);
        }
    }

    pub fn is_resolving_globals(&self) -> bool {
        !self.resolution.progress.is_empty()
    }

    pub fn postpone_literal(&mut self, literal: PendingLiteral<'a>) {
        self.resolution.literals[self.index.globals[self.env.global].number].push(literal);
    }

    /// Runs a check once every type that it may look at is complete.
    #[inline]
    pub fn when_complete(&mut self, check: impl FnOnce(&mut Self) + Send + 'a) {
        if self.is_resolving_globals() || self.resolution.open_types > 0 {
            self.resolution.postponed.push((self.env, Box::new(check)));
        } else {
            check(self);
        }
    }

    fn run_postponed(&mut self) {
        let env = self.env;
        for (then, check) in std::mem::take(&mut self.resolution.postponed) {
            self.env = then;
            check(self);
        }
        self.env = env;
    }

    /// Notes that the current declaration mentions a package-level object, and resolves that.
    #[inline]
    pub fn refer_to(&mut self, global: GlobalId) -> Checking {
        let object = self.index.globals[global].object;
        let kind = self.types.object(object).kind;
        if !matches!(kind, ObjectKind::Type | ObjectKind::Alias) {
            self.note_reference(global);
        }
        match self.resolution.progress.get(self.leader(global)) {
            None | Some(Progress::Done) => Ok(()),
            // A function may be mentioned in its own signature, and a variable once it has a type.
            Some(Progress::Active(_))
                if kind == ObjectKind::Func
                    || kind == ObjectKind::Var
                        && self.types.spelled_definition(object).is_some() =>
            {
                Ok(())
            }
            Some(&Progress::Active(start)) => self.judge_cycle(start),
            Some(Progress::Waiting) if self.resolution.path.len() < LONGEST_CHAIN => {
                self.resolve(global);
                Ok(())
            }
            Some(Progress::Waiting) => {
                let name = self.index.globals[self.env.global].origin.name;
                bail!(
                    self,
                    name,
                    "chain of declarations that refer to one another is longer than {LONGEST_CHAIN}"
                )
            }
        }
    }

    /// Only initializers and function bodies count for the order of initialization; signatures do
    /// not.
    #[inline]
    pub fn note_reference(&mut self, global: GlobalId) {
        let is_value = |kind| matches!(kind, Some(ObjectKind::Const | ObjectKind::Var));
        if !self.is_resolving_globals()
            || is_value(self.object_kind(Entity::Global(self.env.global)))
        {
            self.findings.references.push((self.env.global, global));
        }
    }

    pub fn refer_to_local_type(&mut self, object: ObjectId) -> Checking {
        let path = if self.is_resolving_globals() { &[][..] } else { &self.resolution.path };
        path.iter().position(|&open| open == object).map_or(Ok(()), |start| self.judge_cycle(start))
    }

    /// Makes sure that a method of this package has its signature, unless that is what is being
    /// worked out.
    pub fn resolve_method(&mut self, method: ObjectId) {
        if self.is_resolving_globals()
            && let Some(&global) = self.index.by_object.get(&method)
        {
            match self.resolution.progress[global] {
                Progress::Active(start) => _ = self.judge_cycle(start),
                _ => self.resolve(global),
            }
        }
    }

    /// Variables that share one expression, or one type and no expression, are resolved with the
    /// first of them.
    pub fn leader(&self, id: GlobalId) -> GlobalId {
        let global = &self.index.globals[id];
        match global.position > 0 && self.index.shares_initializer(global) {
            true => self.index.first_globals[global.number],
            false => id,
        }
    }

    fn resolve(&mut self, id: GlobalId) {
        let id = self.leader(id);
        if self.resolution.progress[id] != Progress::Waiting {
            return;
        }
        let global = self.index.globals[id];
        let (file, decl) = (self.index.file(global.origin.file), global.origin.decl);
        self.resolution.progress[id] = Progress::Active(self.resolution.path.len());
        self.resolution.path.push(global.object);
        self.swap_facts();
        let (outer, effects) =
            (std::mem::replace(&mut self.env, Env::at_top_level(file, id)), self.effects);
        self.swap_facts();
        self.in_fresh_block(|this| match file[decl].kind {
            DeclKind::Const { .. } => {
                let (ty, value) = this.constant_spec(decl, global.position);
                this.types.set_value(global.object, value);
                this.define(global.object, ty);
            }
            DeclKind::Var { names, ty, values } => this.global_variables(id, names, ty, values),
            DeclKind::Type { type_params, ty, .. } => {
                this.type_spec(global.object, decl, type_params, ty)
            }
            DeclKind::Func(function) => this.function_signature(global.object, &function),
            DeclKind::Import { .. } => unreachable!("imports declare no objects"),
        });
        self.swap_facts();
        (self.env, self.effects) = (outer, effects);
        self.swap_facts();
        self.resolution.path.pop();
        self.resolution.progress[id] = Progress::Done;
    }

    /// Sets an object's type, unless a cycle has already made it invalid.
    pub fn define(&self, object: ObjectId, ty: TypeId) {
        if self.types.spelled_definition(object).is_none() {
            self.types.set_type(object, ty);
        }
    }

    /// Decides whether the declarations from `start` to the end of the path may lead back to the
    /// first of them.
    fn judge_cycle(&mut self, start: usize) -> Checking {
        let (types, cycle) = (self.types, &self.resolution.path[start..]);
        let kinds = || cycle.iter().rev().map(|&object| types.object(object).kind);
        let is_value = |kind| matches!(kind, ObjectKind::Const | ObjectKind::Var);
        let is_generic_type = |&object: &ObjectId| {
            matches!(types.object(object).kind, ObjectKind::Type | ObjectKind::Alias)
                && !types.type_params(object).is_empty()
        };
        // A cycle among values alone is reported with the order of initialization.
        if kinds().all(is_value)
            || self.env.in_type_params && cycle.iter().any(is_generic_type)
            || !kinds().any(is_value) && kinds().any(|kind| kind == ObjectKind::Type)
        {
            return Ok(());
        }
        types.set_type(cycle[0], TypeId::INVALID);
        Err(self.report_cycle_from_first(cycle.to_vec()))
    }

    /// Reports a cycle at the member that comes first in the source.
    pub fn report_cycle_from_first(&mut self, mut cycle: Vec<ObjectId>) -> Reported {
        let place = |&index: &usize| {
            self.index.origin(cycle[index]).map(|origin| (origin.file, origin.name))
        };
        let first = (0..cycle.len()).filter(|index| place(index).is_some()).min_by_key(place);
        cycle.rotate_left(first.unwrap_or(0));
        self.report_cycle(&cycle, None)
    }

    /// The error is at the first member's declaration, unless `at` is given.
    pub fn report_cycle(&mut self, cycle: &[ObjectId], at: Option<(FileId, Span)>) -> Reported {
        let steps: Vec<_> = cycle.iter().copied().map(Step::from).collect();
        self.report_steps(&steps, at)
    }

    pub fn report_steps(&mut self, cycle: &[Step], at: Option<(FileId, Span)>) -> Reported {
        let types = self.types;
        let name = |Step { object, instance }| {
            if let Some(instance) = instance.filter(|_| self.is_release_since(27)) {
                return text!(self, "{}", instance);
            }
            match types.object(object).package.map(|package| self.qualifier(package)) {
                Some(qualifier) if !qualifier.is_empty() => {
                    format!("{qualifier}.{}", types.object_name(object))
                }
                _ => types.object_name(object).to_owned(),
            }
        };
        let place =
            |step: Step| self.index.origin(step.object).map(|origin| (origin.file, origin.name));
        let first = name(cycle[0]);
        let message = match (
            matches!(types.object(cycle[0].object).kind, ObjectKind::Type | ObjectKind::Alias),
            cycle.len(),
        ) {
            (true, 1) => format!("invalid recursive type: {first} refers to itself"),
            (true, _) => format!("invalid recursive type {first}"),
            (false, 1) => format!("invalid cycle in declaration: {first} refers to itself"),
            (false, _) => format!("invalid cycle in declaration of {first}"),
        };
        let (file, span) =
            at.or(place(cycle[0])).unwrap_or((self.env.file.source.id, Span::default()));
        let steps = cycle.iter().zip(cycle.iter().cycle().skip(1)).filter(|_| cycle.len() > 1);
        let diagnostic =
            steps.fold(Diagnostic::new(file, span, message), |diagnostic, (&from, &to)| {
                diagnostic.with_note(place(from), format!("{} refers to {}", name(from), name(to)))
            });
        self.emit(diagnostic)
    }

    /// The type and value of the constant at `position` in a spec. The value is unknown after an
    /// error.
    fn constant_spec(&mut self, decl: DeclId, position: usize) -> (TypeId, Constant) {
        let file = self.env.file;
        let DeclKind::Const { names, iota, repeats, .. } = file[decl].kind else {
            unreachable!("not a constant")
        };
        let DeclKind::Const { ty, values, .. } = file[repeats.unwrap_or(decl)].kind else {
            unreachable!("not a constant")
        };
        let (names, values) = (&file[names], &file[values]);
        match (position, values.get(names.len()), names.get(values.len())) {
            (0, Some(&extra), _) if repeats.is_some() => {
                let at =
                    file.source.location(file[extra].pos).display(&self.types.names).to_string();
                error!(self, names[0], "extra init expr at {at}");
            }
            (0, Some(&extra), _) => _ = error!(self, extra, "extra init expr {}", extra),
            (0, _, Some(&name)) => _ = error!(self, name, "missing init expr for {}", name),
            _ => {}
        }
        let outer = self.env;
        (self.env.iota, self.env.blame) = (Some(iota), None);
        let declared = ty.map(|ty| self.constant_type(ty)).transpose();
        self.env.blame = repeats.map(|_| file[names[position]].span);
        let result = declared.and_then(|declared| {
            let &value = values.get(position).ok_or_else(|| self.follow_on(names[position]))?;
            let mut x = self.value(value)?;
            if x.mode != Mode::Constant {
                bail!(self, value, "{} is not constant", x);
            }
            let ty = declared.unwrap_or(x.ty);
            self.assign(&mut x, ty, Context::Text("constant declaration")).map(|()| (ty, x.value))
        });
        self.env = outer;
        result.unwrap_or((declared.ok().flatten().unwrap_or(TypeId::INVALID), Constant::Unknown))
    }

    fn constant_type(&mut self, expr: ExprId) -> Checking<TypeId> {
        let ty = self.ty(expr);
        match self.types.try_underlying(ty) {
            Some(TypeId::INVALID) | None => Err(self.follow_on(expr)),
            _ if self.is_basic(ty, tuco_types::Basic::is_constant_type) => Ok(ty),
            _ => bail!(self, expr, "invalid constant type {}", ty),
        }
    }

    fn global_variables(
        &mut self,
        id: GlobalId,
        names: List<ExprId>,
        ty: Option<ExprId>,
        values: List<ExprId>,
    ) {
        let (file, global) = (self.env.file, self.index.globals[id]);
        let (mut names, mut values) = (&file[names], &file[values]);
        if global.position == 0 {
            self.check_value_count(names, ty, values);
        }
        if !self.index.shares_initializer(&global) {
            names = &names[global.position..=global.position];
            values = values.get(global.position..=global.position).unwrap_or_default();
        }
        let objects = self.index.globals.values()[id.index()..][..names.len()]
            .iter()
            .map(|global| global.object);
        let declared = ty.map(|ty| self.variable_type(ty));
        declared
            .into_iter()
            .for_each(|ty| objects.clone().for_each(|object| self.define(object, ty)));
        for (object, ty) in objects.zip(self.initialize_variables(names, declared, values)) {
            self.define(object, ty);
        }
    }

    fn check_value_count(&mut self, names: &[ExprId], ty: Option<ExprId>, values: &[ExprId]) {
        if let Some(&extra) = values.get(names.len()) {
            error!(self, extra, "extra init expr {}", extra);
        } else if let Some(&name) = names.get(values.len())
            && (values.len() > 1 || values.is_empty() && ty.is_none())
        {
            error!(self, name, "missing init expr for {}", name);
        }
    }

    /// The types of some variables that share at most one expression.
    fn initialize_variables(
        &mut self,
        names: &[ExprId],
        ty: Option<TypeId>,
        values: &[ExprId],
    ) -> SmallVec<[TypeId; 2]> {
        let mut destinations: SmallVec<[_; 2]> =
            names.iter().map(|&name| Destination { ty, expr: Some(name) }).collect();
        match (&mut destinations[..], values) {
            (_, []) => {}
            ([only], &[value]) => {
                self.assign_one(only, value, Context::Text("variable declaration"))
            }
            (several, _) => self.assign_all(several, values, Context::Text("assignment")),
        }
        destinations.iter().map(|destination| destination.ty.unwrap_or(TypeId::INVALID)).collect()
    }

    fn type_spec(&mut self, object: ObjectId, decl: DeclId, params: List<Field>, rhs: ExprId) {
        let (types, file) = (self.types, self.env.file);
        let is_alias = types.object(object).kind == ObjectKind::Alias;
        let _ = match file[params].first() {
            Some(first) if is_alias => {
                self.require_version(first.name.unwrap_or(rhs), 23, "generic type alias")
            }
            Some(first) => self.require_version(first.name.unwrap_or(rhs), 18, "type parameter"),
            None if is_alias => self.require_version(
                Span::new(file[decl].pos, file[decl].span.end),
                9,
                "type alias",
            ),
            None => Ok(()),
        };
        self.resolution.open_types += 1;
        self.resolution.recent_types.push(object);
        let mut ty = self.in_block(|this| {
            let created = this.create_type_params(object, &[], &file[params]);
            this.declare_type_params(&file[params], created);
            this.ty(rhs)
        });
        if types.is_type_param(ty)
            && (!is_alias || types.type_params(object).contains(&types.unalias(ty)))
        {
            let message = match is_alias {
                true => "cannot use type parameter declared in alias declaration as RHS",
                false => "cannot use a type parameter as RHS in type declaration",
            };
            error!(self, rhs, "{message}");
            ty = TypeId::INVALID;
        }
        if let Some(cycle) = self.cycle_of_names(object, ty) {
            self.report_cycle_from_first(cycle);
            ty = TypeId::INVALID;
        }
        self.define(object, ty);
        self.check_imported_constraint(rhs, ty, "using type constraint");
        if !types.declared_methods(object).is_empty() {
            self.when_complete(move |this| this.check_methods_against_fields(object, rhs));
        }
        self.resolution.open_types -= 1;
        if self.resolution.open_types == 0 {
            self.finish_types();
        }
    }

    /// Vets the types that have just become complete, before any value of them is looked at.
    fn finish_types(&mut self) {
        let (types, recent) = (self.types, std::mem::take(&mut self.resolution.recent_types));
        recent.iter().for_each(|&object| self.check_containment(object));
        // Aliases can double in size at each step, which would make every later walk over them
        // endless.
        for &alias in
            recent.iter().rev().filter(|&&object| types.object(object).kind == ObjectKind::Alias)
        {
            if types.weight(types.type_of(alias)) > HEAVIEST_TYPE
                && let Some(origin) = self.index.origin(alias)
            {
                types.set_type(alias, TypeId::INVALID);
                self.emit(heavy_type_error(origin.file, origin.name));
            }
        }
        if !self.is_resolving_globals() {
            self.run_postponed();
        }
    }

    pub fn check_imported_constraint(&mut self, rhs: ExprId, ty: TypeId, feature: &str) {
        let package =
            self.types.named(ty).and_then(|named| self.types.object(named.object).package);
        if self.go_version() < 18
            && package.is_some_and(|package| package != self.index.package)
            && !self.types.type_set(ty).is_method_set()
        {
            let _ = self.require_version(rhs, 18, &text!(self, "{feature} {}", ty));
        }
    }

    fn check_methods_against_fields(&mut self, object: ObjectId, rhs: ExprId) {
        let (types, file) = (self.types, self.env.file);
        let TypeKind::Struct(fields) = self.shape(types.declared_type(object)) else { return };
        for (position, field) in fields.iter().enumerate() {
            let method = types.declared_method(object, field.package, field.name);
            let Some(origin) = method.and_then(|method| self.index.origin(method)) else {
                continue;
            };
            let written = match self.kind_of(rhs) {
                ExprKind::StructType(written) => {
                    file[written].get(position).map_or(rhs, |field| field.name.unwrap_or(field.ty))
                }
                _ => rhs,
            };
            let message = text!(self, "field and method with the same name {}", field.name);
            let note = text!(self, "other declaration of {}", field.name);
            self.emit(
                Diagnostic::new(origin.file, origin.name, message)
                    .with_note(Some((file.source.id, file[written].span)), note),
            );
        }
    }

    /// A constant, variable or type spec inside a function.
    pub fn local_spec(&mut self, decl: DeclId) {
        let file = self.env.file;
        match file[decl].kind {
            DeclKind::Const { names, .. } => {
                let first = self.local_constants.len();
                self.local_constants
                    .resize(first + names.len(), (TypeId::INVALID, Constant::Unknown));
                for position in 0..names.len() {
                    self.local_constants[first + position] = self.constant_spec(decl, position);
                }
                for (position, &name) in file[names].iter().enumerate() {
                    self.declare(name, Entity::LocalConstant((first + position) as u32));
                }
            }
            DeclKind::Var { names, ty, values } => {
                self.local_variables(&file[names], ty, &file[values])
            }
            DeclKind::Type { name, type_params, ty, .. } => {
                let object = self.index.local_types[&(file.source.id, decl)];
                self.declare(name, Entity::Object(object));
                self.resolution.path.push(object);
                self.type_spec(object, decl, type_params, ty);
                self.resolution.path.pop();
            }
            DeclKind::Import { .. } | DeclKind::Func(_) => unreachable!("only at the top level"),
        }
    }

    fn local_variables(&mut self, names: &[ExprId], ty: Option<ExprId>, values: &[ExprId]) {
        self.check_value_count(names, ty, values);
        let declared = ty.map(|ty| self.variable_type(ty));
        let mut types: SmallVec<[TypeId; 2]> = smallvec![];
        if values.len() <= 1 {
            types = self.initialize_variables(names, declared, values);
        } else {
            for position in 0..names.len() {
                let value = values.get(position..=position).unwrap_or_default();
                types.extend(self.initialize_variables(
                    &names[position..=position],
                    declared,
                    value,
                ));
            }
        }
        for (&name, ty) in names.iter().zip(types) {
            self.declare_variable(name, ty);
        }
    }
}
