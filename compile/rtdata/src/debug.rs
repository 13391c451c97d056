//! Describes types for debuggers. Unlike a descriptor, a description needs no methods and no other
//! symbols.

use tuco_debuginfo::{Field, Record, Shape, Type, TypeKey};
use tuco_ir::Package;
use tuco_types::{Basic, TypeId, TypeKind};

use crate::Catalog;
use crate::descriptor::kind_number;

/// Aliases can make a type whose name is far longer than the program. One of more nodes than this
/// is not described.
const MAX_WEIGHT: u32 = 4096;

impl Catalog<'_> {
    /// How a record refers to a type, which [`debug_types`](Self::debug_types) will then cover.
    pub fn debug_key(&self, ty: TypeId) -> TypeKey {
        self.debug_keys.get_or(ty, || self.key_of(ty))
    }

    fn key_of(&self, ty: TypeId) -> TypeKey {
        if self.types.weight(ty) > MAX_WEIGHT {
            TypeKey::UNKNOWN
        } else {
            TypeKey::of(&*self.link_name(ty))
        }
    }

    /// The encoded descriptions that this object owes, in order of key: of the types that it
    /// declares, that its records mention, or that it may put in an interface, and of their parts.
    pub fn debug_types(&self, package: &Package) -> Vec<(TypeKey, Vec<u8>)> {
        let declared = self.declared_types(package);
        let mut pending =
            [declared.collect(), self.debug_keys.keys(), self.type_symbols.keys()].concat();
        let (mut seen, mut described) = (tuco_base::BitSet::default(), Vec::new());
        while let Some(ty) = pending.pop() {
            if seen.insert(ty.index())
                && !self.is_declared_elsewhere(ty)
                && self.types.weight(ty) <= MAX_WEIGHT
            {
                let shape = self.shape(ty, &mut pending);
                let (name, kind) =
                    (self.link_name(ty), kind_number(self.types.underlying_kind(ty)));
                let record = Type {
                    name: name.as_bytes().into(),
                    kind,
                    size: self.types.size_of(ty),
                    shape,
                };
                described.push((TypeKey::of(&*name), record.to_bytes()));
            }
        }
        described.sort_unstable();
        described
    }

    fn is_declared_elsewhere(&self, ty: TypeId) -> bool {
        let named = self.types.named(ty).filter(|named| named.all_args.is_empty());
        named
            .and_then(|named| self.types.object(named.object).package)
            .is_some_and(|home| home != self.program.package || !self.holds(ty))
    }

    fn shape(&self, ty: TypeId, parts: &mut Vec<TypeId>) -> Shape<'_> {
        let types = self.types;
        let mut part = |ty| {
            parts.push(ty);
            self.key_of(ty)
        };
        match *types.underlying_kind(ty) {
            TypeKind::Basic(Basic::String) => Shape::String,
            TypeKind::Func(_) => Shape::Func,
            TypeKind::Interface(_) => Shape::Interface(!types.is_empty_interface(ty)),
            TypeKind::Pointer(elem) => Shape::Pointer(part(elem)),
            TypeKind::Slice(elem) => Shape::Slice(part(elem)),
            TypeKind::Chan { elem, .. } => Shape::Chan(part(elem)),
            TypeKind::Array { len, elem } => Shape::Array(part(elem), len),
            TypeKind::Map { key, elem } => {
                Shape::Map(part(key), part(elem), part(self.map_group_type(ty)))
            }
            TypeKind::Struct(ref fields) => {
                let fields = fields.iter().zip(types.field_offsets(ty)).map(|(field, &offset)| {
                    let name = types.names.text(field.name).as_bytes();
                    Field { name, ty: part(field.ty), offset, is_embedded: field.embedded }
                });
                Shape::Struct(fields.collect())
            }
            _ => Shape::Basic,
        }
    }
}
