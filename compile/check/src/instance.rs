//! The instantiation of generic functions and methods.
//!
//! A generic method is treated as a function whose first type arguments, those of its receiver, are
//! already given.

use tuco_syntax::{ExprId, ExprKind, Span};
use tuco_types::{Declaration, ObjectId, Target, TypeId, TypeKind};

use crate::checker::{Checker, HEAVIEST_TYPE};
use crate::expr::Operand;
use crate::infer::{Equation, Source};
use crate::report::Checking;
use crate::type_expr::TypeList;
use crate::{GenericMethod, Instance, Meaning, Mode, Selection};

/// A generic function whose type arguments are to be inferred.
pub(crate) struct Generic<'a> {
    pub function: ObjectId,
    /// Its type parameters, or copies of them where those could be confused with others.
    pub params: &'a [TypeId],
    pub given: TypeList,
    /// Its signature in terms of `params`.
    pub ty: TypeId,
}

/// Where a generic function goes, which may tell its type arguments.
pub(crate) struct Goal {
    pub ty: TypeId,
    /// What messages call it.
    pub name: String,
}

impl<'a> Checker<'a> {
    /// Makes `selected`, which is a generic method of `base`, wait for its own type arguments.
    pub fn generic_method(
        &mut self,
        selected: Operand,
        base: &Operand,
        selection: Selection,
    ) -> Operand {
        let Target::Method { object, receiver } = selection.member.target else {
            unreachable!("only a declared method is generic")
        };

        // If the receiver is in error, its arguments may be too few or too many.
        let mut args = self.types.named(receiver).map_or(&[][..], |named| named.args()).to_vec();
        args.resize(self.types.receiver_param_count(object), TypeId::INVALID);

        let method = GenericMethod {
            base: base.expr,
            selection: self.facts.selections.len() as u32,
            receiver: (base.mode == Mode::Type).then_some(base.ty),
        };
        self.facts.selections.push(selection);
        let instance = Instance { function: object, args: args.into(), method: Some(method) };
        Operand { generic: true, meaning: self.note_instance(Meaning::None, instance), ..selected }
    }

    /// What a generic operand denotes, with the type arguments that it has so far.
    fn partial_instance(&self, x: &Operand) -> Instance {
        match x.meaning {
            Meaning::Object(function) => Instance { function, args: Box::default(), method: None },
            Meaning::Instance(index) => self.facts.instances[index as usize].clone(),
            _ => unreachable!("only a declared function is generic"),
        }
    }

    /// Whether a generic operand is a function with some type arguments in brackets.
    pub fn has_written_arguments(&self, x: &Operand) -> bool {
        let Meaning::Instance(index) = x.meaning else { return false };
        let instance = &self.facts.instances[index as usize];
        instance.args.len() > self.types.receiver_param_count(instance.function)
    }

    /// Records an instance, in place of the partial one that `earlier` may be.
    fn note_instance(&mut self, earlier: Meaning, instance: Instance) -> Meaning {
        if let Meaning::Instance(index) = earlier {
            self.facts.instances[index as usize] = instance;
            return earlier;
        }
        self.facts.instances.push(instance);
        Meaning::Instance(self.facts.instances.len() as u32 - 1)
    }

    /// `f[written]`, which is still generic if arguments are missing.
    pub fn supply_type_arguments(
        &mut self,
        expr: ExprId,
        f: Operand,
        written: &'a [ExprId],
    ) -> Checking<Operand> {
        if self.has_written_arguments(&f) {
            return self.specialize(f, None);
        }
        let _ = self.require_version(self.operator_span(expr), 18, "function instantiation");
        let own_args = self.type_list(written)?;

        let instance = self.partial_instance(&f);
        let want = self.types.type_params(instance.function).len() - instance.args.len();
        if let Some(&extra) = written.get(want) {
            bail!(self, extra, "got {} type arguments but want {want}", own_args.len());
        }

        let args: TypeList = instance.args.iter().chain(&own_args).copied().collect();
        let f = Operand { expr, ..f };
        if own_args.len() == want {
            return self.instantiate_function(f, args, self.operator_span(expr));
        }
        let meaning = self.note_instance(f.meaning, Instance { args: args[..].into(), ..instance });
        Ok(f.meaning(meaning))
    }

    pub fn instantiate_function(
        &mut self,
        f: Operand,
        args: TypeList,
        at: Span,
    ) -> Checking<Operand> {
        if args.iter().any(|&arg| self.types.weight(arg) > HEAVIEST_TYPE) {
            return Err(self.refuse_heavy_type(f.expr));
        }
        let instance = Instance { args: args[..].into(), ..self.partial_instance(&f) };
        let params = self.types.type_params(instance.function);
        let first_own = self.types.receiver_param_count(instance.function);
        let ty = self.signature_with(&f, &args);
        let meaning = self.note_instance(f.meaning, instance);

        let mut written = &[][..];
        if let ExprKind::Index { base, indices } = self.kind_of(f.expr) {
            self.record_as(base, Mode::Value, ty, meaning);
            written = &self.env.file[indices];
        }
        self.verify_arguments(at, params, args, first_own, written);
        self.accept(Operand::new(Mode::Value, ty, f.expr).meaning(meaning))
    }

