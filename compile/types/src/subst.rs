//! Replaces type parameters with type arguments.

use rustc_hash::FxHashMap;

use crate::{TypeId, TypeKind, Types};

impl Types {
    /// `ty` with each of `params` replaced by the argument at the same index.
    #[inline]
    pub fn subst(&self, ty: TypeId, params: &[TypeId], args: &[TypeId]) -> TypeId {
        self.canonical(self.spelled_subst(ty, params, args))
    }

    /// Like `subst`. Parameters beyond the last argument stay as they are.
    #[inline]
    pub fn spelled_subst(&self, ty: TypeId, params: &[TypeId], args: &[TypeId]) -> TypeId {
        if !self.has_type_params(ty) {
            return ty;
        }
        Substitution { types: self, params, args, done: FxHashMap::default() }.apply(ty)
    }
}

struct Substitution<'a> {
    types: &'a Types,
    params: &'a [TypeId],
    args: &'a [TypeId],
    /// Results for heavy types, whose shared parts would otherwise take exponential time.
    done: FxHashMap<TypeId, TypeId>,
}

impl Substitution<'_> {
    const HEAVY: u32 = 32;

    fn apply(&mut self, ty: TypeId) -> TypeId {
        let types = self.types;
        let data = types.data(ty);
        match &data.kind {
            _ if !data.has_type_params => ty,
            TypeKind::TypeParam(_) => self
                .params
                .iter()
                .zip(self.args)
                .find(|&(&param, _)| param == ty)
                .map_or(ty, |(_, &arg)| arg),
            &TypeKind::Pointer(elem) => types.pointer(self.apply(elem)),
            kind if data.weight < Self::HEAVY => {
                types.intern(kind.map_parts(|part| self.apply(part)))
            }
            kind => self.done.get(&ty).copied().unwrap_or_else(|| {
                let result = types.intern(kind.map_parts(|part| self.apply(part)));
                self.done.insert(ty, result);
                result
            }),
        }
    }
}
