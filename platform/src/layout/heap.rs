//! The classes of small objects in tuco's runtime: `runtime/mem_span.go`.

use super::WORD;

/// Up to here a class says where its objects have pointers.
const MAX_LAYOUT_SIZE: u64 = 8 * WORD;
/// Up to here one word holds an object's pointer mask.
const MAX_MASK_SIZE: u64 = 64 * WORD;
/// The class of pointer-free objects of [`MAX_LAYOUT_SIZE`], if sizes alone made classes. Each
/// larger size has the next two: without pointers, and with.
const SIZED_CLASS_BASE: u64 = (2 << 8) + 2 * 6;
/// Sizes go up in steps of 16 bytes as far as this, and then in steps of 32.
const LAST_FINE_SIZE: u64 = 256;

/// Where an object of known size and pointer mask is allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SmallClass {
    /// The class's number, above 16 bits that hold the size of its slots.
    pub code: u64,
    /// Whether the runtime must be given the mask too.
    pub needs_mask: bool,
}

impl SmallClass {
    /// `None` for an object that has no size, or is not small.
    pub fn of(size: u64, pointer_mask: u64) -> Option<Self> {
        if size == 0 || size > MAX_MASK_SIZE {
            return None;
        }

        let (class, slot) = if size <= MAX_LAYOUT_SIZE {
            let words = size.div_ceil(WORD);
            (1 << words | pointer_mask, words * WORD)
        } else {
            let slot = size.next_multiple_of(if size <= LAST_FINE_SIZE { 16 } else { 32 });
            let fine_steps = (slot.min(LAST_FINE_SIZE) - MAX_LAYOUT_SIZE) / 16;
            let steps = fine_steps + slot.saturating_sub(LAST_FINE_SIZE) / 32;
            (SIZED_CLASS_BASE + 2 * steps + u64::from(pointer_mask != 0), slot)
        };
        let needs_mask = size > MAX_LAYOUT_SIZE && pointer_mask != 0;
        Some(Self { code: class << 16 | slot, needs_mask })
    }
}
