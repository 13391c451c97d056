//! Everyday questions about a type: what is behind its name, and what its parts are.

use std::sync::atomic::Ordering;

use crate::{Basic, ChanDir, Declared, Field, Method, Signature, TypeId, TypeKind, Types};

impl Types {
    /// Whether a type parameter occurs in the type, as written or as an implicit argument.
    #[inline]
    pub fn has_type_params(&self, ty: TypeId) -> bool {
        self.data(ty).has_type_params
    }

    /// Whether an error left the invalid type somewhere in the type as written.
    pub fn has_invalid(&self, ty: TypeId) -> bool {
        self.data(ty).has_invalid
    }

    /// The number of nodes in the type when it is written out, saturating. It bounds the work of
    /// printing it.
    pub fn weight(&self, ty: TypeId) -> u32 {
        self.data(ty).weight
    }

    /// The underlying type. That of a type parameter is the parameter itself.
    #[inline]
    pub fn underlying(&self, ty: TypeId) -> TypeId {
        self.canonical(self.spelled_underlying(ty))
    }

    #[inline]
    pub fn underlying_kind(&self, ty: TypeId) -> &TypeKind {
        self.kind(self.underlying(ty))
    }

    /// Like `underlying`. It is invalid for a name that the checker has not defined yet.
    #[inline]
    pub fn spelled_underlying(&self, ty: TypeId) -> TypeId {
        self.try_underlying(ty).unwrap_or(TypeId::INVALID)
    }

    /// The spelled underlying type, or `None` for a name that the checker has not defined yet.
    #[inline]
    pub fn try_underlying(&self, mut ty: TypeId) -> Option<TypeId> {
        while ty > TypeId::VOID
            && let TypeKind::Named(declared) | TypeKind::Alias(declared) = self.kind(ty)
        {
            ty = self.behind(ty, declared)?;
        }
        Some(ty)
    }

    /// Strips the aliases at the top of a type, and keeps the spelling of its parts.
    #[inline]
    pub fn unalias(&self, mut ty: TypeId) -> TypeId {
        while ty > TypeId::COMPARABLE
            && let TypeKind::Alias(declared) = self.kind(ty)
        {
            ty = self.behind(ty, declared).unwrap_or(TypeId::INVALID);
        }
        ty
    }

    #[inline]
    pub(crate) fn behind(&self, ty: TypeId, declared: &Declared) -> Option<TypeId> {
        match self.data(ty).behind.get() {
            Some(known) if !self.redefined.load(Ordering::Relaxed) => Some(known),
            _ => self.expand(ty, declared),
        }
    }

    #[cold]
    fn expand(&self, ty: TypeId, declared: &Declared) -> Option<TypeId> {
        let definition = self.spelled_definition(declared.object)?;
        if definition == TypeId::INVALID {
            return Some(definition);
        }
        Some(self.data(ty).behind.get_or_set(|| {
            if declared.all_args.is_empty() {
                return definition;
            }
            let params =
                [self.outer_params(declared.object), self.type_params(declared.object)].concat();
            // The checker has reported an instance with the wrong number of arguments.
            if !declared.args().is_empty() && params.len() != declared.all_args.len() {
                return TypeId::INVALID;
            }
            self.count_expansion(declared.object);
            self.spelled_subst(definition, &params, &declared.all_args)
        }))
    }

    /// The underlying type or, for a type parameter, the underlying type that all types in its type
    /// set share.
    pub fn core_type(&self, ty: TypeId) -> Option<TypeId> {
        self.spelled_core_type(ty).map(|core| self.canonical(core))
    }

    pub fn spelled_core_type(&self, ty: TypeId) -> Option<TypeId> {
        let underlying = self.spelled_underlying(ty);
        if !matches!(self.kind(underlying), TypeKind::TypeParam(_)) {
            return Some(underlying);
        }
        let mut each = self
            .type_set(underlying)
            .terms
            .as_ref()?
            .iter()
            .map(|term| self.spelled_underlying(term.ty));
        let first = each.next()?;
        each.try_fold(first, |core, next| self.common_underlying(core, next))
    }

