//! The last part of the id of an executable that `tuco` has built: a hash of the file, like go's,
//! but quick enough to be taken after every link, and to be checked before the file is trusted.

use std::ops::Range;

use memchr::memmem;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use crate::macho::signature::{self, Signature};
use crate::{BuildIdError, Result, format_of, hash_to_string, read};

/// Threads hash this much at a time.
const CHUNK_SIZE: usize = 256 << 10;

/// What a file's id should be.
pub struct Seal {
    /// Offsets, and the bytes that belong there: the id, and what a signature says of it.
    pub patches: Vec<(usize, Vec<u8>)>,
    /// Of the file, without its ids.
    pub content: u128,
}

impl Seal {
    pub fn of(file: &[u8]) -> Result<Self> {
        let old = read(file)?;
        let Some((actions, _)) = old.rsplit_once('/') else {
            return Err(BuildIdError::NoContentPart(old));
        };

        let offset = memmem::find(file, old.as_bytes()).ok_or(BuildIdError::Malformed)?;
        let derived = format_of(file).map_or(Ok(None), |format| (format.derived_id)(file))?;
        let ids = Vec::from_iter(derived.into_iter().chain(Some(offset..offset + old.len())));

        // The hashes of the pages that hold the ids change with them.
        let signed = Signature::find(file).into_iter();
        let signed: Vec<_> =
            signed.flat_map(|it| ids.iter().map(move |id| it.covering(id))).collect();
        let hashes = signed.iter().map(|(_, hashes)| hashes);
        let content = hash_blanking(file, &Vec::from_iter(ids.iter().chain(hashes).cloned()));

        let id = format!("{actions}/{}", hash_to_string(&content.to_le_bytes()));
        if id.len() != old.len() {
            return Err(BuildIdError::Length { old, new: id });
        }

        let mut patches = Vec::new();
        for (pages, hashes) in signed {
            let sealed =
                |at: usize| id.as_bytes().get(at.wrapping_sub(offset)).unwrap_or(&file[at]);
            let pages: Vec<u8> = pages.map(sealed).copied().collect();
            patches.push((hashes.start, signature::hashes(&pages)));
        }
        patches.push((offset, id.into_bytes()));
        Ok(Self { patches, content })
    }

    pub fn is_in(&self, file: &[u8]) -> bool {
        self.patches.iter().all(|(offset, bytes)| file[*offset..].starts_with(bytes))
    }

    pub fn apply(&self, file: &mut [u8]) {
        for (offset, bytes) in &self.patches {
            file[*offset..][..bytes.len()].copy_from_slice(bytes);
        }
    }
}

fn hash_blanking(file: &[u8], blanks: &[Range<usize>]) -> u128 {
    let hash_chunk = |(number, chunk): (usize, &[u8])| {
        let start = number * CHUNK_SIZE;
        let within = |at: usize| at.saturating_sub(start).min(chunk.len());
        let mut chunk = std::borrow::Cow::from(chunk);
        for blank in blanks.iter().map(|blank| within(blank.start)..within(blank.end)) {
            if !blank.is_empty() {
                chunk.to_mut()[blank].fill(0);
            }
        }
        xxh3_128(&chunk).to_le_bytes()
    };
    let hashes: Vec<_> = file.par_chunks(CHUNK_SIZE).enumerate().map(hash_chunk).collect();
    xxh3_128(hashes.as_flattened())
}
