//! Compresses a section in chunks, which threads deflate separately and which join into one zlib
//! stream.

use rayon::prelude::*;
use zlib_rs::adler32::{adler32, adler32_combine};
use zlib_rs::{Deflate, DeflateFlush, compress_bound};

const CHUNK_SIZE: usize = 256 << 10;
const LEVEL: i32 = 1;
/// A small window stays in the processor's cache, and costs little in size.
const WINDOW_BITS: u8 = 12;
/// Deflate with any window, at the fastest level.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
/// An empty block that is marked as the last.
const LAST_BLOCK: [u8; 2] = [0x03, 0x00];
/// The checksum of no bytes.
const EMPTY_SUM: u32 = 1;

/// The contents, in pieces, of a compressed section that holds `parts` one after another.
/// `header` makes what comes before the stream, from the size of the parts.
pub(super) fn section(parts: &[&[u8]], header: fn(u64) -> Vec<u8>) -> Vec<Vec<u8>> {
    // Slices of one chunk, so that the parts are never copied together.
    let (mut chunks, mut room) = (Vec::<Vec<&[u8]>>::new(), 0);
    for mut part in parts.iter().copied() {
        while !part.is_empty() {
            if room == 0 {
                chunks.push(Vec::new());
                room = CHUNK_SIZE;
            }
            let slice;
            (slice, part) = part.split_at(room.min(part.len()));
            room -= slice.len();
            chunks.last_mut().expect("a chunk has room").push(slice);
        }
    }
    let chunks: Vec<_> = chunks.par_iter().map(|slices| deflate(slices)).collect();

    let header = header(chunks.iter().map(|chunk| chunk.input_size).sum());
    let sum = chunks
        .iter()
        .fold(EMPTY_SUM, |sum, chunk| adler32_combine(sum, chunk.sum, chunk.input_size))
        .to_be_bytes();
    let mut stream = vec![[&header[..], &ZLIB_HEADER].concat()];
    stream.extend(
        chunks.into_iter().map(|chunk| chunk.blocks).chain([[&LAST_BLOCK[..], &sum].concat()]),
    );
    stream
}

struct Chunk {
    /// They end on a byte boundary.
    blocks: Vec<u8>,
    input_size: u64,
    sum: u32,
}

fn deflate(slices: &[&[u8]]) -> Chunk {
    let (mut deflate, mut sum) = (Deflate::new(LEVEL, false, WINDOW_BITS), EMPTY_SUM);
    let mut blocks = vec![0; compress_bound(CHUNK_SIZE) + 64];
    for (index, slice) in slices.iter().enumerate() {
        let flush =
            if index + 1 == slices.len() { DeflateFlush::SyncFlush } else { DeflateFlush::NoFlush };
        let written = deflate.total_out() as usize;
        deflate
            .compress(slice, &mut blocks[written..], flush)
            .expect("there is room for the worst case");
        sum = adler32(sum, slice);
    }
    blocks.truncate(deflate.total_out() as usize);
    blocks.shrink_to_fit();
    Chunk { blocks, input_size: deflate.total_in(), sum }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_join_into_one_stream() {
        let noise: Vec<_> = (0..2 * CHUNK_SIZE as u64)
            .map(|at| xxhash_rust::xxh3::xxh3_64(&at.to_le_bytes()) as u8)
            .collect();
        for parts in [&[][..], &[&b"a"[..], b"", b"bc"], &[&noise], &[b"x", &noise, &[7; 300_000]]]
        {
            let compressed = section(parts, |size| size.to_le_bytes().into()).concat();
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
