//! Questions about a type that, for a type parameter, are asked of every type in its type set.

use smallvec::{SmallVec, smallvec};
use tuco_types::{Basic, ChanDir, TypeId, TypeKind};

use crate::checker::Checker;

/// Whether an interface counts as comparable, though comparing two of them can panic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparability {
    Loose,
    Strict,
}

impl<'a> Checker<'a> {
    #[inline]
    pub fn under(&self, ty: TypeId) -> TypeId {
        self.types.spelled_underlying(ty)
    }

    /// The kind of the underlying type.
    #[inline]
    pub fn shape(&self, ty: TypeId) -> &'a TypeKind {
        self.types.kind(self.under(ty))
    }

    /// The specific types of a type parameter, of which there may be none, or else the type itself.
    #[inline]
    pub fn specifics(&self, ty: TypeId) -> SmallVec<[TypeId; 4]> {
        if !self.types.is_type_param(ty) {
            return smallvec![ty];
        }
        self.types.type_set(ty).terms.iter().flatten().map(|term| term.ty).collect()
    }

    /// Whether there are specific types, and all pass the test.
    #[inline]
    pub fn all_specifics(&self, ty: TypeId, test: impl FnMut(TypeId) -> bool) -> bool {
        let specifics = self.specifics(ty);
        !specifics.is_empty() && specifics.into_iter().all(test)
    }

    /// False for a type parameter.
    #[inline]
    pub fn is_basic(&self, ty: TypeId, test: impl Fn(Basic) -> bool) -> bool {
        self.types.basic(ty).is_some_and(test)
    }

    #[inline]
    pub fn all_basic(&self, ty: TypeId, test: impl Fn(Basic) -> bool) -> bool {
        match self.types.basic(ty) {
            Some(basic) => test(basic),
            None => {
                self.types.is_type_param(ty)
                    && self.all_specifics(ty, |ty| self.is_basic(ty, &test))
            }
        }
    }

    /// The underlying type that all specific types share, or why there is none.
    #[inline]
    pub fn common_type(&self, ty: TypeId) -> Result<TypeId, String> {
        self.types.spelled_core_type(ty).ok_or_else(|| self.why_no_common_type(ty))
    }

    #[cold]
    fn why_no_common_type(&self, ty: TypeId) -> String {
        let specifics = self.specifics(ty);
        let Some((&(mut chosen), rest)) = specifics.split_first() else {
            return "no specific type".into();
        };
        for &next in rest {
            let common = self.types.common_underlying(self.under(chosen), self.under(next));
            match (common, self.shape(chosen), self.shape(next)) {
                (Some(common), ..) if common == self.under(chosen) => {}
                (Some(_), ..) => chosen = next,
                (None, &TypeKind::Chan { elem: a, .. }, &TypeKind::Chan { elem: b, .. }) => {
                    let how = if self.types.identical(a, b) {
                        "conflicting directions"
                    } else {
                        "different element types"
                    };
                    return text!(self, "channels {} and {} have {how}", chosen, next);
                }
                _ => return text!(self, "{} and {} have different underlying types", chosen, next),
            }
        }
        unreachable!("the types have nothing in common")
    }

    /// The kind of the common type, or the invalid type's if there is none.
    #[inline]
    pub fn common_shape(&self, ty: TypeId) -> &'a TypeKind {
        self.types.kind(self.types.spelled_core_type(ty).unwrap_or(TypeId::INVALID))
    }

    /// The element type of a channel that is not restricted to the direction `wrong`, or what it is
    /// instead.
    pub fn channel_elem(&self, ty: TypeId, wrong: ChanDir) -> Result<TypeId, String> {
        for specific in self.specifics(ty) {
            let what = match self.shape(specific) {
                TypeKind::Chan { dir, .. } if *dir != wrong => continue,
                TypeKind::Chan { dir: ChanDir::Send, .. } => "send-only channel",
                TypeKind::Chan { .. } => "receive-only channel",
                _ => "non-channel",
            };
            return Err(text!(self, "{what} {}", specific));
        }
        match self.common_type(ty).map(|common| self.types.kind(common)) {
            Ok(&TypeKind::Chan { elem, .. }) => Ok(elem),
            Err(why) if !self.specifics(ty).is_empty() => Err(why),
            _ => Err("no specific channel type".into()),
        }
    }

    /// Like `shape`, but a pointer to an array counts as the array.
    pub fn shape_through_array_pointer(&self, ty: TypeId) -> &'a TypeKind {
        match self.shape(ty) {
            &TypeKind::Pointer(elem) if matches!(self.shape(elem), TypeKind::Array { .. }) => {
                self.shape(elem)
            }
            shape => shape,
        }
    }

    pub fn has_nil(&self, ty: TypeId) -> bool {
        match self.shape(ty) {
            TypeKind::Basic(basic) => *basic == Basic::UnsafePointer,
            TypeKind::Array { .. } | TypeKind::Struct(_) | TypeKind::Tuple(_) => false,
            TypeKind::TypeParam(_) => self.all_specifics(ty, |ty| self.has_nil(ty)),
            _ => true,
        }
    }

    /// Whether the type is predeclared, defined or a type parameter.
    pub fn has_name(&self, ty: TypeId) -> bool {
        matches!(
            self.types.kind(self.types.unalias(ty)),
            TypeKind::Basic(_) | TypeKind::Named(_) | TypeKind::TypeParam(_)
        )
    }

    pub fn is_invalid(&self, ty: TypeId) -> bool {
        self.under(ty) == TypeId::INVALID
    }

    /// Whether it is the invalid type, or a name whose declaration had an error.
    pub fn is_erroneous(&self, ty: TypeId) -> bool {
        let definition = self
            .types
            .named(ty)
            .map_or(Some(ty), |named| self.types.spelled_definition(named.object));
        definition == Some(TypeId::INVALID)
    }

    /// For a pointer to an interface or to a type parameter, the explanation that it is neither.
    pub fn pointer_to_interface(&self, ty: TypeId) -> Option<String> {
        let &TypeKind::Pointer(elem) = self.shape(ty) else { return None };
        let what = match self.shape(elem) {
            TypeKind::Interface(_) => "interface",
            TypeKind::TypeParam(_) => "type parameter",
            _ => return None,
        };
        Some(text!(self, "type {} is pointer to {what}, not {what}", ty))
    }

    #[inline]
    pub fn is_comparable(&self, ty: TypeId, how: Comparability) -> bool {
        match self.types.basic(ty) {
            Some(basic) => basic != Basic::UntypedNil,
            None => self.comparable_parts(ty, how, &mut Default::default()),
        }
    }

    fn comparable_parts(
        &self,
        ty: TypeId,
        how: Comparability,
        seen: &mut rustc_hash::FxHashSet<TypeId>,
    ) -> bool {
        match self.shape(ty) {
            TypeKind::Basic(_) | TypeKind::Pointer(_) | TypeKind::Chan { .. } => true,
            TypeKind::Interface(_) if how == Comparability::Loose => true,
            _ if !seen.insert(ty) => true,
            &TypeKind::Array { elem, .. } => self.comparable_parts(elem, how, seen),
            TypeKind::Struct(fields) => {
                fields.iter().all(|field| self.comparable_parts(field.ty, how, seen))
            }
            TypeKind::Interface(_) | TypeKind::TypeParam(_) => match self.types.type_set(ty) {
                set if set.comparable => true,
                set => set.terms.as_ref().is_some_and(|terms| {
                    !terms.is_empty()
                        && terms
                            .iter()
                            .all(|term| self.comparable_parts(term.ty, Comparability::Strict, seen))
                }),
            },
            _ => false,
        }
    }

    pub fn why_incomparable(&self, ty: TypeId) -> String {
        match self.shape(ty) {
            TypeKind::Struct(fields) => {
                let culprit =
                    fields.iter().find(|field| !self.is_comparable(field.ty, Comparability::Loose));
                text!(
                    self,
                    "struct containing {} cannot be compared",
                    culprit.map_or(ty, |field| field.ty)
                )
            }
            TypeKind::Array { .. } => text!(self, "{} cannot be compared", ty),
            TypeKind::TypeParam(_) if self.types.type_set(ty).is_empty() => "empty type set".into(),
            TypeKind::TypeParam(_) => "incomparable types in type set".into(),
            _ => format!("{} can only be compared to nil", self.kind_name(ty)),
        }
    }

    /// Whether any of `params` occurs in the type.
    pub fn mentions(&self, ty: TypeId, params: &[TypeId]) -> bool {
        if !self.types.has_type_params(ty) {
            return false;
        }
        let ty = self.types.unalias(ty);
        let mut found = params.contains(&ty);
        self.types.kind(ty).for_each_part(|part| found = found || self.mentions(part, params));
        found
    }
}
