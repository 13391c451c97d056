//! Tells whether a part would come out as it is in an earlier archive.
//!
//! A part's key covers the package's types, and the finished IR of its functions and of the
//! instances that they name. Descriptors may lead to more instances and to wrappers. Those are not
//! known without compiling, so a part that has any depends on all that such functions can see.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tuco_export::{CodeHasher, Declarations};
use tuco_ir::{FuncId, FuncKey, Program};
use tuco_middle::Middle;
use tuco_obj::part;
use tuco_types::Types;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::Part;

/// Gives each part the share of its key that comes from its own members.
pub(crate) fn hash_code<'a>(parts: &mut [Part], program: Program<'a>, middle: &'a Middle<'_>) {
    // A wrapper may belong to another part.
    let is_instance = |&func: &FuncId| {
        program.is_shared(func) && !matches!(program.funcs.key(func), FuncKey::Method(..))
    };
    let hash_wave = |(part, wave): (&mut Part, &mut Vec<FuncId>)| {
        let mut hasher = CodeHasher::new(program);
        part.types.iter().for_each(|&ty| hasher.add_type(ty));
        for func in std::mem::take(wave) {
            let mentioned = middle.body(func).map(|body| hasher.add_function(func, body));
            let instances = mentioned.into_iter().flatten().filter(is_instance);
            wave.extend(instances.filter(|&func| part.covered.insert(func)));
        }
        part.key = combine(part.key, hasher.finish());
    };

    let mut waves: Vec<_> = parts.iter().map(|part| part.funcs.clone()).collect();
    parts.par_iter_mut().zip(&mut waves).with_max_len(1).for_each(hash_wave);
    while waves.iter().any(|wave| !wave.is_empty()) {
        middle.analyze(&waves.concat());
        let open = parts.par_iter_mut().zip(&mut waves).filter(|(_, wave)| !wave.is_empty());
        open.for_each(hash_wave);
    }
}

fn combine(first: u128, second: u128) -> u128 {
    xxh3_128([first, second].map(u128::to_le_bytes).as_flattened())
}

/// Writes the notes of parts, and checks those of an earlier archive.
///
/// A note has the key. If the part has functions that the key does not cover, there follow a hash of
/// what those can see, and the hashes of the names of the files that they have lines from.
pub(crate) struct Notes<'a> {
    declarations: Declarations,
    /// By the hash of a file's name.
    lines: FxHashMap<u64, u64>,
    /// The objects of the earlier archive and the rest of their notes, by key.
    earlier: FxHashMap<[u64; 2], (&'a [u8], Vec<u64>)>,
}

impl<'a> Notes<'a> {
    pub fn new(types: &Types, declarations: Declarations, archive: Option<&'a [u8]>) -> Self {
        let members = archive.and_then(|archive| tuco_pack::members(archive).ok());
        let earlier = members.into_iter().flatten().filter_map(|member| {
            let (_, note) = part::label(member.data)?;
            let (&key, rest) = note.split_first_chunk()?;
            Some((key, (member.data, rest.to_vec())))
        });
        let lines = declarations.lines.iter().map(|(&file, &hash)| (file_hash(types, file), hash));
        Self { lines: lines.collect(), declarations, earlier: earlier.collect() }
    }

    /// The earlier object that compiling `part` would give again.
    pub fn find(&self, part: &Part) -> Option<&'a [u8]> {
        let (object, rest) = self.earlier.get(&self.key(part))?;
        let is_same = |(seen, files): (&[u64; 2], &[u64])| *seen == self.seen(files);
        rest.split_first_chunk().is_none_or(is_same).then_some(object)
    }

    /// `shared` are the instances and wrappers that were compiled for the part.
    pub fn write(
        &self,
        part: &Part,
        shared: &[FuncId],
        types: &Types,
        middle: &Middle<'_>,
    ) -> Vec<u64> {
        let mut note = self.key(part).to_vec();
        let others: Vec<_> = shared.iter().filter(|func| !part.covered.contains(func)).collect();
        if others.is_empty() {
            return note;
        }

        let mut names = FxHashSet::default();
        for body in others.into_iter().filter_map(|&func| middle.body(func)) {
            names.insert(body.root().pos.file);
            names.extend(body.inlined.values().iter().map(|call| call.declared.file));
        }
        let mut files: Vec<_> = names.into_iter().map(|name| file_hash(types, name)).collect();
        files.sort_unstable();
        files.dedup();

        note.extend(self.seen(&files));
        note.extend(files);
        note
    }

    fn key(&self, part: &Part) -> [u64; 2] {
        halves(combine(part.key, self.declarations.types))
    }

    fn seen(&self, files: &[u64]) -> [u64; 2] {
        let lines = files.iter().map(|file| self.lines.get(file).copied().unwrap_or(0).into());
        halves(lines.fold(self.declarations.all, combine))
    }
}

fn file_hash(types: &Types, name: tuco_base::Name) -> u64 {
    xxh3_64(types.names.text(name).as_bytes())
}

fn halves(hash: u128) -> [u64; 2] {
    [hash as u64, (hash >> 64) as u64]
}
