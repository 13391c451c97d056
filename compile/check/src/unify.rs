//! Type unification, by the rules in the appendix of the spec.

use smallvec::SmallVec;
use tuco_types::{ChanDir, Method, TypeId, TypeKind};

use crate::checker::Checker;
use crate::type_expr::TypeList;

/// How closely two types must agree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Matching {
    Exact,
    /// Loose at the top, and exact in the elements.
    Assignment,
    /// Loose throughout, as between a type argument and the core type of its constraint.
    Loose,
}

/// Solutions may refer to one another in a cycle, which unification would follow forever.
const DEEPEST: u32 = 200;

pub(crate) struct Unifier<'c, 'a> {
    pub checker: &'c mut Checker<'a>,
    /// The unknowns.
    pub params: TypeList,
    /// Unknowns that must be the same type have the same class, which indexes `values`.
    classes: SmallVec<[usize; 4]>,
    values: SmallVec<[Option<TypeId>; 4]>,
    /// The pairs of interfaces that are being unified.
    open_interfaces: Vec<(TypeId, TypeId)>,
    depth: u32,
}

impl<'c, 'a> Unifier<'c, 'a> {
    pub fn new(checker: &'c mut Checker<'a>) -> Self {
        Self {
            checker,
            params: TypeList::new(),
            classes: SmallVec::new(),
            values: SmallVec::new(),
            open_interfaces: Vec::new(),
            depth: 0,
        }
    }

    pub fn add_unknown(&mut self, param: TypeId, value: Option<TypeId>) {
        self.classes.push(self.params.len());
        self.params.push(param);
        self.values.push(value);
    }

    pub fn value(&self, unknown: usize) -> Option<TypeId> {
        self.values[self.classes[unknown]]
    }

    pub fn set(&mut self, unknown: usize, ty: TypeId) {
        self.values[self.classes[unknown]] = Some(ty);
    }

    pub fn has_unknowns(&self, ty: TypeId) -> bool {
        self.checker.mentions(ty, &self.params)
    }

    fn unknown(&self, ty: TypeId) -> Option<usize> {
        self.params.iter().position(|&param| param == ty)
    }

    pub fn unify(&mut self, a: TypeId, b: TypeId, matching: Matching) -> bool {
        let types = self.checker.types;
        let (plain_a, plain_b) = (types.unalias(a), types.unalias(b));
        if plain_a == plain_b || self.depth == DEEPEST {
            return plain_a == plain_b;
        }
        self.depth += 1;
        let unified = match (self.unknown(plain_a), self.unknown(plain_b)) {
            (Some(a), Some(b)) => self.join(a, b, matching),
            (Some(unknown), None) => self.bind(unknown, b, matching),
            (None, Some(unknown)) => self.bind(unknown, a, matching),
            (None, None) => self.unify_types(plain_a, plain_b, matching),
        };
        self.depth -= 1;
        unified
    }

    fn join(&mut self, a: usize, b: usize, matching: Matching) -> bool {
        let (kept, merged) = match (self.value(a), self.value(b)) {
            (Some(a), Some(b)) => return self.unify(a, b, matching),
            (Some(_), None) => (self.classes[a], self.classes[b]),
            (None, _) => (self.classes[b], self.classes[a]),
        };
        self.classes.iter_mut().filter(|class| **class == merged).for_each(|class| *class = kept);
        true
    }

    /// When two types will do for one unknown, the result must not depend on which came first.
    fn bind(&mut self, unknown: usize, ty: TypeId, matching: Matching) -> bool {
        let types = self.checker.types;
        let Some(known) = self.value(unknown) else {
            self.set(unknown, ty);
            return true;
        };
        if !self.unify(known, ty, matching) || types.is_interface(known) != types.is_interface(ty) {
            return false;
        }
        let (known_is_named, is_named) = (types.named(known).is_some(), types.named(ty).is_some());
        if types.is_interface(ty) && known_is_named && is_named {
            return types.identical(known, ty);
        }
        if types.is_interface(ty)
            && types.type_set(known).methods.len() != types.type_set(ty).methods.len()
        {
            return false;
        }
        let is_directed =
            matches!(self.checker.shape(ty), TypeKind::Chan { dir, .. } if *dir != ChanDir::Both);
        if matching != Matching::Exact && !known_is_named && (is_named || is_directed) {
            self.set(unknown, ty);
        }
        true
    }

