//! How each Go type is held: its scalar parts, and the layout facts that lowering asks for all the
//! time.

use tuco_base::{IdVec, List, ListPool};
use tuco_ssa::Type;
use tuco_types::{Basic, PackageId, TypeId, TypeKind, Types};

use crate::Lower;

/// A value with more parts than this lives in memory.
pub(crate) const MAX_SCALARS: usize = 6;
/// No value with more parts than this fits the argument registers.
const MAX_PARTS: usize = tuco_platform::Arch::MOST_ARGUMENT_REGISTERS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
    String,
    /// `unsafe.Pointer` too.
    Pointer,
    Slice,
    Array,
    Struct,
    Map,
    Chan,
    Func,
    /// An interface with methods, whose first word is an itab.
    Interface,
    /// An interface without methods, whose first word is a type.
    Any,
}

impl Class {
    pub fn is_interface(self) -> bool {
        matches!(self, Class::Interface | Class::Any)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Repr {
    pub ty: TypeId,
    pub class: Class,
    pub size: u64,
    pub align: u32,
    pub has_pointers: bool,
    /// The words that hold pointers, if the type is no larger than `Shape::MAX_MASKED_SIZE`.
    pub small_mask: u64,
    /// What a pointer, slice, array, map or channel holds; `byte` for a string.
    pub elem: TypeId,
    /// The key of a map.
    pub key: TypeId,
    /// The length of an array.
    pub len: u64,
    /// `None` if the calling convention never puts it in registers.
    parts: Option<List<Part>>,
    fields: List<Field>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub offset: u32,
    pub ty: Type,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub ty: TypeId,
    pub offset: u64,
    /// The index of its first part among the struct's.
    pub first_part: u32,
    pub is_blank: bool,
}

impl Repr {
    /// Whether SSA values hold it.
    pub fn is_scalar(&self) -> bool {
        self.size == 0 || self.parts.is_some_and(|parts| parts.len() <= MAX_SCALARS)
    }

    pub fn has_parts(&self) -> bool {
        self.parts.is_some()
    }

    pub fn part_count(&self) -> usize {
        self.parts.map_or(0, List::len)
    }

    pub fn field_count(&self) -> usize {
        self.fields.len()
    }
}

#[derive(Default)]
pub(crate) struct Reprs {
    /// Indexes into `reprs`, plus one. Most types never get here, so the dense table stays small.
    indexes: IdVec<TypeId, u32>,
    reprs: Vec<Repr>,
    parts: ListPool<Part>,
    fields: ListPool<Field>,
    /// How many of `reprs` have been handed out for checking.
    checked: usize,
}

impl Reprs {
    #[inline]
    pub fn get(&mut self, types: &Types, ty: TypeId) -> Repr {
        match self.indexes.get(ty) {
            Some(&index) if index != 0 => self.reprs[index as usize - 1],
            _ => self.add(types, ty),
        }
    }

    pub fn parts(&self, repr: &Repr) -> &[Part] {
        &self.parts[repr.parts.unwrap_or_default()]
    }

    pub fn fields(&self, repr: &Repr) -> &[Field] {
        &self.fields[repr.fields]
    }

    pub fn take_unchecked(&mut self) -> Vec<Repr> {
        let first = std::mem::replace(&mut self.checked, self.reprs.len());
        self.reprs[first..].to_vec()
    }

    #[cold]
    fn add(&mut self, types: &Types, ty: TypeId) -> Repr {
        let repr = self.describe(types, ty);
        self.reprs.push(repr);
        self.indexes.resize(self.indexes.len().max(ty.index() + 1), 0);
        self.indexes[ty] = self.reprs.len() as u32;
        repr
    }

    fn describe(&mut self, types: &Types, ty: TypeId) -> Repr {
        let mut repr = Repr {
            ty,
            class: Class::Struct,
            size: types.size_of(ty),
            align: types.align_of(ty).max(1) as u32,
            has_pointers: types.has_pointers(ty),
            small_mask: types.small_mask(ty).unwrap_or(0),
            elem: TypeId::UINT8,
            key: TypeId::UINT8,
            len: 0,
            parts: None,
            fields: List::EMPTY,
        };
        // A pointer to memory outside the heap is a number to the collector.
        let pointer = if repr.has_pointers { Type::Ptr } else { Type::I64 };
        let (class, parts): (_, &[Type]) = match *types.underlying_kind(ty) {
            TypeKind::Struct(_) => return self.describe_struct(types, ty, repr),
            TypeKind::Array { len, elem } => {
                return self.describe_array(types, Repr { len, elem, ..repr });
            }
            TypeKind::Basic(Basic::String) => (Class::String, &[Type::Ptr, Type::I64]),
            TypeKind::Basic(Basic::UnsafePointer) => (Class::Pointer, &[Type::Ptr]),
            TypeKind::Basic(Basic::Bool) => (Class::Bool, &[Type::BOOL]),
            TypeKind::Basic(Basic::Float32) => (Class::Float, &[Type::F32]),
            TypeKind::Basic(Basic::Float64) => (Class::Float, &[Type::F64]),
            TypeKind::Basic(Basic::Complex64) => (Class::Complex, &[Type::F32; 2]),
            TypeKind::Basic(Basic::Complex128) => (Class::Complex, &[Type::F64; 2]),
            TypeKind::Basic(basic) if basic.is_signed() => (Class::Signed, &[Type::int(repr.size)]),
            TypeKind::Basic(basic) if basic.is_unsigned() => {
                (Class::Unsigned, &[Type::int(repr.size)])
            }
            TypeKind::Pointer(_) => (Class::Pointer, &[pointer]),
            TypeKind::Slice(_) => (Class::Slice, &[pointer, Type::I64, Type::I64]),
            TypeKind::Map { key, .. } => {
                repr.key = key;
                (Class::Map, &[Type::Ptr])
            }
            TypeKind::Chan { .. } => (Class::Chan, &[Type::Ptr]),
            TypeKind::Func(_) => (Class::Func, &[Type::Ptr]),
            TypeKind::Interface(_) if types.is_empty_interface(ty) => {
                (Class::Any, &[Type::I64, Type::Ptr])
            }
            TypeKind::Interface(_) => (Class::Interface, &[Type::I64, Type::Ptr]),
            _ => panic!("no value has the type {}", types.display(ty)),
        };
        if matches!(class, Class::Pointer | Class::Slice | Class::Map | Class::Chan)
            && types.basic(ty).is_none()
        {
            repr.elem = types.elem(ty);
        }
        let parts =
            parts.iter().zip(0..).map(|(&ty, index)| Part { offset: index * ty.size(), ty });
        Repr { class, parts: Some(self.parts.add(parts)), ..repr }
    }

    fn describe_struct(&mut self, types: &Types, ty: TypeId, repr: Repr) -> Repr {
        let mut parts = Some(Vec::new());
        let mut fields = Vec::new();
        for (field, &offset) in types.fields(ty).iter().zip(types.field_offsets(ty)) {
            let inner = self.get(types, field.ty);
            let first_part = parts.as_ref().map_or(0, Vec::len) as u32;
            fields.push(Field {
                ty: field.ty,
                offset,
                first_part,
                is_blank: field.name == tuco_base::Name::BLANK,
            });
            parts = parts
                .filter(|parts| inner.has_parts() && parts.len() + inner.part_count() <= MAX_PARTS);
            if let Some(parts) = &mut parts {
                parts.extend(
                    self.parts(&inner)
                        .iter()
                        .map(|part| Part { offset: part.offset + offset as u32, ..*part }),
                );
            }
        }
        Repr {
            parts: parts.map(|parts| self.parts.add(parts)),
            fields: self.fields.add(fields),
            ..repr
        }
    }

    fn describe_array(&mut self, types: &Types, mut repr: Repr) -> Repr {
        repr.class = Class::Array;
        if repr.len == 0 {
            return Repr { parts: Some(List::EMPTY), ..repr };
        }
        let elem = self.get(types, repr.elem);
        Repr { parts: elem.parts.filter(|_| repr.len == 1), ..repr }
    }
}

impl Lower<'_> {
    #[inline]
    pub(crate) fn repr(&mut self, ty: TypeId) -> Repr {
        self.reprs.get(self.cx.program.types, ty)
    }

    /// The type of the first part.
    pub(crate) fn scalar_type(&mut self, ty: TypeId) -> Type {
        let repr = self.repr(ty);
        self.reprs.parts(&repr)[0].ty
    }

    pub(crate) fn array_type(&self, elem: TypeId, len: u64) -> TypeId {
        self.cx.program.types.array(len, elem)
    }

    /// A struct with fields of these types, which serves only for its layout.
    pub(crate) fn record_type(&self, fields: impl Iterator<Item = TypeId>) -> TypeId {
        let types = self.cx.program.types;
        types.struct_of(
            fields
                .enumerate()
                .map(|(index, ty)| types.new_field(PackageId::UNSAFE, &format!("X{index}"), ty)),
        )
    }

    pub(crate) fn is_comparable(&self, ty: TypeId) -> bool {
        self.cx.program.types.comparable(ty)
    }

    /// Whether values are equal exactly when their bytes are.
    pub(crate) fn is_plain_memory(&self, ty: TypeId) -> bool {
        self.cx.catalog.equality(ty) == tuco_rtdata::Equality::Memory
    }

    pub(crate) fn is_named(&self, ty: TypeId, path: &str, name: &str) -> bool {
        let types = self.cx.program.types;
        types.named(ty).is_some_and(|named| {
            types.object_name(named.object) == name
                && types
                    .object(named.object)
                    .package
                    .is_some_and(|package| types.package_path(package) == path)
        })
    }
}
