//! The hash that stands for a name or for content, where equal hashes are taken for equal things.

use xxhash_rust::xxh3::xxh3_128;

/// An odd number with well-spread bits: about 2^128 over the golden ratio.
const SPREAD: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;

/// A hash of `bytes` that keeps different tags apart, also in its low 64 bits.
///
/// The tag cannot be XXH3's seed. A seed only flips bits of a short input, so inputs that differ in
/// those bits would collide under neighbouring tags.
#[inline]
pub fn tagged_hash(tag: u64, bytes: &[u8]) -> u128 {
    xxh3_128(bytes).wrapping_add(SPREAD.wrapping_mul(tag.into()))
}

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashMap;

    use super::tagged_hash;

    #[test]
    fn similar_inputs_under_neighbouring_tags_stay_apart() {
        let mut seen = FxHashMap::default();
        for length in 1..=20 {
            for (at, byte) in (0..length).flat_map(|at| (1..32).map(move |byte| (at, byte))) {
                let mut bytes = vec![0u8; length];
                bytes[at] = byte;
                for tag in 0..12 {
                    let this = (tag, bytes.clone());
                    let other = seen.insert(tagged_hash(tag, &bytes) as u64, this.clone());
                    assert_eq!(other, None, "{this:?}");
                }
            }
        }
    }
}
