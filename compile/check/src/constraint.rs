//! Interfaces, unions and type parameter lists.

use rustc_hash::{FxHashMap, FxHashSet};
use tuco_base::Name;
use tuco_syntax::{BinaryOp, Diagnostic, ExprId, ExprKind, Field, FileId, Span, UnaryOp};
use tuco_types::{Interface, Method, ObjectId, Term, TypeId, TypeKind};

use crate::checker::Checker;
use crate::scope::Entity;
use crate::type_expr::TypeList;
use crate::unfolding;

const MOST_TERMS: usize = 100;

/// An interface literal that contains itself. The spec allows that, but the type has no name to go
/// by at run time.
pub(crate) struct InterfaceCycle {
    place: (FileId, Span),
    ty: TypeId,
    reaches: FxHashSet<TypeId>,
}

/// One error for each group of interfaces that contain one another.
pub(crate) fn interface_cycle_errors(mut cycles: Vec<InterfaceCycle>) -> Vec<Diagnostic> {
    const MESSAGE: &str = "invalid recursive type: anonymous interface refers to itself (see https://go.dev/issue/56103)";
    cycles.sort_by_key(|cycle| cycle.place);
    let mut covered = FxHashSet::default();
    cycles.retain(|cycle| {
        let is_new = !covered.contains(&cycle.ty);
        covered.extend(cycle.reaches.iter().copied());
        is_new
    });
    cycles.iter().map(|cycle| Diagnostic::new(cycle.place.0, cycle.place.1, MESSAGE)).collect()
}

pub(crate) fn type_param_idents(fields: &[Field]) -> impl Iterator<Item = ExprId> {
    fields.iter().map(|field| field.name.unwrap_or(field.ty))
}

