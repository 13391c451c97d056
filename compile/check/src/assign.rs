//! Assignability, and the statements that assign.

use smallvec::SmallVec;
use tuco_base::Name;
use tuco_syntax::{ExprId, ExprKind, Span, StmtId};
use tuco_types::{ChanDir, TypeId, TypeKind};

use crate::checker::Checker;
use crate::expr::{Operand, Operands};
use crate::instance::Goal;
use crate::report::{Checking, Show, counted};
use crate::satisfy::Relation;
use crate::scope::Entity;
use crate::untyped::Misfit;
use crate::{Meaning, Mode};

/// Where an assignment happens, for its error message.
#[derive(Clone, Copy)]
pub(crate) enum Context {
    Text(&'static str),
    /// An argument of this callee.
    Argument(ExprId),
    Builtin(crate::Builtin),
    Return(StmtId),
}

impl Show for Context {
    fn show(&self, checker: &Checker) -> String {
        match *self {
            Context::Text(text) => text.into(),
            Context::Argument(callee) => text!(checker, "argument to {}", callee),
            Context::Builtin(builtin) if builtin.is_unsafe() => {
                format!("argument to unsafe.{}", builtin.name())
            }
            Context::Builtin(builtin) => format!("argument to built-in {}", builtin.name()),
            Context::Return(_) => "return statement".into(),
        }
    }
}

/// Something that receives a value.
#[derive(Clone, Copy)]
pub(crate) struct Destination {
    /// If absent, it takes the type of the value, and stays absent after an error.
    pub ty: Option<TypeId>,
    /// What messages call it.
    pub expr: Option<ExprId>,
}

type Destinations = SmallVec<[Destination; 4]>;

/// Puts `outer` before an earlier explanation, which may be empty.
pub(crate) fn because(outer: String, inner: String) -> String {
    if inner.is_empty() { outer } else { format!("{outer}\n\t{inner}") }
}

impl Checker<'_> {
    /// The error is an explanation, or empty if there is nothing to add.
    #[inline]
    pub fn assignable(&mut self, x: &Operand, target: TypeId) -> Result<(), String> {
        match x.ty.is_untyped() {
            _ if x.ty == target => Ok(()),
            true => self.fit(x, target).map(drop).map_err(|_| String::new()),
            false => self.type_assignable(x.ty, target),
        }
    }

    pub fn type_assignable(&mut self, from: TypeId, to: TypeId) -> Result<(), String> {
        let types = self.types;
        if types.identical(from, to) {
            return Ok(());
        }
        let (from_shape, to_shape) = (self.shape(from), self.shape(to));
        if let TypeKind::Interface(_) = to_shape {
            return match self.implements(from, to, Relation::Implement) {
                Err(_) if types.is_type_param(from) => self.assignable_by_specifics(from, to),
                result => result,
            };
        }
        let one_is_unnamed = !self.has_name(from) || !self.has_name(to);
        match (from_shape, to_shape) {
            (TypeKind::TypeParam(_), _) | (_, TypeKind::TypeParam(_)) => self
                .assignable_by_specifics(from, to)
                .map_err(|why| self.assertion_hint(from, to).unwrap_or(why)),
            _ if one_is_unnamed && types.identical(self.under(from), self.under(to)) => Ok(()),
            (&TypeKind::Chan { dir: ChanDir::Both, elem: a }, &TypeKind::Chan { elem: b, .. })
                if one_is_unnamed && types.identical(a, b) =>
            {
                Ok(())
            }
            _ if self.is_erroneous(from) || self.is_erroneous(to) => Ok(()),
            _ => Err(match self.pointer_to_interface(to) {
                Some(why) => text!(self, "{} does not implement {} ({why})", from, to),
                None => self.assertion_hint(from, to).unwrap_or_default(),
            }),
        }
    }

    fn assertion_hint(&mut self, from: TypeId, to: TypeId) -> Option<String> {
        let helps =
            self.types.is_interface(from) && self.implements(to, from, Relation::Implement).is_ok();
        helps.then(|| "need type assertion".into())
    }

