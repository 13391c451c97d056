//! Calls, and the instantiation of generic functions.

use smallvec::SmallVec;
use tuco_syntax::{ExprId, ExprKind, Span};
use tuco_types::{Declaration, ObjectId, Signature, TypeId, TypeKind};

use crate::assign::{Context, Destination};
use crate::checker::{Checker, HEAVIEST_TYPE};
use crate::expr::{Operand, Operands};
use crate::infer::{Equation, Source};
use crate::report::{Checking, Reported, Show};
use crate::type_expr::TypeList;
use crate::{Instance, Meaning, Mode};

/// A generic function whose type arguments are to be inferred.
pub(crate) struct Generic<'a> {
    pub function: ObjectId,
    /// Its type parameters, or copies of them where those could be confused with others.
    pub params: &'a [TypeId],
    pub given: TypeList,
    /// Its signature in terms of `params`.
    pub ty: TypeId,
}

/// The parts of a call that its arguments are checked against.
#[derive(Clone, Copy)]
pub(crate) struct CallSite {
    pub call: ExprId,
    pub callee: ExprId,
    pub spread: bool,
}

impl CallSite {
    /// The type that the argument at `position` is assigned to.
    fn param(self, checker: &Checker, signature: &Signature, position: usize) -> TypeId {
        let ty = signature.params[position.min(signature.params.len() - 1)];
        match *checker.types.kind(ty) {
            TypeKind::Slice(elem)
                if signature.variadic && !self.spread && position + 1 >= signature.params.len() =>
            {
                elem
            }
            _ => ty,
        }
    }
}

impl<'a> Checker<'a> {
    pub fn call(
        &mut self,
        call: ExprId,
        callee: ExprId,
        args: &'a [ExprId],
        spread: bool,
    ) -> Checking<Operand> {
        let f = self.evaluate(callee).and_then(|f| self.require_value_or_type(&f).map(|()| f));
        let mut f = f.inspect_err(|_| _ = self.evaluate_for_uses(args))?;
        let site = CallSite { call, callee, spread };
        match (f.mode, f.meaning) {
            (Mode::Type, _) if f.generic => return self.specialize(f, None),
            (Mode::Type, _) => return self.conversion(call, f.ty, args, spread),
            (_, Meaning::Builtin(builtin)) => return self.builtin_call(site, builtin, args),
            _ => {}
        }
        let TypeKind::Func(signature) = self.common_shape(f.ty) else {
            return Err(self.not_callable(&f));
        };
        let (mut signature, mut values) = (&**signature, self.values(args));
        self.effects += 1;
        let outcome = self.check_argument_count(site, signature, args, &values).and_then(|()| {
            if f.generic || values.iter().flatten().any(|x| x.generic) {
                self.infer_call(site, &mut f, &mut values)?;
                signature = self.signature_of(f.ty);
            }
            self.assign_arguments(site, signature, values);
            Ok(())
        });
        match (outcome, self.types.result_type(signature)) {
            (Err(reported), ty) if self.mentions(ty, &signature.type_params) => Err(reported),
            (_, TypeId::VOID) => Ok(Operand::new(Mode::NoValue, TypeId::VOID, call)),
            (_, ty) => Ok(Operand::new(Mode::Value, ty, call)),
        }
    }