impl<'a> Checker<'a> {
    /// Gives `owner` the type parameters of its receiver, and then those in `fields`. They are not
    /// yet in scope, and have no constraints.
    pub fn create_type_params(
        &mut self,
        owner: ObjectId,
        of_receiver: &[ExprId],
        fields: &[Field],
    ) -> &'a [TypeId] {
        let idents = of_receiver.iter().copied().chain(type_param_idents(fields));
        let create = |(ident, index)| self.types.type_param(owner, index, self.name_of(ident));
        let params: TypeList = idents.zip(0..).map(create).collect();
        if params.is_empty() {
            return &[];
        }
        self.types.set_type_params(owner, &params);
        self.types.type_params(owner)
    }

    /// Declares type parameters in the current block.
    pub fn introduce_type_params(
        &mut self,
        idents: impl Iterator<Item = ExprId>,
        params: &[TypeId],
    ) {
        for (ident, &param) in idents.zip(params) {
            self.declare(ident, Entity::Type(param));
            self.record_type(ident, param);
        }
    }

    /// Declares type parameters in the current block, and gives them their constraints.
    pub fn declare_type_params(&mut self, fields: &[Field], params: &[TypeId]) {
        self.introduce_type_params(type_param_idents(fields), params);

        let outer = std::mem::replace(&mut self.env.in_type_params, true);
        let mut rest = params.iter();
        for group in fields.chunk_by(|a, b| a.ty == b.ty) {
            let constraint = self.constraint(group[0].ty);
            rest.by_ref()
                .take(group.len())
                .for_each(|&param| self.types.set_constraint(param, constraint));
        }
        self.env.in_type_params = outer;
    }

    /// Anything that is not known to be an interface is wrapped in one.
    fn constraint(&mut self, expr: ExprId) -> TypeId {
        let ty = match self.kind_of(expr) {
            ExprKind::Binary { op: BinaryOp::Or, .. }
            | ExprKind::Unary { op: UnaryOp::Tilde, .. } => self.union(expr),
            _ => self.ty(expr),
        };
        if self.types.is_type_param(ty) {
            error!(self, expr, "cannot use a type parameter as constraint");
            return TypeId::INVALID;
        }
        if ty == TypeId::INVALID || self.types.is_interface(ty) {
            return ty;
        }
        let implicit = Interface { methods: Box::default(), embedded: [ty].into(), implicit: true };
        self.types.intern(TypeKind::Interface(Box::new(implicit)))
    }

    pub fn interface_type(&mut self, expr: ExprId, elements: &[Field]) -> TypeId {
        let (mut methods, mut embedded) = (Vec::new(), Vec::new());
        for element in elements {
            match element.name.map(|ident| (ident, self.name_of(ident))) {
                None => embedded.push((element.ty, self.union(element.ty))),
                Some((ident, Name::BLANK)) => {
                    _ = error!(self, ident, "methods must have a unique non-blank name")
                }
                Some((ident, name)) => {
                    methods.push((
                        ident,
                        Method {
                            name,
                            package: self.member_package(name),
                            signature: self.ty(element.ty),
                        },
                    ));
                }
            }
        }
        let mut sorted: Vec<_> = methods.iter().map(|&(_, method)| method).collect();
        sorted.sort_by(|a, b| self.types.member_order((a.name, a.package), (b.name, b.package)));
        sorted.dedup_by_key(|method| method.name);
        let is_plain = embedded.is_empty() && sorted.len() == methods.len();
        let interface = Interface {
            methods: sorted.into(),
            embedded: embedded
                .iter()
                .map(|&(_, ty)| ty)
                .filter(|&ty| self.may_be_embedded(ty))
                .collect(),
            implicit: false,
        };
        let ty = self.types.intern(TypeKind::Interface(Box::new(interface)));
        if !is_plain {
            self.when_complete(move |this| {
                this.check_duplicate_methods(&methods, &embedded);
                embedded
                    .iter()
                    .for_each(|&(at, element)| this.check_embedding_version(at, element));
                this.note_interface_cycle(expr, ty);
            });
        }
        ty
    }

    /// Before Go 1.18 only an interface may be. Anything else is reported, and then left out.
    fn may_be_embedded(&self, ty: TypeId) -> bool {
        self.go_version() >= 18
            || self.types.try_underlying(ty).is_none_or(|under| self.types.is_interface(under))
    }

    fn check_embedding_version(&mut self, at: ExprId, element: TypeId) {
        let feature = match self.shape(element) {
            _ if self.go_version() >= 18 || self.is_invalid(element) => return,
            TypeKind::Interface(_) => {
                return self.check_imported_constraint(
                    at,
                    element,
                    "embedding constraint interface",
                );
            }
            TypeKind::Union(_) => "embedding interface element",
            _ => "embedding non-interface type",
        };
        let _ = self.require_version(at, 18, &text!(self, "{feature} {}", element));
    }

    /// An embedded interface may repeat a method, if the signatures are identical.
    fn check_duplicate_methods(&mut self, own: &[(ExprId, Method)], embedded: &[(ExprId, TypeId)]) {
        let types = self.types;
        let inherited = embedded.iter().flat_map(|&(at, ty)| {
            types.type_set(ty).methods.iter().map(move |&method| (at, method))
        });
        let mut first = FxHashMap::default();
        for (index, (at, method)) in own.iter().copied().chain(inherited).enumerate() {
            let (other_at, signature) =
                *first.entry((method.name, method.package)).or_insert((at, method.signature));
            if other_at != at
                && (index < own.len()
                    || self.go_version() < 14
                    || !types.identical(signature, method.signature))
            {
                let note = text!(self, "other declaration of method {}", method.name);
                self.emit_related(
                    at,
                    text!(self, "duplicate method {}", method.name),
                    other_at,
                    note,
                );
            }
        }
    }

    fn note_interface_cycle(&mut self, expr: ExprId, ty: TypeId) {
        let Some(reaches) = unfolding::endless(self.types, self.index.package, ty) else { return };

        let file = self.env.file;
        let (inner, decl) = (file[expr].span, self.index.globals[self.env.global].origin.decl);
        let interfaces = file[decl]
            .exprs
            .clone()
            .map(|index| file[ExprId::new(index)])
            .filter(|it| matches!(it.kind, ExprKind::InterfaceType(_)));
        let outermost = interfaces
            .map(|it| it.span)
            .filter(|outer| outer.start <= inner.start && inner.end <= outer.end)
            .min();
        self.findings.interface_cycles.push(InterfaceCycle {
            place: (file.source.id, outermost.unwrap_or(inner)),
            ty,
            reaches,
        });
    }

    /// An embedded element: a union, or just a type.
    fn union(&mut self, expr: ExprId) -> TypeId {
        let (mut written, mut rest) = (Vec::new(), expr);
        while let ExprKind::Binary { op: BinaryOp::Or, left, right } = self.kind_of(rest) {
            written.push(right);
            rest = left;
        }
        written.push(rest);
        written.reverse();
        let terms: Box<[Term]> = written.iter().map(|&term| self.term(term)).collect();
        if let [Term { tilde: false, ty }] = *terms {
            return ty;
        }
        if let Some(&extra) = written.get(MOST_TERMS) {
            error!(
                self,
                extra,
                "cannot handle more than {MOST_TERMS} union terms (implementation limitation)"
            );
            return TypeId::INVALID;
        }
        let union = self.types.intern(TypeKind::Union(terms.clone()));
        self.when_complete(move |this| {
            for (index, &at) in written.iter().enumerate() {
                if let Some(message) = this.term_problem(terms[index], &terms[..index]) {
                    error!(this, at, "{message}");
                }
            }
            let interface = Interface { embedded: [union].into(), ..Interface::default() };
            let set =
                this.types.type_set(this.types.intern(TypeKind::Interface(Box::new(interface))));
            if set.terms.as_ref().is_some_and(|terms| terms.len() > MOST_TERMS) {
                error!(
                    this,
                    expr,
                    "cannot handle more than {MOST_TERMS} union terms (implementation limitation)"
                );
            }
        });
        union
    }

    fn term(&mut self, expr: ExprId) -> Term {
        let (tilde, inner) = match self.kind_of(expr) {
            ExprKind::Unary { op: UnaryOp::Tilde, operand } => (true, operand),
            _ => (false, expr),
        };
        let ty = self.ty(inner);
        match (self.types.is_type_param(ty), tilde) {
            (false, _) => return Term { tilde, ty },
            (true, true) => error!(self, inner, "type in term {} cannot be a type parameter", expr),
            (true, false) => error!(self, inner, "term cannot be a type parameter"),
        };
        Term { tilde, ty: TypeId::INVALID }
    }

    fn term_problem(&self, term: Term, earlier: &[Term]) -> Option<String> {
        let (types, under, set) = (self.types, self.under(term.ty), self.types.type_set(term.ty));
        Some(match (types.is_interface(term.ty), term.tilde) {
            _ if under == TypeId::INVALID => return None,
            (true, true) => text!(self, "invalid use of ~ ({} is an interface)", term.ty),
            (true, _) if !set.methods.is_empty() => {
                text!(self, "cannot use {0} in union ({0} contains methods)", term)
            }
            (true, _) if term.ty == TypeId::COMPARABLE => "cannot use comparable in union".into(),
            (true, _) if set.comparable => {
                text!(self, "cannot use {0} in union ({0} embeds comparable)", term)
            }
            (true, _) => return None,
            (_, true) if !types.identical(under, term.ty) => {
                text!(self, "invalid use of ~ (underlying type of {} is {})", term.ty, under)
            }
            _ => {
                let overlaps = |other: &&Term| {
                    !types.is_interface(other.ty)
                        && types.term_intersection(**other, term).is_some()
                };
                text!(self, "overlapping terms {} and {}", term, earlier.iter().find(overlaps)?)
            }
        })
    }
}