    /// Between a type parameter and a type without a name, what holds for every specific type
    /// holds.
    fn assignable_by_specifics(&mut self, from: TypeId, to: TypeId) -> Result<(), String> {
        let from_param = self.types.is_type_param(from);
        let (specifics, other) =
            if from_param { (self.specifics(from), to) } else { (self.specifics(to), from) };
        if specifics.is_empty() || self.has_name(other) {
            return match self.types.is_interface(to) {
                true => self.implements(from, to, Relation::Implement),
                false => Err(String::new()),
            };
        }
        specifics.into_iter().try_for_each(|specific| match from_param {
            true => (self.type_assignable(specific, to)).map_err(|why| {
                because(text!(self, "cannot assign {} (in {}) to {}", specific, from, to), why)
            }),
            false => (self.type_assignable(from, specific)).map_err(|why| {
                because(text!(self, "cannot assign {} to {} (in {})", from, specific, to), why)
            }),
        })
    }

    /// Checks that the value may be assigned to a `target`. An untyped value gets its final type.
    #[inline]
    pub fn assign(&mut self, x: &mut Operand, target: TypeId, context: Context) -> Checking {
        if x.ty == target { Ok(()) } else { self.assign_other_type(x, target, context) }
    }

    fn assign_other_type(&mut self, x: &mut Operand, target: TypeId, context: Context) -> Checking {
        if x.generic {
            *x = self.specialize(x.clone(), Some(Goal { ty: target, name: context.show(self) }))?;
        }
        if x.ty.is_untyped() && !self.is_erroneous(target) {
            let boxed = x.mode != Mode::Nil && self.types.is_interface(target);
            let ty = if boxed { x.ty.spelled_default() } else { target };
            if let Err(misfit) = self.try_convert_untyped(x, ty) {
                let how = match misfit {
                    Misfit::Truncated => " (truncated)",
                    Misfit::Overflows => " (overflows)",
                    Misfit::WrongKind => "",
                };
                bail!(self, x.expr, "cannot use {} as {} value in {}{how}", x, ty, context);
            }
        }
        self.type_assignable(x.ty, target).map_err(|why| {
            let colon = if why.is_empty() { "" } else { ": " };
            error!(self, x.expr, "cannot use {} as {} value in {}{colon}{why}", x, target, context)
        })
    }

    /// Gives an untyped value its default type.
    #[inline]
    pub fn assign_default(&mut self, x: &mut Operand, context: Context) -> Checking {
        if x.ty == TypeId::UNTYPED_NIL {
            bail!(self, x.expr, "use of untyped nil in {}", context);
        }
        self.assign(x, x.ty.spelled_default(), context)
    }

    /// Checks an expression whose value goes to a `target`.
    pub fn assign_expr(
        &mut self,
        expr: ExprId,
        target: TypeId,
        context: Context,
    ) -> Checking<Operand> {
        let mut x = self.assigned_value(expr)?;
        self.assign(&mut x, target, context).map(|()| x)
    }

    /// One value that is about to be assigned or converted. Since Go 1.27 it may be a generic
    /// function, which gets its type arguments from that.
    #[inline]
    pub fn assigned_value(&mut self, expr: ExprId) -> Checking<Operand> {
        let mut x = self.evaluate(expr)?;
        if x.generic && (x.mode == Mode::Type || !self.is_release_since(27)) {
            x = self.specialize(x, None)?;
        }
        self.require_one_value(&x).map(|()| x)
    }

    pub fn store(&mut self, destination: &mut Destination, x: Checking<Operand>, context: Context) {
        let _ = x.and_then(|mut x| {
            if destination.ty == Some(TypeId::INVALID) {
                return Ok(());
            }
            if x.generic {
                let name = destination.expr.map_or("result variable".into(), |it| it.show(self));
                x = self.specialize(x, destination.ty.map(|ty| Goal { ty, name }))?;
            }
            if let Some(ty) = destination.ty {
                return self.assign(&mut x, ty, context);
            }
            let is_blank =
                destination.expr.is_some_and(|expr| self.env.file.name(expr) == Some(Name::BLANK));
            let context = match context {
                Context::Text("assignment") if is_blank => {
                    Context::Text("assignment to _ identifier")
                }
                _ => context,
            };
            destination.ty = Some(x.ty.spelled_default()).filter(|&ty| ty != TypeId::UNTYPED_NIL);
            self.assign_default(&mut x, context)
        });
    }

