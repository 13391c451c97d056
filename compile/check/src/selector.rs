//! Qualified identifiers, fields, method values and method expressions.

use tuco_base::Name;
use tuco_syntax::{DeclKind, ExprId, Ident};
use tuco_types::{Lookup, Member, PackageId, Signature, Target, TypeId, TypeKind, is_exported};

use crate::checker::Checker;
use crate::expr::Operand;
use crate::report::{Checking, Reported};
use crate::scope::Entity;
use crate::suggest::closest;
use crate::{Meaning, Mode, Selection, SelectionKind};

/// A field or method that a message may point the user to.
#[derive(Clone, Copy)]
pub(crate) struct MemberName {
    pub name: Name,
    /// `None` if the name is exported.
    pub package: Option<PackageId>,
    pub is_method: bool,
}

/// How a member that exists relates to the name that the user wrote.
pub(crate) enum Likeness {
    OtherCase,
    /// It differs only by being unexported.
    Unexported,
    /// The same name, but private to another package.
    Private,
}

impl Checker<'_> {
    /// What `base.member` denotes, if `base` is the name of a package.
    pub fn qualified(
        &mut self,
        expr: ExprId,
        base: ExprId,
        member: Ident,
    ) -> Option<Checking<Entity>> {
        let Entity::Import(number) = self.lookup(self.env.file.name(base)?)? else { return None };
        let import = &self.index.imports[number as usize];
        import.mark_used();
        let Some(package) = import.package else { return Some(Err(self.follow_on(expr))) };
        let Some(entity) = self.index.member_of(package, member.name) else {
            return Some(Err(self.undefined_in_package(expr, package, member)));
        };
        if !is_exported(self.types.names.text(member.name)) {
            error!(
                self,
                member.span,
                "name {} not exported by package {}",
                member.name,
                self.types.package_name(package)
            );
        }
        Some(Ok(entity))
    }

    #[cold]
    fn undefined_in_package(
        &mut self,
        expr: ExprId,
        package: PackageId,
        member: Ident,
    ) -> Reported {
        let (names, wanted) = (&self.types.names, self.types.names.text(member.name));
        let exported: Vec<_> =
            self.index.exported_names(package).into_iter().map(|name| names.text(name)).collect();
        if let Some(other) =
            exported.iter().find(|other| other.to_lowercase() == wanted.to_lowercase())
        {
            return error!(self, member.span, "undefined: {} (but have {other})", expr);
        }
        let mut diagnostic = self.diagnostic(member.span, text!(self, "undefined: {}", expr));
        diagnostic.help = closest(wanted, exported);
        self.emit(diagnostic)
    }

    pub fn selector(&mut self, expr: ExprId, base: ExprId, ident: Ident) -> Checking<Operand> {
        if let Some(entity) = self.qualified(expr, base, ident) {
            return self.use_entity(expr, entity?);
        }
        let x = self.value_or_type(base)?;
        if x.mode == Mode::Builtin {
            bail!(self, self.operator_span(expr), "invalid use of {} in selector expression", x);
        }
        let member = match self.types.spelled_lookup(x.ty, Some(self.index.package), ident.name) {
            Lookup::Found(member) => member,
            Lookup::Ambiguous => bail!(self, ident.span, "ambiguous selector {}", expr),
            Lookup::Missing => return Err(self.no_such_member(expr, &x, ident)),
        };
        if x.mode != Mode::Variable && self.types.needs_address(&member) {
            if x.mode == Mode::Type {
                bail!(
                    self,
                    ident.span,
                    "invalid method expression {0}.{1} (needs pointer receiver (*{0}).{1})",
                    x.ty,
                    ident.name
                );
            }
            bail!(self, ident.span, "cannot call pointer method {} on {}", ident.name, x.ty);
        }
        let ty = self.member_type(member.target);
        if let Target::Method { object, .. } = member.target
            && let Some(&global) = self.index.by_object.get(&object)
        {
            self.note_reference(global);
        }
        let (kind, mode, ty) = match (member.target, x.mode) {
            (Target::Field { .. }, Mode::Type) if self.is_release_since(27) => {
                let rule = text!(self, "operand for field selector {} must be value", ident.name);
                bail!(self, base, "{rule} of type {}", x.ty)
            }
            (Target::Field { .. }, Mode::Type) => {
                bail!(
                    self,
                    ident.span,
                    "{} undefined (type {} has no method {})",
                    expr,
                    x.ty,
                    ident.name
                )
            }
            (Target::Field { .. }, mode) if mode == Mode::Variable || member.indirect => {
                (SelectionKind::Field, Mode::Variable, ty)
            }
            (Target::Field { .. }, _) => (SelectionKind::Field, Mode::Value, ty),
            (_, Mode::Type) => (
                SelectionKind::MethodExpr,
                Mode::Value,
                self.with_receiver(x.ty, member.target, ty),
            ),
            _ => (SelectionKind::MethodValue, Mode::Value, ty),
        };
        let selected = Operand::new(mode, ty, expr);
        if self.types.is_generic_method(member.target) {
            return Ok(self.generic_method(selected, &x, Selection { kind, member }));
        }
        Ok(selected.meaning(self.note_selection(kind, member)))
    }

    pub fn note_selection(&mut self, kind: SelectionKind, member: Member) -> Meaning {
        self.facts.selections.push(Selection { kind, member });
        Meaning::Selection(self.facts.selections.len() as u32 - 1)
    }

    /// The signature of a method expression.
    pub fn with_receiver(&self, receiver: TypeId, target: Target, method: TypeId) -> TypeId {
        let TypeKind::Func(signature) = self.types.kind(method) else { return TypeId::INVALID };
        let params = [&[receiver], &*signature.params].concat().into();
        let name = match signature.names.first() {
            None => None,
            Some(&first) if first == Name::EMPTY || signature.params.is_empty() => {
                Some(Name::EMPTY)
            }
            Some(_) => Some(self.receiver_name(target).unwrap_or(Name::BLANK)),
        };
        let names = name.into_iter().chain(signature.names.iter().copied()).collect();
        self.types.intern(TypeKind::Func(Box::new(Signature {
            params,
            names,
            ..(**signature).clone()
        })))
    }

    fn receiver_name(&self, target: Target) -> Option<Name> {
        let Target::Method { object, .. } = target else { return None };
        let origin = self.index.origin(object)?;
        let file = self.index.file(origin.file);
        let DeclKind::Func(function) = file[origin.decl].kind else { return None };
        file.name(function.receiver?.name?)
    }

    #[cold]
    fn no_such_member(&mut self, expr: ExprId, x: &Operand, ident: Ident) -> Reported {
        if self.is_invalid(x.ty) {
            return self.follow_on(expr);
        }
        let missing = text!(self, "type {} has no field or method {}", x.ty, ident.name);
        let alike = self.member_ignoring_case(x.ty, ident.name).and_then(|alike| {
            let what =
                text!(self, "{} {}", if alike.is_method { "method" } else { "field" }, alike.name);
            Some(match self.likeness(x.ty, ident.name, alike)? {
                Likeness::OtherCase => format!("{missing}, but does have {what}"),
                Likeness::Unexported => format!("{missing}, but does have unexported {what}"),
                Likeness::Private => format!("cannot refer to unexported {what}"),
            })
        });
        let why = self.pointer_to_interface(x.ty).or(alike);
        let help = why
            .is_none()
            .then(|| self.suggest_member(ident.name, self.member_names(x.ty)))
            .flatten();
        let mut diagnostic = self
            .diagnostic(ident.span, text!(self, "{} undefined ({})", expr, why.unwrap_or(missing)));
        diagnostic.help = help;
        self.emit(diagnostic)
    }

    /// All fields and methods of the type, the shallowest first.
    fn member_names(&self, ty: TypeId) -> Vec<MemberName> {
        let (types, mut members) = (self.types, Vec::new());
        let has_methods =
            types.named(ty).is_none() || !matches!(self.shape(ty), TypeKind::Pointer(_));
        types.for_each_embedded(ty, |part| {
            let declared =
                types.named(part).map_or(&[][..], |named| types.declared_methods(named.object));
            let declared = declared
                .iter()
                .map(|&it| types.object(it))
                .map(|it| (it.name, it.package.filter(|_| !it.exported)));
            let methods = declared.chain(
                types.type_set(part).methods.iter().map(|method| (method.name, method.package)),
            );
            members.extend(methods.filter(|_| has_methods).map(|(name, package)| MemberName {
                name,
                package,
                is_method: true,
            }));
            if let TypeKind::Struct(fields) = self.shape(part) {
                members.extend(fields.iter().map(MemberName::from));
            }
        });
        members
    }

    pub fn member_ignoring_case(&self, ty: TypeId, name: Name) -> Option<MemberName> {
        self.find_ignoring_case(name, self.member_names(ty))
    }

    pub fn find_ignoring_case(
        &self,
        name: Name,
        members: impl IntoIterator<Item = MemberName>,
    ) -> Option<MemberName> {
        let folded = |name| self.types.names.text(name).to_lowercase();
        members
            .into_iter()
            .find(|member| name != Name::BLANK && folded(member.name) == folded(name))
    }

    /// Whether it is a defined type of another package, or a pointer to one.
    fn is_imported(&self, ty: TypeId) -> bool {
        match self.types.kind(self.types.unalias(ty)) {
            &TypeKind::Pointer(elem) => self.is_imported(elem),
            TypeKind::Named(named) => {
                self.types.object(named.object).package != Some(self.index.package)
            }
            _ => false,
        }
    }

    /// `None` if the member would be of no use here.
    pub fn likeness(&self, owner: TypeId, written: Name, member: MemberName) -> Option<Likeness> {
        let (written, actual) =
            (self.types.names.text(written), self.types.names.text(member.name));
        let same_tail = written.chars().skip(1).eq(actual.chars().skip(1));
        match member.package {
            Some(package) if package != self.index.package && written == actual => {
                Some(Likeness::Private)
            }
            Some(package) if package != self.index.package => {
                (is_exported(written) && same_tail).then_some(Likeness::Unexported)
            }
            None if !is_exported(written) && !same_tail && self.is_imported(owner) => None,
            _ => (written != actual).then_some(Likeness::OtherCase),
        }
    }
}

impl From<&tuco_types::Field> for MemberName {
    fn from(field: &tuco_types::Field) -> Self {
        Self { name: field.name, package: field.package, is_method: false }
    }
}
