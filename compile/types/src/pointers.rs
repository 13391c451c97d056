//! Says where a type has pointers by a search of its own, for the checks of every mask that the
//! compiler builds in some faster way.

use crate::{Basic, TypeId, TypeKind, Types};

/// A larger part is first asked whether it has pointers at all, which keeps the search short.
const MAX_SEARCHED_BLINDLY: u64 = 1 << 16;

impl Types {
    /// Panics unless `words`, in rising order, are exactly the words of `ty` that the collector
    /// must see.
    pub fn check_mask(&self, what: &str, ty: TypeId, words: impl Iterator<Item = usize>) {
        let mut actual = words.map(|word| word as u64 * 8);
        let mut from = 0;
        loop {
            let (wanted, found) = (self.next_pointer(ty, from), actual.next());
            assert!(
                wanted == found,
                "bad {what} for {}: from offset {from}, the next pointer is at {wanted:?}, not {found:?}",
                self.display(ty)
            );
            let Some(offset) = wanted else { return };
            from = offset + 8;
        }
    }

    /// The offset of the first pointer in a value of the type that lies at `from` or later.
    pub fn next_pointer(&self, ty: TypeId, from: u64) -> Option<u64> {
        let size = self.size_of(ty);
        if from >= size || size > MAX_SEARCHED_BLINDLY && !self.has_pointers(ty) {
            return None;
        }

        let within =
            |part, start: u64| Some(start + self.next_pointer(part, from.saturating_sub(start))?);
        let only_pointer = match *self.underlying_kind(ty) {
            TypeKind::Struct(ref fields) => {
                let offsets = self.field_offsets(ty);
                let first = offsets.partition_point(|&offset| offset <= from) - 1;
                return (first..fields.len())
                    .find_map(|index| within(fields[index].ty, offsets[index]));
            }
            // All elements are alike, so if two in a row have none, no later one has.
            TypeKind::Array { len, elem } => {
                let stride = self.size_of(elem);
                return (from / stride..len).take(2).find_map(|index| within(elem, index * stride));
            }
            TypeKind::Pointer(elem) | TypeKind::Slice(elem) => {
                (!self.is_not_in_heap(elem)).then_some(0)
            }
            TypeKind::Basic(Basic::String | Basic::UnsafePointer) => Some(0),
            TypeKind::Map { .. } | TypeKind::Chan { .. } | TypeKind::Func(_) => Some(0),
            TypeKind::Interface(_) => Some(8),
            _ => None,
        };
        only_pointer.filter(|&offset| offset >= from)
    }
}

#[cfg(test)]
mod tests {
    use crate::{PackageId, TypeId, Types};

    /// `[2]struct { int; any; [64]int; string }`, whose pointers are words 2, 67, 71 and 136.
    fn check(words: &[usize]) {
        let types = Types::new();
        let parts = [
            ("a", TypeId::INT),
            ("b", TypeId::ANY),
            ("c", types.array(64, TypeId::INT)),
            ("d", TypeId::STRING),
        ];
        let record =
            types.struct_of(parts.map(|(name, ty)| types.new_field(PackageId::UNSAFE, name, ty)));
        types.check_mask("mask", types.array(2, record), words.iter().copied());
    }

    #[test]
    fn the_right_mask_passes() {
        check(&[2, 67, 71, 136]);
    }

    #[test]
    #[should_panic(expected = "the next pointer is at Some(536), not None")]
    fn a_mask_that_ends_after_64_words_fails() {
        check(&[2]);
    }

    #[test]
    #[should_panic(expected = "the next pointer is at Some(16), not Some(8)")]
    fn a_number_in_the_mask_fails() {
        check(&[1, 2, 67, 71, 136]);
    }
}