    pub fn assign_one(&mut self, destination: &mut Destination, value: ExprId, context: Context) {
        let x = self.evaluate(value).and_then(|x| {
            if x.generic && x.mode == Mode::Type {
                Ok(x)
            } else {
                self.require_one_value(&x).map(|()| x)
            }
        });
        self.store(destination, x, context);
    }

    /// Pairs destinations with values, of which one call or comma-ok form may give several.
    pub fn assign_all(
        &mut self,
        destinations: &mut [Destination],
        exprs: &[ExprId],
        context: Context,
    ) {
        let mut values = self.values(exprs);
        if let ([_, _], [Ok(x)]) = (&*destinations, &values[..])
            && matches!(x.mode, Mode::MapIndex | Mode::CommaOk)
            && !matches!(context, Context::Return(_))
        {
            self.record_comma_ok(x.expr);
            values.push(Ok(Operand::new(Mode::Value, TypeId::UNTYPED_BOOL, x.expr)));
        }
        if values.len() != destinations.len() {
            return self.report_count(destinations, exprs, &values, context);
        }

        let context = match context {
            Context::Text("assignment") if values.len() > 1 && self.is_release_since(27) => {
                Context::Text("multiple assignment")
            }
            _ => context,
        };
        let is_spread = exprs.len() < values.len() && self.is_release_since(27);
        for (position, (destination, mut x)) in destinations.iter_mut().zip(values).enumerate() {
            if let (true, Ok(x)) = (is_spread, &mut x) {
                x.part = Some(position as u32);
            }
            self.store(destination, x, context);
        }
    }

    fn record_comma_ok(&mut self, expr: ExprId) {
        self.facts.get_mut(expr).into_iter().for_each(|facts| facts.comma_ok = true);
        if let ExprKind::Paren(inner) = self.kind_of(expr) {
            self.record_comma_ok(inner);
        }
    }

    #[cold]
    fn report_count(
        &mut self,
        destinations: &[Destination],
        exprs: &[ExprId],
        values: &Operands,
        context: Context,
    ) {
        let Ok(values) = values.iter().cloned().collect::<Checking<Vec<_>>>() else { return };
        if let Context::Return(stmt) = context {
            let file = self.env.file;
            let at = values
                .get(destinations.len())
                .or(values.last())
                .map_or(file[stmt].span, |x| file[x.expr].span);
            let how = if values.len() > destinations.len() { "too many" } else { "not enough" };
            let have = self.summaries(values.iter().map(|x| x.ty)).join(", ");
            let want = self
                .summaries(destinations.iter().filter_map(|destination| destination.ty))
                .join(", ");
            error!(self, at, "{how} return values\n\thave ({have})\n\twant ({want})");
        } else if exprs.len() == 1
            || destinations.iter().all(|destination| destination.ty != Some(TypeId::INVALID))
        {
            let source = match (exprs.len(), self.kind_of(self.env.file.unparen(exprs[0]))) {
                (1, ExprKind::Call { callee, .. }) => text!(self, "{} returns ", callee),
                _ => String::new(),
            };
            let (variables, values) =
                (counted(destinations.len(), "variable"), counted(values.len(), "value"));
            error!(self, exprs[0], "assignment mismatch: {variables} but {source}{values}");
        }
    }

    /// The left side of an assignment. Assigning to a variable does not count as using it.
    pub fn destination(&mut self, expr: ExprId) -> Destination {
        let name = self.env.file.name(self.env.file.unparen(expr));
        if name == Some(Name::BLANK) {
            return Destination { ty: None, expr: Some(expr) };
        }
        let unused =
            match name.and_then(|name| self.scopes.find(name)).map(|binding| binding.entity) {
                Some(Entity::Local(local)) if !self.facts.locals[local].used => Some(local),
                _ => None,
            };
        let ty = self.value(expr).and_then(|x| self.require_settable(&x).map(|()| x.ty));
        unused.into_iter().for_each(|local| self.facts.locals[local].used = false);
        Destination { ty: Some(ty.unwrap_or(TypeId::INVALID)), expr: Some(expr) }
    }

    pub fn require_settable(&mut self, x: &Operand) -> Checking {
        match (x.mode, self.kind_of(x.expr)) {
            (Mode::Variable | Mode::MapIndex, _) => Ok(()),
            (_, ExprKind::Selector { base, .. }) if self.facts.get(base).mode == Mode::MapIndex => {
                bail!(self, x.expr, "cannot assign to struct field {} in map", x.expr)
            }
            _ => bail!(
                self,
                x.expr,
                "cannot assign to {} (neither addressable nor a map index expression)",
                x.expr
            ),
        }
    }

