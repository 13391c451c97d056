//! Whether a type implements an interface or satisfies a constraint, and if not, why.

use tuco_syntax::{ExprId, Span};
use tuco_types::{Lookup, Method, Signature, Target, Term, TypeId, TypeKind};

use crate::checker::Checker;
use crate::predicates::Comparability;
use crate::report::Show;
use crate::type_expr::TypeList;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation {
    Implement,
    /// As a type argument, which may be loosely comparable where `comparable` is asked for.
    Satisfy,
}

/// How a type fails to have a method.
pub(crate) enum Lack {
    Missing,
    Ambiguous,
    PointerReceiver,
    Field,
    /// The signature that it has instead.
    WrongType(TypeId),
}

impl<'a> Checker<'a> {
    pub fn implements(
        &mut self,
        ty: TypeId,
        interface: TypeId,
        relation: Relation,
    ) -> Result<(), String> {
        let (types, wanted) = (self.types, self.types.type_set(interface));
        if wanted.is_everything() || self.implementations.contains(&(ty, interface)) {
            return Ok(());
        }
        let verb = if relation == Relation::Implement { "implement" } else { "satisfy" };
        let is_abstract = types.is_interface(ty) || types.is_type_param(ty);
        if self.is_invalid(ty) || is_abstract && types.type_set(ty).is_empty() {
            return Ok(());
        }
        if wanted.is_empty() {
            return Err(text!(self, "cannot {verb} {} (empty type set)", interface));
        }
        let failure =
            |this: &Self, why: String| text!(this, "{} does not {verb} {}{why}", ty, interface);
        if let Err(why) = self.require_methods(ty, interface) {
            return if self.has_broken_members(ty) {
                Ok(())
            } else {
                Err(failure(self, format!(" {why}")))
            };
        }
        match &wanted.terms {
            Some(_) if is_abstract && !types.terms_within(types.type_set(ty), wanted) => {
                Err(failure(self, String::new()))
            }
            Some(terms)
                if !is_abstract
                    && !terms
                        .iter()
                        .any(|&term| types.term_within(Term { tilde: false, ty }, term)) =>
            {
                Err(failure(self, format!(" ({})", self.why_not_in_terms(ty, interface, terms))))
            }
            _ if wanted.comparable && !self.is_comparable(ty, Comparability::Strict) => {
                match relation == Relation::Satisfy && self.is_comparable(ty, Comparability::Loose)
                {
                    true if self.go_version() >= 20 => Ok(()),
                    true => {
                        Err(text!(self, "{} to {verb} comparable requires go1.20 or later", ty))
                    }
                    false => Err(text!(self, "{} does not {verb} comparable", ty)),
                }
            }
            _ => {
                self.implementations.insert((ty, interface));
                Ok(())
            }
        }
    }

    /// Whether an error in a declaration may have cost the type some fields or methods.
    pub fn has_broken_members(&self, ty: TypeId) -> bool {
        let mut is_broken = false;
        self.types.for_each_embedded(ty, |part| is_broken |= self.is_invalid(part));
        is_broken
    }

    fn why_not_in_terms(&self, ty: TypeId, interface: TypeId, terms: &[Term]) -> String {
        if let Some(term) = terms.iter().find(|term| self.types.identical(term.ty, self.under(ty)))
        {
            return text!(self, "possibly missing ~ for {} in {}", term.ty, interface);
        }
        if self.lists(self.under(interface), ty) {
            return text!(
                self,
                "{0} mentions {1}, but {1} is not in the type set of {0}",
                interface,
                ty
            );
        }
        text!(
            self,
            "{} missing in {}",
            ty,
            terms.iter().map(|term| term.show(self)).collect::<Vec<_>>().join(" | ")
        )
    }

    /// Whether `ty` is written among the elements of an interface literal.
    fn lists(&self, element: TypeId, ty: TypeId) -> bool {
        match self.types.kind(element) {
            TypeKind::Interface(interface) => {
                interface.embedded.iter().any(|&element| self.lists(element, ty))
            }
            TypeKind::Union(terms) => terms.iter().any(|term| self.lists(term.ty, ty)),
            _ => self.types.identical(element, ty),
        }
    }

    /// The signature of a method in the method set of `ty`.
    pub fn method_signature(&mut self, ty: TypeId, wanted: &Method) -> Result<TypeId, Lack> {
        match self.types.spelled_lookup(ty, wanted.package, wanted.name) {
            Lookup::Missing => Err(Lack::Missing),
            Lookup::Ambiguous => Err(Lack::Ambiguous),
            Lookup::Found(member) if matches!(member.target, Target::Field { .. }) => {
                Err(Lack::Field)
            }
            Lookup::Found(member) if self.types.needs_address(&member) => {
                Err(Lack::PointerReceiver)
            }
            Lookup::Found(member) => {
                let signature = self.member_type(member.target);
                match self.types.is_generic_method(member.target) {
                    true => Err(Lack::WrongType(signature)),
                    false => Ok(signature),
                }
            }
        }
    }