    fn signature_of(&self, ty: TypeId) -> &'a Signature {
        let TypeKind::Func(signature) = self.common_shape(ty) else {
            unreachable!("not a function")
        };
        signature
    }

    #[cold]
    fn not_callable(&mut self, f: &Operand) -> Reported {
        let why = match self
            .specifics(f.ty)
            .into_iter()
            .find(|&ty| !matches!(self.shape(ty), TypeKind::Func(_)))
        {
            Some(ty) => text!(self, "{} is not a function", ty),
            None => self.common_type(f.ty).err().unwrap_or_default(),
        };
        error!(self, f.expr, "invalid operation: cannot call {}: {why}", f)
    }

    pub fn assign_arguments(&mut self, site: CallSite, signature: &Signature, values: Operands) {
        for (position, x) in values.into_iter().enumerate() {
            let param = site.param(self, signature, position);
            let _ = x.and_then(|mut x| self.assign(&mut x, param, Context::Argument(site.callee)));
        }
    }

    pub fn check_argument_count(
        &mut self,
        site: CallSite,
        signature: &Signature,
        args: &[ExprId],
        values: &Operands,
    ) -> Checking {
        let (have, want) = (values.len(), signature.params.len());
        match (signature.variadic, site.spread) {
            (false, true) => {
                bail!(self, site.call, "cannot use ... in call to non-variadic {}", site.callee)
            }
            (true, true) if have > args.len() => {
                bail!(self, site.call, "cannot use ... with {have}-valued {}", args[0])
            }
            (true, false) if have + 1 >= want => return Ok(()),
            _ if have == want => return Ok(()),
            _ => {}
        }
        let mut given =
            self.summaries(values.iter().map(|x| x.as_ref().map_or(TypeId::INVALID, |x| x.ty)));
        given.last_mut().filter(|_| site.spread).into_iter().for_each(|last| *last += "...");
        let mut wanted = self.summaries(signature.params.iter().copied());
        wanted
            .last_mut()
            .filter(|_| signature.variadic)
            .into_iter()
            .for_each(|last| *last = last.replacen("[]", "...", 1));
        let at = args.get(want).or(args.last()).copied().unwrap_or(site.call);
        let (how, given, wanted) = (
            if have > want { "too many" } else { "not enough" },
            given.join(", "),
            wanted.join(", "),
        );
        bail!(
            self,
            at,
            "{how} arguments in call to {}\n\thave ({given})\n\twant ({wanted})",
            site.callee
        )
    }

    /// The function behind a generic operand, and the type arguments that it has so far.
    fn partial_instance(&self, x: &Operand) -> (ObjectId, TypeList) {
        match x.meaning {
            Meaning::Object(function) => (function, TypeList::new()),
            Meaning::Instance(index) => {
                let instance = &self.facts.instances[index as usize];
                (instance.function, instance.args[..].into())
            }
            _ => unreachable!("only a declared function is generic"),
        }
    }

    /// `f[written]`, which is still generic if arguments are missing.
    pub fn supply_type_arguments(
        &mut self,
        expr: ExprId,
        f: Operand,
        written: &'a [ExprId],
    ) -> Checking<Operand> {
        let Meaning::Object(function) = f.meaning else { return self.specialize(f, None) };
        let _ = self.require_version(self.operator_span(expr), 18, "function instantiation");
        let (args, want) = (self.type_list(written)?, self.types.type_params(function).len());
        if let Some(&extra) = written.get(want) {
            bail!(self, extra, "got {} type arguments but want {want}", args.len());
        }
        let f = Operand { expr, ..f };
        if args.len() == want {
            return self.instantiate_function(f, args, self.operator_span(expr));
        }
        self.facts.instances.push(Instance { function, args: args[..].into() });
        Ok(f.meaning(Meaning::Instance(self.facts.instances.len() as u32 - 1)))
    }

    fn instantiate_function(&mut self, f: Operand, args: TypeList, at: Span) -> Checking<Operand> {
        let (types, (function, _)) = (self.types, self.partial_instance(&f));
        if args.iter().any(|&arg| types.weight(arg) > HEAVIEST_TYPE) {
            return Err(self.refuse_heavy_type(f.expr));
        }
        let params = types.type_params(function);
        let ty = self.instantiated_signature(f.ty, params, &args);
        let instance = Instance { function, args: args[..].into() };
        let index = match f.meaning {
            Meaning::Instance(index) => {
                self.facts.instances[index as usize] = instance;
                index
            }
            _ => {
                self.facts.instances.push(instance);
                self.facts.instances.len() as u32 - 1
            }
        };
        let mut written = &[][..];
        if let ExprKind::Index { base, indices } = self.kind_of(f.expr) {
            self.record_as(base, Mode::Value, ty, Meaning::Instance(index));
            written = &self.env.file[indices];
        }
        self.verify_arguments(at, params, args, written);
        self.accept(Operand::new(Mode::Value, ty, f.expr).meaning(Meaning::Instance(index)))
    }

    /// The signature with `args` in place of `params`, and no longer generic.
    fn instantiated_signature(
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
    fn generic(&mut self, f: &Operand, others: &[Generic]) -> Generic<'a> {
        let (types, (function, given)) = (self.types, self.partial_instance(f));
        let declared = types.type_params(function);
        // Inside the function itself its parameters are ordinary types, and so cannot also be the
        // unknowns.
        let is_recursive = self.index.globals[self.env.global].object == function;
        let copy = others.iter().filter(|other| other.function == function).count()
            + usize::from(is_recursive);
        let params = if copy == 0 { declared } else { self.copy_type_params(function, copy) };
        Generic {
            function,
            params,
            given,
            ty: if copy == 0 { f.ty } else { self.instantiated_signature(f.ty, declared, params) },
        }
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

    /// Instantiates the callee and the generic functions among the arguments, all with one
    /// inference.
    fn infer_call(&mut self, site: CallSite, f: &mut Operand, values: &mut Operands) -> Checking {
        // Before Go 1.21, an argument with some type arguments had to get the rest from its own
        // constraints.
        for x in values.iter_mut() {
            if let Ok(partial @ Operand { generic: true, meaning: Meaning::Instance(_), .. }) = x
                && self.go_version() < 21
            {
                *x = self.specialize(partial.clone(), None);
            }
        }
        let mut args = values
            .iter_mut()
            .map(|x| x.as_mut().map_err(|reported| *reported))
            .collect::<Checking<SmallVec<[_; 4]>>>()?;
        let mut generics = SmallVec::<[Generic; 2]>::new();
        if f.generic {
            let _ = self.require_version(site.call, 18, "implicit function instantiation");
            generics.push(self.generic(f, &[]));
        }
        let signature = self.signature_of(generics.first().map_or(f.ty, |generic| generic.ty));
        let mut equations = SmallVec::<[Equation; 4]>::new();
        for (position, x) in args.iter().enumerate() {
            let mut arg = x.ty;
            if x.generic {
                if generics.len() == usize::from(f.generic) {
                    let _ = self.require_version(
                        x.expr,
                        21,
                        "implicitly instantiated function as argument",
                    );
                }
                let generic = self.generic(x, &generics);
                arg = self.instantiated_signature(generic.ty, &[], &[]);
                generics.push(generic);
            }
            equations.push(Equation {
                param: site.param(self, signature, position),
                arg,
                source: Source::Argument(x.expr),
            });
        }
        let at = self.operator_span(site.call);
        let mut inferred = &self.infer(&generics, &equations).map_err(|failure| {
            let at = failure.argument.map_or(at, |expr| self.env.file[expr].span);
            error!(self, at, "in call to {}, {}", site.callee, failure.message)
        })?[..];
        for (x, generic) in
            std::iter::once(f).chain(args.drain(..)).filter(|x| x.generic).zip(&generics)
        {
            let own = inferred.split_off(..generic.params.len()).unwrap_or_default();
            *x = self.instantiate_function(x.clone(), own.into(), at)?;
        }
        Ok(())
    }

    /// Instantiates a generic operand outside a call, from its constraints and from where it is
    /// going.
    #[cold]
    pub fn specialize(
        &mut self,
        x: Operand,
        destination: Option<Destination>,
    ) -> Checking<Operand> {
        let target = destination.and_then(|destination| destination.ty).map(|ty| self.under(ty));
        let target = target.filter(|&ty| matches!(self.types.kind(ty), TypeKind::Func(_)));
        let is_partial = matches!(x.meaning, Meaning::Instance(_));
        if x.mode == Mode::Type || target.is_none() && !is_partial {
            let what = if x.mode == Mode::Type { "type" } else { "function" };
            bail!(self, x.expr, "cannot use generic {what} {} without instantiation", x.expr);
        }
        let (generic, at) = (self.generic(&x, &[]), self.operator_span(x.expr));
        let equation = target.map(|target| {
            let how = if is_partial { "partially" } else { "implicitly" };
            let _ = self.require_version(at, 18, "function instantiation").and_then(|()| {
                self.require_version(at, 21, &format!("{how} instantiated function in assignment"))
            });
            let name = destination
                .and_then(|destination| destination.expr)
                .map_or("result variable".into(), |expr| expr.show(self));
            Equation {
                param: self.instantiated_signature(generic.ty, &[], &[]),
                arg: target,
                source: Source::Destination(name),
            }
        });
        let args = self
            .infer(&[generic], equation.as_slice())
            .map_err(|failure| error!(self, at, "{}", failure.message))?;
        self.instantiate_function(x, args, at)
    }
}
