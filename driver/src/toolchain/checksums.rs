//! Looks up a module's checksum in Go's checksum database, and trusts only the database's key.
//!
//! The database is a Merkle tree (RFC 6962) of `go.sum` lines. An answer holds a record and the
//! signed root of the tree. The hashes between the two come from *tiles*, which need no trust: with
//! a wrong one, the root comes out wrong. See <https://go.dev/design/25530-sumdb>.

use std::io::Read;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ed25519_compact::{PublicKey, Signature};
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::proxy::{self, FetchError};
use crate::env::Env;

/// The public key of Go's own database.
const GO_KEY: &str = "sum.golang.org+033de0ae+Ac4zctda0e5eza+HJyk9SxEdh+s3Ux18htTTAD8OuAn8";
/// The first byte of a key of this kind.
const ED25519: u8 = 1;
/// A signature starts with this many bytes that say which key made it.
const KEY_ID_SIZE: usize = 4;
/// A tile holds up to 256 hashes from every eighth level of the tree.
const TILE_HEIGHT: u32 = 8;
const TILE_WIDTH: u64 = 1 << TILE_HEIGHT;
const MAX_ANSWER_SIZE: u64 = 1 << 20;

type Hash = [u8; 32];

#[derive(Debug, thiserror::Error)]
pub(super) enum ChecksumError {
    #[error("invalid GOSUMDB {0:?}: want a known name or an Ed25519 key, and perhaps a URL")]
    Setting(String),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error("the checksum database's answer is malformed")]
    Malformed,
    #[error("the checksum database's answer is not signed with its key")]
    Unsigned,
    #[error("the checksum database's record is not in its signed tree")]
    NotInTree,
}

type Result<T> = std::result::Result<T, ChecksumError>;

pub(super) struct Database<'a> {
    env: &'a Env,
    url: String,
    key: PublicKey,
    tiles: FxHashMap<String, Vec<u8>>,
}

/// A record, by its position in a tree of `size` records.
#[derive(Clone, Copy)]
struct Leaf {
    index: u64,
    size: u64,
    hash: Hash,
}

impl<'a> Database<'a> {
    /// `setting` is the value of `GOSUMDB`.
    pub fn open(setting: &str, env: &'a Env) -> Result<Self> {
        let (key, url) = match setting.split_whitespace().collect::<Vec<_>>()[..] {
            [mirror @ "sum.golang.google.cn"] => (GO_KEY, Some(mirror)),
            [key] => (key, None),
            [key, url] => (key, Some(url)),
            _ => ("", None),
        };
        let key = if GO_KEY.split('+').next() == Some(key) { GO_KEY } else { key };
        let (name, key) = parse_key(key).ok_or_else(|| ChecksumError::Setting(setting.into()))?;

        let through_proxy = || {
            let (proxy, _) = proxy::ask(env, &format!("sumdb/{name}/supported")).ok()?;
            Some(format!("{proxy}/sumdb/{name}"))
        };
        let url = url.map(Into::into).or_else(through_proxy).unwrap_or_else(|| name.into());
        Ok(Self { env, url, key, tiles: FxHashMap::default() })
    }

    /// The checksum of a module's files, such as `h1:...`.
    pub fn look_up(&mut self, path: &str, version: &str) -> Result<String> {
        let answer = self.read(&format!("lookup/{path}@{}", crate::load::escape(version)))?;
        let answer = String::from_utf8(answer).map_err(|_| ChecksumError::Malformed)?;
        let [record, tree, signatures] = answer.split("\n\n").collect::<Vec<_>>()[..] else {
            return Err(ChecksumError::Malformed);
        };
        if !signatures.lines().any(|line| self.is_signed(&format!("{tree}\n"), line)) {
            return Err(ChecksumError::Unsigned);
        }

        let (leaf, root) = parse_answer(record, tree).ok_or(ChecksumError::Malformed)?;
        if self.hash(0..leaf.size, leaf)? != root[..] {
            return Err(ChecksumError::NotInTree);
        }
        let prefix = format!("{path} {version} ");
        let sum = record.lines().find_map(|line| line.strip_prefix(&prefix));
        sum.map(Into::into).ok_or(ChecksumError::Malformed)
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        let file = proxy::get(self.env, &format!("{}/{path}", self.url))?;
        let mut bytes = Vec::new();
        file.take(MAX_ANSWER_SIZE).read_to_end(&mut bytes).map_err(|_| ChecksumError::Malformed)?;
        Ok(bytes)
    }

