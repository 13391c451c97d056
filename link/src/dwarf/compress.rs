//! A section is made of *shares*. Each is deflated by itself, in chunks on several threads if it is
//! large, and any row of them joins into one zlib stream.

use std::borrow::Cow;

use rayon::prelude::*;
use tuco_debuginfo::Record;
use zlib_rs::adler32::{adler32, adler32_combine};
use zlib_rs::{Deflate, DeflateFlush, compress_bound};

use super::fields::Fields;

const CHUNK_SIZE: usize = 256 << 10;
const LEVEL: i32 = 1;
/// A small window stays in the processor's cache, and costs little in size.
const WINDOW_BITS: u8 = 12;
/// Deflate with any window, at the fastest level.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
/// An empty block that is marked as the last.
const LAST_BLOCK: [u8; 2] = [0x03, 0x00];
/// Opens a block that is not compressed.
const STORED_BLOCK: u8 = 0;
/// The checksum of no bytes.
const EMPTY_SUM: u32 = 1;
/// More than the empty block that ends a chunk on a byte boundary.
const FLUSH_ROOM: usize = 64;

#[derive(Default)]
pub(super) struct Share<'m> {
    /// The bytes as they are, or their blocks, which end on a byte boundary.
    chunks: Vec<Cow<'m, [u8]>>,
    /// Before compression.
    pub size: u64,
    sum: u32,
    /// Only an object needs them, and its sections are not compressed.
    pub fields: Fields,
}

impl Share<'_> {
    pub fn plain(bytes: Vec<u8>, fields: Fields) -> Self {
        Self { size: bytes.len() as u64, chunks: vec![bytes.into()], sum: EMPTY_SUM, fields }
    }

    /// A few bytes as they are, in a block that joins with compressed ones.
    pub fn stored(bytes: &[u8]) -> Self {
        let size = u16::try_from(bytes.len()).expect("they fit one block");
        let block =
            [&[STORED_BLOCK][..], &size.to_le_bytes(), &(!size).to_le_bytes(), bytes].concat();
        let sum = adler32(EMPTY_SUM, bytes);
        Self { chunks: vec![block.into()], size: size.into(), sum, fields: Fields::default() }
    }

    pub fn compressed(bytes: &[u8]) -> Self {
        Self {
            chunks: bytes.par_chunks(CHUNK_SIZE).map(|chunk| deflate(chunk).into()).collect(),
            size: bytes.len() as u64,
            sum: adler32(EMPTY_SUM, bytes),
            fields: Fields::default(),
        }
    }
}

/// Only compressed shares are stored.
impl<'m> Record<'m> for Share<'m> {
    fn write(&self, out: &mut Vec<u8>) {
        self.chunks.write(out);
        (self.size, self.sum).write(out);
    }

    fn read(bytes: &mut &'m [u8]) -> Option<Self> {
        let (chunks, (size, sum)) = Record::read(bytes)?;
        Some(Self { chunks, size, sum, fields: Fields::default() })
    }
}

/// The contents of a section of plain shares, and its fields.
pub(super) fn join_plain<'m>(shares: &[&Share<'m>]) -> (Vec<Cow<'m, [u8]>>, Fields) {
    let mut fields = Fields::default();
    let mut start = 0;
    for share in shares {
        fields.append(&share.fields, start);
        start += share.size as u32;
    }
    (chunks(shares).collect(), fields)
}

/// The contents of a section of compressed shares. `header` makes what comes before the stream,
/// from their size.
pub(super) fn join_compressed<'m>(
    shares: &[&Share<'m>],
    header: fn(u64) -> Vec<u8>,
) -> Vec<Cow<'m, [u8]>> {
    let header = header(shares.iter().map(|share| share.size).sum());
    let combine = |sum, share: &&Share<'_>| adler32_combine(sum, share.sum, share.size);
    let sum = shares.iter().fold(EMPTY_SUM, combine).to_be_bytes();

    let mut pieces = vec![[&header[..], &ZLIB_HEADER].concat().into()];
    pieces.extend(chunks(shares));
    pieces.push([&LAST_BLOCK[..], &sum].concat().into());
    pieces
}

fn chunks<'m>(shares: &[&Share<'m>]) -> impl Iterator<Item = Cow<'m, [u8]>> {
    shares.iter().flat_map(|share| &share.chunks).cloned()
}

fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut deflate = Deflate::new(LEVEL, false, WINDOW_BITS);
    let mut blocks = vec![0; compress_bound(bytes.len()) + FLUSH_ROOM];
    deflate
        .compress(bytes, &mut blocks, DeflateFlush::SyncFlush)
        .expect("there is room for the worst case");
    blocks[..deflate.total_out() as usize].to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_join_into_one_stream() {
        let noise: Vec<_> = (0..2 * CHUNK_SIZE as u64)
            .map(|at| xxhash_rust::xxh3::xxh3_64(&at.to_le_bytes()) as u8)
            .collect();
        for parts in [&[][..], &[&b"a"[..], b"", b"bc"], &[&noise], &[b"x", &noise, &[7; 300_000]]]
        {
            let share = |part: &[u8]| match part.len() {
                1 => Share::stored(part),
                _ => Share::compressed(part),
            };
            let stored: Vec<_> = parts.iter().map(|part| share(part).to_bytes()).collect();
            let shares: Vec<_> =
                stored.iter().map(|bytes| Share::read(&mut &bytes[..]).unwrap()).collect();
            let compressed =
                join_compressed(&Vec::from_iter(&shares), |size| size.to_le_bytes().into())
                    .concat();
            let expected = parts.concat();
            let mut buffer = vec![0; expected.len() + 1];
            let (header, stream) = compressed.split_at(size_of::<u64>());
            assert_eq!(header, (expected.len() as u64).to_le_bytes());
            let (inflated, status) =
                zlib_rs::decompress_slice(&mut buffer, stream, Default::default());
            assert!(status == zlib_rs::ReturnCode::Ok && *inflated == *expected);
        }
    }
}
