//! Deflate (RFC 1951) at its quickest: one try for a match at each byte, and the fixed codes.
//!
//! `zlib-rs` does the same at level 1, but has 128 KB of tables to clear for each of a link's
//! hundreds of small inputs, and to slide as it goes.

const HASH_BITS: u32 = 13;
/// Deflate allows 3, which would seldom be shorter than the literals.
const MIN_LENGTH: usize = 4;
const MAX_LENGTH: usize = 258;
const MAX_DISTANCE: usize = 32 << 10;
const WORD: usize = size_of::<u64>();

const END_OF_BLOCK: u32 = 256;
/// Neither kind of block is marked as the last.
const FIXED_BLOCK: Code = Code { bits: 0b010, count: 3 };
const STORED_BLOCK: Code = Code { bits: 0b000, count: 3 };
/// A length of zero, and its complement.
const NO_STORED_BYTES: [u8; 4] = [0, 0, 0xff, 0xff];

/// An array of what a constant function gives for each index.
macro_rules! table {
    ($count:expr, $code:expr) => {{
        let mut codes = [STORED_BLOCK; $count];
        let mut index = 0;
        while index < $count {
            codes[index] = $code(index as u32);
            index += 1;
        }
        codes
    }};
}

static LITERALS: [Code; 256] = table!(256, Code::of_symbol);
static LENGTHS: [Code; MAX_LENGTH + 1] = table!(MAX_LENGTH + 1, Code::of_length);
static DISTANCE_SYMBOLS: [Code; 30] = table!(30, Code::of_distance_symbol);

/// Returns blocks that end on a byte boundary, so that others can follow.
pub(super) fn deflate(bytes: &[u8]) -> Vec<u8> {
    // A literal takes at most nine bits, and a match fewer for each of its bytes.
    let mut room = vec![0; bytes.len() + bytes.len() / 8 + 2 * WORD];
    let mut out = Bits { room: &mut room, end: 0, pending: 0, count: 0 };
    out.put(FIXED_BLOCK);

    // The low bits of the position where four bytes with each hash were last seen.
    let mut last_seen = [0u16; 1 << HASH_BITS];
    let mut at = 0;
    while at + WORD <= bytes.len() {
        let word = word_at(bytes, at);
        let seen = std::mem::replace(&mut last_seen[hash(word as u32)], at as u16);
        let distance = usize::from((at as u16).wrapping_sub(seen));
        let difference = word ^ word_at(bytes, at - distance);
        if difference << (64 - 8 * MIN_LENGTH) != 0 || !(1..=MAX_DISTANCE).contains(&distance) {
            out.put(LITERALS[usize::from(word as u8)]);
            at += 1;
            continue;
        }

        let length = match difference {
            0 => long_match(bytes, at, distance),
            _ => equal_bytes(difference),
        };
        out.put(LENGTHS[length].then(Code::of_distance(distance as u32)));
        at += length;
    }
    bytes[at..].iter().for_each(|&byte| out.put(LITERALS[usize::from(byte)]));

    out.put(Code::of_symbol(END_OF_BLOCK).then(STORED_BLOCK));
    let end = out.end + usize::from(out.count > 0);
    [&room[..end], &NO_STORED_BYTES].concat()
}

#[inline]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + WORD].try_into().expect("it is a word long"))
}

/// Knuth's multiplicative hash.
#[inline]
fn hash(bytes: u32) -> usize {
    (bytes.wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS)) as usize
}

#[inline]
fn equal_bytes(difference: u64) -> usize {
    difference.trailing_zeros() as usize / 8
}

/// The length of a match whose first word is known to be equal.
#[inline]
fn long_match(bytes: &[u8], at: usize, distance: usize) -> usize {
    let last = (at + MAX_LENGTH).min(bytes.len()) - WORD;
    let mut end = at + WORD;
    while end <= last {
        match word_at(bytes, end) ^ word_at(bytes, end - distance) {
            0 => end += WORD,
            difference => return end - at + equal_bytes(difference),
        }
    }
    end - at
}

/// Bits in the order of writing, lowest first.
#[derive(Clone, Copy)]
struct Code {
    bits: u32,
    count: u32,
}

impl Code {
    /// A Huffman code, which is written from its highest bit.
    const fn huffman(code: u32, count: u32) -> Self {
        Self { bits: code.reverse_bits() >> (32 - count), count }
    }

    const fn then(self, next: Self) -> Self {
        Self { bits: self.bits | next.bits << self.count, count: self.count + next.count }
    }

    /// Section 3.2.6.
    const fn of_symbol(symbol: u32) -> Self {
        match symbol {
            0..144 => Self::huffman(0x30 + symbol, 8),
            144..256 => Self::huffman(0x190 + symbol - 144, 9),
            256..280 => Self::huffman(symbol - 256, 7),
            _ => Self::huffman(0xc0 + symbol - 280, 8),
        }
    }

    /// Section 3.2.5: four symbols for each power of two, and one for the longest match.
    const fn of_length(length: u32) -> Self {
        if length == MAX_LENGTH as u32 {
            return Self::of_symbol(285);
        }
        let (number, rest) = split(length.saturating_sub(3), 2);
        Self::of_symbol(END_OF_BLOCK + 1 + number).then(rest)
    }

    /// Two symbols for each power of two.
    #[inline]
    fn of_distance(distance: u32) -> Self {
        let (number, rest) = split(distance - 1, 1);
        DISTANCE_SYMBOLS[number as usize].then(rest)
    }

    const fn of_distance_symbol(number: u32) -> Self {
        Self::huffman(number, 5)
    }
}

/// Numbers a value by its magnitude and the `precision` bits after its highest. The bits below
/// those are left over.
#[inline]
const fn split(value: u32, precision: u32) -> (u32, Code) {
    let count = (value | 1 << precision).ilog2() - precision;
    ((count << precision) + (value >> count), Code { bits: value & ((1 << count) - 1), count })
}

struct Bits<'r> {
    room: &'r mut [u8],
    /// Of the whole bytes.
    end: usize,
    pending: u64,
    count: u32,
}

impl Bits<'_> {
    /// Storing a word every time is cheaper than asking whether one is full.
    #[inline]
    fn put(&mut self, code: Code) {
        self.pending |= u64::from(code.bits) << self.count;
        self.count += code.count;
        self.room[self.end..self.end + WORD].copy_from_slice(&self.pending.to_le_bytes());
        self.end += self.count as usize / 8;
        self.pending >>= self.count & !7;
        self.count %= 8;
    }
}