    pub fn member_type(&mut self, target: Target) -> TypeId {
        if let Target::Method { object, .. } = target {
            self.resolve_method(object);
        }
        self.types.spelled_member_type(target)
    }

    fn require_methods(&mut self, ty: TypeId, interface: TypeId) -> Result<(), String> {
        self.types.type_set(interface).methods.iter().try_for_each(|wanted| {
            let lack = match self.method_signature(ty, wanted) {
                Ok(have) if self.types.identical(have, wanted.signature) => return Ok(()),
                Ok(have) => Lack::WrongType(have),
                Err(lack) => lack,
            };
            Err(self.explain_lack(ty, wanted, lack))
        })
    }

    /// Whether a value of the interface type can have the dynamic type `ty`.
    pub fn may_hold(&mut self, interface: TypeId, ty: TypeId) -> Result<(), String> {
        if self.types.is_interface(ty)
            || self.types.is_type_param(ty)
            || self.implementations.contains(&(ty, interface))
        {
            return Ok(());
        }
        match self.require_methods(ty, interface) {
            Err(why) if !self.has_broken_members(ty) => Err(why),
            _ => Ok(()),
        }
    }

    /// The reason, in parentheses, and perhaps lines that show both signatures.
    #[cold]
    pub fn explain_lack(&mut self, ty: TypeId, wanted: &Method, lack: Lack) -> String {
        let name = wanted.name.show(self);
        let want = self.show_method(&name, wanted.signature, false);
        match lack {
            Lack::Ambiguous => text!(self, "(ambiguous selector {}.{name})", ty),
            Lack::PointerReceiver => format!("(method {name} has pointer receiver)"),
            Lack::Field => text!(self, "({}.{name} is a field, not a method)", ty),
            Lack::WrongType(signature) => {
                let show = |full| {
                    [signature, wanted.signature].map(|ty| self.show_method(&name, ty, full))
                };
                match [false, true].into_iter().map(show).find(|[have, want]| have != want) {
                    Some([have, want]) => {
                        format!("(wrong type for method {name})\n\t\thave {have}\n\t\twant {want}")
                    }
                    None => format!("(wrong type for method {name})"),
                }
            }
            Lack::Missing => {
                match (self.pointer_to_interface(ty), self.member_ignoring_case(ty, wanted.name)) {
                    (Some(why), _) => format!("({why})"),
                    (_, Some(alike))
                        if alike.is_method
                            && !self.types.is_interface(ty)
                            && alike.name == wanted.name =>
                    {
                        format!("(unexported method {name})")
                    }
                    (_, Some(alike)) if alike.is_method && !self.types.is_interface(ty) => {
                        let found = self.method_signature(
                            ty,
                            &Method { name: alike.name, package: alike.package, ..*wanted },
                        );
                        match found.map(|signature| {
                            self.show_method(&alike.name.show(self), signature, false)
                        }) {
                            Ok(have) => {
                                format!("(missing method {name})\n\t\thave {have}\n\t\twant {want}")
                            }
                            Err(_) => format!("(missing method {name})"),
                        }
                    }
                    _ => format!("(missing method {name})"),
                }
            }
        }
    }

    /// `name(params) results`, without the names of parameters, and with package paths if `full`.
    fn show_method(&self, name: &str, signature: TypeId, full: bool) -> String {
        let types = self.types;
        let TypeKind::Func(named) = types.kind(signature) else {
            return format!("{name} with invalid type");
        };
        let bare = types.intern(TypeKind::Func(Box::new(Signature {
            names: Box::default(),
            ..(**named).clone()
        })));
        let text = if full {
            types.display_with(bare, &|package| types.package_path(package).into())
        } else {
            bare.show(self)
        };
        text.replacen("func", name, 1)
    }

    /// Checks type arguments against their constraints. `written` holds the syntax of the first
    /// few.
    /// The arguments before `first` are a receiver's, which have been verified.
    pub fn verify_arguments(
        &mut self,
        at: Span,
        params: &'a [TypeId],
        args: TypeList,
        first: usize,
        written: &'a [ExprId],
    ) {
        self.when_complete(move |this| {
            let types = this.types;
            for (index, (&param, &arg)) in params.iter().zip(&args).skip(first).enumerate() {
                let at = written.get(index).map_or(at, |&expr| this.env.file[expr].span);
                let constraint = types.spelled_constraint(param).unwrap_or(TypeId::INVALID);
                if let Err(why) = this.implements(
                    arg,
                    types.spelled_subst(constraint, params, &args),
                    Relation::Satisfy,
                ) {
                    error!(this, at, "{why}");
                    return;
                }
                this.note_type_argument(at, param, arg);
            }
        });
    }
}
