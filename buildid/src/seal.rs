//! The last part of the id of an executable that `tuco` has built: a hash of the file, like go's,
//! but quick enough to be taken after every link, and to be checked before the file is trusted.

use std::ops::Range;

use memchr::memmem;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use crate::{BuildIdError, Result, format_of, hash_to_string, read};

/// Threads hash this much at a time.
const CHUNK_SIZE: usize = 256 << 10;

/// What a file's id should be.
pub struct Seal {
    /// Where the file has its id.
    pub offset: usize,
    pub id: String,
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
        let blanks = Vec::from_iter(derived.into_iter().chain(Some(offset..offset + old.len())));
        let content = hash_blanking(file, &blanks);

        let id = format!("{actions}/{}", hash_to_string(&content.to_le_bytes()));
        if id.len() != old.len() {
            return Err(BuildIdError::Length { old, new: id });
        }
        Ok(Self { offset, id, content })
    }

    pub fn is_in(&self, file: &[u8]) -> bool {
        file[self.offset..].starts_with(self.id.as_bytes())
    }

    pub fn apply(&self, file: &mut [u8]) {
        file[self.offset..][..self.id.len()].copy_from_slice(self.id.as_bytes());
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
