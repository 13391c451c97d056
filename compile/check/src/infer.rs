//! Type inference, in the spec's two phases: typed arguments and constraints first, then untyped
//! constants.

use tuco_syntax::{DeclKind, ExprId};
use tuco_types::{Term, TypeId};

use crate::checker::{Checker, HEAVIEST_TYPE};
use crate::instance::Generic;
use crate::report::Show;
use crate::satisfy::Lack;
use crate::type_expr::TypeList;
use crate::unify::{Matching, Unifier};
use crate::untyped::wider_untyped;

/// A value of type `arg` must be assignable to `param`.
pub(crate) struct Equation {
    pub param: TypeId,
    pub arg: TypeId,
    pub source: Source,
}

pub(crate) enum Source {
    Argument(ExprId),
    /// A generic function is assigned to this. Its type is `param`.
    Destination(String),
}

pub(crate) struct Failure {
    /// The argument at fault, if one is.
    pub argument: Option<ExprId>,
    pub message: String,
}

impl Equation {
    fn failure(&self, message: String) -> Failure {
        Failure {
            argument: if let Source::Argument(expr) = self.source { Some(expr) } else { None },
            message,
        }
    }
}

impl Checker<'_> {
    /// The type arguments of all of `generics`, one function after another.
    pub fn infer(
        &mut self,
        generics: &[Generic],
        equations: &[Equation],
    ) -> Result<TypeList, Failure> {
        let mut unifier = Unifier::new(self);
        for generic in generics {
            for (index, &param) in generic.params.iter().enumerate() {
                unifier.add_unknown(param, generic.given.get(index).copied());
            }
        }
        let types = unifier.checker.types;
        let with_given = |ty| {
            generics
                .iter()
                .fold(ty, |ty, generic| types.spelled_subst(ty, generic.params, &generic.given))
        };
        for equation in equations.iter().filter(|equation| !equation.arg.is_untyped()) {
            let (param, arg) = (with_given(equation.param), equation.arg);
            if (unifier.has_unknowns(param) || unifier.has_unknowns(arg))
                && !unifier.unify(param, arg, Matching::Assignment)
            {
                return Err(equation.failure(unifier.explain_mismatch(param, equation)));
            }
        }
        unifier.apply_constraints().map_err(|message| Failure { argument: None, message })?;
        unifier.apply_untyped(equations)?;
        unifier.solutions().map_err(|position| {
            let each = generics
                .iter()
                .flat_map(|generic| (0..generic.params.len()).map(move |index| (generic, index)));
            let (generic, index) =
                each.into_iter().nth(position).expect("each unknown is a parameter");
            let message = text!(
                self,
                "cannot infer {} (declared at {})",
                generic.params[index],
                self.param_location(generic, index)
            );
            Failure { argument: None, message }
        })
    }

    fn param_location(&self, generic: &Generic, index: usize) -> String {
        let names = &self.types.names;
        let written = self.index.origin(generic.function).and_then(|origin| {
            let file = self.index.file(origin.file);
            let DeclKind::Func(function) = file[origin.decl].kind else { return None };
            let own = index.checked_sub(self.types.receiver_param_count(generic.function))?;
            let field = file[function.type_params].get(own)?;
            Some(file.source.location(field.pos).display(names).to_string())
        });
        let pos = self.types.object(generic.function).pos;
        written
            .unwrap_or_else(|| format!("{}:{}:{}", names.text(pos.file), pos.line(), pos.column()))
    }
}

impl Unifier<'_, '_> {
    fn explain_mismatch(&self, param: TypeId, equation: &Equation) -> String {
        let (checker, arg) = (&*self.checker, equation.arg);
        let name = match &equation.source {
            Source::Argument(expr) => expr.show(checker),
            Source::Destination(name) => name.clone(),
        };
        let so_far: TypeList = (0..self.params.len())
            .map(|index| self.value(index).unwrap_or(self.params[index]))
            .collect();
        let inferred = checker.types.spelled_subst(param, &self.params, &so_far);
        match equation.source {
            _ if so_far == self.params => {
                let names: Vec<_> = self.params.iter().map(|param| param.show(checker)).collect();
                let names = match names.split_last() {
                    Some((last, rest)) if rest.len() > 1 => {
                        format!("{}, and {last}", rest.join(", "))
                    }
                    _ => names.join(" and "),
                };
                text!(
                    checker,
                    "type {} of {name} does not match {} (cannot infer {names})",
                    arg,
                    param
                )
            }
            _ if inferred == param => {
                text!(checker, "type {} of {name} does not match {}", arg, param)
            }
            Source::Argument(_) => {
                text!(
                    checker,
                    "type {} of {name} does not match inferred type {} for {}",
                    arg,
                    inferred,
                    param
                )
            }
            Source::Destination(_) => {
                text!(
                    checker,
                    "inferred type {} for {} does not match type {} of {name}",
                    inferred,
                    param,
                    arg
                )
            }
        }
    }

