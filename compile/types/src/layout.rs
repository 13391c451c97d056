//! Sizes, alignments and pointer layout as gc has them. The types must have no type parameters.

use std::sync::OnceLock;

use tuco_platform::layout::WORD;

use crate::store::cached;
use crate::{Basic, Field, TypeId, TypeKind, Types};

pub(crate) struct Layout {
    size: u64,
    align: u64,
    offsets: Box<[u64]>,
    /// Worked out apart, since it depends on what pointers point to, and the checker asks for sizes
    /// before it knows.
    pointer_bytes: OnceLock<u64>,
    small_mask: OnceLock<u64>,
}

impl Types {
    /// The size of any type that does not fit in an `int64`.
    pub const OVERSIZE: u64 = 1 << 63;

    #[inline]
    pub fn size_of(&self, ty: TypeId) -> u64 {
        self.layout(ty).size
    }

    #[inline]
    pub fn align_of(&self, ty: TypeId) -> u64 {
        self.layout(ty).align
    }

    /// The type that has the range of `basic` on the target, whatever the size of a word.
    #[inline]
    pub fn sized(&self, basic: Basic) -> Basic {
        match basic {
            Basic::Int if self.word_size == 4 => Basic::Int32,
            Basic::Uint | Basic::Uintptr if self.word_size == 4 => Basic::Uint32,
            _ => basic,
        }
    }

    /// The offset of each field of a struct, or of each part of a tuple.
    pub fn field_offsets(&self, ty: TypeId) -> &[u64] {
        &self.layout(ty).offsets
    }

    /// The length of the prefix of a value that holds all of its pointers into the heap.
    pub fn pointer_bytes(&self, ty: TypeId) -> u64 {
        let layout = self.layout(ty);
        let last_of = |parts: &mut dyn Iterator<Item = TypeId>| {
            let ends = parts
                .zip(&layout.offsets)
                .map(|(part, &offset)| (self.pointer_bytes(part), offset));
            ends.filter(|&(bytes, _)| bytes > 0)
                .last()
                .map_or(0, |(bytes, offset)| offset.saturating_add(bytes))
        };
        *cached(&layout.pointer_bytes, || match self.underlying_kind(ty) {
            TypeKind::Basic(Basic::String | Basic::UnsafePointer) => WORD,
            &(TypeKind::Pointer(elem) | TypeKind::Slice(elem)) if !self.is_not_in_heap(elem) => {
                WORD
            }
            TypeKind::Map { .. } | TypeKind::Chan { .. } | TypeKind::Func(_) => WORD,
            TypeKind::Interface(_) => 2 * WORD,
            &TypeKind::Array { len, elem } if len > 0 && self.has_pointers(elem) => {
                layout.size - self.size_of(elem) + self.pointer_bytes(elem)
            }
            TypeKind::Struct(fields) => last_of(&mut fields.iter().map(|field| field.ty)),
            TypeKind::Tuple(parts) => last_of(&mut parts.iter().copied()),
            _ => 0,
        })
    }

    /// A bit for each word that points into the heap, if the type has no more than 64 words.
    pub fn small_mask(&self, ty: TypeId) -> Option<u64> {
        let layout = self.layout(ty);
        if layout.size > 64 * WORD {
            return None;
        }
        let at = |(part, offset): (TypeId, u64)| {
            self.small_mask(part).unwrap_or(0).unbounded_shl((offset / WORD) as u32)
        };
        let offsets = layout.offsets.iter().copied();
        Some(*cached(&layout.small_mask, || match self.underlying_kind(ty) {
            _ if !self.has_pointers(ty) => 0,
            &TypeKind::Array { len, elem } => {
                (0..len).map(|index| at((elem, index * self.size_of(elem)))).sum()
            }
            TypeKind::Struct(fields) => {
                fields.iter().map(|field| field.ty).zip(offsets).map(at).sum()
            }
            TypeKind::Tuple(parts) => parts.iter().copied().zip(offsets).map(at).sum(),
            // The first word of an interface points to static data.
            TypeKind::Interface(_) => 0b10,
            _ => 1,
        }))
    }

