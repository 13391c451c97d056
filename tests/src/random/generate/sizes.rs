//! Structs whose size is at, just below or just above a point where a compiler or a runtime changes
//! its method.

use super::Generator;
use super::outline::{DECLARATION, mark};
use super::types::{FLOAT64, INT, Kind, STRING, TypeId, UINT8, UINT32, UINT64};

const WORD: usize = 8;

/// Sizes in bytes that are small enough for any statement.
const THRESHOLDS: &[usize] = &[
    48,   // Comparisons in line.
    64,   // Moves that may overlap; slots with a mask of one byte.
    128, // Captures by value; keys and elements that a map holds in place; variables split into fields.
    192, // Unrolled moves and clears.
    512, // Pointer masks of one word; objects without a header.
    1024, // Boxes in the frame; the shared zero value of maps.
    2048, // Moves by a loop.
    4096, // Sparse static data; offsets at which a nil pointer faults; frames that are checked with care.
];

/// Those that only routes carry, as copying them takes a while.
const LARGE_THRESHOLDS: &[usize] = &[
    32 << 10,  // Objects with a size class.
    64 << 10,  // Allocations in the frame; elements of channels.
    128 << 10, // Variables in the frame; masks that are made on demand.
];

/// How many scalars are held as SSA values, and how many fit in the integer registers of a call.
const INTEGER_PARTS: &[usize] = &[6, 9];
const FLOAT_REGISTERS: usize = 15;

impl Generator {
    pub(super) fn declare_threshold_type(&mut self) {
        let fields = match self.below(8) {
            0 | 1 => self.scalar_fields(),
            2 | 3 => self.padded_fields(LARGE_THRESHOLDS),
            _ => self.padded_fields(THRESHOLDS),
        };
        let ty = self.declare_type(Kind::Struct(fields));
        self.threshold_type = Some(ty);

        // This compiles only if we have the size right, and it tells the reader of a failure.
        let check = format!(
            "\nvar _ [{}]bool = [unsafe.Sizeof({}{{}})]bool{{}}\n",
            self.size_of(ty),
            self.types[ty].name
        );
        self.out += &mark(DECLARATION, &check);
    }

    /// Fields that may be held in registers, but for their number.
    fn scalar_fields(&mut self) -> Vec<TypeId> {
        let floats = if self.one_in(4) { FLOAT_REGISTERS - 1 + self.below(3) } else { 0 };
        let mut fields = vec![FLOAT64; floats];

        let mut parts = self.choose(INTEGER_PARTS) - 1 + self.below(3);
        while parts > 0 {
            let field = if self.one_in(2) { self.pointer_field() } else { self.integer_type() };
            let Some(rest) = parts.checked_sub(self.size_of(field).div_ceil(WORD)) else {
                continue;
            };
            let at = self.below(fields.len() + 1);
            fields.insert(at, field);
            parts = rest;
        }
        fields
    }

    /// Two arrays, most often with pointers before, between and after them.
    fn padded_fields(&mut self, thresholds: &[usize]) -> Vec<TypeId> {
        // A closure or an object adds a word or two of its own.
        let size = self.choose(thresholds) + self.choose(&[0, 1, 2, 2, 3, 3, 4]) * WORD - 2 * WORD;

        let has_pointers = !self.one_in(8);
        let [start, middle, end] =
            [(); 3].map(|()| (has_pointers && !self.one_in(5)).then(|| self.pointer_field()));
        let taken: usize =
            [start, middle, end].into_iter().flatten().map(|field| self.size_of(field)).sum();

        let words = size.saturating_sub(taken) / WORD;
        let first_words = self.below(words + 1);
        let first = self.padding(first_words * WORD, has_pointers);

        // Without pointers, a size need not be a whole number of words.
        let odd_bytes = if has_pointers { 0 } else { self.choose(&[0, 1, 7]) };
        let second = self.padding((words - first_words) * WORD + odd_bytes, has_pointers);

        [start, first, middle, second, end].into_iter().flatten().collect()
    }

    fn padding(&mut self, bytes: usize, may_have_pointers: bool) -> Option<TypeId> {
        // Hashing many kilobytes one byte at a time would be most of what a program does.
        let narrow = if bytes > 8192 { UINT32 } else { UINT8 };
        let elem =
            self.choose(&[narrow, UINT64, INT, if may_have_pointers { STRING } else { narrow }]);
        let elem = if bytes.is_multiple_of(self.size_of(elem)) { elem } else { UINT8 };

        let len = bytes / self.size_of(elem);
        (len > 0).then(|| self.unnamed_type(Kind::Padding(len, elem)))
    }

    /// A type of up to three words that points to the heap.
    fn pointer_field(&mut self) -> TypeId {
        let declared = self.types_where(|kind| {
            matches!(
                kind,
                Kind::Pointer(_)
                    | Kind::Slice(_)
                    | Kind::Map(..)
                    | Kind::Func(..)
                    | Kind::Interface(_)
            )
        });
        match self.choose_any(&declared) {
            Some(ty) if self.one_in(2) => ty,
            _ if self.one_in(2) => STRING,
            _ => self.declared_type(Kind::Pointer(STRING)),
        }
    }

    pub(super) fn size_of(&self, ty: TypeId) -> usize {
        self.layout(&self.types[ty].kind).0
    }

    /// The size and the alignment.
    pub(super) fn layout(&self, kind: &Kind) -> (usize, usize) {
        match *kind {
            Kind::Bool => (1, 1),
            Kind::Int { bits, .. } | Kind::Float { bits } => (bits as usize / 8, bits as usize / 8),
            Kind::String | Kind::Interface(_) => (2 * WORD, WORD),
            Kind::Slice(_) | Kind::List(_) => (3 * WORD, WORD),
            Kind::Array(len, elem) | Kind::Padding(len, elem) => {
                let (size, align) = self.layout(&self.types[elem].kind);
                (len * size, align)
            }
            Kind::Struct(ref fields) => {
                let layouts = fields.iter().map(|&field| self.layout(&self.types[field].kind));
                let (end, align) = layouts.fold((0usize, 1), |(end, widest), (size, align)| {
                    (end.next_multiple_of(align) + size, widest.max(align))
                });
                (end.next_multiple_of(align), align)
            }
            _ => (WORD, WORD),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn sizes_fall_on_both_sides_of_every_threshold() {
        let size = |seed| {
            let mut generator =
                Generator { random: seed, features: u64::MAX, ..Generator::default() };
            generator.declare_types();
            generator.size_of(generator.threshold_type.unwrap())
        };
        let sizes: BTreeSet<_> = (0..2000).map(size).collect();

        for threshold in [THRESHOLDS, LARGE_THRESHOLDS].concat() {
            for wanted in [threshold - WORD, threshold, threshold + WORD] {
                assert!(sizes.contains(&wanted), "no type of {wanted} bytes");
            }
        }
    }
}
