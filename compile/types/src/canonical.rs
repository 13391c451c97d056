//! Type identity, and the one id that stands for all spellings of a type.

use rustc_hash::FxHashSet;

use crate::{Interface, Method, TypeId, TypeKind, Types};

/// How deeply interfaces may nest once what they embed is written out. Embedding a generic one can
/// make that endless, which the checker refuses.
pub const MAX_INTERFACE_NESTING: usize = 1_000;

impl Types {
    /// The id shared by all types identical to `ty`. Every name that the type embeds or aliases
    /// must be defined.
    #[inline]
    pub fn canonical(&self, ty: TypeId) -> TypeId {
        if ty <= TypeId::COMPARABLE {
            return ty;
        }
        let data = self.data(ty);
        if data.is_canonical {
            ty
        } else {
            data.canonical.get().unwrap_or_else(|| self.unspell(ty, &mut Vec::new()))
        }
    }

    /// `open` holds the interfaces being rebuilt. One that contains itself, or keeps growing, has
    /// no finite form; the checker refuses it.
    fn unspell(&self, ty: TypeId, open: &mut Vec<TypeId>) -> TypeId {
        let data = self.data(ty);
        if data.is_canonical || open.contains(&ty) || open.len() > MAX_INTERFACE_NESTING {
            return ty;
        }
        data.canonical.get_or_set(|| match &data.kind {
            TypeKind::Alias(_) => self.unspell(self.unalias(ty), open),
            TypeKind::Interface(_) => {
                open.push(ty);
                let set = self.type_set(ty);
                let unspelled = |method: &Method| Method {
                    signature: self.unspell(method.signature, open),
                    ..*method
                };
                let methods = set.methods.iter().map(unspelled).collect();
                let union = set
                    .terms
                    .clone()
                    .map(|terms| self.unspell(self.intern(TypeKind::Union(terms)), open));
                let embedded =
                    set.comparable.then_some(TypeId::COMPARABLE).into_iter().chain(union).collect();
                open.pop();
                self.intern(TypeKind::Interface(Box::new(Interface {
                    methods,
                    embedded,
                    implicit: false,
                })))
            }
            kind => {
                let mut kind = kind.map_parts(|part| self.unspell(part, open));
                if let TypeKind::Func(signature) = &mut kind {
                    (signature.names, signature.type_params) = Default::default();
                }
                self.intern(kind)
            }
        })
    }

    /// Whether two types, however spelled, are identical.
    #[inline]
    pub fn identical(&self, a: TypeId, b: TypeId) -> bool {
        a == b
            || Identity { types: self, ignore_tags: false, assumed: FxHashSet::default(), depth: 0 }
                .holds(a, b)
    }

    /// Identity as conversions see it.
    pub fn identical_ignoring_tags(&self, a: TypeId, b: TypeId) -> bool {
        Identity { types: self, ignore_tags: true, assumed: FxHashSet::default(), depth: 0 }
            .holds(a, b)
    }
}

/// A structural comparison. Unlike `canonical`, it caches nothing, so it is safe while declarations
/// are incomplete.
struct Identity<'a> {
    types: &'a Types,
    ignore_tags: bool,
    /// Pairs that are being compared or were found identical. This ends cycles, and keeps shared
    /// parts linear.
    assumed: FxHashSet<(TypeId, TypeId)>,
    /// How many interfaces the comparison is inside.
    depth: usize,
}

impl Identity<'_> {
    /// Types lighter than this are compared again rather than remembered.
    const HEAVY: u32 = 32;

    fn holds(&mut self, a: TypeId, b: TypeId) -> bool {
        let types = self.types;
        let (a, b) = (types.unalias(a), types.unalias(b));
        let (left, right) = (types.data(a), types.data(b));
        if a == b || left.is_canonical && right.is_canonical && !self.ignore_tags {
            return a == b;
        }
        let may_repeat = left.weight > Self::HEAVY || matches!(left.kind, TypeKind::Interface(_));
        if may_repeat && !self.assumed.insert((a, b)) {
            return true;
        }
        match (&left.kind, &right.kind) {
            (&TypeKind::Pointer(a), &TypeKind::Pointer(b))
            | (&TypeKind::Slice(a), &TypeKind::Slice(b)) => self.holds(a, b),
            (&TypeKind::Array { len, elem: a }, &TypeKind::Array { len: other, elem: b }) => {
                len == other && self.holds(a, b)
            }
            (&TypeKind::Map { key, elem: a }, &TypeKind::Map { key: other, elem: b }) => {
                self.holds(key, other) && self.holds(a, b)
            }
            (&TypeKind::Chan { dir, elem: a }, &TypeKind::Chan { dir: other, elem: b }) => {
                dir == other && self.holds(a, b)
            }
            (TypeKind::Func(a), TypeKind::Func(b)) => {
                a.variadic == b.variadic
                    && self.all(&a.params, &b.params)
                    && self.all(&a.results, &b.results)
            }
            (TypeKind::Struct(a), TypeKind::Struct(b)) => {
                a.len() == b.len()
                    && a.iter().zip(b).all(|(a, b)| {
                        (a.name, a.package, a.embedded) == (b.name, b.package, b.embedded)
                            && (self.ignore_tags || a.tag == b.tag)
                            && self.holds(a.ty, b.ty)
                    })
            }
            (TypeKind::Interface(_), TypeKind::Interface(_)) => {
                let (a, b) = (types.type_set(a), types.type_set(b));
                self.depth += 1;
                let same = self.depth <= MAX_INTERFACE_NESTING
                    && a.comparable == b.comparable
                    && a.methods.len() == b.methods.len()
                    && types.terms_within(a, b)
                    && types.terms_within(b, a)
                    && (a.methods.iter().zip(&b.methods)).all(|(a, b)| {
                        (a.name, a.package) == (b.name, b.package)
                            && self.holds(a.signature, b.signature)
                    });
                self.depth -= 1;
                same
            }
            (TypeKind::Tuple(a), TypeKind::Tuple(b)) => self.all(a, b),
            (TypeKind::Named(a), TypeKind::Named(b)) => {
                let ignored = std::mem::replace(&mut self.ignore_tags, false);
                let same = a.object == b.object && self.all(&a.all_args, &b.all_args);
                self.ignore_tags = ignored;
                same
            }
            _ => false,
        }
    }

    fn all(&mut self, a: &[TypeId], b: &[TypeId]) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| self.holds(a, b))
    }
}
