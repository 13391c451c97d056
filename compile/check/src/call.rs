//! Calls.

use smallvec::SmallVec;
use tuco_syntax::ExprId;
use tuco_types::{Signature, TypeId, TypeKind};

use crate::assign::Context;
use crate::checker::Checker;
use crate::expr::{Operand, Operands};
use crate::infer::{Equation, Source};
use crate::instance::Generic;
use crate::report::{Checking, Reported};
use crate::{Meaning, Mode};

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

    /// Instantiates the callee and the generic functions among the arguments, all with one
    /// inference.
    fn infer_call(&mut self, site: CallSite, f: &mut Operand, values: &mut Operands) -> Checking {
        // Before Go 1.21, an argument with some type arguments had to get the rest from its own
        // constraints.
        for x in values.iter_mut() {
            if let Ok(partial @ Operand { generic: true, .. }) = x
                && self.go_version() < 21
                && self.has_written_arguments(partial)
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
}