    /// The type that can stand for both of two underlying types: channels may differ if one goes
    /// both ways.
    pub fn common_underlying(&self, a: TypeId, b: TypeId) -> Option<TypeId> {
        match (self.kind(a), self.kind(b)) {
            (
                &TypeKind::Chan { dir: a_dir, elem: a_elem },
                &TypeKind::Chan { dir: b_dir, elem: b_elem },
            ) if a_dir != b_dir && self.identical(a_elem, b_elem) => {
                (a_dir == ChanDir::Both).then_some(b).or((b_dir == ChanDir::Both).then_some(a))
            }
            _ => self.identical(a, b).then_some(a),
        }
    }

    /// The underlying type, if that is basic.
    #[inline]
    pub fn basic(&self, ty: TypeId) -> Option<Basic> {
        self.spelled_underlying(ty).as_basic()
    }

    pub fn named(&self, ty: TypeId) -> Option<&Declared> {
        match self.kind(self.unalias(ty)) {
            TypeKind::Named(declared) => Some(declared),
            _ => None,
        }
    }

    /// Whether the underlying type is an interface. A type parameter is not one.
    #[inline]
    pub fn is_interface(&self, ty: TypeId) -> bool {
        matches!(self.kind(self.spelled_underlying(ty)), TypeKind::Interface(_))
    }

    pub fn is_empty_interface(&self, ty: TypeId) -> bool {
        self.underlying(ty) == TypeId::ANY
    }

    #[inline]
    pub fn is_type_param(&self, ty: TypeId) -> bool {
        ty > TypeId::SPELLED_ANY && matches!(self.kind(self.unalias(ty)), TypeKind::TypeParam(_))
    }

    /// The element of a pointer, slice, array, map or channel, through a name or a core type.
    ///
    /// # Panics
    /// If the type is none of those.
    pub fn elem(&self, ty: TypeId) -> TypeId {
        match *self.core_kind(ty) {
            TypeKind::Pointer(elem)
            | TypeKind::Slice(elem)
            | TypeKind::Array { elem, .. }
            | TypeKind::Map { elem, .. }
            | TypeKind::Chan { elem, .. } => elem,
            _ => panic!("{} has no element type", self.display(ty)),
        }
    }

    /// # Panics
    /// If the type is not a function type.
    pub fn signature(&self, ty: TypeId) -> &Signature {
        match self.core_kind(ty) {
            TypeKind::Func(signature) => signature,
            _ => panic!("{} is not a function type", self.display(ty)),
        }
    }

    /// # Panics
    /// If the type is not a struct type.
    pub fn fields(&self, ty: TypeId) -> &[Field] {
        match self.core_kind(ty) {
            TypeKind::Struct(fields) => fields,
            _ => panic!("{} is not a struct type", self.display(ty)),
        }
    }

    /// All the methods of an interface, in the order of its itabs.
    ///
    /// # Panics
    /// If the type is not an interface.
    pub fn interface_methods(&self, ty: TypeId) -> &[Method] {
        match self.underlying_kind(ty) {
            TypeKind::Interface(interface) => &interface.methods,
            _ => panic!("{} is not an interface", self.display(ty)),
        }
    }

    /// The kind of the core type, or of the type itself if it has none.
    #[inline]
    pub fn core_kind(&self, ty: TypeId) -> &TypeKind {
        match self.underlying_kind(ty) {
            TypeKind::TypeParam(_) => self.kind(self.core_type(ty).unwrap_or(ty)),
            kind => kind,
        }
    }

    /// The type of a call: `VOID`, the one result, or a tuple.
    pub fn result_type(&self, signature: &Signature) -> TypeId {
        match *signature.results {
            [] => TypeId::VOID,
            [only] => only,
            ref several => self.tuple(several),
        }
    }

    /// Whether `==` is defined on a type without type parameters.
    pub fn comparable(&self, ty: TypeId) -> bool {
        let ty = self.underlying(ty);
        let data = self.data(ty);
        data.comparable.get_or_set(|| match &data.kind {
            TypeKind::Slice(_) | TypeKind::Map { .. } | TypeKind::Func(_) => false,
            &TypeKind::Array { elem, .. } => self.comparable(elem),
            TypeKind::Struct(fields) => fields.iter().all(|field| self.comparable(field.ty)),
            _ => true,
        })
    }
}