    pub fn has_pointers(&self, ty: TypeId) -> bool {
        self.pointer_bytes(ty) > 0
    }

    /// Whether the type contains `internal/runtime/sys.NotInHeap`, so that pointers to it are
    /// scalars.
    pub fn is_not_in_heap(&self, ty: TypeId) -> bool {
        self.data(ty).not_in_heap.get_or_set(|| match self.underlying_kind(ty) {
            _ if self.is_magic(ty, "nih", &["internal/runtime/sys"]) => true,
            &TypeKind::Array { elem, .. } => self.is_not_in_heap(elem),
            TypeKind::Struct(fields) => fields.iter().any(|field| self.is_not_in_heap(field.ty)),
            _ => false,
        })
    }

    fn is_magic(&self, ty: TypeId, name: &str, packages: &[&str]) -> bool {
        self.named(ty).is_some_and(|named| {
            let package = self.object(named.object).package;
            self.object_name(named.object) == name
                && package.is_some_and(|package| packages.contains(&self.package_path(package)))
        })
    }

    #[inline]
    fn layout(&self, ty: TypeId) -> &Layout {
        cached::<Box<_>>(&self.data(ty).layout, || Box::new(self.compute_layout(ty)))
    }

    fn compute_layout(&self, ty: TypeId) -> Layout {
        let word = self.word_size;
        let (size, align) = match self.kind(self.spelled_underlying(ty)) {
            _ if self.is_magic(ty, "align64", &["sync/atomic", "internal/runtime/atomic"]) => {
                (0, 8)
            }
            TypeKind::Basic(Basic::Complex64) => (8, 4),
            TypeKind::Basic(Basic::String) | TypeKind::Interface(_) => (2 * word, word),
            TypeKind::Basic(Basic::Int | Basic::Uint | Basic::Uintptr | Basic::UnsafePointer)
            | TypeKind::Pointer(_)
            | TypeKind::Map { .. }
            | TypeKind::Chan { .. }
            | TypeKind::Func(_) => (word, word),
            TypeKind::Basic(basic) => (basic.size(), basic.size().clamp(1, word)),
            TypeKind::Slice(_) => (3 * word, word),
            &TypeKind::Array { len, elem } => {
                (self.size_of(elem).saturating_mul(len).min(Self::OVERSIZE), self.align_of(elem))
            }
            TypeKind::Struct(fields) => return self.struct_layout(fields),
            TypeKind::Tuple(parts) => return self.sequence_layout(parts.iter().copied(), 0),
            _ => panic!("{} has no size", self.display(ty)),
        };
        Layout {
            size,
            align,
            offsets: Box::default(),
            pointer_bytes: OnceLock::new(),
            small_mask: OnceLock::new(),
        }
    }

    fn struct_layout(&self, fields: &[Field]) -> Layout {
        // The address of a last field of size zero would point at the next object in memory, and
        // keep that alive.
        let empty = |field: &Field| self.size_of(field.ty) == 0;
        let padded = fields.last().is_some_and(empty) && !fields.iter().all(empty);
        self.sequence_layout(fields.iter().map(|field| field.ty), u64::from(padded))
    }

    fn sequence_layout(&self, parts: impl Iterator<Item = TypeId>, padding: u64) -> Layout {
        let (mut end, mut align) = (0u64, 1);
        let place = |part| {
            let part = self.layout(part);
            let offset = end.next_multiple_of(part.align);
            end = offset.saturating_add(part.size).min(Self::OVERSIZE);
            align = align.max(part.align);
            offset
        };
        let offsets = parts.map(place).collect();
        let size = (end + padding).next_multiple_of(align).min(Self::OVERSIZE);
        Layout { size, align, offsets, pointer_bytes: OnceLock::new(), small_mask: OnceLock::new() }
    }
}
