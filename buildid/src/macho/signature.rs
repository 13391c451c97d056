//! The ad hoc signature, which names no signer and only holds a hash of each page before it.
//!
//! Its layout is that of Apple's `cs_blobs.h`, and its size that of the official linker's, so that
//! `go` can renew it when it rewrites a build id.

use std::ops::Range;

use object::LittleEndian as LE;
use object::macho::{LC_CODE_SIGNATURE, LinkeditDataCommand};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

/// It starts at a multiple of this.
pub const ALIGN: usize = 16;

const PAGE_BITS: u8 = 12;
const PAGE_SIZE: usize = 1 << PAGE_BITS;
const HASH_SIZE: usize = 32;
const IDENTIFIER: &[u8] = b"a.out\0";
/// A list of parts with one entry, which leads to the directory.
const LIST_SIZE: usize = 20;
const DIRECTORY_SIZE: usize = 88;
const HASHES_START: usize = LIST_SIZE + DIRECTORY_SIZE + IDENTIFIER.len();

fn size(signed_size: usize) -> usize {
    HASHES_START + signed_size.div_ceil(PAGE_SIZE) * HASH_SIZE
}

/// A signature with zeros for hashes. It follows `signed_size` bytes, of which the first
/// `code_size` are executable.
pub fn blank(signed_size: u64, code_size: u64) -> Vec<u8> {
    const LIST_MAGIC: u32 = 0xfade_0cc0;
    const DIRECTORY_MAGIC: u32 = 0xfade_0c02;
    /// The first that says which bytes are executable.
    const VERSION: u32 = 0x2_0400;
    const AD_HOC: u32 = 0x2;
    /// Lets `codesign` and `strip` replace it without being forced to.
    const LINKER_SIGNED: u32 = 0x2_0000;
    const SHA_256: u8 = 2;
    const MAIN_PROGRAM: u64 = 1;

    let size = size(signed_size as usize);
    let directory = (size - LIST_SIZE) as u32;
    let list = [LIST_MAGIC, size as u32, 1, 0, LIST_SIZE as u32];
    let identity = [DIRECTORY_MAGIC, directory, VERSION, AD_HOC | LINKER_SIGNED];
    let offsets = [HASHES_START - LIST_SIZE, DIRECTORY_SIZE].map(|offset| offset as u32);
    // No hashes of other things come before those of the pages.
    let extent = [0, signed_size.div_ceil(PAGE_SIZE as u64) as u32, signed_size as u32];

    let words = [&list[..], &identity, &offsets, &extent].concat();
    let mut bytes: Vec<u8> = words.into_iter().flat_map(u32::to_be_bytes).collect();
    bytes.extend([HASH_SIZE as u8, SHA_256, 0, PAGE_BITS]);

    // The fields in between concern teams and files over 4 GiB.
    let executable = [0, code_size, MAIN_PROGRAM].map(u64::to_be_bytes);
    bytes.resize(LIST_SIZE + DIRECTORY_SIZE - size_of_val(&executable), 0);
    bytes.extend(executable.as_flattened());
    bytes.extend(IDENTIFIER);
    bytes.resize(size, 0);
    bytes
}

/// Such a signature in a file.
#[derive(Clone, Copy)]
pub struct Signature {
    start: usize,
}

impl Signature {
    /// `None` also for a signature of any other shape, which only its maker can renew.
    pub fn find(file: &[u8]) -> Option<Self> {
        let (_, command) =
            super::command::<LinkeditDataCommand<LE>>(file, LC_CODE_SIGNATURE).ok()??;
        let signature = Self { start: command.dataoff.get(LE) as usize };
        let range = signature.range();
        let is_ours = range.len() == command.datasize.get(LE) as usize && range.end <= file.len();
        is_ours.then_some(signature)
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start..self.start + size(self.start)
    }

    /// Where the hashes go, and what they should be.
    pub fn all_hashes(self, file: &[u8]) -> (usize, Vec<u8>) {
        (self.start + HASHES_START, hashes(&file[..self.start]))
    }

    /// The pages that hold any of these bytes, and where their hashes lie.
    pub(crate) fn covering(self, bytes: &Range<usize>) -> (Range<usize>, Range<usize>) {
        let first = bytes.start.min(self.start) / PAGE_SIZE;
        let end = bytes.end.min(self.start).div_ceil(PAGE_SIZE);
        let hash_of = |page| self.start + HASHES_START + page * HASH_SIZE;
        (first * PAGE_SIZE..self.start.min(end * PAGE_SIZE), hash_of(first)..hash_of(end))
    }
}

pub(crate) fn hashes(pages: &[u8]) -> Vec<u8> {
    let hash = |page| <[u8; HASH_SIZE]>::from(Sha256::digest(page));
    pages.par_chunks(PAGE_SIZE).map(hash).collect::<Vec<_>>().into_flattened()
}