    pub fn assignment(&mut self, lhs: &[ExprId], rhs: &[ExprId]) {
        if rhs.len() > 1 && lhs.len() != rhs.len() {
            let ty = (!self.evaluate_for_uses(lhs)).then_some(TypeId::INVALID);
            return self.assign_all(
                &mut vec![Destination { ty, expr: None }; lhs.len()],
                rhs,
                Context::Text("assignment"),
            );
        }
        let mut destinations: Destinations =
            lhs.iter().map(|&expr| self.destination(expr)).collect();
        self.assign_all(&mut destinations, rhs, Context::Text("assignment"));
    }

    /// `lhs := rhs`, where `operator` is the span of the `:=`.
    pub fn short_declaration(&mut self, operator: Span, lhs: &[ExprId], rhs: &[ExprId]) {
        let (mut destinations, mut fresh, mut is_sound) =
            (Destinations::new(), SmallVec::<[usize; 4]>::new(), true);
        for (position, &expr) in lhs.iter().enumerate() {
            let redeclared = self.redeclared(expr, &lhs[..position]);
            if matches!(redeclared, Ok(None)) && self.name_of(expr) != Name::BLANK {
                fresh.push(position);
            }
            is_sound &= redeclared.is_ok();
            destinations.push(Destination { ty: redeclared.unwrap_or(None), expr: Some(expr) });
        }
        self.assign_all(&mut destinations, rhs, Context::Text("assignment"));
        if fresh.is_empty() && is_sound {
            error!(self, operator, "no new variables on left side of :=");
        }
        for position in fresh {
            self.declare_variable(
                lhs[position],
                destinations[position].ty.unwrap_or(TypeId::INVALID),
            );
        }
    }

    /// The type of the variable that a name on the left of `:=` already denotes in this block, if
    /// any.
    fn redeclared(&mut self, expr: ExprId, earlier: &[ExprId]) -> Checking<Option<TypeId>> {
        let file = self.env.file;
        let Some(name) = file.name(expr) else {
            self.evaluate_for_uses(&[expr]);
            bail!(self, expr, "non-name {} on left side of :=", expr);
        };
        if name != Name::BLANK && earlier.iter().any(|&other| file.name(other) == Some(name)) {
            bail!(self, expr, "{} repeated on left side of :=", expr);
        }
        match self.scopes.find_in_block(name).map(|binding| binding.entity) {
            None => Ok(None),
            Some(Entity::Local(local)) => {
                let ty = self.facts.locals[local].ty;
                self.record_as(expr, Mode::Variable, ty, Meaning::Local(local));
                Ok(Some(ty))
            }
            Some(_) => bail!(self, expr, "cannot assign to {}", expr),
        }
    }

    pub fn return_statement(&mut self, stmt: StmtId, values: &[ExprId]) {
        let (signature, func_type) = self.env.function.expect("a statement is inside a function");
        let (_, results) = self.written_params(func_type);
        if values.is_empty() && results.iter().all(|result| result.name.is_some()) {
            return results
                .iter()
                .filter_map(|result| result.name)
                .for_each(|name| self.require_visible(stmt, name));
        }
        let destination = |(result, &ty): (&tuco_syntax::Field, _)| Destination {
            ty: Some(ty),
            expr: result.name,
        };
        let mut destinations: Destinations =
            results.iter().zip(&signature.results).map(destination).collect();
        self.assign_all(&mut destinations, values, Context::Return(stmt));
    }

    fn require_visible(&mut self, stmt: StmtId, result: ExprId) {
        if let Some(inner) =
            self.scopes.find(self.name_of(result)).filter(|binding| binding.ident != result)
        {
            let note = match inner.entity {
                Entity::Local(local) => {
                    text!(
                        self,
                        "inner declaration of var {} {}",
                        result,
                        self.facts.locals[local].ty
                    )
                }
                _ => text!(self, "inner declaration of {}", result),
            };
            self.emit_related(
                stmt,
                text!(self, "result parameter {} not in scope at return", result),
                inner.ident,
                note,
            );
        }
    }
}