    /// The type of the generic operand `f`, with `args` in place of all its type parameters.
    fn signature_with(&self, f: &Operand, args: &[TypeId]) -> TypeId {
        let Instance { function, method, .. } = self.partial_instance(f);
        let params = self.types.type_params(function);
        let Some(method) = method else { return self.instantiated_signature(f.ty, params, args) };

        // The operand's type has the receiver's arguments in it, which may mention `params` too.
        let declared = self.types.spelled_definition(function).unwrap_or(TypeId::INVALID);
        let ty = self.instantiated_signature(declared, params, args);
        let target = self.facts.selection_of(method).member.target;
        method.receiver.map_or(ty, |receiver| self.with_receiver(receiver, target, ty))
    }

    /// The signature with `args` in place of `params`, and no longer generic.
    pub fn instantiated_signature(
        &self,
        generic: TypeId,
        params: &[TypeId],
        args: &[TypeId],
    ) -> TypeId {
        let mut kind =
            self.types.kind(generic).map_parts(|part| self.types.spelled_subst(part, params, args));
        if let TypeKind::Func(signature) = &mut kind {
            signature.type_params = Box::default();
        }
        self.types.intern(kind)
    }

    /// Prepares a generic function for an inference in which `others` take part too.
    pub fn generic(&mut self, f: &Operand, others: &[Generic]) -> Generic<'a> {
        let Instance { function, args, method } = self.partial_instance(f);

        // Inside the function itself its parameters are ordinary types, and so cannot also be the
        // unknowns.
        let is_recursive = self.index.globals[self.env.global].object == function;
        let copy = others.iter().filter(|other| other.function == function).count()
            + usize::from(is_recursive);
        let params = match copy {
            0 => self.types.type_params(function),
            _ => self.copy_type_params(function, copy),
        };

        let ty = match method {
            None if copy == 0 => f.ty,
            _ => {
                let (receiver_args, _) = self.types.split_type_args(function, &args);
                self.signature_with(f, &[receiver_args, &params[receiver_args.len()..]].concat())
            }
        };
        Generic { function, params, given: args[..].into(), ty }
    }

    fn copy_type_params(&mut self, function: ObjectId, copy: usize) -> &'a [TypeId] {
        let (types, declared) = (self.types, self.types.type_params(function));
        let owner = *self.param_copies.entry((function, copy)).or_insert_with(|| {
            let owner =
                types.declare_unlisted(Declaration { token: None, ..**types.object(function) });
            let rename = |&param: &TypeId| match types.kind(param) {
                TypeKind::TypeParam(param) => types.type_param(owner, param.index, param.name),
                _ => param,
            };
            let params: TypeList = declared.iter().map(rename).collect();
            for (&param, &original) in params.iter().zip(declared) {
                let constraint = types.spelled_constraint(original).unwrap_or(TypeId::INVALID);
                types.set_constraint(param, types.spelled_subst(constraint, declared, &params));
            }
            types.set_type_params(owner, &params);
            owner
        });
        types.type_params(owner)
    }

    /// Instantiates a generic operand outside a call, from its constraints and from where it is
    /// going.
    #[cold]
    pub fn specialize(&mut self, x: Operand, goal: Option<Goal>) -> Checking<Operand> {
        let goal = goal.and_then(|goal| Some(Goal { ty: self.function_type(goal.ty)?, ..goal }));
        let is_partial = self.has_written_arguments(&x);
        if x.mode == Mode::Type || goal.is_none() && !is_partial {
            let what = if x.mode == Mode::Type { "type" } else { "function" };
            bail!(self, x.expr, "cannot use generic {what} {} without instantiation", x.expr);
        }

        let generic = self.generic(&x, &[]);
        let at = self.operator_span(x.expr);
        let equation = goal.map(|goal| {
            let how = if is_partial { "partially" } else { "implicitly" };
            let _ = self.require_version(at, 18, "function instantiation").and_then(|()| {
                self.require_version(at, 21, &format!("{how} instantiated function in assignment"))
            });
            Equation {
                param: self.instantiated_signature(generic.ty, &[], &[]),
                arg: goal.ty,
                source: Source::Destination(goal.name),
            }
        });
        let args = self
            .infer(&[generic], equation.as_slice())
            .map_err(|failure| error!(self, at, "{}", failure.message))?;
        self.instantiate_function(x, args, at)
    }

    /// The signature that a function must have to be assigned to a `ty`.
    fn function_type(&self, ty: TypeId) -> Option<TypeId> {
        let common = if self.is_release_since(27) { self.common_type(ty).ok()? } else { ty };
        Some(self.under(common)).filter(|&ty| matches!(self.types.kind(ty), TypeKind::Func(_)))
    }
}