    fn is_signed(&self, text: &str, line: &str) -> bool {
        let bytes = line.rsplit(' ').next().and_then(|word| STANDARD.decode(word).ok());
        let signature =
            bytes.and_then(|bytes| Signature::from_slice(bytes.get(KEY_ID_SIZE..)?).ok());
        signature.is_some_and(|signature| self.key.verify(text, &signature).is_ok())
    }

    /// The hash of the subtree over `records`, with `leaf` in its place.
    fn hash(&mut self, records: Range<u64>, leaf: Leaf) -> Result<Hash> {
        let count = records.end - records.start;
        let has_leaf = records.contains(&leaf.index);
        if has_leaf && count == 1 {
            return Ok(leaf.hash);
        }
        let level = count.ilog2();
        if !has_leaf && count.is_power_of_two() && level.is_multiple_of(TILE_HEIGHT) {
            return self.stored_hash(level, records.start >> level, leaf.size);
        }

        // The left subtree is the largest complete one.
        let middle = records.start + (1 << (count - 1).ilog2());
        let left = self.hash(records.start..middle, leaf)?;
        let right = self.hash(middle..records.end, leaf)?;
        Ok(Sha256::digest([&[1][..], &left, &right].concat()).into())
    }

    fn stored_hash(&mut self, level: u32, index: u64, tree_size: u64) -> Result<Hash> {
        let number = index / TILE_WIDTH;
        let path = format!("tile/{TILE_HEIGHT}/{}/{}", level / TILE_HEIGHT, tile_name(number));
        if !self.tiles.contains_key(&path) {
            // The last tile of a level is partial, and may be dropped once it has filled up.
            let width = (tree_size >> level) - number * TILE_WIDTH;
            let partial = (width < TILE_WIDTH).then(|| self.read(&format!("{path}.p/{width}")));
            let tile = partial.and_then(Result::ok).map_or_else(|| self.read(&path), Ok)?;
            self.tiles.insert(path.clone(), tile);
        }
        let (hashes, _) = self.tiles[&path].as_chunks();
        hashes.get((index % TILE_WIDTH) as usize).copied().ok_or(ChecksumError::Malformed)
    }
}

/// Reads `name+id+key`.
fn parse_key(text: &str) -> Option<(&str, PublicKey)> {
    let [name, _, key] = text.splitn(3, '+').collect::<Vec<_>>()[..] else { return None };
    let key = STANDARD.decode(key).ok()?;
    Some((name, PublicKey::from_slice(key.strip_prefix(&[ED25519])?).ok()?))
}

/// The record's leaf, and the hash of the whole tree.
fn parse_answer(record: &str, tree: &str) -> Option<(Leaf, Vec<u8>)> {
    let (index, lines) = record.split_once('\n')?;
    let mut tree = tree.strip_prefix("go.sum database tree\n")?.lines();
    let leaf = Leaf {
        index: index.parse().ok()?,
        size: tree.next()?.parse().ok()?,
        hash: Sha256::digest(format!("\0{lines}\n")).into(),
    };
    let root = STANDARD.decode(tree.next()?).ok()?;
    (leaf.index < leaf.size).then_some((leaf, root))
}

/// Tile 1234067 is `x001/x234/067`.
fn tile_name(mut number: u64) -> String {
    let mut name = format!("{:03}", number % 1000);
    while number >= 1000 {
        number /= 1000;
        name = format!("x{:03}/{name}", number % 1000);
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_tiles_and_reads_keys() {
        assert_eq!([7, 1000, 1_234_067].map(tile_name), ["007", "x001/000", "x001/x234/067"]);
        assert_eq!(parse_key(GO_KEY).map(|(name, _)| name), Some("sum.golang.org"));
        assert!(parse_key("example.com+00000000+AAAA").is_none());
    }
}
