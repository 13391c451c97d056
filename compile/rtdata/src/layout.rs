//! What the collector and the allocator know about a type: its size, and where its pointers are.

use tuco_base::BitSet;
use tuco_obj::{ContentKind, Definition, Sym, SymFlags, SymKind};
use tuco_platform::layout::WORD;
use tuco_platform::layout::descriptor::MAX_MASKED_BYTES;
use tuco_platform::layout::map::{GROUP_SLOTS, MAX_INLINE_BYTES};
use tuco_types::{PackageId, TypeId, TypeKind};

use crate::Catalog;

impl Catalog<'_> {
    /// The words of a value that point into the heap. The first word of an interface does not.
    pub fn pointer_mask(&self, ty: TypeId) -> BitSet {
        let mut mask = BitSet::default();
        self.for_each_pointer(ty, 0, &mut |word| _ = mask.insert(word));
        if self.checks_masks {
            self.types.check_mask("mask", ty, mask.iter());
        }
        mask
    }

    /// [`pointer_mask`](Self::pointer_mask) as the runtime reads it, padded to whole words.
    pub fn pointer_mask_symbol(&self, ty: TypeId) -> Sym {
        let words = self.types.pointer_bytes(ty) / WORD;
        let mut bytes = vec![0u8; words.div_ceil(8).next_multiple_of(WORD) as usize];
        self.for_each_pointer(ty, 0, &mut |word| bytes[word / 8] |= 1 << (word % 8));
        self.symbols.content(ContentKind::GcBits, &bytes)
    }

    /// Compares what a descriptor tells the collector with the type. `mask` is `None` if there are
    /// no pointers, or if the runtime makes the mask.
    pub(crate) fn check_descriptor(&self, ty: TypeId, pointer_bytes: u64, mask: Option<Sym>) {
        let types = self.types;
        let last = pointer_bytes.checked_sub(WORD);
        let ends_there = last.is_none_or(|last| types.next_pointer(ty, last) == Some(last))
            && types.next_pointer(ty, pointer_bytes).is_none();
        assert!(ends_there, "the pointers of {} do not end at {pointer_bytes}", types.display(ty));

        if let Some((_, bytes, _)) = mask.and_then(|mask| self.symbols.content_of(mask)) {
            let words = (0..bytes.len() * 8).filter(|word| bytes[word / 8] >> (word % 8) & 1 != 0);
            types.check_mask("descriptor", ty, words);
        }
    }

    fn for_each_pointer(&self, ty: TypeId, offset: u64, visit: &mut dyn FnMut(usize)) {
        let types = self.types;
        if !types.has_pointers(ty) {
            return;
        }
        if let Some(mut mask) = types.small_mask(ty) {
            while mask != 0 {
                visit((offset / WORD) as usize + mask.trailing_zeros() as usize);
                mask &= mask - 1;
            }
            return;
        }

        let mut each = |parts: &mut dyn Iterator<Item = (TypeId, u64)>| {
            parts.for_each(|(part, at)| self.for_each_pointer(part, offset + at, visit));
        };
        let offsets = types.field_offsets(ty).iter().copied();
        match types.underlying_kind(ty) {
            &TypeKind::Array { len, elem } => {
                let stride = types.size_of(elem);
                each(&mut (0..len).map(|index| (elem, index * stride)));
            }
            TypeKind::Struct(fields) => each(&mut fields.iter().map(|field| field.ty).zip(offsets)),
            TypeKind::Tuple(parts) => each(&mut parts.iter().copied().zip(offsets)),
            _ => unreachable!("only aggregates are large"),
        }
    }

    /// Whether an interface holds the value itself, and not a pointer to it.
    pub fn is_direct_interface(&self, ty: TypeId) -> bool {
        self.types.size_of(ty) == WORD && self.types.pointer_bytes(ty) == WORD
    }

    pub(crate) fn has_mask_on_demand(&self, ty: TypeId) -> bool {
        self.types.pointer_bytes(ty) > MAX_MASKED_BYTES
    }

    /// The writable word in which the runtime keeps the mask that it built for a huge type.
    pub(crate) fn mask_slot(&self, ty: TypeId) -> Sym {
        let sym = self.symbols.data(&["type:.gcmask.", &self.link_name(ty)].concat());
        let slot = Definition::with_data(sym, SymKind::NoptrData, vec![0; WORD as usize]);
        self.owe_definition(Definition { flags: SymFlags::DUPOK, ..slot })
    }

    /// A descriptor that is good only for allocating, copying and clearing values of the type. All
    /// types of one size, alignment and pointer mask share it, and it keeps no names, methods or
    /// other types alive.
    pub fn layout_symbol(&self, ty: TypeId) -> Sym {
        if self.has_mask_on_demand(ty) {
            return self.type_symbol(ty);
        }
        self.layout_symbols.get_or(ty, || {
            let (size, align) = (self.types.size_of(ty), self.types.align_of(ty));
            let mut name = format!("type:noalg.layout.{size}.{align}");
            if self.types.has_pointers(ty) {
                name += &format!(
                    ".{:016x}",
                    self.symbols.stable_hash(self.pointer_mask_symbol(ty)) as u64
                );
            }
            self.owe_definition(self.layout_descriptor(self.symbols.data(&name), ty))
        })
    }

    /// The struct that holds a control word and [`GROUP_SLOTS`] slots of a map.
    pub fn map_group_type(&self, map: TypeId) -> TypeId {
        let slots = self.types.array(GROUP_SLOTS, self.map_slot_type(map));
        self.pair([("ctrl", TypeId::UINT64), ("slots", slots)])
    }

    pub(crate) fn map_slot_type(&self, map: TypeId) -> TypeId {
        let types = self.types;
        let &TypeKind::Map { key, elem } = types.underlying_kind(map) else {
            panic!("{} is not a map type", types.display(map));
        };
        let stored = |ty| if types.size_of(ty) > MAX_INLINE_BYTES { types.pointer(ty) } else { ty };
        self.pair([("key", stored(key)), ("elem", stored(elem))])
    }

    /// The fields belong to package unsafe, so that the struct differs from any that a program can
    /// declare.
    fn pair(&self, fields: [(&str, TypeId); 2]) -> TypeId {
        self.types
            .struct_of(fields.map(|(name, ty)| self.types.new_field(PackageId::UNSAFE, name, ty)))
    }
}