    /// Neither is an unknown or an alias.
    fn unify_types(&mut self, a: TypeId, b: TypeId, matching: Matching) -> bool {
        let types = self.checker.types;
        let is_loose = matching != Matching::Exact;
        // Before Go 1.21 an interface was matched like any other type.
        let by_methods = is_loose && self.checker.go_version() >= 21;
        let is_literal = |ty| match types.kind(ty) {
            TypeKind::Named(_) | TypeKind::TypeParam(_) => false,
            TypeKind::Interface(_) => !by_methods,
            _ => true,
        };
        for (named, literal) in [(a, b), (b, a)] {
            if is_loose && types.named(named).is_some() && is_literal(literal) {
                return self.unify(literal, self.checker.under(named), matching);
            }
        }
        match (types.is_interface(a), types.is_interface(b)) {
            (true, true) if by_methods => self.unify_interfaces(a, b, matching),
            (true, _) if by_methods => self.has_methods(b, &types.type_set(a).methods),
            (_, true) if by_methods => self.has_methods(a, &types.type_set(b).methods),
            // A type parameter of the enclosing function stands for its core type.
            _ if types.is_type_param(b) => types
                .spelled_core_type(b)
                .is_some_and(|core| self.unify(core, a, Matching::Assignment)),
            _ if types.is_type_param(a) => types
                .spelled_core_type(a)
                .is_some_and(|core| self.unify(core, b, Matching::Assignment)),
            _ => self.unify_structure(a, b, matching),
        }
    }

    fn unify_structure(&mut self, a: TypeId, b: TypeId, matching: Matching) -> bool {
        let types = self.checker.types;
        let inner = if matching == Matching::Loose { Matching::Loose } else { Matching::Exact };
        match (types.kind(a), types.kind(b)) {
            (&TypeKind::Pointer(a), &TypeKind::Pointer(b))
            | (&TypeKind::Slice(a), &TypeKind::Slice(b)) => self.unify(a, b, inner),
            (&TypeKind::Array { len, elem: a }, &TypeKind::Array { len: other, elem: b }) => {
                len == other && self.unify(a, b, inner)
            }
            (&TypeKind::Map { key, elem: a }, &TypeKind::Map { key: other, elem: b }) => {
                self.unify_all(&[key, a], &[other, b], inner)
            }
            (&TypeKind::Chan { dir, elem: a }, &TypeKind::Chan { dir: other, elem: b }) => {
                (dir == other || matching != Matching::Exact) && self.unify(a, b, inner)
            }
            (TypeKind::Func(a), TypeKind::Func(b)) => {
                a.variadic == b.variadic
                    && self.unify_all(&a.params, &b.params, inner)
                    && self.unify_all(&a.results, &b.results, inner)
            }
            (TypeKind::Struct(a), TypeKind::Struct(b)) => {
                a.len() == b.len()
                    && a.iter().zip(b).all(|(a, b)| {
                        (a.name, a.package, a.embedded, &a.tag)
                            == (b.name, b.package, b.embedded, &b.tag)
                            && self.unify(a.ty, b.ty, inner)
                    })
            }
            (TypeKind::Interface(_), TypeKind::Interface(_)) => {
                self.unify_interfaces(a, b, Matching::Exact)
            }
            (TypeKind::Named(a), TypeKind::Named(b)) => {
                self.unify_all(&a.all_args, &b.all_args, matching) && a.object == b.object
            }
            _ => false,
        }
    }

    fn unify_all(&mut self, a: &[TypeId], b: &[TypeId], matching: Matching) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| self.unify(a, b, matching))
    }

    /// Unless the matching is exact, one of them may have more methods.
    fn unify_interfaces(&mut self, a: TypeId, b: TypeId, matching: Matching) -> bool {
        let types = self.checker.types;
        let (fewer, more) = if types.type_set(a).methods.len() <= types.type_set(b).methods.len() {
            (a, b)
        } else {
            (b, a)
        };
        let (small, large) = (types.type_set(fewer), types.type_set(more));
        if small.comparable != large.comparable
            || !(types.terms_within(small, large) && types.terms_within(large, small))
            || matching == Matching::Exact && small.methods.len() != large.methods.len()
        {
            return false;
        }
        if self.open_interfaces.contains(&(a, b)) {
            return true;
        }
        self.open_interfaces.push((a, b));
        let unified = self.has_methods(more, &small.methods);
        self.open_interfaces.pop();
        unified
    }

    fn has_methods(&mut self, ty: TypeId, methods: &[Method]) -> bool {
        methods.iter().all(|wanted| {
            self.checker
                .method_signature(ty, wanted)
                .is_ok_and(|have| self.unify(wanted.signature, have, Matching::Exact))
        })
    }
}
