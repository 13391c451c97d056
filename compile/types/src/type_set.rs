//! The type set of an interface: all of its methods, and the types that it is restricted to.

use std::cmp::Ordering;
use std::sync::LazyLock;

use tuco_base::Name;

use crate::{Interface, Method, ObjectId, PackageId, Term, TypeId, TypeKind, Types, is_exported};

/// The types in it are as spelled.
#[derive(Clone, Debug, Default)]
pub struct TypeSet {
    /// In the runtime's order.
    pub methods: Box<[Method]>,
    /// Disjoint terms, or `None` if any type may be in the set.
    pub terms: Option<Box<[Term]>>,
    /// Only comparable types are in the set. It is false when there are terms, which have been
    /// filtered instead.
    pub comparable: bool,
}

static EVERYTHING: LazyLock<TypeSet> = LazyLock::new(TypeSet::default);

impl TypeSet {
    /// Whether the interface may be the type of a value.
    pub fn is_method_set(&self) -> bool {
        self.terms.is_none() && !self.comparable
    }

    pub fn is_everything(&self) -> bool {
        self.is_method_set() && self.methods.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.terms.as_ref().is_some_and(|terms| terms.is_empty())
    }

    /// The method that code in `package` means by `name`.
    pub fn method(&self, package: Option<PackageId>, name: Name) -> Option<&Method> {
        self.methods.iter().find(|method| {
            method.name == name && (method.package.is_none() || method.package == package)
        })
    }
}

impl Types {
    /// The order of method tables: exported names first, then by name, then by package path.
    pub fn member_order(
        &self,
        a: (Name, Option<PackageId>),
        b: (Name, Option<PackageId>),
    ) -> Ordering {
        let key = |(name, package): (Name, Option<PackageId>)| {
            let text = self.names.text(name);
            (!is_exported(text), text, package.map(|package| self.package_path(package)))
        };
        key(a).cmp(&key(b))
    }

    pub(crate) fn method_order(&self, a: &Method, b: &Method) -> Ordering {
        self.member_order((a.name, a.package), (b.name, b.package))
    }

    /// The type set of an interface, or of a type parameter's constraint. While the checker has yet
    /// to define something that it embeds, and for any other type, this is the set of all types.
    pub fn type_set(&self, ty: TypeId) -> &TypeSet {
        let bound = self.spelled_constraint(self.unalias(ty)).unwrap_or(ty);
        self.try_type_set(self.spelled_underlying(bound), &mut Vec::new()).unwrap_or(&EVERYTHING)
    }

    /// `open` holds the named interfaces being expanded, to survive a cycle that the checker has
    /// yet to report.
    fn try_type_set(&self, underlying: TypeId, open: &mut Vec<ObjectId>) -> Option<&TypeSet> {
        let data = self.data(underlying);
        if let Some(known) = data.type_set.get() {
            return Some(known);
        }
        let TypeKind::Interface(interface) = &data.kind else { return None };
        let set = Box::new(self.compute_type_set(interface, open)?);
        Some(data.type_set.get_or_init(|| set))
    }

    fn compute_type_set(&self, interface: &Interface, open: &mut Vec<ObjectId>) -> Option<TypeSet> {
        let mut methods = interface.methods.to_vec();
        let (mut terms, mut comparable) = (None::<Box<[Term]>>, false);
        for &embedded in &interface.embedded {
            let set = self.element_set(Term { tilde: false, ty: embedded }, open)?;
            methods.extend(set.methods);
            comparable |= set.comparable;
            terms = match (terms, set.terms) {
                (Some(a), Some(b)) => Some(
                    a.iter()
                        .flat_map(|&a| b.iter().filter_map(move |&b| self.term_intersection(a, b)))
                        .collect(),
                ),
                (a, b) => a.or(b),
            };
        }
        if comparable && let Some(all) = &terms {
            let kept = all.iter().filter(|term| self.strictly_comparable(term.ty, &mut Vec::new()));
            (terms, comparable) = (Some(kept.copied().collect()), false);
        }
        methods.sort_by(|a, b| self.method_order(a, b));
        methods.dedup_by_key(|method| (method.name, method.package));
        Some(TypeSet { methods: methods.into(), terms, comparable })
    }

    /// The set that one embedded element, or one term of a union, stands for.
    fn element_set(&self, term: Term, open: &mut Vec<ObjectId>) -> Option<TypeSet> {
        if self.unalias(term.ty) == TypeId::COMPARABLE {
            return Some(TypeSet { comparable: true, ..TypeSet::default() });
        }
        let underlying = self.try_underlying(term.ty)?;
        let terms = match self.kind(underlying) {
            _ if underlying == TypeId::INVALID => None,
            TypeKind::TypeParam(_) => None,
            TypeKind::Interface(_) => {
                let object = self.named(term.ty).map(|named| named.object);
                if object.is_some_and(|object| open.contains(&object)) {
                    return Some(TypeSet::default());
                }
                let depth = open.len();
                open.extend(object);
                let set = self.try_type_set(underlying, open).cloned();
                open.truncate(depth);
                return set;
            }
            TypeKind::Union(alternatives) => {
                let mut union: Vec<Term> = Vec::new();
                for &alternative in alternatives
                    .iter()
                    .filter(|term| self.try_underlying(term.ty) != Some(TypeId::INVALID))
                {
                    let Some(terms) = self.element_set(alternative, open)?.terms else {
                        return Some(TypeSet::default());
                    };
                    for term in terms {
                        if !union.iter().any(|&other| self.term_within(term, other)) {
                            union.retain(|&other| !self.term_within(other, term));
                            union.push(term);
                        }
                    }
                }
                Some(union.into())
            }
            _ if term.tilde && !self.identical(term.ty, underlying) => Some([].into()),
            _ => Some([term].into()),
        };
        Some(TypeSet { terms, ..TypeSet::default() })
    }

    /// Whether `==` is defined on the type and can never panic.
    fn strictly_comparable(&self, ty: TypeId, seen: &mut Vec<TypeId>) -> bool {
        if seen.contains(&ty) {
            return true;
        }
        seen.push(ty);
        match self.kind(self.spelled_underlying(ty)) {
            TypeKind::Slice(_)
            | TypeKind::Map { .. }
            | TypeKind::Func(_)
            | TypeKind::Interface(_) => false,
            &TypeKind::Array { elem, .. } => self.strictly_comparable(elem, seen),
            TypeKind::Struct(fields) => {
                fields.iter().all(|field| self.strictly_comparable(field.ty, seen))
            }
            _ => true,
        }
    }

    /// Whether every type of the term `inner` is in the term `outer`.
    pub fn term_within(&self, inner: Term, outer: Term) -> bool {
        match outer.tilde {
            true => self.identical(self.spelled_underlying(inner.ty), outer.ty),
            false => !inner.tilde && self.identical(inner.ty, outer.ty),
        }
    }

    /// Two terms are either disjoint or one is within the other.
    pub fn term_intersection(&self, a: Term, b: Term) -> Option<Term> {
        if self.term_within(a, b) { Some(a) } else { self.term_within(b, a).then_some(b) }
    }

    /// Whether the terms of `outer` allow every type that those of `inner` do.
    pub fn terms_within(&self, inner: &TypeSet, outer: &TypeSet) -> bool {
        match (&inner.terms, &outer.terms) {
            (_, None) => true,
            (None, Some(_)) => false,
            (Some(inner), Some(outer)) => {
                inner.iter().all(|&a| outer.iter().any(|&b| self.term_within(a, b)))
            }
        }
    }
}