    /// Learns what it can from the constraints, until that is nothing new.
    fn apply_constraints(&mut self) -> Result<(), String> {
        loop {
            let known =
                |this: &Self| (0..this.params.len()).filter_map(|index| this.value(index)).count();
            let before = known(self);
            (0..self.params.len()).try_for_each(|index| self.apply_constraint(index))?;
            if known(self) == before {
                return Ok(());
            }
        }
    }

    fn apply_constraint(&mut self, index: usize) -> Result<(), String> {
        let (types, param) = (self.checker.types, self.params[index]);
        let set = types.type_set(param);
        let single = if let Some(&[term]) = set.terms.as_deref() { Some(term) } else { None };
        let Some(ty) = self.value(index) else {
            if let Some(Term { tilde: false, ty }) = single {
                self.set(index, ty);
            }
            return Ok(());
        };
        let unsatisfied = |checker: &Checker, why: String| {
            let constraint = types.spelled_constraint(param).unwrap_or(TypeId::INVALID);
            text!(checker, "{} (type {}) does not satisfy {}{why}", param, ty, constraint)
        };
        let core = single.map(|term| term.ty).or_else(|| types.spelled_core_type(param));
        if core.is_some_and(|core| !self.unify(ty, core, Matching::Loose)) {
            return Err(unsatisfied(self.checker, String::new()));
        }
        if self.has_unknowns(ty) {
            return Ok(());
        }
        for wanted in &set.methods {
            let lack = match self.checker.method_signature(ty, wanted) {
                Ok(have) if self.unify(have, wanted.signature, Matching::Exact) => continue,
                Ok(have) => Lack::WrongType(have),
                Err(lack) => lack,
            };
            if !self.checker.has_broken_members(ty) {
                let why = self.checker.explain_lack(ty, wanted, lack);
                return Err(unsatisfied(self.checker, format!(" {why}")));
            }
        }
        Ok(())
    }

    /// A parameter that is still unknown takes the default type of the widest constant passed for
    /// it.
    fn apply_untyped(&mut self, equations: &[Equation]) -> Result<(), Failure> {
        let constants =
            || equations.iter().filter(|it| it.arg.is_untyped() && it.arg != TypeId::UNTYPED_NIL);
        for index in 0..self.params.len() {
            let (param, mut widest) = (self.params[index], None);
            for equation in constants().filter(|it| {
                self.checker.types.unalias(it.param) == param && self.value(index).is_none()
            }) {
                let (earlier, next) = (widest.unwrap_or(equation.arg), equation.arg);
                let mismatch = || {
                    text!(
                        self.checker,
                        "mismatched types {} and {} (cannot infer {})",
                        earlier,
                        next,
                        param
                    )
                };
                widest =
                    Some(wider_untyped(earlier, next).ok_or_else(|| equation.failure(mismatch()))?);
            }
            widest.into_iter().for_each(|ty: TypeId| self.set(index, ty.spelled_default()));
        }
        Ok(())
    }

    /// Substitutes the solutions into one another. The error is the first unknown that has none, or
    /// only a cyclic one.
    fn solutions(&self) -> Result<TypeList, usize> {
        let (types, count) = (self.checker.types, self.params.len());
        let mut solved: TypeList = self.params.clone();
        let is_open = |solved: &TypeList, index: usize| solved[index] == self.params[index];
        loop {
            let ready = (0..count).filter(|&index| is_open(&solved, index)).find_map(|index| {
                let ty = types.spelled_subst(self.value(index)?, &self.params, &solved);
                (types.weight(ty) > HEAVIEST_TYPE || !self.has_unknowns(ty)).then_some((index, ty))
            });
            match ready {
                Some((index, ty)) => solved[index] = ty,
                None => break,
            }
        }
        (0..count).find(|&index| is_open(&solved, index)).map_or(Ok(solved.clone()), Err)
    }
}
